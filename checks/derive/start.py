"""Where a derivation starts: a few unrelated points of positive density."""

from itertools import chain

import numpy as np

from ..claims import Point
from ..density import grounds
from ..density.joint import Joint
from ..density.states import State, States


def starting_points(joint: Joint, count: int) -> list[Point]:
    """PyMC's own start is full of zeros and ones, at which one family can pass for another."""
    if reason := grounds.why_no_density(joint, list(joint.symbols)):
        raise ValueError(f"model has no posterior to derive: {reason}")
    # A search for any point at all may end far from the posterior, so a chain goes on from there.
    starts = chain([State(joint.origin)], States(joint, [], set(), ancestral=False))
    if not (state := next((s for s in starts if np.isfinite(joint.log_density(s.point))), None)):
        raise ValueError(f"model has no posterior to derive: {grounds.nowhere_finite(joint)}")
    rng, points = np.random.default_rng(7), []
    for _ in range(count):
        point = state.point
        for name in joint.symbols:
            # Steps shrink until they are small in the prior's own units.
            tries = (_nudged(joint, point, name, size, rng) for size in 0.3 ** np.arange(50))
            least = joint.log_prior(name, point) - 100 * point[name].size
            alive = (each for each in tries if np.isfinite(joint.log_density(each)))
            point = next((each for each in alive if joint.log_prior(name, each) > least), point)
        points.append(point)
    return points


def _nudged(joint: Joint, point: Point, name: str, size: float, rng: np.random.Generator) -> Point:
    if name in joint.discrete:
        x = point[name]
        return point | {
            name: (x + (rng.random(x.shape) < size / 2) * rng.choice([-1, 1])).astype(x.dtype)
        }
    chart = joint.chart((name,))
    return chart.point(point, chart.coordinates(point) + size * rng.uniform(-1, 1, chart.size))
