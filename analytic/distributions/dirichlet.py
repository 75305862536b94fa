"""The Dirichlet law of shares that sum to one."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlogy

from ..inputs.arrays import Array, Labels, positive, row_labels
from .base import Distribution, Seed
from .elementwise import Beta


class Dirichlet(Distribution):
    """Density ∝ Π xₖ^(alphaₖ − 1). The rows of a matrix `alpha` are independent."""

    def __init__(self, alpha: ArrayLike, *, labels: Labels = None) -> None:
        self.alpha = positive("alpha", alpha)
        if self.alpha.ndim == 0 or self.alpha.shape[-1] < 2:
            raise ValueError(f"alpha needs two or more entries, but has shape {self.alpha.shape}")
        self.event_shape = self.alpha.shape
        self.labels = (labels or row_labels(alpha)) if self.alpha.ndim == 1 else None
        self._total = self.alpha.sum(axis=-1, keepdims=True)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"alpha": self.alpha}

    @property
    def mean(self) -> Array:
        return self.alpha / self._total

    @property
    def var(self) -> Array:
        return self.mean * self._others / self._total / (self._total + 1)

    @property
    def cov(self) -> Array:
        share = (self.mean / np.sqrt(self._total + 1)).ravel()
        row = np.arange(self.size) // self.event_shape[-1]
        cov = -np.outer(share, share) * (row == row[:, None])
        np.fill_diagonal(cov, self.var.ravel())
        return cov

    @property
    def _others(self) -> Array:
        """Summed afresh, as total − alpha cancels when one entry dominates."""
        return _after(self.alpha) + _after(self.alpha[..., ::-1])[..., ::-1]

    @property
    def marginals(self) -> Beta:
        return Beta(self.alpha, self._others)

    @property
    def n_scores(self) -> int:
        return self.size - self._total.size

    def logpdf(self, x: ArrayLike) -> Array:
        shares = self._events(x)
        terms = xlogy(self.alpha - 1, shares.clip(0)) - gammaln(self.alpha)
        rows = terms.sum(axis=-1) + gammaln(self._total[..., 0])
        rows = np.where(_on_simplex(shares), rows, -np.inf)
        return rows.sum(axis=tuple(range(1 - self.alpha.ndim, 0)))

    def to_scores(self, x: Array) -> Array:
        """Each share takes a Beta fraction of what the earlier ones left."""
        own, later = x[..., :-1], _after(x)[..., :-1]
        left = np.maximum(own + later, np.finfo(float).tiny)
        taken, kept = self._sticks()
        # A fraction near one has lost its digits, so its complement is used.
        small = (own < later).reshape(*x.shape[: -self.alpha.ndim], -1)
        z = np.where(small, taken.to_scores(own / left), -kept.to_scores(later / left))
        valid = _on_simplex(x).reshape(*z.shape[:-1], -1).all(axis=-1, keepdims=True)
        return np.where(valid, z, np.inf)

    def from_scores(self, z: Array) -> Array:
        taken, kept = self._sticks()
        fraction = taken.from_scores(z)
        one = np.ones_like(fraction[..., :1])
        left = np.concatenate([one, np.cumprod(kept.from_scores(-z), axis=-1)], axis=-1)
        return left * np.concatenate([fraction, one], axis=-1)

    def sample(self, size: int | tuple[int, ...] = (), seed: Seed = None) -> Array:
        """Directly, as inverting the CDFs is far slower."""
        rng, batch = np.random.default_rng(seed), tuple(np.atleast_1d(size).astype(int))
        rows = [rng.dirichlet(row, batch) for row in self.alpha.reshape(-1, self.alpha.shape[-1])]
        return np.stack(rows, axis=-2).reshape(batch + self.event_shape)

    def _sticks(self) -> tuple[Beta, Beta]:
        own, later = self.alpha[..., :-1], _after(self.alpha)[..., :-1]
        return Beta(own, later), Beta(later, own)


def _after(x: Array) -> Array:
    """For each entry, the sum of the later ones."""
    sums = np.zeros_like(x)
    sums[..., :-1] = np.cumsum(x[..., :0:-1], axis=-1)[..., ::-1]
    return sums


def _on_simplex(x: Array) -> Any:
    # Stan saves six digits, and JAX computes in single precision.
    return (x >= 0).all(axis=-1) & (np.abs(x.sum(axis=-1) - 1) < 1e-5)
