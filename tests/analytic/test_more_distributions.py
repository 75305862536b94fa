"""The laws that the conjugate topics add: each method against the law's own density, or SciPy."""

from itertools import pairwise

import mpmath as mp
import numpy as np
import pytest
from conjugate_cases import COV, closed_form, inputs
from numpy.testing import assert_allclose
from scipy import integrate, stats

from twinbayes.analytic import InverseWishart, StudentT
from twinbayes.analytic.distributions.correlation import Correlation
from twinbayes.analytic.distributions.heavy_tails import Exponentiated, Pareto, UniformPareto
from twinbayes.analytic.distributions.mixture import NormalMixture
from twinbayes.analytic.distributions.von_mises import VonMises

SCALARS = [
    Pareto(6.5, minimum=2.5),
    UniformPareto(6.5, knee=2.5),
    Exponentiated(StudentT(60, loc=0.4, scale=0.3), 2.5),
    VonMises(0.4, concentration=0),
    VonMises(3.0, concentration=2.5),
    VonMises(-3.1, concentration=80),
    VonMises(-1.2, concentration=1e8),
    Correlation(4.5, rho=-0.6),
    Correlation(39.9, rho=0.999),
    Correlation(1e7, rho=0.3),
]


@pytest.mark.parametrize("law", SCALARS, ids=repr)
def test_quantiles_and_moments_follow_from_the_density(law):
    levels = np.array([1e-13, 1e-6, 0.01, 0.3, 0.6, 0.95, 1 - 1e-6, 1 - 1e-13])
    points = law.quantile(levels)

    def pieces(f):
        return [
            integrate.quad(lambda x: f(x) * np.exp(law.logpdf(x)), *ends, epsabs=1e-12)[0]
            for ends in pairwise(points)
        ]

    assert_allclose(pieces(lambda _: 1), np.diff(levels), atol=2e-9)
    assert_allclose([law.cdf(points), law.sf(points)], [levels, 1 - levels], atol=1e-10)
    assert_allclose(law.interval(0.98), [points[2], law.quantile(0.99)], rtol=1e-9)
    assert law.logpdf(law.support[0] - 0.1) == -np.inf
    if isinstance(law, Exponentiated):
        assert law.mean == law.var == np.inf
    else:
        assert sum(pieces(lambda x: (x - law.mean) / law.sd)) == pytest.approx(0, abs=1e-7)
        assert sum(pieces(lambda x: (x - law.mean) ** 2 / law.var)) == pytest.approx(1, rel=1e-6)
    z = np.array([[-4.5], [-0.3], [1.1], [4.5]])
    assert_allclose(law.to_scores(law.from_scores(z)), z, atol=1e-7)


@pytest.mark.parametrize("concentration", [0.3, 2.5, 30])
def test_von_mises_scores_and_arcs_go_round_the_cut(concentration):
    law, scipys = VonMises(3.0, concentration=concentration), stats.vonmises(concentration, 3.0)
    turned = np.array([2.6, 3.1, 3.3, 3.5])
    x = np.angle(np.exp(1j * turned))
    assert_allclose(stats.norm.cdf(law.to_scores(x)[:, 0]), scipys.cdf(turned), atol=1e-10)
    assert_allclose(law.arc(0.9), scipys.interval(0.9), rtol=1e-9)
    assert np.isinf(law.to_scores(turned)[2:]).all()


@pytest.mark.parametrize(
    ("df", "rho", "r"), [(2.5, 0.4, -0.2), (39, 0.99, 0.995), (400, -0.9, -0.89)]
)
def test_the_correlation_density_is_fishers_integral(df, rho, r):
    with mp.workdps(40):
        inner = mp.quad(
            lambda w: ((1 - rho * r) / (mp.cosh(w) - rho * r)) ** df, [0, 0.02, 0.2, 2, 40]
        )
        outer = mp.mpf(1 - rho**2) ** (df / 2) * mp.mpf(1 - r**2) ** ((df - 3) / 2)
        expected = float(mp.log((df - 1) / mp.pi * outer * inner / mp.mpf(1 - rho * r) ** df))
    assert Correlation(df, rho=rho).logpdf(r) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("covariance", ["separate", "shared"])
def test_the_class_means_marginal_is_the_joint_over_the_conditional(covariance):
    """p(mu) = p(mu | Sigma) p(Sigma) / p(Sigma | mu), at any Sigma."""
    given = inputs(f"classification/{covariance}")
    exact = closed_form("classification")(**given)
    law, counts = exact["mu"], 0.6 + np.array([4, 5, 0])
    z = np.random.default_rng(1).normal(size=(2, 9))
    assert_allclose(law.to_scores(law.from_scores(z)), z, atol=1e-10)

    mu = law.from_scores(z[0])
    extra = np.einsum("k,ki,kj->kij", counts, mu - law.mean, mu - law.mean)
    if covariance == "shared":
        Sigma, before = COV, exact["Sigma"]
        after = InverseWishart(before.df + 3, scale=before.scale + extra.sum(axis=0)).logpdf(COV)
    else:
        Sigma, pairs = np.array([COV] * 3), zip(exact["Sigma"].laws, extra, strict=True)
        after = sum(InverseWishart(S.df + 1, scale=S.scale + more).logpdf(COV) for S, more in pairs)
    joint = exact["Sigma"].logpdf(Sigma) + exact.conditionals["mu"].law(Sigma=Sigma).logpdf(
        mu.ravel()
    )
    assert law.logpdf(mu) == pytest.approx(joint - after, rel=1e-11)

    # The scores carry that density: it is the normal one times their Jacobian.
    steps = 1e-6 * np.eye(9).reshape(9, 3, 3)
    jacobian = (law.to_scores(mu + steps) - law.to_scores(mu - steps)) / 2e-6
    carried = stats.norm.logpdf(z[0]).sum() + np.linalg.slogdet(jacobian)[1]
    assert law.logpdf(mu) == pytest.approx(carried, rel=1e-6)


def test_many_scores_of_a_mixture_are_right_beside_a_narrow_component(rng):
    """They come from a spline, which cannot follow the step at 0.4."""
    weights, means, sds = (
        np.array([0.7, 0.299, 0.001]),
        np.array([0, 1, 0.4]),
        np.array([1, 2, 1e-4]),
    )
    law = NormalMixture(weights, means[:, None], sds[:, None])
    x = np.r_[rng.normal(size=9_000), rng.normal(0.4, 2e-3, 1_000)][:, None]
    expected = stats.norm.ppf(stats.norm.cdf(x, means, sds) @ weights)
    assert_allclose(law.to_scores(x)[:, 0], expected, rtol=0, atol=1e-9)
