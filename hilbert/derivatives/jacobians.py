"""The derivative of each of some tensors in each of some others, by whichever mode takes fewer passes."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import TypeAlias

from hilbert.derivatives.changes import Change, cleaned, everywhere
from hilbert.derivatives.forward import push_forward
from hilbert.derivatives.reverse import Pullback
from hilbert.derivatives.writer import Copies, Writer
from hilbert.ir import Block, Looping, Node, walk
from hilbert.primitives import entrywise
from hilbert.primitives.layout import checked_rank, filled, product, spread
from hilbert.vectorizing import vectorized

# From the changes at one end of a computation to those at the other.
Pass: TypeAlias = Callable[[Sequence[Change]], Sequence[Change | None]]


def jacobian(writer: Writer, nodes: Sequence[Node], us: Sequence[Node], xs: Sequence[Node]) -> list[Node]:
    """∂u/∂x for each u and each x, the last fastest. The nodes lead from the xs to the us, in open blocks."""
    site, shapes = writer.site, [checked_rank(writer, u.shape + x.shape) for u in us for x in xs]
    if not shapes:
        return []
    passes = functools.partial(_passes, writer, is_straight=not any(node.op == "loop" for node in walk(nodes)))

    def forward() -> list[Node]:
        def along(seeds: Sequence[Change]) -> Sequence[Change | None]:
            return push_forward(Copies(writer), nodes, dict(zip(xs, seeds, strict=True)), us)

        columns = passes(xs, us, along)
        writer.site = site
        return [_turned(writer, columns[k][j], x.rank) for j in range(len(us)) for k, x in enumerate(xs)]

    def reverse(pullback: Pullback) -> list[Node]:
        return [each for row in passes(us, xs, pullback) for each in row]

    inputs, outputs = _entries(writer, xs), _entries(writer, us)
    is_short = entrywise(writer, "≤", inputs, outputs)
    if inputs.equals(1) or inputs is outputs or writer.bounds.is_below(inputs, outputs, 0):
        return forward()
    pullback = Pullback(Copies(writer), nodes, xs, us, is_open=True)
    if outputs.equals(1) or is_short.equals(0):
        return reverse(pullback)
    with writer.inside(Block()) as short:
        short.results = tuple(forward())
    with writer.inside(Block()) as long:
        long.results = tuple(reverse(pullback))
    writer.site = site
    writer.branch(is_short, (short, long), results := [writer.variable(shape) for shape in shapes])
    return results


def _entries(writer: Writer, tensors: Sequence[Node]) -> Node:
    sizes = (product(writer, tuple(map(writer.settled, each.shape))) for each in tensors)
    return functools.reduce(functools.partial(entrywise, writer, "+"), sizes)


def _turned(writer: Writer, node: Node, leading: int) -> Node:
    """With its leading axes last."""
    axes = [*range(node.rank - leading, node.rank), *range(node.rank - leading)]
    return spread(writer, node, axes, node.shape[leading:] + node.shape[:leading])


def _passes(
    writer: Writer, starts: Sequence[Node], ends: Sequence[Node], run: Pass, is_straight: bool
) -> list[list[Node]]:
    """For each start and each end, a tensor with the axes of both. It takes a pass for each entry of the starts."""
    site, op = writer.site, functools.partial(entrywise, writer)

    def outcomes(seeds: Sequence[Change]) -> list[Node]:
        changes = run(seeds)
        writer.site = site
        return [
            cleaned(writer, change) if change else filled(writer, 0, end.shape)
            for change, end in zip(changes, ends, strict=True)
        ]

    if len(starts) == 1 and not starts[0].rank:
        return [outcomes([everywhere(writer, writer.constant(1))])]
    lengths = [product(writer, start.shape) for start in starts]
    *firsts, count = itertools.accumulate(lengths, functools.partial(op, "+"))
    firsts = [writer.constant(0), *firsts]

    def seed(start: Node, first: Node, length: Node, position: Node) -> Change:
        within = position if first.equals(0) else op("−", position, first)
        is_here = op("=", writer.add("range", (length,), (length,)) if start.rank else 0, within)
        is_here = writer.add("reshape", (is_here,), start.shape) if start.rank > 1 else is_here
        return Change(is_here, is_here)

    def rows(position: Node) -> list[Node]:
        return outcomes([seed(*each, position) for each in zip(starts, firsts, lengths, strict=True)])

    tables = (is_straight and _all_at_once(writer, count, rows)) or _one_by_one(writer, count, rows, ends)

    def part(table: Node, start: Node, first: Node, length: Node) -> Node:
        if not start.rank:
            return writer.add("read", (table, first), table.shape[1:])
        if len(starts) > 1:
            table = writer.add(
                "read", (table, op("+", first, writer.add("range", (length,), (length,)))), (length, *table.shape[1:])
            )
        return writer.add("reshape", (table,), start.shape + table.shape[1:]) if start.rank > 1 else table

    return [[part(table, *each) for table in tables] for each in zip(starts, firsts, lengths, strict=True)]


def _all_at_once(writer: Writer, count: Node, rows: Callable[[Node], Sequence[Node]]) -> Sequence[Node] | None:
    """The passes as a comprehension, so that a product with a vector in each is one product of matrices."""
    if not writer.optimizes:
        return None
    with writer.inside(Block()) as body:
        body.params = (writer.variable(),)
        body.results = tuple(rows(body.params[0]))
    return vectorized(writer, body, body.params[0], count)


def _one_by_one(
    writer: Writer, count: Node, rows: Callable[[Node], Sequence[Node]], ends: Sequence[Node]
) -> Sequence[Node]:
    def turn(position: Node, tables: Sequence[Node]) -> list[Node]:
        pairs = zip(tables, rows(position), strict=True)
        return [writer.add("put", (table, position, row), table.shape) for table, row in pairs]

    empty = [filled(writer, 0, (count, *end.shape)) for end in ends]
    body = writer.counting(count, lambda: writer.like(empty), turn)
    writer.loop(Looping("∂"), body, (writer.constant(0), *empty), tables := writer.like(empty))
    return tables
