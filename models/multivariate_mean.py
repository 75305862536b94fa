"""The mean of Gaussian vectors with a known covariance.

mu ~ MvNormal(prior_mean, prior_cov)
X  ~ MvNormal(mu, noise_cov)      for each row
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .fast import singular
from .fast.gaussian import is_singular
from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of
from .inputs.priors import definite


def model(
    X: np.ndarray,
    noise_cov: np.ndarray,
    prior_mean: np.ndarray,
    prior_cov: np.ndarray,
    coords: dict | None = None,
) -> pm.Model:
    with pm.Model(coords=coords) as model:
        X = pm.Data("X_data", X, dims=("observation", "feature"))
        mu = pm.MvNormal("mu", prior_mean, prior_cov, dims="feature")
        pm.MvNormal("X", mu, noise_cov, observed=X, dims=("observation", "feature"))
    return model


def read_inputs(
    *, X: ArrayLike, noise_cov: ArrayLike, prior_mean: ArrayLike, prior_cov: ArrayLike
) -> Arguments:
    rows, columns = check.table("X", X), check.columns(X)
    cov = check.covariance("prior_cov", prior_cov, len(columns), columns)
    if not cov.any():
        raise ValueError("prior_cov is zero, so nothing is left to sample")
    return {
        "X": rows,
        "noise_cov": definite("noise_cov", noise_cov, columns),
        "prior_mean": check.array("prior_mean", prior_mean, (len(columns),), columns),
        "prior_cov": cov,
        "coords": {"feature": columns},
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    return (singular.multivariate_mean if is_singular(given["prior_cov"]) else model)(**given)
