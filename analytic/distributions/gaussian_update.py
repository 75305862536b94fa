"""Bayes' rule for a Gaussian prior and linear observations, in square-root form."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import linalg

from ..inputs import arrays as check
from ..inputs.arrays import Array, Labels
from ..numerics.linalg import EPS, LOG_2PI, Root, least_squares, reduce_rows, row_norms, solve_lower


class Readings(NamedTuple):
    """Readings of single entries, as the arguments of `observe`."""

    H: Array
    y: Array
    noise_sd: Array

    @classmethod
    def of(cls, given: Mapping[Any, float], noise_sd: Any, size: int, labels: Labels) -> Self:
        if not hasattr(given, "items"):
            raise ValueError("given must map an index or a label to a value, such as {0: 26.0}")
        values = dict(given.items())
        seen = check.positions("given", values, size, labels)
        if isinstance(noise_sd, Mapping):
            if set(noise_sd) != set(values):
                raise ValueError("noise_sd must have the same keys as given")
            noise_sd = [noise_sd[key] for key in values]
        return cls(
            np.eye(size)[seen],
            check.vector("given", list(values.values()), len(seen)),
            check.sds("noise_sd", noise_sd, len(seen), tuple(values)),
        )


def observe(
    mean: Array, root: Root, H: Array, y: Array, noise_sd: Array, name: str
) -> tuple[Array, Root, float]:
    """The posterior's mean and root, and log p(y), for y ~ N(H x, noise_sd²)."""
    exact = noise_sd == 0
    log_evidence = 0.0
    if exact.any():
        mean, root, log_evidence = _exact(mean, root, H[exact], y[exact], name)
        H, y, noise_sd = H[~exact], y[~exact], noise_sd[~exact]
    if len(y) == 0:
        return mean, root, log_evidence
    mean, root, more = _noisy(mean, root, H, y, noise_sd)
    return mean, root, log_evidence + more


def _noisy(
    mean: Array, root: Root, H: Array, y: Array, noise_sd: Array
) -> tuple[Array, Root, float]:
    shift, after, misfit, shrinkage = fit(
        root, reduce_rows(H, y - H @ mean if mean.any() else y, 1 / noise_sd)
    )
    log_evidence = -0.5 * (misfit + shrinkage + len(y) * LOG_2PI) - np.log(noise_sd).sum()
    return mean + shift, after, float(log_evidence)


def fit(root: Root, data: Array) -> tuple[Array, Root, float, float]:
    """The prior is more rows of a least-squares problem, whose solution is the posterior mean.

    For a prior of mean zero and `data` = [A b] with unit noise: that mean, the posterior's root,
    the sum of squares at the mean, and the log of the prior's determinant over the posterior's.
    """
    A, b = data[:, :-1], np.concatenate([data[:, -1], np.zeros(root.rank)])
    if root.rank == A.shape[1]:
        # Columns stay in their own units here, which keeps the digits of badly scaled data.
        shift, after, misfit = least_squares(np.vstack([A, root.whiten(np.eye(root.rank)).T]), b)
        shrinkage = root.log_det - after.log_det
    elif root.rank:
        z, inner, misfit = least_squares(np.vstack([A @ root.factor, np.eye(root.rank)]), b)
        shift, after = root.factor @ z, Root.of_factor(root.factor @ inner.factor)
        shrinkage = -inner.log_det
    else:
        shift, after, misfit, shrinkage = np.zeros(A.shape[1]), root, float(b @ b), 0.0
    return shift, after, misfit, shrinkage


def _exact(mean: Array, root: Root, H: Array, y: Array, name: str) -> tuple[Array, Root, float]:
    """With x = mean + F z, the readings fix z along some directions and leave the others free."""
    F, sd = root.factor, row_norms(root.factor)
    A, surprise = H @ F, y - H @ mean
    readings = Root.of_factor(A, np.abs(H) @ sd)
    scores = readings.whiten(surprise[None])
    if not readings.spans(surprise[None], scores, np.abs(H) @ np.abs(mean))[0]:
        raise ValueError(
            f"{name} is impossible without noise: the values contradict each other or the prior"
        )
    k = readings.rank
    rows = readings.order[:k]
    Q, R = linalg.qr(A[rows].T, check_finite=False)
    shift = F @ (Q[:, :k] @ solve_lower(R[:k].T, surprise[rows]))
    free = F @ Q[:, k:]
    free[row_norms(free) <= 4 * len(sd) * EPS * sd] = 0
    log_evidence = -0.5 * (np.sum(scores**2) + k * LOG_2PI + readings.log_det)
    return mean + shift, Root.of_factor(free, sd), float(log_evidence)


def split(
    mean: Array, cov: Array, seen: np.ndarray, hidden: np.ndarray, y: Array
) -> tuple[Array, Root, float]:
    """Exact readings of entries. With those first, the Cholesky factor's corner is the answer."""
    order, k = np.concatenate([seen, hidden]), len(seen)
    lower = linalg.cholesky(cov[order][:, order].T, True, overwrite_a=True, check_finite=False)
    z, corner = solve_lower(lower[:k, :k], y - mean[seen]), lower[k:, k:].copy()
    log_evidence = -0.5 * (z @ z + k * LOG_2PI) - np.log(lower.diagonal()[:k]).sum()
    root = Root(corner, np.arange(len(hidden)), row_norms(corner))
    return mean[hidden] + lower[k:, :k] @ z, root, float(log_evidence)
