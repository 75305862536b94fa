"""Probit regression by Albert and Chib (1993): each yes or no is the sign of a latent normal."""

import numpy as np
import pymc as pm
from scipy import stats

rng = np.random.default_rng(0)
n, prior_sd = 15, 2.0
X = np.column_stack([np.ones(n), rng.normal(size=n)])
yes = X @ [0.3, 1.0] + rng.normal(size=n) > 0

with pm.Model() as model:
    beta = pm.Normal("beta", 0, prior_sd, shape=2)
    z = pm.Normal("z", X @ beta, 1)
    pm.Bernoulli("yes", 1.0 * (z > 0), observed=yes)

lower, upper = np.where(yes, 0, -np.inf), np.where(yes, np.inf, 0)
cov = np.linalg.inv(X.T @ X + np.eye(2) / prior_sd**2)

conditionals = {
    "z": lambda beta: stats.truncnorm(lower - X @ beta, upper - X @ beta, loc=X @ beta),
    "beta": lambda z: stats.multivariate_normal(cov @ X.T @ z, cov),
}
