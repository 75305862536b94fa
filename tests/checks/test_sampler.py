"""Whatever a model does, the sampler gives draws or a reason, and the process lives."""

import datetime
import subprocess
import sys

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
import scipy.sparse
from pytensor import sparse
from pytensor.graph.op import Op
from scipy import stats

import twinbayes as tb
from twinbayes.checks.sampler.guards import CannotSample
from twinbayes.checks.sampler.nuts import Sampler, Settings
from twinbayes.reports.files import write_trace

either_sampler = pytest.mark.parametrize("sampler", ["nutpie", "pymc"])


def sample(model, sampler="nutpie", cores=None):
    keep = [variable.name for variable in model.deterministics]
    return Sampler(model, keep, sampler, cores, None).run(Settings(200, 200, chains=2), 1)


class Twice(Op):
    """Runs in Python, and raises beyond a limit."""

    __props__ = ("limit",)
    itypes = otypes = (pt.dscalar,)

    def __init__(self, limit=np.inf):
        self.limit = limit

    def perform(self, node, inputs, outputs):
        if inputs[0] > self.limit:
            raise KeyError("too far")
        outputs[0][0] = np.asarray(2 * inputs[0])

    def pullback(self, inputs, outputs, cotangents):
        return [2 * cotangents[0]]


def no_gradient():
    twice = pytensor.wrap_py([pt.dscalar], [pt.dscalar])(lambda x: np.asarray(2 * x))
    pm.Normal("y", twice(pm.Normal("x")), observed=1.0)


def a_minibatch():
    batch = pm.Minibatch(np.arange(10.0), batch_size=3)
    pm.Normal("y", pm.Normal("x"), observed=batch, total_size=10)


def a_wild_index():
    pm.Normal("y", pm.Normal("x", shape=3)[pm.Data("group", [0, 10**9])], observed=[1.0, 2.0])


def data_of_another_shape():
    pm.Normal("y", pm.Normal("x") * pm.Data("X", np.ones(3)), observed=[1.0, 2.0, 0.0])
    pm.set_data({"X": np.ones(5)})


@either_sampler
@pytest.mark.parametrize(
    ("declare", "reason"),
    [
        (no_gradient, "without a gradient"),
        (a_minibatch, "random numbers"),
        (a_wild_index, "out of bounds"),
        (data_of_another_shape, "broadcast"),
    ],
)
def test_a_model_that_nuts_cannot_run_is_refused_with_the_reason(declare, reason, sampler):
    with pm.Model() as model:
        declare()
    with pytest.raises(CannotSample, match=reason):
        sample(model, sampler)


def test_an_index_that_leaves_its_range_on_the_way_raises():
    with pm.Model() as model:
        x = pm.Normal("x", shape=3)
        pm.Normal("y", x[(x > 1.5) * 10**12], observed=[1.0, 2.0, 0.0])
    trace = sample(model)
    assert trace.sample_stats.diverging.any()
    assert (trace.posterior.x <= 1.5).all()
    with pytest.raises(IndexError, match="out of range"):
        sample(model, "pymc")


def test_an_exception_is_a_divergence_in_the_density_and_nan_in_a_deterministic():
    with pm.Model() as model:
        x = pm.Normal("x")
        pm.Normal("y", Twice(limit=1.0)(x), observed=1.0)
        pm.Deterministic("twice", Twice(limit=0.5)(x))
    trace = sample(model)
    assert trace.sample_stats.diverging.any()
    assert trace.posterior.twice.isnull().any()
    assert ((trace.posterior.x <= 0.5) | trace.posterior.twice.isnull()).all()


def test_python_with_a_gradient_is_verified():
    with pm.Model() as model:
        pm.Normal("y", Twice()(pm.Normal("x")), observed=1.0)
    tb.assert_agrees(model, {"x": stats.norm(0.4, 0.2**0.5)}, tolerance=0.2)


def test_a_shared_sparse_matrix_is_verified():
    with pm.Model() as model:
        design = pytensor.shared(scipy.sparse.csr_matrix(2 * np.eye(2)))
        x = pm.Normal("x", shape=2)
        pm.Normal("y", sparse.structured_dot(design, x[:, None])[:, 0], observed=np.ones(2))
    tb.assert_agrees(model, {"x": stats.norm([0.4, 0.4], 0.2**0.5)}, tolerance=0.2)


def test_pymc_s_chains_can_run_side_by_side():
    with pm.Model() as model:
        pm.Normal("x")
    assert sample(model, "pymc", cores=2).posterior.x.shape == (2, 200)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a script needs a main guard")
def test_pymc_s_chains_can_run_side_by_side_from_a_plain_script(tmp_path):
    (script := tmp_path / "script.py").write_text("""
import pymc as pm, twinbayes as tb
with pm.Model() as model:
    pm.Normal("x")
print(tb.verify(model, {"x": tb.analytic.Normal(0, 1)}, 0, 0.25, sampler="pymc", cores=2).verdict)
""")
    assert subprocess.check_output([sys.executable, script], text=True) == "agree\n"


def freeze(monkeypatch, runs):
    """The first runs get steps too small to move, and more draws than any test could wait for."""
    real, calls = nutpie.sample, []

    def freezing(compiled, **options):
        calls.append(options["seed"])
        if len(calls) <= runs:
            options |= {"step_size_adapt_method": "1e-136", "tune": 200, "draws": 10**6}
        return real(compiled, **options)

    monkeypatch.setattr(nutpie, "sample", freezing)
    return calls


def test_a_frozen_chain_is_stopped_and_its_run_started_again(monkeypatch):
    with pm.Model() as model:
        pm.Normal("x")
    seeds = freeze(monkeypatch, runs=1)
    assert sample(model).posterior.x.std() == pytest.approx(1, abs=0.3)
    assert len(set(seeds)) == 2
    freeze(monkeypatch, runs=99)
    with pytest.raises(CannotSample, match="steps to nothing"):
        sample(model)


DAYS = pd.date_range("2020-01-01", periods=2)


@pytest.mark.parametrize(
    ("labels", "stored", "sampler"),
    [
        (DAYS, list(DAYS), "nutpie"),
        (DAYS - DAYS[0], list(DAYS - DAYS[0]), "nutpie"),
        (DAYS.tz_localize("UTC"), [f"2020-01-0{k} 00:00:00+00:00" for k in (1, 2)], "nutpie"),
        ([datetime.date(2020, 1, k) for k in (1, 2)], ["2020-01-01", "2020-01-02"], "nutpie"),
        (pd.period_range("2020Q1", periods=2, freq="Q"), ["2020Q1", "2020Q2"], "nutpie"),
        (pd.MultiIndex.from_product([["a"], [1, 2]]), ["a, 1", "a, 2"], "nutpie"),
        ([("a", 1), ("a", 2)], ["a, 1", "a, 2"], "pymc"),
        (pd.interval_range(0, 2), ["(0, 1]", "(1, 2]"], "nutpie"),
        ([1, "a"], ["1", "a"], "nutpie"),
        ([0.5, 1.5], [0.5, 1.5], "nutpie"),
    ],
)
def test_any_labels_are_verified_saved_and_reported(labels, stored, sampler, tmp_path):
    with pm.Model(coords={"when": labels}) as model:
        pm.Normal("y", pm.Normal("x", dims="when"), observed=[2.0, 4.0], dims="when")
    claim = {"x": stats.norm([1, 2], 0.5**0.5)}
    result = tb.assert_agrees(model, claim, tolerance=0.25, sampler=sampler)
    assert model.coords["when"] == tuple(labels)
    write_trace(result.trace, tmp_path / "trace.nc")
    for trace in (result.trace, az.from_netcdf(tmp_path / "trace.nc")):
        assert list(trace.posterior.indexes["when"]) == stored
        assert list(trace.observed_data.indexes["when"]) == stored
    tb.report(result, tmp_path / "report.html")
    assert str(stored[1]) in (tmp_path / "report.html").read_text()


@either_sampler
def test_names_need_not_be_identifiers(sampler, tmp_path):
    with pm.Model() as model:
        with pm.Model("m"):
            var = pm.InverseGamma("var", 5, 4)
        pm.Normal("lambda", 0, pm.math.sqrt(var))
    claim = {
        "m::var": stats.invgamma(5, scale=4),
        "lambda": lambda **parents: stats.norm(0, parents["m::var"] ** 0.5),
    }
    result = tb.assert_agrees(model, claim, tolerance=0.25, sampler=sampler)
    write_trace(result.trace, tmp_path / "trace.nc")
    tb.report(result, tmp_path / "report.html")
