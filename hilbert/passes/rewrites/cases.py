"""Splits a formula by how its comparisons come out.

Two numbers are below, equal, above, or unordered because one is NaN. Trying all four and simplifying treats every
spelling alike: `1 − mask`, `¬`, `∨`, `select`, `ln(mask)`, and `(a < b) + (a = b) / 2`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from hilbert.ir.operations import Op
from hilbert.ir.primitives import ENTRYWISE
from hilbert.passes.rewrites.formulas import Formula, Formulas, Operation, number, operation, parts

_COMPARISONS = ("<", "≤", "=", "≠")
_CHOICES = ("min", "max")
T = TypeVar("T")
# These are the signs of item − query.
BELOW, EQUAL, ABOVE = -1.0, 0.0, 1.0


class Pair(NamedTuple):
    """Holds the two sides of a comparison. The item depends on the label being reduced, and the query does not."""

    item: Formula
    query: Formula


class Relation(NamedTuple):
    pair: Pair
    signs: frozenset[float]


class Case(NamedTuple):
    """Where all the relations and gates hold, the formula equals `value`. A gate concerns one side of a pair alone."""

    relations: tuple[Relation, ...]
    gates: tuple[Formula, ...]
    value: Formula


def compared(item: T, query: T, signs: frozenset[float]) -> tuple[Op, T, T]:
    """Gives the comparison, and its two sides, that holds just where item − query has one of the signs."""
    op: Op = "=" if signs == {EQUAL} else "≤" if EQUAL in signs else "<"
    return (op, query, item) if ABOVE in signs else (op, item, query)


def _sides(formula: Formula) -> tuple[Formula, Formula] | None:
    """Gives the two sides of a comparison, reading u − v < 0 as u < v."""
    if not isinstance(formula, Operation) or formula.op not in _COMPARISONS + _CHOICES:
        return None
    for difference, zero in (formula.args, formula.args[::-1]) if formula.op in _COMPARISONS else ():
        if number(zero) == 0 and isinstance(difference, Operation) and difference.op == "−":
            return difference.args[0], difference.args[1]
    return formula.args[0], formula.args[1]


def pairs_along(formula: Formula, label: int) -> list[Pair]:
    found = (
        Pair(item, query)
        for sides in map(_sides, parts(formula))
        if sides
        for item, query in (sides, sides[::-1])
        if label in item.labels and label not in query.labels
    )
    return list(dict.fromkeys(found))


def given(formulas: Formulas, formula: Formula, pair: Pair, sign: float) -> Formula:
    """Simplifies the formula for the case that item − query has this sign, or is NaN."""

    def outcome(comparison: Operation) -> Formula | None:
        sides = _sides(comparison)
        if sides not in (pair, pair[::-1]):
            return None
        if comparison.op in _CHOICES:
            takes_item = (sign == ABOVE) == (comparison.op == "max")
            return formulas.constant(sign) if math.isnan(sign) else pair.item if takes_item else pair.query
        difference: Formula = formulas.constant(sign if sides == pair else -sign)
        if sides == comparison.args:
            return formulas.constant(ENTRYWISE[comparison.op].fold(number(difference) or 0.0, 0))
        if sign == EQUAL:
            difference = operation("−", pair.query, pair.query)  # This is NaN if both are infinite.
        args = [arg if number(arg) == 0 else difference for arg in comparison.args]
        return formulas.assuming(operation(comparison.op, *args), lambda _: None)

    return formulas.assuming(formula, outcome)


def split(formulas: Formulas, formula: Formula, pairs: Sequence[Pair]) -> Iterator[Case]:
    """Gives cases that do not overlap, and that together cover every position."""
    if not pairs:
        yield Case((), (), formula)
        return
    pair, rest = pairs[0], functools.partial(split, formulas, pairs=pairs[1:])
    below, equal, above, unordered = (given(formulas, formula, pair, sign) for sign in (BELOW, EQUAL, ABOVE, math.nan))
    if below == equal == above == unordered:
        yield from rest(below)
        return
    if below == equal:
        regions = [({BELOW, EQUAL}, below), ({ABOVE}, above)]
    elif equal == above:
        regions = [({BELOW}, below), ({EQUAL, ABOVE}, above)]
    else:
        regions = [({BELOW}, below), ({EQUAL}, equal), ({ABOVE}, above)]
    for signs, value in regions:
        relation = Relation(pair, frozenset(signs))
        yield from (case._replace(relations=(relation, *case.relations)) for case in rest(value))
    no_item, no_query = (operation("isMissing", side) for side in pair)
    for gates in ((no_query,), (operation("¬", no_query), no_item)):
        yield from (case._replace(gates=gates + case.gates) for case in rest(unordered))
