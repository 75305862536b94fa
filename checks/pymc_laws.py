"""Read a PyMC distribution, such as `pm.Gamma.dist(33, 9)`, as one of ours or SciPy's."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
from scipy import stats

from twinbayes.analytic.distributions import (
    Categorical,
    Dirichlet,
    Gaussian,
    Multinomial,
    TruncatedNormal,
)

from .interpreter import Interpreter, interpreted
from .laws import UpToConstant
from .sampler.guards import is_random

#: From each operation's own parameters, which are not always those that `dist` takes.
_SCALAR: dict[str, Callable[..., Any]] = {
    "normal": stats.norm,
    "halfnormal": stats.halfnorm,
    "truncated_normal": lambda mu, sd, low, high: TruncatedNormal(mu, sd, lower=low, upper=high),
    "lognormal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "t": stats.t,
    "cauchy": stats.cauchy,
    "halfcauchy": lambda scale: stats.halfcauchy(scale=scale),
    "laplace": stats.laplace,
    "logistic": stats.logistic,
    "gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "invgamma": lambda shape, scale: stats.invgamma(shape, scale=scale),
    "exponential": lambda scale: stats.expon(scale=scale),
    "weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "pareto": lambda shape, least: stats.pareto(shape, scale=least),
    "wald": lambda mean, shape, shift: stats.invgauss(mean / shape, shift, shape),
    "beta": stats.beta,
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "vonmises": lambda direction, kappa: stats.vonmises(kappa, direction),
    "bernoulli": stats.bernoulli,
    "binomial": stats.binom,
    "beta_binomial": stats.betabinom,
    "poisson": stats.poisson,
    "negative_binomial": stats.nbinom,
    "geometric": stats.geom,
    "discrete_uniform": lambda low, high: stats.randint(low, high + 1),
}
_OTHERS: dict[str, Callable[..., Any]] = {
    "categorical": Categorical,
    "multinomial": Multinomial,
    "dirichlet": Dirichlet,
    "multivariate_normal": Gaussian,
    "multivariate_studentt": lambda df, loc, scale: stats.multivariate_t(loc, scale, df),
    "wishart": stats.wishart,
}
#: Of those, the ones that take a row of parameters for each row of the variable.
_BATCHED = ("categorical", "multinomial", "dirichlet")
_NOT_A_LAW = (
    "a PyMC law must come from .dist() with numbers for parameters, as in pm.Gamma.dist(33, 9)"
)


def translated(rv: Any) -> Any:
    op: Any = rv.owner.op if rv.owner else None
    name = getattr(op, "name", None)
    if not (name in _SCALAR or name in _BATCHED or (name in _OTHERS and rv.ndim == op.ndim_supp)):
        return _by_its_density(rv)
    if is_random(parameters := list(op.dist_params(rv.owner))):
        raise ValueError(_NOT_A_LAW)
    values = Interpreter([], parameters, rewrite=False)([])
    if op.name in _OTHERS:
        if name in _BATCHED:
            shape = (*_shape(rv), values[-1].shape[-1]) if name == "categorical" else _shape(rv)
            values[-1] = np.broadcast_to(values[-1], shape)
        return _OTHERS[op.name](*(value[()] for value in values))
    # A shift or a bound that is one number stays so, which keeps the family's own name.
    first, *rest = (value.ravel()[0] if value.size == 1 else value for value in values)
    return _SCALAR[op.name](np.broadcast_to(first, _shape(rv)), *rest)


def _by_its_density(rv: Any) -> UpToConstant:
    try:
        with interpreted(), warnings.catch_warnings(action="ignore", category=UserWarning):
            graph = pm.logp(rv, x := rv.type())
    except NotImplementedError, RuntimeError:
        raise ValueError(_NOT_A_LAW) from None
    if is_random([graph]):
        raise ValueError(_NOT_A_LAW)
    log_density = Interpreter([x], [graph])
    return UpToConstant(lambda value: log_density([np.asarray(value, x.dtype)])[0], anywhere=True)


def _shape(rv: Any) -> tuple[int, ...]:
    return rv.type.shape if None not in rv.type.shape else tuple(Interpreter([], [rv.shape])([])[0])
