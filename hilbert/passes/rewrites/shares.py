"""Keeps the derivative of a reduction as cheap as the reduction: sorted, and with no array of its terms.

Such a derivative is a sum of products, some of whose factors are shares exp(xⱼ − yᵢ) of a log-sum-exp. It is multiplied
out, and each product becomes sums that the other rules know. A maximum needs its position instead.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import sys
from collections.abc import Iterator, Sequence

from hilbert.ir.nodes import Block, Node
from hilbert.ir.primitives.contraction.subscripts import ARG_MAX, LOG_SUM, MAX_PLUS, SUM, Semiring, Subscripts, distinct
from hilbert.ir.primitives.layout import counting, or_zeros
from hilbert.ir.primitives.sorting import argsort
from hilbert.passes.rewrites.cases import Case, compared, pairs_along, split
from hilbert.passes.rewrites.expanding import Expansion, Inseparable, Product
from hilbert.passes.rewrites.formulas import Entry, Formula, Formulas, Operation, number, operation, parts
from hilbert.passes.rewrites.rewriter import Rewriter
from hilbert.passes.rewrites.spreads import term_of

_MOST_OPERATIONS, _MOST_PAIRS, _MOST_SUMS, _MOST_LOG_SUMS = 1024, 5, 256, 4
# This is set while the rule builds its own sums, or it would be applied to them again for ever.
_MULTIPLYING = "multiplying out"


class _Masked(Expansion):
    """Holds a contraction's term, split by how the comparisons along one reduced label come out."""

    def __init__(self, formulas: Formulas, term: Formula, label: int) -> None:
        super().__init__(formulas)
        self.label = label
        pairs = [pair for pair in pairs_along(term, label) if set(pair.query.labels) - set(pair.item.labels)]
        if not 0 < len(pairs) <= _MOST_PAIRS:
            raise Inseparable
        self._partners = set(distinct(pair.query.labels for pair in pairs)).difference(*(p.item.labels for p in pairs))
        self.cases = list(split(formulas, term, pairs))

    def is_mixed(self, formula: Formula) -> bool:
        return self.label in formula.labels and not self._partners.isdisjoint(formula.labels)

    def swept(self, semiring: Semiring, case: Case, term: Formula, empty: float) -> Entry:
        term = self.where([operation(*compared(*pair, signs)) for pair, signs in case.relations], term, empty)
        rest = tuple(label for label in term.labels if label != self.label)
        return self.reduced(semiring, term, (*rest, self.label), rest)

    def sides(self, product: Product) -> tuple[Product, Product]:
        """Splits a product into the part that depends on the label and the part that does not."""
        if any(self.is_mixed(formula) for formula in product.exponents):
            raise Inseparable
        inner, outer = (
            Product(*(tuple(each for each in group if (self.label in each.labels) == is_inner) for group in product))
            for is_inner in (True, False)
        )
        return inner, outer._replace(gates=tuple(dict.fromkeys(outer.gates)))


def _ways(rewriter: Rewriter, node: Node) -> Iterator[_Masked]:
    if found := term_of(rewriter, node, _MOST_OPERATIONS):
        for label in node.attr_as(Subscripts).reduced:
            with contextlib.suppress(Inseparable):
                yield _Masked(*found, label)


def multiply_out(rewriter: Rewriter, node: Node) -> Node | None:
    # Σⱼ [vⱼ ≤ uᵢ] (aᵢ bⱼ + cᵢ dⱼ) = aᵢ Σⱼ [vⱼ ≤ uᵢ] bⱼ + cᵢ Σⱼ [vⱼ ≤ uᵢ] dⱼ
    subscripts = node.attr_as(Subscripts)
    if subscripts.semiring != SUM or rewriter.recall(_MULTIPLYING):
        return None
    for masked in _ways(rewriter, node):
        try:
            groups = _grouped(masked)
        except Inseparable:
            continue
        labels = tuple(label for label in subscripts.labels if label != masked.label)
        rewriter.remember(_MULTIPLYING, True)
        sums = [_summed(masked, *key, masked.joined("+", weights, 0)) for key, weights in groups.items()]
        rewriter.remember(_MULTIPLYING, False)
        totals = [masked.reduced(SUM, each, labels, subscripts.output) for each in sums]
        return masked.formulas.build(masked.joined("+", totals, 0), subscripts.output)
    return None


def _grouped(masked: _Masked) -> dict[tuple[Case, Product, Product], list[Formula]]:
    """Groups the products that differ only in factors of the item, since each group makes one sum."""
    groups: dict[tuple[Case, Product, Product], list[Formula]] = {}
    for case in masked.cases:
        for product in masked.products(case.value):
            inner, outer = masked.sides(product.times(Product(case.gates)))
            weight = masked.where(inner.gates, masked.joined("·", inner.factors, 1), 0)
            groups.setdefault((case, Product(exponents=inner.exponents), outer), []).append(weight)
        if len(groups) > _MOST_SUMS:
            raise Inseparable
    return groups


def _summed(masked: _Masked, case: Case, inner: Product, outer: Product, weight: Formula) -> Formula:
    zero = masked.formulas.constant(0)
    total: Formula
    if inner.exponents or outer.exponents:
        exponent, level = (masked.joined("+", each.exponents, 0) for each in (inner, outer))
        if masked.is_wide:
            ends = [masked.formulas.entry(each) for each in (exponent, operation("negate", level))]
            nodes, add = [each.node for each in ends], masked.formulas.rewriter.add
            exponent, top = (Entry(add("closer", (each.node, *nodes), each.node.shape), each.labels) for each in ends)
            level = operation("negate", top)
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
    count = masked.reduced(SUM, counts, counts.labels, ()) if counts.labels else formulas.entry(counts)
    if number(count) == 0:
        return zero
    with rewriter.inside(Block()) as some:
        logs = masked.where([counts], operation("+", operation("ln", weight), exponent), -math.inf)
        total = masked.swept(LOG_SUM, case, logs, -math.inf)
        has_terms = operation("≠", total, formulas.constant(-math.inf))
        part = formulas.entry(masked.where([has_terms], operation("exp", operation("+", total, level)), 0))
        some.results = (part.node,)
    return Entry(or_zeros(rewriter, count.node, some)[0], part.labels)


class _Outer(Expansion):
    """Multiplies out a term that has more entries than any tensor in it."""

    def is_mixed(self, formula: Formula) -> bool:
        return not any(isinstance(part, Entry) and set(part.labels) == set(formula.labels) for part in parts(formula))


def sum_shares(rewriter: Rewriter, node: Node) -> Node | None:
    # Σⱼ wᵢⱼ exp(Aᵢₖ + Bₖⱼ − yᵢⱼ) is a log-sum-exp for each sign of w, which never holds all its terms
    subscripts = node.attr_as(Subscripts)
    if subscripts.semiring != SUM or not (found := term_of(rewriter, node, _MOST_OPERATIONS)):
        return None
    outer, term = _Outer(found[0]), found[1]
    if not any(isinstance(part, Operation) and part.op == "share" and outer.is_mixed(part) for part in parts(term)):
        return None
    try:
        products = outer.products(term)
    except Inseparable:
        return None
    weights = [_weights(outer, product) for product in products]
    if not all(product.exponents for product in products) or sum(2 ** len(each) for each in weights) > _MOST_LOG_SUMS:
        return None
    totals = []
    for product, its in zip(products, weights, strict=True):
        for signs in itertools.product((1, -1), repeat=len(its)):
            signed = [
                operation("·", weight, outer.formulas.constant(sign)) for weight, sign in zip(its, signs, strict=True)
            ]
            total = _where_positive(outer, signed, product.exponents, subscripts)
            totals.append(total if math.prod(signs) > 0 else operation("negate", total))
    return rewriter.report(
        "shares summed as logarithms", outer.formulas.build(outer.joined("+", totals, 0), subscripts.output)
    )


def _weights(outer: _Outer, product: Product) -> list[Formula]:
    """Combines a product's factors and gates into one weight for each set of labels that they lie along."""
    by_size = sorted(dict.fromkeys(product.factors + product.gates), key=lambda each: -len(each.labels))
    homes = {each: next(other for other in by_size if set(each.labels) <= set(other.labels)) for each in by_size}
    return [
        outer.where(
            [gate for gate in product.gates if homes[gate] == home],
            outer.joined("·", [factor for factor in product.factors if homes[factor] == home], 1),
            0,
        )
        for home in dict.fromkeys(homes.values())
    ]


def _where_positive(
    outer: _Outer, weights: Sequence[Formula], exponents: Sequence[Formula], subscripts: Subscripts
) -> Formula:
    formulas, rewriter, output = outer.formulas, outer.formulas.rewriter, subscripts.output
    entries, zero = list(map(formulas.entry, weights)), formulas.constant(0)
    counts = [operation("¬", operation("≤", weight, zero)) for weight in entries]
    any_counts = outer.joined("∧", [outer.reduced(SUM, each, each.labels, ()) for each in counts], 1)
    with rewriter.inside(Block()) as some:
        logs = [
            outer.where([each], operation("ln", weight), -math.inf)
            for each, weight in zip(counts, entries, strict=True)
        ]
        total = outer.reduced(LOG_SUM, outer.joined("+", [*logs, *exponents], 0), subscripts.labels, output)
        some.results = (rewriter.apply("exp", total.node),)
    return Entry(or_zeros(rewriter, formulas.entry(any_counts).node, some)[0], output)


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
    """Gives the largest term of a case, or −∞ if it has none, and its first position. NaN beats all."""
    formulas, rewriter, along = masked.formulas, masked.formulas.rewriter, (masked.label,)
    inner, outer = masked.sides(Product(case.gates))
    finite = operation("min", case.value, formulas.constant(sys.float_info.max))
    value: Formula = operation("select", operation("isMissing", case.value), formulas.constant(math.inf), finite)
    order = places = counting(rewriter, formulas.sizes[masked.label])
    if masked.label in value.labels:
        order = argsort(rewriter, formulas.build(operation("negate", value), along))
        places = rewriter.add("scatter", (places, order), places.shape, "sum")
    earliness = masked.where(inner.gates, operation("negate", Entry(places, along)), -math.inf)
    top = masked.swept(MAX_PLUS, case, earliness, -math.inf)
    position = rewriter.add("pick", (order, rewriter.apply("negate", top.node)), top.node.shape, math.nan)
    if masked.label in value.labels:
        value = Entry(rewriter.add("pick", (formulas.build(value, along), position), position.shape, 0.0), top.labels)
    exists = operation("¬", operation("isMissing", Entry(position, top.labels)))
    return masked.where([*outer.gates, exists], value, -math.inf), Entry(position, top.labels)
