"""A large loop over passed definitions is a program of its own, which serves every model."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from verifier import verify

import hilbert
from hilbert.frontend.lowering import calls
from hilbert.runtime import native, stored_programs, versions
from hilbert.runtime.native import translator

FITS = """open Prelude.Optimize
fn normal(y) ↦ maximumLikelihood(p ↦ −sum((y − p.μ)²) / p.v / 2 − count(y) · ln(p.v) / 2, { μ ≔ 0, v ≔ 1 })
fn logistic(y, x: covariates [n, k]) ↦ maximumLikelihood(β ↦ sum(y · (x @ β) − ln1p(exp(x @ β))), zeros(k))
fn level(y: [T]) ↦
  maximize(a ↦ let s[t in range(T)] ≔ if t = 0 then 0 else s[t − 1] + a · (y[t − 1] − s[t − 1]) in −sum((y − s)²), 0.5)
"""
ITERATE = """
def iterate(f, x, n) ≔ require x < 100 else "too far" in if n ≤ 0 then x else iterate(f, f(x), n − 1)
def grow(f, v, n) ≔ if n ≤ 0 then { v, n } else grow(f, concatenate(v, f(v, by ≔ n).rows), n − 1)
def alternate(f, g, x, n) ≔ if n ≤ 0 then x else alternate(f, g, g(f(x)), n − 1)
def descend(f, x, n) ≔ if n ≤ 0 then x else descend(f, x − ∂ f(x) / ∂ x / 4, n − 1)
"""
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(300, 2)), columns=["age", "dose"])
Y = 1.0 * (X.age + RANDOM.logistic(size=300) > 0)
SERIES = RANDOM.normal(size=300).cumsum() + RANDOM.normal(size=300)


@pytest.fixture(autouse=True)
def callees(tmp_path, monkeypatch):
    """Lists the name of each callee that is lowered. Every program is verified after every pass."""
    found, lowered, compile_program = [], calls._lowered, stored_programs.compile_program
    monkeypatch.setenv("HILBERT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(calls, "_lowered", lambda *a: found.append(a[0].definition.name) or lowered(*a))
    monkeypatch.setattr(stored_programs, "compile_program", lambda *a: compile_program(*a[:4], inspect=verify))
    return found


@pytest.fixture
def small_loops(monkeypatch):
    monkeypatch.setattr(calls, "_FEWEST_EXPRESSIONS", 0)
    monkeypatch.setattr(stored_programs, "_FEWEST_NODES", 0)


def version_of(function):
    (found,) = function._programs.values()
    return found


def test_the_optimiser_is_lowered_once_for_all_models(callees):
    fits = hilbert.loads(FITS)
    assert_close(fits.normal(SERIES).at, [SERIES.mean(), SERIES.var()], rtol=1e-7)
    found = fits.logistic(Y, X)
    assert_close(X.T @ (Y - 1 / (1 + np.exp(-X @ found.at))), [0, 0], atol=1e-8)
    assert list(found.to_pandas().index) == ["age", "dose"]
    assert len(callees) == 1
    assert [len(version_of(each).program.callbacks) for each in (fits.normal, fits.logistic)] == [1, 1]


def test_a_stored_fit_writes_no_assembly_and_gives_the_same_bits(monkeypatch, runs):
    first = hilbert.loads(FITS).level(SERIES)
    runs.clear()
    monkeypatch.setattr(translator.Translator, "__init__", None)
    assert hilbert.loads(FITS).level(SERIES) == first and runs["kernel"]


def test_another_release_never_finds_this_one_s_assembly(monkeypatch):
    digests = []
    for release in ("this", "next"):
        monkeypatch.setattr(stored_programs, "_COMPILER", release)
        stored_programs._sign([program := stored_programs.Program(None)], b"the same bytes")
        digests.append(program.digest)
    assert digests[0] != digests[1]


def test_a_fit_has_the_same_bits_whatever_the_cache_holds(monkeypatch):
    hilbert.loads(FITS).normal(SERIES)
    after_another = hilbert.loads(FITS).logistic(Y, X)
    monkeypatch.setenv("HILBERT_CACHE", "off")
    assert hilbert.loads(FITS).logistic(Y, X).covariance.tobytes() == after_another.covariance.tobytes()


@pytest.mark.parametrize(
    ("formula", "is_called"),
    [
        ("iterate(v ↦ v · a + x, x, 3)", True),
        ("iterate(v ↦ v + a, x[0], 2) + iterate(v ↦ v / 2, a, 4)", True),
        ("iterate(v ↦ v + iterate(w ↦ w · a, v, 2), x, 2)", True),
        ("grow((v, by) ↦ { rows ≔ (a · v)[:by] }, x, 2).v", True),
        ("iterate(v ↦ [sum(v[j] for j if x[j] ≤ x[i]) for i], x, 2)", True),
        ("(let go(k, s) ≔ if k = 2 then s else go(k + 1, iterate(v ↦ v + k, s, 2)) in go(0, x))", True),
        ("iterate(exp, −x, 2)", False),
        ("(let go(f, g, v) ≔ iterate(w ↦ f(g(w)), v, 2) in go(exp, w ↦ −w, x))", True),
        ("descend(v ↦ sum((v − a)²), x, 3)", False),
        ("∂ sum(iterate(v ↦ v · a, x, 3)) / ∂ a", False),
        ("[iterate(v ↦ v · a, each, 2) for each in x]", False),
        ("iterate(v ↦ v + x, 0, 2)", False),
        ("alternate(v ↦ v − a, abs, x, 3)", False),
    ],
)
def test_a_call_gives_what_inlining_does(small_loops, formula, is_called):
    source = f"{ITERATE} fn f(x, a) ↦ {formula}"
    expected = hilbert.loads(source, optimize=False).f([3, 1, 2], 0.5)
    for _ in ("compiled", "stored"):
        f = hilbert.loads(source).f
        assert_close(f([3, 1, 2], 0.5), expected)
        assert bool(version_of(f).program.callees) == is_called


def test_a_callee_is_lowered_again_for_answers_of_another_form(small_loops, callees):
    source = f"{ITERATE} fn same(x) ↦ iterate(v ↦ v + 1, x, 2)  fn shorter(x) ↦ iterate(v ↦ v[1:], x, 2)"
    module = hilbert.loads(source)
    assert (module.same([1, 2, 3]).tolist(), module.shorter([1, 2, 3]).tolist()) == ([3, 4, 5], [3])
    assert callees == ["iterate"] * 2


@pytest.mark.parametrize(
    "formula",
    [
        "iterate(v ↦ v · 50, x, 3)",
        'iterate(v ↦ require x > 1 else "too few" in v, x, 3)',
        "iterate(v ↦ iterate(w ↦ w + x[w[0]], v, 2), x, 3)",
        "iterate(v ↦ v.field, x, 3)",
    ],
)
def test_errors_keep_their_words_and_places(small_loops, formula):
    found = []
    for options in ({}, {}, {"optimize": False}):
        with pytest.raises(hilbert.HilbertError) as caught:
            hilbert.loads(f"{ITERATE} fn f(x) ↦ {formula}", **options).f(pd.Series([1.0, 3], ["hens", "geese"]))
        found.append((type(caught.value), str(caught.value)))
    assert found[0] == found[1] == found[2]


def test_calls_are_inlined_once_their_callbacks_have_cost_enough(small_loops, monkeypatch):
    f = hilbert.loads(f"{ITERATE} fn f(x, n) ↦ iterate(v ↦ cos(v), x, n)").f
    assert f(0, 1) == 1 and version_of(f)._options.keeps_calls
    assert f(0, 10**6) == pytest.approx(0.7390851332) and not version_of(f)._options.keeps_calls
    assert version_of(f)._lost < 10**4 * versions._PER_CALLBACK


def test_a_callee_that_keeps_being_called_becomes_one_kernel(small_loops, runs):
    f = hilbert.loads(ITERATE + "fn f(v) ↦ grow((v, by) ↦ { rows ≔ [sum(v)] }, v, 3).v").f
    for kernels in (0, 0, 0, 1, 2):
        assert f([1, 2]).tolist() == [1, 2, 3, 6, 12] and runs["kernel"] == kernels


def test_a_function_in_a_loop_becomes_one_kernel_for_each_small_size_that_recurs(runs):
    f = hilbert.loads("fn f(m) ↦ let go(v, k) ≔ if k = 0 then v else go(m @ v, k − 1) in sum(go(m[0] + 1, 2))").f
    for n, kernels in [(2, 0), (2, 0), (2, 0), (2, 1), (3, 1), (2, 2), *[(3, 2)] * 4, (3, 3)]:
        assert f(np.ones((n, n))) == 2 * n**3 and runs["kernel"] == kernels


def test_a_function_whose_loop_has_a_kernel_keeps_it():
    f = hilbert.loads("fn f(x, n) ↦ let go(s, k) ≔ if k = 0 then s else go(cos(s), k − 1) in go(sum(x), n) + x").f
    assert all(f([0], 10**5) == pytest.approx(0.7390851332) for _ in range(8))
    (executable,) = version_of(f)._executables.values()
    assert executable.kernels == 1


def test_calls_stay_if_they_are_too_long_to_inline(small_loops, monkeypatch):
    f = hilbert.loads(f"{ITERATE} fn f(x, n) ↦ iterate(v ↦ cos(v), x, n)").f
    f(0, 1)
    monkeypatch.setattr("hilbert.limits.INLINED_EXPRESSIONS", -1)
    assert f(0, 5000) == pytest.approx(0.7390851332) and version_of(f)._options.keeps_calls


def test_a_comparison_of_all_pairs_from_outside_is_still_a_sort(small_loops):
    source = f"{ITERATE} fn f(t) ↦ let later ≔ [t[j] ≥ t[i] for i, j] in iterate(v ↦ later @ v / count(t)², t, 1)"
    f = hilbert.loads(source).f
    assert f(np.ones(400_000))[0] == pytest.approx(1 / 400_000)
    assert any("sort" in fired.rule for fired in version_of(f).program.callbacks[0].fired)


def test_dates_out_of_order_are_seen_inside_a_callback():
    backwards = pd.Series(SERIES, pd.date_range("2020-01-01", periods=300)[::-1])
    with pytest.raises(hilbert.HilbertError, match="order"):
        hilbert.loads(FITS).level(backwards)


def test_a_short_hessian_is_not_compiled_again_around_its_inner_kernels():
    level = hilbert.loads(FITS).level
    level(SERIES[:100])
    runners = [each for part in version_of(level)._executables.values() for each in part._runners.values()]
    passes = [each for each in runners if each._entries_have_loops]
    assert passes and all(each._estimates.inner_share < 0.1 and not each._variants for each in passes)


def test_a_definition_for_all_sizes_is_one_kernel(monkeypatch):
    source = """def powers(x, n) ≔ forAllSizes(
                  require n < 50 else "too many" in [x[i]^k for i, k in range(n)])
                fn total(x, n) ↦ sum(powers(x, n))
                fn each(x, ns) ↦ [orElse(sum(powers(x, n)), −1) for n in ns]
                fn slope(x) ↦ ∂ total(x, 3) / ∂ x"""
    module, made, compiled = hilbert.loads(source), [], native.compile_kernel
    monkeypatch.setattr(native, "compile_kernel", lambda *given: made.append(given) or compiled(*given))
    assert [module.total([2] * n, n) for n in (1, 2, 3)] == [1, 6, 21] and len(made) == 1
    assert module.each([2], [1, 99, 3]).tolist() == [1, -1, 7] and module.slope([2]).tolist() == [5]
