"""Gaussian process regression with an unknown length scale, amplitude and noise.

    length_scale ~ LogNormal(log length_scale_median, length_scale_log_sd)
    amplitude    ~ HalfNormal(amplitude_scale)
    noise_sd     ~ HalfNormal(noise_scale)
    f            ~ MvNormal(prior_mean, amplitude² (correlations + 1e-8 I))
    y            ~ Normal(f, noise_sd)

NUTS moves in z, where f = prior_mean + amplitude · L z. The closed form has the jitter of 1e-8 too.
With many rows or little noise, use `models.fast.gp_unknown_scales`, which leaves f out.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of


def model(
    X: np.ndarray,
    y: np.ndarray,
    length_scale_median: float,
    length_scale_log_sd: float,
    amplitude_scale: float,
    noise_scale: float,
    prior_mean: float,
    kernel: str,
    X_new: np.ndarray | None = None,
    coords: dict | None = None,
) -> pm.Model:
    def correlations(A: Any, B: Any) -> Any:
        r = pt.sqrt(pt.sum((A[:, None] - B) ** 2, axis=-1)) / length_scale
        return {
            "rbf": pt.exp(-(r**2) / 2),
            "matern12": pt.exp(-r),
            "matern32": (1 + 3**0.5 * r) * pt.exp(-(3**0.5) * r),
            "matern52": (1 + 5**0.5 * r + 5 * r**2 / 3) * pt.exp(-(5**0.5) * r),
        }[kernel]

    with pm.Model(coords=coords) as model:
        X = pm.Data("X", X, dims=("observation", "feature"))
        log_median = np.log(length_scale_median)
        length_scale = pm.LogNormal("length_scale", log_median, length_scale_log_sd)
        amplitude = pm.HalfNormal("amplitude", amplitude_scale)
        noise_sd = pm.HalfNormal("noise_sd", noise_scale)
        L = pt.linalg.cholesky(correlations(X, X) + 1e-8 * pt.eye(len(y)))
        z = pm.Normal("z", dims="observation")
        f = pm.Deterministic("f", prior_mean + amplitude * (L @ z), dims="observation")
        pm.Normal("y", mu=f, sigma=noise_sd, observed=y, dims="observation")
        if X_new is not None:  # z explains part of each new value, and z_new the rest
            X_new = pm.Data("X_new", X_new, dims=("new", "feature"))
            A = pt.linalg.solve_triangular(L, correlations(X, X_new), lower=True)
            rest = correlations(X_new, X_new) - A.T @ A + 1e-8 * pt.eye(X_new.shape[0])
            own = pt.linalg.cholesky(rest) @ pm.Normal("z_new", dims="new")
            pm.Deterministic("f_new", prior_mean + amplitude * (A.T @ z + own), dims="new")
    return model


KERNELS = ("rbf", "matern12", "matern32", "matern52")
MAX_ROWS = 3_000


def read_inputs(
    *,
    X: ArrayLike,
    y: ArrayLike,
    length_scale_median: float,
    amplitude_scale: float,
    noise_scale: float,
    length_scale_log_sd: float = 1.0,
    prior_mean: float = 0.0,
    kernel: str = "matern52",
) -> Arguments:
    inputs, targets, _ = check.data(X, y)
    if not 1 <= len(inputs) <= MAX_ROWS:
        raise ValueError(f"X must have from 1 to {MAX_ROWS:,} rows, but has {len(inputs):,}")
    if not isinstance(kernel, str) or kernel not in KERNELS:
        raise ValueError(f"kernel must be one of {', '.join(KERNELS)}, but is {kernel!r}")
    priors = {
        "length_scale_median": length_scale_median,
        "length_scale_log_sd": length_scale_log_sd,
        "amplitude_scale": amplitude_scale,
        "noise_scale": noise_scale,
    }
    return {
        "X": inputs,
        "y": targets,
        **{name: float(check.positive(name, value)) for name, value in priors.items()},
        "prior_mean": float(check.array("prior_mean", prior_mean, ())),
        "kernel": kernel,
        "coords": {"feature": check.columns(X)},
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
