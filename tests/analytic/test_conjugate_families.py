"""The one-parameter families against quadrature, and against mpmath where floats are strained."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from conjugate_cases import closed_form, inputs
from numpy.testing import assert_allclose
from scipy import integrate, stats

from twinbayes.analytic import Gamma, beta_binomial, dirichlet_multinomial, gamma_poisson


def survived(law, i):
    return np.where(i.get("censored", False), law.sf(i["y"]), law.pdf(i["y"]))


BETA, GAMMA = stats.beta(2.5, 3.5), stats.gamma(2.5, scale=1 / 1.7)
#: case -> the prior, the law of a row at θ, the rows' likelihoods, and the range of θ
MODELS = {
    "beta_binomial": (
        BETA,
        lambda p: stats.binom(7, p),
        lambda p, i: stats.binom.pmf(i["successes"], i["trials"], p),
        (0, 1),
    ),
    "beta_binomial/bernoulli": (
        BETA,
        lambda p: stats.binom(7, p),
        lambda p, i: stats.bernoulli.pmf(i["successes"] * 1, p),
        (0, 1),
    ),
    "beta_negative_binomial": (
        BETA,
        lambda p: stats.nbinom(7, p),
        lambda p, i: stats.nbinom.pmf(i["failures"], i["successes"], p),
        (0, 1),
    ),
    "beta_negative_binomial/geometric": (
        BETA,
        lambda p: stats.nbinom(7, p),
        lambda p, i: stats.geom.pmf(i["failures"] + 1, p),
        (0, 1),
    ),
    "gamma_poisson": (
        GAMMA,
        lambda r: stats.poisson(7 * r),
        lambda r, i: stats.poisson.pmf(i["counts"], r * i["exposure"]),
        (0, 6),
    ),
    "gamma_exponential": (GAMMA, lambda r: stats.expon(scale=1 / r), survived, (0, 6)),
    "gamma_exponential/shape": (GAMMA, lambda r: stats.gamma(2.6, scale=1 / r), survived, (0, 6)),
    "gamma_weibull": (GAMMA, lambda r: stats.weibull_min(1.6, 0, r**-0.625), survived, (0, 1)),
    "gamma_pareto": (GAMMA, lambda a: stats.pareto(a, scale=1.9), survived, (0, 12)),
    "normal_mean": (
        stats.norm(1.3, 2.2),
        lambda m: stats.norm(m, 7),
        lambda m, i: stats.norm.pdf(i["y"], m, i["noise_sd"]),
        (-3, 11),
    ),
    "normal_variance": (
        stats.invgamma(2.5, scale=1.7),
        lambda v: stats.norm(3.4, np.sqrt(v)),
        survived,
        (0, np.inf),
    ),
    "pareto_uniform": (
        stats.pareto(2.5, scale=3.1),
        lambda top: stats.uniform(0, top),
        survived,
        (7.4, np.inf),
    ),
    "von_mises": (
        stats.vonmises(0.7, -2.6),
        lambda m: stats.vonmises(1.8, m),
        lambda m, i: stats.vonmises.pdf(i["angles"], 1.8, m),
        (-np.pi, np.pi),
    ),
}


def grid(low, high):
    """Gauss-Legendre nodes and weights; an infinite range is folded by θ = low + 3 t / (1 − t)."""
    t, w = np.polynomial.legendre.leggauss(400)
    t, w = (t + 1) / 2, w / 2
    if np.isinf(high):
        return low + 3 * t / (1 - t), 3 * w / (1 - t) ** 2
    return low + (high - low) * t, (high - low) * w


@pytest.mark.parametrize("case", MODELS)
def test_posterior_evidence_and_predictive_match_quadrature(case):
    prior, row, likelihood, ends = MODELS[case]
    given, (theta, width) = inputs(case), grid(*ends)
    each = likelihood(row(theta[:, None]) if likelihood is survived else theta[:, None], given)
    joint = prior.pdf(theta) * each.prod(axis=1)
    mass = joint * width / (joint @ width)

    exact = closed_form(case)(**given)
    (law,) = exact.values()
    assert exact.log_evidence == pytest.approx(np.log(joint @ width), rel=1e-10)
    assert_allclose(np.exp(law.logpdf(theta)), mass / width, rtol=1e-9, atol=1e-100)
    assert law.mean == pytest.approx(mass @ theta, rel=1e-9)
    assert law.var == pytest.approx(mass @ (theta - law.mean) ** 2, rel=1e-8)

    if case == "von_mises":
        found, expected = np.exp(exact.log_predictive(-2.0)), row(theta).pdf(-2.0)
    elif hasattr(row(0.5), "pmf"):
        found, expected = exact.predict(7).pmf(3), row(theta).pmf(3)
    else:
        new = exact.predict(7) if case == "normal_mean" else exact.predict()
        assert new.cdf(2.8) == pytest.approx(mass @ row(theta).cdf(2.8), rel=1e-9)
        found, expected = np.exp(new.logpdf(2.8)), row(theta).pdf(2.8)
    assert found == pytest.approx(mass @ expected, rel=1e-9)


def test_dirichlet_matches_quadrature():
    given = inputs("dirichlet_multinomial") | {"prior_alpha": [2.0, 3.0, 4.0]}
    counts, exact = given["counts"], dirichlet_multinomial.posterior(**given)

    def integrand(u):
        p = np.column_stack([u[:, 0], (1 - u[:, 0]) * u[:, 1], (1 - u[:, 0]) * (1 - u[:, 1])])
        joint = stats.dirichlet.pdf(p.T, [2, 3, 4]) * (1 - u[:, 0])
        joint *= np.prod([stats.multinomial.pmf(row, row.sum(), p) for row in counts], axis=0)
        new = stats.multinomial.pmf([2, 0, 3], 5, p)
        return joint[:, None] * np.column_stack([np.ones(len(p)), new, p])

    evidence, *rest = integrate.cubature(integrand, [0, 0], [1, 1], rtol=1e-11).estimate
    assert exact.log_evidence == pytest.approx(np.log(evidence), rel=1e-10)
    found = [exact.predict(5).pmf([2, 0, 3]), *exact["shares"].mean]
    assert_allclose(found, np.array(rest) / evidence, rtol=1e-9)


def test_categories_are_matched_by_label():
    counts = pd.Series({"x": 5, "y": 0, "z": 2})
    exact = dirichlet_multinomial.posterior(counts=counts, prior_alpha={"z": 3, "x": 1.5, "y": 2})
    after = exact.update(counts=counts[::-1])["shares"]
    assert dict(zip(after.labels, after.alpha, strict=True)) == {"z": 7, "x": 11.5, "y": 2}


@pytest.mark.parametrize("case", ["beta_binomial/groups", "gamma_poisson/groups"])
def test_groups_are_separate_problems(case):
    given = inputs(case)
    groups = given["groups"]
    exact, total = closed_form(case)(**given), 0
    (law,) = exact.values()
    assert law.labels == ("b", "c", "a")
    for k, label in enumerate(law.labels):
        alone = inputs(case, groups == label) | {"groups": None}
        for key in (key for key in alone if key.startswith("prior_")):
            value = alone[key]
            alone[key] = value[label] if isinstance(value, dict) else np.broadcast_to(value, 3)[k]
        one = closed_form(case)(**alone)
        total += one.log_evidence
        assert exact.predict(7).pmf(2)[k] == pytest.approx(one.predict(7).pmf(2), rel=1e-12)
    assert exact.log_evidence == pytest.approx(total, rel=1e-12)


def test_unlabelled_priors_follow_the_sorted_groups():
    exact = beta_binomial.posterior(
        successes=[1, 0, 1], groups=["z", "a", "z"], prior_alpha=[10, 20], prior_beta=3
    )
    assert exact["probability"].labels == ("a", "z")
    assert exact["probability"].alpha.tolist() == [10, 22]


def test_a_rate_is_not_a_scale():
    exact = gamma_poisson.posterior(counts=[], prior_shape=1, prior_rate=3)
    assert exact["rate"].mean == Gamma(1, rate=3).mean == pytest.approx(1 / 3)


def precisely(formula, *numbers):
    with mp.workdps(120):
        return pytest.approx(float(formula(*map(mp.mpf, numbers))), rel=1e-9, abs=0)


def log_gamma_ratio(a, b, events, exposure):
    after = mp.loggamma(a + events) - (a + events) * mp.log(b + exposure)
    return after - mp.loggamma(a) + a * mp.log(b)


@pytest.mark.parametrize(
    ("a", "b", "s", "f"),
    [
        (2.5, 3.5, 3e12, 7e12),
        (3e13, 7e13, 4, 9),
        (3e11, 7e11, 3e12 + 1e6, 7e12),
        (1e-9, 2e-9, 1, 1e15),
    ],
)
def test_beta_evidence_keeps_its_digits(a, b, s, f):
    def formula(a, b, s, f):
        return mp.log(mp.binomial(s + f, s) * mp.beta(a + s, b + f) / mp.beta(a, b))

    prior = {"prior_alpha": a, "prior_beta": b}
    exact = beta_binomial.posterior(successes=s, trials=s + f, **prior)
    assert exact.log_evidence == precisely(formula, a, b, s, f)
    waited = closed_form("beta_negative_binomial")(failures=f, successes=s, **prior)
    expected = precisely(lambda *v: formula(*v) + mp.log(v[2] / (v[2] + v[3])), a, b, s, f)
    assert waited.log_evidence == expected


@pytest.mark.parametrize(
    ("a", "b", "k", "t"),
    [
        (2.5, 1e-12, 4e12, 1.5),
        (3e13, 1e13, 7, 2),
        (1e-8, 1e90, 3, 1e100),
        (4e11, 1e-80, 8e11, 2e-80),
    ],
)
def test_poisson_evidence_keeps_its_digits(a, b, k, t):
    def formula(a, b, k, t):
        return log_gamma_ratio(a, b, k, t) + k * mp.log(t) - mp.loggamma(k + 1)

    exact = gamma_poisson.posterior(counts=k, exposure=t, prior_shape=a, prior_rate=b)
    assert exact.log_evidence == precisely(formula, a, b, k, t)


def gamma_times(a, b, k, *y):
    rows = sum((k - 1) * mp.log(t) - mp.loggamma(k) for t in y)
    return rows + log_gamma_ratio(a, b, k * len(y), sum(y))


def weibull_times(a, b, k, *y):
    rows = sum(mp.log(k * t ** (k - 1)) for t in y)
    return rows + log_gamma_ratio(a, b, len(y), sum(t**k for t in y))


def pareto_values(a, b, m, *y):
    return log_gamma_ratio(a, b, len(y), sum(mp.log(t / m) for t in y)) - sum(map(mp.log, y))


NEAR = 1e9 + np.array([0.25, 1.5, 3.0])


@pytest.mark.parametrize(
    ("topic", "formula", "a", "b", "known", "y"),
    [
        ("gamma_exponential", gamma_times, 2.5, 1e-100, 1.0, NEAR * 1e-109),
        ("gamma_exponential", gamma_times, 2e12, 3e12, 1.0, [0.4, 2.2]),
        ("gamma_exponential", gamma_times, 2.5, 1.7, 1e9, NEAR),
        ("gamma_weibull", weibull_times, 2.5, 1e180, 20.0, NEAR),
        ("gamma_weibull", weibull_times, 2e12, 3e-90, 2.5, NEAR * 1e-50),
        ("gamma_pareto", pareto_values, 2.5, 1e-9, 1e9, NEAR),
        ("gamma_pareto", pareto_values, 2e12, 1e12, 1e-100, NEAR),
    ],
)
def test_lifetime_evidence_keeps_its_digits(topic, formula, a, b, known, y):
    keyword = {"minimum" if topic == "gamma_pareto" else "shape": known}
    exact = closed_form(topic)(y=y, prior_shape=a, prior_rate=b, **keyword)
    assert exact.log_evidence == precisely(formula, a, b, known, *y)


def test_uniform_evidence_keeps_its_digits():
    exact = closed_form("pareto_uniform")(y=NEAR, prior_shape=2e9, prior_minimum=1e9)
    expected = precisely(
        lambda a, m, M: mp.log(a / (a + 3)) + a * mp.log(m) - (a + 3) * mp.log(M),
        2e9,
        1e9,
        NEAR[-1],
    )
    assert exact.log_evidence == expected


@pytest.mark.parametrize(
    ("k", "k0", "spread"), [(1e10, 3e9, 1e-5), (1e-9, 2e-9, 1), (2.5, 1e12, 1)]
)
def test_direction_evidence_keeps_its_digits(k, k0, spread):
    angles = 3.1 + spread * np.array([-0.7, 0.2, 1.1])

    def formula(k, k0, start, *angles):
        R = abs(k0 * mp.expj(start) + k * sum(map(mp.expj, angles)))
        return mp.log(mp.besseli(0, R) / mp.besseli(0, k0) / (2 * mp.pi * mp.besseli(0, k)) ** 3)

    exact = closed_form("von_mises")(
        angles=angles, concentration=k, prior_direction=3.1, prior_concentration=k0
    )
    assert exact.log_evidence == precisely(formula, k, k0, 3.1, *angles)


def test_count_predictives_keep_their_digits_after_a_trillion_trials():
    def urn(a, b):
        return mp.binomial(10, 4) * mp.beta(a + 4, b + 6) / mp.beta(a, b)

    prior, expected = {"prior_alpha": 3e12, "prior_beta": 7e12}, precisely(urn, 3e12, 7e12)
    assert beta_binomial.posterior(successes=[], **prior).predict(10).pmf(4) == expected
    waited = closed_form("beta_negative_binomial")(failures=[], **prior)
    assert waited.predict(4).pmf(6) / 0.4 == expected
    shares = dirichlet_multinomial.posterior(counts=[0, 0], prior_alpha=[3e12, 7e12]).predict(10)
    assert shares.pmf([[4, 6], [4, 5]]).tolist() == [expected, 0]

    new = gamma_poisson.posterior(counts=[], prior_shape=3e17, prior_rate=1e17).predict(0.5)
    found = [new.pmf(2), new.cdf(2), new.sf(2), new.mean()]
    poisson = stats.poisson(1.5)
    assert_allclose(found, [poisson.pmf(2), poisson.cdf(2), poisson.sf(2), 1.5], rtol=1e-9)


@pytest.mark.parametrize("exposure", [0.4, 30.0])
def test_the_poisson_predictive_is_scipys_negative_binomial(exposure):
    ours = gamma_poisson.posterior(counts=[], prior_shape=2.5, prior_rate=1.7).predict(exposure)
    theirs, k = stats.nbinom(2.5, 1.7 / (1.7 + exposure)), np.arange(-1, 60)
    for method in ("pmf", "cdf", "sf"):
        assert_allclose(getattr(ours, method)(k), getattr(theirs, method)(k), rtol=1e-11)
    assert_allclose(ours.stats("mvsk"), theirs.stats("mvsk"))
    assert ours.interval(0.95) == theirs.interval(0.95)
    assert abs(ours.rvs(40_000, random_state=0).mean() - theirs.mean()) < 4.5 * theirs.std() / 200
