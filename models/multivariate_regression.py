"""Several targets regressed on the same columns, with noise that is correlated between them.

    Sigma   ~ InverseWishart(prior_df, prior_scale)
    weights ~ MatrixNormal(prior_mean, prior_cov between rows, Sigma between columns)
    Y       ~ MvNormal(X · weights, Sigma)      for each row

With earlier rows of Y among the columns of X, this is a vector autoregression. The reference prior
is |Sigma|^(−(d + 1)/2) for d targets, and flat in the weights.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .inputs import arrays as check
from .inputs import records
from .inputs.keywords import Arguments, keywords_of
from .inputs.priors import definite, require_proper


def model(
    X: np.ndarray,
    Y: np.ndarray,
    prior_mean: np.ndarray,
    prior_cov: np.ndarray,
    prior_df: float,
    prior_scale: np.ndarray,
    coords: dict | None = None,
) -> pm.Model:
    d = Y.shape[1]
    with pm.Model(coords=coords) as model:
        X = pm.Data("X", X, dims=("observation", "feature"))
        scale = pm.Data("prior_scale", prior_scale, dims=("target", "other_target"))
        # PyMC has no inverse Wishart. Bartlett's triangle T gives its Cholesky factor L.
        diagonal = pm.ChiSquared("Sigma_diagonal", prior_df - d + 1 + np.arange(d))
        below = pm.Normal("Sigma_below", shape=d * (d - 1) // 2)
        T = pt.diag(diagonal**0.5)[np.tril_indices(d, -1)].set(below)
        L = pt.linalg.cholesky(scale) @ pt.linalg.solve_triangular(T, np.eye(d), lower=True)
        pm.Deterministic("Sigma", L @ L.T, dims=("target", "other_target"))
        weights = pm.MatrixNormal(
            "weights", prior_mean, rowcov=prior_cov, colchol=L, dims=("feature", "target")
        )
        pm.MvNormal("Y", X @ weights, chol=L, observed=Y, dims=("observation", "target"))
    return model


def reference_model(X: np.ndarray, Y: np.ndarray, coords: dict) -> pm.Model:
    d = Y.shape[1]
    with pm.Model(coords=coords) as model:
        X = pm.Data("X", X, dims=("observation", "feature"))
        diagonal = pm.HalfFlat("Sigma_diagonal", shape=d)
        below = pm.Flat("Sigma_below", shape=d * (d - 1) // 2)
        L = pt.diag(diagonal)[np.tril_indices(d, -1)].set(below)
        # The prior of Sigma, times the Jacobian of its Cholesky factor.
        pm.Potential("reference_prior", -pt.sum(np.arange(1, d + 1) * pt.log(diagonal)))
        pm.Deterministic("Sigma", L @ L.T, dims=("target", "other_target"))
        weights = pm.Flat("weights", dims=("feature", "target"))
        pm.MvNormal("Y", X @ weights, chol=L, observed=Y, dims=("observation", "target"))
    return model


def read_inputs(
    *,
    X: ArrayLike | None = None,
    Y: ArrayLike,
    order: int = 0,
    prior_cov: ArrayLike | None = None,
    prior_df: float | None = None,
    prior_scale: ArrayLike | None = None,
    prior_mean: ArrayLike = 0.0,
    reference_prior: bool = False,
) -> Arguments:
    records.require_aligned(X=X, Y=Y)
    targets, outputs = check.table("Y", Y), check.columns(Y)
    inputs = np.ones((len(targets), 1)) if X is None else check.table("X", X)
    names = ["intercept"] if X is None else check.columns(X)
    lags = int(records.whole("order", records.number("order", order)))
    if len(inputs) != len(targets) or len(targets) < lags:
        raise ValueError("Y must have a row for each row of X, and no fewer than order")
    for lag in range(1, lags + 1):
        inputs = np.hstack([inputs, np.roll(targets, lag, axis=0)])
        names = [*map(str, names), *(f"{name} lag {lag}" for name in outputs)]
    coords = {"feature": names, "target": outputs, "other_target": outputs}
    data: Arguments = {"X": inputs[lags:], "Y": targets[lags:], "coords": coords}

    missing = sum(value is None for value in (prior_cov, prior_df, prior_scale))
    if records.switch("reference_prior", reference_prior):
        if missing < 3 or check.array("prior_mean", prior_mean).any():
            raise ValueError("reference_prior takes no other prior_ keyword")
        require_proper(data["X"], data["Y"])
        return data
    if missing:
        raise ValueError("give prior_cov, prior_df and prior_scale, or reference_prior=True")
    if (df := records.number("prior_df", prior_df)) <= len(outputs) - 1:
        raise ValueError(f"prior_df must exceed {len(outputs) - 1} for {len(outputs)} columns of Y")
    if np.ndim(prior_mean) not in (0, 2):
        raise ValueError(f"prior_mean must have shape {(len(names), len(outputs))}")
    mean = (
        np.full((len(names), len(outputs)), prior_mean) if np.ndim(prior_mean) == 0 else prior_mean
    )
    return data | {
        "prior_mean": check.linear_map("prior_mean", mean, names, outputs),
        "prior_cov": definite("prior_cov", prior_cov, names),
        "prior_df": df,
        "prior_scale": definite("prior_scale", prior_scale, outputs),
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    return model(**given) if "prior_cov" in given else reference_model(**given)
