"""A verdict on draws leads with a finding in the variable's own units."""

import re

import numpy as np
import pytest
from scipy import stats

import twinbayes as tb

Z = np.random.default_rng(0).normal(size=(4, 4000, 2))


def finding(draws, claim):
    line = tb.check_draws({"x": draws}, {"x": claim}).explanation()[0]
    numbers = [float(each) for each in re.findall(r"(?<= )-?\d+\.?\d*", line.replace(",", ""))]
    return line, numbers


@pytest.mark.parametrize(
    ("draws", "claim", "words", "numbers"),
    [
        (50 + 2 * Z[..., 0], stats.norm(50, 2), "follow the claim", [50, 50]),
        (51 + 2 * Z[..., 0], stats.norm(50, 2), "x average", [51, 50]),
        (50 + 3 * Z[..., 0], stats.norm(50, 2), "x have an sd of", [3, 2]),
        (Z @ [[1, 0.6], [0, 0.8]], stats.norm([0, 0]), "x[1] have a correlation", [0.6, 0]),
    ],
)
def test_moments(draws, claim, words, numbers):
    line, found = finding(draws, claim)
    assert words in line
    assert found == pytest.approx(numbers, abs=0.06)


def test_a_small_shift_of_a_large_number_shows():
    assert finding(1e9 + 0.5 + Z[..., 0], stats.norm(1e9))[1] == [1e9 + 0.5, 1e9]


def test_a_law_without_a_mean_is_told_by_its_shares():
    draws = 1 + stats.cauchy.ppf(stats.norm.cdf(Z[..., 0]))
    line, (seen, cut, wanted) = finding(draws, stats.cauchy())
    assert "% of those of x are at most" in line
    assert seen == pytest.approx(100 * np.mean(draws <= cut), abs=1)
    assert wanted == pytest.approx(100 * stats.cauchy.cdf(cut), abs=1)


def test_a_conditional_says_which_way():
    claim = {"a": stats.norm(), "b": lambda a: stats.norm(a, 2)}
    result = tb.check_draws({"a": Z[..., 0], "b": Z.sum(axis=-1)}, claim)
    assert result.explanation()[0] == "Draws: given a, those of b vary too little for the claim."
