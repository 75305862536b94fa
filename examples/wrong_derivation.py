"""A Poisson rate. The algebra is right, but SciPy takes a scale and is given the rate."""

import numpy as np
import pymc as pm
from scipy import stats

counts = np.array([3, 5, 4, 2, 6, 5, 5])

with pm.Model() as model:
    lam = pm.Gamma("lam", alpha=3, beta=2)
    pm.Poisson("counts", lam, observed=counts)

claim = {"lam": stats.gamma(3 + counts.sum(), scale=2 + len(counts))}
