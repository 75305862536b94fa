"""The laws that posteriors are made of, and the only part of `analytic` that checks may use."""

from ..inputs.arrays import Array
from .base import Distribution
from .dirichlet import Dirichlet
from .discrete import Categorical, Discrete, Multinomial
from .elementwise import Beta, Elementwise, Gamma, InverseGamma, Normal, StudentT
from .from_scipy import as_distribution, with_parameters
from .gaussian import Gaussian
from .gaussian_path import GaussianPath, GaussianTable
from .heavy_tails import Pareto
from .inverse_gaussian import GeneralisedInverseGaussian, InverseGaussian
from .mixture import Entrywise, GaussianMixture, NormalMixture
from .modified import SquareRoot, TruncatedNormal
from .multivariate_t import MultivariateT
from .observed import Observed
from .posterior import Conditional, JointLaw, Posterior, Prediction
from .quadrature import Quadrature
from .stacked import Stacked
from .von_mises import VonMises
from .wishart import InverseWishart, Wishart

__all__ = [
    "Array",
    "Beta",
    "Categorical",
    "Conditional",
    "Dirichlet",
    "Discrete",
    "Distribution",
    "Elementwise",
    "Entrywise",
    "Gamma",
    "Gaussian",
    "GaussianMixture",
    "GaussianPath",
    "GaussianTable",
    "GeneralisedInverseGaussian",
    "InverseGamma",
    "InverseGaussian",
    "InverseWishart",
    "JointLaw",
    "Multinomial",
    "MultivariateT",
    "Normal",
    "NormalMixture",
    "Observed",
    "Pareto",
    "Posterior",
    "Prediction",
    "Quadrature",
    "SquareRoot",
    "Stacked",
    "StudentT",
    "TruncatedNormal",
    "VonMises",
    "Wishart",
    "as_distribution",
    "with_parameters",
]
