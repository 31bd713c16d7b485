"""Whole numbers as sums such as 2·i − n + 1, in which equal quantities look equal however they were written.

A fact is such a sum that is 0 or more.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

from hilbert.ir.nodes import Node

# A scalar, or the position along an axis, by the axis's number.
Unknown: TypeAlias = Node | int
_DEEPEST = 8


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


def implied(
    test: Node,
    holds: bool,
    gap_of: Callable[[Node], Affine | None],
    follows: Callable[[Affine], bool],
    depth: int = _DEEPEST,
) -> Iterator[Affine]:
    """The facts that the outcome of a test gives. `gap_of` gives a comparison's right side less its left."""
    if test.op in ("¬", "∧" if holds else "∨") and depth:
        for arg in test.args:
            yield from implied(arg, holds != (test.op == "¬"), gap_of, follows, depth - 1)
    elif test.op in ("<", "≤") and (gap := gap_of(test)):
        gap -= test.op == "<"
        yield gap if holds else gap * -1 - 1
    elif test.op in ("=", "≠") and (gap := gap_of(test)):
        for side in (gap, gap * -1):
            if holds == (test.op == "="):
                yield side
            elif follows(side):
                yield side - 1


def required(test: Node, first: Affine, last: Affine) -> list[Affine] | None:
    """The facts that would prove a test, given its first and last operands."""
    return {
        "<": [last - first - 1],
        "≤": [last - first],
        "=": [last - first, first - last],
        "isIndex": [first, last - first - 1],
        "isSize": [first],
    }.get(test.op)
