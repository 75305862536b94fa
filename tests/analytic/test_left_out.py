"""Statistics that a posterior gives without refitting, against refitting."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from statsmodels.tsa.api import UnobservedComponents

from twinbayes.analytic import (
    beta_binomial,
    gamma_poisson,
    kalman,
    linear_regression,
    mean_and_covariance,
    regression_unknown_noise,
)
from twinbayes.analytic.inputs.structural import trend_and_season


@pytest.mark.parametrize(
    ("topic", "prior"),
    [
        (linear_regression, {"prior_sd": 2.0, "prior_mean": 1.0, "noise_sd": 0.7}),
        (regression_unknown_noise, {"prior_cov": 2.0, "prior_shape": 2.0, "prior_scale": 3.0}),
        (regression_unknown_noise, {"reference_prior": True}),
    ],
)
def test_a_regression_leaves_each_row_out(rng, topic, prior):
    X, y = rng.normal(size=(9, 3)), rng.normal(size=9)
    found = topic.posterior(X=X, y=y, **prior).leave_one_out(X=X, y=y).log_densities(y)
    for k in range(9):
        rest = topic.posterior(X=np.delete(X, k, 0), y=np.delete(y, k), **prior)
        assert_allclose(found[k], rest.predict(X[[k]]).noisy.logpdf(y[[k]]))


def test_a_row_that_the_others_cannot_predict_is_refused(rng):
    X, y = np.column_stack([np.ones(9), np.arange(9) == 4]), rng.normal(size=9)
    exact = regression_unknown_noise.posterior(X=X, y=y, reference_prior=True)
    assert_allclose(exact.leverage(X), np.where(X[:, 1], 1, 1 / 8))
    with pytest.raises(ValueError, match="row 4 of X has leverage 1"):
        exact.leave_one_out(X=X, y=y)


def test_a_covariance_leaves_each_row_out(rng):
    X = rng.normal(size=(8, 3))
    prior = {"prior_mean": 0.5, "prior_count": 2.0, "prior_df": 4.0, "prior_scale": 1.5}
    found = mean_and_covariance.posterior(X=X, **prior).leave_one_out(X=X)
    for k in range(8):
        law = mean_and_covariance.posterior(X=np.delete(X, k, 0), **prior).predict()
        gap = X[k] - law.mean
        distance = gap @ np.linalg.solve(law.cov * (law.df - 2) / law.df, gap)
        assert_allclose(found.log_density[k], law.logpdf(X[k]))
        assert_allclose(found.p_value[k], stats.f.sf(distance / 3, 3, law.df))


def test_the_anomaly_tests_are_hotellings(rng):
    X = 1e6 + rng.normal(size=(12, 3))
    gap, n = X[0] - X[1:].mean(axis=0), 11
    t2 = gap @ np.linalg.solve(np.cov(X[1:].T), gap) * n / (n + 1)
    expected = stats.f.sf(t2 * (n - 3) / (3 * (n - 1)), 3, n - 3)
    assert_allclose(mean_and_covariance.anomaly_p_values(X=X)[0], expected)
    assert_allclose(mean_and_covariance.anomaly_p_values(X=X[1:], X_new=X[:1]), expected)
    with pytest.raises(ValueError, match="no spread in some direction"):
        mean_and_covariance.anomaly_p_values(X=X[:, [0, 1, 1]])


def test_the_chance_that_one_group_exceeds_another():
    def exceeds(first, second):
        return integrate.quad(lambda u: second.cdf(first.ppf(u)), 0, 1)[0]

    groups = ["a", "b"]
    shares = beta_binomial.posterior(
        successes=[7, 4], trials=[10, 12], groups=groups, prior_alpha=1, prior_beta=1
    )
    assert_allclose(shares.exceeds("a", "b"), exceeds(stats.beta(8, 4), stats.beta(5, 9)), 1e-6)
    rates = gamma_poisson.posterior(
        counts=[7, 20], exposure=[4, 7], groups=groups, prior_shape=2, prior_rate=1
    )
    expected = exceeds(stats.gamma(22, scale=1 / 8), stats.gamma(9, scale=1 / 5))
    assert_allclose(rates.exceeds("b", "a"), expected, 1e-6)


@pytest.mark.parametrize("season", [None, 2, 5])
@pytest.mark.parametrize("trend", [False, True])
def test_trend_and_season_matrices_are_those_of_statsmodels(trend, season):
    other = UnobservedComponents(np.zeros(20), "lltrend" if trend else "llevel", seasonal=season)
    found = trend_and_season(trend=trend, season=season)
    assert_allclose(found["transition_matrix"], other.ssm["transition"])
    assert_allclose(found["observation_matrix"], other.ssm["design"][0])


@pytest.mark.parametrize("varying", [False, True])
def test_one_step_ahead_equals_the_dense_filter(rng, varying):
    y = rng.normal(size=(6, 2))
    y[2] = np.nan
    A, H = rng.normal(size=(5, 3, 3)), rng.normal(size=(6, 2, 3))
    A, H = (A, H) if varying else (A[[0] * 5], H[[0] * 6])
    found = kalman.posterior(
        y=y,
        transition_matrix=A if varying else A[0],
        observation_matrix=H if varying else H[0],
        process_cov=0.3,
        noise_cov=0.5,
        initial_mean=[1, 2, 3],
        initial_cov=2.0,
    ).one_step_ahead()
    m, P = np.array([1.0, 2, 3]), 2 * np.eye(3)
    for t in range(6):
        if t:
            m, P = A[t - 1] @ m, A[t - 1] @ P @ A[t - 1].T + 0.3 * np.eye(3)
        S = H[t] @ P @ H[t].T + 0.5 * np.eye(2)
        assert_allclose([found.mean[t], found.var[t]], [H[t] @ m, np.diag(S)])
        if t != 2:
            K = P @ H[t].T @ np.linalg.inv(S)
            m, P = m + K @ (y[t] - H[t] @ m), P - K @ S @ K.T
