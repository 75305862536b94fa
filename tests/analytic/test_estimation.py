"""Means, variances and covariances against SciPy's dense densities, mpmath and known answers."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
import textbook
from conjugate_cases import COV, MEAN, NIG, NIW, inputs
from numpy.testing import assert_allclose
from scipy import stats

from twinbayes.analytic import (
    Gaussian,
    mean_and_covariance,
    mean_and_variance,
    multivariate_mean,
    normal_mean,
    normal_variance,
)

UNIT = {"prior_mean": 0, "prior_count": 1, "prior_shape": 1, "prior_scale": 1}
#: (offset, scale) of the data
STRAINS = [(0, 1), (1e9, 1), (-3e13, 1e2), (0, 1e-100), (0, 1e100), (1, 1e-9)]


def test_a_variance_is_not_an_sd_and_a_new_reading_has_noise():
    exact = normal_mean.posterior(y=2, noise_sd=2, prior_mean=0, prior_sd=2)
    assert (exact["mu"].mean, exact["mu"].var) == pytest.approx((1, 2))
    assert exact.predict().sd == pytest.approx(2.449490, abs=1e-6)


def test_the_update_sums_squares_and_the_predictive_scale_is_not_its_variance():
    exact = mean_and_variance.posterior(y=[1, 2, 6], **UNIT)
    assert list(exact.as_prior.values()) == pytest.approx([2.25, 4, 2.5, 11.375])
    assert (exact.predict().df, exact.predict().var) == pytest.approx((5, 9.479167), abs=1e-6)


def test_sums_of_squares_do_not_cancel():
    exact = mean_and_variance.posterior(y=1e9 + np.arange(-1, 2), **UNIT | {"prior_mean": 1e9})
    assert exact["variance"].scale == 2


def test_scatter_is_added_to_the_inverse_of_the_wishart_scale():
    Sigma = mean_and_covariance.posterior(
        X=[-1, 1], prior_mean=0, prior_count=1, prior_df=2, prior_scale=1
    )["Sigma"]
    assert Sigma.df / Sigma.scale.item() == pytest.approx(4 / 3)


@pytest.mark.parametrize("log_normal", [False, True])
def test_mean_and_variance_obeys_bayes_rule(log_normal):
    y = inputs("mean_and_variance")["y"]
    exact = mean_and_variance.posterior(y=y, log_normal=log_normal, **NIG)
    for mu, v in [(1.1, 0.4), (3.0, 2.7), (-2.0, 9.0)]:
        row = stats.lognorm(v**0.5, scale=np.exp(mu)) if log_normal else stats.norm(mu, v**0.5)
        prior = stats.invgamma.logpdf(v, 2.5, scale=1.7) + stats.norm.logpdf(
            mu, 1.3, (v / 0.6) ** 0.5
        )
        claimed = exact["variance"].logpdf(v) + exact.conditionals["mu"].law(variance=v).logpdf(mu)
        assert prior + row.logpdf(y).sum() - claimed == pytest.approx(exact.log_evidence, rel=1e-12)
    gain = exact.update(y=[2.8]).log_evidence - exact.log_evidence
    assert exact.predict().logpdf(2.8) == pytest.approx(gain, rel=1e-12)


def test_mean_and_covariance_obeys_bayes_rule(rng):
    X = inputs("mean_and_covariance")["X"]
    exact = mean_and_covariance.posterior(X=X, **NIW)
    for mu, Sigma in zip(rng.normal(size=(3, 3)), stats.wishart(5, COV).rvs(3, rng), strict=True):
        joint = (
            stats.invwishart.logpdf(Sigma, 4.7, COV)
            + stats.multivariate_normal.logpdf(mu, MEAN, Sigma / 0.6)
            + stats.multivariate_normal.logpdf(X, mu, Sigma).sum()
        )
        claimed = exact["Sigma"].logpdf(Sigma) + exact.conditionals["mu"].law(Sigma=Sigma).logpdf(
            mu
        )
        assert joint - claimed == pytest.approx(exact.log_evidence, rel=1e-11)
    gain = exact.update(X=[MEAN]).log_evidence - exact.log_evidence
    assert exact.predict().logpdf(MEAN) == pytest.approx(gain, rel=1e-12)


@pytest.mark.parametrize("case", ["multivariate_mean", "multivariate_mean/singular"])
def test_multivariate_mean_matches_the_dense_joint_gaussian(case):
    given = inputs(case)
    x, S0, H = given["X"].ravel(), given["prior_cov"], np.tile(np.eye(3), (9, 1))
    joint = H @ S0 @ H.T + np.kron(np.eye(9), COV)
    gain = np.linalg.solve(joint, H @ S0).T
    exact = multivariate_mean.posterior(**given)
    assert_allclose(exact["mu"].mean, MEAN + gain @ (x - H @ MEAN), rtol=1e-11)
    assert_allclose(exact["mu"].cov, S0 - gain @ H @ S0, atol=1e-12)
    assert_allclose(exact.predict().cov, S0 - gain @ H @ S0 + COV, rtol=1e-11)
    assert exact.log_evidence == pytest.approx(stats.multivariate_normal.logpdf(x, H @ MEAN, joint))


def test_maximum_likelihood_is_the_limit_of_a_vanishing_prior():
    X = inputs("mean_and_covariance")["X"]
    exact = mean_and_covariance.posterior(X=X, **NIW | {"prior_count": 1e-13, "prior_scale": 1e-13})
    assert_allclose(exact["mu"].loc, X.mean(axis=0), rtol=1e-11)
    assert_allclose(exact["Sigma"].scale / 9, np.cov(X.T, ddof=0), rtol=1e-10)
    assert_allclose(Gaussian.fit(X).cov, np.cov(X.T, ddof=0), rtol=1e-12)
    assert exact.correlation(0, 2).rho == pytest.approx(np.corrcoef(X.T)[0, 2])


def test_correlation_ignores_units_and_follows_their_sign(rng):
    x, y = rng.normal(size=(2, 20))

    def corr(u, v):
        return Gaussian.fit(np.column_stack([u, v])).corr[0, 1]

    assert corr(3 * x + 7, 0.2 * y - 4) == pytest.approx(corr(x, y))
    assert corr(-3 * x + 7, 0.2 * y - 4) == pytest.approx(-corr(x, y))
    assert (corr(x, 2 * x + 5), corr(x, 5 - 2 * x)) == pytest.approx((1, -1))


def test_a_correlation_follows_scipys_inverse_wishart_draws(rng):
    X = pd.DataFrame(inputs("mean_and_covariance")["X"][:3], columns=list("abc"))
    exact = mean_and_covariance.posterior(X=X, **NIW)
    S = stats.invwishart(exact["Sigma"].df, exact["Sigma"].scale).rvs(200_000, rng)
    r, law = S[:, 1, 2] / np.sqrt(S[:, 1, 1] * S[:, 2, 2]), exact.correlation("c", "b")
    levels = np.array([0.02, 0.2, 0.5, 0.8, 0.98])
    errors = (law.cdf(np.quantile(r, levels)) - levels) / np.sqrt(levels * (1 - levels) / len(r))
    assert np.abs(errors).max() < 4.5


@pytest.mark.parametrize(("offset", "unit"), STRAINS)
@pytest.mark.parametrize("strength", [1, 1e12])
def test_unknown_spread_keeps_nine_digits(offset, unit, strength, rng):
    X, m0 = offset + unit * rng.normal(size=(30, 3)), offset + unit * np.array(MEAN)
    df, S0 = 4.7 * strength, unit**2 * COV * strength
    mean, scale, log_evidence = textbook.normal_inverse_wishart(X, m0, 0.6, df, S0)
    exact = mean_and_covariance.posterior(
        X=X, prior_mean=m0, prior_count=0.6, prior_df=df, prior_scale=S0
    )
    assert_allclose(exact["mu"].loc, mean, rtol=1e-9)
    assert_allclose(exact["Sigma"].scale, scale, rtol=1e-9)
    assert exact.log_evidence == pytest.approx(log_evidence, rel=1e-9)

    prior = {"y": X[:, 0], "prior_shape": df / 2, "prior_scale": S0[0, 0] / 2}
    for count, exact in {
        0.6: mean_and_variance.posterior(prior_mean=m0[0], prior_count=0.6, **prior),
        1e40: normal_variance.posterior(mean=m0[0], **prior),
    }.items():
        _, scale, log_evidence = textbook.normal_inverse_wishart(
            X[:, :1], m0[:1], count, df, S0[:1, :1]
        )
        assert exact["variance"].scale == pytest.approx(scale.item() / 2, rel=1e-9, abs=0)
        assert exact.log_evidence == pytest.approx(log_evidence, rel=1e-9)


@pytest.mark.parametrize(("offset", "unit"), STRAINS)
@pytest.mark.parametrize("vague", [False, True])
def test_known_spread_keeps_nine_digits(offset, unit, vague, rng):
    y, noise = offset + unit * rng.normal(size=6), 1.5 * unit
    m0, s0 = (0.0, 1e12 * unit) if vague else (offset + 0.4 * unit, 0.7 * unit)
    with textbook.precise:
        gap = textbook.matrix(y) - mp.mpf(m0)
        joint = mp.mpf(s0) ** 2 * mp.ones(6) + mp.mpf(noise) ** 2 * mp.eye(6)
        pulled = mp.lu_solve(joint, gap)
        mean = float(m0 + mp.mpf(s0) ** 2 * sum(pulled))
        sd = float((mp.mpf(s0) ** -2 + 6 / mp.mpf(noise) ** 2) ** -0.5)
        evidence = float(-((gap.T * pulled)[0] + textbook.log_det(2 * mp.pi * joint)) / 2)
    for exact in [
        normal_mean.posterior(y=y, noise_sd=noise, prior_mean=m0, prior_sd=s0),
        multivariate_mean.posterior(X=y, noise_cov=noise**2, prior_mean=m0, prior_cov=s0**2),
    ]:
        found = np.hstack([exact["mu"].mean, exact["mu"].sd, exact.log_evidence])
        assert_allclose(found, [mean, sd, evidence], rtol=1e-9)


def test_a_direction_too_thin_for_the_scale_matrix_is_kept(rng):
    X = np.outer(rng.integers(-9, 9, 12) * 2.0**27, [1, 1])
    prior = {"prior_mean": [0, 0], "prior_count": 0.6, "prior_df": 3.5, "prior_scale": np.eye(2)}
    log_evidence = textbook.normal_inverse_wishart(X, *prior.values())[2]
    found = mean_and_covariance.posterior(X=X, **prior).log_evidence
    assert found == pytest.approx(log_evidence, rel=1e-8)
    with pytest.raises(ValueError, match="prior_scale is lost in rounding"):
        mean_and_covariance.posterior(X=1e9 * X, **prior)
