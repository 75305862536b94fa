"""Class probabilities from the model's draws, against the Student t's of the closed form."""

import numpy as np
import pytest

from twinbayes.analytic.classification import posterior
from twinbayes.models.classification import class_probabilities
from twinbayes.topics.classification import iris

NEW = [[6.2, 4.7], [6.0, 5.0], [5.4, 4.6], [6.9, 5.1], [5.0, 2.4]]
#: The Monte Carlo error that makes the comparison worth something.
PRECISION = 0.01


def errors(draws):
    """From 32 batches of the (chain, draw, ...) arrays."""
    batches = {k: np.reshape(v, (32, -1, *v.shape[2:])) for k, v in draws.items()}
    each = [class_probabilities({k: v[i] for k, v in batches.items()}, NEW) for i in range(32)]
    return np.std(each, axis=0, ddof=1) / np.sqrt(32)


def assert_same_probabilities(sample, exact):
    """A pilot sizes the run for half of PRECISION. A gap of 5 errors is rare."""
    expected = exact.predict(NEW)
    likely = expected > 0.01  # a rarer class owes its chance to a few extreme draws
    growth = (errors(sample(8_000))[likely].max() / (PRECISION / 2)) ** 2
    draws = sample(8_000 * int(np.ceil(growth)))
    error = errors(draws)
    assert (np.abs(class_probabilities(draws, NEW) - expected) <= 5 * error)[likely].all()
    assert error[likely].max() < PRECISION


@pytest.mark.parametrize("covariance", ["separate", "shared", "diagonal"])
def test_the_draws_average_to_the_student_ts(covariance, rng):
    """On exact draws: the contract suite shows that NUTS draws the same law."""
    exact = posterior(**iris(covariance))

    def sample(length):
        draws = exact.sample(4 * length, rng)
        return {name: x.reshape(4, length, *x.shape[1:]) for name, x in draws.items()}

    assert_same_probabilities(sample, exact)
