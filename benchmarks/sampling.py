"""One whole process for one side of a sampling benchmark: `sampling.py CASE ours|peer`.

Ours runs to its verdict. The peer is the textbook model under a default `pm.sample`. Each prints
its seconds of sampling and its least bulk or tail ESS, for speed.py to scale the peer's run.
"""

import json
import sys
import time

import numpy as np
import pymc as pm


def inputs(case):
    rng = np.random.default_rng(7)
    if case == "conditioning":
        return {"mean": [24.0, 45.0], "cov": [[1, -2.4], [-2.4, 9]], "given": {0: 26.0}}
    if case == "gaussian_process":
        x = np.sort(rng.uniform(0, 10, 200))
        y = np.sin(x) + rng.normal(0, 0.3, 200)
        return {"X": x, "y": y, "noise_sd": 0.3, "X_new": np.linspace(0, 10, 20)}
    X = rng.normal(size=(20_000, 20)) + 3 * rng.normal(size=(20_000, 1))
    y = X @ rng.normal(size=20) + rng.normal(size=20_000)
    return {"X": X, "y": y, "noise_sd": 1.0, "prior_sd": 2.0}


def ours(case, given):
    from importlib import import_module

    import twinbayes as tb

    exact, sampled = dict(given), dict(given)
    if case == "gaussian_process":
        exact["kernel"], sampled["kernel"] = tb.analytic.kernels.RBF(1.0), pm.gp.cov.ExpQuad(1, 1.0)
    result = tb.assert_agrees(
        import_module(f"twinbayes.models.{case}").build_model(**sampled),
        import_module(f"twinbayes.analytic.{case}").posterior(**exact),
    )
    return result.trace, next(iter(result.claim.chain)), result.seconds["sample"]


def peer(case, given):
    with pm.Model():
        if case == "conditioning":
            x = pm.math.stack([26.0, pm.Flat("x")])
            pm.Potential("joint", pm.logp(pm.MvNormal.dist(given["mean"], given["cov"]), x))
        elif case == "gaussian_process":
            points = np.concatenate([given["X"], given["X_new"]])[:, None]
            f = pm.gp.Latent(cov_func=pm.gp.cov.ExpQuad(1, 1.0)).prior("f", points)
            pm.Normal("y", f[:200], 0.3, observed=given["y"])
            pm.Deterministic("x", f[200:])
        else:
            pm.Normal("y", given["X"] @ pm.Normal("x", 0, 2, shape=20), 1, observed=given["y"])
        trace = pm.sample(random_seed=1, progressbar=False, quiet=True)
    return trace, "x", trace.posterior.attrs["sampling_time"]


if __name__ == "__main__":
    case, side = sys.argv[1:]
    trace, name, seconds = {"ours": ours, "peer": peer}[side](case, inputs(case))
    finished = time.time()

    import arviz as az

    ess = min(float(az.ess(trace, var_names=name, method=m)[name].min()) for m in ("bulk", "tail"))
    draws = trace.posterior.sizes["draw"]
    kept = draws / (draws + trace.posterior.attrs["tuning_steps"])
    print(json.dumps({"finished": finished, "drawing": seconds * kept, "ess": ess}))
