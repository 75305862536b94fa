"""Variables that depend on each other are drawn together, and checked together."""

import pickle
import tracemalloc

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import twinbayes as tb
from twinbayes import topics
from twinbayes.analytic import Gaussian, Posterior, hierarchical_normal, linear_regression
from twinbayes.analytic.distributions import JointLaw
from twinbayes.topics.topic import for_side

EXAMPLES = [(name, key) for name in topics.CATALOGUE for key in topics.load(name).examples]
JOINT = [
    ("linear_regression", "line"),
    ("linear_regression", "longley"),
    ("regression_unknown_noise", "petals"),
    ("conditioning", "nile"),
    ("linear_map", "arm"),
    ("sparse_gaussian_process", "wave"),
]
LINE = {"X": [[1, 0], [1, 1], [1, 2]], "y": [1, 2, 2], "noise_sd": 0.5, "prior_sd": 3}


def exact_of(name, key):
    topic = topics.load(name)
    return topic.posterior(**for_side(topic.examples[key].inputs(), "analytic"))


def chains(exact, rng):
    return {name: x.reshape(4, -1, *x.shape[1:]) for name, x in exact.sample(12_000, rng).items()}


@pytest.mark.parametrize(("name", "key"), EXAMPLES)
def test_a_posteriors_own_draws_agree_with_it(name, key, rng):
    exact = exact_of(name, key)
    assert len(exact) == 1 or exact.joint or exact.conditionals
    assert tb.check_draws(chains(exact, rng), exact).verdict == "agree"


@pytest.mark.parametrize(("name", "key"), JOINT)
def test_right_marginals_drawn_apart_disagree(name, key, rng):
    exact = pickle.loads(pickle.dumps(exact_of(name, key)))
    draws, last = chains(exact, rng), exact.joint.names[-1]
    assert tb.check_draws(draws, exact).verdict == "agree"
    draws[last] = 2 * exact[last].mean - draws[last]
    apart = Posterior(exact, None, exact.conditionals)
    assert tb.check_draws(draws, apart).verdict == "agree"
    assert tb.check_draws(draws, exact).verdict == "disagree"


def test_a_deterministic_stays_on_its_line(rng):
    exact = linear_regression.posterior(**LINE, X_new=[[1, 5]])
    draws = chains(exact, rng)
    assert_allclose(draws["f_new"][..., 0], draws["weights"] @ [1, 5], atol=1e-12)
    draws["f_new"] += 0.003 * rng.normal(size=draws["f_new"].shape)
    assert "holds a combination" in str(tb.check_draws(draws, exact))


def test_a_joint_law_that_contradicts_its_marginals(rng):
    marginals = {"a": Gaussian([0], 1), "b": Gaussian([0], 1)}
    wrong = Posterior(marginals, None, joint=JointLaw(("a", "b"), Gaussian([0, 0], 2.0)))
    assert tb.check_draws(chains(Posterior(marginals, None), rng), wrong).verdict == "disagree"


def test_complete_pooling(rng):
    exact = hierarchical_normal.posterior(y=[1, 2, 4], noise_sd=1, prior_sd=5, tau=0)
    draws = chains(exact, rng)
    assert_allclose(draws["theta"] - draws["mu"][..., None], 0, atol=1e-14)
    assert tb.check_draws(draws, exact).verdict == "agree"


def test_a_million_new_rows_take_linear_memory(rng):
    exact = linear_regression.posterior(**LINE, X_new=(new := rng.normal(size=(1_000_000, 2))))
    tracemalloc.start()
    draws = exact.sample(2, rng)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * new.nbytes
    assert_allclose(draws["f_new"], draws["weights"] @ new.T, atol=1e-12)


def test_too_large_a_joint_law_is_refused():
    laws = dict.fromkeys("abc", tb.analytic.Normal(np.zeros(2_000), 1))
    joint = JointLaw(tuple(laws), tb.analytic.Normal(np.zeros(6_000), 1))
    with pytest.raises(ValueError, match=r"6,000 entries.*dict\(posterior\)"):
        tb.check_draws(Posterior(laws, None).to_datatree(8), Posterior(laws, None, joint=joint))


def test_a_model_lends_its_shapes_and_deterministics():
    x, y = np.linspace(10, 20, 30), np.linspace(6, 11, 30) + np.sin(np.arange(30)) / 2
    whole = linear_regression.posterior(X=np.c_[x**0, x], y=y, noise_sd=0.5, prior_sd=10)
    weights, unit = whole["weights"], Gaussian(np.zeros(6), 1.0)
    laws = {"a": weights.marginal(0), "b": weights.marginal(1), "table": unit}
    exact = Posterior(laws, None, joint=JointLaw(("a", "b"), weights))
    with pm.Model(coords={"day": pd.date_range("2020", periods=2), "pair": [(0, 1)] * 3}) as model:
        a, b = pm.Normal("a", 0, 10), pm.Normal("b", 0, 10)
        pm.Normal("table", dims=("day", "pair"))
        seen = pm.Normal("y", a + b * x, 0.5, observed=y)
        pm.Deterministic("residual", seen - a - b * x)
    tree = tb.to_datatree(exact, model, seed=1)
    draws = tree["posterior"]
    assert (draws["a"].dims, draws["table"].dims[2:]) == (("chain", "draw"), ("day", "pair"))
    assert_allclose(draws["residual"][..., 3], y[3] - draws["a"] - draws["b"] * x[3], atol=1e-12)
    by_rows = tb.to_datatree(whole, X=np.c_[x**0, x], y=y, noise_sd=0.5, seed=2)
    assert az.loo(tree).elpd == pytest.approx(az.loo(by_rows).elpd, abs=0.3)
    with pytest.raises(ValueError, match=r"table in the shape \(2, 3\)"):
        Posterior({"table": weights}, None).to_datatree(5, model=model)
