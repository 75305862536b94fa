"""A quick slice of benchmarks/mutation.py."""

import mutation
import pytest

#: Models whose constraint lies between two neighbouring single-precision numbers.
EDGE_IN_FLOAT32 = 279, 1058


@pytest.mark.parametrize("number", [*range(2 * len(mutation.ROUND)), *EDGE_IN_FLOAT32])
def test_the_right_claim_agrees_and_no_mutant_does(number):
    tally = mutation.run(number)
    assert mutation.count(tally, "agree") == mutation.count(tally, "right", "agree") == 1
    assert mutation.count(tally, "disagree") >= 3
