"""The Bayesian lasso of Park and Casella (2008), whose step for tau2 is written for 1 / tau2."""

import numpy as np
import pymc as pm
from scipy import stats

rng = np.random.default_rng(0)
n, p, penalty = 20, 3, 1.7
X = rng.normal(size=(n, p))
y = X @ [1.5, 0.0, -0.6] + rng.normal(0, 0.8, n)

with pm.Model() as model:
    sigma2 = pm.InverseGamma("sigma2", 2.5, 1.5)
    tau2 = pm.Exponential("tau2", penalty**2 / 2, shape=p)
    beta = pm.Normal("beta", 0, pm.math.sqrt(sigma2 * tau2))
    pm.Normal("y", X @ beta, pm.math.sqrt(sigma2), observed=y)


def beta_given(sigma2, tau2):
    inverse = np.linalg.inv(X.T @ X + np.diag(1 / tau2))
    return stats.multivariate_normal(inverse @ X.T @ y, sigma2 * inverse)


def sigma2_given(beta, tau2):
    squares = np.sum((y - X @ beta) ** 2) + np.sum(beta**2 / tau2)
    return stats.invgamma(2.5 + n / 2 + p / 2, scale=1.5 + squares / 2)


def precisions_given(beta, sigma2):
    mean, shape = np.sqrt(penalty**2 * sigma2 / beta**2), penalty**2
    return stats.invgauss(mean / shape, scale=shape)


conditionals = {"beta": beta_given, "sigma2": sigma2_given, "1 / tau2": precisions_given}
