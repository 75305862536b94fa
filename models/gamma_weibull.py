"""The rate of Weibull lifetimes with a known shape.

    rate ~ Gamma(prior_shape, prior_rate)
    y    ~ Weibull(shape, scale = rate^(−1 / shape))

A censored time contributes the chance of lasting that long.
"""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .evidence import normalised
from .inputs import records as check
from .inputs.arrays import require_positive


def build_model(
    *,
    y: ArrayLike,
    shape: float,
    prior_shape: float,
    prior_rate: float,
    censored: ArrayLike = False,
) -> pm.Model:
    a, b, k = check.parameters(prior_shape=prior_shape, prior_rate=prior_rate, shape=shape)
    ended, outlasted = check.lifetimes(y, censored)
    longest = require_positive("y", np.append(ended, outlasted)).max(initial=1)
    if k * np.log(longest) > np.log(np.finfo(float).max):
        raise ValueError("y to the power shape overflows; measure y in a larger unit")

    with pm.Model() as model:
        rate = pm.Gamma("rate", alpha=a, beta=b)
        scale = rate ** (-1 / k)
        pm.Weibull("y", alpha=k, beta=scale, observed=ended)
        if len(outlasted):
            normalised(pm.Potential("survival", -((outlasted / scale) ** k).sum()))
    return model
