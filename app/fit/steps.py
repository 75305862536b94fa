"""Put a series on its regular grid of times, so that a skipped time is a gap and not a step."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from .table import is_category

#: The time of each step number, which may lie past the data.
type Clock = Callable[[np.ndarray], np.ndarray]


def on_grid(times: pd.Series) -> tuple[np.ndarray, Clock, str]:
    """Each row's step number, the clock, and the length of a step in words."""
    if is_category(times):
        raise ValueError(f"{times.name!r} holds neither dates nor numbers; give --row-order")
    if (again := times.duplicated()).any():
        raise ValueError(
            f"{times.name!r} has {times[again].iloc[0]} a second time in row {again.idxmax()}; "
            "a series has one row for each time. Name another --time, or give --row-order"
        )
    if times.dtype.kind != "M":
        steps, size = _count(times - times.min(), times)
        return steps, lambda at: times.min() + at * size, f"{size:.6g}"
    start, dates = times.min(), times.dt
    month_ends = dates.is_month_end.all()
    if (month_ends or dates.day.nunique() == 1) and dates.time.nunique() == 1:
        months = 12 * dates.year + dates.month
        steps, size = _count(months - months.min(), times)

        def monthly(at: np.ndarray) -> np.ndarray:
            moved = pd.DatetimeIndex([start + pd.DateOffset(months=round(k * size)) for k in at])
            return (moved + pd.offsets.MonthEnd(0) if month_ends else moved).to_numpy()

        return steps, monthly, f"{size:g} month" + "s" * (size != 1)
    steps, size = _count((times - start).dt.total_seconds(), times)
    step = pd.Timedelta(seconds=size).as_unit("us")
    words = str(step).removesuffix(" 00:00:00").removeprefix("0 days ")
    return steps, lambda at: start.to_numpy() + at * step.to_numpy(), words


def _count(elapsed: pd.Series, times: pd.Series) -> tuple[np.ndarray, float]:
    """Times rounded to a few decimals, as 1990.08 and 1990.17 are, still find their grid."""
    ordered = elapsed.sort_values()
    gaps = np.diff(ordered.to_numpy(float))
    moves = (gaps / np.median(gaps[gaps < 1.5 * gaps.min()])).round()
    size = float(gaps.sum() / moves.sum())
    steps = pd.Series(np.r_[0, moves.cumsum()], ordered.index)
    if (off := (ordered / size - steps).abs()).max() > 0.15 or len(gaps) < 0.1 * moves.sum():
        raise ValueError(
            f"{times.name!r} is not evenly spaced (see row {off.idxmax()}). Use `fit gp`, or give "
            "--row-order to take each row as one step"
        )
    return steps[elapsed.index].to_numpy(int), size
