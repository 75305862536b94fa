"""A right formula and a wrong sampler: Metropolis on log(lam), with the Jacobian forgotten."""

import numpy as np
import pymc as pm
from scipy import stats

counts = np.array([1, 0, 2])

with pm.Model() as model:
    lam = pm.Gamma("lam", alpha=3, beta=2)
    pm.Poisson("counts", lam, observed=counts)

claim = {"lam": stats.gamma(3 + counts.sum(), scale=1 / (2 + len(counts)))}


def log_target(log_lam):
    log_prior = (3 - 1) * log_lam - 2 * np.exp(log_lam)
    log_likelihood = counts.sum() * log_lam - len(counts) * np.exp(log_lam)
    return log_prior + log_likelihood  # the missing term is + log_lam


rng = np.random.default_rng(0)
chain = np.zeros(30_000)
for i in range(1, len(chain)):
    proposal = chain[i - 1] + rng.normal()
    accept = np.log(rng.random()) < log_target(proposal) - log_target(chain[i - 1])
    chain[i] = proposal if accept else chain[i - 1]

draws = {"lam": np.exp(chain[1_000:])}
