"""Regression with unknown noise, on a QR factor of the data.

The rows are rotated and reduced to as many as there are weights, so the twins are not compared
on the rows themselves.
"""

from typing import Any

import pymc as pm
import pytensor.tensor as pt

from ..inputs.arrays import Array
from ..inputs.keywords import keywords_of
from ..linear_regression import with_predictions
from ..regression_unknown_noise import read_inputs
from . import singular
from .gaussian import (
    is_singular,
    reduced,
)
from .linear_regression import weights


def model(X: Array, y: Array, coords: dict, **prior: Any) -> pm.Model:
    """With no `prior`, it is the reference prior."""
    if prior and is_singular(prior["prior_cov"]):
        return singular.regression_unknown_noise(X, y, coords=coords, **prior)
    with pm.Model(coords=coords) as model:
        if prior:
            noise_var = pm.InverseGamma("noise_var", prior["prior_shape"], prior["prior_scale"])
            w = weights(prior["prior_mean"], prior["prior_cov"], pt.sqrt(noise_var))
        else:
            noise_var, w = pm.HalfFlat("noise_var"), pm.Flat("weights", dims="feature")
            pm.Potential("reference_prior", -pt.log(noise_var))
        reduced("y", X, w, y, 1.0, unit=pt.sqrt(noise_var))
    return model


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    X_new = given.pop("X_new")
    return with_predictions(model(**given), X_new)
