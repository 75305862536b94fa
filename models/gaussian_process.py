"""Gaussian process regression.

    f ~ GP(prior_mean, kernel)
    y ~ Normal(f(X), noise_sd)

Nearby function values are almost perfectly correlated, so NUTS cannot move in f itself. It moves
in z, where f = prior_mean + basis · z and z ~ Normal(0, 1). The basis comes from the prior alone:
it knows the inputs, and neither y nor the noise. It needs no jitter.
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .fast.gaussian import (
    PLAIN_ROWS,
    constant_rows,
    observe_linear,
    square_root,
    standard_normal_where,
)
from .fast.precision import require_precision
from .inputs import arrays as check
from .inputs.kernels import has_finite_rank, prior_cov, prior_means


def build_model(
    *,
    X: ArrayLike,
    y: ArrayLike,
    kernel: pm.gp.cov.BaseCovariance,
    noise_sd: ArrayLike,
    prior_mean: Any = 0.0,
    X_new: ArrayLike | None = None,
) -> pm.Model:
    inputs, targets, noise = check.data(X, y, noise_sd)
    X_new = X if X_new is None else X_new
    both = np.vstack([inputs, check.table("X_new", X_new, like=X)])
    points, index = np.unique(both, axis=0, return_inverse=True)
    old, new = np.split(index, [len(inputs)])
    cov, mean = prior_cov(kernel, points), prior_means(prior_mean, points)
    root = square_root(cov)
    require_precision(cov, root, old, new, noise, has_finite_rank(kernel))

    # Turn the basis so that its leading functions are the prior's principal components at X.
    shapes, sds, turn = np.linalg.svd(root[old], full_matrices=len(old) < root.shape[1])
    basis, residual, exact = root @ turn.T, targets - mean[old], noise == 0

    with pm.Model(coords={"new": check.rows(X_new)}) as model:
        z = standard_normal_where(basis[old[exact]], residual[exact], abs(targets[exact]), "y")
        if len(old) > PLAIN_ROWS and noise.min() == noise.max() > 0:
            # Equal noise is the same in any rotation, and in this one each row sees one z.
            rotated = shapes.T @ residual
            pm.Normal("y_rotated", sds * z[: len(sds)], noise[0], observed=rotated)
            rest, count = (residual - shapes @ rotated) / noise[0], len(old) - len(sds)
            constant_rows("y", count, rest @ rest, count * np.log(noise[0]))
        else:
            observe_linear("y", basis[old[~exact]], z, residual[~exact], noise[~exact])
        pm.Deterministic("f_new", mean[new] + pm.Data("basis", basis[new]) @ z, dims="new")
    return model
