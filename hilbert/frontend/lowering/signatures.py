"""Checks arguments against the shapes that a definition states."""

from __future__ import annotations

from dataclasses import replace

from hilbert.errors import DomainError, ShapeError
from hilbert.frontend.lowering.values import ABSENT, Local, Record, describe, record, tensors
from hilbert.frontend.syntax import tree
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction import total
from hilbert.ir.primitives.contraction.subscripts import MAX, SUM
from hilbert.ir.primitives.indexing import check_index
from hilbert.ir.primitives.layout import filled, reshape

_LEVELS = "levels"


def levels_of(builder: Builder, positions: Node) -> Node | None:
    """Gives the size G, if these are entries of an argument that Python passed to a parameter `in G`."""
    while positions.op in ("read", "window"):
        positions = positions.args[0]
    size: Node | None = builder.recall((_LEVELS, positions))
    return size


class Signature:
    """Checks one call's arguments, and binds the size names in their shapes."""

    def __init__(self, builder: Builder, definition: str, locals_: dict[str, Local]) -> None:
        self._builder, self._definition, self._locals = builder, definition, locals_
        # This maps each size name to its value, and to the label and tensor of the argument that gave it.
        self._sizes: dict[str, tuple[Node, str, Node]] = {}
        # This maps each size of levels that is not yet bound to the positions in it, with their labels.
        self._waiting: dict[str, dict[Node, str]] = {}

    def checked(self, parameter: tree.Parameter, local: Local) -> Local:
        """Binds the sizes that an argument tells, and gives the argument as the body sees it."""
        if parameter.is_optional and local.value is ABSENT:
            return local
        if parameter.is_ragged:
            local = local._replace(value=self._sequences(parameter, local))
        elif parameter.levels and isinstance(local.value, Record) and local.value.names == ["positions", "levels"]:
            # This is how Python passes it.
            positions, levels = tensors(local.value)
            self._builder.remember((_LEVELS, positions), levels.shape[0])
            return self.checked(parameter, local._replace(value=positions))
        elif parameter.shape is not None:
            if not isinstance(local.value, Node) or local.value.rank != len(parameter.shape):
                raise self._misfit(parameter, local)
            self._match(parameter, local.label, local.value, parameter.shape)
        if parameter.levels and local.value is not ABSENT:
            if not isinstance(local.value, Node):
                found = describe(self._builder, local.value)
                raise ShapeError(f"{parameter.name} holds levels, but is {found}", self._builder.site)
            self._waiting.setdefault(parameter.levels, {})[local.value] = local.label
        return local

    def bind_levels(self) -> None:
        """Binds the size G of each parameter so far that is `in G`. If nothing fixes G, it fits the largest entry."""
        builder = self._builder
        for name, labels in self._waiting.items():
            known = [levels_of(builder, positions) for positions in labels]
            size = self._sizes[name][0] if name in self._sizes else known[0] if len(set(known)) == 1 else None
            if size is None:
                ends = [
                    its or builder.apply("+", total(builder, MAX, each), 1)
                    for each, its in zip(labels, known, strict=True)
                ]
                size = builder.sound_size(builder.joined("max", [builder.constant(0), *ends]))
            for (positions, label), its in zip(labels.items(), known, strict=True):
                if its and its.heading is not None and name in self._sizes:
                    _, other_label, other = self._sizes[name]
                    problem = (
                        f"{self._definition} needs {name} to count the levels of {label}, but {other_label} is {{0}}"
                    )
                    builder.same_size(size, its, [other], problem)
                builder.names = {positions: label}
                check_index(builder, positions, size, name, 0, 1)
            self._sizes.setdefault(name, (size, label, positions))
            self._locals[name] = Local(size, name)
        self._waiting = {}

    def _wanted(self, parameter: tree.Parameter) -> str:
        shape = f"of shape {parameter.shape_text}" if parameter.shape else "to be a scalar"
        return f"{self._definition} needs {parameter.name} {shape}"

    def _misfit(self, parameter: tree.Parameter, local: Local) -> ShapeError:
        found = describe(self._builder, local.value)
        return ShapeError(f"{self._wanted(parameter)}, but {local.label} is {found}", self._builder.site)

    def _match(self, parameter: tree.Parameter, label: str, node: Node, stated: tuple[str | int, ...]) -> None:
        builder, misfit = self._builder, f"{self._wanted(parameter)}, but {label} is {{0}}"
        for name, size in zip(stated, node.shape, strict=True):
            if isinstance(name, int):
                builder.same_size(builder.constant(name), size, [node], misfit)
            elif name in self._sizes:
                known, other_label, other = self._sizes[name]
                source = "" if other is node else f", while {name} comes from {other_label}, {{1}}"
                builder.same_size(known, size, [node, other], misfit + source)
            elif name != tree.RAGGED:
                self._sizes[name] = size, label, node
                self._locals[name] = Local(size, name)

    def _sequences(self, parameter: tree.Parameter, local: Local) -> Record:
        """Checks a ragged argument and gives it as the record {values, lengths}. Equal lengths may come as a tensor."""
        builder, value, stated = self._builder, local.value, parameter.shape or ()
        if isinstance(value, Node) and value.rank == len(stated):
            count, length, *rest = value.shape
            joined = reshape(builder, value, builder.apply("·", count, length), *rest)
            value = record([("values", joined), ("lengths", filled(builder, length, (count,)))], builder.site)
        is_unchecked = value is local.value and isinstance(value, Record) and not value.holds_sequences
        fields = dict(value.fields) if isinstance(value, Record) else {}
        values, lengths = fields.get("values"), fields.get("lengths")
        if not (isinstance(value, Record) and isinstance(values, Node) and isinstance(lengths, Node)):
            raise self._misfit(parameter, local)
        if (values.rank, lengths.rank) != (len(stated) - 1, 1):
            raise self._misfit(parameter, Local(values, f"{local.label}, with its sequences laid end to end,"))
        self._match(parameter, f"{local.label}.lengths", lengths, stated[:1])
        self._match(parameter, f"{local.label}.values", values, stated[1:])
        if is_unchecked:
            self._check_lengths(local.label, values, lengths)
        return replace(value, holds_sequences=True)

    def _check_lengths(self, label: str, values: Node, lengths: Node) -> None:
        builder, op = self._builder, self._builder.apply
        problem = f"{label}.lengths must be whole numbers, 0 or more, that add up to the length of {label}.values"
        for holds in (op("isSize", lengths), op("=", total(builder, SUM, lengths), values.shape[0])):
            builder.check(holds, [], DomainError, problem)
