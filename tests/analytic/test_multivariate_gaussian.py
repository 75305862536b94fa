import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import twinbayes as tb
from twinbayes.analytic.multivariate_gaussian import posterior
from twinbayes.models.multivariate_gaussian import build_model

CLIMATE = {"mean": [24.0, 45.0], "cov": [[1, -2.4], [-2.4, 9]]}
FLAT = {"mean": [1.0, 2, 3], "cov": [[2.0, 2, 0], [2, 2, 0], [0, 0, 5]]}


def test_the_climate_sensor():
    exact, readings = posterior(**CLIMATE), [[26, 40], [26, 50]]
    assert exact["x"].corr[0, 1] == pytest.approx(-0.8)
    assert_allclose(exact["x"].principal_axes().sds, [3.108820, 0.578998], atol=1e-6)
    assert_allclose(exact["x"].mahalanobis(readings), [2.003084, 5.800170], atol=1e-6)
    assert exact.alarms(readings).tolist() == [False, True]


@pytest.mark.parametrize("inputs", [CLIMATE, FLAT])
def test_distances_are_chi_squared_in_the_rank_and_alarms_keep_their_rate(rng, inputs):
    exact = posterior(**inputs)
    assert_allclose(exact.squared_distance.interval(0.9), stats.chi2(2).interval(0.9))
    x = rng.multivariate_normal(**inputs, size=20_000)
    assert stats.binomtest(int(exact.alarms(x, 0.05).sum()), len(x), 0.05).pvalue > 1e-4


@pytest.mark.parametrize("inputs", [CLIMATE, FLAT])
def test_the_model_has_this_law_and_no_other(inputs):
    model, wider = build_model(**inputs), inputs | {"cov": 1.001 * np.array(inputs["cov"])}
    assert tb.check_density(model, posterior(**inputs)).verdict == "agree"
    assert tb.check_density(model, posterior(**wider)).verdict == "disagree"


def test_nuts_finds_the_law_of_the_distance():
    """Many points share a distance, so densities cannot settle this claim: only draws can."""
    claim = {"squared_distance": posterior(**CLIMATE).squared_distance}
    trace = tb.assert_agrees(build_model(**CLIMATE), claim, seed=1).trace
    assert tb.check_draws(trace, {"squared_distance": stats.chi2(3)}).verdict == "disagree"


@pytest.mark.parametrize("twin", [posterior, build_model])
@pytest.mark.parametrize("cov", [[[1, 2], [2, 1]], [[1, 0.5], [0, 1]], np.eye(3), 0.0])
def test_an_impossible_covariance_is_refused(twin, cov):
    with pytest.raises(ValueError, match=r"\bcov\b"):
        twin(mean=[24.0, 45.0], cov=cov)
