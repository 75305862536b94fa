"""Wrong claims get the right parameters, and a slip is named only when the numbers show it."""

import numpy as np
import pymc as pm
import pytest
from derivations import CASES, ROWS, SCALE, latent_gp, regression, textbook_regression
from scipy import stats

import twinbayes as tb
from twinbayes.analytic import linear_regression

DATA = ROWS[:, :2], ROWS[:, 2], 0.7, 2.0, 0.4
MEAN, COV = textbook_regression(*DATA)
SLIPS = ["swapped", "off by one", "off by a half", "left out", "given as", "jitter", "exactly"]
mvn = stats.multivariate_normal


def normal_mean():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 2), 2, observed=2.0)
    return (model,)


MODELS = CASES | {"normal": normal_mean}
WISHART_SCALE = np.linalg.inv(np.linalg.inv(SCALE) + ROWS.T @ ROWS)


@pytest.mark.parametrize(
    ("case", "claim", "words"),
    [
        ("gamma", {"lam": stats.gamma(32, scale=1 / 9)}, "off by one: the shape is too small"),
        ("gamma", {"lam": stats.gamma(33.5, scale=1 / 9)}, "off by a half: the shape is too large"),
        ("gamma", {"lam": stats.gamma(30, scale=1 / 7)}, "The prior is left out"),
        ("gamma", {"lam": stats.gamma(3, scale=1 / 2)}, "The data are left out"),
        ("gamma", {"lam": stats.invgamma(33, scale=120)}, "The family is Gamma"),
        ("gamma", {"lam": stats.norm(33 / 9, 33**0.5 / 9)}, "Gamma(shape 33, rate 9)"),
        ("betas", {"p": stats.beta([7.5, 15.5, 2.5], [0.5, 7.5, 12.5])}, "are swapped"),
        ("dirichlet", {"p": stats.dirichlet([5.5, 3, 13, 4.5])}, "off by one"),
        ("wishart", {"precision": stats.wishart(17, np.linalg.inv(WISHART_SCALE))}, "inverted"),
        ("wishart", {"precision": stats.wishart(16, WISHART_SCALE)}, "the df is too small"),
        ("normal", {"mu": stats.norm(1, 2)}, "The variance is given as the sd"),
        ("normal", {"mu": mvn(1, 2**0.5)}, "The sd is given as the variance"),
        ("linear", {"w": mvn(MEAN, np.linalg.inv(COV))}, "precision is given as the covariance"),
        ("linear", {"w": stats.norm(MEAN, np.sqrt(np.diag(COV)))}, "correlations are left out"),
        ("linear", {"w": mvn(*textbook_regression(*DATA[:3], np.inf))}, "The prior is left out"),
        ("linear", {"w": mvn(*textbook_regression(*DATA[:4]))}, "prior's mean is left out"),
    ],
)
def test_slip_is_named(case, claim, words):
    result = tb.check_density(MODELS[case]()[0], claim)
    assert result.verdict == "disagree"
    assert words in str(result)


def test_rate_for_scale_reads_as_documented():
    result = tb.check_density(CASES["gamma"]()[0], {"lam": stats.gamma(33, scale=9)})
    assert result.explanation() == [
        "lam: you claim Gamma(shape 33, rate 0.1111); the posterior is Gamma(shape 33, rate 9). "
        "Rate and scale are swapped."
    ]
    repaired = result.repair["lam"]
    assert (repaired.shape, repaired.rate) == pytest.approx((33, 9), rel=1e-10)


@pytest.mark.parametrize("case", CASES)
def test_no_slip_is_invented(case):
    model, claim, _ = CASES[case]()
    text = str(tb.check_density(model, claim(1.137)))
    assert "the posterior is" in text
    assert [slip for slip in SLIPS if slip in text] == []


def test_jitter_is_named():
    model, claim, _ = latent_gp(jitter=0)
    result = tb.check_density(model, claim(1.0))
    assert result.verdict == "disagree"
    assert "pm.gp's jitter" in str(result)


def test_a_posterior_outside_the_family():
    with pm.Model() as model:
        pm.Poisson("y", pm.LogNormal("lam", 0, 1), observed=[3, 4])
    result = tb.check_density(model, {"lam": stats.gamma(7, scale=0.4)})
    assert result.verdict == "disagree"
    assert result.repair == {}
    assert "not in the Gamma family" in str(result)


def test_both_links_of_a_chain_are_repaired():
    model = CASES["normal-inverse-gamma"]()[0]
    claim = {"var": stats.invgamma(2.5, scale=14.875), "mu": lambda var: stats.norm(3, var / 4)}
    repair = tb.check_density(model, claim).repair
    assert (repair["var"].shape, repair["var"].scale) == pytest.approx((2.5, 11.375), rel=1e-8)
    assert (repair["mu"](var=9.0).mean, repair["mu"](9.0).sd) == pytest.approx((2.25, 1.5))


def test_exact_posterior_matches_the_closed_form(rng):
    X = rng.normal(size=(30, 4)) * [1, 1e4, 1e-3, 1] + [0, 0, 0, 1e3]
    y = rng.normal(size=30)
    found = tb.exact_posterior(regression(X, y, 0.5, 1e3, 0.2))
    exact = linear_regression.posterior(X=X, y=y, noise_sd=0.5, prior_sd=1e3, prior_mean=0.2)
    assert found["w"].kl_divergence(exact["weights"]) < 1e-12
    assert found.log_evidence == pytest.approx(exact.log_evidence, rel=1e-11)


def test_exact_posterior_keeps_linear_deterministics_only():
    with pm.Model() as model:
        x = pm.Normal("x", 1, 2)
        pm.Deterministic("line", 3 * x - 1)
        pm.Deterministic("curve", x**2)
    exact = tb.exact_posterior(model)
    assert list(exact) == ["x", "line"]
    assert [*exact["line"].mean, *exact["line"].sd] == pytest.approx([2, 6])


@pytest.mark.parametrize(
    "build",
    [
        lambda: pm.StudentT("x", 1e6, mu=0, sigma=1),
        lambda: pm.Flat("x"),
        lambda: pm.Normal("y", pm.Flat("x", shape=2).sum(), observed=1.0),
        lambda: pm.Normal("y", pm.Laplace("x", 0, 1), 1.0, observed=5.0),
        lambda: pm.Normal("y", pm.Normal("a") * pm.Normal("b"), observed=1.0),
        lambda: pm.Potential("cut", pm.math.switch(pm.Normal("x") > 5, -0.1, 0)),
    ],
)
def test_exact_posterior_refuses_other_models(build):
    with pm.Model() as model:
        build()
    with pytest.raises(ValueError, match="not conjugate"):
        tb.exact_posterior(model)


def gibbs():
    X, y = DATA[:2]
    with pm.Model() as model:
        w, var = pm.Normal("w", 0.4, 2, shape=2), pm.InverseGamma("var", 3, 2)
        pm.Normal("y", X @ w, pm.math.sqrt(var), observed=y)
    return model, {
        "w": lambda var: mvn(*textbook_regression(X, y, np.sqrt(var), 2.0, 0.4)),
        "var": lambda w: stats.invgamma(9, scale=2 + np.sum((y - X @ w) ** 2) / 2),
    }


def test_right_conditionals():
    result = tb.check_conditionals(*gibbs())
    assert [result.verdict, result["w"].verdict, result["var"].verdict] == ["agree"] * 3


@pytest.mark.parametrize(
    "wrong",
    [
        {"w": lambda var: mvn(*textbook_regression(*DATA[:2], var, 2.0, 0.4))},
        {"w": mvn(MEAN, COV)},
        {"var": lambda w: stats.invgamma(9, scale=2 + np.sum((DATA[1] - DATA[0] @ w) ** 2))},
    ],
)
def test_only_the_wrong_block_is_blamed_and_repaired(wrong):
    model, right = gibbs()
    result = tb.check_conditionals(model, right | wrong)
    assert result.verdict == "disagree"
    assert [name for name in result if result[name].verdict == "disagree"] == list(wrong)
    assert sum(result[name].verdict == "agree" for name in result) == 1
    assert tb.check_conditionals(model, right | result.repair).verdict == "agree"


@pytest.mark.parametrize(
    ("case", "claim", "words"),
    [
        ("gamma", {"lam": stats.gamma(32, scale=1 / 8.3)}, "The shape and rate are wrong."),
        ("gamma", {"lam": stats.gamma(33.3, scale=9)}, "The shape and rate are wrong."),
        ("gamma", {"lam": stats.gamma(33, 2)}, "loc shifts the claim"),
        ("normal", {"mu": stats.norm(1.5, 2)}, "off by 0.35 sd. The sd is off by 41%."),
        ("linear", {"w": mvn(MEAN + 0.1, COV)}, "sd."),
    ],
)
def test_half_a_slip_is_not_named(case, claim, words):
    (text,) = tb.check_density(MODELS[case]()[0], claim).explanation()
    assert words in text
    assert [slip for slip in [*SLIPS, "e-1"] if slip in text] == []


def test_two_slips_that_are_the_whole_mistake_are_both_named():
    text = str(tb.check_density(CASES["gamma"]()[0], {"lam": stats.gamma(32, scale=9)}))
    assert "the shape is too small. Rate and scale are swapped." in text


def test_a_rate_in_the_place_of_loc():
    text = str(tb.check_density(CASES["gamma"]()[0], {"lam": stats.gamma(33, 9)}))
    assert text.endswith(
        "SciPy reads that argument as loc, which shifts the law. Write scale=1 / rate."
    )
