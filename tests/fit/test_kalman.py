"""`fit kalman` with its defaults, against statsmodels and plain quadrature."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.stats import truncnorm

import twinbayes as tb
from twinbayes.analytic import kalman
from twinbayes.analytic.distributions import Elementwise, NormalMixture
from twinbayes.analytic.numerics.structural import Structure
from twinbayes.fit.kinds.kalman import _shortest
from twinbayes.topics import datasets


def walk(rng, rows, drift=0.0):
    return pd.DataFrame({"y": rng.normal(drift, 1, rows).cumsum() + rng.normal(size=rows)})


@pytest.fixture(scope="module")
def nile():
    return tb.fit.kalman(datasets.load("nile"), "volume")


def test_the_sds_and_the_level_match_a_grid_of_dense_gaussians(rng):
    data = walk(rng, 12)
    fit = tb.fit.kalman(data, "y", trend=False)
    first, t = fit.priors["first level"], np.arange(12)
    grid = np.geomspace(1e-4, 100, 200)
    level, noise = (each.ravel() for each in np.meshgrid(grid, grid))
    path = first["sd"] ** 2 + level[:, None, None] ** 2 * np.minimum.outer(t, t)
    cov, y = path + noise[:, None, None] ** 2 * np.eye(12), data.y.to_numpy() - first["mean"]
    solved = np.linalg.solve(cov, y)
    weights = np.exp(-0.5 * (solved @ y + np.linalg.slogdet(cov)[1]))
    for name, sd in {"level_sd": level, "noise_sd": noise}.items():
        weights *= sd * stats.halfcauchy.pdf(sd, scale=fit.priors[name]["scale"])
    weights /= weights.sum()
    last = path[:, -1]
    mean = first["mean"] + np.sum(last * solved, axis=1)
    var = last[:, -1] - np.sum(last * np.linalg.solve(cov, last[..., None])[..., 0], axis=1)
    found = fit.summary()
    assert_allclose(found["mean"], np.array([mean, level, noise]) @ weights, atol=2e-3)
    ends = found.loc["last level", ["low", "high"]].to_numpy()[:, None]
    assert_allclose(stats.norm.cdf(ends, mean, var**0.5) @ weights, [0.025, 0.975], atol=1e-3)
    inside = (level >= found.low["level_sd"]) & (level <= found.high["level_sd"])
    assert weights[inside].sum() == pytest.approx(0.95, abs=0.01)


def test_the_nile_has_no_slope_and_its_published_sds(nile):
    """Durbin and Koopman's variances are 1469.1 and 15099."""
    found = nile.summary()
    assert list(found.index) == ["last level", "level_sd", "noise_sd"]
    assert (abs(found["mean"][1:] - np.sqrt([1469.1, 15099])) < 0.4 * found.sd[1:]).all()
    assert "against a slope, so there is none" in nile.notes[-1]


def test_the_mean_error_is_in_the_units_of_the_data(nile):
    given = tb.fit.kalman(
        datasets.load("nile"), "volume", trend=False, level_sd=1469.1**0.5, noise_sd=15099**0.5
    )
    errors = [fit.to_dict()["fit"]["checks"]["mean error"]["value"] for fit in (given, nile)]
    assert errors[0] == pytest.approx(-12.1, abs=0.05)
    assert errors[1] == pytest.approx(-12.1, abs=1)


def test_co2_keeps_rising_for_five_years():
    data = datasets.load("co2")
    data.index = pd.to_datetime(data[["year", "month"]].assign(day=1))
    fit = tb.fit.kalman(data[["co2"]][:-60], "co2", season=12, forecast=60)
    assert np.sqrt(np.mean((fit.predict(60)["mean"] - data.co2[-60:].to_numpy()) ** 2)) < 2.5
    assert fit.adequacy.scores["backtest: root mean squared error"] < 2.5
    assert fit.adequacy.verdict == "no misfit found"


def test_the_backtest_fails_a_forecast_that_lacks_its_slope(rng):
    fit = tb.fit.kalman(walk(rng, 200, drift=1), "y", trend=False, forecast=20)
    assert not fit.to_dict()["fit"]["checks"]["backtest: bias, in normal scores"]["passed"]
    assert fit.adequacy.scores["backtest: mean error"] == pytest.approx(10.5, rel=0.35)


def test_the_backtest_learns_nothing_from_what_it_forecasts(rng):
    data = walk(rng, 40)
    moved = data.assign(y=data.y + 1000 * (data.index >= 20))
    fits = [tb.fit.kalman(each, "y", forecast=20) for each in (data, moved)]
    before, after = (fit.adequacy.scores["backtest: mean error"] for fit in fits)
    assert after - before == pytest.approx(1000)


def test_units_change_nothing_else(rng):
    data = walk(rng, 25, drift=1)
    plain, scaled = (tb.fit.kalman(each, "y").summary() for each in (data, 1e-5 * data + 7))
    scaled.loc["last level", ["mean", "low", "high"]] -= 7
    assert ((1e5 * scaled - plain).abs().max(axis=1) < 0.01 * plain.sd).all()


@pytest.mark.parametrize("y", [np.arange(12.0) ** 2, np.arange(12.0) % 2, np.arange(12.0) > 5])
def test_no_interval_has_zero_width(y):
    fit = tb.fit.kalman(pd.DataFrame({"y": 1.0 * y}), "y")
    states, summary = fit.details["states"], fit.summary()
    assert (states.level_high > states.level_low).all()
    assert (summary.high > summary.low).all()


def test_given_sds_stay_fixed_even_at_zero(rng):
    data = walk(rng, 20)
    line = tb.fit.kalman(data, "y", trend=True, level_sd=0, slope_sd=0, prior_sd=1e4)
    assert list(line.summary().index) == ["last level", "last slope", "noise_sd"]
    assert line.priors["level_sd"] == {"law": "fixed", "value": 0, "source": "given"}
    slope = np.polyfit(data.index, data.y, 1)[0]
    assert line.summary()["mean"]["last slope"] == pytest.approx(slope, abs=1e-6)
    exact = tb.fit.kalman(data, "y", trend=False, noise_sd=0).details["states"]
    assert_allclose(exact[["level_low", "level_high"]].T, [data.y] * 2, atol=1e-6)
    with pytest.raises(ValueError, match="with every sd at 0"):
        tb.fit.kalman(data, "y", level_sd=0, noise_sd=0)


def test_a_prior_that_moves_an_answer_is_pointed_out(rng):
    data = walk(rng, 30, drift=1)
    tight = {"prior_mean": {"slope": -1}, "prior_sd": {"slope": 0.01}}
    notes = tb.fit.kalman(data, "y", trend=True, **tight).notes
    assert any(note.startswith("The prior moves 'first slope'") for note in notes)
    mild = tb.fit.kalman(data, "y", trend=True, prior_sd={"level": 100}).notes
    assert not any("prior moves" in note for note in mild)


def test_a_series_without_noise_is_refused():
    data = pd.DataFrame({"y": np.arange(24) + np.tile([3.0, 0, -1], 8)})
    with pytest.raises(ValueError, match="a straight line plus a fixed cycle"):
        tb.fit.kalman(data, "y", season=3)


@pytest.mark.parametrize(
    ("rows", "keywords", "compared"),
    [
        (40, {"trend": False, "prior_mean": 3}, "on level_sd, noise_sd, with the states summed"),
        (20, {"trend": False, "level_sd": 0}, "on noise_sd, with"),
        (40, {"trend": True}, "Not verified: the sds' posterior"),
        (11, {"trend": True, "season": 4, "prior_mean": 1}, "the sds at their mode"),
        (40, {"trend": True, "season": 4, "slope_sd": 0, "season_sd": 0}, "the sds at their mode"),
        (20, {"trend": True, "noise_sd": 0}, "the sds at their mode"),
    ],
)
def test_the_twins_get_the_same_problem_and_say_which(rows, keywords, compared, rng):
    fit = pickle.loads(pickle.dumps(tb.fit.kalman(walk(rng, rows), "y", **keywords)))
    assert compared in fit.compared
    assert tb.check_density(fit.model, fit.claim).verdict == "agree"


@pytest.mark.parametrize("sds", [[0, 1e-6, 0, 1e-4], [1e-5, 0, 1e-5, 0]])
def test_the_smoother_keeps_its_digits_under_a_vague_prior(sds, rng):
    y = np.arange(40) + 1e-4 * rng.normal(size=40)
    y[[0, 1, 6, 39]] = np.nan
    structure = Structure(y, True, 4, np.zeros(3), np.full(3, 1e3))
    expected = kalman.posterior(**structure.system(np.array(sds)))["states"]
    mean, sd = structure.smoothed(sds)
    assert_allclose(sd, expected.sd[:, :3], rtol=1e-5)
    assert (abs(mean - expected.mean[:, :3]) < 1e-4 * sd).all()


def test_a_mixture_s_interval_has_the_right_tails(rng):
    means, sds = rng.normal(0, 30, (5, 200)), rng.lognormal(0, 3, (5, 200))
    weights = rng.dirichlet(np.ones(5))
    ends = NormalMixture(weights, means, sds).interval(0.9)
    for end, tail in zip(ends, [0.05, 0.95], strict=True):
        assert_allclose(weights @ stats.norm.cdf(end, means, sds), tail, atol=1e-8)


def test_an_sd_whose_density_is_all_but_highest_at_zero_has_an_interval_from_zero():
    def interval(peak):
        return _shortest(Elementwise(truncnorm, -peak, np.inf, loc=peak), 0.95)

    assert interval(2.0)[0] == 0
    assert interval(5.0) == pytest.approx([5 - 1.96, 5 + 1.96], abs=0.01)
