"""The local scales' step does not divide by the global scale."""

import horseshoe
from scipy import stats

model = horseshoe.model
conditionals = horseshoe.conditionals | {
    "lambda2": lambda beta, tau2, nu: stats.invgamma(1, scale=1 / nu + beta**2 / 2)
}
