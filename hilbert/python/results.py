"""A record in Python: a named tuple that prints as tables, and keeps its names, notes and labels."""

from __future__ import annotations

import collections
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hilbert.python import display
from hilbert.python.axes import Axes, Coordinates, Indicator, as_columns, fit_shape
from hilbert.python.draws import to_arviz
from hilbert.python.exports import to_frame
from hilbert.python.origins import Origin, with_origin
from hilbert.python.summaries import summarised
from hilbert.python.tables import Contents

# The note that lists a record's fields of numeric labels, so that a later call knows them from other numbers.
NUMERIC_LABELS = "_numericLabels"
# The note that holds the levels of each size, in JSON. No axis need have them, as with G − 1 contrasts.
LEVEL_NAMES = "_levelNames"


class Result(tuple[Any, ...]):
    """What every record is in Python, besides a named tuple.

    Its names, notes and levels belong to its class. So they survive a library that takes a named tuple apart and
    builds it again from its type, as Dask does.
    """

    # cloudpickle rebuilds the named tuple's class with a dict of its own, and two bases cannot both have one.
    __slots__ = ()
    _fields: tuple[str, ...]
    _given_axes: Mapping[str, Axes] = {}
    _notes: Mapping[str, str] = {}
    # The order of the labels in the fields that hold text.
    _levels: Sequence[str] = ()

    @functools.cached_property
    def _axes(self) -> Mapping[str, Axes]:
        """The names along each field's axes. A field that was replaced by one of another shape has none."""
        return {name: axes for name, axes in self._given_axes.items() if fit_shape(axes, np.shape(getattr(self, name)))}

    # A type checker would take this to mean that a result has every field.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """The coordinates of an axis are no field, but are read like one."""
            for names in (names for axes in self._given_axes.values() for names in axes):
                if isinstance(names, Coordinates) and names.name == name:
                    return np.array(names.values)
            raise AttributeError(f"the result has no field {name}; it has {', '.join(self._fields)}")

    def to_pandas(self, *fields: str) -> Any:
        """A pandas frame of the named fields, or else the first table that the record prints."""
        return to_frame(Contents.of(self), fields, "pandas")

    def to_polars(self, *fields: str) -> Any:
        """As `to_pandas`, with the names of the rows, if they have any, in the column `_name`."""
        return to_frame(Contents.of(self), fields, "polars")

    def to_arviz(self, **groups: Any) -> Any:
        """The draws as ArviZ's DataTree. Further groups, such as `log_likelihood`, are results with draws, or dicts."""
        given = {"posterior": self, **groups}
        return to_arviz({name: Contents.of(x) if isinstance(x, Result) else x for name, x in given.items()})

    def __repr__(self) -> str:
        return display.as_text(summarised(Contents.of(self), display.USUAL))

    def _repr_html_(self) -> str:
        return display.as_html(summarised(Contents.of(self), display.USUAL))

    def __reduce__(self) -> tuple[Any, ...]:
        return make_result, (self._fields, tuple(self), self._axes, self._notes, self._levels)


@functools.lru_cache(maxsize=256)
def _result_type(fields: tuple[str, ...], notes: tuple[tuple[str, str], ...]) -> Any:
    named = collections.namedtuple("Result", fields)  # type: ignore[misc]
    # A field hides a method of the same name.
    return type("Result", (Result, named), {"_notes": dict(notes), **{field: vars(named)[field] for field in fields}})


def make_result(
    fields: tuple[str, ...],
    values: Sequence[Any],
    axes: Mapping[str, Axes],
    notes: Mapping[str, str] | None = None,
    levels: Sequence[str] = (),
) -> Result:
    result_type = _result_type(fields, tuple(notes.items()) if notes else ())
    if axes or levels:
        result_type = type("Result", (result_type,), {"_given_axes": axes, "_levels": levels})
    note = notes.get(LEVEL_NAMES) if notes else None
    if note or axes:
        values = [_remembering(value, axes.get(name, ()), note) for name, value in zip(fields, values, strict=True)]
    result: Result = tuple.__new__(result_type, values)
    return result


def _remembering(value: Any, axes: Axes, note: str | None) -> Any:
    columns = axes[-1] if axes and Indicator in map(type, as_columns(axes[-1]) or ()) else None
    if (note or columns) and isinstance(value, np.ndarray) and value.dtype.kind in "fi":
        return with_origin(value, Origin(as_columns(columns), note))
    return value
