"""Prepares a matrix once, where a loop uses it on every turn: its transpose, or its exponentials."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction import contraction, total
from hilbert.ir.primitives.contraction.subscripts import LOG_SUM, MAX_PLUS, SUM, Subscripts, label_sizes
from hilbert.ir.primitives.layout import spread
from hilbert.passes.rewrites.formulas import Entry, Formulas, Operation, operands_of
from hilbert.passes.rewrites.rewriter import Rewriter

# A smaller sum of scaled terms may have lost some to underflow, and its logarithm would cancel digits of the scale.
_LEAST_SUM = 1e-30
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
            is_small = rewriter.apply("≤", arg.shape[0], _LARGEST_TRANSPOSED)
            return rewriter.if_all("matrix transposed once", [is_small], functools.partial(turned, position), node)
    return None


class _Scaled(NamedTuple):
    """Holds the factors of exp(aᵢ + Aᵢⱼ + bⱼ) = weightsᵢ · matrixᵢⱼ · exp(scaleⱼ). The first two are at most 1."""

    weights: Node
    matrix: Node
    scale: Node


def _scaled(rewriter: Rewriter, terms: Sequence[Entry], i: int, j: int) -> _Scaled | None:
    op = rewriter.apply
    along_i, along_j = ([term.node for term in terms if term.labels == (label,)] for label in (i, j))
    matrices = [term for term in terms if term.labels in ((i, j), (j, i))]
    if not along_i or len(matrices) != 1 or len(along_i) + len(along_j) + 1 != len(terms):
        return None
    (matrix, labels), a = matrices[0], rewriter.joined("+", along_i)
    if not rewriter.loop_depth or rewriter.varies(matrix):
        return None
    if labels == (j, i):
        matrix = spread(rewriter, matrix, (1, 0), matrix.shape[::-1])
    sizes = dict(enumerate(matrix.shape))
    top = total(rewriter, MAX_PLUS, a)
    peaks = contraction(rewriter, MAX_PLUS, [(matrix, (0, 1))], (1,), sizes)
    shares = op("exp", op("−", matrix, spread(rewriter, peaks, (1,), matrix.shape)))
    scale = rewriter.joined("+", [op("+", top, peaks), *along_j])
    # Later rules do not read a copy as a formula, so they leave it whole.
    return _Scaled(op("exp", op("−", a, top)), rewriter.add("copy", (shares,), shares.shape), scale)


def log_sum_as_product(rewriter: Rewriter, node: Node) -> Node | None:
    # ln Σᵢ exp(aᵢ + Aᵢⱼ) = ln Σᵢ exp(aᵢ) exp(Aᵢⱼ), with both scaled
    subscripts, op = node.attr_as(Subscripts), rewriter.apply
    if subscripts.semiring != LOG_SUM or len(subscripts.reduced) != 1 or len(subscripts.output) != 1:
        return None
    terms = list(map(Entry, node.args, subscripts.inputs))
    if not (scaled := _scaled(rewriter, terms, *subscripts.reduced, *subscripts.output)):
        return None
    operands = [(scaled.weights, (0,)), (scaled.matrix, (0, 1))]
    sums = contraction(rewriter, SUM, operands, (1,), dict(enumerate(scaled.matrix.shape)))
    is_safe = op("≤", _LEAST_SUM, sums)
    return rewriter.if_all("exponentials taken once", [is_safe], lambda: op("+", scaled.scale, op("ln", sums)), node)


def shares_as_product(rewriter: Rewriter, node: Node) -> Node | None:
    # exp(aᵢ + Aᵢⱼ − yⱼ) = exp(aᵢ) exp(Aᵢⱼ) exp(−yⱼ), with each factor scaled to stay in range.
    if node.op != "share" or node.rank != 2:
        return None
    formula, op = Formulas(rewriter, dict(enumerate(node.shape))).read(node, (0, 1)), rewriter.apply
    if not isinstance(formula, Operation) or not isinstance(level := formula.args[1], Entry) or level.labels != (0,):
        return None
    terms = operands_of(formula.args[0], "+")
    entries = [term for term in terms if isinstance(term, Entry)]
    if entries != terms or not (scaled := _scaled(rewriter, entries, 1, 0)):
        return None
    reciprocals = op("exp", op("−", scaled.scale, level.node))

    def safe() -> Node:
        turned = rewriter.add("copy", (spread(rewriter, scaled.matrix, (1, 0), node.shape),), node.shape)
        shares = op("·", spread(rewriter, scaled.weights, (1,), node.shape), turned)
        return op("·", shares, spread(rewriter, reciprocals, (0,), node.shape))

    return rewriter.if_all("exponentials taken once", [op("≤", reciprocals, 1 / _LEAST_SUM)], safe, node)
