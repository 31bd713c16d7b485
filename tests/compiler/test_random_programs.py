"""A seeded sample of the random programs. `tests/random_programs.py` runs as many as there is time for."""

import random

import numpy as np
import pytest
from call_programs import check_calls
from grouping_programs import check_grouping, compare, distance
from index_programs import check_against_python
from level_programs import check_levels
from memory_programs import check_memory
from programs import check_agreement, check_bits
from smooth_programs import agrees_with_differences

import hilbert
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
@pytest.mark.parametrize("quarter", [pytest.param(0, marks=pytest.mark.optimized), 1, 2, 3])
def test_every_way_of_running_a_program_agrees(check, quarter, runs):
    for seed in range(quarter, COUNTS[check], 4):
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


@pytest.mark.parametrize("lines", [100, 200, 400])
def test_a_stack_of_calls_outlives_the_part_that_uses_it(lines, monkeypatch, runs):
    monkeypatch.setenv("HILBERT_CACHE", "off")
    monkeypatch.setattr(splitting, "PART", lines)
    monkeypatch.setattr(frame, "_LONGEST_FUNCTION", 0)
    source = """
        def count(n) ≔ if n < 1 then 0 else 1 + count(n − 1)
        def run(x, n, total) ≔ if n = 0 then total else run(sin(cumsum(exp(x))), n − 1, total + count(n) + 0 · sum(x))
        fn f(x, n) ↦ run(x, n, 0)"""
    assert hilbert.loads(source, engine="native").f(np.zeros(100), 5) == 15 and runs["kernel"]


def test_messages_may_differ_by_rounding_and_by_nothing_else():
    message = "19.44139387742339 at 15\n  at <text>:10:31 in checked"
    assert distance(message.replace("339", "3394"), message) < 1e-15
    assert distance(message.replace("19.441", "19.442"), message) > 1e-5
    for wrong in (message.replace("15", "16"), message.replace(":31", ":32"), 19.44139387742339):
        assert distance(wrong, message) == np.inf
    assert distance([np.nan, np.inf], [np.nan, np.inf]) == 0
    assert distance([np.nan], [1]) == distance([1], [np.inf]) == distance([1, 1], 1) == np.inf


def test_chaos_excuses_rounding_but_hides_no_fault():
    chaos = "fn f(g, h, t, at, x, m) ↦ let s[i] ≔ sin(x[i] + (if i = 0 then 0 else {} · s[i − 1])) in s".format
    compare(random.Random(0), chaos("9.000000000000002"), chaos(9), 70)
    with pytest.raises(AssertionError):
        compare(random.Random(0), chaos("9.0001"), chaos(9), 70)


def test_differences_refute_a_slope_only_where_they_can_be_trusted():
    assert agrees_with_differences(1, np.sin)
    assert not agrees_with_differences(1, lambda x: x + 1e-4 * max(x, 0))
    assert not agrees_with_differences(9999, lambda x: np.sin(9999 * x))
    for wrong in (1.0001, np.nan):
        with pytest.raises(AssertionError):
            agrees_with_differences(wrong, np.sin)
