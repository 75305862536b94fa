import tracemalloc

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

from twinbayes.analytic import kernels, linear_regression
from twinbayes.analytic.gaussian_process import posterior

RBF = kernels.RBF(length_scale=1.0, sd=1.0)
SCALES = [0.7, 2.0]
KERNELS = {
    "rbf": (kernels.RBF(length_scale=SCALES, sd=1.5), 2.25 * sk.RBF(SCALES), 2),
    "matern 1/2": (kernels.Matern12(length_scale=SCALES), sk.Matern(SCALES, nu=0.5), 2),
    "matern 3/2": (kernels.Matern32(length_scale=SCALES), sk.Matern(SCALES, nu=1.5), 2),
    "matern 5/2": (kernels.Matern52(length_scale=0.8), sk.Matern(0.8, nu=2.5), 3),
    "periodic": (kernels.Periodic(length_scale=0.8, period=1.7), sk.ExpSineSquared(0.8, 1.7), 1),
    "rational": (kernels.RationalQuadratic(0.8, alpha=2.5), sk.RationalQuadratic(0.8, 2.5), 2),
    "sum": (kernels.Linear(sd=2) + kernels.Constant(sd=3), 4 * sk.DotProduct(1.5), 2),
    "product": (3 * kernels.Linear() * RBF, 3 * sk.DotProduct(0, "fixed") * sk.RBF(1), 2),
}


@pytest.mark.parametrize("name", KERNELS)
def test_matches_scikit_learn(name, rng):
    ours, theirs, d = KERNELS[name]
    X, y, noise = rng.normal(size=(25, d)), rng.normal(size=25), rng.uniform(0.1, 1.5, 25)
    X[20:] = X[:5]
    new = np.vstack([rng.normal(size=(4, d)), X[3:9], X[3:4]])
    exact = posterior(X=X, y=y + 3, kernel=ours, noise_sd=noise, prior_mean=3, X_new=new)
    oracle = GaussianProcessRegressor(theirs, alpha=noise**2, optimizer=None).fit(X, y)
    mean, cov = oracle.predict(new, return_cov=True)
    assert_allclose(exact["f_new"].mean, mean + 3, atol=1e-10)
    assert_allclose(exact["f_new"].cov, cov, atol=1e-10)
    assert_allclose(exact["f_new"].factor @ exact["f_new"].factor.T, cov, atol=1e-10)
    assert exact.log_evidence == pytest.approx(oracle.log_marginal_likelihood_value_)


def test_a_sine():
    x = np.array([0.5, 1.5, 2, 4, 5.5, 6])
    f = posterior(X=x, y=np.sin(x), kernel=RBF, noise_sd=0.01, X_new=[1, 3, 5, 8])["f_new"]
    assert_allclose(f.mean, [0.806649, 0.082222, -0.978573, 0.095213], atol=1e-6)
    assert_allclose(2 * f.sd, [0.188947, 0.797460, 0.366357, 1.951745], atol=1e-6)


@pytest.mark.parametrize("s", [1, 1e-4, 1e-10, 1e-16, 1e-30, 0])
def test_repeated_inputs_down_to_no_noise(s):
    f = posterior(X=[0, 0], y=[1, 1], kernel=RBF, noise_sd=s**0.5, X_new=[0])["f_new"]
    assert_allclose([*f.mean, *f.var], [2 / (2 + s), s / (2 + s)], rtol=1e-12)


def test_exact_readings_that_contradict_are_refused():
    with pytest.raises(ValueError, match="y has different values"):
        posterior(X=[0, 0], y=[1, 2], kernel=RBF, noise_sd=0)
    with pytest.raises(ValueError, match="y cannot be interpolated"):
        posterior(X=[1, 2, 3], y=[1, 2, 4], kernel=kernels.Linear(), noise_sd=0)


def test_no_noise_interpolates_dense_data():
    x, new = np.linspace(0, 5, 80), np.linspace(0.01, 4.99, 33)
    exact = posterior(X=x, y=np.sin(x), kernel=RBF, noise_sd=0, X_new=new)
    assert_allclose(exact["f_new"].mean, np.sin(new), atol=1e-6)
    assert exact["f_new"].sd.max() < 1e-6
    assert_allclose(exact.predict(x).latent.mean, np.sin(x), rtol=0, atol=0)


def test_singular_evidence_is_the_density_on_the_support():
    x, y = np.array([0.0, 0, 0, 1]), np.array([1.0, 1, 1, 2])
    oracle = stats.multivariate_normal(np.zeros(4), RBF(x), allow_singular=True).logpdf(y)
    assert posterior(X=x, y=y, kernel=RBF, noise_sd=0).log_evidence == pytest.approx(oracle)


def test_prior_mean_and_noise_on_the_diagonal_only():
    noisy = posterior(X=[0], y=[11], kernel=RBF, noise_sd=1, prior_mean=10).predict([0, 99]).noisy
    assert_allclose(noisy.mean, [10.5, 10])
    assert_allclose(noisy.cov, np.diag([1.5, 2]))


def test_a_linear_kernel_is_linear_regression(rng):
    shared = {"X": rng.normal(size=(9, 2)), "y": rng.normal(size=9), "noise_sd": 0.4}
    shared["X_new"] = rng.normal(size=(3, 2))
    process = posterior(**shared, kernel=kernels.Linear(sd=2), prior_mean=lambda X: X @ [1, -3])
    weights = linear_regression.posterior(**shared, prior_sd=2, prior_mean=[1, -3])
    assert_allclose(process["f_new"].mean, weights["f_new"].mean)
    assert_allclose(process["f_new"].cov, weights["f_new"].cov)
    assert process.log_evidence == pytest.approx(weights.log_evidence)


def test_timestamps_and_tiny_units_keep_nine_digits(rng):
    x, y = 1.7e9 + rng.uniform(0, 10, 9), 1e-12 * rng.normal(size=8)
    kernel = kernels.RBF(length_scale=1.3, sd=1e-12)
    f = posterior(X=x[:8], y=y, kernel=kernel, noise_sd=1e-13, X_new=x[8:])["f_new"]
    with mp.workdps(50):
        K = mp.matrix([[mp.exp(-(((mp.mpf(a) - b) / 1.3) ** 2) / 2) for a in x] for b in x])
        gain = mp.lu_solve(K[:8, :8] + mp.eye(8) / 100, K[:8, 8]).T
        expected = [(gain * mp.matrix(y.tolist()))[0], 1e-24 * (1 - (gain * K[:8, 8])[0])]
    assert_allclose([*f.mean, *f.var], np.array(expected, float), rtol=1e-9)


def test_no_data_gives_the_prior():
    exact = posterior(X=[], y=[], kernel=RBF, noise_sd=1, prior_mean=2, X_new=[0, 1])
    assert_allclose(exact["f_new"].cov, RBF([0, 1]))
    assert [*exact["f_new"].mean, exact.log_evidence] == [2, 2, 0]


def test_too_large_is_refused_before_allocating():
    x = np.arange(200_000.0)
    tracemalloc.start()
    with pytest.raises(ValueError, match="X is too large"):
        posterior(X=x, y=x, kernel=RBF, noise_sd=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: kernels.RBF(length_scale=0), "length_scale must be positive"),
        (lambda: kernels.RBF(sd=-1), "sd must not be negative"),
        (lambda: kernels.Periodic(period=np.nan), "period has a NaN"),
        (lambda: kernels.RBF([1, 2])([1.0]), "length_scale has 2 entries"),
        (lambda: -2 * RBF, "must not be negative"),
    ],
)
def test_bad_kernels(build, message):
    with pytest.raises(ValueError, match=message):
        build()
