"""Check one variable's claimed law against the model, at each of some states."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Distribution, Elementwise

from ..claims import Entry, Point
from ..draws.verdict import Verdict
from ..laws import require_fit
from . import gaussian_match, linear_gaussian
from .comparisons import comparison
from .findings import Laws
from .joint import Joint
from .linear_gaussian import NotLinearGaussian, Quadratic
from .mapped import MappedSlice
from .ratio import Ratio
from .rounding import Match
from .slices import DoesNotApply, Section, Slice
from .states import FIRST, State
from .terms import Target

#: Solving a linear-Gaussian model costs far more than a few probes, so it is done at fewer states.
SOLVED_STATES = 12
POSTERIOR = "the posterior"


@dataclass(frozen=True, eq=False)
class Block:
    """The finding on one variable. `point` is the state at which it was not right, if any."""

    entry: Entry
    match: Match
    point: Point | None = None
    #: What the law was held against there: a section of the density, or a Gaussian's solution.
    against: Section | Quadratic | None = None
    states: int = 0
    #: More states, at which a slip must show too before it is named.
    others: Iterator[State] = field(default_factory=lambda: iter(()))
    text: str = ""
    #: What the law was to be.
    goal: str = POSTERIOR
    #: The text, less all that gives the right law away.
    hint: str = ""
    laws: Laws | None = None
    #: Whether the text names a slip, and whether the claim is right only to some digits.
    named: bool = False
    rounded: bool = False
    #: The free variables that a Gibbs step draws, and those that it reads.
    own: tuple[str, ...] = ()
    held: frozenset[str] = frozenset()
    #: The right law at a point, where the claim was wrong and that law was found.
    right: Callable[[Point], Distribution | None] | None = None
    #: That law as the user would claim it: a distribution, or a function of the parents.
    repair: Any = field(default=None, repr=False)

    @property
    def verdict(self) -> Verdict:
        return self.match.verdict


class Checker:
    def __init__(self, joint: Joint) -> None:
        self.joint = joint
        self._solved: dict[tuple[tuple[str, ...], bytes], Quadratic | NotLinearGaussian] = {}

    def law(self, entry: Entry, point: Point) -> Distribution:
        law = entry.law({name: self.joint.value(name, point)[()] for name in entry.parents})
        require_fit(entry.name, law, self.joint.value(entry.name, point).shape)
        return law

    def by_ratio(
        self,
        entry: Entry,
        part: Slice,
        target: Target,
        states: Iterable[State],
        extra: float,
        close: int = FIRST,
    ) -> Block:
        """Is the claim proportional to `target` as a function of its variable, at each state?

        The first `close` states get every probe, and the others a few unless those raise doubt.
        """
        noises: list[float] = []

        def compare(point: Point, law: Distribution, closely: bool) -> tuple[Match | None, Section]:
            section = Section(part, target, point)
            if law.is_discrete != part.is_discrete:
                kind = "discrete" if part.is_discrete else "continuous"
                return Match("disagree", np.inf, remark=f"The variable is {kind}."), section
            whole = part.is_whole and not part.is_discrete
            if whole and law.n_scores < self.joint.dimension(part.own):
                return Match("disagree", np.inf, remark="The claim is singular."), section
            ratio = comparison(section, law, extra)
            if not closely and noises and ratio.looks_right(max(noises[:FIRST])):
                return None, section
            if (match := ratio.match()).verdict == "agree":
                if law.is_normalised:
                    part.require_range(point, law)
                noises.append(match.noise)
            elif isinstance(part, MappedSlice) and isinstance(ratio, Ratio):
                section(law, ratio.design.outer().x)  # far probes find a fold in the function
            return match, section

        return self._at_each(entry, states, compare, close)

    def by_gradient(self, entry: Entry, states: Iterable[State]) -> Block:
        """For a model that is linear-Gaussian once the entry's parents are fixed."""

        def compare(point: Point, law: Distribution, _: bool) -> tuple[Match, Quadratic]:
            try:
                solution = self.solve(entry, point)
                return gaussian_match.compare(solution, law, entry.name), solution
            except NotLinearGaussian as reason:
                raise DoesNotApply(str(reason)) from None

        return self._at_each(entry, islice(states, SOLVED_STATES), compare)

    def component(self, entry: Entry) -> set[str]:
        """The free variables that bear on this one, once its parents are fixed."""
        held = self.joint.sources(entry.parents)
        own = self.joint.sources([entry.name]) - held
        return own | self.joint.tied_to(own, held)

    def solve(self, entry: Entry, point: Point) -> Quadratic:
        joint = self.joint
        if not (own := joint.ordered(self.component(entry))):
            raise DoesNotApply(f"its parents fix {entry.name}")
        if joint.discrete.intersection(own):
            raise DoesNotApply("it is tied to a discrete variable")
        key = own, b"".join(point[name].tobytes() for name in point if name not in own)
        if key not in self._solved:
            try:
                self._solved[key] = linear_gaussian.solve(joint.chart(own), point)
            except NotLinearGaussian as reason:
                self._solved[key] = reason
        if isinstance(solution := self._solved[key], NotLinearGaussian):
            raise solution
        return solution

    def _at_each(
        self,
        entry: Entry,
        states: Iterable[State],
        compare: Callable[[Point, Distribution, bool], tuple[Match | None, Any]],
        close: int = FIRST,
    ) -> Block:
        """Wrong anywhere is wrong. Rounding may hide a far tail, but no typical state."""
        blocks: list[Block] = []
        match: Match | None
        first, count, states = None, 0, iter(states)
        for point, in_tail in states:
            try:
                law = self.law(entry, point)
            except ValueError as error:
                if first is None:
                    raise
                # Rounding can spoil a matrix, but a scalar parameter out of range is a mistake.
                verdict: Verdict = "disagree" if isinstance(first, Elementwise) else "inconclusive"
                remark = f"the claim is no distribution there ({error})"
                match, against = Match(verdict, np.inf, remark=remark), None
            else:
                first = first or law
                try:
                    match, against = compare(point, law, count < close)
                except DoesNotApply:
                    if in_tail:
                        continue
                    raise
            if match and match.verdict == "disagree":
                return Block(entry, match, point, against, others=states)
            if match and not in_tail:
                blocks.append(Block(entry, match, point, against))
            count += not match or match.verdict == "agree"
        coarsest = max(blocks, key=lambda b: (b.verdict != "agree", b.match.resolution))
        return replace(coarsest, states=count)
