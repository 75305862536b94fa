"""A normal with unknown mean and variance, derived as on paper. `twinbayes check` agrees."""

import numpy as np
import pymc as pm
from scipy import stats

y = np.array([4.1, 5.3, 3.8, 6.2, 5.0, 4.4, 5.9, 4.7])
prior_mean, prior_count, prior_shape, prior_scale = 3.0, 0.5, 2.5, 1.5

with pm.Model() as model:
    var = pm.InverseGamma("var", prior_shape, prior_scale)
    mu = pm.Normal("mu", prior_mean, pm.math.sqrt(var / prior_count))
    pm.Normal("y", mu, pm.math.sqrt(var), observed=y)

n = len(y)
count = prior_count + n
mean = (prior_count * prior_mean + y.sum()) / count
scale = prior_scale + n / 2 * (y.var() + prior_count / count * (y.mean() - prior_mean) ** 2)

claim = {
    "var": stats.invgamma(prior_shape + n / 2, scale=scale),
    "mu": lambda var: stats.norm(mean, np.sqrt(var / count)),
}
