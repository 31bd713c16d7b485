"""Applies a reduction to a comprehension of several indices a row at a time, so that its entries are never all held.

Any definition qualifies that only does entrywise work on its argument, and then reduces all of it or takes its size.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import NamedTuple

from hilbert.errors import HilbertError
from hilbert.frontend.lowering.comprehensions import NAME, Comprehension
from hilbert.frontend.lowering.counted_loops import CountedLoop
from hilbert.frontend.lowering.maps import Row, as_tensors, collected
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.values import Value, bundled, map_tensors, tensors
from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import Block, Node, reads
from hilbert.ir.primitives import ENTRYWISE
from hilbert.ir.primitives.contraction import total
from hilbert.ir.primitives.contraction.subscripts import ARG_MAX, SUM, Subscripts
from hilbert.ir.primitives.layout import product
from hilbert.passes.vectorizing.temporaries import is_lean


class _Plan(NamedTuple):
    """Holds a definition's nodes, lowered on a stand-in for an argument whose entries are scalars."""

    argument: Node
    on_entries: list[Node]
    reductions: list[Node]
    afterwards: list[Node]
    result: Value


class _NeedsListing(Exception):
    """The rows may differ in length, and cannot be reduced one at a time, since their entries are not scalars."""


def reduced(comprehension: Comprehension, applied: Callable[[Value], Value]) -> Value:
    builder, scope = comprehension.scope.builder, comprehension.scope
    if plan := _plan(comprehension, applied):
        with contextlib.suppress(_NeedsListing):
            value, is_whole = _rows(comprehension, plan, 0, scope)
            if is_whole:
                return applied(value)
            *totals, count = tensors(value)
            copies = dict(zip(plan.reductions, totals, strict=True))
            copier = Copier(
                builder, copies if comprehension.is_rectangular else copies | {plan.argument.shape[0]: count}
            )
            copier.copy_all(plan.afterwards)
            return map_tensors(plan.result, copier.value)
    return applied(comprehension.value(0, scope))


def _plan(comprehension: Comprehension, applied: Callable[[Value], Value]) -> _Plan | None:
    builder, sizes = comprehension.scope.builder, tuple(index.size for index in comprehension.ranges.values())
    with builder.inside(Block()) as block:
        argument = builder.variable(sizes if comprehension.is_rectangular else (builder.variable(),))
        try:
            plan, entries = _Plan(argument, [], [], [], applied(argument)), {argument}
        except HilbertError:
            return None
    for node in block.nodes:
        is_scalar = not any(value.rank for value in (*node.args, *node.values))
        if is_scalar and entries.isdisjoint(node.args) and not node.blocks:
            plan.afterwards.append(node)
        elif not all(arg in entries or (not arg.rank and arg.depth <= builder.depth) for arg in node.args):
            return None
        elif node.op in ENTRYWISE or node.op == "check":
            plan.on_entries.append(node)
            entries.add(node)
        elif node.op == "contract" and _is_over_all(node.attr_as(Subscripts), argument.rank):
            plan.reductions.append(node)
        else:
            return None
    return plan if entries.isdisjoint(reads(tensors(plan.result))) else None


def _is_over_all(subscripts: Subscripts, rank: int) -> bool:
    return subscripts.semiring != ARG_MAX and not subscripts.output and set(subscripts.inputs) == {tuple(range(rank))}


def _rows(comprehension: Comprehension, plan: _Plan, k: int, outer: Scope) -> tuple[Value, bool]:
    """Gives all the entries over the indices from the k-th on, and True, if they need no large array.

    Otherwise it gives each of the plan's reductions of them, and then their number.
    """
    builder, later = outer.builder, len(comprehension.form.indices) - 1 - k
    if not later:
        return comprehension.value(k, outer), True
    index = comprehension.range(k, outer)
    loop = CountedLoop(builder, NAME, index.size)
    with loop.turn() as position:
        place = index.bind(scope := outer.inner(), position)
        value, is_whole = _rows(comprehension, plan, k + 1, scope)
    if is_whole and isinstance(value, Node) and value.rank == later:
        if not (comprehension.is_rectangular and _is_lean_as_a_whole(loop, plan, value)):
            with loop.turn():
                value, is_whole = bundled(_totals(builder, plan, value)), False
    elif is_whole and not comprehension.is_rectangular:
        raise _NeedsListing
    rows = collected(loop, Row(value, [place]), lambda position: comprehension.entry(k, outer, position))
    if is_whole:
        return rows, True
    semirings = [*(node.attr_as(Subscripts).semiring for node in plan.reductions), SUM]
    return bundled([total(builder, *pair) for pair in zip(semirings, tensors(rows), strict=True)]), False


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
