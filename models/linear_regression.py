"""Linear regression with known noise.

    weights ~ Normal(prior_mean, prior_cov)
    y       ~ Normal(X · weights, noise_sd)

Correlated columns make the posterior a long thin ridge, which NUTS crosses slowly until its
mass matrix has learnt the correlations.
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .fast import singular
from .fast.gaussian import is_singular
from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of


def model(
    X: np.ndarray,
    y: np.ndarray,
    noise_sd: float,
    prior_mean: np.ndarray,
    prior_cov: np.ndarray,
    coords: dict | None = None,
) -> pm.Model:
    with pm.Model(coords=coords) as model:
        X = pm.Data("X", X, dims=("observation", "feature"))
        weights = pm.MvNormal("weights", prior_mean, prior_cov, dims="feature")
        pm.Normal("y", mu=X @ weights, sigma=noise_sd, observed=y, dims="observation")
    return model


def read_inputs(
    *,
    X: ArrayLike,
    y: ArrayLike,
    noise_sd: ArrayLike,
    prior_sd: ArrayLike | None = None,
    prior_cov: ArrayLike | None = None,
    prior_mean: ArrayLike = 0.0,
    X_new: ArrayLike | None = None,
) -> Arguments:
    inputs, targets, noise = check.data(X, y, noise_sd)
    columns = check.columns(X)
    if (prior_sd is None) == (prior_cov is None):
        raise ValueError("give exactly one of prior_sd and prior_cov")
    if prior_cov is None:
        prior_cov = np.diag(check.sd("prior_sd", prior_sd, len(columns), columns) ** 2)
    new, labels = check.new_rows(X_new, like=X)
    return {
        "X": inputs,
        "y": targets,
        "noise_sd": check.compact(noise),
        "prior_mean": check.array("prior_mean", prior_mean, (len(columns),), columns),
        "prior_cov": check.covariance("prior_cov", prior_cov, len(columns), columns),
        "X_new": new,
        "coords": {"feature": columns} | labels,
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    X_new = given.pop("X_new")
    form = model if has_density(given) else singular.linear_regression
    return with_predictions(form(**given), X_new)


def has_density(given: Arguments) -> bool:
    return given["noise_sd"].all() and not is_singular(given["prior_cov"])


def with_predictions(model: pm.Model, X_new: check.Array | None) -> pm.Model:
    if X_new is not None:
        with model:
            new = pm.Data("X_new", X_new, dims=("new", "feature"))
            pm.Deterministic("f_new", new @ model["weights"], dims="new")
    return model
