"""Reads the whole numbers of a program as sums."""

from __future__ import annotations

from hilbert.analysis.counting import WholeNumbers
from hilbert.ir.affine import Affine
from hilbert.ir.nodes import Node


class Sums:
    """`note` is shown the nodes in order, so that no chain of them is ever followed by recursion."""

    def __init__(self, whole: WholeNumbers) -> None:
        self.whole = whole
        self.known: dict[Node, Affine] = {}

    def of(self, value: Node) -> Affine:
        """For a whole value."""
        if value.op == "constant":
            return Affine(int(value.number))
        if value.op == "range":
            return Affine(0, {0: 1})
        if value.op == "spread":
            return self.of(value.args[0]).given({k: Affine(0, {axis: 1}) for k, axis in enumerate(value.axes)})
        return self.known.get(value) or Affine(0, {value: 1})

    def note(self, node: Node) -> None:
        if node.op in ("+", "−", "·") and node in self.whole:
            a, b = map(self.of, node.args)
            if node.op == "·":
                self.known[node] = a * b.constant if a.terms else b * a.constant
            else:
                self.known[node] = a + b if node.op == "+" else a - b
