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
    prior_mean: np.ndarray,
    prior_count: np.ndarray,
    prior_shape: np.ndarray,
    prior_scale: np.ndarray,
    log_normal: bool = False,
    groups: np.ndarray | None = None,
    coords: dict | None = None,
) -> pm.Model:
    """With `groups`, which number each row's group from 0, each group has its own prior."""
    with pm.Model(coords=coords) as model:
        y = pm.Data("y_data", y, dims="observation")
        each = {} if groups is None else {"shape": len(prior_shape), "dims": "group"}
        variance = pm.InverseGamma("variance", prior_shape, prior_scale, **each)
        mu = pm.Normal("mu", prior_mean, (variance / prior_count) ** 0.5, **each)
        if groups is not None:
            groups = pm.Data("groups", groups, dims="observation")
            mu, variance = mu[groups], variance[groups]
        family = pm.LogNormal if log_normal else pm.Normal
        family("y", mu, variance**0.5, observed=y, dims="observation")
    return model


def read_inputs(
    *,
    y: ArrayLike,
    prior_mean: Any,
    prior_count: Any,
    prior_shape: Any,
    prior_scale: Any,
    log_normal: bool = False,
    groups: ArrayLike | None = None,
) -> Arguments:
    (values,) = check.columns(groups, y=y)
    if check.switch("log_normal", log_normal):
        require_positive("y", values)
    prior = check.grouped(
        groups,
        len(values),
        prior_mean=prior_mean,
        prior_count=prior_count,
        prior_shape=prior_shape,
        prior_scale=prior_scale,
    )
    return {"y": values, **prior, "log_normal": log_normal}


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
