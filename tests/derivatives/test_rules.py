"""Each primitive's derivative, in both modes and to second order, and the table of edge cases."""

import numpy as np
import pytest
from differences import assert_derivatives
from helpers import assert_close
from scipy import special

import hilbert
from hilbert.ir.nodes import Node
from hilbert.ir.primitives import ENTRYWISE
from hilbert.passes.derivatives.steps import rule_of

NAN, INF = np.nan, np.inf
RNG = np.random.default_rng(0)
MATRIX = RNG.normal(size=(3, 3))

ENTRYWISE_FORMULAS = [
    "x[0] + x[1] − x[0] · x[1] / x[2] − (−x[2]) ^ 3 + x[0] ^ x[1] + 2 ^ x[2] + x[1] ^ 1.5",
    "exp(x) + ln(x) + expm1(x) + ln1p(x) + sqrt(x) + abs(x − 0.5)",
    "sin(x) + cos(x) + tan(x) + tanh(x) + asin(x) + acos(x / 2) + atan(x)",
    "atan2(x[0], −x[1]) + atan2(1e200 · x[2], 1e200) + fmod(8 · x[0], x[1]) + mod(−8 · x[2], x[1])",
    "max(x, 0.5) · min(x[0], x, 0.75) + floor(4 · x) · ceil(4 · x) · round(4 · x) · x + uniform(1, floor(x)) · x",
    "lnGamma(x) + lnGamma(−3 · x) + lnGamma(40 · x) + erfc(x) + erfcInverse(x)",
    "gammaTail(x[0], x[1]) + gammaTail(9 · x[1], 9 · x[2]) + gammaTail(30 · x, 12)",
]
STRUCTURED_FORMULAS = [
    'einsum("ij,jk,kl,l->i", x, x, x, x[0]) + einsum("ii->i", x²) + einsum("ii,j->j", x, x[1])',
    'einlogsum("ij,jk->ik", x, x²) + einlogsum("ij,jk,kl->il", x, x, −x) + einlogsum("ii->", x)',
    'einmaxplus("ij,jk->ik", x, x²)² + einmaxplus("ij,jk,kl->il", x, x, −x) + einmaxplus("ij->", x)²',
    'einmax("ij,j->i", x, x[0]) + einmax("ij,jk,k->", x, x, x[1]) + einargmax("ij->i", x) · x[0]',
    "sort(x[0])² · argsort(x[1]) + cumsum(x)[1]² + reshape(x, 9)[[8, 0, 8]]²",
    "concatenate(x[1:], [x[0]², [1, 2, x[2, 2]]])[1:, [2, 0]]² + x[[0, 1], [2, 2]][1]",
    "put(put(x, 1, x[0]²), 0, 2, x[1, 1]) · put(x, 2, x[0, 0])",
    "solve(x, x[0]²) + solve(x, [1, 2, 3]) + solve(identity(3) + 1, x)[0]² + inverse(x)[1] + logDet(x)",
    "cholesky(x @ transpose(x) + x / 9 + identity(3))",
    "let e ≔ eigenSymmetric(x + transpose(x)) in e.vectors + e.values[0] · e.values[2]",
    "let f ≔ svd(x[:2]) in f.u @ (f.v[:2] · f.s[0]) + sum(f.v) + f.s[1]",
]


@pytest.mark.parametrize("formula", ENTRYWISE_FORMULAS)
def test_entrywise_primitives(formula, engine):
    assert_derivatives(formula, [0.3, 0.7, 0.9], engine)


@pytest.mark.parametrize("formula", STRUCTURED_FORMULAS)
def test_structured_primitives(formula):
    assert_derivatives(formula, MATRIX)


def test_every_entrywise_primitive_has_a_derivative():
    assert [name for name in ENTRYWISE if rule_of(Node(name)) is None] == []


@pytest.mark.parametrize("order", range(4))
def test_polygamma_in_machine_code(order):
    x = np.array([1e-8, 0.01, 0.5, 1, 3.7, 25, 1e6, -0.3, -7.6])
    formula = "lnGamma(x)"
    for _ in range(order + 1):
        formula = f"(∂ sum({formula}) / ∂ x)"
    assert_close(hilbert.loads(f"fn f(x) ↦ {formula}", engine="native").f(x), special.polygamma(order, x), rtol=1e-12)


def test_the_gamma_tail_has_no_slope_where_it_has_no_value():
    slope = hilbert.loads("fn f(a, x) ↦ ∂ gammaTail(a, x) / ∂ a", engine="numpy").f
    assert_close(slope(2, [np.nan, -1, 0, np.inf]), [np.nan, np.nan, 0, 0])


@pytest.mark.parametrize("a", [1e-3, 0.4, 1, 2.5, 80, 5000])
def test_the_gamma_tail_in_its_shape_keeps_its_digits(a):
    x = np.array([1e-6, 0.2, 0.9, 1.1, 1.3]) * max(a, 1) + [0, 0, 0, 0, 60]
    slope = hilbert.loads("fn f(a, x) ↦ ∂ gammaTail(a, x) / ∂ a", engine="numpy").f(a, x)
    is_upper, step = x > a, 1e-5 * min(a, np.sqrt(a))
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = [
            np.log(np.where(is_upper, special.gammaincc(b, x), special.gammainc(b, x))) for b in (a - step, a, a + step)
        ]
        expected = np.nan_to_num(np.where(is_upper, 1, -1) * np.exp(logs[1]) * (logs[2] - logs[0]) / (2 * step))
    assert_close(slope, expected, rtol=1e-6, atol=0)


EDGES = [
    ("sum(select(x > 0, sqrt(x), 0))", [4, 0, -1, NAN], [0.25, 0, 0, 0]),
    ("sum((x > 0) · sqrt(abs(x)))", [4, 0], [0.25, 0]),
    ("((x > 0) @ sqrt(x))", [4, 0], [0.25, 0]),
    ("sum(binned([0, 7], sqrt(x), 2))", [4, 0], [0.25, 0]),
    ("(if x[0] > 0 then sqrt(x[0]) else x[1])", [-1, 2], [0, 1]),
    ("sum(ln(v) for v in x if v > 0)", [2, 0, NAN], [0.5, 0, 0]),
    ("sum(sqrt(x[0]) · v for v in x if v > 9)", [0, 1], [0, 0]),
    ("sqrt(x)[0]", [4, 0], [0.25, 0]),
    ("cumsum(sqrt(x))[0]", [4, -1], [0.25, 0]),
    ("sum(put(sqrt(x), 1, 7))", [4, 0], [0.25, 0]),
    ("sum(([[1, 2], [0 / 0, ∞]] @ x)[[0]]²)", [1, 1], [6, 12]),
    ("(let go(k, y, z) ≔ if k = 2 then y else go(k + 1, z, sqrt(z − 2)) in go(0, 0, x[0]))", [3, 0], [0.5, 0]),
    ("sum((x > 1) + floor(x) + argsort(x) + uniform(1, x) + argmax(x))", [2, 0.5], [0, 0]),
    ("sum(abs(x))", [-2, 0], [-1, 0]),
    ("sqrt(x[0]) + x[1]", [0, 1], [INF, 1]),
    ("max(x[0], x[1]) + 2 · min(x[1], x[0])", [1, 1], [1, 2]),
    ("maximum(x) + 2 · minimum(x)", [3, 3], [3, 0]),
    ('einmaxplus("i,j->", x, x)', [3, 3], [2, 0]),
    ('einmax("i,i->", x, [2, 1])', [1, 2], [2, 0]),
    ("maximum(x[:0]) + x[0]", [1, 2], [1, 0]),
    ("x[0] ^ x[1]", [0, 2], [0, 0]),
    ("x[0] ^ x[1]", [0, 0], [0, 0]),
    ("x[0] ^ x[1]", [0, 1], [1, 0]),
    ("logSumExp(x)", [1000, 1000, -INF], [0.5, 0.5, 0]),
    ("logSumExp(x)", [-INF, -INF], [0, 0]),
    ("logSumExp(ln(x))", [0, 0], [0, 0]),
    ("cholesky([[x[0], x[1]], [x[2], 5]])[1, 0]", [4, NAN, 2], [-0.125, 0, 0.5]),
    ("sum(eigenSymmetric(diagonal(x)).values²)", [2, 2], [4, 4]),
    # These are x itself, but no step knows. 0 would be a wrong number.
    ("(sqrt(x)²)[0]", [0, 1], [NAN, 0]),
    ("exp(ln(x))[1]", [1, 0], [0, NAN]),
    ("ln(x[0])", [-1, 1], [NAN, 0]),
]


@pytest.mark.parametrize(("formula", "x", "expected"), EDGES)
def test_edge_cases_in_both_modes(formula, x, expected):
    source = (
        f"open Prelude.LinearAlgebra  def g(x) ≔ {formula}  fn f(x) ↦ [∂ g(x) / ∂ x, (∂ (g(x) + zeroed(x)) / ∂ x)[0]]"
    )
    assert_close(hilbert.loads(source, engine="numpy").f(x), [expected] * 2)


def test_second_derivatives_drop_what_was_not_read_and_keep_what_is_merely_zero(engine):
    hessian = hilbert.loads(
        "open Prelude.Calculus fn f(x) ↦ hessian(v ↦ (v ^ 1.5)[0] + v[1]² · v[0], x)", engine=engine
    ).f
    assert_close(hessian([4, 0, -1]), [[0.375, 0, 0], [0, 8, 0], [0, 0, 0]])


def test_a_quotient_of_large_numbers_keeps_its_slope():
    source = "fn f(x) ↦ let slope ≔ ∂ sum(ln(1 + exp(x))) / ∂ x in [(∂ slope / ∂ x)[0], ∂ sum(slope) / ∂ x]"
    assert_close(hilbert.loads(source, engine="numpy").f([400]), [[0], [0]])
