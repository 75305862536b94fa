"""The prior and likelihood that regression and autoregression with unknown noise share."""

from typing import Any

import numpy as np
import pymc as pm

from ..inputs import arrays as check
from ..inputs.arrays import Array
from ..inputs.records import parameters, switch
from .gaussian import is_singular, observe_linear, square_root


def regress(
    X: Array, y: Array, mean: Any, cov: Any, shape: Any, scale: Any, reference: bool
) -> Any:
    """Declare `noise_var`, `weights` (along the dim "feature") and y, and return the weights."""
    missing = sum(value is None for value in (cov, shape, scale))
    if switch("reference_prior", reference):
        if missing < 3 or check.array("prior_mean", mean).any():
            raise ValueError("reference_prior takes no other prior_ keyword")
        _require_proper(X, y)
        noise_var = pm.HalfFlat("noise_var")
        pm.Potential("reference_prior", -pm.math.log(noise_var))
        weights = pm.Flat("weights", dims="feature")
    elif missing:
        raise ValueError("give prior_cov, prior_shape and prior_scale, or reference_prior=True")
    else:
        noise_var = pm.InverseGamma("noise_var", *parameters(prior_shape=shape, prior_scale=scale))
        weights = _weights(mean, cov, pm.math.sqrt(noise_var))
    observe_linear("y", X, weights, y, np.ones(len(y)), unit=pm.math.sqrt(noise_var))
    return weights


def _weights(prior_mean: Any, prior_cov: Any, noise_sd: Any) -> Any:
    columns = list(pm.modelcontext(None).coords["feature"])
    mean = check.array("prior_mean", prior_mean, (len(columns),), columns)
    cov = check.covariance("prior_cov", prior_cov, len(columns), columns)
    if is_singular(cov):
        root = square_root(cov)
        z = pm.Normal("z", 0, noise_sd, shape=root.shape[1])
        return pm.Deterministic("weights", mean + pm.math.dot(root, z), dims="feature")
    if np.count_nonzero(cov) == len(cov):
        return pm.Normal("weights", mean, noise_sd * np.sqrt(np.diag(cov)), dims="feature")
    return pm.MvNormal("weights", mean, chol=noise_sd * np.linalg.cholesky(cov), dims="feature")


def _require_proper(X: Array, y: Array) -> None:
    """NUTS would wander for ever on a density that has no finite integral."""
    if len(X) <= X.shape[1]:
        raise ValueError("reference_prior needs more rows than weights")
    R = np.linalg.qr(np.column_stack([X, y]), mode="r")
    R /= np.maximum(np.linalg.norm(R, axis=0), 1e-300)
    if np.linalg.svdvals(R[:, :-1])[-1] < 1e-12:
        raise ValueError("the columns of X are collinear, so reference_prior gives no posterior")
    if np.linalg.svdvals(R)[-1] < 16 * np.finfo(float).eps:
        raise ValueError("y is fitted exactly, so reference_prior gives no posterior")
