"""Each kind's numbers, against another library or a slower route."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from twinbayes.analytic import Beta
from twinbayes.topics import datasets

Y = ("--target", "y")


@pytest.fixture
def line(rng):
    frame = pd.DataFrame({"a": rng.normal(5, 2, 60), "b": rng.uniform(1, 9, 60)})
    return frame.assign(y=3 + 2 * frame.a - frame.b + rng.normal(0, 1.5, 60))


def test_raw_longley_lands_on_least_squares(fit):
    data = sm.datasets.longley.load_pandas().data
    ols = sm.OLS(data.TOTEMP, sm.add_constant(data.drop(columns="TOTEMP"))).fit()
    found = fit.table("regression", data, "--target", "TOTEMP")[:-1]
    assert np.abs((found["mean"].values - ols.params) / ols.bse).max() < 0.1
    assert_allclose(found.high - found.low, np.ptp(ols.conf_int().values, axis=1), rtol=0.01)
    flat = fit.table("regression", data, "--target", "TOTEMP", "--reference-prior")[:-1]
    assert_allclose(flat[["low", "high"]], ols.conf_int(), rtol=1e-7)


@pytest.mark.parametrize(("kind", "rtol"), [("regression", 1e-6), ("gp", 1e-3)])
def test_units_and_offsets_change_only_the_units(fit, line, kind, rtol):
    fit(kind, line, *Y, "--predict", "data.csv")
    before = fit.written()
    moved = line.assign(a=line.a * 1e-6, b=line.b + 1e7, y=line.y * 1e4 - 3e9)
    fit(kind, moved, *Y, "--predict", "data.csv")
    after = fit.written()
    assert_allclose((after["mean"] + 3e9) / 1e4, before["mean"], atol=rtol)
    assert_allclose(after.sd / 1e4, before.sd, rtol=rtol)


def test_given_priors_give_the_textbook_posterior(fit, line):
    options = ["--noise-sd=1.5", "--prior-sd=4", "--prior-sd=A=0.1", "--prior-mean=a=1"]
    found = fit.table("regression", line, *Y, *options, "--prior-mean=intercept=7")
    centre = line[["a", "b"]].mean().values
    X, precision = sm.add_constant(line[["a", "b"]].values - centre), np.diag([1 / 16, 100, 1 / 16])
    cov = np.linalg.inv(precision + X.T @ X / 1.5**2)
    mean = cov @ (precision @ [7, 1, 0] + X.T @ line.y / 1.5**2)
    back = np.vstack([np.r_[1, -centre], np.eye(3)[1:]])
    assert_allclose(found["mean"], back @ mean)
    assert_allclose(found.sd**2, np.diag(back @ cov @ back.T))


@pytest.mark.parametrize("formula", ["y ~ np.log(b) + a * g", "y ~ 0 + g + center(a)"])
def test_a_formula_predicts_as_least_squares_does(fit, line, formula):
    line["g"] = ["u", "v", "w"] * 20
    new = line.iloc[[4, 1]].drop(columns="y")
    new.assign(g=" V").rename(columns=str.upper).to_csv("new.csv", index=False)
    fit("regression", line, "--formula", formula, "--reference-prior", "--predict", "new.csv")
    ols = sm.OLS.from_formula(formula, line).fit().get_prediction(new).summary_frame()
    assert_allclose(fit.written()[["mean", "mean_low", "high"]], ols.iloc[:, [0, 2, 5]])


def test_new_rows_with_gaps_stay_in_place_and_unknown_categories_are_refused(fit, line):
    line["g"] = ["u", "v"] * 30
    (fit.folder / "new.csv").write_text("g,b,a\nu,1,\nv,2,3\n")
    found = fit("regression", line, *Y, "--predict", "new.csv")["posterior"]
    terms = {"intercept": 1, "a": 3, "b": 2, "g[v]": 1}
    expected = sum(found[name]["mean"] * value for name, value in terms.items())
    assert_allclose(fit.written()["mean"], [np.nan, expected])
    (fit.folder / "new.csv").write_text("g,b,a\nx,2,3\n")
    assert "'x'" in fit.refusal("regression", line, *Y, "--predict", "new.csv")


@pytest.mark.parametrize(
    ("shape", "advice"),
    [
        (lambda x, e: x + e, None),
        (lambda x, e: x**2 + e, "curved"),
        (lambda x, e: 3 * x + x * e, "grows"),
        (lambda x, e: x + e**3, "too far out"),
    ],
)
def test_misfit_is_found_and_named(fit, rng, shape, advice):
    x = rng.uniform(0, 5, 500)
    found = fit("regression", pd.DataFrame({"x": x, "y": shape(x, rng.normal(size=500))}), *Y)
    assert found["fit"]["verdict"] == ("misfit" if advice else "no misfit found")
    assert (advice or "") in " ".join(found["fit"]["advice"])


def test_a_gp_on_dates_matches_scikit_learn_exact_or_sparse(fit, rng):
    days = np.sort(rng.permutation(400)[:80])
    y = 50 + 9 * np.sin(days / 40) + rng.normal(size=80)
    data = pd.DataFrame({"when": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"), "y": y})
    given = ["--prior-sd=8", "--length-scale=90", "--noise-sd=1", "--prior-mean=50"]
    found = fit("gp", data, *Y, "--predict", "data.csv", *given)
    assert found["priors"]["noise_sd"] == {"law": "fixed", "value": 1, "source": "given"}
    assert "backtest" in found["fit"]["method"]
    other = GaussianProcessRegressor(64 * Matern(90, nu=2.5), alpha=1, optimizer=None)
    mean, sd = other.fit(days[:, None], y - 50).predict(days[:, None], return_std=True)
    assert_allclose(fit.written()[["mean", "mean_sd"]].T, [mean + 50, sd], rtol=1e-6)
    notes = fit("gp", data, *Y, "--predict", "data.csv", *given, "--inducing=40")["notes"]
    assert any("sparse" in note for note in notes)
    assert_allclose(fit.written()["mean"], mean + 50, rtol=1e-3)


def test_gaussian_gives_the_usual_estimates_and_finds_a_planted_row(fit, line):
    line.loc[7] = [9.0, 1.0, 0.0]  # ordinary in each column alone
    found = fit("gaussian", line, "--predict", "data.csv")
    assert_allclose(pd.DataFrame(found["tables"]["covariance"]), line.cov(), rtol=1e-3)
    assert_allclose(found["posterior"]["b"]["mean"], line.b.mean())
    assert list(found["tables"]["most anomalous rows"]) == ["row 9"]
    fit("gaussian", line)
    line[:1].to_csv("new.csv", index=False)
    left_out = fit.written("anomalies").p_value[0]
    gap, n = line.iloc[0] - line[1:].mean(), 59
    t2 = gap @ np.linalg.solve(line[1:].cov(), gap) * n / (n + 1)
    fit("gaussian", line[1:], "--predict", "new.csv")
    expected = stats.f.sf(t2 * (n - 3) / (3 * (n - 1)), 3, n - 3)
    assert_allclose([left_out, fit.written().p_value[0]], expected)


def test_the_classifier_is_close_to_classical_lda(fit):
    iris = datasets.load("iris")
    found = fit("classifier", iris, "--target", "species", "--predict", "data.csv")
    X = iris.drop(columns="species")
    lda = LinearDiscriminantAnalysis().fit(X, iris.species)
    assert_allclose(fit.written().filter(like="probability"), lda.predict_proba(X), atol=0.03)
    assert 0.95 < found["fit"]["scores"]["accuracy"] < 1
    mean = found["posterior"]["petal_length[setosa]"]["mean"]
    assert mean == pytest.approx(iris.petal_length[:50].mean(), abs=1e-3)


def test_a_seasonal_series_with_skipped_months_matches_statsmodels(fit, rng):
    y = 100 + np.cumsum(rng.normal(0.5, 1, 48)) + np.tile([4, -1, 0, -3], 12) + rng.normal(size=48)
    y[[10, 11, 30]] = np.nan
    data = pd.DataFrame({"when": pd.date_range("2019-01-31", periods=48, freq="ME"), "y": y})
    sds = ["--noise-sd=1.1", "--level-sd=0.9", "--slope-sd=0.1", "--season-sd=0.3"]
    shape = ["--trend", "--season=4", "--forecast=2", "--prior-sd=10000"]
    found = fit("kalman", data.dropna()[::-1], *Y, *sds, *shape)
    other = sm.tsa.UnobservedComponents(y, "lltrend", seasonal=4, use_exact_diffuse=True)
    other = other.smooth([1.21, 0.81, 0.01, 0.09])
    states, ahead = fit.written("states"), fit.written()
    parts = states[["level_mean", "slope_mean", "season_mean"]].T
    assert_allclose(parts, other.smoothed_state[:3], atol=1e-6)
    assert list(ahead.time) == ["2023-01-31", "2023-02-28"]
    assert_allclose(ahead[["low", "high"]], other.get_forecast(2).conf_int())
    errors = other.forecasts_error[0][5:]
    assert_allclose(found["fit"]["checks"]["mean error"]["value"], np.nanmean(errors), atol=1e-6)


def test_no_trend_is_a_flag(fit, rng):
    data = pd.DataFrame({"y": np.arange(20) + rng.normal(size=20)})
    found = fit("kalman", data, *Y)
    assert "last slope" in found["posterior"]
    assert "--no-trend leaves it out" in found["notes"][-1]
    assert "last slope" not in fit("kalman", data, *Y, "--no-trend")["posterior"]


def test_uneven_and_repeated_times_are_refused(fit, rng):
    data = pd.DataFrame({"time": rng.uniform(0, 9, 30), "y": rng.normal(size=30)})
    assert "not evenly spaced" in fit.refusal("kalman", data, *Y)
    assert "second time" in fit.refusal("kalman", data.round(), *Y)


def test_proportions_and_rates_by_group(fit):
    def exceeds(first, second):
        return integrate.quad(lambda u: second.cdf(first.ppf(u)), 0, 1)[0]

    rows = "g,y\n" + "a,Yes\n" * 7 + "a,no\n" * 3 + "b,yes\n" * 4 + "B,no\n" + "b,no\n" * 7
    found = fit("proportion", rows, *Y, "--group", "g")
    assert found["posterior"]["a"]["mean"] == pytest.approx(7.5 / 11)
    chance = found["tables"]["probability that the row exceeds the column"]["a"]["b"]
    assert chance == pytest.approx(exceeds(stats.beta(7.5, 3.5), stats.beta(4.5, 8.5)))

    rows, by = "g,y,t\na,3,2.5\na,4,1.5\nb,20,7\n", ("--group=g", "--exposure=t")
    found = fit("rate", rows, *Y, *by, "--prior-shape=2", "--prior-rate=1")
    a, b = stats.gamma(9, scale=1 / 5), stats.gamma(22, scale=1 / 8)
    assert found["posterior"]["b"]["high"] == pytest.approx(b.ppf(0.975))
    chance = found["tables"]["probability that the row exceeds the column"]["a"]["b"]
    assert chance == pytest.approx(exceeds(a, b))
    assert "--trials" in fit.refusal("proportion", rows, *Y)
    assert "not a count" in fit.refusal("rate", rows, "--target", "t")


@pytest.mark.parametrize("shapes", [(3, 0.1, 9, 0.2), (1, 1, 3e9, 1e9), (2, 1e7, 5, 1e7)])
def test_the_chance_that_one_beta_exceeds_another(shapes):
    """For a whole first shape there is a finite sum."""
    from mpmath import beta, mp, mpf

    with mp.workdps(40):
        a, b, c, d = map(mpf, shapes)
        terms = (beta(c + i, b + d) / (b + i) / beta(1 + i, b) for i in range(int(a)))
        expected = float(sum(terms) / beta(c, d))
    assert Beta(*shapes[:2]).exceeds(Beta(*shapes[2:])) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("spread", "verdict"), [(0, "no misfit found"), (0.6, "misfit")])
def test_overdispersion_is_a_misfit(fit, rng, spread, verdict):
    data = pd.DataFrame({"y": rng.poisson(9 * np.exp(spread * rng.normal(size=80)))})
    assert fit("rate", data, *Y)["fit"]["verdict"] == verdict
