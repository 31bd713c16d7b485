"""Turns a program's outputs into floats, fresh arrays and results, as the notes of its records ask."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hilbert.analysis.kinds import BLANK, CODE, LEVEL, MASK, NEGATED_CODE, ZERO, Kind
from hilbert.errors import DomainError
from hilbert.frontend.lowering.values import Record, Value
from hilbert.ir.nodes import Node
from hilbert.passes.schedule import Program
from hilbert.python.axes import Coordinates, Groups, Names
from hilbert.python.columns import Categories, level_name
from hilbert.python.labels import Codebook, text_of
from hilbert.python.names import python_name
from hilbert.python.results import NUMERIC_LABELS, Result, make_result
from hilbert.python.tensors import EXACT, note_mask

_LABELS = LEVEL | CODE | NEGATED_CODE


class Outputs:
    def __init__(
        self,
        program: Program,
        outputs: Iterable[Any],
        inputs: Iterable[Any],
        along: Mapping[Node, Names],
        level_notes: Mapping[str, str],
        codebook: Codebook | None,
        dates_ahead: Callable[[Sequence[int]], tuple[int, Names | None]],
    ) -> None:
        self._result, self._outputs = program.result, zip(outputs, program.kinds.results, strict=True)
        self._along, self._codebook, self._dates_ahead = along, codebook, dates_ahead
        self._level_notes = level_notes
        # The caller already has the arrays with these identities, so an output that lies in one of them is copied.
        self._taken = {id(_owner(each)) for each in inputs}
        # The names of the labels that occur in the result, by their codes.
        self._levels: dict[int, str] = {}
        # The dotted names of the fields that hold numeric labels.
        self._numeric_labels: set[str] = set()
        self._has_coordinates = False

    def to_python(self) -> Any:
        converted = self._value(self._result, "", {})
        has_names = self._along or self._levels or self._has_coordinates or self._level_notes
        if has_names and isinstance(self._result, Record):
            return self._annotated(self._result, converted, tuple(self._levels[code] for code in sorted(self._levels)))
        return converted

    def _value(self, value: Value, path: str, types: Mapping[str, type]) -> Any:
        if isinstance(value, Node):
            return self._tensor(value, path, types.get(path))
        assert isinstance(value, Record)
        notes = dict(value.notes)
        if notes:
            types = {**types, **_types(path, notes.get("_counts", ""), notes.get("_flags", ""))}
        names = tuple([python_name(name) for name, _ in value.fields])
        values = [self._value(inner, f"{path}.{name}", types) for name, inner in value.fields]
        if self._numeric_labels and (
            numeric := [python_name(name) for name in value.names if f"{path}.{name}" in self._numeric_labels]
        ):
            notes[NUMERIC_LABELS] = ", ".join(numeric)
        self._has_coordinates |= bool(notes.pop("_coordinates", None))
        result = make_result(names, values, {}, notes)
        if "_names" in notes:
            self._name_groups(_noted(value, result, notes["_names"]))
        if "_ahead" in notes:
            self._continue_dates(_noted(value, result, notes["_ahead"]))
        return result

    def _tensor(self, node: Node, path: str, wanted: type | None) -> Any:
        output, kind = next(self._outputs)
        if not kind.isdisjoint(_LABELS) and (labels := self._labels(output, kind, path)):
            return text_of(labels) if node.shape else str(text_of(labels))
        if wanted is not None and _is_whole(output, wanted):
            return output.astype(wanted) if node.shape else wanted(output)
        if not node.shape:
            return float(output)
        if node.whole:
            return output.astype(np.int64)
        if id(_owner(output)) in self._taken or not _is_most_of_its_memory(output):
            output = np.array(output, order="C")
        self._taken.add(id(_owner(output)))
        return note_mask(output) if kind == MASK else output

    def _labels(self, output: Any, kind: Kind, path: str) -> Categories | None:
        """Gives the labels that an output holds the codes of. A field of numeric labels is only noted."""
        name = path[1:] or "the result"
        if kind >= NEGATED_CODE:
            raise DomainError(f"{name} would hold labels with a minus sign, which means nothing")
        if kind <= LEVEL | BLANK | ZERO:
            self._numeric_labels.add(path)
        labels = self._codebook.categories(output, name) if self._codebook and kind >= CODE else None
        if labels:
            self._levels |= {code: labels.levels[code] for code in np.unique(labels.codes).tolist() if code >= 0}
        return labels

    def _name_groups(self, fields: list[tuple[Node, Any]]) -> None:
        if fields and fields[0][0].rank == 1:
            names = Groups(map(level_name, fields[0][1].tolist()))
            self._along = {**self._along, **{node.shape[0]: names for node, rows in fields if len(rows) == len(names)}}

    def _continue_dates(self, fields: list[tuple[Node, Any]]) -> None:
        for node, rows in fields:
            axis, dates = self._dates_ahead(rows.shape)
            if dates:
                self._along = {**self._along, node.shape[axis]: dates}

    def _annotated(self, record: Record, result: Result, levels: tuple[str, ...]) -> Result:
        axes, values, hidden = {}, {}, record.coordinates
        vectors = ((name, *found) for name in hidden for found in _noted(record, result, name) if found[0].rank == 1)
        coordinates = [(node.shape[0], Coordinates(name, tuple(value.tolist()))) for name, node, value in vectors]
        for (word, inner), name, value in zip(record.fields, result._fields, result, strict=True):
            if word in hidden:
                continue
            values[name] = self._annotated(inner, value, levels) if isinstance(inner, Record) else value
            if isinstance(inner, Node) and any(names := self._names_of(inner, coordinates)):
                axes[name] = names
        notes = {**result._notes, **self._level_notes}
        return make_result(tuple(values), list(values.values()), axes, notes, levels)

    def _names_of(self, node: Node, coordinates: list[tuple[Node, Coordinates]]) -> list[Names | None]:
        """Axes may share a size by chance, so a coordinate takes only the last of its size that is still free."""
        names, free = [self._along.get(size) for size in node.shape], dict(enumerate(node.shape))
        for size, along in reversed(coordinates):
            if axes := [axis for axis in free if free[axis] is size]:
                names[axes[-1]] = along
                del free[axes[-1]]
        return names


@functools.lru_cache(maxsize=256)
def _types(path: str, counts: str, flags: str) -> dict[str, type]:
    return {f"{path}.{name.strip()}": kind for kind, note in ((int, counts), (bool, flags)) for name in note.split(",")}


def _is_whole(output: Any, kind: type) -> bool:
    """Says whether an output can become an int or a bool. A weighted count or a NaN cannot."""
    if not np.ndim(output):
        return output in (0, 1) if kind is bool else abs(output) < EXACT and float(output).is_integer()
    if kind is bool:
        return bool(np.all((output == 0) | (output == 1)))
    return bool(np.all((abs(output) < EXACT) & (np.floor(output) == output)))


def _noted(record: Record, result: Result, note: str) -> list[tuple[Node, Any]]:
    """The vectors and matrices that a note lists, each with its value."""
    found = []
    for name in note.split(","):
        node: Any = record
        value: Any = result
        for word in name.strip().split("."):
            node = dict(node.fields).get(word) if isinstance(node, Record) else None
            value = node and getattr(value, python_name(word))
        if isinstance(node, Node) and node.rank:
            found.append((node, value))
    return found


def _owner(array: Any) -> Any:
    return array if getattr(array, "base", None) is None else array.base


def _is_most_of_its_memory(array: Any) -> bool:
    """Says whether an array owns its memory, or is a plain view of more than half of an array that does."""
    base = array.base
    return base is None or (array.flags.carray and getattr(base, "base", 0) is None and array.size > base.size / 2)
