"""Small inputs for every variant of the conjugate topics, split into settings and rows of data."""

from importlib import import_module

import numpy as np

_rng = np.random.default_rng(4)
_X = _rng.normal(size=(9, 3)) @ [[1.5, 0.4, -0.2], [0, 0.7, 0.5], [0, 0, 2.2]] + [1, -2, 3]
_y = _X @ [0.5, -0.3, 0.8] + _rng.normal(size=9)
_times = np.array([2.3, 4.1, 2.9, 7.4, 3.3, 5.8])
_cut = np.array([False, True, False, False, True, False])
_groups = np.array(list("bababb"))
_counts = np.array([3, 0, 7, 2, 5, 4])

COV = np.array([[2.0, 0.6, -0.3], [0.6, 1.5, 0.4], [-0.3, 0.4, 3.0]])
FLAT_COV = np.outer([1.5, -0.5, 2], [1.5, -0.5, 2]) + np.outer([0, 0.7, 0.3], [0, 0.7, 0.3])
MEAN = [0.4, -1.2, 2.5]
BETA = {"prior_alpha": 2.5, "prior_beta": 3.5}
GAMMA = {"prior_shape": 2.5, "prior_rate": 1.7}
VARIANCE = {"prior_shape": 2.5, "prior_scale": 1.7}
NIG = {"prior_mean": 1.3, "prior_count": 0.6} | VARIANCE
NIW = {"prior_mean": MEAN, "prior_count": 0.6, "prior_df": 4.7, "prior_scale": COV}
_CLASSES = NIW | {"prior_alpha": [1.5, 2.5, 0.7], "classes": ["a", "b", "unseen"]}
_labelled = {"X": _X, "y": np.array(list("abbabaabb"))}
_weights = {"prior_mean": MEAN, "X_new": _X[:2] + 0.5} | VARIANCE

#: "topic" or "topic/variant" -> (settings, data)
CASES = {
    "beta_binomial": (BETA, {"successes": _counts, "trials": _counts[::-1] + 7}),
    "beta_binomial/bernoulli": (BETA, {"successes": _cut}),
    "beta_binomial/groups": (
        {"prior_alpha": {"b": 2.5, "c": 0.7, "a": 4.0}, "prior_beta": 3.5},
        {"successes": _counts, "trials": _counts[::-1] + 7, "groups": _groups},
    ),
    "beta_negative_binomial": (BETA, {"failures": _counts, "successes": _counts[::-1] + 1}),
    "beta_negative_binomial/geometric": (BETA, {"failures": _counts}),
    "beta_negative_binomial/groups": (
        {"prior_alpha": 2.5, "prior_beta": {"b": 3.5, "a": 1.5}},
        {"failures": _counts, "groups": _groups},
    ),
    "dirichlet_multinomial": (
        {"prior_alpha": [1.5, 0.7, 2.5]},
        {"counts": _rng.poisson(3, (4, 3))},
    ),
    "gamma_poisson": (GAMMA, {"counts": _counts, "exposure": _times * (_counts > 0)}),
    "gamma_poisson/groups": (
        {"prior_shape": {"b": 2.5, "c": 0.7, "a": 4.0}, "prior_rate": [1.7, 0.4, 2.2]},
        {"counts": _counts, "exposure": _times, "groups": _groups},
    ),
    "gamma_exponential": (GAMMA, {"y": _times - 2.3, "censored": _cut}),
    "gamma_exponential/shape": (GAMMA | {"shape": 2.6}, {"y": _times}),
    "gamma_weibull": (GAMMA | {"shape": 1.6}, {"y": _times, "censored": _cut}),
    "gamma_pareto": (GAMMA | {"minimum": 1.9}, {"y": _times, "censored": _cut}),
    "pareto_uniform": ({"prior_shape": 2.5, "prior_minimum": 3.1}, {"y": _times}),
    "pareto_uniform/high_prior": ({"prior_shape": 2.5, "prior_minimum": 9.2}, {"y": _times}),
    "von_mises": (
        {"concentration": 1.8, "prior_direction": -2.6, "prior_concentration": 0.7},
        {"angles": _times * 0.8},
    ),
    "von_mises/uniform_prior": (
        {"concentration": 1.8, "prior_direction": 0.5, "prior_concentration": 0.0},
        {"angles": _times * 0.3},
    ),
    "normal_mean": (
        {"prior_mean": 1.3, "prior_sd": 2.2},
        {"y": _times, "noise_sd": _times[::-1] / 3},
    ),
    "normal_variance": (VARIANCE | {"mean": 3.4}, {"y": _times}),
    "mean_and_variance": (NIG, {"y": _times}),
    "mean_and_variance/log_normal": (NIG | {"log_normal": True}, {"y": _times}),
    "multivariate_mean": (
        {"noise_cov": COV, "prior_mean": MEAN, "prior_cov": COV[::-1, ::-1]},
        {"X": _X},
    ),
    "multivariate_mean/singular": (
        {"noise_cov": COV, "prior_mean": MEAN, "prior_cov": FLAT_COV},
        {"X": _X},
    ),
    "mean_and_covariance": (NIW, {"X": _X}),
    "mean_and_covariance/one_column": (
        {"prior_mean": 0.4, "prior_count": 0.6, "prior_df": 2.7, "prior_scale": 1.9},
        {"X": _times},
    ),
    "classification/separate": (_CLASSES, _labelled),
    "classification/shared": (_CLASSES | {"covariance": "shared"}, _labelled),
    "classification/diagonal": (_CLASSES | {"covariance": "diagonal"}, _labelled),
    "regression_unknown_noise": (_weights | {"prior_cov": COV}, {"X": _X, "y": _y}),
    "regression_unknown_noise/singular": (_weights | {"prior_cov": FLAT_COV}, {"X": _X, "y": _y}),
    "regression_unknown_noise/reference": ({"reference_prior": True}, {"X": _X, "y": _y}),
    "autoregression": ({"order": 2, "prior_mean": MEAN, "prior_cov": 2.5} | VARIANCE, {"y": _y}),
}


def inputs(case, rows=slice(None)):
    settings, data = CASES[case]
    return settings | {name: value[rows] for name, value in data.items()}


def closed_form(case):
    return import_module(f"twinbayes.analytic.{case.split('/')[0]}").posterior


def sampled(case):
    return import_module(f"twinbayes.models.{case.split('/')[0]}").build_model
