"""Rules for the positions that a condition keeps."""

from __future__ import annotations

import functools

from hilbert.ir.nodes import Node
from hilbert.ir.primitives import entrywise
from hilbert.passes.rewrites.rewriter import Rewriter


def keep_a_run(rewriter: Rewriter, mask: Node) -> tuple[Node, Node] | None:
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
    counted = rewriter.add("range", (count,), (count,))
    return count, counted if start.equals(0) else op("+", op("min", start, size), counted)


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
