"""Regression whose prior is flat in each weight that has an infinite `prior_sd`.

A normal prior on a weight is one more row of a least-squares problem, and a flat prior is no row.
Each flat weight takes one degree of freedom from the noise. So with every weight flat, and a noise
prior of shape and scale 0, this is least squares with its classical intervals.
"""

from typing import Any

import numpy as np

from ..distributions import Gaussian, InverseGamma
from ..inputs import arrays as check
from ..inputs.arrays import Array
from ..linear_regression import RegressionPosterior
from ..numerics.linalg import Root, least_squares, reduce_rows
from ..regression_unknown_noise import UnknownNoisePosterior


def solve(X: Any, y: Array, prior_mean: Array, prior_sd: Array) -> tuple[Array, Root, float]:
    """At a noise sd of 1: the weights' mean, their covariance's root, and the sum of squares."""
    prior = np.column_stack([np.eye(len(prior_sd)), prior_mean]) / prior_sd[:, None]
    data = reduce_rows(np.asarray(X), y, np.ones(len(y)))
    rows = np.vstack([data, prior[np.isfinite(prior_sd)]])
    return least_squares(rows[:, :-1], rows[:, -1])


def posterior(
    *,
    X: Any,
    y: Array,
    prior_mean: Array,
    prior_sd: Array,
    noise_sd: float | None = None,
    prior_shape: float = 0.0,
    prior_scale: float = 0.0,
) -> RegressionPosterior | UnknownNoisePosterior:
    """`prior_sd` is in noise sds. The flat weights' columns must be independent.

    An improper prior has no evidence.
    """
    mean, root, squares = solve(X, y, prior_mean, prior_sd)
    unit = Gaussian.of_root(mean, root, check.column_labels(X))
    if noise_sd is not None:
        scaled = Root(root.lower * noise_sd, root.order, root.scale * noise_sd)
        return RegressionPosterior(
            Gaussian.of_root(mean, scaled, unit.labels), None, noise_sd, None
        )
    spare = len(y) - np.isinf(prior_sd).sum()
    noise_var = InverseGamma(prior_shape + spare / 2, scale=prior_scale + squares / 2)
    return UnknownNoisePosterior((unit, noise_var, None))
