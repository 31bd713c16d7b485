"""Makes a matrix of covariates: a column of text or categories becomes an indicator for each level but the first."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hilbert import limits
from hilbert.errors import DomainError, ShapeError
from hilbert.python.alignment import check_indexes
from hilbert.python.axes import Indicator, indicators, levels_in, listed, matched, terms_of
from hilbert.python.columns import (
    NO_LEVEL,
    Categories,
    Column,
    DataTable,
    array_of,
    categories_of,
    column_of,
    is_number,
    length_of,
    level_name,
    refuse_missing,
    tensor_of,
)
from hilbert.python.frames import frame_index, frame_of, is_frame
from hilbert.python.tensors import Labelled, LargeIntegers

_NUMBER = re.compile(r"-?[\d.]+(e[-+]\d+)?")


def table_of(
    value: Any, name: str, headers: Sequence[tuple[str, ...]], fitted: Sequence[tuple[str, ...]]
) -> DataTable | None:
    """The columns of a frame, a dict or rows with levels. None for plain numbers, which keep their shape.

    `headers` are the column names of the call's other arguments, and `fitted` those of its fits.
    """
    wanted = functools.partial(fitted_columns, fitted)
    if isinstance(value, DataTable):
        return value.picked(wanted(value.titles)) if value.titles else value
    if is_frame(value):
        index = frame_index(value) if getattr(value, "ndim", 2) == 1 else None
        if index is not None and index.dtype.kind == "O" and _is_named_row(titles := list(map(str, index)), headers):
            value = dict(zip(titles, value, strict=True))
        else:
            return frame_of(value, name, wanted)
    if isinstance(value, dict):
        titles, columns = list(map(level_name, value)), list(value.values())
        chosen = DataTable(columns, tuple(titles)).picked(wanted(titles))
        series = {
            title: _series(each, f"{name}.{title}")
            for title, each in zip(chosen.titles or (), chosen.columns, strict=True)
        }
        return _joined(series, name)._replace(is_picked=chosen.is_picked)
    if isinstance(value, list | tuple) and value and (is_frame(value[0]) or isinstance(value[0], dict)):
        rows = [table_of(each, f"{name}[{k}]", headers, fitted) for k, each in enumerate(value)]
        return (
            _stacked([row for row in rows if row])
            if all(row and row.titles and not row.is_series for row in rows)
            else None
        )
    entries = array_of(value)
    if entries is None or entries.ndim > 2:
        return None
    columns = [column_of(each) for each in (entries.T if entries.ndim == 2 else [np.atleast_1d(entries)])]
    frame = DataTable(columns, None, entries.ndim < 2)
    return frame if _has_text(frame) or _in_fits_order(frame, headers).titles else None


def fitted_columns(headers: Sequence[tuple[str, ...]], titles: Sequence[str]) -> Sequence[int]:
    """The positions of the columns that a fit was given, in its order. All, unless just one fit finds its own."""
    found = {tuple(matched(names, titles)) for header in set(headers) for names in (header, terms_of(header))}
    whole = [[k for k in positions if k is not None] for positions in found if None not in positions]
    whole = [positions for positions in whole if len(positions) == len(titles)] or whole
    is_clear = len(whole) == 1 and all(titles.count(titles[k]) == 1 for k in whole[0])
    return whole[0] if is_clear else range(len(titles))


def covariates_of(frame: DataTable, name: str, headers: Sequence[tuple[str, ...]], large: LargeIntegers) -> Labelled:
    """The levels of the fits in the call hold for the new data."""
    frame = _in_fits_order(frame, headers)
    own = frame.titles or [name if len(frame.columns) == 1 else f"{name}[{k}]" for k in range(len(frame.columns))]
    # For each column that a fit knows, its levels, or none if it is numeric.
    known: dict[int | None, list[str]] = {}
    for header in dict.fromkeys(headers):
        terms, factors = terms_of(header), levels_in(header)
        for term, position in zip(terms, matched(terms, own), strict=True):
            known[position] = known.get(position) or factors.get(term, [])
    columns: list[Column] = []
    titles: list[str] = []
    for position, (title, column) in enumerate(zip(own, frame.columns, strict=True)):
        place = frame.place(position, name)
        if np.ndim(column.codes if isinstance(column, Categories) else column) != 1:
            raise ShapeError(f"{place} holds lists, where covariates need numbers or text")
        if known.get(position, isinstance(column, Categories)):
            categories = categories_of(column)
            refuse_missing(categories.codes == NO_LEVEL, f"{name} has a missing level", title)
            levels = known.get(position) or _own_levels(categories, place)
            codes = categories.among(levels, place, "the fit")
            columns += [codes == level for level in range(1, len(levels))]
            titles += indicators(title, levels)
        else:
            columns.append(column)
            titles.append(title)
    is_named = frame.titles is not None or any(isinstance(title, Indicator) for title in titles)
    expanded = DataTable(columns, tuple(titles) if is_named else None, False, frame.rows, length_of(frame))
    return tensor_of(expanded, name, large)._replace(kind=None, is_picked=frame.is_picked)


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


def _stacked(rows: Sequence[DataTable]) -> DataTable | None:
    """The subjects of a list of named rows. None unless each is one row, under the same titles."""
    if any(length_of(row) != 1 or row.titles != rows[0].titles for row in rows):
        return None
    cells = zip(*([_entries(column)[0] for column in row.columns] for row in rows), strict=True)
    columns = [column_of(np.array(column, object)) for column in cells]
    return DataTable(columns, rows[0].titles, is_picked=any(row.is_picked for row in rows))


def _is_named_row(titles: Sequence[str], headers: Sequence[tuple[str, ...]]) -> bool:
    """Beside a fit, a series that is indexed by the fit's columns is one subject."""
    return any(set(matched(terms_of(header), titles)) - {None} for header in headers)


def _has_text(frame: DataTable) -> bool:
    return any(isinstance(column, Categories) for column in frame.columns)


def _in_fits_order(frame: DataTable, headers: Sequence[tuple[str, ...]]) -> DataTable:
    """Gives columns that have no names those of a fit, if they hold its levels and not its indicators."""
    for header in headers if frame.titles is None else ():
        terms, factors = terms_of(header), levels_in(header).values()
        has_numeric_levels = any(_NUMBER.fullmatch(level) for levels in factors for level in levels)
        if not _has_text(frame) and not has_numeric_levels:
            continue
        if len(frame.columns) == len(terms):
            return frame._replace(titles=terms)
        if frame.is_series and length_of(frame) == len(terms):
            return DataTable([column_of(np.array([entry], object)) for entry in _entries(frame.columns[0])], terms)
    return frame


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
