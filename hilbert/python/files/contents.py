"""What a saved file holds: a result's tensors, and the entries that say what they mean."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hilbert.errors import HilbertError
from hilbert.python.axes import Axes, Coordinates, Groups, Names, as_columns, fit_shape, indicators, levels_in
from hilbert.python.dates import Dates
from hilbert.python.names import hilbert_name, python_name
from hilbert.python.results import Result, make_result
from hilbert.python.tables import Contents, Field, field_of
from hilbert.python.tensors import EXACT

# No field can have these names.
AXES, LEVELS, LABELS, NOTES = ABOUT = "_axes", "_levels", "_labels", "_notes"


def about(contents: Contents) -> dict[str, Any]:
    fields = contents.fields
    headers = [names for field in fields for names in map(as_columns, field.axes) if names]
    labelled = [field.name for field in fields if field.values.dtype.kind == "U"]
    entries = {
        AXES: {field.name: list(map(_written, field.axes)) for field in fields if any(field.axes)},
        LEVELS: levels_in(name for header in headers for name in header),
        LABELS: labelled and {"fields": labelled, "order": list(contents.order)},
        NOTES: dict(contents.notes),
    }
    return {key: entry for key, entry in entries.items() if entry}


def result_of(contents: Contents) -> Result:
    """Undoes `Contents.of`."""
    members: dict[str, Any] = {}
    for path, values, *_ in contents.fields:
        word, is_inner, _ = path.partition(".")
        if (name := python_name(hilbert_name(word))) not in members:
            members[name] = result_of(contents.inner(word)) if is_inner else values if values.ndim else values.item()
    own = (field for field in contents.fields if "." not in field.name and any(field.axes))
    axes = {python_name(hilbert_name(field.name)): field.axes for field in own}
    notes = {key: text for key, text in contents.notes.items() if key.startswith("_")}
    return make_result(tuple(members), list(members.values()), axes, notes, tuple(contents.order))


def contents_of(entries: Iterable[tuple[str, Any]], about: Mapping[str, Any], source: str) -> Contents:
    """From a file's tensors, under their dotted names, and its other entries."""
    arrays = dict(entries)
    if strange := [name for name in arrays if not all(w.isidentifier() and w[0] != "_" for w in name.split("."))]:
        raise HilbertError(f"{source} has the key {strange[0]!r}, which is no name for a field")
    try:
        known = {
            str(name): name for column, levels in about.get(LEVELS, {}).items() for name in indicators(column, levels)
        }
        fields = [_field(name, values, about.get(AXES, {}).get(name), known) for name, values in arrays.items()]
        notes = {str(key): str(text) for key, text in about.get(NOTES, {}).items()}
        return Contents(fields, True, notes, list(map(str, about.get(LABELS, {}).get("order", ()))))
    except (AttributeError, LookupError, TypeError, ValueError):
        keys = " or ".join(about)
        raise HilbertError(
            f"the names under {keys} in {source} do not fit its fields; correct or delete them"
        ) from None


def nested(entries: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Dotted names become inner records."""
    document: dict[str, Any] = {}
    for name, value in entries:
        *outer, last = name.split(".")
        inner = document
        for word in outer:
            inner = inner.setdefault(word, {})
            if not isinstance(inner, dict):
                raise HilbertError(f"{name} is given, but {word} is no record")
        if last in inner:
            raise HilbertError(f"{name} is given twice")
        inner[last] = value
    return document


def dotted(document: Mapping[str, Any], prefix: str = "") -> Iterable[tuple[str, Any]]:
    for key, value in document.items():
        yield from dotted(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [(f"{prefix}{key}", value)]


def _written(names: Names | None) -> Any:
    if isinstance(names, Dates):
        return names.written()
    if isinstance(names, Coordinates):
        # JSON has no ∞, so numbers are written as text.
        is_text = any(isinstance(each, str) for each in names.values)
        return {"coordinates": names.name, "labels" if is_text else "numbers": list(map(str, names.values))}
    return {"groups": names} if isinstance(names, Groups) else names


def _read(entry: Any, known: Mapping[str, str]) -> Names | None:
    if not isinstance(entry, dict):
        return None if entry is None else tuple(known.get(name, name) for name in map(str, entry))
    if "dates" in entry:
        return Dates.read(entry)
    if "coordinates" in entry:
        values = map(str, entry["labels"]) if "labels" in entry else map(float, entry["numbers"])
        return Coordinates(str(entry["coordinates"]), tuple(values))
    return Groups(map(str, entry["groups"]))


def _field(name: str, value: Any, entries: Sequence[Any] | None, known: Mapping[str, str]) -> Field:
    values = np.asarray(value)
    if isinstance(value, list) and values.dtype == float and np.any(abs(values) >= EXACT):
        # Integers among floats keep their digits until a call has seen that none merge.
        exact = np.asarray(value, object)
        values = exact if any(type(each) is int and abs(each) >= EXACT for each in exact.flat) else values
    if entries is None:
        return field_of(name, values)
    axes: Axes = [_read(entry, known) for entry in entries]
    if not values.size and values.ndim < len(axes):
        # Nested lists cannot show the axes after an empty one.
        values = values.reshape(*values.shape, *(len(names or ()) for names in axes[values.ndim :]))
    if not fit_shape(axes, values.shape):
        raise ValueError
    return Field(name, values, axes)
