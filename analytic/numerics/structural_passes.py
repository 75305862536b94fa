"""Compiled passes over a level, slope and season.

The general filter costs k³ a step for k states. Here the transition only adds, so a step costs k².
The first `trend` states are the level and the slope. The others are a ring of seasons: that of step
t is in place t mod their number, and the one new season of each step overwrites it.
"""

import math

import numpy as np

from ..inputs.arrays import Array
from .linalg import LOG_2PI
from .rotations import compiled

type Index = np.typing.NDArray[np.int64]


@compiled
def forward(y: Array, sds: Array, trend: int, P: Array, kept: Array) -> float:
    """The Kalman filter's log evidence. `sds` are those of the parts' shocks, then the noise's.

    P holds the first state's covariance, then its mean, then any other means, which are filtered
    as if every reading were zero. For the last len(kept) steps, `kept` gets the parts' rows of P
    before the reading.
    """
    (k, width), noise, total = P.shape, sds[-1] ** 2, 0.0
    g, now, skipped, seasonal = np.empty(width), trend, len(y) - len(kept), k > trend
    for t in range(len(y)):
        if t >= skipped:
            for part in range(kept.shape[1]):
                for j in range(width):
                    kept[t - skipped, part, j] = P[part if part < trend else now, j]
        if not math.isnan(y[t]):
            for j in range(width):
                g[j] = P[0, j] + (P[now, j] if seasonal else 0.0)
            g[k] -= y[t]
            var = g[0] + (g[now] if seasonal else 0.0) + noise
            inverse = 1 / np.sqrt(var)
            for j in range(width):
                g[j] *= inverse
            total += np.log(inverse) - 0.5 * (g[k] ** 2 + LOG_2PI)
            for i in range(k):
                share = g[i]
                for j in range(width):
                    P[i, j] -= share * g[j]
            if not seasonal:  # the same, without the subtraction
                for j in range(k):
                    P[0, j] = P[j, 0] = g[j] * noise * inverse
        if trend == 2:
            for j in range(width):
                P[0, j] += P[1, j]
            for i in range(k):
                P[i, 0] += P[i, 1]
        for i in range(trend):
            P[i, i] += sds[i] ** 2
        if seasonal:
            for j in range(width):
                g[j] = 0.0
            for i in range(trend, k):
                for j in range(width):
                    g[j] -= P[i, j]
            own = sds[trend] ** 2
            for i in range(trend, k):
                own -= g[i]
            g[now] = own
            for j in range(width):
                P[now, j] = g[j]
            for i in range(k):
                P[i, now] = g[i]
            now = now + 1 if now + 1 < k else trend
    return total


@compiled
def log_evidence(y: Array, sds: Array, trend: int, start: Array) -> Array:
    """For each row of `sds`, from P = `start`."""
    found, nothing = np.empty(len(sds)), np.empty((0, 0, 0))
    for row in range(len(sds)):
        found[row] = forward(y, sds[row], trend, start.copy(), nothing)
    return found


@compiled
def side_by_side(y: Array, sds: Array, trend: int, start: Array) -> Array:
    """The same, with the rows of `sds` along the last axis of every array.

    A few states leave the processor's vector units idle, and many filters at once fill them.
    P holds one triangle, P[i, j] for j ≥ i, and the mean in P[i, k].
    """
    k, size, variances = len(start), len(sds), np.ascontiguousarray(sds.T) ** 2
    P, g, noise = np.empty((k, k + 1, size)), np.empty((k + 1, size)), variances[-1]
    over, product, total = np.empty(size), np.ones(size), np.zeros(size)
    for i in range(k):
        for j in range(k + 1):
            P[i, j] = start[i, j]
    now, seasonal = trend, k > trend
    for t in range(len(y)):
        if not math.isnan(y[t]):
            for j in range(k + 1):
                a, b, shift = min(j, now), max(j, now), y[t] if j == k else 0.0
                for r in range(size):
                    g[j, r] = P[0, j, r] + (P[a, b, r] if seasonal else 0.0) - shift
            extreme = False
            for r in range(size):
                var = g[0, r] + (g[now, r] if seasonal else 0.0) + noise[r]
                over[r], product[r] = 1 / var, product[r] * var
                total[r] += g[k, r] ** 2 * over[r] + (LOG_2PI if var > 0 else np.nan)
                extreme |= (product[r] < 1e-100) | (product[r] > 1e100)
            if extreme:  # one logarithm for many steps
                for r in range(size):
                    total[r], product[r] = total[r] + np.log(product[r]), 1.0
            for i in range(k):
                for j in range(i, k + 1):
                    for r in range(size):
                        P[i, j, r] -= g[i, r] * over[r] * g[j, r]
            for j in range(0 if seasonal else k):  # the same, without the subtraction
                for r in range(size):
                    P[0, j, r] = g[j, r] * noise[r] * over[r]
        if trend == 2:
            for r in range(size):
                P[0, 0, r] += 2 * P[0, 1, r] + P[1, 1, r]
            for j in range(1, k + 1):
                for r in range(size):
                    P[0, j, r] += P[1, j, r]
        for i in range(trend):
            for r in range(size):
                P[i, i, r] += variances[i, r]
        if seasonal:
            for j in range(k + 1):
                for r in range(size):
                    g[j, r] = 0.0
                for i in range(trend, k):
                    a, b = min(i, j), max(i, j)
                    for r in range(size):
                        g[j, r] -= P[a, b, r]
            for j in range(k + 1):
                a, b = min(j, now), max(j, now)
                for r in range(size):
                    P[a, b, r] = variances[trend, r] if j == now else g[j, r]
            for i in range(trend, k):
                for r in range(size):
                    P[now, now, r] -= g[i, r]
            now = now + 1 if now + 1 < k else trend
    for r in range(size):
        total[r] = -0.5 * (total[r] + np.log(product[r]))
    return total


@compiled
def backward(y: Array, noise: float, trend: int, k: int, kept: Array) -> Array:
    """The parts' smoothed variances, by de Jong's recursion. The means in `kept` are smoothed too.

    With B = [N | r] as in Durbin and Koopman, a state's variance is P − P N P and its mean m + P r.
    """
    (n, parts, width), seasonal = kept.shape, k > trend
    B, g, u = np.zeros((k, width)), np.empty(width), np.empty(width)
    found = np.empty((n, parts))
    for t in range(n - 1, -1, -1):
        now = trend + t % (k - trend) if seasonal else 0
        if seasonal:
            for j in range(width):
                u[j], B[now, j] = B[now, j], 0.0
            for i in range(trend, k):
                for j in range(width):
                    B[i, j] -= u[j]
            for i in range(k):
                last, B[i, now] = B[i, now], 0.0
                for j in range(trend, k):
                    B[i, j] -= last
        if trend == 2:
            for j in range(width):
                B[1, j] += B[0, j]
            for i in range(k):
                B[i, 1] += B[i, 0]
        if not math.isnan(y[t]):
            for j in range(width):
                g[j] = kept[t, 0, j] + (kept[t, trend, j] if seasonal else 0.0)
            g[k] -= y[t]
            var = g[0] + (g[now] if seasonal else 0.0) + noise
            for j in range(width):
                g[j] /= var
                u[j] = g[j] if j >= k else 0.0
            for i in range(k):
                share = g[i]
                for j in range(width):
                    u[j] += share * B[i, j]
            for j in range(width):
                B[0, j] -= u[j]
                if seasonal:
                    B[now, j] -= u[j]
            for i in range(k):
                drop = -1 / var if i in (0, now) else 0.0
                for j in range(k):
                    drop += B[i, j] * g[j]
                B[i, 0] -= drop
                if seasonal:
                    B[i, now] -= drop
        for part in range(parts):
            for j in range(width):
                u[j] = 0.0
            for i in range(k):
                share = kept[t, part, i]
                for j in range(width):
                    u[j] += share * B[i, j]
            var = kept[t, part, part if part < trend else now]
            for j in range(k):
                var -= u[j] * kept[t, part, j]
            found[t, part] = max(var, 0.0)
            for j in range(k, width):
                kept[t, part, j] += u[j]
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
