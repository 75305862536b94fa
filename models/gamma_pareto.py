"""The tail index of a Pareto law with a known minimum.

    tail_index ~ Gamma(prior_shape, prior_rate)
    y          ~ Pareto(tail_index, minimum)

A censored value contributes the chance of exceeding it.
"""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .evidence import normalised
from .inputs import records as check


def build_model(
    *,
    y: ArrayLike,
    minimum: float,
    prior_shape: float,
    prior_rate: float,
    censored: ArrayLike = False,
) -> pm.Model:
    a, b, m = check.parameters(prior_shape=prior_shape, prior_rate=prior_rate, minimum=minimum)
    seen, exceeded = check.lifetimes(y, censored)
    if (np.append(seen, exceeded) < m).any():
        raise ValueError("y has a value below minimum")

    with pm.Model() as model:
        tail_index = pm.Gamma("tail_index", alpha=a, beta=b)
        pm.Pareto("y", alpha=tail_index, m=m, observed=seen)
        if len(exceeded):
            normalised(pm.Potential("survival", (tail_index * np.log(m / exceeded)).sum()))
    return model
