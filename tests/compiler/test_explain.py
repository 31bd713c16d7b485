"""`explain` owns up to what is slow."""

import re

import numpy as np
import pytest

import hilbert

X = np.ones(1000)


def section(title, source, *args, **options):
    return re.search(rf"(?s)\n{title}[^\n]*\n(.*?)\n\n", hilbert.loads(source, **options).f.explain(*args))[1]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("x + 1", "a loop in constant memory, carrying 1000, scalar;"),
        ("x[1:]", "a loop in constant memory, carrying ? (sliced without a copy), scalar;"),
        ("concatenate(x, [k])", "a loop whose memory can grow, carrying ? (appended to in place), scalar;"),
        ("concatenate(x / 2, [k])", "a loop whose memory can grow, carrying ? (made anew, at a new size), scalar;"),
    ],
)
def test_growth(step, words):
    source = f"fn f(x, k) ↦ if k = 0 then x else f({step}, k − 1)"
    assert words in section("Loops", source, X, 5)
    assert (section("Copies", source, X, 5) == "  none") == ("anew" not in words)


def test_tables_that_trade_places_are_copied():
    source = "fn f(a, b, k) ↦ if k = 0 then a else f(b, put(a, k, 0), k − 1)"
    assert "1000 in native code" in section("Copies", source, X, X, 5)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("f(x, k − 1) + f(x, k − 2)", "a recursion that branches 2 ways"),
        ("1 + (if k > 3 then f(x, k − 2) else f(x, k − 1))", "an explicit stack, which grows with its depth"),
        ("sum(x · f(x + 1, k − 1))", "runs as NumPy, then native code"),
    ],
)
def test_recursion(body, words):
    assert words in section("Loops", f"fn f(x, k) ↦ if k ≤ 0 then sum(x) else {body}", X, 5)


@pytest.mark.parametrize(
    ("step", "length", "words"),
    [
        ("sort(x + k)", 1000, "sort of 1000; at <text>:1:"),
        ("sort(x + k)", 100, "none"),
        ("x + sort(x[k:])[0]", 100, "sort of ?, if it has more than 256 entries"),
        ('solve(einsum("i,j->ij", x, x), x)', 100, "solve of 100×100, 100"),
        ('solve(einsum("i,j->ij", x, x), x)', 4, "none"),
    ],
)
def test_calls_back_to_python(step, length, words):
    source = f"fn f(x, k) ↦ if k = 0 then x else f({step}, k − 1)"
    assert words in section("Calls back", source, X[:length], 5)
    assert section("Calls back", source, X[:length], 5, engine="numpy") == "  none"
