"""Takes a term apart, into a sum of products whose factors each lie along fewer labels."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hilbert.ir.operations import Op
from hilbert.ir.primitives.contraction.subscripts import Labels
from hilbert.passes.rewrites.formulas import Formula, Formulas, Operation, number, operands_of, operation

_MOST_PRODUCTS = 128
# In logarithms, factors are added. Each way to join them has an inverse, a neutral value, and one that drops the term.
_ALGEBRAS: dict[Op, tuple[Op, float, float]] = {"·": ("/", 1, 0), "+": ("−", 0, -math.inf)}


class Inseparable(Exception):
    pass


class Product(NamedTuple):
    """Stands for Π factors / Π divisors · exp(Σ exponents) where all the gates hold, and for nothing elsewhere."""

    gates: tuple[Formula, ...] = ()
    factors: tuple[Formula, ...] = ()
    divisors: tuple[Formula, ...] = ()
    exponents: tuple[Formula, ...] = ()

    def times(self, other: Product) -> Product:
        return Product(*(mine + its for mine, its in zip(self, other, strict=True)))

    def parted(self, test: Callable[[Labels], bool]) -> tuple[Product, Product]:
        """Gives the product of the parts whose labels pass a test, and that of the others."""
        passed = Product(*(tuple(each for each in parts if test(each.labels)) for parts in self))
        return passed, Product(*(tuple(each for each in parts if not test(each.labels)) for parts in self))

    def value(self, formulas: Formulas, times: Op = "·") -> Formula:
        """Joins the factors and the divisors."""
        inverse, one, _ = _ALGEBRAS[times]
        value, divisor = (formulas.joined(times, parts, one) for parts in (self.factors, self.divisors))
        return operation(inverse, value, divisor) if self.divisors else value


class Expansion:
    def __init__(self, formulas: Formulas, is_mixed: Callable[[Formula], bool]) -> None:
        """`is_mixed` says whether a formula has to be taken apart."""
        self._formulas, self._is_mixed = formulas, is_mixed
        # This says whether a term was more than a product, as those of derivatives are.
        self.has_multiplied_out = False
        # This says whether some exponents may be too large to be summed separately.
        self.is_wide = False

    def products(self, term: Formula, times: Op = "·") -> list[Product]:
        return functools.reduce(_crossed, (self._products(each, times) for each in operands_of(term, times)))

    def _products(self, formula: Formula, times: Op) -> list[Product]:
        if not self._is_mixed(formula):
            return [Product(factors=(formula,))]
        parts, (inverse, _, nothing) = functools.partial(self._products, times=times), _ALGEBRAS[times]
        match formula:
            case Operation(op, (a, b)) if op == times:
                return _crossed(parts(a), parts(b))
            case Operation(op, (a, b)) if op == inverse:
                match parts(b):
                    case [Product((), factors, divisors, ())]:
                        return _crossed(parts(a), [Product((), divisors, factors)])
            case Operation("negate", (a,)) if times == "·":
                return _crossed(parts(a), [Product(factors=(self._formulas.constant(-1),))])
        self.has_multiplied_out = True
        match times, formula:
            case _, Operation("select", (gate, a, b)):
                arms = [(its, arm) for its, arm in ((gate, a), (operation("¬", gate), b)) if number(arm) != nothing]
                return [each for its, arm in arms for each in _crossed(parts(arm), self._gates(its))]
            case "·", Operation("plus", args):
                return [each for arg in args if number(arg) != 0 for each in parts(arg)]
            case "·", Operation("share" | "wideShare" as op, (a, b)):
                self.is_wide |= op == "wideShare"
                return [
                    Product(gates, exponents=(*added, *(operation("negate", each) for each in subtracted)))
                    for gates, added, subtracted, _ in self._products(operation("−", a, b), "+")
                ]
            case "·", _:
                return self._gates(formula)
        raise Inseparable

    def _gates(self, gate: Formula) -> list[Product]:
        """Gives the ways in which a gate can hold. They do not overlap."""
        if not self._is_mixed(gate):
            return [Product(gates=(gate,))]
        match gate:
            case Operation("∧", (a, b)):
                return _crossed(self._gates(a), self._gates(b))
            case Operation("∨", (a, b)):
                return self._gates(a) + self._gates(operation("∧", operation("¬", a), b))
            case Operation("¬", (Operation("∧" | "∨" as op, args),)):
                return self._gates(operation("∨" if op == "∧" else "∧", *(operation("¬", arg) for arg in args)))
            case Operation("¬", (Operation("¬", (a,)),)):
                return self._gates(a)
        raise Inseparable


def _crossed(firsts: Sequence[Product], seconds: Sequence[Product]) -> list[Product]:
    if len(firsts) * len(seconds) > _MOST_PRODUCTS:
        raise Inseparable
    return list(itertools.starmap(Product.times, itertools.product(firsts, seconds)))
