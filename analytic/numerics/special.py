"""Log densities that keep their digits for huge counts, where log-gammas would cancel."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from ..inputs.arrays import Array
from .linalg import LOG_2PI

#: Counts this small lose under three digits to the plain formula, which is far quicker.
LOG_FACTORIALS = gammaln(np.arange(256) + 1)


def stirling_error(x: ArrayLike) -> Array:
    """log Γ(x), less Stirling's (x − ½) log x − x + ½ log 2π."""
    small, step = np.minimum(x, 20.0), 1 / np.maximum(x, 20.0)
    series = step * np.polyval([1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12], step**2)
    direct = gammaln(small) - (small - 0.5) * np.log(small) + small - LOG_2PI / 2
    return np.where(small < 20, direct, series)


def log_rising(x: Array | float, n: Array | float) -> Array:
    """log Γ(x + n) − log Γ(x)."""
    leading = (x - 0.5) * np.log1p(n / x) + n * (np.log(x + n) - 1)
    return leading + (stirling_error(x + n) - stirling_error(x))


def log_gamma_mass(shape: Array | float, rate: Array | float, x: Array | float) -> Array:
    """log of x times the Gamma(shape, rate) density at x, written round its peak."""
    gap = rate * x - shape
    near = np.abs(gap) < shape / 2
    log_ratio = np.where(
        near, np.log1p(near * gap / shape), np.log(rate) + np.log(x) - np.log(shape)
    )
    return (np.log(shape) - LOG_2PI) / 2 - stirling_error(shape) - (gap - shape * log_ratio)


def log_poisson(count: Array, exposure: Array, rate: Array | float) -> Array:
    """log Poisson(count; exposure · rate)."""
    if np.size(count) > 1000 and 0 <= np.min(count) <= np.max(count) < len(LOG_FACTORIALS):
        mean, whole = exposure * rate, np.asarray(count, np.intp)
        if np.array_equal(whole, count) and not ((mean < 1e-300) & (count > 0)).any():
            return count * np.log(np.maximum(mean, 1e-300)) - mean - LOG_FACTORIALS.take(whole)
    some = np.maximum(count, 1)
    mass = log_gamma_mass(some, np.where(count > 0, exposure, 1), rate) - np.log(some)
    return np.where(count > 0, mass, -exposure * rate)


def log_multinomial(counts: Array, shares: Array) -> Array:
    """Along the last axis. Multinomial counts are Poisson counts, given their sum."""
    n = counts.sum(axis=-1, keepdims=True)
    return log_poisson(counts, n, shares).sum(axis=-1) - log_poisson(n, n, 1.0)[..., 0]


def log_dirichlet(alpha: Array, shares: Array) -> Array:
    """log of the shares' product times their density. They are gammas, given their sum."""
    total = alpha.sum(axis=-1, keepdims=True)
    each = log_gamma_mass(alpha, total, shares)
    return each.sum(axis=-1) - log_gamma_mass(total, total, 1.0)[..., 0]
