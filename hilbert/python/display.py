"""Results for the eye: as text, and as HTML for notebooks."""

from __future__ import annotations

import html
import itertools
import math
import sys
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from hilbert.python.axes import Groups
from hilbert.python.dates import Dates
from hilbert.python.tables import Field, Table

_GAP = "…"
_DIGITS = 6
_DETAIL_ROWS = 4


class Room(NamedTuple):
    """How much of a table is shown. Columns past the width continue below."""

    rows: int = 12
    columns: int = 16
    width: int = 100


UNLIMITED = Room(sys.maxsize, sys.maxsize, sys.maxsize)
USUAL = Room()


class Grid(NamedTuple):
    """Columns of text, each under its heading. The first names the rows. With no columns, it is a line of text."""

    title: str
    columns: list[list[str]]


def as_text(grids: Iterable[Grid], room: Room = USUAL) -> str:
    blocks = []
    for title, columns in grids:
        if not columns:
            blocks.append(title)
            continue
        names, *others = [_justified(column, left=k == 0) for k, column in enumerate(columns)]
        for part in _wrapped(others, room.width - len(names[0])):
            lines = ["  ".join(cells).rstrip() for cells in zip(names, *part, strict=True)]
            blocks.append("\n".join(filter(None, [title, *lines])))
    return "\n\n".join(blocks) or "{}"


def as_html(grids: Iterable[Grid]) -> str:
    parts = []
    for title, columns in grids:
        if not columns:
            parts.append(f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(title)}</p>')
            continue
        heading, *rows = zip(*([html.escape(cell) for cell in column] for column in columns), strict=True)
        # Notebooks look for formulas between dollar signs, unless told not to.
        parts.append('<table class="tex2jax_ignore mathjax_ignore">')
        if title:
            parts.append(f'<caption style="caption-side: top; white-space: nowrap">{html.escape(title)}</caption>')
        if any(heading):
            parts.append(f"<thead><tr>{''.join(f'<th>{cell}</th>' for cell in heading)}</tr></thead>")
        parts += [f"<tr><th>{name}</th>{''.join(f'<td>{c.strip()}</td>' for c in cells)}</tr>" for name, *cells in rows]
        parts.append("</table>")
    return "\n".join(["<div>", *parts, "</div>"])


def number(value: float) -> str:
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "∞" if value > 0 else "-∞"
    return f"{value:.0f}" if 10 ** (_DIGITS - 1) <= abs(value) < 1e15 else f"{value + 0:.{_DIGITS}g}"


def cell(value: float | str) -> str:
    return printable(str(value)) if isinstance(value, str | bool) else number(value)


def printable(text: str) -> str:
    """A name cannot break a line or steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def grids_of(fields: Sequence[Field], room: Room) -> Iterator[Grid]:
    """A record's vectors with the same rows share a table, scalars share a list, and other tensors stand alone."""
    groups: dict[Hashable, list[Field]] = {}
    for field in fields:
        rank = field.values.ndim
        shared = field.name.rpartition(".")[0], field.rows if rank else None
        groups.setdefault(None if rank == 0 else shared if rank == 1 else field.name, []).append(field)
    has_own_table = any(field.values.ndim and "." not in field.name for field in fields)
    given = room
    for key, group in groups.items():
        first = group[0]
        # An inner record beside the result's own tables is detail.
        is_detail = has_own_table and "." in first.name
        room = given._replace(rows=_DETAIL_ROWS) if is_detail else given
        if key is None:
            values = _on_point([field.values.item() for field in group])
            yield Grid("", [["", *(field.name for field in group)], ["", *values]])
        elif first.values.ndim == 1:
            labels_first = sorted(group, key=lambda field: field.values.dtype.kind != "U")
            table = Table([(field.name, field.values) for field in labels_first], first.axes[0])
            yield grid_of(table, len(first.values), room)
        else:
            columns = list(itertools.islice(first.columns(), room.columns))
            if math.prod(first.values.shape[1:]) > room.columns:
                columns.append((_GAP, first.values.flat[:0]))
            title = f"{first.name} ({'×'.join(map(str, first.values.shape))})"
            yield grid_of(Table(columns, first.axes[0], title), len(first.values), room)


def grid_of(table: Table, length: int, room: Room) -> Grid:
    # A table by covariate is read in full, so named rows get more room.
    most = room.rows * (1 if table.rows is None or isinstance(table.rows, Dates) else 5)
    half = most // 2
    shown: Any = range(length) if length <= most else [*range(half), *range(length - half, length)]
    columns = [["", *(str(k) if table.rows is None else printable(table.rows[k]) for k in shown)]]
    for heading, values in table.columns:
        cells = _on_point(values[shown].tolist()) if len(values) else [_GAP] * len(shown)
        # The labels that name the rows need no second column.
        if (
            not isinstance(table.rows, Groups)
            or len(table.columns) == 1
            or list(map(str.strip, cells)) != columns[0][1:]
        ):
            columns.append([printable(heading), *cells])
    if length > most:
        for position, column in enumerate(columns):
            column.insert(1 + half, "" if position else _GAP)
    return Grid(table.title or ("" if 0 < length <= most else f"{length} rows"), columns)


def _on_point(values: list[Any]) -> list[str]:
    """Pads on the right, so that the decimal points line up once the cells are set flush right."""
    cells = list(map(cell, values))
    tails = [
        0 if isinstance(value, str | bool) else len(text.lstrip("-0123456789∞Na"))
        for value, text in zip(values, cells, strict=True)
    ]
    longest = max(tails, default=0)
    return [cell + " " * (longest - tail) for cell, tail in zip(cells, tails, strict=True)]


def _justified(cells: list[str], left: bool) -> list[str]:
    widths = list(map(_width, cells))
    widest = max(widths)
    spaces = (" " * (widest - width) for width in widths)
    return [cell + space if left else space + cell for cell, space in zip(cells, spaces, strict=True)]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _wrapped(columns: list[list[str]], width: int) -> list[list[list[str]]]:
    parts: list[list[list[str]]] = [[]]
    used = 0
    for column in columns:
        needed = _width(column[0]) + 2
        if parts[-1] and used + needed > width:
            parts.append([])
            used = 0
        parts[-1].append(column)
        used += needed
    return parts
