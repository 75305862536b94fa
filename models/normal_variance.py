"""The variance of normal readings with a known mean.

variance ~ InverseGamma(prior_shape, prior_scale)
y        ~ Normal(mean, √variance)
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.keywords import Arguments, keywords_of


def model(y: np.ndarray, mean: float, prior_shape: float, prior_scale: float) -> pm.Model:
    with pm.Model() as model:
        y = pm.Data("y_data", y, dims="observation")
        variance = pm.InverseGamma("variance", prior_shape, prior_scale)
        pm.Normal("y", mu=mean, sigma=variance**0.5, observed=y, dims="observation")
    return model


def read_inputs(*, y: ArrayLike, mean: float, prior_shape: float, prior_scale: float) -> Arguments:
    prior = check.parameters(prior_shape=prior_shape, prior_scale=prior_scale)
    return {"y": check.columns(y=y)[0], "mean": check.number("mean", mean), **prior}


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
