"""Rewrites a log-sum-exp through a matrix that a loop uses on every turn, to take its exponentials only once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction import contraction, total
from hilbert.ir.primitives.contraction.subscripts import LOG_SUM, MAX_PLUS, SUM, Subscripts
from hilbert.ir.primitives.layout import spread
from hilbert.passes.rewrites.formulas import Entry, Formulas, Operation, operands_of
from hilbert.passes.rewrites.rewriter import Rewriter

# A smaller sum of scaled terms may have lost some to underflow, and its logarithm would cancel digits of the scale.
_LEAST_SUM = 1e-30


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


def _unless_any(rewriter: Rewriter, is_unsafe: Node, original: Node, better: Callable[[], Node]) -> Node:
    count = total(rewriter, SUM, is_unsafe)
    return rewriter.report("exponentials taken once", rewriter.either(count, lambda: original, better))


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
    return _unless_any(
        rewriter, op("¬", op("≤", _LEAST_SUM, sums)), node, lambda: op("+", scaled.scale, op("ln", sums))
    )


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

    return _unless_any(rewriter, op("¬", op("≤", reciprocals, 1 / _LEAST_SUM)), node, safe)
