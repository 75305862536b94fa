"""Noisy estimates of many groups' means, which are themselves drawn from one normal.

    mu    ~ Normal(prior_mean, prior_sd)
    tau   ~ HalfCauchy(tau_scale), unless it is known
    theta ~ Normal(mu, tau)
    y     ~ Normal(theta, noise_sd)

As tau shrinks, theta is squeezed into a funnel that no one step size suits, and NUTS diverges.
The non-centred form samples z ~ Normal(0, 1), with theta = mu + tau · z, and has no such neck.
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of


def model(
    y: np.ndarray,
    noise_sd: np.ndarray,
    prior_mean: float,
    prior_sd: float,
    tau: float | None = None,
    tau_scale: float | None = None,
    centred: bool = False,
    coords: dict | None = None,
) -> pm.Model:
    with pm.Model(coords=coords) as model:
        group = pm.Data("group_index", np.arange(len(y)), dims="observation")
        noise_sd = pm.Data("noise_sd", noise_sd, dims="observation")
        mu = pm.Normal("mu", prior_mean, prior_sd)
        if tau is None:
            tau = pm.HalfCauchy("tau", tau_scale)
        if centred:
            theta = pm.Normal("theta", mu, tau, shape=len(y), dims="group")
        else:
            z = pm.Normal("z", shape=len(y), dims="group")
            theta = pm.Deterministic("theta", mu + tau * z, dims="group")
        pm.Normal("y", mu=theta[group], sigma=noise_sd, observed=y, dims="observation")
    return model


def read_inputs(
    *,
    y: ArrayLike,
    noise_sd: ArrayLike,
    prior_sd: float,
    prior_mean: float = 0.0,
    tau: float | None = None,
    tau_scale: float | None = None,
    centred: bool | None = None,
) -> Arguments:
    """By default the model is centred where tau is known and above zero."""
    if not getattr(getattr(y, "index", None), "is_unique", True):
        raise ValueError("y repeats a label; give one estimate for each group")
    groups = check.rows(y)
    if (tau is None) == (tau_scale is None):
        raise ValueError("give exactly one of tau and tau_scale")
    spread = None if tau is None else check.sd("tau", tau, 1)[0]
    if centred and spread == 0:
        raise ValueError("centred needs tau above 0, or theta has no density")
    return {
        "y": check.array("y", y, (len(groups),)),
        "noise_sd": check.positive("noise_sd", noise_sd, (len(groups),), groups),
        "prior_mean": check.array("prior_mean", prior_mean, ()),
        "prior_sd": check.positive("prior_sd", prior_sd),
        "tau": spread,
        "tau_scale": None if tau_scale is None else check.positive("tau_scale", tau_scale),
        "centred": bool(spread) if centred is None else centred,
        "coords": {"group": groups},
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
