"""The linear-time route for sums of Matérn kernels, cycles and lines, against dense algebra."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from twinbayes.analytic import hyperparameters
from twinbayes.analytic.gaussian_process import formula, posterior
from twinbayes.analytic.kernels import RBF, Linear, Matern12, Matern32, Matern52, Periodic
from twinbayes.analytic.numerics import additive

KERNELS = {
    "two": Matern32(0.5) + Matern32(9, sd=2),
    "three and a line": Matern12(3) + Matern52(0.7) + Matern52(20) + Linear(sd=0.1, centre=9) + 4,
    "a drifting cycle": Matern52(4) + 2 * Matern32(15) * Periodic(1.3, period=2.1),
    "a growing cycle": (Linear(sd=0.05) + 1) * Periodic(2, period=3) + Matern12(),
}


@pytest.mark.parametrize("name", KERNELS)
def test_matches_the_formula(name, rng):
    x, kernel = rng.uniform(0, 40, 700), KERNELS[name]
    x[:9], noise = x[9:18], rng.uniform(0.1, 1, 700)
    y, new = np.sin(x) + rng.normal(0, noise), np.r_[rng.uniform(-5, 45, 12), x[:3], x[:1]]
    assert additive.as_additive(kernel, x[:, None], noise**2)
    exact = posterior(X=x, y=y, kernel=kernel, noise_sd=noise, prior_mean=0.4, X_new=new)
    mean, cov, evidence = formula(x, y, kernel, noise, 0.4, new)
    for law in (exact["f_new"], pickle.loads(pickle.dumps(exact)).predict(new).latent):
        assert_allclose(law.mean, mean, rtol=0, atol=1e-9)
        assert_allclose(law.cov, cov, rtol=0, atol=1e-9)
    assert exact.log_evidence == pytest.approx(evidence, abs=1e-8)


def test_precise_readings_keep_the_digits_of_the_square_root_filter(rng):
    """Two halves of one kernel add up to it. The hard places are just before a run of readings."""
    x = 1.7e9 + np.r_[rng.uniform(0, 1, 200), rng.uniform(30, 31, 200)]
    new = np.r_[x.min() - 1e-4, x[200:].min() - 1e-4, x[:5], 1.7e9 + 15]
    given = {"X": x, "y": np.sin(x) + rng.normal(0, 1e-3, 400), "noise_sd": 1e-3, "X_new": new}
    half = Matern32(3, sd=0.5**0.5)
    found, right = (posterior(**given, kernel=k) for k in (half + half, Matern32(3)))
    assert_allclose(found["f_new"].sd, right["f_new"].sd, rtol=1e-7)
    assert_allclose((found["f_new"].mean - right["f_new"].mean) / right["f_new"].sd, 0, atol=1e-7)
    assert found.log_evidence == pytest.approx(right.log_evidence, abs=1e-7)


@pytest.mark.parametrize(
    ("kernel", "noise_var"),
    [(RBF() + Matern12(), 1), (Matern12() * Matern32(), 1), (KERNELS["two"], 1e-9)],
)
def test_what_the_filter_cannot_do_is_left_to_a_dense_solve(kernel, noise_var):
    assert not additive.as_additive(kernel, np.arange(500.0)[:, None], np.full(500, noise_var))


def test_a_sum_is_tuned_to_where_the_dense_route_tunes_it(rng, monkeypatch):
    x = rng.uniform(0, 60, 320)
    y = 3 * np.sin(x / 6) + np.sin(3 * x) + rng.normal(0, 0.2, len(x))
    given = {"X": x, "y": y, "kernel": KERNELS["two"], "restarts": 0}
    found = hyperparameters.gaussian_process(**given)
    monkeypatch.setattr(additive, "FEW_ROWS", 10**6)
    dense = hyperparameters.gaussian_process(**given)
    assert found.log_evidence == pytest.approx(dense.log_evidence, abs=1e-5)
