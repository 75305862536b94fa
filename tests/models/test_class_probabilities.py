"""Class probabilities from the model's draws, against the Student t's of the closed form."""

import numpy as np
import pymc as pm
import pytest

from twinbayes.analytic.classification import posterior
from twinbayes.models.classification import build_model, class_probabilities
from twinbayes.topics.classification import iris

NEW = [[6.2, 4.7], [6.0, 5.0], [5.4, 4.6], [6.9, 5.1], [5.0, 2.4]]


def assert_same_probabilities(draws, exact):
    """Errors come from 32 batches of the (chain, draw, ...) arrays, and 5 of them is rare."""
    batches = {k: np.reshape(v, (32, -1, *v.shape[2:])) for k, v in draws.items()}
    each = [class_probabilities({k: v[i] for k, v in batches.items()}, NEW) for i in range(32)]
    error = np.std(each, axis=0, ddof=1) / np.sqrt(32)
    expected = exact.predict(NEW)
    likely = expected > 0.01  # a rarer class owes its chance to a few extreme draws
    assert (np.abs(class_probabilities(draws, NEW) - expected) <= 5 * error)[likely].all()
    assert error[likely].max() < 0.01


def test_nuts_gives_the_same_class_probabilities():
    inputs = iris("separate")
    exact = posterior(**inputs)
    with build_model(**inputs):
        trace = pm.sample(8_000, chains=4, random_seed=2, nuts_sampler="nutpie", progressbar=False)
    assert_same_probabilities({name: trace.posterior[name].to_numpy() for name in exact}, exact)


@pytest.mark.parametrize(("covariance", "spread"), [("shared", "Sigma"), ("diagonal", "variance")])
def test_the_other_covariances_average_to_their_student_ts(covariance, spread, rng):
    """On exact draws: the contract suite shows that NUTS draws the same law."""
    exact, size = posterior(**iris(covariance)), (4, 8_000)
    draws = {name: exact[name].sample(size, rng) for name in ("shares", spread)}
    counts = 0.05 + exact["shares"].alpha - [2.0, 3.0, 2.5]
    z = rng.normal(size=(*size, 3, 2)) / np.sqrt(counts)[:, None]
    scaled = (
        z @ np.linalg.cholesky(draws[spread]).mT if spread == "Sigma" else z * draws[spread] ** 0.5
    )
    assert_same_probabilities(draws | {"mu": exact["mu"].mean + scaled}, exact)
