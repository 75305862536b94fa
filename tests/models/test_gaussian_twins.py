"""Regression, conditioning and the GP, on the inputs that strain a model."""

import re

import numpy as np
import pandas as pd
import pytest
from marks import unmarked
from pymc.gp import cov
from scipy import stats

import twinbayes as tb
from twinbayes import topics
from twinbayes.analytic import Gaussian, kernels
from twinbayes.topics.topic import Sides, for_side

RNG = np.random.default_rng(3)
X, LONG = RNG.normal(size=(8, 2)), RNG.normal(size=(5_000, 2))
T = RNG.uniform(0, 10, 200)
SINE = np.array([0.5, 1.5, 2, 4, 5.5, 6])
RBF = Sides(kernels.RBF(length_scale=1.0, sd=1.0), cov.ExpQuad(1, ls=1.0))
FLAT = [[1, 2, 0.5], [2, 4, 1], [0.5, 1, 3]]
BASE = {
    "linear_regression": {"X": X, "y": X[:, 0] ** 2, "noise_sd": 0.5, "prior_cov": 3 * np.eye(2)},
    "conditioning": {"mean": [1, 2, 3], "cov": np.add(FLAT, np.eye(3)), "given": {1: 4.0}},
    "gaussian_process": {"X": SINE, "y": np.sin(SINE), "kernel": RBF, "noise_sd": 0.01},
}
DENSE = {"X": T, "y": np.sin(T) + RNG.normal(0, 0.1, 200), "X_new": np.linspace(0, 10, 100)}


def twins(name, changes, fast=False):
    topic, inputs = topics.load(name), BASE[name] | changes
    model = ((fast and topics.fast_form(name)) or topic).build_model(**for_side(inputs, "model"))
    return model, topic.posterior(**for_side(inputs, "analytic"))


def with_kernel(ours, theirs):
    return {
        "X": X,
        "y": X[:, 0],
        "kernel": Sides(ours, theirs),
        "noise_sd": 0.3,
        "X_new": X[:4] + 1,
    }


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("linear_regression", {"prior_cov": [[2, 1], [1, 3]], "prior_mean": [1, -2], "X_new": X}),
        ("linear_regression", {"prior_cov": [[1, 2], [2, 4]], "prior_mean": 1}),
        ("linear_regression", {"noise_sd": np.arange(8) / 4}),
        ("linear_regression", {"X": X[:1], "y": [2.0]}),
        ("linear_regression", {"X": X[:0], "y": []}),
        ("linear_regression", {"X": LONG, "y": LONG[:, 0] ** 2, "noise_sd": 1 + LONG[:, 1] ** 2}),
        ("conditioning", {"given": {2: 1.0, 0: -1.0}, "noise_sd": [0.5, 0]}),
        ("conditioning", {"given": {0: 1, 1: 2, 2: 3}, "noise_sd": 2}),
        ("conditioning", {"given": {}}),
        ("conditioning", {"cov": FLAT}),
        ("conditioning", {"cov": FLAT, "given": {0: 2, 1: 4}}),
        ("conditioning", {"cov": FLAT, "noise_sd": 0.5}),
        ("gaussian_process", {"noise_sd": 0, "X_new": [0.5, 1, 3, 8]}),
        ("gaussian_process", {"X": [0, 0, 1], "y": [1, 1, 2], "noise_sd": 0, "X_new": [0, 2]}),
        ("gaussian_process", {"X": SINE + 1.7e9, "prior_mean": lambda x: x[:, 0] - 1.7e9}),
        ("gaussian_process", DENSE | {"noise_sd": 0.1}),
        ("gaussian_process", DENSE | {"noise_sd": 0.1 + T / 9}),
        ("gaussian_process", with_kernel(kernels.Matern12([0.5, 2]), cov.Matern12(2, [0.5, 2]))),
        ("gaussian_process", with_kernel(kernels.Matern32(0.7), cov.Matern32(2, 0.7))),
        ("gaussian_process", with_kernel(3 * kernels.Matern52(0.7), 3 * cov.Matern52(2, 0.7))),
        ("gaussian_process", with_kernel(kernels.Periodic(1, period=3), cov.Periodic(2, 3, 0.5))),
        ("gaussian_process", with_kernel(kernels.Linear(centre=1) + 4, cov.Linear(2, 1) + 4)),
    ],
)
def test_the_model_has_the_plain_density(name, changes):
    """Whitening, constraints and reduced rows change neither posterior nor evidence."""
    for fast in (False, True) if topics.fast_form(name) else [False]:
        model, exact = twins(name, changes, fast)
        result = tb.check_density(model, exact, log_evidence=exact.log_evidence)
        assert result.verdict == "agree", result
        assert unmarked(model) == []
    # The textbook process holds its inputs, and so shows their rounding at 1.7e9.
    assert result.density.resolution < 1e-4


@pytest.mark.parametrize(
    "changes",
    [{"X_new": [1, 3, 5, 8]}, DENSE | {"noise_sd": 0.1}, {"noise_sd": 0, "X_new": [0.5, 1, 3]}],
    ids=["nearly noiseless sine", "200 observations, 100 dense points", "no noise"],
)
def test_hard_processes_agree_at_default_settings(changes):
    fast = "y" in changes  # the textbook model takes a minute on these rows
    assert tb.verify(*twins("gaussian_process", changes, fast), seed=1).verdict == "agree"


UNIT = {"X": [0.0], "y": [11.0], "noise_sd": 1, "prior_mean": 10, "X_new": [0, 99]}


@pytest.mark.parametrize(
    ("name", "changes", "wrong"),
    [
        (
            "linear_regression",
            {"X": [[1, 0]], "y": [1], "noise_sd": 1, "prior_cov": 1},
            {"weights": stats.multivariate_normal([0.5, 0], np.diag([0.5, 0]), True)},
        ),
        (
            "linear_regression",
            {"X": [1], "y": [2], "noise_sd": 2, "prior_cov": 4},
            {"weights": stats.norm(1, 2)},
        ),
        ("gaussian_process", UNIT, {"f_new": Gaussian([0.5, 0], np.diag([0.5, 1]))}),
        ("gaussian_process", UNIT, {"f_new": Gaussian([10.5, 10], [[1.5, 1], [1, 2]])}),
        (
            "conditioning",
            {"mean": 0, "cov": [[1, 1], [1, 4]], "given": {1: 2}},
            {"hidden": stats.norm(0.5, 0.75)},
        ),
    ],
)
def test_shipped_mistakes_are_rejected(name, changes, wrong):
    assert tb.check_density(twins(name, changes)[0], wrong).verdict == "disagree"


@pytest.mark.parametrize("side", ["analytic", "model"])
@pytest.mark.parametrize(
    ("name", "keyword", "value"),
    [
        ("linear_regression", "X", np.where(X > 1, np.nan, X)),
        ("linear_regression", "X", [["a", "b"]] * 8),
        ("linear_regression", "y", [np.nan] * 8),
        ("linear_regression", "y", np.ones(7)),
        ("linear_regression", "y", 1.0),
        ("linear_regression", "noise_sd", -1),
        ("linear_regression", "noise_sd", [1, 2]),
        ("linear_regression", "prior_sd", 2.0),
        ("linear_regression", "prior_cov", [[1, 0.5], [0, 1]]),
        ("linear_regression", "prior_cov", [[1, 2], [2, 1]]),
        ("linear_regression", "prior_mean", [1, 2, 3]),
        ("linear_regression", "X_new", np.ones((2, 3))),
        ("conditioning", "cov", np.eye(2)),
        ("conditioning", "cov", -np.eye(3)),
        ("conditioning", "given", {5: 1.0}),
        ("conditioning", "given", {0: np.nan}),
        ("conditioning", "given", [1.0]),
        ("conditioning", "given", {0: 1, 1: 1, 2: 1}),
        ("conditioning", "noise_sd", -0.1),
        ("gaussian_process", "kernel", Sides(RBF.model, RBF.analytic)),
        ("gaussian_process", "X_new", np.ones((2, 2))),
        ("gaussian_process", "prior_mean", np.nan),
        ("gaussian_process", "noise_sd", -1),
    ],
)
def test_both_twins_name_a_bad_argument(name, keyword, value, side):
    topic = topics.load(name)
    twin = topic.posterior if side == "analytic" else topic.build_model
    with pytest.raises(ValueError, match=rf"\b{keyword}\b"):
        twin(**for_side(BASE[name] | {keyword: value}, side))


def test_the_sampled_process_refuses_too_many_points():
    x = np.arange(200_000.0)
    with pytest.raises(ValueError, match="too large"):
        topics.load("gaussian_process").build_model(X=x, y=x, kernel=RBF.model, noise_sd=1)


def test_labels_reach_the_model_and_settle_the_order():
    table = pd.DataFrame(X, columns=["age", "dose"], index=list("abcdefgh"))
    changes = {"X": table, "prior_mean": pd.Series({"dose": 1, "age": 2})}
    model, exact = twins("linear_regression", changes | {"X_new": table[["dose", "age"]][:2]})
    assert (model.coords["feature"], model.coords["new"]) == (("age", "dose"), ("a", "b"))
    assert tb.check_density(model, exact).verdict == "agree"
    with pytest.raises(ValueError, match="different row labels"):
        twins("linear_regression", {"X": table, "y": table.age[::-1]})


def matern(length_scale, x, noise_sd, X_new):
    kernel = Sides(kernels.Matern52(length_scale), cov.Matern52(1, length_scale))
    y = np.sin(x / length_scale)
    return {"X": x, "y": y, "kernel": kernel, "noise_sd": noise_sd, "X_new": X_new}


def assert_near_the_smoother(changes):
    """The model's own posterior, against a closed form that keeps nine digits of any variance."""
    model, exact = twins("gaussian_process", changes)
    found, law = tb.exact_posterior(model)["f_new"], exact["f_new"]
    allowed = 0.02 * law.sd + 1e-6
    assert (np.abs(found.mean - law.mean) < allowed).all()
    assert (np.abs(found.sd - law.sd) < allowed).all()


AROUND = np.linspace(-1, 11, 25)


@pytest.mark.parametrize("noise_sd", [0, 1e-6])
@pytest.mark.parametrize(("rows", "length_scale"), [(30, 1), (30, 4), (120, 1)])
def test_the_model_is_right_up_to_the_limit_of_double_precision(rows, length_scale, noise_sd):
    assert_near_the_smoother(matern(length_scale, T[:rows], noise_sd, AROUND))


@pytest.mark.parametrize(
    "changes",
    [
        matern(1, np.linspace(0, 1, 300), 0, [0.5031, 3.3, 6.5, 8]),
        matern(20, T[:30], 0, AROUND),
        matern(4, T[:120], 1e-6, AROUND),
        matern(40, np.linspace(0, 10, 400), 1e-10, [0.0, 10.0]),
        matern(1, np.array([0, 1e-9, 2]), 0, [0.5]),
    ],
)
def test_beyond_that_limit_it_refuses_and_names_a_noise_that_will_do(changes):
    for y in (changes["y"], 0 * changes["y"]):
        with pytest.raises(ValueError, match="double precision cannot determine") as refusal:
            twins("gaussian_process", changes | {"y": y})
    enough = float(re.search(r"\((\S+) is enough", str(refusal.value))[1])
    assert_near_the_smoother(changes | {"noise_sd": enough})


def test_a_kernel_of_low_rank_needs_no_noise():
    kernel = Sides(kernels.Linear(centre=1) + 4, cov.Linear(2, 1) + 4)
    line = np.column_stack([SINE, SINE])
    changes = {"X": line, "y": 2 * SINE, "kernel": kernel, "noise_sd": 0, "X_new": X[:1]}
    assert tb.check_density(*twins("gaussian_process", changes)).verdict == "agree"


@pytest.mark.parametrize(("noise_sd", "error"), [(1e-4, 0), (0.1, 0.01)])
def test_the_evidence_is_held_only_to_what_the_model_resolves(noise_sd, error, rng):
    changes = matern(150, np.linspace(0, 10, 120), noise_sd, [1, 5])
    changes["y"] += rng.normal(0, noise_sd, 120)
    model, exact = twins("gaussian_process", changes)
    result = tb.check_density(model, exact, exact.log_evidence + error)
    assert result.verdict == ("disagree" if error else "agree"), result


def test_variances_lost_to_rounding_are_not_agreed_on():
    x = np.linspace(0, 5, 60)
    inputs = {"X": x, "y": np.sin(x), "kernel": RBF, "noise_sd": 0, "X_new": [2.2, 7.0, 30.0]}
    with pytest.raises(ValueError, match="double precision"):
        twins("gaussian_process", inputs)
    exact = topics.load("gaussian_process").posterior(**for_side(inputs, "analytic"))
    draws = {"f_new": exact["f_new"].sample((4, 2_000), seed=0)}
    assert tb.check_draws(draws, exact).verdict == "inconclusive"
