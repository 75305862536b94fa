"""A state-space model's checked inputs, and the filter's output."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..distributions.gaussian_path import BackwardRecursion
from ..inputs import arrays as check
from ..inputs.arrays import Array, Labels
from .linalg import Root


class Filtered(NamedTuple):
    means: Array
    corrections: Array
    recursion: BackwardRecursion
    log_evidence: float | None


@dataclass(frozen=True, eq=False)
class System:
    """Stacks of matrices, with one entry for all steps or one for each. G and E are factors."""

    A: Array
    G: Array
    H: Array
    E: Array
    initial_mean: Array
    initial_factor: Array

    def filter(self, y: Array) -> Filtered:
        from .kalman_passes import forward

        n, k = len(y), len(self.initial_mean)
        means, corrections = np.empty((n, k)), np.empty((n, k))
        # Slots that a settled filter never fills take no memory.
        slots, ranks = np.empty(n, np.int64), np.empty((n, 2), np.int64)
        recursion = BackwardRecursion(slots, np.empty((n, k, k)), np.empty((n, k, 2 * k)), ranks)
        arrays = (np.require(each, float, ["C", "W"]) for each in (y, *vars(self).values()))
        log_evidence, redundant, impossible = forward(*arrays, means, corrections, *recursion)
        if impossible >= 0:
            raise ValueError(
                f"y is impossible at step {impossible}: with this noise_cov, its values "
                "contradict each other or the prior"
            )
        used = slice(slots[-1] + 1)
        recursion = BackwardRecursion(
            slots, recursion.factors[used], recursion.links[used], ranks[used]
        )
        size = np.abs(recursion.factors).max()
        if not (np.isfinite(means).all() and size < 1e150 and np.isfinite(log_evidence)):
            raise ValueError("the states overflow: transition_matrix or y is too large")
        return Filtered(means, corrections, recursion, None if redundant else log_evidence)

    def step_sizes(self, y: Array) -> tuple[Array, Array]:
        """How far each state and each series moves in a step, roughly, in its own units."""
        moves = [np.diff(column[~np.isnan(column)]) for column in y.T]
        if not all(move.any() for move in moves):
            raise ValueError("y needs two different values in each series to choose variances")
        series = np.array([np.sqrt(np.mean(move**2)) for move in moves])
        A, H = (np.abs(stack).mean(axis=0) for stack in (self.A, self.H))
        # A state that is not read directly shows after some steps, through the others.
        effect, states = (H / series[:, None]).max(axis=0), np.zeros(len(A))
        for _ in range(len(A)):
            fresh = (states == 0) & (effect > 0)
            states[fresh], effect = 1 / effect[fresh], effect @ A
        return np.where(states > 0, states, 1.0), series


def read_series(y: ArrayLike) -> Array:
    """(time, series), with NaN where a value is missing or masked."""
    try:
        missing = np.isnan(np.asarray(y).real.astype(float)) | np.ma.getmask(np.asanyarray(y))
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold real numbers: {error}") from None
    values = check.matrix("y", np.where(missing, 0, y) if missing.any() else y)
    if len(values) == 0:
        raise ValueError("y has no rows; mark steps that have no reading with NaN")
    return np.where(missing.reshape(values.shape), np.nan, values)


def read_system(
    y: Any,
    transition_matrix: ArrayLike,
    process_cov: ArrayLike,
    observation_matrix: ArrayLike,
    noise_cov: ArrayLike,
    initial_mean: ArrayLike,
    initial_cov: ArrayLike,
) -> tuple[Array, System]:
    values, states, series = read_series(y), check.row_labels(initial_mean), check.column_labels(y)
    (n, p), A = values.shape, check.numbers("transition_matrix", transition_matrix)
    k = A.shape[-1] if A.ndim > 1 else len(check.vector("initial_mean", initial_mean))
    if k == 0:
        raise ValueError("transition_matrix and initial_mean must describe at least one state")
    return values, System(
        matrices("transition_matrix", transition_matrix, n - 1, (k, k), states, states),
        factors("process_cov", process_cov, n - 1, k, states),
        matrices("observation_matrix", observation_matrix, n, (p, k), series, states),
        factors("noise_cov", noise_cov, n, p, series),
        check.vector("initial_mean", initial_mean, k, states).copy(),
        _factor("initial_cov", initial_cov, k, states),
    )


def matrices(
    name: str, value: Any, steps: int, shape: tuple[int, int], rows: Labels, columns: Labels
) -> Array:
    """A scalar multiplies the identity, a vector is one row, and a third axis in front is time."""
    array = check.numbers(name, value)
    if array.ndim == 0 and shape[0] == shape[1]:
        array = array * np.eye(shape[0])
    elif array.ndim == 1 and (1, len(array)) == shape:
        array = check.vector(name, value, shape[1], columns)[None]
    elif array.shape == shape and hasattr(value, "columns"):
        array = check.matrix(name, value, shape[1], columns)
        array = array[check.label_order(name, check.row_labels(value), rows)]
    if array.shape not in (shape, (steps, *shape)):
        raise ValueError(
            f"{name} must have shape {shape}, or {(steps, *shape)} to vary with time, "
            f"but has shape {array.shape}"
        )
    return array.reshape(-1, *shape).copy() if array.size else np.zeros((1, *shape))


def factors(name: str, value: Any, steps: int, size: int, labels: Labels) -> Array:
    covs = matrices(name, value, steps, (size, size), labels, labels)
    if len(covs) == 1:
        return _factor(name, covs[0], size, None)[None]
    try:
        lower = np.linalg.cholesky(covs)
    except np.linalg.LinAlgError:
        lower = np.zeros(covs.shape)
    sd = np.sqrt(np.abs(np.einsum("tii->ti", covs)))
    even = np.abs(covs - covs.mT) <= 1e-14 * sd[:, None] * sd[:, :, None]
    plain = (np.einsum("tii->ti", lower) > 1e-5 * sd).all(axis=1) & even.all(axis=(1, 2))
    if not plain.all():
        distinct, which = np.unique(covs[~plain], axis=0, return_inverse=True)
        lower[~plain] = np.array([_factor(name, cov, size, None) for cov in distinct])[which]
    return lower


def _factor(name: str, value: ArrayLike, size: int, labels: Labels) -> Array:
    root = Root.of_cov(check.symmetric(name, value, size, labels), name)
    return np.hstack([root.factor, np.zeros((size, size - root.rank))])
