"""The sampler's settings are chosen for speed, and given up at the first doubt."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import twinbayes as tb
from twinbayes.checks.sampler.nuts import Sampler, Settings

COV = np.array([[1, 0.9], [0.9, 1]])


def depths(result):
    return [run["max_depth"] for run in result.sampling["runs"]]


@pytest.fixture(scope="module")
def ridge():
    with pm.Model() as model:
        x = pm.Normal("x", shape=2)
        pm.Normal("y", x[0] - x[1], 1 / 3, observed=0.0)
    return model


def test_a_round_posterior_gets_short_trees(ridge):
    result = tb.assert_agrees(ridge, {"x": tb.analytic.Gaussian([0, 0], COV * 10 / 19)})
    assert depths(result)[-1] == 2
    assert result.trace.sample_stats.n_steps.max() == 3


def test_full_trees_confirm_what_short_ones_flag(ridge):
    result = tb.verify(ridge, {"x": tb.analytic.Gaussian([0.04, 0.04], COV * 10 / 19)}, seed=0)
    assert result.draws.verdict == "disagree"
    assert depths(result)[-2:] == [2, 10]


def test_heavy_tails_keep_full_trees():
    with pm.Model() as model:
        pm.StudentT("x", 3, shape=4)
    result = tb.assert_agrees(model, {"x": stats.t(np.full(4, 3))})
    assert depths(result)[-1] == 10


@pytest.mark.parametrize("sampler", ["nutpie", "pymc"])
def test_a_run_stops_once_too_many_transitions_have_diverged(sampler):
    with pm.Model() as model:
        pm.Potential("wall", pm.math.switch(pm.Normal("x") > 0.5, -np.inf, 0))
    nuts, short = Sampler(model, [], sampler, 1, None), Settings(100, 400, chains=2)
    count = int(nuts.run(short, 1).sample_stats.diverging.sum())
    assert nuts.attempt(short, 1, most=count).posterior.sizes["draw"] == 100
    assert nuts.attempt(short, 1, most=count - 1) is None
    assert nuts.attempt(Settings(10**7, 400, chains=1), 1, most=count) is None
