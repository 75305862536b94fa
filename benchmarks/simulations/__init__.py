"""The simulations of interval_coverage.py: a file for each kind of fit, and what they share.

A file has `REPLICATES`, and `simulate(rng, rows)`. That draws a truth and data, calls the kind with
its defaults, and returns a dict: for each name of interval, whether each such interval covered.
"""

import numpy as np


def covers(frame, truth, prefix=""):
    """Whether each row's `low` to `high` holds the truth. With prefix="mean_", `mean_low` to ..."""
    low, high = np.asarray(frame[f"{prefix}low"]), np.asarray(frame[f"{prefix}high"])
    return (low <= truth) & (truth <= high)


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def units(rng, size=None):
    """A scale from 10⁻⁴ to 10⁴, and an offset of up to some hundreds of that scale."""
    scale = log_uniform(rng, 1e-4, 1e4, size)
    return scale, scale * rng.normal(size=size) * log_uniform(rng, 0.1, 300, size)


def correlation_factor(rng, columns):
    """F, where F Fᵀ is a correlation matrix: from nearly independent columns to nearly equal."""
    shared = rng.normal(size=(columns, rng.integers(1, 3))) * log_uniform(rng, 0.1, 100)
    factor = np.column_stack([shared, np.eye(columns)])
    return np.linalg.qr((factor / np.linalg.norm(factor, axis=1, keepdims=True)).T, mode="r").T


def unequal_groups(rng, rows, groups):
    """The group of each row. Each group has a row, and the shares are uniform on the simplex."""
    rest = rng.choice(groups, rows - groups, p=rng.dirichlet(np.ones(groups)))
    return rng.permutation(np.r_[np.arange(groups), rest])
