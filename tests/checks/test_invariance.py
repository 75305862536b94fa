from functools import partial

import numpy as np
import pymc as pm
import pytest
from kernels import SAMPLERS, metropolis

import twinbayes as tb


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_right_step_agrees_and_each_fault_is_caught(sampler):
    model, step, faults = sampler()
    result = tb.check_sampler(model, step, seed=0)
    assert (result.verdict, "Mixing is not tested" in str(result)) == ("agree", True)
    for fault in faults:
        result = tb.check_sampler(model, partial(step, fault=fault), seed=0)
        assert (result.verdict, result.blame) == ("disagree", "sampler"), fault


@pytest.mark.parametrize(
    ("step", "verdict", "words"),
    [
        (lambda state, data, rng: state, "inconclusive", "never moves"),
        (lambda state, data, rng: {"lam": state["lam"] + rng.normal()}, "disagree", "no density"),
        (lambda state, data, rng: {"lam": np.nan}, "disagree", "not a finite number"),
        (lambda state, data, rng: {"lam": rng.gamma(2)}, "disagree", "second argument"),
    ],
)
def test_steps_that_are_no_samplers(step, verdict, words):
    result = tb.check_sampler(metropolis()[0], step, seed=0, replicates=500)
    assert (result.verdict, words in str(result)) == (verdict, True)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: pm.Flat("x"), "cannot be drawn from"),
        (lambda: pm.Potential("tilt", 2 * pm.Normal("x")), "potential tilt"),
        (lambda: pm.Gamma("x", 0.001, 0.001), "tighter"),
    ],
)
def test_a_prior_that_cannot_be_simulated_blames_nobody(build, words):
    with pm.Model() as model:
        build()
    result = tb.check_sampler(model, lambda state, data, rng: state, seed=0, replicates=500)
    assert (result.verdict, words in str(result)) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda state, data, rng: None, "must return the next state"),
        (lambda state, data, rng: {"lam": [1.0, 2.0]}, r"shape \(2,\)"),
        (0.1, "must be a function"),
    ],
)
def test_bad_steps_say_what_to_do(step, message):
    with pytest.raises(ValueError, match=message):
        tb.check_sampler(metropolis()[0], step, seed=0, replicates=500)


@pytest.mark.parametrize(("count", "verdict"), [(4, "agree"), (3, "disagree")])
def test_a_vague_prior_is_tested_on_data_like_the_real_ones(count, verdict):
    with pm.Model() as model:
        pm.Normal("y", 0, tau=pm.Gamma("tau", 0.01, 0.01), observed=[0.3, -1.2, 0.8, 2.0])

    def step(state, data, rng):
        return {"tau": rng.gamma(0.01 + count / 2, 1 / (0.01 + np.sum(data["y"] ** 2) / 2))}

    assert tb.check_sampler(model, step, seed=0, replicates=500).verdict == verdict


def test_a_key_that_is_no_free_variable_is_not_passed_over():
    with pm.Model() as model:
        pm.Normal("x", 0, pm.Deterministic("sd", pm.Gamma("var", 2, 1) ** 0.5))

    def step(state, data, rng):
        return {"x": rng.normal(0, state["var"] ** 0.5), "sd": 99.0}

    with pytest.raises(ValueError, match=r"returned 'sd'.*never changed var"):
        tb.check_sampler(model, step, seed=0, replicates=500)


def test_a_draw_that_underflows_is_no_fault_of_the_step():
    with pm.Model() as model:
        pm.Gamma("x", 0.0095, 1)
    for seed in range(4):
        step = lambda state, data, rng: {"x": rng.gamma(0.0095)}  # noqa: E731
        assert tb.check_sampler(model, step, seed, replicates=500).verdict != "disagree"
