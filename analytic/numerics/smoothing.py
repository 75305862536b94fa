"""A state-space model given its readings. Each answer runs only the passes that it needs."""

from functools import cached_property

import numpy as np

from ..distributions.gaussian_path import BackwardRecursion
from ..inputs.arrays import Array
from .covariance_filter import regress
from .state_space import Filtered, System


class Smoother:
    """By square roots, from the filter's output."""

    def __init__(self, filtered: Filtered) -> None:
        self.filtered, self.recursion = filtered, filtered.recursion
        self.shape, self.log_evidence = filtered.means.shape, filtered.log_evidence

    @cached_property
    def mean(self) -> Array:
        return self._backward(0)[0]

    @cached_property
    def var(self) -> Array:
        return self._backward(self.shape[0])[1]

    def _backward(self, spreads: int) -> tuple[Array, Array]:
        from .kalman_passes import backward

        mean, var = np.empty(self.shape), np.empty((spreads, self.shape[1]))
        backward(self.filtered.means, self.filtered.corrections, *self.recursion, mean, var)
        return mean, var


class Solved:
    """By covariances where that is quicker and as accurate, and otherwise by square roots."""

    def __init__(self, system: System, y: Array) -> None:
        self._system, self._y, self._quick = system, y, regress(system, y)
        self.shape = len(y), len(system.initial_mean)
        self.log_evidence = (self._quick or self.by_roots).log_evidence

    @cached_property
    def by_roots(self) -> Smoother:
        return Smoother(self._system.filter(self._y))

    @property
    def recursion(self) -> BackwardRecursion:
        return self.by_roots.recursion

    @cached_property
    def moments(self) -> Array:
        """As (time, mean or variance, entry): the filtered states, then each reading's forecast."""
        quick, system = self._quick, self._system
        if quick and quick.head < len(self._y):
            head = system.filter(self._y[: quick.head])
            later = quick.later_moments(head.means[-1], head.recursion.factors[-1])
            if later is not None:
                return np.vstack([_moments(system, head), later])
        return _moments(system, self.by_roots.filtered)

    @property
    def last(self) -> tuple[Array, Array]:
        """The last state's mean, and a lower triangular factor of its covariance."""
        if self._quick:
            return self._quick.last()
        return self.by_roots.filtered.means[-1], self.recursion.factors[-1]

    @cached_property
    def mean(self) -> Array:
        found = self._quick.means() if self._quick else None
        return self.by_roots.mean if found is None else found

    @cached_property
    def var(self) -> Array:
        found = self._quick.variances() if self._quick else None
        return self.by_roots.var if found is None else found


def _moments(system: System, filtered: Filtered) -> Array:
    means, (slots, factors) = filtered.means, filtered.recursion[:2]
    n, k = means.shape
    H, rest = system.H[0], system.H[1:n] if len(system.H) > 1 else system.H
    found, ahead = np.empty((n, 2, k + len(H))), rest @ system.A
    found[:, 0, :k], found[:, 1, :k] = means, np.sum(factors**2, axis=-1)[slots]
    found[0, :, k:] = H @ system.initial_mean, np.sum((H @ system.initial_factor) ** 2, axis=-1)
    found[1:, 0, k:] = (ahead @ means[:-1, :, None])[..., 0]
    found[1:, 1, k:] = np.sum((ahead @ factors[slots[:-1]]) ** 2, axis=-1)
    found[1:, 1, k:] += np.sum((rest @ system.G) ** 2, axis=-1)
    found[:, 1, k:] += np.sum(system.E**2, axis=-1)
    return found
