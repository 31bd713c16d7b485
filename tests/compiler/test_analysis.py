"""The analyses that the passes share: counted loops, flow, and the prover of bounds."""

import itertools
import random

import pytest
from helpers import loops_of

import hilbert
from hilbert.analysis.flow import Flow
from hilbert.analysis.loops import independent_range, limits, range_of
from hilbert.ir.builder import Builder
from hilbert.ir.primitives import ENTRYWISE


def loop_of(body, start=0):
    source = f"fn f(x: [n]) ↦ let go(i, h) ≔ {body} in go({start}, zeros(n))"
    (loop,) = loops_of(hilbert.loads(source).f, [1, 2, 3])
    return loop


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if i < n then go(i + 1, h) else h + i", [(1, 0, True, True)]),
        ("if ¬(i + 3 > −n) then h + i else go(i − 2, h)", [(-2, 3, False, True)]),
        ("if i ≥ n ∨ x[0] < 0 then h + i else go(1 + i, h)", [(1, 0, True, False)]),
        ("if x[0] < 0 then h else if i ≥ n then h + i else go(i + 1, h)", [(1, 0, True, False)]),
        # The loop may go on whatever the counter is, or the counter has no one step.
        ("if i < n ∨ x[0] < 0 then go(i + 1, h) else h + i", []),
        ("if i ≥ n then h + i else if x[i] < 0 then go(i + 1, h) else go(i + 2, h)", []),
        ("if i ≥ n then h + i else go(2 · i + 1, h)", []),
    ],
)
def test_a_limit_is_a_test_that_every_turn_passes(body, expected):
    found = limits(loop_of(body).blocks[0])
    assert [(each.step.whole, each.shift.whole, each.is_upper, each.is_only_exit) for each in found] == expected


@pytest.mark.parametrize(
    ("body", "start", "is_range", "is_independent"),
    [
        ("if i < n then go(i + 1, put(h, i, x[i])) else h", 0, True, True),
        ("if i < n then go(i + 1, put(h, i, x[i] + h[0])) else h", 0, True, False),
        ("if i < n then go(i + 1, put(h, n − 1 − i, x[i])) else h", 0, True, False),
        ("if i < n then go(i + 1, put(h, i, x[i])) else h", 1, False, False),
        ("if i < n then go(i + 2, put(h, i, x[i])) else h", 0, False, False),
        ("if i ≤ n then go(i + 1, put(h, i, x[i])) else h", 0, False, False),
        ("if i < n then 2 · go(i + 1, put(h, i, x[i])) else h", 0, False, False),
    ],
)
def test_turns_are_independent_only_if_each_fills_its_own_row(body, start, is_range, is_independent):
    loop = loop_of(body, start)
    assert (bool(range_of(loop)), bool(independent_range(loop))) == (is_range, is_independent)


def test_the_flow_of_a_body_is_that_of_one_turn():
    source = "fn f(a, b, k) ↦ if k ≤ 0 then a else f(b, a, k − 1)"
    (loop,) = loops_of(hilbert.loads(source).f, [1, 2], [3, 4], 5)
    (body,), (result,) = loop.blocks, loop.values
    a, b, k = body.params
    assert Flow(body.nodes).before(body.results) & {a, b, k} == {a}
    assert Flow([loop]).before([result]) & {a, b, k} == {a, b}


def test_whatever_the_prover_proves_holds_for_all_small_numbers():
    rng, proofs = random.Random(0), 0
    for _ in range(300):
        builder = Builder()
        unknowns = [builder.variable() for _ in range(3)]
        for each in unknowns:
            builder.bounds.note_size(each)
        *facts, goal = (_comparison(builder, unknowns, rng) for _ in range(4))
        for fact in facts:
            builder.bounds.assume(fact, True)
        if builder.bounds.proves(goal):
            proofs += 1
            for numbers in itertools.product(range(6), repeat=3):
                values = dict(zip(unknowns, numbers, strict=True))
                assert _value(goal, values) or not all(_value(fact, values) for fact in facts)
    assert proofs > 40


def _comparison(builder, unknowns, rng):
    def term(depth):
        if not depth:
            return rng.choice([*unknowns, *unknowns, builder.constant(rng.randrange(4))])
        op = rng.choice(["+", "−", "min", "max", "·"])
        return builder.apply(op, 2 if op == "·" else term(rng.randrange(depth)), term(rng.randrange(depth)))

    return builder.apply(rng.choice("<≤≤=≠"), term(rng.randrange(3)), term(rng.randrange(3)))


def _value(node, values):
    if node.op in ENTRYWISE:
        return ENTRYWISE[node.op].fold(*(_value(arg, values) for arg in node.args))
    return node.number if node.op == "constant" else values[node]
