"""Loops that count, append, slice and read columns: their values, and that the quick way was taken."""

import itertools
import random

import numpy as np
import pytest
import scipy.signal
from helpers import assert_close, in_loops, loops_of, operations, refusal

import hilbert
from hilbert.analysis.loops import independent_range
from hilbert.runtime.native.rereads import rereads

pytestmark = pytest.mark.optimized


def as_written(source):
    """The same function without the optional passes, to show that what they remove was there."""
    return hilbert.loads(source, engine="numpy", optimize=False).f


X = np.random.default_rng(0).random(40)
COUNTING = {
    "up": ("fn f(x, i ≔ 0, s ≔ 0) ↦ if i ≥ count(x) then s else f(x, i + 1, s + x[i])", X.sum()),
    "to a goal": ("fn f(x: [n], i ≔ 0, s ≔ 0) ↦ if i = n then s else f(x, i + 1, s + x[i])", X.sum()),
    "down": ("fn f(x: [n], i ≔ n, s ≔ 0) ↦ if i ≠ 0 then f(x, i − 1, s + x[i − 1]) else s", X.sum()),
    "in pairs": ("fn f(x: [n], i ≔ 0, s ≔ 0) ↦ if 2 · i + 1 < n then f(x, i + 1, s + x[2 · i]) else s", X[::2].sum()),
    "two counters": (
        """fn f(x: [n], i ≔ 0, j ≔ 0, s ≔ 0) ↦ if i ≥ n then s
           else if j > i then f(x, i + 1, 0, s) else f(x, i, j + 1, s + x[i] · x[i − j])""",
        np.tril(np.outer(X, X)).sum(),
    ),
    "nested": (
        """def g(x, i, j, s) ≔ if j = i then s else g(x, i, j + 1, s + x[j])
           fn f(x: [n], i ≔ 0, s ≔ 0) ↦ if i ≥ n then s else f(x, i + 1, g(x, i, 0, s))""",
        X.cumsum()[:-1].sum(),
    ),
    "windows": (
        "fn f(x: [n], t ≔ 9, s ≔ 0) ↦ if t ≥ n then s else f(x, t + 1, s + sum(x[t − 1 − range(9)] · range(9)))",
        np.convolve(X[:-1], np.arange(9), "valid").sum(),
    ),
    "bisection": (
        """fn f(x: [n], low ≔ 0, high ≔ n) ↦ if low ≥ high then low else let mid ≔ floor((low + high) / 2)
           in if cumsum(x)[mid] < 7 then f(x, mid + 1, high) else f(x, low, mid)""",
        np.searchsorted(X.cumsum(), 7),
    ),
}


@pytest.mark.parametrize("name", COUNTING)
def test_counting_proves_its_checks(loads, name):
    source, expected = COUNTING[name]
    f = loads(source).f
    assert_close(f(X), expected)
    assert "isIndex" in in_loops(as_written(source), X) - in_loops(f, X)


@pytest.mark.parametrize("seed", range(4))
def test_a_check_is_dropped_only_if_it_cannot_fail(seed):
    choose, x = random.Random(seed).choice, np.arange(1.0, 7)
    for _ in range(25):
        term = ["i", "j", "i − 1", "j + 1", "n − i", "i + j", "i − j", "n − 1 − j", "2 · j", "min(i, j)", "max(i, 2)"]
        term += ["floor((i + j) / 2)", "floor((j − 2) / 3)", "abs(i − j)"]
        test = [f"{choose(term)} {choose('<≤=≠>≥')} {choose([*term, 'n', '0', 'n − 1'])}" for _ in range(3)]
        run = f"{choose(term)} {choose('+−')} range({choose('23j')})"
        grid = f"{choose(term)} {choose('+−')} a {choose('+−')} b] for a in range({choose('23')}), b in range(2)"
        read = choose([f"x[{choose(term)}]", f"sum(x[{run}])", f"sum(x[{grid})"])
        source = f"""fn f(x: [n], i ≔ {choose("01n")}, j ≔ {choose("01")}, s ≔ 0, turns ≔ 0) ↦
            if turns > 20 ∨ {test[0]} then s
            else if {test[1]} {choose("∧∨")} ¬({test[2]}) then f(x, i {choose("+−")} 1, {choose("01ji")}, s, turns + 1)
            else f(x, i, j + {choose("12")}, s + {read}, turns + 1)"""
        outcomes = []
        for optimize in (False, True):
            try:
                outcomes.append(hilbert.loads(source, engine="numpy", optimize=optimize).f(x))
            except hilbert.DomainError as error:
                outcomes.append(error.message)
        assert outcomes[0] == outcomes[1], source


def test_a_counter_from_python_may_be_fractional(loads):
    f = loads("fn f(x, i, s) ↦ if i ≥ count(x) then s else f(x, i + 1, s + (if s < 0 then i else x[i]))").f
    assert [f([1, 2, 4], 1, 0), f([1, 2, 4], 0.5, -10), f([1, 2, 4], 0, 0)] == [6, -5.5, 7]
    assert "i is 0.5, but an index into x must be a whole number" in refusal(f, [1, 2, 4], 0.5, 0)


def test_a_value_that_outgrows_the_integers_is_a_float(loads):
    f = loads("fn f(k ≔ 0, a ≔ 1, b ≔ 1, c ≔ 1) ↦ if k = 99 then [b, c] else f(k + 1, b, a + b, 3 · c)").f
    assert_close(f(), [5.731478440138171e20, 3.0**99], rtol=1e-14)


def test_floor_of_a_negative_quotient(loads):
    f = loads("fn f(k ≔ −7, s ≔ 0) ↦ if k > 7 then s else f(k + 1, s · 2 + floor(k / 3) + floor(k / 4) / 8)").f
    assert f() == sum((k // 3 + (k // 4) / 8) * 2 ** (7 - k) for k in range(-7, 8))


STEPS = {
    "push": ("concatenate(q, [x[i]])", lambda q, v: [*q, v]),
    "push in front": ("concatenate([x[i], 1], q)", lambda q, v: [v, 1, *q]),
    "queue": ("concatenate(slice(q, 1, count(q)), [q[0], x[i]])", lambda q, v: [*q[1:], q[0], v]),
    "stack": (
        "if x[i] < 0.3 ∧ count(q) > 1 then slice(q, 0, count(q) − 1) else concatenate(q, [x[i] + q[count(q) − 1]])",
        lambda q, v: q[:-1] if v < 0.3 and len(q) > 1 else [*q, v + q[-1]],
    ),
    "both ends": (
        "if x[i] < 0.5 then concatenate([x[i]], q) else put(concatenate(q, slice(q, 0, 2)), 0, x[i])",
        lambda q, v: [v, *q] if v < 0.5 else [v, *q[1:], *q[:2]],
    ),
    "reset": ("if x[i] < 0.002 then [7, 8] else concatenate(q, [x[i]])", lambda q, v: [7, 8] if v < 0.002 else [*q, v]),
    "reset first": (
        "concatenate(if x[i] < 0.002 then zeros(0) else q, [x[i]])",
        lambda q, v: [v] if v < 0.002 else [*q, v],
    ),
    "in an inner loop": ("_more(q, 2, x[i])", lambda q, v: [*q, 2 * v, v]),
    "then swapped": ("_swap(concatenate(q, [x[i]]), 0)", lambda q, v: [v, *q[1:], q[0]]),
}
HELPERS = """
def _more(q, k, v) ≔ if k = 0 then q else _more(concatenate(q, [k · v]), k − 1, v)
def _swap(q: [n], k) ≔ if k = 1 then q else _swap(put(put(q, 0, q[n − 1]), n − 1, q[0]), k + 1)
"""


@pytest.mark.parametrize("name", STEPS)
def test_rows_are_added_in_place(loads, name):
    step, model = STEPS[name]
    f = loads(f"{HELPERS} fn f(x, q, i ≔ 0) ↦ if i = count(x) then q else f(x, {step}, i + 1)").f
    x, start = np.random.default_rng(1).random(1500), np.array([1.0, 2.0])
    expected = list(start)
    for v in x:
        expected = model(expected, v)
    assert f(x, start).tolist() == expected and start.tolist() == [1, 2]
    assert "append" in in_loops(f, x, start) and "in native code" not in f.explain(x, start)
    assert name in ("both ends", "reset") or "copy" not in in_loops(f, x, start)


def test_an_old_list_is_unharmed_by_appending(loads):
    f = loads("""fn f(k, q ≔ [1], old ≔ [0]) ↦ if k = 0 then concatenate(q, old)
        else f(k − 1, concatenate(slice(q, 0, count(q) − (k = 2)), [k]), q)""").f
    assert f(4).tolist() == [1, 4, 2, 1, 1, 4, 2]


@pytest.mark.parametrize("n", [3, 70, 5000])
def test_tensors_that_shrink_shift_and_trade_places(loads, n):
    f = loads("""fn f(a, b, k) ↦ if k = 0 then concatenate(a, b)
        else if k = 3 then f(slice(a, 1, count(a)), slice(b, 0, count(b) − 1), k − 1)
        else f(b, if k = 2 then a else reversed(a) + b, k − 1)""").f
    a, b = start = np.random.default_rng(n).random((2, n))
    for k in range(6, 0, -1):
        a, b = (a[1:], b[:-1]) if k == 3 else (b, a if k == 2 else a[::-1] + b)
    assert f(*start, 6).tolist() == [*a, *b]


def test_a_window_that_slides_is_not_made_anew(loads):
    f = loads("""fn f(x, past: [p], i ≔ 0) ↦
        if i = count(x) then past else f(x, concatenate([x[i] + sum(past)], slice(past, 0, p − 1)), i + 1)""").f
    assert f([1, 1, 1], [1, 2]).tolist() == [11, 6]
    assert "appended to in place" in f.explain([1, 1, 1], [1, 2])


@pytest.mark.parametrize(
    ("turn", "is_copied"),
    [
        ("f(put(m, i, 2 · m[i − 1] + reversed(m[i])), i + 1, s + sum(m[i]))", False),
        (
            "let old ≔ m[i], new ≔ put(m, i, 2 · m[i − 1] + reversed(old)) in f(new, i + 1, s + sum(old + 0 · new[0]))",
            True,
        ),
    ],
)
def test_a_row_is_a_view_until_its_table_is_written(loads, turn, is_copied):
    f = loads(f"fn f(m, i ≔ 1, s ≔ 0) ↦ if i = rows(m) then m + s else {turn}").f
    start = np.random.default_rng(0).random((4, 70))
    m = start.copy()
    for i in range(1, 4):
        m[i] = 2 * m[i - 1] + m[i, ::-1]
    assert_close(f(start), m + start[1:].sum())
    assert ("copy" in in_loops(f, start)) == is_copied


@pytest.mark.parametrize("shape", [(5, 3), (45, 19)])
def test_columns_come_from_a_transposed_copy(loads, shape):
    f = loads("""def g(m, j, s) ≔ if j < 0 then s else g(m, j − 2, s / 2 + m[:, j])
        fn f(m, k ≔ 3, s ≔ 0) ↦ if k = 0 then s else f(m, k − 1, g(m · k, columns(m) − 1, s + zeros(rows(m))))""").f
    m, s = np.random.default_rng(0).random(shape), 0
    for k in (3, 2, 1):
        for column in m.T[::-2]:
            s = s / 2 + k * column
    assert_close(f(m), s)
    assert "column" in in_loops(f, m)


def test_a_recursion_shares_one_copy_of_the_columns(loads):
    f = loads("fn f(m, j) ↦ if j = 0 then m[:, j] else f(m, j − 1) / 2 + m[:, j]").f
    m = np.random.default_rng(0).random((50, 20))
    assert_close(f(m, 19), m @ 0.5 ** np.arange(20)[::-1])
    assert "columns hoisted out of f" in f.explain(m, 19)


def test_a_row_read_in_one_kernel_is_safe_from_a_put_in_the_next(loads):
    f = loads("""def g(k) ≔ if k ≥ 3 then k else g(k + 1)
        fn f(m, k) ↦ let t ≔ put(m, 1, 5), row ≔ t[0], doubled ≔ row · g(k), u ≔ put(t, 0, 7)
        in sum(u) + sum(doubled · u[1])""").f
    assert f(np.ones((2, 100)), 0) == 1200 + 1500


def test_the_entry_just_written_is_carried(loads):
    f = loads("""fn f(x: [n], i ≔ 1, j ≔ 1, D ≔ zeros(n, n) + 1) ↦ if i = n then D else if j = n then f(x, i + 1, 1, D)
        else f(x, i, j + 1, put(D, i, j, max(D[i − 1, j], x[j] · x[i], D[i, j − 1] + x[j])))""").f
    x, table = np.array([1, 2, -3, 0.5, np.nan, 4]), np.ones((6, 6))
    for i, j in np.ndindex(5, 5):
        table[i + 1, j + 1] = np.max([table[i, j + 1], x[i + 1] * x[j + 1], table[i + 1, j] + x[j + 1]])
    assert_close(f(x), table)
    (body,) = loops_of(f, x)[0].blocks
    (read,) = rereads(body.params[-1], body)
    assert read.args[1] is body.params[0]


@pytest.mark.parametrize("step", ["i + 1", "mod(3 · i + 1, 9)"])
def test_the_entry_just_written_may_be_overwritten_or_far_away(step):
    source = f"""fn f(h, t ≔ 0, i ≔ 0) ↦ if t = 9 then h else let new ≔ put(h, i + 1, h[i] · 2 + t)
        in f(if t = 3 then put(new, range(90), range(90)) else if t = 5 then new + 1 else new, t + 1, {step})"""
    h = np.linspace(1, 2, 90)
    assert hilbert.loads(source, engine="native").f(h).tolist() == as_written(source)(h).tolist()


@pytest.mark.parametrize("condition", ["k < a", "k ≤ a", "a < k", "a ≤ k < b", "k > a ∧ k ≥ b ∧ k ≤ 4"])
def test_a_filter_on_the_position_is_a_run(loads, condition):
    source = f"fn f(x, a, b) ↦ let kept ≔ [x[k] for k if {condition}] in concatenate(kept, [sum(kept)])"
    f, plain, x = loads(source).f, as_written(source), 2.0 ** np.arange(6)
    for a, b in itertools.product([-np.inf, -1.5, 0, 2, 2.5, 6, 1e300, np.nan], repeat=2):
        assert f(x, a, b).tolist() == plain(x, a, b).tolist()
    assert "nonzero" in operations(plain, x, 0, 0) - operations(f, x, 0, 0)


def test_counting_makes_no_list(loads):
    f = loads(source := "fn f(x) ↦ count(k for k if x[k])").f
    assert f([0, 2, np.nan, -1]) == 2 and "nonzero" in operations(as_written(source), X) - operations(f, X)


@pytest.mark.parametrize("condition", ["t − 1 − k ≥ 0", "t − k − 1 ≥ 0", "0 < t − k", "2 + k < t + 2"])
def test_a_short_sum_over_the_entries_just_written(loads, condition):
    f = loads(source := f"fn f(x, w) ↦ let e[t] ≔ x[t] − sum(w[k] · e[t − 1 − k] for k if {condition}) in e").f
    w = [0.5, -0.25, 0.125]
    assert_close(f(np.tile(X, 3), w), scipy.signal.lfilter([1], [1, *w], np.tile(X, 3)))
    assert "nonzero" in operations(as_written(source), X, w) - operations(f, X, w)


def test_neighbours_at_a_shift_from_the_data(loads):
    inside = "0 ≤ i − s[0] < n ∧ floor(s[0]) = s[0]"
    f = loads(f"fn f(x: [n], s) ↦ [if {inside} then x[i − s[0]] else −1 for i in range(n)]").f
    for shift in (0, 3, -11, 0.5, 100, np.nan):
        expected = [X[int(i - shift)] if i - shift in range(len(X)) else -1 for i in range(len(X))]
        assert f(X, [shift]).tolist() == expected


def test_the_last_row_of_a_table_of_any_length_needs_no_table(loads):
    table = "fn f(x, n) ↦ let u[t in range(n + 1)] ≔ if t = 0 then x else u[t − 1] / 2 in u"
    f = loads(f"{table}[n]").f
    assert f([8, 4], 2).tolist() == [2, 1] and "put" in operations(loads(table).f, X, 2) - operations(f, X, 2)


def test_a_counter_with_an_offset_from_the_data(loads):
    f = loads("fn f(x, w, i ≔ 2, s ≔ 0) ↦ if i ≥ count(x) then s else f(x, w, i + 1, s + x[i − w[0]])").f
    assert [f([1, 2, 4, 8], [w]) for w in (2, 0, 1e-20, 1)] == [3, 12, 12, 6]
    for w, words in (
        (0.5, "whole number"),
        (np.nan, "whole number"),
        (3, "is -1"),
        (-1, "is 4"),
        (-(2.0**63), "has 4"),
    ):
        assert words in refusal(f, [1, 2, 4, 8], [w]).replace("−", "-")


def test_arguments_that_step_together_read_their_old_values(loads):
    f = loads("fn f(u, v, k) ↦ if k = 0 then [u, v] else f(u[1:] + v[:count(v) − 1], v[1:] − u[1:], k − 1)").f
    u, v = start = np.random.default_rng(0).random((2, 45))
    for _ in range(6):
        u, v = u[1:] + v[:-1], v[1:] - u[1:]
    assert f(*start, 6).tolist() == [u.tolist(), v.tolist()]


@pytest.mark.parametrize(
    ("step", "stop", "expected"),
    [
        ("put(h, t, x[t])", "t ≥ n", X),
        ("put(h, t, x[t])", "t = n", X),
        ("put(h, t, x[t])", "t ≥ n − 1", np.r_[X[:-1], 0]),
        ("if x[t] > 0.5 then put(h, t, 1) else h", "t ≥ n", X > 0.5),
        ("put(h, t, h[t] + x[t])", "t ≥ n", X),
        ("put(h, t, sum(h) + 1)", "t ≥ n", 2.0 ** np.arange(40)),
        ("put(h, floor(t / 2), 1)", "t ≥ n", np.arange(40) < 20),
    ],
)
def test_a_table_holds_zeros_until_its_rows_are_put(loads, step, stop, expected):
    f = loads(f"fn f(x: [n]) ↦ let go(t, h) ≔ if {stop} then h else go(t + 1, {step}) in go(0, zeros(n))").f
    assert_close(f(X), expected)


def test_the_way_forward_of_a_gradient_is_shared_among_threads(loads):
    f = loads("fn f(μ, y) ↦ ∂ sum(logSumExp(−(y[i] − μ[k])² / 2 for k) for i) / ∂ μ").f
    means = np.linspace(0, 1, 20)
    shares = np.exp(-((X[:, None] - means) ** 2) / 2)
    assert_close(f(means, X), ((X[:, None] - means) * shares / shares.sum(1, keepdims=True)).sum(0))
    assert independent_range(loops_of(f, means, X)[0])


@pytest.mark.parametrize("length", [1, 2, 3, 8, 9, 16, 63, 64, 65])
def test_the_first_largest_of_a_short_row(loads, length):
    rows = np.random.default_rng(length).choice(
        [-np.inf, 0, 1, 2, np.nan], (60, length), p=[0.6, 0.3, 0.05, 0.04, 0.01]
    )
    f = loads("fn f(m) ↦ let h[t] ≔ argmax(m[t]) + (if t = 0 then 0 else 0 · h[t − 1]) in h").f
    assert list(f(rows)) == list(rows.argmax(1))
