"""Small matrices for many groups at once. Groups run along the last axis, so the loops vectorise.

Importing this loads Numba, so it waits until first use.
"""

import numpy as np

from ..inputs.arrays import Array
from .rotations import compiled

#: Groups in a pass, so that it stays in the processor's cache.
CHUNK = 256


@compiled
def grow_identity(B: Array, C: Array, cos: Array, sin: Array) -> None:
    """C becomes the Cholesky factor of I + B Bᵀ, by rotations, which cancel nothing. B is spent."""
    q, _, n = B.shape
    for a in range(q):
        for b in range(q):
            for j in range(n):
                C[a, b, j] = 1.0 if a == b else 0.0
    for column in range(q):
        for a in range(q):
            for j in range(n):
                length = np.sqrt(C[a, a, j] ** 2 + B[a, column, j] ** 2)
                inverse = 1 / length
                cos[j], sin[j] = C[a, a, j] * inverse, B[a, column, j] * inverse
                C[a, a, j] = length
            for b in range(a + 1, q):
                for j in range(n):
                    kept, added = C[b, a, j], B[b, column, j]
                    C[b, a, j] = cos[j] * kept + sin[j] * added
                    B[b, column, j] = cos[j] * added - sin[j] * kept


@compiled
def solve_lower(C: Array, T: Array, A: Array, inverse: Array) -> None:
    """A becomes C⁻¹ T."""
    q, width, n = T.shape
    for a in range(q):
        for j in range(n):
            inverse[j] = 1 / C[a, a, j]
        for c in range(width):
            for j in range(n):
                A[a, c, j] = T[a, c, j] * inverse[j]
            for b in range(a):
                for j in range(n):
                    A[a, c, j] -= C[a, b, j] * A[b, c, j] * inverse[j]


@compiled
def pooled(
    R: Array, T: Array, within: Array, prior: Array, L: Array, noise_sd: Array
) -> tuple[Array, Array]:
    """For each L and noise sd: a Cholesky factor, and Σⱼ log |Cⱼ|.

    With Cⱼ Cⱼᵀ = I + Rⱼ L Lᵀ Rⱼᵀ / noise_sd², the factor is that of
    prior + (within + Σⱼ (Cⱼ⁻¹ Tⱼ)ᵀ (Cⱼ⁻¹ Tⱼ)) / noise_sd². R and T come in chunks of groups.
    """
    chunks, q, width, n = T.shape
    factors, log_dets = np.zeros((len(L), width, width)), np.zeros(len(L))
    B, C, A = np.empty((q, q, n)), np.empty((q, q, n)), np.empty((q, width, n))
    cos, sin = np.empty(n), np.empty(n)
    for node in range(len(L)):
        S, product = factors[node], 1.0
        for chunk in range(chunks):
            for a in range(q):
                for b in range(q):
                    for j in range(n):
                        B[a, b, j] = 0.0
                    for k in range(max(a, b), q):
                        ratio = L[node, k, b] / noise_sd[node]
                        for j in range(n):
                            B[a, b, j] += R[chunk, a, k, j] * ratio
            grow_identity(B, C, cos, sin)
            solve_lower(C, T[chunk], A, cos)
            for a in range(q):
                for j in range(n):  # a logarithm costs many products
                    product *= C[a, a, j]
                    if product > 1e100:
                        log_dets[node], product = log_dets[node] + np.log(product), 1.0
                for c in range(width):
                    for d in range(c + 1):
                        total = 0.0
                        for j in range(n):
                            total += A[a, c, j] * A[a, d, j]
                        S[c, d] += total
        log_dets[node] += np.log(product)
        for c in range(width):
            for d in range(c + 1):
                total = prior[c, d] + (within[c, d] + S[c, d]) / noise_sd[node] ** 2
                for k in range(d):
                    total -= S[c, k] * S[d, k]
                # The last pivot is a misfit, which may round to below zero.
                total = max(total, 0.0) if d == width - 1 else total
                S[c, d] = np.sqrt(total) if c == d else total / S[d, d]
    return factors, log_dets


def in_chunks(values: Array) -> Array:
    """(chunk, ..., group), filled up with groups of zeros, which add nothing."""
    chunks = -(-values.shape[-1] // CHUNK)
    padded = np.pad(values, [(0, 0), (0, 0), (0, -values.shape[-1] % chunks)])
    return np.array(np.split(padded, chunks, axis=-1), order="C")


def grown(B: Array) -> Array:
    """The Cholesky factor of I + B Bᵀ, for B shaped (q, q, ...)."""
    flat = np.array(B, order="C").reshape(*B.shape[:2], -1)
    C = np.empty(flat.shape)
    grow_identity(flat, C, np.empty(flat.shape[-1]), np.empty(flat.shape[-1]))
    return C.reshape(B.shape)


def solved(C: Array, T: Array) -> Array:
    """C⁻¹ T, for a lower-triangular C. T is broadcast over C's later axes."""
    shape = T.shape[:2] + C.shape[2:]
    flat = np.array(np.broadcast_to(T, shape), order="C").reshape(*shape[:2], -1)
    A = np.empty(flat.shape)
    solve_lower(C.reshape(*C.shape[:2], -1), flat, A, np.empty(flat.shape[-1]))
    return A.reshape(shape)
