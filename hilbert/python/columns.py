"""Columns of numbers or categories, whichever library or file they came from."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hilbert.analysis.kinds import Kind
from hilbert.errors import DomainError, ShapeError, number_text, suggestion
from hilbert.ir.primitives.table import Array
from hilbert.python.axes import listed
from hilbert.python.tensors import Labelled, LargeIntegers, kind_of, to_numbers

NO_LEVEL = -1
_ROWS_AT_ONCE = 8192


class Categories(NamedTuple):
    """The levels that occur, in order, and each entry's position among them."""

    levels: Sequence[Any]
    codes: NDArray[np.intp]

    @property
    def names(self) -> list[str]:
        return list(map(level_name, self.levels))

    @property
    def text(self) -> Any:
        """A level that is no number, if there is one."""
        return next((each for each in self.levels if not is_number(each)), None)

    def spread(self, values: Array) -> Array:
        """Gives each entry the value of its level, or NaN."""
        return np.append(values, np.nan)[self.codes]

    def among(self, levels: Sequence[str], place: str, source: str) -> NDArray[np.intp]:
        """Gives each entry's position among the levels that `source` knows."""
        positions, names = {level: position for position, level in enumerate(levels)}, self.names
        for level in (level for level in names if level not in positions):
            known = f"{listed(levels)}{suggestion(level, levels)}"
            raise DomainError(f"{place} has the level `{level}`, which {source} has not seen; it has {known}")
        return np.array([positions[level] for level in names], np.intp)[self.codes]


Column: TypeAlias = NDArray[Any] | Categories


class DataTable(NamedTuple):
    """A series is a frame of one column."""

    columns: Sequence[Column]
    titles: tuple[str, ...] | None = None
    is_series: bool = False
    # This is the pandas index, if the table came with one.
    rows: Any = None
    # The number of rows is needed only where there are no columns to show it.
    length: int = 0
    # This says that columns were left out or moved, to match those of a fit.
    is_picked: bool = False

    def picked(self, positions: Sequence[int]) -> DataTable:
        titles = self.titles and tuple(self.titles[k] for k in positions)
        is_picked = self.is_picked or list(positions) != list(range(len(self.columns)))
        return self._replace(columns=[self.columns[k] for k in positions], titles=titles, is_picked=is_picked)

    def title(self, position: int) -> str | None:
        return self.titles[position] if self.titles else None

    def place(self, position: int, name: str) -> str:
        """What messages call a column of the argument."""
        if self.is_series:
            return f"{name} (column `{self.titles[0]}`)" if self.titles else name
        return f"column `{self.titles[position] if self.titles else position}` of {name}"


def is_number(level: Any) -> bool:
    return isinstance(level, numbers.Real | np.bool_) or type(level).__name__ == "Decimal"


def level_name(level: Any) -> str:
    """1 and 1.0 are one level, and so are 0 and −0."""
    if not is_number(level) or isinstance(level, numbers.Integral | np.bool_):
        return str(level)
    return str(int(level)) if abs(level) < 2**64 and level == int(level) else number_text(float(level))


def occurring(levels: Sequence[Any], codes: NDArray[Any]) -> Categories:
    """Keeps the levels that some entry has, in their order."""
    is_used = np.bincount(codes.ravel().astype(np.intp) + 1, minlength=len(levels) + 1)[1:] > 0
    is_used &= np.array([not _is_missing(level) for level in levels], bool)
    renumbered = np.append(np.where(is_used, np.cumsum(is_used) - 1, NO_LEVEL), NO_LEVEL)
    return Categories([level for level, used in zip(levels, is_used, strict=True) if used], renumbered[codes])


def categories_of(column: Column) -> Categories:
    """Levels that come with no order of their own are sorted."""
    if isinstance(column, Categories):
        return column
    if column.dtype.kind in "biuf":
        levels, codes = np.unique(column, return_inverse=True)
        return occurring(levels.tolist(), codes.reshape(column.shape))
    entries = column.ravel().tolist()
    present = [each for each in dict.fromkeys(entries) if not _is_missing(each)]
    ordered = sorted(present, key=lambda each: (0, each) if is_number(each) else (1, str(each)))
    positions = {level: position for position, level in enumerate(ordered)}
    codes = np.array([positions.get(each, NO_LEVEL) for each in entries], np.intp)
    return Categories(ordered, codes.reshape(column.shape))


def column_of(entries: NDArray[Any]) -> Column:
    """Text becomes categories."""
    kinds = set(map(type, entries.ravel().tolist())) if entries.dtype == object else set()
    is_text = any(issubclass(kind, str) for kind in kinds) and all(kind.__hash__ is not None for kind in kinds)
    return categories_of(entries) if is_text or entries.dtype.kind in "UT" else entries


def array_of(value: Any) -> NDArray[Any] | None:
    """The entries as they are, where NumPy alone would round integers or turn numbers into text. None if uneven."""
    if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(value), np.nan, np.asarray(value, object))
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        return None
    return np.asarray(value, object) if isinstance(value, list | tuple) and array.dtype.kind in "fU" else array


def numbers_of(column: Column, place: str, large: LargeIntegers) -> Array:
    if not isinstance(column, Categories):
        return to_numbers(column, place, large)
    if (text := column.text) is not None:
        fix = "convert it to numbers; only a parameter that is declared as labels or covariates takes text"
        raise DomainError(f"{place} holds text, such as {str(text)[:40]!r}; {fix}")
    return column.spread(to_numbers(column.levels, place, large))


def tensor_of(frame: DataTable, name: str, large: LargeIntegers) -> Labelled:
    if frame.is_series:
        values = numbers_of(frame.columns[0], frame.place(0, name), large)
        return Labelled(values, None, frame.title(0), frame.rows, kind=_kind_of(frame.columns[0]))
    columns = [
        each
        if not isinstance(each, Categories) and each.dtype in (float, bool)
        else numbers_of(each, frame.place(k, name), large)
        for k, each in enumerate(frame.columns)
    ]
    if nested := [k for k, column in enumerate(columns) if column.ndim != 1]:
        raise ShapeError(f"{frame.place(nested[0], name)} holds lists, where a table needs numbers")
    values = np.empty((length_of(frame), len(columns)))
    # A few rows at a time stay in the cache while their columns are written.
    for start in range(0, len(values), _ROWS_AT_ONCE):
        for position, column in enumerate(columns):
            values[start : start + _ROWS_AT_ONCE, position] = column[start : start + _ROWS_AT_ONCE]
    kinds = set(map(_kind_of, frame.columns))
    return Labelled(values, frame.titles, None, frame.rows, kind=kinds.pop() if len(kinds) == 1 else None)


def _kind_of(column: Column) -> Kind | None:
    return kind_of(column.levels if isinstance(column, Categories) else column)


def length_of(frame: DataTable) -> int:
    return next((len(each.codes if isinstance(each, Categories) else each) for each in frame.columns), frame.length)


def refuse_missing(is_missing: NDArray[np.bool_], problem: str, title: str | None) -> None:
    if is_missing.any():
        row = int(np.argmax(is_missing))
        place = "" if not is_missing.ndim else f" (at row {row} of `{title}`)" if title else f" (at position {row})"
        raise DomainError(f"{problem}{place}; drop such rows, or give them a level of their own")


def _is_missing(entry: Any) -> bool:
    if isinstance(entry, str):
        return not entry.strip()
    return entry is None or type(entry).__name__ in ("NAType", "NaTType") or (is_number(entry) and entry != entry)
