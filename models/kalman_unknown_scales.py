"""A level that wanders, with an optional slope and season, and shocks of unknown sizes.

    each sd      ~ HalfNormal(its scale)
    slope[t + 1] ~ Normal(slope[t], slope_sd)
    level[t + 1] ~ Normal(level[t] + slope[t], level_sd)
    the sum of any `period` seasons in a row ~ Normal(0, season_sd)
    y[t]         ~ Normal(level[t] + season[t], noise_sd)

NUTS moves in the standardised shocks z, and sums them into the `states`, so an sd near zero makes
no funnel. With a long series or little noise, use `models.fast.kalman_unknown_scales`.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of
from .inputs.state_space import read_series


def model(
    y: np.ndarray,
    level_scale: float,
    noise_scale: float,
    initial_mean: float,
    initial_sd: float,
    slope_scale: float | None = None,
    season_scale: float | None = None,
    period: int | None = None,
    coords: dict | None = None,
) -> pm.Model:
    scales = {"level": level_scale, "slope": slope_scale, "season": season_scale}
    parts, t = [part for part in scales if scales[part]], np.arange(len(y))
    with pm.Model(coords={"time": t, "part": parts} | (coords or {})) as model:
        times = pm.Data("times", t[~np.isnan(y)], dims="observation")
        sd = {part: pm.HalfNormal(f"{part}_sd", scales[part]) for part in parts}
        noise_sd = pm.HalfNormal("noise_sd", noise_scale)
        z = pm.Normal("z", dims=("time", "part"))

        def shocks(part: str, first: int = 1) -> pt.TensorVariable:
            return pt.where(t < first, initial_sd, sd[part]) * z[:, parts.index(part)]

        path = {"level": initial_mean + shocks("level").cumsum()}
        if slope_scale:
            path["slope"] = shocks("slope").cumsum()
            path["level"] += path["slope"].cumsum() - path["slope"]
        if period:
            lag = t[:, None] - t
            sums = (lag == 0) | ((lag > 0) & (lag < period) & (t[:, None] >= period - 1))
            path["season"] = np.linalg.inv(sums) @ shocks("season", period - 1)
        pm.Deterministic("states", pt.stack([*path.values()], axis=1), dims=("time", "part"))
        mean = (path["level"] + path.get("season", 0))[times]
        pm.Normal("y", mu=mean, sigma=noise_sd, observed=y[~np.isnan(y)], dims="observation")
    return model


def read_inputs(
    *,
    y: ArrayLike,
    level_scale: float,
    noise_scale: float,
    initial_mean: float,
    initial_sd: float,
    slope_scale: float | None = None,
    season_scale: float | None = None,
    period: int | None = None,
) -> Arguments:
    values = read_series(y)
    if values.shape[1] != 1:
        raise ValueError(f"y must be one series, but has shape {values.shape}")
    if (period is None) != (season_scale is None):
        raise ValueError("give both period and season_scale, or neither")
    if period is not None and not (isinstance(period, int | np.integer) and period >= 2):
        raise ValueError(f"period must be a whole number from 2 up, but is {period!r}")
    needed = {"level_scale": level_scale, "noise_scale": noise_scale, "initial_sd": initial_sd}
    optional = {"slope_scale": slope_scale, "season_scale": season_scale}
    given = needed | {name: value for name, value in optional.items() if value is not None}
    return {
        "y": values[:, 0],
        **optional,
        **{name: float(check.positive(name, value)) for name, value in given.items()},
        "initial_mean": float(check.array("initial_mean", initial_mean, ())),
        "period": None if period is None else int(period),
        "coords": {"time": check.rows(y)},
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
