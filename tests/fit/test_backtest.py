import numpy as np
import pytest

from twinbayes.fit import backtest
from twinbayes.fit.adequacy import Adequacy


def test_stretches_follow_each_other_to_the_end():
    assert backtest.stretches(100, 20, 5) == [slice(60, 80), slice(80, 100)]
    assert backtest.stretches(10, 60, 7) == [slice(7, 10)]
    assert backtest.stretches(10, 1, 10) == []
    assert len(backtest.stretches(1000, 3, 5)) == backtest.ORIGINS


def test_scores_are_in_the_units_of_the_data():
    trial = backtest.Trial(np.array([10.0, 20]), np.array([13.0, 24]), np.array([-1.0, -3]))
    found = Adequacy("one step ahead")
    backtest.add(found, [trial], "advice")
    assert list(found.scores.values()) == pytest.approx([12.5**0.5, -3.5, 0.5])
    assert found.method.endswith("up to 2 readings from 1 origin")


@pytest.mark.parametrize(("drift", "low", "high"), [(0, 0, 0.01), (0.7, 0.95, 1)])
def test_dependent_errors_raise_no_alarm_but_a_missed_drift_does(drift, low, high):
    rng, sd, alarms = np.random.default_rng(0), np.sqrt(np.arange(1, 41)), []
    for _ in range(1000):
        walks = rng.normal(drift, 1, (4, 40)).cumsum(axis=1)
        trials = [backtest.Trial(walk, 0 * walk, walk / sd) for walk in walks]
        alarms.append(not all(check.passed for check in backtest.checks(trials, "")))
    assert low <= np.mean(alarms) <= high
