"""The multivariate Gaussian itself.

    x ~ MvNormal(mean, cov)

There is no data. NUTS sees only the log density and its gradient, and has to find the moments,
the axes and the law of the Mahalanobis distance from those.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .fast.gaussian import is_singular, square_root
from .inputs import arrays as check


def build_model(*, mean: ArrayLike, cov: ArrayLike) -> pm.Model:
    names, centre, spread = check.moments(mean, cov)
    if not spread.any():
        raise ValueError("cov is zero, so nothing is left to sample")

    with pm.Model(coords={"entry": names}) as model:
        if is_singular(spread):
            root = square_root(spread)
            z = pm.Normal("z", shape=root.shape[1])
            pm.Deterministic("x", centre + pt.dot(root, z), dims="entry")
        else:
            lower = np.linalg.cholesky(spread)
            x = pm.MvNormal("x", centre, chol=lower, dims="entry")
            z = pt.dot(np.linalg.inv(lower), x - centre)
        pm.Deterministic("squared_distance", (z**2).sum())
    return model
