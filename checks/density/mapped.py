"""The model's density as a function of a deterministic, by the change of variables."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from twinbayes.analytic.distributions import (
    Array,
    Dirichlet,
    Distribution,
    Elementwise,
    InverseWishart,
    Stacked,
    Wishart,
)

from ..claims import Point
from .joint import Joint
from .probes import TAIL
from .slices import DoesNotApply, Slice
from .terms import NO_READING, Target
from .vectorised import Points

#: A deterministic's Jacobian is dense. This allows the largest covariance that draws can test.
MAX_MAPPED = 1_300
_ROWS_AT_ONCE = 64


class _Centre(NamedTuple):
    """A law's median, and how x changes there with u and with the law's scores."""

    point: Point
    law: Distribution
    u: Array
    x: Array
    jacobian: Array
    by_score: Array


class MappedSlice(Slice):
    """For a deterministic that is a one-to-one function of the free variables `own`.

    Its density follows by the change of variables, with PyTensor's Jacobian. Only one point needs
    the inverse function: any other value of `own` is as good a probe as the one asked for.
    """

    is_free = False

    def __init__(self, joint: Joint, name: str, own: tuple[str, ...]) -> None:
        super().__init__(joint, name)
        self.own, self.chart = own, joint.chart(own)
        self._last = self.chart.start
        self._kept: _Centre | None = None

    def _value(self, point: Point, u: Array) -> Array:
        return np.ravel(self.chart.output(self.name)(point, u)[0])

    def _jacobian(self, point: Point, u: Array, law: Distribution) -> Array:
        pullback, rows = (
            self.chart.pullback(self.name),
            _coordinates(law)[:, None] == np.arange(law.size),
        )
        parts = np.split(rows * 1.0, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
        return np.vstack(
            [np.broadcast_to(pullback(point, u, w)[0], (len(w), len(u))) for w in parts]
        )

    def _invert(self, point: Point, law: Distribution, x: Array, within: float = 1e-3) -> Array:
        """Newton's method, from the last value that was found."""
        keep, u, unit = _coordinates(law), self._last, _closeness(law, x)

        def miss(u: Array) -> Array:
            return (x.ravel() - np.broadcast_to(self._value(point, u), law.size))[keep] / unit[keep]

        for _ in range(200):
            if (distance := np.linalg.norm(gap := miss(u))) < within:
                return u
            jacobian = np.nan_to_num(self._jacobian(point, u, law) / unit[keep, None])
            rows = np.abs(jacobian).max(axis=1).clip(1e-300)
            columns = np.abs(jacobian / rows[:, None]).max(axis=0).clip(1e-300)
            scaled = jacobian / rows[:, None] / columns
            step = np.linalg.lstsq(scaled, np.nan_to_num(gap / rows))[0] / columns
            tries = (u + step * 0.5**k for k in range(120))
            better = next((v for v in tries if np.linalg.norm(miss(v)) < distance), None)
            if better is None:
                if distance < 1e-9:  # as near as rounding allows
                    return u
                break
            u = better
        raise DoesNotApply(
            f"some values of {self.name} that the claim allows could not be traced back to "
            f"{', '.join(self.own)}"
        )

    def at(self, point: Point, law: Distribution, u: Array) -> tuple[Point, float, Array]:
        jacobian = self._jacobian(point, u, law)
        moved, log_jacobian = self.chart.point_and_log_jacobian(point, u)
        return moved, log_jacobian - np.linalg.slogdet(jacobian)[1], jacobian

    def move(self, point: Point, law: Distribution, x: Array) -> tuple[Point, float]:
        self._last = self._invert(point, law, x)
        return self.at(point, law, self._last)[:2]

    def exactly(self, point: Point, law: Distribution, x: Array) -> Point:
        """A point where the variable is x to its last digits."""
        self._last = self._invert(point, law, x, within=1e-13)
        return self.chart.point(point, self._last)

    def drawn(self, point: Point, law: Distribution, scores: Array) -> Point:
        if _coordinates(law).size == law.size:
            return super().drawn(point, law, scores)
        centre = self._centre(self.joint.origin, law)  # inverting a matrix function takes long
        move = (scores @ centre.by_score)[_coordinates(law)]
        return self.chart.point(point, centre.u + np.linalg.solve(centre.jacobian, move))

    def require_range(self, point: Point, law: Distribution) -> None:
        """Probes stay within the function's range, so they miss any mass that lies beyond it."""
        d = law.n_scores
        self._centre(point, law)
        if _coordinates(law).size < law.size:
            corners = np.full((1, d), 3 / np.sqrt(d))
        else:
            signs = np.vstack([np.ones(d), (-1) ** np.arange(d)])[:d]
            corners = TAIL * signs / (1 if isinstance(law, Elementwise) else np.sqrt(d))
        for scores in [*corners, *-corners]:
            self._invert(point, law, law.from_scores(scores))

    def _centre(self, point: Point, law: Distribution) -> _Centre:
        """It is kept for the next probes of the same law."""
        if self._kept is None or self._kept.point is not point or self._kept.law is not law:
            u = self._last = self._invert(point, law, law.from_scores(np.zeros(law.n_scores)))
            jacobian = self._jacobian(point, u, law)
            if not np.isfinite(np.linalg.slogdet(jacobian)[1]):
                raise DoesNotApply(f"{self.name} is not one-to-one in {', '.join(self.own)}")
            low, high = (law.from_scores(z * np.eye(law.n_scores)) for z in (-0.5, 0.5))
            by_score = (high - low).reshape(law.n_scores, -1)
            self._kept = _Centre(point, law, u, self._value(point, u), jacobian, by_score)
        return self._kept

    def evaluate(
        self, target: Target, point: Point, law: Distribution, xs: Array
    ) -> tuple[Array, Array]:
        keep, centre, scores = _coordinates(law), self._centre(point, law), law.to_scores(xs)
        # A skewed law is nearer to linear in its scores. Far out, a matrix that the model inverts
        # is singular, and its inverse is garbage, so only other laws are followed there.
        near = (np.abs(scores) < 7).all(axis=-1, keepdims=True)
        far = xs.reshape(len(xs), -1) - centre.x
        moves, jacobian = np.where(near, scores @ centre.by_score, far), centre.jacobian
        steps = np.linalg.solve(jacobian, moves[:, keep].T).T
        sign, log_det = np.linalg.slogdet(jacobian)
        worst = 1e4 * _condition(jacobian)

        def log_density(moved: Point, u: Array) -> float:
            return self.joint.log_density(moved) + self.chart.point_and_log_jacobian(point, u)[1]

        top = log_density(self.chart.point(point, centre.u), centre.u)

        def reading(step: Array) -> tuple[Array, float] | None:
            moved, correction, local = self.at(point, law, centre.u + step)
            x = self.joint.value(self.name, moved)
            if correction == np.inf and log_density(moved, centre.u + step) > top - 30:
                raise DoesNotApply(f"{self.name} stays put over a range of {', '.join(self.own)}")
            # Far out, x overflows or rounds onto an edge, and no longer stands for this u.
            sound = np.isfinite(x).all() and abs(correction + log_det) < 300 * np.sqrt(len(step))
            if not (sound and _condition(local) < worst and _keeps_digits(law, x)):
                return None
            value = target(moved) + correction
            if np.isfinite(value) and np.linalg.slogdet(local)[0] != sign:
                raise DoesNotApply(f"{self.name} is not one-to-one in {', '.join(self.own)}")
            return x.reshape(law.event_shape), value

        found = []
        for step, wanted in zip(steps, near[:, 0] | (keep.size == law.size), strict=True):
            # Where the function grows exponentially, a step of 40 goes as far as is of any use.
            shorter = step * 40 / np.abs(step).max(initial=40)
            one = (reading(step) or reading(shorter)) if wanted else None
            found.append(one or (xs[0], NO_READING))
        return np.array([x for x, _ in found], float), np.array([value for _, value in found])

    def probes(self, point: Point, law: Distribution, xs: Array) -> tuple[Array, Points, Array]:
        visited: list[Point] = []

        def record(moved: Point) -> float:
            visited.append(moved)
            return 0.0

        xs, corrections = self.evaluate(record, point, law, xs)
        if not np.isfinite(corrections).all():
            raise DoesNotApply(f"some values of {self.name} could not be reached")
        return xs, {name: np.array([p[name] for p in visited]) for name in self.own}, corrections


def _closeness(law: Distribution, x: Array) -> Array:
    """For each entry, the distance that counts as far from x: less beside an edge."""
    low, centre, high = law.from_scores(np.outer([-1.0, 0.0, 1.0], np.ones(law.n_scores)))
    spread = np.abs(high - centre) + np.abs(centre - low)
    unit = spread + np.abs(x - centre)
    if isinstance(law, Elementwise):
        room = np.minimum(x - law.support[0], law.support[1] - x)
        unit = np.clip(room, 1e-30 * spread, unit)
    else:  # an entry of a matrix may not move with these scores at all
        unit = unit + 1e-6 * np.abs(centre)
    return np.ravel(unit + 1e-11 * np.abs(x) + 1e-300)


def _keeps_digits(law: Distribution, x: Array) -> bool:
    """False for a covariance matrix, or one of a stack, that is too near singular."""
    if isinstance(law, Stacked):
        return all(map(_keeps_digits, law.laws, x.reshape(law.event_shape), strict=True))
    if isinstance(law, Wishart | InverseWishart):
        return _condition(x) < 1e4 * _condition(law.scale)
    return True


def _condition(matrix: Array) -> float:
    """With rows and columns scaled, so that units play no part."""
    rows = matrix / np.abs(matrix).max(axis=1, keepdims=True)
    scaled = rows / np.abs(rows).max(axis=0)
    return float(np.linalg.cond(scaled)) if np.isfinite(scaled).all() else np.inf


def _coordinates(law: Distribution) -> np.ndarray:
    """The entries that the law's density is a density in."""
    index = np.arange(law.size).reshape(law.event_shape)
    if isinstance(law, Stacked):
        return index.reshape(len(law.laws), -1)[:, _coordinates(law[0])].ravel()
    if isinstance(law, Wishart | InverseWishart):
        return index[np.tril_indices(law.d)]
    return index[..., :-1].ravel() if isinstance(law, Dirichlet) else index.ravel()


def slice_for(
    joint: Joint, name: str, own: tuple[str, ...], claimed: Callable[[], Distribution]
) -> Slice:
    subject = joint.subjects.get(name)
    if name in joint.symbols or (
        subject and subject.kind != "function" and set(subject.variables) <= set(joint.symbols)
    ):
        if 0 < len(joint.discrete.intersection(own)) < len(own):
            raise DoesNotApply("it joins discrete and continuous variables in one law")
        return Slice(joint, name)
    if (law := claimed()).is_discrete or joint.discrete.intersection(own):
        raise DoesNotApply("it is a function that is discrete, or of a discrete variable")
    if not joint.dimension(own) == law.n_scores == len(_coordinates(law)):
        raise DoesNotApply(f"{name} is not a one-to-one function of the model's parameters")
    if law.n_scores > MAX_MAPPED:
        raise DoesNotApply(f"it is a deterministic with more than {MAX_MAPPED:,} free entries")
    return MappedSlice(joint, name, own)
