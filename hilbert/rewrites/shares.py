"""Rules that keep the derivative of a sorted sum sorted.

Such a derivative is a sum of products, some of whose factors are shares exp(xⱼ − yᵢ) of a log-sum-exp. It is multiplied
out, and each product becomes sums that the other rules know. A maximum needs its position instead.
"""

from __future__ import annotations

import functools
import itertools
import math
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hilbert.ir import Block, Node
from hilbert.operations import Op
from hilbert.primitives import entrywise
from hilbert.primitives.contraction import contraction
from hilbert.primitives.contraction.subscripts import (
    ARG_MAX,
    LOG_SUM,
    MAX_PLUS,
    SUM,
    Labels,
    Semiring,
    Subscripts,
    distinct,
)
from hilbert.primitives.layout import counting, filled
from hilbert.primitives.sorting import argsort
from hilbert.rewrites.cases import ABOVE, BELOW, EQUAL, Case, pairs_along, split
from hilbert.rewrites.formulas import Entry, Formula, Formulas, Operation, number, operation
from hilbert.rewrites.rewriter import Rewriter
from hilbert.rewrites.spreads import label_sizes

_MOST_OPERATIONS, _MOST_PAIRS, _MOST_PRODUCTS = 1024, 5, 128
# Remembered while a rule builds its own sums. One that no other rule can take would come back to it for ever.
_MULTIPLYING = "multiplying out"


class _Inseparable(Exception):
    pass


class _Product(NamedTuple):
    """Π factors · exp(Σ exponents) where all the gates hold, and nothing elsewhere."""

    gates: tuple[Formula, ...] = ()
    factors: tuple[Formula, ...] = ()
    exponents: tuple[Formula, ...] = ()

    def times(self, other: _Product) -> _Product:
        return _Product(*(mine + its for mine, its in zip(self, other, strict=True)))


class _Masked:
    """A contraction's term, split by how the comparisons along one reduced label come out."""

    def __init__(self, formulas: Formulas, term: Formula, label: int) -> None:
        self.formulas, self.label = formulas, label
        pairs = [pair for pair in pairs_along(term, label) if set(pair.query.labels) - set(pair.item.labels)]
        if not 0 < len(pairs) <= _MOST_PAIRS:
            raise _Inseparable
        self._partners = set(distinct(pair.query.labels for pair in pairs)).difference(*(p.item.labels for p in pairs))
        self.cases = list(split(formulas, term, pairs))

    def is_mixed(self, formula: Formula) -> bool:
        return self.label in formula.labels and not self._partners.isdisjoint(formula.labels)

    def joined(self, op: Op, formulas: Sequence[Formula], otherwise: float) -> Formula:
        return functools.reduce(functools.partial(operation, op), formulas or [self.formulas.constant(otherwise)])

    def where(self, gates: Sequence[Formula], value: Formula, otherwise: float) -> Formula:
        nothing = self.formulas.constant(otherwise)
        return operation("select", self.joined("∧", gates, 1), value, nothing) if gates else value

    def reduced(self, semiring: Semiring, term: Formula, labels: Labels, output: Labels) -> Entry:
        operand = self.formulas.build(term, labels), labels
        return Entry(contraction(self.formulas.rewriter, semiring, [operand], output, self.formulas.sizes), output)

    def swept(self, semiring: Semiring, case: Case, term: Formula, empty: float) -> Entry:
        term = self.where([_comparison(*relation.pair, relation.signs) for relation in case.relations], term, empty)
        rest = tuple(label for label in term.labels if label != self.label)
        return self.reduced(semiring, term, (*rest, self.label), rest)

    def products(self, formula: Formula) -> list[_Product]:
        if number(formula) == 0:
            return []
        if not self.is_mixed(formula):
            return [_Product(factors=(formula,))]
        match formula:
            case Operation("plus", (a, b)):
                return self.products(a) + self.products(b)
            case Operation("negate", (a,)):
                return self._crossed(self.products(a), [_Product(factors=(self.formulas.constant(-1),))])
            case Operation("·", (a, b)):
                return self._crossed(self.products(a), self.products(b))
            case Operation("/", (a, b)) if not self.is_mixed(b):
                return self._crossed(self.products(a), self.products(operation("/", self.formulas.constant(1), b)))
            case Operation("select", (gate, a, b)):
                sides = ((gate, self.products(a)), (operation("¬", gate), self.products(b)))
                return [each for its, side in sides if side for each in self._crossed(side, self._gates(its))]
            case Operation("∧" | "∨" | "¬"):
                return self._gates(formula)
            case Operation("share", (a, b)):
                return [self._exponents(a).times(_Product(exponents=(operation("negate", b),)))]
        raise _Inseparable

    def _crossed(self, firsts: Sequence[_Product], seconds: Sequence[_Product]) -> list[_Product]:
        if len(firsts) * len(seconds) > _MOST_PRODUCTS:
            raise _Inseparable
        return list(itertools.starmap(_Product.times, itertools.product(firsts, seconds)))

    def _gates(self, gate: Formula) -> list[_Product]:
        """The ways in which it can hold, which do not overlap."""
        if not self.is_mixed(gate):
            return [_Product(gates=(gate,))]
        match gate:
            case Operation("∧", (a, b)):
                return self._crossed(self._gates(a), self._gates(b))
            case Operation("∨", (a, b)):
                return self._gates(a) + self._gates(operation("∧", operation("¬", a), b))
            case Operation("¬", (Operation("∧" | "∨" as op, args),)):
                return self._gates(operation("∨" if op == "∧" else "∧", *(operation("¬", arg) for arg in args)))
            case Operation("¬", (Operation("¬", (a,)),)):
                return self._gates(a)
        raise _Inseparable

    def _exponents(self, formula: Formula) -> _Product:
        if not self.is_mixed(formula):
            return _Product(exponents=(formula,))
        match formula:
            case Operation("+", (a, b)):
                return self._exponents(a).times(self._exponents(b))
            case Operation("−", (a, b)) if not self.is_mixed(b):
                return self._exponents(a).times(_Product(exponents=(operation("negate", b),)))
            case Operation("select", (gate, a, b)) if number(b) == -math.inf and len(ways := self._gates(gate)) == 1:
                return ways[0].times(self._exponents(a))
        raise _Inseparable

    def sides(self, product: _Product) -> tuple[_Product, _Product]:
        """What depends on the label, and what does not."""
        if any(self.is_mixed(formula) for formula in product.exponents):
            raise _Inseparable
        inner, outer = (
            _Product(*(tuple(each for each in group if (self.label in each.labels) == is_inner) for group in product))
            for is_inner in (True, False)
        )
        return inner, outer._replace(gates=tuple(dict.fromkeys(outer.gates)))


def _comparison(item: Formula, query: Formula, signs: frozenset[float]) -> Formula:
    if signs == {EQUAL}:
        return operation("=", item, query)
    assert (BELOW in signs) != (ABOVE in signs)
    return operation("≤" if EQUAL in signs else "<", *((item, query) if BELOW in signs else (query, item)))


def _ways(rewriter: Rewriter, node: Node) -> Iterator[_Masked]:
    subscripts = node.attr_as(Subscripts)
    if rewriter.patterned.isdisjoint(node.args) or any(len(set(each)) < len(each) for each in subscripts.inputs):
        return
    formulas = Formulas(rewriter, label_sizes(node), _MOST_OPERATIONS)
    factors = map(formulas.read, node.args, subscripts.inputs)
    term = functools.reduce(functools.partial(operation, subscripts.semiring.times), factors)
    for label in subscripts.reduced:
        try:
            yield _Masked(formulas, term, label)
        except _Inseparable:
            continue


def multiply_out(rewriter: Rewriter, node: Node) -> Node | None:
    # Σⱼ [vⱼ ≤ uᵢ] (aᵢ bⱼ + cᵢ dⱼ) = aᵢ Σⱼ [vⱼ ≤ uᵢ] bⱼ + cᵢ Σⱼ [vⱼ ≤ uᵢ] dⱼ
    subscripts = node.attr_as(Subscripts)
    if subscripts.semiring != SUM or rewriter.recall(_MULTIPLYING):
        return None
    for masked in _ways(rewriter, node):
        try:
            groups = _grouped(masked)
        except _Inseparable:
            continue
        labels = tuple(label for label in subscripts.labels if label != masked.label)
        rewriter.remember(_MULTIPLYING, True)
        sums = [_summed(masked, *key, masked.joined("+", weights, 0)) for key, weights in groups.items()]
        rewriter.remember(_MULTIPLYING, False)
        totals = [masked.reduced(SUM, each, labels, subscripts.output) for each in sums]
        return masked.formulas.build(masked.joined("+", totals, 0), subscripts.output)
    return None


def _grouped(masked: _Masked) -> dict[tuple[Case, _Product, _Product], list[Formula]]:
    """Products that differ only in factors of the item make one sum."""
    groups: dict[tuple[Case, _Product, _Product], list[Formula]] = {}
    for case in masked.cases:
        for product in masked.products(case.value):
            inner, outer = masked.sides(product.times(_Product(case.gates)))
            weight = masked.where(inner.gates, masked.joined("·", inner.factors, 1), 0)
            groups.setdefault((case, _Product(exponents=inner.exponents), outer), []).append(weight)
    return groups


def _summed(masked: _Masked, case: Case, inner: _Product, outer: _Product, weight: Formula) -> Formula:
    zero = masked.formulas.constant(0)
    total: Formula
    if inner.exponents or outer.exponents:
        exponent, level = (masked.joined("+", each.exponents, 0) for each in (inner, outer))
        signs = (weight, operation("negate", weight))
        total = operation("−", *(_positive_part(masked, case, each, exponent, level) for each in signs))
    else:
        total = masked.swept(SUM, case, weight, 0)
    if outer.factors:
        # Where no item counts, the factors outside must not turn the empty sum into NaN.
        product = masked.joined("·", [total, *outer.factors], 1)
        total = operation("select", operation("=", total, zero), zero, product)
    return masked.where(outer.gates, total, 0)


def _positive_part(masked: _Masked, case: Case, weight: Formula, exponent: Formula, level: Formula) -> Formula:
    # Σⱼ wⱼ exp(aⱼ + bᵢ) = exp(bᵢ + ln Σⱼ exp(ln wⱼ + aⱼ)), where neither exp(a) nor exp(b) need be in range
    formulas, rewriter = masked.formulas, masked.formulas.rewriter
    weight, zero = formulas.entry(weight), formulas.constant(0)
    counts = operation("¬", operation("≤", weight, zero))
    if (
        number(count := masked.reduced(SUM, counts, counts.labels, ()) if counts.labels else formulas.entry(counts))
        == 0
    ):
        return zero
    with rewriter.inside(Block()) as some:
        logs = masked.where([counts], operation("+", operation("ln", weight), exponent), -math.inf)
        total = masked.swept(LOG_SUM, case, logs, -math.inf)
        has_terms = operation("≠", total, formulas.constant(-math.inf))
        part = formulas.entry(masked.where([has_terms], operation("exp", operation("+", total, level)), 0))
        some.results = (part.node,)
    none = Block(results=(filled(rewriter, 0, part.node.shape),))
    return Entry(rewriter.either(count.node, some, none), part.labels)


def find_first_maximum(rewriter: Rewriter, node: Node) -> Node | None:
    # The first j that has the largest wⱼ among those with vⱼ ≤ uᵢ is the one that comes first in a stable sort of −w
    subscripts = node.attr_as(Subscripts)
    for masked in _ways(rewriter, node) if subscripts.semiring == ARG_MAX else ():
        cases = [case for case in masked.cases if number(case.value) != -math.inf]
        if any(masked.is_mixed(case.value) for case in cases):
            return None
        if any(masked.label in case.value.labels and len(case.value.labels) > 1 for case in cases):
            return None
        formulas, fired = masked.formulas, len(rewriter.fired)
        best, first = formulas.constant(-math.inf), formulas.constant(0)
        for case in cases:
            value, position = _best_of(masked, case)
            is_tied = operation("∧", operation("=", value, best), operation("<", position, first))
            wins = operation("∨", operation("<", best, value), is_tied)
            best, first = (
                formulas.entry(operation("select", wins, *pair)) for pair in ((value, best), (position, first))
            )
        return formulas.build(first, subscripts.output) if len(rewriter.fired) > fired else None
    return None


def _best_of(masked: _Masked, case: Case) -> tuple[Formula, Formula]:
    """The largest term of a case, where NaN beats all, and its first position. With no term it is −∞."""
    formulas, rewriter, along = masked.formulas, masked.formulas.rewriter, (masked.label,)
    inner, outer = masked.sides(_Product(case.gates))
    finite = operation("min", case.value, formulas.constant(sys.float_info.max))
    value: Formula = operation("select", operation("isMissing", case.value), formulas.constant(math.inf), finite)
    order = places = counting(rewriter, formulas.sizes[masked.label])
    if masked.label in value.labels:
        order = argsort(rewriter, formulas.build(operation("negate", value), along))
        places = rewriter.add("scatter", (places, order), places.shape, "sum")
    earliness = masked.where(inner.gates, operation("negate", Entry(places, along)), -math.inf)
    top = masked.swept(MAX_PLUS, case, earliness, -math.inf)
    position = rewriter.add("pick", (order, entrywise(rewriter, "negate", top.node)), top.node.shape, math.nan)
    if masked.label in value.labels:
        value = Entry(rewriter.add("pick", (formulas.build(value, along), position), position.shape, 0.0), top.labels)
    exists = operation("¬", operation("isMissing", Entry(position, top.labels)))
    return masked.where([*outer.gates, exists], value, -math.inf), Entry(position, top.labels)
