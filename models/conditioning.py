"""Some entries of a Gaussian vector, given readings of the others.

    x       ~ MvNormal(mean, cov)
    reading ~ Normal(x[given], noise_sd)

A conditional density is the joint density with the known values plugged in, up to a constant.
NUTS needs no constant, so it samples that slice and never meets a Schur complement.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .evidence import normalised
from .fast.gaussian import is_singular, non_centred, square_root
from .inputs import arrays as check


def build_model(
    *,
    mean: ArrayLike,
    cov: ArrayLike,
    given: Mapping[Any, float],
    noise_sd: ArrayLike | Mapping[Any, float] = 0.0,
) -> pm.Model:
    names, centre, spread = check.moments(mean, cov)
    seen, values, noise = check.readings(given, noise_sd, names)
    noisy = noise > 0
    parts = {"hidden": np.setdiff1d(range(len(names)), seen), "measured": np.sort(seen[noisy])}
    parts = {name: index for name, index in parts.items() if len(index)}
    if not parts:
        raise ValueError("given fixes every entry, so nothing is left to infer")

    coords = {f"{name}_entry": [names[i] for i in index] for name, index in parts.items()}
    with pm.Model(coords=coords) as model:
        if is_singular(spread):
            pick = np.eye(len(names))[seen]
            x = non_centred(centre, square_root(spread), pick, values, noise, "given")
            for name, index in parts.items():
                pm.Deterministic(name, x[index], dims=f"{name}_entry")
            return model

        x = pt.as_tensor(centre)[seen].set(values)
        for name, index in parts.items():
            part = normalised(pm.Flat(name, dims=f"{name}_entry", initval=centre[index]))
            x = x[index].set(part)
        joint = pm.MvNormal.dist(centre, chol=np.linalg.cholesky(spread))
        normalised(pm.Potential("joint", pm.logp(joint, x)))
        if noisy.any():
            pm.Normal("reading", x[seen[noisy]], noise[noisy], observed=values[noisy])
    return model
