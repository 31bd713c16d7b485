import pickle
import subprocess
import sys
from decimal import Decimal

import cloudpickle
import dask
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import assert_close, refusal

import hilbert

MODEL = hilbert.loads("""
    open Prelude.Checks
    fn same(x) ↦ x
    fn add(a, b) ↦ a + b
    fn apart(a: [n], b: [m]) ↦ sum(a) − sum(b)
    fn finite(x) ↦ checkFinite(x)
    fn fit(x: [n, p]) ↦ { total ≔ einsum("ip->p", x), gram ≔ einsum("ip,iq->pq", x, x), size ≔ n, first ≔ x[:, 0] }
    fn predict(fit, x: [n, p]) ↦ apply(x, fit.total)
    fn weigh(b: [p], x: [n, p]) ↦ apply(x, b)
    fn sequences(data: [N, *]) ↦ data
    fn tables(data: [N, *, D]) ↦ data
""")
COLUMNS = {"age": [1, 2, 3], "dose": [0.5, 1.5, 2.0]}


@pytest.fixture(params=[pd, pl], ids=["pandas", "polars"])
def library(request):
    return request.param


def test_frames_and_series_go_in_directly(library):
    frame = library.DataFrame({**COLUMNS, "sick": [True, False, True]})
    assert_close(MODEL.same(frame), [[1, 0.5, 1], [2, 1.5, 0], [3, 2, 1]])
    assert_close(MODEL.add(frame["age"], frame["dose"]), [1.5, 3.5, 5])


def test_a_result_shares_no_memory_with_a_series(library):
    series = library.Series([1.0, 2.0])
    MODEL.same(series)[0] = 9
    assert series[0] == 1


@pytest.mark.parametrize(
    "series",
    [
        pd.Series([1, None], dtype="Int64"),
        pd.Series([True, None], dtype="boolean"),
        pd.Series([Decimal(1), pd.NA]),
        pd.Series([1, None], dtype="category"),
        pd.Series([1, None], dtype="int64[pyarrow]"),
        pd.Series([True, None], dtype="bool[pyarrow]"),
        pd.Series(pd.arrays.ArrowExtensionArray(pa.array([1, None]).dictionary_encode())),
        pd.Series([1, None], dtype="Sparse[float]"),
        pa.chunked_array([pa.array([1]).dictionary_encode(), pa.array([None], pa.int64()).dictionary_encode()]),
        pa.array([1, None]).dictionary_encode(null_encoding="encode"),
        pl.Series([1, None]),
        pl.Series([True, None]),
        pl.Series([Decimal(1), None]),
    ],
    ids=lambda series: str(getattr(series, "dtype", "arrow")),
)
def test_a_missing_entry_is_nan(series):
    assert_close(MODEL.same(series), [1, np.nan])


def test_a_nan_is_reported_by_row_and_column(library):
    frame = library.DataFrame({"age": [1.0, 2.0], "dose": [1.0, None]})
    assert "row 1 of `dose`" in refusal(MODEL.finite, frame)
    assert "row 1 of `dose`" in refusal(MODEL.finite, frame["dose"])


def test_text_and_dates_are_refused_by_column(library):
    assert "column `code` of x holds text" in refusal(MODEL.same, library.DataFrame({"a": [1], "code": ["7"]}))
    days = np.array(["2020-01-01"], "datetime64[ms]")
    assert "column `day` of x holds dates" in refusal(MODEL.same, library.DataFrame({"day": days}))


def test_a_lazy_frame_is_refused():
    assert ".collect()" in refusal(MODEL.same, pl.LazyFrame(COLUMNS))


def test_indexes_that_disagree_are_refused_on_every_call():
    frame = pd.DataFrame(COLUMNS)
    shuffled = frame.iloc[[0, 2, 1]]
    assert_close(MODEL.add(shuffled.age, shuffled.dose), [1.5, 5, 3.5])
    assert "row 1 is labelled 1 in a, but 2 in b" in refusal(MODEL.add, frame.age, shuffled.dose)
    assert "indexes" in refusal(MODEL.add, frame, shuffled)
    assert "indexes" in refusal(MODEL.same, [frame.age, shuffled.dose])
    assert "indexes" in refusal(MODEL.same, {"a": frame.age, "b": shuffled.dose})


def test_sizes_with_different_names_need_not_share_an_index():
    assert MODEL.apart(pd.Series([5, 6], index=[0, 1]), pd.Series([1, 2], index=[2, 3])) == 8


def test_columns_in_another_order_are_refused(library):
    frame = library.DataFrame(COLUMNS)
    fit = pickle.loads(pickle.dumps(MODEL.fit(frame)))
    assert_close(MODEL.predict(fit, frame), [8, 18, 26])
    assert_close(MODEL.predict(fit, frame.to_numpy()), [8, 18, 26])
    assert "same order" in refusal(MODEL.predict, fit, frame[["dose", "age"]])
    assert "same order" in refusal(MODEL.predict, fit._replace(size=1), library.DataFrame({"age": [1], "sex": [1]}))
    assert "same order" in refusal(MODEL.predict, fit, library.DataFrame({"size": [1], "nodes": [1]}))
    assert "same order" in refusal(MODEL.weigh, pd.Series({"size": 1, "nodes": 2}), frame)
    assert "same order" in refusal(MODEL.add, frame, frame[["dose", "age"]])
    assert "same order" in refusal(MODEL.weigh, pd.Series({"dose": 1, "age": 2}), frame)


def test_other_names_pass_where_no_fit_is_applied_to_them():
    first, second = pd.DataFrame(COLUMNS), pd.DataFrame({"size": [1, 2, 3], "nodes": [1, 1, 1]})
    assert MODEL.add(first, second).shape == (3, 2)
    assert MODEL.same({"a": MODEL.fit(first), "b": MODEL.fit(second), "x": second}).b.size == 3


def test_a_lone_column_or_reordered_rows_do_not_pass_for_subjects():
    frame = pd.DataFrame(COLUMNS)
    fit, rows = MODEL.fit(frame), [frame.loc[k, ["dose", "age"]] for k in (0, 1)]
    assert "the column `age` alone" in refusal(MODEL.predict, fit, frame.age.head(2))
    assert "same order" in refusal(MODEL.predict, fit, rows)


def test_names_stay_off_axes_that_have_their_length_by_chance():
    f = hilbert.loads("fn f(fit, x, times) ↦ { risk ≔ apply(x, fit.total), times ≔ times }").f
    assert f(MODEL.fit(pd.DataFrame(COLUMNS)), np.eye(2), [5, 6]).to_pandas().index.tolist() == [0, 1]


def test_grouped_columns_are_sequences():
    frame = pd.DataFrame({**COLUMNS, "id": [1, 1, 2]})
    for data in [g.age for _, g in frame.groupby("id")], frame.groupby("id").age.agg(list), pl.Series([[1, 2], [3]]):
        values, lengths = MODEL.sequences(data)
        assert (values.tolist(), lengths.tolist()) == ([1, 2, 3], [2, 1])
    assert "different columns" in refusal(MODEL.tables, [frame[["age", "dose"]], frame[["dose", "age"]]])


def test_a_result_converts_to_a_frame():
    fit = MODEL.fit(pd.DataFrame(COLUMNS))
    expected = {"total": [6.0, 4.0], "gram[age]": [14.0, 9.5], "gram[dose]": [9.5, 6.5], "size": [3.0, 3.0]}
    pd.testing.assert_frame_equal(fit.to_pandas(), pd.DataFrame(expected, index=["age", "dose"]))
    assert fit.to_polars().equals(pl.DataFrame({"_name": ["age", "dose"], **expected}))
    assert fit.to_pandas("first").to_dict("list") == {"first": [1, 2, 3]}
    assert "first does not have the rows of total" in refusal(fit.to_pandas, "total", "first")


def test_plain_calls_load_no_heavy_library():
    script = """if True:
        import sys, hilbert
        repr(hilbert.loads("fn f(x) |-> { x := x }").f([1, 2]))
        print({"pandas", "polars", "pyarrow", "rich", "typer", "matplotlib"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_series_of_sequences_is_aligned_by_its_index():
    weigh = hilbert.loads("fn f(x: [N, *], w) ↦ [sum(x[k]) · w[k] for k]").f
    for sequences in pd.Series([[1, 2], [30]], ["a", "b"]), pd.Series([np.array([1, 2]), np.array([30])], ["a", "b"]):
        assert weigh(sequences, pd.Series([0, 1], ["a", "b"])).tolist() == [0, 30]
        assert "the indexes of x and w disagree" in refusal(weigh, sequences, pd.Series([1, 0], ["b", "a"]))


@pytest.mark.parametrize("names", [[2020, 2021], [0, 1], [0.5, 2.0], pd.to_datetime(["2020", "2021"])], ids=range(4))
def test_columns_whose_names_are_no_text_keep_their_order(names):
    frame, b = pd.DataFrame([[1, 10], [2, 20], [3, 30]], columns=names), pd.Series([0, 1], names)
    assert MODEL.weigh(b, frame).tolist() == [10, 20, 30]
    assert "same order" in refusal(MODEL.weigh, b[::-1], frame)
    assert "same order" in refusal(MODEL.add, frame, frame.iloc[:, ::-1])


def test_other_numeric_names_are_refused_but_row_numbers_are_not():
    frame = pd.DataFrame([[1, 10], [2, 20], [3, 30]], columns=[2020, 2021])
    assert "same order" in refusal(MODEL.weigh, pd.Series([1, 0], [2021, 2022]), frame)
    assert MODEL.weigh(pd.Series([1, 0], [7, 3]), frame).tolist() == [1, 2, 3]
    square = pd.DataFrame([[1, 2], [3, 4]], index=[1, 0])
    assert MODEL.same(square).tolist() == [[1, 2], [3, 4]]


def test_a_dated_frame_has_a_sequence_in_each_column():
    totals = hilbert.loads("fn f(sales: [N, *]) ↦ { total ≔ [cumsum(y)[1] for y in sales] }").f
    wide = pd.DataFrame(COLUMNS, pd.period_range("2020-01", periods=3, freq="M"))
    assert totals(wide).to_pandas().total.to_dict() == {"age": 3, "dose": 2}
    assert totals(wide.T).total.tolist() == [3, 2]
    assert "out of order" in refusal(totals, wide[::-1])


def test_a_result_keeps_its_names_when_it_is_built_again():
    fit, swapped = MODEL.fit(pd.DataFrame(COLUMNS)), pd.DataFrame(COLUMNS)[["dose", "age"]]
    # Between processes, Dask sends the class apart from the fields.
    script = "import pickle, sys; kind, fields = pickle.load(sys.stdin.buffer); print(kind(*fields))"
    sent = subprocess.check_output([sys.executable, "-c", script], input=cloudpickle.dumps((type(fit), tuple(fit))))
    assert sent.decode().split() == repr(fit).split()
    for twin in fit._make(fit), dask.compute(fit)[0], dask.delayed(lambda each: each)(fit).compute():
        assert repr(twin) == repr(fit)
        assert "same order" in refusal(MODEL.predict, twin, swapped)
    assert fit._replace(total=np.ones(3)).to_pandas("total").index.tolist() == [0, 1, 2]


def test_the_rows_of_two_lists_of_series_must_agree():
    products = hilbert.loads("fn f(a: [N, *], b: [N, *]) ↦ sum(a.values · b.values)").f
    y = pd.Series([1, 2, 3], list("xyz"))
    assert products([y, y], [y, y]) == 28
    assert "the indexes of a and b disagree" in refusal(products, [y, y], [y, y[::-1]])


def test_a_categorical_of_booleans_is_a_mask():
    mask = pd.Series([True, False, True], dtype="category")
    assert "which(mask)" in refusal(hilbert.loads("fn f(x, m) ↦ x[m]").f, [5, 6, 7], mask)
