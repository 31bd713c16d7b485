"""Applies a reduction to a comprehension of several indices a row at a time, so that its entries are never all held.

Any definition qualifies that only does entrywise work on its argument, and then reduces all of it or takes its size.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hilbert.frontend.lowering.comprehensions import NAME, ComprehensionLowering
from hilbert.frontend.lowering.counted_loops import CountedLoop, EntryName
from hilbert.frontend.lowering.maps import Row, as_tensors, collected
from hilbert.frontend.lowering.ranges import Range
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.values import Local, Value, rebuilt, record, tensors
from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import Block, Node, reads
from hilbert.ir.primitives import ENTRYWISE
from hilbert.ir.primitives.contraction import total
from hilbert.ir.primitives.contraction.subscripts import ARG_MAX, SUM, Subscripts
from hilbert.ir.primitives.layout import product
from hilbert.passes.vectorizing.temporaries import is_lean
from hilbert.trampoline import Task


class _Plan(NamedTuple):
    """Holds a definition's nodes, lowered on a stand-in for its argument."""

    argument: Node
    on_entries: list[Node]
    reductions: list[Node]
    afterwards: list[Node]
    result: Value


class _Level(NamedTuple):
    """Holds the loop of one index, whose body is still open."""

    loop: CountedLoop
    place: EntryName
    # This lowers the entry at another position.
    entry_at: Callable[[Node], Task[Row]]


def reduced(comprehension: ComprehensionLowering, callee: Value, label: str, scope: Scope) -> Task[Value]:
    """Lowers the body once, inside a loop for each index but the last, and then decides how those loops end."""
    lowerer, builder, levels = scope.lowerer, comprehension.builder, list[_Level]()

    def applied(argument: Value) -> Task[Value]:
        return lowerer.apply(callee, [Local(argument, label)], scope, comprehension.site)

    def opened(k: int, outer: Scope) -> Task[Value]:
        if k == len(comprehension.form.indices) - 1:
            return (yield from comprehension.value(k, outer))
        index: Range = yield comprehension.range(k, outer)
        loop = CountedLoop(builder, NAME, index.size)
        with loop.turn() as position:
            place = index.bind(inner := outer.inner(), position)
            levels.append(_Level(loop, place, functools.partial(comprehension.entry, k, outer)))
            value: Value = yield opened(k + 1, inner)
        return value

    row, plan = (yield opened(0, scope)), None
    if isinstance(row, Node) and row.rank == 1:
        with builder.inside(Block()) as block:
            sizes = [index.size for index in comprehension.ranges.values()]
            argument = builder.variable(tuple(sizes) if comprehension.is_rectangular else (builder.variable(),))
            result = yield applied(argument)
        plan = _plan(block, argument, result, builder.depth)
    if not plan and not comprehension.is_rectangular:
        # Entries that are all needed at once are listed in another way.
        return (yield from applied((yield comprehension.value())))
    value, is_whole = yield _closed(builder, levels, row, plan, comprehension.is_rectangular)
    if is_whole or not plan:
        return (yield from applied(value))
    *totals, count = tensors(value)
    copies = dict(zip(plan.reductions, totals, strict=True))
    copier = Copier(builder, copies if comprehension.is_rectangular else copies | {argument.shape[0]: count})
    copier.copy_all(plan.afterwards)
    return rebuilt(plan.result, iter(copier.values(tensors(plan.result))))


def _plan(block: Block, argument: Node, result: Value, depth: int) -> _Plan | None:
    plan, entries = _Plan(argument, [], [], [], result), {argument}
    for node in block.nodes:
        is_scalar = not any(value.rank for value in (*node.args, *node.values))
        if is_scalar and entries.isdisjoint(node.args) and not node.blocks:
            plan.afterwards.append(node)
        elif not all(arg in entries or (not arg.rank and arg.depth <= depth) for arg in node.args):
            return None
        elif node.op in ENTRYWISE or node.op == "check":
            plan.on_entries.append(node)
            entries.add(node)
        elif node.op == "contract" and _is_over_all(node.attr_as(Subscripts), argument.rank):
            plan.reductions.append(node)
        else:
            return None
    return plan if entries.isdisjoint(reads(tensors(result))) else None


def _is_over_all(subscripts: Subscripts, rank: int) -> bool:
    return subscripts.semiring != ARG_MAX and not subscripts.output and set(subscripts.inputs) == {tuple(range(rank))}


def _closed(
    builder: Builder, levels: Sequence[_Level], row: Value, plan: _Plan | None, is_rectangular: bool
) -> Task[tuple[Value, bool]]:
    """Ends the loops from the innermost. Gives all the entries, and True, for as long as they need no large array.

    From there on it gives each of the plan's reductions, and then the number of entries.
    """
    if not levels:
        return row, True
    loop, place, entry_at = levels[0]
    with loop.turn():
        value, is_whole = yield _closed(builder, levels[1:], row, plan, is_rectangular)
    if not plan or (is_whole and is_rectangular and _is_lean_as_a_whole(loop, plan, value)):
        return (yield collected(loop, Row(value, [place]), entry_at)), True
    with loop.turn():
        value = _record(_totals(builder, plan, value)) if is_whole else value
    rows = tensors((yield collected(loop, Row(value, [place]), entry_at)))
    semirings = [*(node.attr_as(Subscripts).semiring for node in plan.reductions), SUM]
    return _record([total(builder, semiring, each) for semiring, each in zip(semirings, rows, strict=True)]), False


def _is_lean_as_a_whole(loop: CountedLoop, plan: _Plan, entries: Node) -> bool:
    """Says whether reducing all the entries at once, as one contraction, would need no large array."""
    builder, site, loop.body.results = loop.builder, loop.builder.site, (entries,)
    with builder.inside(Block()) as block:
        whole = as_tensors(loop, entries)
        block.results = tuple(_totals(builder, plan, whole)) if isinstance(whole, Node) else None
    builder.site = site
    return block.results is not None and is_lean(builder, block)


def _totals(builder: Builder, plan: _Plan, entries: Node) -> list[Node]:
    copier = Copier(builder, {plan.argument: entries})
    for node in plan.on_entries:
        if node.op == "check":
            copier.copy(node)
        else:
            copier.copies[node] = builder.add(node.op, copier.values(node.args), entries.shape)
    totals = (total(builder, node.attr_as(Subscripts).semiring, *copier.values(node.args)) for node in plan.reductions)
    return [*totals, product(builder, entries.shape)]


def _record(scalars: Sequence[Node]) -> Value:
    return record([(str(k), scalar) for k, scalar in enumerate(scalars)], None)
