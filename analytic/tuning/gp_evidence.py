"""A Gaussian process's log evidence with its gradient, from the lower triangle alone.

With C = K + diag(noise_var) and α = C⁻¹ y:   ∂ log p(y) / ∂θ = ½ Σ (α αᵀ − C⁻¹) · ∂C/∂θ.
"""

import numpy as np
from scipy.linalg import lapack

from ..inputs.arrays import Array
from ..kernels import Kernel
from ..numerics.linalg import EPS, LOG_2PI, blocks
from .kernel_parameters import slopes


def evidence(kernel: Kernel, X: Array, y: Array, noise_var: Array) -> tuple[float, Array]:
    """The gradient is in the logs of the kernel's parameters, and last of a factor on noise_sd."""
    n, columns = len(X), np.ascontiguousarray(X.T)
    parts = [
        (rows, columns[:, rows, None], columns[:, None, : rows.stop])
        for rows in blocks(n, n, values=32_768)
    ]
    C = np.zeros((n, n))
    for rows, a, b in parts:
        C[rows, : rows.stop] = kernel.between(a, b)
    C[np.diag_indices(n)] += noise_var
    total = C.diagonal().copy()
    # Products of far smaller entries underflow, which makes the factorisation crawl.
    C[np.abs(C) < 1e-40 * total.min()] = 0
    upper, failed = lapack.dpotrf(C.T, overwrite_a=1)
    pivots = upper.diagonal().copy()
    if failed or (pivots**2 < 100 * n * EPS * total).any():
        raise ValueError("noise_sd is too small for this kernel: the covariance of y is singular")
    alpha = lapack.dpotrs(upper, y)[0]
    inverse = lapack.dpotri(upper, overwrite_c=1)[0].T

    gradient = []
    for rows, a, b in parts:
        W = alpha[rows, None] * alpha[: rows.stop] - inverse[rows, : rows.stop]
        square = W[:, rows]
        square *= np.tri(len(square)) - 0.5 * np.eye(len(square))
        gradient.append(slopes(kernel, a, b, W))
    by_noise = (alpha**2 - inverse.diagonal()) @ noise_var
    value = -0.5 * (y @ alpha + n * LOG_2PI) - np.log(pivots).sum()
    return float(value), np.append(np.sum(gradient, axis=0), by_noise)
