"""The mean of normal readings with known noise.

mu ~ Normal(prior_mean, prior_sd)
y  ~ Normal(mu, noise_sd)
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.arrays import require_positive
from .inputs.keywords import Arguments, keywords_of


def model(y: np.ndarray, noise_sd: np.ndarray, prior_mean: float, prior_sd: float) -> pm.Model:
    with pm.Model() as model:
        noise_sd = pm.Data("noise_sd", noise_sd, dims="observation")
        mu = pm.Normal("mu", prior_mean, prior_sd)
        pm.Normal("y", mu=mu, sigma=noise_sd, observed=y, dims="observation")
    return model


def read_inputs(
    *, y: ArrayLike, noise_sd: ArrayLike, prior_mean: float, prior_sd: float
) -> Arguments:
    values, noise = check.columns(y=y, noise_sd=noise_sd)
    return {
        "y": values,
        "noise_sd": require_positive("noise_sd", noise),
        "prior_mean": check.number("prior_mean", prior_mean),
        **check.parameters(prior_sd=prior_sd),
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
