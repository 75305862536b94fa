"""What the PyMC model of every topic must do: be the textbook's, and serve PyMC's workflow."""

import ast
import inspect
from importlib import import_module

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from formulas import GRIDDED, easy_inputs
from numpy.testing import assert_allclose

import twinbayes as tb
from twinbayes import topics
from twinbayes.checks.density.joint import Joint
from twinbayes.models.fast import partly_flat
from twinbayes.topics.topic import for_side

each_topic = pytest.mark.parametrize("name", topics.CATALOGUE)
FAST = [name for name in topics.CATALOGUE if topics.fast_form(name)]
WITHOUT_ROWS = {"multivariate_gaussian", "linear_map", "conditioning"}
#: With the change summed out, the rows are not independent, so none has a likelihood of its own.
WITH_ROWS = [name for name in topics.CATALOGUE if name not in {*WITHOUT_ROWS, "change_point"}]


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
@pytest.mark.slow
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
        if name == "multilevel_regression":  # this one has the effects summed out
            assert tb.check_density(fast, topic.posterior(**inputs).population).verdict == "agree"
            continue
        if name in GRIDDED:  # these fast forms hold the scales alone
            scales = topic.posterior(**inputs).scales
            logp = fast.compile_logp(jacobian=False, mode="FAST_COMPILE")
            for node in scales.rule(10)[0]:
                logs = zip(scales.marginals, np.log(node), strict=True)
                found = logp({f"{key}_log__": value for key, value in logs})
                assert found == pytest.approx(scales.target.log_joint(node[None])[0], rel=1e-9)
            continue
        if {rv.name for rv in fast.free_RVs} != {rv.name for rv in textbook.free_RVs}:
            assert_is_the_posterior(fast, name, inputs)
            assert_is_the_posterior(textbook, name, inputs)
            continue
        fast, textbook = Joint(fast), Joint(textbook)
        for _ in range(3):
            point = textbook.jittered(textbook.origin, textbook.symbols, rng)
            assert np.isfinite(expected := textbook.log_density(point))
            assert fast.log_density(point) == pytest.approx(expected, rel=1e-10)


@pytest.mark.filterwarnings("ignore:The effect of Potentials", "ignore:You are resizing")
@pytest.mark.parametrize("rows", [20, 1_000])
@pytest.mark.parametrize("name", WITH_ROWS)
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


@pytest.mark.parametrize("name", ["linear_regression", "regression_unknown_noise"])
def test_loo_scores_the_users_rows(name, rng, uncompiled):
    inputs, topic = easy_inputs(name, rng, 151)[0], topics.load(name)
    exact, model = topic.posterior(**inputs), topic.build_model(**inputs)
    found = az.loo(tb.to_datatree(exact, model, seed=1)).elpd
    left_out = exact.leave_one_out(X=inputs["X"], y=inputs["y"])
    assert found == pytest.approx(np.sum(left_out.logpdf(inputs["y"])), abs=0.5)


@pytest.mark.parametrize("noise_sd", [0.2, 1e-6], ids=["textbook", "singular"])
def test_a_process_predicts_its_readings_and_not_their_residuals(noise_sd, uncompiled):
    x = np.linspace(0, 5, 6)
    model = topics.load("gaussian_process").build_model(
        X=x, y=6 + np.sin(x), kernel=pm.gp.cov.ExpQuad(1, 1.0), noise_sd=noise_sd, prior_mean=6
    )
    y = pm.sample_prior_predictive(400, model=model, random_seed=1, **uncompiled).prior_predictive.y
    assert abs(y.mean() - 6) < 0.2


def test_the_sampled_process_takes_a_prior_on_its_length_scale(uncompiled):
    x = np.linspace(0, 5, 6)
    with pm.Model() as model:
        kernel = pm.gp.cov.ExpQuad(1, pm.LogNormal("length_scale"))
        topics.load("gaussian_process").build_model(X=x, y=np.sin(x), kernel=kernel, noise_sd=0.2)
    point = model.initial_point() | {"z": np.ones(6)}
    gradient = model.compile_dlogp([model["length_scale"]], mode="FAST_COMPILE")(point)
    assert np.isfinite(gradient).all()
    assert gradient.any()


def test_a_repeated_label_is_refused():
    y = pd.Series([1.0, 2.0, 3.0], ["a", "b", "a"])
    with pytest.raises(ValueError, match="one estimate for each group"):
        topics.load("hierarchical_normal").build_model(y=y, noise_sd=1, prior_sd=2, tau=1)


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("gamma_exponential", {}),
        ("gamma_weibull", {"shape": 2.5}),
        ("gamma_pareto", {"minimum": 1e-300}),
    ],
)
def test_censoring_far_in_the_priors_tail_is_sampled(name, known):
    inputs = known | {"y": [3e4, 9e4, 1e5, 1e5], "censored": [False, False, True, True]}
    inputs |= {"prior_shape": 3.0, "prior_rate": 0.7}
    topic = topics.load(name)
    tb.assert_agrees(topic.build_model(**inputs), topic.posterior(**inputs), tolerance=0.2)


@pytest.mark.parametrize("change", ["partly missing", "varying", "one step", "no readings"])
def test_the_textbook_state_space_model_takes_every_kind_of_series(change, rng):
    inputs = easy_inputs("kalman", rng, 1 if change == "one step" else 6)[0]
    if change == "partly missing":
        inputs["y"][[1, 4], [0, 2]] = np.nan
    if change == "no readings":
        inputs["y"][:] = np.nan
    if change == "varying":
        inputs["y"][2] = np.nan
        for key in ("transition_matrix", "process_cov", "observation_matrix", "noise_cov"):
            steps = 6 if key in ("observation_matrix", "noise_cov") else 5
            inputs[key] = inputs[key] * rng.uniform(0.5, 1.5, (steps, 1, 1))
    assert_is_the_posterior(topics.load("kalman").build_model(**inputs), "kalman", inputs)


@pytest.mark.parametrize("noise_sd", [1e-7, 1e-8, 1e-10])
def test_the_rounding_of_rows_whole_or_reduced_is_not_blamed_on_the_claim(noise_sd, rng):
    X = np.column_stack([np.ones(50), rng.normal(size=(50, 2))])
    X[:, 1:] -= X[:, 1:].mean(axis=0)  # so the factor's first row is all rounding
    y = rng.normal(X @ [0, 1, -2], noise_sd)
    inputs = {"X": X, "y": y - y.mean(), "reference_prior": True}
    topic = topics.load("regression_unknown_noise")
    right, wrong = (topic.posterior(**inputs | {"y": inputs["y"] + e}) for e in (0, noise_sd / 50))
    flat = {"prior_mean": np.zeros(3), "prior_sd": np.full(3, np.inf)}
    for model in (topic.build_model(**inputs), partly_flat.build_model(X=X, y=inputs["y"], **flat)):
        assert tb.check_density(model, right).verdict == "agree"
        assert tb.check_density(model, wrong).verdict == "disagree"
