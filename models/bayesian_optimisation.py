"""Where to look next for a function's maximum.

    f           ~ GP(prior_mean, kernel)
    y           ~ Normal(f(X), noise_sd)
    gain        = f(X_new) − best
    improvement = max(gain, 0)

The expected improvement is then the average of `improvement` over the draws.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from . import gaussian_process
from .fast import singular
from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of


def model(
    X: np.ndarray,
    y: np.ndarray,
    kernel: pm.gp.cov.Covariance,
    noise_sd: float,
    prior_mean: float,
    X_new: np.ndarray,
    best: float,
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
        f_new = pm.Deterministic("f_new", mean(X_new) + A.T @ z + own, dims="new")
        gain = pm.Deterministic("gain", f_new - best, dims="new")
        pm.Deterministic("improvement", pt.maximum(gain, 0), dims="new")
    return model


def read_inputs(
    *,
    X: ArrayLike,
    y: ArrayLike,
    kernel: pm.gp.cov.BaseCovariance,
    noise_sd: ArrayLike,
    X_new: ArrayLike,
    prior_mean: Any = 0.0,
    best: float | None = None,
) -> Arguments:
    if X_new is None or not np.size(X_new):
        raise ValueError("X_new must hold at least one candidate")
    if best is None and not np.size(y):
        raise ValueError("best is needed when y is empty")
    given = gaussian_process.read_inputs(
        X=X, y=y, kernel=kernel, noise_sd=noise_sd, prior_mean=prior_mean, X_new=X_new
    )
    return given | {"best": given["y"].max() if best is None else check.array("best", best, ())}


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    has_density = gaussian_process.has_density(given)
    return (model if has_density else singular.bayesian_optimisation)(**given)
