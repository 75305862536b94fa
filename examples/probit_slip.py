"""SciPy counts a truncated normal's bounds from its centre, and here they are given as they are."""

import probit
from probit import X, lower, upper
from scipy import stats

model = probit.model
conditionals = probit.conditionals | {"z": lambda beta: stats.truncnorm(lower, upper, loc=X @ beta)}
