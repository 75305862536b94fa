"""The von Mises law of an angle. SciPy's CDF is approximate, and its quantiles are slow."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import i0e, ndtr, ndtri

from ..inputs.arrays import Array, positive_scalar, probability, scalar
from .elementwise import Elementwise

NODES, WEIGHTS = np.polynomial.legendre.leggauss(32)


class VonMises(Elementwise):
    """Density ∝ exp(concentration · cos(x − direction)), for x from −π to π.

    `mean`, `sd` and `interval` treat x as a number in that range, as a summary of draws does.
    On the circle, use `direction` and `arc`, which do not care where it was cut.
    """

    def __init__(self, direction: float, *, concentration: float) -> None:
        self.direction = float(_wrap(scalar("direction", direction)))
        self.concentration = positive_scalar("concentration", concentration, or_zero=True)
        super().__init__(None, direction=self.direction, concentration=self.concentration)

    def arc(self, prob: float = 0.95) -> tuple[float, float]:
        """The shortest arc that holds `prob`. Its ends may lie beyond ±π."""
        reach = float(self._offset_of_tail(np.asarray((1 - probability("prob", prob)) / 2)))
        return self.direction - reach, self.direction + reach

    def to_scores(self, x: Array) -> Array:
        """Counted from the point opposite `direction`, so that the cut at ±π leaves no jump."""
        offset = _wrap(x - self.direction)
        z = (-np.sign(offset) * ndtri(self._tail(np.abs(offset)))).clip(-38, 38)
        return np.where(np.abs(x) > np.pi, np.inf, z)[..., None]

    def from_scores(self, z: Array) -> Array:
        return _wrap(self.direction + np.sign(z) * self._offset_of_tail(ndtr(-np.abs(z))))[..., 0]

    def _call(self, method: str, *x: ArrayLike) -> Any:
        if not x:
            return (-np.pi, np.pi) if method == "support" else self._moments()[method]
        at = np.asarray(x[0], float)
        if method == "logpdf":
            return np.where(np.abs(at) > np.pi, -np.inf, self._log_density(at - self.direction))[()]
        # The upper tail is the lower tail of the mirror image.
        side = 1 if method in ("cdf", "ppf") else -1
        centre = side * self.direction
        start = self._unwrapped_cdf(np.asarray(-np.pi - centre))
        if method in ("cdf", "sf"):
            return (self._unwrapped_cdf((side * at).clip(-np.pi, np.pi) - centre) - start).clip(
                0, 1
            )
        laps = np.round(at + start)
        rest = at + start - laps
        offset = (2 * laps - 1) * np.pi
        offset += np.sign(rest) * (np.pi - self._offset_of_tail(np.abs(rest)))
        inside = np.where(at == 0, -np.pi, np.where(at == 1, np.pi, centre + offset))
        return np.where((at >= 0) & (at <= 1), side * inside.clip(-np.pi, np.pi), np.nan)[()]

    def _log_density(self, offset: Array) -> Array:
        k = self.concentration
        return -2 * k * np.sin(offset / 2) ** 2 - np.log(2 * np.pi * i0e(k))

    def _offset_of_drop(self, offset: Array | float, by: float = 40.0) -> Array:
        """The offset at which the log density has fallen `by` more."""
        drop = by / max(2 * self.concentration, 1e-300)
        return 2 * np.arcsin(np.sqrt(np.minimum(np.sin(offset / 2) ** 2 + drop, 1)))

    def _tail(self, offset: Array) -> Array:
        """The mass between `offset` and π past the direction, by Gauss-Legendre quadrature."""
        half = np.maximum(self._offset_of_drop(offset) - offset, 0) / 2
        return half * sum(
            weight * np.exp(self._log_density(offset + half * (1 + node)))
            for node, weight in zip(NODES, WEIGHTS, strict=True)
        )

    def _unwrapped_cdf(self, offset: Array) -> Array:
        """The mass from −π to `offset`, which grows by one with each lap."""
        rest = _wrap(offset)
        tail = self._tail(np.abs(rest))
        return np.round((offset - rest) / (2 * np.pi)) + np.where(rest < 0, tail, 1 - tail)

    def _offset_of_tail(self, tail: Array) -> Array:
        """The inverse of `_tail`: Newton's method on its log, kept inside a bracket."""
        tail = np.maximum(tail, 1e-300)
        low, high = np.zeros_like(tail), np.full_like(tail, self._offset_of_drop(0.0, 720.0))
        offset = np.minimum(self._offset_of_drop(0.0, 0.5) * -ndtri(tail), high * (1 - 2 * tail))
        for _ in range(80):
            mass = self._tail(offset)
            low, high = np.where(mass > tail, offset, low), np.where(mass > tail, high, offset)
            with np.errstate(all="ignore"):
                step = np.log(mass / tail) * np.exp(np.log(mass) - self._log_density(offset))
            inside = (offset + step >= low) & (offset + step <= high)
            before, offset = offset, np.where(inside, offset + step, (low + high) / 2)
            if (np.abs(offset - before) < 1e-12 * self._offset_of_drop(0.0, 0.5)).all():
                break
        return offset

    def _moments(self) -> dict[str, Array]:
        """In pieces that end at the peak and at the cut, where x jumps by 2π."""
        reach = float(self._offset_of_drop(0.0))
        cut = np.clip(_wrap(np.pi - self.direction), -reach, reach)
        edges = np.sort([-reach, 0, cut, reach])
        half = np.diff(edges)[:, None] / 2
        offset = edges[:-1, None] + half * (1 + NODES)
        mass = half * WEIGHTS * np.exp(self._log_density(offset))
        shift = offset - 2 * np.pi * np.round((self.direction + offset) / (2 * np.pi))
        mean_shift = np.sum(mass * shift)
        return {
            "mean": self.direction + mean_shift,
            "var": np.sum(mass * (shift - mean_shift) ** 2),
        }


def _wrap(angle: Array | float) -> Array:
    return angle - 2 * np.pi * np.round(angle / (2 * np.pi))
