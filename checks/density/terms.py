"""A log density as a sum of terms: the model's own, and those left by summing variables out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol, Self

import numpy as np

from twinbayes.analytic.distributions import Array

from ..claims import Point
from .joint import Joint
from .vectorised import Points, count, each, only

#: An unnormalised log density: the model's, or what is left when some variables are summed out.
type Target = Callable[[Point], float]
#: A target's value where it has nothing to say. NaN is kept for a failure of the model's own.
NO_READING = np.inf


class Sum(Protocol):
    """Some terms with a block of variables summed out, or averaged over."""

    #: How far its value is trusted, in nats.
    error: ClassVar[float]

    @property
    def cost(self) -> int:
        """The readings of the model that one value takes."""

    @property
    def scope(self) -> set[str]:
        """The variables that it still depends on."""

    def many(self, points: Points) -> Array: ...

    def apart(self, points: Points) -> dict[str, Array]: ...


@dataclass(frozen=True, eq=False)
class Terms:
    """A target that can also be read at many points at once, and term by term."""

    joint: Joint
    names: tuple[str, ...]
    sums: tuple[Sum, ...] = ()

    @classmethod
    def of(cls, joint: Joint) -> Self:
        return cls(joint, tuple(joint.terms))

    @cached_property
    def scope(self) -> set[str]:
        scopes = [*(self.joint.scopes[name] for name in self.names), *(s.scope for s in self.sums)]
        return set().union(*scopes)

    def touching(self, variables: Iterable[str]) -> Terms:
        wanted = set(variables)
        names = tuple(name for name in self.names if self.joint.scopes[name] & wanted)
        return Terms(self.joint, names, tuple(s for s in self.sums if s.scope & wanted))

    def replacing(self, old: Terms, new: Sum) -> Terms:
        names = tuple(name for name in self.names if name not in old.names)
        return Terms(self.joint, names, (*(s for s in self.sums if s not in old.sums), new))

    @cached_property
    def _columns(self) -> list[int]:
        return [list(self.joint.terms).index(name) for name in self.names]

    def _own(self, points: Points) -> Array:
        if not self.names:
            return np.zeros((count(points), 0))
        return self.joint.term_sums(points)[:, self._columns]

    def many(self, points: Points) -> Array:
        table = np.column_stack([self._own(points), *(s.many(points) for s in self.sums)])
        return np.where(np.isneginf(table).any(axis=1), -np.inf, table.sum(axis=1))

    def apart(self, points: Points) -> dict[str, Array]:
        """In the model's order. A variable that is summed out stands at its law's median."""
        found = dict(zip(self.names, self._own(points).T, strict=True))
        for one in self.sums:
            found |= one.apart(points)
        return {name: found[name] for name in self.joint.terms if name in found} | found

    def __call__(self, point: Point) -> float:
        return float(self.many(only(point))[0])


def parents_in(target: Target, own: Iterable[str]) -> set[str]:
    """The other variables that a target depends on, where that is known."""
    return target.scope - set(own) if isinstance(target, Terms) else set()


def read(target: Target, points: Points) -> Array:
    if isinstance(target, Terms):
        return target.many(points)
    return np.array([target(point) for point in each(points)], float)
