"""The forward and backward passes that `kalman` derives, compiled.

A stack of matrices has one entry for each step, or a single entry for all. Factors are padded
with columns of zeros. Covariances do not depend on y, so once they stop changing they are reused.
"""

import numpy as np

from ..inputs.arrays import Array
from .rotations import compiled, settled, triangularise

type Index = np.typing.NDArray[np.int64]


@compiled
def _fill(
    M: Array, terms: Array, seen: Index, A: Array, G: Array, H: Array, E: Array, F: Array, rank: int
) -> tuple[int, bool]:
    """Write [[E, H A F, H G], [0, A F, G], [0, I, 0]]. Returns its width, and if it may be flat."""
    p, k = len(seen), len(A)
    for i in range(p + 2 * k):
        for j in range(M.shape[1]):
            M[i, j] = E[seen[i], j] if i < p and j < len(E) else 0.0
            terms[i, j] = abs(M[i, j])
    noises, shocks = _columns(E), _columns(G)
    start = triangularise(M, terms, p, p, noises, noises < len(E)) if p < len(E) else noises
    width, ranked = start + rank + shocks, start < p or shocks < k
    for i in range(k):
        for m in range(k):
            if A[i, m] != 0:
                for j in range(min(rank, m + 1)):
                    M[p + i, start + j] += A[i, m] * F[m, j]
                    if ranked:
                        terms[p + i, start + j] += abs(A[i, m] * F[m, j])
        for j in range(shocks):
            M[p + i, start + rank + j], terms[p + i, start + rank + j] = G[i, j], abs(G[i, j])
    for i in range(p):
        for j in range(start, M.shape[1]):
            terms[i, j] = 0.0
        for m in range(k):
            for j in range(start, width):
                M[i, j] += H[seen[i], m] * M[p + m, j]
                terms[i, j] += abs(H[seen[i], m]) * terms[p + m, j]
    for j in range(rank):
        M[p + k + j, start + j] = 1.0
    return width, ranked


@compiled
def _columns(factor: Array) -> int:
    for j in range(factor.shape[1], 0, -1):
        for i in range(len(factor)):
            if factor[i, j - 1] != 0:
                return j
    return 0


@compiled
def forward(
    y: Array,
    As: Array,
    Gs: Array,
    Hs: Array,
    Es: Array,
    initial_mean: Array,
    initial_factor: Array,
    means: Array,
    corrections: Array,
    slots: Index,
    factors: Array,
    links: Array,
    ranks: Index,
) -> tuple[float, int, int]:
    """Fills m and C e for each step, and F, [J N] and their widths in the step's slot.

    Returns −½ (eᵀe + log |2π S Sᵀ|) summed, the number of exact readings that earlier ones
    had already fixed, and the first step whose readings are impossible, or −1.
    """
    (n, series), k = y.shape, len(initial_mean)
    M = np.zeros((series + 2 * k, series + 2 * k))
    terms, seen, e = np.zeros(M.shape), np.zeros(series, np.int64), np.zeros(series)
    ahead, identity = np.zeros(k), np.zeros((k, k))
    for i in range(k):
        identity[i, i], ahead[i] = 1.0, initial_mean[i]
    constant = len(As) == len(Gs) == len(Hs) == len(Es) == 1
    slot, p, rank, informative, redundant = -1, 0, 0, 0, 0
    steady, total, log_det = False, 0.0, 0.0
    for t in range(n):
        count, a, h = 0, min(t, len(As)) - 1, min(t, len(Hs) - 1)
        for i in range(series):
            if not np.isnan(y[t, i]):
                steady = steady and seen[count] == i
                seen[count] = i
                count += 1
        if not (steady and count == p):
            p, before, E = count, rank, Es[min(t, len(Es) - 1)]
            A, F = (As[a], factors[slot]) if t else (identity, identity)
            G = Gs[min(t, len(Gs)) - 1] if t else initial_factor
            width, ranked = _fill(M, terms, seen[:p], A, G, Hs[h], E, F, before)
            rank = triangularise(M, terms, p + k, p + k + before, width, ranked)
            informative, log_det = 0, 0.0
            for i in range(p):
                if M[i, informative] != 0:
                    log_det += np.log(M[i, informative]) + 0.5 * np.log(2 * np.pi)
                    informative += 1
            slot, rank = slot + 1, rank - informative
            ranks[slot, 0], ranks[slot, 1] = rank, width - informative - rank
            for i in range(k):
                for j in range(k):
                    factors[slot, i, j] = M[p + i, informative + j] if j < rank else 0.0
                for j in range(2 * k):
                    links[slot, i, j] = M[p + k + i, informative + j]
            steady = constant and t > 0 and settled(factors[slot], F)
        slots[t] = slot

        for i in range(k if t else 0):
            ahead[i] = 0.0
            for j in range(k):
                ahead[i] += As[a, i, j] * means[t - 1, j]
        found = 0
        for i in range(p):
            surprise = y[t, seen[i]]
            size = abs(surprise)
            for j in range(k):
                surprise -= Hs[h, seen[i], j] * ahead[j]
                size += abs(Hs[h, seen[i], j] * ahead[j])
            for j in range(found):
                surprise -= M[i, j] * e[j]
                size += abs(M[i, j] * e[j])
            if M[i, found] != 0:
                e[found] = surprise / M[i, found]
                total -= 0.5 * e[found] ** 2
                found += 1
            elif abs(surprise) > 1e-10 * size:
                return total, redundant, t
        total, redundant = total - log_det, redundant + p - found
        for i in range(k):
            shift, correction = 0.0, 0.0
            for j in range(found):
                shift += M[p + i, j] * e[j]
                correction += M[p + k + i, j] * e[j]
            means[t, i], corrections[t, i] = ahead[i] + shift, correction
    return total, redundant, -1


@compiled
def backward(
    filtered: Array,
    corrections: Array,
    slots: Index,
    factors: Array,
    links: Array,
    ranks: Index,
    means: Array,
    variances: Array,
) -> None:
    """Fills the smoothed means, and any rows of `variances`. z has mean `centre` and factor Z."""
    n, k = filtered.shape
    centre, later, row = np.zeros(k), np.zeros(k), np.zeros(k)
    Z, old, M = np.zeros((k, k)), np.zeros((k, k)), np.zeros((k, 2 * k))
    for i in range(k):
        Z[i, i] = 1.0
    steady = False
    for t in range(n - 1, -1, -1):
        here, link = slots[t], slots[min(t + 1, n - 1)]
        rank = ranks[link, 0]
        steady = steady and here == link
        if t < n - 1:
            for i in range(k):
                total = corrections[t + 1, i]
                for j in range(rank):
                    total += links[link, i, j] * later[j]
                centre[i] = total
        if t < n - 1 and len(variances) and not steady:
            for i in range(k):
                for j in range(k):
                    M[i, j] = 0.0
                    M[i, k + j] = links[link, i, rank + j] if j < ranks[link, 1] else 0.0
                for m in range(rank):
                    for j in range(m + 1):
                        M[i, j] += links[link, i, m] * Z[m, j]
            triangularise(M, M, k, k, k + ranks[link, 1], False)
            for i in range(k):
                for j in range(k):
                    old[i, j], Z[i, j] = Z[i, j], M[i, j]
        for i in range(k):
            shift, later[i] = 0.0, centre[i]
            for j in range(i + 1):
                shift += factors[here, i, j] * centre[j]
            means[t, i] = filtered[t, i] + shift
            if not len(variances):
                continue
            if steady:
                variances[t, i] = variances[t + 1, i]
                continue
            for m in range(i + 1):
                row[m] = 0.0
                for j in range(m + 1):
                    row[j] += factors[here, i, m] * Z[m, j]
            variances[t, i] = 0.0
            for j in range(i + 1):
                variances[t, i] += row[j] ** 2
        steady = steady or (t < len(variances) - 1 and here == link and settled(Z, old))
