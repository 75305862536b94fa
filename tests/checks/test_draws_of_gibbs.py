"""Draws of discrete variables, and draws against circular conditionals."""

import numpy as np
import pytest
from scipy import stats

import twinbayes as tb
from twinbayes.analytic.distributions import Categorical, Normal

PAIR = {"a": lambda b: Normal(0.8 * b, 0.6), "b": lambda a: Normal(0.8 * a, 0.6)}


def gibbs(rng, stale):
    chains = np.zeros((2_100, 2, 4))
    for k in range(1, len(chains)):
        a = rng.normal(0.8 * chains[k - 1, 1], 0.6)
        chains[k] = a, rng.normal(0.8 * (chains[k - 1, 0] if stale else a), 0.6)
    return {"a": chains[100:, 0].T, "b": chains[100:, 1].T}


@pytest.mark.parametrize(("stale", "verdict"), [(False, "agree"), (True, "disagree")])
def test_draws_are_tested_against_each_conditional(rng, stale, verdict):
    assert tb.check_draws(gibbs(rng, stale), PAIR).verdict == verdict


def test_a_function_of_a_variable_and_single_sites(rng):
    draws = {"sd": rng.gamma(3, 1, (4, 1_000)) ** -0.5, "x": rng.normal(size=(4, 1_000, 2))}
    claim = {"1 / sd**2": stats.gamma(3), "x[i]": lambda i, x: Normal(0.0, 1)}
    result = tb.check_draws(draws, claim)
    assert result.verdict == "agree"
    assert result.summary().loc["1 / sd**2", "exact_mean"] == 3
    assert tb.check_draws(draws, {"sd**2": stats.gamma(3)}).verdict == "disagree"


@pytest.mark.parametrize("dtype", [int, float, bool])
def test_indicators_and_what_depends_on_them(rng, dtype):
    on = rng.random((4, 2_000, 2)) < [0.02, 0.6]
    draws = {"on": on.astype(dtype), "x": rng.normal(2.0 * on)}
    claim = {"on": stats.bernoulli([0.02, 0.6]), "x": lambda on: stats.norm(2.0 * on)}
    assert tb.check_draws(draws, claim).verdict == "agree"
    assert tb.check_draws(draws, claim | {"on": stats.bernoulli([0.02, 0.5])}).verdict == "disagree"


def test_two_discrete_variables_that_never_vary_do_not_look_dependent():
    draws = {"a": np.zeros((4, 1_000), int), "b": np.zeros((4, 1_000), int)}
    claim = {"a": Categorical([1.0, 0.0]), "b": lambda a: Categorical([1.0, 0.0])}
    assert tb.check_draws(draws, claim).verdict == "agree"


@pytest.mark.parametrize(
    ("shift", "claim", "words"),
    [
        (-1, stats.poisson(2), "outside the claim's support"),
        (0.5, stats.poisson(2), "not whole numbers"),
        (0, stats.gamma(2), "whole numbers, and its claimed law is continuous"),
    ],
)
def test_draws_of_the_wrong_kind(rng, shift, claim, words):
    result = tb.check_draws({"k": rng.poisson(2, (4, 1_000)) + shift}, {"k": claim})
    assert (result.verdict, words in str(result)) == ("disagree", True)


def test_draws_cannot_test_a_law_with_no_normaliser(rng):
    claim = {"x": tb.up_to_constant(lambda x: -(x**2) / 2)}
    result = tb.check_draws({"x": rng.normal(size=(4, 1_000))}, claim)
    assert (result.verdict, "up to a constant" in str(result)) == ("inconclusive", True)
