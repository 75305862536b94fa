"""The labels' update has log E[weights] where E[log weights] belongs."""

import cavi_mixture as right
import numpy as np
from cavi_mixture import alpha, mean_log_likelihood
from scipy import stats
from scipy.special import softmax

model, q = right.model, right.q
shares = softmax(np.log(alpha / alpha.sum()) + mean_log_likelihood, axis=1)
update = right.update | {"z": stats.multinomial(1, shares)}
