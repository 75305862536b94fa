"""Full conditionals for a regression with independent priors. One of them drops a half."""

import numpy as np
import pymc as pm
from scipy import stats

rng = np.random.default_rng(0)
X = np.column_stack([np.ones(20), rng.normal(size=20)])
y = X @ [1.0, 0.5] + rng.normal(0, 0.7, 20)

with pm.Model() as model:
    weights = pm.Normal("weights", 0.3, 2, shape=2)
    noise_var = pm.InverseGamma("noise_var", 3, 2)
    pm.Normal("y", X @ weights, pm.math.sqrt(noise_var), observed=y)


def weights_given(noise_var):
    cov = np.linalg.inv(X.T @ X / noise_var + np.eye(2) / 2**2)
    return stats.multivariate_normal(cov @ (X.T @ y / noise_var + 0.3 / 2**2), cov)


def noise_var_given(weights):
    squares = np.sum((y - X @ weights) ** 2)
    return stats.invgamma(3 + (len(y) - 1) / 2, scale=2 + squares / 2)  # len(y) / 2 is right


conditionals = {"weights": weights_given, "noise_var": noise_var_given}
