"""Scalar laws with power tails or heavier: Pareto's, and two predictives that SciPy lacks."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..inputs.arrays import positive, positive_scalar
from .elementwise import Elementwise


class Pareto(Elementwise):
    """P(value > x) = (minimum / x)^shape."""

    def __init__(self, shape: ArrayLike, *, minimum: ArrayLike) -> None:
        self.shape, self.minimum = positive("shape", shape)[()], positive("minimum", minimum)[()]
        super().__init__("pareto", self.shape, scale=self.minimum)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"shape": self.shape, "minimum": self.minimum}


class UniformPareto(Elementwise):
    """Uniform(0, upper) for upper ~ Pareto(shape, knee): flat to the knee, then a power law."""

    def __init__(self, shape: float, *, knee: float) -> None:
        self.shape, self.knee = positive_scalar("shape", shape), positive_scalar("knee", knee)
        super().__init__(None, shape=self.shape, knee=self.knee)

    def _call(self, method: str, *x: ArrayLike) -> Any:
        a, knee = self.shape, self.knee
        if not x:
            mean = knee * a / (2 * (a - 1)) if a > 1 else np.inf
            var = knee**2 * a / (3 * (a - 2)) - mean**2 if a > 2 else np.inf
            return {"mean": np.float64(mean), "var": np.float64(var), "support": (0, np.inf)}[
                method
            ]
        flat, at = a / (a + 1), np.asarray(x[0], float)
        with np.errstate(all="ignore"):
            if method in ("ppf", "isf"):
                below, above = (at, 1 - at) if method == "ppf" else (1 - at, at)
                ratio = np.where(below < flat, below / flat, (above * (a + 1)) ** (-1 / a))
                return np.where((at >= 0) & (at <= 1), knee * ratio, np.nan)[()]
            beyond = np.maximum(at / knee, 1)
            if method == "logpdf":
                return np.where(at < 0, -np.inf, np.log(flat / knee) - (a + 1) * np.log(beyond))[()]
            near, far = flat * at.clip(0) / knee, beyond**-a / (a + 1)
        below, above = np.where(at < knee, near, 1 - far), np.where(at < knee, 1 - near, far)
        return (below if method == "cdf" else above)[()]


class Exponentiated(Elementwise):
    """The law of unit · exp(x), for an x with a power tail, so that no moment is finite."""

    def __init__(self, log_law: Elementwise, unit: float = 1.0) -> None:
        self.log_law, self.unit = log_law, positive_scalar("unit", unit)
        self.event_shape = log_law.event_shape

    @property
    def name(self) -> str:
        return f"Log-{self.log_law.name}"

    @property
    def parameters(self) -> dict[str, Any]:
        return self.log_law.parameters | {"unit": self.unit}

    def _entry(self, index: tuple[Any, ...]) -> Exponentiated:
        return Exponentiated(self.log_law._entry(index), self.unit)

    def _call(self, method: str, *x: ArrayLike) -> Any:
        if method in ("mean", "var"):
            return np.full(self.event_shape, np.inf)[()]
        with np.errstate(all="ignore"):
            if method in ("support", "ppf", "isf"):
                return self.unit * np.exp(self.log_law._call(method, *x))
            at = np.asarray(x[0], float).clip(0)
            value = self.log_law._call(method, np.log(at / self.unit))
            return (
                np.where(at > 0, value - np.log(at), -np.inf)[()] if method == "logpdf" else value
            )
