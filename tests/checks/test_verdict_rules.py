"""A verdict says no more than was checked: its scope, its resolution, and the evidence."""

import tracemalloc
from importlib import import_module

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from derivations import CASES, regression
from scipy import stats

import twinbayes as tb
from twinbayes.analytic import Gamma, Gaussian, Normal, kernels
from twinbayes.analytic.distributions import JointLaw, Posterior
from twinbayes.analytic.gaussian_process import posterior
from twinbayes.models.gaussian_process import build_model


def twins(topic, **inputs):
    sampled, closed = (
        import_module(f"twinbayes.{side}.{topic}") for side in ("models", "analytic")
    )
    return sampled.build_model(**inputs), closed.posterior(**inputs)


def verdict(model, claim, **options):
    return tb.check_density(model, claim, **options).verdict


def dependent_pair():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("a", 0, 10) + pm.Normal("b", 0, 10), 0.1, observed=1.0)
    return model, tb.exact_posterior(model)


def test_the_headline_names_what_was_claimed():
    model, exact = dependent_pair()
    given_a = {"b": lambda a: stats.norm((1 - a) / 1.0001, 100.01**-0.5)}
    for claim, words in [
        (exact, "is this model's posterior"),
        ({"a": exact["a"]} | given_a, "is this model's posterior"),
        (dict(exact), "gives the posterior's marginal laws of a and b"),
        ({"a": exact["a"]}, "gives the posterior's marginal law of a"),
        (given_a, "gives the posterior's conditional law of b given a"),
    ]:
        assert tb.check_density(model, claim).headline == f"the claim {words}"
    drawn = tb.check_draws(tb.to_datatree(exact, seed=1), dict(exact))
    assert drawn.headline == "the draws follow the claimed marginal laws of a and b"
    gibbs = tb.check_conditionals(model, given_a)
    assert gibbs.headline == "1 of 1 full conditionals match the model; none was given for a"
    assert "conditional law of b given a" in gibbs["b"].headline


def test_independent_marginals_are_the_whole_posterior():
    with pm.Model() as model:
        pm.Normal("a", 1, 2), pm.Normal("b", 3, 4), pm.Gamma("c", 2, 3)
    claim = {"a": Normal(1, 2), "b": Normal(3, 4), "c": Gamma(2, rate=3)}
    result = tb.check_density(model, claim, log_evidence=0.0)
    assert result.headline == "the claim is this model's posterior"


def test_a_wrong_correlation_between_variables():
    model, exact = dependent_pair()
    assert exact.joint.law.corr[0, 1] == pytest.approx(-100 / 100.01)
    apart = JointLaw(("a", "b"), Gaussian(exact.joint.law.mean, np.diag(exact.joint.law.var)))
    assert verdict(model, Posterior(exact, None, joint=apart)) == "disagree"


def test_coords_of_dates_and_tuples():
    coords = {"day": pd.date_range("2020", periods=3), "pair": [("a", 1), ("b", 2)]}
    with pm.Model(coords=coords) as model:
        pm.Normal("x", dims="day"), pm.Normal("w", dims="pair")
    exact = tb.exact_posterior(model)
    assert verdict(model, exact) == "agree"
    assert tb.check_draws(exact.to_datatree(model=model, seed=1), exact).verdict == "agree"


def test_a_wrong_marginal_beside_right_conditionals():
    prior = {"prior_mean": 0.5, "prior_count": 2, "prior_shape": 3, "prior_scale": 4}
    model, exact = twins("mean_and_variance", y=[1.0, 2, 6], **prior)
    assert verdict(model, exact) == "agree"
    normal = Normal(exact["mu"].loc, exact["mu"].scale)
    result = tb.check_density(
        model, Posterior(dict(exact) | {"mu": normal}, None, exact.conditionals)
    )
    assert result.verdict == "disagree"
    assert "marginal law of mu" in str(result)
    wrong = Posterior(dict(exact) | {"mu": normal}, None, exact.conditionals)
    assert tb.verify(model, wrong, seed=1, tolerance=0.2).blame == "claim"


def test_a_dependence_that_only_shows_in_large_units():
    with pm.Model() as model:
        pm.Gamma("r", 2, 3 + pm.Normal("b", 0, 1e12) ** 2 / 1e24)
    assert verdict(model, {"r": Gamma(2, rate=3)}) == "inconclusive"


@pytest.mark.parametrize("rows", [20, 400])
def test_the_zoos_evidence_is_enforced(rows, rng):
    data = {"X": rng.normal(size=(rows, 2)), "y": rng.normal(size=rows)}
    model, exact = twins("linear_regression", **data, noise_sd=1.5, prior_sd=2.0)
    size = tb.check_density(model, exact).density.evidence_resolution
    assert size < 1e-5
    assert verdict(model, Posterior(exact, exact.log_evidence + size)) == "disagree"


def test_the_evidence_of_a_model_that_may_lack_a_constant():
    with pm.Model() as model:
        pm.Potential("y", -((pm.Normal("x") - 1) ** 2) / 2)
    law, evidence = {"x": Normal(0.5, 0.5**0.5)}, stats.norm(0, 2**0.5).logpdf(1)
    result = tb.check_density(model, Posterior(law, evidence))
    assert result.verdict == "inconclusive"
    assert "may leave out a constant" in str(result)
    assert verdict(model, Posterior(law, evidence + np.log(2 * np.pi) / 2)) == "agree"


def test_draws_do_not_vouch_for_an_evidence():
    with pm.Model() as model:
        pm.Normal("a"), pm.Normal("y", 0, pm.HalfNormal("s"), observed=[1.0, 2])
    result = tb.verify(model, {"a": stats.norm()}, seed=1, tolerance=0.2, log_evidence=12345.0)
    assert (result.draws.verdict, result.verdict) == ("agree", "inconclusive")
    assert result.headline == "the claimed log evidence could not be checked"


@pytest.mark.parametrize("case", CASES)
def test_the_resolution_is_fine_on_easy_problems(case):
    model, claim, _ = CASES[case]()
    assert tb.check_density(model, claim(1.0)).density.resolution <= 1e-5


def test_an_offset_hides_no_error(rng):
    y = 1.7e9 + 0.05 * rng.normal(size=100)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 1.7e9, 10), 0.05, observed=y)
    mean, sd = 1.7e9 + (y - 1.7e9).sum() * 400 / 40_000.01, 40_000.01**-0.5
    size = tb.check_density(model, {"mu": Normal(mean, sd)}).density.resolution
    for wrong in [Normal(mean + size * sd, sd), Normal(mean, sd * (1 + size))]:
        assert verdict(model, {"mu": wrong}) == "disagree"


@pytest.mark.parametrize("family", ["normal", "logistic"])
def test_a_coarse_entry_hides_no_error_in_a_fine_one(family):
    loc, scale = np.array([1e11, 2e-9]), np.array([1, 1e-9])
    with pm.Model() as model:
        {"normal": pm.Normal, "logistic": pm.Logistic}[family]("x", loc, scale)
    law = {"normal": stats.norm, "logistic": stats.logistic}[family]
    assert verdict(model, {"x": law(loc, scale)}) == "agree"
    assert verdict(model, {"x": law(loc + np.array([0, 1e-14]), scale)}) == "disagree"


def test_a_flipped_slope_in_small_units(rng):
    X = np.c_[np.ones(50), rng.normal(size=50) * 1e8]
    model = regression(X, X @ [1e6, 2e-5] + rng.normal(size=50) * 1e3, 1e3, np.array([1e7, 1]))
    right = tb.exact_posterior(model)["w"]
    assert verdict(model, {"w": right}) == "agree"
    assert verdict(model, {"w": Gaussian(right.mean * [1, -1], right.cov)}) == "disagree"


def test_a_curve_in_small_units_is_not_taken_for_a_line():
    with pm.Model() as model:
        x = pm.Normal("x", shape=2)
        pm.Deterministic("f", pt.stack([1e12 * x[0], 1e-6 * pt.tanh(x[1])]))
    assert "f" not in tb.exact_posterior(model)


def test_a_slip_within_the_claims_own_rounding_does_not_agree(rng):
    x = np.sort(rng.uniform(0, 6, 30))
    inputs = {"X": x, "y": np.sin(x) + 1e-5 * rng.normal(size=30), "noise_sd": 1e-5}
    inputs["X_new"] = np.array([0.5, 3.3, 6.5])
    right, wrong = (posterior(kernel=kernels.RBF(k), **inputs)["f_new"] for k in (1.0, 1.03))
    assert np.abs((wrong.mean - right.mean) / right.sd).max() > 0.05
    model = build_model(kernel=pm.gp.cov.ExpQuad(1, 1.0), **inputs)
    assert (verdict(model, {"f_new": right}), verdict(model, {"f_new": wrong})) == (
        "agree",
        "inconclusive",
    )


def test_a_claims_own_rounding_confirms_nothing():
    with pm.Model() as model:
        pm.Normal("x", 1, [1, 0.01])
    law = Gaussian([1, 2], np.diag([1, 0.085]))
    law.rounding = np.array([0, 391.0])
    assert verdict(model, {"x": law}) == "inconclusive"


def test_a_formula_in_single_precision_is_judged_in_it(rng):
    y = rng.gamma(3, size=40).astype(np.float32)
    with pm.Model() as model:
        pm.Exponential("y", pm.Gamma("rate", 2, 3), observed=y)
    result = tb.check_density(model, {"rate": stats.gamma(42, scale=1 / (3 + y.sum()))})
    assert (result.verdict, result.density.resolution > 1e-6) == ("agree", True)


def truncated():
    pm.Deterministic("z", 2 * pm.TruncatedNormal("x", 1, 1, lower=-3, shape=25))
    return stats.norm(np.full(25, 2), 2)


def walled():
    pm.Potential("wall", pt.switch((x := pm.Normal("x")) > -0.5, 0, -np.inf))
    pm.Deterministic("z", 2 * x)
    return stats.norm(0, 2)


def ordered():
    mu, transform = np.arange(4.0), pm.distributions.transforms.ordered
    pm.Deterministic("z", 2 * pm.Normal("x", mu, transform=transform, initval=mu))
    return stats.norm(2 * mu, 2)


def clipped():
    pm.Deterministic("z", pt.maximum(pm.Normal("x", 0.5), 0))
    return stats.truncnorm(-0.5, np.inf, 0.5)


def hole(law):
    def build():
        z = pm.Normal("z", 2.6) if law.dist.name == "norm" else pm.Gamma("z", 3, 1)
        pm.Potential("hole", pt.switch((z > 2) & (z < 2.2), -np.inf, 0))
        return law

    return build


def slanted_wall():
    pm.Potential("wall", pt.switch(pm.Normal("z", shape=60).sum() < 4 * 60**0.5, 0, -np.inf))
    return stats.norm(np.zeros(60))


def one_entry_of_many_cut_short():
    pm.Normal("z", shape=300)
    return stats.truncnorm(np.where(np.arange(300) == 77, -4, -np.inf), np.inf)


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (truncated, "inconclusive"),
        (walled, "disagree"),
        (ordered, "inconclusive"),
        (clipped, "inconclusive"),
        (hole(stats.norm(2.6)), "disagree"),
        (hole(stats.gamma(3)), "disagree"),
        (slanted_wall, "disagree"),
        (one_entry_of_many_cut_short, "disagree"),
    ],
)
def test_a_wrong_support(build, expected):
    with pm.Model() as model:
        law = build()
    assert verdict(model, {"z": law}) == expected


def test_many_entries_take_little_memory():
    with pm.Model() as model:
        pm.Gamma("x", 2, 3, shape=30_000)
    claim = {"x": Gamma(np.full(30_000, 2.0), rate=3)}
    with pytest.raises(ValueError, match="30,000 entries"):
        tb.verify(model, claim)
    tracemalloc.start()
    found, peak = verdict(model, claim), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found, peak < 1e9) == ("agree", True)  # one dense matrix takes 7e9
