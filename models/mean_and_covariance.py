"""The mean and covariance of Gaussian vectors.

    Sigma ~ InverseWishart(prior_df, prior_scale)
    mu    ~ MvNormal(prior_mean, Sigma / prior_count)
    X     ~ MvNormal(mu, Sigma)      for each row

NUTS cannot move among positive-definite matrices directly, so it samples Bartlett's triangle.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of
from .inputs.priors import normal_inverse_wishart


def model(
    X: np.ndarray,
    prior_mean: np.ndarray,
    prior_count: float,
    prior_df: float,
    prior_scale: np.ndarray,
    coords: dict | None = None,
) -> pm.Model:
    d = len(prior_mean)
    with pm.Model(coords=coords) as model:
        X = pm.Data("X_data", X, dims=("observation", "feature"))
        prior_scale = pm.Data("prior_scale", prior_scale, dims=("feature", "other_feature"))
        # PyMC has no inverse Wishart. Bartlett's triangle T gives its Cholesky factor L.
        diagonal = pm.ChiSquared("Sigma_diagonal", prior_df - d + 1 + np.arange(d))
        below = pm.Normal("Sigma_below", shape=d * (d - 1) // 2)
        T = pt.diag(diagonal**0.5)[np.tril_indices(d, -1)].set(below)
        L = pt.linalg.cholesky(prior_scale) @ pt.linalg.solve_triangular(T, np.eye(d), lower=True)
        pm.Deterministic("Sigma", L @ L.T, dims=("feature", "other_feature"))
        mu = pm.MvNormal("mu", prior_mean, chol=L / prior_count**0.5, dims="feature")
        pm.MvNormal("X", mu, chol=L, observed=X, dims=("observation", "feature"))
    return model


def read_inputs(
    *,
    X: ArrayLike,
    prior_mean: ArrayLike,
    prior_count: float,
    prior_df: float,
    prior_scale: ArrayLike,
) -> Arguments:
    rows, columns = check.table("X", X), check.columns(X)
    prior = normal_inverse_wishart(columns, prior_mean, prior_count, prior_df, prior_scale)
    return {"X": rows, **prior, "coords": {"feature": columns, "other_feature": columns}}


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
