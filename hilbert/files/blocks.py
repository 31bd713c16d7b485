"""Cuts a table's text into blocks of whole rows, and has pandas read those that are plain."""

from __future__ import annotations

import importlib
import io
import itertools
import re
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent import futures
from typing import IO, TypeAlias

import numpy as np

from hilbert.files.cells import MISSING
from hilbert.interface.columns import Categories
from hilbert.ir.primitives.table import Array

# A shorter file is read in less time than pandas takes to load.
CHARACTERS = 2**21
_AT_ONCE = 2
GAPS = [spelling for word in MISSING for spelling in (word, word.upper())] + ["NaN"]

# Each wanted column: its numbers, or its distinct cells in the order of the file.
Columns: TypeAlias = dict[int, Array | Categories]


def read(
    stream: IO[str], separator: str, width: int, is_text: Mapping[int, bool]
) -> Iterator[tuple[str, tuple[int, Columns] | None]]:
    """Each block's text, with its number of rows and its wanted columns if it is plain."""
    blocks = _blocks_of(stream)
    if len(first := next(blocks, "")) < CHARACTERS:
        yield first, None
        return
    # pandas parses without the GIL.
    with futures.ThreadPoolExecutor(_AT_ONCE) as pool:
        ahead: deque[tuple[str, futures.Future[tuple[int, Columns] | None]]] = deque()
        for text in itertools.chain([first], blocks):
            ahead.append((text, pool.submit(_plain_columns, text, separator, width, dict(is_text))))
            if len(ahead) > _AT_ONCE:
                yield ahead[0][0], ahead.popleft()[1].result()
        yield from ((text, columns.result()) for text, columns in ahead)


def _blocks_of(stream: IO[str]) -> Iterator[str]:
    """Each ends with a line, and none inside a quoted cell."""
    while text := stream.read(CHARACTERS):
        parts = [text, stream.readline()]
        quotes = sum(part.count('"') for part in parts if '"' in part)
        while quotes % 2 and (line := stream.readline()):
            parts.append(line)
            quotes += line.count('"')
        yield text if (text := "".join(parts)).endswith("\n") else f"{text}\n"


def _plain_columns(text: str, separator: str, width: int, is_text: Mapping[int, bool]) -> tuple[int, Columns] | None:
    """None unless each line is a full row, with numbers where expected."""
    data = text.encode()
    if separator == " " or not separator.isascii() or not (rows := _full_rows(data, separator.encode(), width)):
        return None
    pandas = importlib.import_module("pandas")
    # Before 3.1, pandas gave up the last digit for speed.
    is_exact = tuple(map(int, pandas.__version__.split(".")[:2])) >= (3, 1)
    try:
        frame = pandas.read_csv(
            io.BytesIO(data),
            sep=separator,
            header=None,
            usecols=list(is_text),
            dtype={k: object if as_text else float for k, as_text in is_text.items()},
            na_values={k: [] if as_text else GAPS for k, as_text in is_text.items()},
            keep_default_na=False,
            # This option halves its speed.
            skipinitialspace=" " in text and (f"{separator} " in text or ' "' in text),
            low_memory=False,
            **({} if is_exact else {"float_precision": "round_trip"}),
        )
    except ValueError:
        return None
    if len(frame) != rows:
        return None
    columns: Columns = {k: np.asarray(frame[k]) for k, as_text in is_text.items() if not as_text}
    for k in is_text.keys() - columns.keys():
        codes, distinct = frame[k].factorize()
        columns[k] = Categories(distinct.tolist(), codes)
    has_no_gaps = any(isinstance(each, np.ndarray) and not np.isnan(each).any() for each in columns.values())
    has_empty_row = not has_no_gaps and re.search(f'\n[ \t"{re.escape(separator)}]*\n', f"\n{text}")
    return None if has_empty_row else (rows, columns)


def _full_rows(data: bytes, separator: bytes, width: int) -> int:
    """The number of lines, or 0 if one has another width. pandas pads a short row, and overlooks a long one."""
    marks = data.translate(None, bytes(set(range(256)) - set(separator + b'"\n\0')))
    if b'"' in marks:
        marks = re.sub(rb'"[^"\n\0]*"', b"", marks.replace(b'""', b""))
    rows = len(marks) // width
    return rows if marks == (separator * (width - 1) + b"\n") * rows else 0
