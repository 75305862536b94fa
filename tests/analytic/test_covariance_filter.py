"""The quick filter for many states, against the square-root one, which has its own oracles."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from twinbayes.analytic.inputs.structural import trend_and_season
from twinbayes.analytic.kalman import posterior
from twinbayes.analytic.numerics import covariance_filter


def seasonal(rng, vague=1e3, noise=0.3, gap=9, offset=0.0):
    y = offset + rng.normal(size=300).cumsum() + np.resize(rng.normal(size=7), 300)
    y[rng.random(300) < 0.2], y[100 : 100 + gap] = np.nan, np.nan
    return trend_and_season(trend=True, season=7) | {
        "y": y,
        "process_cov": np.diag([0.5, 0.01, 0.02, 0, 0, 0, 0, 0]),
        "noise_cov": noise,
        "initial_mean": np.zeros(8),
        "initial_cov": vague,
    }


def dense(rng, size=0.3):
    """Two series through a changing H, and a state that forgets its start, or blows up."""
    y, G = rng.normal(size=(300, 2)), rng.normal(size=(5, 2))
    y[rng.random(y.shape) < 0.3] = np.nan
    return {
        "y": y,
        "transition_matrix": size * np.linalg.qr(rng.normal(size=(5, 5)))[0],
        "observation_matrix": rng.normal(size=(300, 2, 5)),
        "process_cov": G @ G.T * (size < 1),
        "noise_cov": np.diag([0.4, 2]),
        "initial_mean": rng.normal(size=5),
        "initial_cov": np.diag([1.0, 2, 3 * (size > 1), 4, 5]),
    }


@pytest.mark.parametrize(
    ("make", "changes", "quick"),
    [
        (seasonal, {}, True),
        (seasonal, {"vague": 1e16, "offset": 1e4}, True),
        (seasonal, {"gap": 150}, True),
        (seasonal, {"noise": 1e-4}, True),
        (seasonal, {"noise": 1e-12}, False),
        (seasonal, {"noise": 0}, False),
        (dense, {}, True),
        (dense, {"size": 1.2}, False),
    ],
)
def test_nine_digits_or_the_square_root_filter(rng, monkeypatch, make, changes, quick):
    inputs = make(rng, **changes)
    found = pickle.loads(pickle.dumps(posterior(**inputs)))
    assert bool(found._solved._quick) == quick
    monkeypatch.setattr(covariance_filter, "FEWEST_STATES", 99)
    right = posterior(**inputs)
    assert found.log_evidence == pytest.approx(right.log_evidence, rel=1e-9)
    H = inputs["observation_matrix"]
    ahead = [
        each.forecast(3, observation_matrix=H[:3] if H.ndim == 3 else H).states
        for each in (found, right)
    ]
    laws = [[e["states"], e.filtered, e.one_step_ahead()] for e in (found, right)]
    for ours, theirs in [*zip(*laws, strict=True), ahead]:
        assert_allclose(ours.sd, theirs.sd, rtol=1e-9)
        assert (np.abs(ours.mean - theirs.mean) <= 1e-9 * (theirs.sd + np.abs(theirs.mean))).all()
