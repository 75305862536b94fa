"""A scalar that follows one of several laws of one family, as when a position is summed out."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, ndtr

from ..inputs.arrays import Array
from ..numerics.linalg import blocks
from .base import Seed
from .elementwise import Elementwise

KNOTS = np.linspace(-5, 5, 1201)


class Mixture(Elementwise):
    """Entry k of `components`, with probability weights[k]."""

    def __init__(self, weights: Array, components: Elementwise) -> None:
        kept = weights > 1e-20 / len(weights)
        self.weights, self.event_shape = weights[kept] / weights[kept].sum(), ()
        self.components = components._entry((kept,))

    @property
    def name(self) -> str:
        return f"{self.components.name}Mixture"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"mean": self.mean, "sd": self.sd}

    @cached_property
    def mean(self) -> Array:
        return self.weights @ self.components.mean

    @cached_property
    def var(self) -> Array:
        if not np.isfinite(self.components.var).all():
            return np.array(np.inf)[()]
        return self.weights @ (self.components.var + (self.components.mean - self.mean) ** 2)

    def _call(self, method: str, *x: ArrayLike) -> Any:
        if method == "support":
            return self.components.support[0].min(), self.components.support[1].max()
        at = np.asarray(x[0], float)
        flat, found = at.ravel(), np.empty(at.size)
        for some in blocks(at.size, len(self.weights)):
            each = self.components._call(method, flat[some, None])
            if method in ("ppf", "isf"):
                found[some] = self._between(each.min(axis=1), each.max(axis=1), flat[some], method)
            elif method == "logpdf":
                found[some] = logsumexp(each, axis=1, b=self.weights)
            else:
                found[some] = (each @ self.weights).clip(max=1)
        return found.reshape(at.shape)[()]

    def _between(self, low: Array, high: Array, tail: Array, method: str) -> Array:
        """A quantile of the mixture lies between those of its components."""
        from scipy.optimize.elementwise import find_root

        mass = self.cdf if method == "ppf" else self.sf
        with np.errstate(all="ignore"):
            root = find_root(lambda x, p: mass(x) / p - 1, (low, high), args=(tail,)).x
            nearer = np.where(abs(mass(low) - tail) <= abs(mass(high) - tail), low, high)
        return np.where(np.isnan(root), nearer, root)

    def to_scores(self, x: Array) -> Array:
        """Many draws are read off a spline, if one is right to 1e-7 between its knots."""
        from scipy.interpolate import CubicSpline

        if np.size(x) > 4 * len(KNOTS):
            knots = np.unique(np.quantile(x, ndtr(KNOTS[::2])))
            middles = (knots[1:] + knots[:-1]) / 2
            z, exact = super().to_scores(knots)[:, 0], super().to_scores(middles)[:, 0]
            if len(knots) > 3 and np.isfinite(z).all():
                curve = CubicSpline(knots, z, extrapolate=False)
                trusted = np.append(np.abs(curve(middles) - exact) < 1e-7, False)
                found, doubtful = curve(x), ~trusted[np.searchsorted(knots, x) - 1]
                found[doubtful] = super().to_scores(x[doubtful])[:, 0]
                return found[..., None]
        return super().to_scores(x)

    def sample(self, size: int | tuple[int, ...] = (), seed: Seed = None) -> Array:
        rng = np.random.default_rng(seed)
        which = rng.choice(len(self.weights), size, p=self.weights)
        return self.components._entry((which,)).sample(seed=rng)
