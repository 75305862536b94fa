"""Where a claimed law is compared with the model: near its centre, in its tails and beyond."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from twinbayes.analytic.distributions import Array, Distribution, Elementwise

from .rounding import EPS, SLACK

#: A claim has no mass that matters beyond this score: 4e-11 of it.
TAIL = 6.5
#: The base's scores. At zero, a density is apt to have a pole or a kink.
BASE = 0.03
#: Entries are moved one at a time up to this many, and in this many groups beyond.
GROUPS = 12
#: Each score is probed in this many parts of equal mass, so no gap of two parts goes unseen.
STRATA = 50


@dataclass(frozen=True)
class Probes:
    x: Array
    #: The squared length of each one's scores, and the largest of them. NaN where not known.
    #: The largest is infinite for a probe that was put beyond an edge.
    squares: Array
    reach: Array
    #: The largest allowance among the scores that each one moves.
    allowance: Array

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))


class ProbeDesign:
    """The probes for one law. `allowances` has a number for each score, and `eps` is the precision
    of the model's variable."""

    def __init__(self, law: Distribution, allowances: Array, eps: float) -> None:
        self.eps = eps
        self.law, self.allowances, self.size = law, allowances, law.n_scores
        self.base = law.from_scores(np.full(self.size, BASE))
        self._rng = np.random.default_rng(3)

    def at(self, steps: Array) -> Probes:
        """The base, with its scores moved by these steps."""
        law, x = self.law, self.law.from_scores(BASE + steps)
        if isinstance(law, Elementwise):  # one entry on an edge would waste the whole probe
            if self.eps > EPS:  # the model would round these across the edge
                low, high = (edge.clip(-1e300, 1e300) for edge in law.support)
                x = x.clip(low + 2 * self.eps * np.abs(low), high - 2 * self.eps * np.abs(high))
            x = np.where(on_edge(law, x), x + np.sign(self.base - x) * SLACK * np.abs(x), x)
            x = np.where(np.isfinite(x) & ~on_edge(law, x), x, self.base)
        allowance = np.where(steps != 0, self.allowances, 0).max(axis=1)
        return Probes(self._finite(x), np.sum(steps**2, axis=1), abs(steps).max(axis=1), allowance)

    def _elsewhere(self, x: Array, allowance: Array | float, reach: float = np.nan) -> Probes:
        squares, reaches = np.full(len(x), np.nan), np.full(len(x), reach)
        return Probes(self._finite(x), squares, reaches, np.broadcast_to(allowance, len(x)))

    def _finite(self, x: Array) -> Array:
        finite = np.isfinite(x).all(axis=tuple(range(1, x.ndim)), keepdims=True)
        return np.where(finite, x, self.base)

    def line(self) -> Probes:
        """Close enough together that their fourth differences are pure rounding."""
        direction = self._rng.normal(size=self.size)
        return self.at(1e-3 * np.arange(1, 10)[:, None] * direction)

    def central(self, pairs: int) -> Probes:
        """Every score is moved by 1 to 2, so an error in any entry shows in every probe."""
        signs = self._rng.choice([-1, 1], (pairs, self.size))
        return self.at(np.vstack([signs, -signs]) * self._rng.uniform(1, 2, (2 * pairs, self.size)))

    def _groups(self) -> Array:
        """Scores with like allowances move together, so that a coarse one hides no fine one."""
        axes = np.zeros((min(self.size, GROUPS), self.size))
        for axis, members in zip(
            axes, np.array_split(np.argsort(self.allowances), len(axes)), strict=True
        ):
            axis[members] = 1 if isinstance(self.law, Elementwise) else len(members) ** -0.5
        return axes

    def outer(self) -> Probes:
        """Draws, tails, and straight lines that leave the support or find a second mode."""
        axes = self._groups()
        axes = np.vstack([axes, -axes])
        draws = self.at(strata(STRATA, self.size, self._rng))
        found = draws + self.at(np.vstack([reach * axes for reach in (1, 2.5, 3.2, 4, TAIL)]))
        near = self.at(axes)
        for k in (1, 3, 4, 5, 7, 10, 14):
            found += self._elsewhere(self.base + 2.0**k * (near.x - self.base), near.allowance)
        return found + self._elsewhere(-draws.x[:2], self.allowances.max())

    def beyond_edges(self, rules_out: Callable[[Array], np.ndarray]) -> Iterator[Probes]:
        """Just outside the support, an entry at a time. `rules_out` spares those that it can."""
        if not isinstance(law := self.law, Elementwise):
            return
        allowance = self.allowances.clip(max=1e-3).reshape(law.event_shape)
        low, high = law.from_scores(np.outer([-1.0, 1.0], np.ones(self.size)))
        for side, edge in zip([-1, 1], law.support, strict=True):
            if not (bounded := np.isfinite(edge)).any():
                continue
            # The strip that is passed over is negligible both in width and in mass.
            inside = law.from_scores(-side * ndtri(allowance).ravel())
            margin = np.minimum(allowance * (high - low) / 2, np.abs(inside - edge))
            margin = (
                np.maximum(margin, max(SLACK * law.eps / EPS, 4 * self.eps) * np.abs(edge)) + 1e-280
            )
            outside = np.where(bounded, edge + side * margin, self.base)
            entries = np.flatnonzero(bounded & ~rules_out(outside))
            for start in range(0, len(entries), 64):
                some = entries[start : start + 64]
                moved = (np.arange(self.size) == some[:, None]).reshape(-1, *law.event_shape)
                x = np.where(moved, outside, self.base)
                yield self._elsewhere(x, self.allowances[some], reach=np.inf)

    def towards_walls(self, ruled_out: Callable[[Array], np.ndarray]) -> Iterator[Probes]:
        """The likeliest values that a constraint on several entries, such as a < b, rules out.

        Among many dimensions no fixed probe faces such a wall. If one stands at a distance t along
        each axis, its normal is the vector of 1 / t.
        """
        far = (20 * self._rng.normal(size=(6, self.size))).clip(-36, 36)
        far = np.vstack([far, -far])
        if self.size == 1 or not len(hits := far[ruled_out(self.at(far).x)]):
            return
        axes = np.eye(self.size) if self.size <= 500 else self._groups()
        axes = np.vstack([axes, -axes])
        axes = axes[ruled_out(self.at(36 * axes).x)]
        distance = np.full(len(axes), 6.0)
        for k in range(1, 5 * bool(len(axes))):
            beyond = ruled_out(self.at(distance[:, None] * axes).x)
            distance *= 6.0 ** (np.where(beyond, -1, 1) / 2**k)
        for normal in [(1 / distance) @ axes, *axes[np.argsort(distance)[:2]]]:
            if normal.any():
                yield self.at(TAIL * normal[None] / np.linalg.norm(normal))
        yield from self._led_inwards(hits, ruled_out)

    def towards_pockets(self, ruled_out: Callable[[Array], np.ndarray]) -> Iterator[Probes]:
        """A region that is ruled out need not reach far. Draws of twice the spread find it."""
        for _ in range(8 if self.size > 1 else 0):
            steps = 2 * self._rng.normal(size=(100, self.size))
            if len(hits := steps[ruled_out(self.at(steps).x)]):
                yield from self._led_inwards(hits, ruled_out)

    def _led_inwards(
        self, hits: Array, ruled_out: Callable[[Array], np.ndarray]
    ) -> Iterator[Probes]:
        """A curved wall may cross no axis, so the nearest of the hits is moved along it."""
        for _ in range(25):
            best = hits[np.linalg.norm(hits, axis=1).argmin()]
            if (length := np.linalg.norm(best)) <= TAIL:
                yield self.at(best[None])
                return
            tries = best / length + self._rng.normal(size=(8, self.size)) / (2 * self.size**0.5)
            tries *= (
                length * self._rng.uniform(0.6, 1, (8, 1)) / np.linalg.norm(tries, axis=1)[:, None]
            )
            hits = np.vstack([best, tries[ruled_out(self.at(tries.clip(-36, 36)).x)]])


def strata(count: int, size: int, rng: np.random.Generator) -> Array:
    """Rows of normal scores. Each column has one from each of `count` parts of equal mass."""
    return rng.permuted(np.tile(ndtri((np.arange(count) + 0.5) / count), (size, 1)), axis=1).T


def one_at_a_time(anchor: Array, values: Array) -> Array:
    """Copies of the anchor, in which one entry takes its value from one row of `values`."""
    alone = np.eye(anchor.size, dtype=bool).reshape(-1, *anchor.shape)
    return np.where(alone, values[:, None], anchor).reshape(-1, *anchor.shape)


def on_edge(law: Elementwise, x: Array) -> np.ndarray:
    """Entries that rounded onto the edge of the support, where a density may be anything."""
    low, high = law.support
    return (np.abs(x - low) < 1e-290) | (np.abs(x - high) < 1e-290)
