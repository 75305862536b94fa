"""Regression whose prior is flat in each weight that has an infinite `prior_sd`.

The rows are rotated and reduced to as many as there are weights, so the twins are not compared
on the rows themselves.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..inputs import arrays as check
from ..inputs.arrays import Array
from .gaussian import reduced


def build_model(
    *,
    X: Any,
    y: Array,
    prior_mean: Array,
    prior_sd: Array,
    noise_sd: float | None = None,
    prior_shape: float = 0.0,
    prior_scale: float = 0.0,
) -> pm.Model:
    """`prior_sd` is in noise sds. With a shape of 0 or less, the inverse gamma is improper."""
    with pm.Model(coords={"feature": check.columns(X)}) as model:
        if noise_sd is not None:
            sd = noise_sd
        elif prior_shape > 0:
            sd = pt.sqrt(pm.InverseGamma("noise_var", prior_shape, prior_scale))
        else:
            noise_var = pm.HalfFlat("noise_var")
            log_prior = -(prior_shape + 1) * pt.log(noise_var) - prior_scale / noise_var
            pm.Potential("noise_prior", log_prior)
            sd = pt.sqrt(noise_var)
        weights = pm.Flat("weights", dims="feature")
        if (given := np.flatnonzero(np.isfinite(prior_sd))).size:
            normal = pm.Normal.dist(prior_mean[given], sd * prior_sd[given])
            pm.Potential("weights_prior", pm.logp(normal, weights[given]))
        reduced("y", np.asarray(X), weights, y, 1.0, unit=sd)
    return model
