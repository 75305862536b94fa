"""A few weighted rows that give a term of the log density the same sum as many rows do.

Rows with equal keys form a group. Over a group, the sum of a quadratic needs only the count, the
mean and the scatter of the other columns. With scatter RᵀR, the rows mean ± c · (a row of R) have
all three. R comes from a QR factorisation: forming the scatter itself would lose half the digits.
The sum of a linear function needs only the mean, and repeated rows only their count.
"""

from collections.abc import Collection

import numpy as np

from twinbayes.analytic.distributions import Array


def summarised[Name](
    columns: dict[Name, np.ndarray],
    keys: Collection[Name],
    degree: float,
    weights: Array,
    most: int,
) -> tuple[dict[Name, np.ndarray], Array] | None:
    """New columns and their weights, or None if they would have more than `most` rows."""
    group = np.zeros(len(weights), int)
    for name in keys:
        group = _codes(group * len(group) + _codes(columns[name]))
    order, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    if len(sizes) > most:
        return None
    ends = np.cumsum(sizes)
    first = order[ends - sizes]
    varying = {
        name: x.reshape(len(x), -1)
        for name, x in columns.items()
        if name not in keys and _varies(x, first[group])
    }
    if not varying:
        return {name: x[first] for name, x in columns.items()}, np.bincount(group, weights)
    # The readings come first in a density. Put last, their residual gets a row of R to itself.
    names = list(varying)[::-1]
    table = np.hstack([varying[name] for name in names], dtype=float)
    lengths = np.minimum(sizes, 2 * table.shape[1] if degree > 1 else 1)
    if lengths.sum() > most:
        return None
    groups = np.split(order, ends[:-1]) if len(sizes) > 1 else [slice(None)]
    summary = _sigma_points if degree > 1 else _mean
    parts = [summary(table[rows], weights[rows]) for rows in groups]
    table, weights = (np.concatenate(each) for each in zip(*parts, strict=True))
    found = {name: x[np.repeat(first, lengths)] for name, x in columns.items()}
    edges = np.cumsum([varying[name].shape[1] for name in names])[:-1]
    for name, x in zip(names, np.hsplit(table, edges), strict=True):
        found[name] = x.reshape(found[name].shape)
    return found, weights


def _mean(rows: Array, weights: Array) -> tuple[Array, Array]:
    total = weights.sum(keepdims=True)
    return rows[:1] + weights @ (rows - rows[0]) / total, total


def _sigma_points(rows: Array, weights: Array) -> tuple[Array, Array]:
    width, total = rows.shape[1], weights.sum()
    if len(rows) <= 2 * width:
        return rows, weights
    mean = weights @ rows / total
    gaps = rows - mean
    gaps -= (missed := weights @ gaps / total)
    gaps *= np.sqrt(weights)[:, None]
    steps = np.linalg.qr(gaps, mode="r") * np.sqrt(width / total)
    return mean + (missed + np.vstack([steps, -steps])), np.full(2 * width, total / (2 * width))


def _varies(x: np.ndarray, leaders: np.ndarray) -> bool:
    """The first rows usually settle it."""
    return any((x[rows] != x[leaders[rows]]).any() for rows in (slice(1_000), slice(None)))


def _codes(x: np.ndarray) -> np.ndarray:
    """0, 1, 2, ... for the distinct rows."""
    rows = np.ascontiguousarray(x).reshape(len(x), -1)
    if rows.shape[1] > 1:
        rows = rows.view(f"V{rows.shape[1] * rows.itemsize}")
    return np.unique(rows.ravel(), return_inverse=True)[1]
