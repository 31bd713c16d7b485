"""Prepares a matrix once, where a loop uses it on every turn."""

from __future__ import annotations

import functools
import math

from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction import contraction, total
from hilbert.ir.primitives.contraction.subscripts import ARG_MAX, MAX_PLUS, SUM, Subscripts, label_sizes
from hilbert.ir.primitives.layout import spread
from hilbert.passes.rewrites.rewriter import Rewriter

# A larger matrix and its transpose would push each other out of the fastest cache.
_LARGEST_TRANSPOSED = 48


def transpose_once(rewriter: Rewriter, node: Node) -> Node | None:
    # Σⱼ Aᵢⱼ vⱼ = Σⱼ Aᵀⱼᵢ vⱼ, which adds whole rows
    semiring, inputs, output = node.attr_as(Subscripts)
    operands = list(zip(node.args, inputs, strict=True))

    def turned(position: int) -> Node:
        arg, labels = operands[position]
        operands[position] = rewriter.add("copy", (spread(rewriter, arg, (1, 0), arg.shape),), arg.shape), labels[::-1]
        return contraction(rewriter, semiring, operands, output, label_sizes(node))

    for position, (arg, labels) in enumerate(operands):
        is_across = arg.rank == 2 and labels[:1] == output[-1:] and labels[1] not in output
        if is_across and len(inputs) > 1 and arg.depth < rewriter.loop_depth and arg.shape[0] is arg.shape[1]:
            is_large = rewriter.apply("<", _LARGEST_TRANSPOSED, arg.shape[0])
            chosen = rewriter.either(is_large, lambda: node, functools.partial(turned, position))
            return rewriter.report("matrix transposed once", chosen)
    return None


def watch_once(rewriter: Rewriter, node: Node) -> Node | None:
    # No term of maxᵢ (vᵢ + Aᵢⱼ) is NaN if v and A are below ∞, which is far less to test than every term
    matrix, *others = sorted(node.args, key=lambda arg: arg.depth)
    subscripts = node.attr_as(Subscripts)
    is_step = subscripts.semiring in (MAX_PLUS, ARG_MAX) and (matrix.rank, len(others)) == (2, 1) and node.rank
    if not is_step or matrix.depth >= rewriter.loop_depth:
        return None
    op = rewriter.apply
    may_give_nan = op("∨", *(total(rewriter, SUM, op("¬", op("<", each, math.inf))) for each in node.args))
    nan_free = subscripts._replace(semiring=subscripts.semiring._replace(is_nan_free=True))
    chosen = rewriter.either(
        may_give_nan, lambda: node, lambda: rewriter.add("contract", node.args, node.shape, nan_free)
    )
    return rewriter.report("matrix tested for NaN once", chosen)
