"""Linear regression with unknown noise.

    noise_var ~ InverseGamma(prior_shape, prior_scale)
    weights   ~ MvNormal(prior_mean, noise_var · prior_cov)
    y         ~ Normal(X · weights, √noise_var)

The reference prior is flat in the weights and in log noise_var instead.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .fast import singular
from .fast.gaussian import is_singular
from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of
from .inputs.priors import normal_inverse_gamma, require_proper
from .linear_regression import with_predictions


def model(
    X: np.ndarray,
    y: np.ndarray,
    prior_mean: np.ndarray,
    prior_cov: np.ndarray,
    prior_shape: float,
    prior_scale: float,
    coords: dict | None = None,
) -> pm.Model:
    with pm.Model(coords=coords) as model:
        X = pm.Data("X", X, dims=("observation", "feature"))
        noise_var = pm.InverseGamma("noise_var", prior_shape, prior_scale)
        root = noise_var**0.5 * np.linalg.cholesky(prior_cov)
        weights = pm.MvNormal("weights", prior_mean, chol=root, dims="feature")
        pm.Normal("y", mu=X @ weights, sigma=noise_var**0.5, observed=y, dims="observation")
    return model


def reference_model(X: np.ndarray, y: np.ndarray, coords: dict | None = None) -> pm.Model:
    with pm.Model(coords=coords) as model:
        X = pm.Data("X", X, dims=("observation", "feature"))
        noise_var = pm.HalfFlat("noise_var")
        pm.Potential("reference_prior", -pt.log(noise_var))
        weights = pm.Flat("weights", dims="feature")
        pm.Normal("y", mu=X @ weights, sigma=noise_var**0.5, observed=y, dims="observation")
    return model


def read_inputs(
    *,
    X: ArrayLike,
    y: ArrayLike,
    prior_cov: ArrayLike | None = None,
    prior_shape: float | None = None,
    prior_scale: float | None = None,
    prior_mean: ArrayLike = 0.0,
    reference_prior: bool = False,
    X_new: ArrayLike | None = None,
) -> Arguments:
    inputs, targets, _ = check.data(X, y)
    columns = check.columns(X)
    prior = normal_inverse_gamma(
        columns, prior_mean, prior_cov, prior_shape, prior_scale, reference_prior
    )
    if reference_prior:
        require_proper(inputs, targets)
    new, labels = check.new_rows(X_new, like=X)
    return {
        "X": inputs,
        "y": targets,
        **prior,
        "X_new": new,
        "coords": {"feature": columns} | labels,
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    X_new = given.pop("X_new")
    return with_predictions(form_for(given)(**given), X_new)


def form_for(given: Arguments) -> Callable[..., pm.Model]:
    if "prior_cov" not in given:
        return reference_model
    return singular.regression_unknown_noise if is_singular(given["prior_cov"]) else model
