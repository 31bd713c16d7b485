"""Reads the wanted columns of a CSV file, a batch of rows at a time."""

from __future__ import annotations

import array
import io
import itertools
import operator
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from hilbert.errors import HilbertError, counted
from hilbert.ir.primitives.table import Array
from hilbert.python.columns import Categories
from hilbert.python.display import printable
from hilbert.python.files import headers
from hilbert.python.files.cells import numbers_in
from hilbert.python.files.headers import batches_of, filled, folded

_LINES_AT_TOP = 500
# A batch this small stays in the processor's cache, and is freed before the garbage collector looks at it.
_ROWS_AT_ONCE = 512
_CHARACTERS_AT_ONCE = 2**20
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
            batches = batches_of(self.file, itertools.chain(start, stream), self.separator, headers.HEADER_WITHIN + 1)
            top = list(zip(*next(batches), strict=True))
        line, self._full_header = headers.header_of(self.file, top[: headers.HEADER_WITHIN], names)
        below = [row for row in top if row[0] > line]
        if not below:
            raise self._no_rows()
        self._first_line = below[0][0]
        width = max((k + 1 for k, title in enumerate(self._full_header) if title), default=len(self._full_header))
        # The names are empty if the file has no header.
        self.header = self._full_header[:width]
        # The first rows of data, to judge a column by before it is read.
        self.top = [cells[:width] for _, cells in below if len(cells) >= width and filled(cells)]
        # The empty lines among the data that have the form of a row. They are skipped.
        self.gaps: list[int] = []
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
        """Gives the column's numbers, or None if it holds text."""
        self.load([position], [])
        return self._numbers[position]

    def cells(self, position: int) -> Categories:
        """The column's distinct cells, in the order of the file."""
        self.load([], [position])
        return self._cells[position]

    def holds(self, text: str) -> bool:
        """Says whether the text stands anywhere in the file."""
        with self._opened() as stream:
            return any(
                text in block for block in iter(lambda: stream.read(_CHARACTERS_AT_ONCE) + stream.readline(), "")
            )

    def line_of(self, row: int) -> int:
        return next(itertools.islice(itertools.chain(*self._lines), row, None))

    def load(self, as_numbers: Collection[int], as_text: Collection[int]) -> None:
        """Reads all these columns in one pass over the file."""
        numbers: dict[int, bytearray | None] = {k: bytearray() for k in as_numbers if k not in self._numbers}
        codes = {k: bytearray() for k in as_text if k not in self._cells}
        if not numbers and not codes:
            return
        levels: dict[int, dict[str, int]] = {k: defaultdict(itertools.count().__next__) for k in codes}
        for rows in self._batches():
            for k, found in codes.items():
                found += np.fromiter(map(levels[k].__getitem__, map(operator.itemgetter(k), rows)), np.intp).data
            for k, so_far in numbers.items():
                if so_far is not None and (values := numbers_in(list(map(operator.itemgetter(k), rows)))) is not None:
                    so_far += values.data
                else:
                    numbers[k] = None
        self._numbers |= {k: None if found is None else np.frombuffer(found) for k, found in numbers.items()}
        self._cells |= {k: Categories(list(levels[k]), np.frombuffer(found, np.intp)) for k, found in codes.items()}

    def _opened(self) -> IO[str]:
        stream = io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source.open("rb")
        # A letter in another encoding cannot change a number, so it matters only in a name or a label.
        return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")

    def _batches(self) -> Iterator[list[list[str]]]:
        """Gives the rows of data, and notes the line of each."""
        self._lines, self.gaps, last = [], [], None
        with self._opened() as stream:
            below = itertools.islice(stream, self._first_line - 1, None)
            for lines, rows in batches_of(self.file, below, self.separator, _ROWS_AT_ONCE, self._first_line):
                # Where all the rows have the table's width and a first cell, none needs a closer look.
                if set(map(len, rows)) != {len(self.header)} or not all(
                    map(str.strip, map(operator.itemgetter(0), rows))
                ):
                    is_data = list(map(self._is_data, lines, rows))
                    lines, rows = (
                        array.array("q", itertools.compress(lines, is_data)),
                        list(itertools.compress(rows, is_data)),
                    )
                self._lines.append(lines)
                last = (lines[-1], rows[-1]) if rows else last
                yield rows
        if last is None:
            raise self._no_rows()
        self._check_end(*last)

    def _is_data(self, line: int, cells: list[str]) -> bool:
        width = len(self.header)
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

    def _check_end(self, line: int, cells: Sequence[str]) -> None:
        """Refuses a last row that holds totals, and forgets the empty rows after it."""
        # Empty rows at the end are only padding.
        self.gaps = [gap for gap in self.gaps if gap < line]
        above = self.top[: len(self) - 1]
        for position, cell in enumerate(cells[: len(self.header)]):
            if cell.strip(" :").lower() in _TOTALS and all(row[position] != cell for row in above):
                raise HilbertError(f"{self.file}, line {line} is a row of totals, not of data; delete it")

    def _no_rows(self) -> HilbertError:
        return HilbertError(f"{self.file} has a header, but no rows of data")
