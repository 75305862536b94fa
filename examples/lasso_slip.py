"""sigma2's step forgets that beta's prior depends on sigma2 as well."""

import lasso
import numpy as np
from lasso import X, n, y
from scipy import stats


def sigma2_given(beta, tau2):
    return stats.invgamma(2.5 + n / 2, scale=1.5 + np.sum((y - X @ beta) ** 2) / 2)


model, conditionals = lasso.model, lasso.conditionals | {"sigma2": sigma2_given}
