"""Draws of a smooth part plus a cycle that drifts, so that the cycle's scales have true values.

The length scale, the decay and the smoothness are drawn from their default priors, and the sds are
not. The fit is told the period.
"""

import numpy as np
import pandas as pd
from sklearn.gaussian_process.kernels import RBF, ExpSineSquared, Matern

import twinbayes as tb

from . import covers, log_uniform, units

REPLICATES = 700
MEDIANS, LOG_SDS = np.log([1, 5, 1]), [1.3, 1, 0.5]


def simulate(rng, rows):
    z, period = rng.uniform(-1.7, 1.7, (rows, 1)), log_uniform(rng, 0.1, 1)
    sd, (length, decay, smoothness) = log_uniform(rng, 0.5, 20), rng.lognormal(MEDIANS, LOG_SDS)
    smooth = log_uniform(rng, 0.2, 30) ** 2 * Matern(length, nu=2.5)
    cov = (smooth + sd**2 * RBF(decay) * ExpSineSquared(smoothness, period))(z) + np.eye(rows)
    (scale, offset), (noise_sd, level) = units(rng), units(rng)
    y = level + noise_sd * np.linalg.cholesky(cov) @ rng.normal(size=rows)
    data = pd.DataFrame({"x": z[:, 0] * scale + offset, "y": y})

    table = tb.fit.gp(data, "y", period=period * scale).summary()
    truths = {"sd": sd * noise_sd, "decay": decay * scale, "smoothness": smoothness}
    return {
        f"cycle's {name}": covers(table.loc[f"cycle's {name}"], truth)
        for name, truth in truths.items()
    }
