"""The two topics with unknown scales, against scikit-learn, statsmodels and Gauss's quadrature."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern
from statsmodels.tsa.statespace.structural import UnobservedComponents

from twinbayes.analytic import gp_unknown_scales, kalman, kalman_unknown_scales
from twinbayes.analytic.gp_unknown_scales import Process
from twinbayes.analytic.numerics.structural import Structure

SKLEARN = {
    "rbf": RBF,
    "matern12": lambda length: Matern(length, nu=0.5),
    "matern32": lambda length: Matern(length, nu=1.5),
    "matern52": lambda length: Matern(length, nu=2.5),
}
GP = {"length_scale_median": 1.5, "amplitude_scale": 1.2, "noise_scale": 0.6, "prior_mean": 0.3}
LEVEL = {"level_scale": 0.7, "noise_scale": 1.3, "initial_mean": 0.5, "initial_sd": 3.0}


def gauss(count, low, high):
    x, w = np.polynomial.legendre.leggauss(count)
    return low + (high - low) * (x + 1) / 2, w * (high - low) / 2


def assert_mixture(law, weights, means, sds):
    mean = weights @ means
    sd = np.sqrt(weights @ (sds**2 + (means - mean) ** 2))
    assert_allclose((np.ravel(law.mean) - mean) / sd, 0, atol=3e-3)
    assert_allclose(np.ravel(law.sd), sd, rtol=3e-3)
    for end, prob in zip(law.interval(0.95), [0.025, 0.975], strict=True):
        assert_allclose(weights @ stats.norm.cdf(np.ravel(end), means, sds), prob, atol=5e-4)


@pytest.mark.parametrize("rows", [12, 120])
@pytest.mark.parametrize("kernel", SKLEARN)
def test_a_process_given_its_scales_is_scikit_learns(kernel, rows, rng):
    X, y, new = rng.uniform(0, 5, (rows, 2)), rng.normal(size=rows), rng.uniform(0, 6, (4, 2))
    process, scales = Process(X, y, 0.3, kernel), np.array([[1.4, 0.8, 0.5]])
    peer = GaussianProcessRegressor(
        0.64 * SKLEARN[kernel](1.4), alpha=0.25 + 0.64e-8, optimizer=None
    )
    peer.fit(X, y - 0.3)
    for copies in (1, 9):  # by Cholesky if there are many rows, and then by eigenvectors
        found = process.log_evidence(scales.repeat(copies, axis=0))
        assert_allclose(found, peer.log_marginal_likelihood_value_, rtol=1e-11)
    mean, sd = peer.predict(new, return_std=True)
    assert_allclose(process.at_new(new, scales), [[mean + 0.3], [sd]], atol=1e-6)
    assert_allclose(process.law(scales[0]).cov, peer.predict(X, return_cov=True)[1], atol=1e-6)


def test_a_process_against_dense_solves_at_gauss_points(rng):
    x, new = rng.uniform(0, 6, (10, 1)), np.array([[2.5], [8.0]])
    y = np.sin(x[:, 0]) + rng.normal(0, 0.4, 10)
    exact = gp_unknown_scales.posterior(X=x, y=y, **GP)
    (u, du), (a, da), (s, ds) = gauss(40, -5, 6), gauss(36, 0, 6), gauss(36, 0, 3)
    prior = np.outer(da * stats.halfnorm.pdf(a, scale=1.2), ds * stats.halfnorm.pdf(s, scale=0.6))
    a, s = (each.reshape(-1, 1) for each in np.meshgrid(a, s, indexing="ij"))
    found = []
    for length, mass in zip(np.exp(u), du * stats.norm.pdf(u, np.log(1.5)), strict=True):
        k = SKLEARN["matern52"](length)
        C = a[..., None] ** 2 * k(x) + s[..., None] ** 2 * np.eye(10)
        inverse, cross = np.linalg.inv(C), a[..., None] ** 2 * k(new, x)
        fit = inverse @ (y - 0.3)
        like = np.exp(-(fit @ (y - 0.3) + np.linalg.slogdet(2 * np.pi * C)[1]) / 2)
        var = a**2 - np.sum(cross @ inverse * cross, axis=-1)
        mean = 0.3 + np.matvec(cross, fit)
        found.append(
            np.c_[mass * prior.ravel() * like, length + 0 * a, a, s, mean, var.clip(1e-12)]
        )
    joint, scales, means, variances = np.hsplit(np.vstack(found), [1, 4, 6])
    weights = joint[:, 0] / joint.sum()
    assert exact.log_evidence == pytest.approx(np.log(joint.sum()), abs=1e-4)
    assert_allclose(
        [law.mean for law in exact.scales.marginals.values()], weights @ scales, rtol=3e-4
    )
    assert_mixture(exact.predict(new).latent, weights, means, np.sqrt(variances))
    assert_mixture(
        exact.predict(new).noisy, weights, means, np.sqrt(variances + scales[:, 2:] ** 2)
    )


def test_a_level_against_statsmodels_at_gauss_points(rng):
    y = rng.normal(0, 0.5, 15).cumsum() + rng.normal(size=15)
    y[[0, 6]] = np.nan
    exact = kalman_unknown_scales.posterior(y=y, **LEVEL)
    peer = UnobservedComponents(np.r_[y, np.nan, np.nan], "llevel", loglikelihood_burn=0)
    peer.ssm.initialize_known([0.5], [[9.0]])
    found = []
    for (q, dq), (r, dr) in product(np.transpose(gauss(26, 0, 3.5)), np.transpose(gauss(26, 0, 4))):
        run = peer.smooth([r**2, q**2], return_ssm=True)
        prior = dq * dr * stats.halfnorm.pdf([q, r], scale=[0.7, 1.3]).prod()
        sd = np.sqrt(run.smoothed_state_cov[0, 0])
        found.append([prior * np.exp(run.llf_obs.sum()), q, r, *run.smoothed_state[0], *sd])
    joint, scales, means, sds = np.hsplit(np.array(found), [1, 3, 20])
    weights = joint[:, 0] / joint.sum()
    assert exact.log_evidence == pytest.approx(np.log(joint.sum()), abs=1e-4)
    assert_allclose([exact["level_sd"].mean, exact["noise_sd"].mean], weights @ scales, rtol=3e-4)
    assert_mixture(exact["states"], weights, means[:, :15], sds[:, :15])
    assert_mixture(
        exact.forecast(2).noisy, weights, means[:, 15:], np.hypot(sds[:, 15:], scales[:, 1:])
    )


@pytest.mark.parametrize(("slope", "period"), [*product([False, True], [1, 2, 5]), (True, 20)])
def test_the_structured_passes_match_the_general_smoother(slope, period, rng):
    y, p = rng.normal(size=14), 1 + slope + (period > 1)
    y[[3, 4, 13]] = np.nan
    structure = Structure(y, slope, period, rng.normal(size=p), rng.uniform(2, 3, p))
    sds = rng.uniform(0.2, 0.8, p + 1)
    general, law = kalman.posterior(**structure.system(sds)), structure.law(sds)
    assert structure.log_evidence(sds[None])[0] == pytest.approx(general.log_evidence, rel=1e-11)
    assert_allclose(law.mean, general["states"].mean[:, :p].ravel(), atol=1e-10)
    assert_allclose(law.sd, general["states"].sd[:, :p].ravel(), rtol=1e-10)
    assert_allclose(structure.smoothed(sds), np.reshape([law.mean, law.sd], (2, -1, p)), atol=1e-10)
    ahead = general.forecast(7).latent
    assert_allclose(structure.predicted(sds, 14, 7), [ahead.mean[:, 0], ahead.sd[:, 0]], atol=1e-10)
    x = law.sample(3, seed=0)
    z = structure.standardise(x, np.tile(sds, (3, 1)), inverse=False)
    assert_allclose(np.sum(z**2, axis=1), np.sum(law.to_scores(x) ** 2, axis=1))


def test_without_readings_the_posterior_is_the_prior():
    exact = kalman_unknown_scales.posterior(y=[np.nan] * 3, **LEVEL)
    assert exact.log_evidence == pytest.approx(0, abs=1e-5)
    assert_allclose(exact["level_sd"].interval(0.9), stats.halfnorm(scale=0.7).interval(0.9), 1e-3)
    assert_allclose(exact["states"].var[:, 0], 9 + 0.49 * np.arange(3), rtol=1e-3)


def test_intervals_cover_truths_from_the_prior():
    rng, hits = np.random.default_rng(0), []
    for _ in range(100):
        q, r = np.abs(rng.normal(0, [0.7, 1.3]))
        level = np.cumsum([rng.normal(0.5, 3), *rng.normal(0, q, 9)])
        exact = kalman_unknown_scales.posterior(y=rng.normal(level, r), **LEVEL)
        ends = [exact[name].interval(0.95) for name in ("level_sd", "noise_sd", "states")]
        truths = zip(ends, [q, r, level[:, None]], strict=True)
        hits.append([np.mean((low < x) & (x < high)) for (low, high), x in truths])
    assert_allclose(np.mean(hits, axis=0), 0.95, atol=3 * np.sqrt(0.95 * 0.05 / 100))
    assert np.mean(hits) < 0.99
