"""A mean and a covariance, from the rows' centre and scatter."""

from typing import Any

import numpy as np
import pymc as pm

from ..inputs.arrays import Array
from ..inputs.keywords import keywords_of
from ..mean_and_covariance import read_inputs
from .covariance import gaussian, gaussian_rows, inverse_wishart


def model(
    X: Array,
    prior_mean: Array,
    prior_count: float,
    prior_df: Array,
    prior_scale: Array,
    coords: dict,
) -> pm.Model:
    with pm.Model(coords=coords) as model:
        whitener = inverse_wishart("Sigma", prior_df, prior_scale, ("feature", "other_feature"))
        mu = gaussian("mu", prior_mean, np.sqrt(prior_count) * whitener, prior_scale, ("feature",))
        gaussian_rows("X", [X], mu, whitener)
    return model


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
