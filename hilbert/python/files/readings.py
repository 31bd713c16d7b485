"""Reads one column of a sheet as numbers, labels or a covariate, or names the cell that stands in the way."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbert.errors import HilbertError
from hilbert.python.columns import NO_LEVEL, Categories, Column, categories_of, level_name
from hilbert.python.display import printable
from hilbert.python.files import cells
from hilbert.python.files.cells import is_missing, is_number, number_in, unguarded
from hilbert.python.files.headers import folded
from hilbert.python.files.sheets import Sheet
from hilbert.python.tensors import EXACT

# With more distinct cells than this, `5 mg`, `10 mg`, … are measurements and no categories.
_MOST_DOSES = 12


def as_numbers(sheet: Sheet, position: int, hint: str = "") -> NDArray[Any]:
    values = sheet.numbers(position)
    if values is None:
        raise _no_number(sheet, position, lambda cell: number_in(cell) is None, hint)
    largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
    if largest < 1000 and _may_be_grouped(sheet, position, values):
        row, cell = first_cell(sheet, position, lambda cell: "." in cell)
        raise HilbertError(
            f"{place_of(sheet, position, row)}, where the point may mark decimals or thousands; "
            f"write {cell.replace('.', '')} or {cell}0"
        )
    is_rounded = largest >= EXACT and np.any((abs(values) >= EXACT) & np.isfinite(values))
    return _exact(sheet.cells(position)) if is_rounded else values


def as_labels(sheet: Sheet, position: int, as_written: bool) -> Column:
    """Unless they are to be taken as written, two spellings of what looks like one label are refused."""
    distinct, codes = found = sheet.cells(position)
    if any("\ufffd" in cell for cell in distinct):
        row, _ = first_cell(sheet, position, lambda cell: "\ufffd" in cell)
        raise HilbertError(f"{place_of(sheet, position, row)}; the file is not UTF-8, so save it with that encoding")
    is_numeric = all(number_in(cell) is not None for cell in distinct)
    spellings = list(map(_label, distinct))
    if not as_written and (twins := _twins(filter(None, spellings), is_numeric)):
        other, level = twins
        row, _ = first_cell(sheet, position, lambda cell: _label(cell) == level)
        raise HilbertError(
            f"{place_of(sheet, position, row)}, and elsewhere `{printable(other)}`; spell them alike, "
            f"or pass --categories {sheet.header[position]!r} if they differ"
        )
    if is_numeric and not (as_written and any(map(is_respelt, filter(None, spellings)))):
        return _exact(found)
    levels = categories_of(np.array(spellings, object))
    if is_numeric:
        order = sorted(range(len(levels.levels)), key=lambda k: number_in(levels.levels[k]) or 0)
        levels = Categories([levels.levels[k] for k in order], np.append(np.argsort(order), NO_LEVEL)[levels.codes])
    return Categories(levels.levels, levels.codes[codes])


def is_respelt(label: str) -> bool:
    """Says whether the label reads as a number whose name is another, as `007`, `1.10` and `TRUE` do."""
    return not is_missing(label) and (number := number_in(label)) is not None and level_name(number) != label


def looks_like_text(sheet: Sheet, position: int) -> bool:
    filled = [row[position] for row in sheet.top if not is_missing(row[position])]
    return not any(map(is_number, filled))


def as_covariate(sheet: Sheet, position: int) -> Column:
    """A column is one of text only if nothing in it is a number, however that is written."""
    hint = f"; if the column holds categories, pass --categories {sheet.header[position]!r}"
    if not looks_like_text(sheet, position):
        return as_numbers(sheet, position, hint)
    column = as_labels(sheet, position, False)
    if isinstance(column, Categories):
        levels = column.levels
        has_units = len(levels) > _MOST_DOSES and all(map(cells.WITH_UNIT.fullmatch, levels))
        is_misspelt = all(cells.DECIMAL_COMMA.fullmatch(level) or cells.DATE.match(level) for level in levels)
        if has_units or is_misspelt or any(map(is_number, levels)):
            raise _no_number(sheet, position, lambda cell: number_in(cell) is None, hint)
    return column


def first_cell(sheet: Sheet, position: int, test: Callable[[str], Any]) -> tuple[int, str]:
    """The first row whose cell passes the test, and that cell."""
    distinct, codes = sheet.cells(position)
    code = next(code for code, cell in enumerate(distinct) if test(cell.strip()))
    return int(np.argmax(codes == code)), distinct[code].strip()


def place_of(sheet: Sheet, position: int, row: int) -> str:
    column = f"`{printable(sheet.header[position])}`" if sheet.header[position] else position + 1
    distinct, codes = sheet.cells(position)
    cell = printable(distinct[codes[row]].strip()[:40])
    return f"{sheet.file}, line {sheet.line_of(row)}: column {column} holds `{cell}`"


def _label(cell: str) -> str | None:
    return None if is_missing(cell) else unicodedata.normalize("NFC", unguarded(cell))


def _twins(labels: Iterable[str], is_numeric: bool) -> tuple[str, str] | None:
    """Two labels that may or may not be one. `1` and `1.0` are one, and so are `TRUE` and `true`."""
    spellings: dict[object, str] = {}
    for label in labels:
        first = spellings.setdefault(number_in(label) if is_numeric else folded(label).removesuffix("."), label)
        if first != label and not (is_numeric and _plainly(first) == _plainly(label)):
            return first, label
    return None


def _plainly(number: str) -> str:
    return re.sub(r"\.0*$", "", number.lower().replace("−", "-").removeprefix("+"))


def _exact(found: Categories) -> NDArray[Any]:
    """Integers keep their digits, so that those a float would merge can be told apart."""
    numbers: list[Any] = list(map(number_in, found.levels))
    is_large = any(isinstance(each, int) and abs(each) >= EXACT for each in numbers)
    fits = is_large and all(isinstance(each, int) and abs(each) < 2**63 for each in numbers)
    return np.array(numbers, np.int64 if fits else object if is_large else float)[found.codes]


def _may_be_grouped(sheet: Sheet, position: int, values: NDArray[Any]) -> bool:
    """Says whether numbers such as 1.120 stand beside one such as 963, or in a file that has decimal commas."""

    def all_fit(column: Any) -> bool:
        return all(cells.GROUPED_BY_POINTS.fullmatch(cell.strip()) for cell in column if not is_missing(cell))

    if not all_fit(row[position] for row in sheet.top):
        return False
    has_commas = any("," in cell and cells.DECIMAL_COMMA.fullmatch(cell) for row in sheet.top for cell in row)
    # The values tell whether the text is worth a second reading.
    if not has_commas and not np.any((large := values[values >= 100]) == np.floor(large)):
        return False
    if not np.any(values > np.floor(values)) and not sheet.holds(".000"):
        return False
    distinct = sheet.cells(position).levels
    is_beside = has_commas or any(re.fullmatch(r"\d{3}", cell.strip()) for cell in distinct)
    return is_beside and any("." in cell for cell in distinct) and all_fit(distinct)


def _no_number(sheet: Sheet, position: int, test: Callable[[str], Any], hint: str) -> HilbertError:
    row, cell = first_cell(sheet, position, test)
    if cells.DECIMAL_COMMA.fullmatch(cell):
        cause = "with a decimal comma or a thousands separator; write numbers with a decimal point and no grouping"
    elif cells.DATE.match(cell):
        cause = "which is a date or a time; turn it into a number, such as days since the start"
    elif cell.casefold() == sheet.header[position].casefold():
        cause, hint = "so the header is repeated there; delete that line", ""
    elif not hint and looks_like_text(sheet, position) and not cells.WITH_UNIT.fullmatch(cell):
        cause = "and is a column of text, which only a parameter that is declared as labels or covariates takes"
    else:
        cause = "which is text; write a plain number, or NA if the value is missing"
    return HilbertError(f"{place_of(sheet, position, row)}, {cause}{hint}")
