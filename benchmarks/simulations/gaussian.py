"""One to six columns, from nearly independent to nearly equal, each in its own units."""

import numpy as np
import pandas as pd

import twinbayes as tb

from . import correlation_factor, covers, units

REPLICATES = 450


def simulate(rng, rows):
    columns = rng.integers(1, 7)
    factor, (sd, mean) = correlation_factor(rng, columns), units(rng, columns)
    data = pd.DataFrame(mean + sd * (rng.normal(size=(rows, columns)) @ factor.T)).add_prefix("x")
    found = tb.fit.gaussian(data).summary()
    pairs = np.triu_indices(columns, 1)
    names = [f"correlation[x{i}, x{j}]" for i, j in zip(*pairs, strict=True)]
    return {
        "means": covers(found[:columns], mean),
        "variances": covers(found[columns : 2 * columns], sd**2),
        "correlations": covers(found.loc[names], (factor @ factor.T)[pairs]),
    }
