"""Applies a reduction to a comprehension of several indices a row at a time, so that its entries are never all held.

Any definition qualifies that only does entrywise work on its argument, and then reduces all of it or takes its size.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from hilbert.frontend.lowering.comprehensions import NAME, ComprehensionLowering
from hilbert.frontend.lowering.maps import Row, mapped, tried
from hilbert.frontend.lowering.ranges import Range
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.values import Local, Value, rebuilt, record, tensors
from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import Block, Node, reads
from hilbert.ir.primitives import ENTRYWISE
from hilbert.ir.primitives.contraction import contraction
from hilbert.ir.primitives.contraction.subscripts import ARG_MAX, SUM, Semiring, Subscripts
from hilbert.passes.vectorizing.temporaries import is_lean
from hilbert.trampoline import Task


class _Plan(NamedTuple):
    """A definition's nodes, lowered on a stand-in for its argument."""

    argument: Node
    on_entries: list[Node]
    reductions: list[Node]
    afterwards: list[Node]
    result: Value


def reduced(comprehension: ComprehensionLowering, callee: Value, label: str, scope: Scope) -> Task[Value]:
    lowerer, builder = comprehension.lowerer, comprehension.builder

    def applied(argument: Value) -> Task[Value]:
        return lowerer.apply(callee, [Local(argument, label)], scope, comprehension.site)

    def plainly() -> Task[Value]:
        value: Value = yield applied((yield comprehension.value()))
        return value

    def on_stand_in() -> Task[Value]:
        axes = len(comprehension.ranges) if comprehension.is_rectangular else 1
        argument = builder.variable(tuple(builder.variable() for _ in range(axes)))
        return record([("argument", argument), ("result", (yield applied(argument)))], None)

    # Lowering it plainly first also reports any mistake in the usual words.
    _, block = yield tried(builder, plainly)
    if not (comprehension.is_rectangular and is_lean(builder, block)) and comprehension.has_scalars:
        (both, block) = yield tried(builder, on_stand_in)
        if plan := _plan(block, both.fields[0][1], both.fields[1][1], builder.depth):
            return (yield from _by_rows(comprehension, plan, scope))
    return (yield from plainly())


def _plan(block: Block, argument: Node, result: Value, depth: int) -> _Plan | None:
    plan, entries = _Plan(argument, [], [], [], result), {argument}
    for node in block.nodes:
        if (
            entries.isdisjoint(node.args)
            and not any(value.rank for value in (*node.args, *node.values))
            and not node.blocks
        ):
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


def _by_rows(comprehension: ComprehensionLowering, plan: _Plan, scope: Scope) -> Task[Value]:
    builder = comprehension.builder
    semirings = [*(node.attr_as(Subscripts).semiring for node in plan.reductions), SUM]

    def totals(k: int, outer: Scope) -> Task[Sequence[Node]]:
        """Each reduction over the indices from the k-th on, and then the number of entries."""
        if k == len(comprehension.form.indices) - 1:
            return _of_row(builder, plan, semirings, (yield comprehension.value(k, outer)))
        index: Range = yield comprehension.range(k, outer)

        def entry(position: Node) -> Task[Row]:
            place = index.bind(comprehension.lowerer, inner := outer.inner(), position)
            parts = yield totals(k + 1, inner)
            return Row(record([(str(n), part) for n, part in enumerate(parts)], None), [place])

        rows = tensors((yield mapped(builder, NAME, index.size, entry)))
        return list(map(functools.partial(_total, builder), semirings, ([row] for row in rows)))

    *found, count = yield totals(0, scope)
    sizes = [index.size for index in comprehension.ranges.values()] if comprehension.is_rectangular else [count]
    copier = Copier(builder, dict(zip((*plan.reductions, *plan.argument.shape), (*found, *sizes), strict=True)))
    copier.copy_all(plan.afterwards)
    return rebuilt(plan.result, iter(copier.values(tensors(plan.result))))


def _of_row(builder: Builder, plan: _Plan, semirings: Sequence[Semiring], row: Node) -> list[Node]:
    copier = Copier(builder, {plan.argument: row})
    for node in plan.on_entries:
        if node.op == "check":
            copier.copy(node)
        else:
            copier.copies[node] = builder.add(node.op, copier.values(node.args), row.shape)
    pairs = zip(semirings, plan.reductions, strict=False)
    return [*(_total(builder, semiring, copier.values(node.args)) for semiring, node in pairs), row.shape[0]]


def _total(builder: Builder, semiring: Semiring, vectors: Sequence[Node]) -> Node:
    return contraction(builder, semiring, [(vector, (0,)) for vector in vectors], (), {0: vectors[0].shape[0]})
