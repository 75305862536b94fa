"""A conditional law is tested where its parents go under the posterior, and nowhere else."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import twinbayes as tb
from twinbayes.analytic import Gamma, Normal


def kinked(centre, unit=1.0):
    """r's rate has a kink at b = 0. The data put b at `centre`, a thousand sds from its start."""
    with pm.Model() as model:
        b = pm.Flat("b", initval=(centre + 1e3) * unit)
        pm.Normal("y", b, unit, observed=centre * unit)
        pm.Gamma("r", 2, 30 + abs(b / unit))
    return model


@pytest.mark.parametrize("unit", [1e-9, 1, 1e12])
@pytest.mark.parametrize("centre", [0.5, 3.5])
@pytest.mark.parametrize("way", ["gibbs", "chain", "chain without the parent"])
def test_a_law_that_is_wrong_on_part_of_the_posterior(way, centre, unit):
    check = tb.check_conditionals if way == "gibbs" else tb.check_density
    parent = {"b": Normal(centre * unit, unit)} if way == "chain" else {}
    right = {"r": lambda b: Gamma(2, rate=30 + abs(b / unit))}
    wrong = {"r": lambda b: Gamma(2, rate=30 + b / unit)}
    assert check(kinked(centre, unit), parent | right).verdict == "agree"
    assert check(kinked(centre, unit), parent | wrong).verdict == "disagree"


def test_the_wrong_link_is_blamed_and_not_its_parent():
    claim = {"b": Normal(-1, 1), "r": lambda b: Gamma(2, rate=30 - b)}
    result = tb.check_density(kinked(-1), claim)
    assert (result.density.proven, list(result.repair)) == (["b"], ["r"])


@pytest.mark.parametrize("width", [1e-2, 1e-5])
def test_a_tail_at_the_end_of_a_ridge(width):
    """Gibbs steps alone would hardly move along it."""
    with pm.Model() as model:
        a = pm.Normal("a", 3, 1)
        pm.Normal("b", a, width), pm.Gamma("r", 2, 30 + abs(a))
    claim = {"b": lambda a: Normal(a, width), "r": lambda a: Gamma(2, rate=30 + a)}
    result = tb.check_conditionals(model, claim)
    assert (result["b"].verdict, result["r"].verdict) == ("agree", "disagree")


def test_a_parameter_that_goes_out_of_range():
    with pm.Model() as model:
        pm.Normal("x", 0, abs(pm.Normal("b", 3, 1)))
    result = tb.check_density(model, {"b": Normal(3, 1), "x": lambda b: stats.norm(0, b)})
    assert result.verdict == "disagree"
    assert "is no distribution there" in str(result)


def test_albert_and_chibs_probit_whose_start_has_no_density(rng):
    X = np.c_[np.ones(12), rng.normal(size=12)]
    y, V = X @ [0.3, 1] + rng.normal(size=12) > 0, np.linalg.inv(X.T @ X + np.eye(2) / 9)
    low, high = np.where(y, 0, -np.inf), np.where(y, np.inf, 0)
    with pm.Model() as model:
        z = pm.Normal("z", X @ pm.Normal("beta", 0, 3, shape=2), shape=12)
        pm.Potential("y", pt.switch((2 * y - 1) * z > 0, 0, -np.inf))
    right = {
        "beta": lambda z: stats.multivariate_normal(V @ X.T @ z, V),
        "z": lambda beta: stats.truncnorm(low - X @ beta, high - X @ beta, loc=X @ beta),
    }
    assert tb.check_conditionals(model, right).verdict == "agree"
    result = tb.check_conditionals(model, right | {"z": lambda beta: stats.norm(X @ beta)})
    assert (result["beta"].verdict, result["z"].verdict) == ("agree", "disagree")


def test_the_horseshoes_conditionals(rng):
    X, y = rng.normal(size=(30, 5)), rng.normal(size=30)
    with pm.Model() as model:
        nu, xi = pm.InverseGamma("nu", 0.5, 1, shape=5), pm.InverseGamma("xi", 0.5, 1)
        local, tau = pm.InverseGamma("local", 0.5, 1 / nu), pm.InverseGamma("tau", 0.5, 1 / xi)
        pm.Normal("y", X @ pm.Normal("w", 0, pt.sqrt(local * tau)), observed=y)

    def weights(local, tau):
        cov = np.linalg.inv(X.T @ X + np.diag(1 / (local * tau)))
        return stats.multivariate_normal(cov @ X.T @ y, cov)

    right = {
        "w": weights,
        "local": lambda w, nu, tau: stats.invgamma(1, scale=1 / nu + w**2 / 2 / tau),
        "tau": lambda w, xi, local: stats.invgamma(3, scale=1 / xi + np.sum(w**2 / local) / 2),
        "nu": lambda local: stats.invgamma(1, scale=1 + 1 / local),
        "xi": lambda tau: stats.invgamma(1, scale=1 + 1 / tau),
    }
    result = tb.check_conditionals(model, right)
    assert result.verdict == "agree", result


@pytest.mark.parametrize("name", ["lambda", "m::var"])
def test_a_parent_whose_name_is_no_identifier(name, rng):
    with pm.Model() as model:
        pm.Gamma("x", 3, pm.Gamma(name, 2, 5))
    right = {"x": lambda **given: stats.gamma(3, scale=1 / given[name]), name: Gamma(2, rate=5)}
    assert tb.check_density(model, right, log_evidence=0.0).verdict == "agree"
    repair = tb.check_density(model, right | {"x": lambda **p: Gamma(4, rate=p[name])}).repair
    assert tb.check_conditionals(model, repair).verdict == "agree"
    parent = rng.gamma(2, 1 / 5, (4, 1_000))
    draws = {name: parent, "x": rng.gamma(3, 1 / parent)}
    assert tb.check_draws(draws, right).verdict == "agree"
    with pytest.raises(ValueError, match="looks up 'lamda'"):
        tb.check_density(model, {"x": lambda **given: Gamma(3, rate=given["lamda"])})


def test_a_law_whose_annotations_name_what_is_not_imported():
    def law(b: Tensor) -> Law:  # noqa: F821
        return Gamma(2, rate=30 + abs(b))

    assert tb.check_conditionals(kinked(0.5), {"r": law}).verdict == "agree"
    marginals = {"b": Normal(0.5, 1), "r": Gamma(2, rate=31)}
    posterior = tb.analytic.Posterior(marginals, None, conditionals={"r": law})
    assert posterior.sample(3, seed=0)["r"].shape == (3,)
