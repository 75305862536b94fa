"""A mean direction, from angles with a known concentration.

    direction ~ VonMises(prior_direction, prior_concentration)
    angles    ~ VonMises(direction, concentration)

NUTS moves along the whole line, and each draw is wrapped onto the range from −π to π.
"""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.arrays import Array, require_positive


def build_model(
    *, angles: ArrayLike, concentration: float, prior_direction: float, prior_concentration: float
) -> pm.Model:
    seen = _wrapped("angles", check.columns(angles=angles)[0])
    start = _wrapped("prior_direction", check.number("prior_direction", prior_direction))
    (kappa,) = check.parameters(concentration=concentration)
    pull = check.number("prior_concentration", prior_concentration)
    # PyMC refuses a concentration of zero; the smallest positive one has the same density.
    pull = np.maximum(require_positive("prior_concentration", pull, or_zero=True), 1e-300)

    with pm.Model() as model:
        direction = pm.VonMises("direction", mu=start, kappa=pull)
        pm.VonMises("angles", mu=direction, kappa=kappa, observed=seen)
    return model


def _wrapped(name: str, value: Array) -> Array:
    if (np.abs(value) > 2 * np.pi).any():
        raise ValueError(f"{name} must be in radians, from −2π to 2π; np.radians converts degrees")
    return np.arctan2(np.sin(value), np.cos(value))
