"""The passes of `covariance_filter`, compiled. A step's readings are taken in one at a time.

P holds the states' covariance, then their mean, then other means, which are filtered as if every
reading were zero. A is given as the `rows`, `columns` and `values` of its entries, row by row.
"""

import math

import numpy as np

from ..inputs.arrays import Array
from .rotations import compiled

type Index = np.typing.NDArray[np.uint64]


@compiled
def _product(
    rows: Index, columns: Index, values: Array, M: Array, out: Array, first: int, last: int
) -> None:
    """out = A M, in some of the columns."""
    begin, end = np.uint64(first), np.uint64(last)
    for e in range(len(rows)):
        i, source, value = rows[e], columns[e], values[e]
        if e and rows[e - 1] == i:
            for j in range(begin, end):
                out[i, j] += value * M[source, j]
        else:
            for j in range(begin, end):
                out[i, j] = value * M[source, j]


@compiled
def _move(
    rows: Index, columns: Index, values: Array, P: Array, out: Array, first: int, last: int
) -> None:
    """out = A P, and its square part times Aᵀ too, unless `first` is past that. P is spoilt."""
    k = len(P)
    _product(rows, columns, values, P, out, first, last)
    if first == 0:
        for i in range(k):
            for j in range(k):
                P[i, j] = out[j, i]
        _product(rows, columns, values, P, out, 0, k)


@compiled
def _flush(P: Array, tiny: float) -> int:
    """Zeroes the other means that have died out, before they underflow and crawl.

    Returns how many columns are still in use.
    """
    k, used = len(P), len(P) + 1
    for i in range(k):
        for j in range(k + 1, P.shape[1]):
            if abs(P[i, j]) > tiny:
                used = P.shape[1]
            else:
                P[i, j] = 0.0
    return used


@compiled
def forward(
    y: Array,
    rows: Index,
    columns: Index,
    values: Array,
    Q: Array,
    H: Array,
    noise: Array,
    P: Array,
    kept: Array,
    moments: Array,
    gains: Array,
    spread: Array,
) -> tuple[float, Array]:
    """Returns the largest ratio of the terms in a reading's variance to its noise, and the last P.

    `kept`, if it has rows, takes each step's P before its readings. `spread` takes each reading's
    variance, and `gains` the last columns of h P, with the reading taken off the mean.
    `moments`, if it has rows, takes the means and the variances of the states after the step's
    readings, and of those readings before.
    """
    k, width = P.shape
    g, spare, used, loss = np.zeros(width), np.zeros(P.shape), width, 0.0
    tiny, skipped = 1e-60 * np.abs(P[:, k + 1 :]).sum(), width - gains.shape[2]
    for t in range(len(y)):
        if t:
            _move(rows, columns, values, P, spare, 0, used)
            P, spare = spare, P
            for i in range(k):
                for j in range(k if Q[i, i] else 0):
                    P[i, j] += Q[i, j]
        if t % 64 == 63 and used > k + 1:
            used = _flush(P, tiny)
            spare[:] = 0.0
        for i in range(k if len(kept) else 0):
            for j in range(width):
                kept[t, i, j] = P[i, j]
        for s in range(y.shape[1] if len(moments) else 0):
            row, mean, spreading = min(t, len(H) - 1), 0.0, noise[s]
            for i in range(k):
                mean += H[row, s, i] * P[i, k]
                for j in range(k if H[row, s, i] else 0):
                    spreading += H[row, s, i] * P[i, j] * H[row, s, j]
            moments[t, 0, k + s], moments[t, 1, k + s] = mean, spreading
        for s in range(y.shape[1]):
            if math.isnan(y[t, s]):
                continue
            h = H[min(t, len(H) - 1), s]
            var, size = noise[s], 0.0
            g[:] = 0.0
            for i in range(k):
                own = h[i]
                if own != 0:
                    size += own * own * P[i, i]
                    for j in range(used):
                        g[j] += own * P[i, j]
            for i in range(k):
                var += h[i] * g[i]
            g[k] -= y[t, s]
            loss, spread[t, s], over = max(loss, size / noise[s]), var, 1 / var
            for j in range(gains.shape[2]):
                gains[t, s, j] = g[np.uint64(skipped + j)]
            for i in range(k):
                share = g[i] * over
                for j in range(used):
                    P[i, j] -= share * g[j]
        for i in range(k if len(moments) else 0):
            moments[t, 0, i], moments[t, 1, i] = P[i, k], P[i, i]
    return loss if np.abs(P).sum() < 1e150 else np.inf, P


@compiled
def backward(
    rows: Index,
    columns: Index,
    values: Array,
    H: Array,
    kept: Array,
    gains: Array,
    spread: Array,
    T: Array,
    spreads: bool,
) -> tuple[Array, Array, Array]:
    """The smoothed means; with `spreads`, the variances too, and those before smoothing.

    The entries are those of Aᵀ. With B = [N | r] as in Durbin and Koopman, a state's variance is
    P − P N P and its mean m + P r. The other means, times T, add their squares to the variance.
    """
    n, k, width = kept.shape
    B, spare, u = np.zeros((k, width)), np.zeros((k, width)), np.zeros(width)
    square, told, first = np.empty((k, k)), np.empty((k, width)), 0 if spreads else k
    begin, end = np.uint64(first), np.uint64(width if spreads else k + 1)
    others, loads = np.empty((k, k)), np.empty((k, k))
    means, found, before = np.empty((n, k)), np.empty((n, k)), np.empty((n, k))
    for t in range(n - 1, -1, -1):
        _move(rows, columns, values, B, spare, first, np.int64(end))
        B, spare = spare, B
        for s in range(gains.shape[1] - 1, -1, -1):
            if spread[t, s] == np.inf:
                continue
            h, g, over = H[min(t, len(H) - 1), s], gains[t, s], 1 / spread[t, s]
            for j in range(begin, end):
                u[j] = g[j] * over if j >= k else 0.0
            for i in range(k):
                share = g[i] * over
                for j in range(begin, end):
                    u[j] += share * B[i, j]
            own = over
            for i in range(k if spreads else 0):
                own += u[i] * g[i] * over
            for i in range(k):
                if h[i]:
                    for j in range(begin, end):
                        B[i, j] -= h[i] * u[j]
                    for j in range(k if spreads else 0):
                        B[j, i] += h[i] * (own * h[j] - u[j])
        for j in range(k):
            u[j] = B[j, k]
        for i in range(k):
            total = kept[t, i, k]
            for j in range(k):
                total += kept[t, i, j] * u[j]
            means[t, i] = total
        if spreads:
            for i in range(k):
                for j in range(k):
                    square[i, j] = kept[t, i, j]
            np.dot(square, B, told)
            for i in range(k):
                for j in range(k):
                    others[i, j] = kept[t, i, j + k + 1] + told[i, j + k + 1]
            np.dot(others, T, loads)
            for i in range(k):
                total = square[i, i]
                for j in range(k):
                    total += loads[i, j] ** 2 - told[i, j] * square[i, j]
                found[t, i], before[t, i] = total, square[i, i]
    return means, found, before
