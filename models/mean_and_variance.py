"""The mean and variance of normal data, or of the logs of log-normal data.

    variance ~ InverseGamma(prior_shape, prior_scale)
    mu       ~ Normal(prior_mean, √(variance / prior_count))
    y        ~ Normal(mu, √variance), or LogNormal

With few readings the posterior is a funnel: the smaller the variance, the tighter the mean.
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.arrays import require_positive
from .inputs.keywords import Arguments, keywords_of


def model(
    y: np.ndarray,
    prior_mean: float,
    prior_count: float,
    prior_shape: float,
    prior_scale: float,
    log_normal: bool = False,
) -> pm.Model:
    with pm.Model() as model:
        y = pm.Data("y_data", y, dims="observation")
        variance = pm.InverseGamma("variance", prior_shape, prior_scale)
        mu = pm.Normal("mu", prior_mean, (variance / prior_count) ** 0.5)
        family = pm.LogNormal if log_normal else pm.Normal
        family("y", mu, variance**0.5, observed=y, dims="observation")
    return model


def read_inputs(
    *,
    y: ArrayLike,
    prior_mean: float,
    prior_count: float,
    prior_shape: float,
    prior_scale: float,
    log_normal: bool = False,
) -> Arguments:
    (values,) = check.columns(y=y)
    if check.switch("log_normal", log_normal):
        require_positive("y", values)
    prior = check.parameters(
        prior_count=prior_count, prior_shape=prior_shape, prior_scale=prior_scale
    )
    mean = check.number("prior_mean", prior_mean)
    return {"y": values, "prior_mean": mean, **prior, "log_normal": log_normal}


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
