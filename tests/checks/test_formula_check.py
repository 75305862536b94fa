import numpy as np
import pymc as pm
import pytest
from scipy import stats

import twinbayes as tb

INPUTS = {"y": [0.8, -0.3, 1.9, 1.2], "prior_mean": 0, "prior_sd": 1.0, "label": "text"}


def build_model(y, prior_mean, prior_sd, label):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", prior_mean, prior_sd), 2.0, observed=y)
    return model


def formula(y, prior_mean, prior_sd, label):
    precision = 1 / prior_sd**2 + len(y) / 4
    return {"mu": stats.norm((prior_mean / prior_sd**2 + sum(y) / 4) / precision, precision**-0.5)}


def test_a_right_formula_is_a_one_line_test():
    assert (result := tb.check_formula(build_model, formula, INPUTS))
    assert (result.tried, result.unvaried) == (8, ["label"])


@pytest.mark.parametrize(
    ("slip", "changed"),
    [
        (lambda inputs: {"prior_mean": 0}, ["prior_mean"]),
        (lambda inputs: {"prior_mean": abs(inputs["prior_mean"])}, ["prior_mean"]),
        (lambda inputs: {"prior_sd": inputs["prior_sd"] ** 0.5}, ["prior_sd"]),
        (lambda inputs: {"y": inputs["y"][: len(inputs["y"]) // 2 * 2]}, ["y"]),
        (lambda inputs: {"y": inputs["y"] if len(inputs["y"]) > 1 else 1 / 0}, ["y"]),
    ],
)
def test_only_what_it_takes_to_fail_is_changed(slip, changed):
    result = tb.check_formula(build_model, lambda **given: formula(**given | slip(given)), INPUTS)
    assert (result.verdict, list(result.changed)) == ("disagree", changed)
    assert f"fails for {changed[0]} = " in result.headline
    assert len(result.inputs["y"]) == (1 if changed == ["y"] else 4)


def test_inputs_that_make_no_model_are_not_held_against_the_formula():
    def build(successes, trials, alpha):
        with pm.Model() as model:
            pm.Binomial("y", trials, pm.Beta("p", *alpha), observed=successes)
        return model

    def posterior(successes, trials, alpha):
        return {"p": stats.beta(alpha[0] + successes.sum(), alpha[1] + (trials - successes).sum())}

    inputs = {"successes": np.array([0, 9, 4]), "trials": np.array([1, 9, 5]), "alpha": [1.0, 1.0]}
    assert tb.check_formula(build, posterior, inputs)
    swapped = tb.check_formula(
        build, lambda alpha, **data: posterior(alpha=alpha[::-1], **data), inputs
    )
    assert list(swapped.changed) == ["alpha"]


def test_a_formula_with_nothing_to_vary_is_not_proved():
    result = tb.check_formula(lambda: build_model(**INPUTS), lambda: formula(**INPUTS), {})
    assert result.verdict == "inconclusive"
