"""Linear regression with unknown noise.

    noise_var ~ InverseGamma(prior_shape, prior_scale)
    weights   ~ MvNormal(prior_mean, noise_var · prior_cov)
    y         ~ Normal(X · weights, √noise_var)

The reference prior is flat in the weights and in log noise_var instead.
"""

import pymc as pm
from numpy.typing import ArrayLike

from .fast.unknown_noise import regress
from .inputs import arrays as check


def build_model(
    *,
    X: ArrayLike,
    y: ArrayLike,
    prior_cov: ArrayLike | None = None,
    prior_shape: float | None = None,
    prior_scale: float | None = None,
    prior_mean: ArrayLike = 0.0,
    reference_prior: bool = False,
    X_new: ArrayLike | None = None,
) -> pm.Model:
    inputs, targets, _ = check.data(X, y)

    with pm.Model(coords={"feature": check.columns(X)}) as model:
        weights = regress(
            inputs, targets, prior_mean, prior_cov, prior_shape, prior_scale, reference_prior
        )
        if X_new is not None:
            model.add_coord("new", check.rows(X_new))
            new = pm.Data("X_new", check.table("X_new", X_new, like=X), dims=("new", "feature"))
            pm.Deterministic("f_new", new @ weights, dims="new")
    return model
