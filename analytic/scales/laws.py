"""The law of one scale, as a table of its logarithm against its normal score."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ..distributions import Elementwise
from ..inputs.arrays import Array
from ..numerics.linalg import LOG_2PI


def along(x: Array, knots: Array, values: Array) -> tuple[Array, Array]:
    """A broken line at x, continued beyond its ends, and its slope.

    `knots` and `values` are each one row for all of x, or a row for each.
    """
    if knots.ndim == values.ndim == 1:
        piece = np.clip(np.searchsorted(knots, x) - 1, 0, len(knots) - 2)
        (x0, x1), (y0, y1) = ((row[piece], row[piece + 1]) for row in (knots, values))
    else:
        tables = np.broadcast_arrays(knots, values)
        piece, i = np.sum(tables[0][:, 1:-1] < x[:, None], axis=1), np.arange(len(x))
        (x0, x1), (y0, y1) = ((rows[i, piece], rows[i, piece + 1]) for rows in tables)
    slope = (y1 - y0) / (x1 - x0)
    return y0 + slope * (x - x0), slope


class Scale(Elementwise):
    """A positive number whose logarithm is logs[j] where its normal score is scores[j].

    `log_density`, if given, is the exact density, and the table serves for the CDF alone.
    """

    def __init__(
        self,
        logs: Array,
        scores: Array,
        log_density: Callable[[Array], Array] | None = None,
    ) -> None:
        self._logs, self._scores, self._log_density = logs, scores, log_density
        self.event_shape = ()

    @property
    def name(self) -> str:
        return "Quadrature"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"mean": self.mean, "sd": self.sd}

    @cached_property
    def mean(self) -> Array:
        weights, values = self.even
        return weights @ values

    @cached_property
    def var(self) -> Array:
        weights, values = self.even
        return weights @ (values - self.mean) ** 2

    @property
    def even(self) -> tuple[Array, Array]:
        """Weights, and values at evenly spaced scores, for an expectation."""
        z = np.linspace(-5.5, 5.5, 1101)
        return np.exp(-0.5 * z**2) / np.exp(-0.5 * z**2).sum(), self._value(z)

    def to_scores(self, x: Array) -> Array:
        return self._flat(self._score(x)[0])

    def from_scores(self, z: Array) -> Array:
        return self._value(z[..., 0])

    def _call(self, method: str, *x: ArrayLike) -> Any:
        if method == "support":
            return 0.0, np.inf
        at = np.asarray(x[0], float)
        if method == "logpdf":
            return self._logpdf(at)
        sign = 1 if method in ("cdf", "ppf") else -1
        if method in ("cdf", "sf"):
            return ndtr(sign * self._score(at)[0])
        return self._value(sign * ndtri(at))

    def _value(self, z: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(along(z, self._scores, self._logs)[0])

    def _score(self, x: Array) -> tuple[Array, Array]:
        with np.errstate(divide="ignore"):
            return along(np.log(np.maximum(x, 0)), self._logs, self._scores)

    def _logpdf(self, x: Array) -> Array:
        outside = (x <= 0) | (x == np.inf)
        x = np.where(outside, 1.0, x)
        if self._log_density:
            inside = self._log_density(x.ravel()).reshape(x.shape)
        else:
            z, slope = self._score(x)
            inside = np.log(slope) - np.log(x) - 0.5 * (z**2 + LOG_2PI)
        return np.where(outside, -np.inf, inside)[()]
