"""Regression in which some coefficients vary from group to group.

    weights  ~ Normal(prior_mean, prior_sd)
    noise_sd ~ HalfNormal(noise_scale)
    D        has sds ~ HalfNormal(group_scale), and correlations ~ LKJ(eta) if `correlated`
    effects  ~ MvNormal(0, D)      for each group
    y        ~ Normal(X · weights + Z · effects[group], noise_sd)

Where the groups may hardly differ, the effects form a funnel, which the non-centred form removes.
Where each group's rows pin its effects down, it is that form which bends, and NUTS crawls.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .inputs import arrays as check
from .inputs import records
from .inputs.keywords import Arguments, keywords_of


def model(
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    Z: np.ndarray,
    prior_mean: np.ndarray,
    prior_sd: np.ndarray,
    group_scale: np.ndarray,
    noise_scale: float,
    correlated: bool = True,
    eta: float = 2.0,
    centred: bool = False,
    coords: dict | None = None,
) -> pm.Model:
    """`groups` numbers each row's group from 0."""
    J, q = groups.max() + 1, Z.shape[1]
    with pm.Model(coords=coords) as model:
        X = pm.Data("X", X, dims=("observation", "feature"))
        Z = pm.Data("Z", Z, dims=("observation", "effect"))
        groups = pm.Data("groups", groups, dims="observation")
        weights = pm.Normal("weights", prior_mean, prior_sd, dims="feature")
        noise_sd = pm.HalfNormal("noise_sd", noise_scale)
        L = pt.zeros((q, q))  # D = L Lᵀ. Each effect shares part of its sd with each earlier one.
        for k in range(q):
            sd = pm.HalfNormal(f"group_sd_{k}", group_scale[k])
            for j in range(k if correlated else 0):
                a = eta + (q - 2 - j) / 2
                r = pm.Deterministic(f"correlation_{j}{k}", 2 * pm.Beta(f"beta_{j}{k}", a, a) - 1)
                L, sd = L[k, j].set(sd * r), sd * (1 - r**2) ** 0.5
            L = L[k, k].set(sd)
        if centred:
            effects = pm.MvNormal("effects", 0, chol=L, shape=(J, q), dims=("group", "effect"))
        else:
            z = pm.Normal("z", shape=(J, q), dims=("group", "effect"))
            effects = pm.Deterministic("effects", z @ L.T, dims=("group", "effect"))
        mean = X @ weights + (Z * effects[groups]).sum(axis=1)
        pm.Normal("y", mu=mean, sigma=noise_sd, observed=y, dims="observation")
    return model


MAX_COLUMNS, MAX_EFFECTS = 200, 4


def read_inputs(
    *,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike,
    prior_sd: ArrayLike,
    group_scale: ArrayLike,
    noise_scale: float,
    Z: ArrayLike | None = None,
    correlated: bool = True,
    eta: float = 2.0,
    prior_mean: ArrayLike = 0.0,
    centred: bool | None = None,
) -> Arguments:
    """By default the model is centred where the groups plainly differ in every effect."""
    records.require_aligned(X=X, y=y, groups=groups, Z=Z)
    inputs, targets, _ = check.data(X, y)
    (n, p), columns = inputs.shape, check.columns(X)
    if not n or p > MAX_COLUMNS:
        raise ValueError(f"X needs a row, and at most {MAX_COLUMNS} columns, but is {n} × {p}")
    varying = np.ones((n, 1)) if Z is None else check.table("Z", Z)
    names = ["intercept"] if Z is None else check.columns(Z)
    if len(varying) != n or len(names) > MAX_EFFECTS:
        raise ValueError(f"Z must have {n} rows, and at most {MAX_EFFECTS} columns")
    labels, codes = records.coded("groups", groups, n, None, "groups")
    if centred is None:
        centred = _groups_differ(inputs, targets, varying, codes)
    return {
        "X": inputs,
        "y": targets,
        "groups": codes,
        "Z": varying,
        "prior_mean": check.array("prior_mean", prior_mean, (p,), columns),
        "prior_sd": check.positive("prior_sd", prior_sd, (p,), columns),
        "group_scale": check.positive("group_scale", group_scale, (len(names),), names),
        "noise_scale": check.positive("noise_scale", noise_scale),
        "correlated": records.switch("correlated", correlated),
        "eta": check.positive("eta", eta),
        "centred": records.switch("centred", centred),
        "coords": {"feature": columns, "group": labels, "effect": names},
    }


def _groups_differ(X: np.ndarray, y: np.ndarray, Z: np.ndarray, groups: np.ndarray) -> bool:
    """Whether, going by each column's F statistic, an sd of zero is e⁷ times less likely."""
    J, q = groups.max() + 1, Z.shape[1]
    columns, explained = np.vstack([Z.T, y - X @ np.linalg.lstsq(X, y)[0]]), []
    for k in range(q):
        unit = columns[k] / np.sqrt(np.bincount(groups, columns[k] ** 2))[groups].clip(1e-300)
        for later in columns[k + 1 :]:
            along = np.bincount(groups, unit * later)
            later -= unit * along[groups]
        explained.append(along @ along / J)
    F = min(explained) * (len(y) - J * q) / max(columns[-1] @ columns[-1], 1e-300)
    return bool(F > 2 and (J - 1) / 2 * (F - 1 - np.log(F)) > 7)


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
