"""Turns a program's outputs into floats, fresh arrays and named tuples."""

from __future__ import annotations

import collections
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hilbert.interface.names import python_name
from hilbert.ir import Headings, Node
from hilbert.lowering.values import Record, Value

# The names along each axis of a tensor, where it has any.
Axes = Sequence[Sequence[str] | None]
AxisNames = Mapping[str, Axes]


class Result(tuple[Any, ...]):
    """What every record is in Python, besides a named tuple."""

    _fields: tuple[str, ...]
    _axes: AxisNames = {}  # noqa: RUF012

    def to_pandas(self, *fields: str) -> Any:
        """A pandas frame of the named fields, or else of all those that fit the rows of the first tensor."""
        from hilbert.interface.frames import to_frame

        return to_frame(self, fields, "pandas")

    def to_polars(self, *fields: str) -> Any:
        """As `to_pandas`, with the names of the rows, if they have any, in the column `_name`."""
        from hilbert.interface.frames import to_frame

        return to_frame(self, fields, "polars")

    def __repr__(self) -> str:
        from hilbert.interface import display, tables

        return display.as_text(tables.fields_of(self))

    def _repr_html_(self) -> str:
        from hilbert.interface import display, tables

        return display.as_html(tables.fields_of(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return make_result, (self._fields, tuple(self), self._axes)

    def _replace(self, /, **changes: Any) -> Result:
        """Keeps the names along the fields that keep their shapes."""
        changed = super()._replace(**changes)  # type: ignore[misc]
        same = [name for name in self._axes if np.shape(getattr(changed, name)) == np.shape(getattr(self, name))]
        return make_result(self._fields, changed, {name: self._axes[name] for name in same})


@functools.lru_cache(maxsize=256)
def _result_type(fields: tuple[str, ...]) -> Any:
    named = collections.namedtuple("Result", fields)  # type: ignore[misc]
    # A field hides a method of the same name.
    return type("Result", (Result, named), {field: vars(named)[field] for field in fields})


def make_result(fields: tuple[str, ...], values: Sequence[Any], axes: AxisNames) -> Result:
    result: Result = tuple.__new__(_result_type(fields), values)
    if axes:
        result._axes = axes
    return result


def axes_of(tensor: Node, labels: Headings) -> Axes:
    return [labels.along.get(size) for size in tensor.shape]


def to_python(value: Value, outputs: Iterator[Any], taken: set[int], labels: Headings) -> Any:
    """`taken` holds the identities of the arrays that the caller has already."""
    if isinstance(value, Record):
        fields = {python_name(name): inner for name, inner in value.fields}
        axes = {
            name: axes_of(inner, labels)
            for name, inner in (fields.items() if labels.along else ())
            if isinstance(inner, Node) and not labels.along.keys().isdisjoint(inner.shape)
        }
        return make_result(tuple(fields), [to_python(inner, outputs, taken, labels) for inner in fields.values()], axes)
    assert isinstance(value, Node)
    output = next(outputs)
    if not value.shape:
        return float(output)
    if value.whole:
        return output.astype(np.int64)
    if output.base is not None or id(output) in taken:
        return np.array(output, order="C")
    taken.add(id(output))
    return output
