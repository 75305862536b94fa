"""Correlated columns, squares of a far-off column and unequal groups; signals weak to strong."""

import numpy as np
import pandas as pd

import twinbayes as tb

from . import correlation_factor, covers, log_uniform, unequal_groups, units

REPLICATES, NEW = 800, 10


def simulate(rng, rows):
    width = rng.integers(1, min(rows // 2, 50) + 1)
    groups = rng.integers(1, min(width, 4) + 1)
    numeric, total = width - groups + 1, rows + NEW
    X = rng.normal(size=(total, numeric)) @ correlation_factor(rng, numeric).T
    scale, offset = units(rng, numeric)
    X = X * scale + offset
    if numeric > 1 and rng.random() < 0.3:
        X[:, 1] = X[:, 0] ** 2
    group = np.r_[unequal_groups(rng, rows, groups), rng.integers(groups, size=NEW)]
    data = pd.DataFrame(X).add_prefix("x")
    if groups > 1:
        data["g"] = pd.Categorical(group)
    X = np.column_stack([X, group[:, None] == np.arange(1, groups)])

    # Half of the signals lie along the columns. The rest lie along their differences as much.
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    weights = rng.normal(size=width)
    if rng.random() < 0.5:
        weights = np.linalg.solve(np.linalg.qr(Z, mode="r"), weights)
    noise_sd, level = units(rng)
    weights *= noise_sd * log_uniform(rng, 0.01, 1000) / (Z @ weights).std() / X.std(axis=0)
    intercept = level - X.mean(axis=0) @ weights
    mean = intercept + X @ weights
    y = mean + noise_sd * rng.normal(size=total)

    fit = tb.fit.regression(data[:rows].assign(y=y[:rows]), "y")
    found, new = (
        covers(fit.summary(), np.r_[intercept, weights, noise_sd]),
        fit.predict(data[rows:]),
    )
    return {
        "intercept": found[0],
        "coefficients": found[1:-1],
        "`noise_sd`": found[-1],
        "a new reading": covers(new, y[rows:]),
        "its mean": covers(new, mean[rows:], "mean_"),
    }
