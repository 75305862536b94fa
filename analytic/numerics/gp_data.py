"""A Gaussian process's observations: repeats merged, and their covariance factored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from ..inputs.arrays import Array
from ..kernels import Kernel
from .linalg import EPS, LOG_2PI, Root, solve_lower

#: The share of a prior variance that is lost in forming and factoring K.
ROUNDING = 1e-13
TOO_ROUGH = "y cannot be interpolated by this kernel in double precision; raise noise_sd"
SINGULAR = "noise_sd is too small for this kernel: the covariance of y is singular"


@dataclass(frozen=True, eq=False)
class Readings:
    """One reading at each distinct input. `log_rest` is the evidence that merging set aside."""

    X: Array
    y: Array
    noise_var: Array
    log_rest: float

    @cached_property
    def _rows(self) -> dict[bytes, int]:
        return {row.tobytes(): i for i, row in enumerate(self.X + 0.0)}  # −0.0 + 0.0 is 0.0

    def find(self, X_new: Array) -> NDArray[np.intp]:
        """For each new input, the reading taken there, or −1."""
        found = np.full(len(X_new), -1)
        for i in np.flatnonzero(np.isin(X_new[:, 0], self.X[:, 0])):
            found[i] = self._rows.get((X_new[i] + 0.0).tobytes(), -1)
        return found


def merge_repeats(X: Array, y: Array, noise_var: Array) -> Readings:
    """Readings at one input say no more than their precision-weighted mean."""
    if increasing(X[:, 0]) or increasing(np.sort(X[:, 0])):
        return Readings(X.copy(), y.copy(), noise_var, 0.0)
    # Sorted by noise, each group's first reading is its most precise.
    order = np.argsort(noise_var, kind="stable")
    y, noise_var = y[order], noise_var[order]
    axis = 0 if X.shape[1] > 1 else None  # comparing rows is ten times slower
    _, first, group = np.unique(X[order], axis=axis, return_index=True, return_inverse=True)
    X, group = X[order[first]], group.ravel()
    noisy, gap = noise_var > 0, y - y[first][group]
    if (np.abs(gap[~noisy]) > 8 * EPS * np.abs(y[~noisy])).any():
        raise ValueError("y has different values at the same input, which needs noise_sd above 0")
    weight = np.divide(noise_var[first][group], noise_var, out=np.ones(len(y)), where=noisy)
    total = np.bincount(group, weight)
    shift, merged_var = np.bincount(group, weight * gap) / total, noise_var[first] / total
    misfit = np.sum((gap - shift[group])[noisy] ** 2 / noise_var[noisy])
    log_rest = -0.5 * (misfit + _log_2pi(noise_var[noisy]) - _log_2pi(merged_var[merged_var > 0]))
    # k equal exact readings lie along a diagonal, which is √k times longer than one axis.
    log_rest -= 0.5 * np.log(total[merged_var == 0]).sum()
    return Readings(X, y[first] + shift, merged_var, float(log_rest))


def increasing(x: Array) -> bool:
    return bool((x[1:] > x[:-1]).all())


def _log_2pi(variances: Array) -> float:
    return float(np.sum(LOG_2PI + np.log(variances)))


def factor_readings(kernel: Kernel, readings: Readings) -> Root:
    """The root of K + diag(noise_var). Without noise, redundant readings lower its rank."""
    X, noise_var = readings.X, readings.noise_var
    total = kernel.diag(X) + noise_var
    if len(X) and (noise_var > 100 * len(X) * EPS * total).all():
        return Root(noisy_cholesky(kernel, X, noise_var), np.arange(len(X)), np.sqrt(total))
    K = kernel.upper_triangle(X)
    np.fill_diagonal(K, total)
    return Root.cholesky(K, np.sqrt(total))


def noisy_cholesky(kernel: Kernel, X: Array, noise_var: Array | float) -> Array:
    """The lower triangular L with L Lᵀ = K + diag(noise_var)."""
    K = kernel.upper_triangle(X)
    K.flat[:: len(K) + 1] += noise_var
    lower, failed = lapack.dpotrf(K.T, lower=1, overwrite_a=1)
    if failed:
        raise ValueError(SINGULAR)
    return lower


def is_damped(root: Root) -> bool:
    """Whether every reading adds a thousandth of its sd to what the earlier ones say."""
    return bool((root.pivots > 1e-3 * root.scale[root.order[: root.rank]]).all())


def amplification(root: Root, whitened_cross: Array) -> Array | float:
    """How much a variance magnifies the rounding in K: by the readings' squared weights.

    Noise keeps the weights small, so they are worked out only when K is nearly singular.
    """
    if is_damped(root):
        return 1.0
    weights = solve_lower(root.lower[: root.rank], whitened_cross.T, transposed=True)
    return by_weights(np.sum(weights**2, axis=0), len(root.order), root.rank < len(root.order))


def by_weights(squares: Array, readings: int, redundant: bool) -> Array:
    # Readings left out as redundant would have narrowed the variance a little further.
    return (100 if redundant else 1) * (1 + readings / 10 * squares)
