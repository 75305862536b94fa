"""The rate of exponential waiting times, or of gamma ones with a known shape.

    rate ~ Gamma(prior_shape, prior_rate)
    y    ~ Gamma(shape, rate)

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
    prior_shape: float,
    prior_rate: float,
    shape: float = 1.0,
    censored: ArrayLike = False,
) -> pm.Model:
    a, b, k = check.parameters(prior_shape=prior_shape, prior_rate=prior_rate, shape=shape)
    ended, outlasted = check.lifetimes(y, censored)
    require_positive("y", np.append(ended, outlasted), or_zero=k == 1)
    if k != 1 and len(outlasted):
        raise ValueError("censored times have no conjugate prior unless shape is 1")

    with pm.Model() as model:
        rate = pm.Gamma("rate", alpha=a, beta=b)
        if k == 1:
            pm.Exponential("y", lam=rate, observed=ended)
        else:
            pm.Gamma("y", alpha=k, beta=rate, observed=ended)
        if len(outlasted):
            normalised(pm.Potential("survival", -(rate * outlasted).sum()))
    return model
