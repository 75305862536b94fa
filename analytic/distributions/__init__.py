"""The laws that posteriors are made of, and the only part of `analytic` that checks may use."""

from ..inputs.arrays import Array
from .base import Distribution
from .dirichlet import Dirichlet
from .elementwise import Beta, Elementwise, Gamma, InverseGamma, Normal, StudentT
from .from_scipy import as_distribution
from .gaussian import Gaussian
from .gaussian_path import GaussianPath, GaussianTable
from .mixture import Entrywise, GaussianMixture, NormalMixture
from .multivariate_t import MultivariateT
from .observed import Observed, observes
from .posterior import Conditional, JointLaw, Posterior, Prediction
from .quadrature import Quadrature
from .stacked import Stacked
from .wishart import InverseWishart, Wishart

__all__ = [
    "Array",
    "Beta",
    "Conditional",
    "Dirichlet",
    "Distribution",
    "Elementwise",
    "Entrywise",
    "Gamma",
    "Gaussian",
    "GaussianMixture",
    "GaussianPath",
    "GaussianTable",
    "InverseGamma",
    "InverseWishart",
    "JointLaw",
    "MultivariateT",
    "Normal",
    "NormalMixture",
    "Observed",
    "Posterior",
    "Prediction",
    "Quadrature",
    "Stacked",
    "StudentT",
    "Wishart",
    "as_distribution",
    "observes",
]
