"""The horseshoe as Makalic and Schmidt (2016) write it: every scale is inverse gamma."""

import numpy as np
import pymc as pm
from scipy import stats

rng = np.random.default_rng(0)
n, p, noise_sd = 20, 4, 0.8
X = rng.normal(size=(n, p))
y = X @ [2.0, 0.0, 0.0, -1.0] + rng.normal(0, noise_sd, n)

with pm.Model() as model:
    nu = pm.InverseGamma("nu", 0.5, 1, shape=p)
    xi = pm.InverseGamma("xi", 0.5, 1)
    lambda2 = pm.InverseGamma("lambda2", 0.5, 1 / nu)
    tau2 = pm.InverseGamma("tau2", 0.5, 1 / xi)
    beta = pm.Normal("beta", 0, pm.math.sqrt(lambda2 * tau2))
    pm.Normal("y", X @ beta, noise_sd, observed=y)


def beta_given(lambda2, tau2):
    precision = X.T @ X / noise_sd**2 + np.diag(1 / (lambda2 * tau2))
    mean = np.linalg.solve(precision, X.T @ y / noise_sd**2)
    return stats.multivariate_normal(mean, stats.Covariance.from_precision(precision))


def tau2_given(beta, lambda2, xi):
    return stats.invgamma((p + 1) / 2, scale=1 / xi + np.sum(beta**2 / lambda2) / 2)


conditionals = {
    "beta": beta_given,
    "lambda2": lambda beta, tau2, nu: stats.invgamma(1, scale=1 / nu + beta**2 / (2 * tau2)),
    "tau2": tau2_given,
    "nu": lambda lambda2: stats.invgamma(1, scale=1 + 1 / lambda2),
    "xi": lambda tau2: stats.invgamma(1, scale=1 + 1 / tau2),
}
