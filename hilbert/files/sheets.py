"""Reads the wanted columns of a CSV file, a block of lines at a time.

pandas reads a block that is a plain table. The `csv` module walks any other, to skip empty rows or name a faulty line.
"""

from __future__ import annotations

import array
import io
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from hilbert.errors import HilbertError, counted
from hilbert.files import blocks, headers
from hilbert.files.cells import is_number, numbers_in
from hilbert.files.headers import NumberedLine, filled, folded, rows_of
from hilbert.interface.columns import Categories
from hilbert.interface.display import printable
from hilbert.ir.primitives.table import Array

_LINES_AT_TOP = 500
_TOTALS = ("total", "totals", "grand total", "sum")


class Sheet:
    def __init__(self, file: Path, names: Sequence[str], separator: str | None) -> None:
        self.file = str(file)
        # A pipe can be read only once.
        self._source = file if file.is_file() else file.read_bytes()
        with self._opened() as stream:
            start = list(itertools.islice(stream, _LINES_AT_TOP))
            if any("\0" in line for line in start):
                raise HilbertError(
                    f"{file} is not UTF-8 text, but perhaps UTF-16 or a workbook; save it as CSV in UTF-8"
                )
            if not filled(start):
                raise HilbertError(f"{file} is empty")
            self.separator = separator or headers.separator_of(start, names)
            rows = rows_of(self.file, itertools.chain(start, stream), self.separator)
            top = list(itertools.islice(rows, headers.HEADER_WITHIN + 1))
        line, self._full_header = headers.header_of(self.file, top[: headers.HEADER_WITHIN], names)
        below = [row for row in top if row[0] > line]
        if not below:
            raise self._no_rows()
        self._first_line = below[0][0]
        width = max((k + 1 for k, title in enumerate(self._full_header) if title), default=len(self._full_header))
        # Empty names for a file that has no header.
        self.header = self._full_header[:width]
        # The first rows of data, to judge a column by before it is read.
        self.top = [cells[:width] for _, cells in below if len(cells) >= width and filled(cells)]
        # The empty lines among the data that have the form of a row. They are skipped.
        self.gaps: list[int] = []
        self.has_thousands = False
        self._lines: list[Sequence[int]] = []
        self._numbers: dict[int, Array | None] = {}
        self._cells: dict[int, Categories] = {}

    def __len__(self) -> int:
        return sum(map(len, self._lines))

    def find(self, name: str) -> list[int]:
        """The column of this name, or the columns `name[…]` of a saved matrix."""
        if found := headers.columns_named(self.header, name):
            if len(found) > 1 and folded(self.header[found[0]]) == folded(name):
                raise HilbertError(f"{self.file} has {len(found)} columns called `{name}`; rename all but one")
            return found
        raise headers.no_column(self.file, self.header, name)

    def numbers(self, position: int) -> Array | None:
        """None if the column holds text."""
        self.load([position], [])
        return self._numbers[position]

    def cells(self, position: int) -> Categories:
        """The column's distinct cells, in the order of the file."""
        self.load([], [position])
        return self._cells[position]

    def line_of(self, row: int) -> int:
        return next(itertools.islice(itertools.chain(*self._lines), row, None))

    def load(self, as_numbers: Collection[int], as_text: Collection[int]) -> None:
        """Reads all these columns in one pass over the file."""
        numbers: dict[int, bytearray | None] = {k: bytearray() for k in as_numbers if k not in self._numbers}
        codes = {k: bytearray() for k in as_text if k not in self._cells}
        if not numbers and not codes:
            return
        levels: dict[int, dict[str, int]] = {k: defaultdict(itertools.count().__next__) for k in codes}
        for columns in self._blocks({k: k in codes for k in (*numbers, *codes)}):
            for k, column in columns.items():
                if k in codes and isinstance(column, Categories):
                    codes[k] += np.fromiter(map(levels[k].__getitem__, column.levels), np.intp)[column.codes].data
                if (found := numbers.get(k)) is not None:
                    values = _numbers_of(column)
                    numbers[k] = None if values is None else found
                    found += b"" if values is None else values.data
        self._numbers |= {k: None if found is None else np.frombuffer(found) for k, found in numbers.items()}
        self._cells |= {k: Categories(list(levels[k]), np.frombuffer(found, np.intp)) for k, found in codes.items()}

    def _opened(self) -> IO[str]:
        stream = io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source.open("rb")
        # A letter in another encoding cannot change a number, so it matters only in a name or a label.
        return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")

    def _blocks(self, is_text: dict[int, bool]) -> Iterator[blocks.Columns]:
        self._lines, self.gaps, last = [], [], ("", 0)
        with self._opened() as stream:
            first = 1 + len(list(itertools.islice(stream, self._first_line - 1)))
            for text, plain in blocks.read(stream, self.separator, len(self._full_header), is_text):
                self.has_thousands = self.has_thousands or ".000" in text
                lines, columns = (
                    (range(first, first + plain[0]), plain[1]) if plain else self._walked(first, text, is_text)
                )
                self._lines.append(lines)
                last = (text, lines[-1] - first) if lines else last
                first += len(lines) if plain else text.count("\n")
                yield columns
        self._check_end(io.StringIO(last[0]).readlines()[last[1] :])

    def _walked(self, first: int, text: str, is_text: dict[int, bool]) -> tuple[Sequence[int], blocks.Columns]:
        """A column of numbers that has words in it, such as TRUE, is read as text from here on."""
        rows = [row for row in rows_of(self.file, io.StringIO(text), self.separator, first) if self._is_data(row)]
        columns: blocks.Columns = {}
        for k in is_text:
            positions: dict[str, int] = defaultdict(itertools.count().__next__)
            codes = np.array([positions[cells[k]] for _, cells in rows], np.intp)
            columns[k] = Categories(list(positions), codes)
            is_text[k] = is_text[k] or not all(map(is_number, positions.keys() - blocks.GAPS))
        return array.array("q", [line for line, _ in rows]), columns

    def _is_data(self, row: NumberedLine) -> bool:
        (line, cells), width = row, len(self.header)
        if not "".join(cells).strip() and (width, cells) != (1, [""]):
            if len(cells) >= width or width == 1:
                self.gaps.append(line)
            return False
        if len(cells) == width or (len(cells) > width and not filled(cells[len(self._full_header) :])):
            return True
        commas = self.separator == "," and len(cells) > width
        hint = "; a decimal comma, or a comma in unquoted text, splits a cell" if commas else ""
        if len(cells) == width + 1 and cells[0] == "1":
            hint += "; if the first cell numbers the row, as R's write.table has it, give that column a heading"
        raise HilbertError(
            f"{self.file}, line {line}: {counted(len(cells), 'cell')} in a table of {counted(width, 'column')}, "
            f"in `{printable(self.separator.join(cells)[:60])}`{hint}"
        )

    def _check_end(self, last: Sequence[str]) -> None:
        """`last` starts with the last row of data."""
        if not last:
            raise self._no_rows()
        line = next(places[-1] for places in reversed(self._lines) if places)
        # Empty rows at the end are only padding.
        self.gaps = [gap for gap in self.gaps if gap < line]
        _, cells = next(rows_of(self.file, last, self.separator))
        above = self.top[: len(self) - 1]
        for position, cell in enumerate(cells[: len(self.header)]):
            if cell.strip(" :").lower() in _TOTALS and all(row[position] != cell for row in above):
                raise HilbertError(f"{self.file}, line {line} is a row of totals, not of data; delete it")

    def _no_rows(self) -> HilbertError:
        return HilbertError(f"{self.file} has a header, but no rows of data")


def _numbers_of(column: Array | Categories) -> Array | None:
    if not isinstance(column, Categories):
        return column
    distinct = numbers_in(column.levels)
    return None if distinct is None else distinct[column.codes]
