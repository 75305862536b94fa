import numpy as np
import pandas as pd
import pytest
from formulas import easy_inputs
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.tsa.api import VAR

import twinbayes as tb
from twinbayes import topics
from twinbayes.analytic import mean_and_covariance, regression_unknown_noise
from twinbayes.analytic.multivariate_regression import posterior
from twinbayes.models.multivariate_regression import build_model, read_inputs


@pytest.fixture
def given(rng):
    return easy_inputs("multivariate_regression", rng, 15)[0]


@pytest.fixture
def series():
    return topics.inputs("multivariate_regression", "growth")["Y"].reset_index(drop=True)


def test_the_reference_prior_gives_statsmodels_var(series):
    peer, exact = VAR(series).fit(2), posterior(Y=series, order=2, reference_prior=True)
    weights, Sigma = exact["weights"], exact["Sigma"]
    assert_allclose(weights.loc, peer.params, rtol=1e-10)
    assert_allclose(Sigma.scale / Sigma.df, peer.sigma_u, rtol=1e-10)
    assert_allclose(np.kron(weights.rows.cov, peer.sigma_u), peer.cov_params(), rtol=1e-8)
    slope = weights.entry("consumption lag 2", "investment")
    assert slope.mean == pytest.approx(peer.params.loc["L2.consumption", "investment"])
    assert_allclose(exact.predict().noisy.mean, peer.forecast(series.values[-2:], 1))
    assert exact.log_evidence is None

    fixed = [np.tile(each, (40_000, 1, 1)) for each in (weights.loc, peer.sigma_u)]
    paths = exact.simulate(*fixed, steps=4, seed=1)
    cov = peer.forecast_cov(4)
    gaps = paths.mean(axis=0) - peer.forecast(series.values[-2:], 4)
    assert (abs(gaps) < 5 * np.sqrt(np.linalg.diagonal(cov) / 40_000)).all()
    assert_allclose(np.cov(paths[:, -1].T), cov[-1], rtol=0.05)


def test_the_first_step_of_a_forecast_is_the_predictive(series):
    exact = posterior(Y=series[:16], order=2, reference_prior=True)
    step = exact.forecast(3, size=8_000, seed=1)[:, :1].reshape(4, -1, 1, 2)
    assert tb.check_draws({"Y": step}, {"Y": exact.predict().noisy}).verdict == "agree"


def test_both_twins_make_the_same_lags(series, rng):
    X = pd.DataFrame({"one": 1.0, "shock": rng.normal(size=len(series))})
    given = {"X": X, "Y": series, "order": 2, "reference_prior": True}
    read, exact = read_inputs(**given), posterior(**given)
    assert list(exact["weights"].rows.labels) == read["coords"]["feature"]
    assert_allclose(exact["weights"].loc, np.linalg.lstsq(read["X"], read["Y"])[0])
    with pytest.raises(ValueError, match="X_new must be too"):
        exact.forecast(2)
    with pytest.raises(ValueError, match="forecast"):
        exact.predict(X[:2])


def test_the_reference_model_has_that_posterior(given):
    given = {"X": given["X"], "Y": given["Y"], "reference_prior": True}
    assert tb.check_density(build_model(**given), posterior(**given)).verdict == "agree"


def test_the_evidence_and_the_predictive_are_matrix_t(given):
    X, Y, exact = given["X"], given["Y"], posterior(**given)
    rows = np.eye(len(X)) + X @ given["prior_cov"] @ X.T
    law = stats.matrix_t(X @ given["prior_mean"], rows, given["prior_scale"], given["prior_df"] - 1)
    assert exact.log_evidence == pytest.approx(law.logpdf(Y), rel=1e-11)
    first = posterior(**given | {"X": X[:10], "Y": Y[:10]})
    rest = first.predict(X[10:]).noisy
    assert first.log_evidence + rest.logpdf(Y[10:]) == pytest.approx(exact.log_evidence, rel=1e-11)
    assert_allclose(rest.from_scores(rest.to_scores(Y[10:])), Y[10:])


def test_a_far_point_has_a_density(given):
    law = posterior(**given)["weights"]
    assert np.isfinite(law.logpdf(law.loc + 1e12))


def test_one_column_of_either_side_is_an_earlier_topic(given):
    df, scale = given["prior_df"], given["prior_scale"]
    alone = regression_unknown_noise.posterior(
        X=given["X"],
        y=given["Y"][:, 1],
        prior_mean=given["prior_mean"][:, 1],
        prior_cov=given["prior_cov"],
        prior_shape=(df - 1) / 2,
        prior_scale=scale[1, 1] / 2,
    )
    exact = posterior(**given)
    assert_allclose(exact["weights"].column(1).cov, alone["weights"].cov)
    assert_allclose(exact["Sigma"].entry(1, 1).interval(), alone["noise_var"].interval())

    prior = {"prior_mean": 0.4, "prior_df": df, "prior_scale": scale}
    means = mean_and_covariance.posterior(X=given["Y"], prior_count=0.5, **prior)
    exact = posterior(Y=given["Y"], prior_cov=2.0, **prior)
    assert_allclose(exact["weights"].row("intercept").cov, means["mu"].cov)
    assert_allclose(tb.compare({"a": exact, "b": means}).probability, 0.5)


@pytest.mark.parametrize("twin", [posterior, build_model])
def test_bad_input_is_named(twin, given):
    X, Y = given["X"], given["Y"]
    flat = {"X": X, "Y": Y, "reference_prior": True}
    for inputs, message in [
        (given | {"prior_df": 1.0}, "prior_df must exceed 1"),
        (given | {"prior_mean": [1.0, 2.0]}, "prior_mean must have shape"),
        (given | {"Y": Y[:4]}, "Y "),
        (given | {"order": 1.5}, "order must hold whole numbers"),
        (given | {"prior_cov": None}, "or reference_prior=True"),
        (given | {"reference_prior": True}, "reference_prior takes no"),
        (flat | {"X": X[:4], "Y": Y[:4]}, "rows"),
        (flat | {"X": X[:, [0, 0]]}, "collinear"),
        (flat | {"Y": Y[:, [0, 0]]}, "fitted exactly"),
    ]:
        with pytest.raises(ValueError, match=message):
            twin(**inputs)
