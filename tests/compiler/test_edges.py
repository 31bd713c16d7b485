"""Singular matrices, contractions with one term or none, and counters that rounding decides."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from helpers import assert_close, refusal
from scipy import linalg

import hilbert

ALGEBRA = "open Prelude.LinearAlgebra  fn solved(a, b) ↦ solve(a, b)  fn factor(a) ↦ cholesky(a)"


@pytest.mark.parametrize(("n", "trials"), [(3, 150), (6, 150), (110, 3)])
def test_singular_matrices_fail_and_sound_ones_pass_in_any_units(loads, n, trials):
    module, rng = loads(ALGEBRA), np.random.default_rng(n)
    for trial in range(trials):
        left, right = rng.integers(-9, 10, (2, n, n - 1)) * (rng.random((2, n, n - 1)) < 0.7)
        u, v = 2.0 ** (rng.integers(-40, 40, (2, n)) * (trial % 2))
        assert np.isnan(module.solved(left @ right.T * np.outer(u, v), u)).all()
        assert np.isnan(module.factor(left @ left.T * np.outer(u, u))).all()
        assert module.logDet(left @ right.T * np.outer(u, v)) == -np.inf
        a = left @ left.T + np.eye(n)
        assert_close(module.solved(a * np.outer(u, v), u * a.sum(axis=1)) * v, np.ones(n), rtol=1e-6)
        assert_close(module.factor(a * np.outer(u, u)) / u[:, None], np.linalg.cholesky(a))
        assert_close(module.logDet(-a * np.outer(u, v)), np.linalg.slogdet(a)[1] + np.log(u * v).sum())


def test_an_ill_conditioned_matrix_passes_while_it_has_digits(loads):
    module, a = loads(ALGEBRA), linalg.hilbert(10)
    assert_close(module.solved(a, a.sum(axis=1)), np.ones(10), rtol=0.01)
    assert np.isfinite(module.factor(a)).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_matrix_that_is_not_finite(loads, bad):
    module = loads(ALGEBRA)
    for a in ([[bad, 0], [0, 1]], [[1, 0], [bad, 1]], [[1, 0], [0, bad]]):
        assert np.isnan([*module.solved(a, [1, 1]), *module.factor(a).flat, module.logDet(a)]).all()


def test_a_small_system_needs_no_scipy():
    code = f"import hilbert, sys; m = hilbert.loads({ALGEBRA!r}); m.solved(m.factor([[4]]), [1]); print(*sys.modules)"
    assert "scipy" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,j->i", [(5000, 1), (1,)]),
        ("ji,jk->ki", [(1, 5000), (1, 1)]),
        ("ij,jk->ik", [(70, 1), (1, 70)]),
        ("ij,jk,k->i", [(4, 1), (1, 3), (3,)]),
        ("i,j,j->i", [(5000,), (3,), (3,)]),
        ("ij,j,j->", [(1, 1), (1,), (1,)]),
    ],
)
def test_a_factor_of_zero_does_not_hide_a_nan(loads, subscripts, shapes):
    operands, names = [np.ones(shapes[0]), *map(np.zeros, shapes[1:])], ", ".join("abc"[: len(shapes)])
    operands[0].flat[0] = np.nan
    found = loads(f'fn f({names}) ↦ einsum("{subscripts}", {names})').f(*operands)
    assert_close(found, np.einsum(subscripts, *operands))


@pytest.mark.parametrize(("semiring", "empty"), [("einsum", 0), ("einmaxplus", -np.inf), ("einlogsum", -np.inf)])
def test_a_reduction_of_no_terms_ignores_the_other_factors(loads, semiring, empty):
    module = loads(f"""
        fn f(a, c) ↦ {semiring}("j,j,i->i", a, a, c)
        fn g(a, m, c) ↦ {semiring}("j,jk,ik->i", a, m, c)
        fn h(a, m, c) ↦ let none ≔ which(a) in g(a[none], m[none], c)""")
    c = np.array([np.inf, np.nan, 1])
    for found in (module.f([], c), module.g([], np.ones((0, 2)), np.c_[c, c]), module.h([0], [[1, 1]], np.c_[c, c])):
        assert_close(found, np.full(3, empty))


@pytest.mark.parametrize("test", ["=", "≥", "≤"])
def test_no_loop_that_stops_is_refused(test):
    f = hilbert.loads(f"fn f(k, step, c, n) ↦ if k + c {test} n then k else f(k + step, step, c, n)").f
    steps = [1, -3, 0.1, -0.7, 1e-9, 1e308, -1e308, np.inf]
    for start, step, c in itertools.product([0, 0.3, -1e11, 2.0**53, -1e308], steps, [0, 0.1, 1e15]):
        values = [k + c for k in itertools.accumulate([start] + [step] * 7)]
        if test == "=" or (step > 0) == (test == "≥"):
            assert f(start, step, c, values[-1]) + c == values[-1]


def test_counters_at_the_edges(loads):
    module = loads("""
        fn shifted(k, n) ↦ if k + 0.1 = n then k else shifted(k + 1, n)
        fn below(k, step) ↦ if k < 5 then below(k + step, step) else k""")
    assert module.shifted(0, 4.1) == 4
    assert np.isnan(module.below(0, np.nan))
    for k, n in ((0, 4.2), (0, 1e12 + 0.5), (0, np.inf), (5, 4.1)):
        assert "never stop" in refusal(module.shifted, k, n)
    assert "never stop" in refusal(module.below, -np.inf, 1)
