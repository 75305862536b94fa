"""Laws that every conjugate topic obeys, and the inputs that both twins must refuse."""

import pickle

import numpy as np
import pandas as pd
import pytest
from conjugate_cases import CASES, COV, FLAT_COV, MEAN, closed_form, inputs, sampled
from numpy.testing import assert_allclose


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, law in expected.items():
        assert found[name].labels == law.labels
        for key, value in law.parameters.items():
            assert_allclose(found[name].parameters[key], value, rtol=1e-11, atol=1e-13)
    if expected.log_evidence is None:
        assert found.log_evidence is None
    else:
        assert found.log_evidence == pytest.approx(expected.log_evidence, rel=1e-11)


@pytest.mark.parametrize("case", CASES)
def test_two_updates_equal_one(case):
    whole, data = closed_form(case)(**inputs(case)), CASES[case][1]
    least = {"autoregression": 2, "regression_unknown_noise/reference": 4}.get(case, 0)
    for cut in range(least, len(next(iter(data.values()))) + 1):
        first = closed_form(case)(**inputs(case, slice(cut)))
        assert_same(first.update(**{name: value[cut:] for name, value in data.items()}), whole)


@pytest.mark.parametrize("case", [case for case in CASES if case != "autoregression"])
def test_the_order_of_the_rows_does_not_matter(case):
    reversed_rows = closed_form(case)(**inputs(case, slice(None, None, -1)))
    assert_same(reversed_rows, closed_form(case)(**inputs(case)))


@pytest.mark.parametrize("case", CASES)
def test_a_posterior_survives_pickling(case):
    exact = closed_form(case)(**inputs(case))
    assert_same(pickle.loads(pickle.dumps(exact)), exact)


GAMMA, VARIANCE = {"shape": 2.5, "rate": 1.7}, {"shape": 2.5, "scale": 1.7}
PRIORS = {
    "beta_binomial": {"probability": {"alpha": 2.5, "beta": 3.5}},
    "beta_binomial/groups": {"probability": {"alpha": [2.5, 0.7, 4.0], "beta": 3.5}},
    "beta_negative_binomial": {"probability": {"alpha": 2.5, "beta": 3.5}},
    "dirichlet_multinomial": {"shares": {"alpha": [1.5, 0.7, 2.5]}},
    "gamma_poisson": {"rate": GAMMA},
    "gamma_exponential": {"rate": GAMMA},
    "gamma_exponential/shape": {"rate": GAMMA},
    "gamma_weibull": {"rate": GAMMA},
    "gamma_pareto": {"tail_index": GAMMA},
    "pareto_uniform": {"upper": {"shape": 2.5, "minimum": 3.1}},
    "von_mises": {"direction": {"direction": -2.6, "concentration": 0.7}},
    "normal_mean": {"mu": {"mean": 1.3, "sd": 2.2}},
    "normal_variance": {"variance": VARIANCE},
    "mean_and_variance": {"variance": VARIANCE, "mu": {"loc": 1.3, "scale": (1.7 / 1.5) ** 0.5}},
    "multivariate_mean/singular": {"mu": {"mean": MEAN, "cov": FLAT_COV}},
    "mean_and_covariance": {
        "Sigma": {"df": 4.7, "scale": COV},
        "mu": {"df": 2.7, "loc": MEAN, "scale": COV / 0.6 / 2.7},
    },
    "classification/separate": {"Sigma": {"df": 4.7, "scale": [COV] * 3}},
    "classification/shared": {"shares": {"alpha": [1.5, 2.5, 0.7]}, "mu": {"loc": [MEAN] * 3}},
    "classification/diagonal": {"variance": {"shape": 1.35, "scale": [np.diag(COV) / 2] * 3}},
    "regression_unknown_noise": {
        "noise_var": VARIANCE,
        "weights": {"df": 5, "loc": MEAN, "scale": COV * 1.7 / 2.5},
    },
    "autoregression": {"noise_var": VARIANCE, "weights": {"loc": MEAN, "scale": 1.7 * np.eye(3)}},
}


@pytest.mark.parametrize("case", PRIORS)
def test_no_data_gives_the_prior(case):
    exact = closed_form(case)(**inputs(case, slice(2 if case == "autoregression" else 0)))
    assert exact.log_evidence == pytest.approx(0, abs=1e-14)
    for name, parameters in PRIORS[case].items():
        for key, value in parameters.items():
            assert_allclose(exact[name].parameters[key], value, rtol=1e-13, atol=1e-14)


SIX = np.ones(6)
LINE = np.column_stack([np.ones(9), np.arange(9), np.arange(9) ** 2])
IMPOSSIBLE = [
    ("beta_binomial", "successes", {"successes": 5, "trials": 2}),
    ("beta_binomial", "successes", {"successes": -SIX}),
    ("beta_binomial", "successes", {"successes": SIX / 2}),
    ("beta_binomial", "trials", {"trials": 20.5}),
    ("beta_binomial", "trials", {"trials": [9, 9]}),
    ("beta_binomial", "trials", {"successes": pd.Series(SIX), "trials": pd.Series(SIX)[::-1]}),
    ("beta_binomial", "prior_beta", {"prior_beta": 0}),
    ("beta_binomial", "groups", {"prior_alpha": [2, 3]}),
    ("beta_binomial/groups", "groups", {"groups": list("aabbcz")}),
    ("beta_binomial/groups", "groups", {"groups": list("aab")}),
    ("beta_binomial/groups", "prior_beta", {"prior_beta": {"a": 1, "b": 2}}),
    ("beta_binomial", "groups", {"groups": [1, 1, 2, 2, 2, np.nan]}),
    ("beta_binomial", "groups", {"groups": ["a", "a", "b", "b", "b", None]}),
    ("beta_binomial", "groups", {"groups": pd.array(["a"] * 5 + [None], dtype="string")}),
    ("beta_negative_binomial", "failures", {"failures": -SIX}),
    ("beta_negative_binomial", "successes", {"successes": 0}),
    ("dirichlet_multinomial", "counts", {"counts": [1, -2, 3]}),
    ("dirichlet_multinomial", "counts", {"counts": [4]}),
    ("dirichlet_multinomial", "prior_alpha", {"counts": [4, 2]}),
    (
        "dirichlet_multinomial",
        "prior_alpha",
        {"counts": pd.Series({"a": 1, "b": 2}), "prior_alpha": {"a": 2, "c": 3}},
    ),
    ("gamma_poisson", "counts", {"counts": SIX * 2.5}),
    ("gamma_poisson", "exposure", {"exposure": 0}),
    ("gamma_poisson", "exposure", {"exposure": -SIX}),
    ("gamma_poisson", "prior_rate", {"prior_rate": -1}),
    ("gamma_exponential", "y", {"y": -SIX}),
    ("gamma_exponential", "censored", {"y": SIX, "shape": 2.0}),
    ("gamma_exponential", "censored", {"censored": -SIX}),
    ("gamma_exponential/shape", "y", {"y": 0 * SIX}),
    ("gamma_weibull", "y", {"y": 0 * SIX}),
    ("gamma_weibull", "y", {"y": 1e200 * SIX}),
    ("gamma_weibull", "shape", {"shape": 0}),
    ("gamma_pareto", "minimum", {"minimum": 2.5}),
    ("pareto_uniform", "y", {"y": -SIX}),
    ("pareto_uniform", "prior_minimum", {"prior_minimum": 0}),
    ("von_mises", "angles", {"angles": [35, 350]}),
    ("von_mises", "concentration", {"concentration": 0}),
    ("von_mises", "prior_concentration", {"prior_concentration": -1}),
    ("normal_mean", "noise_sd", {"noise_sd": 0}),
    ("normal_mean", "y", {"y": np.ones((6, 2))}),
    ("normal_variance", "y", {"y": [1, np.nan]}),
    ("mean_and_variance", "prior_count", {"prior_count": 0}),
    ("mean_and_variance", "log_normal", {"log_normal": "no"}),
    ("mean_and_variance/log_normal", "y", {"y": [2, 0]}),
    ("multivariate_mean", "noise_cov", {"noise_cov": FLAT_COV}),
    ("multivariate_mean", "prior_cov", {"prior_cov": -COV}),
    ("mean_and_covariance", "prior_df", {"prior_df": 2}),
    ("mean_and_covariance", "prior_scale", {"prior_scale": FLAT_COV}),
    ("mean_and_covariance", "prior_mean", {"prior_mean": [1, 2]}),
    ("classification/separate", "y", {"y": list("abbabaabz")}),
    ("classification/separate", "y", {"y": ["a"] * 9, "classes": None}),
    ("classification/separate", "y", {"y": ["a", "b"]}),
    ("classification/separate", "classes", {"classes": ["a", "b", "a"]}),
    ("classification/separate", "covariance", {"covariance": "full"}),
    ("classification/separate", "prior_alpha", {"prior_alpha": [1, 2]}),
    ("regression_unknown_noise", "prior_scale", {"prior_scale": None}),
    ("regression_unknown_noise", "reference_prior", {"reference_prior": True}),
    ("regression_unknown_noise/reference", "reference_prior", {"prior_mean": 2.0}),
    ("regression_unknown_noise/reference", "reference_prior", {"X": np.eye(3), "y": MEAN}),
    ("regression_unknown_noise/reference", "X", {"X": LINE @ FLAT_COV}),
    ("regression_unknown_noise/reference", "y", {"X": LINE, "y": LINE @ MEAN}),
    ("autoregression", "order", {"order": 0}),
    ("autoregression", "order", {"order": 1.5}),
    ("autoregression", "y", {"y": [1.0]}),
]


@pytest.mark.parametrize("twin", [closed_form, sampled])
@pytest.mark.parametrize(("case", "argument", "change"), IMPOSSIBLE)
def test_impossible_input_is_refused_by_name(twin, case, argument, change):
    with pytest.raises(ValueError, match=rf"\b{argument}\b"):
        twin(case)(**inputs(case) | change)
