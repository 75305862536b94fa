"""A Gaussian process in the principal components of its prior at X.

With equal noise, each component's weight is informed by one rotated row alone. The posterior of the
weights is then a set of independent normals, so agreement tests the formula, and says little about
how NUTS copes with a GP.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm

from ..evidence import normalised
from ..gaussian_process import read_inputs
from ..inputs.arrays import Array
from ..inputs.keywords import Arguments, keywords_of
from . import singular
from .gaussian import (
    reduced,
    rest_of_rows,
)


def likelihood(given: Arguments) -> Callable[..., None]:
    return _componentwise if np.ndim(given["noise_sd"]) == 0 and given["noise_sd"] else reduced


def _componentwise(name: str, A: Array, z: Any, y: Array, noise_sd: Array, offset: Array) -> None:
    """The columns of A are orthogonal, and equal noise is the same in any rotation."""
    shapes, sds = np.linalg.qr(A)
    rotated = shapes.T @ (y - offset)
    errors = (rotated - np.diag(sds) * z[: len(sds)]) / noise_sd[0]
    normalised(pm.Potential(name, -(errors**2) / 2))
    rest = (y - offset - shapes @ rotated) / noise_sd[0]
    rest_of_rows(name, rest @ rest, noise_sd)


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    return singular.gaussian_process(likelihood(given), **given)
