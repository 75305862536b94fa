"""The generalised inverse Gaussian. SciPy's takes milliseconds for each quantile."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from ..inputs.arrays import Array, numbers, positive
from .elementwise import Elementwise

NODES, WEIGHTS = np.polynomial.legendre.leggauss(112)


class GeneralisedInverseGaussian(Elementwise):
    """Density ∝ x^(p − 1) exp(−(a · x + b / x) / 2).

    For x = √(b / a) · exp(u), u has the log-concave density ∝ exp(p · u − √(a b) · cosh u).
    """

    def __init__(self, p: ArrayLike, *, a: ArrayLike, b: ArrayLike) -> None:
        self.p, self.a, self.b = numbers("p", p)[()], positive("a", a)[()], positive("b", b)[()]
        super().__init__(None, p=self.p, a=self.a, b=self.b)
        self._unit, self._omega = np.sqrt(self.b / self.a), np.sqrt(self.a * self.b)

    @cached_property
    def _upper(self) -> _Tail:
        return _Tail(self.p, self._omega)

    def _call(self, method: str, *x: ArrayLike) -> Any:
        with np.errstate(all="ignore"):
            if method == "support":
                return 0.0, np.inf
            if not x:
                first, second = (self._moment(k) for k in (1, 2))
                return first if method == "mean" else second - first**2
            at, side = np.asarray(x[0], float), 1 if method in ("sf", "isf") else -1
            if method in ("ppf", "isf"):
                return self._unit * np.exp(side * _Tail(side * self.p, self._omega).inverse(at))
            u = np.log(at.clip(1e-300, 1e300) / self._unit)
            if method == "logpdf":
                return np.where(at > 0, self._upper.log_density(u) - np.log(at), -np.inf)[()]
            return np.exp(_Tail(side * self.p, self._omega).log_mass(side * u))

    def from_scores(self, z: Array) -> Array:
        """Both tails in one search."""
        z = z.reshape(z.shape[:-1] + self.event_shape)
        side = np.where(z < 0, -1.0, 1.0)
        with np.errstate(all="ignore"):
            u = _Tail(side * self.p, self._omega).inverse(ndtr(-np.abs(z)))
            return self._unit * np.exp(side * u)

    def _moment(self, k: int) -> Array:
        """A power of x shifts p, so a moment is a ratio of two normalisers."""
        at = self._upper.mode
        gap = self._upper.log_density(at) - _Tail(self.p + k, self._omega).log_density(at)
        return self._unit**k * np.exp(k * at + gap)


class InverseGaussian(GeneralisedInverseGaussian):
    """Density ∝ x^(−3/2) exp(−shape · (x − mean)² / (2 · mean² · x))."""

    def __init__(self, mean: ArrayLike, *, shape: ArrayLike) -> None:
        self._mean, self.shape = positive("mean", mean)[()], positive("shape", shape)[()]
        super().__init__(-0.5, a=self.shape / self._mean**2, b=self.shape)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"mean": self._mean, "shape": self.shape}


class _Tail:
    """The upper tail of the density ∝ exp(p · u − omega · cosh u)."""

    def __init__(self, p: Array, omega: Array) -> None:
        self.p, self.omega, self.mode = p, omega, np.arcsinh(p / omega)

    def _fall(self, u: Array, step: Array) -> Array:
        """Of the log density, from u to u + step, with no cancellation between two coshes."""
        return 2 * self.omega * np.sinh(u + step / 2) * np.sinh(step / 2) - self.p * step

    def _reach(self, u: Array, side: Array | float, fall: Array | float) -> Array:
        """A step to one side, a little longer than it takes to fall so far."""
        step = side * np.ones(np.broadcast(u, fall, self.mode).shape)
        for power in 2.0 ** np.arange(4, -4, -1):
            step = step * np.exp(np.where(self._fall(u, step) < fall, power, -power))
        return step * 1.14

    def _log_area(self, u: Array, side: Array | float) -> Array:
        """Beyond u, over the density at u."""
        step = self._reach(u, side, 38.0)
        heights = np.exp(-self._fall(u, np.multiply.outer((NODES + 1) / 2, step)))
        return np.log(np.tensordot(WEIGHTS, heights, 1) * np.abs(step) / 2)

    @cached_property
    def _log_total(self) -> Array:
        return np.logaddexp(
            *self._log_area(self.mode, np.multiply.outer([-1, 1], 1 + 0 * self.mode))
        )

    def log_density(self, u: Array) -> Array:
        return -self._fall(self.mode, u - self.mode) - self._log_total

    def log_mass(self, u: Array) -> Array:
        side = np.where(u < self.mode, -1.0, 1.0)
        outer = np.fmax(self.log_density(u) + self._log_area(u, side), -np.inf)
        return np.where(side > 0, outer, np.log1p(-np.exp(outer)))

    def inverse(self, mass: Array) -> Array:
        """Newton's method on a concave function, from the side where it cannot overshoot."""
        wanted = np.log(np.where((mass > 0) & (mass < 1), mass, 0.5))
        u = self.mode + self._reach(self.mode, 1.0, -wanted)
        for _ in range(60):
            found = self.log_mass(u)
            u = u + (found - wanted) * np.exp(found - self.log_density(u))
            if np.abs(found / wanted - 1).max(initial=0) < 1e-7:
                break
        return np.where(mass <= 0, np.inf, np.where(mass >= 1, -np.inf, u))
