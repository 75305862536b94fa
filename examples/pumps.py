"""Failures of ten pumps, with a Metropolis block and a whole sampler's code.

Data: Gaver and O'Muircheartaigh (1987), Technometrics 29. Times are in thousands of hours.
"""

import numpy as np
import pymc as pm
from scipy import stats
from scipy.special import gammaln

import twinbayes as tb

failures = np.array([5, 1, 5, 14, 3, 19, 1, 1, 4, 22])
hours = np.array([94.32, 15.72, 62.88, 125.76, 5.24, 31.44, 1.048, 1.048, 2.096, 10.48])
n = len(failures)

with pm.Model() as model:
    alpha = pm.Gamma("alpha", 6, 4)
    beta = pm.Gamma("beta", 3, 2)
    lam = pm.Gamma("lam", alpha, beta, shape=n)
    pm.Poisson("failures", lam * hours, observed=failures)


def log_alpha_density(alpha, beta, lam):
    prior = (6 - 1) * np.log(alpha) - 4 * alpha
    return prior + n * (alpha * np.log(beta) - gammaln(alpha)) + alpha * np.log(lam).sum()


conditionals = {
    "lam": lambda alpha, beta: stats.gamma(alpha + failures, scale=1 / (beta + hours)),
    "beta": lambda alpha, lam: stats.gamma(3 + n * alpha, scale=1 / (2 + lam.sum())),
    "alpha": lambda beta, lam: tb.up_to_constant(lambda a: log_alpha_density(a, beta, lam)),
}


def step(state, data, rng, jacobian=True):
    alpha = state["alpha"]
    lam = rng.gamma(alpha + data["failures"], 1 / (state["beta"] + hours))
    beta = rng.gamma(3 + n * alpha, 1 / (2 + lam.sum()))
    proposal = alpha * np.exp(0.6 * rng.normal())
    gain = log_alpha_density(proposal, beta, lam) - log_alpha_density(alpha, beta, lam)
    if jacobian:  # the walk is on log(alpha)
        gain += np.log(proposal / alpha)
    return {"alpha": proposal if gain > -rng.exponential() else alpha, "beta": beta, "lam": lam}
