"""Autoregression with unknown noise, given the first `order` values of the series.

    noise_var ~ InverseGamma(prior_shape, prior_scale)
    weights   ~ MvNormal(prior_mean, noise_var · prior_cov)
    y[t]      ~ Normal(intercept + Σ weights[lag k] · y[t − k], √noise_var)

It is a regression on the lags: `pm.AR` would give the first values a law of their own, and one
log likelihood for the whole series. A series far from zero ties the intercept closely to the lags'
weights, which slows NUTS.
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from . import regression_unknown_noise as regression
from .inputs import records as check
from .inputs.keywords import Arguments, keywords_of
from .inputs.priors import normal_inverse_gamma, require_proper


def model(
    y: np.ndarray,
    order: int,
    prior_mean: np.ndarray,
    prior_cov: np.ndarray,
    prior_shape: float,
    prior_scale: float,
    intercept: bool = True,
    coords: dict | None = None,
) -> pm.Model:
    columns = [y[order - k : len(y) - k] for k in range(1, order + 1)]
    if intercept:
        columns.insert(0, np.ones(len(y) - order))
    with pm.Model(coords=coords) as model:
        lags = pm.Data("lags", np.column_stack(columns), dims=("observation", "feature"))
        noise_var = pm.InverseGamma("noise_var", prior_shape, prior_scale)
        noise_sd = noise_var**0.5
        root = noise_sd * np.linalg.cholesky(prior_cov)
        weights = pm.MvNormal("weights", prior_mean, chol=root, dims="feature")
        pm.Normal("y", mu=lags @ weights, sigma=noise_sd, observed=y[order:], dims="observation")
    return model


def read_inputs(
    *,
    y: ArrayLike,
    order: int,
    prior_cov: ArrayLike | None = None,
    prior_shape: float | None = None,
    prior_scale: float | None = None,
    prior_mean: ArrayLike = 0.0,
    reference_prior: bool = False,
    intercept: bool = True,
) -> Arguments:
    (series,) = check.columns(y=y)
    p = int(check.whole("order", check.number("order", order), least=1))
    if len(series) < p:
        raise ValueError(f"y needs at least order = {p} values to start from")
    names = ["intercept", *(f"lag {k}" for k in range(1, p + 1))]
    names = names if check.switch("intercept", intercept) else names[1:]
    prior = normal_inverse_gamma(
        names, prior_mean, prior_cov, prior_shape, prior_scale, reference_prior
    )
    return {"y": series, "order": p, **prior, "intercept": intercept, "coords": {"feature": names}}


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    form = regression.form_for(given)
    return model(**given) if form is regression.model else form(**as_regression(**given))


def as_regression(y: np.ndarray, order: int, intercept: bool, **rest: Any) -> Arguments:
    """The same problem, for the forms that only regression has."""
    lags = np.column_stack([y[order - k : len(y) - k] for k in range(1, order + 1)])
    X = np.insert(lags, 0, 1, axis=1) if intercept else lags
    if "prior_cov" not in rest:
        require_proper(X, y[order:])
    return {"X": X, "y": y[order:], **rest}
