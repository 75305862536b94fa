"""States of the model at which to test a conditional law: where the posterior goes, tails too.

Every state has a positive density. If the claim gives the law of each parent, the states are drawn
from it. Otherwise a short Markov chain finds them, on the model's own density.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import tee
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from twinbayes.analytic.distributions import Array, Distribution

from ..claims import Point
from .joint import Joint
from .slices import DoesNotApply, Slice

#: The first few states are typical, then come the tails, and then this many more typical ones.
FIRST, MORE = 3, 24
#: A tail lies this many sds out, or where the log density has fallen as far as a normal's there.
TAIL_SDS = (4.5, 3.0)


class State(NamedTuple):
    point: Point
    in_tail: bool = False


@dataclass(frozen=True)
class Link:
    """A variable that can be set to a draw of its claimed law."""

    law: Callable[[Point], Distribution]
    part: Slice

    def law_if_any(self, point: Point) -> Distribution | None:
        try:
            return self.law(point)
        except ValueError:  # the check itself will meet this, and say so
            return None

    def moved(self, point: Point, scores: Callable[[int], Array]) -> Point | None:
        if (law := self.law_if_any(point)) is None:
            return None
        try:
            return self.part.move(point, law, law.from_scores(scores(law.n_scores)))[0]
        except DoesNotApply:
            return None

    def log_weight(self, point: Point, law: Distribution) -> float:
        """log p − log q, which no step changes if the law is the right conditional."""
        x = self.part.joint.value(self.part.name, point).reshape(law.event_shape)
        correction = self.part.move(point, law, x)[1]
        return self.part.joint.log_density(point) + correction - float(law.logpdf(x))


class States:
    """Found as they are asked for. `wanted` are the free variables whose tails matter.

    `ancestral` says that the links, taken in order, are claimed to draw those from the posterior.
    """

    def __init__(
        self, joint: Joint, links: Sequence[Link], wanted: set[str], ancestral: bool
    ) -> None:
        self.joint, self.links, self.wanted = joint, links, wanted
        self.rng = np.random.default_rng(6)
        self._source = self._states(ancestral)

    def __iter__(self) -> Iterator[State]:
        self._source, fresh = tee(self._source)
        return fresh

    def _normal(self, size: int) -> Array:
        return self.rng.normal(size=size)

    def _alive(self, point: Point | None) -> bool:
        return point is not None and bool(np.isfinite(self.joint.log_density(point)))

    @cached_property
    def start(self) -> Point | None:
        """Any point of positive density, drawn from the claim as far as the model allows."""
        point = self.joint.origin
        for _ in range(3):
            for link in self.links:
                moved = link.moved(point, self._normal)
                if moved and self._faults(moved) <= self._faults(point):
                    point = moved
            if self._alive(point):
                return point
        return self._search(point) or self._search(self.joint.origin)

    def _faults(self, point: Point) -> int:
        terms = self.joint.pointwise(point).values()
        return sum(np.count_nonzero(~np.isfinite(term)) for term in terms)

    def _search(self, point: Point) -> Point | None:
        """Move one coordinate at a time, and keep each move that breaks no more terms."""
        chart, faults, idle = self.joint.whole, self._faults(point), 0
        u = chart.coordinates(point)
        u = np.where(np.isfinite(u), u, chart.start)
        while faults and (idle := idle + 1) < min(200 + 20 * chart.size, 3_000):
            v, k = u.copy(), self.rng.integers(chart.size)
            reach = max(1, abs(chart.start[k])) * 4 ** (self.rng.exponential(2) - 1)
            v[k] = chart.start[k] + reach * self.rng.normal()
            if (found := self._faults(moved := chart.point(point, v))) <= faults:
                u, point, faults, idle = v, moved, found, idle * (found == faults)
        return point if self._alive(point) else None

    def _states(self, ancestral: bool) -> Iterator[State]:
        if (start := self.start) is None:
            return
        drawn = {name for link in self.links for name in link.part.own}
        # A variable that is left far from its data would drown the others' terms in its rounding.
        astray = drawn != set(self.joint.symbols) and abs(self.joint.log_density(start)) > 1e5
        if ancestral and not astray:
            yield State(start)
            yield from self._drawn(start) if self.wanted else ()
        else:
            yield from _Walk(self, start).states()

    def _drawn(self, start: Point) -> Iterator[State]:
        parents = [link for link in self.links if self.wanted.intersection(link.part.own)]
        size = sum(link.law(start).n_scores for link in parents)
        signs = [np.ones(size), (-1) ** np.arange(size), *self.rng.choice([-1, 1], (2, size))]
        signs = list(np.unique([each * each[0] for each in signs], axis=0))
        tails = [side * sds * each for sds in TAIL_SDS for each in signs for side in (-1, 1)]
        strata = self.rng.permuted(np.tile(np.arange(MORE), (size, 1)), axis=1).T
        rows = [*self.rng.normal(size=(FIRST - 1, size)), *tails, *ndtri((strata + 0.5) / MORE)]
        for k, row in enumerate(rows):
            point, scores = start, iter(row)
            for link in self.links:
                if link in parents:
                    point = link.moved(point, partial(np.fromiter, scores, float)) or point
                elif not self._alive(point):
                    point = link.moved(point, self._normal) or point
            if self._alive(point):
                yield State(point, in_tail=0 <= k - (FIRST - 1) < len(tails))


class _Walk:
    """Metropolis–Hastings steps with the claimed laws as proposals, and slice sampling besides.

    Right conditionals make this their own Gibbs sampler. Wrong ones are only poor proposals.
    """

    def __init__(self, states: States, point: Point) -> None:
        self.joint, self.links, self.wanted = states.joint, states.links, states.wanted
        self.rng, self.chart, self.point = states.rng, states.joint.whole, point
        self.widths = np.maximum(1, 1e-3 * np.abs(self.chart.start))
        self.history: list[Array] = []

    def states(self) -> Iterator[State]:
        levels = [self._sweep() for _ in range(5)]
        while len(levels) < 100 and max(levels[-4:]) > max(levels[:-4]) + 2:
            levels.append(self._sweep())
        self.history, points = self.history[-3:], []
        for k in range(FIRST + MORE):
            self._sweep()
            points.append(self.point)
            if k < FIRST:
                yield State(self.point)
        yield from (State(point, in_tail=True) for point in self._tails())
        yield from map(State, points[FIRST:])

    def _height(self, u: Array) -> float:
        point, log_jacobian = self.chart.point_and_log_jacobian(self.point, u)
        height = self.joint.log_density(point) + log_jacobian
        return height if np.isfinite(height) else -np.inf

    def _sweep(self) -> float:
        moved = {name for link in self.links if self._propose(link) for name in link.part.own}
        u = start = self.chart.coordinates(self.point)
        if not np.isfinite(u).all():  # a draw rounded onto an edge
            return self.joint.log_density(self.point)
        rest = [k for name, place in self.chart.places.items() if name not in moved for k in place]
        for k in self.rng.permutation(rest)[:40]:
            v = self._slice(u, self.widths[k] * (np.arange(len(u)) == k))
            u, self.widths[k] = (
                v,
                np.sqrt(self.widths[k] * (3 * abs(v[k] - u[k]) or self.widths[k])),
            )
        if len(self.history) > 1:  # differences of states lie along the ridges that Gibbs crawls on
            first, second = self.rng.permutation(len(self.history))[:2]
            u = self._slice(u, self.history[first] - self.history[second])
        if u is not start:
            self.point = self.chart.point(self.point, u)
        self.history.append(u)
        return self._height(u)

    def _propose(self, link: Link) -> bool:
        moved = link.moved(self.point, lambda size: self.rng.normal(size=size))
        if moved is None or not np.isfinite(self.joint.log_density(moved)):
            return False
        try:
            law = link.law(self.point)
            before, after = (link.log_weight(point, law) for point in (self.point, moved))
        except DoesNotApply:
            return False
        # Far from the posterior the weights are all rounding, and any step uphill will do.
        gain = self.joint.log_density(moved) - self.joint.log_density(self.point)
        if accepted := bool(after - before > -self.rng.exponential() or gain > 1e3):
            self.point = moved
        return accepted

    def _slice(self, u: Array, direction: Array) -> Array:
        level = self._height(u) - self.rng.exponential()
        low, high = (self._beyond(u, direction, level, side) for side in (-1.0, 1.0))
        for _ in range(100):
            step = self.rng.uniform(low, high)
            if self._height(v := u + step * direction) > level:
                return v
            low, high = (step, high) if step < 0 else (low, step)
        return u

    def _beyond(self, u: Array, direction: Array, level: float, step: float) -> float:
        while abs(step) < 1e30 and direction.any() and self._height(u + step * direction) >= level:
            step *= 4
        return step

    def _tails(self) -> Iterator[Point]:
        """Each wanted coordinate pushed out: alone, and with the others following it."""
        states = np.array(self.history)
        if not (self.wanted and len(states) > 1):
            return
        u = states[np.argmax([self._height(each) for each in states])]
        gaps, sd = states - states.mean(axis=0), states.std(axis=0)
        places = [self.chart.places[name] for name in self.joint.ordered(self.wanted)]
        share = max(12 // len(places), 1)
        for k in (k for place in places for k in self.rng.permutation(place)[:share]):
            alone = (np.arange(len(u)) == k) * sd[k]
            along = gaps.T @ gaps[:, k] / len(gaps) / max(sd[k], 1e-300)
            for direction in [alone, -alone, along, -along][: 2 + 2 * (len(u) > 1)]:
                level = self._height(u) - TAIL_SDS[0] ** 2 / 2
                inside, outside = 0.0, self._beyond(u, direction, level, 4.0)
                for _ in range(6):
                    step = (inside + outside) / 2
                    above = self._height(u + step * direction) > level
                    inside, outside = (step, outside) if above else (inside, step)
                if inside:
                    yield self.chart.point(self.point, u + inside * direction)
