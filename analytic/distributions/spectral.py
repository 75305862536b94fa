"""A Gaussian that is known by its principal axes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..inputs.arrays import Array
from .base import Distribution
from .elementwise import Normal


class SpectralGaussian(Distribution):
    """Independent normals of the given `sds` along the orthonormal columns of `axes`.

    Nothing is inverted, so a check need not allow for the rounding of an inverse, as it does for
    a `Gaussian`. Where the sds span many decades, that allowance would leave nothing to test.
    An eigenvalue still rounds at the size of the largest, and `conditions` has each such ratio.
    """

    is_gaussian = True

    def __init__(self, mean: Array, axes: Array, sds: Array, conditions: Array) -> None:
        self._mean, self.axes, self.event_shape = mean, axes, mean.shape
        self.conditions = conditions
        self._along = Normal(np.zeros(len(sds)), sds)
        self.factor = axes * sds

    @property
    def name(self) -> str:
        return "Gaussian"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"mean": self.mean, "sd": self.sd}

    @property
    def mean(self) -> Array:
        return self._mean

    @property
    def var(self) -> Array:
        return np.sum(self.factor**2, axis=1)

    @property
    def cov(self) -> Array:
        return self.factor @ self.factor.T

    @property
    def marginals(self) -> Normal:
        return Normal(self.mean, self.sd)

    def logpdf(self, x: ArrayLike) -> Array:
        return self._along.logpdf((self._events(x) - self.mean) @ self.axes)

    def to_scores(self, x: Array) -> Array:
        return self._along.to_scores((x - self.mean) @ self.axes)

    def from_scores(self, z: Array) -> Array:
        return self.mean + z @ self.factor.T
