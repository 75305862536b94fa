"""Each family against SciPy, and the scores that both checks stand on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from twinbayes.analytic import Gamma
from twinbayes.analytic.distributions import as_distribution

SCALE = np.array([[2.0, 0.3, 0.1], [0.3, 1.5, -0.2], [0.1, -0.2, 0.7]])
ORACLES = {
    "normal": stats.norm(2, 3),
    "gamma": stats.gamma(2.5, scale=3),
    "exponential": stats.expon(scale=3),
    "chi-squared": stats.chi2(5, scale=2),
    "inverse gamma": stats.invgamma(12, scale=3),
    "beta": stats.beta(2, 0.5),
    "t": stats.t(12, 1, 2),
    "shifted gamma": stats.gamma(3, 1, 2),
    "multivariate t": stats.multivariate_t([1, 2, 3], SCALE, df=12),
    "dirichlet": stats.dirichlet([0.5, 2, 3]),
    "wishart": stats.wishart(4.5, SCALE),
    "inverse wishart": stats.invwishart(16.5, SCALE),
}


@pytest.mark.parametrize("name", ORACLES)
def test_family(name, rng):
    oracle, law = ORACLES[name], as_distribution(ORACLES[name])
    x = oracle.rvs(size=20_000, random_state=rng)
    assert_allclose(law.logpdf(x[:20]), [oracle.logpdf(each) for each in x[:20]], rtol=1e-9)

    z = law.to_scores(x)
    assert stats.kstest(z.ravel(), "norm").pvalue > 1e-4
    assert_allclose(z.T @ z / len(z), np.eye(law.n_scores), atol=0.05)
    assert_allclose(law.from_scores(z[:50]), x[:50], rtol=1e-7, atol=1e-9)

    standard = (x - law.mean).reshape(len(x), -1) / np.ravel(law.sd)
    corr = law.cov / np.outer(law.sd, law.sd)
    assert_allclose(standard.mean(axis=0), 0, atol=0.035)
    assert_allclose(standard.T @ standard / len(x), corr, atol=0.1)


def test_a_rate_is_not_a_scale():
    assert Gamma(1, rate=3).mean == pytest.approx(1 / 3)
