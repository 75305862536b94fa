"""Fisher's law of a correlation coefficient."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import hyp2f1, ndtri

from ..inputs.arrays import Array, scalar
from ..numerics.linalg import LOG_2PI
from ..numerics.special import log_rising
from .elementwise import Elementwise

# The double-exponential rule for an integral from 0 to ∞. Its nodes run from 10⁻¹⁸ to 10⁶.
_STEPS = np.arange(-128, 92) / 32
_NODES = np.exp(np.pi / 2 * np.sinh(_STEPS))
_WEIGHTS = _NODES * np.pi / 2 * np.cosh(_STEPS) / 32


class Correlation(Elementwise):
    """The correlation in a 2 × 2 Wishart or inverse Wishart matrix whose scale has `rho`.

    The density is in closed form. The rest is its integral over z = atanh r − atanh rho, in
    which it is nearly normal.
    """

    def __init__(self, df: float, *, rho: float) -> None:
        self.df, self.rho = scalar("df", df), scalar("rho", rho)
        if self.df <= 1 or abs(self.rho) >= 1:
            raise ValueError(f"df must exceed 1 and rho lie inside ±1, but they are {df} and {rho}")
        self._centre = np.arctanh(self.rho)
        self._constant = np.log(self.df - 1) - log_rising(self.df, 0.5) - LOG_2PI / 2
        super().__init__(None, df=self.df, rho=self.rho)

    def _log_density(self, z: Array | float) -> Array:
        df, centre = self.df, self._centre
        x = (1 + self.rho * np.tanh(centre + z)) / 2
        if df < 40:
            series = hyp2f1(0.5, 0.5, df + 0.5, x)
        else:  # SciPy overflows near x = 1, and the series is short
            k = np.arange(40)
            ratios = np.multiply.outer(x, (k + 0.5) ** 2 / (k + df + 0.5) / (k + 1))
            series = 1 + np.cumprod(ratios, axis=-1).sum(axis=-1)
        skew = (_log_cosh(centre + z) - _log_cosh(centre)) / 2
        return self._constant + skew - (df - 0.5) * _log_cosh(z) + np.log(series)

    def _outwards(self, start: float, side: int) -> tuple[Array, Array]:
        """Points from `start` to side · ∞, and the mass that each stands for."""
        sd = self.df**-0.5
        z = start + side * sd * _NODES
        return z, sd * _WEIGHTS * np.exp(self._log_density(z))

    def _expect(self, f: Callable[[Array], Array]) -> float:
        z, mass = np.hstack([self._outwards(0, -1), self._outwards(0, 1)])
        return float(np.sum(f(z) * mass))

    def _beyond(self, z: float, side: int) -> float:
        """The mass above z for side 1, and below it for side −1."""
        if side * z < 0:
            return 1 - self._beyond(z, -side)
        return 0.0 if np.isinf(z) else self._outwards(z, side)[1].sum()

    def _point(self, mass: float, side: int) -> float:
        from scipy.optimize import brentq

        if not 0 < mass < 1:
            return {0: side, 1: -side}.get(mass, np.nan)  # type: ignore[call-overload]

        @cache
        def excess(outward: float) -> float:
            return self._beyond(side * outward, side) - mass

        near = (np.array([-0.5, 0.5]) - ndtri(mass)) / np.sqrt(self.df)
        reach = 40 + abs(self._centre)  # beyond it, r rounds to ±1
        for low, high in (near.tolist(), (-reach, reach)):
            if excess(low) > 0 > excess(high):
                return np.tanh(self._centre + side * brentq(excess, low, high, xtol=1e-14))
        return side if excess(reach) >= 0 else -side

    def _shift(self, z: Array) -> Array:
        """r − rho, without cancellation."""
        return np.tanh(z) * (1 - self.rho) * (1 + self.rho) / (1 + self.rho * np.tanh(z))

    def _call(self, method: str, *x: ArrayLike) -> Any:
        if method == "support":
            return -1.0, 1.0
        if method == "mean":
            return np.float64(self.rho + self._expect(self._shift))
        if method == "var":
            bias = self._expect(self._shift)
            return np.float64(self._expect(lambda z: (self._shift(z) - bias) ** 2))
        at, side = np.asarray(x[0], float), 1 if method in ("sf", "isf") else -1
        with np.errstate(all="ignore"):
            if method in ("ppf", "isf"):
                return np.vectorize(self._point, [float])(at, side)[()]
            z = np.arctanh(at.clip(-1, 1)) - self._centre
            if method == "logpdf":
                value = self._log_density(z) - np.log((1 - at) * (1 + at))
                return np.where(np.abs(at) < 1, value, -np.inf)[()]
            return np.vectorize(self._beyond, [float])(z, side)[()]


def _log_cosh(x: Array | float) -> Array:
    near = np.minimum(np.abs(x), 20)
    return np.log1p(2 * np.sinh(near / 2) ** 2) + (np.abs(x) - near)
