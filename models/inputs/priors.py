"""Checked priors on a covariance matrix, and on a regression's weights and noise."""

from typing import Any

import numpy as np

from ..fast.gaussian import is_singular
from . import arrays as check
from .arrays import Array
from .keywords import Arguments
from .records import number, parameters, switch


def definite(name: str, value: Any, names: list[Any]) -> Array:
    cov = check.covariance(name, value, len(names), names)
    if is_singular(cov):
        raise ValueError(f"{name} is singular; it must be positive definite")
    return cov


def normal_inverse_wishart(
    names: list[Any], mean: Any, count: Any, df: Any, scale: Any
) -> Arguments:
    if number("prior_df", df) <= len(names) - 1:
        raise ValueError(f"prior_df must exceed {len(names) - 1} for {len(names)} columns")
    return {
        "prior_mean": check.array("prior_mean", mean, (len(names),), names),
        **parameters(prior_count=count, prior_df=df),
        "prior_scale": definite("prior_scale", scale, names),
    }


def normal_inverse_gamma(
    names: list[Any], mean: Any, cov: Any, shape: Any, scale: Any, reference: bool
) -> Arguments:
    """The reference prior has no parameters."""
    missing = sum(value is None for value in (cov, shape, scale))
    if switch("reference_prior", reference):
        if missing < 3 or check.array("prior_mean", mean).any():
            raise ValueError("reference_prior takes no other prior_ keyword")
        return {}
    if missing:
        raise ValueError("give prior_cov, prior_shape and prior_scale, or reference_prior=True")
    return {
        "prior_mean": check.array("prior_mean", mean, (len(names),), names),
        "prior_cov": check.covariance("prior_cov", cov, len(names), names),
        **parameters(prior_shape=shape, prior_scale=scale),
    }


def require_proper(X: Array, y: Array) -> None:
    """NUTS would wander for ever on a density that has no finite integral."""
    both = np.column_stack([X, y])
    if len(both) < both.shape[1]:
        raise ValueError("reference_prior needs more rows than weights, by one for each target")
    R = np.linalg.qr(both, mode="r")
    R /= np.maximum(np.linalg.norm(R, axis=0), 1e-300)
    if np.linalg.svdvals(R[:, : X.shape[1]])[-1] < 1e-12:
        raise ValueError("the columns of X are collinear, so reference_prior gives no posterior")
    if np.linalg.svdvals(R)[-1] < 16 * np.finfo(float).eps:
        raise ValueError("y is fitted exactly, so reference_prior gives no posterior")
