"""pandas and polars, in and out. Narwhals speaks to both, so neither is a dependency."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from typing import Any, Literal

import narwhals as nw
import numpy as np

from hilbert.errors import DomainError, HilbertError, ShapeError
from hilbert.interface import tables
from hilbert.interface.alignment import check_indexes
from hilbert.interface.arguments import Labelled, to_numbers
from hilbert.interface.results import Result
from hilbert.primitives.table import Array


def from_frame(value: Any, name: str) -> Labelled:
    """Takes a frame, a series, or a list of them."""
    if isinstance(value, list | tuple):
        return _stacked(value, name)
    if nw.dependencies.is_polars_lazyframe(value):
        raise DomainError(f"{name} is a lazy frame; call .collect() on it first")
    is_pandas = nw.dependencies.is_pandas_dataframe(value) or nw.dependencies.is_pandas_series(value)
    index = value.index if is_pandas else None
    if len(value.shape) == 1:
        title = value.name if isinstance(value.name, str) and value.name else None
        return Labelled(_column(value, f"{name} (column `{title}`)" if title else name), None, title, index)
    header = list(value.columns)
    values = np.empty(value.shape)
    for position, (title, series) in enumerate(value.items() if is_pandas else zip(header, value, strict=True)):
        column = _column(series, f"column `{title}` of {name}")
        if column.ndim != 1:
            raise ShapeError(f"column `{title}` of {name} holds lists, where a table needs numbers")
        values[:, position] = column
    # pandas numbers the columns that nobody named.
    return Labelled(values, None if header == list(range(len(header))) else tuple(map(str, header)), None, index)


def _column(native: Any, name: str) -> Array:
    # Most pandas columns are NumPy arrays already, and narwhals is slow to say so.
    if isinstance(native.dtype, np.dtype) and native.dtype.kind in "biuf":
        return np.array(native.to_numpy(), float)
    series = nw.from_native(native, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return to_numbers(np.asarray(native), name)
    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        return np.array(series.cast(nw.Float64).to_numpy(), float)
    if series.dtype.is_temporal():
        raise DomainError(f"{name} holds dates or durations; turn them into numbers, such as days since the start")
    entries = np.asarray(native)
    if entries.dtype.kind in "OU" and (
        text := next((str(each) for each in entries.flat if isinstance(each, str)), None)
    ):
        fix = "convert it to numbers, or code its categories as 0/1 columns"
        raise DomainError(f"{name} holds text, such as {text[:40]!r}; {fix}")
    return to_numbers(entries.tolist() if entries.dtype == object else entries, name)


def _stacked(parts: Sequence[Any], name: str) -> Labelled:
    rows = [
        from_frame(part, f"{name}[{k}]") if type(part) is type(parts[0]) else Labelled(part)
        for k, part in enumerate(parts)
    ]
    for k, row in enumerate(rows):
        check_indexes(f"{name}[0]", rows[0], f"{name}[{k}]", row)
        if row.columns and row.columns != rows[0].columns:
            raise ShapeError(f"the tables {name}[0] and {name}[{k}] have different columns")
    index = rows[0].rows
    is_named = np.ndim(rows[0].values) == 1 and index is not None and all(isinstance(each, str) for each in index)
    return Labelled(to_numbers([row.values for row in rows], name), tuple(index) if is_named else rows[0].columns)


def to_frame(result: Result, names: Sequence[str], library: Literal["pandas", "polars"]) -> Any:
    if importlib.util.find_spec(library) is None:
        raise HilbertError(f"to_{library} needs {library}: pip install {library}")
    fields = tables.fields_of(result)
    table, left_out = tables.main_table(tables.select(fields, names) if names else fields)
    if names and left_out:
        raise ShapeError(f"{left_out[0]} does not have the rows of {names[0]}, so they make no frame together")
    columns: dict[str, Any] = {title: np.array(values) for title, values in table.columns}
    if len(columns) < len(table.columns):
        raise ShapeError("two columns of the frame would have one name; give the argument's columns distinct names")
    if table.rows is None:
        return nw.from_dict(columns, backend=library).to_native()
    frame: Any = nw.from_dict({tables.ROW_NAMES: list(table.rows), **columns}, backend=library).to_native()
    return frame.set_index(tables.ROW_NAMES).rename_axis(None) if library == "pandas" else frame
