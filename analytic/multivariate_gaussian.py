"""The multivariate Gaussian itself.

    x ~ N(mean, cov)        density ∝ exp(−½ (x − mean)ᵀ cov⁻¹ (x − mean))

For standard normal z, x = mean + F z. The squared Mahalanobis distance is zᵀ z ~ χ²(rank), so an
alarm beyond that law's upper quantile has a known rate of false alarms.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .distributions import Gamma, Gaussian, Posterior


def formula(mean: np.ndarray, cov: np.ndarray) -> tuple:
    """The mean and factor in x = mean + F z, and the degrees of freedom of D² = zᵀ z."""
    F = np.linalg.cholesky(cov)
    return mean, F, len(mean)


def posterior(*, mean: ArrayLike, cov: ArrayLike) -> GaussianPosterior:
    """The law of `x`. There is no data."""
    x = Gaussian(mean, cov)
    if x.rank == 0:
        raise ValueError("cov is zero, so nothing is left to infer")
    return GaussianPosterior({"x": x}, 0.0)


class GaussianPosterior(Posterior):
    @property
    def squared_distance(self) -> Gamma:
        return Gamma(self["x"].rank / 2, rate=0.5)

    def alarms(self, readings: ArrayLike, false_alarm_rate: float = 0.01) -> NDArray[np.bool_]:
        """For each row, whether it is further out than all but that share of ordinary ones."""
        return self["x"].mahalanobis(readings) > self["x"].alarm_threshold(false_alarm_rate)
