"""tau's update takes E[mu²] for E[mu]², and the bound leaves out an entropy."""

import cavi_normal_gamma as right
from cavi_normal_gamma import m, n, rate0, shape0, squares
from scipy import stats

model, q = right.model, right.q
update = right.update | {
    "tau": stats.gamma(shape0 + (n + 1) / 2, scale=1 / (rate0 + squares(m, 0) / 2))
}
elbo = right.elbo - q["mu"].entropy()
