"""The variance of normal readings with a known mean.

variance ~ InverseGamma(prior_shape, prior_scale)
y        ~ Normal(mean, √variance)
"""

import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check


def build_model(*, y: ArrayLike, mean: float, prior_shape: float, prior_scale: float) -> pm.Model:
    (values,) = check.columns(y=y)
    shape, scale = check.parameters(prior_shape=prior_shape, prior_scale=prior_scale)

    with pm.Model() as model:
        variance = pm.InverseGamma("variance", alpha=shape, beta=scale)
        pm.Normal("y", check.number("mean", mean), pm.math.sqrt(variance), observed=values)
    return model
