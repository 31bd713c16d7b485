"""Lifts reads: to a view where neighbouring entries read neighbouring rows, and otherwise to a gather.

An entry that a mask drops, or that has failed a check, may hold any index. There the read is a `pick`, which is safe.
"""

from __future__ import annotations

from collections.abc import Sequence

from hilbert.ir.affine import Affine, unknowns
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Block, Node
from hilbert.ir.primitives.indexing import window
from hilbert.ir.primitives.layout import counting, reordered, spread, swapped
from hilbert.passes.vectorizing.batch import Batch, Lifted, Refused


def lift_read(batch: Batch, node: Node) -> Lifted:
    x, *indices = node.args
    if batch.varies(x.shape[: len(indices)]):
        raise Refused
    are_safe = [_is_safe(batch, index, size, node.op == "read") for index, size in zip(indices, x.shape, strict=False)]
    return _view(batch, node, are_safe) or _gather(batch, node, all(are_safe))


def lift_window(batch: Batch, node: Node) -> Lifted:
    (x, start), builder, size = node.args, batch.builder, node.shape[0]
    if batch.varies(x.shape[:1]):
        raise Refused
    (rows, is_batched), first = batch.get(x), batch.get(start)
    # Windows that all stop at one place line up at their ends.
    stop = _shared_part(batch, [start, size], 0) if first.is_batched and batch.varies([size]) else None
    if batch.varies([size]) and batch.padding(size, "end" if stop else "start").aligned != ("end" if stop else "start"):
        raise Refused
    shape = batch.shape(node.shape)
    first = Lifted(builder.apply("−", stop, shape[0]), False) if stop else first
    if not first.is_batched:
        rows = swapped(builder, rows) if is_batched else rows
        if builder.bounds.has_room(first.node, shape[0], rows.shape[0]):
            part = window(builder, rows, first.node, shape[0])
        else:
            places = builder.apply("+", first.node, counting(builder, shape[0]))
            part = builder.add("pick", (rows, places), (shape[0], *rows.shape[1:]), 0.0)
        return Lifted(swapped(builder, part) if is_batched else part, is_batched)
    grid = (batch.count, shape[0])
    entries, steps = (spread(builder, counting(builder, grid[axis]), (axis,), grid) for axis in (0, 1))
    places = batch.apply("+", spread(builder, first.node, (0,), grid), steps)
    return Lifted(builder.add("pick", (rows, *[entries] * is_batched, places), (batch.count, *shape), 0.0), True)


def _is_safe(batch: Batch, index: Node, size: Node, was_checked: bool) -> bool:
    builder, (lifted, is_batched) = batch.builder, batch.get(index)
    if not is_batched:
        return builder.bounds.is_index(lifted, batch.shared.value(size))
    if was_checked and batch.active is None and not batch.is_unchecked and not batch.varies(index.shape):
        return True
    with builder.inside(Block()):
        builder.bounds.assume_index(batch.position, batch.count)
        return not index.rank and builder.bounds.is_index(index, size)


def _view(batch: Batch, node: Node, are_safe: Sequence[bool]) -> Lifted | None:
    """Reads at the scalars that all entries share, and then takes a window for the one index that slides, if any."""
    (original, *indices), builder = node.args, batch.builder
    x, is_batched = batch.get(original)
    fixed = [axis for axis, index in enumerate(indices) if not index.rank and not batch.varies([index])]
    moving = [axis for axis in range(len(indices)) if axis not in fixed]
    starts = [_start(batch, indices[axis]) if are_safe[axis] and not is_batched else None for axis in moving]
    if len(moving) > 1 or None in starts:
        return None
    length = batch.get(indices[moving[0]]).node.shape[0] if moving else None
    is_part = any(start and not (start.equals(0) and length is x.shape[moving[0]]) for start in starts)
    is_safe, is_leading = all(are_safe), fixed == list(range(len(fixed))) and not is_batched
    # A row of a table that a loop writes would be copied whole, and so would a transpose for a pick.
    if fixed and ((is_part and x.op == "variable" and x.depth) or not (is_safe or is_leading)):
        return None
    if fixed:
        x = reordered(builder, x, [axis + is_batched for axis in fixed])
        at = [batch.get(indices[axis]).node for axis in fixed]
        x = _read(builder, node, x, at, x.shape[len(fixed) :], is_safe)
    if not moving or not (start := starts[0]) or not length:
        return Lifted(x, is_batched)
    return Lifted(window(builder, x, start, length), batch.get(indices[moving[0]]).is_batched)


def _start(batch: Batch, index: Node) -> Node | None:
    """Gives c if the index is the position + c, or 0 if it is a range."""
    builder = batch.builder
    if index.rank:
        lifted, is_batched = batch.get(index)
        return builder.constant(0) if lifted.op == "range" and not is_batched else None
    return _shared_part(batch, [index], 1)


def _shared_part(batch: Batch, terms: Sequence[Node], slope: int) -> Node | None:
    """Gives c if the terms add up to slope · position + c."""
    builder = batch.builder
    with builder.inside(Block()):
        builder.bounds.note_size(batch.position)
        parts = [part for term in terms if (part := builder.bounds.affine(term))]
    rest = sum(parts, Affine(0, {batch.position: -slope} if slope else {}))
    if (
        len(parts) < len(terms)
        or batch.varies(unknowns(rest))
        or any(each.depth >= builder.depth for each in unknowns(rest))
    ):
        return None
    shared = builder.constant(rest.constant)
    for unknown in unknowns(rest):
        shared = builder.apply("+", shared, builder.apply("·", rest.terms[unknown], unknown))
    return shared


def _gather(batch: Batch, node: Node, is_safe: bool) -> Lifted:
    (original, *indices), builder = node.args, batch.builder
    places = node.shape[: max(index.rank for index in indices)]
    for index in indices:
        batch.match(index.shape, places[: index.rank])
    x, is_own = batch.get(original)
    lifted = list(map(batch.get, indices))
    if not is_own and not any(each.is_batched for each in lifted):
        return Lifted(_read(builder, node, x, [each.node for each in lifted], batch.shape(node.shape), is_safe), False)
    at = [
        batch.full(index, places) if each.node.rank else each.node for index, each in zip(indices, lifted, strict=True)
    ]
    at = [batch.full(batch.position, places)] * is_own + at
    return Lifted(_read(builder, node, x, at, (batch.count, *batch.shape(node.shape)), is_safe), True)


def _read(builder: Builder, node: Node, x: Node, at: Sequence[Node], shape: Sequence[Node], is_safe: bool) -> Node:
    absent = None if is_safe else 0.0 if node.op == "read" else node.attr
    return builder.add("read" if is_safe else "pick", (x, *at), tuple(shape), absent)
