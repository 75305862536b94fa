"""Observation noise for new rows."""

import numpy as np
from numpy.typing import ArrayLike

from ..distributions import Gaussian, Prediction
from .arrays import scalar


def common_noise(noise_sd: ArrayLike) -> float | None:
    """The sd that all rows share, which new rows then inherit."""
    if isinstance(noise_sd, float | int):
        return float(noise_sd)
    values = np.ravel(noise_sd)
    return scalar("noise_sd", values[0]) if values.size and (values == values[0]).all() else None


def new_noise(noise_sd: ArrayLike | None, common: float | None) -> ArrayLike:
    if noise_sd is not None:
        return noise_sd
    if common is None:
        raise ValueError("noise_sd differs from row to row, so pass noise_sd for the new rows")
    return common


def with_noise(
    latent: Gaussian, noise_sd: ArrayLike | None, common: float | None
) -> Prediction[Gaussian]:
    return Prediction(latent, lambda: latent.add_noise(new_noise(noise_sd, common)))
