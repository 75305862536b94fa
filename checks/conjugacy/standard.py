"""The standard families."""

from typing import Any

import numpy as np

from twinbayes.analytic import distributions as laws
from twinbayes.analytic.distributions import Array, Distribution, Elementwise

from .families import DirichletFamily, Family, GaussianFamily, Independent, Matrices


def family_name(law: Distribution) -> str:
    if law.is_gaussian:
        return "Normal" if isinstance(law, laws.Normal) or law.size == 1 else "Gaussian"
    if isinstance(law, laws.GeneralisedInverseGaussian):
        return laws.GeneralisedInverseGaussian.__name__
    return law[0].name if isinstance(law, laws.Stacked) else law.name


def _inverse_gaussian(p: Array, a: Array, b: Array) -> Distribution:
    if np.allclose(p, -0.5, rtol=0, atol=1e-10):
        return laws.InverseGaussian(np.sqrt(b / a), shape=b)
    return laws.GeneralisedInverseGaussian(p, a=a, b=b)


def _scipy(name: str, **parameters: Any) -> Distribution:
    if not all(np.all(parameters[key] > 0) for key in set(parameters) - {"loc"}):
        raise ValueError(f"these are no parameters of {name}")
    return Elementwise(name, **parameters)


def _as_it_is(x: Array) -> Array:
    return x


GAUSSIAN = GaussianFamily()
NORMAL = Independent("Normal", "real", laws.Normal, _as_it_is)
#: The simplest first, as a gamma law is also a limit of generalised inverse Gaussians.
FAMILIES: list[Family] = [
    DirichletFamily(),
    Matrices(laws.Wishart),
    Matrices(laws.InverseWishart),
    NORMAL,
    GAUSSIAN,
    Independent(
        "Gamma",
        "positive",
        lambda shape, rate: laws.Gamma(shape, rate=rate),
        shape=(np.log, 1),
        rate=(np.negative, 0),
    ),
    Independent(
        "InverseGamma",
        "positive",
        lambda shape, scale: laws.InverseGamma(shape, scale=scale),
        shape=(lambda x: -np.log(x), -1),
        scale=(lambda x: -1 / x, 0),
    ),
    Independent("Beta", "unit", laws.Beta, alpha=(np.log, 1), beta=(lambda x: np.log1p(-x), 1)),
    Independent(
        "GeneralisedInverseGaussian",
        "positive",
        _inverse_gaussian,
        p=(np.log, 1),
        a=(lambda x: -x / 2, 0),
        b=(lambda x: -0.5 / x, 0),
    ),
    Independent(
        "√InverseGamma",
        "positive",
        lambda shape, scale: laws.SquareRoot(laws.InverseGamma(shape, scale=scale)),
        shape=(lambda x: -2 * np.log(x), -0.5),
        scale=(lambda x: -(x**-2.0), 0),
    ),
    Independent(
        "√Gamma",
        "positive",
        lambda shape, rate: laws.SquareRoot(laws.Gamma(shape, rate=rate)),
        shape=(lambda x: 2 * np.log(x), 0.5),
        rate=(lambda x: -(x**2), 0),
    ),
    Independent(
        "lognorm", "positive", lambda mean, sd: _scipy("lognorm", s=sd, scale=np.exp(mean)), np.log
    ),
    Independent(
        "loggamma",
        "real",
        lambda shape, rate: _scipy("loggamma", c=shape * (rate > 0), loc=-np.log(rate)),
        shape=(_as_it_is, 0),
        rate=(lambda x: -np.exp(x), 0),
    ),
    Independent(
        "VonMises",
        "circle",
        lambda x, y: laws.VonMises(np.arctan2(y, x), concentration=np.hypot(x, y)),
        centred=None,
        **{"concentration × cos": (np.cos, 0), "concentration × sin": (np.sin, 0)},
    ),
    Independent("uniform", "found", lambda low, high: _scipy("uniform", loc=low, scale=high - low)),
    Independent(
        "expon",
        "found",
        lambda rate, low, _: _scipy("expon", loc=low, scale=1 / rate),
        rate=(np.negative, 0),
    ),
    Independent(
        "Pareto",
        "found",
        lambda shape, low, _: laws.Pareto(shape, minimum=low),
        shape=(lambda x: -np.log(x), -1),
    ),
    Independent(
        "TruncatedNormal",
        "found",
        lambda loc, scale, low, high: laws.TruncatedNormal(loc, scale, lower=low, upper=high),
        _as_it_is,
    ),
]
