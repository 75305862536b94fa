"""Maximise over positive parameters, in logarithms, from several starts."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from ..inputs.arrays import Array

#: A search has converged when a 1% change in any parameter gains under 1e-4 nats.
FLAT = 1e-2


class Parameter(NamedTuple):
    """A positive parameter. The data suggest a value from `low` to `high`; a `start` is given."""

    name: str
    start: float | None
    low: float
    high: float
    #: How far below `low` and above `high` the search may go.
    reach: tuple[float, float] = (1e-7, 1e4)


class Optimum(NamedTuple):
    values: Array
    converged: bool
    at_limit: tuple[str, ...]


#: From the parameters' values to the objective, or to it and its gradient in their logarithms.
type Objective = Callable[[Array], float | tuple[float, Array]]


def maximise(
    objective: Objective,
    parameters: list[Parameter],
    fixed: Collection[str],
    restarts: int,
    seed: int,
) -> Optimum:
    """Start from the given values, then mid-range, then at random. A ValueError is a bad point."""
    for name, count in {"restarts": restarts, "seed": seed}.items():
        if not isinstance(count, int | np.integer) or count < 0:
            raise ValueError(f"{name} must be a whole number from 0 up, but is {count!r}")
    free = _free(parameters, [fixed] if isinstance(fixed, str) else fixed)
    values = np.array(
        [np.sqrt(k.low * k.high) if k.start is None else k.start for k in parameters], float
    )
    if not free.any():
        return Optimum(values, True, ())
    moving = [parameter for parameter, moves in zip(parameters, free, strict=True) if moves]
    low, high = np.log([[parameter.low, parameter.high] for parameter in moving]).T
    given, reach = np.log(values[free]), np.log([parameter.reach for parameter in moving]).T
    box = np.array([np.minimum(low + reach[0], given), np.maximum(high + reach[1], given)])
    starts = [given] if np.allclose(given, (low + high) / 2) else [given, (low + high) / 2]
    starts += list(np.random.default_rng(seed).uniform(low, high, (restarts, len(low))))
    failures: list[ValueError] = []

    def objective_at(x: Array) -> tuple[float, Array | None]:
        trial = values.copy()
        trial[free] = np.exp(x)
        try:
            found = objective(trial)
        except ValueError as error:  # which includes a failed Cholesky factorisation
            failures[:] = [error]
            return -np.inf, None
        return (found[0], found[1][free]) if isinstance(found, tuple) else (found, None)

    maxima = [_local_maximum(objective_at, start, box) for start in starts[: restarts + 1]]
    top, x, slope = max(maxima, key=lambda found: found[0])
    if top == -np.inf:
        raise failures[0]
    values[free] = np.exp(x)
    edge = (np.abs(x - box) < 1e-3).any(axis=0)
    at_limit = tuple(parameter.name for parameter, stuck in zip(moving, edge, strict=True) if stuck)
    # With a million rows the peak is so sharp that rounding leaves a slope at its very top.
    steps = 1e-4 * np.vstack([np.eye(len(x)), -np.eye(len(x))])
    peaked = FLAT <= slope < 1 and all(-np.inf < objective_at(x + step)[0] < top for step in steps)
    return Optimum(values, bool(slope < FLAT or peaked), at_limit)


def _free(parameters: list[Parameter], fixed: Collection[str]) -> np.ndarray:
    """A key matches a whole name or a part: `period` fixes `2.period[0]`. A zero stays zero."""
    free = np.array([parameter.start != 0 for parameter in parameters])
    for key in fixed:
        match = [
            f".{key}.".replace("[", ".[") in f".{k.name}.".replace("[", ".[") for k in parameters
        ]
        if not any(match):
            raise ValueError(
                f"fixed has {key!r}, which is not among {[k.name for k in parameters]}"
            )
        if any(
            parameter.start is None
            for parameter, found in zip(parameters, match, strict=True)
            if found
        ):
            raise ValueError(f"fixed has {key!r}, so give its value")
        free &= ~np.array(match)
    return free


def _local_maximum(
    objective_at: Callable[[Array], tuple[float, Array | None]], x: Array, box: Array
) -> tuple[float, Array, float]:
    """L-BFGS-B, begun again if it stalls. Returns the maximum, its place and the slope there."""
    from scipy.optimize import minimize

    seen: dict[bytes, tuple[float, Array]] = {}

    def with_gradient(x: Array) -> tuple[float, Array]:
        if x.tobytes() not in seen:
            value, gradient = objective_at(x)
            if gradient is None and value > -np.inf:
                rises = [
                    objective_at(x + h)[0] - objective_at(x - h)[0] for h in 1e-4 * np.eye(len(x))
                ]
                gradient = np.array(rises) / 2e-4
            usable = gradient is not None and np.isfinite([value, *gradient]).all()
            seen[x.tobytes()] = (value, np.array(gradient)) if usable else (-np.inf, 0 * x)
        return seen[x.tobytes()]

    def slope_at(x: Array) -> float:
        gradient = with_gradient(x)[1]
        blocked = np.where(gradient > 0, x >= box[1], x <= box[0])
        return float(np.abs(gradient * ~blocked).max())

    def loss(x: Array, base: float, unit: float) -> tuple[float, Array]:
        value, gradient = with_gradient(x)
        return (base - value) / unit if value > -np.inf else 1.0, -gradient / unit

    for _ in range(8):
        # Measured from here, and in this slope, the first step is modest and y's units drop out.
        base, unit = with_gradient(x)[0], max(slope_at(x), 1.0)
        options = {"ftol": 1e-11, "gtol": 1e-6 / unit, "maxcor": 20, "maxiter": 500, "maxls": 10}
        minimize(loss, x, (base, unit), "L-BFGS-B", jac=True, bounds=box.T, options=options)
        x = np.frombuffer(max(seen, key=lambda key: seen[key][0])).copy()
        if slope_at(x) < FLAT / 10 or not with_gradient(x)[0] > base + 1e-6:
            break
    return with_gradient(x)[0], x, slope_at(x)
