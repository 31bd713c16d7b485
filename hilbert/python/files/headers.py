"""Finds a table's separator and its header, from the rows at the top of the file."""

from __future__ import annotations

import contextlib
import csv
import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from hilbert.errors import HilbertError, suggestion
from hilbert.python.display import printable
from hilbert.python.files.cells import MISSING, is_number, unguarded

HEADER_WITHIN = 200
# This ends the heading of a saved field of labels.
LABELS = " (labels)"
# Where several fit, the comma is the likeliest to be part of a cell.
_SEPARATORS = "\t;|,"
_NAMES_SHOWN = 30

# A line's number, and its cells.
NumberedLine: TypeAlias = tuple[int, list[str]]


def batches_of(
    file: str, lines: Iterable[str], separator: str, size: int, first: int = 1
) -> Iterator[tuple[Sequence[int], list[list[str]]]]:
    """The rows, that many at a time, with the number of the line on which each starts."""
    # A line of spaces is a blank line, so that only a written `""` is a row of one empty cell.
    lines = map(str.lstrip, lines, itertools.repeat(" "))
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), first
    while True:
        rows: list[list[str]] = []
        try:
            rows += itertools.islice(reader, size)
        except csv.Error as problem:
            place = f"{file}, line {_first_lines(rows, line)[-1]}"
            raise HilbertError(f"{place}: a quotation mark is misplaced or never closed ({problem})") from None
        if not rows:
            return
        end = first + reader.line_num
        yield range(line, end) if end - line == len(rows) else _first_lines(rows, line)[:-1], rows
        line = end


def _first_lines(rows: Iterable[Sequence[str]], first: int) -> list[int]:
    """The line on which each row starts, and then the next line. A quoted cell may hold line breaks."""
    return list(itertools.accumulate((1 + "".join(cells).count("\n") for cells in rows), initial=first))


def separator_of(lines: Sequence[str], names: Sequence[str]) -> str:
    """The one that sets a wanted name apart, and cuts the most rows to one width."""

    def fit(separator: str) -> tuple[bool, int]:
        rows: list[list[str]] = []
        with contextlib.suppress(csv.Error):
            rows += csv.reader(lines, delimiter=separator, skipinitialspace=True)
        wide = [cells for cells in rows if len(cells) > 1]
        has_name = any(_holds(cells, names) for cells in wide[:HEADER_WITHIN])
        return has_name, max(Counter(map(len, wide)).values(), default=0)

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    has_name, count = fits[best]
    is_one_column = 2 * count < filled(lines) or _holds([line.strip().strip('"') for line in lines], names)
    return best if has_name or not is_one_column else ","


def header_of(file: str, top: Sequence[NumberedLine], names: Sequence[str]) -> NumberedLine:
    """The header is the row that holds the names. What stands above it is a title. Line 0 stands for no header."""
    rows = [row for row in top if filled(row[1])] or top
    line, cells = _named_header(file, rows, names) if names else _only_header(file, rows)
    return line, list(map(unguarded, cells))


def columns_named(header: Sequence[str], name: str) -> list[int]:
    return (
        [k for k, title in enumerate(header) if title == name]
        or [k for k, title in enumerate(header) if folded(title) == folded(name)]
        or [k for k, title in enumerate(header) if title == name + LABELS]
        or [k for k, title in enumerate(header) if title.startswith(f"{name}[") and title.endswith("]")]
    )


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def no_column(file: str, header: Sequence[str], name: str) -> HilbertError:
    titles = [printable(title[:60]) for title in header if title]
    listed = ", ".join(titles[:_NAMES_SHOWN]) + (", …" if len(titles) > _NAMES_SHOWN else "")
    known = f"it has {listed}{suggestion(name, titles)}" if titles else "it has no header"
    encoding = "; the file is not UTF-8, so save it with that encoding" if "\ufffd" in listed else ""
    spaces = "; if spaces separate its cells, pass --separator ' '" if len(titles) == 1 and " " in titles[0] else ""
    return HilbertError(f"{file} has no column `{name}`; {known}{encoding}{spaces}")


def _holds(cells: Sequence[str], names: Sequence[str]) -> bool:
    header = list(map(unguarded, cells))
    return any(columns_named(header, name) for name in names if not is_number(name))


def _named_header(file: str, rows: Sequence[NumberedLine], names: Sequence[str]) -> NumberedLine:
    # A name that is a number may just as well be a value, so only the first row can answer to it.
    words = [name for name in names if not is_number(name)]

    def fit(row: NumberedLine) -> tuple[int, int]:
        return _holds(row[1], words), filled([cell for cell in row[1] if not is_number(cell)])

    if not words:
        return rows[0]
    # A row of data may have more words than the header has.
    stop = next((k for k, row in enumerate(rows) if filled(row[1]) > 2 and fit(row)[0]), len(rows))
    best = max(rows[: stop + 1], key=fit)
    if not fit(best)[0]:
        raise no_column(file, [cell.strip() for cell in best[1]], words[0])
    return best


def _only_header(file: str, rows: Sequence[NumberedLine]) -> NumberedLine:
    """With no name to go by, the header is the one row of words above the numbers, if there is any."""
    width = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]

    def is_title(row: NumberedLine) -> bool:
        values = (cell for cell in row[1] if cell.strip())
        return len(row[1]) != width or not any(is_number(cell) or cell.strip().lower() in MISSING for cell in values)

    above = list(itertools.takewhile(is_title, rows))
    # A spreadsheet pads a title with empty cells.
    fullest = max((filled(cells) for _, cells in above if len(cells) == width), default=0)
    headers = [(line, cells) for line, cells in above if (len(cells), filled(cells)) == (width, fullest)]
    if len(headers) == 1:
        return headers[0]
    first = [cell.strip() for cell in rows[0][1] if cell.strip()]
    # pandas heads unnamed columns with 0, 1, 2, ….
    if not above and first != [str(k) for k in range(len(first))]:
        return 0, [""] * width
    raise HilbertError(f"cannot tell which row of {file} is its header; give it one, and name the columns: {file}:a,b")
