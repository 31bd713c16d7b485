"""Puts the columns of a sheet together: as a tensor, a frame, a record or sequences."""

from __future__ import annotations

import contextlib
import itertools
import math
import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbert.analysis.kinds import MASK
from hilbert.errors import HilbertError
from hilbert.python.axes import Indicator, is_counted
from hilbert.python.columns import NO_LEVEL, Categories, categories_of, occurring
from hilbert.python.dates import Dates
from hilbert.python.files.cells import number_in, unguarded
from hilbert.python.files.headers import LABELS, columns_named
from hilbert.python.files.readings import as_labels, as_numbers, first_cell, place_of
from hilbert.python.files.sheets import Sheet
from hilbert.python.files.writing import DATES, NOT_FINITE, REFERENCES
from hilbert.python.tables import ROW_NAMES
from hilbert.python.tensors import Labelled

_SUBSCRIPTED = re.compile(r"([\w.]+)\[(.*)\]")
_ABOUT_ROWS = (ROW_NAMES, REFERENCES, DATES)
_PERIODS = {r"\d{4}": "Y", r"\d{4}-?Q[1-4]": "Q", r"\d{4}-\d\d": "M"}


def positions_of(sheet: Sheet, names: Sequence[str]) -> list[int]:
    """With no names, every column is meant. pandas and R leave the heading of their row numbers empty."""
    if names:
        return [position for name in names for position in sheet.find(name)]
    first = not sheet.header[0] and any(sheet.header)
    return [k for k in range(first, len(sheet.header)) if sheet.header[k] not in _ABOUT_ROWS]


def refuse_empty_rows(sheet: Sheet, positions: Collection[int]) -> None:
    if sheet.gaps and set(positions) >= set(positions_of(sheet, [])):
        raise HilbertError(
            f"{sheet.file}, line {sheet.gaps[0]} is empty, which may be a missing observation or just a gap; "
            "write NA there, or delete the line"
        )


def tensor(sheet: Sheet, names: Sequence[str], as_matrix: bool) -> Labelled:
    """One column is a vector, and several are a matrix."""
    positions = positions_of(sheet, names)
    columns = [as_numbers(sheet, position) for position in positions]
    refuse_empty_rows(sheet, positions)
    dtype = float if all(each.dtype == float for each in columns) else object
    values = np.stack(columns, axis=1, dtype=dtype) if len(columns) > 1 else columns[0][:, None]
    titles = [sheet.header[position] for position in positions]
    parts = [_SUBSCRIPTED.fullmatch(title) for title in titles]
    stems = {part and part[1] for part in parts}
    if len(stems) == 1 and None not in stems and (not names or stems == set(names)):
        saved = _saved_tensor(values, [part[2] for part in parts if part])
        if saved is not None:
            return saved
    if as_matrix or len(positions) > 1:
        return Labelled(values, tuple(titles) if all(titles) else None)
    if ROW_NAMES in sheet.header:
        return Labelled(columns[0], _row_names(sheet))
    is_mask = all(row[positions[0]].strip().lower() in ("true", "false") for row in sheet.top)
    return Labelled(columns[0], None, titles[0] or None, kind=MASK if is_mask else None)


def record(sheet: Sheet, read: Collection[str] | None) -> dict[str, Any]:
    """A field for each column, or run of columns `name[…]`. `read` are the fields that are used, None in a result."""
    titles = {sheet.header[position]: position for position in positions_of(sheet, [])}
    labelled = [k for title, k in titles.items() if title.endswith(LABELS)]
    sheet.load(set(titles.values()) - set(labelled), labelled)
    fields: dict[str, Any] = {}
    for title, position in titles.items():
        name = part[1] if (part := _SUBSCRIPTED.fullmatch(title)) else title.removesuffix(LABELS)
        if name in fields or not all(map(str.isidentifier, name.split("."))):
            continue
        # A column stands for the field whose name it has in another letter case.
        if name == title:
            name = next((each for each in read or () if columns_named(sheet.header, each) == [position]), name)
        if position in labelled:
            fields[name] = _saved_labels(sheet, position)
        elif title == f"{name}[]" or ((read is None or is_saved(sheet)) and not has_marked_scalars(sheet)):
            fields[name] = scalar_or(tensor(sheet, [name], False), sheet, [name])
        elif read is None or name.partition(".")[0] in read or sheet.numbers(position) is not None:
            # Text in a column that the definition does not read is left out.
            fields[name] = table = tensor(sheet, [name], False)
            if len(sheet) == 1 and not has_marked_scalars(sheet):
                fields[name] = scalar_or(table, sheet, [name])
            elif read and name.partition(".")[0] in read:
                refuse_lone_cell(table, sheet, [name])
    # Periods that have no form here, such as weeks, are left out.
    with contextlib.suppress(HilbertError):
        rows = dates_in(sheet, DATES, np.arange(len(sheet))).as_index if DATES in sheet.header else None
        fields |= {name: each._replace(rows=rows) for name, each in fields.items() if isinstance(each, Labelled)}
    return fields


def scalar_or(table: Labelled, sheet: Sheet, names: Sequence[str]) -> Any:
    """A saved scalar stands in the first row, with nothing under it. A saved NaN is always spelled out."""
    values = table.values
    if values.ndim > 1 or (len(values) == 1 and table.columns) or np.any(values[1:] == values[1:]):
        return table
    distinct, codes = sheet.cells(positions_of(sheet, names)[0])
    is_lone = distinct[0] and distinct[1:] in ([], [""]) and codes[1:].all()
    return values[:1].tolist()[0] if is_lone else table


def refuse_lone_cell(table: Labelled, sheet: Sheet, names: Sequence[str]) -> None:
    if len(table.values) > 1 and not isinstance(number := scalar_or(table, sheet, names), Labelled):
        raise HilbertError(
            f"{place_of(sheet, positions_of(sheet, names)[0], 0)} and nothing under it, so it may be one number or "
            f"a series with gaps; write NA in the gaps, or give the number itself, {number!r}, or end its heading in []"
        )


def sequence_numbers(
    sheet: Sheet, by: str, as_written: bool, rows: NDArray[np.intp], together: bool
) -> NDArray[np.intp]:
    """For each of these rows, which sequence it is in. Sequences are numbered in the order of the file."""
    position = sheet.find(by)[0]
    keys = categories_of(as_labels(sheet, position, as_written)).codes[rows]
    if (blank := rows[keys == NO_LEVEL]).size:
        raise HilbertError(
            f"{sheet.file}, line {sheet.line_of(blank[0])}: `{by}` is missing, so the row has no sequence"
        )
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    numbers = np.argsort(np.argsort(firsts))[groups]
    if together and (back := np.flatnonzero(np.diff(numbers) < 0)).size:
        place = place_of(sheet, position, rows[back[0] + 1])
        raise HilbertError(f"{place} again, after other rows; sort the table so that each sequence's rows are together")
    return numbers


def dates_in(sheet: Sheet, name: str, rows: NDArray[np.intp]) -> Dates:
    position = sheet.find(name)[0]
    distinct, codes = sheet.cells(position)
    first = distinct[codes[rows[0]]].strip()
    form = next((form for form in _PERIODS if re.fullmatch(form, first)), r"\d{4}-\d\d-\d\d([ T].*)?")
    forms = "--dates takes one of the forms 1960, 1960Q1, 1960-01, 1960-01-31 and 1960-01-31 12:00"
    if not all(re.fullmatch(form, distinct[code].strip()) for code in np.unique(codes[rows])):
        row, _ = first_cell(sheet, position, lambda cell: not re.fullmatch(form, cell))
        raise HilbertError(f"{place_of(sheet, position, row)}, but {forms}")
    # Offsets change with the seasons, and do not say which zone they are of.
    offsets = {found[1] for cell in distinct if (found := re.search(r":\d\d(Z|[-+][\d:]+)\s*$", cell))}
    zone = "UTC" if len(offsets) > 1 else None
    try:
        return Dates.parsed([distinct[code].strip() for code in codes[rows]], _PERIODS.get(form), zone)
    except ValueError:
        raise HilbertError(f"column `{name}` of {sheet.file} has a date that does not exist; {forms}") from None


def is_saved(sheet: Sheet) -> bool:
    """Says whether the file is as Hilbert writes it: a heading of its own, and numbers as Python spells them."""
    header = sheet.header
    has_own_heading = any(
        each in _ABOUT_ROWS or each.endswith(LABELS) or _SUBSCRIPTED.fullmatch(each) for each in header
    )
    numeric = [k for k in positions_of(sheet, []) if not header[k].endswith(LABELS)]
    cells = {row[k] for row in sheet.top for k in numeric} - {"", "True", "False", *NOT_FINITE}
    return has_own_heading and all(header) and {repr(number_in(cell)) for cell in cells} == cells


def has_marked_scalars(sheet: Sheet) -> bool:
    """If one scalar is headed `name[]`, they all are."""
    return any(title.endswith("[]") for title in sheet.header)


def _saved_labels(sheet: Sheet, position: int) -> Categories:
    """Reads a saved field of labels, whose levels are in the order of the file."""
    distinct, codes = sheet.cells(position)
    labels = occurring(list(map(unguarded, distinct)), codes)
    return labels._replace(codes=labels.codes[0]) if len(codes) > 1 and (labels.codes[1:] < 0).all() else labels


def _row_names(sheet: Sheet) -> tuple[str, ...]:
    def column(title: str) -> list[str]:
        distinct, codes = sheet.cells(sheet.header.index(title)) if title in sheet.header else ([""], [0] * len(sheet))
        return [unguarded(distinct[code]) for code in codes]

    pairs = zip(column(ROW_NAMES), column(REFERENCES), strict=True)
    return tuple(
        Indicator(*name.partition(": ")[::2], first) if first and ": " in name else name for name, first in pairs
    )


def _saved_tensor(values: NDArray[Any], subscripts: Sequence[str]) -> Labelled | None:
    if subscripts == [""]:
        return Labelled(values[:, 0])
    places = [tuple(each.split(",")) for each in subscripts]
    axes = [tuple(dict.fromkeys(words)) for words in zip(*places, strict=False)]
    if math.prod(map(len, axes)) != len(places) or places != list(itertools.product(*axes)):
        return None
    names = [None if is_counted(words) else words for words in axes]
    shaped = values.reshape(len(values), *map(len, axes))
    return Labelled(shaped, names[-1], kept=[None, *names] if any(names[:-1]) else None)
