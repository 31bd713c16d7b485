"""Derivatives at zeros, infinities, ties and huge values, against what the mathematics gives there."""

import numpy as np
import pytest
from helpers import assert_close
from scipy import linalg, special

import hilbert
from hilbert.runtime import stored_programs

OPENED = "open Prelude.Calculus open Prelude.LinearAlgebra open Prelude.Distributions open Prelude.Optimize\n"
INF = np.inf
POINT = np.array([0.7, 0.4, 1.3])


def derivatives(loads, body):
    """The gradient backwards and forwards, and the Hessian, of a formula in p and the data x."""
    return loads(f"""{OPENED} def g(p, x) ≔ {body}
        fn f(p, x) ↦ {{ back ≔ ∂ g(p, x) / ∂ p, forth ≔ (∂ (g(p, x) + zeroed(p)) / ∂ p)[0],
                        second ≔ hessian(q ↦ g(q, x), p) }}""").f


# Each adds only a constant for the special entries of x, so to drop them changes no derivative.
STILL = [
    ("sum(let u ≔ (x / p[0])^p[1] in p[2] · u / (1 + u))", [0]),
    ("sum(sqrt(p[0] · x) · p[1]) · p[2]", [0]),
    ("sum(sqrt(p[1] · (x · p[0])^p[2]))", [0]),
    ("sum(p[2] · sigmoid(p[0] + p[1] · ln(x)))", [0]),
    ("sum(exp(−(x / p[0])^p[1])) · p[2]", [INF]),
    ("sum(normalTail((x − p[0]) / p[1]) · p[2])", [INF]),
    ("sum(gammaTail(2, x · p[0] · p[1])) · p[2]", [INF]),
    ("sum(sqrt([[v, v²] for v in x] @ p[:2])) · p[2]", [0]),
    ("sum(exp([[1, ln(v)] for v in x] @ p[:2])) · p[2]", [0]),
    ("sum(let s[t] ≔ x[t] · (p[0] + (if t = 0 then 0 else p[1] · s[0])) in sqrt(s[1:]) · p[2])", [0]),
    ("(let go(k, s) ≔ if k = count(x) then s else go(k + 1, s + (x[k] / p[0])^p[1]) in go(0, p[2]²))", [0]),
    ("sum(if v < 9 then sqrt(v · p[0]) · p[1] else p[2] for v in x)", [0]),
]


@pytest.mark.parametrize(("body", "special_entries"), STILL)
def test_an_entry_that_cannot_move_has_no_change(loads, body, special_entries):
    f, ordinary = derivatives(loads, body), [0.5, 2.0, 3.0]
    for found, expected in zip(f(POINT, ordinary + special_entries), f(POINT, ordinary), strict=True):
        assert np.isfinite(expected).all()
        assert_close(found, expected)


def test_a_zero_is_not_still_if_an_outer_derivative_moves_it():
    source = "fn f(a, b, z) ↦ ∂ (∂ (a · b + sqrt(z · b)) / ∂ b) / ∂ a"
    assert hilbert.loads(source).f(0, 2, 0) == 1


def test_only_a_derivative_that_is_nan_is_compiled_again(monkeypatch):
    seen, compile_program = [], stored_programs.compile_program
    monkeypatch.setenv("HILBERT_CACHE", "off")
    monkeypatch.setattr(stored_programs, "compile_program", lambda *a: seen.append(a[3]) or compile_program(*a))
    slope = hilbert.loads("fn f(a, x) ↦ ∂ sum(sqrt(a · x)) / ∂ a").f
    assert slope(1, [4, 9]) == 2.5 and np.isnan(slope(-1, [4, 9])) and len(seen) == 1
    assert slope(1, [4, 0]) == slope(1, [0, 4]) == 1 and [each.is_careful for each in seen] == [False, True]


@pytest.mark.parametrize(
    ("formula", "a", "sequences", "expected"),
    [
        ("sum(sqrt(sum(a[0] · z)) for z in s)", [1, 1], [[], [4]], [1, 0]),
        ("sum(sum(z · ln(a[k]) for z in s[k]) for k)", [0, 2], [[], [1]], [0, 0.5]),
        ("sum(sqrt(a[0]) · s[0]) + sqrt(a[1] · sum(s[0]))", [0, 1], [[], [1]], [0, 0]),
        ("sum(sqrt(sum(a[k] · v for v in s.values if v > 2 · k)) for k)", [1, 1], [[1], []], [0.5, 0]),
    ],
)
def test_a_sum_with_no_terms_has_no_change(loads, formula, a, sequences, expected):
    source = f"def g(a, s: [N, *]) ≔ {formula}  fn f(a, s: [N, *]) ↦ [∂ g(a, s) / ∂ a, (∂ (g(a, s) + 0 · a) / ∂ a)[0]]"
    assert_close(loads(source).f(a, sequences), [expected] * 2)


@pytest.mark.parametrize("offset", [0, 1e9, -1e12, 1e17, -1e30])
def test_shares_of_a_log_sum_exp_at_any_offset(loads, offset):
    x = offset + np.array([0, 0, 1.0, 2.0])
    shares = special.softmax(x - offset)
    found = derivatives(loads, "logSumExp(p + x)")(np.zeros(4), x)
    assert_close([found.back, found.forth], [shares] * 2)
    assert_close(found.second, np.diag(shares) - np.outer(shares, shares))


@pytest.mark.parametrize("offsets", [[1e17] * 5, [0, 0, -1e30, -1e30, -1e30], [1e12, 1e12, 0, 0, 0]])
def test_shares_under_a_comparison_at_any_offset(loads, offsets):
    f = loads("fn f(t, x) ↦ ∂ sum(logSumExp(x[j] for j if t[j] ≥ t[i]) for i) / ∂ x").f
    x = np.add(offsets, [0, 1, 0, 2, 1])
    assert_close(f(range(5), x), sum(np.r_[np.zeros(i), special.softmax(x[i:])] for i in range(5)))


def test_shares_through_a_recurrence_whose_states_are_all_far_down(loads):
    source = """fn f(e: [T, S], m: [S, S]) ↦
      ∂ (let α[t, j] ≔ e[t, j] + (if t = 0 then 0 else logSumExp(α[t − 1, i] + m[i, j] for i))
         in logSumExp(α[T − 1])) / ∂ e"""
    assert_close(loads(source).f(np.full((4, 3), -1e30), np.zeros((3, 3))), np.full((4, 3), 1 / 3))


def test_tanh_keeps_its_digits_in_the_tails(loads):
    x = np.array([-300, -20, -1e-9, 0, 0.5, 18])
    found = derivatives(loads, "sum(tanh(p))")(x, 0)
    assert_close(found.back, np.cosh(x) ** -2, rtol=1e-13, atol=0)
    assert_close(np.diag(found.second), -2 * np.tanh(x) * np.cosh(x) ** -2, rtol=1e-13, atol=0)


@pytest.mark.parametrize(
    ("body", "curvature"),
    [
        ("sum(abs(p)²)", 2),
        ("sum(let a ≔ abs(p) in select(a < 1, a · a / 2, a − 0.5))", 1),
        ("sum(abs(p) + 2 · ln1p(exp(−abs(p))))", 0.5),
        ("sum(cos(abs(p)))", -1),
        ("(let go(k, s) ≔ if k = 2 then s else go(k + 1, s + abs(p[k])^x) in go(0, 0))", 2),
    ],
)
def test_a_smooth_function_of_abs_has_its_curvature_at_0(loads, body, curvature):
    found = derivatives(loads, body)([0, 0], 2)
    assert_close(found.back, [0, 0])
    assert_close(found.second, curvature * np.eye(2))


@pytest.mark.parametrize(
    "body",
    [
        "sum(max(p, 0) + ln1p(exp(−abs(p))))",
        "sum(max(0, p) + ln1p(exp(−abs(p))))",
        "sum(p + max(−p, 0) + ln1p(exp(−abs(p))))",
        "sum(p − min(p, 0) + ln1p(exp(−abs(−p))))",
        "sum(select(v > 0, v, 0) + ln1p(exp(−abs(v))) for v in p)",
        "sum(max(x, p) + ln1p(exp(−abs(p − x))))",
        "(let s[k] ≔ max(p[k], 0) + ln1p(exp(−abs(p[k]))) + (if k = 0 then 0 else s[k − 1]) in s[1])",
    ],
)
def test_the_stable_spellings_of_softplus_are_smooth_at_0(loads, body):
    found = derivatives(loads, body)([0, 0], 0)
    assert_close([found.back, found.forth], [[0.5, 0.5]] * 2)
    assert_close(found.second, np.eye(2) / 4)
    assert_close(loads(f"fn f(p, x) ↦ ∂ ({body}) / ∂ p").f([0, 0], 0), [0.5, 0.5])


SYMMETRIC = "[[2 + p[0], p[1], 0], [p[1], 2, p[2]], [0, p[2], x]]"


@pytest.mark.parametrize("corner", [2, 2 + 1e-13, 5])
@pytest.mark.parametrize("values", [f"eigenSymmetric({SYMMETRIC}).values", f"svd({SYMMETRIC}).s"])
def test_curvature_at_repeated_values_is_that_of_the_determinant(values, corner):
    found, expected = (derivatives(hilbert.loads, body) for body in (f"sum(ln({values}))", f"logDet({SYMMETRIC})"))
    assert_close(found(np.zeros(3), corner).second, expected(np.zeros(3), corner).second, rtol=1e-6, atol=1e-7)


def test_slope_of_a_matrix_function_at_repeated_eigenvalues():
    source = f"""{OPENED} fn f(t, a, b) ↦
      ∂ (let e ≔ eigenSymmetric(a + t · b) in e.vectors @ diagonal(exp(e.values)) @ transpose(e.vectors)) / ∂ t"""
    b = np.array([[1.0, 2, 3], [2, 0, 1], [3, 1, -1]])
    for a in (np.eye(3), np.zeros((3, 3)), np.ones((3, 3))):
        assert_close(hilbert.loads(source).f(0, a, b), linalg.expm_frechet(a, b)[1], rtol=1e-6, atol=1e-6)


def test_a_fit_with_infinite_outer_cuts_is_the_fit_with_distant_ones():
    fit = hilbert.loads(f"""{OPENED} fn f(y, x, far) ↦
      maximumLikelihood(p ↦ let c ≔ [−far, p.c[0], p.c[1], far], Φ(z) ≔ normalTail(p.β · x − z)
                            in sum(ln(Φ(c[y + 1]) − Φ(c[y]))), {{ β ≔ 0, c ≔ [0, 1] }})""").f
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    y = np.digitize(x + rng.normal(size=60), [-0.5, 0.5])
    assert_close(fit(y, x, INF).covariance, fit(y, x, 50).covariance, rtol=1e-6)


@pytest.mark.parametrize("vectors", ["eigenSymmetric(a + t · b).vectors", "svd(a + t · b).u"])
def test_a_vector_whose_value_is_repeated_has_no_slope(vectors):
    f, b = hilbert.loads(f"{OPENED} fn f(t, a, b) ↦ ∂ abs({vectors} + 2) / ∂ t").f, np.ones((3, 3)) + np.diag([0, 1, 3])
    tied, lone = ([0, 1], 2) if "eigen" in vectors else ([1, 2], 0)
    for unit in (1, 1e-9, 1e9):
        slopes = f(0, unit * np.diag([2, 2, 5]), unit * b)
        assert np.isnan(slopes[:, tied]).any(axis=0).all() and np.nanmax(abs(slopes)) < 1
        assert_close(slopes[:, lone], [1 / 3, 1 / 3, 0], atol=1e-6)


@pytest.mark.parametrize("huge", ["exp(p)", "10^p", "expm1(p)", "exp(p / 2)²"])
def test_what_has_overflowed_does_not_move(huge):
    f = derivatives(hilbert.loads, f"sum(1 / (1 + {huge}))")
    found, ordinary = f([800, 0.5], 0), f([0.5, 0.5], 0)
    assert_close([found.back, found.forth], [[0, ordinary.back[1]]] * 2)
    assert_close(found.second, np.diag([0, ordinary.second[1, 1]]))


def test_an_overflow_that_reaches_the_result_has_no_slope():
    slopes = hilbert.loads("fn f(x) ↦ ∂ ln(1 + exp(x)) / ∂ x").f([710, 0])
    assert np.isnan(slopes[0, 0]) and slopes[1, 1] == 0.5


def test_a_pole_is_not_taken_for_an_overflow():
    assert np.isnan(hilbert.loads("fn f(x) ↦ ∂ (1 / (1 + x^−1)) / ∂ x").f(0))
