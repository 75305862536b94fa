"""A level, with no slope, a fixed one or one that wanders; half with a season; a third with gaps.

The level's shock is from 0.03 to 10 times the noise. A fixed slope or season has an sd of zero.
`rows` counts readings. The fit is told the season's length, and chooses the slope for itself.
"""

import numpy as np
import pandas as pd

import twinbayes as tb

from . import covers, log_uniform, units

REPLICATES = 1200


def simulate(rng, rows):
    gaps = rng.integers(1, rows // 3 + 1) * (rng.random() < 1 / 3)
    n, ahead = rows + gaps, min(rows // 2, 24)
    size, trend = n + ahead, rng.choice(["none", "fixed", "wandering"])
    period = rng.choice([p for p in (4, 7, 12) if p + 6 <= rows]) if rng.random() < 0.5 else None
    sds = {"noise_sd": 1.0, "level_sd": log_uniform(rng, 0.03, 10), "slope_sd": 0, "season_sd": 0}
    step = np.hypot(1, sds["level_sd"])
    path = {"slope": np.zeros(size), "season": np.zeros(size)}
    if trend != "none":
        sds["slope_sd"] = step * log_uniform(rng, 0.003, 0.5) * (trend == "wandering")
        first = step * rng.normal() * log_uniform(rng, 0.03, 3)
        path["slope"] = first + rng.normal(0, sds["slope_sd"], size).cumsum()
    if period:
        sds["season_sd"] = step * log_uniform(rng, 0.02, 1) * (rng.random() < 2 / 3)
        season = path["season"]
        season[: period - 1] = rng.normal(0, step * log_uniform(rng, 0.3, 10), period - 1)
        for t in range(period - 1, size):
            season[t] = rng.normal(-season[t - period + 1 : t].sum(), sds["season_sd"])
    path["level"] = (np.r_[0, path["slope"][:-1]] + rng.normal(0, sds["level_sd"], size)).cumsum()

    scale, offset = units(rng)
    path = {part: scale * values + offset * (part == "level") for part, values in path.items()}
    mean = path["level"] + path["season"]
    y = mean + scale * rng.normal(size=size)
    y[rng.choice(np.arange(1, n - 1), gaps, replace=False)] = np.nan
    fit = tb.fit.kalman(pd.DataFrame({"y": y[:n]}), "y", season=period)

    summary, states, new = fit.summary(), fit.details["states"], fit.predict(ahead)
    found = {}
    for part in ("level", "slope", "season"):
        if f"{part}_mean" in states:
            found[f"last {part}"] = covers(summary.loc[f"last {part}"], path[part][n - 1])
            found[f"smoothed {part}"] = covers(states, path[part][:n], f"{part}_")
    for name in summary.index.intersection(list(sds)):
        found[f"`{name}`"] = covers(summary.loc[name], scale * sds[name])
    return found | {
        "the mean of a forecast": covers(new, mean[n:], "mean_"),
        "a forecast reading": covers(new, y[n:]),
    }
