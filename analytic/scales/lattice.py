"""Quadrature on a lattice that grows from the modes, and is refined until it resolves the density.

For a smooth density that dies out, the error of a plain sum falls exponentially with 1 / step. So
if the even and the odd nodes along an axis differ by δ, all of them together err by about δ².
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import gamma, logsumexp, ndtri

from ..inputs.arrays import Array
from .modes import Mode
from .target import Stretch, Target

type Index = NDArray[np.int64]

MAX_SCALES = 4
#: The lattice ends where the density is this many nats below its peak.
DEPTH = 16.0
#: The largest δ that is accepted.
ROUGHNESS = 0.01
#: Nodes on each side of the origin, so that four indices fit in one integer.
REACH = 2**14
#: The most cells in the box around the lattice, which conditional laws tabulate.
MAX_CELLS = 3e7


@dataclass(frozen=True, eq=False)
class Lattice:
    """Node i is at t = origin + step · index[i], where the log density is heights[i]."""

    stretch: Stretch
    origin: Array
    step: Array
    index: Index
    heights: Array

    @property
    def t(self) -> Array:
        return self.origin + self.step * self.index

    @property
    def log_masses(self) -> Array:
        return self.heights + np.log(self.step).sum()

    def roughness(self) -> Array:
        """δ for each axis, summed in size over the lines along it, so that none cancel."""
        weights, found = np.exp(self.heights - logsumexp(self.heights)), []
        for k, column in enumerate(self.index.T):
            line = np.unique(_keys(np.delete(self.index, k, axis=1)), return_inverse=True)[1]
            found.append(np.abs(np.bincount(line, weights * (1 - 2 * (column % 2)))).sum())
        return np.array(found)

    def table(self, axes: list[int]) -> Array:
        """The log mass in each cell of these axes, summed over the others, and never −inf."""
        index = self.index[:, axes]
        mass = np.zeros(np.ptp(index, axis=0) + 1)
        np.add.at(mass, tuple(index.T), np.exp(self.heights - self.heights.max()))
        return np.log(np.maximum(mass, np.exp(-DEPTH - 8)))

    @cached_property
    def _chain(self) -> list[Array]:
        return [self.table(list(range(k + 1))) for k in range(len(self.step))]

    def marginal(self, k: int) -> tuple[Array, Array]:
        """Logs of scale k, and their normal scores."""
        u, z = self._scores(k, self.table([k])[None], 64)
        return u, z[0]

    def conditional(self, earlier: Array) -> tuple[Array, Array]:
        """The same for the next scale, with a row of scores for each row of earlier log scales."""
        k = earlier.shape[1]
        table = self._chain[k]
        place = (self.stretch[:k].inverse(earlier) - self.origin[:k]) / self.step[:k]
        corners, weights = np.zeros((len(earlier), 1), int), np.ones((len(earlier), 1))
        for along, size in zip(place.T, table.shape, strict=False):
            index, own = _stencil(along, size, 4)
            corners = (corners[..., None] * size + index[:, None]).reshape(len(earlier), -1)
            weights = (weights[..., None] * own[:, None]).reshape(len(earlier), -1)
        return self._scores(k, np.vecmat(weights, table.reshape(-1, table.shape[-1])[corners]), 6)

    def _scores(self, k: int, rows: Array, fineness: int) -> tuple[Array, Array]:
        """Interpolate log masses to the middles of finer cells, and sum each tail from its end."""
        edges, spread = _finer(rows.shape[1], fineness)
        fine = rows @ spread
        mass = np.exp(np.maximum(fine - fine.max(axis=1, keepdims=True), -30))
        mass /= mass.sum(axis=1, keepdims=True)
        below, above = mass.cumsum(axis=1)[:, :-1], mass[:, ::-1].cumsum(axis=1)[:, -2::-1]
        z = ndtri(np.minimum(below, above)) * np.where(below < above, 1, -1)
        return self.stretch[k].logs(self.origin[k] + self.step[k] * edges[1:-1]), z


@lru_cache(maxsize=16)
def _finer(size: int, fineness: int) -> tuple[Array, Array]:
    """The edges of finer cells on an axis, and the matrix that interpolates to their middles."""
    edges = np.arange((size - 1) * fineness + 1) / fineness
    index, weights = _stencil((edges[1:] + edges[:-1]) / 2, size, 6)
    spread = np.zeros((size, len(index)))
    spread[index.T, np.arange(len(index))] = weights.T
    return edges, spread


def _stencil(place: Array, size: int, order: int) -> tuple[Index, Array]:
    """For each place on an axis, the nearest nodes and their Lagrange weights."""
    order, place = min(order, size), place.clip(0, size - 1)
    first = np.clip(place.astype(int) - (order - 1) // 2, 0, size - order)
    nodes = np.arange(order)
    others = (nodes[:, None] + nodes[1:]) % order
    weights = np.prod(((place - first)[:, None, None] - others) / (nodes[:, None] - others), axis=2)
    return first[:, None] + nodes, weights


def grow(target: Target, modes: list[Mode], stretch: Stretch, budget: int) -> Lattice | None:
    """None if an accurate lattice would take more than `budget` evaluations."""
    d, stop = len(target.priors), target.evaluations + budget
    if d > MAX_SCALES:
        return None
    seeds = stretch.inverse(np.array([mode.place for mode in modes]))
    slopes = np.exp(stretch.log_slope(seeds))
    sds = np.array([np.diag(mode.precision) ** -0.5 for mode in modes]) / slopes
    # A light mode may be resolved coarsely, since its error counts by its weight.
    lightness = np.array([modes[0].log_mass - mode.log_mass for mode in modes])
    step = np.minimum((0.75 * sds * (1 + lightness[:, None] / 8)).min(axis=0), 0.35)
    ball = (2 * np.pi * DEPTH) ** (d / 2) / gamma(d / 2 + 1)
    volume = ball / np.sqrt(np.linalg.det(modes[0].precision)) / slopes[0].prod()
    while 1.5 * volume / step.prod() < stop - target.evaluations:
        lattice = _flood(target, stretch, seeds, step, stop)
        if lattice is None or (rough := lattice.roughness()).max() <= ROUGHNESS:
            return lattice
        volume = len(lattice.index) * step.prod() / 1.5
        shrink = np.log(rough.clip(1e-9, 0.5)) / np.log(ROUGHNESS / 2)
        step = step * np.where(rough > ROUGHNESS / 2, shrink.clip(0.5, 0.9), 1)
    return None


def _flood(
    target: Target, stretch: Stretch, seeds: Array, step: Array, stop: int
) -> Lattice | None:
    """Visit the neighbours of every node that is high enough, wave after wave."""
    d, origin = len(step), seeds[0]
    moves = np.vstack([np.eye(d, dtype=int), -np.eye(d, dtype=int)])
    front = np.unique(np.rint((seeds - origin) / step).astype(int), axis=0)
    seen, waves, top = set(_keys(front).tolist()), [], -np.inf
    while len(front):
        if target.evaluations + len(front) > stop or np.abs(front).max() >= REACH - 1:
            return None
        heights = stretch.height(target, origin + step * front)
        waves.append((front, heights))
        top = max(top, heights.max())
        around = (front[heights > top - DEPTH, None] + moves).reshape(-1, d)
        keys, first = np.unique(_keys(around), return_index=True)
        front = around[first[[key not in seen for key in keys.tolist()]]] if len(keys) else around
        seen.update(keys.tolist())
    index, heights = (np.concatenate(part) for part in zip(*waves, strict=True))
    corner = index.min(axis=0)
    if np.prod(np.ptp(index, axis=0) + 1.0) > MAX_CELLS:
        return None
    return Lattice(stretch, origin + step * corner, step, index - corner, heights)


def _keys(index: Index) -> Index:
    return (index + REACH) @ (2 * REACH) ** np.arange(index.shape[1])
