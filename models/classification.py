"""Classification with a Gaussian for each class.

shares ~ Dirichlet(prior_alpha)
Sigma  ~ InverseWishart(prior_df, prior_scale)      for each class, shared, or its diagonal
mu     ~ MvNormal(prior_mean, Sigma / prior_count)  for each class
y      ~ Categorical(shares)
X      ~ MvNormal(mu[y], Sigma[y])                  for each row
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of
from .inputs.priors import normal_inverse_wishart
from .inputs.records import by_label, coded, require_aligned


def model(
    X: np.ndarray,
    y: np.ndarray,
    prior_mean: np.ndarray,
    prior_count: float,
    prior_df: float,
    prior_scale: np.ndarray,
    prior_alpha: np.ndarray,
    covariance: str = "separate",
    coords: dict | None = None,
) -> pm.Model:
    """`y` numbers each row's class from 0. Each covariance is held as W, with Sigma⁻¹ = Wᵀ W."""

    def draw(mean: Any, W: Any, size: Any) -> Any:
        return pm.MvNormal.dist(mean, tau=W.mT @ W, size=size)

    def logp(x: Any, mean: Any, W: Any) -> Any:  # MvNormal's own would factor W for every row
        z = (W * (x - mean)[..., None, :]).sum(axis=-1)
        return (pm.logp(pm.Normal.dist(), z) + pt.log((W * np.eye(d)).sum(axis=-1))).sum(axis=-1)

    MvNormal = partial(pm.CustomDist, dist=draw, logp=logp, signature="(d),(d,d)->(d)")
    K, d, matrix = len(prior_alpha), len(prior_mean), ("feature", "other_feature")
    with pm.Model(coords=coords) as model:
        X = pm.Data("X_data", X, dims=("observation", "feature"))
        prior_scale = pm.Data("prior_scale", prior_scale, dims=matrix)
        shares = pm.Dirichlet("shares", prior_alpha, shape=K, dims="class")
        if covariance == "diagonal":
            shape, scale = (prior_df - d + 1) / 2, pt.diag(prior_scale) / 2
            variance = pm.InverseGamma("variance", shape, scale, dims=("class", "feature"))
            W = variance[..., None] ** -0.5 * np.eye(d)
        else:  # PyMC has no inverse Wishart, so it is built from Bartlett's triangle T
            each, dims = ([K], ("class", *matrix)) if covariance == "separate" else ([], matrix)
            df = prior_df - d + 1 + np.arange(d)
            diagonal = pm.ChiSquared("Sigma_diagonal", df, shape=(*each, d))
            below = pm.Normal("Sigma_below", shape=(*each, d * (d - 1) // 2))
            T = (diagonal[..., None] ** 0.5 * np.eye(d))[..., *np.tril_indices(d, -1)].set(below)
            W = T @ pt.linalg.inv(pt.linalg.cholesky(prior_scale))
            pm.Deterministic("Sigma", pt.linalg.inv(W) @ pt.linalg.inv(W).mT, dims=dims)
        mu = MvNormal("mu", prior_mean, prior_count**0.5 * W, dims=("class", "feature"))
        y = pm.Categorical("y", shares, observed=y, dims="observation")
        own = W if covariance == "shared" else W[y]
        MvNormal("X", mu[y], own, observed=X, dims=("observation", "feature"))
    return model


def read_inputs(
    *,
    X: ArrayLike,
    y: ArrayLike,
    prior_mean: ArrayLike,
    prior_count: float,
    prior_df: float,
    prior_scale: ArrayLike,
    prior_alpha: Any = 1.0,
    covariance: str = "separate",
    classes: ArrayLike | None = None,
) -> Arguments:
    if not isinstance(covariance, str) or covariance not in ("separate", "shared", "diagonal"):
        raise ValueError("covariance must be 'separate', 'shared' or 'diagonal'")
    require_aligned(X=X, y=y)
    rows, columns = check.table("X", X), check.columns(X)
    names, codes = coded("y", y, len(rows), classes, "classes")
    if len(names) < 2:
        raise ValueError("y has only one class; name the others in classes")
    return {
        "X": rows,
        "y": codes,
        **normal_inverse_wishart(columns, prior_mean, prior_count, prior_df, prior_scale),
        "prior_alpha": by_label("prior_alpha", prior_alpha, names),
        "covariance": covariance,
        "coords": {"class": names, "feature": columns, "other_feature": columns},
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))


def class_probabilities(draws: Mapping[str, Any], X_new: ArrayLike) -> check.Array:
    """P(class | new row) from posterior draws: a trace's `posterior`, or arrays by name.

    The joint density of class and row is averaged first and normalised after, because the new
    row is itself evidence about the parameters. Columns are taken in the model's order.
    """
    K, d = np.shape(draws["mu"])[-2:]
    mu = np.reshape(np.asarray(draws["mu"]), (-1, K, d))
    diagonal = "variance" in draws
    Sigma = np.asarray(draws["variance"])[..., None] * np.eye(d) if diagonal else draws["Sigma"]
    whitener = np.linalg.inv(np.linalg.cholesky(np.asarray(Sigma).reshape(len(mu), -1, d, d)))
    weight = np.log(np.asarray(draws["shares"])).reshape(-1, K) + np.linalg.slogdet(whitener)[1]
    rows = check.table("X_new", X_new, like=np.empty((0, d)))
    # With the draws on the last axis, each step below is one long loop.
    centre, weight = mu.mean(axis=(0, 1)), weight.T.copy()
    slopes = np.ascontiguousarray(whitener.T)
    offsets = (slopes * (mu - centre).T[:, None]).sum(axis=0)
    joint = np.empty((len(rows), K))
    for i, row in enumerate(rows - centre):
        z = np.tensordot(row, slopes, 1) - offsets
        terms = weight - np.einsum("iks,iks->ks", z, z) / 2
        joint[i] = np.exp(terms - terms.max()).sum(axis=1)
    return joint / joint.sum(axis=1, keepdims=True)
