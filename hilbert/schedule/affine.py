"""Whole numbers as sums such as 2·i − n + 1, in which equal quantities look equal however they were written."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from hilbert.counting import WholeNumbers
from hilbert.ir import Node

# A scalar, or the position along an axis, by the axis's number.
Unknown: TypeAlias = Node | int


class Affine:
    __slots__ = ("constant", "terms")

    def __init__(self, constant: int = 0, terms: Mapping[Unknown, int] | None = None) -> None:
        self.constant, self.terms = constant, terms or {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Affine) and (self.constant, self.terms) == (other.constant, other.terms)

    def __hash__(self) -> int:
        return hash((self.constant, frozenset(self.terms.items())))

    def __add__(self, other: Affine | int) -> Affine:
        if isinstance(other, int):
            return Affine(self.constant + other, self.terms)
        terms = dict(self.terms)
        for unknown, factor in other.terms.items():
            terms[unknown] = terms.get(unknown, 0) + factor
        return Affine(self.constant + other.constant, {unknown: factor for unknown, factor in terms.items() if factor})

    def __mul__(self, scale: int) -> Affine:
        return Affine(self.constant * scale, {unknown: k * scale for unknown, k in self.terms.items() if scale})

    def __sub__(self, other: Affine | int) -> Affine:
        return self + other * -1

    def given(self, values: Mapping[Unknown, Affine]) -> Affine:
        """With some of the unknowns replaced, all at once."""
        kept = Affine(self.constant, {unknown: k for unknown, k in self.terms.items() if unknown not in values})
        return sum((values[unknown] * k for unknown, k in self.terms.items() if unknown in values), kept)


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
