"""Prepares a matrix once, where a loop uses it on every turn."""

from __future__ import annotations

import math

from hilbert.ir.nodes import Block, Node
from hilbert.ir.primitives import entrywise
from hilbert.ir.primitives.contraction import contraction, total
from hilbert.ir.primitives.contraction.subscripts import ARG_MAX, MAX_PLUS, SUM, Subscripts
from hilbert.ir.primitives.layout import spread
from hilbert.passes.rewrites.rewriter import Rewriter
from hilbert.passes.rewrites.spreads import label_sizes

# A larger matrix and its transpose would push each other out of the fastest cache.
_LARGEST_TRANSPOSED = 48


def transpose_once(rewriter: Rewriter, node: Node) -> Node | None:
    # Σⱼ Aᵢⱼ vⱼ = Σⱼ Aᵀⱼᵢ vⱼ, which adds whole rows
    semiring, inputs, output = node.attr_as(Subscripts)
    for position, (arg, labels) in enumerate(zip(node.args, inputs, strict=True)):
        is_across = arg.rank == 2 and labels[:1] == output[-1:] and labels[1] not in output
        if is_across and len(inputs) > 1 and arg.depth < rewriter.loop_depth and arg.shape[0] is arg.shape[1]:
            is_large = entrywise(rewriter, "<", _LARGEST_TRANSPOSED, arg.shape[0])
            with rewriter.inside(Block()) as small:
                operands = list(zip(node.args, inputs, strict=True))
                turned = rewriter.add("copy", (spread(rewriter, arg, (1, 0), arg.shape),), arg.shape)
                operands[position] = turned, labels[::-1]
                small.results = (contraction(rewriter, semiring, operands, output, label_sizes(node)),)
            return rewriter.report("matrix transposed once", rewriter.either(is_large, Block(results=(node,)), small))
    return None


def watch_once(rewriter: Rewriter, node: Node) -> Node | None:
    # No term of maxᵢ (vᵢ + Aᵢⱼ) is NaN if v and A are below ∞, which is far less to test than every term
    vector, matrix = min(node.args, key=lambda arg: arg.rank), max(node.args, key=lambda arg: arg.rank)
    subscripts = node.attr_as(Subscripts)
    is_step = subscripts.semiring in (MAX_PLUS, ARG_MAX) and (len(node.args), vector.rank, matrix.rank) == (2, 1, 2)
    if not is_step or matrix.depth >= rewriter.loop_depth:
        return None
    may_give_nan = entrywise(rewriter, "∨", _has_nan_or_inf(rewriter, vector), _has_nan_or_inf(rewriter, matrix))
    subscripts = subscripts._replace(semiring=subscripts.semiring._replace(is_nan_free=True))
    with rewriter.inside(Block()) as nan_free:
        nan_free.results = (rewriter.add("contract", node.args, node.shape, subscripts),)
    return rewriter.report(
        "matrix tested for NaN once", rewriter.either(may_give_nan, Block(results=(node,)), nan_free)
    )


def _has_nan_or_inf(rewriter: Rewriter, x: Node) -> Node:
    is_unbounded = entrywise(rewriter, "¬", entrywise(rewriter, "<", x, math.inf))
    return total(rewriter, SUM, is_unbounded)
