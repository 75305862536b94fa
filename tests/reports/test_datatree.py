"""Posteriors and results as DataFrames, as HTML and as ArviZ trees."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import twinbayes as tb
from twinbayes import topics
from twinbayes.analytic import gamma_poisson, mean_and_covariance, regression_unknown_noise
from twinbayes.models.fast import partly_flat
from twinbayes.topics.topic import for_side

PRIOR = {"prior_cov": 4.0, "prior_shape": 2.0, "prior_scale": 1.0}


@pytest.mark.parametrize("name", topics.CATALOGUE)
def test_every_posterior_gives_a_frame_and_a_tree(name):
    topic = topics.load(name)
    example = next(iter(topic.examples.values()))
    exact = topic.posterior(**for_side(example.inputs(), "analytic"))
    frame, tree = exact.to_frame(), exact.to_datatree(100, seed=0)
    assert frame.index.is_unique
    assert "<table" in exact._repr_html_()
    means = np.concatenate(
        [tree.posterior[key].mean(["chain", "draw"]).values.ravel() for key in exact]
    )
    assert (abs(means - frame["mean"]) <= 0.25 * frame.sd + 1e-9).all()


def test_loo_on_either_twin_is_exact_leave_one_out(rng):
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["<b>", "c"])
    y = X @ [1.0, -2.0] + rng.normal(size=200)
    exact = regression_unknown_noise.posterior(X=X, y=y, **PRIOR)
    rest = (regression_unknown_noise.posterior(X=X.drop(k), y=y.drop(k), **PRIOR) for k in X.index)
    expected = sum(exact.log_evidence - each.log_evidence for each in rest)
    tree = tb.to_datatree(exact, X=X[["c", "<b>"]], y=y, draws=2_000, seed=0)
    result = tb.check_draws(tree, exact)  # which holds the draws to the joint law
    assert result.verdict == "agree"
    for each in (tree, tb.to_datatree(result, X=X, y=y, draws=500)):
        assert az.loo(each).elpd == pytest.approx(expected, abs=0.3)
    assert "log_likelihood" in tree.children
    for page in (exact._repr_html_(), result._repr_html_()):
        assert "weights[&lt;b&gt;]" in page
    model = partly_flat.build_model(X=X, y=y, prior_mean=0, prior_sd=np.full(X.shape[1], np.inf))
    assert az.plot_forest(exact.to_datatree(50, model=model), var_names="weights")
    with pytest.raises(ValueError, match="likelihood of each row"):
        tb.to_datatree(exact, model, draws=5)


def test_the_log_likelihood_of_a_model_and_of_gaussian_rows(rng):
    inputs = {"counts": [3, 5, 9], "groups": ["a", "b", "a"], "prior_shape": 2, "prior_rate": 1}
    model = topics.load("gamma_poisson").build_model(**inputs)
    tree = tb.to_datatree(gamma_poisson.posterior(**inputs), model, draws=5)
    rate = tree.posterior["rate"].sel(group="a")
    assert_allclose(tree.log_likelihood["counts"][..., 2], stats.poisson.logpmf(9, rate))

    X, prior = rng.normal(size=(9, 2)), {"prior_count": 1, "prior_df": 3, "prior_scale": 1}
    tree = tb.to_datatree(mean_and_covariance.posterior(X=X, prior_mean=0, **prior), X=X, draws=2)
    law = stats.multivariate_normal(tree.posterior["mu"][1, 0], tree.posterior["Sigma"][1, 0])
    assert_allclose(tree.log_likelihood["X"][1, 0], law.logpdf(X))
