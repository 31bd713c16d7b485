"""Carries a change through a sum of products. Its transpose is another, so both modes come here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node, Shape
from hilbert.ir.primitives.contraction import contraction
from hilbert.ir.primitives.contraction.subscripts import SUM, Labels, Subscripts, distinct
from hilbert.ir.primitives.layout import counting, spread
from hilbert.ir.primitives.rules import Step, is_mask
from hilbert.passes.derivatives.changes import Change, both, cleaned, scaled, summed


class _Product(NamedTuple):
    builder: Builder
    sizes: Mapping[int, Node]

    def _summed(self, operands: Sequence[tuple[Node, Labels]], output: Labels) -> Node:
        """Builds a sum of products, and spreads it along the labels of the output that no operand has."""
        kept = tuple(label for label in output if any(label in labels for _, labels in operands))
        node = contraction(self.builder, SUM, operands, kept, self.sizes)
        return spread(self.builder, node, list(map(output.index, kept)), tuple(self.sizes[k] for k in output))

    def _any(self, present: Node, labels: Labels, output: Labels) -> Node:
        """Gives the mask that holds where some entry is present along the summed labels, as a scalar if it can."""
        if present.op == "spread":
            present, labels = present.args[0], tuple(labels[axis] for axis in present.axes)
        if not present.rank:
            return present
        return self._summed([(present, labels)], output if set(labels) & set(output) else ())

    def of(self, change: Change, labels: Labels, others: Sequence[tuple[Node, Labels]], output: Labels) -> Change:
        for position, (mask, its) in enumerate(others):
            if is_mask(mask) and (its, labels) == (distinct([its]), distinct([labels])) and set(labels) <= set(its):
                # A comparison's 0 drops a term, whatever the change holds there.
                masked = scaled(self.builder, self._laid(change, list(map(its.index, labels)), mask.shape), mask)
                return self.of(masked, its, [*others[:position], *others[position + 1 :]], output)
        builder, present = self.builder, self._any(change.present, labels, output)
        reduced = [label for label in distinct([labels, *(its for _, its in others)]) if label not in output]
        for label in reduced if builder.options.is_careful else ():
            # A sum with no terms does not change.
            present = both(builder, present, builder.apply("<", 0, self.sizes[label]))
        if change.present.rank and not set(labels).isdisjoint(reduced):
            others = [(self._where_met(*other, change.present, labels, output), other[1]) for other in others]
            change = Change(cleaned(builder, change), change.present)
        node = self._summed([(change.node, labels), *others], output)
        return Change(node, present, change.is_clean and not others)

    def _laid(self, change: Change, axes: Sequence[int], shape: Shape) -> Change:
        present = spread(self.builder, change.present, axes, shape) if change.present.rank else change.present
        return Change(spread(self.builder, change.node, axes, shape), present, change.is_clean)

    def _where_met(self, other: Node, its: Labels, present: Node, labels: Labels, output: Labels) -> Node:
        """Zeroes the entries of another factor that meet only absent entries, since they may be NaN."""
        if is_mask(other) or set(output).issuperset(set(its) & set(labels)):
            return other
        unique = distinct([its])
        met = self._any(present, labels, unique)
        if len(unique) < len(its) and met.rank:
            met = spread(self.builder, met, list(map(its.index, unique)), other.shape)
        return self.builder.apply("select", met, other, 0) if met.rank else other

    def on_diagonal(self, change: Change, labels: Labels) -> Change:
        """Puts a change on the diagonal of a larger tensor, which is the transpose of taking that diagonal."""
        builder, axes = self.builder, [labels.index(label) for label in distinct([labels])]
        shape = tuple(self.sizes[label] for label in labels)
        change = self._laid(change, axes, shape)
        for axis, label in enumerate(labels):
            if axis not in axes:
                positions = counting(builder, shape[axis])
                sides = (spread(builder, positions, [each], shape) for each in (axis, labels.index(label)))
                change = scaled(builder, change, builder.apply("=", *sides))
        return change


def _read(step: Step) -> tuple[_Product, tuple[Labels, ...], Labels]:
    if step.node.op == "spread":
        inputs: tuple[Labels, ...] = (step.node.axes,)
        output = tuple(range(step.result.rank))
    else:
        _, inputs, output = step.node.attr_as(Subscripts)
    sizes = [size for each in (*step.args, step.result) for size in each.shape]
    return _Product(step.builder, dict(zip(sum(inputs, ()) + output, sizes, strict=True))), inputs, output


def _others(step: Step, inputs: Sequence[Labels], position: int) -> list[tuple[Node, Labels]]:
    return [pair for k, pair in enumerate(zip(step.args, inputs, strict=True)) if k != position]


def forward(step: Step, changes: Mapping[int, Change]) -> Change:
    product, inputs, output = _read(step)
    terms = (product.of(change, inputs[k], _others(step, inputs, k), output) for k, change in changes.items())
    return summed(step.builder, terms)


def backward(step: Step, position: int, change: Change) -> Change:
    product, inputs, output = _read(step)
    labels = distinct([inputs[position]])
    change = product.of(change, output, _others(step, inputs, position), labels)
    return change if labels == inputs[position] else product.on_diagonal(change, inputs[position])


def total(builder: Builder, change: Change) -> Change:
    """Sums all the entries of a change."""
    return _Product(builder, dict(enumerate(change.node.shape))).of(change, tuple(range(change.node.rank)), (), ())
