"""Rules for the positions that a condition keeps."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from hilbert.ir.nodes import Block, Node
from hilbert.ir.primitives import entrywise
from hilbert.ir.primitives.filtering import nonzero
from hilbert.ir.primitives.indexing import window
from hilbert.ir.primitives.layout import counting, filled
from hilbert.passes.rewrites.rewriter import Rewriter
from hilbert.passes.rewrites.selections import Comparison, Selection, gathered, operands, rebuilt

# Sorting the rows of a slice back into their order takes as long as testing this many rows for each.
_COST_OF_SORTING = 16


def list_directly(rewriter: Rewriter, mask: Node) -> tuple[Node, Node] | None:
    """Gives the number of positions at which a mask holds, and the positions, without testing every one."""
    slices = (_keep_a_slice(rewriter, mask, depth) for depth in rewriter.loop_depths)
    positions = _keep_a_run(rewriter, mask) or next(filter(None, slices), None)
    return (positions.shape[0], positions) if positions else None


def _keep_a_slice(rewriter: Rewriter, mask: Node, depth: int) -> Node | None:
    # In a loop over k, the j with g[j] = k are a slice of argsort(g); and likewise those with a ≤ t[j] < b
    op, varies = functools.partial(entrywise, rewriter), functools.partial(rewriter.varies, depth=depth)
    written = Selection.of(mask, varies)
    chosen = [] if written.windows else _narrowing(written.bounds)
    is_by_keys = any(each.keys.op != "range" for each in chosen)
    if not (is_by_keys or written.equalities):
        return None
    selection = written._replace(bounds=chosen).over_all_rows(rewriter, lambda value: value, varies)
    order, start, stop = selection.sorted_slice(rewriter)
    positions = window(rewriter, order, rewriter.report("sort and slice", start), op("−", stop, start))
    if is_by_keys:
        positions = _in_order(rewriter, selection, positions)
    for first in written.windows[:1]:
        positions = positions if first.args[1].equals(0) else op("−", positions, first.args[1])
    if not (others := written.others + [each.mask(rewriter) for each in written.bounds if each not in chosen]):
        return positions
    rest = functools.reduce(functools.partial(op, "∧"), others)
    copies = {each: gathered(rewriter, each, positions) if each.rank else each for each in operands(rest, varies)}
    holds = rebuilt(rewriter, rest, copies)
    return gathered(
        rewriter, positions, nonzero(rewriter, holds if holds.rank else filled(rewriter, holds, positions.shape))
    )


def _in_order(rewriter: Rewriter, selection: Selection, positions: Node) -> Node:
    """Puts a slice that is sorted by its keys back in the order of its rows. For a long one, a scan is quicker."""
    op, comparisons = functools.partial(entrywise, rewriter), selection.equalities + selection.bounds
    with rewriter.inside(Block()) as few:
        few.results = (rewriter.add("sort", (positions,), positions.shape, "values"),)
    with rewriter.inside(Block()) as many:
        tests = [*selection.gates, *(each.mask(rewriter) for each in comparisons)]
        listed = nonzero(rewriter, functools.reduce(functools.partial(op, "∧"), tests))
        many.results = (window(rewriter, listed, rewriter.constant(0), positions.shape[0]),)
    is_short = op("<", op("·", positions.shape[0], _COST_OF_SORTING), comparisons[0].keys.shape[0])
    return rewriter.either(is_short, few, many)


def _narrowing(bounds: Sequence[Comparison]) -> list[Comparison]:
    """Chooses the bounds that are worth a search: those on both sides of some keys, or else those on the position."""
    alike = [[each for each in bounds if each.keys is bound.keys] for bound in bounds]
    two_sided = (group for group in alike if len({each.is_lower for each in group}) == 2)
    return next(two_sided, None) or next((group for group in alike if group[0].keys.op == "range"), [])


def _keep_a_run(rewriter: Rewriter, mask: Node) -> Node | None:
    # The k in range(n) with a ≤ k < b are a + range(b − a), once a and b are rounded and brought between 0 and n
    op, size = functools.partial(entrywise, rewriter), mask.shape[0]
    start, stop, tests = rewriter.constant(0), size, [mask]
    for test in tests:
        if test.op == "∧" and all(arg.rank for arg in test.args):
            tests += test.args
            continue
        if test.op not in ("<", "≤") or not (solved := _solved(rewriter, *test.args)):
            return None
        is_stop, limit = solved
        edge = op("ceil", limit) if is_stop == (test.op == "<") else op("+", op("floor", limit), 1)
        edge = op("select", op("isMissing", limit), 0 if is_stop else size, edge)
        start, stop = (start, op("min", stop, edge)) if is_stop else (op("max", start, edge), stop)
    count = op("max", 0, stop if start.equals(0) else op("−", stop, start))
    counted = counting(rewriter, count)
    return counted if start.equals(0) else op("+", op("min", start, size), counted)


def _solved(rewriter: Rewriter, low: Node, high: Node) -> tuple[bool, Node] | None:
    """Leaves the range alone on one side. Gives whether that is the low side, and the other."""
    is_low = low.rank > 0
    side, limit = (low, high) if is_low else (high, low)
    is_exact = rewriter.is_whole(side) and rewriter.is_whole(limit)
    while is_exact and side.op in ("+", "−") and not all(arg.rank for arg in side.args):
        a, b = side.args
        if side.op == "−" and b.rank:
            side, limit, is_low = b, entrywise(rewriter, "−", a, limit), not is_low
        else:
            limit = entrywise(rewriter, "−" if side.op == "+" else "+", limit, b if a.rank else a)
            side = a if a.rank else b
    return (is_low, limit) if side.op == "range" and not limit.rank else None


def read_the_kept(rewriter: Rewriter, node: Node) -> Node | None:
    # The positions that a condition keeps need no test
    x, *indices = node.args
    for index, size in zip(indices, x.shape, strict=False):
        listed = index.args[0] if index.op == "spread" else index
        maker = rewriter.makers.get(listed)
        among = maker.args[0] if maker and maker.op == "nonzero" and listed.rank else listed
        if (among is listed and listed.op != "range") or among.shape[0] is not size:
            return None
    return rewriter.add("read", node.args, node.shape)
