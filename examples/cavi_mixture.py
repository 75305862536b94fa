"""Mean-field updates for the mixture in mixture.py."""

import mixture
import numpy as np
from mixture import prior_alpha, prior_mean, prior_sd, sds, y
from scipy import stats
from scipy.special import digamma, softmax

model = mixture.model
alpha, m, v = np.array([7.0, 11.0]), np.array([-1.0, 1.5]), np.array([0.2, 0.3])
shares = softmax(np.outer(y, [-0.6, 0.6]), axis=1)
q = {
    "weights": stats.dirichlet(alpha),
    "mu": stats.norm(m, np.sqrt(v)),
    "z": stats.multinomial(1, shares),
}

mean_log_weights = digamma(alpha) - digamma(alpha.sum())
mean_log_likelihood = -np.log(sds) - ((y[:, None] - m) ** 2 + v) / (2 * sds**2)
precision = 1 / prior_sd**2 + shares.sum(axis=0) / sds**2
update = {
    "weights": stats.dirichlet(prior_alpha + shares.sum(axis=0)),
    "mu": stats.norm((prior_mean / prior_sd**2 + y @ shares / sds**2) / precision, precision**-0.5),
    "z": stats.multinomial(1, softmax(mean_log_weights + mean_log_likelihood, axis=1)),
}
