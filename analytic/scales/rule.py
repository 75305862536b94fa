"""A few of the nodes, reweighted to stand for all, so that a prediction needs few solves."""

from itertools import combinations_with_replacement
from math import comb

import numpy as np

from ..inputs.arrays import Array

MAX_DEGREE = 12
CANDIDATES = 2_000


def thin(t: Array, weights: Array, most: int) -> tuple[np.ndarray, Array]:
    """At most `most` rows of t, with positive weights that keep its moments up to some degree.

    Such rows exist as long as there are no more moments than rows (Tchakaloff's theorem), and
    non-negative least squares finds them.
    """
    from scipy.optimize import nnls

    d = t.shape[1]
    degree = max(g for g in range(MAX_DEGREE + 1) if comb(d + g, g) <= most)
    if not degree:
        return weights.argmax()[None], np.ones(1)
    centred = t - weights @ t
    variances, axes = np.linalg.eigh((centred.T * weights) @ centred)
    z = centred @ axes / np.sqrt(variances.clip(1e-12 * variances[-1] + 1e-300))
    # High powers of z itself would spend the nodes on tails that have no weight.
    bounded = np.tanh(z / 4)
    chebyshev = np.polynomial.chebyshev.chebvander(bounded, degree).transpose(1, 2, 0).copy()
    # Flattened weights bring the tails among the candidates.
    share = np.cumsum(np.sqrt(weights))
    rows = np.unique(np.searchsorted(share, (np.arange(CANDIDATES) + 0.5) / CANDIDATES * share[-1]))
    features, moments = [], []
    for factors in combinations_with_replacement(range(d + 1), degree):
        powers = np.bincount(factors, minlength=d + 1)[:d]
        feature = chebyshev[np.arange(d), powers].prod(axis=0)
        features.append(feature[rows])
        moments.append(feature @ weights)
    # Orthonormal features make the problem well conditioned; the roots favour heavy nodes.
    root = np.sqrt(weights[rows])
    left, sizes, right = np.linalg.svd(np.array(features) * root, full_matrices=False)
    kept = sizes > 1e-9 * sizes[0]
    found = (
        root * nnls(right[kept], (moments @ left)[kept] / sizes[kept], maxiter=50 * len(rows))[0]
    )
    # The candidates may be too few to match every moment, and least squares then spoils them all.
    if degree > 2 and np.abs(np.array(features) @ found - moments).max() > 1e-4:
        return thin(t, weights, comb(d + degree, degree) - 1)
    return rows[found > 0], found[found > 0] / found.sum()
