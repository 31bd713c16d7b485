"""Derivatives through branches, loops and recursion; what ∂ means; and what it refuses."""

import math
import random

import numpy as np
import pytest
from differences import assert_derivatives
from helpers import assert_close
from smooth_programs import check_careful_derivatives, check_derivatives

import hilbert

X = [0.4, 0.9, -0.3]

LOOPS = {
    "unknown length": "let go(y) ≔ if sum(y²) > 40 then y else go(1.05 · y + sin(x) / 9) in go(x)",
    "a limit that is stepped over": """let go(k, y) ≔ if k = count(x) ∨ k > 30 then y
        else go(k + 2, sin(y) + x) in go(0, x)""",
    "no turns": "let go(k, y) ≔ if k ≥ 0 then y · x else go(k + 1, sqrt(y − 9)) in go(0, x)",
    "two exits, two ways on": """let go(k, y) ≔ if k = 9 then y else if y[0] > 3 then y² else
        if y[1] > 1 then go(k + 1, cos(y) + x) else go(k + 1, y · 2 + x[0]) in go(0, x)""",
    "growing": "let go(v) ≔ if count(v) = 25 then v else go(concatenate(v, [sin(sum(v² / 9)) · x[0]])) in go(x)",
    "shrinking": "let go(v, s) ≔ if count(v) = 0 then s else go(sin(v[1:]), s · sum(v)) in go(x, 1)",
    "overwriting": "let go(k, v) ≔ if k = 7 then v else go(k + 1, put(v, mod(k, 3), sin(v[0] · v[2]))) in go(0, x)",
    "a table in two loops": """let row(i, j, D) ≔ if j = 3 then D else row(i, j + 1, put(D, i, j,
          sin(D[i − 1, j] · x[j] + (if j = 0 then 1 else D[i][j − 1]²)))),
        all(i, D) ≔ if i = 4 then D else all(i + 1, row(i, 0, D)) in all(1, put(zeros(4, 3), 0, x))""",
    "a loop in a loop": """let power(k, y) ≔ if k ≤ 0 then y else power(k − 1, sin(y · x)),
        go(k, y) ≔ if k = 4 then y else go(k + 1, power(k, y) + y) in go(0, x)""",
    "invariants": """let go(k, s) ≔ if k = 3 then s
        else go(k + 1, s · softmax(x)[k] + (if k = 9 then ln(−x)[0] else 1)) in go(0, 1)""",
    "a record that rides along": """let go(k, r) ≔ if k = 3 then r.s
        else go(k + 1, { r with s ≔ r.s · r.w[k] }) in go(0, { s ≔ x[0], w ≔ x² })""",
    "a loop in a branch": """if x[0] < 0 then x
        else let go(k, y) ≔ if k = 3 then y else go(k + 1, sin(y) · x) in go(0, x)""",
    "a table of two indices": """let D[i, j] ≔ (x[i] − x[j])² +
        (if i = 0 ∨ j = 0 then 0 else logSumExp([D[i − 1, j], D[i, j − 1], D[i − 1, j − 1]])) in D[2, 2]""",
    "a table that reads all its past": "let c[t] ≔ x[t] + sum(c[s] · x[t − s] for s in range(t)) in c",
    "∂ in a table": """let f(z) ≔ sin(z · z[0] · x), s[t in reversed(range(3))] ≔
        let m ≔ if t = 2 then x else s[t + 1] in f(m) + (∂ f(m) / ∂ m) @ m in s""",
    "loops in a comprehension": "[(let go(y) ≔ if y > 3 then y else go(y · 1.5 + v²) in go(1)) for v in x if v > 0]",
    "recursion": "let f(k) ≔ if k = 0 then x else sin(f(k − 1)) · x in f(20)",
    "two self-calls": "let f(k, y) ≔ if k < 2 then y else f(k − 1, sin(y)) · cos(f(k − 2, y · x)) in f(5, x)",
    "tail and other calls": """let f(k, y) ≔ if k = 0 then y
        else if mod(k, 2) then f(k − 1, y · x) else sin(f(k − 1, y)) in f(6, x)""",
    "recursion on halves": """let f(v) ≔ if count(v) = 1 then v else
        let h ≔ floor(count(v) / 2) in sin(concatenate(f(v[:h]), f(v[h:]) · v[0])) in f(concatenate(x, x²))""",
}


@pytest.mark.parametrize("name", LOOPS)
def test_loops(name):
    assert_derivatives(LOOPS[name], X)


@pytest.mark.parametrize("name", ["growing", "a table in two loops", "recursion", "two self-calls"])
def test_loops_in_machine_code(name):
    source = f"fn f(x) ↦ ∂ sum({LOOPS[name]}) / ∂ x"
    assert_close(*(hilbert.loads(source, engine=engine).f(X) for engine in ("native", "numpy")))


@pytest.mark.parametrize(
    "rest", ["let m ≔ floor((a + b) / 2) in total(a, m) + total(m, b)", "total(a + 1, b) + x[a] · x[a]"]
)
def test_a_long_recursion_is_undone_in_machine_code(rest, runs):
    source = f"fn f(x: [T]) ↦ ∂ (let total(a, b) ≔ if b − a = 1 then x[a]² else {rest} in total(0, T)) / ∂ x"
    x = np.linspace(-1, 1, 500)
    assert_close(hilbert.loads(source, engine="native").f(x), 2 * x)
    assert runs["kernel"]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("let y ≔ x² in ∂ y / ∂ x", 6),
        (r"\d x³ / \d x", 27),
        ("let y ≔ x, g(a, b) ≔ ∂ (a · b) / ∂ a in g(x, y)", 3),
        ("let y ≔ 2 · x in ∂ (x · y) / ∂ y", 3),
        ("let y ≔ 2 · x in ∂ (∂ (x · y²) / ∂ y) / ∂ x", 24),
        ("let y ≔ 2 · x in ∂ (∂ (x · y²) / ∂ x) / ∂ y", 24),
        ("∂ (∂ (∂ (x ^ 4) / ∂ x) / ∂ x) / ∂ x", 72),
        ("gradient(a ↦ a · gradient(b ↦ a + b, 1), x)", 1),
        ("gradient(a ↦ a², 5)", 10),
        ("∂ 7 / ∂ x", 0),
        ("let newton(y) ≔ if abs(y² − x) < 1e-14 then y else newton(y − (y² − x) / (∂ y² / ∂ y)) in newton(1)", 3**0.5),
        ("let go(k, s) ≔ if k = 3 then s else go(k + 1, s + ∂ (x ^ k) / ∂ x) in go(0, 0)", 7),
    ],
)
def test_what_varies(formula, expected):
    assert_close(hilbert.loads(f"open Prelude.Calculus  fn f(x) ↦ {formula}", engine="numpy").f(3), expected)


@pytest.mark.parametrize(("rows", "columns"), [(2, 5), (5, 2), (0, 2), (2, 0)])
def test_the_result_has_the_axes_of_u_and_then_those_of_x(rows, columns):
    a, x = np.arange(1.0, rows * columns + 1).reshape(rows, columns), np.ones((columns, 3))
    jacobian = hilbert.loads("fn f(a, x) ↦ ∂ (a @ x) / ∂ x", engine="numpy").f(a, x)
    assert_close(jacobian, np.einsum("ij,kl->ikjl", a, np.eye(3)))


def test_records_give_records():
    source = """open Prelude.Calculus
        def score(p) ≔ p.a² · sum(p.more.b²)
        fn f(p) ↦ { slope ≔ gradient(score, p), curve ≔ hessian(score, p) }"""
    slope, curve = hilbert.loads(source, engine="numpy").f({"a": 2, "more": {"b": [1, 3]}})
    assert slope.a == 40 and curve.a.a == 20
    assert_close([slope.more.b, curve.a.more.b, curve.more.b.a], [[8, 24]] * 3)
    assert_close(curve.more.b.more.b, 8 * np.eye(2))


ROOT = """def root(c) ≔
  let go(y) ≔ if abs(y³ − c) < 1e-13 then y else go(y − (y³ − c) / (3 · y²))
  in withDerivative(go(2), y ↦ −differential(y³ − c) / (∂ y³ / ∂ y))
"""


def test_a_fixed_point_states_its_derivative_to_every_order(engine):
    """It starts at the answer, so its iterations have the slope 0."""
    source = ROOT + "fn f(c) ↦ let a ≔ ∂ root(c) / ∂ c, b ≔ ∂ a / ∂ c in [a, b, ∂ b / ∂ c]"
    assert_close(hilbert.loads(source, engine=engine).f(8), [1 / 12, -1 / 144, 5 / 3456])


@pytest.mark.parametrize(
    "formula",
    [
        "root(sum(x²))",
        "let go(k, y) ≔ if k = 3 then y else go(k + 1, root(y + x[k]²)) in go(0, 2)",
        """let go(k, y) ≔ if k = 3 then y else go(k + 1, sin(y · x))
           in withDerivative({ a ≔ go(0, x), n ≔ 3 }, r ↦ { a ≔ differential(go(0, x)) }).a""",
        """withDerivative(cumsum(x²), y ↦ let dx ≔ differential(x),
           go(k, s, t) ≔ if k = 3 then t else let s ≔ s + 2 · x[k] · dx[k] in go(k + 1, s, put(t, k, s))
           in go(0, 0, zeros(3)))""",
    ],
)
def test_stated_derivatives_in_both_modes(formula):
    assert_derivatives(formula, X, definitions=ROOT)


def test_a_rule_is_neither_compiled_nor_run_without_a_derivative():
    source = "def g(x) ≔ withDerivative(x, y ↦ differential(x)[0, 0])  fn f(x) ↦ gradient(sin, 0) + g(x)"
    assert hilbert.loads(f"open Prelude.Calculus  {source}").f(2) == 3
    held = hilbert.loads("fn f(x) ↦ ∂ (x · withDerivative(x, y ↦ 0)) / ∂ x")
    assert held.f(5) == 5


@pytest.mark.parametrize(
    ("formula", "words", "place"),
    [
        ("∂ withDerivative({ a ≔ x, b ≔ x² }, r ↦ { a ≔ differential(x) }).b / ∂ x", "field b", "withDerivative"),
        ("let c ≔ 1 in ∂ withDerivative(c · x, y ↦ x · differential(c)) / ∂ x", "varies here", "withDerivative"),
        ("∂ withDerivative(exp(x), y ↦ y) / ∂ x", "differential of nothing", "withDerivative"),
        ("∂ withDerivative(exp(x), y ↦ differential(x)²) / ∂ x", "linear", "²"),
        ("withDerivative(exp(x), exp(x))", "a value and a rule", "withDerivative"),
        ("differential(x)", "only in the rule", "differential"),
        ("∂ withDerivative(x, y ↦ if x > 0 then differential(x) else 0) / ∂ x", "run-time if", "differential"),
        ("let go(k, y) ≔ if k = 2 then ∂ y / ∂ x else go(k + 1, y · x) in go(0, 1)", "inside a loop", "∂"),
        ("∂ x.a / ∂ x.a", "whole name", ".a"),
        ("let g(v: [n]) ≔ ∂ n² / ∂ n in g([x])", "size", "∂"),
        ("∂ stackedEigen([[x]]) / ∂ x", "stackedEigen", "stackedEigen"),
    ],
)
def test_what_cannot_be_done_is_refused_at_its_place(formula, words, place):
    with pytest.raises(hilbert.CompileError, match=words) as caught:
        hilbert.loads(f"fn f(x) ↦ {formula}").f(2)
    where = caught.value.places[0]
    assert where.text[where.column - 1 :].startswith(place)


@pytest.mark.parametrize(
    ("check", "seeds"), [(check_derivatives, range(16)), (check_careful_derivatives, range(100, 106))]
)
def test_random_programs_agree_in_both_modes_and_with_differences(check, seeds):
    assert sum(check(random.Random(seed), longest=1100) for seed in seeds) > len(seeds) / 2


def test_a_list_of_pairs_that_is_the_same_on_every_turn_is_taken_off_the_tape():
    last = "def last(v: [n]) ≔ if n > 0 then sort(v)[n − 1] else 0"
    pairs = "last(x[n − 1 − j][i] for i in range(0, n − 1), j in range(1, n) if x[0, 0] ≠ i)"
    step = f"sin((if t > 0 then h[t − 1] else 1) + sum(atan({pairs}) for s in range(t) if s ≤ 1))"
    x = np.random.default_rng(0).random((3, 3))
    assert_derivatives(f"let n ≔ rows(x), h[t in range(n)] ≔ {step} in h", x, definitions=last)


def test_a_second_derivative_with_too_many_cases_to_sort():
    source = """def g(w, q) ≔ sum(sin(einlogsum("ij,j->i",
          [(q[i] ≠ w[j] ∧ q[i] − q[j] ≠ 0) + ((w[i] − j > 0 ∨ w[i] ≤ q[j]) = 0) for i, j in positions(w)], w)))
        fn f(w, q) ↦ let e ≔ 0, x ≔ w + e · q in ∂ (q @ (∂ g(x, q) / ∂ x)) / ∂ e"""
    w, q = np.random.default_rng(0).normal(size=(2, 4))
    assert_close(*(hilbert.loads(source, engine="numpy", optimize=each).f(w, q) for each in (True, False)))


def test_a_list_that_grows_alike_on_every_turn():
    grow = "def grow(k, v) ≔ if k ≤ 0 then v else grow(k − 1, concatenate(v, [sin(sum(v))]))"
    go = "go(t, s) ≔ if t ≥ 3 then s else go(t + 1, sin(s + sum(cumsum(grow(count(x), x)))))"
    assert_derivatives(f"let {go} in go(0, 1)", np.array([0.3, -0.2]), definitions=grow)


def test_a_size_from_an_arm_that_a_derivative_copied_is_still_checked_outside(loads):
    module = loads("""def g(u, v, k) ≔ sum(sin([sum(u[:k]) for i in v if i = 2]))
        fn f(u, v, k) ↦ let e ≔ 0 in [∂ g(u + e · u, v + e, k) / ∂ e, sum(∂ g(u, v, k) / ∂ u)]""")
    assert_close(module.f([1, 2], [1, 1], -1), [0, 0])
    assert_close(module.f([1, 2], [1, 2], 1), [math.cos(1)] * 2)
