"""Splits a formula by how its comparisons come out.

Two numbers are below, equal, above, or unordered because one is NaN. Trying all four and simplifying treats every
spelling alike: `1 − mask`, `¬`, `∨`, `select`, `ln(mask)`, and `(a < b) + (a = b) / 2`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hilbert.ir.primitives import ENTRYWISE
from hilbert.ir.primitives.contraction.subscripts import EMPTY, Subscripts, distinct
from hilbert.passes.rewrites.expanding import Product
from hilbert.passes.rewrites.formulas import Entry, Formula, Formulas, Operation, is_range, number, operation, parts

_COMPARISONS = ("<", "≤", "=", "≠")
_CHOICES = ("min", "max")
_MOST_PAIRS, MOST_ORDERS = 5, 2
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


class Split(NamedTuple):
    """Holds the cases in which a term counts, as it is reduced along a label. Only queries have the `partners`."""

    formulas: Formulas
    label: int
    partners: set[int]
    cases: list[Case]

    def is_mixed(self, formula: Formula) -> bool:
        return self.label in formula.labels and not self.partners.isdisjoint(formula.labels)

    def sides(self, product: Product) -> tuple[Product, Product]:
        """Gives the part of a product that depends on the label, and the part that does not."""
        inner, outer = product.parted(lambda labels: self.label in labels)
        return inner, outer._replace(gates=tuple(dict.fromkeys(outer.gates)))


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

    # In a loop, a one-hot reads or writes one row, and never looks at the others.
    return formulas.assuming(formula, outcome, is_read=is_range(pair.item) and formulas.rewriter.loop_depth > 0)


def _cases(formulas: Formulas, formula: Formula, pairs: Sequence[Pair]) -> Iterator[Case]:
    """Gives cases that do not overlap, and that together cover every position."""
    if not pairs:
        yield Case((), (), formula)
        return
    pair, rest = pairs[0], functools.partial(_cases, formulas, pairs=pairs[1:])
    below, equal, above, unordered = (given(formulas, formula, pair, sign) for sign in (BELOW, EQUAL, ABOVE, math.nan))
    if below == equal == above == unordered:
        yield from rest(below)
        return
    regions = [({BELOW}, below), ({EQUAL}, equal), ({ABOVE}, above)]
    if below == equal:
        regions[:2] = [({BELOW, EQUAL}, below)]
    elif equal == above:
        regions[1:] = [({EQUAL, ABOVE}, above)]
    for signs, value in regions:
        relation = Relation(pair, frozenset(signs))
        yield from (case._replace(relations=(relation, *case.relations)) for case in rest(value))
    no_item, no_query = (operation("isMissing", side) for side in pair)
    for gates in ((no_query,), (operation("¬", no_query), no_item)):
        yield from (case._replace(gates=gates + case.gates) for case in rest(unordered))


def splits(formulas: Formulas, term: Formula, subscripts: Subscripts) -> Iterator[Split]:
    """Gives each way to split a contraction's term into cases that can all be swept. The cheapest come first."""
    empty = EMPTY.get(subscripts.semiring.plus, -math.inf)
    for label, pairs in _choices(term, subscripts):
        if len(pairs) <= _MOST_PAIRS:
            cases = [case for case in _cases(formulas, term, pairs) if number(case.value) != empty]
            queries, items = (set(distinct(pair[side].labels for pair in pairs)) for side in (1, 0))
            orders = [sum(relation.signs != {EQUAL} for relation in case.relations) for case in cases]
            # A one-hot is worth splitting only if its own row is all that counts.
            is_one_row = not any(orders) and all(case.relations for case in cases)
            if is_one_row or (queries and max(orders) <= MOST_ORDERS):
                yield Split(formulas, label, queries - items, cases)


def _choices(term: Formula, subscripts: Subscripts) -> Iterator[tuple[int, list[Pair]]]:
    """Gives each label that could be reduced, with the comparisons to take together. The cheapest come first."""
    choices: list[tuple[tuple[float, int, bool], int, list[Pair]]] = []
    along = {label: pairs for label in subscripts.reduced if (pairs := pairs_along(term, label))}
    compared = distinct(a.labels + b.labels for pairs in along.values() for a, b in pairs if b.labels)
    for label, pairs in along.items():
        one_hots = [[pair] for pair in pairs if is_range(pair.item) and not pair.query.labels]
        # Comparisons are grouped by their partners: the labels that the query has and the item lacks.
        partners: dict[frozenset[int], list[Pair]] = {}
        for pair in pairs:
            if beyond := frozenset(pair.query.labels) - set(pair.item.labels):
                partners.setdefault(beyond, []).append(pair)
        groups = list(partners.values())
        if len(groups) > 1 and set(subscripts.output).issuperset(distinct(partners)):
            # The result has an entry for every combination of partners, so each combination can be a query.
            groups.insert(0, [pair for group in groups for pair in group])
        # The fewer labels that share a tensor with this one, the smaller the table to sum.
        riders = distinct(part.labels for part in parts(term) if isinstance(part, Entry) and label in part.labels)
        # Reading a row along a label that no comparison has would only multiply the compared labels out.
        is_beside = bool(compared) and label not in compared
        choices += [((math.inf if is_beside else 0, 0, False), label, group) for group in one_hots]
        choices += [((len(partners), len(riders), is_range(groups[0][0].query)), label, group) for group in groups]
    return ((label, pairs) for _, label, pairs in sorted(choices, key=lambda choice: choice[0]))
