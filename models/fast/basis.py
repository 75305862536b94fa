"""Basis functions for a Gaussian process, from its prior alone. They need no jitter."""

from typing import Any

import numpy as np

from ..inputs.arrays import Array
from ..inputs.kernels import cross_cov, has_finite_rank, inducing_cov, prior_cov, prior_means
from .gaussian import EPS, square_root
from .precision import require_precision


def process_basis(
    kernel: Any, prior_mean: Any, X: Array, X_new: Array, noise_sd: Array
) -> list[tuple[Array, Array]]:
    """The mean and the basis at X, and at X_new. At X they are the prior's principal components.

    `noise_sd` only decides whether double precision is enough.
    """
    points, index = np.unique(np.vstack([X, X_new]), axis=0, return_inverse=True)
    old, new = np.split(index, [len(X)])
    cov, mean = prior_cov(kernel, points), prior_means(prior_mean, points)
    root = square_root(cov)
    require_precision(cov, root, old, new, noise_sd, has_finite_rank(kernel))
    rotation = np.linalg.svd(root[old], full_matrices=len(old) < root.shape[1]).Vh
    basis = root @ rotation.T
    return [(mean[at], basis[at]) for at in (old, new)]


def sparse_basis(
    kernel: Any, X: Array, X_inducing: Array, X_new: Array | None
) -> tuple[Array, Array, Array]:
    """A basis at the inducing and the new inputs, whose first functions settle the inducing values.

    Also those functions at X, and the variance that they leave there.
    """
    root = square_root(inducing_cov(kernel, X_inducing, X_new))
    shapes, sds, rotation = np.linalg.svd(root[: len(X_inducing)])
    m = int(np.sum(sds**2 > len(X_inducing) * EPS * sds[0] ** 2))
    cross, prior_var = cross_cov(kernel, X, X_inducing)
    design = cross @ shapes[:, :m] / sds[:m]
    return root @ rotation.T, design, (prior_var - np.sum(design**2, axis=1)).clip(0)
