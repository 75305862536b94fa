"""The conditional CDFs of a Gaussian mixture. This loads Numba, so it is imported late."""

import math

import numpy as np

from ..inputs.arrays import Array
from ..numerics.rotations import compiled

#: Components this far, in nats, below the heaviest cannot move a score of under 7 by 1e-4.
NEGLIGIBLE = 36.0


@compiled
def _score(
    x: float, side: float, weight: Array, centre: Array, sharp: Array, slope: bool
) -> tuple[float, float]:
    """The normal score of x, from the tail on that `side`, and if asked its `slope`."""
    for reach in (10.0, 38.0):
        tail, density = 0.0, 0.0
        for k in range(len(weight)):
            u = side * (x - centre[k]) * sharp[k]
            if u < -8.3:
                tail += weight[k]
            elif u < reach:
                tail += weight[k] * 0.5 * math.erfc(u * 0.5**0.5)
                if slope:
                    density += weight[k] * sharp[k] * math.exp(-0.5 * u * u)
        if tail > 1e-8:
            break
    tail = min(max(tail, 1e-300), 1 - 1e-16)
    # Newton's method on its logarithm inverts the normal tail.
    small = min(tail, 1 - tail)
    z = math.sqrt(-1.6 * math.log(4 * small * (1 - small)))
    for _ in range(20):
        beyond = 0.5 * math.erfc(z * 0.5**0.5)
        ratio = beyond * math.exp(0.5 * z * z) * math.sqrt(2 * math.pi)
        step = math.log(beyond / small) * ratio
        z = min(z + step, 37.1)
        if abs(step) < 1e-8:
            break
    return (side * z if tail < 0.5 else -side * z), density * math.exp(0.5 * z * z)


@compiled
def _solve(z: float, weight: Array, centre: Array, sharp: Array, x: float) -> float:
    """Newton's method on the score, kept between the components' own quantiles."""
    low, high = np.inf, -np.inf
    for k in range(len(weight)):
        low, high = min(low, centre[k] + z / sharp[k]), max(high, centre[k] + z / sharp[k])
    miss = np.inf
    for _ in range(200):
        score, slope = _score(x, 1.0 if z > 0 else -1.0, weight, centre, sharp, True)
        low, high = (low, x) if score > z else (x, high)
        target = x + (z - score) / slope
        if abs(z - score) < 1e-5:
            return target
        stalled, miss = abs(z - score) > 0.9 * miss, abs(z - score)
        x = target if low < target < high and not stalled else (low + high) / 2
        if not low < x < high:
            break
    return x


@compiled
def transform(
    given: Array,
    inverse: bool,
    log_weights: Array,
    mean: Array,
    load: Array,
    gain: Array,
    sd: Array,
) -> Array:
    """Rows of values to rows of scores, or back. The tables are (entry, component).

    In each component, `shared` is the mean of the common factor given the entries so far.
    """
    size, count = mean.shape
    out, sharpness, log_sd = np.empty(given.shape), 1 / sd, np.log(sd)
    log_w, shared = np.empty(count), np.empty(count)
    weight, centre, sharp = np.empty(count), np.empty(count), np.empty(count)
    for row in range(len(given)):
        top = -np.inf
        for k in range(count):
            log_w[k], shared[k], top = log_weights[k], 0.0, max(top, log_weights[k])
        for j in range(size):
            n, total, middle, width = 0, 0.0, 0.0, 0.0
            for k in range(count):
                if log_w[k] > top - NEGLIGIBLE:
                    weight[n], sharp[n] = math.exp(log_w[k] - top), sharpness[j, k]
                    centre[n] = mean[j, k] + load[j, k] * shared[k]
                    total, middle = total + weight[n], middle + weight[n] * centre[n]
                    width += weight[n] * sd[j, k]
                    n += 1
            for k in range(n):
                weight[k] /= total
            x, middle = given[row, j], middle / total
            if inverse:
                x = _solve(x, weight[:n], centre[:n], sharp[:n], middle + x * width / total)
                out[row, j] = x
            else:
                side = 1.0 if x > middle else -1.0
                out[row, j] = _score(x, side, weight[:n], centre[:n], sharp[:n], False)[0]
            top = -np.inf
            for k in range(count if j + 1 < size else 0):
                u = (x - mean[j, k] - load[j, k] * shared[k]) * sharpness[j, k]
                log_w[k] -= 0.5 * u * u + log_sd[j, k]
                shared[k] += gain[j, k] * u
                top = max(top, log_w[k])
    return out
