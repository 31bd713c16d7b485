"""Rewrites a reduction under comparisons as sorts and reads.

The term is split into cases, and each case into products. What a product has of the reduced label is swept, and the
rest stays outside. So Σⱼ [vⱼ ≤ uᵢ] (aᵢ bⱼ + cᵢ dⱼ) is aᵢ Σⱼ [vⱼ ≤ uᵢ] bⱼ + cᵢ Σⱼ [vⱼ ≤ uᵢ] dⱼ.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Sequence

from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction import contraction
from hilbert.ir.primitives.contraction.subscripts import EMPTY, LOG_SUM, MAX, MAX_PLUS, SUM, Semiring, Subscripts
from hilbert.ir.primitives.layout import stack
from hilbert.passes.rewrites.cases import Case, Split, splits
from hilbert.passes.rewrites.expanding import Expansion, Inseparable, Product
from hilbert.passes.rewrites.formulas import Entry, Formula, Formulas, is_truth, number
from hilbert.passes.rewrites.shares import by_signs
from hilbert.passes.rewrites.sweeps import swept

_MOST_SWEEPS = 256


def reduce_comparison(formulas: Formulas, term: Formula, subscripts: Subscripts) -> Node | None:
    # Σⱼ [vⱼ ≤ uᵢ] wⱼ is a running sum of w in the order of v, read at uᵢ; and likewise for = and the other semirings
    # The maximum of a single operand can be read as a maximum of sums, as well as one of products.
    is_either = subscripts.semiring == MAX and len(subscripts.inputs) == 1
    for split in splits(formulas, term, subscripts) if subscripts.semiring.plus in EMPTY else ():
        for reading in (subscripts, *[subscripts._replace(semiring=MAX_PLUS)] * is_either):
            with contextlib.suppress(Inseparable):
                return _Reduction(split, reading).built()
    return None


class _Reduction:
    def __init__(self, split: Split, subscripts: Subscripts) -> None:
        self._split, self._formulas, self._subscripts = split, split.formulas, subscripts
        self._semiring, self._expansion = subscripts.semiring, Expansion(split.formulas, split.is_mixed)
        # Products that differ only in the factors and the gates of the item make one sweep.
        self._groups: dict[tuple[Case, tuple[Formula, ...], Product], list[Product]] = {}
        for case in split.cases:
            for product in self._expansion.products(case.value, self._semiring.times):
                inner, outer = split.sides(product.times(Product(case.gates)))
                self._groups.setdefault((case, inner.exponents, outer), []).append(inner)
            if len(self._groups) > _MOST_SWEEPS or (self._expansion.has_multiplied_out and self._semiring != SUM):
                raise Inseparable

    def built(self) -> Node:
        formulas, rewriter, plus = self._formulas, self._formulas.rewriter, self._semiring.plus
        results = [self._reduced(case, inners, outer) for (case, _, outer), inners in self._groups.items()]
        if not results:
            nothing = formulas.build(formulas.constant(EMPTY[plus]), self._subscripts.output)
            return rewriter.report("no term counts", nothing)
        if plus == "logsum" and len(results) > 1:
            stacked = stack(rewriter, results)
            axes = tuple(range(stacked.rank))
            return contraction(rewriter, LOG_SUM, [(stacked, axes)], axes[1:], dict(enumerate(stacked.shape)))
        return rewriter.joined("+" if plus == "sum" else "max", results)

    def _reduced(self, case: Case, inners: Sequence[Product], outer: Product) -> Node:
        formulas, op, semiring, output = self._formulas, self._formulas.apply, self._semiring, self._subscripts.output

        def over_items(semiring: Semiring, term: Callable[[Product], Formula]) -> Formula:
            empty = EMPTY[semiring.plus]
            weight = formulas.joined("+", [formulas.where(each.gates, term(each), empty) for each in inners])
            if inners[0].exponents or outer.exponents:
                return formulas.where(outer.gates, self._shares(case, weight, inners[0], outer), empty)
            return formulas.where(outer.gates, swept(self._split, semiring, case, weight), empty)

        total, gates = over_items(semiring, lambda inner: inner.value(formulas, semiring.times)), []
        # Where no item counts, the factors outside must not turn the empty result into NaN.
        if outer.divisors or any(semiring == MAX or not _is_finite(each) for each in outer.factors):
            gates = [over_items(SUM, lambda inner: formulas.constant(1))]
        if gates and not set(gates[0].labels).issubset(output):
            # Each factor is masked by itself, so that they can still be contracted one at a time.
            masked = (tuple(formulas.where(gates, each, semiring.one) for each in parts) for parts in outer[1:3])
            outer, gates = Product(outer.gates, *masked), []
        if semiring == MAX and (inners[0].factors or inners[0].divisors) and (outer.factors or outer.divisors):
            # A negative factor makes the smallest the largest.
            smallest = op("negate", over_items(MAX, lambda inner: op("negate", inner.value(formulas))))
            total = op("select", op("<", outer.value(formulas), 0), smallest, total)
        term = Product(factors=(total,)).times(outer).value(formulas, semiring.times)
        labels = tuple(label for label in self._subscripts.labels if label != self._split.label)
        result = formulas.reduced(semiring, term, labels, output)
        return formulas.build(formulas.where(gates, result, EMPTY[semiring.plus]), output)

    def _shares(self, case: Case, weight: Formula, inner: Product, outer: Product) -> Formula:
        # Σⱼ wⱼ exp(aⱼ + bᵢ) = exp(bᵢ + ln Σⱼ exp(ln wⱼ + aⱼ)), where neither exp(a) nor exp(b) need be in range
        formulas, op = self._formulas, self._formulas.apply
        exponent, level = (formulas.joined("+", each.exponents) for each in (inner, outer))
        if self._expansion.is_wide:
            ends = [formulas.entry(each) for each in (exponent, op("negate", level))]
            nodes, add = [each.node for each in ends], formulas.rewriter.add
            exponent, top = (Entry(add("closer", (each.node, *nodes), each.node.shape), each.labels) for each in ends)
            level = op("negate", top)

        def shifted(log: Formula, shift: Formula) -> Formula:
            return op("select", op("=", log, -math.inf), -math.inf, op("+", log, shift))

        def log_sum(log: Formula) -> Formula:
            return shifted(swept(self._split, LOG_SUM, case, shifted(log, exponent)), level)

        return by_signs(formulas, [weight], log_sum)


def _is_finite(formula: Formula) -> bool:
    value = number(formula)
    return is_truth(formula) if value is None else math.isfinite(value)
