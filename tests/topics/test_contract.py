"""What every example of every topic in the catalogue must do."""

import inspect
from importlib import import_module
from unittest import mock

import numpy as np
import pytest
from marks import unmarked
from planting import plant

import twinbayes as tb
from twinbayes import topics
from twinbayes.topics.topic import for_side

EXAMPLES = [(name, key) for name in topics.CATALOGUE for key in topics.load(name).examples]
each_example = pytest.mark.parametrize(("name", "key"), EXAMPLES)


def twins(name, key):
    topic = topics.load(name)
    inputs = topic.examples[key].inputs()
    exact = topic.posterior(**for_side(inputs, "analytic"))
    form = topics.fast_form(name) if topic.examples[key].fast else topic
    return form.build_model(**for_side(inputs, "model")), exact


@pytest.mark.parametrize(
    ("name", "key"),
    [
        pytest.param(name, key, marks=[pytest.mark.slow] if place else [])
        for name in topics.CATALOGUE
        for place, key in enumerate(topics.load(name).examples)
    ],
)
def test_nuts_agrees_and_planted_errors_are_caught(name, key):
    model, exact = twins(name, key)
    result = tb.assert_agrees(model, exact, seed=1)
    assert result.draws.resolution <= 0.05
    assert_moments_agree(result)
    assert_densities_agree(result, exact)

    # About 3,000 effective draws, which is what `check_draws` needs for its promise.
    length = int(result.trace.posterior.sizes["draw"] * 3_000 / result.draws.ess)
    for variable, law in exact.items():
        draws = result.trace.posterior[variable].to_numpy()[:, :length]
        for kind in ["mean", "sd", "correlation"][: 2 + (law.n_scores > 1)]:
            wrong, spoilt = plant(law, draws, kind, 0.25)
            verdict = tb.check_draws({variable: spoilt}, {variable: wrong}).verdict
            assert verdict == "disagree", f"a wrong {kind} in {variable} went unseen"


def assert_densities_agree(result, exact):
    assert result.density.verdict == "agree", result
    if exact.log_evidence is not None:
        assert result.density.log_evidence == pytest.approx(exact.log_evidence, abs=1e-6, rel=1e-7)


def assert_moments_agree(result):
    """The verdict works on normal scores; this holds the raw formulas to the raw draws."""
    means, covariances = result.summary().dropna(), result.covariances().dropna()
    means = means[np.isfinite(means.exact_sd)]
    covariances = covariances[np.isfinite(covariances.exact)]
    rounding = 1e-9 * means.exact_mean.abs()
    assert ((means.sampled_mean - means.exact_mean).abs() <= 7 * means.mcse_mean + rounding).all()
    gap = (covariances.sampled - covariances.exact).abs()
    assert (gap <= 7 * covariances.mcse + 1e-12 * covariances.exact.abs().max()).all()


@each_example
def test_a_model_with_an_evidence_says_that_it_keeps_its_constants(name, key):
    model, exact = twins(name, key)
    assert exact.log_evidence is None or unmarked(model) == []


@pytest.mark.parametrize("name", topics.CATALOGUE)
def test_the_first_example_samples_the_textbook_model(name):
    assert not next(iter(topics.load(name).examples.values())).fast


@each_example
def test_no_example_is_singular(name, key):
    """Or the page would show one model, and the report sample another."""
    module = import_module(f"twinbayes.models.{name}")
    with mock.patch.object(module, "model", wraps=module.model) as model:
        module.build_model(**for_side(topics.load(name).examples[key].inputs(), "model"))
    model.assert_called_once()


@pytest.mark.parametrize("name", topics.CATALOGUE)
def test_twins_take_the_same_keywords(name):
    topic = topics.load(name)
    exact, sampled = (inspect.signature(f).parameters for f in (topic.posterior, topic.build_model))
    shared = {key: p.default for key, p in sampled.items() if key in exact}
    assert {key: p.default for key, p in exact.items()} == shared
    # A model may add a choice of parameterisation, never a required input.
    assert all(p.default is not p.empty for key, p in sampled.items() if key not in exact)


@each_example
@pytest.mark.parametrize("side", ["analytic", "model"])
def test_an_infinite_input_is_refused_by_name(name, key, side):
    topic = topics.load(name)
    twin = topic.posterior if side == "analytic" else topic.build_model
    inputs = for_side(topic.examples[key].inputs(), side)
    numeric = [k for k, value in inputs.items() if np.asarray(value).dtype.kind == "f"]
    assert numeric
    for keyword in numeric:
        spoilt = np.array(inputs[keyword])
        spoilt.flat[-1] = np.inf
        with pytest.raises(ValueError, match=rf"\b{keyword}\b"):
            twin(**inputs | {keyword: spoilt})
