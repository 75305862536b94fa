"""Put a series on its regular grid of times, so that a skipped time is a gap and not a step."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .caller import kind, option
from .table import is_category

#: The time of each step number, which may lie past the data.
type Clock = Callable[[np.ndarray], np.ndarray]


def on_grid(times: pd.Series) -> tuple[np.ndarray, Clock, str]:
    """Each row's step number, the clock, and the length of a step in words."""
    if is_category(times):
        raise ValueError(
            f"{times.name!r} holds neither dates nor numbers; give {option('row_order', True)}"
        )
    if (again := times.duplicated()).any():
        raise ValueError(
            f"{times.name!r} has {times[again].iloc[0]} a second time in row {again.idxmax()}; "
            f"a series has one row for each time. Name another {option('time')}, or give "
            + option("row_order", True)
        )
    if times.dtype.kind != "M":
        steps, size = _count(times - times.min(), times)
        grid = times.min(), size
        if all(each % 1 == 0 and abs(each) < 2**40 for each in grid):  # a year is 1971, not 1971.0
            grid = int(grid[0]), int(size)
        return steps, partial(regular, *grid), f"{size:.6g}"
    start, dates = times.min(), times.dt
    month_ends = dates.is_month_end.all()
    if (month_ends or dates.day.nunique() == 1) and dates.time.nunique() == 1:
        months = 12 * dates.year + dates.month
        steps, size = _count(months - months.min(), times)
        words = "1 month" if size == 1 else f"{size:g} months"
        return steps, partial(_monthly, start, size, month_ends), words
    steps, size = _count((times - start).dt.total_seconds(), times)
    step = pd.Timedelta(seconds=size).as_unit("us")
    words = str(step).removesuffix(" 00:00:00").removeprefix("0 days ")
    return steps, partial(regular, start.to_numpy(), step.to_numpy()), words


def regular(start: Any, step: Any, at: np.ndarray) -> np.ndarray:
    return start + at * step


def _monthly(start: pd.Timestamp, size: float, month_ends: bool, at: np.ndarray) -> np.ndarray:
    moved = pd.DatetimeIndex([start + pd.DateOffset(months=round(k * size)) for k in at])
    return (moved + pd.offsets.MonthEnd(0) if month_ends else moved).to_numpy()


def _count(elapsed: pd.Series, times: pd.Series) -> tuple[np.ndarray, float]:
    """Times rounded to a few decimals, as 1990.08 and 1990.17 are, still find their grid."""
    ordered = elapsed.sort_values()
    gaps = np.diff(ordered.to_numpy(float))
    moves = (gaps / np.median(gaps[gaps < 1.5 * gaps.min()])).round()
    size = float(gaps.sum() / moves.sum())
    steps = pd.Series(np.r_[0, moves.cumsum()], ordered.index)
    if (off := (ordered / size - steps).abs()).max() > 0.15 or len(gaps) < 0.1 * moves.sum():
        raise ValueError(
            f"{times.name!r} is not evenly spaced (see row {off.idxmax()}). Use {kind('gp')}, "
            f"or give {option('row_order', True)} to take each row as one step"
        )
    return steps[elapsed.index].to_numpy(int), size
