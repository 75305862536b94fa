import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import twinbayes as tb
from twinbayes.analytic.hierarchical_normal import posterior
from twinbayes.models.hierarchical_normal import build_model

Y = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
SD = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
SCHOOLS = {"y": Y, "noise_sd": SD, "prior_mean": 2.0, "prior_sd": 9.0}


def dense(tau):
    """The mean and covariance of (mu, theta), and p(y, tau), by conditioning the joint law."""
    prior = 81 + np.diag([0] + [tau**2] * 8)
    total = prior[1:, 1:] + np.diag(SD**2)
    gain = np.linalg.solve(total, prior[1:]).T
    joint = stats.multivariate_normal.pdf(Y - 2, cov=total) * 2 / (5 * np.pi * (1 + tau**2 / 25))
    return 2 + gain @ (Y - 2), prior - gain @ prior[1:], joint


def integral(function, low=0, high=3000):
    def weighted(tau):
        mean, cov, joint = dense(tau)
        return function(tau, mean, cov) * joint

    return integrate.quad_vec(weighted, low, high, epsrel=1e-11, points=[5, 30, 200])[0]


@pytest.fixture(scope="module")
def exact():
    return posterior(**SCHOOLS, tau_scale=5.0)


@pytest.mark.parametrize("tau", [0.0, 6.0])
def test_known_tau_matches_dense_conditioning(tau):
    known, (mean, cov, joint) = posterior(**SCHOOLS, tau=tau), dense(tau)
    assert_allclose([known["mu"].mean, *known["theta"].mean], mean, rtol=1e-12)
    assert_allclose(known["theta"].cov, cov[1:, 1:], rtol=1e-12)
    assert known["theta"].rank == (8 if tau else 1)
    assert known.log_evidence == pytest.approx(np.log(joint / stats.halfcauchy.pdf(tau, scale=5)))
    assert known.predict(3.0).noisy.var == pytest.approx(cov[0, 0] + tau**2 + 9)


def test_unknown_tau_matches_adaptive_quadrature(exact):
    def moments(tau, mean, cov):
        first = np.array([1, tau, *mean])
        return np.outer(first, first) + np.pad(cov, (2, 0))

    raw = integral(moments)
    mean, cov = raw[0] / raw[0, 0], raw / raw[0, 0] - np.outer(raw[0], raw[0]) / raw[0, 0] ** 2
    assert exact.log_evidence == pytest.approx(np.log(raw[0, 0]), rel=1e-11)
    assert_allclose([exact["tau"].mean, exact["mu"].mean, *exact["theta"].mean], mean[1:], 1e-9)
    assert_allclose(
        [exact["tau"].var, exact["mu"].var, *exact["theta"].var], np.diag(cov)[1:], 1e-9
    )
    assert_allclose(exact["theta"].cov, cov[3:, 3:], rtol=1e-9)
    new_var = cov[2, 2] + raw[1, 1] / raw[0, 0]
    assert_allclose([exact.predict().latent.var, exact.predict(3).noisy.var - 9], new_var, 1e-9)


def test_densities_and_tails_match_adaptive_quadrature(exact):
    mass, tau = np.exp(exact.log_evidence), exact["tau"]
    for x in (1e-5, 2.0, 150.0):
        assert tau.logpdf(x) == pytest.approx(np.log(dense(x)[2] / mass), abs=1e-10)
        assert_allclose(tau.cdf(x), integral(lambda *_: 1, high=x) / mass, rtol=1e-9)
        assert_allclose(tau.sf(x), integral(lambda *_: 1, low=x) / mass, rtol=1e-9)
    x = np.array([1.0, 9, 4, -2, 6, 3, 30, 5, 8])
    below = integral(lambda _, m, cov: stats.norm.cdf(x, m, np.diag(cov) ** 0.5)) / mass
    assert_allclose([exact["mu"].cdf(x[0]), *exact["theta"].marginals.cdf(x[1:])], below, 1e-9)

    def density(_, mean, cov):
        gap, spread = x[1:] - mean[1:], cov[1:, 1:]
        squares = gap @ np.linalg.solve(spread, gap)
        return np.exp(-0.5 * (squares + np.linalg.slogdet(2 * np.pi * spread)[1]))

    expected = np.log(integral(density, low=0.1) / mass)
    assert exact["theta"].logpdf(x[1:]) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["tau", "mu", "theta"])
def test_scores_invert_and_carry_the_density(rng, exact, name):
    law = exact[name]
    z = rng.normal(0, 1.5, (200, law.n_scores))
    assert_allclose(law.to_scores(law.from_scores(z)), z, atol=1e-8)
    steps = 1e-4 * np.eye(law.n_scores)
    slopes = (law.from_scores(z[0] + steps) - law.from_scores(z[0] - steps)) / 2e-4
    expected = stats.norm.logpdf(z[0]).sum() - np.linalg.slogdet(slopes.reshape(steps.shape))[1]
    assert law.logpdf(law.from_scores(z[0])) == pytest.approx(expected, abs=1e-5)
    assert stats.kstest(law.to_scores(law.sample(3000, seed=rng)).ravel(), "norm").pvalue > 1e-4


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-60), (0, 1e60)])
@mp.workdps(25)
def test_nine_digits_on_offsets_and_scales(offset, unit):
    def joint(tau):
        """For two groups, with y − prior_mean = (3, −5), noise sds (2, 4) and prior_sd 6."""
        a, b = 40 + tau**2, 52 + tau**2
        det = a * b - 36**2
        fit = mp.exp(-(9 * b + 25 * a + 30 * 36) / det / 2) / (2 * mp.pi * mp.sqrt(det))
        return fit * 2 / (5 * mp.pi * (1 + tau**2 / 25))

    mass, first, second = (
        mp.quad(lambda tau, k=k: tau**k * joint(tau), [0, 5, 50, mp.inf]) for k in range(3)
    )
    found = posterior(
        y=offset + unit * np.array([3, -5.0]),
        noise_sd=unit * np.array([2, 4.0]),
        prior_mean=offset,
        prior_sd=6 * unit,
        tau_scale=5 * unit,
    )
    assert found.log_evidence + 2 * np.log(unit) == pytest.approx(float(mp.log(mass)), rel=1e-10)
    assert_allclose(found["tau"].mean / unit, float(first / mass), rtol=1e-10)
    assert_allclose(found["tau"].var / unit**2, float(second / mass - (first / mass) ** 2), 1e-10)


def test_a_large_batch_of_scores_equals_small_ones(rng, exact):
    law, z = exact["theta"].marginals, rng.normal(0, 1.5, (20_000, 8))
    x = law.from_scores(z)
    assert_allclose(x[:500], law.from_scores(z[:500]), atol=1e-8)
    assert_allclose(law.to_scores(x)[:500], law.to_scores(x[:500]), atol=1e-9)


def test_no_data_gives_the_prior():
    empty = posterior(y=[], noise_sd=1.0, prior_mean=2.0, prior_sd=9.0, tau_scale=5.0)
    assert empty.log_evidence == pytest.approx(0, abs=1e-12)
    assert_allclose(empty["tau"].interval(0.99), stats.halfcauchy(scale=5).interval(0.99), 1e-10)
    assert_allclose(empty["mu"].interval(0.99), stats.norm(2, 9).interval(0.99), 1e-10)
    assert empty["tau"].mean == empty.predict().latent.var == np.inf


@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize("key", ["tau", "tau_scale"])
def test_both_forms_of_the_model_have_this_posterior_and_no_other(key, centred):
    model = build_model(**SCHOOLS, **{key: 5.3}, centred=centred)
    assert ("z" in model.named_vars) != centred
    assert tb.check_density(model, posterior(**SCHOOLS, **{key: 5.3})).verdict == "agree"
    assert tb.check_density(model, posterior(**SCHOOLS, **{key: 5.31})).verdict == "disagree"


@pytest.mark.parametrize("twin", [posterior, build_model])
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("tau", {"tau": None}),
        ("tau", {"tau_scale": 2.0}),
        ("tau", {"tau": -1.0}),
        ("tau_scale", {"tau": None, "tau_scale": 0.0}),
        ("noise_sd", {"noise_sd": 0.0}),
        ("noise_sd", {"noise_sd": SD[1:]}),
        ("prior_sd", {"prior_sd": 0.0}),
        ("y", {"y": np.ones((8, 2))}),
    ],
)
def test_bad_input_is_refused_by_name(twin, name, changes):
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        twin(**SCHOOLS | {"tau": 6.0} | changes)


@pytest.mark.parametrize("spread", [{"tau": 2.0}, {"tau_scale": 2.0}])
def test_repeated_labels_are_refused(spread):
    y = pd.Series([1.0, 2.0, 4.0], ["south", "north", "north"])
    with pytest.raises(ValueError, match="y repeats the label 'north'; give one estimate for each"):
        posterior(y=y, noise_sd=1.5, prior_sd=3, **spread)
