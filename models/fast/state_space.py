"""A state-space model's inputs, as one matrix for each step and one row for each reading."""

from typing import Any, NamedTuple

import numpy as np

from ..inputs import arrays as check
from ..inputs.arrays import Array
from .gaussian import square_root

MAX_UNROLLED = 5_000


class Readings(NamedTuple):
    """value ~ Normal(row · states[step], sd), independently."""

    step: Any
    row: Array
    value: Array
    sd: Array


def series(y: Any) -> Array:
    """(time, series), with NaN for a missing value."""
    cells = np.asarray(y)
    try:
        gaps = np.ma.getmaskarray(np.asanyarray(y)) | (cells != cells)
    except TypeError as error:
        raise ValueError(f"y must hold real numbers: {error}") from None
    values = check.table("y", np.where(gaps, 0, cells) if gaps.any() else cells)
    if not len(values):
        raise ValueError("y has no rows; mark steps that have no reading with NaN")
    values[gaps.reshape(values.shape)] = np.nan
    return values


def each_step(name: str, value: Any, steps: int, rows: list[Any], columns: list[Any]) -> Array:
    shape = len(rows), len(columns)
    if np.ndim(value) == 3:
        return check.array(name, value, (steps, *shape))
    return np.broadcast_to(check.linear_map(name, value, rows, columns), (steps, *shape))


def covariances(name: str, value: Any, steps: int, names: list[Any]) -> Array:
    stack = each_step(name, value, steps, names, names)
    for cov in distinct(stack):
        check.covariance(name, cov, len(names))
    return stack


def distinct(stack: Array) -> Array:
    return np.unique(stack, axis=0)


def independent_readings(y: Array, H: Array, noise_cov: Array) -> Readings:
    """Take from each series the part of its noise that earlier series share. The Jacobian is 1."""
    seen = ~np.isnan(y)
    y, H, cov = np.nan_to_num(y), H.copy(), noise_cov * seen[:, None] * seen[:, :, None]
    var = np.zeros(y.shape)
    for i in range(y.shape[1]):
        noisy = cov[:, i, i] > 1e-14 * noise_cov[:, i, i]
        var[noisy, i] = cov[noisy, i, i]
        share = cov[:, i + 1 :, i] / np.where(noisy, var[:, i], np.inf)[:, None]
        for table in (y[..., None], H, cov):
            old = table[:, i + 1 :]
            new = old - share[..., None] * table[:, None, i]
            old[:] = np.where(np.abs(new) > 1e-15 * np.abs(old), new, 0)
    return Readings(np.nonzero(seen)[0], H[seen], y[seen], np.sqrt(var[seen]))


def unrolled(start: Array, A: Array, covs: Array) -> tuple[Array, Array]:
    """The prior as mean + root · shocks, shaped (time, state) and (time, state, shock)."""
    if len(covs) * len(start) > MAX_UNROLLED:
        raise ValueError(
            f"y is too long: with a singular covariance, the sampled model is limited to "
            f"{MAX_UNROLLED:,} state values"
        )
    roots = [square_root(cov) for cov in covs]
    ends = np.cumsum([root.shape[1] for root in roots])
    mean, root = np.tile(start, (len(covs), 1)), np.zeros((len(covs), len(start), ends[-1]))
    for t, shock in enumerate(roots):
        if t:
            mean[t], root[t] = A[t - 1] @ mean[t - 1], A[t - 1] @ root[t - 1]
        root[t, :, ends[t] - shock.shape[1] : ends[t]] = shock
    return mean, root
