"""A label's code is never a number, and a mask is no index, however the program is spelled or compiled."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from command_line import Shell
from helpers import refusal

import hilbert

G, X = ["b", "a", "b", "c"], [1, 2, 4, 8]


@pytest.fixture(params=[True, False], ids=["optimised", "as written"])
def function(request):
    return lambda text: (
        hilbert.loads(f"open Prelude.Times open Prelude.Statistics fn f{text}", optimize=request.param).f
    )


MISUSES = {
    "g + 1": "calculates",
    "sum(g) / count(g)": "calculates",
    "mean(g)": "calculates",
    "cumsum(g)": "calculates",
    "g @ x": "calculates",
    "g · (x > 1)": "calculates",
    "maximum(g) − minimum(g)": "calculates",
    "let h[t] ≔ if t = 0 then g[t] else h[t − 1] + g[t] in h": "calculates",
    "let go(k, a) ≔ if k = 3 then sqrt(a) else go(k + 1, g[k]) in go(0, 0)": "calculates",
    "let go(k) ≔ if k = 0 then g[0] else 2 · go(k − 1) in go(count(x))": "calculates",
    "(if x[0] > 0 then g else x) · 2": "calculates",
    "g = 1": "compares them with a number",
    "[g[i] for i] = 0": "compares them with a number",
    "g < x": "compares them with a number",
    "[sum(x[i] for i if g[i] = k) for k in range(3)]": "compares them with a number",
    "binned(g, x, 3)": "compares them with a number",
    "x[g]": "positions or sizes",
    "[x[k] for k in g]": "positions or sizes",
    "zeros(g[0])": "positions or sizes",
    "select(g, x, 0)": "true or false",
    "sum(x[i] for i if g[i])": "true or false",
    "if g[0] then 1 else 2": "true or false",
}


@pytest.mark.parametrize(("body", "cause"), MISUSES.items(), ids=range(len(MISUSES)))
def test_a_code_is_no_number(function, body, cause):
    message = refusal(function(f"(x, g: labels) ↦ {body}"), X, G)
    assert message.startswith("g holds labels") and cause in message


USES = {
    "distinctValues(g)": ["a", "b", "c"],
    "[minimum(g), maximum(g)]": ["a", "c"],
    "[maximum(g[i] for i if x[i] > k) for k in [4, 9]]": ["c", ""],
    "[minimum(g[i] for i if x[i] > k) for k in [2, 9]]": ["b", ""],
    "[g[i] for i if x[i] > 9]": [],
    "g[0] · ones(x) + zeroed(g)": ["b"] * 4,
    "select(x > 2, g, 0 / 0)": ["", "", "b", "c"],
    "let best[t] ≔ if t = 0 then g[t] else min(best[t − 1], g[t]) in best": ["b", "a", "a", "a"],
    "put(g, 0, g[argmax(g)])": ["c", "a", "b", "c"],
    "codesIn(distinctValues(g), g)": [1, 0, 1, 2],
    "g ≠ concatenate([−1], g)[:count(g)]": [1, 1, 1, 1],
    "[sum(x[i] for i if g[i] = k) for k in distinctValues(g)]": [2, 5, 8],
    "∂ sum(x[i] · x[j] for i, j if g[i] = g[j]) / ∂ x": [10, 4, 10, 16],
}


@pytest.mark.parametrize(("body", "expected"), USES.items(), ids=range(len(USES)))
def test_labels_are_compared_sorted_and_copied(function, body, expected):
    assert function(f"(x, g: labels) ↦ {body}")(X, G).tolist() == expected


def test_a_result_is_text_by_its_kind_and_not_by_its_value(function):
    first_code = 7_391_846_250_000_000.0
    found = function("(x, g: labels) ↦ { x, none ≔ g[:0] }")([first_code], G)
    assert (found.x.tolist(), found.none.dtype.kind) == ([first_code], "U")
    assert "a mixes labels with numbers" in refusal(function("(g: labels) ↦ { a ≔ [g[0], 5] }"), G)
    assert "minus sign" in refusal(function("(g: labels) ↦ −g"), G)


def test_the_labels_of_an_earlier_result_are_no_numbers(function):
    earlier = function("(g: labels) ↦ { g }")(G)
    assert refusal(function("(fit) ↦ fit.g + 1"), earlier).startswith("fit.g holds labels")


def test_numbers_in_an_order_of_their_own_are_not_taken_for_their_codes(function):
    total = function("(g: labels, x) ↦ sum(x[i] for i if g[i] = 1)")
    assert total(pd.Categorical([1, 0, 1, 0]), X) == 5
    assert "compares them with a number" in refusal(total, pd.Categorical([1, 0, 1, 0], [1, 0]), X)


FLAGS = [True, False, True, True]


@pytest.mark.parametrize(
    "mask",
    [
        FLAGS,
        list(np.array(FLAGS)),
        pd.Series(FLAGS, dtype=object),
        np.array(FLAGS),
        pd.Series(FLAGS),
        pd.Series(FLAGS, dtype="boolean"),
        pl.Series(FLAGS),
    ],
    ids=range(7),
)
def test_a_boolean_argument_is_no_index(function, mask):
    assert "x[which(mask)]" in refusal(function("(x, m) ↦ x[m]"), X, mask)
    assert function("(x, m) ↦ x[which(m)]")(X, mask).tolist() == [1, 4, 8]


@pytest.mark.parametrize(
    "body",
    [
        "x[x > 2]",
        "x[[x[i] > 2 for i]]",
        "x[1 − m]",
        "x[m · (x > 1)]",
        "x[m[1:]]",
        "x[1:][m[1:]]",
        "x[if x[0] > 0 then m else ¬m]",
        "put(x, m, 0)",
        "[1, 2, 3, 4][m]",
        "[[x[i], 1] for i][m, :]",
        "[sum(x[m]) + each for each in x]",
        "let go(k, m) ≔ if k = 0 then x[m] else go(k − 1, ¬m) in go(count(x), m)",
    ],
)
def test_a_mask_is_no_index_however_it_was_made(function, body):
    assert "x[which(mask)]" in refusal(function(f"(x, m) ↦ {body}"), X, FLAGS)


def test_a_mask_may_choose_between_two_rows(function):
    assert function("(m) ↦ [5, 7][m]")(FLAGS).tolist() == [7, 5, 7, 7]
    assert function("(x, m) ↦ x[m]")([5, 7], FLAGS).tolist() == [7, 5, 7, 7]
    assert "x[which(mask)]" in refusal(function("(x: [a], m: [b]) ↦ x[m]"), [5, 7], [True, False])
    assert function("(x, m) ↦ [x[m[i]] for i]")(X, FLAGS).tolist() == [2, 1, 2, 2]
    assert function("(x, m) ↦ x[indices(m)]")(X, FLAGS).tolist() == [2, 1, 2, 2]


def test_a_boolean_column_is_no_index(tmp_path, monkeypatch):
    shell = Shell(tmp_path, monkeypatch)
    shell.write("m.hb", "fn f(x, m) ↦ x[m]")
    shell.write("t.csv", "x,m\n1,TRUE\n2,FALSE\n3,TRUE\n")
    for mask in "t.csv:m", "[true, false, true]":
        assert "x[which(mask)]" in shell.refusal("f", "x=t.csv:x", f"m={mask}")
