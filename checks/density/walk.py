"""A short Markov chain on the model's own density, to find where its posterior goes.

It takes Metropolis–Hastings steps with the claimed laws as proposals, so right conditionals make it
their own Gibbs sampler, and wrong ones are only poor proposals. Slice sampling does the rest.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from twinbayes.analytic.distributions import Array, Distribution

from ..claims import Point
from .joint import Joint
from .slices import DoesNotApply, Slice

#: Up to this many coordinates, the density's curvature is measured to guide the steps.
MAX_CURVATURE = 600


@dataclass(frozen=True)
class Proposal:
    """A variable that can be set to a draw of its claimed law."""

    law: Callable[[Point], Distribution | None]
    part: Slice

    def law_if_any(self, point: Point) -> Distribution | None:
        try:
            law = self.law(point)
        except ValueError:  # the check itself will meet this, and say so
            return None
        usable = law and law.is_normalised and law.is_discrete == self.part.is_discrete
        return law if usable else None

    def moved(self, point: Point, scores: Callable[[int], Array]) -> Point | None:
        if (law := self.law_if_any(point)) is None:
            return None
        try:
            return self.part.drawn(point, law, scores(law.n_scores))
        except DoesNotApply:
            return None

    def log_weight(self, point: Point, law: Distribution) -> float:
        """log p − log q, which no step changes if the law is the right conditional."""
        x = self.part.joint.value(self.part.name, point).reshape(law.event_shape)
        correction = self.part.move(point, law, x)[1]
        return self.part.joint.log_density(point) + correction - float(law.logpdf(x))


class Walk:
    def __init__(
        self, joint: Joint, proposals: Sequence[Proposal], point: Point, rng: np.random.Generator
    ) -> None:
        self.joint, self.proposals, self.point, self.rng = joint, proposals, point, rng
        self.chart = joint.whole
        self.widths = np.maximum(1, 1e-3 * np.abs(self.chart.start))
        self.history: list[Array] = []
        #: F, where F Fᵀ inverts the curvature. Its last column lies along the longest ridge.
        self.factor: Array | None = None

    def warm_up(self) -> None:
        """Until the density stops rising."""
        levels: list[float] = []
        while len(levels) < 5 or (len(levels) < 100 and max(levels[-3:]) > max(levels[:-3]) + 3):
            levels.append(self.sweep(measure=len(levels) % 2 == 0 and 0 < len(levels) < 20))
        self.history = self.history[-2:]

    def sweep(self, measure: bool = False) -> float:
        """Move every variable. Returns the log density."""
        moved = {
            name
            for proposal in self.proposals
            if self._propose(proposal)
            for name in proposal.part.own
            if proposal.part.is_whole
        }
        for name in self.joint.ordered(self.joint.discrete - moved):
            self.point = self._hopped(self.point, name, None)
        u = start = self.chart.coordinates(self.point)
        if not (len(u) and np.isfinite(u).all()):  # a draw may round onto an edge
            return self.joint.log_density(self.point)
        rest = [k for name, place in self.chart.places.items() if name not in moved for k in place]
        for k in self.rng.permutation(rest)[: 40 if self.factor is None else 6]:
            u = self._slice(u, self.widths[k] * (np.arange(len(u)) == k))
        if self.history:
            steps = np.abs(u - self.history[-1])
            self.widths = np.where(steps > 0, steps**0.7 * self.widths**0.3, self.widths)
        if measure:
            u = self._by_curvature(u)
        if self.factor is not None:
            u = self._slice(u, self.factor[:, -1])
            u = self._slice(u, self.factor @ self.rng.normal(size=len(u)))
        if u is not start:
            self.point = self.chart.point(self.point, u)
        self.history.append(u)
        return self._log_density(u)

    def _hopped(self, point: Point, name: str, level: float | None) -> Point:
        """Metropolis steps on a discrete variable's entries, or any that stay above `level`."""
        here, size = self.joint.log_density(point), point[name].size
        for k in self.rng.integers(size, size=min(10 + size, 40)):
            values = point[name].copy()
            step = self.rng.choice([-1, 1]) * int(
                2 ** self.rng.exponential(1 + 2 * (size < 5)) % 1e6
            )
            values.flat[k] += step
            there = self.joint.log_density(moved := point | {name: values})
            if there > (here - self.rng.exponential() if level is None else level):
                point, here = moved, there
        return point

    def _log_density(self, u: Array) -> float:
        point, log_jacobian = self.chart.point_and_log_jacobian(self.point, u)
        log_density = self.joint.log_density(point) + log_jacobian
        return log_density if np.isfinite(log_density) else -np.inf

    def _by_curvature(self, u: Array) -> Array:
        """Measure `factor`. Far from the posterior, go on to a draw of its normal approximation."""
        if len(u) > MAX_CURVATURE:
            return u
        try:
            evaluate = self.chart.value_and_gradient
        except NotImplementedError, TypeError:  # it has no gradient
            return u
        lengths = 1e-2 * self.widths + 1e-13 * np.abs(u)
        slope, *others = (
            np.broadcast_to(evaluate(self.point, v)[1], len(u)) for v in [u, *u + np.diag(lengths)]
        )
        hessian = (slope - others) / lengths[:, None]
        scale = np.abs(hessian.diagonal())
        scale = np.where(scale > 0, scale**-0.5, self.widths)
        if not np.isfinite(scaled := scale[:, None] * (hessian + hessian.T) / 2 * scale).all():
            return u
        values, axes = np.linalg.eigh(scaled)
        order = np.argsort(-np.abs(values))
        self.factor = scale[:, None] * (axes / np.sqrt(np.abs(values).clip(1e-15)))[:, order]
        leap = u + self.factor @ (self.factor.T @ slope + self.rng.normal(size=len(u)))
        return leap if self._log_density(leap) > self._log_density(u) + 10 else u

    def _propose(self, proposal: Proposal) -> bool:
        if (law := proposal.law_if_any(self.point)) is None:
            return False
        try:
            moved = proposal.part.drawn(self.point, law, self.rng.normal(size=law.n_scores))
            if not np.isfinite(self.joint.log_density(moved)):
                return False
            before, after = (proposal.log_weight(point, law) for point in (self.point, moved))
        except DoesNotApply:
            return False
        # Far from the posterior the weights are all rounding, and any step uphill will do.
        gain = self.joint.log_density(moved) - self.joint.log_density(self.point)
        if accepted := bool(after - before > -self.rng.exponential() or gain > 1e3):
            self.point = moved
        return accepted

    def _slice(self, u: Array, direction: Array) -> Array:
        level = self._log_density(u) - self.rng.exponential()
        low, high = (self._beyond(u, direction, level, side) for side in (-1.0, 1.0))
        for _ in range(100):
            step = self.rng.uniform(low, high)
            if self._log_density(v := u + step * direction) > level:
                return v
            low, high = (step, high) if step < 0 else (low, step)
        return u

    def _beyond(self, u: Array, direction: Array, level: float, step: float) -> float:
        while (
            abs(step) < 1e30
            and direction.any()
            and self._log_density(u + step * direction) >= level
        ):
            step *= 4
        return step

    def tails(self, names: set[str], drop: float) -> Iterator[Point]:
        """Coordinates of these variables, each pushed out until the log density falls by `drop`.

        One goes alone, and then with the others following it.
        """
        for name in self.joint.ordered(names & self.joint.discrete):
            point, level = self.point, self.joint.log_density(self.point) - drop
            if point[name].size == 1:
                yield from self._other_values(name, level - 2 * drop)
            # Labels that are all but certain must change too, or a count could pass for a constant.
            for floor in (level, level, -np.inf, -np.inf) if point[name].size > 1 else ():
                yield (point := self._hopped(point, name, floor))
        states, names = np.array(self.history), names - self.joint.discrete
        if not (names and len(states) > 1):
            return
        u, sd = states[np.argmax([self._log_density(each) for each in states])], states.std(axis=0)
        spread = (states - states.mean(axis=0)).T / np.sqrt(len(states))
        spread, level = spread if self.factor is None else self.factor, self._log_density(u) - drop
        places = [self.chart.places[name] for name in self.joint.ordered(names)]
        share = max(12 // len(places), 1)
        for k in (k for place in places for k in self.rng.permutation(place)[:share]):
            alone = (np.arange(len(u)) == k) * sd[k]
            along = spread @ spread[k] / max(np.linalg.norm(spread[k]), 1e-300)
            for direction in [alone, -alone, along, -along][: 2 + 2 * (len(u) > 1)]:
                if step := self._last_step(u, direction, level):
                    yield self.chart.point(self.point, u + step * direction)

    def _other_values(self, name: str, level: float) -> Iterator[Point]:
        """A chain may never switch an indicator, so its neighbours are tried however unlikely."""
        steps = np.unique(np.rint(1.25 ** np.arange(32)).astype(int))
        for step in np.outer(steps, [1, -1]).ravel():
            point = self.point | {name: self.point[name] + step}
            if self.joint.log_density(point) > (level if abs(step) > 2 else -np.inf):
                yield point

    def _last_step(self, u: Array, direction: Array, level: float) -> float:
        inside, outside = 0.0, self._beyond(u, direction, level, 4.0)
        for _ in range(60):
            step = (inside + outside) / 2
            above = self._log_density(u + step * direction) > level
            inside, outside = (step, outside) if above else (inside, step)
            if inside > 0.95 * outside:
                break
        return inside
