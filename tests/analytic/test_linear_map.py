import mpmath as mp
import numpy as np
import pandas as pd
import pytensor
import pytest
from numpy.testing import assert_allclose

import twinbayes as tb
from twinbayes.analytic.linear_map import posterior
from twinbayes.models.linear_map import build_model


def random_map(rng, outputs=2, rank=3):
    F, B = rng.normal(size=(3, rank)), rng.normal(size=(outputs, 3))
    return {"mean": rng.normal(size=3), "cov": F @ F.T, "B": B, "b": rng.normal(size=outputs)}


def test_pytensor_gradients_average_to_the_closed_form(rng):
    inputs = random_map(rng)
    exact, model = posterior(**inputs), build_model(**inputs)
    outputs = [model[name] for name in ("loss", "gradient", "factor_gradient")]
    evaluate = pytensor.function([model["z"]], outputs, mode=pytensor.Mode("py", None))
    # These six points average any quadratic in z exactly.
    values = [evaluate(z) for z in 3**0.5 * np.vstack([np.eye(3), -np.eye(3)])]
    expected = [exact.expected_loss, exact.mean_gradient, exact.factor_gradient]
    for found, wanted in zip(zip(*values, strict=True), expected, strict=True):
        assert_allclose(np.mean(found, axis=0), wanted, rtol=1e-11)


def test_the_covariance_gradient_gives_the_change_in_the_loss(rng):
    inputs, change = random_map(rng, rank=2), random_map(rng)["cov"]
    before, after = posterior(**inputs), posterior(**inputs | {"cov": inputs["cov"] + change})
    assert_allclose(
        after.expected_loss - before.expected_loss, np.sum(before.cov_gradient * change)
    )
    with pytest.raises(ValueError, match="cov is singular"):
        _ = before.factor_gradient


@mp.workdps(40)
def test_nine_digits_across_extreme_units(rng):
    inputs, units = random_map(rng), np.array([1e-40, 1, 1e40])
    mean, cov = (1e9 + inputs["mean"]) * units, inputs["cov"] * np.outer(units, units)
    mapped = posterior(mean=mean, cov=cov, B=inputs["B"] / units)["mapped"]
    B = mp.matrix(inputs["B"] / units)
    assert_allclose(mapped.mean, np.array(B * mp.matrix(mean), float).ravel(), rtol=1e-9)
    assert_allclose(mapped.cov, np.array((B * mp.matrix(cov) * B.T).tolist(), float), rtol=1e-9)


@pytest.mark.parametrize(("outputs", "rank"), [(2, 3), (5, 3), (2, 1)])
def test_the_model_has_these_laws_and_no_others(rng, outputs, rank):
    inputs = random_map(rng, outputs, rank)
    model = build_model(**inputs)
    assert tb.check_density(model, posterior(**inputs)).verdict == "agree"
    assert tb.check_density(model, posterior(**inputs | {"b": 0.0})).verdict == "disagree"


def test_labels_put_the_map_in_order():
    mean, B = pd.Series({"u": 1.0, "v": 10.0}), pd.DataFrame({"v": [2, 0], "u": [3, 1]}, ["p", "q"])
    inputs = {"mean": mean, "cov": 2.0, "B": B, "b": pd.Series({"q": 0.5, "p": 0.25})}
    assert_allclose(posterior(**inputs)["mapped"].mean, [23.25, 1.5])
    assert tb.check_density(build_model(**inputs), posterior(**inputs)).verdict == "agree"


@pytest.mark.parametrize("twin", [posterior, build_model])
@pytest.mark.parametrize(("name", "value"), [("B", np.eye(2)), ("b", [1, 2, 3]), ("cov", -1.0)])
def test_bad_input_is_refused_by_name(rng, twin, name, value):
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        twin(**random_map(rng) | {name: value})
