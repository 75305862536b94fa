"""Read a SciPy distribution as one of ours."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..inputs.arrays import numbers
from .base import Distribution
from .dirichlet import Dirichlet
from .discrete import Categorical, Discrete, Multinomial
from .elementwise import Beta, Elementwise, Gamma, InverseGamma, Normal, StudentT
from .gaussian import Deferred
from .inverse_gaussian import GeneralisedInverseGaussian, InverseGaussian
from .modified import SquareRoot, TruncatedNormal
from .multivariate_t import MultivariateT
from .stacked import Stacked
from .von_mises import VonMises
from .wishart import InverseWishart, Wishart


def as_distribution(law: Any) -> Distribution:
    if isinstance(law, Distribution):
        return law
    match type(law).__name__:
        case "multivariate_normal_frozen":
            return _gaussian(law.mean, law.cov)
        case "multivariate_t_frozen":
            return MultivariateT(law.df, core=_gaussian(law.loc, law.shape))
        case "dirichlet_frozen":
            return Dirichlet(law.alpha)
        case "wishart_frozen":
            return Wishart(law.df, scale=law.scale)
        case "invwishart_frozen":
            return InverseWishart(law.df, scale=law.scale)
        case "multinomial_frozen":
            return Multinomial(law.n, law.p)
        case "rv_sample":
            return Categorical(law.pk, law.xk)
        case "Normal" | "StandardNormal" if hasattr(law, "icdf"):
            return Normal(law.mu, law.sigma)
    if hasattr(law, "icdf"):
        discrete = any(base.__name__ == "DiscreteDistribution" for base in type(law).__mro__)
        return _DiscreteVariable(law) if discrete else _RandomVariable(law)
    if isinstance(law, list) and law:
        return _side_by_side([as_distribution(each) for each in law])
    if hasattr(law, "dist") and hasattr(law, "ppf"):
        found, given = _univariate(law), [*law.args, *law.kwds.values()]
        if any(np.asarray(value).dtype == np.float32 for value in given):
            found.eps = float(np.finfo(np.float32).eps)
        return found
    if hasattr(law, "freeze"):
        raise ValueError(f"stats.{law.name} needs its parameters, as in stats.{law.name}(...)")
    raise ValueError(
        "expected a twinbayes distribution or a frozen SciPy one, such as stats.norm(0, 1), "
        f"but got {type(law).__name__}"
    )


class _RandomVariable(Elementwise):
    """One of SciPy's newer objects, such as `stats.make_distribution(stats.gamma)(a=3) / 2`."""

    def __init__(self, variable: Any) -> None:
        self._variable, self.event_shape = variable, np.shape(variable.support()[0])
        if np.isnan(variable.support()).any():
            raise ValueError(f"{variable} has a NaN or out-of-range parameter")

    @property
    def name(self) -> str:
        return " ".join(str(self._variable).split())

    @property
    def parameters(self) -> dict[str, Any]:
        return {}

    def describe(self, digits: int = 4) -> str:
        return self.name

    def _call(self, method: str, *x: ArrayLike) -> Any:
        renamed = {"var": "variance", "sf": "ccdf", "ppf": "icdf", "isf": "iccdf"}
        with np.errstate(all="ignore"):
            return getattr(self._variable, renamed.get(method, method))(*x)


class _DiscreteVariable(_RandomVariable, Discrete):
    pass


def _side_by_side(laws: list[Distribution]) -> Distribution:
    """A list of laws claims that the variable's rows are independent."""
    first, stacked = laws[0], Stacked(laws)
    if any(law.name != first.name or law.event_shape != first.event_shape for law in laws):
        raise ValueError("the laws in a list must have one family and one shape")
    if isinstance(first, Elementwise | Dirichlet | Multinomial):
        parameters = stacked.parameters
        if "values" in parameters:
            if np.ptp(parameters["values"], axis=0).any():
                raise ValueError("the laws in a list must have the same values")
            parameters["values"] = parameters["values"][0]
        return with_parameters(first, parameters)
    return stacked


def with_parameters(law: Distribution, changes: dict[str, Any]) -> Distribution:
    """Another law of the same family."""
    if not law.parameters:
        raise ValueError(f"{law.name} does not show its parameters")
    parameters = law.parameters | changes
    if isinstance(law, SquareRoot):
        return SquareRoot(type(law.square)(**parameters))
    if isinstance(law, Elementwise) and type(law) in (Elementwise, Discrete):
        return type(law)(law._law, **parameters)
    return type(law)(**parameters)


def _gaussian(mean: Any, cov: Any) -> Deferred:
    """SciPy has accepted the matrix, so a negative variance in it is rounding."""
    mean, cov = numbers("mean", mean), numbers("cov", cov)
    var = cov.diagonal()
    # SciPy reads the lower triangle alone, and would hide a slip in the upper one.
    uneven = np.abs(cov - cov.T)
    if (uneven > 1e-4 * np.sqrt(np.abs(np.outer(var, var))) + 1e-10 * var.max()).any():
        raise ValueError("cov is not symmetric")
    return Deferred(mean, var.clip(0), cov=lambda: (cov + cov.T) / 2, rounding=max(-var.min(), 0))


def _univariate(law: Any) -> Elementwise:
    if hasattr(law.dist, "xk"):
        return Categorical(law.dist.pk, law.dist.xk + law.kwds.get("loc", 0))
    discrete = hasattr(law.dist, "pmf")
    names = [*(law.dist.shapes or "").replace(",", " ").split(), "loc", "scale"][
        : -1 if discrete else None
    ]
    given = {"loc": 0.0, "scale": 1.0} | dict(zip(names, law.args, strict=False)) | law.kwds
    p = {name: np.asarray(given[name], float) for name in names}
    unshifted = p["loc"].ndim == 0 and p["loc"] == 0
    if np.isnan(law.support()).any():
        shown = ", ".join(f"{name}={value}" for name, value in p.items())
        raise ValueError(f"stats.{law.dist.name}({shown}) has a NaN or out-of-range parameter")
    if discrete:
        return Discrete(law.dist, **{k: v for k, v in p.items() if k != "loc" or not unshifted})
    match law.dist.name:
        case "norm":
            return Normal(p["loc"], p["scale"])
        case "t":
            return StudentT(p["df"], loc=p["loc"], scale=p["scale"])
        case "gamma" | "erlang" | "expon" if unshifted:
            return Gamma(p.get("a", 1.0), rate=1 / p["scale"])
        case "chi2" if unshifted:
            return Gamma(p["df"] / 2, rate=0.5 / p["scale"])
        case "invgamma" if unshifted:
            return InverseGamma(p["a"], scale=p["scale"])
        case "beta" if unshifted and p["scale"].ndim == 0 and p["scale"] == 1:
            return Beta(p["a"], p["b"])
        case "truncnorm":
            lower, upper = (p["loc"] + p["scale"] * p[key] for key in "ab")
            return TruncatedNormal(p["loc"], p["scale"], lower=lower, upper=upper)
        case "invgauss" | "wald" if unshifted:
            return InverseGaussian(p.get("mu", 1.0) * p["scale"], shape=p["scale"])
        case "recipinvgauss" if unshifted:
            return GeneralisedInverseGaussian(0.5, a=1 / p["scale"], b=p["scale"] / p["mu"] ** 2)
        case "geninvgauss" if unshifted:
            return GeneralisedInverseGaussian(p["p"], a=p["b"] / p["scale"], b=p["b"] * p["scale"])
        case "vonmises":  # SciPy repeats it along the whole line, where it is no density
            if (p["scale"] != 1).any():
                raise ValueError("stats.vonmises takes no scale; its spread is kappa")
            return VonMises(p["loc"].item(), concentration=p["kappa"].item())
    return Elementwise(law.dist, **p)
