"""Reads a CSV file into a header and cells of text."""

from __future__ import annotations

import csv
import itertools
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hilbert.errors import HilbertError, counted, suggestion
from hilbert.interface.display import printable

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null")
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_TEXT = np.dtypes.StringDType()
_SEPARATORS = ",;\t|"
_LINES_SNIFFED, _HEADER_WITHIN, _ROWS_AT_ONCE, _NAMES_SHOWN = 500, 200, 2000, 30

# A line's number, and its cells.
Row: TypeAlias = tuple[int, list[str]]


class Sheet(NamedTuple):
    file: str
    separator: str
    # Empty names for a file that has no header.
    header: list[str]
    cells: NDArray[Any]
    lines: NDArray[np.int64]
    # The empty lines among the data that have the form of a row. They are not in `cells`.
    gaps: list[int]

    def find(self, name: str) -> list[int]:
        """The column of this name, or the columns `name[…]` of a saved matrix."""
        if found := _columns_named(self.header, name):
            if len(found) > 1 and _folded(self.header[found[0]]) == _folded(name):
                raise HilbertError(f"{self.file} has {len(found)} columns called `{name}`; rename all but one")
            return found
        raise _no_column(self.file, self.header, name)


def read_sheet(file: Path, names: Sequence[str], separator: str | None) -> Sheet:
    """The header is the row that holds the names. What stands above it is a title."""
    # A letter in another encoding cannot change a number, so it matters only in a name that is asked for.
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        start = list(itertools.islice(stream, _LINES_SNIFFED))
        if any("\0" in line for line in start):
            raise HilbertError(f"{file} is not UTF-8 text, but perhaps UTF-16 or a workbook; save it as CSV in UTF-8")
        if not any(line.strip() for line in start):
            raise HilbertError(f"{file} is empty")
        separator = separator or _sniff(file, start)
        rows = _rows(file, itertools.chain(start, stream), separator)
        top = list(itertools.islice(rows, _HEADER_WITHIN))
        line, header = _named_header(file, top, names, separator) if names else _only_header(file, top)
        body = itertools.chain((row for row in top if row[0] > line), rows)
        return _sheet(file, separator, list(map(unguarded, header)), body)


def unguarded(cell: str) -> str:
    text = cell.strip()
    return text[1:] if text.startswith("'") and text.lstrip("'").startswith(FORMULA_STARTS) else text


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _sniff(file: Path, lines: Sequence[str]) -> str:
    """Only DuckDB's choice of separator is used: left to read a file, it skips whatever precedes a ragged line."""
    import duckdb

    offline = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    options = "all_varchar=true, header=false, comment='', quote='\"', ignore_errors=true, null_padding=true"
    # The sample must not end inside a quoted cell.
    quotes = itertools.accumulate(line.count('"') for line in lines)
    lines = lines[: max((k + 1 for k, count in enumerate(quotes) if k and count % 2 == 0), default=None)]
    # It sees a copy, since it would take the user's file name for a pattern or an address.
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=dict(offline)) as database:
        sample = Path(folder, "sample.csv")
        sample.write_text("".join(line for line in lines if line.strip()), encoding="utf-8")
        try:
            found = database.execute(f"select Delimiter from sniff_csv(?, {options})", [str(sample)]).fetchall()
        except duckdb.Error:
            fix = "look for a stray quotation mark, or pass --separator"
            raise HilbertError(f"cannot tell what separates the cells of {file}; {fix}") from None
    return str(found[0][0])


def _rows(file: Path, lines: Iterator[str], separator: str) -> Iterator[Row]:
    # So that only a written `""` is a row of one empty cell.
    lines = (line if line.strip(" \n") else "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as problem:
        raise HilbertError(f"{file}, line {line}: a quotation mark is misplaced or never closed ({problem})") from None


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _columns_named(header: Sequence[str], name: str) -> list[int]:
    return (
        [k for k, title in enumerate(header) if title == name]
        or [k for k, title in enumerate(header) if _folded(title) == _folded(name)]
        or [k for k, title in enumerate(header) if title.startswith(f"{name}[") and title.endswith("]")]
    )


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _named_header(file: Path, top: Sequence[Row], names: Sequence[str], separator: str) -> Row:
    # A name that is a number may just as well be a value, so only the first row can answer to it.
    words = [name for name in names if not is_number(name)]

    def fit(row: Row) -> tuple[int, int]:
        header = list(map(unguarded, row[1]))
        return any(_columns_named(header, name) for name in words), _filled([c for c in header if not is_number(c)])

    filled = [row for row in top if _filled(row[1])] or top
    if not words:
        return filled[0]
    # A row of data may have more words than the header has.
    stop = next((k for k, row in enumerate(filled) if _filled(row[1]) > 2 and fit(row)[0]), len(filled))
    line, header = best = max(filled[: stop + 1], key=fit)
    if fit(best)[0]:
        return best
    for (line, cells), other in itertools.product(filled, _SEPARATORS.replace(separator, "")):
        if _columns_named([unguarded(cell).strip('"') for cell in separator.join(cells).split(other)], words[0]):
            cause = "has decimal commas or text with commas" if separator == "," else f"has text with {separator!r}"
            raise HilbertError(
                f"{file} {cause}, so its separator is unclear: line {line} has {other!r}, and the rows {separator!r}; "
                f"pass --separator {other!r}, and write numbers with a decimal point"
            )
    raise _no_column(str(file), [cell.strip() for cell in header], words[0])


def _only_header(file: Path, top: Sequence[Row]) -> Row:
    """With no name to go by, the header is the one row of words above the numbers, if there is any."""
    filled = [row for row in top if _filled(row[1])] or top
    width = Counter(len(cells) for _, cells in reversed(filled)).most_common(1)[0][0]

    def is_title(row: Row) -> bool:
        values = (cell for cell in row[1] if cell.strip())
        return len(row[1]) != width or not any(is_number(cell) or cell.strip().lower() in MISSING for cell in values)

    above = list(itertools.takewhile(is_title, filled))
    # A spreadsheet pads a title with empty cells.
    fullest = max((_filled(cells) for _, cells in above if len(cells) == width), default=0)
    headers = [(line, cells) for line, cells in above if (len(cells), _filled(cells)) == (width, fullest)]
    if len(headers) == 1:
        return headers[0]
    first = [cell.strip() for cell in filled[0][1] if cell.strip()]
    # pandas heads unnamed columns with 0, 1, 2, ….
    if not above and first != [str(k) for k in range(len(first))]:
        return 0, [""] * width
    raise HilbertError(f"cannot tell which row of {file} is its header; give it one, and name the columns: {file}:a,b")


def _no_column(file: str, header: Sequence[str], name: str) -> HilbertError:
    titles = [printable(title[:60]) for title in header if title]
    listed = ", ".join(titles[:_NAMES_SHOWN]) + (", …" if len(titles) > _NAMES_SHOWN else "")
    known = f"it has {listed}{suggestion(name, titles)}" if titles else "it has no header"
    encoding = "; the file is not UTF-8, so save it with that encoding" if "\ufffd" in listed else ""
    spaces = "; if spaces separate its cells, pass --separator ' '" if len(titles) == 1 and " " in titles[0] else ""
    return HilbertError(f"{file} has no column `{name}`; {known}{encoding}{spaces}")


def _sheet(file: Path, separator: str, header: list[str], body: Iterator[Row]) -> Sheet:
    width = max((k + 1 for k, title in enumerate(header) if title), default=len(header))
    gaps: list[int] = []

    def checked() -> Iterator[Row]:
        for line, cells in body:
            if not "".join(cells).strip() and (width, cells) != (1, [""]):
                if len(cells) >= width or width == 1:
                    gaps.append(line)
            elif len(cells) == width:
                yield line, cells
            elif len(cells) > width and not _filled(cells[len(header) :]):
                yield line, cells[:width]
            else:
                commas = separator == "," and len(cells) > width
                hint = "; a decimal comma, or a comma in unquoted text, splits a cell" if commas else ""
                if len(cells) == width + 1 and cells[0] == "1":
                    hint += "; if the first cell numbers the row, as R's write.table has it, give that column a heading"
                raise HilbertError(
                    f"{file}, line {line}: {counted(len(cells), 'cell')} in a table of {counted(width, 'column')}, "
                    f"in `{printable(separator.join(cells)[:60])}`{hint}"
                )

    rows, blocks, numbers = checked(), [], []
    while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        numbers.append(np.array([line for line, _ in batch]))
        blocks.append(np.array([cells for _, cells in batch], _TEXT))
    if not blocks:
        raise HilbertError(f"{file} has a header, but no rows of data")
    lines = np.concatenate(numbers)
    # Empty rows at the end are only padding.
    gaps = [line for line in gaps if line < lines[-1]]
    return Sheet(str(file), separator, header[:width], np.concatenate(blocks), lines, gaps)
