"""Comprehensions, tables, local definitions and the small forms."""

import itertools
import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, in_loops, loop_names, loops_of, operations, refusal

import hilbert

HEAD = "open Prelude.Statistics  fn f(x, y, m) ↦ "
GIVEN = [3, 1, 4, 2], [5, 7], [[1, 0, 2], [0, 3, 1]]

MEANINGS = {
    "[x[i] · y[j] for j, i]": [[15, 5, 20, 10], [21, 7, 28, 14]],
    "[m[i][j] + y[i] for i, j]": [[6, 5, 7], [7, 10, 8]],
    "[sum(row) for row in m]": [3, 4],
    "let h[t in range(3)] ≔ 1 + sum(r.a for r in [{ a ≔ h[s] } for s in range(t)]) in h": [1, 2, 4],
    "let h[t in range(3)] ≔ 1 + sum(r[0] for r in [[h[s], 0] for s in range(t)]) in h": [1, 2, 4],
    "[a + b for a in y, b in [0, 10]]": [[5, 15], [7, 17]],
    "[x[i] for i in range(1, 3)]": [1, 4],
    "[x[i + 1] − x[i] for i if i < 3]": [-2, 3, -2],
    "[[i, j] for i in range(3), j in range(i + 1, 3)]": [[0, 1], [0, 2], [1, 2]],
    "[e for row in m, e in row if e > 0]": [1, 2, 3, 1],
    "[count(j for j if x[j] < x[i]) for i]": [2, 0, 3, 1],
    "[minimum(x[j] for j in range(i)) for i in range(3)]": [np.inf, 3, 1],
    "[mean(x[i : i + 2]) for i in range(3)]": [2, 2.5, 3],
    "mean(x[i] > x[j] for i, j if i < j)": 0.5,
    "count(x[i] + y[j] for i, j)": 4,
    "mean(x[i] + y[j] for i, j)": 8.5,
    "median(x[i] − x[j] for i, j if i < j)": 0,
    "sum(1 / (e − 1) for e in x if e ≠ 1)": 1 / 2 + 1 / 3 + 1,
    "[sum(if i < 2 then j else 1 for j in range(i)) for i in range(4)]": [0, 0, 2, 3],
    "[(if e < 3 then sum(range(e)) else 0) + sum(range(e)) for e in x]": [3, 0, 6, 2],
    "[if e < 9 then sum(range(e)) else 0 for e in [3, 1e15]]": [3, 0],
    "[(if y[0] > 0 then sum(range(e)) else 0) + sum(range(e)) for e in x]": [6, 0, 12, 2],
    "let h[t] ≔ m[t] + [sum(h[s, j] for s in range(t)) for j in range(3)] in h": [[1, 0, 2], [1, 3, 3]],
    "let h[i, j] ≔ m[i][j] + (if j = 0 then 0 else h[i][j − 1]) in h": [[1, 1, 3], [0, 3, 4]],
    "sum(x[9] for i in range(0))": 0,
    "sum(sum(range(count(y) − 3)) for e in x if e > 9)": 0,
    "[sort(row)[which(sort(row))] for row in m]": [[1, 2], [1, 3]],
    "[{ low ≔ minimum(row), all ≔ row } for row in m][1].all": [0, 3, 1],
    "[r.a · r.b for r in { a ≔ y, b ≔ m[:, 2] }]": [10, 7],
    "[if rank(y) = 2 then y[i, 0] else x[i] for i]": [3, 1, 4, 2],
    "let s[t] ≔ x[t] + (if t < 2 then 0 else s[t − 2]) in s": [3, 1, 7, 3],
    "let s[t in reversed(positions(x))] ≔ max(x[t], if t = 3 then 0 else s[t + 1]) in s": [4, 4, 4, 2],
    "let s[t in argsort(x)] ≔ 1 + sum(s[j] for j if x[j] < x[t]) in s": [4, 1, 8, 2],
    "let s[t in range(5)] ≔ 1 + sum(s[:t]) in s": [1, 2, 4, 8, 16],
    "let C[n in range(5), k in range(3)] ≔ if k = 0 then 1 else sum(C[j, k − 1] for j in range(n)) in C[4]": [1, 4, 6],
    "let h[t in range(3)] ≔ if t = 0 then y else [sum(m[i, :2] · h[t − 1]) for i] in h": [[5, 7], [5, 21], [5, 63]],
    "let h[t in range(2)] ≔ if t = 0 then x[which(x > 2)] else [2 · h[t − 1, i] for i] in h": [[3, 4], [6, 8]],
    "let h[i, j] ≔ m[i, j] + (if j = 0 then 0 else h[i, j − 1]) in h": [[1, 1, 3], [0, 3, 4]],
    "let last(s, t) ≔ if t = 0 then 0 else s[t − 1], s[t] ≔ x[t] + last(s, t) in s[3]": 10,
    "let s[t in range(3)] ≔ if t = 0 then { a ≔ 0, b ≔ y } else { b ≔ s[t − 1].b², a ≔ s[t − 1].b[0] } in s.a": [
        0,
        5,
        25,
    ],
    "let gcd(a, b) ≔ if b = 0 then a else gcd(b, mod(a, b)) in [gcd(e, 6) for e in x]": [3, 1, 2, 2],
    "let adding(a) ≔ b ↦ a + b in adding(1)(y)": [6, 8],
    "let scaled(v: [n], by ≔ n) ≔ by · v in scaled(y)": [10, 14],
    "let [first, second] ≔ m, { b } ≔ { a ≔ 1, b ≔ second } in first + b": [1, 3, 3],
    "{ { x, y } with y ≔ 0 }.y": 0,
    "m[:, 1:]": [[0, 2], [3, 1]],
    "m[[1, 0], :2]": [[0, 3], [1, 0]],
    "x[4:]": np.zeros(0),
    "y @ m @ x[:3]": 104,
    "max(x, 2, reversed(x))": [3, 4, 4, 3],
    "put(x, [1, 3, 1], [7, 8, 9])": [3, 9, 4, 8],
    "put(m, [0, 1], [2, 0], y)": [[1, 0, 5], [7, 3, 1]],
    "put(m, [1], 0)": [[1, 0, 2], [0, 0, 0]],
    "let g(a, w?: [n]) ≔ if given(w) then n else a, h(w?) ≔ g(9, w) in [h(), h(y)]": [9, 2],
    "let g(w ≔ 6) ≔ w, h(w?) ≔ g({ w }.w) in [h(), h(1)]": [6, 1],
    "[given({ x }.x), given({ x }.y), given(x.y.z)]": [1, 0, 0],
}


@pytest.mark.parametrize("formula", MEANINGS)
def test_meaning(engine, formula):
    assert_close(hilbert.loads(HEAD + formula, engine=engine).f(*GIVEN), MEANINGS[formula])


@pytest.mark.parametrize("formula", MEANINGS)
def test_meaning_entry_by_entry(formula):
    assert_close(hilbert.loads(HEAD + formula, engine="numpy", optimize=False).f(*GIVEN), MEANINGS[formula])


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("[x[i] + m[0, i] for i]", "i needs one range, but x has length 4 and axis 1 of m has length 3"),
        ("[x[i − 1] for i]", "i has no range"),
        ("[x[i] − x[i + 1] for i]", "the index is 4, but x has 4 entries, numbered from 0 (where i is 3)"),
        ("[x[i] for i in range(2) for j in x]", "a comprehension has one for"),
        ("sum(x[i] for i if x[i] > 0 if i > 1)", "join its conditions with ∧"),
        ("[e for e in x if e > 0 else 0]", "write if … then … else … before the for"),
        ("min(1, e for e in x)", "put this comprehension in [ ]"),
        ("(a ↦ a) + 1", "this is a definition without a name"),
        ("mean(0 / e for e in m[0])", "at position 1, where the comprehension is NaN"),
        ("let s[t in range(2)] ≔ { a ≔ if t = 0 then 1 else s.a[t − 1] } in s", "as in s[t − 1].a"),
        ("quantile(e for e in x, 0.5)", "a comprehension needs its [ ]"),
        ("[e for e in 3]", "write e in range("),
        ("[x[:i] for i in range(1, 3)]", "the first is a vector of length 1 and another a vector of length 2"),
        ("[x[i] for i if x > 0]", "the if of a comprehension takes a scalar"),
        (
            '[require e < 4 else "big" in require e > 1 else "small" in e for e in x]',
            "small (where e is the entry of x at position 1)",
        ),
        ('[sum(require m[i, j] < 3 else "big" in 1 for j) for i]', "big (where i is 1 and j is 1)"),
        ('[require x[i] < 4 else "big" in 1 for i if i > 0]', "big (where i is 2)"),
        ("mean(0 / m[i, j] for i, j)", "a value is missing"),
        ("mean(x[i] for i, j in y if j > 9)", "a mean needs at least one value"),
        ("require [x[i] > 1 for i] in 1", "this requirement does not hold (at position 1"),
        ("let s[t in range(3)] ≔ s[t] in s", "s[0] reads s[0], which is not filled yet"),
        ("let s[i, j] ≔ if j = 2 then m[i, j] else s[i, j + 1] in s", "s[0, 0] reads s[0, 1], which is not filled yet"),
        ("let s[t] ≔ x[t] + s[t − 1] in s", "the index is -1, but s has 4 entries"),
        ("let s[t] ≔ x[t] + sum(s) in s", "is a table that is still being filled"),
        ("let s[t in range(1, 3)] ≔ t in s", "it must run over each of 0 to 1 once"),
        ("let s[i in range(3), j in range(i)] ≔ 1 in s", "a table is rectangular"),
        ("let s[t in range(3)] ≔ if t = 0 then x else s[t − 1][1:] in s", "entries must have one shape"),
        ("let g(n) ≔ sum(g(k) for k in range(n)) in g(2)", "g cannot call itself from inside a comprehension"),
        ("(if x[0] > 0 then a ↦ a else a ↦ −a)(1)", "cannot choose between definitions"),
        ("let g(k) ≔ if k = 0 then a ↦ a + k else g(k − 1) in g(2)(1)", "cannot leave the run-time if, loop"),
        ("[a ↦ a + e for e in x]", "cannot leave"),
        ("let [a, b] ≔ x in a", "[a, b] takes 2 rows, but x is a vector of length 4"),
        ("let { z } ≔ { x } in z", "has no field z"),
        ("{ { x } with z ≔ 1 }", "has no field z"),
        ("x[3:2]", "0 ≤ start ≤ stop ≤ 4, but is 3:2"),
        ("x[0.5:]", "needs whole numbers"),
        ("m @ y", "m is a 2×3 matrix and y is a vector of length 2"),
        ("put(x, [0, 1], [1, 2, 3])", "put replaces rows of x, which make a vector of length 2"),
        ("let g(w?) ≔ w + 1 in g()", "w is not given"),
    ],
)
@pytest.mark.parametrize("optimize", [False, True])
def test_mistakes(formula, words, optimize):
    assert words in refusal(lambda: hilbert.loads(HEAD + formula, engine="numpy", optimize=optimize).f(*GIVEN))


def test_sequences_are_read_one_at_a_time(loads):
    module = loads(
        "fn f(data: [N, *]) ↦ { sums ≔ [sum(y) for y in data], ends ≔ [data[k][0] for k if count(data[k])] }"
    )
    sums, ends = module.f([[1, 2], [], [4, 5, 6]])
    assert (sums.tolist(), ends.tolist()) == ([3, 0, 15], [1, 4])


def test_a_size_that_all_entries_share_needs_no_first_entry(loads):
    f = loads(
        "fn f(n, rows) ↦ [let go(v) ≔ if sum(v) > r then v else go(v + 1) in go(zeros(n)) for r in range(rows)]"
    ).f
    assert_close(f(2, 3), [[1, 1], [1, 1], [2, 2]])
    assert loop_names(f, 2, 3).count("go") == 1
    assert f(-1, 0).shape == (0, 0) and "n must be a whole number" in refusal(f, -1, 1)


def test_positions_stay_integers_and_columns_keep_their_names():
    f = hilbert.loads('fn f(x) ↦ { top ≔ [require x[0, a] > 0 else "low" in argmax(x[:, a]) for a] }').f
    table = pd.DataFrame({"age": [1, 5, 2], "size": [9, 1, 1]})
    assert f(table).top.dtype == np.int64 and f(table).to_pandas().top.to_dict() == {"age": 1, "size": 0}
    assert refusal(f, table.assign(size=0)) == "low (where a is `size`)"


def test_a_record_leaves_out_what_was_not_given():
    f = hilbert.loads("fn f(a, b?) ↦ { a, b }").f
    assert (f(1)._fields, f(1, None)._fields, f(1, 2)._fields) == (("a",), ("a",), ("a", "b"))


def test_a_users_module_hides_a_shipped_name(tmp_path):
    (tmp_path / "Own.hb").write_text("def mean(x) := -1")
    assert (
        hilbert.loads("open Prelude.Statistics open Own def c ≔ mean([1]) + Statistics.mean([5])", path=tmp_path).c == 4
    )


SORTED = {
    "sum(w[i] − logSumExp(x[j] @ b for j if t[j] ≥ t[i]) for i if w[i] > 0.5)": lambda t, w, x, b: sum(
        w[i] - np.logaddexp.reduce(x[t >= t[i]] @ b) for i in np.flatnonzero(w > 0.5)
    ),
    "[mean(w[j] for j if t[j] ≤ t[i]) for i]": lambda t, w, x, b: [w[t <= each].mean() for each in t],
    "[count(s for s in t if e < s ≤ e + 1) for e in w]": lambda t, w, x, b: [sum((e < t) & (t <= e + 1)) for e in w],
    "[maximum(w[j] for j in range(i + 1)) for i in positions(w)]": lambda t, w, x, b: np.maximum.accumulate(w),
    "[logSumExp(w[j] + x[j, k] for j if t[j] ≥ t[i]) for i, k]": lambda t, w, x, b: np.log(
        (t >= t[:, None]) @ np.exp(w[:, None] + x)
    ),
    "[sum(w[j] · t[j] for j in range(i + 1, count(w))) + minimum(t[i:]) for i in positions(w)]": lambda t, w, x, b: [
        w[i + 1 :] @ t[i + 1 :] + t[i:].min() for i in range(len(w))
    ],
    "maximum(w[j] − w[i] for i, j if t[i] < t[j])": lambda t, w, x, b: (w - w[:, None])[t[:, None] < t].max(),
    "sum(1 for i, j if t[i] < t[j] ∧ w[i] < w[j])": lambda t, w, x, b: ((t[:, None] < t) & (w[:, None] < w)).sum(),
    "[sum(w[j] · x[j, a] · x[j, c] for j if t[j] ≥ t[i]) for i, a, c]": lambda t, w, x, b: np.einsum(
        "ij,j,ja,jc->iac", t >= t[:, None], w, x, x
    ),
}


@pytest.mark.parametrize("formula", SORTED)
def test_a_condition_that_compares_becomes_a_sort(loads, formula):
    rng, f = np.random.default_rng(0), loads(f"open Prelude.Statistics fn f(t, w, x, b) ↦ {formula}").f
    given = rng.integers(0, 9, 40) / 4, rng.random(40), rng.normal(size=(40, 3)), rng.normal(size=3)
    assert_close(f(*given), SORTED[formula](*given))
    assert "sort and" in f.explain(*given) and not loops_of(f, *given)


@pytest.mark.parametrize(
    "formula",
    [
        "let H[i] ≔ if i = 0 then 0 else H[i − 1] + sum(x[j] for j if x[j] ≥ x[i]) in H",
        "let H[i] ≔ 1 / count(j for j if x[j] ≥ x[i]) + (if i = 0 then 0 else H[i − 1]) in H",
        "[maximum(x[j] for j in range(i + 1)) + sort([x[i], 0, 1])[1] for i]",
    ],
)
def test_a_sum_is_sorted_even_where_the_rest_is_a_loop(loads, formula):
    x, f = np.random.default_rng(0).normal(size=30), loads(f"fn f(x) ↦ {formula}").f
    assert_close(f(x), hilbert.loads(f"fn f(x) ↦ {formula}", optimize=False, engine="numpy").f(x))
    assert "sort and" in f.explain(x) and loops_of(f, x) and in_loops(f, x).isdisjoint(["nonzero", "contract"])


def test_changed_sequences_and_their_gradient_are_sequences(loads):
    f = loads("""fn f(a: [N, *]) ↦ { sums ≔ [sum(s) for s in { a with values ≔ 2 · a.values }],
                                     slope ≔ (∂ sum(sum(s)² for s in a) / ∂ a)[1] }""").f
    assert [each.tolist() for each in f([[1], [3, 4]])] == [[2, 14], [14, 14]]


def test_sizes_that_are_only_checked_to_be_equal_still_sort():
    f = hilbert.loads("fn f(s: [m], x: [n, p]) ↦ [sum(x[j, a] for j if s[j] = s[i]) for i, a]").f
    given = [1, 2, 1], [[1, 2], [3, 4], [5, 6]]
    assert_close(f(*given), [[6, 8], [3, 4], [6, 8]])
    assert "grouped sum" in f.explain(*given) and not loops_of(f, *given)


@pytest.mark.parametrize(
    ("formula", "subscripts"),
    [
        ("[sum(a[i, k] · a[k, j] for k) for i, j]", "ik,kj->ij"),
        ("[sum(a[i, j] · a[j, k] · a[k, l] for j, k) for i, l]", "ij,jk,kl->il"),
        ("sum(a[i, j] · a[j, k] · a[k, i] for i, j, k)", "ij,jk,ki->"),
    ],
)
def test_a_sum_of_products_is_one_contraction(loads, formula, subscripts):
    a, f = np.random.default_rng(0).random((20, 20)), loads(f"fn f(a) ↦ {formula}").f
    operands = subscripts.count(",") + 1
    assert_close(f(a), np.einsum(subscripts, *[a] * operands))
    assert f"on {', '.join(['20×20'] * operands)}, in" in f.explain(a) and not loops_of(f, a)


@pytest.mark.parametrize(("name", "reference"), [("maximum", np.max), ("argmax", np.argmax)])
def test_the_largest_of_sums_needs_no_matrix_of_them(loads, name, reference):
    a = np.random.default_rng(0).random((20, 20))
    f = loads(f"fn f(v, a) ↦ [{name}(v[i] + a[i, j] for i) for j]").f
    assert_close(f(a[0], a), reference(a[0][:, None] + a, axis=0))
    assert " on 20, 20×20" in f.explain(a[0], a)


DISTANCE = """let D[i in range(n + 1), j in range(n + 1)] ≔
  if i = 0 ∨ j = 0 then i + j else min(D[i − 1, j] + 1, D[i, j − 1] + 1, D[i − 1, j − 1] + (x[i − 1] ≠ x[n − j]))
in D[n, n]"""


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("sum([sum(abs(x[i] − x[j]) for j) for i])", 499 * 500 * 501 / 3),
        ("sum(abs(x[i] − x[j]) for i, j)", 499 * 500 * 501 / 3),
        ("sum(abs(x[i] − x[j]) for i, j if i < j)", 499 * 500 * 501 / 6),
        ("sum([count(j for j if x[j] < x[i]) + sum(abs(x[i] − e) for e in x[1:]) for i])", 499 * 500 * 501 / 3),
        ("sum(sort(x[j] − x[i] for i, j if abs(x[j] − x[i] − 2) < 1))", 2 * 498),
        ("sum([sum(abs(x[i] − x[j]) for j if j ≠ i) + sort([0, x[i]])[0] for i])", 499 * 500 * 501 / 3),
        (
            "sum([count(j for j if x[j] < x[i]) for i] · 0 + [sum(x[i] − x[j] for j if x[j] < x[i]) for i])",
            499 * 500 * 501 / 6,
        ),
        (DISTANCE, 500),
    ],
)
def test_no_square_array_is_made(formula, expected):
    f, x = hilbert.loads(f"fn f(x: [n]) ↦ {formula}", engine="native").f, np.arange(500.0)
    assert f(x) == expected
    tracemalloc.start()
    f(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * x.nbytes


def test_a_forward_table_sums_over_all_paths(loads):
    rng = np.random.default_rng(1)
    em, tr, p0 = rng.random((5, 3)), rng.random((3, 3)), rng.random(3)
    f = loads("""fn f(em: [T, S], tr, p0) ↦
      let α[t, j] ≔ em[t, j] · (if t = 0 then p0[j] else sum(α[t − 1, i] · tr[i, j] for i)) in sum(α[T − 1])""").f
    paths = itertools.product(range(3), repeat=5)
    assert_close(f(em, tr, p0), sum(p0[s[0]] * em[range(5), s].prod() * math.prod(tr[s[:-1], s[1:]]) for s in paths))
    assert len(loops_of(f, em, tr, p0)) == 1 and "put" not in operations(f, em, tr, p0)


def test_a_column_that_is_not_there_is_not_read_for_no_entries(loads):
    f = loads("fn f(p, A, k) ↦ [if p[1 − i] < 0 then A[i, k] else 1 for i in range(1, 2) if p[i] < 0]").f
    assert f([1, 1], np.ones((2, 3)), 4).shape == (0,)


def test_a_failure_while_entries_are_listed_names_every_index():
    f = hilbert.loads("fn f(x, k) ↦ [i + j for i in range(2), j in range(2) if x[k[i] + j] > 0]").f
    assert refusal(f, [1, 2], [0, 1]).endswith("(where i is 1 and j is 1)")


def test_three_indices_may_each_depend_on_those_before():
    f = hilbert.loads("fn f(n) ↦ [[i, j, k] for i in range(n), j in range(i), k in range(j, i)]").f
    assert f(5).tolist() == [[i, j, k] for i in range(5) for j in range(i) for k in range(j, i)]


def test_a_message_calls_a_field_by_the_name_that_it_was_made_from():
    source = 'def _check(v) ≔ require v > 0 else "low" in 1   fn f(a, b) ↦ let r ≔ { a, b } in _check(r.b)'
    assert refusal(hilbert.loads(source).f, [1, 1], [1, -1]) == "low (at position 1, where b is -1)"
