"""Machine code is shared between data sets, and must always follow the data in hand."""

import ctypes
import json
import os
import subprocess
import sys

import numpy as np
import pymc as pm
import pytensor
import pytest
from conjugate_cases import inputs, sampled
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numpy.testing import assert_allclose

import twinbayes as tb
from twinbayes.checks.sampler.compiling import Program
from twinbayes.checks.sampler.reduction import Reduction

pytestmark = pytest.mark.slow


def program_of(model):
    return Program(Reduction(model).model, [])


def compiled_density(model, position):
    """The log density and its gradient, through the callback that the sampler is given."""
    compiled, value, slope = program_of(model).for_nutpie(), np.zeros(1), np.zeros(len(position))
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


FORKER = """
import json, os, sys
import twinbayes.checks.sampler.nuts

for line in sys.stdin:
    if not os.fork():
        script, *sys.argv[1:] = json.loads(line)
        exec(script, {"__name__": "__main__"})
        os._exit(0)
    if status := os.wait()[1]:
        sys.exit(f"the script ended with status {status}")
"""


@pytest.fixture
def new_process(tmp_path):
    """Runs a script that prints one line. Each shares only the imports and the cache on disk."""
    env = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={tmp_path}"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", FORKER], env=env, **pipes) as parent:

        def run(*script_and_arguments):
            print(json.dumps(script_and_arguments), file=parent.stdin, flush=True)
            return json.loads(parent.stdout.readline())

        yield run
    assert parent.returncode == 0


def test_a_seed_gives_the_same_draws_from_fresh_and_from_cached_code(new_process):
    script = """
from twinbayes import topics
from twinbayes.checks.sampler.nuts import Sampler, Settings
topic = topics.load("linear_regression")
model = topic.build_model(**topic.examples["longley"].inputs())
trace = Sampler(model, [], "nutpie", 1, None).run(Settings(draws=5, chains=1, max_depth=5), 1)
print(trace.posterior.weights.values.tolist(), flush=True)
"""
    fresh, cached = new_process(script), new_process(script)
    assert np.shape(fresh) == (1, 5, 7)
    assert fresh == cached


EDITED = """
import json, sys
import numpy as np, pymc as pm, pytensor.scalar as ps, pytensor.tensor as pt
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from pytensor.tensor.elemwise import Elemwise
from twinbayes.checks.sampler.nuts import Sampler, Settings

class Link(ps.UnaryScalarOp):
    output_types_preference = staticmethod(ps.upgrade_to_float)
    nfunc_spec = (sys.argv[1], 1, 1)
    def impl(self, x): return getattr(np, sys.argv[1])(x)

with pm.Model() as model:
    mu = pm.Normal("mu", 0, 3, shape=(2, 1))
    # Its machine code refers to Python objects, which must outlive the loading.
    pm.Normal("y", pt.repeat(mu, [1, 2], axis=0), 1.3, observed=np.arange(6.0).reshape(3, 2))
    pm.Deterministic("linked", Elemwise(Link())(mu))
with event.install_recorder("numba:compile") as compiles:
    sampler = Sampler(model, ["linked"], sys.argv[2], 1, None)
    draws = sampler.run(Settings(draws=20, tune=20, chains=1), 1).posterior
np.testing.assert_allclose(draws.linked, getattr(np, sys.argv[1])(draws.mu), rtol=1e-9)
names = {each.data["dispatcher"].py_func.__name__ for _, each in compiles.buffer}
found = {"compiled": "numba_funcified_fgraph" in names, "mu": draws.mu.values.tolist()}
print(json.dumps(found), flush=True)
"""


def test_stale_or_damaged_code_is_rebuilt_and_the_cache_healed(new_process, tmp_path):
    fresh = new_process(EDITED, "sin", "nutpie")
    warm = fresh | {"compiled": False}
    assert fresh["compiled"]
    assert new_process(EDITED, "sin", "nutpie") == warm
    assert new_process(EDITED, "cos", "nutpie") == fresh
    assert new_process(EDITED, "cos", "nutpie") == warm

    for k, file in enumerate(sorted(tmp_path.rglob("*.nb?"))):
        content = file.read_bytes()
        start, end = content[: len(content) // 3], content[len(content) // 3 + 200 :]
        file.write_bytes([start, start + bytes(range(200)) + end, b""][k % 3])
    assert new_process(EDITED, "cos", "nutpie") == fresh
    assert new_process(EDITED, "cos", "nutpie") == warm


def test_pymc_s_sampler_follows_an_edited_operation(new_process):
    assert new_process(EDITED, "sin", "pymc") == new_process(EDITED, "cos", "pymc")


def an_offset(rng):
    level = pm.Normal("shift", 0, 3, shape=2).sum() + 1e12
    pm.Normal("y", level + rng.normal(size=30), 0.7, observed=1e12 + rng.normal(size=30))


def a_nearly_singular_prior(rng):
    x = np.linspace(0, 1, 12)
    cov = np.exp(-((x - x[:, None]) ** 2)) + 1e-12 * np.eye(12)
    pm.MvNormal("f", rng.normal(size=12), cov * pm.HalfNormal("scale"))


def single_precision(rng):
    x = rng.normal(size=500).astype("float32")
    slope = pm.Normal("slope").astype("float32")
    pm.Potential("fit", -((pm.math.exp(slope * x) - x) ** 2).sum())


@pytest.mark.parametrize("declare", [an_offset, a_nearly_singular_prior, single_precision])
def test_rounding_is_not_taken_for_stale_code(declare, rng):
    with pm.Model() as model:
        declare(rng)
    program_of(model).for_nutpie()
    with event.install_recorder("numba:compile") as compiles:
        program_of(model).for_nutpie()
    assert not compiles.buffer


def test_a_small_change_in_one_entry_is_noticed(rng):
    program = program_of(regression(rng, 20))
    at, expected = program.position, program.expected[0]
    for changed in expected * (1 + 1e-7 * np.eye(len(expected))):
        assert not program.density.confirms(at, changed, expected)


def test_the_callbacks_become_machine_code_and_their_parts_do_not(rng, monkeypatch):
    built, build = [], JITCodeLibrary._finalize_final_module
    monkeypatch.setattr(
        JITCodeLibrary,
        "_finalize_final_module",
        lambda self: built.append(self.name) or build(self),
    )
    with pytensor.config.change_flags(numba__cache=False):
        program_of(regression(rng, 5)).for_nutpie()
    assert built.count("callback") == 2
    assert not {"numba_funcified_fgraph", "elemwise"} & set(built)
