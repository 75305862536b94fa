"""`regression` with `group`: unequal groups that differ little or much, some in slope too."""

import numpy as np
import pandas as pd

import twinbayes as tb

from . import correlation_factor, covers, log_uniform, unequal_groups, units

REPLICATES, NEW = 800, 10


def simulate(rng, rows):
    groups = rng.integers(3, min(rows // 2, 60) + 1)
    width, total = rng.integers(1, min(rows // 5, 5) + 1), rows + 2 * NEW
    group = np.r_[
        unequal_groups(rng, rows, groups), rng.integers(groups, size=NEW), groups + np.arange(NEW)
    ]
    # Part of each column is shared by a group's rows.
    X = (
        rng.normal(size=(total, width))
        + rng.normal(size=(groups + NEW, width))[group] * rng.random()
    )
    X = X @ correlation_factor(rng, width).T
    centred = (X[:, 0] - X[:rows, 0].mean()) / X[:rows, 0].std()
    sloped = rng.random() < 1 / 3
    sds, r = log_uniform(rng, 0.2, 10, 2) * [1, sloped], rng.uniform(-0.9, 0.9)
    effects = rng.normal(size=(groups + NEW, 2)) @ [[1, r], [0, np.sqrt(1 - r**2)]] * sds

    (scale, offset), (noise_sd, level) = units(rng, width), units(rng)
    X = X * scale + offset
    weights = noise_sd * rng.normal(size=width) * log_uniform(rng, 0.01, 1000) / scale
    intercept = level - offset @ weights
    mean = intercept + X @ weights + noise_sd * (effects[group, 0] + effects[group, 1] * centred)
    y = mean + noise_sd * rng.normal(size=total)
    data = pd.DataFrame(X).add_prefix("x").assign(g=group)

    fit = tb.fit.regression(data[:rows].assign(y=y[:rows]), "y", group="g", slopes=["x0"] * sloped)
    sizes = noise_sd / np.array([1, X[:rows, 0].std()])
    truth = np.r_[intercept, weights, noise_sd, sds * sizes, r]
    found, new = covers(fit.summary(), truth[: len(fit.summary())]), fit.predict(data[rows:])
    reading, latent = covers(new, y[rows:]), covers(new, mean[rows:], "mean_")
    own = (effects * sizes)[:groups, : 1 + sloped].ravel()
    return {
        "coefficients": found[: width + 1],
        "`noise_sd`": found[width + 1],
        "`group_sd`": found[width + 2 : width + 4],
        "correlation": found[width + 4 :],
        "group effects": covers(fit.details["groups"], own),
        "a reading in a known group": reading[:NEW],
        "its mean": latent[:NEW],
        "a reading in a new group": reading[NEW:],
    }
