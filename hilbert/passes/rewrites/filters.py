"""Finds the positions that a condition keeps without testing every one."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from hilbert.ir.nodes import Node
from hilbert.ir.primitives.filtering import nonzero
from hilbert.ir.primitives.indexing import window
from hilbert.ir.primitives.layout import counting, filled, product
from hilbert.passes.rewrites.rewriter import Rewriter
from hilbert.passes.rewrites.selections import Comparison, Selection, gathered, operands, rebuilt

# One sort takes about as long as this many scans.
_COST_OF_SORTING = 16


def list_directly(rewriter: Rewriter, node: Node) -> Node | None:
    slices = (_keep_a_slice(rewriter, node.args[0], depth) for depth in rewriter.loops)
    return _keep_a_run(rewriter, node.args[0]) or next(filter(None, slices), None)


def _keep_a_slice(rewriter: Rewriter, mask: Node, depth: int) -> Node | None:
    # In a loop over k, the j with g[j] = k are a slice of argsort(g); and likewise those with a ≤ t[j] < b
    op, varies = rewriter.apply, functools.partial(rewriter.varies, depth=depth)
    written = Selection.of(mask, varies)
    chosen = [] if written.windows else _narrowing(written.bounds)
    is_by_keys = any(each.keys.op != "range" for each in chosen)
    if not (is_by_keys or written.equalities):
        return None
    turns = [count for level, count in rewriter.loops.items() if level >= depth]
    is_endless = any(count.equals(math.inf) for count in turns)
    is_long = op("≤", _COST_OF_SORTING, math.inf if is_endless else product(rewriter, tuple(turns)))
    if is_long.equals(0):
        return None
    selection = written._replace(bounds=chosen).over_all_rows(rewriter, lambda value: value, varies)
    scanned = functools.partial(_scanned, rewriter, selection)

    def sliced() -> Node:
        order, start, stop = selection.sorted_slice(rewriter)
        rows = window(rewriter, order, rewriter.report("sort and slice", start), op("−", stop, start))
        if not is_by_keys:
            return rows
        # Rows that are sorted by their keys must be sorted back into their own order.
        is_short = op("<", op("·", rows.shape[0], _COST_OF_SORTING), chosen[0].keys.shape[0])
        return rewriter.either(is_short, lambda: rewriter.add("sort", (rows,), rows.shape, "values"), scanned)

    positions = sliced() if is_long.equals(1) else rewriter.either(is_long, sliced, scanned)
    for first in written.windows[:1]:
        positions = positions if first.args[1].equals(0) else op("−", positions, first.args[1])
    if not (others := written.others + [each.mask(rewriter) for each in written.bounds if each not in chosen]):
        return positions
    rest = rewriter.joined("∧", others)
    copies = {each: gathered(rewriter, each, positions) if each.rank else each for each in operands(rest, varies)}
    holds = rebuilt(rewriter, rest, copies)
    holds = holds if holds.rank else filled(rewriter, holds, positions.shape)
    return gathered(rewriter, positions, nonzero(rewriter, holds))


def _scanned(rewriter: Rewriter, selection: Selection) -> Node:
    # Adding 0 keeps these tests apart from those outside the branch, which would run on every turn.
    tests = [
        each._replace(query=rewriter.apply("+", each.query, 0)) for each in selection.equalities + selection.bounds
    ]
    return nonzero(rewriter, rewriter.joined("∧", [*selection.gates, *(each.mask(rewriter) for each in tests)]))


def _narrowing(bounds: Sequence[Comparison]) -> list[Comparison]:
    """Chooses the bounds that are worth a search: those on both sides of some keys, or else those on the position."""
    alike = [[each for each in bounds if each.keys is bound.keys] for bound in bounds]
    two_sided = (group for group in alike if len({each.is_lower for each in group}) == 2)
    return next(two_sided, None) or next((group for group in alike if group[0].keys.op == "range"), [])


def _keep_a_run(rewriter: Rewriter, mask: Node) -> Node | None:
    # The k in range(n) with a ≤ k < b are a + range(b − a), once a and b are rounded and brought between 0 and n
    op, size = rewriter.apply, mask.shape[0]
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


def shifts_of_range(vector: Node) -> list[Node] | None:
    """Lists, from the last, the sums and differences with scalars that lead from a range to the vector, if any do."""
    shifts = []
    while vector.op in ("+", "−") and sum(arg.rank for arg in vector.args) == 1:
        shifts.append(vector)
        vector = vector.args[vector.args[1].rank]
    return shifts if vector.op == "range" else None


def _solved(rewriter: Rewriter, low: Node, high: Node) -> tuple[bool, Node] | None:
    """Solves a comparison for a range. Gives whether the range is then its lower side, and what the other side is."""
    is_low, side, limit = (True, low, high) if low.rank else (False, high, low)
    shifts = None if limit.rank else shifts_of_range(side)
    if shifts is None or (shifts and not (rewriter.is_whole(side) and rewriter.is_whole(limit))):
        return None
    for op, (a, b) in ((shift.op, shift.args) for shift in shifts):
        if op == "−" and b.rank:
            limit, is_low = rewriter.apply("−", a, limit), not is_low
        else:
            limit = rewriter.apply("−" if op == "+" else "+", limit, b if a.rank else a)
    return is_low, limit
