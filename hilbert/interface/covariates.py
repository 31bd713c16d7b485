"""Makes a matrix of covariates: a column of text or categories becomes an indicator for each level but the first."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hilbert import limits
from hilbert.errors import DomainError, ShapeError, suggestion
from hilbert.interface.alignment import check_indexes
from hilbert.interface.axes import Indicator, indicators, levels_in, listed
from hilbert.interface.columns import (
    NO_LEVEL,
    Categories,
    Column,
    DataTable,
    array_of,
    categories_of,
    column_of,
    is_number,
    length_of,
    refuse_missing,
    tensor_of,
)
from hilbert.interface.frames import frame_of, is_frame
from hilbert.interface.tensors import Labelled, LargeIntegers


def table_of(value: Any, name: str) -> DataTable | None:
    """The columns of a frame, a dict or rows with text. None for plain numbers, which keep their shape."""
    if isinstance(value, DataTable) or is_frame(value):
        return value if isinstance(value, DataTable) else frame_of(value, name)
    if isinstance(value, dict):
        return _joined({str(title): _series(each, f"{name}.{title}") for title, each in value.items()}, name)
    if isinstance(value, list | tuple) and value and is_frame(value[0]):
        return None
    entries = array_of(value)
    if entries is None or entries.ndim > 2 or not isinstance(column_of(entries), Categories):
        return None
    columns = [column_of(each) for each in (entries.T if entries.ndim == 2 else [np.atleast_1d(entries)])]
    return DataTable(columns, None, entries.ndim < 2)


def covariates_of(frame: DataTable, name: str, headers: Sequence[tuple[str, ...]], large: LargeIntegers) -> Labelled:
    """`headers` are the column names of the fits in the call. Their levels hold for the new data."""
    frame = _as_table(frame, name, headers)
    known = {column.casefold(): levels for header in headers for column, levels in levels_in(header).items()}
    numeric = {title.casefold() for header in headers for title in header} - known.keys()
    columns: list[Column] = []
    titles: list[str] = []
    for position, column in enumerate(frame.columns):
        title = frame.title(position) or (name if len(frame.columns) == 1 else f"{name}[{position}]")
        if title.casefold() in known or (isinstance(column, Categories) and title.casefold() not in numeric):
            categories, place = categories_of(column), frame.place(position, name)
            refuse_missing(categories.codes == NO_LEVEL, f"{name} has a missing level", title)
            levels = known.get(title.casefold()) or _own_levels(categories, place)
            codes = _positions(categories, levels, place)[categories.codes]
            columns += [codes == level for level in range(1, len(levels))]
            titles += indicators(title, levels)
        else:
            columns.append(column)
            titles.append(title)
    is_named = frame.titles is not None or any(isinstance(title, Indicator) for title in titles)
    expanded = DataTable(columns, tuple(titles) if is_named else None, False, frame.rows, length_of(frame))
    return tensor_of(expanded, name, large)


def _series(value: Any, name: str) -> DataTable:
    if is_frame(value):
        if (series := frame_of(value, name)).is_series:
            return series
    elif (entries := array_of(value)) is not None:
        return DataTable([column_of(np.atleast_1d(entries))], None, True)
    raise ShapeError(f"{name} must be one column")


def _joined(series: Mapping[str, DataTable], name: str) -> DataTable:
    if len(set(map(length_of, series.values()))) != 1:
        raise ShapeError(f"{name} needs columns that are all of one length")
    indexes = {f"{name}.{title}": each.rows for title, each in series.items() if each.rows is not None}
    for a, b in itertools.pairwise(indexes):
        check_indexes(a, indexes[a], b, indexes[b])
    return DataTable(
        [each.columns[0] for each in series.values()], tuple(series), False, next(iter(indexes.values()), None)
    )


def _as_table(frame: DataTable, name: str, headers: Sequence[tuple[str, ...]]) -> DataTable:
    """Beside a fit, a series may be one subject's row, and columns with no names are the fit's, in order."""
    for terms in map(_terms, headers):
        is_named_row = (
            frame.rows is not None and len(frame.rows) == len(terms) and not set(terms).isdisjoint(frame.rows)
        )
        is_bare_row = frame.rows is None and frame.titles is None and length_of(frame) == len(terms) > 1
        if frame.is_series and (is_named_row or is_bare_row):
            cells = [column_of(np.array([entry], object)) for entry in _entries(frame.columns[0])]
            return DataTable(cells, tuple(map(str, frame.rows if is_named_row else terms)))
        has_text = any(isinstance(column, Categories) for column in frame.columns)
        if frame.titles is None and has_text and len(frame.columns) == len(terms):
            return frame._replace(titles=terms)
    for position, column in enumerate(frame.columns):
        if np.ndim(column.codes if isinstance(column, Categories) else column) != 1:
            raise ShapeError(f"{frame.place(position, name)} holds lists, where covariates need numbers or text")
    return frame


def _terms(header: Iterable[str]) -> tuple[str, ...]:
    """The columns that a fit was given, before they became indicators."""
    return tuple(dict.fromkeys(title.column if isinstance(title, Indicator) else title for title in header))


def _entries(column: Column) -> list[object]:
    if isinstance(column, Categories):
        return [np.nan if code == NO_LEVEL else column.levels[code] for code in column.codes]
    return list(column)


def _own_levels(categories: Categories, place: str) -> list[str]:
    levels = categories.names
    if categories.text is not None and any(map(is_number, categories.levels)):
        raise DomainError(f"{place} mixes numbers with text, such as {categories.text!r}; make it one or the other")
    if len(levels) < 2:
        found = f"only the level `{levels[0]}`" if levels else "no rows"
        raise DomainError(f"{place} has {found}, so there is nothing to compare; leave it out")
    if len(levels) > limits.LEVELS or 8 * len(levels) * len(categories.codes) > limits.ARRAY_BYTES:
        raise DomainError(
            f"{place} has {len(levels):,} levels, such as {listed(levels[:2])}, which is past the limit of "
            f"{limits.LEVELS:,} or of memory; if they are numbers, convert them, and if they are ids, leave it out"
        )
    return levels


def _positions(categories: Categories, levels: Sequence[str], place: str) -> np.typing.NDArray[np.intp]:
    positions = {level: position for position, level in enumerate(levels)}
    for level in categories.names:
        if level not in positions:
            hint = suggestion(level, levels)
            raise DomainError(
                f"{place} has the level `{level}`, which the fit has not seen; it has {listed(levels)}{hint}"
            )
    return np.array([positions[level] for level in categories.names], np.intp)
