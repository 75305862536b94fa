"""`tb.fit.gp`, and the closed form under it."""

from dataclasses import replace
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

import twinbayes as tb
from twinbayes.analytic.process import Process, cycle, model, posterior
from twinbayes.fit.kinds import gp, gp_scales


def wave(rng, rows, noise=0.2):
    x = rng.uniform(0, 10, rows)
    return pd.DataFrame({"x": x, "y": np.sin(x) + noise * rng.normal(size=rows)})


def by_scikit_learn(process, scales, new):
    """Each trend's log evidence, and the function's mean and covariance under it."""
    d, nu = process.X.shape[1], {"matern12": 0.5, "matern32": 1.5, "matern52": 2.5, "rbf": np.inf}
    kernel = scales[1] ** 2 * sk.Matern(scales[2 : 2 + d], nu=nu[process.family])
    if process.period:
        kernel += scales[3] ** 2 * sk.RBF(scales[4]) * sk.ExpSineSquared(scales[5], process.period)
        kernel += scales[6] ** 2 * (sk.RBF(0.6) + 0.25**2 * sk.RBF(0.15))
    line, found = sk.DotProduct(0, "fixed"), []
    for term in [sk.ConstantKernel(100), line, 0.25 * line**2][: 3 if d == 1 else 2]:
        kernel += term
        other = GaussianProcessRegressor(kernel, alpha=scales[0] ** 2, optimizer=None)
        other.fit(process.X, process.y)
        found.append((other.log_marginal_likelihood_value_, *other.predict(new, return_cov=True)))
    return map(np.array, zip(*found, strict=True))


@pytest.mark.parametrize(
    ("family", "columns", "period", "rows", "sparse"),
    [
        ("matern12", 1, None, 40, False),
        ("matern32", 1, None, 40, False),
        ("matern52", 1, None, 600, False),
        ("matern52", 1, 0.3, 40, False),
        ("matern52", 1, 0.3, 300, False),
        ("rbf", 2, None, 40, False),
        ("matern32", 2, None, 40, True),
    ],
)
def test_each_solver_matches_scikit_learn(rng, family, columns, period, rows, sparse):
    X = np.sort(rng.normal(size=(rows, columns)).round(2), axis=0)  # with repeats
    y, new = X[:, 0] + np.sin(3 * X[:, 0]) + 0.3 * rng.normal(size=rows), 2 * X[::-8]
    process = Process(X, y, family, period, Z=X if sparse else None)
    scales = np.array([0.3, 0.8, *[0.7, 1.5][:columns], *([0.5, 2.0, 0.8, 0.4] if period else [])])
    evidence, means, covs = by_scikit_learn(process, scales, new)
    atol = 1e-3 if period and process.filtered else 1e-6  # harmonics too small to see are left out
    assert_allclose(
        process.log_evidence(scales[None]), logsumexp(evidence, b=1 / len(means)), atol=atol
    )
    wanted = softmax(evidence), means, covs
    for found, right in zip(process.jointly_at(scales, new), wanted, strict=True):
        assert_allclose(found, right, atol=atol)
    assert_allclose(process.at(scales, new)[2], covs.diagonal(axis1=1, axis2=2), atol=atol)


def test_the_average_matches_a_plain_grid_in_the_data_units(rng):
    data, new = wave(rng, 12) * [50, 7], np.array([120.0, 650.0])
    fit = tb.fit.gp(data, "y")
    found, (x, y) = fit.predict(pd.DataFrame({"x": new})), data.to_numpy().T
    z = np.linspace(-5.5, 5.5, 45)
    noises, sds, lengths = (
        fit.priors[name]["median"] * np.exp(fit.priors[name]["log_sd"] * z)
        for name in ("noise_sd", "function's sd", "length scale of x")
    )
    u, parts = (np.r_[x, new] - x.mean()) / x.std(), []
    trends = y.var() * np.cumsum(
        [np.full((14, 14), 100), np.outer(u, u), np.outer(u, u) ** 2 / 4], 0
    )
    for length, height in zip(lengths, z, strict=True):
        K = (
            sds[:, None, None, None] ** 2 * sk.Matern(length, nu=2.5)(np.r_[x, new][:, None])
            + trends
        )
        lam, U = np.linalg.eigh(K[..., :12, :12])
        v, r = lam.clip(0) + noises[:, None, None, None] ** 2, (y - y.mean()) @ U
        cross = K[..., 12:, :12] @ U
        log_w = (
            -(np.sum(r**2 / v + np.log(v), -1) + (z[:, None] ** 2 + z**2)[..., None] + height**2)
            / 2
        )
        mean = y.mean() + np.matvec(cross, r / v)
        var = K[..., [12, 13], [12, 13]] - np.matvec(cross**2, 1 / v)
        noise = noises[:, None, None] + 0 * log_w
        parts.append(np.c_[log_w.ravel(), noise.ravel(), mean.reshape(-1, 2), var.reshape(-1, 2)])
    table = np.vstack(parts)
    weights, noise, mean, var = softmax(table[:, 0]), table[:, 1:2], table[:, 2:4], table[:, 4:]
    assert_allclose(fit.summary().loc["noise_sd", "mean"], weights @ noise, rtol=1e-3)
    for end, share in {"low": 0.025, "high": 0.975}.items():
        below = norm.cdf(found[end].to_numpy(), mean, np.sqrt(var.clip(0) + noise**2))
        assert_allclose(weights @ below, share, atol=0.003)


def test_given_scales_stay_fixed_and_their_influence_is_noted(rng):
    data = wave(rng, 60)
    fit = tb.fit.gp(data, "y", length_scale=40, prior_sd=2, noise_sd=0.2, prior_mean=1)
    other = GaussianProcessRegressor(4 * sk.Matern(40, nu=2.5), alpha=0.04, optimizer=None)
    mean, sd = other.fit(data[["x"]], data.y - 1).predict(data[["x"]], return_std=True)
    assert_allclose(fit.predict(data)[["mean", "mean_sd"]].T, [mean + 1, sd], rtol=1e-6)
    assert fit.summary().index.str.startswith("function at").all()
    assert any("The prior moves 'function at" in note for note in fit.notes)


def test_a_given_scale_that_the_data_share_is_not_remarked_on(rng):
    fit = tb.fit.gp(wave(rng, 200), "y", noise_sd=0.2)
    assert not fit.notes
    assert list(fit.summary().index[-2:]) == ["function's sd", "length scale of x"]


@pytest.mark.parametrize("rows", [2000, 2001, 20_000])
def test_one_column_stays_exact_and_finds_fast_cycles(rng, rows):
    x = np.linspace(0, rows / 10, rows)
    data = pd.DataFrame({"x": x, "y": np.sin(2 * np.pi * x) + 0.1 * rng.normal(size=rows)})
    fit = tb.fit.gp(data, "y")
    assert np.std(fit.predict(data[:500])["mean"] - np.sin(2 * np.pi * x[:500])) < 0.085
    assert not fit.notes


def test_a_sparse_fit_settles_on_the_exact_answer_or_refuses(rng, monkeypatch):
    x = np.linspace(0, 20, 300)
    data = pd.DataFrame({"x": x, "y": np.sin(2 * np.pi * x) + 0.1 * rng.normal(size=300)})
    exact = tb.fit.gp(data, "y", kernel="rbf").predict(data)
    monkeypatch.setattr(gp_scales, "DENSE_ROWS", 100)
    fit = tb.fit.gp(data, "y", kernel="rbf")
    assert "More would not change the answer" in fit.notes[0]
    found = fit.predict(data)
    assert (abs(found["mean"] - exact["mean"]) < 0.2 * exact.mean_sd).all()
    assert_allclose(found.sd, exact.sd, rtol=0.03)
    assert "More would change" in tb.fit.gp(data, "y", kernel="rbf", inducing=10).notes[0]
    monkeypatch.setattr(gp_scales, "MAX_INDUCING", 32)
    with pytest.raises(ValueError, match="more detail than 32 inducing points"):
        tb.fit.gp(data, "y", kernel="rbf")


def test_co2_is_forecast_to_rise_and_the_forecast_is_pictured():
    table = pd.read_csv(files("twinbayes.topics") / "data" / "co2.csv")
    data = table[["co2"]].assign(date=pd.to_datetime(table[["year", "month"]].assign(day=15)))
    fit = tb.fit.gp(data[:-60], "co2", period=365.25)
    found = fit.predict(data[-60:])
    assert np.sqrt(np.mean((found["mean"] - data.co2[-60:]) ** 2)) < 2.5
    assert found["mean"][-12:].mean() > found["mean"][:12].mean() + 4
    assert fit.tables["trend"].probability["level"] < 0.01
    assert fit.adequacy.scores["backtest: root mean squared error"] < 2.5
    assert_allclose(fit._pictured()["predictions"]["mean"], found["mean"])


def test_a_backtest_finds_the_jump_that_cross_validation_misses(rng):
    t = np.arange(200.0)
    data = pd.DataFrame({"time": t, "y": 6 * np.tanh((t - 150) / 8) + 0.2 * rng.normal(size=200)})
    assert (
        tb.fit.gp(data.rename(columns={"time": "dose"}), "y").adequacy.verdict == "no misfit found"
    )
    failed = [check.name for check in tb.fit.gp(data, "y").adequacy.checks if not check.passed]
    assert failed
    assert all(name.startswith("backtest") for name in failed)


def test_a_fault_in_the_evidence_is_caught_by_the_twin(rng, monkeypatch):
    data = wave(rng, 15)
    fit = tb.fit.gp(data, "y")
    assert "NUTS also samples the unknown scales" in fit.compared
    assert tb.check_density(fit.model, fit.claim).verdict == "agree"
    right = Process.log_evidence
    monkeypatch.setattr(Process, "log_evidence", lambda self, s: right(self, s) - 0.1 * s[:, 0])
    assert tb.check_density(fit.model, tb.fit.gp(data, "y").claim).verdict == "disagree"


def test_a_long_integration_reports_its_progress(rng, monkeypatch):
    monkeypatch.setattr(gp, "QUIET", -1)
    tb.fit.gp(wave(rng, 20), "y", noise_sd=0.2, progress=(lines := []).append)
    assert any(line.startswith("integrating over the scales") for line in lines)


def test_a_cycle_with_too_many_terms_is_solved_densely(rng, monkeypatch):
    data = wave(rng, 300).sort_values("x")
    process = Process(data[["x"]].to_numpy(), data.y.to_numpy(), "matern52", 1.0)
    scales = np.array([[0.3, 1, 2, 0.5, 5, 1, 0.2]])
    before = process.log_evidence(scales)
    monkeypatch.setattr(cycle, "MAX_TERMS", 10)
    assert replace(process).log_evidence(scales) == pytest.approx(before, abs=1e-3)


def fleeting_cycle(seed):
    """Its size jumps every four periods."""
    rng, x = np.random.default_rng(seed), np.arange(300.0)
    sizes = np.repeat(rng.normal(size=15), 20)
    return pd.DataFrame({"x": x, "y": sizes * np.sin(x * np.pi / 2.5) + 0.1 * rng.normal(size=300)})


def test_a_cycle_that_soon_loses_its_shape_is_not_taken_for_noise():
    data = fleeting_cycle(2)
    fit = tb.fit.gp(data, "y", period=5)
    assert 5 < fit.summary().loc["cycle's decay", "mean"] < 20
    assert fit.summary().loc["noise_sd", "mean"] < data.y.std() / 2
    assert not fit.notes


@pytest.mark.parametrize("seed", range(4))
def test_a_cycle_that_outruns_its_terms_is_refused(seed, monkeypatch):
    monkeypatch.setattr(model, "DENSE_ROWS", 10)
    monkeypatch.setattr(cycle, "MAX_TERMS", 100)
    with pytest.raises(ValueError, match="changes shape too fast"):
        tb.fit.gp(fleeting_cycle(seed), "y", period=5)


def test_scales_that_cost_too_much_come_from_fewer_rows_and_say_so(rng, monkeypatch):
    data = wave(rng, 200).assign(other=rng.normal(size=200))
    monkeypatch.setattr(posterior, "MOST_WORK", 0.2)
    fit = tb.fit.gp(data, "y")
    assert "of the rows, and the function from all" in fit.notes[0]
    assert np.std(fit.predict(data)["mean"] - np.sin(data.x)) < 0.08
