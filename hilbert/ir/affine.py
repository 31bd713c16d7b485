"""Whole numbers as sums such as 2·i − n + 1, in which equal quantities look equal however they were written."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from hilbert.ir.nodes import Node


class Position(NamedTuple):
    """Stands for any one place along an axis of the tensor in hand."""

    axis: int
    size: Node


Unknown: TypeAlias = Node | Position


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
        """Gives the sum with some of its unknowns replaced, all at once."""
        kept = Affine(self.constant, {unknown: k for unknown, k in self.terms.items() if unknown not in values})
        return sum((values[unknown] * k for unknown, k in self.terms.items() if unknown in values), kept)


def unknowns(total: Affine) -> list[Node]:
    """Gives the values that a sum depends on."""
    return [unknown for unknown in total.terms if isinstance(unknown, Node)]


def quotient(node: Node) -> tuple[Node, int] | None:
    """Gives x and c, if the node is floor(x / c) for a whole constant c above 0."""
    if node.op != "floor" or node.args[0].op != "/":
        return None
    dividend, divisor = node.args[0].args
    is_plain = divisor.op == "constant" and 0 < divisor.number <= 2**44 and divisor.number.is_integer()
    return (dividend, int(divisor.number)) if is_plain else None
