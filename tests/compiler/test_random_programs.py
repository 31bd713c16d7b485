"""A seeded sample of the random programs. `tests/random_programs.py` runs as many as there is time for."""

import random

import pytest
from call_programs import check_calls
from grouping_programs import check_grouping
from index_programs import check_against_python
from level_programs import check_levels
from memory_programs import check_memory
from programs import check_agreement, check_bits

from hilbert.assembly import frame, splitting
from hilbert.frontend.lowering import calls

COUNTS = {
    check_agreement: 60,
    check_against_python: 60,
    check_grouping: 40,
    check_bits: 20,
    check_levels: 12,
    check_memory: 12,
}


@pytest.mark.parametrize("check", COUNTS)
def test_every_way_of_running_a_program_agrees(check, runs):
    for seed in range(COUNTS[check]):
        print("seed", seed)
        check(random.Random(seed))
    assert runs["kernel"] and runs["auto"]


def test_calls_agree_with_their_inlined_programs(runs, monkeypatch):
    made, build = [], calls.Call
    monkeypatch.setattr(calls, "Call", lambda *parts: made.append(parts) or build(*parts))
    for seed in range(24):
        print("seed", seed)
        check_calls(random.Random(seed))
    assert runs["kernel"] and len(made) > 24


@pytest.mark.parametrize("check", [check_agreement, check_against_python, check_grouping])
def test_kernels_that_are_cut_into_parts_agree(check, monkeypatch):
    cuts = []
    monkeypatch.setenv("HILBERT_CACHE", "off")
    monkeypatch.setattr(splitting, "PART", 25)
    monkeypatch.setattr(frame, "_LONGEST_FUNCTION", 0)
    monkeypatch.setattr(frame, "split", lambda *text: cuts.append(splitting.split(*text)) or cuts[-1])
    for seed in range(5):
        check(random.Random(-1 - seed))
    assert max(len(parts) for parts, _ in cuts) > 5
