"""Each row against the others, without refitting: a posterior can give one row back."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..distributions import Gaussian
from ..inputs.arrays import Array
from ..numerics.linalg import blocks, row_norms, solve_lower


class RowTests(NamedTuple):
    """For each row, under the law that the other rows predict for it."""

    log_density: Array
    #: The chance of a row at least as far out.
    p_value: Array


def fitted_var(weights: Gaussian, X: Array) -> Array:
    """The variance of xᵀ weights, for each row x."""
    var = np.empty(len(X))
    for rows in blocks(len(X), weights.size, values=2**18):
        var[rows] = row_norms(X[rows] @ weights.factor) ** 2
    return var


def unexplained(leverage: Array) -> Array:
    """1 − h, where a row's leverage h is the share of its own reading in its fitted value."""
    if (leverage > 1 - 1e-10).any():
        raise ValueError(
            f"row {leverage.argmax()} of X has leverage 1 or more: either it was not fitted, or "
            "the other rows say nothing about it"
        )
    return 1 - leverage


def squared_distances(lower: Array, gaps: Array) -> Array:
    """gᵀ (L Lᵀ)⁻¹ g, for each row g."""
    return (solve_lower(lower, gaps.T) ** 2).sum(axis=0)


def share_tail(share: Array, d: int, df: float) -> Array:
    """A row's share of a Wishart scatter with `df` degrees of freedom follows a beta law."""
    a, b, share = d / 2, (df - d) / 2, share.clip(0, 1)
    tail = np.array(1 - special.betainc(a, b, share))
    far = tail < 1e-3  # the complement's own routine is far slower
    tail[far] = special.betaincc(a, b, share[far])
    return tail
