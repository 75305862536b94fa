"""The Gaussian law of a mean given its variance or covariance, with its pivot."""

from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ..distributions import Conditional, Gaussian, Normal
from ..inputs.arrays import Array, Labels
from ..numerics.linalg import Root
from .normal import triangular_root


def rescaled(law: Gaussian, factor: float, mean: Array | None = None) -> Gaussian:
    """`law` with every sd multiplied by `factor`, and moved to `mean`."""
    root = Root(law.root.lower * factor, law.root.order, law.root.scale * factor)
    scaled = Gaussian.of_root(law.mean if mean is None else mean, root, law.labels)
    scaled.rounding = law.rounding * factor**2
    return scaled


def given_noise_var(unit: Gaussian) -> Conditional:
    """N(mean, noise_var · cov), where `unit` is the law at noise_var = 1."""
    centred = rescaled(unit, 1.0, np.zeros(unit.size))
    pivot, unpivot = partial(_unscaled, unit.mean), partial(_spread_out, unit.mean)
    return Conditional(partial(_scaled, unit), pivot, centred, unpivot)


def given_variance(loc: Any, count: Any) -> Conditional:
    """N(loc, variance / count), entry by entry."""
    pivot, unpivot = partial(_standardised, loc, count), partial(_restored, loc, count)
    return Conditional(partial(_normal, loc, count), pivot, Normal(np.zeros_like(loc), 1), unpivot)


def given_sigma(locs: Array, counts: Array, labels: Labels = None) -> Conditional:
    """N(locs[k], Sigma / counts[k]) for each k, in one vector. Sigma is shared, or one for each."""
    law, pivot = partial(_blocks, locs, counts, labels), partial(_whitened, locs, counts)
    return Conditional(
        law, pivot, Normal(np.zeros(locs.size), 1.0), partial(_coloured, locs, counts)
    )


def _scaled(unit: Gaussian, noise_var: float) -> Gaussian:
    return rescaled(unit, np.sqrt(noise_var))


def _unscaled(mean: Array, x: Array, noise_var: Array) -> Array:
    return (x - mean) / np.sqrt(noise_var)[..., None]


def _spread_out(mean: Array, u: Array, noise_var: Array) -> Array:
    return mean + u * np.sqrt(noise_var)[..., None]


def _normal(loc: Any, count: Any, variance: Array) -> Normal:
    return Normal(loc, np.sqrt(variance / count))


def _standardised(loc: Any, count: Any, x: Array, variance: Array) -> Array:
    return (x - loc) * np.sqrt(count / variance)


def _restored(loc: Any, count: Any, u: Array, variance: Array) -> Array:
    return loc + u * np.sqrt(variance / count)


def _blocks(locs: Array, counts: Array, labels: Labels, Sigma: Array) -> Gaussian:
    lower = block_diag(*np.linalg.cholesky(Sigma) / np.sqrt(counts)[:, None, None])
    return Gaussian.of_root(locs.ravel(), triangular_root(lower), labels)


def _whitened(locs: Array, counts: Array, x: Array, Sigma: Array) -> Array:
    batch = x.shape[: -1 if len(locs) == 1 else -2]
    lower = np.linalg.cholesky(Sigma).reshape(*batch, -1, *Sigma.shape[-2:])
    gaps = (x.reshape(*batch, *locs.shape) - locs) * np.sqrt(counts)[:, None]
    return np.linalg.solve(lower, gaps[..., None]).reshape(*batch, -1)


def _coloured(locs: Array, counts: Array, u: Array, Sigma: Array) -> Array:
    batch = u.shape[:-1]
    lower = np.linalg.cholesky(Sigma).reshape(*batch, -1, *Sigma.shape[-2:])
    gaps = (lower @ u.reshape(*batch, *locs.shape, 1))[..., 0]
    return locs + gaps / np.sqrt(counts)[:, None]
