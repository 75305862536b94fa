"""A mixture of two normals with known sds: the labels, the weights and the means."""

import numpy as np
import pymc as pm
from scipy import stats
from scipy.special import softmax

rng = np.random.default_rng(0)
K, sds, prior_mean, prior_sd, prior_alpha = 2, np.array([0.7, 1.3]), 0.5, 3.0, np.array([2.0, 1.5])
y = np.append(rng.normal(-1.5, sds[0], 8), rng.normal(2, sds[1], 12))

with pm.Model() as model:
    weights = pm.Dirichlet("weights", prior_alpha)
    mu = pm.Normal("mu", prior_mean, prior_sd, shape=K)
    z = pm.Categorical("z", weights, shape=len(y))
    pm.Normal("y", mu[z], pm.math.constant(sds)[z], observed=y)


def z_given(weights, mu):
    log_weights = np.log(weights) + stats.norm.logpdf(y[:, None], mu, sds)
    return stats.multinomial(1, softmax(log_weights, axis=1))


def mu_given(z):
    precision = 1 / prior_sd**2 + np.bincount(z, minlength=K) / sds**2
    weighted = prior_mean / prior_sd**2 + np.bincount(z, y, minlength=K) / sds**2
    return stats.norm(weighted / precision, precision**-0.5)


conditionals = {
    "z": z_given,
    "weights": lambda z: stats.dirichlet(prior_alpha + np.bincount(z, minlength=K)),
    "mu": mu_given,
}
