"""Reads a tensor as a formula for one entry, such as [tⱼ ≥ tᵢ] · wⱼ.

This is the normal form that rules match. Transposes, spreads, outer products and helper definitions all vanish in it.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from hilbert.errors import IndeterminateError
from hilbert.ir.nodes import Node
from hilbert.ir.operations import Op
from hilbert.ir.primitives import ENTRYWISE, gives_truth
from hilbert.ir.primitives.contraction import contraction, total
from hilbert.ir.primitives.contraction.subscripts import SUM, Labels, Semiring, Subscripts, distinct, label_sizes
from hilbert.ir.primitives.layout import spread
from hilbert.passes.rewrites.rewriter import Rewriter, Rule

# A formula is a tree, in which a shared node is written out more than once, so its size needs a limit.
# The terms of derivatives need the longer one.
_USUAL_BUDGET, _LONG_BUDGET = 64, 1024


class Entry(NamedTuple):
    node: Node
    labels: Labels


class Operation(NamedTuple):
    op: Op
    args: tuple[Formula, ...]
    labels: Labels


Formula: TypeAlias = Entry | Operation


def operation(op: Op, *args: Formula) -> Operation:
    return Operation(op, args, distinct(arg.labels for arg in args))


def parts(formula: Formula) -> Iterator[Formula]:
    yield formula
    if isinstance(formula, Operation):
        for arg in formula.args:
            yield from parts(arg)


def operands_of(formula: Formula, op: Op) -> list[Formula]:
    """Gives the terms of a sum, or the factors of a product, however it is bracketed."""
    if isinstance(formula, Operation) and formula.op == op:
        return [each for arg in formula.args for each in operands_of(arg, op)]
    return [formula]


def number(formula: Formula) -> float | None:
    return formula.node.number if isinstance(formula, Entry) and formula.node.op == "constant" else None


def is_range(formula: Formula) -> bool:
    return isinstance(formula, Entry) and formula.node.op == "range"


class Formulas:
    """Reads nodes as formulas and builds formulas as nodes, over one set of labelled sizes."""

    def __init__(self, rewriter: Rewriter, sizes: Mapping[int, Node], budget: int = _USUAL_BUDGET) -> None:
        self.rewriter, self.sizes = rewriter, sizes
        self._budget = budget

    def constant(self, value: float) -> Entry:
        return Entry(self.rewriter.constant(value), ())

    def apply(self, op: Op, *args: Formula | float) -> Operation:
        return operation(op, *(arg if isinstance(arg, tuple) else self.constant(arg) for arg in args))

    def joined(self, op: Op, parts: Sequence[Formula], otherwise: float = 0) -> Formula:
        """Joins formulas in a balanced tree, since they are walked on Python's stack."""
        if not (half := len(parts) // 2):
            return parts[0] if parts else self.constant(otherwise)
        return operation(op, self.joined(op, parts[:half]), self.joined(op, parts[half:]))

    def where(self, gates: Sequence[Formula], value: Formula, otherwise: float) -> Formula:
        return self.apply("select", self.joined("∧", gates), value, otherwise) if gates else value

    def read(self, node: Node, labels: Labels) -> Formula:
        if node.op == "spread":
            return self.read(node.args[0], tuple(labels[axis] for axis in node.axes))
        if node not in self.rewriter.patterned or self._budget == 0:
            return Entry(node, labels)
        self._budget -= 1
        return operation(node.op, *(self.read(arg, labels if arg.rank else ()) for arg in node.args))

    def build(self, formula: Formula, labels: Labels) -> Node:
        """Builds the formula as a node whose axes are these labels."""
        if isinstance(formula, Operation):
            own = tuple(label for label in labels if label in formula.labels)
            args = (self.build(arg, own if arg.labels else ()) for arg in formula.args)
            formula = Entry(self.rewriter.apply(formula.op, *args), own)
        shape = tuple(self.sizes[label] for label in labels)
        return spread(self.rewriter, formula.node, [labels.index(label) for label in formula.labels], shape)

    def entry(self, formula: Formula) -> Entry:
        return Entry(self.build(formula, formula.labels), formula.labels)

    def reduced(self, semiring: Semiring, term: Formula, labels: Labels, output: Labels) -> Entry:
        operand = self.build(term, labels), labels
        return Entry(contraction(self.rewriter, semiring, [operand], output, self.sizes), output)

    def at(self, formula: Formula, indices: Mapping[int, Entry]) -> Formula:
        """Fixes some labels at indices that have been checked."""
        if not (fixed := tuple(label for label in indices if label in formula.labels)):
            return formula
        if isinstance(formula, Operation):
            return operation(formula.op, *(self.at(arg, indices) for arg in formula.args))
        rest = tuple(label for label in formula.labels if label not in indices)
        labels = distinct([*(indices[label].labels for label in fixed), rest])
        args = (self.build(formula, fixed + rest), *(indices[label].node for label in fixed))
        return Entry(self.rewriter.add("read", args, tuple(self.sizes[label] for label in labels)), labels)

    def assuming(
        self, formula: Formula, outcome: Callable[[Operation], Formula | None], is_read: bool = False
    ) -> Formula:
        """Replaces the comparisons that `outcome` settles, and simplifies what their values decide."""
        if isinstance(formula, Entry):
            return formula
        if (settled := outcome(formula)) is not None:
            return settled
        args = [self.assuming(arg, outcome, is_read) for arg in formula.args]
        numbers = [value for arg in args if (value := number(arg)) is not None]
        if len(numbers) == len(args):
            return self.constant(ENTRYWISE[formula.op].fold(*numbers))
        for position, (old, new) in enumerate(zip(formula.args, args, strict=True)):
            value = number(new) if old != new else None
            if value is not None and (decided := self._decided(formula.op, position, value, args, is_read)):
                return decided
        return operation(formula.op, *args)

    def _absorbs(self, op: Op, value: float, other: Formula) -> bool:
        """Says whether `value op other` may be taken for the value. Where it is NaN, the call starts again."""
        if is_truth(other) or self.rewriter.options.is_careful:
            return is_truth(other) and op != "/"
        tensors = (part for part in parts(other) if isinstance(part, Entry))
        if isinstance(other, Operation) and all(len(tensor.labels) < len(other.labels) for tensor in tensors):
            # It spans more labels than any of its tensors, so its operands are tested, each as it enters.
            last = other.op if (other.op, value) in (("/", 0), ("−", -math.inf)) else op
            return all(self._absorbs(last if arg is other.args[-1] else op, value, arg) for arg in other.args)
        lost = total(self.rewriter, SUM, self.entry(self.apply(op, value, other)).node)
        self.rewriter.check(self.rewriter.apply("=", lost, lost), [], IndeterminateError, "a term is NaN")
        return True

    def _decided(self, op: Op, position: int, value: float, args: list[Formula], is_read: bool) -> Formula | None:
        """Simplifies an operation on a comparison's known value. A 0 in a product, or ln 0 in a sum, drops the term."""
        other, holds = args[len(args) - 1 - position], abs(value) > 0
        if math.isnan(value):
            return None
        if op == "select":
            return args[1 if holds else 2] if position == 0 else None
        if op in ("∧", "∨"):
            truth = other if is_truth(other) else self.apply("∧", other, 1)
            return self.constant(holds) if holds == (op == "∨") else truth
        if (op, value) in (("·", 0), ("+", -math.inf)) or (op, position, value) in (("/", 0, 0), ("−", 0, -math.inf)):
            return self.constant(value) if is_read or self._absorbs(op, value, other) else None
        if op in ("share", "wideShare") and (position, value) == (0, -math.inf):
            return self.constant(0)
        if (op, value) in (("·", 1), ("+", 0), ("plus", 0)) or (op, position, value) == ("−", 1, 0):
            return other
        return None


def is_truth(formula: Formula) -> bool:
    return gives_truth(formula.op if isinstance(formula, Operation) else formula.node.op)


def on_term(*rules: Callable[[Formulas, Formula, Subscripts], Node | None]) -> Rule:
    """Makes one rule of several that match a contraction's term, if that holds spread vectors or a one-hot."""

    def rule(rewriter: Rewriter, node: Node) -> Node | None:
        semiring, inputs, _ = subscripts = node.attr_as(Subscripts)
        if rewriter.patterned.isdisjoint(node.args) or any(len(set(labels)) < len(labels) for labels in inputs):
            return None
        formulas = Formulas(rewriter, label_sizes(node), _LONG_BUDGET if semiring == SUM else _USUAL_BUDGET)
        term = functools.reduce(functools.partial(operation, semiring.times), map(formulas.read, node.args, inputs))
        results = (each(formulas, term, subscripts) for each in rules)
        return next((each for each in results if each and each is not node), None)

    return rule
