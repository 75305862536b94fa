"""The multivariate Gaussian itself.

    x ~ MvNormal(mean, cov)

There is no data. NUTS sees only the log density and its gradient, and has to find the moments,
the axes and the law of the Mahalanobis distance from those.
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .fast import singular
from .fast.gaussian import is_singular
from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of


def model(mean: np.ndarray, cov: np.ndarray, coords: dict | None = None) -> pm.Model:
    with pm.Model(coords=coords) as model:
        mean = pm.Data("mean", mean, dims="entry")
        x = pm.MvNormal("x", mean, cov, dims="entry")
        z = np.linalg.inv(np.linalg.cholesky(cov)) @ (x - mean)
        pm.Deterministic("squared_distance", (z**2).sum())
    return model


def read_inputs(*, mean: ArrayLike, cov: ArrayLike) -> Arguments:
    names, centre, spread = check.moments(mean, cov)
    if not spread.any():
        raise ValueError("cov is zero, so nothing is left to sample")
    return {"mean": centre, "cov": spread, "coords": {"entry": names}}


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    return (singular.multivariate_gaussian if is_singular(given["cov"]) else model)(**given)
