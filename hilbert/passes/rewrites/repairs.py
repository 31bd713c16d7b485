"""Keeps `if isMissing(sum(v)) then repaired else v` from storing v, where only a sum of the result is wanted."""

from __future__ import annotations

from hilbert.ir.nodes import Node, is_repair
from hilbert.passes.rewrites.rewriter import Rewriter


def sum_in_arms(rewriter: Rewriter, node: Node) -> Node | None:
    # Σ (if c then u else v) = if c then Σ u else Σ v, and the last is the sum that c has tested
    (terms, *others), branch = node.args, rewriter.makers.get(node.args[0])
    if others or node.rank or not (branch and is_repair(branch) and branch.depth == rewriter.depth):
        return None
    if any(arm.results is None for arm in branch.blocks) or any(size in branch.values for size in terms.shape):
        return None
    for arm in branch.blocks:
        with rewriter.inside(arm):
            results = arm.results or ()
            arm.results = (*results, rewriter.add("contract", (results[branch.values.index(terms)],), (), node.attr))
    branch.outputs = (*branch.values, total := rewriter.variable())
    rewriter.makers[total] = branch
    return total
