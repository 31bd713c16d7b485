import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from command_line import Shell
from helpers import assert_close, refusal

import hilbert

SOURCE = """
fn means(y: [n], group: labels) ↦
  let sorted ≔ sort(group), groups ≔ sorted[which(sorted ≠ concatenate([−∞], sorted)[range(n)])],
      isIn ≔ einsum("g,i->gi", groups, ones(y)) = einsum("g,i->gi", ones(groups), group)
  in { groups, mean ≔ apply(isIn, y) / apply(isIn, ones(y)), _names ≔ "groups" }
fn meanOf(fit, group: labels) ↦
  require sum(fit.groups = group) > 0 else "the fit has not seen {group}" in sum(fit.mean · (fit.groups = group))
fn doubled(fit) ↦ { twice ≔ 2 · fit.mean }
fn equal(a: labels, b: labels) ↦ a = b
fn same(x: covariates) ↦ { x }
fn totals(x: covariates [n, p]) ↦ { coef ≔ einsum("ip->p", x), size ≔ n }
fn design(fit, x: covariates) ↦ [row + 0 · fit.coef for row in x]
fn rival(fit, x: covariates) ↦ columns(x) − count(fit.coef)
fn total(x, y?, by ≔ 1) ↦ by · (if given(y) then x + y else x)
"""
MODEL = hilbert.loads(SOURCE)
Y, ARMS = [1, 2, 3, 6], ["b", "a", "b", "c"]
TRIAL = {"arm": ARMS, "age": [10, 20, 30, 40]}


@pytest.mark.parametrize(
    "group",
    [
        ARMS,
        np.array(ARMS),
        pd.Series(ARMS),
        pd.Series(ARMS, dtype=object),
        pd.Series(ARMS, dtype="string[pyarrow]"),
        pd.Categorical(ARMS, ["a", "unused", "b", "c"]),
        pd.DataFrame({"arm": ARMS}),
        pl.Series(ARMS),
        pl.Series(ARMS, dtype=pl.Categorical),
        pa.array(ARMS),
    ],
    ids=range(10),
)
def test_text_labels_come_back_by_name(group):
    fit = pickle.loads(pickle.dumps(MODEL.means(Y, group)))
    assert fit.groups.tolist() == ["a", "b", "c"]
    assert fit.to_pandas("mean")["mean"].to_dict() == {"a": 2, "b": 2, "c": 6}
    assert MODEL.meanOf(fit, "c") == 6
    assert MODEL.doubled(fit).to_pandas().index.tolist() == ["a", "b", "c"]
    assert repr(fit).split() == ["mean", "a", "2", "b", "2", "c", "6"]


def test_a_categorical_keeps_its_order():
    order = ["c", "a", "b"]
    for group in pd.Series(pd.Categorical(ARMS, order)), pl.Series(ARMS, dtype=pl.Enum(order)):
        assert MODEL.means(Y, group).groups.tolist() == order
    fit = MODEL.means(Y, pd.Categorical([2, 1, 2, 3], [3, 2, 1]))
    assert (fit.mean.tolist(), MODEL.meanOf(fit, 3)) == ([6, 2, 2], 6)


def test_numeric_labels_stand_for_themselves():
    fit = MODEL.means(Y, pd.Series([20, 10, 20, 2.5], dtype="category"))
    assert (fit.groups.tolist(), MODEL.meanOf(fit, 2.5)) == ([2.5, 10, 20], 6)
    assert fit.to_pandas().index.tolist() == ["2.5", "10", "20"]
    assert refusal(MODEL.meanOf, fit, "b") == "the fit has not seen `b`"
    assert refusal(MODEL.meanOf, MODEL.means(Y, ARMS), 0) == "the fit has not seen 0"


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pl.Series])
def test_ids_of_any_size_stay_apart(kind):
    fit = MODEL.means(Y, kind([10**18 + 1, 7, 10**18 + 1, 10**18 + 2]))
    assert fit.groups.tolist() == ["7", str(10**18 + 1), str(10**18 + 2)]
    assert (MODEL.meanOf(fit, 10**18 + 2), MODEL.meanOf(fit, 7)) == (6, 2)


def test_one_name_has_one_code_in_every_argument():
    assert MODEL.equal(["x", "y", "z"], ["w", "y", "x"]).tolist() == [0, 1, 0]


def test_several_columns_label_their_combinations():
    fit = MODEL.means(Y, pd.DataFrame({"arm": ["a", "a", "b", "a"], "site": [1, 2, 1, 1]}))
    assert fit.to_pandas("mean")["mean"].to_dict() == {"a, 1": 3.5, "a, 2": 2, "b, 1": 3}


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, ""])
def test_a_missing_label_is_refused(gap):
    assert "group has a missing label (at position 1)" in refusal(MODEL.means, Y, ["a", gap, "b", "b"])
    assert "row 1 of `arm`" in refusal(MODEL.means, Y, pd.Series([1, gap, 2, 2], name="arm"))


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_text_becomes_indicators_and_a_fit_remembers_its_levels(table):
    fit = pickle.loads(pickle.dumps(MODEL.totals(table(TRIAL))))
    assert fit.to_pandas("coef").coef.to_dict() == {"arm: b": 2, "arm: c": 1, "age": 100}
    assert_close(MODEL.design(fit, table({"arm": ["c", "a"], "age": [1, 2]})), [[0, 1, 1], [0, 0, 2]])
    unseen = refusal(MODEL.design, fit, table({"arm": ["0"], "age": [1]}))
    assert "the level `0`, which the fit has not seen; it has `a`, `b`, `c`" in unseen
    assert_close(MODEL.design(fit, table({"age": [1], "id": ["k"], "arm": ["b"]})), [[1, 0, 1]])
    assert "same order" in refusal(MODEL.design, fit, table({"arm": ["a"], "size": [1]}))
    assert "holds text" in refusal(MODEL.design, fit, table({"arm": ["a"], "age": ["old"]}))


def test_new_subjects_may_be_rows():
    frame = pd.DataFrame(TRIAL)
    fit = MODEL.totals(frame)
    for row in [["c", 40]], ["c", 40], frame.iloc[3], {"arm": "c", "age": 40}, [[0, 1, 40]]:
        assert_close(MODEL.design(fit, row), [[0, 1, 40]])


def test_series_that_make_up_covariates_must_line_up():
    frame = pd.DataFrame(TRIAL)
    assert "indexes of x.arm and x.age" in refusal(MODEL.same, {"arm": frame.arm, "age": frame.age[::-1]})
    assert "one length" in refusal(MODEL.same, {"arm": ARMS, "age": [1]})
    assert "holds a dict" in refusal(MODEL.means, [1], [{}])


def test_a_category_of_numbers_is_no_slope():
    grade = pd.Series(pd.Categorical([3.0, 1.0, 2.0, 3.0], [0.0, 3.0, 1.0, 2.0]), name="grade")
    fit = MODEL.totals(grade)
    assert fit.to_pandas().index.tolist() == ["grade: 1", "grade: 2"]
    assert_close(MODEL.design(fit, pd.DataFrame({"grade": [2, 3]})), [[0, 1], [0, 0]])


def test_fits_with_one_heading_keep_their_own_first_level():
    fits = {first: MODEL.totals({"arm": [first, "z"]}) for first in "ab"}
    assert MODEL.design(fits["b"], {"arm": "b"}).tolist() == [[0]]
    assert "not seen" in refusal(MODEL.design, fits["b"], {"arm": "a"})


def test_plain_numbers_keep_their_shape():
    assert MODEL.same([1, 2]).x.shape == MODEL.same(pd.Series([1, 2])).x.shape == (2,)
    assert MODEL.same(pd.Series([1, 2], name="age")).x.shape == (2, 1)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["a", None, "b"], "missing level (at row 1 of `arm`)"),
        (["a", "a"], "only the level `a`"),
        ([1, 2, "n.d."], "mixes numbers with text"),
        ([f"id{k}" for k in range(6000)], "6,000 levels"),
    ],
)
def test_covariates_that_make_no_sense(column, message):
    assert message in refusal(MODEL.same, pd.DataFrame({"arm": column}))


def test_none_leaves_an_argument_out():
    assert (MODEL.total(1, None, None), MODEL.total(1, y=None, by=3), MODEL.total(1, 2)) == (1, 3, 3)
    assert "None" in refusal(MODEL.total, None)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    shell = Shell(tmp_path, monkeypatch)
    shell.write("m.hb", SOURCE + "fn pieces(x, lengths) ↦ lengths")
    shell.write("t.csv", 'y,arm,grade,age\n1,b,1,10\n2, a ,2,20\n3,"b",3,30\n6,=c,3,40\n')
    return shell


@pytest.mark.parametrize("suffix", ["json", "npz", "csv"])
def test_labels_and_levels_pass_through_saved_files(shell, suffix):
    shell.run("means", "y=t.csv:y", "group=t.csv:arm", "--out", f"means.{suffix}")
    assert shell.value("meanOf", f"fit=means.{suffix}", "group==c") == 6
    assert "not seen `d`" in shell.refusal("meanOf", f"fit=means.{suffix}", "group=d")
    assert MODEL.meanOf(hilbert.read(f"means.{suffix}"), "b") == 2
    shell.run("totals", "x=t.csv:arm,grade,age", "--categories", "grade", "--out", f"fit.{suffix}")
    assert shell.value("design", f"fit=fit.{suffix}", 'x=[["=c", 3, 5], ["b", 1, 6]]') == [
        [0, 0, 0, 1, 5],
        [0, 1, 0, 0, 6],
    ]
    assert "not seen" in refusal(MODEL.design, hilbert.read(f"fit.{suffix}"), {"arm": "0", "grade": 1, "age": 1})


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1", "2", "n.d."], "line 4: column `v` holds `n.d.`"),
        (["low"] * 300 + ["7"], "--categories"),
        (["Obs", "Lev", "obs"], "line 4: column `v` holds `obs`, and elsewhere `Obs`"),
        (["1,5", "2,5"], "decimal comma"),
        (["2020-01-02", "2020-01-03"], "a date"),
        ([f"{k} kg" for k in range(20)], "write a plain number"),
    ],
)
def test_misspelt_numbers_do_not_pass_for_categories(shell, cells, cause):
    shell.write("t.csv", "k;v\n" + "".join(f"0;{cell}\n" for cell in cells))
    assert cause in shell.refusal("totals", "x=t.csv:v")


def test_levels_as_written(shell):
    shell.write("t.csv", "gene,town\nAA,Zu\u0308rich\nAa,Z\u00fcrich\naa,Bern\n")
    assert shell.value("totals", "x=t.csv:gene,town", "--categories", "gene")["coef"] == [1, 1, 2]


def test_drop_missing_looks_at_the_columns_in_use(shell):
    shell.write("t.csv", "y,arm,id,note\n1,a,p,\nNA,gone,p,x\n3,,q,x\n4,b,q,x\n5,b,,x\n")
    assert "missing label" in shell.refusal("means", "y=t.csv:y", "group=t.csv:arm")
    arguments = "means", "y=t.csv:y", "group=t.csv:arm", "--drop-missing"
    assert shell.value(*arguments) == {"groups": ["a", "b"], "mean": [1, 4.5]}
    assert "left out 2 of 5 rows for their gaps (1 in `y`, 1 in `arm`)" in shell.run(*arguments).err
    assert shell.value("totals", "x=t.csv:y,arm", "--drop-missing")["coef"] == [10, 2]
    assert shell.value("pieces", "x=t.csv:y", "--by", "id", "--drop-missing") == [1, 2]


def test_files_that_pair_by_row_lose_the_same_rows(shell):
    shell.write("y.csv", "y\n1\nNA\n3\n4\n")
    shell.write("g.csv", "arm\na\nb\nNA\nc\n")
    assert shell.value("means", "y=y.csv:y", "group=g.csv:arm", "--drop-missing")["groups"] == ["a", "c"]


@pytest.mark.parametrize(
    "other",
    [
        pd.Categorical([2, 1, 2], [2, 1]),
        [2, 1, 2, 2**60],
        [2.0, 1.0, 2.0, "x"],
        ["2", "1", "2"],
        [Decimal("2.0"), 1, 2],
    ],
    ids=["own order", "a large id", "mixed", "text", "decimals"],
)
def test_one_value_has_one_code_whatever_its_type(other):
    count = hilbert.loads("fn f(a: labels, b: labels) ↦ [sum(b = each) for each in a]").f
    assert count([1, 2, 3], other).tolist() == [1, 2, 0]
    assert count(other, np.array([2.0, 2.0, 1.0])).tolist()[:3] == [2, 1, 2]


def test_a_numeric_label_stays_a_number_beside_unrelated_text():
    f = hilbert.loads("fn f(a: labels, b: labels) ↦ { total ≔ sum(a), first ≔ b[0], same ≔ a = b }").f
    assert (f([1, 2], ["x", "y"])[:2], f([1, 2], ["x", "y"]).same.tolist()) == ((3, "x"), [0, 0])


@pytest.mark.parametrize("suffix", ["json", "npz"])
def test_a_fit_on_numeric_labels_meets_them_in_another_order(tmp_path, suffix):
    hilbert.save(MODEL.means(Y, [2, 1, 2, 3]), file := tmp_path / f"fit.{suffix}")
    each = hilbert.loads("fn f(fit, g: labels) ↦ [sum(fit.mean · (fit.groups = k)) for k in g]").f
    assert each(hilbert.read(file), pd.Categorical([3, 1], [3, 1])).tolist() == [6, 2]


def test_rows_of_numeric_levels():
    fit = MODEL.totals(pd.DataFrame({"sex": pd.Categorical([1, 2, 2]), "age": [5, 6, 7]}))
    for rows in [[1, 60], [2, 70]], np.array([[1.0, 60], [2, 70]]), pd.DataFrame([[1, 60], [2, 70]]):
        assert_close(MODEL.design(fit, rows), [[0, 60], [1, 70]])
    assert_close(MODEL.design(fit, [2, 70]), [[1, 70]])
    assert "the level `0`" in refusal(MODEL.design, fit, [[0, 60]])
    alone = MODEL.totals(pd.Series(pd.Categorical([1, 2, 3]), name="grade"))
    assert_close(MODEL.design(alone, [3, 1]), [[0, 1], [0, 0]])
    assert_close(MODEL.design(alone, 2), [[1, 0]])
    assert_close(MODEL.design(alone, [[1, 0]]), [[1, 0]])


def test_names_that_differ_only_in_case_stay_apart():
    frame = pd.DataFrame({"Dose": [1, 2, 3], "dose": ["hi", "lo", "lo"], "DOSE": [7, 8, 9]})
    fit = MODEL.totals(frame)
    assert_close(MODEL.design(fit, frame[["DOSE", "dose", "Dose"]][:2]), [[1, 0, 7], [2, 1, 8]])
    plain = hilbert.loads("fn f(fit, x) ↦ x @ fit.coef").f
    assert "same order" in refusal(plain, MODEL.totals(frame[["Dose", "DOSE"]]), frame[["DOSE", "Dose"]])
    assert_close(MODEL.design(MODEL.totals(TRIAL), {"AGE": 5, "Arm": "c"}), [[0, 1, 5]])


def test_a_prediction_takes_its_columns_from_a_wider_table(shell):
    wide = pd.DataFrame({"day": pd.date_range("2020", periods=4), "note": [None, "x", 1, ""], **TRIAL}).iloc[:, ::-1]
    fit, expected = MODEL.totals(TRIAL), [[1, 0, 10], [0, 0, 20]]
    for new in wide[:2], pl.from_pandas(wide[:2].drop(columns="note")), [wide.iloc[0], wide.iloc[1]]:
        assert_close(MODEL.design(fit, new), expected)
    assert_close(MODEL.design(fit, wide.iloc[0]), expected[:1])
    assert_close(MODEL.design(fit, MODEL.same(TRIAL).to_pandas().rename(columns=lambda c: c[2:-1])[:2]), expected)
    hilbert.save(fit, "fit.json")
    wide[:2].to_csv("new.csv", index=False)
    assert shell.value("design", "fit=fit.json", "x=new.csv") == expected


def test_numbers_that_are_spelled_apart_are_levels_apart(shell):
    shell.write("t.csv", "y,v\n1,1.1\n2,1.10\n4,007\n8,7\n16,10\n")
    arguments = "means", "y=t.csv:y", "group=t.csv:v"
    assert "line 3: column `v` holds `1.10`, and elsewhere `1.1`" in shell.refusal(*arguments)
    fit = shell.value(*arguments, "--categories", "v", "--out", "means.json")
    assert fit == {"groups": ["1.1", "1.10", "007", "7", "10"], "mean": [1, 2, 4, 8, 16]}
    assert [shell.value("meanOf", "fit=means.json", f"group={each}") for each in ("1.10", "1.1", "007")] == [2, 1, 4]
    shell.run("totals", "x=t.csv:v", "--categories", "v", "--out", "fit.json")
    shell.write("new.csv", "v\n1.10\n")
    assert shell.value("design", "fit=fit.json", "x=new.csv:v") == [[1, 0, 0, 0]]


def test_by_reads_its_column_as_labels(shell):
    shell.write("t.csv", "id,y\nann,1\nAnn,2\nbob,4\n")
    assert "holds `Ann`, and elsewhere `ann`" in shell.refusal("pieces", "x=t.csv:y", "--by", "id")
    assert shell.value("pieces", "x=t.csv:y", "--by", "id", "--categories", "id") == [1, 1, 1]
    shell.write("t.csv", "id,y\n1,1\n1.0,2\n2,4\n")
    assert shell.value("pieces", "x=t.csv:y", "--by", "id") == [2, 1]


def test_true_is_the_label_one():
    assert MODEL.equal([True, False], pd.Categorical([1, 1], [1, 0])).tolist() == [1, 0]
    assert MODEL.equal(pd.Categorical([True, False], [True, False]), [1, 1]).tolist() == [1, 0]


def test_later_covariates_take_the_levels_of_earlier_ones_and_keep_their_own_columns():
    second = hilbert.loads("fn f(x: covariates, z: covariates) ↦ z").f
    assert second({"arm": ARMS}, {"arm": "c", "age": 5}).tolist() == [[0, 1, 5]]


def test_covariates_that_a_fit_is_not_applied_to_keep_all_their_columns(shell):
    fit = MODEL.totals({"age": [1, 2]})
    assert MODEL.rival(fit, TRIAL) == MODEL.rival(fit, pd.DataFrame(TRIAL)) == 2
    hilbert.save(fit, "fit.json")
    assert shell.value("rival", "fit=fit.json", "x=t.csv:age,y") == 1
    assert "name their columns" in shell.refusal("rival", "fit=fit.json", "x=t.csv")


def test_a_prediction_names_the_column_that_it_lacks():
    fit = MODEL.totals(pd.DataFrame({"arm": ARMS, "age": Y}))
    assert MODEL.design(fit, [{"age": 5, "arm": "c"}, {"arm": "b", "age": 7}]).tolist() == [[0, 1, 5], [1, 0, 7]]
    for new in ({"arm": "b"}, pd.DataFrame({"arm": ARMS, "seen": pd.Timestamp("2020")})):
        assert refusal(MODEL.design, fit, new).startswith("x has no column `age`; the fit has `arm`, `age`")


def test_labels_beside_a_fit_that_has_none_are_blamed_on_that():
    assert "a fit that was made without them" in refusal(MODEL.meanOf, {"groups": [0], "mean": [1]}, "a")


def test_new_data_on_the_command_line_is_read_as_the_fit_was(shell):
    shell.write("t.csv", "version,age,seen\n1.1,5,2020-01-01\n1.10,6,2020-01-02\n")
    shell.write("new.csv", "version,seen\n1.1,2020-01-01\n")
    shell.run("totals", "x=t.csv:version,age", "--categories", "version", "--out", "fit.json")
    assert shell.value("design", "fit=fit.json", "x=[[1.10, 7], [1.1, 8]]") == [[1, 7], [0, 8]]
    assert "new.csv has no column `age`" in shell.refusal("design", "fit=fit.json", "x=new.csv")
