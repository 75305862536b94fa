"""The rate of exponential waiting times, or of gamma ones with a known shape.

    rate ~ Gamma(prior_shape, prior_rate)
    y    ~ Gamma(shape, rate)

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
    y: np.ndarray, censored: np.ndarray, prior_shape: float, prior_rate: float, shape: float = 1.0
) -> pm.Model:
    with pm.Model() as model:
        limit = pm.Data("limit", np.where(censored, y, np.inf), dims="observation")
        rate = pm.Gamma("rate", prior_shape, prior_rate)
        lifetime = pm.Exponential.dist(rate) if shape == 1 else pm.Gamma.dist(shape, rate)
        pm.Censored("y", lifetime, lower=None, upper=limit, observed=y, dims="observation")
    return model


def read_inputs(
    *,
    y: ArrayLike,
    prior_shape: float,
    prior_rate: float,
    shape: float = 1.0,
    censored: ArrayLike = False,
) -> Arguments:
    known = check.parameters(prior_shape=prior_shape, prior_rate=prior_rate, shape=shape)
    data = check.lifetimes(y, censored)
    require_positive("y", data["y"], or_zero=known["shape"] == 1)
    if known["shape"] != 1 and data["censored"].any():
        raise ValueError("censored times have no conjugate prior unless shape is 1")
    return data | known


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    use_exact_survival()
    return model(**read_inputs(**keywords))
