"""Whether a series follows its model: predictions one step ahead, and a backtest of forecasts."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from . import adequacy, backtest, series
from .caller import option
from .keywords import Options

#: The backtest learns the sds from at most this many steps.
LEARNED_FROM = 20_000


def judge(
    readings: np.ndarray, found: series.Series, options: Options, say: Callable[[str], None]
) -> adequacy.Adequacy:
    law = found.averaged.one_step_ahead().noisy.marginals
    # The first readings only find the state, as does the first of each season after a gap.
    rows = np.flatnonzero(~np.isnan(readings))[found.structure.states :]
    rows = rows[law.sd[rows] < 10 * np.median(law.sd[rows])]
    y, mean, z = _trial(readings, law, rows, found)
    result = adequacy.of_predictions("one step ahead", y, mean, z)
    slope = "slope" in found.parts
    trend = "taking logarithms" if slope else option("trend", True)
    result.checks += _memory(z, rows, len(readings), trend)
    size = found.unit * np.sqrt(np.mean(law.var[rows]))
    reach = float(size * max(adequacy.LIMIT / np.sqrt(len(z)), 0.1))
    drifts = f"The series drifts. Try {trend}."
    result.checks.append(adequacy.Check("mean error", np.mean(y - mean), -reach, reach, drifts))
    advice = f"Forecasts from earlier times missed by more than they allowed for. Try {trend}."
    backtest.add(result, _backtest(readings, options, say), advice, options.interval)
    return result


def _trial(readings: np.ndarray, law: Any, rows: np.ndarray, found: Any) -> backtest.Trial:
    """`law` is a mixture for each of `readings`. Each tail is summed from its own end."""
    y, below, above = (readings[rows] - found.shift) / found.unit, 0.0, 0.0
    for weight, mean, sd in zip(law.weights, law.means, law.sds, strict=True):
        u = (y - mean[rows]) / sd[rows]
        below, above = below + weight * ndtr(u), above + weight * ndtr(-u)
    z = ndtri(np.clip(np.minimum(below, above), 1e-300, 0.5)) * np.where(below < above, 1, -1)
    return backtest.Trial(readings[rows], law.mean[rows] * found.unit + found.shift, z)


def _backtest(
    readings: np.ndarray, options: Options, say: Callable[[str], None]
) -> list[backtest.Trial]:
    """The priors, the sds and the choice of a slope come from before the first origin.

    Its horizon is that of the forecast; without one, a cycle, or a twentieth of the series.
    """
    seen = np.flatnonzero(~np.isnan(readings))
    least = seen[series.states(bool(options.trend), options.season) + series.SPARE - 1] + 1
    horizon = options.forecast or options.season or min(max(len(readings) // 20, 1), 100)
    if not (runs := backtest.stretches(seen[-1] + 1, horizon, least)):
        return []
    say("backtest")
    first = runs[0].start
    # A prior that the user gave is of the first step, so that step has to stay.
    whole = options.prior_mean or options.prior_sd or np.sum(seen < first) <= LEARNED_FROM
    start = 0 if whole else seen[seen < first][-LEARNED_FROM]
    try:
        early = series.solve(readings[start:first], options, say, rough=True)
    except series.Noiseless:
        return []
    trials = []
    for run in runs:
        past = replace(early.structure, y=(readings[start : run.start] - early.shift) / early.unit)
        law = replace(early.averaged, structure=past).forecast(run.stop - run.start).noisy
        rows = np.flatnonzero(~np.isnan(readings[run]))
        trials.append(_trial(readings[run], law.marginals, rows, early))
    return trials


def _memory(z: np.ndarray, rows: np.ndarray, n: int, trend: str) -> list[adequacy.Check]:
    """The errors of a right model say nothing of each other."""
    errors, checks = np.full(n, np.nan), []
    errors[rows] = z
    lags = range(1, min(len(z) // 4, 24) + 1)
    for lag in lags:
        both = ~np.isnan(errors[lag:] + errors[:-lag])
        checks += adequacy.unrelated(
            f"largest autocorrelation of errors (lag {lag})",
            errors[lag:][both],
            errors[:-lag][both],
            f"The errors repeat themselves. Try {option('season')} with the cycle's length, or "
            f"{trend}.",
            tries=len(lags),
        )
    return adequacy.worst(checks)
