"""Two to five unequal classes on correlated columns, from overlapping to 1,000 sds apart."""

import numpy as np
import pandas as pd

import twinbayes as tb

from . import correlation_factor, covers, log_uniform, units

REPLICATES = 400


def simulate(rng, rows):
    classes, columns = rng.integers(2, 6), rng.integers(1, 7)
    labels = np.zeros(rows, int)
    while len(seen := np.unique(labels)) < 2:  # one class is refused
        shares = rng.dirichlet(np.ones(classes))
        labels = rng.choice(classes, rows, p=shares)
    factor, (sd, offset) = correlation_factor(rng, columns), units(rng, columns)
    gaps = rng.normal(size=(classes, columns)) * log_uniform(rng, 0.03, 1000, (classes, 1))
    means = offset + sd * (gaps @ factor.T if rng.random() < 0.5 else gaps)
    X = means[labels] + sd * (rng.normal(size=(rows, columns)) @ factor.T)
    data = pd.DataFrame(X).add_prefix("x").assign(y=pd.Categorical(labels))
    found = tb.fit.classifier(data, "y").summary()
    return {
        "class shares": covers(found[: len(seen)], shares[seen]),
        "class means": covers(found[len(seen) :], means[seen].ravel()),
    }
