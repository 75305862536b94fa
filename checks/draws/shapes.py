"""What moments miss: each score's histogram and tails, and dependence without correlation.

These statistics are skewed, so their batches understate the error on just the runs that stray
furthest. No standard error is therefore less than the one that the claim itself implies.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from twinbayes.analytic.distributions import Array

from .batches import Batches, cross_correlations, standard_error
from .series import AS_SCORE, Series
from .statistics import Kind, Tests

WIDTH, END = 0.5, 3.0
EDGES = np.concatenate([[-np.inf], np.arange(-END, END + WIDTH, WIDTH), [np.inf]])
#: Pairs of scores are compared within runs of this many.
MOST_PAIRED = 500
#: Draws are thinned until draws × pairs is about this, though never to fewer than `LEAST_DRAWS`.
PAIR_WORK, LEAST_DRAWS = 1e8, 2_500


def _regions() -> dict[str, NDArray[np.bool_]]:
    """Unions of bins, by their description."""
    low, high = EDGES[:-1], EDGES[1:]

    def point(score: float) -> str:
        return f"{100 * ndtr(score):.{3 if abs(score) > 1.5 else 2}g}%"

    regions = {
        f"between the claim's {point(a)} and {point(b)} points": low == a
        for a, b in pairwise(EDGES[1:-1])
    }
    regions["below the claim's median"] = high <= 0
    for far in (2, 3):
        regions[f"below the claim's {point(-far)} point"] = high <= -far
        regions[f"above the claim's {point(far)} point"] = low >= far
    for reach in (0.5, 2, 2.5, 3):
        middle = f"{100 * (2 * ndtr(reach) - 1):.3g}%"
        regions[f"outside the claim's middle {middle}"] = (high <= -reach) | (low >= reach)
    return regions


REGIONS = _regions()


def shares(series: Series, batches: Batches) -> Tests:
    """The share of each score's draws in each region."""
    names = [name.removesuffix(AS_SCORE) for name in series.names]  # a share is the same for both
    allowance, places = series.allowance, list(REGIONS)
    unions, bins = np.array(list(REGIONS.values()), float).T, len(EDGES) - 1
    starts = bins * np.arange(len(names))
    counts = []
    for part in batches.parts:
        index = (part * (1 / WIDTH) + bins / 2).clip(0, bins - 1).astype(np.intp)
        index += starts
        counts.append(np.bincount(index.ravel(), minlength=bins * len(names)))
    found = np.reshape(counts, (len(counts), len(names), bins)) @ (unions / batches.length)
    claimed = np.diff(ndtr(EDGES)) @ unions
    least = np.sqrt(np.outer(batches.autocorrelation_time, claimed * (1 - claimed)) / batches.count)
    return Tests(
        "shape",
        (found.mean(axis=0) - claimed).ravel(),
        np.maximum(standard_error(found), least).ravel(),
        lambda i: f"the share of draws of {names[i // len(places)]} {places[i % len(places)]}",
        lambda: allowance().repeat(len(places)),
    )


def joint_shape(series: Series, batches: Batches) -> Iterator[Tests]:
    """The size of an independent score ignores the others' sizes (an X, a ring) and values (a
    banana)."""
    for start in range(0, len(series.names) - 1, MOST_PAIRED):
        yield _pairs(series, batches, slice(start, start + MOST_PAIRED))


def _pairs(series: Series, batches: Batches, run: slice) -> Tests:
    names, allowance = series.names[run], series.allowance
    k = len(names)
    step = int(np.ceil(batches.count / max(PAIR_WORK / k**2, LEAST_DRAWS)))
    step = min(step, batches.length)
    z = series.z[:, ::step, run] - batches.mean[run]
    error, se = cross_correlations([np.abs(z)], [np.abs(z), z])
    times = (batches.autocorrelation_time[run] / step).clip(1)
    i, j = np.nonzero(np.hstack([np.tri(k, k=-1), 1 - np.eye(k)]))
    least = np.sqrt(np.minimum(times[i], times[j % k]) / (z.size / k))

    def label(n: int) -> str:
        other = f"the size of {names[j[n]]}" if j[n] < k else names[j[n] - k]
        return f"the sampled correlation of the size of {names[i[n]]}, with {other},"

    def excuse() -> Array:
        return 2 * (allowance()[run][i] + allowance()[run][j % k])

    return Tests("shape", error[i, j], np.maximum(se[i, j], least), label, excuse)


def independence(child: Series, parent: Array, others: list[str]) -> Iterator[Tests]:
    """A right conditional leaves scores whose level and spread ignore the `parent` scores."""
    names, allowance, width = child.names, child.allowance, len(others)
    both = cross_correlations([child.z, np.abs(child.z)], [parent])
    (level, spread), (level_se, spread_se) = (each.reshape(2, -1) for each in both)
    least = (parent.size / width) ** -0.5
    views: list[tuple[Kind, Array, Array, str]] = [
        ("correlation", level, level_se.clip(least / 10), ""),
        ("shape", spread, spread_se.clip(least), "the size of "),
    ]
    for kind, error, se, words in views:

        def label(i: int, words: str = words) -> str:
            return (
                f"the sampled correlation of {words}{names[i // width]}, with {others[i % width]},"
            )

        yield Tests(kind, error, se, label, lambda: 2 * allowance().repeat(width))
