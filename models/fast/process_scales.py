"""The scales of a Gaussian process with an unknown trend, with the function summed out.

    scale ~ LogNormal(log median, log_sd),  unless it is known
    y     ~ an equal mixture of MvNormal(0, K + noise + Φ Φᵀ), with a Φ for each trend

`scales` holds the noise sd, the amplitude and each column's length scale; with a period, also the
cycle's sd, decay and smoothness, and perhaps the sd of a sum of RBFs, which `wander` lists as a
length scale and a share of that sd. The noise's variance has a jitter of 1e-10 (1 + amplitude²).
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..inputs.arrays import Array


def add_scales(
    X: Array,
    y: Array,
    scales: Mapping[str, tuple[float, float] | float],
    kernel: str,
    period: float | None,
    trend_sds: Sequence[float],
    wander: Sequence[tuple[float, float]],
) -> None:
    """To the open model. A scale is a number, or its prior's median and log sd."""
    values: list[Any] = [
        pm.LogNormal(name, np.log(prior[0]), prior[1]) if isinstance(prior, tuple) else prior
        for name, prior in scales.items()
    ]
    noise_sd, amplitude, *rest = values
    gaps = [column[:, None] - column for column in X.T]
    if len(gaps) == 1:
        r = np.abs(gaps[0]) / rest[0]
    else:  # the root has no gradient at zero
        r = pt.sqrt(sum(gap**2 / ls**2 for gap, ls in zip(gaps, rest, strict=False)) + 1e-40)
    R = {
        "rbf": pt.exp(-(r**2) / 2),
        "matern12": pt.exp(-r),
        "matern32": (1 + 3**0.5 * r) * pt.exp(-(3**0.5) * r),
        "matern52": (1 + 5**0.5 * r + 5 * r**2 / 3) * pt.exp(-(5**0.5) * r),
    }[kernel]
    cov = amplitude**2 * R + (noise_sd**2 + 1e-10 * (1 + amplitude**2)) * np.eye(len(y))
    if period:
        sd, decay, smoothness = rest[1:4]
        waves = np.sin(np.pi * gaps[0] / period) ** 2
        cov += sd**2 * pt.exp(-(gaps[0] ** 2) / (2 * decay**2) - 2 * waves / smoothness**2)
        for sd in rest[4:]:
            cov += sd**2 * sum(
                share**2 * np.exp(-((gaps[0] / ls) ** 2) / 2) for ls, share in wander
            )
    # The trends share one factorisation, which is where the time goes, by Woodbury's identity.
    L = pt.linalg.cholesky(cov)
    terms = [sd * (X**k if k else np.ones((len(y), 1))) for k, sd in enumerate(trend_sds)]
    white = pt.linalg.solve_triangular(L, np.column_stack([y, *terms]), lower=True)
    z, A, trend = white[:, 0], white[:, 1:], 0.0
    if terms:
        ends = np.cumsum([term.shape[1] for term in terms])
        R = pt.linalg.cholesky(np.eye(ends[-1]) + A.T @ A)
        u = pt.linalg.solve_triangular(R, A.T @ z, lower=True)
        included = 1.0 * (np.arange(ends[-1]) < ends[:, None])
        trend = pt.logsumexp(included @ (u**2 / 2 - pt.log(pt.diag(R)))) - np.log(len(ends))
    given = -(z @ z + len(y) * np.log(2 * np.pi)) / 2 - pt.log(pt.diag(L)).sum()
    pm.Potential("readings", given + trend)
