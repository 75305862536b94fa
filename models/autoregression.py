"""Autoregression with unknown noise, given the first `order` values of the series.

    noise_var ~ InverseGamma(prior_shape, prior_scale)
    weights   ~ MvNormal(prior_mean, noise_var · prior_cov)
    y[t]      ~ Normal(intercept + Σ weights[lag k] · y[t − k], √noise_var)

A series far from zero ties the intercept closely to the lags' weights, which slows NUTS.
"""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .fast.unknown_noise import regress
from .inputs import records as check


def build_model(
    *,
    y: ArrayLike,
    order: int,
    prior_cov: ArrayLike | None = None,
    prior_shape: float | None = None,
    prior_scale: float | None = None,
    prior_mean: ArrayLike = 0.0,
    reference_prior: bool = False,
    intercept: bool = True,
) -> pm.Model:
    (series,) = check.columns(y=y)
    n, p = len(series), int(check.whole("order", check.number("order", order), least=1))
    if n < p:
        raise ValueError(f"y needs at least order = {p} values to start from")
    columns = {"intercept": np.ones(n - p)} if check.switch("intercept", intercept) else {}
    columns |= {f"lag {k}": series[p - k : n - k] for k in range(1, p + 1)}
    X = np.column_stack(list(columns.values()))

    with pm.Model(coords={"feature": list(columns)}) as model:
        regress(X, series[p:], prior_mean, prior_cov, prior_shape, prior_scale, reference_prior)
    return model
