"""A slice of the study of slips."""

import pytest
from naming import outcomes
from slips import first

pytestmark = pytest.mark.slow


def test_slips_are_named_by_their_term():
    assert {outcome for _, _, outcome in outcomes(first, models=2)} == {"named rightly"}
