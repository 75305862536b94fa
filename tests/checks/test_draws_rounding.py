"""Rounding may excuse a discrepancy in the draws, and never confirms anything."""

import numpy as np
import pytest
from chains import chains_of, normal_chains
from scipy import stats

import twinbayes as tb
from twinbayes.analytic import (
    Beta,
    Dirichlet,
    Gamma,
    Gaussian,
    InverseWishart,
    MultivariateT,
    Normal,
    StudentT,
    kalman,
)
from twinbayes.analytic.distributions import Elementwise
from twinbayes.analytic.distributions.gaussian import Deferred

CORR = np.array([[1, 0.5, 0.2], [0.5, 1, -0.3], [0.2, -0.3, 1]])
UNITS = {
    "tiny": ([0, 1e-9, 0], [1e-9, 1e-9, 1e-9], float),
    "huge": ([1e12, 0, -1e12], [1e12, 1e12, 1e12], float),
    "mixed": ([1e12, 1e-9, 1], [1e11, 1e-9, 1], float),
    "unix times": ([1.7e9, 1.7e9, 0], [0.005, 0.005, 1], float),
    "single precision": ([1000, 1000, 0], [0.01, 0.01, 1], np.float32),
}
THIN = Gaussian([1e3, 2e3, 3e3], factor=[[1, 0], [0, 2], [1, 1]])
SINGLE = {
    "a few floats wide": Normal(1e6, 0.1),
    "t at an offset": StudentT(4, loc=1e6, scale=0.2),
    "rounds to one": Beta(5.5, 0.2),
    "underflows": Gamma(0.03, rate=1),
    "rounds past the end": Elementwise("uniform", 1000.1, 0.01),
    "singular": Gaussian(1e3 * THIN.mean, factor=THIN.factor),
    "singular t": MultivariateT(5, core=THIN),
    "nearly singular": Gaussian([1e4, 1e4], [[1, 1 - 1e-7], [1 - 1e-7, 1]]),
    "simplex": Dirichlet([0.05, 0.1, 5]),
    "matrix": InverseWishart(1.5, scale=[[2, 1], [1, 3]]),
}


def check(x, law):
    return tb.check_draws({"x": x}, {"x": law})


def with_rounding(var, rounding):
    return Deferred(np.zeros(2), np.array(var), cov=lambda: np.zeros((2, 2)), rounding=rounding)


@pytest.mark.parametrize("name", UNITS)
def test_the_resolution_holds_for_each_entry_in_any_units(name, rng):
    mean, sd, dtype = UNITS[name]
    law = Gaussian(mean, CORR * np.outer(sd, sd))
    gaps = chains_of(law, rng, 2_000) - law.mean
    right = check((law.mean + gaps).astype(dtype), law)
    assert right.verdict == "agree"
    for step in right.draws.resolution * np.eye(3):
        for x in (gaps + step * law.sd, gaps * (1 + 0.6 * step), gaps * (1 - 0.6 * step)):
            assert check((law.mean + x).astype(dtype), law).verdict == "disagree"


@pytest.mark.parametrize("df", [1, 3])
def test_the_resolution_holds_for_the_scale_of_heavy_tails(df, rng):
    law = StudentT(df, loc=0, scale=1)
    for _ in range(20):
        x = chains_of(law, rng, 2_000)
        assert check(x * (1 + check(x, law).draws.sd_resolution), law).verdict == "disagree"


@pytest.mark.parametrize("name", SINGLE)
def test_right_draws_in_single_precision_never_disagree(name, rng):
    result = check(chains_of(SINGLE[name], rng, 10_000).astype(np.float32), SINGLE[name])
    assert result.verdict == "agree" or (result.verdict == "inconclusive" and result.draws.problems)


@pytest.mark.parametrize(("mean", "dtype"), [(1e6, np.float32), (5e14, float)])
def test_coarse_draws_excuse_only_what_is_as_small_as_their_last_digit(mean, dtype, rng):
    x = mean + 0.1 * rng.normal(size=(4, 10_000))
    result = check(x.astype(dtype), Normal(mean, 0.1))
    assert result.verdict == "inconclusive"
    assert "last digits" in result.draws.problems[0]
    assert check((x + 0.5).astype(dtype), Normal(mean, 0.1)).verdict == "disagree"


@pytest.mark.parametrize("law", [Normal, lambda a, sd: Gaussian([a], sd**2)])
def test_a_parent_in_single_precision(law, rng):
    a = rng.normal(1e4, 1, (4, 1_000))
    draws = {"a": a.astype(np.float32), "b": a + 3e-4 * rng.normal(size=a.shape)}
    assert tb.check_draws(draws, {"b": lambda a: law(a, 3e-4)}).verdict == "inconclusive"
    assert tb.check_draws(draws, {"b": lambda a: law(a + 0.1, 3e-4)}).verdict == "disagree"


@pytest.mark.parametrize("sd", [1, 1e-12, 1e-30])
def test_constant_draws_against_a_positive_variance(sd, rng):
    x = np.stack([1e6 * rng.normal(size=(4, 2_000)), np.ones((4, 2_000))], axis=-1)
    result = check(x, Normal([0, 1], [1e6, sd]))
    assert result.verdict == "inconclusive"
    assert "x[1] never move" in result.draws.problems[0]


@pytest.mark.parametrize(
    ("offset", "spread", "expected"),
    [
        (0, 0, "agree"),
        (0, 1e-15, "agree"),
        (1e-3, 0, "inconclusive"),
        (0, 1e-3, "inconclusive"),
        (1, 0, "disagree"),
        (0, 1, "disagree"),
    ],
)
def test_a_larger_entry_only_excuses_a_fixed_one(offset, spread, expected, rng):
    x = [1e9, 1 + offset] + rng.normal(size=(4, 1_500, 2)) * [1, spread]
    assert check(x, Normal([1e9, 1], [1, 0])).verdict == expected
    claim = {"x": lambda a: Normal([1e9 + 0 * a, 1], [1, 0])}
    assert tb.check_draws({"x": x, "a": rng.normal(size=(4, 1_500))}, claim).verdict == expected


@pytest.mark.parametrize(
    ("var", "sd", "expected"),
    [
        (0.0, 0, "agree"),
        (1e-8, 0, "inconclusive"),
        (1e-8, 1e-4, "agree"),
        (1e-8, 5e-4, "inconclusive"),
        (0.0, 5e-4, "inconclusive"),
        (1e-8, 0.1, "disagree"),
        (1e-5, 1e-5**0.5, "agree"),
        (1e-5, 0.01, "disagree"),
    ],
)
def test_the_claims_own_rounding(var, sd, expected, rng):
    x = rng.normal(size=(4, 2_000, 2)) * [1, sd]
    assert check(x, with_rounding([1.0, var], 1e-6)).verdict == expected


def test_large_rounding_confirms_nothing(rng):
    x = rng.normal(size=(4, 2_000, 2)) * [1, 0] + [0, 0.5]
    assert check(x, with_rounding([1.0, 0.0], 400.0)).verdict == "inconclusive"


def test_a_path_with_a_known_state(rng):
    states = kalman.posterior(
        y=rng.normal(size=6),
        transition_matrix=np.diag([1, 1e-3]),
        process_cov=np.diag([1.0, 0]),
        observation_matrix=[[1, 0]],
        noise_cov=1.0,
        initial_mean=[0, 1e9],
        initial_cov=np.diag([1.0, 0]),
    )["states"]
    x = states.from_scores(normal_chains(rng, (4, 2_000, states.n_scores)))
    assert check(x, states).verdict == "agree"
    x[..., -1, 1] *= 2
    assert check(x, states).verdict == "inconclusive"
    x[..., -1, 1] += 1
    assert check(x, states).verdict == "disagree"


def test_a_scipy_covariance_that_is_all_rounding_in_one_entry(rng):
    cov = np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1e-17]])
    x = rng.normal(size=(4, 2_000, 3))[..., [0, 0, 2]] * [1, 1, 1e-8]
    assert (
        check(x, stats.multivariate_normal(cov=cov, allow_singular=True)).verdict == "inconclusive"
    )
