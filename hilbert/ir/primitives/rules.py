"""Defines the forms in which a primitive states its derivative, once for both forward and reverse mode."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.operations import Op
from hilbert.ir.primitives.table import gives_truth


def is_mask(node: Node) -> bool:
    return gives_truth((node.args[0] if node.op == "spread" else node).op)


def _method(op: Op, order: int = 1) -> Callable[..., Term]:
    """Makes the method for an operator. The order −1 reverses its operands."""

    def method(*operands: Any) -> Term:
        builder, nodes = operands[0].builder, [each.node if isinstance(each, Term) else each for each in operands]
        return Term(builder, builder.apply(op, *nodes[::order]))

    return method


@dataclass(frozen=True)
class Term:
    """Wraps a node in Python's operators, so that a slope reads as it does on paper."""

    builder: Builder
    node: Node

    def apply(self, op: Op, *others: Term | float) -> Term:
        return _method(op)(self, *others)

    def holds(self) -> Term:
        return self if is_mask(self.node) else self.apply("∧", 1)

    __add__, __sub__, __mul__, __truediv__ = _method("+"), _method("−"), _method("·"), _method("/")
    __radd__, __rsub__, __rmul__, __rtruediv__ = _method("+", -1), _method("−", -1), _method("·", -1), _method("/", -1)
    __lt__, __gt__, __neg__, __invert__ = _method("<"), _method("<", -1), _method("negate"), _method("¬")


class Step(NamedTuple):
    """Holds one use of a primitive, and the builder for its derivative, which does not check sizes."""

    builder: Builder
    args: tuple[Node, ...]
    result: Node
    # This is the original node, which has the attribute.
    node: Node


# A slope is a function of the result, and then of each operand.
Slope: TypeAlias = Callable[..., Term | float | tuple[Term, ...]] | None


class Slopes:
    """States an entrywise primitive's partial derivative in each operand, as a function of the result and operands.

    None stands for 0. A slope that is a comparison is a mask: where it is 0 nothing passes, not even a NaN.
    A tuple holds factors that a tangent meets one by one, where their product might leave the range of numbers.
    """

    def __init__(self, *slopes: Slope) -> None:
        self.slopes = slopes


# This rule is for a result that is constant between its jumps, such as a position, a rounding or a draw.
FLAT = Slopes()


@dataclass(frozen=True)
class Linear:
    """States that a primitive is linear in some operands together, so in forward mode it is its own derivative.

    `transpose(step, position, cotangent)` gives an operand's cotangent. One that touches few entries has `add_to` as
    well, which is also handed the total so far, and adds to that in place.
    """

    transpose: Callable[[Step, int, Node], Node]
    operands: Callable[[Node], Container[int]] = lambda _: (0,)
    add_to: Callable[[Step, Node, Node], Node] | None = None
    # This says whether some entries of the result come from no operand.
    has_gaps: Callable[[Node], bool] = lambda _: False
    # This says whether some entries of an operand reach no entry of the result.
    drops: Callable[[Node, int], bool] = lambda _, position: False
    # This says whether it does more than move entries and add them up.
    mixes: bool = False


class Multilinear:
    """States that a primitive is a sum of products. A spread is one, with a single factor."""


Differentials: TypeAlias = Mapping[int, Node]


@dataclass(frozen=True)
class Differential:
    """`rule(step, d)` builds the result's differential from simpler primitives, where `d[k]` is that of operand k.

    It has only the operands that vary. Only the part of the rule that is linear in them counts.
    """

    rule: Callable[[Step, Differentials], Node]


LocalRule: TypeAlias = Slopes | Linear | Multilinear | Differential
# A function chooses the rule for a node, given the positions of the operands that vary.
DerivativeRule: TypeAlias = LocalRule | Callable[[Node, Container[int]], LocalRule | None]
