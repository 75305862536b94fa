"""Read a frozen SciPy distribution as one of ours."""

from typing import Any

import numpy as np

from ..inputs.arrays import numbers
from .base import Distribution
from .dirichlet import Dirichlet
from .elementwise import Beta, Elementwise, Gamma, InverseGamma, Normal, StudentT
from .gaussian import Deferred
from .multivariate_t import MultivariateT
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
        case "Normal" | "StandardNormal" if hasattr(law, "icdf"):
            return Normal(law.mu, law.sigma)
    if hasattr(law, "pmf") and hasattr(law, "dist"):
        raise ValueError(f"{law.dist.name} is discrete; only continuous laws can be checked")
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
    names = [*(law.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {"loc": 0.0, "scale": 1.0} | dict(zip(names, law.args, strict=False)) | law.kwds
    p = {name: np.asarray(given[name], float) for name in names}
    unshifted = p["loc"].ndim == 0 and p["loc"] == 0
    if np.isnan(law.support()).any():
        shown = ", ".join(f"{name}={value}" for name, value in p.items())
        raise ValueError(f"stats.{law.dist.name}({shown}) has a NaN or out-of-range parameter")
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
        case "vonmises":  # SciPy repeats it along the whole line, where it is no density
            if (p["scale"] != 1).any():
                raise ValueError("stats.vonmises takes no scale; its spread is kappa")
            return VonMises(p["loc"].item(), concentration=p["kappa"].item())
    return Elementwise(law.dist, **p)
