"""A Gaussian process's log evidence with its gradient, from one triangle alone.

With C = K + diag(noise_var) and α = C⁻¹ y:   ∂ log p(y) / ∂θ = ½ Σ (α αᵀ − C⁻¹) · ∂C/∂θ.
"""

import numpy as np
from scipy.linalg import lapack

from ..inputs.arrays import Array
from ..kernels import Kernel
from ..numerics.gp_data import SINGULAR, noisy_cholesky
from ..numerics.linalg import EPS, LOG_2PI, blocks
from .kernel_parameters import slopes


def evidence(kernel: Kernel, X: Array, y: Array, noise_var: Array) -> tuple[float, Array]:
    """The gradient is in the logs of the kernel's parameters, and last of a factor on noise_sd."""
    n, columns = len(X), np.ascontiguousarray(X.T)
    lower = noisy_cholesky(kernel, X, noise_var)
    pivots = lower.diagonal().copy()
    if (pivots**2 < 100 * n * EPS * (kernel.diag(X) + noise_var)).any():
        raise ValueError(SINGULAR)
    alpha = lapack.dpotrs(lower, y, lower=1)[0]
    inverse = lapack.dpotri(lower, lower=1, overwrite_c=1)[0].T

    gradient = []
    for rows in blocks(n, n, values=32_768):
        later = slice(rows.start, None)
        W = alpha[rows, None] * alpha[later] - inverse[rows, later]
        square = W[:, : len(W)]
        square *= np.tri(len(W)).T - 0.5 * np.eye(len(W))
        gradient.append(slopes(kernel, columns[:, rows, None], columns[:, None, later], W))
    by_noise = (alpha**2 - inverse.diagonal()) @ noise_var
    value = -0.5 * (y @ alpha + n * LOG_2PI) - np.log(pivots).sum()
    return float(value), np.append(np.sum(gradient, axis=0), by_noise)
