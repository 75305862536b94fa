"""Laws of positive-definite matrices, through Bartlett's triangular factor. Any real df."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import multigammaln

from ..inputs import arrays as check
from ..inputs.arrays import Array
from ..numerics.linalg import Root
from .base import Distribution, Seed
from .elementwise import Elementwise, Gamma, InverseGamma


class _Bartlett(Distribution):
    """A matrix that is a function of a lower-triangular T with independent entries.

    Below the diagonal they are standard normal; on it, their squares are chi-squared.
    """

    #: The density has |X|^((sign · df − d − 1) / 2).
    sign: int

    def __init__(self, df: float, *, scale: ArrayLike) -> None:
        self.d = d = len(np.atleast_1d(np.asarray(scale)))
        self.df, self.scale = check.scalar("df", df), check.symmetric("scale", scale, d)
        if self.df <= d - 1:
            raise ValueError(f"df must exceed {d - 1} for a {d} × {d} matrix, but is {df}")
        if Root.of_cov(self.scale, "scale").rank < d:
            raise ValueError("scale is singular; it must be positive definite")
        self.event_shape, self.labels = (d, d), check.column_labels(scale)
        self.cholesky = np.linalg.cholesky(self.scale)
        self._squares = Gamma((self.df - np.arange(d)[:: self.sign]) / 2, rate=0.5)

    @classmethod
    def of_cholesky(cls, df: float, lower: Array, labels: check.Labels = None) -> Self:
        """From the scale's factor, which holds directions too thin for the matrix itself."""
        law = cls(df, scale=np.eye(len(lower)))
        law.scale, law.cholesky, law.labels = lower @ lower.T, lower, labels
        return law

    @abstractmethod
    def _to_triangle(self, lower: Array) -> Array:
        """T, from the Cholesky factor of a draw."""

    @abstractmethod
    def _from_triangle(self, T: Array) -> Array: ...

    @property
    def parameters(self) -> dict[str, Any]:
        return {"df": self.df, "scale": self.scale}

    @property
    def n_scores(self) -> int:
        return self.d * (self.d + 1) // 2

    @property
    def var(self) -> Array:
        return np.diag(self.cov).reshape(self.event_shape)

    def _entry(self, index: tuple[Any, ...]) -> Elementwise:
        if index[0] != index[1]:
            return super()._entry(index)
        if self.sign > 0:
            return Gamma(self.df / 2, rate=0.5 / self.scale[index])
        return InverseGamma((self.df - self.d + 1) / 2, scale=self.scale[index] / 2)

    def _crossed(self) -> Array:
        """scale[i, k] scale[j, l] + scale[i, l] scale[j, k], as a (ij, kl) matrix."""
        pairs = np.einsum("ik,jl->ijkl", self.scale, self.scale)
        return (pairs + pairs.swapaxes(2, 3)).reshape(self.size, self.size)

    def _factor(self, x: Array) -> tuple[Array, Any]:
        """Cholesky factors, and which of the matrices have one."""
        sd = np.sqrt(np.abs(np.diagonal(x, axis1=-2, axis2=-1))).clip(np.finfo(float).tiny ** 0.5)
        corr = x / sd[..., None] / sd[..., None, :]
        valid = (np.abs(corr - corr.mT) < 1e-5).all(axis=(-2, -1))
        values, vectors = np.linalg.eigh(corr)
        valid &= values[..., 0] > -1e-12
        # QR of the eigen-factor never fails, as Cholesky does on a draw singular to rounding.
        upper = np.linalg.qr((vectors * np.sqrt(values.clip(1e-17))[..., None, :]).mT, mode="r")
        signs = np.sign(np.diagonal(upper, axis1=-2, axis2=-1))
        return sd[..., None] * upper.mT * signs[..., None, :], valid

    def logpdf(self, x: ArrayLike) -> Array:
        lower, valid = self._factor(self._events(x))
        d, df = self.d, self.df
        log_det = 2 * np.log(np.diagonal(lower, axis1=-2, axis2=-1)).sum(axis=-1)
        constant = self.sign * df * np.log(np.diag(self.cholesky)).sum() + df * d / 2 * np.log(2)
        trace = (self._to_triangle(lower) ** 2).sum(axis=(-2, -1))
        value = ((self.sign * df - d - 1) * log_det - trace) / 2 - constant
        return np.where(valid, value - multigammaln(df / 2, d), -np.inf)[()]

    def to_scores(self, x: Array) -> Array:
        lower, valid = self._factor(x)
        T = self._to_triangle(lower)
        diagonal = self._squares.to_scores(np.diagonal(T, axis1=-2, axis2=-1) ** 2)
        z = np.concatenate([diagonal, T[..., *np.tril_indices(self.d, -1)]], axis=-1)
        return np.where(valid[..., None], z, np.inf)

    def from_scores(self, z: Array) -> Array:
        return self._assemble(self._squares.from_scores(z[..., : self.d]), z[..., self.d :])

    def sample(self, size: int | tuple[int, ...] = (), seed: Seed = None) -> Array:
        rng = np.random.default_rng(seed)
        squares = self._squares.sample(size, rng)
        below = rng.standard_normal((*squares.shape[:-1], self.n_scores - self.d))
        return self._assemble(squares, below)

    def _assemble(self, squares: Array, below: Array) -> Array:
        T = np.zeros(squares.shape[:-1] + self.event_shape)
        T[..., *np.diag_indices(self.d)] = np.sqrt(squares)
        T[..., *np.tril_indices(self.d, -1)] = below
        lower = self._from_triangle(T)
        return lower @ lower.mT


class Wishart(_Bartlett):
    """Density ∝ |X|^((df − d − 1)/2) exp(−tr(scale⁻¹ X) / 2)."""

    sign = 1

    @property
    def mean(self) -> Array:
        return self.df * self.scale

    @property
    def cov(self) -> Array:
        return self.df * self._crossed()

    def _to_triangle(self, lower: Array) -> Array:
        return np.linalg.solve(self.cholesky, lower)

    def _from_triangle(self, T: Array) -> Array:
        return self.cholesky @ T


class InverseWishart(_Bartlett):
    """Density ∝ |X|^(−(df + d + 1)/2) exp(−tr(scale X⁻¹) / 2)."""

    sign = -1

    @property
    def mean(self) -> Array:
        spare = self.df - self.d - 1
        return self.scale / spare if spare > 0 else np.full(self.event_shape, np.inf)

    @property
    def cov(self) -> Array:
        k = self.df - self.d
        if k <= 3:
            return np.full((self.size, self.size), np.inf)
        outer = np.outer(self.scale, self.scale)
        return (2 * outer + (k - 1) * self._crossed()) / (k * (k - 1) ** 2 * (k - 3))

    def _to_triangle(self, lower: Array) -> Array:
        return np.linalg.solve(lower, self.cholesky)

    def _from_triangle(self, T: Array) -> Array:
        return np.linalg.solve(T.mT, self.cholesky.T).mT
