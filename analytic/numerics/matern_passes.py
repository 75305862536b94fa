"""The filter and smoother that `matern` derives, compiled.

`states` is (0, …, k − 1). The compiler knows a tuple's length, so it unrolls each loop over the
states and keeps the matrices in registers: a step is several times faster than that of `kalman`.
"""

from math import factorial
from typing import Any

import numpy as np
from numba import carray, njit, types
from numba.core.cgutils import alloca_once
from numba.extending import intrinsic

from ..inputs.arrays import Array
from .code_cache import cached_njit

type States = tuple[int, ...]

# The last two flags let the compiler drop products with the matrices' zeros.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "nsz", "nnan"}}
compiled, inlined = cached_njit(**_OPTIONS), njit(forceinline=True, **_OPTIONS)

_OVER_FACTORIAL = np.array([1 / factorial(j) for j in range(25)])
#: Inputs that are this τ apart are independent, far beyond double precision.
FAR = 300.0
BLOCK = 512


@intrinsic
def _local(_: Any) -> Any:
    """Room for 36 numbers on the caller's stack, unset. Only these can live in registers."""

    def allocate(context: Any, builder: Any, *_: Any) -> Any:
        return alloca_once(builder, context.get_data_type(types.float64), size=36)

    return types.CPointer(types.float64)(), allocate


@inlined
def decay_terms(states: States, taus: Array, decays: Array, tails: Array) -> None:
    """exp(−τ) and P(2k − 1, 2τ). P is the tail's share of the series for exp(2τ)."""
    top = 2 * len(states) - 1
    for t in range(len(taus)):  # free of branches, so that it takes several at a time
        u, tail = 2 * taus[t], 0.0
        for j in range(24, top - 1, -1):
            tail = tail * u + _OVER_FACTORIAL[j]
        whole = tail
        for j in range(top - 1, -1, -1):
            whole, tail = whole * u + _OVER_FACTORIAL[j], tail * u
        decays[t], tails[t] = np.sqrt(1 / whole), tail / whole
    for t in range(len(taus)):
        if taus[t] > 1:
            head = 0.0
            for j in range(top - 1, -1, -1):
                head = head * 2 * taus[t] + _OVER_FACTORIAL[j]
            decays[t] = np.exp(-taus[t]) if taus[t] < FAR else 0.0
            tails[t] = 1 - decays[t] ** 2 * head


@inlined
def move(
    states: States, tau: float, decay: float, tail: float, S: Array, A: Array, Q: Array
) -> None:
    """Fills Q, and the diagonals of A, for one gap."""
    k, share = len(states), carray(_local(), 5)
    A[0], term = decay, decay**2
    for j in range(1, k):
        A[j] = A[j - 1] * tau * (1 / j)
    for j in range(1, 2 * k - 1):
        share[j - 1] = term = term * tau * (2 / j)
    share[2 * k - 2] = tail
    for j in range(2 * k - 3, -1, -1):
        share[j] += share[j + 1]
    for i in range(k):
        for j in range(k):
            Q[i, j] = S[i, j] * share[2 * k - 2 - i - j]


@inlined
def _weigh(states: States, M: Array, i: int, D: Array, Q: Array, weighted: Array) -> None:
    """Row i of M, times the covariance of (z, w)."""
    k = len(states)
    for j in range(k):
        weighted[j], weighted[k + j] = D[j] * M[i, j], 0.0
        for c in range(k):
            weighted[k + j] += Q[j, c] * M[i, k + c]


@inlined
def _dot(states: States, M: Array, i: int, weighted: Array) -> float:
    total = 0.0
    for j in range(2 * len(states)):
        total += M[i, j] * weighted[j]
    return total


@inlined
def _sweep(states: States, M: Array, i: int, D: Array, Q: Array, L: Array) -> float:
    """Take row i, which is z′ᵢ, out of the later rows. L takes the multiples. Returns D′ᵢ."""
    k, weighted = len(states), carray(_local(), 6)
    _weigh(states, M, i, D, Q, weighted)
    variance = _dot(states, M, i, weighted)
    over = 1 / max(variance, 1e-300)
    for r in range(i + 1, 2 * k):
        L[r, i] = _dot(states, M, r, weighted) * over
        for j in range(2 * k):
            M[r, j] -= L[r, i] * M[i, j]
    return variance


@inlined
def _stack(states: States, A: Array, L: Array, M: Array) -> None:
    """The matrix that Gram-Schmidt works on."""
    k = len(states)
    for i in range(k):
        for j in range(k):
            M[i, j], M[i, k + j], M[k + i, j], M[k + i, k + j] = 0.0, i == j, i == j, 0.0
            for c in range(k):
                if c >= max(i, j):
                    M[i, j] += A[c - i] * (L[c, j] if c > j else 1.0)


@compiled
def forward(
    states: States,
    x: Array,
    y: Array,
    noise_var: Array,
    rate: float,
    S: Array,
    means: Array,
    shifts: Array,
    Js: Array,
    Ns: Array,
    columns: Array,
    filtered: Array,
) -> float:
    """The log evidence. An infinite noise_var marks an input that has no reading.

    Outputs without rows are skipped. For each step they take the filtered mean of f, the shift in
    z₀, and J and N back to the step before. One more N is the covariance of the last z.

    Each of `columns` is filtered too, as if it were y. `filtered` takes their scaled surprises, or
    with room for Js, their shifts and their means.
    """
    k = len(states)
    m, D, A = carray(_local(), 3), carray(_local(), 3), carray(_local(), 3)
    # Under the rows of L stand those of J.
    L, Q, M = carray(_local(), (6, 3)), carray(_local(), (3, 3)), carray(_local(), (6, 6))
    weighted = carray(_local(), 6)
    for i in range(k):
        m[i], D[i] = 0.0, 0.0
        for j in range(k):
            L[i, j] = 0.0
    taus, decays, tails = np.full(BLOCK, FAR), np.empty(BLOCK), np.empty(BLOCK)
    squares, log_det, product, count = 0.0, 0.0, 1.0, 0
    others = np.zeros((3, columns.shape[1]))
    for t in range(len(x)):
        b = t % BLOCK
        if b == 0:
            size = min(BLOCK, len(x) - t)
            for s in range(max(t, 1), t + size):
                taus[s - t] = min(rate * (x[s] - x[s - 1]), FAR)
            decay_terms(states, taus[:size], decays, tails)
        move(states, taus[b], decays[b], tails[b], S, A, Q)
        _stack(states, A, L, M)
        for i in range(k):
            ahead = 0.0
            for j in range(k):
                if j >= i:
                    ahead += A[j - i] * m[j]
            m[i] = ahead
        D0 = _sweep(states, M, 0, D, Q, L)
        D1 = _sweep(states, M, 1, D, Q, L) if k > 1 else 0.0
        D2 = _sweep(states, M, 2, D, Q, L) if k > 2 else 0.0
        if len(Ns):
            for i in range(k):
                _weigh(states, M, k + i, D, Q, weighted)
                for j in range(k):
                    Ns[t, i, j] = _dot(states, M, k + j, weighted)
        D[0], D[1], D[2], shift, over = D0, D1, D2, 0.0, 0.0

        if noise_var[t] < np.inf:
            spread, surprise = D0 + noise_var[t], y[t] - m[0]
            if spread < 1e-290:
                return -np.inf
            over = 1 / spread
            left = noise_var[t] * over
            shift, D[0] = D0 * over * surprise, D0 * left
            m[0] = y[t] - left * surprise if left < 1e-3 else m[0] + shift
            for i in range(1, k):
                m[i] += L[i, 0] * shift
            squares, count = squares + surprise * over * surprise, count + 1
            if 1e-150 < product * spread < 1e150:  # one logarithm for many steps
                product *= spread
            else:
                log_det, product = log_det + np.log(product) + np.log(spread), 1.0
        if len(columns):
            A0, A1, A2 = A[0], A[1] if k > 1 else 0.0, A[2] if k > 2 else 0.0
            L1, L2 = L[1, 0] if k > 1 else 0.0, L[2, 0] if k > 2 else 0.0
            gain, scale = D0 * over, D0 * over if len(Js) else np.sqrt(over)
            for c in range(columns.shape[1]):
                ahead = A0 * others[0, c] + A1 * others[1, c] + A2 * others[2, c]
                gap = columns[t, c] - ahead
                others[0, c], filtered[0, t, c] = ahead + gain * gap, scale * gap
                others[1, c] = A0 * others[1, c] + A1 * others[2, c] + L1 * gain * gap
                others[2, c] = A0 * others[2, c] + L2 * gain * gap
            for c in range(columns.shape[1] if len(Js) else 0):
                filtered[1, t, c] = others[0, c]
        if len(Js):
            means[t], shifts[t] = m[0], shift
            for i in range(k):
                for j in range(k):
                    Js[t, i, j] = L[k + i, j]
    if len(Ns):
        for i in range(k):
            for j in range(k):
                Ns[len(x), i, j] = D[i] if i == j else 0.0
    return -0.5 * (squares + log_det + np.log(product) + count * np.log(2 * np.pi))


@compiled
def smooth_means(states: States, shifts: Array, Js: Array, means: Array) -> None:
    """Adds to the filtered means of f what the later readings say of z₀."""
    k, centre, later = len(states), carray(_local(), 3), carray(_local(), 3)
    for i in range(k):
        centre[i] = 0.0
    for t in range(len(means) - 1, 0, -1):
        for i in range(k):
            later[i] = centre[i]
        later[0] += shifts[t]
        for i in range(k):
            centre[i] = 0.0
            for j in range(k):
                centre[i] += Js[t, i, j] * later[j]
        means[t - 1] += centre[0]


@inlined
def _product(states: States, a: Array, b: Array, out: Array) -> None:
    for i in range(len(states)):
        for j in range(len(states)):
            out[i, j] = 0.0
            for c in range(len(states)):
                out[i, j] += a[i, c] * b[c, j]


@compiled
def smooth_spreads(states: States, Js: Array, Ns: Array) -> None:
    """Turns Ns[t + 1] into the covariance of step t's z, given every reading."""
    k, half = len(states), carray(_local(), (3, 3))
    for t in range(len(Js) - 1, 0, -1):
        _product(states, Js[t], Ns[t + 1], half)
        for i in range(k):
            for j in range(k):
                for c in range(k):
                    Ns[t, i, j] += half[i, c] * Js[t, j, c]


@compiled
def covariances(states: States, Js: Array, Zs: Array, steps: Array) -> Array:
    """Of f at the increasing `steps`. For s < t, cov(zₛ, zₜ) = Jₛ₊₁ ⋯ Jₜ Zₜ."""
    k, size = len(states), len(steps)
    cov, columns = np.empty((size, size)), np.empty((size, k))
    carry, longer, column = np.empty((k, k)), np.empty((k, k)), np.empty(k)
    for a in range(size - 1, -1, -1):
        carry[:] = np.eye(k)
        for t in range(steps[min(a + 1, size - 1)], steps[a], -1):
            _product(states, Js[t], carry, longer)
            for i in range(k):
                for j in range(k):  # what has decayed is dropped before it underflows and crawls
                    carry[i, j] = longer[i, j] if abs(longer[i, j]) > 1e-200 else 0.0
        for i in range(k):
            columns[a, i] = Zs[steps[a], i, 0]
        for b in range(a, size):
            for i in range(k):
                column[i] = 0.0
                for j in range(k):
                    column[i] += carry[i, j] * columns[b, j]
            for i in range(k if b > a else 0):
                columns[b, i] = column[i]
            cov[a, b] = cov[b, a] = columns[b, 0]
    return cov
