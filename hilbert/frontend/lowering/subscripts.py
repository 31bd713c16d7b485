"""Lowers subscripts and slices on tensors, on records of tensors, and on sequences."""

from __future__ import annotations

import array
from collections.abc import Sequence
from dataclasses import replace

from hilbert.errors import DomainError, ShapeError, counted
from hilbert.frontend.lowering.signatures import levels_of
from hilbert.frontend.lowering.values import (
    Local,
    Record,
    Subscript,
    Value,
    Window,
    describe,
    field_of,
    labelled,
    rebuilt,
    tensors,
)
from hilbert.frontend.syntax import tree
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.indexing import check_index, subscript, window
from hilbert.ir.primitives.layout import reordered
from hilbert.ir.primitives.sweeps import cumsum


def subscripted(builder: Builder, value: Value, label: str | None, subscripts: Sequence[Subscript]) -> Value:
    if isinstance(value, Node):
        return _of_tensor(builder, value, label, subscripts)
    label = label or "this"
    if not isinstance(value, Record) or not tensors(value):
        raise ShapeError(f"{label} is {describe(builder, value)}, so it cannot take a subscript", builder.site)
    if value.holds_sequences and subscripts:
        return _of_tensor(builder, _sequence(builder, value, label, subscripts[0]), f"{label}[…]", subscripts[1:])
    value = value.without_coordinates()
    return rebuilt(value, (_of_tensor(builder, leaf, name, subscripts) for name, leaf in labelled(value, label)))


def unpacked(builder: Builder, pattern: tree.Unpacking, value: Value, label: str | None) -> list[Local]:
    names, whole = pattern.names, label or "this"
    if pattern.takes_fields:
        return [Local(field_of(builder, value, whole, name), f"{label}.{name}" if label else name) for name in names]
    wanted = f"[{', '.join(names)}] takes {counted(len(names), 'row')}"
    rows = length(builder, value, whole)
    builder.same_size(builder.constant(len(names)), rows, tensors(value)[-1:], f"{wanted}, but {whole} is {{0}}")
    if isinstance(value, Node) and value.op == "table" and value.rank == 1 and len(names) == rows.number:
        # The entries of a literal stay constants, so that sizes made of them are known.
        entries = array.array("d", value.attr_as(bytes))
        return [Local(builder.constant(entry), name) for entry, name in zip(entries, names, strict=True)]
    return [Local(subscripted(builder, value, label, [builder.constant(k)]), name) for k, name in enumerate(names)]


def length(builder: Builder, value: Value, label: str, axis: int = 0) -> Node:
    """Gives the size of an axis of a tensor, or the size that all the fields of a record share on that axis."""
    if isinstance(value, Record) and value.holds_sequences and not axis:
        value = dict(value.fields)["lengths"]
    value = value.without_coordinates() if isinstance(value, Record) else value
    if not (parts := labelled(value, label)):
        raise ShapeError(f"{label} is {describe(builder, value)}, so it has no rows", builder.site)
    for name, leaf in parts:
        if leaf.rank <= axis:
            lack = f"cannot take {counted(axis + 1, 'subscript')}" if axis else "has no rows"
            raise ShapeError(f"{name} is {describe(builder, leaf)}, so it {lack}", builder.site)
    (first, model), size = parts[0], parts[0][1].shape[axis]
    for name, leaf in parts[1:]:
        message = f"the fields of {label} need equal rows, but {first} is {{0}} and {name} is {{1}}"
        size = builder.same_size(size, leaf.shape[axis], (model, leaf), message)
    return size


def like_sequences(builder: Builder, model: Value, changed: Record) -> Record:
    """Marks an updated record as holding sequences, if the original did and the lengths are unchanged."""
    if not (isinstance(model, Record) and model.holds_sequences):
        return changed
    old, new = dict(model.fields), dict(changed.fields)
    before, after = old["values"], new["values"]
    if new["lengths"] is not old["lengths"] or not (
        isinstance(before, Node) and isinstance(after, Node) and after.rank
    ):
        return changed
    problem = "the values of sequences keep their number of rows, but these were {0} and are now {1}"
    builder.same_size(before.shape[0], after.shape[0], (before, after), problem)
    return replace(changed, holds_sequences=True)


def note_last_row(builder: Builder, table: Node, position: Node, row: Node) -> None:
    """Remembers a table's last row, so that reading that row does not need the whole table."""
    builder.remember(("last row", table), (position, row))


def _sequence(builder: Builder, sequences: Record, label: str, index: Subscript) -> Node:
    if not isinstance(index, Node) or index.rank:
        raise ShapeError(f"{label} holds sequences of unequal lengths, so it is read one at a time", builder.site)
    values, lengths = (dict(sequences.fields)[name] for name in ("values", "lengths"))
    assert isinstance(values, Node) and isinstance(lengths, Node)
    builder.names[lengths] = label
    size = subscript(builder, lengths, [index])
    return window(
        builder, values, builder.apply("−", subscript(builder, cumsum(builder, lengths), [index]), size), size
    )


def _of_tensor(builder: Builder, x: Node, label: str | None, subscripts: Sequence[Subscript]) -> Node:
    """Subscripts a tensor. Indices are applied before slices, so that a slice views no more than is needed."""
    if label:
        builder.names[x] = label
    first, (last, row) = next(iter(subscripts), None), builder.recall(("last row", x)) or (None, x)
    if last and isinstance(first, Node) and not first.rank and _is_at(builder, first, last):
        check_index(builder, first, x.shape[0], label or "the table", 0, x.rank)
        return _of_tensor(builder, row, label, subscripts[1:])
    for size, index in zip(x.shape, subscripts, strict=False):
        if isinstance(index, Node):
            _check_levels(builder, x, size, index)
    result = subscript(builder, x, [each if isinstance(each, Node) else None for each in subscripts])
    axis, is_first = 0, True
    for each in subscripts:
        if isinstance(each, Window):
            result, axis = _sliced(builder, result, label or "the tensor", axis, each), axis + 1
        elif each.rank and is_first:
            axis, is_first = axis + each.rank, False
    return result


def _check_levels(builder: Builder, x: Node, size: Node, index: Node) -> None:
    """Refuses to read an argument at levels unless it has an entry for each, or as contrasts for each but the first.

    Contrasts are read as `concatenate([0], β)[g]` or `β[g − 1]`.
    """
    own = size.args[size.args[0].equals(1)] if size.op == "+" and builder.constant(1) in size.args else size
    positions = index.args[0] if own is size and index.op == "−" and index.args[1].equals(1) else index
    if not (levels := levels_of(builder, positions)) or levels.heading is None:
        return
    if (own, positions) != (size, index) and own.heading is None and own in builder.top.params:
        problem = "the contrasts are not one fewer than the levels; pass the fit itself, which remembers its levels"
        builder.check(builder.apply("=", own, builder.apply("−", levels, 1)), [], ShapeError, problem)
    elif positions is index and x in builder.top.params and size is not levels:
        name, labels = builder.name(x, "this"), builder.name(index, "its index")
        fix = f"state that size in the shape of {name}, as in u: [G] beside g: [n] in G"
        if size.heading is not None:
            raise ShapeError(f"{name} has other names than the levels of {labels}; {fix}", builder.site)
        builder.same_size(
            size, levels, [x], f"{name} is {{0}}, which is not one entry for each level of {labels}; {fix}"
        )


def _is_at(builder: Builder, index: Node, last: Node) -> bool:
    """Says whether the index is known to equal `last`. A checked index n is whole, so it equals (n + 1) − 1."""
    one = builder.constant(1)
    is_undone = (
        last.op == "−" and last.args[1] is one and last.args[0].op == "+" and {*last.args[0].args} == {index, one}
    )
    return is_undone or builder.bounds.difference(index, last) == 0


def _sliced(builder: Builder, x: Node, label: str, axis: int, ends: Window) -> Node:
    if ends == (None, None):
        return x
    start, size = checked_window(builder, ends, x.shape[axis], label)
    part = window(builder, reordered(builder, x, [axis]), start, size)
    return reordered(builder, part, range(1, axis + 1))


def checked_window(builder: Builder, ends: Window, whole: Node, label: str) -> tuple[Node, Node]:
    """Checks the ends of a slice, and gives its start and its size."""
    start, stop = ends.start or builder.constant(0), ends.stop or whole
    for end in (start, stop):
        if end.rank:
            raise ShapeError(f"the ends of a slice are scalars, but {builder.describe(end)}", builder.site)
    message = f"a slice of {label} needs whole numbers with 0 ≤ start ≤ stop ≤ ", 2, ", but is ", 0, ":", 1
    for end, most in ((stop, whole), (start, stop)):
        is_within = builder.apply("isIndex", end, builder.apply("+", most, 1))
        builder.check(is_within, [start, stop, whole], DomainError, message)
    return start, builder.as_size(distance(builder, start, stop))


def distance(builder: Builder, start: Node, stop: Node) -> Node:
    """Builds stop − start, and cancels the start where it can, so that a sliding window has one size."""
    if (constant := builder.bounds.difference(stop, start)) is not None:
        return builder.constant(constant)
    if stop.op == "+" and start in stop.args:
        return stop.args[stop.args[0] is start]
    if start.op == "−" and start.args[0] is stop:
        return start.args[1]
    return stop if start.equals(0) else builder.apply("−", stop, start)
