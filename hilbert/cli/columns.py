"""Turns the columns of a sheet into tensors, or names the cell that stands in the way."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbert.cli.sheets import MISSING, Sheet, is_number, unguarded
from hilbert.errors import HilbertError
from hilbert.interface.arguments import Labelled
from hilbert.interface.display import printable
from hilbert.interface.tables import ROW_NAMES
from hilbert.primitives.table import Array

_WORDS = {**dict.fromkeys(MISSING, math.nan), "true": 1.0, "false": 0.0}
_DECIMAL_COMMA = re.compile(r"[-+−]?[\d.]*\d,\d[\d,.]*([eE][-+]?\d+)?")
_GROUPED_BY_POINTS = re.compile(r"-?(0|[1-9]\d{0,2}(\.\d{3})?)")
_SUBSCRIPTED = re.compile(r"([\w.]+)\[(.*)\]")
_TOTALS = ("total", "totals", "grand total", "sum")


def tensor(sheet: Sheet, names: Sequence[str], as_matrix: bool) -> Labelled:
    """One column is a vector, and several are a matrix. With no names, every column is meant."""
    positions = [position for name in names for position in sheet.find(name)] or _all_columns(sheet)
    _check_rows(sheet, positions)
    values = np.column_stack([_numbers(sheet, position) for position in positions])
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
        return Labelled(values[:, 0], tuple(map(unguarded, sheet.cells[:, sheet.header.index(ROW_NAMES)])))
    return Labelled(values[:, 0], None, titles[0] or None)


def record(sheet: Sheet) -> dict[str, Labelled | float]:
    """A field for each column, or for each run of columns `name[…]`."""
    titles = (sheet.header[position] for position in _all_columns(sheet))
    names = dict.fromkeys(part[1] if (part := _SUBSCRIPTED.fullmatch(title)) else title for title in titles)
    fields = (name for name in names if all(map(str.isidentifier, name.split("."))))
    return {name: scalar_or(tensor(sheet, [name], False), sheet, [name]) for name in fields}


def scalar_or(table: Labelled, sheet: Sheet, names: Sequence[str]) -> Labelled | float:
    """A saved scalar stands in the first row, with nothing under it. A saved NaN is always spelled out."""
    if table.values.ndim > 1 or (len(table.values) == 1 and table.columns):
        return table
    cells = sheet.cells[:, (sheet.find(names[0]) if names else _all_columns(sheet))[0]]
    return float(table.values[0]) if cells[0] and not np.any(cells[1:] != "") else table


def refuse_lone_cell(table: Labelled, sheet: Sheet, names: Sequence[str]) -> None:
    if len(table.values) > 1 and isinstance(number := scalar_or(table, sheet, names), float):
        raise HilbertError(
            f"{_place(sheet, sheet.find(names[0])[0], 0)} and nothing under it, so it may be one number or a series "
            f"with gaps; give the number itself, {number!r}, or write NA in the gaps"
        )


def sequences(sheet: Sheet, table: Labelled, by: str) -> dict[str, Any]:
    """Rows with the same entry under `by` make one sequence. Sequences and their rows keep the order of the file."""
    groups = _groups(sheet, by)
    # A position among the regrouped values is no longer a row of the column.
    values = Labelled(table.values[np.argsort(groups, kind="stable")], table.columns if table.values.ndim > 1 else None)
    return {"values": values, "lengths": np.bincount(groups)}


def lengths(sheet: Sheet, by: str) -> NDArray[np.intp]:
    """The length of each sequence, where they already lie end to end."""
    groups = _groups(sheet, by)
    if (back := np.flatnonzero(np.diff(groups) < 0)).size:
        place = _place(sheet, sheet.find(by)[0], back[0] + 1)
        raise HilbertError(f"{place} again, after other rows; sort the table so that each sequence's rows are together")
    return np.bincount(groups)


def _groups(sheet: Sheet, by: str) -> NDArray[np.intp]:
    keys = np.strings.strip(sheet.cells[:, sheet.find(by)[0]])
    if (blank := np.flatnonzero(np.isin(np.strings.lower(keys), ["", "na"]))).size:
        raise HilbertError(f"{sheet.file}, line {sheet.lines[blank[0]]}: `{by}` is missing, so the row has no sequence")
    numbered: dict[str, int] = {}
    return np.array([numbered.setdefault(key, len(numbered)) for key in keys.tolist()])


def _all_columns(sheet: Sheet) -> list[int]:
    """pandas and R leave the heading of their row numbers empty."""
    has_row_names = sheet.header[0] in ("", ROW_NAMES) and any(sheet.header[1:])
    return list(range(has_row_names, len(sheet.header)))


def _saved_tensor(values: Array, subscripts: Sequence[str]) -> Labelled | None:
    if not all(re.fullmatch(r"\d{1,9}(,\d{1,9})*", each) for each in subscripts):
        return None if any("," in each for each in subscripts) else Labelled(values, tuple(subscripts))
    positions = [tuple(map(int, each.split(","))) for each in subscripts]
    shape = tuple(last + 1 for last in positions[-1])
    is_whole = math.prod(shape) == len(positions) and positions == list(np.ndindex(shape))
    return Labelled(values.reshape(len(values), *shape)) if is_whole else None


def _check_rows(sheet: Sheet, positions: Sequence[int]) -> None:
    if sheet.gaps and set(positions) >= set(_all_columns(sheet)):
        raise HilbertError(
            f"{sheet.file}, line {sheet.gaps[0]} is empty, which may be a missing observation or just a gap; "
            "write NA there, or delete the line"
        )
    for position, cell in enumerate(sheet.cells[-1].tolist()):
        if cell.strip(" :").lower() in _TOTALS and cell not in sheet.cells[:-1, position]:
            raise HilbertError(f"{sheet.file}, line {sheet.lines[-1]} is a row of totals, not of data; delete it")


def _numbers(sheet: Sheet, position: int) -> Array:
    cells: list[str] = sheet.cells[:, position].tolist()
    try:
        values = np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        values = np.fromiter(_spelled(sheet, position, cells), float, len(cells))
    text = "".join(cells)
    # Python reads 1_000 as a number, but in a table 2020_1 is a code.
    if "_" in text:
        raise _no_number(sheet, position, next(row for row, cell in enumerate(cells) if "_" in cell))
    if "." in text and _may_be_grouped(sheet, cells):
        row = next(row for row, cell in enumerate(cells) if "." in cell)
        raise HilbertError(
            f"{_place(sheet, position, row)}, where the point may mark decimals or thousands; "
            f"write {cells[row].replace('.', '')} or {cells[row].strip()}0"
        )
    return values


def _spelled(sheet: Sheet, position: int, cells: Sequence[str]) -> Iterator[float]:
    for row, cell in enumerate(cells):
        word = cell.strip().lower()
        try:
            yield _WORDS[word] if word in _WORDS else float(word.replace("−", "-"))
        except ValueError:
            raise _no_number(sheet, position, row) from None


def _may_be_grouped(sheet: Sheet, cells: Sequence[str]) -> bool:
    """Whether numbers such as 1.120 stand beside one such as 963, or in a file that has decimal commas."""
    if not all(_GROUPED_BY_POINTS.fullmatch(cell.strip()) for cell in cells if cell.lower() not in MISSING):
        return False
    with_commas = sheet.cells[np.strings.find(sheet.cells, ",") >= 0]
    return any(re.fullmatch(r"\d{3}", c.strip()) for c in cells) or any(map(_DECIMAL_COMMA.fullmatch, with_commas))


def _place(sheet: Sheet, position: int, row: int) -> str:
    column = f"`{printable(sheet.header[position])}`" if sheet.header[position] else position + 1
    cell = printable(sheet.cells[row, position].strip()[:40])
    return f"{sheet.file}, line {sheet.lines[row]}: column {column} holds `{cell}`"


def _no_number(sheet: Sheet, position: int, row: int) -> HilbertError:
    cell = sheet.cells[row, position].strip()
    if _DECIMAL_COMMA.fullmatch(cell):
        cause = "with a decimal comma or a thousands separator; write numbers with a decimal point and no grouping"
    elif re.match(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}:\d\d", cell):
        cause = "which is a date or a time; turn it into a number, such as days since the start"
    elif cell.casefold() == sheet.header[position].casefold():
        cause = "so the header is repeated there; delete that line"
    elif any(map(str.isalpha, cell)) and not any(map(is_number, sheet.cells[:1000, position])):
        cause = "and is a column of text; write it as numbers, with a 0/1 column for each category"
    else:
        cause = "which is text; write a plain number, or NA if the value is missing"
    return HilbertError(f"{_place(sheet, position, row)}, {cause}")
