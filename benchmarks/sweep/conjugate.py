"""One-parameter topics. Under a slight prior, their means are the peers' maximum likelihoods."""

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.meta_analysis import combine_effects

from twinbayes.analytic import (
    beta_binomial,
    beta_negative_binomial,
    dirichlet_multinomial,
    gamma_exponential,
    gamma_pareto,
    gamma_poisson,
    gamma_weibull,
    hierarchical_normal,
    mean_and_variance,
    normal_mean,
    normal_variance,
    pareto_uniform,
    von_mises,
)

from . import Case, alone

GAMMA, BETA = {"prior_shape": 1e-9, "prior_rate": 1e-9}, {"prior_alpha": 1e-9, "prior_beta": 1e-9}


def mean_of(topic, **inputs):
    """A call that gives the posterior mean of the topic's first variable."""
    return lambda: next(iter(topic.posterior(**inputs).values())).mean


def groups(draw):
    n, count, rng = draw.size(300, 1_000_000), draw.size(5, 5000), draw.rng
    codes, size = rng.permutation(np.arange(n) % count), rng.integers(1, 20, n)
    table = pd.DataFrame({"events": rng.binomial(size, 0.3), "size": size, "number": codes})
    table["name"] = np.array([f"shop {k}" for k in range(count)], object)[codes]
    table["category"], table["rest"] = table.name.astype("category"), size - table.events
    yield f"{n:,} rows, {count:,} groups"

    def pooled(key, top="events", bottom="size"):
        totals = table.groupby(key)[[top, bottom]].sum()
        return (totals[top] / totals[bottom]).to_numpy()

    counts = {"counts": table.events, "exposure": table["size"]}
    for key in ("name", "category", "number"):
        ours = mean_of(gamma_poisson, **counts, groups=table[key], **GAMMA)
        yield Case(f"`gamma_poisson` by {key}", "pandas", ours, lambda: pooled(key))
    by = {"groups": table.name, **BETA}
    ours = mean_of(beta_binomial, successes=table.events, trials=table["size"], **by)
    yield Case("`beta_binomial` by name", "pandas", ours, lambda: pooled("name"))
    ours = mean_of(beta_negative_binomial, failures=table.rest, successes=table["size"], **by)
    yield Case(
        "`beta_negative_binomial` by name", "pandas", ours, lambda: 1 / (1 + pooled("name", "rest"))
    )
    held = {"prior_shape": 3e17, "prior_rate": 1e18}
    yield Case(
        "`gamma_poisson`: evidence",
        "SciPy",
        lambda: gamma_poisson.posterior(**counts, **held).log_evidence,
        lambda: stats.poisson.logpmf(table.events, 0.3 * size).sum(),
    )
    trials = {"successes": table.events, "trials": table["size"], "groups": table.number}
    waits = {"failures": table.rest, "successes": table["size"], "groups": table.number}
    for topic, data, prior in [
        (gamma_poisson, counts | {"groups": table.number}, GAMMA),
        (beta_binomial, trials, BETA),
        (beta_negative_binomial, waits, BETA),
    ]:
        yield from _later(topic, topic.posterior(**data, **prior), data)
    yield f"{n:,} × 3"
    shares = table[["events", "rest", "size"]]
    yield Case(
        "`dirichlet_multinomial`",
        "pandas",
        mean_of(dirichlet_multinomial, counts=shares, prior_alpha=1e-9),
        lambda: (totals := shares.sum().to_numpy()) / totals.sum(),
    )
    exact = dirichlet_multinomial.posterior(counts=shares, prior_alpha=1.0)
    yield from _later(dirichlet_multinomial, exact, {"counts": shares})


def _later(topic, exact, data):
    """What can be asked of a conjugate posterior."""
    calls = {"update": lambda: exact.update(**data)}
    if hasattr(exact, "predict"):
        calls["predict"] = exact.predict
    if hasattr(exact, "exceeds") and "groups" in data:
        calls["exceeds"] = lambda: exact.exceeds(0, 1)
    if hasattr(exact, "log_predictive"):
        calls["log_predictive"] = lambda: exact.log_predictive(data["angles"])
    return alone(topic.__name__.rpartition(".")[2], calls)


def samples(draw):
    n = draw.size(200, 1_000_000)
    y, angles = 1 + draw.rng.exponential(2, n), draw.rng.vonmises(1, 2, n)
    variance = {"prior_shape": 1.0, "prior_scale": 1e-9}
    pairs = {
        normal_mean: (
            {"y": y, "noise_sd": 2.0, "prior_mean": 0.0, "prior_sd": 1e6},
            lambda: stats.norm.fit(y, fscale=2)[0],
        ),
        normal_variance: (
            {"y": y, "mean": 3.0, **variance},
            lambda: stats.norm.fit(y, floc=3)[1] ** 2,
        ),
        mean_and_variance: (
            {"y": y, "prior_mean": 0.0, "prior_count": 1e-9, **variance},
            lambda: stats.bayes_mvs(y)[0].statistic,
        ),
        gamma_exponential: ({"y": y, **GAMMA}, lambda: 1 / stats.expon.fit(y, floc=0)[1]),
        gamma_weibull: (
            {"y": y, "shape": 2.0, **GAMMA},
            lambda: 0.5 / stats.rayleigh.fit(y, floc=0)[1] ** 2,
        ),
        gamma_pareto: (
            {"y": y, "minimum": 1.0, **GAMMA},
            lambda: stats.pareto.fit(y, floc=0, fscale=1)[0],
        ),
        pareto_uniform: (
            {"y": y, "prior_shape": 1.0, "prior_minimum": 1.0},
            lambda: stats.uniform.fit(y, floc=0)[1] * (n + 1) / n,
        ),
        von_mises: (
            {"angles": angles, "concentration": 2.0, "prior_direction": 1.0}
            | {"prior_concentration": 1e-9},
            lambda: stats.vonmises.fit(angles, f0=2, fscale=1)[1],
        ),
    }
    yield f"{n:,}"
    for topic, (inputs, peer) in pairs.items():
        name = topic.__name__.rpartition(".")[2]
        yield Case(f"`{name}`", "SciPy's `fit`", mean_of(topic, **inputs), peer, 1e-4)
        data = {key: inputs[key] for key in inputs.keys() & {"y", "angles"}}
        yield from _later(topic, topic.posterior(**inputs), data)
    two = mean_and_variance.posterior(**pairs[mean_and_variance][0], groups=np.arange(n) % 2)
    yield from alone("mean_and_variance", {"exceeds": lambda: two.exceeds(0, 1)})


def pooling(draw):
    n = draw.size(30, 1000)
    sd = draw.rng.uniform(0.5, 2, n)
    y = draw.rng.normal(10, np.hypot(sd, 1))
    given = {"y": y, "noise_sd": sd, "prior_sd": 100.0, "tau_scale": 5.0}
    yield f"{n:,} groups"
    yield Case(
        "`hierarchical_normal`",
        "statsmodels' plug-in",
        lambda: hierarchical_normal.posterior(**given)["mu"].mean,
        lambda: combine_effects(y, sd**2).mean_effect_re,
        0.02,
    )
    exact = hierarchical_normal.posterior(**given)
    yield from alone("hierarchical_normal", {"predict": lambda: exact.predict(1).noisy.interval()})


FAMILIES = [groups, samples, pooling]
