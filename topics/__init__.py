"""The catalogue, in teaching order. Listing it imports nothing heavy."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from .ground_truth import Target
    from .topic import Example, Topic

#: The name of each topic's module in `topics/`, `analytic/` and `models/`, and its title.
CATALOGUE = {
    "multivariate_gaussian": "The multivariate Gaussian",
    "linear_map": "Linear maps and reparameterisation",
    "conditioning": "Conditioning a Gaussian",
    "linear_regression": "Bayesian linear regression",
    "gaussian_process": "Gaussian process regression",
    "normal_mean": "A normal mean",
    "normal_variance": "A normal variance",
    "mean_and_variance": "A normal mean and variance",
    "multivariate_mean": "A multivariate mean",
    "mean_and_covariance": "A mean and a covariance matrix",
    "classification": "Classification with Gaussians",
    "regression_unknown_noise": "Regression with unknown noise",
    "autoregression": "Autoregression",
    "multivariate_regression": "Multivariate regression",
    "beta_binomial": "Beta-binomial",
    "beta_negative_binomial": "Beta-negative-binomial",
    "dirichlet_multinomial": "Dirichlet-multinomial",
    "gamma_poisson": "Gamma-Poisson",
    "gamma_exponential": "Gamma-exponential",
    "gamma_weibull": "Gamma-Weibull",
    "gamma_pareto": "Gamma-Pareto",
    "pareto_uniform": "Pareto-uniform",
    "von_mises": "Von Mises directions",
    "change_point": "A change point",
    "sparse_gaussian_process": "Sparse Gaussian processes",
    "bayesian_optimisation": "Bayesian optimisation",
    "kalman": "Kalman filtering and smoothing",
    "hierarchical_normal": "The hierarchical normal model",
    "multilevel_regression": "Multilevel regression",
    "gp_unknown_scales": "A Gaussian process with unknown scales",
    "kalman_unknown_scales": "A state-space model with unknown variances",
}
#: The index's headings, each under the name of the topic that opens it.
CHAPTERS = {
    "multivariate_gaussian": "Gaussians, regression and Gaussian processes",
    "normal_mean": "Unknown means and variances",
    "beta_binomial": "Conjugate families",
    "sparse_gaussian_process": "Larger models",
}


def chapter(name: str) -> str:
    so_far = list(CATALOGUE)[: list(CATALOGUE).index(name) + 1]
    return next(CHAPTERS[each] for each in reversed(so_far) if each in CHAPTERS)


def load(name: str) -> Topic:
    if name not in CATALOGUE:
        raise ValueError(f"there is no topic {name!r}; choose from {', '.join(CATALOGUE)}")
    return import_module(f".{name}", __name__).TOPIC


def inputs(
    name: str, example: str | None = None, side: Literal["analytic", "model"] = "analytic"
) -> dict[str, Any]:
    """An example's keywords, by default the first's. Only a kernel differs between the sides."""
    from .topic import for_side

    if side not in ("analytic", "model"):
        raise ValueError(f"side must be 'analytic' or 'model', but is {side!r}")
    return for_side(find_example(name, example).inputs(), side)


def target(name: str, example: str | None = None) -> Target:
    """An example as a test for a sampler of your own. It has the model that the report samples."""
    from .ground_truth import Target

    form: Any = fast_form(name) if find_example(name, example).fast else load(name)
    model = form.build_model(**inputs(name, example, "model"))
    return Target(model, load(name).posterior(**inputs(name, example)))


def find_example(name: str, key: str | None = None) -> Example:
    examples = load(name).examples
    if key is not None and key not in examples:
        raise ValueError(f"{name} has no example {key!r}; choose from {', '.join(examples)}")
    return examples[key or next(iter(examples))]


def fast_form(name: str) -> ModuleType | None:
    """The topic's module in `models/fast/`, if it has one."""
    module = f"twinbayes.models.fast.{name}"
    return import_module(module) if find_spec(module) else None
