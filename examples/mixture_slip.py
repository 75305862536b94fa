"""The labels' step drops the normal's 1 / sd as a constant, though each component has its own."""

import mixture
import numpy as np
from mixture import sds, y
from scipy import stats
from scipy.special import softmax


def z_given(weights, mu):
    log_weights = np.log(weights) - ((y[:, None] - mu) / sds) ** 2 / 2
    return stats.multinomial(1, softmax(log_weights, axis=1))


model, conditionals = mixture.model, mixture.conditionals | {"z": z_given}
