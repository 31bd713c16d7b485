"""Multiplies out a formula that a derivative has made, into products whose factors each lie along fewer labels."""

from __future__ import annotations

import abc
import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from hilbert.ir.operations import Op
from hilbert.ir.primitives.contraction import contraction
from hilbert.ir.primitives.contraction.subscripts import Labels, Semiring
from hilbert.passes.rewrites.formulas import Entry, Formula, Formulas, Operation, number, operation

_MOST_PRODUCTS = 128
# Formulas are walked on Python's stack, so a longer chain is split into a tree.
_LONGEST_CHAIN = 32


class Inseparable(Exception):
    pass


class Product(NamedTuple):
    """Stands for Π factors · exp(Σ exponents) where all the gates hold, and for nothing elsewhere."""

    gates: tuple[Formula, ...] = ()
    factors: tuple[Formula, ...] = ()
    exponents: tuple[Formula, ...] = ()

    def times(self, other: Product) -> Product:
        return Product(*(mine + its for mine, its in zip(self, other, strict=True)))


class Expansion(abc.ABC):
    def __init__(self, formulas: Formulas) -> None:
        self.formulas = formulas
        # This says whether some exponents may be too large to be summed separately.
        self.is_wide = False

    @abc.abstractmethod
    def is_mixed(self, formula: Formula) -> bool:
        """Says whether the formula has to be taken apart."""

    def joined(self, op: Op, formulas: Sequence[Formula], otherwise: float) -> Formula:
        if len(formulas) > _LONGEST_CHAIN:
            half = len(formulas) // 2
            return operation(op, *(self.joined(op, part, otherwise) for part in (formulas[:half], formulas[half:])))
        return functools.reduce(functools.partial(operation, op), formulas or [self.formulas.constant(otherwise)])

    def where(self, gates: Sequence[Formula], value: Formula, otherwise: float) -> Formula:
        nothing = self.formulas.constant(otherwise)
        return operation("select", self.joined("∧", gates, 1), value, nothing) if gates else value

    def reduced(self, semiring: Semiring, term: Formula, labels: Labels, output: Labels) -> Entry:
        operand = self.formulas.build(term, labels), labels
        return Entry(contraction(self.formulas.rewriter, semiring, [operand], output, self.formulas.sizes), output)

    def products(self, formula: Formula) -> list[Product]:
        if number(formula) == 0:
            return []
        if not self.is_mixed(formula):
            return [Product(factors=(formula,))]
        match formula:
            case Operation("plus", (a, b)):
                return self.products(a) + self.products(b)
            case Operation("negate", (a,)):
                return self._crossed(self.products(a), [Product(factors=(self.formulas.constant(-1),))])
            case Operation("·", (a, b)):
                return self._crossed(self.products(a), self.products(b))
            case Operation("/", (a, b)) if not self.is_mixed(b):
                return self._crossed(self.products(a), self.products(operation("/", self.formulas.constant(1), b)))
            case Operation("select", (gate, a, b)):
                sides = ((gate, self.products(a)), (operation("¬", gate), self.products(b)))
                return [each for its, side in sides if side for each in self._crossed(side, self._gates(its))]
            case Operation("∧" | "∨" | "¬"):
                return self._gates(formula)
            case Operation("share" | "wideShare" as op, (a, b)):
                self.is_wide |= op == "wideShare"
                return [self._exponents(operation("−", a, b))]
        raise Inseparable

    def _crossed(self, firsts: Sequence[Product], seconds: Sequence[Product]) -> list[Product]:
        if len(firsts) * len(seconds) > _MOST_PRODUCTS:
            raise Inseparable
        return list(itertools.starmap(Product.times, itertools.product(firsts, seconds)))

    def _gates(self, gate: Formula) -> list[Product]:
        """Gives the ways in which a gate can hold. They do not overlap."""
        if not self.is_mixed(gate):
            return [Product(gates=(gate,))]
        match gate:
            case Operation("∧", (a, b)):
                return self._crossed(self._gates(a), self._gates(b))
            case Operation("∨", (a, b)):
                return self._gates(a) + self._gates(operation("∧", operation("¬", a), b))
            case Operation("¬", (Operation("∧" | "∨" as op, args),)):
                return self._gates(operation("∨" if op == "∧" else "∧", *(operation("¬", arg) for arg in args)))
            case Operation("¬", (Operation("¬", (a,)),)):
                return self._gates(a)
        raise Inseparable

    def _exponents(self, formula: Formula) -> Product:
        if not self.is_mixed(formula):
            return Product(exponents=(formula,))
        match formula:
            case Operation("+", (a, b)):
                return self._exponents(a).times(self._exponents(b))
            case Operation("−", (a, b)) if not self.is_mixed(b):
                return self._exponents(a).times(Product(exponents=(operation("negate", b),)))
            case Operation("select", (gate, a, b)) if number(b) == -math.inf and len(ways := self._gates(gate)) == 1:
                return ways[0].times(self._exponents(a))
        raise Inseparable
