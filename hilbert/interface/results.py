"""A record in Python: a named tuple that prints as tables, and keeps its names, notes and labels."""

from __future__ import annotations

import collections
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hilbert.interface import display
from hilbert.interface.axes import Axes
from hilbert.interface.exports import to_frame
from hilbert.interface.names import hilbert_name
from hilbert.interface.summaries import summarised
from hilbert.interface.tables import fields_of


class Result(tuple[Any, ...]):
    """What every record is in Python, besides a named tuple."""

    _fields: tuple[str, ...]
    _axes: Mapping[str, Axes] = {}
    _notes: Mapping[str, str] = {}
    # The order of the labels in the fields that hold text.
    _levels: Sequence[str] = ()

    def to_pandas(self, *fields: str) -> Any:
        """A pandas frame of the named fields, or else of all those that fit the rows of the first tensor."""
        return to_frame(fields_of(self), fields, "pandas")

    def to_polars(self, *fields: str) -> Any:
        """As `to_pandas`, with the names of the rows, if they have any, in the column `_name`."""
        return to_frame(fields_of(self), fields, "polars")

    def __repr__(self) -> str:
        return display.as_text(summarised(fields_of(self), notes_of(self), display.USUAL))

    def _repr_html_(self) -> str:
        return display.as_html(summarised(fields_of(self), notes_of(self), display.USUAL))

    def __reduce__(self) -> tuple[Any, ...]:
        return make_result, (self._fields, tuple(self), self._axes, self._notes, self._levels)

    def _replace(self, /, **changes: Any) -> Result:
        """Keeps the names along the fields that keep their shapes."""
        changed = super()._replace(**changes)  # type: ignore[misc]
        same = [name for name in self._axes if np.shape(getattr(changed, name)) == np.shape(getattr(self, name))]
        return make_result(self._fields, changed, {name: self._axes[name] for name in same}, self._notes, self._levels)


@functools.lru_cache(maxsize=256)
def _result_type(fields: tuple[str, ...]) -> Any:
    named = collections.namedtuple("Result", fields)  # type: ignore[misc]
    # A field hides a method of the same name.
    return type("Result", (Result, named), {field: vars(named)[field] for field in fields})


def make_result(
    fields: tuple[str, ...],
    values: Sequence[Any],
    axes: Mapping[str, Axes],
    notes: Mapping[str, str] | None = None,
    levels: Sequence[str] = (),
) -> Result:
    result: Result = tuple.__new__(_result_type(fields), values)
    if axes or notes or levels:
        result._axes, result._notes, result._levels = axes, notes or {}, levels
    return result


def notes_of(result: Result, prefix: str = "") -> dict[str, str]:
    """Those of an inner record have dotted names, as its fields do."""
    notes = {prefix + name: text for name, text in result._notes.items()}
    for name, value in zip(result._fields, result, strict=True):
        if isinstance(value, Result):
            notes |= notes_of(value, f"{prefix}{hilbert_name(name)}.")
    return notes
