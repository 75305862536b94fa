"""The mean of normal readings with known noise.

mu ~ Normal(prior_mean, prior_sd)
y  ~ Normal(mu, noise_sd)
"""

import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.arrays import require_positive


def build_model(
    *, y: ArrayLike, noise_sd: ArrayLike, prior_mean: float, prior_sd: float
) -> pm.Model:
    values, noise = check.columns(y=y, noise_sd=noise_sd)
    (spread,) = check.parameters(prior_sd=prior_sd)

    with pm.Model() as model:
        mu = pm.Normal("mu", check.number("prior_mean", prior_mean), spread)
        pm.Normal("y", mu, require_positive("noise_sd", noise), observed=values)
    return model
