"""Lays a record out as its `_summary` note asks: `;` parts blocks, `,` sets fields side by side, and `/` stacks."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from hilbert.python.axes import Groups
from hilbert.python.display import Grid, Room, cell, grid_of, grids_of
from hilbert.python.tables import Contents, Field, Table, main_table, within

_NOTE = "_summary"
_LINE_WIDTH = 100


class _Part(NamedTuple):
    """A name in the note, with its tensors: one, or those of an inner record."""

    name: str
    fields: list[Field]

    @property
    def is_record(self) -> bool:
        return self.fields[0].name != self.name

    @property
    def inner(self) -> list[Field]:
        return [field._replace(name=field.name.removeprefix(f"{self.name}.")) for field in self.fields]


class _Block(NamedTuple):
    """What the note has between two `;`: parts side by side, each of which may be a stack."""

    columns: Sequence[Sequence[_Part]]
    is_stacked: bool

    @property
    def parts(self) -> list[_Part]:
        return [part for column in self.columns for part in column]

    @property
    def fields(self) -> list[Field]:
        return [field for part in self.parts for field in part.fields]

    @property
    def has_rows_of_scalars(self) -> bool:
        is_records = len(self.columns) == 1 and all(part.is_record for part in self.parts)
        return is_records and not any(field.values.ndim for field in self.fields)

    @property
    def has_estimates(self) -> bool:
        return self.is_stacked or all(part.is_record for part in self.parts)


def exported(contents: Contents) -> tuple[Table, list[str]]:
    """A record's table for a frame or a CSV file, and the fields that it has no room for.

    For a fit, that is the first table that it prints, or else one row of its scalars.
    """
    fields = contents.fields
    for block in _blocks(contents):
        filled = [field for field in block.fields if field.values.size]
        if filled and block.has_estimates and not block.has_rows_of_scalars:
            table, inside = _estimates(block), {field.name for field in block.fields}
            columns = [(title, np.array([np.nan if c == "" else c for c in cells])) for title, cells in table.columns]
            return table._replace(columns=columns), [field.name for field in fields if field.name not in inside]
        if first := next((field for field in filled if field.values.ndim), None):
            return main_table(fields, first.rows)
    return main_table(fields, (1, None) if _NOTE in contents.notes else None)


def narrowed(contents: Contents, names: Sequence[str]) -> dict[str, str]:
    """The notes for a choice of fields: none, unless the choice is of columns from a table of estimates."""
    for block in _blocks(contents):
        # One vector that is asked for by name stays a column of that name.
        if len(names) == 1 and (block.is_stacked or len(within(contents.fields, names[0])) == 1):
            continue
        stacks = ["/".join(part.name for part in column if part.name in names) for column in block.columns]
        if block.has_estimates and not block.has_rows_of_scalars and set(names) <= {part.name for part in block.parts}:
            return {_NOTE: ",".join(f"{stack}/" if block.is_stacked else stack for stack in stacks if stack)}
    return {}


def summarised(contents: Contents, room: Room) -> Iterator[Grid]:
    """A record with no note shows everything, and the summaries of the records inside it."""
    if _NOTE in contents.notes:
        blocks = list(_blocks(contents))
        yield from (grid for block in blocks for grid in _shown(block, room))
        shown = {field.name for block in blocks for field in block.fields}
        if others := dict.fromkeys(name.partition(".")[0] for name, *_ in contents.fields if name not in shown):
            yield Grid(textwrap.fill(f"other fields: {', '.join(others)}", min(room.width, _LINE_WIDTH)), [])
        return
    noted = dict.fromkeys(name.partition(".")[0] for name in contents.notes if name.endswith(f".{_NOTE}"))
    yield from grids_of([field for field in contents.fields if field.name.partition(".")[0] not in noted], room)
    for name in noted:
        if (inner := contents.inner(name)).fields:
            yield from (Grid(f"{name}:", []), *summarised(inner, room))


def _blocks(contents: Contents) -> Iterator[_Block]:
    for block in contents.notes.get(_NOTE, "").split(";"):
        names = (map(str.strip, stack.split("/")) for stack in block.split(","))
        stacks = [[_Part(name, within(contents.fields, name)) for name in stack] for stack in names]
        columns = [present for stack in stacks if (present := [part for part in stack if part.fields])]
        yield _Block(columns, any(len(stack) > 1 for stack in stacks))


def _shown(block: _Block, room: Room) -> Iterator[Grid]:
    parts, fields = block.parts, block.fields
    if not any(field.values.size for field in fields):
        return
    if block.has_rows_of_scalars:
        headings = dict.fromkeys(field.name for part in parts for field in part.inner)
        rows = [{field.name: field.values.item() for field in part.inner} for part in parts]
        table = [(heading, np.array([row.get(heading, "") for row in rows], object)) for heading in headings]
        yield grid_of(Table(table, [part.name for part in parts]), len(rows), room)
    elif block.has_estimates:
        estimates = _estimates(block)
        yield grid_of(estimates, len(estimates.rows or ()), room)
    elif any(field.values.ndim for field in fields):
        yield from grids_of([field for field in fields if field.values.size], room)
    else:
        yield Grid(", ".join(f"{field.name} {cell(field.values.item())}" for field in fields), [])


def _estimates(block: _Block) -> Table:
    """A row for each entry. Entries of different columns share a row if their fields have one name."""
    table: list[tuple[str, dict[tuple[str, str | None, bool], Any]]] = []
    first: list[Field] = []
    for column in block.columns:
        part = column[0]
        if len(column) > 1 or (block.is_stacked and not table):
            heading, fields = "estimate", [field for each in column for field in each.fields]
        elif part.is_record:
            heading, fields = part.name, part.inner
        else:
            # A vector stands beside the stacked one that has its rows.
            (own,) = part.fields
            like = (each.name for each in first if each.values.shape == own.values.shape and each.axes == own.axes)
            heading, fields = part.name, [own._replace(name=next(like, own.name))]
        first = first or fields
        table.append((heading, dict(entry for field in fields for entry in _entries(field))))
    keys = list(dict.fromkeys(key for _, entries in table for key in entries))
    if block.is_stacked and len(table) > 1:
        # A term that a model lacks is a scalar 0, with NaN beside it.
        absent = [key for key, value in table[0][1].items() if key[1] is None and value == 0]
        keys = [key for key in keys if key not in absent or not np.isnan(table[1][1].get(key, 0))]
    uses = Counter(name if at is None else at for name, at, _ in keys)
    rows = [
        name if at is None else at if is_named and uses[at] == 1 else f"{name}[{at}]" for name, at, is_named in keys
    ]
    cells = [(heading, np.array([entries.get(key, "") for key in keys], object)) for heading, entries in table]
    return Table(cells, rows)


def _entries(field: Field) -> Iterator[tuple[tuple[str, str | None, bool], Any]]:
    """Each entry under its field's name, its subscripts, and whether those are a name that can stand alone."""
    # A column names its coefficient, but a level says nothing of which parameter it belongs to.
    stands_alone = len(field.axes) == 1 and bool(field.axes[0]) and not isinstance(field.axes[0], Groups)
    for position, value in np.ndenumerate(field.values):
        words = [str(k) if names is None else names[k] for k, names in zip(position, field.axes, strict=True)]
        yield (field.name, ",".join(words) if words else None, stands_alone), value.item()
