"""Reads the frames and series of pandas, polars and Arrow. None of the three is imported."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbert.errors import DomainError
from hilbert.python.columns import NO_LEVEL, Categories, Column, DataTable, column_of, level_name, occurring
from hilbert.python.tensors import EXACT

_CLASSES = {
    "pandas": ("DataFrame", "Series", "Index", "ExtensionArray"),
    "polars": ("DataFrame", "Series", "LazyFrame"),
    "pyarrow": ("Table", "RecordBatch", "Array", "ChunkedArray"),
}


@functools.lru_cache(maxsize=64)
def _kind(kind: Any) -> tuple[str, str] | None:
    bases = ((base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__)
    return next(((library, name) for library, name in bases if name in _CLASSES.get(library, ())), None)


def is_frame(value: Any) -> bool:
    return _kind(value.__class__) is not None


def frame_index(value: Any) -> Any:
    """The index of a pandas frame or series, or else None."""
    return value.index if _kind(value.__class__) in (("pandas", "DataFrame"), ("pandas", "Series")) else None


def frame_of(value: Any, name: str, wanted: Callable[[Sequence[str]], Sequence[int]] | None = None) -> DataTable:
    """`wanted` picks columns by their titles. The others are not read, so they may hold anything."""
    library, kind = _kind(value.__class__) or ("", "")
    if kind == "LazyFrame":
        raise DomainError(f"{name} is a lazy frame; call .collect() on it first")
    index = frame_index(value)
    if kind in ("DataFrame", "Table", "RecordBatch"):
        header = value.column_names if library == "pyarrow" else list(value.columns)
        natives = value.columns if library == "pyarrow" else value if index is None else (c for _, c in value.items())
        # pandas numbers the columns that nobody named.
        titles = None if header == list(range(len(header))) else tuple(map(level_name, header))
        frame = DataTable(list(natives), titles, False, index, len(value))
        frame = frame.picked(wanted(titles)) if wanted and titles else frame
    else:
        title = getattr(value, "name", None)
        frame = DataTable([value], (title,) if isinstance(title, str) and title else None, True, index)
    read = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}[library]
    return frame._replace(columns=[read(native, frame.place(k, name)) for k, native in enumerate(frame.columns)])


def _from_pandas(series: Any, place: str) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return np.asarray(series.to_numpy())
    array = series.to_numpy() if type(series).__name__ == "MultiIndex" else getattr(series, "array", series)
    if dtype.name == "category":
        return occurring(array.categories.tolist(), array.codes)
    if hasattr(dtype, "pyarrow_dtype"):
        return _from_arrow(array.__arrow_array__(), place)
    if dtype.kind in "mM" or dtype.name.startswith("period"):
        raise _dates(place)
    if dtype.kind in "biuf":
        return _with_gaps(np.asarray(array.dropna()), np.asarray(array.isna()))
    return _from_objects(np.asarray(array, object))


def _from_polars(series: Any, place: str) -> Column:
    dtype = series.dtype
    if dtype.is_temporal():
        raise _dates(place)
    if type(dtype).__name__ == "Enum":
        return occurring(dtype.categories.to_list(), series.to_physical().cast(int).fill_null(NO_LEVEL).to_numpy())
    if dtype.is_float() or (dtype.is_integer() and "128" not in str(dtype)) or str(dtype) == "Boolean":
        return _with_gaps(series.drop_nulls().to_numpy(), series.is_null().to_numpy())
    return _from_list(series.to_list())


def _from_arrow(array: Any, place: str) -> Column:
    array = array.combine_chunks() if hasattr(array, "chunks") else array
    kind = str(array.type)
    if kind.startswith("dictionary"):
        return occurring(array.dictionary.to_pylist(), array.indices.cast("int64").fill_null(NO_LEVEL).to_numpy())
    if kind.startswith(("date", "time", "duration", "month")):
        raise _dates(place)
    if kind.startswith(("int", "uint", "bool", "float", "double")):
        present, is_null = (each.to_numpy(zero_copy_only=False) for each in (array.drop_null(), array.is_null()))
        return _with_gaps(present, is_null)
    return _from_list(array.to_pylist())


def _with_gaps(present: NDArray[Any], is_gap: NDArray[np.bool_]) -> NDArray[Any]:
    if len(present) == len(is_gap):
        return present
    is_large = present.dtype.kind in "iu" and np.any(abs(present.astype(float)) >= EXACT)
    values = np.full(len(is_gap), np.nan, object if is_large else float)
    values[~is_gap] = present
    return values


def _from_list(entries: list[Any]) -> Column:
    return _from_objects(np.fromiter((np.nan if each is None else each for each in entries), object, len(entries)))


def _from_objects(entries: NDArray[Any]) -> Column:
    """A series of lists is a matrix."""
    column = column_of(entries)
    if isinstance(column, Categories) or not len(entries) or not np.ndim(entries[0]):
        return column
    rows = np.array(entries.tolist(), object) if len(set(map(np.shape, entries))) == 1 else entries
    return np.where(np.equal(rows, np.array(None)), np.nan, rows) if rows.ndim > 1 else rows


def _dates(place: str) -> DomainError:
    return DomainError(f"{place} holds dates or durations; turn them into numbers, such as days since the start")
