"""Set HILBERT_PROGRAMS for a longer run, and HILBERT_SEED for other programs."""

import os
import random

import pytest
from grouping_programs import check_grouping
from index_programs import check_against_python
from programs import check_agreement, check_bits, check_callback

PROGRAMS, FIRST_SEED = int(os.environ.get("HILBERT_PROGRAMS", "200")), int(os.environ.get("HILBERT_SEED", "0"))
# Each kind of program, with its share of a run.
KINDS = {check_agreement: 0.3, check_callback: 0.1, check_against_python: 0.3, check_bits: 0.1, check_grouping: 0.2}
PARTS = 4


@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("check", KINDS)
def test_every_way_of_running_a_program_agrees(check, part, runs):
    for seed in range(FIRST_SEED, FIRST_SEED + int(PROGRAMS * KINDS[check]))[part::PARTS]:
        print("seed", seed)
        check(random.Random(seed))
    assert runs["kernel"] and runs["auto"]
