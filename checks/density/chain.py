"""Take a claim apart from its last variable to its first.

The last variable's law must be proportional to the model's density. Dividing by that law then
sums the variable out exactly, which leaves a density for the variables before it.
"""

from contextlib import suppress

import numpy as np

from twinbayes.analytic.distributions import Distribution

from ..claims import Claim, Entry, Point
from . import rounding
from .blocks import Block, Checker
from .joint import Joint
from .rounding import SLACK, Match
from .slices import DoesNotApply, Slice, Target, slice_for

#: A conditional law is checked at this many values of its parents.
POINTS = 3


class Chain:
    def __init__(self, joint: Joint, claim: Claim) -> None:
        self.joint, self.claim, self.checker = joint, claim, Checker(joint)
        self.rng = np.random.default_rng(6)
        self.target: Target = joint.log_density
        self.remaining = set(joint.symbols)
        self.allowance = 0.0
        self.log_evidence: float | None = None
        self.points = [self._typical_point() for _ in range(POINTS)]

    def blocks(self) -> dict[str, Block]:
        found = {}
        for entry in reversed(self.claim.chain.values()):
            try:
                found[entry.name] = self._check(entry)
            except DoesNotApply as reason:
                text = f"The density check does not apply to {entry.name}: {reason}."
                found[entry.name] = Block(Match.unknown(str(reason)), text)
        return dict(reversed(found.items()))

    def _own(self, entry: Entry) -> tuple[str, ...]:
        return self.joint.ordered(
            self.joint.sources([entry.name]) - self.joint.sources(entry.parents)
        )

    def _slice(self, entry: Entry, law: Distribution) -> Slice:
        own = self._own(entry)
        rivals = set(own) & set(self.claim.chain) - {entry.name}
        if rivals or not own or not set(own) <= self.remaining:
            raise DoesNotApply("it is a function of other variables in the claim")
        return slice_for(self.joint, entry.name, own, law)

    def _typical_point(self) -> Point:
        """A draw from the claim, as far as the model allows it."""
        point = self.joint.jiggled(self.joint.origin, self.joint.symbols, self.rng, 0.5)
        if not np.isfinite(self.target(point)):
            point = self.joint.origin
        if len(self.claim.variables) == 1:
            return point
        for entry in self.claim.chain.values():
            law = self.checker.law(entry, point)
            with suppress(DoesNotApply):
                moved = self._slice(entry, law).move(point, law, law.sample(seed=self.rng))[0]
                point = moved if np.isfinite(self.target(moved)) else point
        return point

    def _check(self, entry: Entry) -> Block:
        points = self.points if entry.parents else self.points[:1]
        law = self.checker.law(entry, points[0])
        self._require_plain_parents(entry)
        if law.is_gaussian and not entry.parents:
            with suppress(DoesNotApply):
                block = self.checker.by_gradient(entry, points)
                self.log_evidence = block.match.constant
                return block
        try:
            part = self._slice(entry, law)
            self._require_separate(entry, part, law)
            block = self.checker.by_ratio(entry, part, self.target, points, self.allowance)
        except DoesNotApply as reason:
            if not (law.is_gaussian and entry.parents):
                raise
            with suppress(DoesNotApply):
                return self.checker.by_gradient(entry, points)
            raise reason from None
        if block.verdict == "disagree" and block.right is None and law.is_gaussian:
            with suppress(DoesNotApply):  # too large to repair by regression
                return self.checker.by_gradient(entry, points)
        if block.verdict == "agree" or (block.right and law.size <= 8):
            self._sum_out(entry, part, block)
            self.allowance += rounding.allowance(law) + rounding.cancellation(law)
            if not self.remaining and block.verdict == "agree":
                self.log_evidence = block.match.constant
        return block

    def _require_plain_parents(self, entry: Entry) -> None:
        """Fixing a sum is not the same as fixing its terms."""
        joint = self.joint
        freedom = sum(
            joint.dimension([name])
            if name in joint.symbols
            else self.checker.law(self.claim.chain[name], self.points[0]).n_scores
            if name in self.claim.chain
            else joint.value(name, self.points[0]).size
            for name in entry.parents
        )
        if freedom < joint.dimension(joint.sources(entry.parents)):
            raise DoesNotApply("its parents do not determine the parameters that they come from")

    def _require_separate(self, entry: Entry, part: Slice, law: Distribution) -> None:
        """The claim is a marginal; it is also the conditional only if the density separates."""
        others = self.remaining - set(part.own) - self.joint.sources(entry.parents)
        if not others:
            return
        point = self.points[0]
        xs = law.from_scores(1.5 * self.rng.normal(size=(6, law.n_scores)))
        near = [self.joint.jiggled(point, part.own, self.rng) for _ in range(3)]
        owns = [*(part.move(point, law, x)[0] for x in xs), *near]
        moves = [point] + [self.joint.jiggled(point, others, self.rng, s) for s in (0.5, 1, 2, 4)]
        table = np.array(
            [[self.target(move | {k: own[k] for k in part.own}) for own in owns] for move in moves]
        )
        finite = np.isfinite(table)
        rows, columns = finite.any(axis=1), finite.any(axis=0)
        table = table[rows][:, columns]
        separate = finite[rows][:, columns].all() and min(table.shape) > 1
        if separate:
            mixed = table - table[0] - table[:, :1] + table[0, 0]
            size = np.abs(table) + np.abs(table[0]) + np.abs(table[:, :1]) + abs(table[0, 0])
            separate = (np.abs(mixed) <= 1e-10 + 8 * SLACK * size).all()
        if not separate:
            names = ", ".join(self.joint.ordered(others))
            raise DoesNotApply(
                f"it is claimed on its own, and the model ties it to {names}. To check the joint "
                "law, write one as a function of the other"
            )

    def _sum_out(self, entry: Entry, part: Slice, block: Block) -> None:
        target, first = self.target, self.checker.law(entry, self.points[0])
        scores = 0.5 * self.rng.normal(size=first.n_scores)
        coarsest = rounding.FLOOR + 100 * rounding.allowance(first)

        def rest(point: Point) -> float:
            try:
                law = block.right(point) if block.right else self.checker.law(entry, point)
                if law is None or law.n_scores != len(scores):
                    return np.nan
                # Down a funnel the law narrows to a few floats, and dividing by it is all rounding.
                if rounding.allowance(law) > coarsest:
                    return np.nan
                moved, correction = part.move(point, law, law.from_scores(scores))
                x = self.joint.value(entry.name, moved).reshape(law.event_shape)
                return target(moved) + correction - float(law.logpdf(x))
            except (ValueError, ArithmeticError, DoesNotApply):  # parents beyond their support
                return -np.inf if self.joint.log_density(point) == -np.inf else np.nan

        self.target = rest
        self.remaining -= set(part.own)
