"""One to five unequal groups, whose rates and exposures each differ by up to a thousand times."""

import numpy as np
import pandas as pd

import twinbayes as tb

from . import covers, log_uniform, unequal_groups, units

REPLICATES, NEW = 500, 10


def simulate(rng, rows):
    groups, unit = rng.integers(1, 6), units(rng)[0]
    group = np.r_[unequal_groups(rng, rows, groups), rng.integers(groups, size=NEW)]
    rate = log_uniform(rng, 0.1, 100) * log_uniform(rng, 1, 1000) ** rng.uniform(-0.5, 0.5, groups)
    exposure = log_uniform(rng, 0.03, 30, groups)[group] * rng.lognormal(0, 0.5, len(group))
    mean = rate[group] * exposure
    y = rng.poisson(mean)
    data = pd.DataFrame({"g": pd.Categorical(group), "t": exposure * unit, "y": y})
    fit = tb.fit.rate(data[:rows], "y", group="g", exposure="t")
    new = fit.predict(data[rows:])
    return {
        "group rates": covers(fit.summary(), rate / unit),
        "the mean of a new count": covers(new, mean[rows:], "mean_"),
        "a new count": covers(new, y[rows:]),
    }
