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
        reach = float(self._turn(np.asarray((1 - probability("prob", prob)) / 2)))
        return self.direction - reach, self.direction + reach

    def to_scores(self, x: Array) -> Array:
        """Counted from the point opposite `direction`, so that the cut at ±π leaves no jump."""
        turn = _wrap(x - self.direction)
        z = (-np.sign(turn) * ndtri(self._tail(np.abs(turn)))).clip(-38, 38)
        return np.where(np.abs(x) > np.pi, np.inf, z)[..., None]

    def from_scores(self, z: Array) -> Array:
        return _wrap(self.direction + np.sign(z) * self._turn(ndtr(-np.abs(z))))[..., 0]

    def _call(self, method: str, *x: ArrayLike) -> Any:
        if not x:
            return (-np.pi, np.pi) if method == "support" else self._moments()[method]
        at = np.asarray(x[0], float)
        if method == "logpdf":
            return np.where(np.abs(at) > np.pi, -np.inf, self._log_density(at - self.direction))[()]
        # The upper tail is the lower tail of the mirror image.
        side = 1 if method in ("cdf", "ppf") else -1
        centre = side * self.direction
        start = self._wound(np.asarray(-np.pi - centre))
        if method in ("cdf", "sf"):
            return (self._wound((side * at).clip(-np.pi, np.pi) - centre) - start).clip(0, 1)
        laps = np.round(at + start)
        rest = at + start - laps
        turn = (2 * laps - 1) * np.pi
        turn += np.sign(rest) * (np.pi - self._turn(np.abs(rest)))
        inside = np.where(at == 0, -np.pi, np.where(at == 1, np.pi, centre + turn))
        return np.where((at >= 0) & (at <= 1), side * inside.clip(-np.pi, np.pi), np.nan)[()]

    def _log_density(self, turn: Array) -> Array:
        k = self.concentration
        return -2 * k * np.sin(turn / 2) ** 2 - np.log(2 * np.pi * i0e(k))

    def _fade(self, turn: Array | float, by: float = 40.0) -> Array:
        """The turn at which the log density has fallen `by` more."""
        drop = by / max(2 * self.concentration, 1e-300)
        return 2 * np.arcsin(np.sqrt(np.minimum(np.sin(turn / 2) ** 2 + drop, 1)))

    def _tail(self, turn: Array) -> Array:
        """The mass between `turn` and π past the direction, by Gauss-Legendre quadrature."""
        half = np.maximum(self._fade(turn) - turn, 0) / 2
        return half * sum(
            weight * np.exp(self._log_density(turn + half * (1 + node)))
            for node, weight in zip(NODES, WEIGHTS, strict=True)
        )

    def _wound(self, turn: Array) -> Array:
        """The mass from −π to `turn`, which grows by one with each lap."""
        rest = _wrap(turn)
        tail = self._tail(np.abs(rest))
        return np.round((turn - rest) / (2 * np.pi)) + np.where(rest < 0, tail, 1 - tail)

    def _turn(self, tail: Array) -> Array:
        """The inverse of `_tail`: Newton's method on its log, kept inside a bracket."""
        tail = np.maximum(tail, 1e-300)
        low, high = np.zeros_like(tail), np.full_like(tail, self._fade(0.0, 720.0))
        turn = np.minimum(self._fade(0.0, 0.5) * -ndtri(tail), high * (1 - 2 * tail))
        for _ in range(80):
            mass = self._tail(turn)
            low, high = np.where(mass > tail, turn, low), np.where(mass > tail, high, turn)
            with np.errstate(all="ignore"):
                step = np.log(mass / tail) * np.exp(np.log(mass) - self._log_density(turn))
            inside = (turn + step >= low) & (turn + step <= high)
            before, turn = turn, np.where(inside, turn + step, (low + high) / 2)
            if (np.abs(turn - before) < 1e-12 * self._fade(0.0, 0.5)).all():
                break
        return turn

    def _moments(self) -> dict[str, Array]:
        """In pieces that end at the peak and at the cut, where x jumps by 2π."""
        reach = float(self._fade(0.0))
        cut = np.clip(_wrap(np.pi - self.direction), -reach, reach)
        edges = np.sort([-reach, 0, cut, reach])
        half = np.diff(edges)[:, None] / 2
        turn = edges[:-1, None] + half * (1 + NODES)
        mass = half * WEIGHTS * np.exp(self._log_density(turn))
        shift = turn - 2 * np.pi * np.round((self.direction + turn) / (2 * np.pi))
        offset = np.sum(mass * shift)
        return {"mean": self.direction + offset, "var": np.sum(mass * (shift - offset) ** 2)}


def _wrap(angle: Array | float) -> Array:
    return angle - 2 * np.pi * np.round(angle / (2 * np.pi))
