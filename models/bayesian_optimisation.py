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
from .inputs import arrays as check


def build_model(
    *,
    X: ArrayLike,
    y: ArrayLike,
    kernel: pm.gp.cov.BaseCovariance,
    noise_sd: ArrayLike,
    X_new: ArrayLike,
    prior_mean: Any = 0.0,
    best: float | None = None,
) -> pm.Model:
    if X_new is None or not np.size(X_new):
        raise ValueError("X_new must hold at least one candidate")
    if best is None and not np.size(y):
        raise ValueError("best is needed when y is empty")
    level = check.array("y", y).max() if best is None else check.array("best", best, ())

    with gaussian_process.build_model(
        X=X, y=y, kernel=kernel, noise_sd=noise_sd, prior_mean=prior_mean, X_new=X_new
    ) as model:
        gain = pm.Deterministic("gain", model["f_new"] - level, dims="new")
        pm.Deterministic("improvement", pt.maximum(gain, 0), dims="new")
    return model
