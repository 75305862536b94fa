"""A quick slice of benchmarks/calibration.py."""

from collections import Counter

import calibration
import pytest

pytestmark = pytest.mark.slow


def test_synthetic_chains():
    total = Counter()
    for law, dtype, count in calibration.SYNTHETIC.values():
        total.update(calibration.synthetic(law, dtype, count // 200 + 1, seed=1))
    assert total["right"] > 150
    assert total["right", "ours"] == 0
    assert total["wrong", "ours"] >= 0.97 * total["wrong"] > 50


def test_nuts_runs():
    tally = calibration.nuts(calibration.proportion, tolerance=0.1, count=6, seed=1)
    assert (tally["right", "agree"], tally["wrong", "ours"]) == (6, 2)
