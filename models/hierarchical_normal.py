"""Noisy estimates of many groups' means, which are themselves drawn from one normal.

    mu    ~ Normal(prior_mean, prior_sd)
    tau   ~ HalfCauchy(tau_scale), unless it is known
    theta ~ Normal(mu, tau)
    y     ~ Normal(theta, noise_sd)

As tau shrinks, theta is squeezed into a funnel that no one step size suits, and NUTS diverges.
The non-centred form samples z ~ Normal(0, 1), with theta = mu + tau · z, and has no such neck.
"""

import pymc as pm
from numpy.typing import ArrayLike

from .inputs import arrays as check


def build_model(
    *,
    y: ArrayLike,
    noise_sd: ArrayLike,
    prior_sd: float,
    prior_mean: float = 0.0,
    tau: float | None = None,
    tau_scale: float | None = None,
    centred: bool | None = None,
) -> pm.Model:
    """By default the model is centred where tau is known and above zero."""
    groups = check.rows(y)
    values = check.array("y", y, (len(groups),))
    noise = check.positive("noise_sd", noise_sd, values.shape, groups)
    location = check.array("prior_mean", prior_mean, ())
    if (tau is None) == (tau_scale is None):
        raise ValueError("give exactly one of tau and tau_scale")
    spread = None if tau is None else check.sd("tau", tau, 1)[0]
    if centred and spread == 0:
        raise ValueError("centred needs tau above 0, or theta has no density")

    with pm.Model(coords={"group": groups}) as model:
        mu = pm.Normal("mu", location, check.positive("prior_sd", prior_sd))
        if spread is None:
            spread = pm.HalfCauchy("tau", check.positive("tau_scale", tau_scale))
        if not groups:
            return model
        if bool(tau) if centred is None else centred:
            theta = pm.Normal("theta", mu, spread, dims="group")
        else:
            z = pm.Normal("z", dims="group")
            theta = pm.Deterministic("theta", mu + spread * z, dims="group")
        pm.Normal("y", theta, noise, observed=values, dims="group")
    return model
