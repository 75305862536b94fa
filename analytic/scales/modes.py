"""Find where the posterior of the log scales has its mass: every mode, and its curvature."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..inputs.arrays import Array
from .target import Target

MAX_CLIMBS = 6
#: A mode with this many nats less mass than the heaviest is left out.
NEGLIGIBLE = 14.0
#: No direction is taken to be wider than this, in log scale, however flat the top is.
WIDEST = 2.0
#: A climb ends when three steps together gain fewer nats than this.
STALLED = 0.01


class Mode(NamedTuple):
    place: Array
    height: float
    precision: Array

    @property
    def log_mass(self) -> float:
        """Laplace's approximation, up to a constant."""
        return self.height - 0.5 * np.linalg.slogdet(self.precision)[1]


def find_modes(
    target: Target,
    starts: Array,
    budget: int,
    rng: np.random.Generator,
    scan: bool = True,
    overrun: int = 0,
) -> list[Mode]:
    """Scan the priors' range, then climb from `starts` and from high points that lie far apart.

    The heaviest mode comes first. A climb that is the highest yet may `overrun` the budget by so
    many evaluations, since a point short of the top is no place to integrate round.
    """
    from scipy.stats import qmc

    d, stop = len(target.priors), target.evaluations + budget
    low, high = np.log([p.quantile([1e-3, 0.99]) for p in target.priors.values()]).T
    unit = qmc.Halton(d, seed=rng).random(min(48 * d, budget // 6) if scan else 0)
    heights = target.of_logs(low + (high - low) * unit)
    picked: list[Array] = []
    for point in unit[np.argsort(-heights)[: np.isfinite(heights).sum()]]:
        if all(np.abs(point - other).max() > 0.3 for other in picked):
            picked.append(point)
    box = np.column_stack([low - 30, high + 15])
    modes: list[Mode] = []
    for start in [*np.log(starts), *(low + (high - low) * p for p in picked[:MAX_CLIMBS])]:
        room = stop - target.evaluations - curvature_cost(d)
        if modes and room < 20 * (d + 1):
            break
        place, height = _climb(target, start, box, room, overrun, modes)
        if height > -np.inf and not _is_known(place, modes):
            modes.append(Mode(place, height, _curvature(target, place, height)))
    if not modes:
        raise ValueError(f"the evidence failed at all the scales that were tried: {target.failure}")
    modes.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass > modes[0].log_mass - NEGLIGIBLE]


def curvature_cost(d: int) -> int:
    return d * (d + 3)


def _is_known(u: Array, modes: list[Mode]) -> bool:
    return any((u - mode.place) @ mode.precision @ (u - mode.place) < 1 for mode in modes)


def _climb(
    target: Target, start: Array, box: Array, room: int, overrun: int, known: list[Mode]
) -> tuple[Array, float]:
    """L-BFGS-B, until the top, a mode that is `known`, or the end of its `room` of evaluations."""
    from scipy.optimize import minimize

    d, stop = len(start), target.evaluations + room
    best, top, tops = start, -np.inf, list[float]()
    steps = 1e-5 * np.eye(d + 1, d, k=-1)

    def is_over() -> bool:
        highest = all(top > mode.height for mode in known)
        return target.evaluations + d + 1 > stop + overrun * highest or _is_known(best, known)

    def loss(v: Array, unit: Array) -> tuple[float, Array]:
        nonlocal best, top
        if is_over():
            raise StopIteration
        heights = target.of_logs(v * unit + steps)
        if not np.isfinite(heights).all():
            return (1e3 + abs(top) - top if top > -np.inf else 0.0), np.zeros(d)
        if heights[0] > top:
            best, top = v * unit, heights[0]
            tops.append(top)
            if len(tops) > 3 and top - tops[-4] < STALLED:
                raise StopIteration
        return -heights[0], (heights[0] - heights[1:]) / 1e-5 * unit

    # A steep start would send one step to the edge of the box, so each leg has a box of its own.
    for _ in range(20):
        if target.evaluations + 3 * d + 2 > stop + overrun:
            break
        origin, near = best, np.clip(best[:, None] + [-3, 3], box[:, :1], box[:, 1:])
        # With many rows the noise is far better known than the rest, so each has its own unit.
        around = target.of_logs(best + 0.05 * np.vstack([np.zeros(d), np.eye(d), -np.eye(d)]))
        with np.errstate(invalid="ignore"):
            bends = np.abs(2 * around[0] - around[1:].reshape(2, d).sum(axis=0)) / 0.05**2
        unit = np.nan_to_num(bends, posinf=1.0).clip(1) ** -0.5
        bounds, options = (
            near / unit[:, None],
            {"ftol": 1e-11, "gtol": 0.005, "maxls": 8, "maxcor": 30},
        )
        tops.clear()
        with suppress(StopIteration):
            minimize(loss, best / unit, unit, "L-BFGS-B", jac=True, bounds=bounds, options=options)
        if is_over() or np.abs(best - origin).max() < 2.99:
            break
    return best, top


def _curvature(target: Target, u: Array, height: float) -> Array:
    """Minus the Hessian, by differences over about half an sd, which rounding cannot spoil."""
    d = len(u)

    def drops(moves: Array) -> Array:
        both = target.of_logs(u + np.vstack([moves, -moves])).reshape(2, -1)
        return np.nan_to_num(2 * height - both.sum(axis=0), posinf=1.0)

    step = np.minimum(0.005 / np.sqrt(np.maximum(drops(0.01 * np.eye(d)), 1e-12)), 0.1)
    (i, j), moves = np.triu_indices(d, 1), np.diag(step)
    own = drops(moves)
    table = np.diag(own)
    table[i, j] = table[j, i] = (drops(moves[i] + moves[j]) - own[i] - own[j]) / 2
    values, vectors = np.linalg.eigh(table / np.outer(step, step))
    return (vectors * np.maximum(np.abs(values), WIDEST**-2)) @ vectors.T
