"""A Gaussian process with unknown scales, and with the function summed out.

    y ~ MvNormal(prior_mean, amplitude² (correlations + 1e-8 I) + noise_sd² I)

NUTS then moves in three dimensions, with no funnel at small noise. The model has no `f`, so it
checks the scales alone. A gradient still costs rows³.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..gp_unknown_scales import read_inputs
from ..inputs.arrays import Array
from ..inputs.keywords import keywords_of


def model(
    X: Array,
    y: Array,
    length_scale_median: float,
    length_scale_log_sd: float,
    amplitude_scale: float,
    noise_scale: float,
    prior_mean: float,
    kernel: str,
    coords: dict | None = None,
) -> pm.Model:
    distance = np.sqrt(sum((column[:, None] - column) ** 2 for column in X.T))
    with pm.Model(coords=coords) as model:
        length_scale = pm.LogNormal(
            "length_scale", np.log(length_scale_median), length_scale_log_sd
        )
        amplitude = pm.HalfNormal("amplitude", amplitude_scale)
        noise_sd = pm.HalfNormal("noise_sd", noise_scale)
        r = distance / length_scale
        R = {
            "rbf": pt.exp(-(r**2) / 2),
            "matern12": pt.exp(-r),
            "matern32": (1 + 3**0.5 * r) * pt.exp(-(3**0.5) * r),
            "matern52": (1 + 5**0.5 * r + 5 * r**2 / 3) * pt.exp(-(5**0.5) * r),
        }[kernel]
        cov = amplitude**2 * R + (1e-8 * amplitude**2 + noise_sd**2) * np.eye(len(y))
        pm.MvNormal("y", np.full(len(y), prior_mean), cov, observed=y)
    return model


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
