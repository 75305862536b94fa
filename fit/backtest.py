"""Judges forecasts in time order: each is made at an origin, from the rows before it alone.

The errors of one origin are dependent, since a forecast that starts too low stays too low. Those
of different origins are not, as long as each stretch ends before the next begins. So the checks
count each origin as one observation, which is right for any dependence within it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtri

from .adequacy import FALSE_ALARM, LIMIT, Adequacy, Check

ORIGINS = 5


class Trial(NamedTuple):
    """The readings after one origin, their forecasts, and their normal scores under those."""

    y: np.ndarray
    mean: np.ndarray
    z: np.ndarray


def stretches(count: int, horizon: int, least: int, most: int = ORIGINS) -> list[slice]:
    """Of `count` rows in time order, the last few runs of `horizon`. Fit each on `[:run.start]`.

    At least `least` rows, and half of all, come before the first. The horizon shrinks to fit.
    """
    room = count - max(least, count // 2)
    if room < 1:
        return []
    horizon = min(max(horizon, 1), room)
    starts = count - horizon * np.arange(min(most, room // horizon), 0, -1)
    return [slice(int(start), int(start) + horizon) for start in starts]


def scores(trials: Sequence[Trial], interval: float = 0.95) -> dict[str, float]:
    """In the data's units. An error is the reading minus its forecast."""
    if not (trials := _filled(trials)):
        return {}
    y, mean, z = (np.concatenate(each) for each in zip(*trials, strict=True))
    inside = np.abs(z) <= ndtri(0.5 + interval / 2)
    return {
        "backtest: root mean squared error": float(np.sqrt(np.mean((y - mean) ** 2))),
        "backtest: mean error": float(np.mean(y - mean)),
        f"backtest: share inside {100 * interval:g}% intervals": float(inside.mean()),
    }


def checks(trials: Sequence[Trial], advice: str) -> list[Check]:
    """Whether the errors are larger, or more one-sided, than the forecasts allowed for.

    An origin's mean score has a variance of at most 1. Its mean squared score is a weighted mean
    of χ²₁ variables, whose far tail is heaviest when one of them has all the weight.
    """
    if not (count := len(trials := _filled(trials))):
        return []
    size = float(np.sqrt(np.mean([np.mean(trial.z**2) for trial in trials])))
    side = float(np.mean([np.mean(trial.z) for trial in trials]))
    largest, reach = float(np.sqrt(chdtri(count, FALSE_ALARM) / count)), LIMIT / count**0.5
    return [
        Check("backtest: size of errors, in normal scores", size, 0.0, largest, advice),
        Check("backtest: bias, in normal scores", side, -reach, reach, advice),
    ]


def add(adequacy: Adequacy, trials: Sequence[Trial], advice: str, interval: float = 0.95) -> None:
    """Adds the scores and the checks to `adequacy`, and names the backtest in its method."""
    if not (trials := _filled(trials)):
        return
    adequacy.scores |= scores(trials, interval)
    adequacy.checks += checks(trials, advice)
    origins = "1 origin" if len(trials) == 1 else f"{len(trials)} origins"
    longest = max(len(trial.y) for trial in trials)
    adequacy.method += f", and a backtest of up to {longest:,} readings from {origins}"


def _filled(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if len(trial.y)]
