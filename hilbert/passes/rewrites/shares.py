"""Sums the shares exp(xⱼ − yᵢ) in the derivative of a log-sum-exp as log-sum-exps, which never hold their terms."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence

from hilbert.ir.nodes import Block, Node
from hilbert.ir.primitives.contraction.subscripts import LOG_SUM, SUM, Subscripts
from hilbert.ir.primitives.layout import or_zeros
from hilbert.passes.rewrites.expanding import Expansion, Inseparable, Product
from hilbert.passes.rewrites.formulas import Entry, Formula, Formulas, Operation, number, parts

_MOST_LOG_SUMS = 4


def by_signs(formulas: Formulas, weights: Sequence[Formula], log_sum: Callable[[Formula], Formula]) -> Formula:
    """Sums terms that have these weights, for each choice of their signs that occurs.

    `log_sum` is given the logarithm of the product of positive weights, and gives that of the sum.
    """
    op, totals = formulas.apply, list[Formula]()
    for signs in itertools.product((1, -1), repeat=len(weights)):
        signed = [formulas.entry(op("·", weight, sign)) for weight, sign in zip(weights, signs, strict=True)]
        counts = {each: op("¬", op("≤", each, 0)) for each in signed}
        occurs = formulas.joined("∧", [formulas.reduced(SUM, each, each.labels, ()) for each in counts.values()], 1)
        if number(occurs := formulas.entry(occurs)) != 0:
            with formulas.rewriter.inside(Block()) as some:
                logs = [op("select", counts[each], op("ln", each), -math.inf) for each in signed]
                total = formulas.entry(op("exp", log_sum(formulas.joined("+", logs))))
                some.results = (total.node,)
            (node,) = or_zeros(formulas.rewriter, occurs.node, some)
            totals.append(op("·", Entry(node, total.labels), math.prod(signs)))
    return formulas.joined("+", totals)


def sum_shares(formulas: Formulas, term: Formula, subscripts: Subscripts) -> Node | None:
    # Σⱼ wᵢⱼ exp(Aᵢₖ + Bₖⱼ − yᵢⱼ) is a log-sum-exp for each sign of w
    shares = (part for part in parts(term) if isinstance(part, Operation) and part.op == "share")
    if subscripts.semiring != SUM or not any(map(_is_outer, shares)):
        return None
    try:
        expanded = Expansion(formulas, _is_outer).products(term)
    except Inseparable:
        return None
    products = [(each.exponents, _weights(formulas, each)) for each in expanded]
    if not all(exponents for exponents, _ in products) or sum(2 ** len(each) for _, each in products) > _MOST_LOG_SUMS:
        return None

    def summed(exponents: Sequence[Formula], weights: Sequence[Formula]) -> Formula:
        def log_sum(log: Formula) -> Formula:
            terms = formulas.joined("+", [log, *exponents])
            return formulas.reduced(LOG_SUM, terms, subscripts.labels, subscripts.output)

        return by_signs(formulas, weights, log_sum)

    total = formulas.joined("+", list(itertools.starmap(summed, products)))
    return formulas.rewriter.report("shares summed as logarithms", formulas.build(total, subscripts.output))


def _is_outer(formula: Formula) -> bool:
    """Says whether the formula has more entries than any tensor in it."""
    return not any(isinstance(part, Entry) and set(part.labels) == set(formula.labels) for part in parts(formula))


def _weights(formulas: Formulas, product: Product) -> list[Formula]:
    """Combines all but a product's exponents into one weight for each set of labels that they lie along."""
    weights, product = [], product._replace(exponents=())
    while waiting := [set(each.labels) for group in product for each in group]:
        widest = max(waiting, key=len)
        within, product = product.parted(widest.issuperset)
        weights.append(formulas.where(within.gates, within.value(formulas), 0))
    return weights
