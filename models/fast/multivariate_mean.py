"""A multivariate mean, from the rows' centre and scatter."""

from typing import Any

import numpy as np
import pymc as pm

from ..inputs.arrays import Array
from ..inputs.keywords import keywords_of
from ..multivariate_mean import read_inputs
from . import singular
from .covariance import gaussian_rows
from .gaussian import is_singular


def model(
    X: Array, noise_cov: Array, prior_mean: Array, prior_cov: Array, coords: dict
) -> pm.Model:
    with pm.Model(coords=coords) as model:
        mu = pm.MvNormal("mu", prior_mean, prior_cov, dims="feature")
        gaussian_rows("X", [X], mu, np.tril(np.linalg.inv(np.linalg.cholesky(noise_cov))))
    return model


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    return (singular.multivariate_mean if is_singular(given["prior_cov"]) else model)(**given)
