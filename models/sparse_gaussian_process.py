"""A Gaussian process summarised by its values at a few inducing inputs.

    f_inducing ~ GP(prior_mean, kernel) at X_inducing
    y          : exp E[log Normal(y | f(X), noise_sd) | f_inducing]
    f_new      ~ the GP, given f_inducing

Averaging the log likelihood over the rest of the function gives the optimal variational law as
an ordinary posterior, whose evidence is the bound. NUTS moves in the prior's whitened basis.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .evidence import normalised
from .fast import singular
from .inputs import arrays as check
from .inputs import kernels
from .inputs.keywords import Arguments, keywords_of


def model(
    X: np.ndarray,
    y: np.ndarray,
    kernel: pm.gp.cov.Covariance,
    noise_sd: float,
    prior_mean: float,
    X_inducing: np.ndarray,
    X_new: np.ndarray | None = None,
    coords: dict | None = None,
) -> pm.Model:
    mean = prior_mean if callable(prior_mean) else pm.gp.mean.Constant(prior_mean)
    with pm.Model(coords=coords) as model:
        X = pm.Data("X", X, dims=("observation", "feature"))
        Z = pm.Data("X_inducing", X_inducing, dims=("inducing", "feature"))
        L = pt.linalg.cholesky(kernel(Z))
        z = pm.Normal("z", dims="inducing")
        pm.Deterministic("f_inducing", mean(Z) + L @ z, dims="inducing")

        # Each row sees the mean of f given z, and pays for the variance that z leaves.
        A = pt.linalg.solve_triangular(L, kernel(Z, X), lower=True)
        pm.Normal("y", mu=mean(X) + A.T @ z, sigma=noise_sd, observed=y, dims="observation")
        left = kernel(X, diag=True) - (A**2).sum(axis=0)
        pm.Potential("unexplained", -(left / noise_sd**2).sum() / 2)

        if X_new is not None:
            X_new = pm.Data("X_new", X_new, dims=("new", "feature"))
            A = pt.linalg.solve_triangular(L, kernel(Z, X_new), lower=True)
            variances, axes = pt.linalg.eigh(kernel(X_new) - A.T @ A)
            root = (axes * pt.maximum(variances, 0) ** 0.5) @ axes.T
            own = root @ pm.Normal("z_new", dims="new")
            pm.Deterministic("f_new", mean(X_new) + A.T @ z + own, dims="new")
    return model


def read_inputs(
    *,
    X: ArrayLike,
    y: ArrayLike,
    kernel: pm.gp.cov.BaseCovariance,
    noise_sd: ArrayLike,
    X_inducing: ArrayLike,
    prior_mean: Any = 0.0,
    X_new: ArrayLike | None = None,
) -> Arguments:
    inputs, targets, noise = check.data(X, y, noise_sd)
    Z = check.table("X_inducing", X_inducing, like=X)
    new, labels = check.new_rows(X_new, like=X)
    return {
        "X": inputs,
        "y": targets,
        "kernel": kernels.kernel(kernel, inputs.shape[1]),
        "noise_sd": check.compact(check.require_positive("noise_sd", noise)),
        "prior_mean": kernels.mean(prior_mean, inputs),
        "X_inducing": Z,
        "X_new": new,
        "coords": {"inducing": check.rows(X_inducing)} | labels,
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    if not kernels.is_random(given["kernel"]):
        Z, X_new = given["X_inducing"], given["X_new"]
        cov = kernels.inducing_cov(given["kernel"], Z, X_new)
        if np.linalg.cond(cov[: len(Z), : len(Z)]) > 1e8:  # the factor would lose half its digits
            return singular.sparse_gaussian_process(**given)
    built = model(**given)
    normalised(built["unexplained"])
    return built
