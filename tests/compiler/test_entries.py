import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, refusal

import hilbert

SOURCE = """
fn flat(r) ↦ flatten(r)
fn shaped(v, like) ↦ unflatten(v, like)
fn bounds(like, part?) ↦ flatten(filledIn(part, like, −1))
fn positive(r) ↦
  let isBad ≔ flatten(r) ≤ 0, these ≔ entryNames(isBad, r), n ≔ sum(isBad) in
  require ¬any(isBad) else "{these}: {n} too low" in 1
fn coefficients(x: [n, p]) ↦ positive({ β ≔ x[0] })
"""
RECORD = {"a": 1, "b": 2, "m": [[3, 4], [5, 6]], "none": [], "inner": {"c": 7, "v": [8, 9]}}


def test_a_record_goes_to_a_vector_and_back(loads):
    module = loads(SOURCE)
    assert_close(module.flat(RECORD), np.arange(1, 10))
    back = module.shaped(-np.arange(1, 10), RECORD)
    assert (back.b, back.m.tolist(), back.inner.c, back.inner.v.tolist()) == (-2, [[-3, -4], [-5, -6]], -7, [-8, -9])
    assert (module.flat(3).tolist(), module.shaped([4], 0)) == ([3], 4)
    assert "length 9 for the entries of like, but v is a vector of length 2" in refusal(module.shaped, [1, 2], RECORD)


def test_fields_that_are_left_out_are_filled_in(loads):
    bounds = loads(SOURCE).bounds
    assert_close(bounds(RECORD, {"inner": {"v": [1, 2]}, "m": 0}), [-1, -1, 0, 0, 0, 0, -1, 1, 2])
    assert_close([bounds(RECORD), bounds(RECORD, 5)], [[-1] * 9, [5] * 9])
    assert "part has a field iner, but like has none" in refusal(bounds, RECORD, {"iner": 0})
    assert "part.m must be one number, or shaped like like.m" in refusal(bounds, RECORD, {"m": [0, 0]})
    assert "but it is a record {a}" in refusal(bounds, [1, 2], {"a": 0})


def test_a_message_names_entries(loads):
    module = loads(SOURCE)
    assert module.positive(RECORD) == 1
    bad = RECORD | {"b": 0, "m": [[1, 1], [0, 1]], "inner": {"c": 1, "v": [1, 0]}}
    assert refusal(module.positive, bad) == "b, m[1, 0] and inner.v[1]: 3 too low"
    assert refusal(module.positive, np.zeros(6)) == "r[0], r[1], r[2], r[3] and 2 more: 6 too low"
    assert refusal(module.coefficients, pd.DataFrame({"age": [1], "dose": [0]})) == "β[`dose`]: 1 too low"


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("flatten({ g ≔ exp })", "the definition exp"),
        ("entryNames(x, x) + 1", "words for a message"),
        ("entryNames(x, x)", "words for a message"),
        ("let g(k) ≔ if k > 0 then g(k − 1) else entryNames(k + x, x) in g(x[0])", "cannot leave"),
    ],
)
def test_misuse(formula, words):
    assert words in refusal(hilbert.loads(f"fn f(x) ↦ {formula}").f, [1])


def test_fieldwise_pairs_nested_fields_and_leaves_out_what_is_absent():
    scaled = hilbert.loads("""
        def times(x, by?) ≔ if given(by) then by · x else −x
        fn f(r, by) ↦ flatten(fieldwise(times, r, by))""").f
    r = {"a": 1, "b": {"c": [2, 3], "d": 4}}
    assert scaled(r, {"b": {"d": 10}}).tolist() == [-1, -2, -3, 40]
    assert scaled(r, {"b": 10, "a": 2}).tolist() == [2, 20, 30, 40]
    assert scaled([1, 2], 3).tolist() == [3, 6]
    assert "by.b has a field e, but r.b has none" in refusal(scaled, r, {"b": {"e": 1}})
