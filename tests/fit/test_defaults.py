"""Default priors leave the answer to the data, and a prior that moves it is named."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from mpmath import mp
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import twinbayes as tb
from twinbayes.fit import influence


def powers(x, degree, y):
    return pd.DataFrame({f"x{k}": x**k for k in range(1, degree + 1)}).assign(y=y)


@pytest.fixture
def hard(rng):
    year, x = np.arange(2015.0, 2026), rng.uniform(-9, -3, 82)
    longley = sm.datasets.longley.load_pandas().data.rename(columns={"TOTEMP": "y"})
    bowl = 0.3 * (year - 2020) ** 2 + rng.normal(size=11)
    return {
        "year²": powers(year, 2, bowl),
        "year⁴": powers(year, 4, bowl),
        "ten powers": powers(x, 10, np.sin(x) + 0.003 * rng.normal(size=82)),
        "Longley": longley,
        "one spare row": longley[:8],
    }


def least_squares(data):
    """The estimates, their standard errors and the noise sd, to 80 digits."""
    with mp.workdps(80):
        X = mp.matrix(sm.add_constant(data.drop(columns="y")).to_numpy().tolist())
        y, inverse = mp.matrix(data.y.tolist()), (X.T * X) ** -1
        weights = inverse * X.T * y
        noise = mp.norm(y - X * weights) / mp.sqrt(X.rows - X.cols)
        errors = [noise * mp.sqrt(inverse[k, k]) for k in range(X.cols)]
        return np.array(list(weights), float), np.array(errors, float), float(noise)


def moves(fit):
    return [note for note in fit.notes if note.startswith("The prior moves")]


@pytest.mark.parametrize("case", ["year²", "year⁴", "ten powers", "Longley", "one spare row"])
def test_the_default_regression_is_least_squares(hard, case):
    data = hard[case]
    fit, (weights, errors, noise) = tb.fit.regression(data, "y"), least_squares(data)
    found, df = fit.summary(), len(data) - len(weights)
    reach = stats.t.ppf(0.975, df) * errors
    expected = np.column_stack([weights, weights - reach, weights + reach])
    assert np.abs((found[["mean", "low", "high"]][:-1] - expected).T / errors).max(axis=None) < 0.01
    ends = noise * np.sqrt(df / stats.chi2.ppf([0.975, 0.025], df))
    assert_allclose(found.loc["noise_sd", ["low", "high"]], ends, rtol=1e-3)
    residuals = data.y - fit.predict(data)["mean"]
    assert np.sqrt(residuals @ residuals / df) == pytest.approx(noise, rel=1e-3)
    assert not moves(fit)


@pytest.mark.parametrize(
    "prior",
    [{}, {"noise_sd": 0.003}, {"prior_sd": {"x3": 50}}, {"prior_shape": 2, "prior_scale": 1e-5}],
    ids=str,
)
def test_the_twins_have_one_density_on_ten_powers(hard, prior):
    fit = tb.fit.regression(hard["ten powers"], "y", **prior)
    assert tb.check_density(fit.model, fit.claim).verdict == "agree"


def test_nuts_agrees_on_ten_powers(hard):
    fit = tb.fit.regression(hard["ten powers"], "y")
    assert fit.verify().verdict == "agree"
    found = fit.summary()
    assert ((found.nuts_mean - found["mean"]).abs() < 0.05 * found.sd).all()


def test_a_column_goes_only_if_rounding_is_all_that_sets_it_apart(rng):
    a, b = 1e9 + rng.normal(size=50), rng.normal(size=50)
    near = b + 1e-9 * rng.normal(size=50)
    data = pd.DataFrame({"a": a, "b": b, "total": a + b, "near": near, "y": rng.normal(size=50)})
    fit = tb.fit.regression(data.assign(third=[0.3, 0.1 + 0.2] * 25, minus=-3 * b), "y")
    assert list(fit.summary().index) == ["intercept", "a", "b", "near", "noise_sd"]
    assert "Left out 'total': it is a combination of 'a', 'b'." in fit.notes
    assert "Left out 'minus': it duplicates 'b'." in fit.notes


@pytest.mark.parametrize("prior_sd", [1e9, {"GNP": 1e3}], ids=str)
def test_wide_priors_leave_least_squares_as_it_is(hard, prior_sd):
    flat, fit = (tb.fit.regression(hard["Longley"], "y", prior_sd=sd) for sd in (None, prior_sd))
    assert_allclose(fit.summary(), flat.summary(), rtol=1e-4)


@pytest.mark.parametrize(("mean", "sd"), [(0, 0.5), (0, 1e-3), (2.8, 0.05), (-300, 10)])
def test_a_prior_on_one_coefficient_says_nothing_of_the_noise(rng, mean, sd):
    """Against quadrature over the noise, for a prior that does not scale with it."""
    data = pd.DataFrame(rng.normal(size=(60, 2)), columns=["a", "b"])
    X, y = sm.add_constant(data).to_numpy(), 3 * data.a - data.b + rng.normal(size=60)
    precision, centre, logs, moments = np.diag([0, sd**-2, 0]), np.array([0, mean, 0]), [], []
    for noise in np.geomspace(0.3, 10, 500):
        cov = np.linalg.inv(precision + X.T @ X / noise**2)
        w = cov @ (precision @ centre + X.T @ y / noise**2)
        squares = np.sum((y - X @ w) ** 2) / noise**2 + (w[1] - mean) ** 2 / sd**2
        logs.append((np.linalg.slogdet(cov)[1] - squares) / 2 - 60 * np.log(noise))
        moments.append([np.r_[w, noise], np.r_[w**2 + np.diag(cov), noise**2]])
    first, second = np.average(moments, axis=0, weights=np.exp(logs - np.max(logs)))
    fit = tb.fit.regression(data.assign(y=y), "y", prior_mean={"a": mean}, prior_sd={"a": sd})
    found = fit.summary()
    assert (np.abs(found["mean"] - first) < 0.15 * found.sd).all()
    assert_allclose(found.sd, np.sqrt(second - first**2), rtol=0.1)


def test_a_move_is_named_in_every_output(hard):
    data = hard["Longley"]
    fit = tb.fit.regression(data, "y", prior_mean={"GNP": 0.01}, prior_sd={"GNP": 0.02})
    alone = sm.OLS(data.y, sm.add_constant(data.drop(columns="y"))).fit()
    note = next(note for note in moves(fit) if "'GNP'" in note)
    assert f"{fit.summary()['mean'].GNP:.4g}" in note
    assert f"{alone.params.GNP:.4g}" in note
    assert note in repr(fit)
    assert note in fit.to_dict()["notes"]
    assert f"the data alone give {alone.params.GNP:.4g}" in fit.to_html()


def test_a_prior_on_the_noise_leaves_the_coefficients_flat(hard):
    data = hard["Longley"]
    ols = sm.OLS(data.y, sm.add_constant(data.drop(columns="y"))).fit()
    fit = tb.fit.regression(data, "y", prior_shape=3, prior_scale=5e7)
    law = stats.invgamma(3 + ols.df_resid / 2, scale=5e7 + ols.ssr / 2)
    assert_allclose(fit.summary().loc["noise_sd", ["low", "high"]] ** 2, law.interval(0.95))
    assert_allclose(fit.summary()["mean"][:-1], ols.params, rtol=1e-6)
    assert [note.split("'")[1] for note in moves(fit)] == ["noise_sd"]
    known = tb.fit.regression(data, "y", noise_sd=np.sqrt(ols.scale)).summary()
    assert_allclose(known[["mean", "sd"]].T, [ols.params, ols.bse], rtol=1e-6)


def test_where_least_squares_has_no_answer(rng):
    wide = pd.DataFrame(rng.normal(size=(5, 9)), columns=[*"abcdefgh", "y"])
    with pytest.raises(ValueError, match="5 rows are too few"):
        tb.fit.regression(wide, "y")
    fit = tb.fit.regression(wide, "y", noise_sd=0.01)
    assert_allclose(fit.predict(wide)["mean"], wide.y, atol=1e-4)
    assert any("the prior decides" in note for note in fit.notes)
    copies = wide[["a", "b", "y"]].assign(c=wide.a, d=wide.b, total=wide.a + wide.b)
    assert list(tb.fit.regression(copies, "y").summary().index[1:-1]) == ["a", "b"]
    x = rng.uniform(-9, -3, 40)
    for exact in powers(x, 10, (x + 6) ** 10), powers(x, 1, 1e9 + x):
        with pytest.raises(ValueError, match="exactly"):
            tb.fit.regression(exact, "y")


def test_a_prior_mean_with_no_weight_is_pointed_out(hard):
    data = hard["year²"]
    for fit in (
        tb.fit.regression(data, "y", prior_mean={"x1": 5}),
        tb.fit.gaussian(data, prior_mean={"x1": 5}),
    ):
        assert any("prior_mean= has no effect" in note for note in fit.notes)


def test_small_groups_get_jeffreys_intervals():
    data = pd.DataFrame({"g": [*"abc"], "y": [20, 10, 0], "t": [100_000, 200, 3000]})
    rates = tb.fit.rate(data, "y", group="g", exposure="t")
    expected = stats.gamma(data.y + 0.5, scale=1 / data.t).interval(0.95)
    assert_allclose(rates.summary()[["low", "high"]].T, expected, rtol=2e-3)
    shares = tb.fit.proportion(data, "y", group="g", trials="t")
    expected = sm.stats.proportion_confint(data.y, data.t, method="jeffreys")
    assert_allclose(shares.summary()[["low", "high"]].T, expected)
    for fit in rates, shares:
        assert [note.split("'")[1] for note in moves(fit)] == ["c"]
    pulled = tb.fit.rate(data[:2], "y", group="g", exposure="t", prior_shape=0.5)
    assert moves(pulled) == [
        "The prior moves 'b' by 25.6 sd, to 0.005615: the data alone give 0.05."
    ]


@pytest.mark.parametrize("kind", ["rate", "proportion"])
def test_new_counts_get_whole_quantiles(kind):
    """SciPy's own search fails on some counts just under 100."""
    size = {"rate": "exposure", "proportion": "trials"}[kind]
    fit = getattr(tb.fit, kind)(pd.DataFrame({"y": [300], "t": [1000]}), "y", **{size: "t"})
    t = np.r_[1, 2, 240:290, 100_000]
    law = stats.betabinom(t, 300.5, 700.5)
    if kind == "rate":
        exposure = 1000 + fit.priors["all"]["rate"]
        law = stats.nbinom(300.5, exposure / (exposure + t))
    assert_allclose(fit.predict(pd.DataFrame({"t": t}))[["low", "high"]].T, law.interval(0.95))


@pytest.fixture
def twins(rng):
    a = rng.normal(size=60)
    return pd.DataFrame({"a": a, "b": a + 1e-4 * rng.normal(size=60), "c": rng.normal(size=60)})


def test_gaussian_gives_the_classical_intervals(twins):
    data = twins[:10]
    fit = tb.fit.gaussian(data)
    found = fit.summary()[["low", "high"]]
    reach = found[:3].sub(data.mean(), axis=0).div(data.sem(), axis=0)
    assert_allclose(reach, [stats.t.interval(0.95, 9)] * 3, rtol=1e-3)
    expected = np.outer(9 * data.var(), 1 / stats.chi2.ppf([0.975, 0.025], 9))
    assert_allclose(found[3:6], expected, rtol=2e-3)
    assert_allclose(1 - fit.tables["correlation"].a.b, 1 - data.corr().a.b, rtol=1e-4)
    assert not moves(fit)
    assert not moves(tb.fit.gaussian(data, prior_df=50))
    pulled = tb.fit.gaussian(data, prior_mean={"c": 9}, prior_count=5)
    assert any("'c'" in note for note in moves(pulled))


@pytest.mark.parametrize("covariance", ["shared", "separate", "diagonal"])
def test_a_small_far_class_keeps_its_mean_and_leaves_the_others_theirs(twins, covariance):
    g = np.repeat([*"uvw"], [30, 27, 3])
    data = twins.assign(c=twins.c + 1e5 * (g == "w"), g=g)
    fit = tb.fit.classifier(data, "g", covariance=covariance)
    found = fit.summary().loc[["c[u]", "c[v]", "c[w]"]]
    assert_allclose(found["mean"], data.groupby("g").c.mean(), rtol=0, atol=1e-3)
    assert_allclose(found.sd[:2], data.groupby("g").c.sem()[:2], rtol=0.25)
    assert not moves(fit)


def test_classes_that_differ_only_across_correlated_columns_are_told_apart(twins):
    g = np.arange(60) % 2
    X = twins.assign(b=twins.b + 4e-4 * g)
    fit = tb.fit.classifier(X.assign(g=g), "g")
    lda = LinearDiscriminantAnalysis(tol=1e-9).fit(X, g)
    assert_allclose(fit.predict(X).filter(like="probability"), lda.predict_proba(X), atol=0.06)
    assert fit.adequacy.scores["accuracy"] > 0.9


def test_many_moves_go_in_a_table():
    summary = pd.DataFrame({"mean": np.arange(15.0), "sd": 3.0}, [*"abcdefghijklmno"])
    notes, tables = [], {}
    influence.report(summary, [0] * 14 + [np.nan], notes, tables)
    assert notes[0] == "The prior moves 'n' by 4.3 sd, to 13: the data alone give 0."
    assert list(tables[influence.TABLE].index) == [*"nmlkjihgfedc"]
