"""A positive scalar whose density is known up to a constant, normalised by quadrature."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from ..inputs.arrays import Array
from .elementwise import Elementwise

#: The grid ends where the density of log x is this far, in nats, below its peak.
DEPTH = 60.0
ORDER = 12


class Quadrature(Elementwise):
    """Density ∝ exp(log_kernel(x)) for x > 0, with `moments` finite moments (0, 1 or 2).

    The work is in u = log x, on a grid of spacing `step` within `span`. For a smooth integrand
    that dies out at both ends, the error of a plain sum falls exponentially with 1 / step.
    `nodes` and `weights` give any smooth expectation; `log_mass` is log ∫ exp(log_kernel).
    """

    def __init__(
        self,
        log_kernel: Callable[[Array], Array],
        span: tuple[float, float],
        step: float,
        moments: int,
    ) -> None:
        self._log_kernel, self._step = log_kernel, step
        u = span[0] + step * np.arange((span[1] - span[0]) // step)
        # Every eighth node finds the mass: a peak that the step resolves is within 10 nats of one.
        for stride, depth in ((8, DEPTH + 10), (1, DEPTH)):
            height = log_kernel(np.exp(some := u[::stride])) + some
            tilted = height + moments * some
            kept = np.flatnonzero((height > height.max() - depth) | (tilted > tilted.max() - depth))
            if stride > 1:
                u = u[stride * max(kept[0] - 1, 0) : stride * (kept[-1] + 1) + 1]
        self._u, height = u[kept[0] : kept[-1] + 1], height[kept[0] : kept[-1] + 1]
        self.log_mass = float(logsumexp(height) + np.log(step))
        self.nodes, self.weights = np.exp(self._u), np.exp(height - logsumexp(height))
        mean = self.weights @ self.nodes if moments else np.inf
        var = self.weights @ (self.nodes - mean) ** 2 if moments > 1 else np.inf
        self.mean, self.var = np.array(mean)[()], np.array(var)[()]
        self.event_shape = ()

    def _call(self, method: str, *x: ArrayLike) -> Any:
        if method == "support":
            return 0.0, np.inf
        with np.errstate(all="ignore"):
            if method == "logpdf":
                return self._logpdf(x[0])
            find = self._tail if method in ("cdf", "sf") else self._invert
            return find(x[0], upper=method in ("sf", "isf"))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"mean": self.mean, "sd": self.sd}

    def _logpdf(self, x: ArrayLike) -> Array:
        x = np.asarray(x, float)
        return np.where(
            x < 0, -np.inf, self._log_kernel(x.ravel()).reshape(x.shape) - self.log_mass
        )

    @cached_property
    def _series(self) -> Array:
        """The density between each node and the next, as a Legendre series on [−1, 1]."""
        points, weights = legendre.leggauss(ORDER)
        x = np.exp(self._u + self._step * (points[:, None] + 1) / 2)
        project = legendre.legvander(points, ORDER - 1) * (np.arange(ORDER) + 0.5)
        return (project.T * weights) @ (np.exp(self._logpdf(x)) * x * self._step / 2)

    def _panels(self, upper: bool) -> tuple[Array, Array, Array]:
        """From one end: each panel's density, its integral, and the mass before the panel."""
        series = (
            self._series[:, ::-1] * (-1) ** np.arange(ORDER)[:, None] if upper else self._series
        )
        integral = np.asarray(legendre.legint(series, lbnd=-1), float)
        return series, integral, np.append(0, np.cumsum(2 * series[0]))

    def _tail(self, x: ArrayLike, upper: bool) -> Array:
        """Each tail is summed from its own end, which keeps the digits of a small one."""
        _, integral, mass = self._panels(upper)
        place = (np.log(np.maximum(x, 0)) - self._u[0]) / self._step
        place = np.clip(len(self._u) - place if upper else place, 0, len(self._u))
        panel = np.minimum(np.nan_to_num(place).astype(int), len(self._u) - 1)
        part = legendre.legval(2 * (place - panel) - 1, integral[:, panel], tensor=False)
        return np.where(place == 0, 0.0, np.clip(mass[panel] + part, 0, 1))[()]

    def _invert(self, prob: ArrayLike, upper: bool) -> Array:
        series, integral, mass = self._panels(upper)
        prob = np.asarray(prob, float)
        panel = np.clip(np.searchsorted(mass, prob) - 1, 0, len(self._u) - 1)
        series, integral, rest = series[:, panel], integral[:, panel], prob - mass[panel]
        t = np.zeros(prob.shape)
        for _ in range(40):
            miss = legendre.legval(t, integral, tensor=False) - rest
            t, old = np.clip(t - miss / legendre.legval(t, series, tensor=False), -1, 1), t
            if not (np.abs(t - old) > 1e-8).any():
                break
        place = panel + (t + 1) / 2
        x = np.exp(self._u[0] + self._step * (len(self._u) - place if upper else place))
        ends = [prob == upper, prob == (not upper), (prob > 0) & (prob < 1)]
        return np.select(ends, [0.0, np.inf, x], np.nan)[()]
