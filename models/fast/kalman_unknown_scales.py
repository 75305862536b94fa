"""A level, slope and season with unknown sds, and with the states summed out.

Each reading is a sum of first values, shocks and noise, so the readings are jointly Gaussian. NUTS
then moves in the sds alone, and the model has no `states`. No filter is involved.

With a level alone, one rotation makes the readings independent at every pair of sds, and a gradient
is linear in their number. With a slope or a season, it is cubic.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..evidence import normalised
from ..inputs.arrays import Array
from ..inputs.keywords import keywords_of
from ..kalman_unknown_scales import read_inputs


def model(
    y: Array,
    level_scale: float,
    noise_scale: float,
    initial_mean: float,
    initial_sd: float,
    slope_scale: float | None = None,
    season_scale: float | None = None,
    period: int | None = None,
    coords: dict | None = None,
) -> pm.Model:
    seen = np.flatnonzero(~np.isnan(y))
    lag, residual = seen[:, None] - np.arange(len(y)), y[seen] - initial_mean
    # For each part: its prior's scale, what its first values add to each reading, and its shocks.
    parts = {"level": (level_scale, *np.hsplit(1.0 * (lag >= 0), [1]))}
    if slope_scale:
        parts["slope"] = slope_scale, *np.hsplit(1.0 * lag.clip(0), [1])
    if season_scale and period:
        # A season repeats every period. What cancels it is the last of the first cycle, and what
        # cancels a shock is the next season.
        repeats, first = 1.0 * ((lag >= 0) & (lag % period == 0)), period - 1
        shocks = repeats - ((lag > 0) & (lag % period == 1))
        last = seen[:, None] % period == first
        parts["season"] = season_scale, repeats[:, :first] - last, shocks[:, first:]

    with pm.Model(coords=coords) as model:
        sd = {part: pm.HalfNormal(f"{part}_sd", scale) for part, (scale, *_) in parts.items()}
        noise_sd = pm.HalfNormal("noise_sd", noise_scale)
        covs = {part: shocks @ shocks.T for part, (*_, shocks) in parts.items()}
        if len(parts) == 1:
            logp = _of_a_level(residual, covs["level"], sd["level"], noise_sd, initial_sd)
            normalised(pm.Potential("y", logp))
        else:
            start = initial_sd * np.hstack([firsts for _, firsts, _ in parts.values()])
            cov = start @ start.T + noise_sd**2 * np.eye(len(seen))
            cov += sum(sd[part] ** 2 * covs[part] for part in parts)
            pm.MvNormal("y", np.full(len(seen), initial_mean), cov, observed=y[seen])
    return model


def _of_a_level(residual: Array, walk: Array, level_sd: Any, noise_sd: Any, first_sd: float) -> Any:
    """In the walk's eigenvectors the covariance is diag(var) + b bᵀ, where b is the first level."""
    values, axes = np.linalg.eigh(walk)
    # A walk's eigenvalues are above 1/4, but for that of a reading at the first step.
    values[values < 0.1] = 0
    r, b = residual @ axes, first_sd * axes.sum(axis=0)
    var = level_sd**2 * values + noise_sd**2
    precision = 1 + pt.sum(b**2 / var)
    first = pt.sum(b * r / var) / precision
    misfit = first**2 + pt.sum((r - b * first) ** 2 / var)
    return -(misfit + pt.sum(pt.log(2 * np.pi * var)) + pt.log(precision)) / 2


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
