"""How far the draws' own last digits move whatever is computed from them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from twinbayes.analytic.distributions import Array

#: (chain, draw, ...) arrays, by name.
type Draws = dict[str, Array]
type Rows = NDArray[np.intp]

#: The number of draws that are nudged.
SOME = 256
#: No normal score is larger: the chance beyond it underflows.
LARGEST_SCORE = 38


def finite_scores(z: Array) -> Array:
    """Finite scores for the draws outside the support."""
    return np.nan_to_num(z, posinf=LARGEST_SCORE, neginf=-LARGEST_SCORE)


@dataclass(frozen=True, eq=False)
class Computation:
    """A computation that goes draw by draw. Rows count through the chains, laid end to end."""

    draws: Draws
    compute: Callable[[Draws], Array]

    @property
    def count(self) -> int:
        return int(np.prod(next(iter(self.draws.values())).shape[:2]))

    @property
    def typical(self) -> Rows:
        return np.linspace(0, self.count - 1, min(SOME, self.count)).astype(np.intp)

    @property
    def is_single_precision(self) -> bool:
        return any(x.dtype.kind == "f" and x.itemsize < 8 for x in self.draws.values())

    def at(self, rows: Rows) -> Array:
        return self.compute(_widened(self._take(rows)))[0]

    def nudged(self, rows: Rows, pairs: int = 1, ulps: float = 1) -> Iterator[Array]:
        """The results when each number moves by its last digit, or by `ulps` of a float64's.

        Each further pair of opposite nudges takes new directions, and half a digit more.
        """
        some = self._take(rows)
        patterns = np.random.default_rng(0).integers(2**64, size=pairs, dtype=np.uint64)
        for k, pattern in enumerate(patterns):
            steps = {name: _step(x, pattern, ulps, 1 + k / 2) for name, x in some.items()}
            for side in (1, -1):
                # A parent on the edge of its range can be nudged to where the law refuses it.
                with suppress(ValueError), np.errstate(all="ignore"):
                    moved = {name: x + side * steps[name] for name, x in some.items()}
                    yield self.compute(moved)[0]

    def moves(self, rows: Rows, ulps: float = 1) -> tuple[Array, Array]:
        """The results, and how far a nudge moves each without leaving the support."""
        start = finite_scores(self.at(rows))
        moves = np.zeros_like(start)
        for moved in self.nudged(rows, ulps=ulps):
            moves = np.maximum(moves, np.where(np.isfinite(moved), np.abs(moved - start), 0))
        return start, moves

    def noise(self, ulps: float = 1) -> Array:
        """The root mean square of each result's moves."""
        return np.sqrt(np.mean(self.moves(self.typical, ulps)[1] ** 2, axis=0))

    def _take(self, rows: Rows) -> Draws:
        return {name: x[np.divmod(rows, x.shape[1])][None] for name, x in self.draws.items()}


@dataclass(frozen=True, eq=False)
class Derived:
    """(chain, draw, ...) values, and the computation that made them."""

    values: Array
    computation: Computation

    @classmethod
    def of(cls, draws: Draws, compute: Callable[[Draws], Array]) -> Derived:
        return cls(compute(_widened(draws)), Computation(draws, compute))

    def map(self, step: Callable[[Array], Array]) -> Derived:
        before = self.computation.compute
        return Derived(
            step(self.values), Computation(self.computation.draws, lambda d: step(before(d)))
        )

    def columns(self, index: slice | NDArray[np.bool_]) -> Derived:
        everything = not isinstance(index, slice) and index.all()
        return self if everything else self.map(lambda x: x[..., index])


@dataclass(frozen=True, eq=False)
class DrawRounding:
    """How far the draws' last digits may move a mean, log sd, share or correlation of scores.

    The `extreme` rows are nudged too: near the edge of a support, a few draws move a long way.
    """

    computation: Computation
    extreme: Rows

    @cached_property
    def size(self) -> Array:
        typical = np.setdiff1d(self.computation.typical, self.extreme)
        z, moves = self.computation.moves(np.concatenate([typical, self.extreme]))
        effects = moves * np.maximum(np.abs(z) + moves / 2, 1)
        usual, rare = np.split(effects, [len(typical)])
        return (
            usual.sum(axis=0) / len(self.computation.typical)
            + rare.sum(axis=0) / self.computation.count
        )


def _widened(draws: Draws) -> Draws:
    """In double precision, so that the check adds no rounding of its own."""
    return {k: x.astype(float, copy=False) if x.dtype.kind == "f" else x for k, x in draws.items()}


def _step(x: Array, pattern: np.uint64, ulps: float, digits: float) -> Array:
    """Up or down by a hash of the value, so that a symmetric matrix stays symmetric."""
    if x.dtype.kind != "f":
        return np.zeros(x.shape, int)
    wide = x.astype(float)
    size = digits * np.maximum(np.spacing(np.abs(x)), ulps * np.spacing(np.abs(wide)))
    bits = wide.view(np.uint64)
    hashed = (bits ^ (bits >> np.uint64(29))) * (pattern | np.uint64(1))
    return np.where(hashed >> np.uint64(63), size, -size)
