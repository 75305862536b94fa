"""Classification, from each class's count, centre and scatter."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..classification import read_inputs
from ..evidence import normalised
from ..inputs.arrays import Array
from ..inputs.keywords import keywords_of
from .covariance import gaussian, gaussian_rows, inverse_wishart


def model(
    X: Array,
    y: np.ndarray,
    prior_mean: Array,
    prior_count: float,
    prior_df: Array,
    prior_scale: Array,
    prior_alpha: Array,
    covariance: str,
    coords: dict,
) -> pm.Model:
    K, d = len(prior_alpha), len(prior_mean)
    with pm.Model(coords=coords) as model:
        shares = pm.Dirichlet("shares", prior_alpha, dims="class")
        normalised(pm.Potential("y", (np.bincount(y, minlength=K) * pt.log(shares)).sum()))
        if covariance == "diagonal":
            shape, scale = (prior_df - d + 1) / 2, np.diag(prior_scale) / 2
            variance = pm.InverseGamma("variance", shape, scale, dims=("class", "feature"))
            whitener = variance[..., None] ** -0.5 * np.eye(d)
        else:
            each = ("class",) if covariance == "separate" else ()
            dims = (*each, "feature", "other_feature")
            whitener = inverse_wishart("Sigma", prior_df, prior_scale, dims)
        mu = gaussian(
            "mu", prior_mean, np.sqrt(prior_count) * whitener, prior_scale, ("class", "feature")
        )
        gaussian_rows("X", [X[y == k] for k in range(K)], mu, whitener)
    return model


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
