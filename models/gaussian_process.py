"""Gaussian process regression.

    f ~ GP(prior_mean, kernel)
    y ~ Normal(f(X), noise_sd)

Nearby function values are almost perfectly correlated, so NUTS cannot move in f itself. It moves
in z, where f = prior_mean + L · z and L is the Cholesky factor of the kernel. `pm.gp.Latent` does
the same, but its jitter changes the posterior.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .fast import singular
from .fast.gaussian import EPS
from .inputs import arrays as check
from .inputs import kernels
from .inputs.keywords import Arguments, keywords_of


def model(
    X: np.ndarray,
    y: np.ndarray,
    kernel: pm.gp.cov.Covariance,
    noise_sd: float,
    prior_mean: float,
    X_new: np.ndarray,
    coords: dict | None = None,
) -> pm.Model:
    mean = prior_mean if callable(prior_mean) else pm.gp.mean.Constant(prior_mean)
    with pm.Model(coords=coords) as model:
        X = pm.Data("X", X, dims=("observation", "feature"))
        X_new = pm.Data("X_new", X_new, dims=("new", "feature"))
        # A Cholesky factor needs jitter. Taking it out of the noise leaves the model exact.
        jitter = np.min(noise_sd) ** 2 / 100
        L = pt.linalg.cholesky(kernel(X) + jitter * pt.eye(len(y)))
        z = pm.Normal("z", dims="observation")
        f = mean(X) + L @ z
        pm.Normal("y", mu=f, sigma=(noise_sd**2 - jitter) ** 0.5, observed=y, dims="observation")

        # The prior ties the new values to z, and leaves them some variance of their own.
        A = pt.linalg.solve_triangular(L, kernel(X, X_new), lower=True)
        variances, axes = pt.linalg.eigh(kernel(X_new) - A.T @ A)
        own = (axes * pt.maximum(variances, 0) ** 0.5) @ axes.T @ pm.Normal("z_new", dims="new")
        pm.Deterministic("f_new", mean(X_new) + A.T @ z + own, dims="new")
    return model


def read_inputs(
    *,
    X: ArrayLike,
    y: ArrayLike,
    kernel: pm.gp.cov.BaseCovariance,
    noise_sd: ArrayLike,
    prior_mean: Any = 0.0,
    X_new: ArrayLike | None = None,
) -> Arguments:
    inputs, targets, noise = check.data(X, y, noise_sd)
    new, labels = check.new_rows(X if X_new is None else X_new, like=X)
    return {
        "X": inputs,
        "y": targets,
        "kernel": kernels.kernel(kernel, inputs.shape[1]),
        "noise_sd": check.compact(noise),
        "prior_mean": kernels.mean(prior_mean, inputs),
        "X_new": new,
        "coords": labels,
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    return (model if has_density(given) else singular.gaussian_process)(**given)


def has_density(given: Arguments) -> bool:
    """Whether the jitter is above the kernel's rounding, and there is a z for each row."""
    X, kernel = given["X"], given["kernel"]
    if not 0 < len(X) <= kernels.MAX_POINTS - len(given["X_new"]):
        return False
    if kernels.is_random(kernel):
        return given["noise_sd"].all()
    cov = kernels.prior_cov(kernel, np.vstack([X, given["X_new"]]))
    return given["noise_sd"].min() ** 2 / 100 > 1e5 * EPS * np.trace(cov)
