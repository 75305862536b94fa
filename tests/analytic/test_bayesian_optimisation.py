import arviz as az
import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import twinbayes as tb
from twinbayes.analytic import kernels
from twinbayes.analytic.bayesian_optimisation import log_expected_improvement, maximise, posterior
from twinbayes.checks.sampler.nuts import Sampler, Settings
from twinbayes.models.bayesian_optimisation import build_model
from twinbayes.topics.bayesian_optimisation import harvest, peaks
from twinbayes.topics.topic import for_side

SIDES = {posterior: for_side(peaks(), "analytic"), build_model: for_side(peaks(), "model")}


@pytest.mark.parametrize("sd", [1e-80, 0.7, 1e80])
@mp.workdps(60)
def test_nine_digits_far_into_both_tails(sd):
    u = np.array([-1e7, -201, -199, -30, -1, 0, 0.5, 40, 1e9])
    expected = [float(mp.log(sd * (v * mp.ncdf(v) + mp.npdf(v)))) for v in map(mp.mpf, u)]
    assert_allclose(log_expected_improvement(u * sd, sd + 0 * u), expected, rtol=1e-14, atol=1e-10)


def test_a_known_value_improves_by_its_gain_or_not_at_all():
    found = log_expected_improvement(np.array([-1.0, 0, 2]), np.zeros(3))
    assert_allclose(np.exp(found), [0, 0, 2])


def test_no_data_gives_the_improvement_of_the_prior():
    exact = posterior(**SIDES[posterior] | {"X": [], "y": []}, best=3.0)
    assert_allclose(exact.expected_improvement, stats.norm(2.5 - 3, 0.8).expect(lb=0), rtol=1e-8)


def test_nuts_estimates_the_expected_improvement():
    some = {"X_new": [1.5, 2.5, 4.0, 7.0, 10.0]}
    exact, model = posterior(**SIDES[posterior] | some), build_model(**SIDES[build_model] | some)
    assert tb.check_density(model, exact).verdict == "agree"
    nuts = Sampler(model, ["improvement"], "nutpie", None, None)
    trace = nuts.run(Settings(draws=10_000, chains=2), 1)
    draws = trace.posterior["improvement"].to_numpy()
    errors = np.array([az.mcse(draws[..., k]) for k in range(5)]).ravel()
    assert (np.abs(draws.mean(axis=(0, 1)) - exact.expected_improvement) < 4.5 * errors).all()
    assert errors.max() < 0.05 * exact.expected_improvement.max()


def test_the_loop_finds_the_higher_peak():
    search = maximise(harvest, steps=4, **SIDES[posterior])
    assert search.X[4, 0] == peaks()["X_new"][posterior(**SIDES[posterior]).choice]
    assert search.y.max() == harvest(peaks()["X_new"]).max()
    assert_allclose(search.y, harvest(search.X[:, 0]))


def test_without_noise_the_loop_never_reads_twice():
    inputs = {"X": [0.0], "y": [0.0], "kernel": kernels.RBF(), "X_new": [0.0, 1, 2]}
    assert sorted(maximise(np.sin, **inputs, noise_sd=0, steps=9).X[:, 0]) == [0, 1, 2]


@pytest.mark.parametrize("twin", SIDES)
@pytest.mark.parametrize(
    ("name", "changes"),
    [("X_new", {"X_new": []}), ("best", {"X": [], "y": []}), ("best", {"best": np.nan})],
)
def test_bad_input_is_refused_by_name(twin, name, changes):
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        twin(**SIDES[twin] | changes)
