import pickle
import xml.etree.ElementTree as ElementTree

import numpy as np
import pandas as pd
import pytest
from command_line import Shell
from helpers import refusal

import hilbert

SOURCE = """
def _test(statistic) ≔ { statistic, df ≔ 2 }
fn fit(x: [n, p], converged: [] ≔ 1) ↦
  { coef ≔ einsum("ip->p", x), stdErr ≔ einmax("ip->p", x), subjects ≔ n, weight ≔ n / 4, converged,
    wald ≔ _test(1.5), score ≔ _test(10), workings ≔ x,
    _summary ≔ ["subjects, weight, converged, absent;", "coef, stdErr; wald / score"],
    _counts ≔ "subjects, weight, wald.df", _flags ≔ "converged" }
fn either(x, c: []) ↦ if c > 0 then fit(x) else { fit(x) with subjects ≔ 0 }
fn each(x) ↦ [fit(x · k, k > 1) for k in [1, 2]]
fn both(x) ↦ { size ≔ 1, inner ≔ fit(x) }
fn records(v) ↦ { at ≔ { a ≔ 1, v }, stdErr ≔ { a ≔ 0.5, v ≔ v / 2 }, _summary ≔ "at, stdErr" }
fn stacked(x) ↦
  let coef ≔ einsum("ip->p", x)
  in { ar ≔ [0.5], ma ≔ zeros(0), coef, scale ≔ 2, stdErr ≔ { ar ≔ [0.1], coef },
       _summary ≔ "ar / ma / coef / scale, stdErr" }
fn smooth(y: [T]) ↦ { level ≔ y, sorted ≔ sort(y) }
fn forecast(fit, steps: []) ↦ { mean ≔ zeros(steps) + sum(fit.level), _ahead ≔ "mean" }
fn positive(y: [T]) ↦ require y > 0 else "y must be positive" in 1
"""
MODEL = hilbert.loads(SOURCE)
X = pd.DataFrame({"age": [1, 2], "dose": [10, 0.5]})
SUMMARY = """\
subjects 2, weight 0.5, converged True

      coef  stdErr
age    3         2
dose  10.5      10

       statistic  df
wald         1.5   2
score       10     2

other fields: workings"""


def test_a_record_prints_as_its_summary():
    fit = MODEL.fit(X)
    assert repr(fit) == repr(pickle.loads(pickle.dumps(fit))) == repr(MODEL.either(X, 1)) == SUMMARY
    assert repr(MODEL.either(X, 0)).startswith("subjects 0,")
    assert repr(MODEL.both(X)) == f"size  1\n\ninner:\n\n{SUMMARY}"
    assert len(ElementTree.fromstring(fit._repr_html_()).findall("table")) == 2
    assert len(fit) == 8


def test_counts_are_integers_and_flags_booleans():
    fit = MODEL.fit(X, 0)
    values = fit.subjects, fit.converged, fit.wald.df, fit.weight, fit.score.df
    assert list(map(type, values)) == [int, bool, int, float, float]
    assert values == (2, False, 2, 0.5, 2)


def test_notes_hold_for_a_comprehension_of_fits():
    fits = MODEL.each(X)
    assert (fits.subjects.dtype, fits.converged.tolist(), fits.converged.dtype) == (int, [False, True], bool)
    assert "coef (2×2)" in repr(fits) and repr(fits).endswith("other fields: workings")


def test_records_side_by_side_give_a_row_for_each_entry():
    assert repr(MODEL.records([4, 6])).split() == ["at", "stdErr", "a", "1", "0.5", "v[0]", "4", "2", "v[1]", "6", "3"]
    expected = "estimate stdErr ar[0] 0.5 0.1 age 3 3 dose 10.5 10.5 scale 2"
    assert repr(MODEL.stacked(X)).split() == expected.split()


@pytest.mark.parametrize(
    ("field", "message"),
    [('_sumary ≔ "a"', "did you mean _summary"), ("_counts ≔ 1", "a string"), ('_counts ≔ "a b"', "`a b`")],
)
def test_a_faulty_note_is_refused(field, message):
    assert message in refusal(hilbert.loads, f"def r ≔ {{ a ≔ 1, {field} }}")


@pytest.mark.parametrize("suffix", ["json", "npz"])
def test_a_saved_fit_prints_as_it_did(tmp_path, monkeypatch, suffix):
    shell = Shell(tmp_path, monkeypatch)
    shell.write("m.hb", SOURCE)
    X.to_csv("x.csv", index=False)
    assert shell.run("fit", "x=x.csv", "--out", f"fit.{suffix}").out == f"{SUMMARY}\n"
    fit = hilbert.read(f"fit.{suffix}")
    assert (repr(fit), type(fit.subjects), fit.converged) == (SUMMARY, int, True)


@pytest.mark.parametrize(
    "index",
    [
        pd.period_range("2000-10", periods=5, freq="M"),
        pd.period_range("2000Q1", periods=5, freq="Q"),
        pd.date_range("2000-01-31", periods=5, freq="ME"),
        pd.date_range("2021-03-25", periods=5, freq="D", tz="Europe/Berlin"),
        pd.date_range("2021-03-25", periods=5, freq="h"),
    ],
    ids=lambda index: index.freqstr,
)
def test_dates_follow_a_series_into_fits_files_and_forecasts(tmp_path, index):
    fit = MODEL.smooth(pd.Series([3, 1, 2], index[:3]))
    assert fit.to_pandas("level").index.equals(index[:3])
    assert fit.to_pandas("sorted").index.tolist() == [0, 1, 2]
    hilbert.save(fit, tmp_path / "fit.json")
    for each in fit, hilbert.read(tmp_path / "fit.json"):
        assert MODEL.forecast(each, 2).to_pandas().index.tolist() == index[3:].tolist()


def test_uneven_dates_give_a_forecast_none():
    y = pd.Series([1, 2, -3], pd.to_datetime(["2000-01-01", "2000-01-02", "2000-01-09"]), name="flow")
    assert "2000-01-09" in repr(MODEL.smooth(y))
    assert MODEL.forecast(MODEL.smooth(y), 2).to_pandas().index.tolist() == [0, 1]
    assert MODEL.smooth(y).to_polars("level")["_name"].to_numpy()[2] == np.datetime64("2000-01-09")
    assert "row 2 of `flow`" in refusal(MODEL.positive, y)


def test_a_column_dates_the_rows_on_the_command_line(tmp_path, monkeypatch):
    shell = Shell(tmp_path, monkeypatch)
    shell.write("m.hb", SOURCE)
    shell.write("t.csv", "month,y\n1960-11,1\n1960-12,2\n")
    shell.run("smooth", "y=t.csv:y", "--dates", "month", "--out", "fit.npz")
    assert shell.run("forecast", "fit=fit.npz", "steps=1").out.split() == ["mean", "1961-01", "3"]
    for cell, cause in ("11/1960", "forms"), ("1960-13", "does not exist"):
        shell.write("t.csv", f"month,y\n1960-11,1\n{cell},2\n")
        assert cause in shell.refusal("smooth", "y=t.csv:y", "--dates", "month")


def test_a_fit_exports_the_table_that_it_prints(tmp_path, monkeypatch):
    fit = MODEL.stacked(X)
    expected = pd.DataFrame(
        {"estimate": [0.5, 3, 10.5, 2], "stdErr": [0.1, 3, 10.5, np.nan]}, ["ar[0]", "age", "dose", "scale"]
    )
    pd.testing.assert_frame_equal(fit.to_pandas(), expected)
    assert fit.to_polars()["_name"].to_list() == expected.index.tolist()
    assert fit.to_pandas("coef").coef.to_dict() == {"age": 3, "dose": 10.5}
    hilbert.save(fit, tmp_path / "fit.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "fit.csv", index_col=0).rename_axis(None), expected)
    records = MODEL.records([4, 6])
    assert records.to_pandas("at", "stdErr").to_numpy().tolist() == [[1, 0.5], [4, 2], [6, 3]]
    assert records.to_pandas("at")["at"].to_dict() == {"a": 1, "v[0]": 4, "v[1]": 6}
    shell = Shell(tmp_path, monkeypatch)
    shell.write("m.hb", SOURCE)
    shell.run("records", "v=[4]", "--field", "at,stdErr", "--out", "at.csv")
    assert (tmp_path / "at.csv").read_text() == "_name,at,stdErr\na,1.0,0.5\nv[0],4.0,2.0\n"


def test_a_fit_that_prints_no_table_exports_its_scalars():
    assert MODEL.fit(np.zeros((2, 0))).to_pandas().loc[0, ["subjects", "wald.statistic"]].tolist() == [2, 1.5]


AT_TIMES = hilbert.loads("""
    fn table(x: [m], times: [k]) ↦
      { value ≔ [x[i] · times[τ] for i, τ], first ≔ x[0] · times, times, _coordinates ≔ "times" }
    fn cube(x: [m], times: [k], kinds: labels) ↦
      { value ≔ [x[i] · times[τ] + c for i, τ, c in positions(kinds)], times, kinds, _coordinates ≔ "times, kinds" }
    fn byRow(x, times) ↦ [row.value for row in { value ≔ table(x, times).value, times, _coordinates ≔ "times" }]
""")


def test_coordinates_head_an_axis_and_are_no_field():
    value, _ = table = AT_TIMES.table([1, 2], [30, 0.5])
    assert table.times.tolist() == [30, 0.5] and not hasattr(table, "kinds")
    assert list(table.to_pandas("value")) == ["value[30]", "value[0.5]"]
    assert table.to_pandas("value").index.tolist() == [0, 1]
    assert table.to_pandas("first")["first"].to_dict() == {30: 30, 0.5: 0.5}
    assert table.to_polars("first")["_name"].to_list() == [30, 0.5]
    assert AT_TIMES.byRow([1, 2, 3], [30, 0.5])[:2].tolist() == value.tolist()


@pytest.mark.parametrize("suffix", [".json", ".npz", ".csv"])
def test_coordinates_are_saved(tmp_path, suffix):
    cube = AT_TIMES.cube([1, 2], [30, np.inf], ["relapse", "death"])
    assert "30,relapse" in repr(cube) and repr(pickle.loads(pickle.dumps(cube))) == repr(cube)
    hilbert.save(cube, tmp_path / f"cube{suffix}")
    read = hilbert.read(tmp_path / f"cube{suffix}")
    if suffix == ".csv":
        assert "value[inf,death]" in (tmp_path / "cube.csv").read_text() and read.tolist() == cube.value.tolist()
    else:
        assert repr(read) == repr(cube) and read.times.tolist() == [30, np.inf] and read.kinds[1] == "death"
