"""Rules for the positions that a condition keeps."""

from __future__ import annotations

import functools

from hilbert.ir import Node
from hilbert.primitives import entrywise
from hilbert.rewrites.rewriter import Rewriter


def keep_a_run(rewriter: Rewriter, mask: Node) -> tuple[Node, Node] | None:
    # The k in range(n) with a ≤ k < b are a + range(b − a), once a and b are rounded and brought between 0 and n
    op, size = functools.partial(entrywise, rewriter), mask.shape[0]
    start, stop, tests = rewriter.constant(0), size, [mask]
    for test in tests:
        if test.op == "∧" and all(arg.rank for arg in test.args):
            tests += test.args
            continue
        if test.op not in ("<", "≤") or {arg.op if arg.rank else "scalar" for arg in test.args} != {"range", "scalar"}:
            return None
        is_stop = test.args[0].rank > 0
        limit = test.args[is_stop]
        edge = op("ceil", limit) if is_stop == (test.op == "<") else op("+", op("floor", limit), 1)
        edge = op("select", op("isMissing", limit), 0 if is_stop else size, edge)
        start, stop = (start, op("min", stop, edge)) if is_stop else (op("max", start, edge), stop)
    count = op("max", 0, stop if start.equals(0) else op("−", stop, start))
    counted = rewriter.add("range", (count,), (count,))
    return count, counted if start.equals(0) else op("+", op("min", start, size), counted)
