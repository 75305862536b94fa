"""The mean and variance of normal data, or of the logs of log-normal data.

    variance ~ InverseGamma(prior_shape, prior_scale)
    mu       ~ Normal(prior_mean, √(variance / prior_count))
    y        ~ Normal(mu, √variance), or LogNormal

With few readings the posterior is a funnel: the smaller the variance, the tighter the mean.
"""

import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.arrays import require_positive


def build_model(
    *,
    y: ArrayLike,
    prior_mean: float,
    prior_count: float,
    prior_shape: float,
    prior_scale: float,
    log_normal: bool = False,
) -> pm.Model:
    (values,) = check.columns(y=y)
    count, shape, scale = check.parameters(
        prior_count=prior_count, prior_shape=prior_shape, prior_scale=prior_scale
    )

    with pm.Model() as model:
        variance = pm.InverseGamma("variance", alpha=shape, beta=scale)
        mu = pm.Normal("mu", check.number("prior_mean", prior_mean), pm.math.sqrt(variance / count))
        if check.switch("log_normal", log_normal):
            pm.LogNormal("y", mu, pm.math.sqrt(variance), observed=require_positive("y", values))
        else:
            pm.Normal("y", mu, pm.math.sqrt(variance), observed=values)
    return model
