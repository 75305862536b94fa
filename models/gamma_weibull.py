"""The rate of Weibull lifetimes with a known shape.

    rate ~ Gamma(prior_shape, prior_rate)
    y    ~ Weibull(shape, scale = rate^(−1 / shape))

A censored time contributes the chance of lasting that long.
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.arrays import require_positive
from .inputs.keywords import Arguments, keywords_of
from .survival import use_exact_survival


def model(
    y: np.ndarray, censored: np.ndarray, shape: float, prior_shape: float, prior_rate: float
) -> pm.Model:
    with pm.Model() as model:
        limit = pm.Data("limit", np.where(censored, y, np.inf), dims="observation")
        rate = pm.Gamma("rate", prior_shape, prior_rate)
        lifetime = pm.Weibull.dist(shape, rate ** (-1 / shape))
        pm.Censored("y", lifetime, lower=None, upper=limit, observed=y, dims="observation")
    return model


def read_inputs(
    *,
    y: ArrayLike,
    shape: float,
    prior_shape: float,
    prior_rate: float,
    censored: ArrayLike = False,
) -> Arguments:
    known = check.parameters(shape=shape, prior_shape=prior_shape, prior_rate=prior_rate)
    data = check.lifetimes(y, censored)
    longest = require_positive("y", data["y"]).max(initial=1)
    if known["shape"] * np.log(longest) > np.log(np.finfo(float).max):
        raise ValueError("y to the power shape overflows; measure y in a larger unit")
    return data | known


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    use_exact_survival()
    return model(**read_inputs(**keywords))
