"""Set HILBERT_PROGRAMS for a longer run."""

import os

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from programs import check_agreement


@settings(
    max_examples=int(os.environ.get("HILBERT_PROGRAMS", "150")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.randoms(use_true_random=True))
def test_every_way_of_running_a_program_agrees(random):
    check_agreement(random)
