"""The laws that Gibbs samplers bring, each against SciPy or mpmath."""

import mpmath
import numpy as np
import pytest
from scipy import stats

from twinbayes.analytic.distributions import (
    Categorical,
    Gamma,
    GeneralisedInverseGaussian,
    InverseGamma,
    SquareRoot,
    as_distribution,
)

TABLE = stats.rv_discrete(values=([-2, 0, 1, 7], [0.1, 0.2, 0.3, 0.4]))


@pytest.mark.parametrize(
    "law",
    [
        stats.geninvgauss(1.7, 0.4, scale=3),
        stats.geninvgauss(-6.0, 20.0, scale=0.01),
        stats.invgauss(0.3, scale=5),
        stats.invgauss(400.0, scale=0.1),
        stats.recipinvgauss(0.7, scale=2),
        stats.truncnorm(-0.5, np.inf, 1.0, 2.0),
    ],
    ids=lambda law: law.dist.name,
)
def test_a_continuous_law_is_scipys(law):
    ours, probs = as_distribution(law), np.array([1e-4, 0.2, 0.5, 0.9, 0.999])
    x = ours.quantile(probs)
    np.testing.assert_allclose(law.cdf(x), probs, rtol=1e-6)
    np.testing.assert_allclose(ours.cdf(x), probs, rtol=1e-10)
    np.testing.assert_allclose(ours.logpdf(x), law.logpdf(x), atol=1e-10)
    np.testing.assert_allclose([ours.mean, ours.var], law.stats(), rtol=1e-7)


@pytest.mark.parametrize(("p", "omega"), [(0.5, 1e-7), (0.0, 1e-3), (300.0, 0.1), (-2.0, 1e6)])
def test_the_generalised_inverse_gaussian_keeps_its_digits(p, omega):
    law, z = GeneralisedInverseGaussian(p, a=omega, b=omega), np.linspace(-7, 7, 9)[:, None]
    x = law.from_scores(z)
    np.testing.assert_allclose(law.to_scores(x), z, atol=1e-8)
    with mpmath.workdps(40):
        at = mpmath.mpf(x[4])
        exact = (p - 1) * mpmath.log(at) - omega * (at + 1 / at) / 2
        exact -= mpmath.log(2 * mpmath.besselk(p, omega))
    assert law.logpdf(x[4]) == pytest.approx(float(exact), abs=1e-10)


@pytest.mark.parametrize("square", [Gamma(3.0, rate=2.0), InverseGamma(3.0, scale=2.0)])
def test_a_square_root_has_its_squares_quantiles(square):
    np.testing.assert_allclose(np.square(SquareRoot(square).interval()), square.interval())


def test_a_table_is_scipys():
    ours, k = as_distribution(TABLE), np.arange(-4, 10)
    for method in ("pmf", "cdf", "sf"):
        np.testing.assert_allclose(getattr(ours, method)(k), getattr(TABLE, method)(k), atol=1e-15)
    assert (ours.mean, ours.var) == pytest.approx(TABLE.stats())
    assert ours.interval(0.5) == TABLE.interval(0.5)


@pytest.mark.parametrize(
    "law",
    [
        TABLE,
        stats.poisson([0.2, 30.0], loc=3),
        Categorical([[0.2, 0.0, 0.8], [0.5, 0.4, 0.1]]),
        stats.multinomial([4, 9], [0.2, 0.5, 0.3]),
        [stats.bernoulli(0.1), stats.bernoulli(0.6)],
        stats.Binomial(n=5, p=0.3),
    ],
)
def test_discrete_draws_with_uniform_noise_score_normally(law):
    ours, rng = as_distribution(law), np.random.default_rng(0)
    x = ours.sample(4_000, rng)
    assert np.isfinite(ours.logpdf(x)).all()
    assert (np.abs(x.mean(axis=0) - ours.mean) < 5 * ours.sd / 4_000**0.5).all()
    for z in ours.to_scores(x + rng.uniform(-0.5, 0.5, x.shape)).T:
        assert stats.kstest(z, "norm").pvalue > 1e-5


def test_the_multinomial_is_scipys():
    law, x = stats.multinomial([4, 9], [0.2, 0.5, 0.3]), [[1, 3, 0], [2, 2, 5]]
    assert as_distribution(law).logpdf(x) == pytest.approx(law.logpmf(x).sum())


def test_scipys_newer_objects_are_read():
    law = as_distribution(stats.make_distribution(stats.gamma)(a=3.0) / 2)
    z = np.array([[-3.0], [0.5], [6.0]])
    np.testing.assert_allclose(law.from_scores(z), Gamma(3, rate=2).from_scores(z))
    assert law.logpdf(1.3) == pytest.approx(Gamma(3, rate=2).logpdf(1.3))


def test_probabilities_must_sum_to_one():
    with pytest.raises(ValueError, match=r"sum to 0\.9"):
        Categorical([0.4, 0.5])
