"""Where to read a log density, and how the readings give the coefficients of its statistics."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from twinbayes.analytic.distributions import Array, Distribution, Elementwise

from ..density.probes import on_edge, one_at_a_time

#: The scores of an entry's probes. With its median they settle three statistics and test the fit.
NODES = np.array([-5.0, -1.2, 1.4, 5.0])
#: Probes that move every entry, to test that the entries are fitted rightly together.
TESTS = 2


class Design(ABC):
    """The first of the probes `xs` is the anchor. Coefficients are linear in the readings."""

    xs: Array

    @abstractmethod
    def solve(self, rises: Array) -> tuple[Array, Array]:
        """From each probe's reading less the anchor's: the coefficients, and what they miss."""


def _some_scores(count: int, size: int) -> Array:
    return 1.3 * np.random.default_rng(5).normal(size=(count, size))


class ByEntry(Design):
    """For independent entries. The coefficients are shaped (statistic, *entries)."""

    @staticmethod
    def ask(frame: Distribution) -> Array:
        assert isinstance(frame, Elementwise)
        scores = np.outer([0.03, *NODES], np.ones(frame.size))
        x = frame.from_scores(np.vstack([scores, _some_scores(TESTS, frame.size)]))
        anchor, inward = x[0], x[0] + (x[[0, 2, 2, 3, 3, 2, 3]] - x[0]) / 2
        x = np.where(np.isfinite(x) & ~on_edge(frame, x), x, inward)
        return np.concatenate([x[:1], one_at_a_time(anchor, x[1:-TESTS]), x[-TESTS:]])

    def __init__(self, xs: Array, statistics: Callable[[Array], list[Array]]) -> None:
        self.xs, size = xs, xs[0].size
        alone = xs[1:-TESTS].reshape(-1, size, size).diagonal(axis1=1, axis2=2)
        rows = np.concatenate([xs[:1], alone.reshape(-1, *xs.shape[1:]), xs[-TESTS:]])
        table = np.reshape(statistics(rows), (-1, len(rows), size)).T
        table = table[:, 1:] - table[:, :1]
        self._alone, self._together = table[:, :-TESTS], table[:, -TESTS:]
        self._inverse = _inverse(self._alone)

    def solve(self, rises: Array) -> tuple[Array, Array]:
        own = rises[1:-TESTS].reshape(-1, len(self._alone)).T
        found = np.matvec(self._inverse, own)
        alone = own - np.matvec(self._alone, found)
        together = rises[-TESTS:] - np.matvec(self._together, found).sum(axis=0)
        return found.T.reshape(len(found.T), *self.xs.shape[1:]), np.append(alone, together)


class Scattered(Design):
    """For any statistics: a few more random probes than there are of them."""

    @staticmethod
    def ask(frame: Distribution) -> Array:
        return frame.from_scores(_some_scores(frame.size + frame.size // 2 + 5, frame.n_scores))

    def __init__(self, xs: Array, statistics: Array) -> None:
        self.xs, self._table = xs, (statistics - statistics[0]).reshape(len(xs), -1)
        self._inverse = _inverse(self._table)

    def solve(self, rises: Array) -> tuple[Array, Array]:
        found = self._inverse @ rises
        return found, rises - self._table @ found


class Differences(Design):
    """For a quadratic in z, where x = xs[0] + axes · z: its slope, above minus its Hessian."""

    @staticmethod
    def ask(frame: Distribution) -> Array:
        axes, (i, j) = np.eye(frame.n_scores), np.triu_indices(frame.n_scores, 1)
        steps = [0 * axes[:1], axes, -axes, axes[i] + axes[j], _some_scores(TESTS, len(axes))]
        return frame.from_scores(2 * np.vstack(steps))

    def __init__(self, xs: Array) -> None:
        self.xs, steps = xs, (xs - xs[0]).reshape(len(xs), -1)
        self.axes = steps[1 : 1 + steps.shape[1]].T
        unit = np.abs(self.axes).max(axis=1, keepdims=True)
        self._tests = np.linalg.solve(self.axes / unit, steps[-TESTS:].T / unit).T

    def solve(self, rises: Array) -> tuple[Array, Array]:
        d, z = len(self.axes), self._tests
        (up, down), (i, j) = rises[1 : 1 + 2 * d].reshape(2, d), np.triu_indices(d, 1)
        slope, curvature = (up - down) / 2, np.diag(-up - down)
        curvature[i, j] = curvature[j, i] = up[i] + up[j] - rises[1 + 2 * d : -TESTS]
        expected = z @ slope - np.vecdot(z @ curvature, z) / 2
        return np.vstack([slope, curvature]), (rises[-TESTS:] - expected) / d


class Slopes(Differences):
    """The same from gradients, which take far fewer probes. The readings are those gradients."""

    @staticmethod
    def ask(frame: Distribution) -> Array:
        axes = np.eye(frame.n_scores)
        return frame.from_scores(2 * np.vstack([0 * axes[:1], axes, _some_scores(1, len(axes))]))

    def solve(self, rises: Array) -> tuple[Array, Array]:
        slopes = rises[1:].reshape(len(self.xs), -1) @ self.axes
        curvature = slopes[0] - slopes[1:-1]
        missed = slopes[-1] - slopes[0] + self._tests[-1] @ curvature
        return np.vstack([slopes[0], (curvature + curvature.T) / 2]), missed / len(slopes)


class Table(Design):
    """For independent discrete entries: each one's log weight at each of `values`."""

    def __init__(self, anchor: Array, values: Array) -> None:
        self.values, self.shape = values, anchor.shape
        rows = np.multiply.outer(values, np.ones(anchor.shape))
        self.xs = np.concatenate([anchor[None], one_at_a_time(anchor, rows)])

    def solve(self, rises: Array) -> tuple[Array, Array]:
        return np.moveaxis(rises[1:].reshape(-1, *self.shape), 0, -1), np.zeros(1)


def _inverse(table: Array) -> Array:
    if not np.isfinite(table).all():
        raise ValueError("a probe is outside the family's support")
    unit = np.abs(table).max(axis=-2, keepdims=True).clip(1e-300)
    return np.linalg.pinv(table / unit) / unit.mT
