"""One whole process for one side of a sampling benchmark: `sampling.py SIDE PLAN [measure]`.

PLAN is JSON, from each case to the peer's draws for a chain. Ours runs to its verdict, and the
peer is the textbook model, with its data frozen, under a default `pm.sample`. Several cases run
side by side on both sides. With `measure`, which is never timed, it prints each case's ESS and
the peer's pace.
"""

import json
import os
import sys
from functools import partial
from importlib import import_module

import numpy as np


def inputs(case, side):
    """A case is `topic/example`, or `topic/large` for the data made here."""
    topic, example = case.split("/")
    rng = np.random.default_rng(7)
    if case == "linear_regression/large":
        X = rng.normal(size=(20_000, 20)) + 3 * rng.normal(size=(20_000, 1))
        y = X @ rng.normal(size=20) + rng.normal(size=20_000)
        return {"X": X, "y": y, "noise_sd": 1.0, "prior_sd": 2.0}
    if case == "gaussian_process/large":
        from pymc.gp.cov import ExpQuad

        from twinbayes.analytic.kernels import RBF

        x = np.sort(rng.uniform(0, 10, 500))
        y, kernel = np.sin(x) + rng.normal(0, 0.3, 500), ExpQuad(1, 1.0)
        given = {"X": x, "y": y, "noise_sd": 0.3, "X_new": np.linspace(0, 10, 20)}
        return given | {"kernel": RBF(1.0) if side == "analytic" else kernel}
    from twinbayes import topics
    from twinbayes.topics.topic import for_side

    return for_side(topics.load(topic).examples[example].inputs(), side)


def twin(case, side, fast=False):
    topic = case.split("/")[0]
    if side == "analytic":
        return import_module(f"twinbayes.analytic.{topic}").posterior(**inputs(case, side))
    package = "models.fast" if fast else "models"
    return import_module(f"twinbayes.{package}.{topic}").build_model(**inputs(case, side))


def ours(case, _):
    import twinbayes as tb

    fast = case == "gaussian_process/large"
    return tb.assert_agrees(twin(case, "model", fast), twin(case, "analytic")).trace


def peer(case, draws):
    import pymc as pm
    from pymc.model.transform.optimization import freeze_dims_and_data

    with freeze_dims_and_data(twin(case, "model")):
        return pm.sample(draws, random_seed=1, progressbar=False, quiet=True)


def measured(case, trace):
    """The least bulk or tail ESS of the claimed entries, and the worst error in their means."""
    import arviz as az

    exact, ess, error = twin(case, "analytic"), np.inf, 0.0
    for name, law in exact.items():
        x = trace.posterior[name].to_numpy()
        x, sd = x.reshape(*x.shape[:2], -1), np.ravel(law.sd)
        error = max(error, np.abs((x.mean(axis=(0, 1)) - np.ravel(law.mean)) / sd).max())
        ess = min(ess, az.ess(x).min(), az.ess(x, method="tail", prob=(0.05, 0.95)).min())
    draws, facts = trace.posterior.sizes["draw"], trace.posterior.attrs
    pace = facts["sampling_time"] / (draws + facts["tuning_steps"])
    return {"ess": float(ess), "error": float(error), "draws": draws, "seconds_a_draw": pace}


def run(side, measure, job):
    trace = {"ours": ours, "peer": peer}[side](*job)
    return measured(job[0], trace) if measure else None


if __name__ == "__main__":
    jobs, measure = list(json.loads(sys.argv[2]).items()), len(sys.argv) > 3
    work = partial(run, sys.argv[1], measure)
    if len(jobs) == 1:
        found = list(map(work, jobs))
    else:
        from twinbayes.workers import side_by_side

        found = side_by_side(work, jobs, os.cpu_count())
    for each in found:
        if isinstance(each, BaseException):
            raise each
    print(json.dumps({case: each for (case, _), each in zip(jobs, found, strict=True)}))
