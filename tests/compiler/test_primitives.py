import functools
import itertools
import math

import numpy as np
import pytest
from helpers import assert_close, refusal
from scipy import special, stats

import hilbert
from hilbert.ir.primitives import ENTRYWISE
from hilbert.runtime.native import machine

pytestmark = pytest.mark.optimized

EDGES = np.array([0, -0.0, 1, -1, 0.5, -2.5, 3, 709.7, 710, -745, -746, 5e-324, 1e-310, 1e308, np.inf, -np.inf, np.nan])
UNARY = {
    "abs": np.abs, "floor": np.floor, "ceil": np.ceil, "sqrt": np.sqrt, "exp": np.exp, "ln": np.log, "sin": np.sin,
    "cos": np.cos, "tan": np.tan, "tanh": np.tanh, "expm1": np.expm1, "ln1p": np.log1p, "isMissing": np.isnan,
    "erfc": special.erfc, "erfcInverse": special.erfcinv, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan,
}  # fmt: skip
BINARY = {
    "x + y": np.add, "x − y": np.subtract, "x · y": np.multiply, "x / y": np.divide, "x ^ y": np.float_power,
    "x < y": np.less, "x ≥ y": np.greater_equal, "x = y": np.equal, "x ≠ y": np.not_equal, "max(x, y)": np.maximum,
    "min(x, y)": np.minimum, "_gammaTail(x, y)": special.gammaincc, "x ∧ y": lambda x, y: (abs(x) > 0) & (abs(y) > 0),
    "select(x, y, 2)": lambda x, y: np.where(abs(x) > 0, y, 2), "atan2(x, y)": np.arctan2, "fmod(x, y)": np.fmod,
    "mod(x, y)": np.mod, "round(x)": lambda x, y: np.round(x), "sign(x)": lambda x, y: np.sign(x),
}  # fmt: skip


def test_every_named_entrywise_primitive_is_tested_here():
    tested = {*UNARY, *(formula.split("(")[0] for formula in BINARY), "lnGamma", "uniform"}
    assert {name for name, each in ENTRYWISE.items() if each.public} <= tested


@pytest.mark.parametrize("name", UNARY)
def test_function(loads, name):
    f = loads(f"fn f(x) ↦ {name}(x)").f
    with np.errstate(all="ignore"):
        expected = UNARY[name](EDGES)
    assert_close(f(EDGES), expected, rtol=1e-13, atol=5e-324)
    assert_close([f(x) for x in EDGES], expected, rtol=1e-13, atol=5e-324)


@pytest.mark.parametrize("formula", BINARY)
def test_operator(loads, formula):
    x, y = np.meshgrid(EDGES, EDGES)
    with np.errstate(all="ignore"):
        assert_close(loads(f"fn f(x, y) ↦ {formula}").f(x, y), BINARY[formula](x, y), rtol=1e-14, atol=0)


def test_exp_and_ln_are_good_to_the_last_place(loads):
    module, rng = loads("fn up(x) ↦ exp(x)\nfn down(x) ↦ ln(x)"), np.random.default_rng(0)
    x = np.r_[rng.uniform(-708, 709, 50_000), rng.normal(size=50_000), rng.normal(size=5_000) * 1e-9]
    np.testing.assert_array_max_ulp(module.up(x), np.array([math.exp(each) for each in x]), 1)
    np.testing.assert_array_max_ulp(module.down(np.exp(x)), np.array([math.log(each) for each in np.exp(x)]), 1)
    assert (module.up(0), module.down(1)) == (1, 0)


def test_ln_gamma_extends_the_factorial(loads):
    f = loads("fn f(x) ↦ lnGamma(x)").f
    assert_close(f([1, 6, 0.5, 0, -np.inf]), np.log([1, 120, math.sqrt(math.pi), np.inf, np.inf]))


def test_draws_are_uniform_and_depend_on_seed_and_counter_alone(loads):
    source = "fn f(seed, k) ↦ uniform(seed, k)"
    counters = np.arange(20_000)
    first, second = loads(source).f(1, counters), loads(source).f(2, counters)
    assert stats.kstest(first, "uniform").pvalue > 0.01
    assert abs(np.corrcoef([first[1:], first[:-1], second[1:]]) - np.eye(3)).max() < 0.03
    assert first[77] == hilbert.loads(source, engine="numpy").f(1, 77)


REDUCTIONS = {
    "einsum": (np.multiply, np.sum),
    "einmax": (np.multiply, np.max),
    "einmaxplus": (np.add, np.max),
    "einlogsum": (np.add, special.logsumexp),
    "einargmax": (np.add, np.argmax),
}


@pytest.mark.parametrize("semiring", REDUCTIONS)
@pytest.mark.parametrize(
    "subscripts", ["i,ij->j", "ij,j->i", "ij,jk->ki", "iij->i", "i,ij,j->i", "ij,jk,kl,l->i", "i,->"]
)
def test_contraction_against_brute_force(loads, semiring, subscripts):
    inputs, output = subscripts.split("->")[0].split(","), subscripts.split("->")[1]
    reduced = sorted(set("".join(inputs)) - set(output))
    if semiring == "einargmax" and len(reduced) > 1:
        assert "exactly one" in refusal(loads, f'fn f(x) ↦ einargmax("{subscripts}", x, x, x, x)')
        return
    rng, sizes, (times, plus) = np.random.default_rng(0), {"i": 3, "j": 11, "k": 4, "l": 2}, REDUCTIONS[semiring]
    operands = [rng.integers(-3, 4, [sizes[label] for label in labels]) for labels in inputs]
    order = [*output, *reduced]
    terms = np.empty([sizes[label] for label in order])
    for index in itertools.product(*map(range, terms.shape)):
        entries = [
            x[tuple(index[order.index(label)] for label in labels)] for x, labels in zip(operands, inputs, strict=True)
        ]
        terms[index] = times.reduce(entries)
    names = ", ".join("abcd"[: len(inputs)])
    result = loads(f'fn f({names}) ↦ {semiring}("{subscripts}", {names})').f(*operands)
    assert_close(result, plus(terms.reshape(*terms.shape[: len(output)], -1), axis=-1))


def test_large_contractions(loads):
    rng = np.random.default_rng(1)
    a, b, tall = rng.normal(size=(140, 300)), rng.normal(size=(300, 130)), rng.normal(size=(5000, 5))
    module = loads("""
        fn times(a, b) ↦ einsum("ij,jk->ik", a, b)
        fn best(a, b) ↦ { top ≔ einmaxplus("ij,jk->ik", a, b), at ≔ einargmax("ij,jk->ik", a, b) }
        fn gram(x) ↦ einsum("tp,tq->pq", x, x)
    """)
    sums = a[:, :, None] + b
    assert_close(module.times(a, b), a @ b)
    assert_close(module.best(a, b), [sums.max(axis=1), sums.argmax(axis=1)])
    assert_close(module.gram(tall), tall.T @ tall)


@pytest.mark.parametrize("register_entries", [64, 256])
def test_a_loop_gives_one_answer_however_many_registers_the_host_has(monkeypatch, register_entries):
    monkeypatch.setattr(machine, "register_entries", lambda: register_entries)
    walk = hilbert.loads(
        'def f(t, v, m) ≔ if t = 0 then v else f(t − 1, einsum("i,ij->j", v, m), m)', engine="native"
    ).f
    for size in (3, 21, 75):
        m = np.random.default_rng(size).normal(size=(size, size))
        assert_close(walk(3, m[0], m), np.linalg.matrix_power(m, 4)[0], atol=1e-10)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5])
def test_a_loop_follows_positions_and_refuses_any_that_names_no_entry(loads, size):
    follow = loads("def f(t, at, links) ≔ if t = rows(links) then at else f(t + 1, links[t, at], links)").f
    links = np.random.default_rng(size).permuted(np.tile(np.arange(size), (7, 1)), axis=1)
    for start in (-0.0, *range(size)):
        assert follow(0, start, links) == functools.reduce(lambda at, row: row[at], links, int(start))
    for start in (-1, -0.5, 5e-324, size - 0.5, size, 2.0**63, 2.0**64, -(2.0**63), np.inf, -np.inf, np.nan):
        assert refusal(follow, 0, start, links).startswith("at is")


def test_reductions_at_the_edges(loads):
    module = loads('fn f(m) ↦ [einsum("ij->i", m), einmax("ij->i", m), einlogsum("ij->i", m)]\nfn at(v) ↦ argmax(v)')
    nan, inf = np.nan, np.inf
    assert_close(module.f(np.zeros((1, 0))), [[0], [-inf], [-inf]])
    assert_close(
        module.f([[nan, 1], [inf, -inf], [-inf, -inf]]), [[nan, nan, -inf], [nan, inf, -inf], [nan, inf, -inf]]
    )
    assert [module.at(v) for v in ([1, nan, 5, nan], [-inf, -inf], [2, 7, 7])] == [1, 0, 1]
    assert "nothing to choose from" in refusal(module.at, [])


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x[1, 2, 3]", lambda x: x[1, 2, 3]),
        ("x[:, :, 1]", lambda x: x[:, :, 1]),
        ("x[:, [2, 0]]", lambda x: x[:, [2, 0]]),
        ("x[0, :, [3, 1]]", lambda x: x[0][:, [3, 1]]),
        ("x[[1, 0], [2, 2]]", lambda x: x[[1, 0], [2, 2]]),
        ("x[[[0], [1]]]", lambda x: x[[[0], [1]]]),
        ("put(x, 1, 2, 0)[1]", lambda x: x[1] * [[1], [1], [0]]),
        ("reshape(x, 4, size(x) / 4)", lambda x: x.reshape(4, 6)),
        ("cumsum(x)", lambda x: x.cumsum(axis=0)),
        ("concatenate(x[0], slice(x[1], 1, 3))", lambda x: np.r_[x[0], x[1, 1:]]),
        ('einsum("...k->...", x) + rank(x)', lambda x: x.sum(axis=2) + 3),
        ("lifted(x, [1, 2])", lambda x: np.ones_like(x) * [[[1]], [[2]]]),
    ],
)
def test_layout(loads, formula, expected):
    x = np.arange(24.0).reshape(2, 3, 4)
    assert_close(loads(f"fn f(x) ↦ {formula}").f(x), expected(x))


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("m[2]", "is 2, but m has 2 rows"),
        ("m[0, −1]", "is -1, but m has 3 columns"),
        ("m[[0, 0.5]]", "0.5 at position 1, but an index into m must be a whole number"),
        ("m[0][m[0] > 0]", "x[which(mask)]"),
        ("m[0 / 0]", "NaN"),
        ("m[0, 0, 0]", "cannot take 3 subscripts"),
        ("put(m, 0, [1, 2])", "a vector of length 3, but the new one is a vector of length 2"),
        ("range(−1)", "whole number, 0 or more"),
        ("zeros(2, 2.5)", "but is 2.5"),
        ("indices(m / 2)", "whole numbers, but has 0.5 at position [0, 0]"),
        ("reshape(m, 5)", "number of entries"),
        ("solve(m, m)", "square"),
        ("argsort(m)", "needs a vector"),
        ("size(m, 2)", "no axis 2"),
        ("[m, 1]", "one shape"),
        ("m + [[1, 1, 1]]", "m is a 2×3 matrix and the other is a 1×3 matrix"),
        ('einsum("ii->", m)', "one size for i"),
        ("m.x", "no field x"),
        ("m(0)", "cannot be called"),
    ],
)
def test_misuse(loads, formula, words):
    assert words in refusal(loads(f"fn f(m) ↦ {formula}").f, np.ones((2, 3)))


@pytest.mark.parametrize("n", [0, 9, 5000, 6000])
def test_sorting_is_stable_with_nan_last(loads, n):
    rng = np.random.default_rng(n)
    v = rng.choice(EDGES[: -1 if n == 6000 else None], n) * (1 - rng.integers(0, 3, n) * 2.0**-52)
    f = loads("def f(k, v) ≔ if k = 0 then { order ≔ argsort(v), sorted ≔ sort(v) } else f(k − 1, −v)").f
    order, ordered = f(2, v)
    np.testing.assert_array_equal(order, np.argsort(v, kind="stable"), strict=True)
    assert_close(ordered, np.sort(v))


def test_a_few_numbers_one_bit_apart_are_sorted_among_many_that_are_not(loads):
    v = np.random.default_rng(0).normal(size=6000)
    v[-200:] = np.r_[np.nextafter(v[:100], -np.inf), v[50:150]]
    assert loads("def f(v) ≔ argsort(v)").f(v).tolist() == np.argsort(v, kind="stable").tolist()


@pytest.mark.parametrize("n", [1, 3, 7, 60])
def test_solve_and_cholesky(loads, n):
    module = loads("fn left(a, b) ↦ solve(a, b)\nfn root(a) ↦ cholesky(a)")
    rng = np.random.default_rng(n)
    a, b, units = rng.normal(size=(n, n)), rng.normal(size=(n, 2)), 10.0 ** rng.integers(-9, 9, n)
    spread = (a @ a.T + np.eye(n)) * np.outer(units, units)
    assert_close(a @ module.left(a, b), b, atol=1e-9)
    assert_close(module.left(a * units, b[:, 0]) * units, np.linalg.solve(a, b[:, 0]), rtol=1e-7)
    assert_close(module.root(spread) / units[:, None], np.linalg.cholesky(a @ a.T + np.eye(n)), atol=1e-10)
    assert np.isnan([module.root(-spread), module.left(0 * a, a)]).all()


def test_a_pivot_that_is_only_rounding_is_a_failure(loads):
    module = loads("fn left(a) ↦ solve(a, [1, 1, 2])\nfn root(a) ↦ cholesky(a)")
    assert np.isnan(module.left(np.arange(1, 10).reshape(3, 3) / 10)).all()
    assert np.isnan(module.root(np.outer([0.1, 0.3], [0.1, 0.3]))).all()
    assert_close(module.left([[0, 1, 0], [0, 0, 1], [1, 0, 0]]), [2, 1, 1])
