"""Recursion, branches, `put` and `require`."""

import math

import numpy as np
import pytest
from helpers import assert_close, refusal

import hilbert

pytestmark = pytest.mark.optimized


def test_recursion_of_every_kind(loads):
    module = loads("""
        def gcd(a, b) ≔ if b = 0 then a else gcd(b, a − b · floor(a / b))
        def fact(n) ≔ if n = 0 then 1 else n · fact(n − 1)
        def ackermann(m, n) ≔
          if m = 0 then n + 1 else if n = 0 then ackermann(m − 1, 1) else ackermann(m − 1, ackermann(m, n − 1))
        def raised(m, k) ≔ if k = 1 then m else einsum("ij,jk->ik", m, raised(m, k − 1))
        def both(n) ≔ if n = 0 then { a ≔ 0, b ≔ 1 } else let r ≔ both(n − 1) in { b ≔ r.a + r.b, a ≔ r.b }
        def merged(v) ≔
          if count(v) = 1 then v
          else let half ≔ floor(count(v) / 2)
               in sort(concatenate(merged(slice(v, 0, half)), merged(slice(v, half, count(v)))))
        def triangle(i, total) ≔ if i = 0 then total else triangle(i − 1, total + fact(i))
    """)
    assert (module.gcd(1071, 462), module.fact(15), module.ackermann(2, 3)) == (21, math.factorial(15), 9)
    assert_close(module.raised([[1, 1], [1, 0]], 10), [[89, 55], [55, 34]])
    assert module.both(20) == (6765, 10946)
    assert_close(module.merged([5, 3, 9, 1, 4]), [1, 3, 4, 5, 9])
    assert module.triangle(5, 0) == 153


def test_auto_carries_on_in_machine_code_from_where_numpy_stopped():
    module = hilbert.loads("""
        def fill(t, n, v) ≔ if t ≥ n then v else let k ≔ t − 3 · floor(t / 3) in fill(t + 1, n, put(v, k, v[k] + t))
        def mark(n, v) ≔ if n = 0 then v else 1 + mark(n − 1, put(v, 0, v[0] + 1))
    """)
    assert_close(module.fill(0, 300_000, [0, 0, 0]), np.arange(300_000).reshape(-1, 3).sum(axis=0))
    assert_close(module.mark(200_000, [0, 0]), [400_000, 200_000])


def test_a_scalar_start_is_stretched_and_sizes_may_change(loads):
    module = loads("""
        def total(t, m, acc) ≔ if t ≥ rows(m) then acc else total(t + 1, m, acc + m[t])
        def last(t, m, acc) ≔ if t ≥ rows(m) then acc[1] else last(t + 1, m, acc + m[t])
        def pascal(k, row) ≔ if k = 0 then row else pascal(k − 1, concatenate(row, [0]) + concatenate([0], row))
        def drop(v, acc) ≔ if count(v) = 0 then acc else drop(slice(v, 1, count(v)), 10 · acc + v[0])
    """)
    assert_close(module.total(0, [[1, 2], [3, 4]], 10), [14, 16])
    assert_close(module.total(0, np.zeros((0, 2)), 10), [10, 10])
    assert module.last(0, [[1, 2], [3, 4]], 10) == 16
    assert_close(module.pascal(4, [1]), [1, 4, 6, 4, 1])
    assert module.drop([1, 2, 3], 0) == 123


@pytest.mark.parametrize(
    ("source", "args", "words"),
    [
        ("def f(k) ≔ if k = 0 then 0 else f(k − 2)", [7], "k starts at 7 and moves by -2"),
        ("def f(k) ≔ if k ≠ 0 then k · f(k − 1) else 1", [-3], "k starts at -3"),
        ("def f(k) ≔ if k = 1 then 0 else f(k + 0.1)", [0], "k starts at 0"),
        ("def f(t, n) ≔ if t + 1 ≥ n then 0 else f(t + 1, n)", [0, math.nan], "cannot meet NaN"),
        ("def f(t) ≔ if t > 0 then f(t + 1) else 0", [1], "t starts at 1"),
        ("def f(x) ≔ f(x + 1)", [0], "never returns"),
        ("def f(v) ≔ if sum(v) = 0 then 0 else f(sum(v))", [[1]], "changes v from a vector of length 1 to a scalar"),
        ("def f(r) ≔ if r.a then 0 else f({ b ≔ 1 })", [{"a": 0}], "changes r from a record {a} to a record {b}"),
        ("def _g(h, k) ≔ if k then h(k) else _g(exp, k)\ndef f(k) ≔ _g(ln, k)", [1], "changes h"),
        ("def _call(g, x) ≔ g(x)\ndef f(x) ≔ _call(f, x)", [1], "f → _call → f"),
        ("def f(x) ≔ if x then [1] else 2", [1], "a vector of length 1 in one and a scalar in the other"),
        ("def f(v) ≔ if v then 1 else 2", [[1]], "select"),
    ],
)
def test_mistake(loads, source, args, words):
    assert words in refusal(loads(source).f, *args)


def test_recursion_has_a_depth_limit(loads, monkeypatch):
    monkeypatch.setattr("hilbert.limits.RECURSION_DEPTH", 5000)
    depth = loads("def depth(n) ≔ if n = 0 then 0 else 1 + depth(n − 1)").depth
    assert depth(4999) == 4999
    assert "depth calls itself more than 5,000 deep" in refusal(depth, 5000)


def test_a_counter_that_can_arrive_is_left_alone(loads):
    module = loads("""
        def halves(k, n) ≔ if k = 0 then n else halves(k − 0.5, n + 1)
        def either(k, n) ≔ if k = 0 then n else if n = 4 then −n else either(k − 1, n + 1)
        def past(t) ≔ if t ≥ 0 then t else past(t − 1)
    """)
    assert (module.halves(2.5, 0), module.either(2.5, 0), module.past(3)) == (5, -4, 3)


def test_passed_definitions_may_nest(loads):
    module = loads("""
        def twice(g, x) ≔ g(g(x))
        def double(x) ≔ 2 · x
        def quadruple(x) ≔ twice(double, x)
        fn f(x) ↦ twice(quadruple, x) + twice(sqrt, 81)
    """)
    assert (module.f(1), module.twice(module.double, 5)) == (19, 20)


@pytest.mark.parametrize("n", [3, 1000])
def test_put_never_touches_a_value_that_is_still_needed(loads, n):
    module = loads("""
        def swap(v, i, j) ≔ put(put(v, i, v[j]), j, v[i])
        def shift(t, m) ≔ if t ≥ rows(m) then m else shift(t + 1, put(m, t, m[t − 1]))
        def pair(k, a, b) ≔ if k = 0 then a − b else pair(k − 1, put(b, 0, a[0] + 1), a)
        def older(k, v, old) ≔ if k = 0 then old else older(k − 1, put(v, 0, k), v)
        def fresh(k, v, s) ≔ if k = 0 then s else fresh(k − 1, v, s + sum(put(2 · v, k, 0)))
        def row(m) ≔ let first ≔ m[0], changed ≔ put(m + 0, 0, 9) in first + changed[0]
        def listed(x) ≔ put([1, 2], 0, x + [1, 2][0])
        def renamed(m) ≔ put(indices(m[0]), 0, 9)
        def both(v) ≔ let w ≔ put(v, 0, 5) in put(indices(w), 0, 7) + w
    """)
    v, m = np.arange(n) + 1.0, np.arange(2.0 * n).reshape(n, 2)
    assert_close(module.swap(v, 0, 2)[:3], [3, 2, 1])
    assert_close(module.shift(1, m), np.tile([0, 1], (n, 1)))
    assert_close(module.pair(3, v, v), np.eye(n)[0])
    assert_close(module.older(2, v, v), np.r_[2, v[1:]])
    assert_close([module.listed(5), module.listed(5)], [[6, 2], [6, 2]])
    assert_close([module.renamed(m), m[0]], [[9, 1], [0, 1]])
    assert_close(module.both(v), np.r_[12, 2 * v[1:]])
    assert module.fresh(2, v, 0) == 4 * v.sum() - 10
    assert_close(module.row(m), [9, 10])
    assert_close([v, m[:, 0]], [np.arange(n) + 1, 2 * np.arange(n)])


def test_what_can_fail_stays_in_its_branch_and_its_loop(loads):
    f = loads("""
        def f(k, v, i, flag, s) ≔
          if k = 0 then s else f(k − 1, v, i, flag, s + (if flag then v[i] + sum(zeros(i)) else 1))
    """).f
    assert (f(0, [1], -5, 1, 7), f(2, [1], -5, 0, 7)) == (7, 9)
    assert "i is -5, but v has 1 entry" in refusal(f, 2, [1], -5, 1, 7)


def test_shapes_are_checked_before_the_work(loads):
    module = loads("""
        def spin(x) ≔ if sin(x) > 2 then x else spin(x + 1)
        fn f(a, b) ↦ spin(0) + sum(a + b)
        fn g(a, b) ↦ if count(a) = count(b) then a + b else a
    """)
    assert "a is a vector of length 2 and b is a vector of length 3" in refusal(module.f, [1, 2], [1, 2, 3])
    assert_close(module.g([1, 2], [1, 2, 3]), [1, 2])


def test_require_names_the_callers_argument_and_the_place(loads):
    module = loads("""
        def _ordered(low, high) ≔ require low < high else "out of order" in 1
        def _unit(m) ≔ let total ≔ einsum("ij->i", m) in require total = 1 else "not 1" in 1
        def _each(t, m) ≔ if t ≥ rows(m) then 0 else require m[t] ≥ 0 else "row {t}" in _each(t + 1, m)
        fn spans(entry, exit) ↦ let unused ≔ _ordered(entry, exit) in 0
        fn chain(model) ↦ _unit(model.tr)
        fn walk(m) ↦ _each(0, m)
    """)
    late = np.r_[np.zeros(37), 5, 6]
    assert refusal(module.spans, late, 4) == "out of order (at position 37, where entry is 5 and exit is 4)"
    assert refusal(module.spans, [[0, np.nan]], 1).startswith("out of order (at row 0, column 1, where entry is NaN")
    assert refusal(module.chain, {"tr": [[1, 0], [1, 1]]}) == "not 1 (at position 1 of model.tr, where total is 2)"
    assert refusal(module.walk, [[1, 1], [1, -1]]).startswith("row 1 (at position 1 of m")
    with pytest.raises(
        hilbert.DomainError, match=r"(?s)<text>:2:\d+ in _ordered.*\^.*called from <text>:5:\d+ in spans"
    ):
        module.spans(1, 0)


def test_require_shows_only_values_that_stand_at_that_position(loads):
    module = loads("""
        fn picked(x, p) ↦ require x[p] > 0 else "low" in 1
        fn matrix(x) ↦ require rank(x) = 2 else "need a matrix" in x[0, 1]
    """)
    assert refusal(module.picked, [5, -1, 3], [1, 0, 2]) == "low (at position 0 of x and p)"
    assert refusal(module.matrix, [1, 2]) == "need a matrix"


def test_sequences_come_as_lists_a_matrix_or_a_sound_record(loads):
    f = loads("fn f(data: [N, *]) ↦ concatenate(data.values, data.lengths)").f
    assert_close([f([[1], [2, 3, 4]]), f(np.array([[1, 2], [3, 4]]))], [[1, 2, 3, 4, 1, 3], [1, 2, 3, 4, 2, 2]])
    assert all("add up" in refusal(f, {"values": [1, 2], "lengths": lengths}) for lengths in ([5], [-1, 3]))


def test_names_and_messages_stay_data(loads):
    text = "'); import os #\\\" {0} {} {x!r} {x.__class__} %s \\n \\00"
    module = loads(f'fn exec(x, import, self, memo) ↦ require x else "{text}" in {{ class ≔ import, count ≔ self }}')
    assert refusal(module.exec, 0, 1, 2, 3) == text.replace('\\"', '"')
    assert module.exec(1, import_=2, self=3, memo=4)._asdict() == {"class_": 2, "count": 3}


def test_nested_recursions_lower_their_innermost_body_once():
    """Two passes for each of 20 levels would be far past the limit on repeated expressions."""
    level = "def f{0}(n) ≔ if n ≤ 1 then f{1}(n) else 1 + f{0}(n − 1)\n"
    source = "".join(level.format(k, k + 1) for k in range(20)) + "def f20(n) ≔ 10 · n"
    assert hilbert.loads(source, engine="numpy").f0(3) == 12
