"""The model's density as a function of one variable, with everything else held still."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from twinbayes.analytic.distributions import (
    Array,
    Distribution,
)

from ..claims import Point
from .joint import Joint
from .terms import Target, read
from .vectorised import Points, only


class DoesNotApply(Exception):
    """The densities cannot settle this claim. The text says why."""


class Slice:
    """For a free variable, several, or some entries of one. They can be set to any value."""

    is_free = True

    def __init__(self, joint: Joint, name: str) -> None:
        self.joint, self.name = joint, name
        subject = joint.subjects.get(name)
        self.own: tuple[str, ...] = subject.variables if subject else (name,)
        example = joint.value(name, joint.origin)
        self.shape, self.dtype = example.shape, example.dtype
        self.is_discrete = self.dtype.kind != "f"
        #: Whether it is all of `own`.
        self.is_whole = not subject or subject.kind != "entries"

    @cached_property
    def places(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each of `own`: which entries of x it holds, and where. Both are flattened."""
        values = {name: self.joint.origin[name] for name in self.own}
        starts = dict(zip(values, np.cumsum([0, *map(np.size, values.values())]), strict=False))
        index = {n: starts[n] + np.arange(x.size).reshape(x.shape) for n, x in values.items()}
        subject, places = self.joint.subjects.get(self.name), {}
        flat = np.ravel(subject.of(index, np, 0) if subject else index[self.name])
        for name, start in starts.items():
            mine = np.flatnonzero((flat >= start) & (flat < start + values[name].size))
            places[name] = mine, flat[mine] - start
        return places

    def placed(self, point: Point, xs: Array) -> Points:
        """The values of `own` at which the variable is each of xs."""
        found = {}
        for name, (mine, where) in self.places.items():
            dtype = self.joint.symbols[name].dtype if name in self.joint.discrete else float
            values = np.tile(np.ravel(point[name]).astype(dtype), (len(xs), 1))
            values[:, where] = xs.reshape(len(xs), prod(self.shape))[:, mine]
            found[name] = values.reshape(len(xs), *np.shape(point[name]))
        return found

    def move(self, point: Point, law: Distribution, x: Array) -> tuple[Point, float]:
        """A point where the variable is x, and what turns a density there into one in x."""
        return point | {
            n: v[0, ...] for n, v in self.placed(point, np.asarray(x)[None]).items()
        }, 0.0

    def drawn(self, point: Point, law: Distribution, scores: Array) -> Point:
        """A point where the variable has these scores, or nearly."""
        return self.move(point, law, law.from_scores(scores))[0]

    def evaluate(
        self, target: Target, point: Point, law: Distribution, xs: Array
    ) -> tuple[Array, Array]:
        """The values that were probed, which are `xs` or near them, and the target at each."""
        xs = np.nan_to_num(xs if self.is_discrete else xs.astype(self.dtype)).astype(float)
        return xs, read(target, only(point) | self.placed(point, xs))

    def probes(self, point: Point, law: Distribution, xs: Array) -> tuple[Array, Points, Array]:
        """For any target: the values reached, the values of `own` there, and `move`'s term."""
        return xs, self.placed(point, xs), np.zeros(len(xs))

    def rules_out(self, point: Point, x: Array) -> np.ndarray:
        """The entries of x that the variable's prior forbids, where it takes them one by one."""
        if self.name not in self.joint.symbols:
            return np.isnan(x)
        prior = self.joint.pointwise(point | {self.name: x.reshape(self.shape)})[self.name]
        return np.isneginf(prior).reshape(x.shape) if prior.shape == self.shape else np.isnan(x)

    def require_range(self, point: Point, law: Distribution) -> None:
        """Any value can be probed."""


@dataclass(frozen=True)
class Section:
    """A target as a function of one variable, with the others held at `point`."""

    part: Slice
    target: Target
    point: Point

    def __call__(self, law: Distribution, xs: Array) -> tuple[Array, Array]:
        return self.part.evaluate(self.target, self.point, law, xs)

    @property
    def here(self) -> Array:
        return self.part.joint.value(self.part.name, self.point).astype(float)

    def at(self, xs: Array) -> Array:
        """For a variable that can be set to any value."""
        return read(self.target, only(self.point) | self.part.placed(self.point, xs))

    def rules_out(self, x: Array) -> np.ndarray:
        return self.part.rules_out(self.point, x)

    def shaken(self, replica: int) -> AbstractContextManager[None]:
        return self.part.joint.shaken(replica)
