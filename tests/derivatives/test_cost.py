"""A gradient keeps the cost of its value: sorted sums stay sorted, and loops copy no table."""

import re

import numpy as np
import pytest
from differences import differences
from helpers import assert_close
from work import peak_memory, work_done

import hilbert

SPREAD = """def down(u, v) ≔ einsum("i,j->ij", u, ones(v))  def along(u, v) ≔ einsum("j,i->ij", v, ones(u))
    def score(p, u, v) ≔ let U ≔ down(u, v), V ≔ along(u, v), A ≔ down(sin(p[0] · u), v), W ≔ along(u, cos(p[1] · v)),
      y ≔ {} in sum(select(abs(y) < ∞, sin(y), 0))"""
SORTED = [
    'einsum("ij->i", (V < U) · W · A)',
    'einsum("ij->i", select(V ≥ U ∧ W > −0.5, W, 0))',
    'einsum("ij->i", min(A, W))',
    'einsum("ij,j,i->i", V ≥ U, cos(p[1] · v), sin(p[0] · u))',
    'einsum("ij,j,jk->ik", V ≥ U, cos(p[1] · v), sin(einsum("j,k->jk", v, p)) + [[0, 1] for j in v])',
    'einlogsum("ij->i", select(V ≥ U, 900 · W, −∞)) / 900',
    'einlogsum("ij->i", ln(V > U) + W − A)',
    'einlogsum("ij->i", select(U − 2 < V ≤ U, W, −∞))',
    'einlogsum("ij->", select(V = U, W + A, −∞))',
    'einmaxplus("ij->i", select(V ≤ U, W, −∞))',
    'einmax("ij->i", (V > U) · W)',
    'einmaxplus("ij->i", select(U − 2 < V ≤ U, W, −∞))',
]


def section(explanation, title):
    return explanation.split(f"\n{title}\n")[1].split("\n\n")[0].strip()


def largest(explanation):
    return np.prod(
        [float(size) for size in re.findall(r"[\d.e+]+", section(explanation, "Largest array").split(" (")[0])]
    )


@pytest.mark.parametrize("formula", SORTED)
def test_the_derivatives_of_a_sorted_sum_are_sorted_sums(formula):
    source = SPREAD.format(formula) + "fn f(p, u, v) ↦ let g ≔ ∂ score(p, u, v) / ∂ p in concatenate([g], ∂ g / ∂ p)"
    rng = np.random.default_rng(0)
    arguments = [0.7, 1.3], rng.integers(0, 9, 14), rng.integers(1, 8, 17)
    fast, dense = (hilbert.loads(source, engine="numpy", optimize=optimize).f for optimize in (True, False))
    assert_close(fast(*arguments), dense(*arguments), atol=1e-10)
    assert largest(fast.explain([1, 1], np.zeros(1000), np.zeros(2000))) < 10_000


LOOPS = [
    "let go(t, c) ≔ if t = T then c else go(t + 1, put(c, t, x[t] · c[t − 1])) in sum(go(1, x))",
    "let go(t, s) ≔ if t = T then s else go(t + 1, s · x[t] + (if x[t] > 0 then x[t − 1]² else x[0])) in go(1, 0)",
    "let go(t, s) ≔ if t = T then s else go(t + 1, sin(s + sum(x[t − 2:t]²) + sum(x[[0, t, t]]))) in go(2, 0)",
    "let go(t, s) ≔ if t = T then s else go(t + 1, sin(s + exp(x − maximum(x))[t])) in go(0, 0)",
    "let go(t, s) ≔ if t = T then s else go(t + 1, sin(s + sum([x, x²][:, t]))) in go(0, 0)",
    """let go(t, c) ≔ if t = T then sum(c²)
        else let next ≔ put(c, t, x[t]) in go(t + 1, put(next, t − 1, c[t]²)) in go(1, x)""",
    "let go(t, c) ≔ if t = T then c else go(t + 1, if x[t] > 0 then put(c, t, c[t − 1]²) else c) in sum(go(1, x))",
    "let go(t, c) ≔ if t = T then c else go(t + 1, c + (range(T) = t) · sin(x[t] + c[t − 1])) in sum(go(1, x))",
    "let go(t, c) ≔ if t = T then c else go(t + 1, c + put(zeros(T), t, sin(x[t] + c[t − 1]))) in sum(go(1, x))",
    """let go(t, c) ≔ if t = T then c
        else go(t + 1, put(c, 0, put(c[0], t, sin(c[1][t] · c[0][t − 1])))) in sum(go(1, [x, x]))""",
    "let go(t, c) ≔ if t = T then c else go(t + 1, put(c, 0, t, sin(sum(c[:, t − 1])))) in sum(go(1, [x, x]))",
    "let go(t, c) ≔ if t = T then c else go(t + 1, concatenate(c, [sin(c[t − 1] · x[t])])) in sum(go(1, [x[0]]))",
    "let go(t, r) ≔ if t = T then r.s else go(t + 1, { r with s ≔ sin(r.s + r.x[t]) }) in go(0, { s ≔ 0, x ≔ x² })",
    """let inner(k, t, c) ≔ if k = 2 then c else inner(k + 1, t, put(c, t, sin(c[t − 1] · c[t]))),
        go(t, c) ≔ if t = T then c else go(t + 1, inner(0, t, c)) in sum(go(1, x))""",
    "sum(let s[t in range(3)] ≔ if t = 0 then 1 else x[i] · s[t − 1] + 1 in sum(s) for i)",
    "sum(let go(t, s) ≔ if t = 2 then s else go(t + 1, exp(x[i]) · s) in go(0, 1) for i)",
    "let go(z, s) ≔ if count(z) = 0 then s else go(z[1:], sin(s + z[0])) in go(x, 0)",
    "let go(s, z) ≔ if count(z) = 0 then s else go(sin(s + z[0]), slice(z, 1, count(z))) in go(0, x)",
    "let go(z, s) ≔ if count(z) = 0 then s else go(z[:count(z) − 1], sin(s + z[count(z) − 1])) in go(x, 0)",
    """let go(t, z) ≔ if t = T then sum(z²) else if x[t] < 0 ∧ count(z) > 1 then go(t + 1, z[1:])
        else go(t + 1, concatenate(z, [sin(z[0] + x[t])])) in go(0, x)""",
]


@pytest.mark.parametrize("formula", LOOPS)
def test_no_turn_of_the_way_back_passes_over_the_whole_series(formula):
    source = f"fn value(x: [T]) ↦ {formula}  fn f(x) ↦ ∂ value(x) / ∂ x"
    model, x = hilbert.loads(source, engine="numpy"), np.random.default_rng(0).normal(size=7)
    assert_close(model.f(x), differences(model.value, x), rtol=1e-6, atol=1e-8)
    small, large = (work_done(source, np.resize(x, length)) for length in (100, 400))
    assert 0 < large < 5 * small


@pytest.mark.parametrize("term", ["α[t − 1, i] + A[i, j]", "A[j, i] + e[t, j] + α[t − 1, i]"])
@pytest.mark.parametrize(("scale", "forbidden"), [(1, 0), (400, 0), (1, 0.5)])
def test_a_chain_of_log_sums_takes_its_exponentials_once(term, scale, forbidden):
    source = f"""fn f(p) ↦ let {{ e, A }} ≔ p, α[t, j] ≔ e[t, j] + (if t = 0 then 0 else logSumExp({term} for i)),
        score ≔ logSumExp(α[rows(e) − 1]), slope ≔ ∂ score / ∂ p in concatenate([score], flatten(slope))"""
    rng = np.random.default_rng(0)
    moves = np.where((rng.random((4, 4)) < forbidden) & ~np.eye(4, dtype=bool), -np.inf, rng.normal(size=(4, 4)))
    p = {"e": scale * rng.normal(size=(9, 4)), "A": scale * moves}
    fast, plain = (hilbert.loads(source, engine="numpy", optimize=optimize).f for optimize in (True, False))
    assert_close(fast(p), plain(p), rtol=1e-10, atol=1e-200)
    assert "exponentials taken once" in fast.explain(p)


@pytest.mark.parametrize("semiring", ["einlogsum", "einmaxplus"])
def test_the_gradient_of_a_matrix_product_never_holds_its_terms(semiring):
    source = f"""def score(p, A) ≔ sum(sin({semiring}("ik,kj->ij", p[0] · A, select(A > 1.5, −∞, cos(p[1] · A)))))
        fn f(p, A) ↦ ∂ score(p, A) / ∂ p"""
    arguments = [0.7, 1.3], np.random.default_rng(0).normal(size=(6, 6))
    fast, dense = (hilbert.loads(source, engine="numpy", optimize=optimize).f for optimize in (True, False))
    assert np.isfinite(dense(*arguments)).all()
    assert_close(fast(*arguments), dense(*arguments), atol=1e-10)
    assert largest(fast.explain([1, 1], np.zeros((100, 100)))) <= 100**2


def test_the_positions_that_a_condition_keeps_are_not_taped(loads):
    module = loads("fn u(x) ↦ sum(logSumExp(−(x[i] − x[j])² for j if j ≠ i) for i)  fn slope(x) ↦ ∂ u(x) / ∂ x")
    x = np.random.default_rng(0).normal(size=400)
    assert_close(module.slope(x[:6]), differences(module.u, x[:6]), rtol=1e-6, atol=1e-8)
    assert peak_memory(module.slope, x) < 100 * x.nbytes


@pytest.mark.parametrize(
    "formula",
    [
        "let h[t] ≔ tanh(x[t] + sum(h[:t]²) / T) in sum(h)",
        "let h[t in reversed(range(T))] ≔ tanh(x[t] + product(1 + h[t + 1:] / T)) in sum(h)",
        "let h[i in range(2), t in range(T)] ≔ sin(i · x[t] + sum(h[i, s] · x[t − s] for s in range(t)) / T) in sum(h)",
        "let h[t] ≔ let go(s, b) ≔ if s = t then b else go(s + 1, b + h[s]² / T) in sin(x[t] + go(0, 0)) in sum(h)",
        "let go(t, h) ≔ if t = T then h[0] else go(t + 1, put(h, T − 1 − t, sin(sum(h²) / T))) in go(0, x)",
        "let go(t, h) ≔ if t = T then sum(h) else go(t + 1, concatenate(h, [x[t] + sum(sin(h)) / T])) in go(0, [1])",
        "let go(z, s) ≔ if count(z) = 0 then s else go(z[1:], sin(s + sum(z²) / T)) in go(x, 0)",
        """let go(t, h, s) ≔ if t = T then s
            else let new ≔ put(h, t, sin(x[t] + s)) in go(t + 1, new, sum(new[:t + 1]²) / T) in go(0, zeros(T), 0)""",
    ],
)
def test_the_tape_keeps_no_copies_of_a_table(loads, formula):
    module = loads(f"fn value(x: [T]) ↦ {formula}  fn slope(x) ↦ ∂ value(x) / ∂ x")
    x = np.random.default_rng(0).normal(size=250)
    assert_close(module.slope(x[:6]), differences(module.value, x[:6]), rtol=1e-6, atol=1e-8)
    assert peak_memory(module.slope, x) < 60 * x.nbytes
