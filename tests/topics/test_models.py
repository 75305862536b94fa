"""What the PyMC model of every topic must do: be the textbook's, and serve PyMC's workflow."""

import ast
import inspect
from importlib import import_module

import numpy as np
import pymc as pm
import pytensor
import pytest
import xarray as xr
from formulas import GRIDDED, easy_inputs
from numpy.testing import assert_allclose

import twinbayes as tb
from twinbayes import topics
from twinbayes.topics.topic import for_side

each_topic = pytest.mark.parametrize("name", topics.CATALOGUE)
FAST = [name for name in topics.CATALOGUE if topics.fast_form(name)]
WITHOUT_ROWS = {"multivariate_gaussian", "linear_map", "conditioning"}


@pytest.fixture
def uncompiled():
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        yield {"compile_kwargs": {"mode": "FAST_COMPILE"}}


def module(name):
    return import_module(f"twinbayes.models.{name}")


def assert_is_the_posterior(model, name, inputs):
    exact = topics.load(name).posterior(**for_side(inputs, "analytic"))
    result = tb.check_density(model, exact, exact.log_evidence)
    assert result.verdict == "agree", result


@each_topic
def test_the_file_opens_with_the_model(name):
    body = ast.parse(inspect.getsource(module(name))).body[1:]
    first = next(node for node in body if not isinstance(node, ast.Import | ast.ImportFrom))
    assert first.name == "model"


@each_topic
def test_the_bare_model_has_the_closed_forms_posterior(name, rng):
    for inputs in easy_inputs(name, rng, 20):
        given = for_side(inputs, "model")
        if np.ndim(given.get("noise_sd", [])) == 0 and name == "normal_mean":
            given["noise_sd"] = np.full(20, given["noise_sd"])
        if "kernel" in given:  # PyMC's own Matérn adds 1e-12 under a square root
            given["kernel"] = module(name).read_inputs(**given)["kernel"]
        assert_is_the_posterior(module(name).model(**given), name, inputs)


@pytest.mark.parametrize("rows", [2, 200])
@pytest.mark.parametrize("name", FAST)
def test_the_fast_form_has_the_textbooks_density(name, rows, rng):
    """Point by point where they sample the same variables, and otherwise by their posteriors."""
    topic = topics.load(name)
    assert inspect.signature(topics.fast_form(name).build_model) == inspect.signature(
        topic.build_model
    )
    for inputs in easy_inputs(name, rng, rows + 2):
        given = for_side(inputs, "model")
        fast, textbook = topics.fast_form(name).build_model(**given), topic.build_model(**given)
        if name in GRIDDED:  # these fast forms hold the scales alone
            scales = topic.posterior(**inputs).scales
            logp = fast.compile_logp(jacobian=False, mode="FAST_COMPILE")
            for node in scales.rule(10)[0]:
                logs = zip(scales.marginals, np.log(node), strict=True)
                found = logp({f"{key}_log__": value for key, value in logs})
                assert found == pytest.approx(scales.target.log_joint(node[None])[0], rel=1e-9)
            continue
        if {v.name for v in fast.value_vars} != {v.name for v in textbook.value_vars}:
            assert_is_the_posterior(fast, name, inputs)
            assert_is_the_posterior(textbook, name, inputs)
            continue
        with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
            start = textbook.initial_point()
            logps = [model.compile_logp(mode="FAST_COMPILE") for model in (fast, textbook)]
        for _ in range(3):
            point = {k: np.asarray(rng.normal(x, 0.5)) for k, x in start.items()}
            assert logps[0](point) == pytest.approx(logps[1](point), rel=1e-10)


@pytest.mark.filterwarnings("ignore:The effect of Potentials", "ignore:You are resizing")
@pytest.mark.parametrize("rows", [20, 1_000])
@pytest.mark.parametrize("name", [name for name in topics.CATALOGUE if name not in WITHOUT_ROWS])
def test_the_users_rows_are_observed_predicted_and_scored(name, rows, rng, uncompiled):
    for inputs in easy_inputs(name, rng, rows):
        model = topics.load(name).build_model(**for_side(inputs, "model"))
        trace = pm.sample_prior_predictive(2, model=model, random_seed=1, **uncompiled)
        trace["posterior"] = xr.DataTree(trace["prior"].to_dataset())
        pm.compute_log_likelihood(trace, model=model, progressbar=False, **uncompiled)
        pm.sample_posterior_predictive(
            trace, model, extend_inferencedata=True, progressbar=False, **uncompiled
        )
        assert model.observed_RVs
        for variable in (rv.name for rv in model.observed_RVs):
            data = inputs[variable][inputs.get("order", 0) :]
            data = data[~np.isnan(data).reshape(len(data), -1).all(axis=1)]
            assert_allclose(trace["observed_data"][variable], data, rtol=1e-15)
            assert trace["log_likelihood"][variable].shape == (1, 2, len(data))
            assert not trace["log_likelihood"][variable].isnull().any()
            for group in ("prior_predictive", "posterior_predictive"):
                assert trace[group][variable].shape == (1, 2, *data.shape)
                assert np.isfinite(trace[group][variable]).all()


@pytest.mark.parametrize("name", sorted(WITHOUT_ROWS))
def test_a_model_without_rows_has_a_prior_to_draw_from(name, rng, uncompiled):
    for inputs in easy_inputs(name, rng, 0):
        model = topics.load(name).build_model(**inputs)
        x = pm.sample_prior_predictive(400, model=model, random_seed=1, **uncompiled)["prior"]["x"]
        assert_allclose(x.mean(("chain", "draw")), inputs["mean"], atol=0.5)
