"""Rewrites work on comparison matrices and one-hots as sorts, reads and row updates."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction import contraction
from hilbert.ir.primitives.contraction.subscripts import (
    EMPTY,
    LOG_SUM,
    MAX,
    MAX_PLUS,
    SUM,
    Labels,
    Semiring,
    Subscripts,
    distinct,
)
from hilbert.ir.primitives.layout import counting, filled, product, stack
from hilbert.passes.rewrites.cases import ABOVE, BELOW, EQUAL, Case, Pair, given, pairs_along, split
from hilbert.passes.rewrites.formulas import (
    Entry,
    Formula,
    Formulas,
    Operation,
    is_range,
    is_truth,
    number,
    operation,
    parts,
)
from hilbert.passes.rewrites.rewriter import Rewriter
from hilbert.passes.rewrites.spreads import read_at, term_of
from hilbert.passes.rewrites.sweeps import MOST_ORDERS, Condition, sweep

_MOST_PAIRS = 5
_MOST_CASES = 64


class _Factors(NamedTuple):
    """Holds a term as inner · outer / divisor, where only the first depends on the label being reduced."""

    inner: Formula | None = None
    outer: Formula | None = None
    divisor: Formula | None = None


def reduce_comparison(rewriter: Rewriter, node: Node) -> Node | None:
    # Σⱼ [vⱼ ≤ uᵢ] wⱼ is a running sum of w in the order of v, read at uᵢ; and likewise for = and the other semirings
    if node.attr_as(Subscripts).semiring.plus not in EMPTY or not (found := term_of(rewriter, node)):
        return None
    (formulas, term), subscripts = found, node.attr_as(Subscripts)
    # The maximum of a single operand can be read as a maximum of sums, as well as one of products.
    is_either = subscripts.semiring == MAX and len(node.args) == 1
    readings = [subscripts, *[subscripts._replace(semiring=MAX_PLUS)] * is_either]
    for label, pairs in _choices(term, subscripts):
        for reading in readings:
            if (result := _Reduction(formulas, reading, label, pairs).of(term)) is not None:
                return result
    return None


def _choices(term: Formula, subscripts: Subscripts) -> Iterator[tuple[int, list[Pair]]]:
    """Gives each label that could be reduced, with the comparisons to take together. The cheapest come first."""
    choices: list[tuple[tuple[float, int, bool], int, list[Pair]]] = []
    every_pair = (pair for label in subscripts.reduced for pair in pairs_along(term, label))
    compared = distinct(pair.item.labels + pair.query.labels for pair in every_pair if pair.query.labels)
    for label in subscripts.reduced:
        pairs = pairs_along(term, label)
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


class _Reduction:
    def __init__(self, formulas: Formulas, subscripts: Subscripts, label: int, pairs: Sequence[Pair]) -> None:
        self._formulas, self._subscripts, self._label, self._pairs = formulas, subscripts, label, pairs
        self._rewriter, self._semiring = formulas.rewriter, subscripts.semiring
        self._items = distinct([[label], *(pair.item.labels for pair in pairs)])
        self._queries = distinct([*(pair.query.labels for pair in pairs), self._items[1:]])

    def of(self, term: Formula) -> Node | None:
        if len(self._pairs) > _MOST_PAIRS:
            return None
        plus = self._semiring.plus
        cases = [case for case in split(self._formulas, term, self._pairs) if number(case.value) != EMPTY[plus]]
        if not cases:
            shape = tuple(self._formulas.sizes[label] for label in self._subscripts.output)
            return self._rewriter.report("no term counts", filled(self._rewriter, EMPTY[plus], shape))
        factors = [each for case in cases if self._can_sweep(case) and (each := self._separate(case.value))]
        if not len(factors) == len(cases) <= _MOST_CASES:
            return None
        results = list(itertools.starmap(self._reduced, zip(cases, factors, strict=True)))
        if plus == "logsum" and len(results) > 1:
            stacked = stack(self._rewriter, results)
            axes = tuple(range(stacked.rank))
            return contraction(self._rewriter, LOG_SUM, [(stacked, axes)], axes[1:], dict(enumerate(stacked.shape)))
        return self._rewriter.joined("+" if plus == "sum" else "max", results)

    def _can_sweep(self, case: Case) -> bool:
        orders = sum(relation.signs != {EQUAL} for relation in case.relations)
        return orders <= MOST_ORDERS if self._queries else len(case.relations) == 1 and not orders

    def _separate(self, term: Formula) -> _Factors | None:
        if self._label not in term.labels:
            return _Factors(outer=term)
        is_product = isinstance(term, Operation) and term.op == self._semiring.times
        if not is_product and not set(self._queries).difference(self._items) & set(term.labels):
            return _Factors(inner=term)
        if isinstance(term, Entry):
            return None
        times, (first, *others) = self._semiring.times, term.args
        if (times, term.op) == ("+", "−"):
            return self._separate(operation("+", first, operation("negate", others[0])))
        if (times, term.op) == ("·", "negate"):
            return self._separate(operation("·", first, self._formulas.constant(-1)))
        if term.op not in (times, "/" if times == "·" else times):
            return None
        left, right = self._separate(first), self._separate(others[0])
        if left is None or right is None:
            return None
        if term.op == "/":
            inner = right.inner and operation("/", left.inner or self._formulas.constant(1), right.inner)
            left, right = left._replace(inner=inner or left.inner), _Factors(None, right.divisor, right.outer)
        return _Factors(*(operation(times, a, b) if a and b else a or b for a, b in zip(left, right, strict=True)))

    def _reduced(self, case: Case, factors: _Factors) -> Node:
        formulas, semiring, output = self._formulas, self._semiring, self._subscripts.output
        (inner, outer, divisor), one = factors, formulas.constant(semiring.one)
        total, count = self._swept(case, inner or one, semiring), None
        # Where no item counts, the factors outside must not turn the empty result into NaN.
        if divisor or (outer and (semiring == MAX or not _is_finite(outer))):
            count = self._swept(case, formulas.constant(1), SUM)
        if count and not set(count.labels).issubset(output):
            outer, divisor = (each and self._only_where(count, each) for each in (outer, divisor))
            count = None
        if semiring == MAX and inner and (outer or divisor):
            # A negative factor makes the smallest the largest.
            smallest = operation("negate", self._swept(case, operation("negate", inner), MAX))
            sign = operation("/", outer or one, divisor or one)
            total = operation("select", operation("<", sign, formulas.constant(0)), smallest, total)
        total = operation(semiring.times, total, outer) if outer else total
        total = operation("/", total, divisor) if divisor else total
        labels = tuple(label for label in self._subscripts.labels if label != self._label)
        result = contraction(
            self._rewriter, semiring, [(formulas.build(total, labels), labels)], output, formulas.sizes
        )
        if count is None:
            return result
        empty = formulas.constant(EMPTY[semiring.plus])
        return formulas.build(operation("select", count, Entry(result, output), empty), output)

    def _only_where(self, holds: Formula, product: Formula) -> Formula:
        """Masks a product factor by factor, so that the factors can still be contracted one at a time."""
        if isinstance(product, Operation) and product.op == self._semiring.times:
            return operation(product.op, *(self._only_where(holds, factor) for factor in product.args))
        return operation("select", holds, product, self._formulas.constant(self._semiring.one))

    def _swept(self, case: Case, term: Formula, semiring: Semiring) -> Formula:
        """Reduces a term that does not depend on the query, over the items that the case admits."""
        formulas, empty = self._formulas, self._formulas.constant(EMPTY[semiring.plus])
        for gate in case.gates:
            term = operation("select", gate, term, empty) if self._label in gate.labels else term
        total: Formula
        if case.relations:
            rest = tuple(label for label in term.labels if label not in self._items)
            rows = sweep(self._rewriter, semiring.plus, self._listed(term, self._items, rest), self._conditions(case))
            shape = tuple(formulas.sizes[label] for label in self._queries + rest)
            total = Entry(
                rows if len(self._queries) < 2 else self._rewriter.add("reshape", (rows,), shape), self._queries + rest
            )
        else:
            labels = distinct([[self._label], term.labels])
            operand = formulas.build(term, labels), labels
            total = Entry(contraction(self._rewriter, semiring, [operand], labels[1:], formulas.sizes), labels[1:])
        for gate in case.gates:
            total = total if self._label in gate.labels else operation("select", gate, total, empty)
        return total

    def _conditions(self, case: Case) -> list[Condition]:
        """Builds a case's conditions. In xⱼₚ < xᵢₚ, they add that an item meets only the queries with its own p."""
        sides = [(*pair, signs) for pair, signs in case.relations]
        for label in self._items[1:]:
            place = Entry(counting(self._rewriter, self._formulas.sizes[label]), (label,))
            sides.append((place, place, frozenset([EQUAL])))
        return [Condition(self._listed(a, self._items), self._listed(b, self._queries), signs) for a, b, signs in sides]

    def _listed(self, formula: Formula, labels: Labels, rest: Labels = ()) -> Node:
        """Builds the formula with one row for each combination of the labels."""
        node = self._formulas.build(formula, labels + rest)
        if len(labels) < 2:
            return node
        return self._rewriter.add(
            "reshape", (node,), (product(self._rewriter, node.shape[: len(labels)]), *node.shape[len(labels) :])
        )


def _is_finite(formula: Formula) -> bool:
    value = number(formula)
    return is_truth(formula) if value is None else math.isfinite(value)


def update_row(rewriter: Rewriter, node: Node) -> Node | None:
    # acc + [i = t] · v, or any other formula that is acc outside row t, is acc with that row replaced
    if node not in rewriter.patterned or not rewriter.loop_depth:
        return None
    formulas, axes = Formulas(rewriter, dict(enumerate(node.shape))), tuple(range(node.rank))
    formula = formulas.read(node, axes)
    for pair in pairs_along(formula, 0):
        if not is_range(pair.item) or pair.query.labels:
            continue
        kept, *others = (given(formulas, formula, pair, sign) for sign in (BELOW, ABOVE, math.nan))
        if isinstance(kept, Entry) and kept.labels == axes and others == [kept, kept]:
            return _replace_row(formulas, kept.node, formulas.entry(pair.query), given(formulas, formula, pair, EQUAL))
    return None


def _replace_row(formulas: Formulas, x: Node, position: Entry, formula: Formula) -> Node:
    rewriter = formulas.rewriter

    def updated() -> Node:
        row = formulas.mapped(formula, functools.partial(read_at, formulas, {0: position}))
        return rewriter.put(x, position.node, formulas.build(row, tuple(range(1, x.rank))))

    exists = rewriter.apply("isIndex", position.node, x.shape[0])
    return rewriter.report("update in place", rewriter.either(exists, updated, lambda: x))
