"""State-space models: general ones, and a trend with a season."""

import numpy as np
from statsmodels.tsa.statespace.kalman_smoother import (
    SMOOTHER_STATE,
    SMOOTHER_STATE_COV,
    KalmanSmoother,
)
from statsmodels.tsa.statespace.structural import UnobservedComponents

from twinbayes.analytic import hyperparameters, kalman, kalman_unknown_scales
from twinbayes.analytic.inputs.structural import trend_and_season

from . import Case, alone
from .gaussians import moments


def seasonal(rng, n, period, gaps=0.0):
    level = (rng.normal(0, 0.03, n).cumsum() + rng.normal(0, 0.5, n)).cumsum()
    cycle = rng.normal(size=period) + rng.normal(0, 0.3, (n // period + 1, period)).cumsum(axis=0)
    y = level + cycle.ravel()[:n] + rng.normal(size=n)
    return np.where(rng.random(n) < gaps, np.nan, y)


def _calls(name, y, A, H, Q, every):
    """`every` adds the filter's own calls to the evidence and the smoother."""
    k = len(A)
    given = {"transition_matrix": A, "observation_matrix": H, "process_cov": Q, "noise_cov": 0.5}
    shocked = np.eye(k)[:, Q.diagonal() > 0]

    def ours():
        return kalman.posterior(y=y, **given, initial_mean=0.0, initial_cov=100 * np.eye(k))

    def peer():
        system = {"transition": A, "design": H[None], "obs_cov": [[0.5]], "selection": shocked}
        model = KalmanSmoother(1, k, shocked.shape[1], state_cov=shocked.T @ Q @ shocked, **system)
        model.bind(y.copy())
        model.initialize_known(np.zeros(k), 100 * np.eye(k))
        return model

    def smoothed():
        fit = peer().smooth(smoother_output=SMOOTHER_STATE | SMOOTHER_STATE_COV)
        return fit.smoothed_state.T, fit.smoothed_state_cov.diagonal()

    calls = {
        "evidence": (lambda: ours().log_evidence, lambda: peer().loglike()),
        "smoother": (lambda: ((law := ours()["states"]).mean, law.var), smoothed),
    }
    if every:
        calls |= {
            "smoothed mean": (
                lambda: ours()["states"].mean,
                lambda: peer().smooth(smoother_output=SMOOTHER_STATE).smoothed_state.T,
            ),
            "filtered": (lambda: ours().filtered.mean, lambda: peer().filter().filtered_state.T),
            "one step ahead": (
                lambda: ours().one_step_ahead().sd[:, 0],
                lambda: peer().filter().forecasts_error_cov[0, 0] ** 0.5,
            ),
            "forecast": (
                lambda: ours().forecast(12).noisy.mean,
                lambda: peer().filter().predict(len(y), len(y) + 12).forecasts.T,
            ),
        }
    for what, pair in calls.items():
        yield Case(f"`kalman`, {name}: {what}", "statsmodels", *pair, 1e-5)


def state_space(draw):
    rng = draw.rng
    for k, gaps in [(2, 0.0), (2, 0.2), (10, 0.0), (10, 0.2)]:
        n = draw.size(50, 20_000)
        y = np.where(rng.random(n) < gaps, np.nan, rng.normal(size=n))
        A, H = 0.9 * np.linalg.qr(rng.normal(size=(k, k)))[0], rng.normal(size=k)
        yield f"{n:,} steps"
        name = f"{k} states, gaps" if gaps else f"{k} states"
        yield from _calls(name, y, A, H, moments(rng, k)[1], k == 2 and not gaps)


def trend_and_cycle(draw):
    for period, gaps in [(12, 0.0), (12, 0.1), (52, 0.0), (52, 0.1)]:
        n = draw.size(3 * period, 60_000 // period)
        y, (A, H) = (
            seasonal(draw.rng, n, period, gaps),
            trend_and_season(trend=True, season=period).values(),
        )
        Q = np.diag(np.r_[0.25, 0.001, 0.05, np.zeros(period - 2)])
        yield f"{n:,} steps"
        name = f"season {period}, gaps" if gaps else f"season {period}"
        yield from _calls(name, y, A, H, Q, bool(gaps))


def variances(draw):
    for period, gaps in [(12, 0.0), (12, 0.1), (52, 0.1)]:
        n, k = draw.size(3 * period + 40, 600 if period == 12 else 300), period + 1
        y = seasonal(draw.rng, n, period, gaps)
        start = trend_and_season(trend=True, season=period) | {
            "process_cov": np.diag(np.r_[1, 1, 1, np.zeros(period - 2)]),
            "noise_cov": 1.0,
            "initial_mean": np.zeros(k),
            "initial_cov": 1e6,
        }

        def peer():
            model = UnobservedComponents(y, "lltrend", seasonal=period, loglikelihood_burn=0)
            model.loglikelihood_burn = 0
            return model.fit(np.ones(4), disp=False, cov_type="none", maxiter=200)

        name = f"season {period}, gaps" if gaps else f"season {period}"
        yield f"{n:,} steps"
        yield Case(
            f"`hyperparameters.kalman`, {name}",
            "statsmodels",
            lambda: hyperparameters.kalman(y=y, **start, restarts=0).log_evidence,
            lambda: peer().llf,
            1e-2,
        )
        if not gaps:
            priors = {f"{part}_scale": 1.0 for part in ("level", "slope", "season", "noise")}
            priors |= {"period": period, "initial_mean": 0.0, "initial_sd": 100.0}
            yield Case(
                f"`kalman_unknown_scales`, {name}",
                "statsmodels' plug-in",
                lambda: kalman_unknown_scales.posterior(y=y, **priors)["states"].mean[:, 0],
                lambda: peer().smoothed_state[0],
                0.5,
            )
            exact = kalman_unknown_scales.posterior(y=y, **priors)
            calls = {"forecast": lambda: exact.forecast(12).noisy.interval()}
            yield from alone("kalman_unknown_scales", calls)


FAMILIES = [state_space, trend_and_cycle, variances]
