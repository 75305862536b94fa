"""The model's log density, averaged over some factors of q."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np

from twinbayes.analytic.distributions import Array, Distribution

from ..density.joint import Joint
from ..density.rounding import SLACK
from ..density.terms import Terms
from ..density.vectorised import Points, count, crossed, each, only, rows
from . import rules

#: The most readings of one term that one average may take, times the term's entries.
MAX_WORK = 3e8
VERSIONS = 4


@dataclass(frozen=True, eq=False)
class Average:
    """Some terms that share the factors averaged over. It takes a sum's place among `Terms`."""

    terms: Terms
    nodes: Points
    weights: Array
    error: ClassVar[float] = 1e-10

    @property
    def scope(self) -> set[str]:
        return self.terms.scope - set(self.nodes)

    @property
    def cost(self) -> int:
        return len(self.weights)

    def many(self, points: Points) -> Array:
        return np.sum(list(self.apart(points).values()), axis=0)

    def apart(self, points: Points) -> dict[str, Array]:
        size = sum(np.size(x) for x in self.terms.joint.pointwise(next(each(points))).values())
        if count(points) * self.cost * size > MAX_WORK:
            raise ValueError(
                f"q is too large to average over: {', '.join(self.nodes)} take {self.cost:,} "
                "points. A derivation that is right for a few rows is right for many, so use fewer"
            )
        width, parts = max(20_000 // self.cost, 1), []
        for k in range(0, count(points), width):
            some = rows(points, slice(k, k + width))
            found = self.terms.apart(crossed(some, self.nodes))
            parts.append({n: self._mean(x.reshape(count(some), -1)) for n, x in found.items()})
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _mean(self, values: Array) -> Array:
        mean = (values - values[:, :1]) @ self.weights + values[:, 0]
        return np.where(np.isneginf(values).any(axis=1), -np.inf, mean)


class Averages:
    def __init__(self, joint: Joint, q: Mapping[str, Distribution]) -> None:
        self.joint, self.q = joint, q
        self._matched = cache(lambda name, version: rules.matched(q[name], version))
        self.point = joint.as_values(
            {n: law.from_scores(np.full(law.n_scores, 0.03)) for n, law in q.items()}
        )

    def versions(self, but: str | None = None, at_mean: tuple[str, ...] = ()) -> list[Terms]:
        """E log p over the factors but one. Several versions differ by their rules' error."""
        joint, groups = self.joint, dict[tuple[str, ...], list[str]]()
        means = only(joint.as_values({name: self.q[name].mean for name in at_mean}))
        for term, scope in joint.scopes.items():
            if but is None or but in scope:
                groups.setdefault(joint.ordered(scope - {but}), []).append(term)
        plain = tuple(groups.pop((), ()))
        found = [
            self._of(Terms(joint, tuple(terms)), over, but, means) for over, terms in groups.items()
        ]
        total = max(map(len, found), default=1)
        return [
            Terms(joint, plain, tuple(one[k % len(one)] for one in found)) for k in range(total)
        ]

    def _of(
        self, terms: Terms, over: tuple[str, ...], but: str | None, means: Points
    ) -> list[Average]:
        points = only(self.point)
        if but:
            law = self.q[but]
            scores = np.random.default_rng(0).normal(size=(3, law.n_scores))
            points |= {but: self._shaped(but, law.from_scores(scores))}
        if (
            len(pair := [found for k in (0, 1) if (found := self._product(terms, over, k, means))])
            == 2
        ):
            first, second = (one.many(points) for one in pair)
            rounding = 1e-10 + 100 * SLACK * np.abs(first) * np.abs(pair[0].weights).sum()
            if ((first == second) | (np.abs(first - second) <= rounding)).all():
                return pair[:1]
        found_so = [rules.together([self.q[name] for name in over], k) for k in range(VERSIONS)]
        return [
            Average(terms, {n: self._shaped(n, x) for n, x in zip(over, xs, strict=True)}, w)
            for xs, w in found_so
        ]

    def _product(
        self, terms: Terms, over: tuple[str, ...], version: int, means: Points
    ) -> Average | None:
        found = {name: rule for name in over if (rule := self._matched(name, version))}
        found |= {n: rules.Rule(x, np.ones(1)) for n, x in means.items() if n in over}
        if len(found) < len(over):
            return None
        nodes: Points = {}
        weights: Array = np.ones(1)
        for name, rule in found.items():
            own = {name: self._shaped(name, rule.xs)}
            nodes, weights = (
                crossed(nodes, own) if nodes else own,
                np.outer(weights, rule.weights).ravel(),
            )
        return Average(terms, nodes, weights)

    def _shaped(self, name: str, xs: Array) -> Array:
        like = self.point[name]
        return xs.reshape(-1, *like.shape).astype(like.dtype)
