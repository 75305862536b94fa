"""The filter and smoother of `additive`, compiled.

Over a gap, each state decays at the rate of the term that is its `owner`, and then takes in the
later states of its chain. A row of `shears` is (state, later state, place in the step's `moves`).
For each term, `moves` holds exp(−τ), τ and τ² / 2.

With P the states' covariance before a reading and h its features, `gains` holds P h, and `overs`
one over the reading's variance, which is zero if there is none.

`width` has one entry more than there are states, so that the compiler knows their number and
unrolls the loops. With one entry alone, the same code serves any number.
"""

import numpy as np
from numba import njit

from ..inputs.arrays import Array
from .code_cache import cached_njit
from .matern_passes import BLOCK, FAR, decay_terms, move

type Index = np.typing.NDArray[np.uint64]

_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
compiled, inlined = cached_njit(**_OPTIONS), njit(forceinline=True, **_OPTIONS)


@inlined
def _block(states: tuple, taus: Array, S: Array, j: int, moves: Array, Q: Array) -> None:
    """Term j's moves and shocks, for a run of gaps."""
    decays, tails, A = np.empty(len(taus)), np.empty(len(taus)), np.empty(3)
    decay_terms(states, taus, decays, tails)
    for t in range(len(taus)):
        move(states, taus[t], decays[t], tails[t], S, A, Q[t, j])
        moves[t, 3 * j], moves[t, 3 * j + 1] = decays[t], taus[t]
        moves[t, 3 * j + 2] = taus[t] ** 2 / 2


@compiled
def _moves(
    x: Array, start: int, orders: Index, rates: Array, S: Array, moves: Array, Q: Array
) -> None:
    """For the gaps before x[start:]. The first input of all is far from any before it."""
    taus = np.full(min(BLOCK, len(x) - start), FAR)
    for j in range(len(orders)):
        for t in range(0 if start else 1, len(taus)):
            taus[t] = min(rates[j] * (x[start + t] - x[start + t - 1]), FAR)
        if orders[j] == 1:
            _block((0,), taus, S[j], j, moves, Q)
        elif orders[j] == 2:
            _block((0, 1), taus, S[j], j, moves, Q)
        else:
            _block((0, 1, 2), taus, S[j], j, moves, Q)


@compiled
def forward(
    width: tuple,
    x: Array,
    y: Array,
    noise_var: Array,
    orders: Index,
    rates: Array,
    S: Array,
    shocks: Index,
    owner: Index,
    shears: Index,
    H: Array,
    gains: Array,
    moves: Array,
    overs: Array,
) -> float:
    """Σ (surprise² / variance + log variance). Outputs of one row keep the last step alone."""
    k, keep = len(width) - 1 or len(owner), len(overs) == len(x)
    P, m, g, decay = np.zeros((k, k)), np.zeros(k), np.zeros(k), np.empty(k)
    some, Q = np.empty((BLOCK, moves.shape[1])), np.empty((BLOCK, len(orders), 3, 3))
    flat_Q = Q.reshape(BLOCK, -1)
    total, product, over, surprise = 0.0, 1.0, 0.0, 0.0
    for t in range(len(x)):
        b = t % BLOCK
        if b == 0:
            _moves(x, t, orders, rates, S, some, Q)
        for i in range(k):
            decay[i] = some[b, np.uint64(3) * owner[i]]
        for i in range(k):  # the reading before, and the decay since
            share, own = g[i] * over, decay[i]
            m[i] = own * (m[i] + share * surprise)
            for j in range(k):
                P[i, j] = (P[i, j] - share * g[j]) * (own * decay[j])
        for s in range(len(shears)):
            to, source, size = shears[s, 0], shears[s, 1], some[b, shears[s, 2]]
            m[to] += size * m[source]
            for j in range(k):
                P[to, j] += size * P[source, j]
            for j in range(k):
                P[j, to] += size * P[j, source]
        for s in range(len(shocks)):
            P[shocks[s, 0], shocks[s, 1]] += flat_Q[b, shocks[s, 2]]
        for j in range(k):
            g[j] = 0.0
        for i in range(H.shape[1]):
            h = H[t, i]
            for j in range(k):
                g[j] += h * P[i, j]
        spread, surprise, over = noise_var[t], y[t], 0.0
        if spread < np.inf:
            for i in range(H.shape[1]):
                spread += H[t, i] * g[i]
                surprise -= H[t, i] * m[i]
            over = 1 / spread
            total += surprise * over * surprise
            if 1e-150 < product * spread < 1e150:  # one logarithm for many steps
                product *= spread
            else:
                total, product = total + np.log(product) + np.log(spread), 1.0
        if keep:
            overs[t] = over
            for j in range(k):
                gains[t, j] = g[j]
            for j in range(moves.shape[1]):
                moves[t, j] = some[b, j]
    return total + np.log(product)


@compiled
def means(
    width: tuple,
    owner: Index,
    shears: Index,
    H: Array,
    gains: Array,
    moves: Array,
    overs: Array,
    y: Array,
) -> Array:
    """The smoothed mean of f. A state's is m + P r, with r as in Durbin and Koopman."""
    k, found = len(width) - 1 or len(owner), np.empty(len(y))
    m, r, three = np.zeros(k), np.zeros(k), np.uint64(3)
    for t in range(len(y)):
        for s in range(len(shears)):
            m[shears[s, 0]] += moves[t, shears[s, 2]] * m[shears[s, 1]]
        ahead = 0.0
        for i in range(k):
            m[i] *= moves[t, three * owner[i]]
        for i in range(H.shape[1]):
            ahead += H[t, i] * m[i]
        found[t], pull = ahead, (y[t] - ahead) * overs[t]
        for i in range(k):
            m[i] += gains[t, i] * pull
    for t in range(len(y) - 1, -1, -1):
        later = 0.0
        for i in range(k):
            later += gains[t, i] * r[i]
        pull = (y[t] - found[t] - later) * overs[t]
        for i in range(H.shape[1]):
            r[i] += H[t, i] * pull
            later += H[t, i] * gains[t, i] * pull
        found[t] += later
        for s in range(len(shears) - 1, -1, -1):
            r[shears[s, 1]] += moves[t, shears[s, 2]] * r[shears[s, 0]]
        for i in range(k):
            r[i] *= moves[t, three * owner[i]]
    return found


@compiled
def variances(
    width: tuple, owner: Index, shears: Index, H: Array, gains: Array, moves: Array, overs: Array
) -> tuple[Array, Array]:
    """The variance of f given all the readings, and given those up to its own step.

    A state's is P − P N P, with N as in Durbin and Koopman.
    """
    k, n = len(width) - 1 or len(owner), len(overs)
    N, u, h, decay = np.zeros((k, k)), np.empty(k), np.zeros(k), np.empty(k)
    found, before = np.empty(n), np.empty(n)
    for t in range(n - 1, -1, -1):
        prior, told, over = 0.0, 0.0, overs[t]
        for i in range(H.shape[1]):
            h[i] = H[t, i]
            prior += h[i] * gains[t, i]
        for i in range(k):
            total = 0.0
            for j in range(k):
                total += N[i, j] * gains[t, j]
            u[i], decay[i] = total * over, moves[t, np.uint64(3) * owner[i]]
            told += total * gains[t, i]
        left = 1 - prior * over
        before[t], found[t] = prior * left, (prior - told * left) * left
        for i in range(k):
            u[i] -= h[i] * (told * over + 1) * over / 2
        for i in range(k):
            a, b, own = h[i], u[i], decay[i]
            for j in range(k):
                N[i, j] = (N[i, j] - a * u[j] - b * h[j]) * (own * decay[j])
        for s in range(len(shears) - 1, -1, -1):
            source, to, size = shears[s, 0], shears[s, 1], moves[t, shears[s, 2]]
            for j in range(k):
                N[to, j] += size * N[source, j]
            for j in range(k):
                N[j, to] += size * N[j, source]
    return found, before
