"""Check the steps of a Gibbs sampler: joint, single-site or collapsed, each against the model."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from ..claims import Entry, Point, listed
from ..conjugacy.fitting import candidates
from ..conjugacy.functions import by_site
from ..conjugacy.standard import FAMILIES
from ..conjugacy.summing import NotConjugate, summed_out
from ..reading import Step
from . import grounds
from .blocks import Block, Checker
from .mapped import slice_for
from .rounding import Match, cancellation
from .slices import DoesNotApply, Section, Slice
from .states import FIRST, State, States
from .terms import Terms
from .walk import Proposal

#: After a variable's first site, each of its others is tested at this many states.
SITE_STATES = 4

type Names = frozenset[str]


@dataclass(frozen=True)
class Checked:
    """A step's blocks, up to the first that is wrong, and what they sum out."""

    step: Step
    blocks: list[Block]
    collapsed: frozenset[str]
    repair: Any = None

    @property
    def updates(self) -> set[str]:
        return {name for block in self.blocks for name in block.own}

    @property
    def reads(self) -> set[str]:
        return {name for block in self.blocks for name in block.held} - self.updates


class Gibbs:
    def __init__(
        self, checker: Checker, steps: list[Step], finish: Callable[[Block], Block]
    ) -> None:
        self.checker, self.joint, self.steps, self.finish = checker, checker.joint, steps, finish
        joint, proposals, wanted = self.joint, [], set[str]()
        joint.define(entry.subject for step in steps for entry in step.entries)
        for step in steps:
            for entry in step.entries[:1] if step.sites else step.entries:
                wanted |= joint.sources(entry.parents) | joint.neighbours(self._own(entry))
                with suppress(DoesNotApply, ValueError):  # the check itself will say so
                    if not step.sites:
                        proposals.append(
                            Proposal(partial(checker.law, entry), self._part(entry, joint.origin))
                        )
        moved = {name for proposal in proposals for name in proposal.part.own}
        proposals += self._derived(joint.ordered(set(joint.symbols) - moved - joint.discrete))
        self.states = States(joint, proposals, wanted, ancestral=False)
        self._summed = cache(lambda names: summed_out(joint, names, [self.first])[0])

    def _derived(self, names: tuple[str, ...]) -> Iterator[Proposal]:
        """For arrays with no step of their own, which slice sampling would move slowly."""
        joint = self.joint
        for name in (name for name in names if joint.dimension([name]) > 2):
            point = joint.jittered(joint.origin, joint.symbols, np.random.default_rng(0))
            section = Section(Slice(joint, name), Terms.of(joint).touching([name]), point)
            fixed = [family for family in FAMILIES if not family.follows_edges]
            if found := next(candidates(section, families=fixed), None):
                yield Proposal(found.law_at, section.part)

    @property
    def first(self) -> Point:
        return next(iter(self.states)).point

    def _own(self, entry: Entry) -> set[str]:
        others = [name for name in entry.parents if name not in entry.variables]
        return self.joint.sources([entry.name]) - self.joint.sources(others)

    def _part(self, entry: Entry, point: Point) -> Slice:
        joint, own = self.joint, self._own(entry)
        if not own >= set(entry.variables) & set(joint.symbols) or not own:
            raise DoesNotApply("one of its parents is a function of it, and cannot be held still")
        return slice_for(
            joint, entry.name, joint.ordered(own), partial(self.checker.law, entry, point)
        )

    def never_updated(self, entries: list[Entry]) -> list[str]:
        """The free variables, or their entries, that no step draws."""
        left = {name: set(range(x.size)) for name, x in self.joint.origin.items()}
        for entry in entries:
            if entry.subject and entry.subject.kind == "entries" and entry.variables[0] in left:
                ((name, (_, where)),) = Slice(self.joint, entry.name).places.items()
                left[name] -= set(where)
            else:
                left |= {name: set() for name in self._own(entry)}
        sizes = {name: self.joint.origin[name].size for name in self.joint.symbols}
        return [n if len(left[n]) == sizes[n] else f"part of {n}" for n in sizes if left[n]]

    def check(self, step: Step) -> Checked:
        blocks, collapsed = list[Block](), frozenset[str]()
        for k, entry in enumerate(step.entries):
            known = collapsed if step.sites else frozenset()
            block, summed = self._block(entry, k if step.sites else 0, known)
            blocks, collapsed = [*blocks, block], collapsed | summed
            if block.verdict != "agree" and step.sites:
                blocks[-1] = self._with_own_value(block)
                break
        found = Checked(step, blocks, collapsed)
        found = replace(found, collapsed=collapsed - found.updates)
        wrong = next((block for block in blocks if block.repair is not None), None)
        if wrong is None or (len(blocks) > 1 and not step.sites):
            return found
        if step.sites and step.sites.counters and isinstance(wrong.against, Section):
            return replace(found, repair=by_site(wrong.against, step.sites, wrong.entry.parents))
        return replace(found, repair=wrong.repair)

    def _block(self, entry: Entry, site: int, known: Names) -> tuple[Block, Names]:
        """Against the full conditional, or else with what it ignores summed out.

        `known` are the variables that the step's earlier sites sum out.
        """
        joint, own, held = self.joint, self._own(entry), self.joint.sources(entry.parents)
        reason = grounds.why_no_density(joint, [entry.name]) if not site else None
        if reason or self.states.start is None:
            match = Match.undecided(reason or grounds.nowhere_finite(joint), True)
            return self.finish(Block(entry, match)), frozenset()
        if known:
            return self.finish(self._against(entry, self._summed(known), site)), known
        ignored, tied = frozenset(joint.neighbours(own) - held), frozenset(joint.tied_to(own, held))
        full = self._against(entry, Terms.of(joint), site)
        if full.verdict != "disagree" or not ignored:
            return self.finish(full), frozenset()
        readings, why = dict[Names, Block](), ""
        for names in dict.fromkeys([ignored, tied]):
            try:
                block = self._against(entry, self._summed(names), site)
            except NotConjugate as failure:
                why = str(failure)
                continue
            if block.verdict == "agree":
                return self.finish(block), names
            if block.verdict == "disagree":
                readings[names] = block
            why = block.match.remark
        return self._likeliest(self.finish(full), ignored, tied, readings, why)

    def _likeliest(
        self, full: Block, ignored: Names, tied: Names, readings: dict[Names, Block], why: str
    ) -> tuple[Block, Names]:
        """No reading is right. A slip shows which was meant, or else a neighbour with no step."""
        summed = listed(self.joint.ordered(tied))
        if full.verdict != "disagree" or not full.text:  # it is right to the digits given
            return full, frozenset()
        if tied not in readings:
            if full.named:
                return full, frozenset()
            text = (
                f"{full.entry.name} does not match its full conditional. It may be a collapsed "
                f"step, but {summed} could not be summed out: {why}."
            )
            return replace(
                full, match=Match.undecided(why), text=text, hint="", repair=None
            ), frozenset()
        updated = {name for step in self.steps for each in step.entries for name in self._own(each)}
        meant = updated.isdisjoint(ignored) and (len(self.steps) > 1 or bool(self.steps[0].sites))
        collapsed = self.finish(readings[tied])
        if collapsed.rounded:
            return collapsed, tied
        if (collapsed.named and (meant or not full.named)) or (meant and not full.named):
            return replace(collapsed, text=f"{collapsed.text} (With {summed} summed out.)"), tied
        return full, frozenset()

    def _with_own_value(self, block: Block) -> Block:
        """No site's law can depend on the value that the site has now."""
        section, entry = block.against, block.entry
        if block.verdict != "disagree" or not isinstance(section, Section) or not block.laws:
            return block
        if not (law := block.laws.claimed).is_normalised:
            return block
        xs = law.from_scores(np.outer([-3.0, 3.0], np.ones(law.n_scores)))
        with suppress(ValueError):
            points = (section.part.move(section.point, law, x)[0] for x in xs)
            first, second = (self.checker.law(entry, point).logpdf(xs) for point in points)
            if not np.allclose(first, second, rtol=1e-7):
                note = f"The claim changes with the present value of {entry.name}: leave that out."
                return replace(block, text=f"{block.text} {note}", hint=f"{block.hint} {note}")
        return block

    def _against(self, entry: Entry, terms: Terms, site: int) -> Block:
        try:
            part = self._part(entry, self.first)
            states, terms = (
                self._some_states(site) if site else self.states,
                terms.touching(part.own),
            )
            held = self.joint.sources(entry.parents)
            entry = _given(entry, self.joint.ordered(terms.scope - held - set(part.own)))
            block = self.checker.by_ratio(
                entry,
                part,
                terms,
                states,
                self._extra(entry),
                1 if site else FIRST,
            )
        except DoesNotApply as reason:
            return Block(entry, Match.undecided(f"the density check does not apply: {reason}"))
        return replace(block, own=part.own, held=frozenset(held))

    def _some_states(self, site: int) -> Iterator[State]:
        """Each site has its own, of which the first is typical."""
        states = list(self.states)
        typical = [state for state in states if not state.in_tail]
        yield typical[site % len(typical)]
        yield from (states[(site + 7 * k) % len(states)] for k in range(1, SITE_STATES))

    def _extra(self, entry: Entry) -> float:
        if self.checker.law(entry, self.first).is_gaussian:
            return 0.0
        laws = (each.law_if_any(self.first) for each in self.states.proposals)
        return sum(cancellation(law) for law in laws if law)


def _given(entry: Entry, more: tuple[str, ...]) -> Entry:
    """The right conditional may need a variable that the claimed one ignores."""

    def make(**values: Any) -> Any:
        return entry.make(**{name: values[name] for name in entry.parents})

    return replace(entry, parents=entry.parents + more, make=make, pivot=None)


def valid_order(steps: Iterable[Checked]) -> list[str] | None:
    """An order in which nothing is read or kept between being summed out and being drawn again."""
    steps = list(steps)
    drawn = set().union(*(step.updates for step in steps))

    @cache
    def rest(left: tuple[int, ...], stale: frozenset[str]) -> list[str] | None:
        if not left:
            return None if stale & drawn else []
        for k in left:
            if stale.isdisjoint((step := steps[k]).reads):
                after = (stale | step.collapsed) - step.updates
                found = rest(tuple(j for j in left if j != k), after)
                if found is not None:
                    return [step.step.name, *found]
                if (
                    not stale
                    and not step.collapsed
                    and not any(s.collapsed & step.updates for s in steps)
                ):
                    return None  # this step neither helps nor hinders, wherever it stands
        return None

    return rest(tuple(range(len(steps))), frozenset())
