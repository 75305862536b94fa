"""The conjugate topics' models: their densities, in every variant, without sampling."""

import inspect

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from conjugate_cases import CASES, COV, MEAN, NIW, closed_form, inputs, sampled
from marks import unmarked
from scipy import stats

import twinbayes as tb
from twinbayes import topics
from twinbayes.analytic import Gamma
from twinbayes.topics.classification import iris


def assert_exact(case, given):
    exact = closed_form(case)(**given)
    model = sampled(case)(**given)
    assert bool(unmarked(model)) == (exact.log_evidence is None)
    result = tb.check_density(model, exact, log_evidence=exact.log_evidence)
    assert result.verdict == "agree", result


@pytest.mark.parametrize("case", CASES)
def test_the_closed_form_is_the_models_posterior(case):
    assert_exact(case, inputs(case))


@pytest.mark.parametrize(
    "case", [c for c in CASES if "/" not in c and c != "autoregression"] + ["classification/shared"]
)
def test_a_model_without_data_is_its_prior(case):
    assert_exact(case, inputs(case, slice(0)))


@pytest.mark.parametrize(
    ("case", "change"),
    [
        ("beta_binomial", {"successes": 3e9, "trials": 1e10}),
        ("beta_negative_binomial", {"failures": 5e9, "successes": 3e9}),
        ("gamma_poisson", {"counts": 5e9, "exposure": 2.5}),
        ("dirichlet_multinomial", {"counts": [5e9, 3e9, 4e9]}),
    ],
)
def test_counts_beyond_32_bits_reach_the_model(case, change):
    assert_exact(case, inputs(case) | change)


@pytest.mark.parametrize("counts", [[10, 50], pd.Series({1: 50, 0: 10})])
def test_both_twins_match_integer_categories_by_label(counts):
    given = {"counts": counts, "prior_alpha": {1: 2.0, 0: 3.0}}
    assert closed_form("dirichlet_multinomial")(**given).as_prior["prior_alpha"] == {1: 52, 0: 13}
    assert_exact("dirichlet_multinomial", given)


def log_density(model, terms, point):
    """Of the named terms, without Jacobians. `point` holds the value variables."""
    total = model.logp([model[name] for name in terms] if terms else None, jacobian=False)
    return model.compile_fn(
        total, inputs=model.value_vars, mode="FAST_COMPILE", on_unused_input="ignore"
    )(point)


@pytest.mark.parametrize("rows", [1, 2, 500])
def test_a_mean_and_scatter_keep_the_plain_density(rows, rng):
    X, mu = rng.normal(size=(rows, 3)), rng.normal(size=3)
    model = topics.fast_form("mean_and_covariance").build_model(X=X, **NIW)
    triangle = {"Sigma_diagonal": rng.gamma(3, size=3), "Sigma_below": rng.normal(size=3)}
    Sigma = model["Sigma"].eval({model[k]: v for k, v in triangle.items()}, mode="FAST_COMPILE")
    plain = stats.multivariate_normal.logpdf(mu, MEAN, Sigma / 0.6)
    plain += np.sum(stats.multivariate_normal.logpdf(X, mu, Sigma))
    point = {"Sigma_diagonal_log__": np.log(triangle.pop("Sigma_diagonal"))} | triangle
    point["mu_whitened__"] = np.linalg.solve(np.linalg.cholesky(COV), mu)
    found = log_density(model, ["mu_prior", "X"], point)
    assert found == pytest.approx(plain, rel=1e-11)


def normal_inverse_gamma(scale):
    return {
        "variance": stats.invgamma(2.5, scale=scale),
        "mu": lambda variance: stats.norm(2.25, np.sqrt(variance / 4)),
    }


def one_column(scale):
    return {
        "Sigma": stats.invwishart(4, scale),
        "mu": lambda Sigma: stats.multivariate_normal([0], Sigma / 3),
    }


UNIT = {"prior_mean": 0, "prior_count": 1, "prior_shape": 1, "prior_scale": 1}
#: Mistakes that libraries have shipped: the topic, its inputs, the right claim and the wrong one.
MISTAKES = {
    "scatter added to the Wishart's scale": (
        "mean_and_covariance",
        {"X": [-1, 1], "prior_mean": 0, "prior_count": 1, "prior_df": 2, "prior_scale": 1},
        one_column(3),
        one_column(1 / 3),
    ),
    "n - 1 variance in the update": (
        "mean_and_variance",
        UNIT | {"y": [1, 2, 6]},
        normal_inverse_gamma(11.375),
        normal_inverse_gamma(14.875),
    ),
    "rate passed as scale": (
        "gamma_poisson",
        {"counts": 0, "exposure": 2, "prior_shape": 1, "prior_rate": 1},
        {"rate": Gamma(1, rate=3)},
        {"rate": stats.gamma(1, scale=3)},
    ),
    "variance passed as sd": (
        "normal_mean",
        {"y": 2, "noise_sd": 2, "prior_mean": 0, "prior_sd": 2},
        {"mu": stats.norm(1, np.sqrt(2))},
        {"mu": stats.norm(1, 2)},
    ),
    "raw sums of squares cancel": (
        "mean_and_variance",
        UNIT | {"y": 1e9 + np.arange(-1, 2), "prior_mean": 1e9},
        *(
            {
                "variance": stats.invgamma(2.5, scale=scale),
                "mu": lambda variance: stats.norm(1e9, np.sqrt(variance / 4)),
            }
            for scale in (2, 1)
        ),
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_shipped_mistakes_are_rejected(mistake):
    topic, given, right, wrong = MISTAKES[mistake]
    model = sampled(topic)(**given)
    assert tb.check_density(model, right).verdict == "agree"
    assert tb.check_density(model, wrong).verdict == "disagree"


@pytest.mark.parametrize(
    ("case", "change"),
    [
        ("von_mises", {"prior_concentration": 0.7001}),
        ("pareto_uniform", {"prior_shape": 2.5001}),
        ("pareto_uniform/high_prior", {"prior_minimum": 9.3}),
        ("classification/separate", {"prior_scale": [[0.4001, 0.1], [0.1, 0.3]]}),
    ],
)
def test_a_slightly_wrong_claim_in_a_new_family_is_rejected(case, change):
    given = iris("separate") if case.startswith("classification") else inputs(case)
    wrong = closed_form(case)(**given | change)
    wrong.log_evidence = None  # so that only the law itself can be at fault
    assert tb.check_density(sampled(case)(**given), wrong).verdict == "disagree"


BIG = 3 * 10**9


@pytest.mark.parametrize(
    ("case", "counts", "name", "value"),
    [
        ("beta_binomial", {"successes": [BIG], "trials": [2 * BIG]}, "probability", 0.5),
        ("beta_negative_binomial", {"failures": [BIG], "successes": [BIG]}, "probability", 0.5),
        ("gamma_poisson", {"counts": [BIG], "exposure": BIG}, "rate", 1.0),
        ("dirichlet_multinomial", {"counts": [BIG, BIG]}, "shares", [0.5, 0.5]),
    ],
)
def test_counts_do_not_wrap_at_32_bits(case, counts, name, value):
    """By Bayes' rule; terms of 1e11 leave the log density four decimals."""
    keywords = inspect.signature(sampled(case)).parameters
    given = counts | {key: 2.0 for key in keywords if key.startswith("prior_")}
    exact, model = closed_form(case)(**given), sampled(case)(**given)
    found = pm.observe(model, {name: np.array(value)}).logp().eval(mode="FAST_COMPILE")
    assert found == pytest.approx(exact[name].logpdf(value) + exact.log_evidence, abs=1e-3)
