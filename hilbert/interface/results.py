"""Turns a program's outputs into floats, fresh arrays and named tuples."""

from __future__ import annotations

import collections
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hilbert.interface.names import python_name
from hilbert.ir import Labels, Node
from hilbert.lowering.values import Record, Value

# For each field: the names along each of its axes, where it has any.
AxisNames = Mapping[str, Sequence[Sequence[str] | None]]


class Result(tuple[Any, ...]):
    """What every record is in Python, besides a named tuple."""

    _fields: tuple[str, ...]
    _axes: AxisNames = {}  # noqa: RUF012

    def __reduce__(self) -> tuple[Any, ...]:
        return make_result, (self._fields, tuple(self), self._axes)


@functools.lru_cache(maxsize=256)
def _result_type(fields: tuple[str, ...]) -> Any:
    return type("Result", (Result, collections.namedtuple("Result", fields)), {})


def make_result(fields: tuple[str, ...], values: Sequence[Any], axes: AxisNames) -> Result:
    result: Result = tuple.__new__(_result_type(fields), values)
    if axes:
        result._axes = axes
    return result


def to_python(value: Value, outputs: Iterator[Any], taken: set[int], labels: Labels) -> Any:
    """`taken` holds the identities of the arrays that the caller has already."""
    if isinstance(value, Record):
        fields = {python_name(name): inner for name, inner in value.fields}
        axes = {
            name: [labels.along.get(size) for size in inner.shape]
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
