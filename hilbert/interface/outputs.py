"""Turns a program's outputs into floats, fresh arrays and results, as the notes of its records ask."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hilbert.frontend.lowering.values import Record, Value
from hilbert.interface.axes import Groups, Names
from hilbert.interface.columns import level_name
from hilbert.interface.dates import Dates
from hilbert.interface.labels import Codebook, text_of
from hilbert.interface.names import python_name
from hilbert.interface.results import Result, make_result
from hilbert.interface.tensors import EXACT
from hilbert.ir.nodes import Node


class Outputs:
    def __init__(
        self, outputs: Iterable[Any], inputs: Iterable[Any], along: Mapping[Node, Names], codebook: Codebook | None
    ) -> None:
        self._outputs, self._along, self._codebook = iter(outputs), along, codebook
        # The identities of the arrays that the caller has already.
        self._taken = set(map(id, inputs))
        self._levels: dict[int, str] = {}

    def to_python(self, value: Value) -> Any:
        converted = self._value(value, "", {})
        if (self._along or self._levels) and isinstance(value, Record):
            self._annotate(value, converted, tuple(self._levels[code] for code in sorted(self._levels)))
        return converted

    def _value(self, value: Value, path: str, types: Mapping[str, type]) -> Any:
        if isinstance(value, Node):
            return self._tensor(value, types.get(path))
        assert isinstance(value, Record)
        notes = dict(value.notes)
        if notes:
            types = {**types, **_types(path, notes.get("_counts", ""), notes.get("_flags", ""))}
        names = tuple([python_name(name) for name, _ in value.fields])
        values = [self._value(inner, f"{path}.{name}", types) for name, inner in value.fields]
        result = make_result(names, values, {}, notes)
        if "_names" in notes:
            self._name_groups(_noted(value, result, notes["_names"]))
        if "_ahead" in notes:
            self._continue_dates(_noted(value, result, notes["_ahead"]))
        return result

    def _tensor(self, node: Node, kind: type | None) -> Any:
        output = next(self._outputs)
        if self._codebook and (labels := self._codebook.categories(output)):
            self._levels |= {code: labels.levels[code] for code in np.unique(labels.codes).tolist() if code >= 0}
            return text_of(labels) if node.shape else str(text_of(labels))
        if kind is not None and _is_whole(output, kind):
            return output.astype(kind) if node.shape else kind(output)
        if not node.shape:
            return float(output)
        if node.whole:
            return output.astype(np.int64)
        if output.base is not None or id(output) in self._taken:
            return np.array(output, order="C")
        self._taken.add(id(output))
        return output

    def _name_groups(self, fields: list[tuple[Node, Any]]) -> None:
        if fields and fields[0][0].rank == 1:
            names = Groups(map(level_name, fields[0][1].tolist()))
            self._along = {**self._along, **{node.shape[0]: names for node, rows in fields if len(rows) == len(names)}}

    def _continue_dates(self, fields: list[tuple[Node, Any]]) -> None:
        history = next((names for names in self._along.values() if isinstance(names, Dates)), None)
        for node, rows in fields:
            if history and node.shape[0] not in self._along and (dates := history.following(len(rows))):
                self._along = {**self._along, node.shape[0]: dates}

    def _annotate(self, record: Record, result: Result, levels: tuple[str, ...]) -> None:
        axes = {}
        for (_, inner), name, converted in zip(record.fields, result._fields, result, strict=True):
            if isinstance(inner, Record):
                self._annotate(inner, converted, levels)
            elif isinstance(inner, Node) and not self._along.keys().isdisjoint(inner.shape):
                axes[name] = [self._along.get(size) for size in inner.shape]
        result._axes, result._levels = axes, levels


@functools.lru_cache(maxsize=256)
def _types(path: str, counts: str, flags: str) -> dict[str, type]:
    return {f"{path}.{name.strip()}": kind for kind, note in ((int, counts), (bool, flags)) for name in note.split(",")}


def _is_whole(output: Any, kind: type) -> bool:
    """A weighted count, or a NaN, stays as it is."""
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
