"""Gaussians over (time, entry) tables, whose dense covariance is formed only on request."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..inputs.arrays import Array, require_dense
from ..numerics.linalg import EPS, LOG_2PI, Root
from .base import Distribution
from .elementwise import Normal
from .gaussian import Gaussian


class GaussianTable(Distribution):
    """`factor()` is (time, entry, sources): how each value loads on independent normals."""

    is_gaussian = True

    def __init__(self, mean: Array, var: Array, factor: Callable[[], Array]) -> None:
        self._mean, self._var, self._factor, self.event_shape = mean, var, factor, mean.shape

    @property
    def name(self) -> str:
        return "Gaussian"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"mean": self.mean, "sd": self.sd}

    @property
    def mean(self) -> Array:
        return self._mean

    @property
    def var(self) -> Array:
        return self._var

    @property
    def marginals(self) -> Normal:
        return Normal(self.mean, self.sd)

    @property
    def factor(self) -> Array:
        """F with cov = F Fᵀ, in flattened order."""
        require_dense("the covariance", self.size, copies=4)
        factor = self._factor()
        return factor.reshape(self.size, factor.shape[-1])

    @cached_property
    def cov(self) -> Array:
        factor = self.factor
        return factor @ factor.T

    @cached_property
    def flat(self) -> Gaussian:
        """The same law over the flattened table, with dense matrices."""
        return Gaussian.of_root(self.mean.ravel(), Root.of_factor(self.factor))

    @property
    def n_scores(self) -> int:
        return self.flat.rank

    def logpdf(self, x: ArrayLike) -> Array:
        tables = self._events(x)
        return self.flat.logpdf(tables.reshape(*tables.shape[:-2], self.size))

    def to_scores(self, x: Array) -> Array:
        return self.flat.to_scores(x.reshape(*x.shape[:-2], self.size))

    def from_scores(self, z: Array) -> Array:
        return self.flat.from_scores(z).reshape(z.shape[:-1] + self.event_shape)


class BackwardRecursion(NamedTuple):
    """xₜ = meanₜ + Fₜ zₜ and zₜ = Jₜ zₜ₊₁ + Nₜ vₜ, for independent standard normal vₜ.

    Steps with equal matrices share a slot. Step t's holds Fₜ, [Jₜ₋₁ Nₜ₋₁] and the lengths of
    zₜ and vₜ₋₁. The last z is its own v.
    """

    slots: NDArray[np.int64]
    factors: Array
    links: Array
    ranks: NDArray[np.int64]

    def step(self, t: int) -> tuple[Array, Array, Array]:
        """Fₜ, Jₜ and Nₜ."""
        rank = self.ranks[self.slots[t], 0]
        F = self.factors[self.slots[t], :, :rank]
        if t == len(self.slots) - 1:
            return F, np.zeros((rank, 0)), np.eye(rank)
        link, (later, fresh) = self.links[self.slots[t + 1], :rank], self.ranks[self.slots[t + 1]]
        return F, link[:, :later], link[:, later : later + fresh]

    def backwards(self) -> Iterator[tuple[int, Array, Array, Array]]:
        return ((t, *self.step(t)) for t in reversed(range(len(self.slots))))


class Solution(Protocol):
    """A path's parts, each of which may wait until it is read."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def mean(self) -> Array: ...

    @property
    def var(self) -> Array: ...

    @property
    def recursion(self) -> BackwardRecursion: ...


class GaussianPath(GaussianTable):
    """A Gauss–Markov process. Its scores are the recursion's v; all but `cov` is linear in time."""

    def __init__(self, solution: Solution) -> None:
        self._solution, self._factor, self.event_shape = solution, self._loadings, solution.shape

    @property
    def mean(self) -> Array:
        return self._solution.mean

    @property
    def var(self) -> Array:
        return self._solution.var

    @property
    def _recursion(self) -> BackwardRecursion:
        return self._solution.recursion

    def _loadings(self) -> Array:
        return self._deviations(np.eye(self.n_scores))

    @cached_property
    def _edges(self) -> NDArray[np.int64]:
        """Where each step's scores begin."""
        ranks = self._recursion.ranks[self._recursion.slots]
        return np.cumsum(np.concatenate([[0], ranks[1:, 1], ranks[-1:, 0]]))

    @property
    def n_scores(self) -> int:
        return int(self._edges[-1])

    @cached_property
    def step_factors(self) -> Array:
        """For each step, F with F Fᵀ the covariance of that step's entries."""
        steps, k = self.event_shape
        factors, Z = np.zeros((steps, k, k)), np.zeros((0, 0))
        for t, F, J, N in self._recursion.backwards():
            Z = np.linalg.qr(np.hstack([J @ Z, N]).T, mode="r").T
            factors[t, :, : Z.shape[1]] = F @ Z
        return factors

    @property
    def step_cov(self) -> Array:
        """(time, entry, entry)."""
        return self.step_factors @ self.step_factors.mT

    def from_scores(self, z: Array) -> Array:
        columns = np.ascontiguousarray(z.reshape(int(np.prod(z.shape[:-1])), self.n_scores).T)
        deviations = np.moveaxis(self._deviations(columns), -1, 0)
        return (self.mean + deviations).reshape(z.shape[:-1] + self.event_shape)

    def _deviations(self, v: Array) -> Array:
        """(score, draw) to (time, entry, draw)."""
        deviations, z = np.empty((*self.event_shape, v.shape[1])), v[:0]
        for t, F, J, N in self._recursion.backwards():
            z = J @ z + N @ v[self._edges[t] : self._edges[t + 1]]
            deviations[t] = F @ z
        return deviations

    def to_scores(self, x: Array) -> Array:
        """By least squares: dividing by F would blow up rounding along a state that decays."""
        gaps = np.moveaxis(x.reshape(-1, *self.event_shape) - self.mean, 0, -1)
        v = np.empty((self.n_scores, gaps.shape[-1]))
        carried, z = v[:0], v[:0]
        for t, (Q, R) in enumerate(self._weighted):
            rotated = Q.T @ np.vstack([carried, gaps[t] * self._weights[t, :, None]])
            v[self._edges[t] : self._edges[t + 1]], carried = np.split(rotated, [len(R)])
        for t, _, J, N in self._recursion.backwards():
            R, own = self._weighted[t][1], v[self._edges[t] : self._edges[t + 1]]
            own[:] = np.linalg.inv(R[:, : len(R)]) @ (own - R[:, len(R) :] @ z)
            z = J @ z + N @ own
        if self.n_scores < self.size:
            slack = 1e-6 * self.sd + 1e4 * EPS * (np.abs(self.mean) + self.sd).max(axis=0)
            v[:, (np.abs(self._deviations(v) - gaps) > slack[..., None]).any(axis=(0, 1))] = np.inf
        return v.T.reshape(*x.shape[:-2], self.n_scores)

    def logpdf(self, x: ArrayLike) -> Array:
        """On the support, if the law is singular, as for `Gaussian`."""
        squares = np.sum(self.to_scores(self._events(x)) ** 2, axis=-1)
        return -0.5 * (squares + self.n_scores * LOG_2PI) - self._log_volume

    @cached_property
    def _weights(self) -> Array:
        """One over the size of each entry's rounding, roughly; zero for a known entry."""
        size = self.sd + 1e-6 * np.abs(self.mean)
        return np.divide(1, size, out=np.zeros(size.shape), where=self.sd > 0)

    @cached_property
    def _weighted(self) -> list[tuple[Array, Array]]:
        return list(self._eliminate(self._weights))

    @cached_property
    def _log_volume(self) -> float:
        """log |Mᵀ M| / 2, where M takes the scores to the path."""
        regular = self.n_scores == self.size
        parts = self._weighted if regular else self._eliminate(np.ones(self.event_shape))
        total = sum(np.log(np.abs(np.diag(R))).sum() for _, R in parts)
        return float(total - (np.log(self._weights).sum() if regular else 0))

    def _eliminate(self, weights: Array) -> Iterator[tuple[Array, Array]]:
        """The QR factorisation of weights · M, one step at a time: rows for (vₜ, zₜ₊₁)."""
        carried = np.zeros((0, self._recursion.step(0)[0].shape[1]))
        for t, weight in enumerate(weights):
            F, J, N = self._recursion.step(t)
            Q, R = np.linalg.qr(np.vstack([carried, weight[:, None] * F]) @ np.hstack([N, J]))
            carried = R[N.shape[1] :, N.shape[1] :]
            yield Q, R[: N.shape[1]]
