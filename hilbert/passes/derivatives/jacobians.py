"""Builds the derivative of each of some tensors in each of some others, by whichever mode takes fewer passes."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import TypeAlias

from hilbert.ir.nodes import Block, Looping, Node, walk
from hilbert.ir.primitives.layout import checked_rank, counting, filled, product, reordered
from hilbert.passes.derivatives.builder import Copies, DerivativeBuilder
from hilbert.passes.derivatives.changes import Change, cleaned, everywhere
from hilbert.passes.derivatives.forward import push_forward
from hilbert.passes.derivatives.reverse import Pullback
from hilbert.passes.vectorizing import vectorized

# A pass takes the changes at one end of a computation to those at the other.
Pass: TypeAlias = Callable[[Sequence[Change]], Sequence[Change | None]]


def jacobian(builder: DerivativeBuilder, nodes: Sequence[Node], us: Sequence[Node], xs: Sequence[Node]) -> list[Node]:
    """Lists ∂u/∂x for each u, and within that for each x. The nodes lead from the xs to the us, in open blocks."""
    site, shapes = builder.site, [checked_rank(builder, u.shape + x.shape) for u in us for x in xs]
    if not shapes:
        return []
    passes = functools.partial(_passes, builder, is_straight=not any(node.op == "loop" for node in walk(nodes)))

    def forward() -> list[Node]:
        def along(seeds: Sequence[Change]) -> Sequence[Change | None]:
            return push_forward(Copies(builder), nodes, dict(zip(xs, seeds, strict=True)), us)

        columns = passes(xs, us, along)
        builder.site = site
        pairs = ((columns[k][j], x) for j in range(len(us)) for k, x in enumerate(xs))
        return [reordered(builder, slope, range(x.rank, slope.rank)) for slope, x in pairs]

    def reverse(pullback: Pullback) -> list[Node]:
        return [each for row in passes(us, xs, pullback) for each in row]

    inputs, outputs = _entries(builder, xs), _entries(builder, us)
    is_short = builder.apply("≤", inputs, outputs)
    if inputs.equals(1) or inputs is outputs or builder.bounds.is_below(inputs, outputs, 0):
        return forward()
    pullback = Pullback(Copies(builder), nodes, xs, us, is_open=True)
    if outputs.equals(1) or is_short.equals(0):
        return reverse(pullback)
    arms = builder.block_of(forward), builder.block_of(lambda: reverse(pullback))
    builder.site = site
    builder.branch(is_short, arms, results := [builder.variable(shape) for shape in shapes])
    return results


def _entries(builder: DerivativeBuilder, tensors: Sequence[Node]) -> Node:
    sizes = (product(builder, tuple(map(builder.settled, each.shape))) for each in tensors)
    return builder.joined("+", sizes)


def _passes(
    builder: DerivativeBuilder, starts: Sequence[Node], ends: Sequence[Node], run: Pass, is_straight: bool
) -> list[list[Node]]:
    """Gives a tensor for each start and each end, with the axes of both. It runs one pass per entry of the starts."""
    site, op = builder.site, builder.apply

    def outcomes(seeds: Sequence[Change]) -> list[Node]:
        changes = run(seeds)
        builder.site = site
        return [
            cleaned(builder, change) if change else filled(builder, 0, end.shape)
            for change, end in zip(changes, ends, strict=True)
        ]

    if len(starts) == 1 and not starts[0].rank:
        return [outcomes([everywhere(builder, builder.constant(1))])]
    lengths = [product(builder, start.shape) for start in starts]
    *firsts, count = itertools.accumulate(lengths, functools.partial(op, "+"))
    firsts = [builder.constant(0), *firsts]

    def seed(start: Node, first: Node, length: Node, position: Node) -> Change:
        within = position if first.equals(0) else op("−", position, first)
        is_here = op("=", counting(builder, length) if start.rank else 0, within)
        is_here = builder.add("reshape", (is_here,), start.shape) if start.rank > 1 else is_here
        return Change(is_here, is_here)

    def rows(position: Node) -> list[Node]:
        return outcomes([seed(*each, position) for each in zip(starts, firsts, lengths, strict=True)])

    tables = (is_straight and builder.options.optimize and _all_at_once(builder, count, rows)) or _one_by_one(
        builder, count, rows, ends
    )

    def part(table: Node, start: Node, first: Node, length: Node) -> Node:
        if not start.rank:
            return builder.read(table, first)
        if len(starts) > 1:
            table = builder.read(table, op("+", first, counting(builder, length)))
        return builder.add("reshape", (table,), start.shape + table.shape[1:]) if start.rank > 1 else table

    return [[part(table, *each) for table in tables] for each in zip(starts, firsts, lengths, strict=True)]


def _all_at_once(
    builder: DerivativeBuilder, count: Node, rows: Callable[[Node], Sequence[Node]]
) -> Sequence[Node] | None:
    """Vectorises the passes, so that their matrix-vector products become one matrix product, or gives None."""
    with builder.inside(Block()) as body:
        body.params = (builder.variable(),)
        body.results = tuple(rows(body.params[0]))
    return vectorized(builder, body, body.params[0], count)


def _one_by_one(
    builder: DerivativeBuilder, count: Node, rows: Callable[[Node], Sequence[Node]], ends: Sequence[Node]
) -> Sequence[Node]:
    def turn(position: Node, tables: Sequence[Node]) -> list[Node]:
        return [builder.put(table, position, row) for table, row in zip(tables, rows(position), strict=True)]

    empty = [filled(builder, 0, (count, *end.shape)) for end in ends]
    body = builder.counting(count, lambda: builder.like(empty), turn)
    builder.loop(Looping("∂"), body, (builder.constant(0), *empty), tables := builder.like(empty))
    return tables
