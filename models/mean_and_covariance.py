"""The mean and covariance of Gaussian vectors.

    Sigma ~ InverseWishart(prior_df, prior_scale)
    mu    ~ MvNormal(prior_mean, Sigma / prior_count)
    X     ~ MvNormal(mu, Sigma)      for each row

NUTS cannot move among positive-definite matrices directly, so it samples Bartlett's triangle.
"""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .fast.covariance import gaussian, gaussian_rows, inverse_wishart, read_prior
from .inputs import arrays as check


def build_model(
    *,
    X: ArrayLike,
    prior_mean: ArrayLike,
    prior_count: float,
    prior_df: float,
    prior_scale: ArrayLike,
) -> pm.Model:
    rows, columns = check.table("X", X), check.columns(X)
    mean, count, df, scale = read_prior(columns, prior_mean, prior_count, prior_df, prior_scale)

    with pm.Model(coords={"feature": columns, "other_feature": columns}) as model:
        whitener = inverse_wishart("Sigma", df, scale, dims=("feature", "other_feature"))
        mu = gaussian("mu", mean, np.sqrt(count) * whitener, dims=("feature",))
        gaussian_rows("X", [rows], mu, whitener)
    return model
