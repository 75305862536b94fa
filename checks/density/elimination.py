"""Variable elimination: check a claim from its last variable to its first.

The last variable's law must be proportional to the model's density. Dividing by that law then
sums the variable out exactly, which leaves a density for the variables before it.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from twinbayes.analytic.distributions import Distribution

from ..claims import Claim, Entry, Point, Scope
from ..conjugacy.summing import NotConjugate, summed_out
from . import rounding
from .blocks import Block, Checker
from .grounds import nowhere_finite
from .joint import Joint
from .linear_gaussian import NotLinearGaussian, Quadratic
from .mapped import slice_for
from .rounding import HARMLESS, SLACK, LogRatio, Match
from .slices import DoesNotApply, Slice
from .states import State, States
from .terms import NO_READING, Target, Terms
from .walk import Proposal

#: A value of some variables, and what dividing by their law there adds to the log density.
type _Value = tuple[Point, float]


class _Tied(DoesNotApply):
    pass


class Elimination:
    """`finish` is given each block as it is found, and may add the right law to a wrong one."""

    def __init__(self, checker: Checker, claim: Claim, finish: Callable[[Block], Block]) -> None:
        self.checker, self.claim, self.finish = checker, claim, finish
        self.joint: Joint = checker.joint
        self.rng = np.random.default_rng(6)
        self.target: Target = Terms.of(self.joint)
        self.remaining = set(self.joint.symbols)
        self.allowance = 0.0
        self.log_ratio: LogRatio | None = None
        self.found_no_density = False
        self._so_far = LogRatio()
        #: The free variables that were summed out by dividing by their claimed law.
        self._divided: set[str] = set()
        #: The variables that were shown to depend on earlier ones through their parents alone.
        self._factorised: set[str] = set()
        #: The free variables that the claimed ones determine.
        self._determined = set(claim.factors)
        self.states = self._states()

    def blocks(self) -> Iterator[Block]:
        """From the last variable to the first, and then the joint law, if there is one."""
        entries = [*reversed(self.claim.factors.values()), *filter(None, [self.claim.stack])]
        return map(self._block, entries)

    def doubled(self) -> Iterator[Block]:
        """The marginals that stand beside a conditional, where its parents can be summed out."""
        for name in self.claim.doubled:
            law = self.claim.marginals[name]
            if law.name == "Quadrature":  # a table is not exact, and no standard family gave it
                continue
            entry = Entry(name, (), lambda law=law: law)
            if (
                law.n_scores
                == self.joint.dimension([name] if name in self.joint.symbols else [])
                > 0
            ):
                with suppress(DoesNotApply):
                    block = self._by_summing(entry, Slice(self.joint, name), _Tied())
                    yield self.finish(block)

    @property
    def scope(self) -> Scope:
        """What the claim amounts to in this model. It is known once the blocks are."""
        scope = self.claim.scope
        joint = scope.joint or self._factorised >= set(list(self.claim.factors)[1:])
        whole = joint and not scope.given and self._determined >= set(self.joint.symbols)
        return Scope(scope.names, scope.given, joint, whole)

    def _block(self, entry: Entry) -> Block:
        try:
            return self._check(entry)
        except DoesNotApply as reason:
            text = f"The density check does not apply to {entry.name}: {reason}."
            return Block(entry, Match.undecided(str(reason)), text=text)

    def _own(self, entry: Entry) -> tuple[str, ...]:
        return self.joint.ordered(
            self.joint.sources([entry.name]) - self.joint.sources(entry.parents)
        )

    def _slice(self, entry: Entry, law: Distribution) -> Slice:
        own = self._own(entry)
        rivals = set(own) & set(self.claim.factors) - {entry.name}
        if entry.members or rivals or not own or not set(own) <= self.remaining:
            raise DoesNotApply("it is a function of other variables in the claim")
        if entry.subject and entry.subject.kind == "entries":
            raise DoesNotApply("the variable's other entries would have to be summed out")
        return slice_for(self.joint, entry.name, own, lambda: law)

    def _states(self) -> States:
        joint, proposals, drawn = self.joint, [], set[str]()
        for entry in self.claim.factors.values():
            with suppress(DoesNotApply):
                if entry.name in joint.symbols:
                    part = Slice(joint, entry.name)
                else:
                    part = self._slice(entry, self.checker.law(entry, joint.origin))
                proposals.append(Proposal(partial(self.checker.law, entry), part))
                if joint.sources(entry.parents) <= drawn:
                    drawn.update(part.own)
        wanted: set[str] = set()
        for entry in self.claim.factors.values():
            wanted |= joint.sources(entry.parents) | self._others(entry)
        for proposal in proposals:  # it must be probed where the posterior goes, in every mode
            if not proposal.law_if_any(joint.origin):
                wanted.update(proposal.part.own)
        return States(joint, proposals, wanted, ancestral=wanted <= drawn)

    def _others(self, entry: Entry) -> set[str]:
        """What the variable may depend on besides its parents, with the later ones summed out."""
        joint, names = self.joint, list(self.claim.factors)
        later = joint.sources(names[names.index(entry.name) + 1 :])
        later -= joint.sources(names[: names.index(entry.name)])
        tied = joint.tied_to(set(self._own(entry)), held=joint.sources(entry.parents))
        return tied - later

    def _check(self, entry: Entry) -> Block:
        if not entry.parents and entry.law({}).is_gaussian and not self._half_summed(entry):
            with suppress(DoesNotApply):
                return self._by_gradient(entry)
        if (point := self.states.start) is None:
            self.found_no_density = True
            return self.finish(Block(entry, Match.undecided(nowhere_finite(self.joint), True)))
        law = self.checker.law(entry, point)
        self._require_plain_parents(entry, point)
        try:
            part = self._slice(entry, law)
            self._require_separate(entry, part)
            block = self.checker.by_ratio(
                entry, part, self.target, self._for(entry), self.allowance
            )
        except DoesNotApply as reason:
            if law.is_gaussian:
                with suppress(DoesNotApply):
                    return self._by_gradient(entry)
            if isinstance(reason, _Tied):
                return self.finish(self._by_summing(entry, part, reason))
            raise reason from None
        block = self.finish(block)
        self._factorised.add(entry.name)
        self._determined.update(part.own)
        if law.is_normalised and (block.verdict == "agree" or (block.right and law.size <= 8)):
            self._sum_out(entry, part, block, law)
            self.allowance += rounding.allowances(law).max() + rounding.cancellation(law)
            self._divided.update(part.own)
        if block.verdict == "agree":
            self._account_for(block.match.log_ratio)
        return block

    def _for(self, entry: Entry) -> Iterable[State]:
        if entry.parents or not entry.law({}).is_normalised:
            return self.states
        return islice(self.states, 1)

    def _by_summing(self, entry: Entry, part: Slice, reason: DoesNotApply) -> Block:
        """A marginal, with the variables that it is tied to summed out by their own laws."""
        others = self.joint.tied_to(set(part.own), held=self.joint.sources(entry.parents))
        assert self.states.start is not None
        try:
            terms = summed_out(self.joint, others, [self.states.start])[0]
        except NotConjugate as failure:
            raise DoesNotApply(
                f"{reason}, which could not be summed out: {failure}. To check the joint law, "
                "write one as a function of the other"
            ) from None
        law = self.checker.law(entry, self.states.start)
        plain = not entry.parents and law.is_normalised
        states = [State(self.states.start)] if plain else self.states
        whole = {*part.own, *others} == set(self.joint.symbols)
        terms = terms if whole else terms.touching(part.own)
        block = self.checker.by_ratio(entry, part, terms, states, 0.0)
        if whole and block.verdict == "agree" and law.is_normalised:
            self.log_ratio = self.log_ratio or block.match.log_ratio
        return block

    def _half_summed(self, entry: Entry) -> bool:
        """Whether the sum over this part of the model was begun by dividing, and must go on so."""
        component = self.checker.component(entry)
        return bool(component & self._divided) and component != set(self.joint.symbols)

    def _account_for(self, found: LogRatio) -> None:
        self._so_far = LogRatio(
            found.value, self._so_far.noise + found.noise, self._so_far.slack + found.slack
        )
        if not self.remaining:
            self.log_ratio = self._so_far

    def _by_gradient(self, entry: Entry) -> Block:
        states = self.states if entry.parents else [State(self.joint.origin)]
        block = self.checker.by_gradient(entry, states)
        if isinstance(solution := block.against, Quadratic):
            if not entry.parents and block.verdict == "agree":
                self._integrate(solution, block.match.log_ratio)
            with suppress(NotLinearGaussian):
                self._note_dependence(entry, solution)
        return self.finish(block)

    def _integrate(self, solution: Quadratic, log_ratio: LogRatio) -> None:
        """Sum out a Gaussian part of the model: its density at the mean, times its volume."""
        chart, target = solution.chart, self.target
        if len(chart.own) == len(self.joint.symbols):
            self.log_ratio = log_ratio
        elif self.remaining.issuperset(chart.own):
            peak, log_jacobian = chart.point_and_log_jacobian(solution.held, solution.mean)
            peak = {name: peak[name] for name in chart.own}
            self.target = lambda point: target(point | peak) + solution.log_volume + log_jacobian
            self.remaining -= set(chart.own)
            value = self.target(self.states.start or solution.held)
            self._account_for(replace(log_ratio, value=value))

    def _note_dependence(self, entry: Entry, solution: Quadratic) -> None:
        def directions(name: str) -> np.ndarray:
            affine = solution.affine(name)
            return affine.slopes[affine.sd > 0] / affine.sd[affine.sd > 0, None]

        own, names = directions(entry.name), list(self.claim.factors)
        if len(own) >= solution.chart.size == np.linalg.matrix_rank(own, tol=1e-9):
            self._determined.update(solution.chart.own)
        if entry.members:
            return
        for name in set(names[: names.index(entry.name)]) - set(entry.parents):
            related = self.joint.sources([name]) & set(solution.chart.own)
            if related and np.abs(own @ directions(name).T).max(initial=0) > 1e-9:
                return
        self._factorised.add(entry.name)

    def _require_plain_parents(self, entry: Entry, point: Point) -> None:
        """Fixing a sum is not the same as fixing its terms."""
        joint = self.joint
        freedom = sum(
            joint.dimension([name])
            if name in joint.symbols
            else self.checker.law(self.claim.factors[name], point).n_scores
            if name in self.claim.factors
            else joint.value(name, point).size
            for name in entry.parents
        )
        if freedom < joint.dimension(joint.sources(entry.parents)):
            raise DoesNotApply("its parents do not determine the parameters that they come from")

    def _require_separate(self, entry: Entry, part: Slice) -> None:
        """The claim is a marginal; it is also the conditional only if the density separates."""
        joint, start = self.joint, self.states.start
        others = joint.tied_to(set(part.own), held=joint.sources(entry.parents)) & self.remaining
        if not others or start is None:
            return

        def moves() -> Iterator[list[Point]]:
            """Near PyMC's start first, which costs nothing. Then in the posterior's own units."""
            yield [joint.jittered(start, others, self.rng, size) for size in (0.5, 1, 2, 4)]
            yield [state.point for state in islice(self.states, 9)]

        law = self.checker.law(entry, start)
        tied = _Tied(
            f"it is claimed on its own, and the model ties it to {', '.join(joint.ordered(others))}"
        )
        # Probes of a discrete variable may all fall on one value, and prove nothing.
        if not law.is_normalised or joint.discrete & {*others, *part.own}:
            raise tied
        xs = law.from_scores(1.5 * self.rng.normal(size=(5, law.n_scores)))
        owns = [start, *(part.move(start, law, x)[0] for x in xs)]
        for points in moves():
            rows = [start | {name: point[name] for name in others} for point in [start, *points]]
            table = [
                [self.target(row | {k: own[k] for k in part.own}) for own in owns] for row in rows
            ]
            if not _is_a_sum(np.array(table)):
                raise tied

    def _sum_out(self, entry: Entry, part: Slice, block: Block, first: Distribution) -> None:
        joint, target = self.joint, self.target
        scores = 0.5 * self.rng.normal(size=(1 + bool(entry.parents), first.n_scores))
        coarsest = 100 * (rounding.FLOOR + rounding.allowances(first).max())
        parents, kept = joint.ordered(joint.sources(entry.parents)), dict[bytes, list[_Value]]()

        def values(point: Point) -> list[_Value]:
            law = block.right(point) if block.right else self.checker.law(entry, point)
            if law is None or law.n_scores != first.n_scores:
                return []
            # Down a funnel the law narrows to a few floats, and dividing by it is all rounding.
            if not rounding.allowances(law).max() <= coarsest:
                return []
            found = []
            for moved, correction in (part.move(point, law, x) for x in law.from_scores(scores)):
                log_q = law.logpdf(joint.value(entry.name, moved).reshape(law.event_shape))
                found.append(({name: moved[name] for name in part.own}, correction - float(log_q)))
            return found

        def rest(point: Point) -> float:
            if (key := b"".join(point[name].tobytes() for name in parents)) not in kept:
                try:
                    kept[key] = values(point)
                except ValueError, ArithmeticError, DoesNotApply:  # parents beyond their support
                    return -np.inf if joint.log_density(point) == -np.inf else NO_READING
            sums = [target(point | own) + divisor for own, divisor in kept[key]] or [NO_READING]
            # Further out than the law was tested, it may be wrong. That is not its parents' fault.
            same = sums[0] == sums[-1] or np.ptp(sums) < HARMLESS + 1e-9 * abs(sums[0]) < np.inf
            return sums[0] if same or np.isnan(sums).all() else NO_READING

        self.target = rest
        self.remaining -= set(part.own)


def _is_a_sum(table: np.ndarray) -> bool:
    """Whether each cell is a number for its row plus one for its column."""
    table = table[(table < NO_READING).all(axis=1) & np.isfinite(table).any(axis=1)]
    table = table[:, np.isfinite(table).any(axis=0)]
    if not table.size or not np.isfinite(table).all():
        return False
    mixed = table - table[0] - table[:, :1] + table[0, 0]
    size = np.abs(table) + np.abs(table[0]) + np.abs(table[:, :1]) + abs(table[0, 0])
    return bool((np.abs(mixed) <= 1e-10 + 8 * SLACK * size).all())
