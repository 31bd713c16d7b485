"""Rewrites the maximum of a long product as a chain of smaller maxima."""

from __future__ import annotations

import math

from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction import total
from hilbert.ir.primitives.contraction.subscripts import MAX, SUM, Subscripts, label_sizes
from hilbert.ir.primitives.layout import product
from hilbert.passes.rewrites.rewriter import Rewriter


def maximize_in_steps(rewriter: Rewriter, node: Node) -> Node | None:
    # maxⱼₖ AᵢⱼBⱼₖCₖₗ = maxₖ (maxⱼ AᵢⱼBⱼₖ) Cₖₗ, if no entry is negative.
    subscripts, op = node.attr_as(Subscripts), rewriter.apply
    stepwise = subscripts._replace(semiring=MAX._replace(is_nonnegative=True))
    if subscripts.semiring != MAX or stepwise.is_one_pass or len(subscripts.reduced) < 2:
        return None
    is_unfit = op("=", product(rewriter, tuple(label_sizes(node).values())), 0)
    for x in dict.fromkeys(node.args):
        misfits = op("¬", op("∧", op("≤", 0, x), op("<", x, math.inf)))
        is_unfit = op("∨", is_unfit, total(rewriter, SUM, misfits))
    chosen = rewriter.either(is_unfit, lambda: node, lambda: rewriter.add("contract", node.args, node.shape, stepwise))
    return rewriter.report("maximum in steps, if no entry is negative", chosen)
