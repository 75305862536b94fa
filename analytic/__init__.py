"""Closed-form posteriors, on NumPy and SciPy alone. Each topic's module has `posterior`."""

from . import kernels
from .distributions import (
    Beta,
    Dirichlet,
    Gamma,
    Gaussian,
    InverseGamma,
    InverseWishart,
    MultivariateT,
    Normal,
    Posterior,
    Prediction,
    StudentT,
    Wishart,
)

__all__ = [
    "Beta",
    "Dirichlet",
    "Gamma",
    "Gaussian",
    "InverseGamma",
    "InverseWishart",
    "MultivariateT",
    "Normal",
    "Posterior",
    "Prediction",
    "StudentT",
    "Wishart",
    "kernels",
]
