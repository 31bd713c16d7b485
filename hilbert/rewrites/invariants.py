"""Rules that prepare, once, a matrix that a loop uses on every turn."""

from __future__ import annotations

import math

from hilbert.ir import Block, Node
from hilbert.primitives import entrywise
from hilbert.primitives.contraction import contraction
from hilbert.primitives.contraction.subscripts import MAX_PLUS, SUM, TAME_MAX_PLUS
from hilbert.primitives.layout import spread
from hilbert.rewrites.rewriter import Rewriter
from hilbert.rewrites.spreads import label_sizes


def transpose_once(rewriter: Rewriter, node: Node) -> Node | None:
    # Σⱼ Aᵢⱼ vⱼ = Σⱼ Aᵀⱼᵢ vⱼ, which adds whole rows. Worth it when a loop uses the same A again and again.
    semiring, inputs, output = node.attr
    for position, (arg, labels) in enumerate(zip(node.args, inputs, strict=True)):
        is_across = arg.rank == 2 and labels[:1] == output[-1:] and labels[1] not in output
        if is_across and len(inputs) > 1 and arg.depth < rewriter.loop_depth and arg.shape[0] is arg.shape[1]:
            turned = rewriter.add("copy", (spread(rewriter, arg, (1, 0), arg.shape),), arg.shape)
            operands = list(zip(node.args, inputs, strict=True))
            operands[position] = turned, labels[::-1]
            return rewriter.report(
                "matrix transposed once", contraction(rewriter, semiring, operands, output, label_sizes(node))
            )
    return None


def watch_once(rewriter: Rewriter, node: Node) -> Node | None:
    # No term of maxᵢ (vᵢ + Aᵢⱼ) is NaN if v and A are below ∞, which is far less to test than every term
    vector, matrix = min(node.args, key=lambda arg: arg.rank), max(node.args, key=lambda arg: arg.rank)
    is_step = (node.attr.semiring, len(node.args), vector.rank, matrix.rank) == (MAX_PLUS, 2, 1, 2)
    if not is_step or matrix.depth >= rewriter.loop_depth:
        return None
    is_wild = entrywise(rewriter, "∨", _has_wild(rewriter, vector), _has_wild(rewriter, matrix))
    with rewriter.inside(Block()) as tame:
        tame.results = (rewriter.add("contract", node.args, node.shape, node.attr._replace(semiring=TAME_MAX_PLUS)),)
    result = rewriter.variable(node.shape)
    # The original node has no other user, so the schedule moves it into its arm.
    rewriter.append(Node("branch", (is_wild,), blocks=(Block(results=(node,)), tame), outputs=(result,)))
    return rewriter.report("matrix tested for NaN once", result)


def _has_wild(rewriter: Rewriter, x: Node) -> Node:
    wild = entrywise(rewriter, "¬", entrywise(rewriter, "<", x, math.inf))
    return contraction(rewriter, SUM, [(wild, tuple(range(x.rank)))], (), dict(enumerate(x.shape)))
