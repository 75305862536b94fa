"""Derivations with no claim, against the zoo's closed forms and against formulas by hand."""

import pickle

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import integrate, stats
from scipy.special import gammaln, logsumexp

import twinbayes as tb
from twinbayes import topics
from twinbayes.analytic import regression_unknown_noise as closed_form
from twinbayes.models import regression_unknown_noise as sampled
from twinbayes.topics.topic import for_side

Y, COUNTS, C = np.array([0.7, 2.2, 1.4]), np.array([1, 4, 2]), 1.7
LOG_Y, N = np.log(Y), len(Y)
ROWS, V = np.array([[0.3, 1.1], [-0.8, 0.4], [1.5, 2.0]]), np.array([[1.3, 0.4], [0.4, 0.8]])


@pytest.mark.parametrize(
    ("name", "example"),
    [
        ("normal_variance", "gauge"),
        ("mean_and_variance", "nile"),
        ("mean_and_covariance", "iris"),
        ("classification", "naive_bayes"),
        ("regression_unknown_noise", "petals"),
        ("autoregression", "nile"),
        ("beta_binomial", "pages"),
        ("beta_negative_binomial", "calls"),
        ("dirichlet_multinomial", "polls"),
        ("gamma_poisson", "faults"),
        ("gamma_exponential", "bulbs"),
        ("gamma_weibull", "bearings"),
        ("gamma_pareto", "claims"),
        ("pareto_uniform", "buses"),
        ("von_mises", "birds"),
    ],
)
def test_a_topics_model_gives_its_closed_form(name, example):
    topic = topics.load(name)
    inputs = topic.examples[example].inputs()
    exact = topic.posterior(**for_side(inputs, "analytic"))
    found = tb.exact_posterior(topic.build_model(**for_side(inputs, "model")))
    assert found.log_evidence == pytest.approx(exact.log_evidence, abs=1e-8)
    for variable, law in exact.items():
        np.testing.assert_allclose(np.ravel(found[variable].mean), np.ravel(law.mean), rtol=1e-8)
        np.testing.assert_allclose(np.ravel(found[variable].sd), np.ravel(law.sd), rtol=1e-8)


def normal(rows, prior_precision=0.0, prior_mean=0.0):
    precision = prior_precision + N * C**2 / 4
    mean = (prior_precision * prior_mean + C * np.sum(rows - 0.3) / 4) / precision
    return {"mean": mean, "sd": precision**-0.5}


def squares(rows):
    return np.sum((rows - 0.3) ** 2) / 2


def sticks(x):
    return pt.stack([x[0], (1 - x[0]) * x[1], (1 - x[0]) * (1 - x[1])])


def inverse_wishart(name):
    return pm.Deterministic(name, pt.linalg.inv(pm.Wishart("inverse", nu=5, V=np.linalg.inv(V))))


PRIORS = {
    "beta": lambda name: pm.Beta(name, 2.5, 1.5),
    "betas": lambda name: pm.Beta(name, 2.5, 1.5, shape=2),
    "dirichlet": lambda name: pm.Dirichlet(name, [1.5, 2.5, 0.7]),
    "flat": pm.Flat,
    "half flat": pm.HalfFlat,
    "gamma": lambda name: pm.Gamma(name, 2.5, 1.5),
    "inverse gamma": lambda name: pm.InverseGamma(name, 2.5, 1.5),
    "normal": lambda name: pm.Normal(name, 0.4, 2),
    "multivariate normal": lambda name: pm.MvNormal(name, [0.4, 0.1], V),
    "wishart": lambda name: pm.Wishart(name, nu=5, V=V),
    "inverse wishart": inverse_wishart,
}
SCATTER, GAPS = ROWS.T @ ROWS, np.abs(Y - 0.3).sum()
MVN_COV = np.linalg.inv(np.linalg.inv(V) + N * C**2 * np.eye(2))
MVN_MEAN = MVN_COV @ (np.linalg.solve(V, [0.4, 0.1]) + C * ROWS.sum(axis=0))
#: The 29 pairs that NIMBLE knows: a prior, a likelihood, and the posterior's parameters.
PAIRS = [
    ("beta", lambda x: (pm.Bernoulli, [x], [1, 0, 1]), [4.5, 2.5]),
    ("beta", lambda x: (pm.Binomial, [5, x], COUNTS), [9.5, 9.5]),
    ("beta", lambda x: (pm.NegativeBinomial, {"n": 2, "p": x}, COUNTS), [8.5, 8.5]),
    ("betas", lambda x: (pm.Categorical, [sticks(x)], [0, 2, 1, 2]), [[3.5, 3.5], [4.5, 3.5]]),
    ("dirichlet", lambda x: (pm.Multinomial, [7, x], COUNTS), [[2.5, 6.5, 2.7]]),
    ("dirichlet", lambda x: (pm.Categorical, [x], [0, 2, 2]), [[2.5, 2.5, 2.7]]),
    ("flat", lambda x: (pm.Normal, [C * x + 0.3, 2], Y), normal(Y).values()),
    ("flat", lambda x: (pm.LogNormal, [C * x + 0.3, 2], Y), normal(LOG_Y).values()),
    ("half flat", lambda x: (pm.Normal, [0.3, C * x], Y), [1, squares(Y) / C**2]),
    ("half flat", lambda x: (pm.LogNormal, [0.3, C * x], Y), [1, squares(LOG_Y) / C**2]),
    ("gamma", lambda x: (pm.Poisson, [C * x], COUNTS), [9.5, 1.5 + N * C]),
    ("gamma", lambda x: (pm.Normal, {"mu": 0.3, "tau": C * x}, Y), [4, 1.5 + C * squares(Y)]),
    ("gamma", lambda x: (pm.LogNormal, {"mu": 0.3, "tau": x}, Y), [4, 1.5 + squares(LOG_Y)]),
    ("gamma", lambda x: (pm.Gamma, [2, C * x], Y), [8.5, 1.5 + C * Y.sum()]),
    ("gamma", lambda x: (pm.InverseGamma, [2, C * x], Y), [8.5, 1.5 + np.sum(C / Y)]),
    ("gamma", lambda x: (pm.Exponential, [C * x], Y), [5.5, 1.5 + C * Y.sum()]),
    ("gamma", lambda x: (pm.Weibull, [C, x ** (-1 / C)], Y), [5.5, 1.5 + np.sum(Y**C)]),
    ("gamma", lambda x: (pm.Laplace, [0.3, 1 / (C * x)], Y), [5.5, 1.5 + C * GAPS]),
    ("inverse gamma", lambda x: (pm.Normal, [0.3, (C * x) ** 0.5], Y), [4, 1.5 + squares(Y) / C]),
    ("inverse gamma", lambda x: (pm.LogNormal, [0.3, x**0.5], Y), [4, 1.5 + squares(LOG_Y)]),
    ("inverse gamma", lambda x: (pm.Gamma, [2, 1 / (C * x)], Y), [8.5, 1.5 + Y.sum() / C]),
    ("inverse gamma", lambda x: (pm.InverseGamma, [2, 1 / x], Y), [8.5, 1.5 + np.sum(1 / Y)]),
    ("inverse gamma", lambda x: (pm.Exponential, [1 / (C * x)], Y), [5.5, 1.5 + Y.sum() / C]),
    ("inverse gamma", lambda x: (pm.Laplace, [0.3, C * x], Y), [5.5, 1.5 + GAPS / C]),
    ("normal", lambda x: (pm.Normal, [C * x + 0.3, 2], Y), normal(Y, 0.25, 0.4).values()),
    ("normal", lambda x: (pm.LogNormal, [C * x + 0.3, 2], Y), normal(LOG_Y, 0.25, 0.4).values()),
    ("multivariate normal", lambda x: (pm.MvNormal, [C * x, np.eye(2)], ROWS), [MVN_MEAN, MVN_COV]),
    (
        "wishart",
        lambda x: (pm.MvNormal, {"mu": [0, 0], "tau": C * x}, ROWS),
        [8, np.linalg.inv(np.linalg.inv(V) + C * SCATTER)],
    ),
    ("inverse wishart", lambda x: (pm.MvNormal, [[0, 0], C * x], ROWS), [8, V + SCATTER / C]),
]


@pytest.mark.parametrize(("prior", "likelihood", "expected"), PAIRS)
def test_a_conjugate_pair(prior, likelihood, expected):
    with pm.Model() as model:
        family, given, observed = likelihood(PRIORS[prior]("x"))
        args, keywords = ((), given) if isinstance(given, dict) else (given, {})
        family("y", *args, **keywords, observed=observed)
    law = tb.exact_posterior(model)["x"]
    found = [law.mean, law.sd] if law.is_gaussian and law.size == 1 else law.parameters.values()
    for mine, right in zip(found, expected, strict=True):
        np.testing.assert_allclose(np.ravel(mine), np.ravel(right), rtol=1e-9)


def line():
    x = np.array([-1.0, 0.5, 2.0])
    with pm.Model() as model:
        var = pm.InverseGamma("var", 3, 2)
        a, b = pm.Normal("a", 0.2, var**0.5), pm.Normal("b", -0.1, 2 * var**0.5)
        pm.Normal("y", a + b * x, var**0.5, observed=Y)
        pm.Deterministic("total", a + b)
    return model, np.column_stack([np.ones(N), x])


def test_an_intercept_and_a_slope_keep_their_joint_law():
    model, X = line()
    exact = closed_form.posterior(
        X=X,
        y=Y,
        prior_mean=[0.2, -0.1],
        prior_cov=np.diag([1.0, 4.0]),
        prior_shape=3,
        prior_scale=2,
    )
    found = pickle.loads(pickle.dumps(tb.exact_posterior(model)))
    weights, draws = exact["weights"], found.sample(20_000, seed=0)
    assert found.log_evidence == pytest.approx(exact.log_evidence, abs=1e-9)
    np.testing.assert_allclose([found["a"].sd, found["b"].sd], weights.sd)
    np.testing.assert_allclose(found["total"].var, weights.cov.sum())
    np.testing.assert_allclose(np.cov(draws["a"], draws["b"]), weights.cov, atol=0.02)
    np.testing.assert_allclose(draws["total"], draws["a"] + draws["b"], atol=1e-6)
    assert tb.check_density(model, found).verdict == "agree"


def test_a_regression_of_many_columns(rng):
    inputs = {"X": rng.normal(size=(40, 30)), "y": rng.normal(size=40), "prior_shape": 3.0}
    inputs |= {"prior_scale": 2.0, "prior_mean": np.zeros(30), "prior_cov": np.eye(30)}
    found = tb.exact_posterior(sampled.build_model(**inputs))
    exact = closed_form.posterior(**inputs)
    assert found.log_evidence == pytest.approx(exact.log_evidence, abs=1e-8)
    np.testing.assert_allclose(found["weights"].cov, exact["weights"].cov, atol=1e-10)


def test_a_change_point_is_enumerated():
    counts = np.array([5, 7, 4, 1, 2, 0, 1])
    with pm.Model() as model:
        early, late = pm.Gamma("early", 2, 1), pm.Gamma("late", 2, 1)
        change = pm.DiscreteUniform("change", 1, 6)
        pm.Poisson("y", pt.where(np.arange(7) < change, early, late), observed=counts)

    def log_part(some):
        return gammaln(2 + some.sum()) - (2 + some.sum()) * np.log(1 + len(some))

    logs = np.array([log_part(counts[:k]) + log_part(counts[k:]) for k in range(1, 7)])
    found, probs = tb.exact_posterior(model), np.exp(logs - logsumexp(logs))
    np.testing.assert_allclose(found["change"].pmf(np.arange(1, 7)), probs)
    assert found.log_evidence == pytest.approx(
        logsumexp(logs) - np.log(6) - gammaln(counts + 1).sum()
    )
    assert found["early"](change=3).parameters == pytest.approx({"shape": 18, "rate": 4})
    assert found.sample(5, seed=0)["late"].shape == (5,)
    assert list(found.to_frame().index) == ["change"]


def test_the_account_adds_up_term_by_term():
    with pm.Model() as model:
        tau = pm.Gamma("tau", 2.5, 1.5)
        mu = pm.Normal("mu", 0.4, tau=3 * tau)
        pm.Normal("y", mu, tau=tau, observed=Y)
    found = tb.full_conditionals(model)
    table, mu = found.accounts["tau"].to_frame(), found.accounts["tau"].given["mu"]
    assert list(table.index) == ["the prior", "mu's prior", "the likelihood of y", "in all"]
    np.testing.assert_allclose(table["shape"].astype(float), [2.5, 0.5, 1.5, 4.5])
    rates = [1.5, 1.5 * (mu - 0.4) ** 2, np.sum((Y - mu) ** 2) / 2]
    np.testing.assert_allclose(table["rate"].astype(float), [*rates, sum(rates)])
    assert "the likelihood of y" in str(found)
    assert found["mu"](tau=2.0).sd == pytest.approx(12**-0.5)


def test_what_breaks_conjugacy_is_named():
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 2), shape=N)
        pm.Normal("y", theta, 0.8, observed=Y)
    with pytest.raises(ValueError, match="not conjugate: tau breaks it"):
        tb.exact_posterior(model)
    found = tb.full_conditionals(model)
    assert list(found.no_standard_form) == ["tau"]
    assert "tau has no standard form" in str(found)
    assert tb.check_conditionals(model, found).verdict == "agree"
    with pytest.raises(ValueError, match="up to a constant"):
        found["tau"](mu=0.0, theta=Y).sample()


def test_data_augmentation_is_derived():
    """A truncated normal, a generalised inverse Gaussian, labels, and spins one at a time."""
    with pm.Model() as model:
        tau2 = pm.Exponential("tau2", 0.8, shape=2)
        beta = pm.Normal("beta", 0, tau2**0.5)
        z = pm.Normal("z", ROWS @ beta)
        pm.Bernoulli("yes", 1.0 * (z > 0), observed=[1, 0, 1])
        spins = pm.Bernoulli("spins", 0.4, shape=3)
        pm.Potential("neighbours", 0.9 * pt.eq(spins[1:], spins[:-1]).sum())
    found, beta = tb.full_conditionals(model), np.array([0.6, -1.1])
    assert list(found) == ["tau2", "beta", "z", "spins[i]"]
    assert not found.no_standard_form
    np.testing.assert_allclose(
        found["z"](beta=beta).support, [[0, -np.inf, 0], [np.inf, 0, np.inf]]
    )
    np.testing.assert_allclose(found["z"](beta=beta).loc, ROWS @ beta)
    odds = 0.4 / 0.6 * np.exp(1.8)
    assert found["spins[i]"](i=1, spins=[1, 0, 1]).mean == pytest.approx(odds / (1 + odds))

    def moment(k):
        return integrate.quad(
            lambda t: t**k * stats.norm.pdf(0.6, 0, t**0.5) * np.exp(-0.8 * t), 0, 80
        )[0]

    assert found["tau2"](beta=beta).mean[0] == pytest.approx(moment(1) / moment(0), rel=1e-7)


def test_a_count_that_is_not_yet_observed_gets_its_predictive():
    with pm.Model() as model:
        lam = pm.Gamma("lam", 3, 2)
        pm.Poisson("y", lam, observed=COUNTS)
        pm.Poisson("new", lam)
    found = tb.exact_posterior(model)
    assert found["lam"].parameters == pytest.approx({"shape": 10, "rate": 5})
    np.testing.assert_allclose(
        found["new"].pmf(np.arange(9)), stats.nbinom(10, 5 / 6).pmf(np.arange(9))
    )
    assert found["new"].sample(3, seed=0).dtype == int


def test_a_fitted_shape_of_one_has_no_mean(rng):
    with pm.Model() as model:
        mixing = pm.InverseGamma("mixing", 0.5, 1.0, shape=8)
        pm.InverseGamma("variance", 0.5, 1 / mixing, observed=rng.lognormal(size=8))
    law = tb.exact_posterior(model)["mixing"]
    assert (law.shape == 1).all()
    assert np.isinf(law.mean).all()
