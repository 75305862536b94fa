"""The linear-time route for a Matérn kernel of one column, against dense algebra."""

import tracemalloc

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

from twinbayes.analytic import hyperparameters, kernels
from twinbayes.analytic.gaussian_process import posterior

FAMILIES = {0.5: kernels.Matern12, 1.5: kernels.Matern32, 2.5: kernels.Matern52}
each_family = pytest.mark.parametrize("nu", FAMILIES)


@each_family
@pytest.mark.parametrize("rows", [1, 2, 30, 1100])
@pytest.mark.parametrize("at_the_readings", [False, True])
def test_matches_scikit_learn(nu, rows, at_the_readings, rng):
    x = np.cumsum(10 ** rng.uniform(-3, 0.7, rows))
    x, y, noise = rng.permutation(x), rng.normal(size=rows), rng.uniform(0.1, 1.5, rows)
    if rows == 30:
        x[20:] = x[:10]
    new = x if at_the_readings else np.concatenate([rng.uniform(-2, x.max() + 2, 9), x[:3], x[:1]])
    kernel = 2 * FAMILIES[nu](0.8, sd=1.5) * 3
    exact = posterior(
        X=x, y=y + 2 * x, kernel=kernel, noise_sd=noise, prior_mean=lambda X: 2 * X, X_new=new
    )
    oracle = GaussianProcessRegressor(13.5 * sk.Matern(0.8, nu=nu), alpha=noise**2, optimizer=None)
    mean, cov = oracle.fit(x[:, None], y).predict(new[:, None], return_cov=True)
    assert_allclose(exact["f_new"].mean, mean + 2 * new, rtol=0, atol=1e-9)
    assert_allclose(exact["f_new"].cov, cov, rtol=0, atol=1e-9)
    assert exact.log_evidence == pytest.approx(oracle.log_marginal_likelihood_value_, rel=1e-11)


def dense_in_100_digits(nu, x, y, noise_sd, new):
    with mp.workdps(100):
        points, n = [mp.mpf(each) for each in (*x, *new)], len(x)

        def k(a, b):
            s = mp.sqrt(2 * nu) * abs(a - b)
            return (1 + s * (nu > 1) + s**2 / 3 * (nu > 2)) * mp.exp(-s)

        K = mp.matrix([[k(a, b) for a in points] for b in points])
        C, values = K[:n, :n] + mp.eye(n) * mp.mpf(noise_sd) ** 2, mp.matrix(y.tolist())
        inverse = C**-1
        gain, misfit = K[n:, :n] * inverse, (values.T * inverse * values)[0]
        evidence = -(misfit + mp.log(mp.det(2 * mp.pi * C))) / 2
        answers = gain * values, K[n:, n:] - gain * K[:n, n:]
        mean, cov = (np.array(each.tolist(), float) for each in answers)
        return mean[:, 0], cov, float(evidence)


@each_family
@pytest.mark.parametrize("gap", [1e-4, 1e-2, 1, 100])
@pytest.mark.parametrize("noise_sd", [0, 1e-9, 1e-3, 1e6])
def test_close_inputs_and_little_noise_keep_their_digits(nu, gap, noise_sd, rng):
    """Variances down to 1e-20 of the prior's are right to nine digits."""
    x, new = gap * np.cumsum(rng.uniform(0.2, 2, 10)), gap * rng.uniform(-2, 13, 6)
    y = rng.normal(size=10) * min(gap, 1) ** nu
    exact = posterior(X=x, y=y, kernel=FAMILIES[nu](), noise_sd=noise_sd, X_new=new)
    mean, cov, evidence = dense_in_100_digits(nu, x, y, noise_sd, new)
    sd = np.sqrt(np.diag(cov))
    assert_allclose((exact["f_new"].mean - mean) / sd, 0, atol=1e-9)
    assert_allclose((exact["f_new"].cov - cov) / sd / sd[:, None], 0, atol=1e-9)
    assert exact.log_evidence == pytest.approx(evidence, abs=1e-9)


@each_family
def test_exact_readings_are_returned_exactly(nu, rng):
    x, y = 1.7e9 + rng.uniform(0, 10, 50), 1e-12 * rng.normal(size=50)
    f = posterior(X=x, y=y, kernel=FAMILIES[nu](sd=1e-12), noise_sd=0)["f_new"]
    assert np.array_equal(f.mean, y)
    assert not f.cov.any()


@each_family
def test_no_data_gives_the_prior(nu):
    kernel, new = FAMILIES[nu](0.7, sd=2), pd.Series([3.0, 0, 1], list("abc"))
    exact = posterior(X=[], y=[], kernel=kernel, noise_sd=1, prior_mean=2, X_new=new)
    assert_allclose(exact["f_new"].cov, kernel(new))
    assert [*exact["f_new"].mean, exact.log_evidence] == [2, 2, 2, 0]
    assert exact["f_new"].labels == tuple("abc")
    assert exact.predict([]).latent.sd.shape == (0,)


def test_later_changes_to_the_inputs_do_not_reach_the_sds():
    x, noise, new = np.arange(5.0), np.ones(5), np.array([0.5, 9])
    given = {"X": x, "y": x, "kernel": kernels.Matern32(), "noise_sd": noise, "X_new": new}
    before, late = posterior(**given)["f_new"].sd, posterior(**given)["f_new"]
    x *= 2
    noise *= 2
    new *= 2
    assert np.array_equal(late.sd, before)


def test_read_only_and_strided_inputs(rng):
    table = rng.normal(size=(20, 2))
    table.flags.writeable = False
    kernel = kernels.Matern32()
    found = posterior(X=table[:, 0], y=table[:, 1], kernel=kernel, noise_sd=0.3)
    dense = posterior(X=table[:, 0], y=table[:, 1], kernel=kernel + 0, noise_sd=0.3)
    assert_allclose(found["f_new"].cov, dense["f_new"].cov, atol=1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [0, 0]}, "y has different values"),
        ({"X": [0, 1e-200]}, "y cannot be interpolated"),
        ({"y": [1e200, -1e200]}, "y cannot be interpolated"),
        ({"kernel": kernels.Matern52([1, 2])}, "length_scale has 2 entries"),
    ],
)
def test_what_has_no_answer_is_refused(change, message):
    given = {"X": [0, 1], "y": [1, 2], "kernel": kernels.Matern52(), "noise_sd": 0}
    with pytest.raises(ValueError, match=message):
        posterior(**given | change)


def test_a_million_points_in_linear_memory(rng):
    """Far readings do not matter, so a dense fit of one stretch gives the answer in its middle."""
    x = np.cumsum(rng.exponential(0.2, 10**6))
    y, kernel = np.sin(x) + rng.normal(0, 0.3, len(x)), kernels.Matern52()
    posterior(X=x[:5], y=y[:5], kernel=kernel, noise_sd=0.3)["f_new"].sd.sum()  # compiles
    tracemalloc.start()
    f = posterior(X=x, y=y, kernel=kernel, noise_sd=0.3)["f_new"]
    found = f.mean[900_300:900_400], f.sd[900_300:900_400]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    near = slice(900_000, 900_700)
    oracle = GaussianProcessRegressor(sk.Matern(nu=2.5), alpha=0.09, optimizer=None)
    oracle.fit(x[near, None] - x[900_000], y[near])
    expected = oracle.predict(x[900_300:900_400, None] - x[900_000], return_std=True)
    assert_allclose(found, expected, rtol=0, atol=1e-9)
    assert peak < 300e6
    with pytest.raises(ValueError, match="the covariance is too large"):
        f.cov.sum()


@each_family
def test_the_evidence_is_maximised_where_the_dense_route_finds_it(nu, rng):
    x = rng.uniform(0, 20, 150).round(1)
    given = {"X": x, "y": np.sin(x) + rng.normal(0, 0.3, 150), "restarts": 0}
    found = hyperparameters.gaussian_process(**given, kernel=FAMILIES[nu]())
    dense = hyperparameters.gaussian_process(**given, kernel=FAMILIES[nu]() + 0)
    assert found.converged
    assert found.log_evidence == pytest.approx(dense.log_evidence, abs=1e-6)


def test_the_scales_of_a_long_series_are_recovered(rng):
    x, f = np.arange(200_000) * 0.1, rng.normal(0, 2, 200_000)
    decay = np.exp(-0.1 / 3)
    f[1:] *= np.sqrt(1 - decay**2)
    y = signal.lfilter([1], [1, -decay], f) + rng.normal(0, 0.5, len(x))
    tuned = hyperparameters.gaussian_process(X=x, y=y, kernel=kernels.Matern12(), restarts=0)
    kernel = tuned.chosen["kernel"]
    assert_allclose([kernel.length_scale, kernel.sd, tuned.chosen["noise_sd"]], [3, 2, 0.5], 0.08)
    assert tuned.converged
