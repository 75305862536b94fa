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
    scales = {"level": level_scale, "slope": slope_scale, "season": season_scale}
    with pm.Model(coords=coords) as model:
        sd = {part: pm.HalfNormal(f"{part}_sd", scale) for part, scale in scales.items() if scale}
        means = initial_mean * np.eye(len(sd))[0]
        noise_sd = pm.HalfNormal("noise_sd", noise_scale)
        observe(y, sd, noise_sd, means, np.full(len(sd), initial_sd), period)
    return model


def observe(
    y: Array, sd: dict[str, Any], noise_sd: Any, means: Array, sds: Array, period: int | None
) -> None:
    """Adds the readings to the open model, whatever the priors of the sds.

    `sd` has each part's shock, in order, and `means` and `sds` are of each part's first values.
    """
    seen = np.flatnonzero(~np.isnan(y))
    parts = _loads(seen, len(y), list(sd), period)
    firsts = [each for each, _ in parts.values()]
    mean = means @ np.array([each.sum(axis=1) for each in firsts])
    covs = {part: shocks @ shocks.T for part, (_, shocks) in parts.items()}
    if len(parts) == 1:
        logp = _of_a_level(y[seen] - mean, covs["level"], sd["level"], noise_sd, sds[0])
        normalised(pm.Potential("y", logp))
    else:
        start = np.hstack([size * each for size, each in zip(sds, firsts, strict=True)])
        cov = start @ start.T + noise_sd**2 * np.eye(len(seen))
        cov += sum(sd[part] ** 2 * covs[part] for part in parts)
        pm.MvNormal("y", mean, cov, observed=y[seen])


def given_sds(
    y: Array,
    sd: dict[str, float],
    noise_sd: float,
    means: Array,
    sds: Array,
    period: int | None,
    times: np.ndarray,
) -> pm.Model:
    """The `path` of the parts at a few `times`, with known sds. The noise's must be above zero.

    A small shock ties each state to the next, in a ridge that NUTS cannot cross. So it moves only
    in those sums of the shocks that reach the path, and the others are added to the noise.
    """
    seen = np.flatnonzero(~np.isnan(y))
    at = np.r_[times, seen]
    # Every first value and shock is a column, with a prior mean and sd.
    blocks = _loads(at, len(y), list(sd), period)
    first = np.concatenate([np.arange(len(y)) < each.shape[1] for each, _ in blocks.values()])
    part_of = np.repeat(np.arange(len(sd)), len(y))
    centre = np.where(first, means[part_of], 0)
    size = np.where(first, sds[part_of], np.array([*sd.values()])[part_of])
    loads = np.hstack([each for pair in blocks.values() for each in pair])
    early, read = loads[: len(times)], loads[len(times) :]
    column, step = np.array([*sd])[part_of], np.tile(np.arange(len(y)), len(sd))
    rows = {
        "level": early * (column != "season"),
        "slope": (column == "slope") & (step <= times[:, None]),
        "season": early * (column == "season"),
    }
    path = np.stack([rows[part] for part in sd], axis=1).reshape(-1, len(centre))

    basis = np.linalg.qr((path * size).T)[0]
    near, count = (read * size) @ basis, basis.shape[1]
    rest = np.vstack([(read * size - near @ basis.T).T, noise_sd * np.eye(len(seen))])
    both = np.column_stack([near, y[seen] - read @ centre])
    white = np.linalg.solve(np.linalg.qr(rest, mode="r").T, both)
    white = np.vstack([white, np.zeros((count, count + 1))])  # there may be fewer readings than z
    left, gains, right = np.linalg.svd(white[:, :-1], full_matrices=False)
    labels = [f"{part} at step {t + 1}" for t in times for part in sd]
    with pm.Model(coords={"part": labels}) as model:
        z = pm.Normal("z", shape=count)
        pm.Normal("y", gains * z, 1, observed=white[:, -1] @ left)
        pm.Deterministic("path", path @ centre + (path * size) @ basis @ right.T @ z, dims="part")
    return model


def _loads(
    times: np.ndarray, steps: int, names: list[str], period: int | None
) -> dict[str, list[Array]]:
    """For each part: what its first values add to each time's reading, and what its shocks add."""
    lag = times[:, None] - np.arange(steps)
    parts = {"level": np.hsplit(1.0 * (lag >= 0), [1])}
    if "slope" in names:
        parts["slope"] = np.hsplit(1.0 * lag.clip(0), [1])
    if "season" in names and period:
        # A season repeats every period. What cancels it is the last of the first cycle, and what
        # cancels a shock is the next season.
        repeats, first = 1.0 * ((lag >= 0) & (lag % period == 0)), period - 1
        shocks = repeats - ((lag > 0) & (lag % period == 1))
        last = times[:, None] % period == first
        parts["season"] = [repeats[:, :first] - last, shocks[:, first:]]
    return parts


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
