"""A change point in the yearly count of British coal-mining disasters, from 1851.

Data: Jarrett (1979), Biometrika 66. `change` is the number of years at the early rate.
"""

import numpy as np
import pymc as pm
from scipy import stats
from scipy.special import softmax

years = (
    "4540143406 3340263354 5314415534 2522342132 2111130010 1100310322 "
    "0111010100 0210001102 3311211112 4200140001 0000010010 1"
)
counts = np.array([int(digit) for digit in years.replace(" ", "")])
n, shape, rate = len(counts), 2.0, 0.8

with pm.Model() as model:
    change = pm.DiscreteUniform("change", 1, n - 1)
    early = pm.Gamma("early", shape, rate)
    late = pm.Gamma("late", shape, rate)
    pm.Poisson("counts", pm.math.where(np.arange(n) < change, early, late), observed=counts)


def rate_given(some):
    return stats.gamma(shape + some.sum(), scale=1 / (rate + len(some)))


def change_given(early, late, first=1):
    k = np.arange(1, n)
    log_weights = k * (late - early) + counts.cumsum()[:-1] * np.log(early / late)
    return stats.rv_discrete(values=(first + np.arange(n - 1), softmax(log_weights)))


conditionals = {
    "early": lambda change: rate_given(counts[:change]),
    "late": lambda change: rate_given(counts[change:]),
    "change": change_given,
}
