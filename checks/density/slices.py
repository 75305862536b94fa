"""The model's density as a function of one variable, with everything else held still."""

from collections.abc import Callable

import numpy as np

from twinbayes.analytic.distributions import (
    Array,
    Dirichlet,
    Distribution,
    InverseWishart,
    Stacked,
    Wishart,
)

from ..claims import Point
from .joint import Joint

#: An unnormalised log density: the model's, or what is left when some variables are summed out.
type Target = Callable[[Point], float]


class DoesNotApply(Exception):
    """The densities cannot settle this claim. The text says why."""


class Slice:
    """For a free variable, which can be set to any value."""

    def __init__(self, joint: Joint, name: str) -> None:
        self.joint, self.name = joint, name
        self.own: tuple[str, ...] = (name,)
        self.shape = joint.value(name, joint.origin).shape

    def move(self, point: Point, law: Distribution, x: Array) -> tuple[Point, float]:
        """A point where the variable is x, and what turns a density there into one in x."""
        return point | {self.name: x.reshape(self.shape)}, 0.0

    def evaluate(
        self, target: Target, point: Point, law: Distribution, xs: Array
    ) -> tuple[Array, Array]:
        """The values that were probed, which are `xs` or near them, and the target at each."""
        return xs, np.array([target(self.move(point, law, x)[0]) for x in xs])


class MappedSlice(Slice):
    """For a deterministic that is a one-to-one function of the free variables `own`.

    Its density follows by the change of variables, with PyTensor's Jacobian. Only one point needs
    the inverse function: any other value of `own` is as good a probe as the one asked for.
    """

    def __init__(self, joint: Joint, name: str, own: tuple[str, ...]) -> None:
        super().__init__(joint, name)
        self.own, self.chart = own, joint.chart(own)
        self._last = self.chart.start

    def _value(self, point: Point, u: Array) -> Array:
        return np.ravel(self.chart.output(self.name)(point, u)[0])

    def _jacobian(self, point: Point, u: Array, law: Distribution) -> Array:
        pullback, rows = self.chart.pullback(self.name), np.eye(law.size)[_coordinates(law)]
        return np.array([np.broadcast_to(pullback(point, u, row)[0], u.shape) for row in rows])

    def _invert(self, point: Point, law: Distribution, x: Array) -> Array:
        keep, u = _coordinates(law), self._last
        ends = [law.from_scores(np.full(law.n_scores, z)).ravel() for z in (-1.0, 1.0)]
        unit = (np.abs(ends[1] - ends[0]) + 1e-6 * np.abs(ends[0]) + 1e-300)[keep]

        def miss(u: Array) -> Array:
            return (x.ravel() - np.broadcast_to(self._value(point, u), law.size))[keep] / unit

        for _ in range(200):
            if (distance := np.linalg.norm(gap := miss(u))) < 1e-3:
                self._last = u
                return u
            jacobian = np.nan_to_num(self._jacobian(point, u, law) / unit[:, None])
            step = np.linalg.lstsq(jacobian, np.nan_to_num(gap))[0]
            tries = (u + step * 0.5**k for k in range(60))
            better = next((v for v in tries if np.linalg.norm(miss(v)) < distance), None)
            if better is None:
                break
            u = better
        raise DoesNotApply(f"{self.name} could not be traced back to {', '.join(self.own)}")

    def _at(self, point: Point, law: Distribution, u: Array) -> tuple[Point, float, Array]:
        jacobian = self._jacobian(point, u, law)
        correction = self.chart.log_jacobian(point, u) - np.linalg.slogdet(jacobian)[1]
        return self.chart.point(point, u), correction, jacobian

    def move(self, point: Point, law: Distribution, x: Array) -> tuple[Point, float]:
        return self._at(point, law, self._invert(point, law, x))[:2]

    def evaluate(
        self, target: Target, point: Point, law: Distribution, xs: Array
    ) -> tuple[Array, Array]:
        keep, flat = _coordinates(law), xs.reshape(len(xs), -1)
        for z in (-3.0, 3.0, 0.0):  # the claim's tails must be within the function's range
            scores = np.full(law.n_scores, z / np.sqrt(law.n_scores))
            centre = self._invert(point, law, law.from_scores(scores))
        jacobian = self._jacobian(point, centre, law)
        if not np.isfinite(np.linalg.slogdet(jacobian)[1]):
            raise DoesNotApply(f"{self.name} is not one-to-one in {', '.join(self.own)}")
        steps = np.linalg.solve(jacobian, (flat - self._value(point, centre))[:, keep].T).T
        if _coordinates(law).size < law.size:
            # Far out, a matrix that the model inverts is singular, and its inverse is garbage.
            steps[~(np.abs(law.to_scores(xs)) < 7).all(axis=-1)] = 0
        probed, values, signs = [], [], set()
        for u in centre + steps:
            moved, correction, local = self._at(point, law, u)
            x, value = self.joint.value(self.name, moved), target(moved) + correction
            # Far out, x overflows or rounds onto an edge, and no longer stands for this u.
            sound = np.isfinite(value) and np.isfinite(x).all() and abs(correction) < 300
            sound = sound and _condition(local) < 1e4 * _condition(jacobian)
            sound = sound and _keeps_digits(law, x)
            probed.append(x.reshape(law.event_shape) if sound else xs[0])
            values.append(value if sound else np.nan)
            signs |= {np.linalg.slogdet(local)[0]} if sound else set()
        if len(signs) > 1:
            raise DoesNotApply(f"{self.name} is not one-to-one in {', '.join(self.own)}")
        return np.array(probed), np.array(values)


def _keeps_digits(law: Distribution, x: Array) -> bool:
    """False for a covariance matrix, or one of a stack, that is too near singular."""
    if isinstance(law, Stacked):
        return all(map(_keeps_digits, law.laws, x.reshape(law.event_shape)))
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


def slice_for(joint: Joint, name: str, own: tuple[str, ...], law: Distribution) -> Slice:
    if name in joint.symbols:
        return Slice(joint, name)
    if not joint.dimension(own) == law.n_scores == len(_coordinates(law)) or law.n_scores > 100:
        raise DoesNotApply(f"{name} is not a one-to-one function of the model's parameters")
    return MappedSlice(joint, name, own)
