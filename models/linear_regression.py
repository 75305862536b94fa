"""Linear regression with known noise.

    weights ~ Normal(prior_mean, prior_cov)
    y       ~ Normal(X · weights, noise_sd)

Correlated columns make the posterior a long thin ridge, which NUTS crosses slowly until its
mass matrix has learnt the correlations.
"""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .fast.gaussian import is_singular, non_centred, observe_linear, square_root
from .inputs import arrays as check


def build_model(
    *,
    X: ArrayLike,
    y: ArrayLike,
    noise_sd: ArrayLike,
    prior_sd: ArrayLike | None = None,
    prior_cov: ArrayLike | None = None,
    prior_mean: ArrayLike = 0.0,
    X_new: ArrayLike | None = None,
) -> pm.Model:
    inputs, targets, noise = check.data(X, y, noise_sd)
    columns = check.columns(X)
    mean = check.array("prior_mean", prior_mean, (len(columns),), columns)
    if (prior_sd is None) == (prior_cov is None):
        raise ValueError("give exactly one of prior_sd and prior_cov")
    if prior_cov is None:
        prior_cov = np.diag(check.sd("prior_sd", prior_sd, len(columns), columns) ** 2)
    cov = check.covariance("prior_cov", prior_cov, len(columns), columns)

    with pm.Model(coords={"feature": columns}) as model:
        if is_singular(cov) or not noise.all():
            value = non_centred(mean, square_root(cov), inputs, targets, noise, "y")
            weights = pm.Deterministic("weights", value, dims="feature")
        else:
            if prior_sd is None:
                weights = pm.MvNormal("weights", mean, chol=np.linalg.cholesky(cov), dims="feature")
            else:
                weights = pm.Normal("weights", mean, np.sqrt(np.diag(cov)), dims="feature")
            observe_linear("y", inputs, weights, targets, noise)

        if X_new is not None:
            model.add_coord("new", check.rows(X_new))
            new = pm.Data("X_new", check.table("X_new", X_new, like=X), dims=("new", "feature"))
            pm.Deterministic("f_new", new @ weights, dims="new")
    return model
