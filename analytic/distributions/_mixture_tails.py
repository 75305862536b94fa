"""Quantiles of many mixtures of normals that share their weights."""

import math

import numpy as np

from ..inputs.arrays import Array
from ..numerics.rotations import compiled


@compiled
def lower_quantiles(weights: Array, means: Array, sds: Array, tail: float, z: float) -> Array:
    """For each column, where the CDF is `tail`, whose normal score is z. An sd may be zero.

    Newton's method, kept between the components' own quantiles by bisection.
    """
    found = np.empty(means.shape[1])
    for entry in range(len(found)):
        low, high, x = np.inf, -np.inf, 0.0
        for c in range(len(weights)):
            own = means[c, entry] + z * sds[c, entry]
            low, high, x = min(low, own), max(high, own), x + weights[c] * own
        for _ in range(200):
            excess, density = -tail, 0.0
            for c in range(len(weights)):
                gap, sd = x - means[c, entry], sds[c, entry]
                if sd > 0:
                    excess += weights[c] * 0.5 * math.erfc(-gap / sd / math.sqrt(2))
                    density += weights[c] * math.exp(-0.5 * (gap / sd) ** 2) / sd
                elif gap >= 0:
                    excess += weights[c]
            low, high = (x, high) if excess < 0 else (low, x)
            new = x - excess * math.sqrt(2 * math.pi) / density
            if abs(excess) < 1e-6 * tail and density > 0:  # the last step squares that error
                x = new
                break
            x = new if low < new < high else (low + high) / 2
            if not low < x < high:
                break
        found[entry] = x
    return found
