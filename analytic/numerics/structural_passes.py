"""Compiled passes over a level, slope and season, each for many values of the sds at once.

The general filter costs k³ a step for k states. Here the transition only adds and shifts, so a
step costs k².
"""

import math

import numpy as np

from ..inputs.arrays import Array
from .rotations import compiled

type Index = np.typing.NDArray[np.int64]


@compiled
def _advance(M: Array, out: Array, trend: int) -> None:
    """out = A M. The first `trend` rows are the level and slope, and the rest are seasons."""
    k, width = M.shape
    for j in range(width):
        out[0, j] = M[0, j]
        if trend == 2:
            out[0, j], out[1, j] = M[0, j] + M[1, j], M[1, j]
        if k > trend:
            out[k - 1, j] = -M[trend, j]
    for i in range(trend + 1, k):
        for j in range(width):
            out[i - 1, j] = M[i, j]
            out[k - 1, j] -= M[i, j]


@compiled
def log_evidence(y: Array, sds: Array, trend: int, mean: Array, sd: Array) -> Array:
    """The Kalman filter's, for each row of `sds`: those of the parts' shocks, then the noise's."""
    k, found = len(mean), np.empty(len(sds))
    # P has the mean as one more column, so that one pass advances both.
    P, moved, gain = np.empty((k, k + 1)), np.empty((k, k + 1)), np.empty(k)
    for row in range(len(sds)):
        P[:] = 0.0
        for i in range(k):
            P[i, i], P[i, k] = sd[i] ** 2, mean[i]
        total, noise = 0.0, sds[row, -1] ** 2
        for value in y:
            if not math.isnan(value):
                for i in range(k):
                    gain[i] = P[0, i] + (P[trend, i] if k > trend else 0.0)
                var = gain[0] + (gain[trend] if k > trend else 0.0) + noise
                surprise = value - P[0, k] - (P[trend, k] if k > trend else 0.0)
                total -= 0.5 * (surprise**2 / var + np.log(2 * np.pi * var))
                for i in range(k):
                    share = gain[i] / var
                    for j in range(k):
                        P[i, j] -= share * gain[j]
                    P[i, k] += share * surprise
                if k == 1:  # the same, without the subtraction
                    P[0, 0] = gain[0] * noise / var
            if k > 1:
                _advance(P, moved, trend)
                for i in range(k):
                    gain[i] = moved[i, k]
                    for j in range(i):
                        moved[i, j], moved[j, i] = moved[j, i], moved[i, j]
                _advance(moved, P, trend)
                for i in range(k):
                    P[i, k] = gain[i]
            for i in range(trend):
                P[i, i] += sds[row, i] ** 2
            if k > trend:
                P[k - 1, k - 1] += sds[row, trend] ** 2
        found[row] = total
    return found


@compiled
def band_root(first: Index, rows: Array, sds: Array, size: int) -> Array:
    """The QR factorisation of banded equations, by Givens rotations.

    Equation i has the coefficients rows[i, :-1] from unknown first[i] on, the right side
    rows[i, -1] and the error sds[i]; `first` does not fall. Row j of the result is laid out alike:
    it holds R from its diagonal on, and then (Qᵀ b)[j].
    """
    width = rows.shape[1] - 1
    R, new = np.zeros((size, width + 1)), np.empty(width + 1)
    for i in range(len(rows)):
        for m in range(width + 1):
            new[m] = rows[i, m] / sds[i]
        for j in range(first[i], min(first[i] + width, size)):
            c, s = 1.0, 0.0
            if new[0] != 0:
                length = math.hypot(R[j, 0], new[0])
                c, s = R[j, 0] / length, new[0] / length
            for m in range(width + 1):
                R[j, m], new[m] = c * R[j, m] + s * new[m], c * new[m] - s * R[j, m]
            for m in range(width - 1):
                new[m] = new[m + 1]
            new[width - 1] = 0.0
    return R


@compiled
def standardise(
    x: Array, sds: Array, inverse: bool, first: Index, rows: Array, source: Index
) -> Array:
    """R x − Qᵀ b for each draw, or its inverse. Equation i has the error sds[draw, source[i]]."""
    found, size, width = np.empty(x.shape), x.shape[1], rows.shape[1] - 1
    errors = np.empty(len(rows))
    for draw in range(len(x)):
        for i in range(len(rows)):
            errors[i] = sds[draw, source[i]]
        R, path = band_root(first, rows, errors, size), found[draw] if inverse else x[draw]
        for j in range(size - 1, -1, -1):
            rest = -R[j, width]
            for m in range(1, min(width, size - j)):
                rest += R[j, m] * path[j + m]
            found[draw, j] = (x[draw, j] - rest) / R[j, 0] if inverse else R[j, 0] * path[j] + rest
    return found
