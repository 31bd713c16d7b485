"""Each rule fires, however the formula is spelled, and gives what the dense formula gives."""

import re

import numpy as np
import pytest
from helpers import assert_close, loops_of, refusal
from work import work_done

import hilbert

HELPERS = """
    def down(u, v) ≔ einsum("i,j->ij", u, ones(v))
    def along(u, v) ≔ einsum("j,i->ij", v, ones(u))
    def rowSums(m) ≔ einsum("ij->i", m)
"""
NAMES = "U ≔ down(u, v), V ≔ along(u, v), G ≔ down(g, h), H ≔ along(g, h), A ≔ down(a, w), W ≔ along(a, w)"
RUNNING, GROUPED, TREE = "sort and running sum", "grouped sum", "sort and tree of partial sums"

SPELLINGS = [
    ("rowSums(V ≤ U) / count(v)", RUNNING),
    ("apply(U > V, w)", RUNNING),
    ('einsum("j,ji->i", w, einsum("ij->ji", V ≥ U))', RUNNING),
    ('einsum("ij,i->j", V > U, a)', RUNNING),
    ("rowSums((V < U) · W · A)", RUNNING),
    ("rowSums(A · W / (1 + A²) · (V < U))", RUNNING),
    ("rowSums((V < U) · W / down(1 + a², v))", RUNNING),
    ("rowSums(−((V < U) · exp(W)))", RUNNING),
    ("sum((V < U) · W)", RUNNING),
    ("rowSums((1 − (V < U)) · W)", RUNNING),
    ("rowSums(¬(V ≥ U))", RUNNING),
    ("rowSums((V ≠ U) · W)", RUNNING),
    ("rowSums(select(V < U, W, A))", RUNNING),
    ("rowSums((V < U) + (V = U) / 2)", RUNNING),
    ("rowSums((V ≥ U) − (V = U))", RUNNING),
    ("rowSums(V < U ∨ V = U)", RUNNING),
    ("rowSums(V − U ≥ 0)", RUNNING),
    ("a + rowSums(V < U ∧ V > U)", None),
    ("rowSums(v[along(u, positions(v))] ≤ u[down(positions(u), v)])", RUNNING),
    ('let m ≔ (V < U) + (V = U) / 2 in require ¬isMissing(m) else "missing" in rowSums(m)', RUNNING),
    ("rowSums(2 · V + 1 < abs(U))", RUNNING),
    ('einsum("ij,j,jp,i->pi", V ≥ U, w, x, a)', RUNNING),
    ('einsum("ij,jp,jq->pq", V ≥ U, x, x)', RUNNING),
    ("rowSums((G = H) · (V ≥ U) · W)", RUNNING),
    ("rowSums(G = H ∧ along(u, positions(v)) < down(positions(u), v))", RUNNING),
    ('einmax("ij,j,i->i", V ≤ U, w, a)', RUNNING),
    ('einmax("ij->i", select(V ≤ U, W, −∞))', RUNNING),
    ('einmaxplus("ij,j->i", ln(V > U), w)', RUNNING),
    ('einlogsum("ij,j->i", ln(V ≥ U), 500 · w)', RUNNING),
    ('einlogsum("ij->i", select(V ≥ U ∧ G = H, W − A, −∞))', RUNNING),
    ('einsum("ijp->ip", einsum("jp,i->ijp", x, ones(u)) < einsum("i,p,j->ijp", u, [1, 2], ones(v)))', RUNNING),
    ('einsum("ij,jk,j->ik", V ≥ U, down(h, [0, 0]) = along(h, [0, 1]), w)', RUNNING),
    (
        'einsum("kj,jc->kc", down(range(300), v) = along(range(300), v), down(w > 0, [0, 0]) = along(w, range(2)))',
        GROUPED,
    ),
    ("rowSums(min(U, V))", RUNNING),
    ("rowSums(max(W, A) · (H = G))", RUNNING),
    ('einsum("ij,ik,j,k->i", V ≤ U, H > G, w, w)', RUNNING),
    ("apply(V = U, w)", GROUPED),
    ("apply(V = U ∧ G = H, w)", GROUPED),
    ('einlogsum("ij,j->i", ln(V = U), w)', GROUPED),
    ("rowSums((W < U ≤ V) · W)", TREE),
    ('einsum("ij,jp->ip", V > U ∧ W ≤ A ∧ G = H, x)', TREE),
    ('einlogsum("ij,j->i", ln(V ≥ U ∧ H < G), w)', TREE),
    ("rowSums(down(range(9), v) ≤ along(range(9), v) < down(range(9) + 1, v))", TREE),
    ("apply(down(range(5), v) = along(range(5), v), w)", "scatter"),
    ('einsum("ij,jp->ip", down(u, v) = along(u, positions(v)), x)', "gather"),
    ('einsum("jp,j->p", x, positions(v) = a[0])', "row read"),
    ("sum(w · (3 = positions(w)))", "row read"),
    ("sum(A · W)", "sums taken one at a time"),
    ("rowSums(exp(A))", "contraction of the unspread factors"),
    ("(V < U)[3] + W[:, 2][0]", None),
]


def data(n, m):
    rng = np.random.default_rng(n + m)
    keys = [np.nan, np.inf, -np.inf, -0.0, 0, 0.5, 1, 2, 3, 4]
    u, v, g, h = rng.choice(keys, n), rng.choice(keys, m), rng.choice(keys[::3], n), rng.choice(keys[::3], m)
    return u, v, g, h, rng.integers(-3, 4, n), rng.normal(size=m), rng.normal(size=(m, 2))


def source(formula):
    return f"{HELPERS}\nfn f(u, v, g, h, a, w, x) ↦ let {NAMES} in {formula}"


def largest_array(explanation):
    return np.prod([int(size) for size in re.findall(r"\d+", explanation.split("Largest array")[1].split("(")[0])])


@pytest.mark.parametrize(
    "formula",
    [
        "[sum((v > k) · w) for k in u]",
        "[sum((v[j] = u[i]) · u[i] / w[j] for j) for i]",
        "[sum((v[j] < u[i]) · w[j] for j if v[j] > u[i] − 2) for i]",
        "[maximum((1 − (v ≤ k)) · w) for k in u]",
        "[logSumExp(ln(v > k) + w) for k in u]",
        "sum((positions(w) = u[1]) · w)",
    ],
)
def test_a_comparisons_zero_times_nan_is_nan_whatever_fires(formula):
    dense, fast = (hilbert.loads(f"fn f(u, v, w) ↦ {formula}", engine="numpy", optimize=way).f for way in (False, True))
    u, v = np.arange(40) - 1, np.arange(50)
    for odd in 1, 0, np.nan, np.inf:
        w = np.where(v == 3, odd, 2)
        assert_close(fast(u, v, w), dense(u, v, w))
    assert "Rewrites\n  none" not in fast.explain(u, v, w) and largest_array(fast.explain(u, v, w)) < 200


def test_a_factor_that_is_nan_shows_even_where_the_weights_cancel():
    f = hilbert.loads("fn f(w, u, t) ↦ [sum(w[j] · u[i] for j if t[j] < t[i] ∧ w[j] < 9 ∧ t[i] > 0) for i]").f
    assert_close(f([1, -1, 3], [np.nan, 1, np.nan], [1, 2, 3]), [0, 1, np.nan])


@pytest.mark.parametrize("reduction", ["einsum", "einmax"])
def test_an_item_may_share_a_label_with_another_pairs_query(reduction):
    f = hilbert.loads(
        f'fn f(w, A, u, v) ↦ {reduction}("ikj->ik", [(w[j] > v[k]) · (A[k, j] > u[i]) · A[k, j] for i, k, j])'
    ).f
    rng = np.random.default_rng(0)
    w, a, u, v = (rng.normal(size=shape) for shape in (9, (3, 9), 2, 3))
    terms = (w > v[:, None]) * (a > u[:, None, None]) * a
    assert_close(f(w, a, u, v), terms.sum(axis=2) if reduction == "einsum" else terms.max(axis=2))
    assert "sort" in f.explain(w, a, u, v)


@pytest.mark.parametrize(("formula", "rule"), SPELLINGS)
def test_spelling(loads, formula, rule):
    dense, fast = hilbert.loads(source(formula), engine="numpy", optimize=False).f, loads(source(formula)).f
    for sizes in [(300, 400), (0, 400), (300, 0)][: 1 if "a[" in formula or "W[" in formula else 3]:
        assert_close(fast(*data(*sizes)), dense(*data(*sizes)))
    explanation = fast.explain(*data(300, 400))
    assert rule is None or f"{rule}, at" in explanation
    assert largest_array(explanation) <= 2 * 700
    assert largest_array(dense.explain(*data(300, 400))) >= (2 if rule != "row read" else 1) * 400


def test_a_required_comparison_still_says_where_it_fails(loads):
    f = loads(f'{HELPERS}fn f(u, v) ↦ require down(u, v) < along(u, v) else "overlap" in 1').f
    assert f([1, 2], [3, 4, 5]) == 1
    assert "overlap (at row 1, column 2" in refusal(f, [1, 2], [3, 4, 2])


def test_no_sum_is_a_difference_of_larger_sums(loads):
    f = loads(source("[apply(V > U, w), apply(V < U ∧ G = H, w), apply(U − 2 < V ≤ U, w), apply(1 − (V ≤ U), w)]")).f
    t, g, w = np.arange(5), np.array([0, 1, 1, 1, 1]), np.array([1e30, 1, 2, 4, 8])
    expected = [[15, 14, 12, 8, 0], [0, 0, 1, 3, 7], [1e30, 1e30, 3, 6, 12], [15, 14, 12, 8, 0]]
    np.testing.assert_array_equal(f(t, t, g, g, t, w, np.c_[w]), expected)


def test_a_factor_outside_an_empty_sum_does_not_spoil_it(loads):
    f = loads(source("rowSums(select(V < U, W / A, 0))")).f
    assert_close(f([0, 5], [1, 2], [0, 0], [0, 0], [0, 2], [3, 4], np.ones((2, 1))), [0, 3.5])


@pytest.mark.parametrize(
    "update",
    [
        'acc + einsum("t,s->ts", ids = t, m[t])',
        "lifted(m, t = ids) · m + acc",
        "acc + put(zeroed(m), t, m[t])",
        "acc + lifted(m, ids + 1 = t + 1) · (m − acc)",
        "select(lifted(m, ids = t), m, acc)",
        "acc · lifted(m, ids ≠ t) + m · lifted(m, ids = t)",
    ],
)
def test_a_scattered_row_is_an_update_in_place(loads, update):
    f = loads(f"""
        def _fill(t, m, ids, acc) ≔ if t ≥ rows(m) then acc else _fill(t + 1, m, ids, {update})
        fn f(m) ↦ _fill(0, m, range(rows(m)), zeroed(m))
    """).f
    m = np.random.default_rng(0).random((50, 3))
    assert_close(f(m), m)
    explanation = f.explain(m)
    assert "update in place" in explanation
    assert "Copies on every turn\n  none" in explanation


@pytest.mark.parametrize(
    "step",
    [
        "let b ≔ put(a, t, a[t − 1] + 1) in _go(t + 1, b, s + b[t][0] − a[t][0])",
        "_go(t + 1, put(a, t, put(a[t], 0, a[t − 1][0] + 1)), s + t)",
        "_go(t + 1, put(a, t, t), s + (2 · a)[t − 1, 0] / 2 + 1 + a[:, 0][t])",
        "let last ≔ reversed(a)[0, 1] in _go(t + 1, put(a, t, t), s + t + last)",
        "_go(t + 1, put(a, t, t), s + 1 + sum(slice(a[:, 0], t − 1, t)) + sum(a[0][[1, 2]]))",
    ],
)
def test_work_on_one_entry_leaves_the_table_alone(loads, step):
    source = f"def _go(t, a, s) ≔ if t ≥ rows(a) then s else {step}\nfn f(n, m) ↦ _go(1, zeros(n, m), 0)"
    f = loads(source).f
    assert f(50, 70) == sum(range(50))
    assert "Copies on every turn\n  none" in f.explain(50, 70)
    # A pass over the table on every turn would be 50 of these.
    assert work_done(source, 50, 70) < 12 * (50 * 70)


def test_explain_owns_up_to_a_copy():
    f = hilbert.loads("def f(k, a, s) ≔ if k = 0 then s else let b ≔ put(a, 0, k) in f(k − 1, b, sum(b · a))").f
    assert "Copies on every turn\n  3, at <text>:1:" in f.explain(2, [1, 2, 3], 0)


def test_work_is_shared_and_hoisted():
    module = hilbert.loads(f"""{HELPERS}
        def _climb(k, t, b) ≔ if k = 0 then b else _climb(k − 1, t, apply(along(t, t) ≥ down(t, t), b) / count(t))
        def _rounds(k, t, b) ≔ if k = 0 then b else _rounds(k − 1, t, _climb(3, t, b))
        fn thrice(t) ↦ _climb(2, t, t) + _climb(2, t, t) · _climb(2, t, t)
        fn nested(t) ↦ _rounds(2, t, t)
        def turned(k, m, v) ≔ if k = 0 then v else turned(k − 1, m, apply(m, v))
    """)
    assert len(loops_of(module.thrice, [1, 2])) == 1
    assert "ranks hoisted out of _rounds" in module.nested.explain([1, 2])
    assert "matrix transposed once" in module.turned.explain(2, np.eye(2), [1, 2])
    assert_close(module.turned(2, [[1, 2], [0, 1]], [1, 1]), [5, 1])


@pytest.mark.parametrize("wild", [0, np.nan, np.inf])
def test_nan_still_spreads_through_a_maximum_in_a_loop(loads, wild):
    f = loads('def f(k, m, v) ≔ if k = 0 then v else f(k − 1, m, einmaxplus("i,ij->j", v, m))').f
    for m, v in (([[wild, 1], [-np.inf, 2]], [-np.inf, 0]), ([[-np.inf, 1], [3, 2]], [wild, 0])):
        with np.errstate(invalid="ignore"):
            assert_close(f(1, m, v), (np.c_[v] + m).max(axis=0))
    assert "matrix tested for NaN once" in f.explain(1, m, v)


def test_rules_see_through_a_field_that_a_loop_never_changes(loads):
    f = loads("""
        def _add(t, s) ≔ if t ≥ 3 then s.sum else _add(t + 1, { v ≔ s.v, ids ≔ s.ids, sum ≔ s.sum + _at(s, t) })
        def _at(s, t) ≔ sum(s.v · (s.ids = t))
        fn f(v) ↦ _add(0, { v ≔ v, ids ≔ positions(v), sum ≔ 0 })
    """).f
    assert f([1, 2, 4]) == 7
    assert "row read" in f.explain([1, 2, 4])


def test_cox_fit_sorts_once():
    explanation = hilbert.load("Prelude.Sequences").coxFit.explain(5, 0.1, [1, 2], [1, 1], [[0], [1]])
    assert explanation.count("np_ranks(") == 1


def test_floating_point_is_not_simplified(loads):
    f = loads("fn f(x) ↦ [sum(x · 0), sum(x / x), sum(x − x), sum(0 · lifted([[1]], x)), 5e-324 · count(x) + 0]").f
    np.testing.assert_array_equal(f([np.inf]), [np.nan, np.nan, np.nan, np.nan, 5e-324])


@pytest.mark.parametrize(
    "formula",
    [
        "rowSums((V < U) · W)",
        "rowSums((V ≠ U) · W)",
        'einsum("ij,jk->ik", (V ≥ U) ∧ (W < down(w, w)), outer)',
        'einmax("ij->i", select(V ≤ U, W, −∞))',
        'einlogsum("ij->i", W + ln(V > U))',
    ],
)
def test_short_comparisons_in_a_loop_give_what_the_sort_gives(loads, formula):
    module = loads(f"""{HELPERS}
        fn once(v, w) ↦ let U ≔ down(v, v), V ≔ along(v, v), W ≔ along(v, w), outer ≔ down(w, [1, 2]) in {formula}
        fn turns(v, w, k ≔ 0) ↦ if k < 1 then turns(v, w, k + 1) else once(v + (k − 1), w)""")
    rng = np.random.default_rng(0)
    for n in (0, 40, 800):
        v, w = rng.choice([np.nan, -np.inf, 0, 1, 2, 3, np.inf], n), rng.random(n)
        w[:2] = [np.nan, np.inf][:n]
        assert_close(module.turns(v, w), module.once(v, w))
    assert "pair by pair" in module.turns.explain(v, w) and "pair by pair" not in module.once.explain(v, w)


@pytest.mark.parametrize("odd", [0, -1, np.inf, np.nan])
def test_a_chain_of_maxima_is_taken_in_steps(loads, odd):
    f = loads('fn f(a, b) ↦ einmax("ij,jk,kl->il", a, b, a)').f
    a, b = np.random.default_rng(0).integers(0, 5, (2, 4, 4)).astype(float)
    a[1, 2] = odd
    with np.errstate(invalid="ignore"):
        assert_close(f(a, b), (a[:, :, None, None] * b[:, :, None] * a).max(axis=(1, 2)))
    assert "maximum in steps" in f.explain(a, b) and "in 2 steps" in f.explain(a, b)


def test_a_read_that_no_row_asks_for_leaves_floats(loads):
    found = loads('fn f(w, u) ↦ w[einsum("i,j->ij", ones(u), [3, 0])]').f([0.5], [])
    assert (found.shape, found.dtype) == ((0, 2), float)
