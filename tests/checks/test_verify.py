"""Whole verdicts, with real NUTS runs."""

import _thread
import signal
import threading
import time
from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from derivations import CASES
from scipy import stats

import twinbayes as tb
from twinbayes.analytic import Gaussian
from twinbayes.checks.sampler.nuts import Sampler

RIGHT = {"mu": stats.norm(1, 2**0.5)}


@pytest.fixture(scope="module")
def model():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 2), 2, observed=2.0)
    return model


def test_a_seed_gives_one_result(model):
    first, again, other = (tb.verify(model, RIGHT, seed=seed) for seed in (5, 5, 6))
    assert (first.verdict, first.blame) == ("agree", None)
    assert str(first) == str(again) != str(other)
    assert first.trace.posterior.equals(again.trace.posterior)
    assert first.trace.observed_data["y"] == 2
    row = first.summary().loc["mu"]
    assert (row.exact_mean, row.exact_sd) == pytest.approx((1, 2**0.5))


def test_a_wrong_claim_is_blamed(model):
    with pytest.raises(AssertionError, match=r"(?s)not this model's posterior.*sampled sd of mu"):
        tb.assert_agrees(model, {"mu": stats.norm(1, 2)})


def test_a_wrong_sampler_is_blamed(model, monkeypatch):
    run = Sampler.attempt

    def shrunk(self, settings, seed, *most):
        trace = run(self, settings, seed, *most)
        trace["posterior"]["mu"] = 1 + 0.97 * (trace["posterior"]["mu"] - 1)
        return trace

    monkeypatch.setattr(Sampler, "attempt", shrunk)
    result = tb.verify(model, RIGHT, seed=1)
    assert (result.verdict, result.blame) == ("disagree", "sampler")


def test_a_flag_that_fresh_chains_do_not_confirm_is_dropped(model, monkeypatch):
    run, calls = Sampler.attempt, []

    def unlucky_once(self, settings, seed, *most):
        trace = run(self, settings, seed, *most)
        calls.append(seed)
        trace["posterior"]["mu"] = trace["posterior"]["mu"] + 0.1 * (len(calls) == 2)
        return trace

    monkeypatch.setattr(Sampler, "attempt", unlucky_once)
    assert tb.verify(model, RIGHT, seed=1).verdict == "agree"
    assert len(set(calls)) == len(calls) > 2


@pytest.mark.parametrize(
    ("frozen_runs", "verdict"), [({2}, "agree"), (range(2, 99), "inconclusive")]
)
def test_a_chain_that_froze_in_tuning_is_not_bad_input(frozen_runs, verdict, monkeypatch):
    """It stands where the claimed conditional has no law."""
    model, run, calls = CASES["normal-inverse-gamma"]()[0], Sampler.attempt, []
    claim = {
        "var": stats.invgamma(2.5, scale=11.375),
        "mu": lambda var: Gaussian([2.25], precision=4 / var),
    }

    def freezing(self, settings, seed, *most):
        trace = run(self, settings, seed, *most)
        calls.append(settings.draws)
        if len(calls) in frozen_runs:
            trace["posterior"]["var"][1], trace["posterior"]["mu"][1] = 1e-320, 5.0
        return trace

    monkeypatch.setattr(Sampler, "attempt", freezing)
    with np.errstate(over="ignore"):
        result = tb.verify(model, claim, seed=1, tolerance=0.15)
    assert result.verdict == verdict, result
    assert calls[2] == calls[1]


def test_a_run_that_falls_short_is_added_to_and_the_pilot_is_not(model, monkeypatch):
    run, traces = Sampler.attempt, []

    def sticky_after_the_pilot(self, settings, seed, *most):
        trace = run(self, settings, seed, *most)
        if traces:
            trace["posterior"]["mu"][:] = trace["posterior"]["mu"].to_numpy()[
                :, np.arange(settings.draws) // 8 * 8
            ]
        traces.append(trace["posterior"]["mu"].to_numpy())
        return trace

    monkeypatch.setattr(Sampler, "attempt", sticky_after_the_pilot)
    result = tb.assert_agrees(model, RIGHT, tolerance=0.1)
    assert len(traces) > 2
    assert np.array_equal(result.trace.posterior.mu, np.hstack(traces[1:]))
    assert result.trace.sample_stats.sizes == result.trace.posterior.sizes
    assert result.trace.posterior.indexes["draw"].is_unique


def test_too_few_draws(model):
    result = tb.verify(model, RIGHT, seed=1, draws=1_000)
    assert (result.verdict, result.blame) == ("inconclusive", "sampler")
    assert result.draws.draws_needed > 20_000


def test_draws_decide_where_the_density_cannot():
    with pm.Model() as model:
        pm.Deterministic("square", pm.Normal("x") ** 2)
    right = tb.verify(model, {"square": stats.chi2(1)}, seed=1)
    assert (right.verdict, right.density.verdict) == ("agree", "inconclusive"), right
    wrong = tb.verify(model, {"square": stats.chi2(1, scale=1.16)}, seed=1)
    assert (wrong.verdict, wrong.blame) == ("disagree", None)


def test_pymc_nuts(model):
    options = {"seed": 1, "sampler": "pymc", "tolerance": 0.2}
    result = tb.assert_agrees(model, RIGHT, **options)
    assert result.trace.posterior.attrs["inference_library"] == "pymc"
    assert tb.verify(model, {"mu": stats.norm(1, 2)}, **options).draws.verdict == "disagree"


def make_endless(monkeypatch, arm):
    """Calls `arm` once all is compiled, and then starts a run that would outlast any test."""
    run = Sampler.run

    def endless(self, settings, seed):
        run(self, replace(settings, draws=10, tune=10), seed)
        arm(self)
        return run(self, replace(settings, tune=10**7), seed)

    monkeypatch.setattr(Sampler, "run", endless)


@pytest.mark.parametrize("sampler", ["nutpie", "pymc"])
def test_a_timeout_is_inconclusive(model, sampler, monkeypatch):
    at_once = tb.verify(model, RIGHT, timeout=0, sampler=sampler)
    make_endless(monkeypatch, lambda nuts: setattr(nuts, "deadline", time.monotonic() + 2))
    for result in (at_once, tb.verify(model, RIGHT, timeout=10**6, sampler=sampler)):
        assert result.verdict == "inconclusive"
        assert "timeout" in str(result)


@pytest.mark.parametrize("sampler", ["nutpie", "pymc"])
def test_ctrl_c_is_never_a_verdict(model, sampler, monkeypatch):
    make_endless(monkeypatch, lambda _: threading.Timer(2, _thread.interrupt_main).start())
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    try:
        with pytest.raises(KeyboardInterrupt):
            tb.verify(model, RIGHT, seed=1, sampler=sampler)
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(
    "option",
    [
        {"tolerance": 0},
        {"tolerance": np.nan},
        {"timeout": -1},
        {"sampler": "stan"},
        {"seed": -1},
        {"draws": 2.5},
        {"target_accept": 2},
        {"adaptation": "dense"},
        {"log_evidence": np.nan},
    ],
)
def test_bad_options_are_named(model, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        tb.verify(model, RIGHT, **option)


@pytest.mark.parametrize("sampler", ["nutpie", "pymc"])
def test_a_model_that_cannot_start_says_so(sampler):
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("top", 3, 2), observed=40.0)
    with pytest.raises(ValueError, match="initval"):
        tb.verify(model, {"top": stats.pareto(4, scale=40)}, seed=1, sampler=sampler)


def test_an_unused_flat_prior_says_so():
    with pm.Model() as model:
        pm.Flat("mu")
    with pytest.raises(ValueError, match="improper"):
        tb.verify(model, RIGHT, seed=1)
