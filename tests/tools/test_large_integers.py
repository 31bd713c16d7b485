import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from command_line import Shell
from helpers import assert_close, refusal

import hilbert

MODEL = hilbert.loads("fn same(x) ↦ x  fn equal(a, b) ↦ a = b  fn sequences(x: [N, *]) ↦ x.values")
A, B = 2**60, 2**60 + 1

SOURCES = {
    "array": np.array([A, B]),
    "unsigned": np.array([2**63 + 5, 2**63 + 6], np.uint64),
    "at the edge": np.array([2**53, 2**53 + 1]),
    "negative": [-A, -B],
    "list with a float": [A, B, 0.5],
    "list past int64": [10**30, 10**30 + 1],
    "list of both signs": [2**63, 2**63 + 1, -1],
    "nested": [[A], [B]],
    "list of arrays": [np.array([A]), np.array([0.5]), np.array([B])],
    "masked": np.ma.array([A, B, 0], mask=[0, 0, 1]),
    "decimals": [Decimal(A), Decimal(B)],
    "record": {"a": A, "b": [B]},
    "series": pd.Series([A, B]),
    "nullable": pd.Series([A, B, None], dtype="Int64"),
    "category": pd.Series([A, B], dtype="category"),
    "arrow in pandas": pd.Series([A, None, B], dtype="int64[pyarrow]"),
    "two columns": pd.DataFrame({"a": [A], "b": [B], "c": [0.5]}),
    "list of series": [pd.Series([A]), pd.Series([B])],
    "polars": pl.Series([A, None, B]),
    "polars lists": pl.Series([[A], [B]]),
    "arrow": pa.array([A, None, B]),
}


@pytest.mark.parametrize("value", SOURCES.values(), ids=SOURCES)
def test_integers_that_would_merge_are_refused(value):
    assert "equal as floats" in refusal(MODEL.same, value)


def test_they_are_refused_across_arguments_and_sequences():
    assert f"a and b hold the integers {A} and {B}" in refusal(MODEL.equal, A, B)
    assert "equal as floats" in refusal(MODEL.sequences, [np.array([A]), np.array([1, B])])


def test_integers_that_only_round_pass():
    stamps = 1_700_000_000_123_456_789 + 1000 * np.array([0, 1, 1, 2])
    for value in stamps, stamps.tolist(), pd.Series(stamps), pl.Series(stamps):
        assert MODEL.same(value).tolist() == stamps.astype(float).tolist()
    assert_close(MODEL.same([1e300, np.inf, A]), [1e300, np.inf, A])


def test_files_and_the_command_line(tmp_path, monkeypatch):
    shell = Shell(tmp_path, monkeypatch)
    shell.write("t.csv", f"id,other,stamp\n{A},{B},{B}\n{B},NA,{2 * B}\n")
    shell.write("t.json", json.dumps({"id": [A, B, 0.5]}))
    shell.write("named.json", json.dumps({"id": [A, B, 0.5], "_axes": {"id": [["a", "b", "c"]]}}))
    np.save("t.npy", [A, B])
    for value in "t.csv:id", "t.csv:id,other", "t.json", "named.json", "t.npy", f"[{A}, {B}]":
        assert "equal as floats" in shell.refusal("same", f"x={value}")
    assert "equal as floats" in shell.refusal("pair", f"a={A}", f"b={B}")
    assert shell.value("same", "x=t.csv:stamp") == [A, 2 * A]
