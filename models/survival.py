"""Exact log survival functions, for `pm.Censored`.

PyMC takes them as log(1 − cdf), which is −∞ once the chance is under 1e-308. With lifetimes in
hours and a prior rate near 1, that is so at NUTS's starting point.
"""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.abstract import _logccdf


def use_exact_survival() -> None:
    """PyMC's extension point is a table for the whole process. Only rounding changes."""
    _logccdf.register(pm.Exponential.rv_type, _exponential)
    _logccdf.register(pm.Weibull.rv_type, _weibull)
    _logccdf.register(pm.Pareto.rv_type, _pareto)


def _exponential(op: Any, value: Any, rng: Any, size: Any, scale: Any) -> Any:
    return -pt.maximum(value, 0) / scale


def _weibull(op: Any, value: Any, rng: Any, size: Any, shape: Any, scale: Any) -> Any:
    return -((pt.maximum(value, 0) / scale) ** shape)


def _pareto(op: Any, value: Any, rng: Any, size: Any, index: Any, minimum: Any) -> Any:
    return index * pt.log(minimum / pt.maximum(value, minimum))
