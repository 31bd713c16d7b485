"""What kernels compute, to the last bit or the last few, and what their assembly holds."""

from unittest import mock

import numpy as np
import pytest
from helpers import assert_close, refusal
from scipy import special
from work import peak_memory

import hilbert
from hilbert.assembly import frame
from hilbert.assembly.code import Code
from hilbert.runtime.native import compile_kernel, requests

pytestmark = pytest.mark.optimized


def native(source):
    return hilbert.loads(source, engine="native").f


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x² − y²", lambda x, y: x * x - y * y),
        ("x · y + x", lambda x, y: x * y + x),
        ("1 − x · y", lambda x, y: 1 - x * y),
        ("ceil(x · 10 − 1)", lambda x, y: np.ceil(x * 10 - 1)),
        ("(x · x − y · y) · 3 + y / 3", lambda x, y: (x * x - y * y) * 3 + y / 3),
    ],
)
def test_arithmetic_is_rounded_as_written(formula, expected):
    x, y = np.random.default_rng(0).random((2, 203))
    x[0], y[100:] = 0.1, x[100:]
    module = hilbert.loads(
        f"""def g(x, y) ≔ {formula}
        fn lanes(x, y) ↦ g(x, y)
        fn turns(x, y, i ≔ 0, r ≔ zeroed(x)) ↦ if i = count(x) then r else turns(x, y, i + 1, put(r, i, g(x[i], y[i])))
        """,
        engine="native",
    )
    assert module.lanes(x, y).tobytes() == module.turns(x, y).tobytes() == expected(x, y).tobytes()


def test_the_terms_of_a_sum_are_rounded_as_written():
    x = np.random.default_rng(0).random(1000)
    assert native("fn f(x, y) ↦ sum(sqrt(x² − y²)) + sum(exp(x · x − y · y))")(x, x.copy()) == 1000


@pytest.fixture
def no_numpy(monkeypatch):
    """Fails a kernel that has Python run a primitive."""
    monkeypatch.setattr(requests, "_run", lambda node, *_: pytest.fail(f"{node.op} was left to NumPy"))


SPREAD = np.concatenate([np.linspace(-45, 45, 901), 10.0 ** np.arange(-300, 3, 7), [709.7, 710, -800, np.nan]])
CHANCES = np.concatenate([np.linspace(0, 2, 1001), 10.0 ** -np.arange(0, 308, 1.3), 2 - 0.1 ** np.arange(1, 16)])


@pytest.mark.parametrize(
    ("call", "x", "reference"),
    [
        ("tanh(x)", SPREAD, np.tanh),
        ("expm1(x)", SPREAD, special.expm1),
        ("erfcInverse(x)", CHANCES, special.erfcinv),
        ("gammaTail(x · 50, x · 49)", CHANCES, lambda x: special.gammaincc(x * 50, x * 49)),
    ],
)
def test_special_functions_are_native_and_accurate(no_numpy, call, x, reference):
    in_a_loop = native(f"fn f(x, turns) ↦ if turns = 0 then x else f({call}, turns − 1)")
    assert_close(in_a_loop(x, 1), reference(x), rtol=2e-15, atol=0)


def test_short_sorts_of_any_length_are_native(no_numpy):
    module = hilbert.loads("fn f(x, n) ↦ let v ≔ slice(x, 0, n) in [sort(v), argsort(v)]", engine="native")
    rng = np.random.default_rng(0)
    for n in (*range(35), 100, 256):
        for x in (rng.choice([np.nan, -np.inf, -0.0, 0, 1, 2, np.inf], 300), rng.normal(size=300), np.ones(300)):
            order = np.argsort(x[:n], kind="stable")
            assert_close(module.f(x, n), [x[order], order], 0, 0)


@pytest.mark.parametrize("n", [1, 2, 5, 8, 9])
def test_the_first_largest_of_a_few(n):
    rows = np.random.default_rng(n).choice([np.nan, -np.inf, 0, 0, 1, 1, 2], (60, n))
    f = native("fn f(m, i ≔ 0, r ≔ zeros(rows(m))) ↦ if i = rows(m) then r else f(m, i + 1, put(r, i, argmax(m[i])))")
    assert f(rows).tolist() == rows.argmax(axis=1).tolist()


@pytest.mark.parametrize("name", ["exp", "ln"])
def test_lanes_and_lone_numbers_get_the_same_bits_within_an_ulp_or_so(name):
    x = np.random.default_rng(0).uniform(-746, 710, 4000)
    x = np.concatenate([np.exp(x[x < 709]) if name == "ln" else x, x / 500, [0, 5e-324, 2.3e-308, np.inf, np.nan]])
    module = hilbert.loads(
        f"""fn lanes(x) ↦ {name}(x)
        fn turns(x, i ≔ 0, r ≔ x) ↦ if i = count(x) then r else turns(x, i + 1, put(r, i, {name}(x[i])))""",
        engine="native",
    )
    assert_close(module.turns(x), module.lanes(x), 0, 0)
    with np.errstate(all="ignore"):
        assert_close(module.lanes(x), {"exp": np.exp, "ln": np.log}[name](x), 3e-16, 5e-324)


def test_the_results_of_a_branch_stay_apart_when_the_stack_is_full(monkeypatch):
    monkeypatch.setattr(frame, "_STACK_ENTRIES", 0)
    f = native("""fn f(x, k) ↦
        let r ≔ if k > 1 then { a ≔ cumsum(x), b ≔ sort(x) } else { a ≔ sort(−x), b ≔ cumsum(−x) }
        in if k > 0 then f(r.a − 2 · r.b, k − 1) else x""")
    x = np.random.default_rng(0).normal(size=8)
    y = x.cumsum() - 2 * np.sort(x)
    assert_close(f(x, 2), np.sort(-y) + 2 * y.cumsum())


@pytest.mark.parametrize("columns", [1, 3, 8])
def test_the_short_sums_of_many_rows_are_not_stored(columns):
    f, rng = native("fn f(x, b) ↦ sum(abs(x @ b))"), np.random.default_rng(0)
    x, b = rng.normal(size=(20_003, columns)), rng.normal(size=columns)
    assert_close(f(x, b), abs(x @ b).sum())
    assert peak_memory(f, x, b) < 8 * len(x) / 2


def test_only_the_end_of_an_invariant_formula_is_stored():
    f = native("fn f(x, k, s) ↦ if k = 0 then s else f(x, k − 1, s + sum(sin(k + sqrt(exp(abs(x) + 1) + 2))))")
    x = np.linspace(-1, 1, 20_003)
    assert_close(f(x, 3, 0), np.sin(np.arange(1, 4)[:, None] + np.sqrt(np.exp(abs(x) + 1) + 2)).sum())
    assert peak_memory(f, x, 3, 0) < 1.5 * x.nbytes


def test_a_row_that_a_branch_chooses_is_stored_where_the_loop_keeps_it():
    source = "fn f(x: [n]) ↦ let u[t in range(4)] ≔ if t = 0 then x else u[t − 1] · x + 1 in sum(u[3])"
    f, x = native(source), np.linspace(0, 1, 20_003)
    assert_close(f(x), np.polyval([1, 0, 1, 1, 1], x).sum())
    # Besides its start and its result, the loop has two rows. There is none for the branch.
    assert peak_memory(f, x) < 4.5 * x.nbytes


@pytest.mark.parametrize("engine", ["auto", "native"])
def test_small_products_of_one_shape_share_their_code(engine, monkeypatch):
    texts, text = [], frame.Frame.text
    monkeypatch.setenv("HILBERT_CACHE", "off")
    monkeypatch.setattr(frame.Frame, "text", lambda self: texts.append(text(self)) or texts[-1])
    source = "fn f(A, P, n) ↦ if n = 0 then P else f(A, A @ (A @ P) @ A @ A, n − 1)"
    rng = np.random.default_rng(0)
    A, P = np.linalg.qr(rng.normal(size=(5, 5)))[0], rng.normal(size=(5, 5))
    power = np.linalg.matrix_power(A, 20_000)
    assert_close(hilbert.loads(source, engine=engine).f(A, P, 10_000), power @ P @ power, atol=1e-9)
    assert 0 < texts[-1].count("alwaysinline") < texts[-1].count('call void @"')


EDGES = np.array([0, -0.0, 1, -1, 5e-324, 1e-310, 1e-160, -1e-40, 1e40, -1e155, 1.7e308, np.inf, -np.inf, np.nan])


def test_small_constant_powers_are_as_accurate_as_the_library():
    powers, rng = [-16, -2, -1.5, -1, 0.5, 2.5, 4, 7], np.random.default_rng(0)
    f = native(f"fn f(x) ↦ [{', '.join(f'x^{n}' for n in powers)}]")
    x = np.concatenate([EDGES, rng.normal(size=500), np.exp(rng.normal(0, 30, 500))])
    with np.errstate(all="ignore"):
        found, expected = f(x), np.float_power(x, np.array(powers)[:, None])
    np.testing.assert_allclose(found, expected, 2.3e-16, 0)
    assert ((found == expected) | np.isnan(expected)).mean() > 0.99
    assert np.array_equal(np.signbit(found[expected == 0]), np.signbit(expected[expected == 0]))
    # A library that gives NaN shows that ordinary numbers never reach it.
    with mock.patch.object(Code, "library", lambda code, name, x, y: x * np.nan):
        assert native("fn f(x) ↦ x^−1.5 + fmod(x, 3)")([4]).tolist() == [1.125]
    assert f(np.array([4.0, 9])).T.tolist() == [[2.0 ** (2 * n) for n in powers], [3.0 ** (2 * n) for n in powers]]


def test_a_remainder_is_exact():
    f, rng = native("fn f(x, y) ↦ fmod(x, y)"), np.random.default_rng(0)
    numbers = np.concatenate([EDGES, np.arange(-7, 8), np.arange(30) / 10, np.exp(rng.normal(0, 20, 60))])
    x, y = (each.ravel() for each in np.meshgrid(numbers, numbers))
    with np.errstate(all="ignore"):
        found, expected = f(x, y), np.fmod(x, y)
    np.testing.assert_array_equal(found, expected)
    assert np.array_equal(np.signbit(found[expected == 0]), np.signbit(expected[expected == 0]))


def test_shifts_from_the_data_are_integers_only_while_they_are_whole():
    f = native("fn f(x, lags, k ≔ 0, s ≔ 0) ↦ if k = count(lags) then s else f(x, lags, k + 1, s + x[k − lags[k]])")
    x = np.array([1.0, 10, 100])
    with mock.patch("hilbert.runtime.native.compile_kernel", wraps=compile_kernel) as compiling:
        assert (f(x, [0, 1, 1]), f(x, [-1, 1e-20, 2])) == (12, 21)
    promised = [any(value.rank for value in call.args[2].whole_numbers) for call in compiling.call_args_list]
    assert promised.count(True) == 1 and not promised[-1]
    for lags in ([0, 2, 0], [0, 0.5, 0], [0, np.nan, 0], [0, 2.0**63, 0]):
        assert "the index is" in refusal(f, x, lags)


def test_a_recursion_may_meet_a_small_tensor_whose_size_is_not_compiled_in():
    f = native("""fn f(x) ↦ let v ≔ x[which(x > 0)] + [1, 1, 1],
        go(k, u) ≔ if k = 0 then u else let w ≔ if k = 2 then v else u in go(k − 1, w) + w
        in go(3, [1, 2, 3])""")
    assert f([1, 2, 0, 4]).tolist() == [7, 11, 18]


def test_a_formula_serves_both_a_product_that_may_call_numpy_and_a_later_sum():
    f = native("def f(a, k) ≔ if k = 0 then a else (let z ≔ a − k, y ≔ z @ a in f(y / sum(z), k − 1))")
    a = np.random.default_rng(0).random((300, 300))
    assert_close(f(a, 1), (a - 1) @ a / (a - 1).sum())
