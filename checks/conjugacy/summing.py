"""Sum variables out of a density exactly, by p(x) = p(x, s) / p(s | x) at any value s."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import ClassVar

import numpy as np

from twinbayes.analytic.distributions import Array, Distribution, Elementwise

from ..claims import Point, listed
from ..density.joint import Joint
from ..density.mapped import MappedSlice
from ..density.rounding import SLACK
from ..density.slices import DoesNotApply, Section, Slice
from ..density.terms import NO_READING, Terms
from ..density.vectorised import Points, count, each, only, rows
from ..subjects import joined
from .fitting import Fit, candidates, is_right
from .standard import GAUSSIAN, NORMAL

#: How closely the density must follow the family wherever a sum is taken, in nats.
EXACT = 1e-8
#: The probes of nested sums multiply. One value of a sum may take this many readings.
MAX_READINGS = 4_000


@dataclass(frozen=True, eq=False)
class Summed:
    """The terms of `fit`, with its variable summed out. No reading is given where it fails."""

    fit: Fit
    error: ClassVar[float] = 10 * EXACT

    @cached_property
    def terms(self) -> Terms:
        assert isinstance(self.fit.section.target, Terms)
        return self.fit.section.target

    @property
    def part(self) -> Slice:
        return self.fit.section.part

    @property
    def scope(self) -> set[str]:
        return self.terms.scope - set(self.part.own)

    @property
    def cost(self) -> int:
        inner = sum(one.cost for one in self.terms.sums)
        return (len(self.fit.probing.offsets) + 3) * max(inner, 1)

    def many(self, points: Points) -> Array:
        width = max(20_000 // self.cost, 1)
        parts = (rows(points, slice(k, k + width)) for k in range(0, count(points), width))
        with np.errstate(all="ignore"):
            return np.concatenate([[], *map(self._some, parts)])

    def _some(self, points: Points) -> Array:
        if self.fit.is_portable:
            log_p = self.fit.probing.readings(self.fit.section, points)
            laws = [self.fit.probing.law(row, EXACT) for row in log_p]
        else:
            log_p = np.zeros((count(points), 1))
            laws = [self.fit.law_at(point) for point in each(points)]
        found = np.where(np.isneginf(log_p).all(axis=1), -np.inf, NO_READING)
        at, known = np.flatnonzero([law is not None for law in laws]), list(filter(None, laws))
        if not self.part.is_free:  # to move it takes Newton's method, so a probe has to serve
            for k, law in zip(at, known, strict=True):
                best = log_p[k].argmax()
                found[k] = log_p[k, best] - law.logpdf(self.fit.probing.basis.design.xs[best])
        elif known:
            found[at] = self._quotients(rows(points, at), known)
        return np.where(np.isnan(found), NO_READING, found)

    def _quotients(self, points: Points, laws: list[Distribution]) -> Array:
        """At each law's median. Its far tails must give the same, or a wall or a kink is near."""
        xs = [law.from_scores(self._scores) for law in laws]
        log_q = np.array([law.logpdf(x) for law, x in zip(laws, xs, strict=True)])
        moves = self.part.placed(self.fit.section.point, np.concatenate(xs))
        repeated = rows(points, np.arange(len(laws)).repeat(len(self._scores)))
        log_p = self.terms.many(repeated | moves).reshape(log_q.shape)
        quotients = log_p - log_q
        gaps = np.where(np.isfinite(log_q), np.abs(quotients - quotients[:, :1]), 0)
        allowed = 100 * EXACT * (1 + np.abs(log_q - log_q[:, :1])) + 100 * SLACK * np.abs(log_p)
        return np.where(
            (gaps <= allowed).all(axis=1) & (gaps < np.inf).all(axis=1), quotients[:, 0], np.nan
        )

    @cached_property
    def _scores(self) -> Array:
        law = self.fit.law
        if law.is_discrete:
            return np.vstack(
                [
                    np.zeros(law.n_scores),
                    *np.random.default_rng(0).normal(0, 1.5, (4, law.n_scores)),
                ]
            )
        reach = 5.5 if isinstance(law, Elementwise) else 5.5 / np.sqrt(law.n_scores)
        return np.outer([0.03, reach, -reach], np.ones(law.n_scores))

    def apart(self, points: Points) -> dict[str, Array]:
        found: dict[str, list[float]] = {}
        for point in each(points):
            if (law := self.fit.law_at(point)) is None:
                raise DoesNotApply(f"{self.part.name} could not be summed out")
            moved = self.part.move(point, law, law.from_scores(np.zeros(law.n_scores)))[0]
            terms = {name: value[0] for name, value in self.terms.apart(only(moved)).items()}
            terms[f"summing out {self.part.name}"] = self.many(only(point))[0] - sum(terms.values())
            for name, value in terms.items():
                found.setdefault(name, []).append(value)
        return {name: np.array(values) for name, values in found.items()}


class NotConjugate(DoesNotApply):
    def __init__(self, left: tuple[str, ...], summed: list[str]) -> None:
        self.left, self.summed = left, summed
        after = f"with {listed(summed)} summed out, " if summed else ""
        names = f"{left[0]} has no" if len(left) == 1 else f"none of {listed(left)} has a"
        super().__init__(f"{after}{names} law in a standard family")


def summed_out(
    joint: Joint, names: Iterable[str], points: list[Point], proven: bool = True
) -> tuple[Terms, list[Fit]]:
    """The model's density without these variables, and their laws in the order of summing.

    Each law must fit at all of `points`. With `proven`, it passes the density check at the first.
    """
    search = _Search(joint, points, proven)
    with np.errstate(all="ignore"):
        if found := search.order(Terms.of(joint), frozenset(names), []):
            return found
    left = min(search.dead_ends, key=len)
    raise NotConjugate(joint.ordered(left), list(joint.ordered(set(names) - left)))


class _Search:
    """Depth first, for an order in which each variable's law is a standard one."""

    def __init__(self, joint: Joint, points: list[Point], proven: bool) -> None:
        self.joint, self.points, self.proven = joint, points, proven
        self._matrices = list(matrices(joint))
        self.dead_ends: list[frozenset[str]] = []
        #: The parts, with their terms, that follow no family.
        self._hopeless: set[tuple[str, tuple[str, ...], int]] = set()

    def order(
        self, terms: Terms, left: frozenset[str], done: list[Fit]
    ) -> tuple[Terms, list[Fit]] | None:
        if not left:
            return terms, done
        for found in self._next(terms, left, done) if len(self.dead_ends) < 8 else ():
            summed = Summed(found)
            rest = left - set(summed.part.own)
            if rest in self.dead_ends or (summed.cost > MAX_READINGS and summed.scope):
                continue
            if result := self.order(terms.replacing(summed.terms, summed), rest, [*done, found]):
                return result
            if not summed.scope & rest:  # then no other order would do better
                break
        self.dead_ends.append(left)
        return None

    def _next(self, terms: Terms, left: frozenset[str], done: list[Fit]) -> Iterator[Fit]:
        """Gaussian variables first, and children before their parents."""
        joint, built = self.joint, [part for part in self._matrices if left.issuperset(part.own)]
        plain = joint.ordered(left.difference(*(part.own for part in built)))[::-1]

        def turn(name: str) -> tuple[bool, bool]:
            return terms.touching([name]).names != (name,), name in joint.discrete

        grouped = any(found.section.part.name in joint.subjects for found in done)
        if not grouped and (group := self._gaussians(terms, plain)):
            yield group
        for part in [
            *(Slice(joint, n) for n in sorted(plain, key=turn)),
            *built,
        ]:
            own = terms.touching(part.own)
            # Summing a label out leaves a mixture, which is in no family.
            mixes = part.is_discrete and own.names != part.own and own.scope & left - joint.discrete
            yield from () if mixes else filter(None, [self._standard(part, terms)])

    def _standard(self, part: Slice, terms: Terms) -> Fit | None:
        section = Section(part, own := terms.touching(part.own), self.points[0])
        if (key := (part.name, own.names, hash(own.sums))) in self._hopeless:
            return None
        for found in islice(candidates(section), 6):
            if self._holds(found):
                return found
        self._hopeless.add(key)
        return None

    def _holds(self, found: Fit) -> bool:
        summed = Summed(found)
        if not summed.scope:  # then it is no sum that a later law leans on, but the last law
            return is_right(found.section, found.law)
        if not all(np.isfinite(summed.many(only(point))[0]) for point in self.points):
            return False
        return not self.proven or is_right(found.section, found.law)

    def _gaussians(self, terms: Terms, names: tuple[str, ...]) -> Fit | None:
        """Two or more variables that are Gaussian together. One sum then does for them all."""
        joint, group, best = self.joint, tuple[str, ...](), None
        transforms = {name: joint.model.rvs_to_transforms[joint.model[name]] for name in names}
        real = [name for name in names if name not in joint.discrete and not transforms[name]]
        for name in real if len(real) > 1 else ():
            joint.define([subject := joined(members := joint.ordered([*group, name]))])
            section = Section(Slice(joint, subject.name), terms.touching(members), self.points[0])
            family = GAUSSIAN if section.here.size > 1 else NORMAL
            if found := next(candidates(section, families=[family]), None):
                group, best = members, found
        return best if best and len(group) > 1 and self._holds(best) else None


def matrices(joint: Joint) -> Iterator[Slice]:
    """Covariances that the model builds from their free entries, as Bartlett's triangle does."""
    for variable in joint.model.deterministics:
        own, shape = joint.sources([variable.name]), joint.example(variable.name).shape
        square = len(shape) in (2, 3) and shape[-1] == shape[-2] > 1
        free = np.prod(shape[:-1]) * (shape[-1] + 1) // 2 if square else 0
        if own and joint.discrete.isdisjoint(own) and joint.dimension(own) == free:
            yield MappedSlice(joint, variable.name, joint.ordered(own))
