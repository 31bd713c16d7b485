"""Set HILBERT_PROGRAMS for a longer run, and HILBERT_SEED for other programs."""

import os
import random

import pytest
from grouping_programs import check_grouping
from index_programs import check_against_python
from programs import check_agreement, check_bits, check_callback

from hilbert.assembly import frame, splitting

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


@pytest.mark.parametrize("check", [check_agreement, check_against_python, check_grouping])
def test_kernels_that_are_cut_into_parts_agree(check, monkeypatch):
    cuts = []
    monkeypatch.setenv("HILBERT_CACHE", "off")
    monkeypatch.setattr(splitting, "PART", 25)
    monkeypatch.setattr(frame, "_LONGEST_FUNCTION", 0)
    monkeypatch.setattr(frame, "split", lambda *text: cuts.append(splitting.split(*text)) or cuts[-1])
    for seed in range(PROGRAMS // 40):
        check(random.Random(-1 - FIRST_SEED - seed))
    assert max(len(parts) for parts, _ in cuts) > 5
