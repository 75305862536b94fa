"""Mean-field updates for a normal's mean and precision, and the bound that they raise."""

import numpy as np
import pymc as pm
from scipy import stats
from scipy.special import digamma, gammaln

y = np.array([4.1, 5.3, 3.8, 6.2, 5.0, 4.4, 5.9, 4.7])
n, mu0, count0, shape0, rate0 = len(y), 3.0, 0.6, 2.5, 1.5

with pm.Model() as model:
    tau = pm.Gamma("tau", shape0, rate0)
    mu = pm.Normal("mu", mu0, tau=count0 * tau)
    pm.Normal("y", mu, tau=tau, observed=y)

# Any factors will do: an update is checked from wherever it starts.
m, v, shape, rate = 4.2, 0.3, 4.0, 2.2
q = {"mu": stats.norm(m, np.sqrt(v)), "tau": stats.gamma(shape, scale=1 / rate)}


def squares(m, v):
    """E[Σ (y − mu)² + count0 · (mu − mu0)²] for mu with mean m and variance v."""
    return np.sum((y - m) ** 2 + v) + count0 * ((m - mu0) ** 2 + v)


mean_tau, mean_log_tau = shape / rate, digamma(shape) - np.log(rate)
update = {
    "mu": stats.norm((count0 * mu0 + y.sum()) / (count0 + n), ((count0 + n) * mean_tau) ** -0.5),
    "tau": stats.gamma(shape0 + (n + 1) / 2, scale=1 / (rate0 + squares(m, v) / 2)),
}

of_tau = shape0 * np.log(rate0) - gammaln(shape0) + (shape0 - 1) * mean_log_tau - rate0 * mean_tau
of_normals = (n + 1) * (mean_log_tau - np.log(2 * np.pi)) + np.log(count0)
of_normals = (of_normals - mean_tau * squares(m, v)) / 2
elbo = of_tau + of_normals + q["mu"].entropy() + q["tau"].entropy()
