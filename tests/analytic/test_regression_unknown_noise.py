"""Regression and autoregression with unknown noise, against statsmodels, SciPy and mpmath."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import textbook
from conjugate_cases import COV, MEAN, VARIANCE, inputs
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Ridge
from statsmodels.tsa.ar_model import AutoReg

from twinbayes.analytic import autoregression
from twinbayes.analytic.regression_unknown_noise import posterior
from twinbayes.topics import datasets

NILE = datasets.load("nile").volume.to_numpy(float)


def test_the_reference_prior_gives_least_squares_intervals_on_longley():
    table = datasets.load("longley")
    X, y = sm.add_constant(table.drop(columns="TOTEMP")), table.TOTEMP
    exact, fit = posterior(X=X, y=y, reference_prior=True), sm.OLS(y, X).fit(method="qr")
    assert exact.log_evidence is None
    assert exact["weights"].labels == tuple(X.columns)
    assert_allclose(np.transpose(exact["weights"].interval(0.9)), fit.conf_int(0.1), rtol=1e-7)
    ours, theirs = exact.predict(X[X.columns[::-1]]), fit.get_prediction(X)
    assert_allclose(np.transpose(ours.latent.interval()), theirs.conf_int(), rtol=1e-9)
    assert_allclose(np.transpose(ours.noisy.interval()), theirs.conf_int(obs=True), rtol=1e-9)


@pytest.mark.parametrize("shape", [(40, 3), (3, 8)])
def test_the_mode_is_ridge_regression(shape, rng):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    exact = posterior(X=X, y=y, prior_cov=1 / 2.5, **VARIANCE)
    assert_allclose(exact["weights"].loc, Ridge(2.5, fit_intercept=False).fit(X, y).coef_)


@pytest.mark.parametrize("case", ["regression_unknown_noise", "regression_unknown_noise/singular"])
def test_evidence_and_predictive_match_the_dense_student_t(case):
    given = inputs(case)

    def marginal(X, y):
        scale = 1.7 / 2.5 * (np.eye(len(X)) + X @ given["prior_cov"] @ X.T)
        return stats.multivariate_t.logpdf(y, X @ MEAN, scale, df=5)

    exact, X, y, X_new = posterior(**given), given["X"], given["y"], given["X_new"]
    assert exact.log_evidence == pytest.approx(marginal(X, y), rel=1e-11)
    both = marginal(np.vstack([X, X_new]), [*y, 2.2, -0.4])
    assert exact.predict(X_new).noisy.logpdf([2.2, -0.4]) == pytest.approx(both - marginal(X, y))


@pytest.mark.parametrize(
    ("units", "noise", "offset"),
    [
        ([1, 1, 1], 1, 1e9),
        ([1e-40, 1, 1e40], 1, 0),
        ([1, 1, 1], 1e-100, 0),
        ([1, 1e3, 1], 1e100, 0),
    ],
)
def test_nine_digits_survive_offsets_and_scales(units, noise, offset, rng):
    X = np.column_stack([np.ones(40), rng.normal(size=(40, 2))]) * units
    y, m0 = offset + noise * rng.normal(size=40), np.array([offset + noise / 2, 0, 0]) / units
    V0, b0 = COV / np.outer(units, units), 1.7 * noise**2
    exact = posterior(X=X, y=y, prior_mean=m0, prior_cov=V0, prior_shape=2.5, prior_scale=b0)
    with textbook.precise:
        A, t, m, P0 = (*map(textbook.matrix, (X, y, m0)), textbook.matrix(V0) ** -1)
        P = P0 + A.T * A
        mean = P**-1 * (P0 * m + A.T * t)
        b = b0 + (t.T * t + m.T * P0 * m - mean.T * P * mean)[0] / 2
        evidence = (textbook.log_det(P0) - textbook.log_det(P)) / 2 - 20 * mp.log(2 * mp.pi)
        evidence += 2.5 * mp.log(b0) - 22.5 * mp.log(b) + mp.loggamma(22.5) - mp.loggamma(2.5)
        assert_allclose(exact["weights"].loc, textbook.floats(mean)[:, 0], rtol=1e-9)
        assert_allclose(exact["weights"].scale, textbook.floats(P**-1 * b / 22.5), rtol=1e-9)
    assert_allclose(
        [exact["noise_var"].scale, exact.log_evidence], [float(b), float(evidence)], 1e-9
    )


def test_a_line_through_the_origin_has_a_band_there():
    fit = sm.OLS([1, 2, 4], [1, 2, 3]).fit().get_prediction([[0], [1]])
    new = posterior(X=[1, 2, 3], y=[1, 2, 4], reference_prior=True).predict([0, 1])
    assert_allclose(np.transpose(new.latent.interval()), fit.conf_int())


def test_new_rows_keep_their_labels():
    X_new = pd.DataFrame(np.eye(3)[:2], index=["p", "q"])
    exact = posterior(**inputs("regression_unknown_noise") | {"X_new": X_new})
    assert exact["f_new"].labels == exact.predict(X_new).noisy.labels == ("p", "q")


@pytest.mark.parametrize("intercept", [True, False])
def test_autoregression_matches_statsmodels(intercept):
    exact = autoregression.posterior(y=NILE, order=3, reference_prior=True, intercept=intercept)
    fit = AutoReg(NILE, 3, trend="c" if intercept else "n").fit()
    assert_allclose(exact["weights"].loc, fit.params, rtol=1e-9)
    assert 2 * exact["noise_var"].scale == pytest.approx(fit.sigma2 * 97)
    assert exact.predict().loc == pytest.approx(fit.forecast(1)[0])
    assert_allclose(exact.simulate([fit.params], [0.0], 6)[0], fit.forecast(6))


def test_simulated_paths_spread_as_statsmodels_says():
    exact = autoregression.posterior(y=NILE, order=2, reference_prior=True)
    fit, size = AutoReg(NILE, 2).fit(), 100_000
    paths = exact.simulate(np.tile(fit.params, (size, 1)), fit.sigma2, 5, seed=0)
    assert_allclose(
        paths.std(axis=0), fit.get_prediction(100, 104).se_mean, rtol=4.5 / (2 * size) ** 0.5
    )


def test_forecasts_follow_the_chain_of_one_step_laws():
    exact = autoregression.posterior(**inputs("autoregression"))
    gain = exact.update(y=[2.0]).log_evidence - exact.log_evidence
    assert exact.predict().logpdf(2.0) == pytest.approx(gain)
    paths = exact.forecast(2, size=100_000, seed=0)
    assert stats.kstest(paths[:, 0], exact.predict().cdf).pvalue > 1e-4
    levels = [exact.update(y=first).predict().cdf(second) for first, second in paths[:500]]
    assert stats.kstest(levels, "uniform").pvalue > 1e-4
