"""Builds the derivatives of contractions, as formulas over spread operands, so that the rewrites still apply."""

from __future__ import annotations

import math
from collections.abc import Container, Sequence

from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction.subscripts import (
    ARG_MAX,
    SUM,
    Labels,
    Semiring,
    Shapes,
    Subscripts,
    contraction,
    in_steps,
    steps,
)
from hilbert.ir.primitives.layout import counting, or_zeros
from hilbert.ir.primitives.rules import FLAT, Differential, Differentials, Multilinear, Slopes, Step

# This stands in for every size when the contraction order is chosen.
_LONG = 100
# Past this, the rounding of a log-sum-exp would cost its weights half their digits. A NaN then asks for careful mode.
_LARGEST_LEVEL = 2.0**26


def choose(node: Node, _: Container[int]) -> Slopes | Multilinear | Differential:
    subscripts = node.attr_as(Subscripts)
    if subscripts.semiring.plus == "argmax":
        return FLAT
    if subscripts.semiring == SUM or not subscripts.reduced:
        return Multilinear()
    if len(steps(subscripts, _long_shapes(subscripts))) > 1:
        return Differential(_in_parts)
    if subscripts.semiring.plus == "logsum":
        return Differential(_log_sum)
    return Differential(_maximum if len(subscripts.reduced) == 1 else _in_parts)


class _Terms:
    """Lays out a contraction's terms as a tensor, with the axes of the result and then the reduced ones."""

    def __init__(self, step: Step) -> None:
        self.builder, self._args, self.subscripts = step.builder, step.args, step.node.attr_as(Subscripts)
        self.labels = self.subscripts.output + self.subscripts.reduced
        self.sizes = self.subscripts.sizes(arg.shape for arg in step.args)

    def laid(self, node: Node, labels: Labels) -> Node:
        return contraction(self.builder, SUM, [(node, labels)], self.labels, self.sizes)

    def of(self, operands: Sequence[Node]) -> Node:
        return self.builder.joined(self.subscripts.semiring.times, map(self.laid, operands, self.subscripts.inputs))

    def differentials(self, d: Differentials) -> list[Node]:
        """Lists what each operand that varies contributes to the differential of the terms."""
        if self.subscripts.semiring.times == "+":
            return [self.laid(dx, labels) for k, labels in enumerate(self.subscripts.inputs) if (dx := d.get(k))]
        return [self.of([*self._args[:k], d[k], *self._args[k + 1 :]]) for k in sorted(d)]

    def reduced(self, semiring: Semiring, terms: Node) -> Node:
        return contraction(self.builder, semiring, [(terms, self.labels)], self.subscripts.output, self.sizes)

    def total(self, shares: Sequence[Node]) -> Node:
        return self.builder.joined("plus", (self.reduced(SUM, share) for share in shares))


def _log_sum(step: Step, d: Differentials) -> Node:
    # The rule is d ln Σ exp(x) = Σ exp(x − y) dx, and nothing passes where every term is −∞.
    terms, op = _Terms(step), step.builder.apply
    has_terms = op("≠", step.result, -math.inf)
    level = op("select", has_terms, step.result, 0)
    if step.builder.options.is_careful:
        # A large y is rounded, so the shares are made to add up to 1.
        weights = op("wideShare", terms.of(step.args), terms.laid(level, terms.subscripts.output))
        total = op("/", terms.total([op("·", weights, dx) for dx in terms.differentials(d)]), terms.total([weights]))
    else:
        level = op("select", op("<", op("abs", level), _LARGEST_LEVEL), level, math.nan)
        weights = op("share", terms.of(step.args), terms.laid(level, terms.subscripts.output))
        total = terms.total([op("·", weights, dx) for dx in terms.differentials(d)])
    return op("select", has_terms, total, 0)


def _maximum(step: Step, d: Differentials) -> Node:
    # The differential of a maximum is dx at the first position that attains it.
    terms, builder = _Terms(step), step.builder
    output, count = terms.subscripts.output, terms.sizes[terms.labels[-1]]
    some = builder.block_of(lambda: [terms.reduced(ARG_MAX, terms.of(step.args))])
    (first,) = or_zeros(builder, builder.apply("<", 0, count), some)
    positions = terms.laid(counting(builder, count), terms.labels[-1:])
    is_first = builder.apply("=", positions, terms.laid(first, output))
    return terms.total([builder.apply("select", is_first, dx, 0) for dx in terms.differentials(d)])


def _long_shapes(subscripts: Subscripts) -> Shapes:
    return tuple((_LONG,) * len(labels) for labels in subscripts.inputs)


def _in_parts(step: Step, d: Differentials) -> Node:
    """Contracts x + dx in simpler steps. Any formula that computes the result from these has the result's derivative.

    A chain of operands then takes far fewer terms than all at once, and a maximum is over one label at a time.
    """
    builder, terms = step.builder, _Terms(step)
    whole, nudged = terms.subscripts, [builder.apply("+", x, d[k]) if k in d else x for k, x in enumerate(step.args)]

    def one_pass(part: Subscripts, *operands: Node) -> Node:
        labelled = list(zip(operands, part.inputs, strict=True))
        if part == whole:
            labelled = [(terms.of(operands), terms.labels)]
            labelled = [(contraction(builder, part.semiring, labelled, fewer := terms.labels[:-1], terms.sizes), fewer)]
        return contraction(builder, part.semiring, labelled, part.output, terms.sizes)

    return in_steps(whole, _long_shapes(whole), nudged, one_pass)
