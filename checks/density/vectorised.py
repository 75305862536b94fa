"""The terms of a log density at many points in one pass."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.replace import vectorize_graph

from twinbayes.analytic.distributions import Array

from ..claims import Point
from ..interpreter import Interpreter, interpreted

#: Like a point, with one more axis in front. Its length is 1 where all the points agree.
type Points = dict[str, Array]

#: Vectorising a graph costs about as much as running it this many times.
WORTHWHILE = 200
#: No array in one pass has more numbers than this, and a graph with larger ones runs as it is.
PASS_SIZE, LARGE = 400_000, 20_000


def only(point: Point) -> Points:
    return {name: np.asarray(value)[None] for name, value in point.items()}


def count(points: Points) -> int:
    return np.broadcast_shapes(*((len(values),) for values in points.values()))[0]


def rows(points: Points, which: slice | np.ndarray) -> Points:
    return {name: x if len(x) == 1 else x[which] for name, x in points.items()}


def each(points: Points) -> Iterator[Point]:
    for k in range(count(points)):
        yield {name: x[k % len(x), ...] for name, x in points.items()}


def crossed(first: Points, second: Points) -> Points:
    """Each of the first with each of the second in turn, whose values prevail."""
    m, n = count(first), count(second)
    kept = {name: x for name, x in first.items() if name not in second}
    return rows(kept, np.arange(m).repeat(n)) | rows(second, np.tile(np.arange(n), m))


class Vectorised:
    """Loops over `one` until a vectorised graph would repay its cost, and wherever it fails."""

    def __init__(
        self, symbols: dict[str, Any], terms: list[Any], one: Callable[[Point], list[Array]]
    ) -> None:
        self.symbols, self.terms, self.one = symbols, terms, one
        self._spent, self._tried, self._width = 0, False, 0
        self._many: Interpreter | None = None

    def __call__(self, points: Points, replica: int) -> Array:
        self._spent += (total := count(points))
        if total < 4:
            return self._loop(points)
        if self._spent > WORTHWHILE and not self._tried and not replica:
            self._vectorise(rows(points, slice(3)))
        if self._many is None:
            return self._loop(points)
        parts = (rows(points, slice(k, k + self._width)) for k in range(0, total, self._width))
        return np.vstack([self._pass(part, replica) for part in parts])

    def _loop(self, points: Points) -> Array:
        sums = [[np.add.reduce(term, None, float) for term in self.one(p)] for p in each(points)]
        return np.reshape(sums, (-1, len(self.terms)))

    def _arguments(self, points: Points) -> list[Array]:
        total = count(points)
        return [
            np.broadcast_to(np.asarray(points[name], x.dtype), (total, *points[name].shape[1:]))
            for name, x in self.symbols.items()
        ]

    def _pass(self, points: Points, replica: int) -> Array:
        assert self._many is not None
        found = np.empty((count(points), len(self.terms)))
        try:
            with np.errstate(all="ignore"):
                for k, sums in enumerate(self._many(self._arguments(points), replica)):
                    found[:, k] = sums
        except ArithmeticError, AssertionError, IndexError, ValueError:  # at one of the points
            return self._loop(points)
        return found

    def _vectorise(self, points: Points) -> None:
        if not np.isfinite(looped := self._loop(points)).any():
            return
        self._tried, symbols = True, list(self.symbols.values())
        try:
            single = Interpreter(symbols, [term.sum(dtype="float64") for term in self.terms])
            with np.errstate(all="ignore"):
                size = single.largest([x[0, ...] for x in self._arguments(points)])
            if size > LARGE:
                return
            stacks = {x: pt.tensor(dtype=x.dtype, shape=(None, *x.type.shape)) for x in symbols}
            with interpreted():
                outputs = vectorize_graph(single.outputs, stacks)
            self._many = Interpreter(list(stacks.values()), outputs, rewrite=False)
            self._width = PASS_SIZE // size
            same = np.allclose(self._pass(points, 0), looped, 1e-9, 1e-9, equal_nan=True)
        except Exception:  # PyTensor cannot vectorise every operation, and says so in many ways
            same = False
        if not same:
            self._many = None
