"""How often the draws check is wrong, beside the usual rules on the same draws.

    python benchmarks/calibration.py [synthetic | nuts | steps] [--share 0.1]

docs/verdict.md has the table and the method. Every run is seeded.
"""

import argparse
from collections import Counter
from functools import partial

import numpy as np
import pymc as pm
from chains import chains_of
from kernels import SAMPLERS
from planting import plant

import twinbayes as tb
from twinbayes.analytic import Beta, Dirichlet, Gamma, Gaussian, MultivariateT, StudentT
from twinbayes.checks.draws.batches import Batches
from twinbayes.checks.reading import read_claim
from twinbayes.checks.sampler.experiment import Experiment
from twinbayes.checks.sampler.nuts import Sampler

KINDS = ["mean", "sd", "correlation"]


def gaussian(size, rank=None):
    rng = np.random.default_rng(size)
    loadings = rng.normal(size=(size, rank or size)) / np.sqrt(rank or size)
    return Gaussian(rng.normal(size=size), factor=loadings + 2 * np.eye(size, rank or size))


def in_units(law, means, sds):
    return Gaussian(means, factor=law.factor * (sds / law.sd)[:, None])


#: The law, the draws' type, and how many verdicts it gets.
SYNTHETIC = {
    "Gaussian, 1-D": (gaussian(1), float, 10_000),
    "Gaussian, 4-D": (gaussian(4), float, 8_000),
    "Gaussian, 30-D": (gaussian(30), float, 1_000),
    "Gaussian, 200-D": (gaussian(200), float, 150),
    "singular, rank 3 in 12-D": (gaussian(12, 3), float, 4_000),
    "Student t, df 3": (StudentT(3, loc=1, scale=2), float, 4_000),
    "multivariate t, df 2.5": (MultivariateT(2.5, core=gaussian(2)), float, 1_500),
    "Beta(5.5, 0.5)": (Beta(5.5, 0.5), float, 1_500),
    "Dirichlet(0.3, 2, 5)": (Dirichlet([0.3, 2, 5]), float, 300),
    "float32, 1000 ± 0.01": (in_units(gaussian(2), [1000, 1000], 0.01), np.float32, 2_000),
    "units 1e-9 to 1e12": (
        in_units(gaussian(4), [0, 1.7e9, 1, 1e12], np.array([1e-9, 0.005, 1, 1e12])),
        float,
        2_000,
    ),
}


def usual_rules(x, law):
    """Whether each rejects: fixed tolerances, and five standard errors on means and variances."""
    flat = x.reshape(*x.shape[:2], -1).astype(float)
    batches, mean, var = Batches(flat), np.ravel(law.mean), np.ravel(law.var)
    cov = np.cov(flat.reshape(-1, law.size).T)
    close = partial(np.allclose, rtol=0.1, atol=0.05)
    off_mean = np.abs(batches.mean - mean) > 5 * batches.mean_error
    off_var = np.abs(batches.sd**2 - var) > 10 * batches.sd**2 * batches.log_sd_error
    return {
        "rtol": not (close(batches.mean, mean) and close(cov, law.cov)),
        "5 se": bool(off_mean.any() or off_var.any()),
    }


def record(tally, stage, verdict, x, law):
    tally[stage] += 1
    tally[stage, "ours"] += verdict == "disagree"
    tally[stage, "agree"] += verdict == "agree"
    for rule, rejects in usual_rules(x, law).items():
        tally[stage, rule] += rejects


def kind_for(law, turn):
    return KINDS[turn % (2 + (law.n_scores > 1))]


def synthetic(law, dtype, count, seed):
    """Errors are planted at the very size that the check said it could see."""
    rng, tally = np.random.default_rng(seed), Counter()
    for turn in range(count):
        chains = rng.choice([1, 4, 4, 4])
        x = chains_of(law, rng, 6_000 // chains, rng.uniform(-0.3, 0.9), chains).astype(dtype)
        result = tb.check_draws({"x": x}, {"x": law})
        record(tally, "right", result.verdict, x, law)
        if result.verdict == "agree" and (turn % 5 == 0 or count < 1_000):
            wrong, x = plant(law, x, kind_for(law, turn), result.draws.resolution)
            record(tally, "wrong", tb.check_draws({"x": x}, {"x": wrong}).verdict, x, wrong)
    return tally


def normal_mean():
    pm.Normal("y", pm.Normal("x", 0, 2), 2, observed=2.0)
    return Gaussian([1.0], 2.0)


def regression(singular=False):
    rng = np.random.default_rng(0)
    X, y, new = rng.normal(size=(30, 4)) + 0.5, rng.normal(size=30), rng.normal(size=(12, 4))
    w = pm.Normal("w" if singular else "x", 0, 2, shape=4)
    pm.Normal("y", X @ w, 0.7, observed=y)
    weights = Gaussian(0.0, 4 * np.eye(4)).observe(X, y, np.full(30, 0.7)).posterior
    if singular:
        pm.Deterministic("x", new @ w)
    return weights.affine(new) if singular else weights


def many_means():
    y = np.linspace(-2, 2, 200)
    pm.Normal("y", pm.Normal("x", 0, 1, shape=200), 1, observed=y)
    return Gaussian(y / 2, 0.5)


def unknown_variance():
    sd = pm.math.sqrt(pm.InverseGamma("var", 1, 1))
    pm.Normal("y", pm.Normal("x", 0, sd), sd, observed=[1.0, 2, 6])
    return StudentT(5, loc=2.25, scale=(11.375 / 10) ** 0.5)


def rate(shape=()):
    pm.Poisson("y", pm.Gamma("x", 1, 2, shape=shape), observed=np.ones(shape, int))
    return Gamma(np.full(shape, 2), rate=3)


def proportion():
    pm.Binomial("y", 5, pm.Beta("x", 0.5, 0.5), observed=5)
    return Beta(5.5, 0.5)


#: The model, its tolerance, and how many whole verifications it gets.
NUTS = {
    "normal mean": (normal_mean, 0.05, 200),
    "regression, 4-D": (regression, 0.1, 250),
    "singular, rank 4 in 12-D": (partial(regression, singular=True), 0.1, 120),
    "200 means": (many_means, 0.1, 10),
    "unknown variance, 3 rows": (unknown_variance, 0.1, 150),
    "Gamma(2, 3)": (rate, 0.1, 150),
    "Beta(5.5, 0.5)": (proportion, 0.1, 120),
    "regression, 4-D, at 0.05": (regression, 0.05, 100),
    "12 of Gamma(2, 3)": (partial(rate, (12,)), 0.05, 60),
}


class Spoilt:
    """A sampler whose every run has the same planted error."""

    def __init__(self, sampler, spoil):
        self.model, self._sampler, self._spoil = sampler.model, sampler, spoil

    def run(self, settings, seed):
        return self._spoilt(self._sampler.run(settings, seed))

    def attempt(self, settings, seed, most):
        trace = self._sampler.attempt(settings, seed, most)
        return None if trace is None else self._spoilt(trace)

    def _spoilt(self, trace):
        x = trace["posterior"]["x"]
        trace["posterior"]["x"] = x.copy(data=self._spoil(x.to_numpy())[1])
        return trace


def nuts(build, tolerance, count, seed):
    """The draws half of `verify`, with its pilots, escalation and confirmation."""
    with pm.Model() as model:
        law = build()
    sampler, tally = Sampler(model, ["x"], "nutpie", None, None), Counter()

    def decide(stage, source, claimed, seed):
        claim = read_claim({"x": claimed}, ["x"], "the model", example=lambda _: None)
        run, check = Experiment(source, claim, tolerance, seed, {}, lambda _: None).decide()
        record(tally, stage, check.verdict, run.trace["posterior"]["x"].to_numpy(), claimed)

    for turn in range(count):
        decide("right", sampler, law, seed + 2 * turn)
        if turn % 5 == 0:
            spoil = partial(plant, law, kind=kind_for(law, turn), size=tolerance)
            wrong = spoil(law.sample((1, 1), seed=0))[0]
            decide("wrong", Spoilt(sampler, spoil), wrong, seed + 2 * turn + 1)
    return tally


def steps(count):
    """`check_sampler` on each right sampler, and a quarter as often on each of its faults."""
    yield "| Sampler | Fault | Runs | Agree | Disagree |\n|---|---|--:|--:|--:|"
    for sampler in SAMPLERS:
        model, step, faults = sampler()
        for fault in [None, *faults]:
            seeds = range(count // 4 if fault else count)
            runs = (tb.check_sampler(model, partial(step, fault=fault), seed) for seed in seeds)
            tally = Counter(result.verdict for result in runs)
            cells = [
                sampler.__name__,
                fault or "none",
                len(seeds),
                tally["agree"],
                tally["disagree"],
            ]
            yield f"| {' | '.join(map(str, cells))} |"


def row(name, tally):
    rules = ["ours", "rtol", "5 se"]
    cells = [name, f"{tally['right']:,}", f"{tally['right', 'agree']:,}"]
    cells += [f"{tally['right', rule]:,}" for rule in rules] + [f"{tally['wrong']:,}"]
    cells += [f"{tally['wrong', rule] / max(tally['wrong'], 1):.1%}" for rule in rules]
    return f"| {' | '.join(cells)} | {tally['wrong', 'agree']} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["synthetic", "nuts", "steps"])
    parser.add_argument("--share", type=float, default=1.0, help="of the full number of runs")
    options = parser.parse_args()
    if options.part in (None, "steps"):
        print(*steps(max(int(400 * options.share), 4)), "", sep="\n", flush=True)
    if options.part == "steps":
        return
    print(
        "| Posterior | Right claims | Agree | False alarms | rtol | 5 se "
        "| Wrong claims | Caught | rtol | 5 se | Wrong agree |\n|---" + "|--:" * 10 + "|"
    )
    for part, study, cases in [("synthetic", synthetic, SYNTHETIC), ("nuts", nuts, NUTS)]:
        if options.part not in (None, part):
            continue
        total = Counter()
        for k, (name, (*case, count)) in enumerate(cases.items()):
            tally = study(*case, max(int(count * options.share), 1), seed=10_000 * k)
            total.update(tally)
            print(row(name, tally), flush=True)
        print(row(f"**all {part}**", total))


if __name__ == "__main__":
    main()
