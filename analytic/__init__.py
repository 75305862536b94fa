"""Closed-form posteriors, on NumPy and SciPy alone.

Each topic's module opens with `formula`, the derivation's last lines on plain arrays. Its
`posterior` checks the inputs, keeps its digits on hard ones, and returns whole laws.
"""

from . import kernels
from .distributions import (
    Beta,
    Categorical,
    Dirichlet,
    Gamma,
    Gaussian,
    GeneralisedInverseGaussian,
    InverseGamma,
    InverseGaussian,
    InverseWishart,
    MultivariateT,
    Normal,
    Posterior,
    Prediction,
    StudentT,
    TruncatedNormal,
    Wishart,
)

__all__ = [
    "Beta",
    "Categorical",
    "Dirichlet",
    "Gamma",
    "Gaussian",
    "GeneralisedInverseGaussian",
    "InverseGamma",
    "InverseGaussian",
    "InverseWishart",
    "MultivariateT",
    "Normal",
    "Posterior",
    "Prediction",
    "StudentT",
    "TruncatedNormal",
    "Wishart",
    "kernels",
]
