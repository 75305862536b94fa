import mpmath as mp
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from formulas import easy_inputs
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.special import logsumexp, ndtri, softmax

import twinbayes as tb
from twinbayes import topics
from twinbayes.analytic.change_point import posterior
from twinbayes.analytic.distributions import Categorical
from twinbayes.models.change_point import build_model


def test_counts_match_quadrature(rng):
    given = easy_inputs("change_point", rng, 7)[0]
    counts, exact = given["counts"], posterior(**given)
    rate = np.linspace(0, 30, 60_001)
    prior = stats.gamma.pdf(rate, given["prior_shape"], scale=1 / given["prior_rate"])
    each = stats.poisson.pmf(counts[:, None], rate)
    before = np.array([prior * each[:k].prod(axis=0) for k in range(1, 7)])
    after = np.array([integrate.simpson(prior * each[k:].prod(axis=0), rate) for k in range(1, 7)])
    joint = integrate.simpson(before, rate) * after / 6
    assert exact.log_evidence == pytest.approx(np.log(joint.sum()), abs=1e-7)
    assert_allclose(exact["change"].pmf(np.arange(1, 7)), joint / joint.sum(), rtol=1e-6)
    density, law = after @ before / 6 / joint.sum(), exact["rate_before"]
    assert_allclose(np.exp(law.logpdf(rate[1::5000])), density[1::5000], rtol=1e-6)
    assert law.var == pytest.approx(integrate.simpson(density * (rate - law.mean) ** 2, rate))
    assert law.cdf(2.0) == pytest.approx(integrate.simpson(density[:4001], rate[:4001]))


@pytest.mark.parametrize("offset", [0.0, 1e9])
def test_readings_match_a_student_t_for_each_position(offset, rng):
    given = easy_inputs("change_point", rng, 9)[1]
    y, mean = (given["y"] + offset) - offset, (given["prior_mean"] + offset) - offset
    a, b, logs = given["prior_shape"], given["prior_scale"], []
    for k in range(1, 9):
        side = np.arange(9) < k
        shape = b / a * (np.eye(9) + (side[:, None] == side) / given["prior_count"])
        logs.append(stats.multivariate_t(np.full(9, mean), shape, df=2 * a).logpdf(y))
    exact = posterior(**given | {"y": y + offset, "prior_mean": mean + offset})
    assert exact.log_evidence == pytest.approx(logsumexp(logs) - np.log(8), rel=1e-11)
    assert_allclose(exact["change"].probs, softmax(logs), rtol=1e-10)


def test_huge_counts_keep_their_digits():
    counts = [10**12 + each for each in (0, 900_000, -400_000, 2_500_000, 1_800_000)]
    with mp.workdps(50):
        a, b = mp.mpf(2.5), mp.mpf(1e-12)
        logs = [
            sum(
                mp.loggamma(a + sum(part)) - (a + sum(part)) * mp.log(b + len(part))
                for part in (counts[:k], counts[k:])
            )
            for k in range(1, 5)
        ]
        expected = softmax([float(each - logs[0]) for each in logs])
    exact = posterior(counts=counts, prior_shape=2.5, prior_rate=1e-12)
    assert_allclose(exact["change"].probs, expected, rtol=1e-7)


def test_the_nile_fell_in_1899():
    given = topics.inputs("change_point", "nile")
    change = posterior(**given)["change"]
    assert given["y"].index[int(change.values[change.probs.argmax()])] == 1899


def test_positions_that_are_one_off_are_caught(rng):
    given = easy_inputs("change_point", rng, 9)[0]
    exact = posterior(**given)
    wrong = Categorical(np.roll(exact["change"].probs, 1), np.arange(1, 9))
    claim = {"change": wrong} | exact.conditionals
    assert tb.check_density(build_model(**given), claim).verdict == "disagree"


@pytest.mark.parametrize("flaw", [None, "u is used again", "u is not on 0 to 1", "p adds up to 2"])
def test_only_a_true_pick_is_read_as_a_variable(flaw):
    with pm.Model() as model:
        u = pm.Uniform("u", 0, 0.5 if flaw == "u is not on 0 to 1" else 1)
        p = pt.as_tensor([0.2, 0.5, 0.3]) * (2 if flaw == "p adds up to 2" else 1)
        pm.Deterministic("k", pt.searchsorted(pt.cumsum(p), u))
        pm.Normal("y", u if flaw == "u is used again" else 0, observed=3.0)
    result = tb.check_density(model, {"k": Categorical([0.2, 0.5, 0.3])})
    assert (result.verdict == "agree") == (flaw is None)


def test_a_long_series_finds_its_change(rng):
    counts = rng.poisson(np.where(np.arange(200_000) < 61_000, 3.0, 2.0))
    exact = posterior(counts=counts, prior_shape=2.5, prior_rate=1.2)
    low, high = exact["change"].interval(0.999)
    assert 60_900 < low <= 61_000 <= high < 61_100
    assert_allclose(exact["rate_after"].interval(), 2, atol=0.02)


def test_a_mixtures_quantiles_scores_and_draws_fit_its_cdf():
    law = posterior(**topics.inputs("change_point", "nile"))["mean_before"]
    tails = np.array([1e-9, 0.025, 0.5, 0.9])
    assert_allclose(law.cdf(law.quantile(tails)), tails, rtol=1e-9)
    x = law.sample(6_000, seed=1)
    assert_allclose(law.to_scores(x)[:300, 0], ndtri(law.cdf(x[:300])), atol=1e-6)
    assert stats.kstest(law.to_scores(x)[:, 0], "norm").pvalue > 1e-4


@pytest.mark.parametrize("twin", [posterior, build_model])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"counts": [3]}, "counts needs two rows"),
        ({"counts": [3, 0.5]}, "counts must hold whole numbers"),
        ({"y": [1.0, 2.0]}, "give either"),
        ({"prior_mean": 1.0}, "give either"),
        ({"prior_rate": 0.0}, "prior_rate must be positive"),
    ],
)
def test_bad_input_is_named(twin, change, message):
    with pytest.raises(ValueError, match=message):
        twin(**{"counts": [3, 1], "prior_shape": 2.5, "prior_rate": 1.2} | change)
