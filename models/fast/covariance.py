"""An inverse Wishart prior of any real df, and Gaussian rows under it.

A covariance is held as its whitener: the lower-triangular W with Sigma⁻¹ = Wᵀ W. Then the log
density needs no solve and no factorisation, which also keeps compilation short.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from ..evidence import normalised
from ..inputs.arrays import Array


def inverse_wishart(name: str, df: Array, scale: Array, dims: tuple[str, ...]) -> Any:
    """Declare `name` ~ InverseWishart(df, scale) by Bartlett's construction; return its whitener.

    `pm.Wishart` rounds df down. Here W = T C⁻¹, where scale = C Cᵀ and T is lower triangular, with
    standard normals below its diagonal and the roots of chi-squares on it.
    """
    d, coords = len(scale), pm.modelcontext(None).coords
    batch = tuple(len(coords[dim]) for dim in dims[:-2])
    squares = pm.ChiSquared(f"{name}_diagonal", df - d + 1 + np.arange(d), shape=(*batch, d))
    T = pt.sqrt(squares)[..., None] * np.eye(d)
    if d > 1:
        below = pm.Normal(f"{name}_below", shape=(*batch, d * (d - 1) // 2))
        T = T[..., *np.tril_indices(d, -1)].set(below)
    C = np.linalg.cholesky(scale)
    lower = pt.linalg.solve_triangular(T.mT, C.T, lower=False, b_ndim=2).mT
    pm.Deterministic(name, _product(lower, lower.mT), dims=dims)
    return _product(T, np.tril(np.linalg.inv(C)))


def gaussian_rows(name: str, groups: Sequence[Array], mean: Any, whitener: Any) -> None:
    """Each row of groups[k] ~ N(mean[k], Sigma[k]), at a cost that does not grow with the rows.

    Squares about the mean are n times those of the rows' centre, plus those of the scatter's
    triangular factor. One mean or one whitener may serve every group.
    """
    d, sizes = groups[0].shape[1], np.array([len(rows) for rows in groups], dtype=float)
    centres, factors = np.zeros((len(groups), d)), np.zeros((len(groups), d, d))
    for k, rows in enumerate(groups):
        if len(rows):
            centres[k] = rows[0] + (offset := (rows - rows[0]).mean(axis=0))
            R = np.linalg.qr(rows - rows[0] - offset, mode="r")
            factors[k, :, : len(R)] = R.T
    gap = (whitener * (centres - mean)[:, None, :]).sum(axis=-1)
    log_root = pt.log((whitener * np.eye(d)).sum(axis=-1))
    each = log_root - gap**2 / 2 - np.log(2 * np.pi) / 2
    scatter = (_product(whitener, factors) ** 2).sum() if factors.any() else 0.0
    normalised(pm.Potential(name, (sizes[:, None] * each).sum() - scatter / 2))


class Whitened(Transform):
    """NUTS moves in C⁻¹ x."""

    name = "whitened"

    def __init__(self, C: Array) -> None:
        self.C, self.inverse = C, np.linalg.inv(C)

    def forward(self, value: Any, *inputs: Any) -> Any:
        return (value[..., None, :] * self.inverse).sum(axis=-1)

    def backward(self, value: Any, *inputs: Any) -> Any:
        return (value[..., None, :] * self.C).sum(axis=-1)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.zeros_like(value) + np.log(np.diag(self.C))


def gaussian(name: str, mean: Array, whitener: Any, scale: Array, dims: tuple[str, ...]) -> Any:
    """Declare `name` ~ N(mean, Sigma), or one such vector for each entry of a first dim.

    If the `scale` of Sigma's prior has correlations, NUTS moves in a basis that removes them.
    """
    shape = [len(pm.modelcontext(None).coords[dim]) for dim in dims]
    start, C = np.broadcast_to(mean, shape).copy(), np.linalg.cholesky(scale)
    basis = Whitened(C) if np.tril(C, -1).any() else None
    x = normalised(pm.Flat(name, dims=dims, initval=start, default_transform=basis))
    # The density is symmetric in x and the mean, so the mean can stand as an observed row.
    gaussian_rows(f"{name}_prior", list(start.reshape(-1, 1, len(mean))), x, whitener)
    return x


def _product(A: Any, B: Any) -> Any:
    """A @ B for stacks of small matrices, as one fused loop rather than calls to BLAS."""
    return (A[..., :, :, None] * B[..., None, :, :]).sum(axis=-2)
