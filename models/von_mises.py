"""A mean direction, from angles with a known concentration.

    direction ~ VonMises(prior_direction, prior_concentration)
    angles    ~ VonMises(direction, concentration)

NUTS moves along the whole line, and each draw is wrapped onto the range from −π to π.
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.arrays import Array, require_positive
from .inputs.keywords import Arguments, keywords_of


def model(
    angles: np.ndarray, concentration: float, prior_direction: float, prior_concentration: float
) -> pm.Model:
    """Angles lie between −π and π."""
    with pm.Model() as model:
        angles = pm.Data("angles_data", angles, dims="observation")
        direction = pm.VonMises("direction", prior_direction, prior_concentration)
        pm.VonMises("angles", direction, concentration, observed=angles, dims="observation")
    return model


def read_inputs(
    *, angles: ArrayLike, concentration: float, prior_direction: float, prior_concentration: float
) -> Arguments:
    direction = check.number("prior_direction", prior_direction)
    pull = check.number("prior_concentration", prior_concentration)
    require_positive("prior_concentration", pull, or_zero=True)
    return {
        "angles": _wrapped("angles", check.columns(angles=angles)[0]),
        **check.parameters(concentration=concentration),
        "prior_direction": _wrapped("prior_direction", direction),
        # PyMC refuses a concentration of zero; the smallest positive one has the same density.
        "prior_concentration": np.maximum(pull, 1e-300),
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))


def _wrapped(name: str, value: Array) -> Array:
    if (np.abs(value) > 2 * np.pi).any():
        raise ValueError(f"{name} must be in radians, from −2π to 2π; np.radians converts degrees")
    return np.where(np.abs(value) > np.pi, value - np.sign(value) * 2 * np.pi, value)
