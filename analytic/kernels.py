"""Covariance functions. Combine them with `+` and `*`.

`length_scale` is one number, or one for each input dimension, and `sd` is the function's prior
standard deviation. Below, r is the distance between two inputs in length scales.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from .inputs import arrays as check
from .inputs.arrays import Array
from .numerics.linalg import blocks

#: The values in a block of a matrix. A kernel holds several such blocks at once in the cache.
BLOCK = 16_000


class Kernel(ABC):
    @abstractmethod
    def between(self, a: Array, b: Array) -> Array:
        """k(a, b), for inputs that broadcast. Their first axis runs over the dimensions."""

    def __call__(self, X: ArrayLike, X_other: ArrayLike | None = None) -> Array:
        """The matrix of covariances between the rows of X and of X_other."""
        a = check.matrix("X", X)
        b = a if X_other is None else check.matrix("X_other", X_other, a.shape[1])
        check.require_dense("X", int(np.sqrt(len(a) * len(b))), copies=1)
        matrix, columns = np.empty((len(a), len(b))), np.ascontiguousarray(b.T)[:, None, :]
        for rows in blocks(len(a), len(b), BLOCK):
            matrix[rows] = self.between(a[rows].T[:, :, None], columns)
        return matrix

    def upper_triangle(self, X: Array) -> Array:
        """The half of the matrix that a Cholesky factorisation reads."""
        matrix, columns = np.zeros((len(X), len(X))), np.ascontiguousarray(X.T)[:, None, :]
        for rows in blocks(len(X), len(X), 2 * BLOCK):
            later = slice(rows.start, None)
            block = self.between(X[rows].T[:, :, None], columns[..., later])
            # Products of far smaller entries underflow, which makes a factorisation crawl.
            if block.min() < (tiny := 1e-40 * block.diagonal().min()):
                block = np.where(np.abs(block) < tiny, 0, block)
            matrix[rows, later] = block
        return matrix

    def diag(self, X: ArrayLike) -> Array:
        """The prior variance at each row of X."""
        a = check.matrix("X", X).T
        return self.between(a, a)

    def __add__(self, other: Kernel | float) -> Kernel:
        return Sum(self, _as_kernel(other))

    def __mul__(self, other: Kernel | float) -> Kernel:
        """A number multiplies the variance."""
        return Product(self, _as_kernel(other))

    __radd__, __rmul__ = __add__, __mul__


@dataclass(frozen=True, kw_only=True)
class _Simple(Kernel):
    sd: float = 1.0

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self)):
            value = getattr(self, name)
            if name in ("sd", "alpha") or (isinstance(value, float | int) and name != "centre"):
                value = check.positive_scalar(name, value, or_zero=name == "sd")
            else:
                array = check.vector(name, value)
                if name != "centre":
                    check.positive(name, array)
                value = tuple(array.tolist()) if np.ndim(value) else array.item()
            object.__setattr__(self, name, value)

    def _each(self, name: str, a: Array) -> Array:
        """A parameter's value in each input dimension."""
        value = np.ravel(getattr(self, name))
        if len(value) not in (1, len(a)):
            raise ValueError(f"{name} has {len(value)} entries, but X has {len(a)} columns")
        return value.repeat(len(a) // len(value))


@dataclass(frozen=True)
class _Stationary(_Simple):
    length_scale: ArrayLike = 1.0

    @abstractmethod
    def correlation(self, r2: Array) -> Array:
        """As a function of r²."""

    def between(self, a: Array, b: Array) -> Array:
        r2 = _squared_distances(a, b, self._each("length_scale", a))
        found = self.correlation(r2)
        found *= self.sd**2
        return found


class RBF(_Stationary):
    """sd² exp(−r²/2): infinitely smooth."""

    def correlation(self, r2: Array) -> Array:
        return np.exp(-0.5 * r2)


class Matern12(_Stationary):
    """sd² exp(−r): continuous, and nowhere differentiable."""

    def correlation(self, r2: Array) -> Array:
        return np.exp(-np.sqrt(r2))


class Matern32(_Stationary):
    """sd² (1 + √3 r) exp(−√3 r): once differentiable."""

    def correlation(self, r2: Array) -> Array:
        s = np.sqrt(3 * r2)
        return (1 + s) * np.exp(-s)


class Matern52(_Stationary):
    """sd² (1 + √5 r + 5r²/3) exp(−√5 r): twice differentiable."""

    def correlation(self, r2: Array) -> Array:
        s = np.sqrt(5 * r2)
        return (1 + s + 5 / 3 * r2) * np.exp(-s)


@dataclass(frozen=True)
class RationalQuadratic(_Stationary):
    """sd² (1 + r²/(2 alpha))^(−alpha): a mixture of RBFs of many length scales."""

    alpha: float = field(default=1.0, kw_only=True)

    def correlation(self, r2: Array) -> Array:
        return np.exp(-self.alpha * np.log1p(r2 / (2 * self.alpha)))


@dataclass(frozen=True)
class Periodic(_Simple):
    """sd² exp(−2 Σₖ sin²(π (aₖ − bₖ) / period) / length_scale²).

    This is scikit-learn's length scale. `pm.gp.cov.Periodic` needs half of it.
    """

    length_scale: ArrayLike = 1.0
    period: ArrayLike = field(default=1.0, kw_only=True)

    def between(self, a: Array, b: Array) -> Array:
        terms = zip(a, b, self._each("period", a), self._each("length_scale", a), strict=True)
        r2 = 0.0
        for u, v, period, scale in terms:
            # A sine for each input, in place of one for each pair.
            s, t = phase(u, period) / 2, phase(v, period) / 2
            r2 += ((np.sin(s) * np.cos(t) - np.cos(s) * np.sin(t)) * (1 / scale)) ** 2
        return self.sd**2 * np.exp(-2 * r2)


@dataclass(frozen=True, kw_only=True)
class Linear(_Simple):
    """sd² (a − centre)·(b − centre) / length_scale²: lines through `centre`."""

    centre: ArrayLike = 0.0
    length_scale: ArrayLike = 1.0

    def between(self, a: Array, b: Array) -> Array:
        terms = zip(a, b, self._each("centre", a), self._each("length_scale", a), strict=True)
        return self.sd**2 * np.asarray(sum((u - c) * (v - c) / s**2 for u, v, c, s in terms))


class Constant(_Simple):
    """sd²: an unknown level."""

    def between(self, a: Array, b: Array) -> Array:
        return np.full(np.broadcast_shapes(a.shape, b.shape)[1:], self.sd**2)


@dataclass(frozen=True)
class Sum(Kernel):
    left: Kernel
    right: Kernel

    def between(self, a: Array, b: Array) -> Array:
        return self.left.between(a, b) + self.right.between(a, b)


@dataclass(frozen=True)
class Product(Kernel):
    left: Kernel
    right: Kernel

    def between(self, a: Array, b: Array) -> Array:
        return self.left.between(a, b) * self.right.between(a, b)


def phase(x: Array, period: float) -> Array:
    """2π x / period, less whole turns. The remainder is exact, however large x is."""
    return np.fmod(x, period) * (2 * np.pi / period)


def _squared_distances(a: Array, b: Array, scales: Array) -> Array:
    """Subtracting first keeps the digits of inputs such as years or timestamps."""
    pairs = a.ndim == b.ndim == 3 and a.shape[2] == b.shape[1] == 1
    if pairs and len(a) > 1 and 1e-100 < scales.min() <= scales.max() < 1e100:
        from scipy.spatial.distance import cdist

        return cdist(a[..., 0].T, b[:, 0].T, "sqeuclidean", w=scales**-2.0)
    r2 = ((a[0] - b[0]) * (1 / scales[0])) ** 2
    for k in range(1, len(a)):
        r2 += ((a[k] - b[k]) * (1 / scales[k])) ** 2
    return r2


def _as_kernel(value: Kernel | float) -> Kernel:
    if isinstance(value, Real):
        return Constant(sd=check.positive_scalar("a kernel's factor", value, or_zero=True) ** 0.5)
    return require_kernel(value)


def require_kernel(kernel: object) -> Kernel:
    if not isinstance(kernel, Kernel):
        raise ValueError(
            f"kernel must come from twinbayes.analytic.kernels, but is a {type(kernel).__name__}. "
            "Each twin takes its own: pm.gp.cov objects are for the PyMC model."
        )
    return kernel
