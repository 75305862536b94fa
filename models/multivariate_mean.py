"""The mean of Gaussian vectors with a known covariance.

mu ~ MvNormal(prior_mean, prior_cov)
X  ~ MvNormal(mu, noise_cov)      for each row
"""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .fast.covariance import definite, gaussian_rows
from .fast.gaussian import is_singular, square_root
from .inputs import arrays as check


def build_model(
    *, X: ArrayLike, noise_cov: ArrayLike, prior_mean: ArrayLike, prior_cov: ArrayLike
) -> pm.Model:
    rows, columns = check.table("X", X), check.columns(X)
    mean = check.array("prior_mean", prior_mean, (len(columns),), columns)
    cov = check.covariance("prior_cov", prior_cov, len(columns), columns)
    if not cov.any():
        raise ValueError("prior_cov is zero, so nothing is left to sample")
    whitener = np.tril(np.linalg.inv(np.linalg.cholesky(definite("noise_cov", noise_cov, columns))))

    with pm.Model(coords={"feature": columns}) as model:
        if is_singular(cov):
            root = square_root(cov)
            z = pm.Normal("z", shape=root.shape[1])
            mu = pm.Deterministic("mu", mean + pm.math.dot(root, z), dims="feature")
        else:
            mu = pm.MvNormal("mu", mean, chol=np.linalg.cholesky(cov), dims="feature")
        gaussian_rows("X", [rows], mu, whitener)
    return model
