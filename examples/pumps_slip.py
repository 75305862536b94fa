"""beta's shape adds alpha once, not once a pump, and the Metropolis step forgets its Jacobian."""

from functools import partial

import pumps
from scipy import stats

model = pumps.model
conditionals = pumps.conditionals | {
    "beta": lambda alpha, lam: stats.gamma(3 + alpha, scale=1 / (2 + lam.sum()))
}
step = partial(pumps.step, jacobian=False)
