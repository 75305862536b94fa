"""Priors for a scale. A search asks for a few densities at a time, and SciPy's calls are slow."""

import numpy as np
from numpy.typing import ArrayLike

from ..distributions import Elementwise
from ..inputs import arrays as check
from ..inputs.arrays import Array
from ..numerics.linalg import LOG_2PI


def half_normal(name: str, scale: float) -> Elementwise:
    """`name` is the argument that gave the scale."""
    return HalfNormal(check.positive_scalar(name, scale))


def log_normal(name: str, median: float, log_sd: float) -> Elementwise:
    """From the arguments NAME_median and NAME_log_sd."""
    spread = check.positive_scalar(f"{name}_log_sd", log_sd)
    return LogNormal(check.positive_scalar(f"{name}_median", median), spread)


class HalfNormal(Elementwise):
    def __init__(self, scale: float) -> None:
        self.scale = scale
        super().__init__("halfnorm", scale=scale)

    def log_densities(self, x: ArrayLike) -> Array:
        u = np.asarray(x) / self.scale
        return np.where(u < 0, -np.inf, np.log(2 / self.scale) - (u**2 + LOG_2PI) / 2)


class HalfCauchy(Elementwise):
    def __init__(self, scale: float) -> None:
        self.scale = scale
        super().__init__("halfcauchy", scale=scale)

    def log_densities(self, x: ArrayLike) -> Array:
        u = np.asarray(x) / self.scale
        return np.where(u < 0, -np.inf, np.log(2 / np.pi / self.scale) - 2 * np.log(np.hypot(1, u)))


class LogNormal(Elementwise):
    def __init__(self, median: float, log_sd: float) -> None:
        self.median, self.log_sd = median, log_sd
        super().__init__("lognorm", s=log_sd, scale=median)

    def log_densities(self, x: ArrayLike) -> Array:
        inside = np.greater(x, 0)
        logs = np.log(np.where(inside, x, 1.0))
        z = (logs - np.log(self.median)) / self.log_sd
        return np.where(inside, -(z**2 + LOG_2PI) / 2 - logs - np.log(self.log_sd), -np.inf)
