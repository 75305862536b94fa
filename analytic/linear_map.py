"""A Gaussian through a linear map, and the gradient of an expectation.

    x = mean + L z,  z ~ N(0, I),  L Lᵀ = cov        mapped = B x + b ~ N(B mean + b, B cov Bᵀ)

Take the loss ½ |mapped|². Its expectation is ½ |B mean + b|² + ½ tr(B L Lᵀ Bᵀ), so

    ∂/∂mean = Bᵀ (B mean + b)        ∂/∂L = the lower triangle of Bᵀ B L        ∂/∂cov = ½ Bᵀ B

The reparameterisation trick differentiates the loss of one draw, with z held still. For the mean
that gives `gradient` = Bᵀ mapped: one more linear map, whose average is the gradient above.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .distributions import Gaussian, JointLaw, Posterior
from .inputs import arrays as check
from .inputs.arrays import Array


def formula(mean: np.ndarray, cov: np.ndarray, B: np.ndarray, b: np.ndarray) -> tuple:
    """The mean and covariance of u = B x + b, then those of the gradient g = Bᵀ u."""
    m, S = B @ mean + b, B @ cov @ B.T
    return m, S, B.T @ m, B.T @ S @ B


def posterior(*, mean: ArrayLike, cov: ArrayLike, B: ArrayLike, b: ArrayLike = 0.0) -> MapPosterior:
    """The laws of `x`, `mapped` and one draw's `gradient`. A 1-D `B` is one row."""
    x = Gaussian(mean, cov)
    if x.rank == 0:
        raise ValueError("cov is zero, so nothing is left to infer")
    rows = check.row_labels(B) if np.ndim(B) == 2 else None
    if np.ndim(B) == 2:
        matrix = check.matrix("B", B, x.size, x.labels)
    elif np.ndim(B):
        matrix = check.vector("B", B, x.size, x.labels)[None]
    else:
        matrix = check.scalar("B", B) * np.eye(x.size)
    return MapPosterior(x, matrix, check.vector("b", b, len(matrix), rows), rows)


class MapPosterior(Posterior):
    def __init__(self, x: Gaussian, B: Array, b: Array, rows: check.Labels) -> None:
        mapped = x.affine(B, b, labels=rows)
        gradient = mapped.affine(B.T, labels=x.labels)
        self.mean_gradient, self._B = gradient.mean, B.copy()
        super().__init__({"x": x, "mapped": mapped, "gradient": gradient}, 0.0)

    @property
    def joint(self) -> JointLaw:
        return JointLaw(tuple(self), self["x"].joined(self["mapped"], self["gradient"]))

    @property
    def expected_loss(self) -> float:
        mapped = self["mapped"]
        return 0.5 * float(mapped.mean @ mapped.mean + mapped.var.sum())

    @cached_property
    def cov_gradient(self) -> Array:
        return 0.5 * self._B.T @ self._B

    @property
    def factor_gradient(self) -> Array:
        """With respect to the Cholesky factor L."""
        if self["x"].rank < self["x"].size:
            raise ValueError("cov is singular, so it has no one Cholesky factor; use cov_gradient")
        return np.tril(2 * self.cov_gradient @ np.linalg.cholesky(self["x"].cov))
