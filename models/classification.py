"""Classification with a Gaussian for each class.

shares ~ Dirichlet(prior_alpha)
Sigma  ~ InverseWishart(prior_df, prior_scale)      for each class, shared, or its diagonal
mu     ~ MvNormal(prior_mean, Sigma / prior_count)  for each class
y      ~ Categorical(shares)
X      ~ MvNormal(mu[y], Sigma[y])                  for each row
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .evidence import normalised
from .fast.covariance import gaussian, gaussian_rows, inverse_wishart, read_prior
from .inputs import arrays as check
from .inputs.records import by_label, coded, require_aligned


def build_model(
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
) -> pm.Model:
    if not isinstance(covariance, str) or covariance not in ("separate", "shared", "diagonal"):
        raise ValueError("covariance must be 'separate', 'shared' or 'diagonal'")
    require_aligned(X=X, y=y)
    rows, columns = check.table("X", X), check.columns(X)
    names, codes = coded("y", y, len(rows), classes, "classes")
    if len(names) < 2:
        raise ValueError("y has only one class; name the others in classes")
    mean, count, df, scale = read_prior(columns, prior_mean, prior_count, prior_df, prior_scale)
    groups, d = [rows[codes == k] for k in range(len(names))], len(columns)

    with pm.Model(coords={"class": names, "feature": columns, "other_feature": columns}) as model:
        shares = pm.Dirichlet("shares", by_label("prior_alpha", prior_alpha, names), dims="class")
        counts = np.bincount(codes, minlength=len(names))
        normalised(pm.Potential("y", (counts * pm.math.log(shares)).sum()))
        if covariance == "diagonal":
            variance = pm.InverseGamma(
                "variance", (df - d + 1) / 2, np.diag(scale) / 2, dims=("class", "feature")
            )
            whitener = variance[..., None] ** -0.5 * np.eye(d)
        else:
            each = ("class",) if covariance == "separate" else ()
            whitener = inverse_wishart("Sigma", df, scale, dims=(*each, "feature", "other_feature"))
        mu = gaussian("mu", mean, np.sqrt(count) * whitener, dims=("class", "feature"))
        gaussian_rows("X", groups, mu, whitener)
    return model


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
