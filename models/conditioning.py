"""Some entries of a Gaussian vector, given readings of the others.

    x       ~ MvNormal(mean, cov)
    reading ~ Normal(x[given], noise_sd)

A conditional density is the joint density with the known values plugged in, up to a constant.
NUTS needs no constant, so it samples that slice and never meets a Schur complement.
"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .fast import singular
from .fast.gaussian import is_singular
from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of


def model(
    mean: np.ndarray, cov: np.ndarray, given: dict, noise_sd: np.ndarray, coords: dict | None = None
) -> pm.Model:
    """`given` maps positions to readings. PyMC takes NaN in `observed` for an unknown entry."""
    readings, sd = np.full(len(mean), np.nan), np.full(len(mean), np.nan)
    readings[list(given)], sd[list(given)] = list(given.values()), noise_sd
    with pm.Model(coords=coords) as model:
        known = np.where(sd == 0, readings, np.nan) if (sd == 0).any() else None
        x = pm.MvNormal("x", mean, cov, observed=known)
        for name, which in {"hidden": np.isnan(sd), "measured": sd > 0}.items():
            if which.any():
                at = pm.Data(f"{name}_at", np.flatnonzero(which), dims=f"{name}_entry")
                pm.Deterministic(name, x[at], dims=f"{name}_entry")
        if (sd > 0).any():
            pm.Normal(
                "reading",
                model["measured"],
                sd[sd > 0],
                observed=readings[sd > 0],
                dims="measured_entry",
            )
    return model


def read_inputs(
    *,
    mean: ArrayLike,
    cov: ArrayLike,
    given: Mapping[Any, float],
    noise_sd: ArrayLike | Mapping[Any, float] = 0.0,
) -> Arguments:
    names, centre, spread = check.moments(mean, cov)
    seen, values, noise = check.readings(given, noise_sd, names)
    parts = {"hidden": np.setdiff1d(range(len(names)), seen), "measured": np.sort(seen[noise > 0])}
    coords = {f"{name}_entry": [names[i] for i in at] for name, at in parts.items() if len(at)}
    if not coords:
        raise ValueError("given fixes every entry, so nothing is left to infer")
    return {
        "mean": centre,
        "cov": spread,
        "given": dict(zip(seen.tolist(), values.tolist(), strict=True)),
        "noise_sd": check.compact(noise),
        "coords": coords,
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    with warnings.catch_warnings(action="ignore", category=pm.exceptions.ImputationWarning):
        return (singular.conditioning if is_singular(given["cov"]) else model)(**given)
