"""A state-space model as one matrix for each step and one row for each reading."""

from typing import Any, NamedTuple

import numpy as np

from ..inputs.arrays import Array
from .gaussian import square_root

MAX_UNROLLED = 5_000


class Readings(NamedTuple):
    """value ~ Normal(row · states[step], sd), independently."""

    step: Any
    row: Array
    value: Array
    sd: Array


def each_step(
    y: Array,
    transition_matrix: Array,
    process_cov: Array,
    observation_matrix: Array,
    noise_cov: Array,
    initial_cov: Array,
) -> tuple[Array, Array, Readings]:
    """Each move's matrix, the covariance of the first state and each shock, and the readings."""
    n = len(y)
    A, Q = (np.broadcast_to(M, (n - 1, *M.shape[-2:])) for M in (transition_matrix, process_cov))
    H, R = (np.broadcast_to(M, (n, *M.shape[-2:])) for M in (observation_matrix, noise_cov))
    return A, np.concatenate([initial_cov[None], Q]), independent_readings(y, H, R)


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
