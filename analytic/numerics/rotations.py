"""Compiled steps on small factors. Importing this loads Numba, so it waits until first use."""

import numpy as np

from ..inputs.arrays import Array
from .code_cache import cached_njit

compiled = cached_njit(error_model="numpy", fastmath={"contract", "reassoc"})

#: An entry this small, beside the terms that it was summed from, is rounding.
CANCELLED = 2.0**-45
UNDERFLOW = 1e-290


@compiled
def triangularise(M: Array, terms: Array, lead: int, rows: int, width: int, ranked: bool) -> int:
    """Rotate the columns of M[:rows, :width] until the first `lead` rows form a staircase.

    M Mᵀ is unchanged. Returns the rank of those rows. If `ranked`, they may be dependent:
    `terms` then holds the size of what each entry was summed from, and rounding is set to zero.
    Judging entry by entry keeps a small variance apart from none, beside a vague prior.
    """
    rank = 0
    for i in range(lead):
        if ranked:
            for r in range(i, lead):
                for j in range(rank, width):
                    if abs(M[r, j]) <= CANCELLED * terms[r, j]:
                        M[r, j] = 0.0
        # Reflecting about the largest entry keeps the digits of the small ones.
        top, largest = rank, 0.0
        for j in range(rank, width):
            if abs(M[i, j]) > largest:
                top, largest = j, abs(M[i, j])
        if largest < UNDERFLOW:
            for j in range(rank, width):
                M[i, j] = 0.0
            continue
        for r in range(i, rows):
            M[r, rank], M[r, top] = M[r, top], M[r, rank]
        if ranked:
            for r in range(i, lead):
                terms[r, rank], terms[r, top] = terms[r, top], terms[r, rank]
        # Unsigned indices spare the loops Python's wrap-around test.
        first, last = np.uint64(rank), np.uint64(width)
        pivot, squares = M[i, rank], 0.0
        for u in range(first, last):
            M[i, u] /= pivot
            squares += M[i, u] * M[i, u]
        length = np.sqrt(squares)
        M[i, rank] += length
        weight = 1 / (length * M[i, rank])
        for r in range(i + 1, rows):
            along = 0.0
            for u in range(first, last):
                along += M[r, u] * M[i, u]
            along *= weight
            for u in range(first, last):
                M[r, u] -= along * M[i, u]
            if pivot > 0:
                M[r, rank] = -M[r, rank]
            if ranked and r < lead:
                doubt, ceiling = 0.0, 0.0
                for u in range(first, last):
                    doubt += terms[r, u] * abs(M[i, u])
                    ceiling = max(ceiling, terms[r, u])
                for u in range(first, last):
                    added = doubt * weight * abs(M[i, u]) + abs(along) * terms[i, u] / largest
                    terms[r, u] = min(terms[r, u] + added, ceiling)
        for u in range(first, last):
            M[i, u] = 0.0
        M[i, rank] = length * largest
        rank += 1
    return rank


@compiled
def settled(new: Array, old: Array) -> bool:
    """Whether two staircase factors are equal but for rounding, their smallest steps included."""
    for i in range(new.shape[0]):
        change, size, step = 0.0, 0.0, 0.0
        for j in range(new.shape[1]):
            change, size = max(change, abs(new[i, j] - old[i, j])), max(size, abs(new[i, j]))
            if new[i, j] != 0:
                step = abs(new[i, j])
        if change > min(4e-15 * size, 1e-12 * step):
            return False
    return True
