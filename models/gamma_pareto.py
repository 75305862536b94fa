"""The tail index of a Pareto law with a known minimum.

    tail_index ~ Gamma(prior_shape, prior_rate)
    y          ~ Pareto(tail_index, minimum)

A censored value contributes the chance of exceeding it.
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.keywords import Arguments, keywords_of
from .survival import use_exact_survival


def model(
    y: np.ndarray, censored: np.ndarray, minimum: float, prior_shape: float, prior_rate: float
) -> pm.Model:
    with pm.Model() as model:
        limit = pm.Data("limit", np.where(censored, y, np.inf), dims="observation")
        tail_index = pm.Gamma("tail_index", prior_shape, prior_rate)
        size = pm.Pareto.dist(tail_index, minimum)
        pm.Censored("y", size, lower=None, upper=limit, observed=y, dims="observation")
    return model


def read_inputs(
    *,
    y: ArrayLike,
    minimum: float,
    prior_shape: float,
    prior_rate: float,
    censored: ArrayLike = False,
) -> Arguments:
    known = check.parameters(minimum=minimum, prior_shape=prior_shape, prior_rate=prior_rate)
    data = check.lifetimes(y, censored)
    if (data["y"] < known["minimum"]).any():
        raise ValueError("y has a value below minimum")
    return data | known


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    use_exact_survival()
    return model(**read_inputs(**keywords))
