"""Wrong draws whose means, sds and correlations are right."""

import numpy as np
import pytest
from scipy import stats

import twinbayes as tb
from twinbayes.analytic import Normal

SIZE = (4, 10_000)


def standardised(law):
    return lambda rng: law.rvs(SIZE, random_state=rng) / law.std()


def contaminated(rng):
    x = rng.normal(size=SIZE)
    x[rng.random(SIZE) < 1e-3] = 9
    return (x - x.mean()) / x.std()


ONE = {
    "four values": lambda rng: rng.choice([-(1.91**0.5), -0.3, 0.3, 1.91**0.5], SIZE),
    "cut at 2.5 sd": standardised(stats.truncnorm(-2.5, 2.5)),
    "cut at 3 sd": standardised(stats.truncnorm(-3, 3)),
    "t(10)": standardised(stats.t(10)),
    "contaminated": contaminated,
}


def ring(a, b, c):
    """Normal marginals: the second is small where the first is large."""
    size = stats.halfnorm.isf(stats.halfnorm.cdf(np.abs(a)))
    return np.where(c > 0, size * np.sign(b), b)


def banana(a, b, c):
    return 0.3 * stats.norm.ppf(stats.halfnorm.cdf(np.abs(a))) + 0.91**0.5 * b


TWO = {"X": lambda a, b, c: a * np.sign(b), "ring": ring, "banana": banana}


@pytest.mark.parametrize("name", ONE)
def test_one_entry(name, rng):
    assert tb.check_draws({"x": ONE[name](rng)}, {"x": stats.norm()}).verdict == "disagree"


@pytest.mark.parametrize("size", [2, 200])
@pytest.mark.parametrize("name", TWO)
def test_a_pair_with_normal_marginals(name, size, rng):
    x = rng.normal(size=(4, 2_000, size))
    x[..., -1] = TWO[name](x[..., 0], x[..., -1], rng.normal(size=x.shape[:2]))
    result = tb.check_draws({"x": x}, {"x": Normal(np.zeros(size), 1)})
    assert result.verdict == "disagree"
    assert "the size of x[" in result.draws.discrepancies[0].label


@pytest.mark.parametrize("law", [stats.norm(), stats.gamma(2)])
def test_one_impossible_draw(law, rng):
    x = law.rvs(SIZE, random_state=rng)
    x[2, 99] = law.isf(1e-20)
    result = tb.check_draws({"x": x}, {"x": law})
    assert result.verdict == "disagree"
    assert "further out than the claim allows" in str(result)


def test_a_conditional_is_tested_against_a_parent_that_is_not_claimed(rng):
    a = rng.gamma(2, size=SIZE)
    draws = {
        "a": a,
        "b": 0.3 * stats.norm.ppf(stats.gamma.cdf(a, 2)) + rng.normal(0, 0.91**0.5, SIZE),
    }
    assert tb.check_draws(draws, {"b": stats.norm()}).verdict == "agree"
    assert tb.check_draws(draws, {"b": lambda a: Normal(0 * a, 1)}).verdict == "disagree"
