"""Lays a result out as tables, going by the shapes of its fields."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilbert.errors import HilbertError, suggestion
from hilbert.python.axes import Axes, Names
from hilbert.python.names import hilbert_name

# No field can have this name.
ROW_NAMES = "_name"


class Field(NamedTuple):
    """A tensor of a result. One in an inner record has a dotted name, such as `model.start`."""

    name: str
    values: NDArray[Any]
    axes: Axes

    @property
    def rows(self) -> tuple[int, Names | None]:
        """Fields with the same number of rows, and the same names for them, can stand side by side."""
        return len(self.values), self.axes[0]

    def columns(self) -> Iterator[tuple[str, NDArray[Any]]]:
        """Each column, with its subscripts after the first: a name or a number for each axis."""
        shape = self.values.shape[1:]
        for position in itertools.product(*map(range, shape)):
            words = (str(k) if names is None else names[k] for k, names in zip(position, self.axes[1:], strict=True))
            yield ",".join(words), self.values.T[position[::-1]]


class Table(NamedTuple):
    columns: list[tuple[str, NDArray[Any]]]
    rows: Sequence[str] | None = None
    title: str = ""


def field_of(name: str, value: Any, axes: Axes | None = None) -> Field:
    # NumPy would warn that a file has no room for the dtype's tags.
    values = np.asarray(value, np.asarray(value).dtype.str)
    return Field(name, values, axes or [None] * values.ndim)


class Contents(NamedTuple):
    """A result laid flat, to be printed, exported, saved or drawn. An inner record's notes have dotted names too."""

    fields: Sequence[Field]
    is_record: bool = True
    notes: Mapping[str, str] = {}
    # The order of the labels in the fields that hold text.
    order: Sequence[str] = ()

    @staticmethod
    def of(result: Any, prefix: str = "") -> Contents:
        fields: list[Field] = []
        notes = {prefix + name: text for name, text in result._notes.items()}
        for name, value in zip(result._fields, result, strict=True):
            if hasattr(value, "_axes"):
                inner = Contents.of(value, f"{prefix}{hilbert_name(name)}.")
                fields += inner.fields
                notes |= inner.notes
            else:
                fields.append(field_of(prefix + hilbert_name(name), value, result._axes.get(name)))
        return Contents(fields, True, notes, result._levels)

    def inner(self, name: str) -> Contents:
        """Gives the record of this name, which has no fields if there is none."""
        prefix = f"{name}."
        fields = [each._replace(name=each.name[len(prefix) :]) for each in self.fields if each.name.startswith(prefix)]
        notes = {key.removeprefix(prefix): text for key, text in self.notes.items() if key.startswith(prefix)}
        return Contents(fields, True, notes, self.order)


def within(fields: Sequence[Field], name: str) -> list[Field]:
    """The field of this name, or all those of the inner record."""
    return [field for field in fields if f"{field.name}.".startswith(f"{name}.")]


def select(fields: Sequence[Field], names: Iterable[str]) -> list[Field]:
    """The name of an inner record stands for all its fields."""
    chosen = {}
    for name in map(hilbert_name, names):
        found = {field.name: field for field in within(fields, name)}
        if not found:
            known = [field.name for field in fields]
            hint = suggestion(name, known) or f"; it has {', '.join(known)}"
            raise HilbertError(f"the result has no field {name}{hint}")
        chosen.update(found)
    return list(chosen.values())


def main_table(fields: Sequence[Field], rows: tuple[int, Names | None] | None = None) -> tuple[Table, list[str]]:
    """One table with these rows, or else those of the first tensor, and the names of the fields that do not fit it.

    A scalar repeats down its column. A matrix `m` gives the columns `m[0]`, `m[1]` and so on.
    """
    length, names = rows = rows or next((field.rows for field in fields if field.values.ndim), (1, None))
    columns, left_out = [], []
    for field in fields:
        if not field.values.ndim and length:
            columns.append((field.name, np.broadcast_to(field.values, length)))
        elif field.values.ndim and field.rows == rows:
            is_vector = field.values.ndim == 1
            columns += [(field.name if is_vector else f"{field.name}[{at}]", each) for at, each in field.columns()]
        else:
            left_out.append(field.name)
    return Table(columns, names), left_out
