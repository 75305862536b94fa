"""A quick slice of benchmarks/interval_coverage.py."""

import numpy as np
import pandas as pd
import pytest
from interval_coverage import HIGH, LOW, study
from simulations import covers

pytestmark = pytest.mark.slow

#: Rows and replicates. Few rows are where a default matters most.
SLICES = {
    "regression": (10, 150),
    "multilevel": (10, 60),  # few of them have a correlation
    "gaussian": (10, 60),
    "classifier": (10, 60),
    "proportion": (10, 100),
    "rate": (10, 100),
    "gp": (10, 12),
    "kalman": (10, 40),
}


@pytest.mark.parametrize("kind", SLICES)
def test_default_intervals_cover(kind):
    found = study(kind, *SLICES[kind])
    # A fit's share of covering intervals varies most when they all miss together.
    error = np.sqrt(0.95 * 0.05 / found.fits)
    assert found.coverage.between(LOW - 2 * error, HIGH + 2 * error).all(), found


def test_an_interval_covers_only_what_is_inside_it():
    frame = pd.DataFrame({"mean_low": [0, 0, 0, np.nan], "mean_high": [1, 1, 1, np.nan]})
    assert list(covers(frame, np.array([-1, 0.5, 2, 0.5]), "mean_")) == [False, True, False, False]
