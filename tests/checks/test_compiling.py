"""Machine code is shared between data sets, and must always follow the data in hand."""

import ctypes
import os
import subprocess
import sys

import numpy as np
import pymc as pm
import pytest
from conjugate_cases import inputs, sampled
from numba.core import event
from numpy.testing import assert_allclose

import twinbayes as tb
from twinbayes.checks.compiling import compile_for_nutpie


def compiled_density(model, position):
    """The log density and its gradient, through the callback that the sampler is given."""
    compiled, value, slope = compile_for_nutpie(model, []), np.zeros(1), np.zeros(len(position))
    floats = (a.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for a in (position, slope, value))
    code = compiled.compiled_logp_func.ctypes(
        len(position), *floats, compiled.user_data.ctypes.data
    )
    assert code == 0
    return value[0], slope


def regression(rng, rows):
    X, y, noise_sd = rng.normal(size=(rows, 3)), rng.normal(size=rows), rng.uniform(3, 4)
    prior = {"prior_mean": rng.normal(size=3), "prior_sd": rng.uniform(3, 4, 3)}
    return sampled("linear_regression")(X=X, y=y, noise_sd=noise_sd, **prior)


def lifetimes(rng, rows):
    data = {"y": rng.gamma(3, size=rows), "censored": np.arange(rows) < 3}
    return sampled("gamma_weibull")(**inputs("gamma_weibull") | data)


def a_users_groups(rng, rows):
    with pm.Model() as model:
        log_rate = pm.Normal(
            "log_rate", rng.normal(), pm.HalfNormal("sd", rng.uniform(3, 4)), shape=3
        )
        rates = pm.math.exp(log_rate)[rng.integers(3, size=rows)]
        pm.Poisson("y", rates, observed=1 + rng.poisson(4, rows))
    return model


@pytest.mark.parametrize("build", [regression, lifetimes, a_users_groups])
def test_new_data_needs_no_new_code_and_gets_its_own_density(build, rng):
    for turn, rows in enumerate([20, 20, 37]):
        model = build(rng, rows)
        start = model.initial_point()
        point = {name: rng.normal(size=value.shape) / 3 for name, value in start.items()}
        with event.install_recorder("numba:compile") as compiles:
            value, slope = compiled_density(model, np.hstack(list(point.values())))
        assert turn == 0 or not compiles.buffer
        assert value == pytest.approx(model.compile_logp(mode="FAST_COMPILE")(point), rel=1e-9)
        assert_allclose(slope, model.compile_dlogp(mode="FAST_COMPILE")(point), rtol=1e-9)


def test_cached_code_follows_new_data_of_any_type_and_shape():
    for rows, seed in [(5, 0), (9, 1)]:
        rng = np.random.default_rng(seed)
        X, y = np.asfortranarray(rng.normal(size=(rows, 2))), rng.normal(size=rows)
        with pm.Model() as model:
            w = pm.Normal("w", pm.Data("prior_mean", 1.0 + seed), 2, shape=2)
            mean = (pm.Data("X", X) @ w)[pm.Data("order", np.arange(rows)[::-1])]
            pm.Normal("y", mean * pm.Data("kept", np.ones(rows, bool)), 1, observed=pm.Data("t", y))
        tb.assert_agrees(model, tb.exact_posterior(model), tolerance=0.2)


def test_a_seed_gives_the_same_draws_from_fresh_and_from_cached_code(tmp_path):
    script = """
from twinbayes import topics
from twinbayes.checks.sampler import Sampler, Settings
topic = topics.load("linear_regression")
model = topic.build_model(**topic.examples["longley"].inputs())
trace = Sampler(model, [], "nutpie", 1, None).run(Settings(draws=5, chains=1, max_depth=5), 1)
print(trace.posterior.weights.values.tolist())
"""
    env = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={tmp_path}"}
    fresh, cached = (subprocess.check_output([sys.executable, "-c", script], env=env) for _ in "ab")
    assert fresh.startswith(b"[[[")
    assert fresh == cached
