"""Regression on a QR factor of the data.

The rows are rotated and reduced to as many as there are weights, so the twins are not compared
on the rows themselves.
"""

from typing import Any

import numpy as np
import pymc as pm

from ..inputs.arrays import Array
from ..inputs.keywords import keywords_of
from ..linear_regression import has_density, read_inputs, with_predictions
from . import singular
from .gaussian import (
    reduced,
)


def model(
    X: Array, y: Array, noise_sd: Array, prior_mean: Array, prior_cov: Array, coords: dict
) -> pm.Model:
    with pm.Model(coords=coords) as model:
        reduced("y", X, weights(prior_mean, prior_cov), y, noise_sd)
    return model


def weights(mean: Array, cov: Array, unit: Any = 1.0) -> Any:
    if np.count_nonzero(cov) == len(cov):
        return pm.Normal("weights", mean, unit * np.sqrt(np.diag(cov)), dims="feature")
    return pm.MvNormal("weights", mean, chol=unit * np.linalg.cholesky(cov), dims="feature")


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    X_new = given.pop("X_new")
    form = model if has_density(given) else singular.linear_regression
    return with_predictions(form(**given), X_new)
