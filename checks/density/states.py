"""States of the model at which to test a conditional law: where the posterior goes, tails too.

Every state has a positive density. If the claim gives the law of each parent, the states are drawn
from it. Otherwise a short Markov chain finds them, on the model's own density.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import tee
from typing import NamedTuple

import numpy as np

from twinbayes.analytic.distributions import Array

from ..claims import Point
from .joint import Joint
from .probes import strata
from .walk import Proposal, Walk

#: The first few states are typical, then come the tails, and then this many more typical ones.
FIRST, MORE = 3, 24
#: A tail lies this many sds out, or where the log density has fallen as far as a normal's there.
TAIL_SDS = (4.5, 3.0)


class State(NamedTuple):
    point: Point
    in_tail: bool = False


class States:
    """Found as they are asked for. `wanted` are the free variables whose tails matter.

    `ancestral` says that the proposals, in order, are claimed to draw those from the posterior.
    """

    def __init__(
        self,
        joint: Joint,
        proposals: Sequence[Proposal],
        wanted: set[str],
        ancestral: bool,
        patience: int = 3_000,
    ) -> None:
        self.joint, self.proposals, self.wanted = joint, proposals, wanted
        self.patience = patience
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
            for proposal in self.proposals:
                moved = proposal.moved(point, self._normal)
                if moved and self._faults(moved) <= self._faults(point):
                    point = moved
            if self._alive(point):
                return point
        return self._search(point) or self._search(self.joint.origin)

    def _faults(self, point: Point) -> int:
        terms = self.joint.pointwise(point).values()
        return sum(int(np.count_nonzero(~np.isfinite(term))) for term in terms)

    def _search(self, point: Point) -> Point | None:
        """Move one coordinate at a time, and keep each move that breaks no more terms."""
        chart, faults, idle = self.joint.whole, self._faults(point), 0
        u = chart.coordinates(point)
        whole = {name: point[name] for name in self.joint.ordered(self.joint.discrete)}
        u = np.concatenate(
            [np.where(np.isfinite(u), u, chart.start), *map(np.ravel, whole.values())]
        )
        start = np.append(chart.start, u[chart.size :])
        ends = np.cumsum([chart.size, *map(np.size, whole.values())])

        def placed(v: Array) -> Point:
            smooth, *parts = np.split(v, ends)[:-1]
            pairs = zip(whole.items(), parts, strict=True)
            rounded = {n: np.rint(part).astype(x.dtype).reshape(x.shape) for (n, x), part in pairs}
            return chart.point(point | rounded, smooth)

        while faults and (idle := idle + 1) < min(200 + 20 * len(u), self.patience):
            v, k = u.copy(), self.rng.integers(len(start))
            reach = max(1, abs(start[k])) * 4 ** (self.rng.exponential(2) - 1)
            v[k] = start[k] + reach * self.rng.normal()
            if (found := self._faults(moved := placed(v))) <= faults:
                u, point, faults, idle = v, moved, found, idle * (found == faults)
        return point if self._alive(point) else None

    def _states(self, ancestral: bool) -> Iterator[State]:
        if (start := self.start) is None:
            return
        drawn = {name for proposal in self.proposals for name in proposal.part.own}
        # A variable that is left far from its data would drown the others' terms in its rounding.
        astray = drawn != set(self.joint.symbols) and abs(self.joint.log_density(start)) > 1e5
        # A law with no normaliser gives no draws.
        if (
            ancestral
            and not astray
            and all(
                p.law_if_any(start) for p in self.proposals if self.wanted.intersection(p.part.own)
            )
        ):
            yield State(start)
            yield from self._drawn(start) if self.wanted else ()
        else:
            yield from self._walked(Walk(self.joint, self.proposals, start, self.rng))

    def _walked(self, walk: Walk) -> Iterator[State]:
        walk.warm_up()
        points = []
        for k in range(FIRST + MORE):
            walk.sweep()
            points.append(walk.point)
            if k < FIRST:
                yield State(walk.point)
        for point in walk.tails(self.wanted, drop=TAIL_SDS[0] ** 2 / 2):
            yield State(point, in_tail=True)
        yield from map(State, points[FIRST:])

    def _drawn(self, start: Point) -> Iterator[State]:
        parents = [
            proposal for proposal in self.proposals if self.wanted.intersection(proposal.part.own)
        ]
        size = sum(law.n_scores for proposal in parents if (law := proposal.law_if_any(start)))
        signs = [np.ones(size), (-1) ** np.arange(size), *self.rng.choice([-1, 1], (2, size))]
        signs = list(np.unique([each * each[0] for each in signs], axis=0))
        tails = [side * sds * each for sds in TAIL_SDS for each in signs for side in (-1, 1)]
        rows = [*self.rng.normal(size=(FIRST - 1, size)), *tails, *strata(MORE, size, self.rng)]
        for k, row in enumerate(rows):
            point, scores = start, iter(row)
            for proposal in self.proposals:
                if proposal in parents:
                    point = proposal.moved(point, partial(np.fromiter, scores, float)) or point
                elif not self._alive(point):
                    point = proposal.moved(point, self._normal) or point
            if self._alive(point):
                yield State(point, in_tail=0 <= k - (FIRST - 1) < len(tails))
