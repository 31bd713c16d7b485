"""Collects a value for each position into tensors with one more axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from hilbert.errors import ShapeError
from hilbert.frontend.lowering import control
from hilbert.frontend.lowering.counted_loops import CountedLoop, EntryName
from hilbert.frontend.lowering.values import Value, bundled, check_contained, describe, paired, rebuilt, tensors
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node, Shape
from hilbert.ir.primitives.layout import checked_rank, filled
from hilbert.ir.primitives.table import same_size_as
from hilbert.passes.vectorizing import vectorized


class Row(NamedTuple):
    value: Value
    places: Sequence[EntryName] = ()


def mapped(builder: Builder, name: str, count: Node, entry_at: Callable[[Node], Row]) -> Value:
    loop = CountedLoop(builder, name, count)
    with loop.turn() as position:
        try:
            entry = entry_at(position)
        except control.NoValue:
            # A sum over a table's earlier entries may be its base case, by being empty. Take its terms for scalars.
            entry, builder.has_guessed = Row(builder.constant(0)), True
    return collected(loop, entry, entry_at)


def collected(loop: CountedLoop, entry: Row, entry_at: Callable[[Node], Row]) -> Value:
    """Ends a loop whose body gives this entry. `entry_at` serves only if the first entry must tell a size."""
    builder, position, count = loop.builder, loop.position, loop.count
    finish_body(loop, entry)
    if (value := as_tensors(loop, entry.value)) is not None:
        return value

    def first() -> Value:
        builder.bounds.assume_index(builder.constant(0), count)
        return entry_at(builder.constant(0)).value

    shapes = row_shapes(builder, entry.value, [count], first)
    tables = [loop.carried(checked_rank(builder, (count, *shape))) for shape in shapes]
    state = {
        table: filling(loop, table, position, row) for table, row in zip(tables, tensors(entry.value), strict=True)
    }
    return like(builder, entry.value, list(loop.close(state, is_independent=True).values()))


def finish_body(loop: CountedLoop, entry: Row) -> None:
    builder = loop.builder
    check_contained(builder, entry.value, builder.depth)
    if not tensors(entry.value):
        raise ShapeError(
            f"an entry is a tensor or a record, but this is {describe(builder, entry.value)}", builder.site
        )
    loop.body.results = tuple(tensors(entry.value))
    if entry.places:
        loop.name_entries(entry.places)


def as_tensors(loop: CountedLoop, entry: Value) -> Value | None:
    """Gives all the entries by operations on whole tensors, if the body can be vectorised."""
    nodes = None if loop.builder.is_sketching else vectorized(loop.builder, loop.body, loop.position, loop.count)
    return None if nodes is None else like(loop.builder, entry, nodes)


def like(builder: Builder, entry: Value, nodes: Sequence[Node]) -> Value:
    """Puts the collected tensors in a record like the entry's. They are integers wherever the entry's are."""
    pairs = zip(tensors(entry), nodes, strict=True)
    marked = (same_size_as(builder, "indices", node, whole=True) if row.whole else node for row, node in pairs)
    return rebuilt(entry, marked)


def filling(loop: CountedLoop, table: Node, position: Node, row: Node) -> tuple[Node, Node]:
    """Gives the start value of a table, and its next value once it has gained this row."""
    builder, first = loop.builder, Node("variable", shape=table.shape[1:])
    with loop.turn():
        builder.same_shape(first, row, "entries must have one shape, but the first is {0} and another {1}")
        filled_in = builder.put(table, position, row)
    return filled(builder, 0, table.shape), filled_in


def _outside(builder: Builder, size: Node) -> Node | None:
    """Gives a size that all the entries share, or None. Only the body checks it, so an invalid one becomes 0."""
    if size.depth > builder.depth:
        return None
    return size if builder.is_known_size(size) else builder.sound_size(size)


def row_shapes(builder: Builder, entry: Value, counts: Sequence[Node], first: Callable[[], Value]) -> list[Shape]:
    """Gives the shapes of an entry. A size that only the body knows is the first entry's, or 0 if there is none."""
    shapes = [[_outside(builder, size) for size in row.shape] for row in tensors(entry)]
    unknown = [(k, axis) for k, shape in enumerate(shapes) for axis, size in enumerate(shape) if size is None]

    def of_first() -> Value:
        rows = [row for _, _, row in paired(entry, first(), "") if isinstance(row, Node)]
        return bundled([rows[k].shape[axis] for k, axis in unknown])

    if unknown:
        has_entries, zeros = builder.apply("<", 0, builder.joined("min", counts)), [builder.constant(0)] * len(unknown)
        sizes = tensors(control.branch(builder, has_entries, [of_first, lambda: bundled(zeros)]))
        for (k, axis), size in zip(unknown, sizes, strict=True):
            shapes[k][axis] = size
    return [tuple(filter(None, shape)) for shape in shapes]
