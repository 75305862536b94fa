"""A multilevel regression with the groups' effects summed out.

    y in group j ~ MvNormal(X · weights, Z D Zᵀ + noise_sd² I)

NUTS then has no funnel to cross, and a gradient reads a few numbers for each group, whatever its
rows. The model has no `effects`, so it checks the weights and the scales alone. Each group's rows
are first reduced by QR, and agreement does not prove that step.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..evidence import normalised
from ..inputs.arrays import Array
from ..inputs.keywords import keywords_of
from ..multilevel_regression import read_inputs


def model(
    X: Array,
    y: Array,
    groups: np.ndarray,
    Z: Array,
    prior_mean: Array,
    prior_sd: Array,
    group_scale: Array,
    noise_scale: float,
    correlated: bool,
    eta: float,
    coords: dict | None = None,
) -> pm.Model:
    q = Z.shape[1]
    top, rest = _reduced(np.column_stack([Z, X, y]), groups, q)
    with pm.Model(coords=coords) as model:
        weights = pm.Normal("weights", prior_mean, prior_sd, dims="feature")
        noise_sd = pm.HalfNormal("noise_sd", noise_scale)
        L: dict[tuple[int, int], Any] = {}
        for k in range(q):
            sd = pm.HalfNormal(f"group_sd_{k}", group_scale[k])
            for j in range(k if correlated else 0):
                a = eta + (q - 2 - j) / 2
                r = pm.Deterministic(f"correlation_{j}{k}", 2 * pm.Beta(f"beta_{j}{k}", a, a) - 1)
                L[k, j], sd = sd * r, sd * pt.sqrt(1 - r**2)
            L[k, k] = sd

        # A group's q rows load on the effects and on their own noise. Gram-Schmidt on those
        # loadings makes them independent.
        errors = [top[a, :, -1] - top[a, :, q:-1] @ weights for a in range(q)]
        loadings = [
            [sum(top[a, :, k] * L.get((k, j), 0.0) for k in range(j, q)) for j in range(q)]
            + [noise_sd if a == b else 0.0 for b in range(q)]
            for a in range(q)
        ]
        total = -pt.sum((rest[:, -1] - rest[:, :-1] @ weights) ** 2) / (2 * noise_sd**2)
        for a in range(q):
            variance = sum(load**2 for load in loadings[a])
            total -= pt.sum(errors[a] ** 2 / variance + pt.log(variance / noise_sd**2)) / 2
            for b in range(a + 1, q):
                both = list(zip(loadings[a], loadings[b], strict=True))
                slope = sum(one * other for one, other in both) / variance
                loadings[b] = [other - slope * one for one, other in both]
                errors[b] -= slope * errors[a]
        normalised(pm.Potential("y", total - len(y) * pt.log(2 * np.pi * noise_sd**2) / 2))
    return model


def _reduced(rows: Array, groups: np.ndarray, q: int) -> tuple[Array, Array]:
    """Each group's first q rows after QR, as (row, group, column); and all others, without Z."""
    parts = np.split(rows[np.argsort(groups, kind="stable")], np.cumsum(np.bincount(groups))[:-1])
    top, others = np.zeros((q, len(parts), rows.shape[1])), [np.zeros((1, rows.shape[1] - q))]
    for j, part in enumerate(parts):
        R = np.linalg.qr(part, mode="r")
        top[: len(R), j] = R[:q]
        others.append(R[q:, q:])
    return top, np.linalg.qr(np.vstack(others), mode="r")


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    del given["centred"]
    return model(**given)
