"""One to five unequal groups, with shares from 1 in 1,000 to 999 in 1,000, alike or far apart."""

import numpy as np
import pandas as pd
from scipy.special import expit

import twinbayes as tb

from . import covers, log_uniform, unequal_groups

REPLICATES, NEW = 500, 10


def simulate(rng, rows):
    groups, counted = rng.integers(1, 6), rng.random() < 0.5
    odds = rng.uniform(-5, 5) + rng.normal(size=groups) * log_uniform(rng, 0.03, 3)
    share = expit(odds).clip(0.001, 0.999)
    group = np.r_[unequal_groups(rng, rows, groups), rng.integers(groups, size=NEW)]
    trials = np.ones(len(group), int)
    if counted:
        trials += rng.poisson(log_uniform(rng, 3, 3000, groups)[group])
    y = rng.binomial(trials, share[group])
    data = pd.DataFrame({"g": pd.Categorical(group), "n": trials, "y": y})
    fit = tb.fit.proportion(data[:rows], "y", group="g", trials="n" if counted else None)
    new = fit.predict(data[rows:])
    return {
        "group shares": covers(fit.summary(), share),
        "the mean of a new count": covers(new, (trials * share[group])[rows:], "mean_"),
        "a new count" if counted else "a new yes or no": covers(new, y[rows:]),
    }
