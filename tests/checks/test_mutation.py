"""A quick slice of benchmarks/mutation.py."""

import gibbs_mutation
import mutation
import pytest

pytestmark = pytest.mark.slow

#: Models whose constraint lies between two neighbouring single-precision numbers.
EDGE_IN_FLOAT32 = 279, 1058
#: A Wishart model, one of whose mutants rules out a region that reaches no far probe.
POCKET = 1774


@pytest.mark.parametrize("number", [*range(2 * len(mutation.ROUND)), *EDGE_IN_FLOAT32, POCKET])
def test_the_right_claim_agrees_and_no_mutant_does(number):
    tally = mutation.run(number)
    assert mutation.count(tally, "agree") == mutation.count(tally, "right", "agree") == 1
    assert mutation.count(tally, "disagree") >= 3


@pytest.mark.parametrize("number", range(len(gibbs_mutation.FAMILIES) + 1))
def test_the_same_for_marginals_labels_blocks_and_updates(number):
    tally = gibbs_mutation.run(number)
    assert mutation.count(tally, "agree") == mutation.count(tally, "right", "agree") == 1
