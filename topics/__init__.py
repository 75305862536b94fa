"""The catalogue, in teaching order. Listing it imports nothing heavy."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .topic import Topic

#: The name of each topic's module in `topics/`, `analytic/` and `models/`, and its title.
CATALOGUE = {
    "multivariate_gaussian": "The multivariate Gaussian",
    "linear_map": "Linear maps and reparameterisation",
    "conditioning": "Conditioning a Gaussian",
    "linear_regression": "Bayesian linear regression",
    "gaussian_process": "Gaussian process regression",
    "sparse_gaussian_process": "Sparse Gaussian processes",
    "bayesian_optimisation": "Bayesian optimisation",
    "kalman": "Kalman filtering and smoothing",
    "hierarchical_normal": "The hierarchical normal model",
}


def load(name: str) -> "Topic":
    if name not in CATALOGUE:
        raise ValueError(f"there is no topic {name!r}; choose from {', '.join(CATALOGUE)}")
    return import_module(f".{name}", __name__).TOPIC
