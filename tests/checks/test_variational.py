import numpy as np
import pymc as pm
import pytest
from scipy import integrate, stats

import twinbayes as tb

ROWS = np.array([[0.3, 1.1], [-0.8, 0.4], [1.5, 2.0]])


def test_a_wishart_and_a_gaussian_factor():
    V, m, S = np.array([[1.3, 0.4], [0.4, 0.8]]), np.array([0.2, 0.9]), np.diag([0.3, 0.2]) + 0.1
    with pm.Model() as model:
        mu, precision = pm.Normal("mu", 0, 2, shape=2), pm.Wishart("precision", nu=4, V=V)
        pm.MvNormal("y", mu, tau=precision, observed=ROWS)
    q = {"mu": stats.multivariate_normal(m, S), "precision": stats.wishart(6, V / 3)}
    cov, scatter = np.linalg.inv(np.eye(2) / 4 + 6 * V), (ROWS - m).T @ (ROWS - m) + 3 * S
    update = {
        "mu": stats.multivariate_normal(cov @ (2 * V) @ ROWS.sum(axis=0), cov),
        "precision": stats.wishart(7, np.linalg.inv(np.linalg.inv(V) + scatter)),
    }
    result = tb.check_variational(model, q, update)
    assert (result.verdict, result.kl) == ("agree", None)
    assert max(each.density.resolution for each in result.values()) < 1e-6
    unconverged = tb.check_variational(model, q)
    assert [each.verdict for each in unconverged.values()] == ["disagree"] * 2
    assert tb.check_variational(model, q, unconverged.repair).verdict == "agree"


def test_the_kl_gap_is_that_of_two_gaussians():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("b", pm.Normal("a")), observed=3.0)
    q = {"a": stats.norm(1, 0.5**0.5), "b": stats.norm(2, 0.5**0.5)}
    result = tb.check_variational(model, q)
    assert result.verdict == "agree"
    assert result.kl == pytest.approx(np.log(4 / 3) / 2)
    for gap, verdict in [(0, "agree"), (1e-5, "disagree")]:
        elbo = stats.norm(0, 3**0.5).logpdf(3) - np.log(4 / 3) / 2 + gap
        assert tb.check_variational(model, q, {}, elbo).verdict == verdict


def test_expectations_with_no_closed_form():
    with pm.Model() as model:
        rate, b = pm.Gamma("rate", 2, 1), pm.Normal("b")
        pm.Poisson("y", rate * pm.math.sigmoid(b), observed=4)
    q = {"rate": stats.gamma(5, scale=0.6), "b": stats.norm(0.4, 0.9)}
    share = integrate.quad(lambda b: q["b"].pdf(b) / (1 + np.exp(-b)), -12, 12, epsabs=1e-14)[0]
    for off, verdict in [(0, "agree"), (1e-5, "disagree")]:
        update = {"rate": stats.gamma(6, scale=1 / (1 + share + off))}
        assert tb.check_variational(model, q, update).verdict == verdict
    result = tb.check_variational(model, q, {"b": q["b"]})
    assert "the best factor is not in the Normal family" in str(result)


@pytest.mark.parametrize(
    ("q", "message"),
    [
        ({"a": stats.norm()}, "lacks b"),
        ({"a": stats.norm(), "b": lambda a: stats.norm(a)}, "plain law"),
        ({"a": stats.norm(), "b": stats.poisson(1)}, "must be continuous"),
    ],
)
def test_bad_factors_say_what_to_do(q, message):
    with pm.Model() as model:
        pm.Normal("b", pm.Normal("a"))
    with pytest.raises(ValueError, match=message):
        tb.check_variational(model, q)
