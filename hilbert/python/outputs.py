"""Turns a program's outputs into floats, fresh arrays and results, as the notes of its records ask."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hilbert.analysis.kinds import BLANK, CODE, LEVEL, MASK, NEGATED_CODE, ZERO, Kind
from hilbert.errors import DomainError
from hilbert.frontend.lowering.values import Record
from hilbert.ir.nodes import Node
from hilbert.passes.schedule import Program
from hilbert.python.axes import Coordinates, Groups, Names
from hilbert.python.columns import Categories, level_name
from hilbert.python.labels import Codebook, text_of
from hilbert.python.names import python_name
from hilbert.python.origins import as_mask, is_binary
from hilbert.python.results import LEVEL_NAMES, NUMERIC_LABELS, Result, make_result
from hilbert.python.tensors import EXACT

_LABELS = LEVEL | CODE | NEGATED_CODE


class Outputs:
    def __init__(
        self,
        program: Program,
        outputs: Iterable[Any],
        inputs: Iterable[Any],
        along: Mapping[Node, Names],
        level_note: str | None,
        codebook: Codebook | None,
        dates_ahead: Callable[[Sequence[int]], tuple[int, Names | None]],
    ) -> None:
        self._result, self._outputs = program.result, zip(outputs, program.kinds.results, strict=True)
        self._along, self._codebook, self._dates_ahead = along, codebook, dates_ahead
        self._level_note = level_note
        # The caller already has the arrays with these identities, so an output that lies in one of them is copied.
        self._taken = {id(_owner(each)) for each in inputs}
        # Each tensor's node and value stand under its dotted name.
        self._tensors: dict[str, tuple[Any, Any]] = {}
        # The names of the labels that occur in the result, by their codes.
        self._levels: dict[int, str] = {}
        # The dotted names of the fields that hold numeric labels.
        self._numeric_labels: set[str] = set()

    def to_python(self) -> Any:
        if not isinstance(self._result, Record):
            return self._tensor(self._result, "", None)
        # A note in one record may name the axes of another, so all are read before any is built.
        self._read(self._result, "", {})
        return self._built(self._result, "", tuple(map(self._levels.__getitem__, sorted(self._levels))))

    def _read(self, record: Record, path: str, types: Mapping[str, type]) -> None:
        if notes := dict(record.notes):
            types = {**types, **_types(path, notes.get("_counts", ""), notes.get("_flags", ""))}
        for name, inner in record.fields:
            dotted = f"{path}.{name}"
            if isinstance(inner, Record):
                self._read(inner, dotted, types)
            else:
                self._tensors[dotted] = inner, self._tensor(inner, dotted, types.get(dotted))
        if "_names" in notes and (fields := self._noted(path, notes["_names"])) and fields[0][0].rank == 1:
            names = Groups(map(level_name, fields[0][1].tolist()))
            self._along = {**self._along, **{node.shape[0]: names for node, rows in fields if len(rows) == len(names)}}
        for node, rows in self._noted(path, notes["_ahead"]) if "_ahead" in notes else ():
            axis, dates = self._dates_ahead(rows.shape)
            self._along = {**self._along, node.shape[axis]: dates} if dates else self._along

    def _built(self, record: Record, path: str, levels: tuple[str, ...]) -> Result:
        axes, values, notes = {}, {}, dict(record.notes)
        hidden = record.coordinates if notes.pop("_coordinates", None) else ()
        coordinates = [
            (node.shape[0], Coordinates(name, tuple(value.tolist())))
            for name in hidden
            for node, value in self._noted(path, name)
            if node.rank == 1
        ]
        for word, inner in record.fields:
            if isinstance(inner, Record):
                values[python_name(word)] = self._built(inner, f"{path}.{word}", levels)
            elif word not in hidden:
                node, values[name := python_name(word)] = self._tensors[f"{path}.{word}"]
                if node.shape and (self._along or coordinates) and any(names := self._names_of(node, coordinates)):
                    axes[name] = names
        if numeric := self._numeric_labels and [n for n in record.names if f"{path}.{n}" in self._numeric_labels]:
            notes[NUMERIC_LABELS] = ", ".join(map(python_name, numeric))
        if self._level_note:
            notes[LEVEL_NAMES] = self._level_note
        return make_result(tuple(values), list(values.values()), axes, notes, levels)

    def _noted(self, path: str, note: str) -> list[tuple[Node, Any]]:
        """Gives the vectors and matrices that a record's note lists, each with its value."""
        found = (self._tensors.get(f"{path}.{name.strip()}") for name in note.split(","))
        return [each for each in found if each and each[0].rank]

    def _tensor(self, node: Any, path: str, wanted: type | None) -> Any:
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
        return as_mask(output) if kind == MASK else output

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
    return is_binary(output) if kind is bool else bool(np.all((abs(output) < EXACT) & (np.floor(output) == output)))


def _owner(array: Any) -> Any:
    return array if getattr(array, "base", None) is None else array.base


def _is_most_of_its_memory(array: Any) -> bool:
    """Says whether an array owns its memory, or is a plain view of more than half of an array that does."""
    base = array.base
    return base is None or (array.flags.carray and getattr(base, "base", 0) is None and array.size > base.size / 2)
