"""Gaussian priors and likelihoods for the cases where the plain PyMC ones fail or crawl."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..evidence import normalised
from ..inputs.arrays import Array

EPS = np.finfo(float).eps


def square_root(cov: Array) -> Array:
    """F with F Fᵀ = cov, and a column for each direction whose variance is more than rounding."""
    sd = np.sqrt(np.diag(cov).clip(0))
    values, vectors = np.linalg.eigh(cov / np.maximum(np.outer(sd, sd), 1e-300))
    keep = values > max(2 * len(cov) ** 0.5 * EPS * values[-1], -2 * values[0])
    return sd[:, None] * vectors[:, keep] * np.sqrt(values[keep])


def is_singular(cov: Array) -> bool:
    return square_root(cov).shape[1] < len(cov)


def non_centred(mean: Array, root: Array, H: Array, y: Array, noise_sd: Array, name: str) -> Any:
    """x = mean + root · z with z ~ N(0, I), observed as y ~ N(H x, noise_sd²).

    A singular prior has no density in x, and a reading without noise has none in y. In z, the
    first is no trouble and the second is a constraint.
    """
    A, b, exact = H @ root, y - H @ mean, noise_sd == 0
    z = standard_normal_where(A[exact], b[exact], np.abs(y[exact]), name)
    row_by_row(name, A[~exact], z, y[~exact], noise_sd[~exact], (H @ mean)[~exact])
    # An entry that the constraint alone fixes is set outright, or it would quiver with rounding.
    unit = np.maximum(np.linalg.norm(A[exact], axis=1), 1e-300)
    mix = np.linalg.lstsq(A[exact].T / unit, root.T)[0].T / unit * A[exact].any(axis=1)
    fixed = np.linalg.norm(root - mix @ A[exact], axis=1) <= 1e-13 * np.linalg.norm(root, axis=1)
    return mean + fixed * (mix @ b[exact]) + pt.dot(root * ~fixed[:, None], z)


def standard_normal_where(A: Array, b: Array, size_of_b: Array, name: str) -> Any:
    """z ~ N(0, I) with A z = b plugged in: some entries of z are solved for, the rest sampled."""
    solved = _independent_columns(A)
    free = [k for k in range(A.shape[1]) if k not in solved]
    if not free:
        raise ValueError(f"the prior and {name} fix every value, so nothing is left to sample")
    z_free = pm.Normal("z", shape=len(free))
    unit = np.maximum(np.linalg.norm(A, axis=1), 1e-300)[:, None]
    rhs = np.column_stack([b, A[:, free]])
    terms = np.linalg.lstsq(A[:, solved] / unit, rhs * A.any(axis=1)[:, None] / unit)[0]
    if (np.abs(A[:, solved] @ terms[:, 0] - b) > 1e-6 * unit[:, 0] + 1e-13 * size_of_b).any():
        raise ValueError(f"{name} is impossible unless noise_sd is larger")
    if not solved:
        return z_free
    z_solved = terms[:, 0] - pt.dot(terms[:, 1:], z_free)
    log_jacobian = -np.log(np.abs(np.diag(np.linalg.qr(A[:, solved], mode="r")))).sum()
    log_density = pm.logp(pm.Normal.dist(), z_solved).sum() + log_jacobian
    normalised(pm.Potential(f"exact_{name}", log_density))
    return pt.concatenate([z_solved, z_free])[np.argsort(solved + free)]


def _independent_columns(A: Array) -> list[int]:
    """Gram-Schmidt, taking the longest remaining column each time."""
    rest = A / np.maximum(np.linalg.norm(A, axis=1, keepdims=True), 1e-300)
    chosen: list[int] = []
    while len(chosen) < min(A.shape) and (lengths := np.linalg.norm(rest, axis=0)).max() > 1e-9:
        chosen.append(int(lengths.argmax()))
        direction = rest[:, chosen[-1]] / lengths.max()
        rest = rest - np.outer(direction, direction @ rest)
    return chosen


def row_by_row(name: str, A: Array, x: Any, y: Array, noise_sd: Any, offset: Any = 0.0) -> None:
    """y ~ N(offset + A x, noise_sd²)."""
    if len(y):
        pm.Normal(name, offset + pt.dot(A, x), noise_sd, observed=y)


def reduced(
    name: str, A: Array, x: Any, y: Array, noise_sd: Any, offset: Any = 0.0, unit: Any = 1.0
) -> None:
    """The same density, at a cost for each draw that does not grow with the rows.

    Rotating the rows leaves the likelihood as it is, and after a QR rotation only the first few
    are not zero. Those are not the user's rows, so they are a potential, which nothing can score
    or predict by mistake. A random `unit` multiplies every sd.
    """
    (n, width), residual = A.shape, y - offset
    sd, R = np.broadcast_to(noise_sd, n), np.zeros((1, width + 1))
    for start in range(0, n, step := 4096 + width):
        rows = slice(start, start + step)
        block = np.column_stack([A[rows], residual[rows]]) / sd[rows, None]
        R = np.linalg.qr(np.vstack([block, R]), mode="r")
    # Each entry is only as exact as its column is long. Written so, a check can see that rounding.
    lengths = np.linalg.norm(R, axis=0)
    factor = pt.as_tensor(R + lengths) - lengths / 3 - 2 * lengths / 3
    errors = (factor[:width, -1] - pt.dot(factor[:width, :-1], x)) / unit
    normalised(pm.Potential(name, -(errors**2) / 2))
    rest_of_rows(name, (factor[width:, -1] ** 2).sum(), sd, unit)


def rest_of_rows(name: str, squares: Any, noise_sd: Array, unit: Any = 1.0) -> None:
    """The squares that no weight can change, and every row's normalising constant."""
    constant = np.log(noise_sd * np.sqrt(2 * np.pi)).sum()
    log_density = -squares / (2 * unit**2) - np.float64(len(noise_sd)) * np.log(unit) - constant
    normalised(pm.Potential(f"{name}_rest", pt.as_tensor(log_density)))
