"""What is known about sizes and indices while IR is built, so that a check which cannot fail is never made.

Only whole numbers take part, in which the arithmetic is exact. A fact is a linear form that is 0 or more.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, Protocol, TypeAlias

from hilbert.ir import Node

# The factor of each unknown, and under None the constant.
Linear: TypeAlias = Mapping[Node | None, float]

_ONE: Linear = {None: 1}
_DEEPEST_FORMULA, _LONGEST_PROOF, _FACTS_KEPT = 8, 5, 4
_LARGEST_FACTOR = 2**20


class Memory(Protocol):
    """What holds on every path to the place in hand."""

    def recall(self, key: Hashable) -> Any: ...
    def remember(self, key: Hashable, value: Any) -> None: ...
    def settled(self, size: Node) -> Node: ...


def _sum(*terms: tuple[float, Linear]) -> Linear:
    total: dict[Node | None, float] = {}
    for factor, form in terms:
        for unknown, its in form.items():
            total[unknown] = total.get(unknown, 0) + factor * its
    return {unknown: factor for unknown, factor in total.items() if factor}


class Bounds:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def note_size(self, size: Node) -> None:
        """It is whole, and 0 or more."""
        self._memory.remember(("size", size), True)

    def is_size(self, node: Node) -> bool:
        return bool(self._memory.recall(("size", node))) or self._follows(self.linear(node))

    def is_index(self, index: Node, size: Node) -> bool:
        return self.is_size(index) and self.is_below(index, size)

    def is_below(self, low: Node, high: Node, gap: int = 1) -> bool:
        return self._follows(self._excess(low, high, gap))

    def has_room(self, start: Node, length: Node, size: Node) -> bool:
        """Whether that many rows from the start lie within the size."""
        room, needed = self._excess(start, size, 0), self.linear(length)
        return (
            room is not None
            and needed is not None
            and self.is_size(start)
            and self._follows(_sum((1, room), (-1, needed)))
        )

    def difference(self, a: Node, b: Node) -> float | None:
        """a − b, if that is a constant."""
        form = self._excess(b, a, 0)
        return form.get(None, 0) if form is not None and form.keys() <= {None} else None

    def proves(self, condition: Node) -> bool:
        match condition.op, condition.args:
            case "isSize", (size,):
                return self.is_size(size)
            case "isIndex", (index, size):
                return self.is_index(index, size)
            case "<" | "≤", (low, high):
                return self.is_below(low, high, condition.op == "<")
            case "=", (a, b):
                return self.difference(a, b) == 0
        return False

    def assume_index(self, index: Node, size: Node) -> None:
        self.note_size(index)
        # With an index to it, max(n, 0) is n.
        is_clamped = size.op == "max" and size.args[1].equals(0) and self.linear(size.args[0]) is not None
        self._learn(self._excess(index, size, 1))
        self._learn(self._excess(index, size.args[0], 1) if is_clamped else None)

    def assume(self, condition: Node, holds: bool, depth: int = _DEEPEST_FORMULA) -> None:
        op, args = condition.op, condition.args
        if depth and (op == "¬" or op == ("∧" if holds else "∨")):
            for arg in args:
                self.assume(arg, holds != (op == "¬"), depth - 1)
        elif op in ("<", "≤"):
            low, high = args if holds else args[::-1]
            self._learn(self._excess(low, high, (op == "<") == holds))
        elif op in ("=", "≠"):
            is_equal = (op == "=") == holds
            for low, high in (args, args[::-1]):
                if is_equal or self.is_below(low, high, 0):
                    self._learn(self._excess(low, high, not is_equal))

    def linear(self, node: Node, depth: int = _DEEPEST_FORMULA) -> Linear | None:
        """None unless it is known to be whole. A `range` stands for any one of its entries."""
        if node.op == "constant":
            return _sum((node.number, _ONE)) if node.number % 1 == 0 and abs(node.number) < 2**40 else None
        if not depth:
            return None
        if (settled := self._memory.settled(node)) is not node:
            return self.linear(settled, depth - 1)
        if node.op in ("+", "−", "·", "negate", "abs", "min", "max"):
            forms = [form for arg in node.args if (form := self.linear(arg, depth - 1)) is not None]
            if len(forms) == len(node.args) and (form := self._combined(node, forms)) is not None:
                return form
        return {node: 1} if node.op == "range" or self._memory.recall(("size", node)) else None

    def _combined(self, node: Node, forms: list[Linear]) -> Linear | None:
        match node.op:
            case "+" | "−":
                return _sum((1, forms[0]), (1 if node.op == "+" else -1, forms[1]))
            case "negate":
                return _sum((-1, forms[0]))
            case "abs":
                return forms[0] if self._memory.recall(("size", node.args[0])) else None
            case "·":
                fixed, other = sorted(forms, key=lambda form: len(form.keys() - {None}))
                product = _sum((fixed.get(None, 0), other))
                is_exact = fixed.keys() <= {None} and all(abs(each) < _LARGEST_FACTOR for each in product.values())
                return product if is_exact else None
        return {node: 1}

    def _excess(self, low: Node, high: Node, gap: int) -> Linear | None:
        """high − low − gap"""
        if (lower := self.linear(low)) is None or (upper := self.linear(high)) is None:
            return None
        return _sum((1, upper), (-1, lower), (-gap, _ONE))

    def _learn(self, fact: Linear | None) -> None:
        for unknown in filter(None, fact or ()):
            known = self._memory.recall(("facts", unknown)) or ()
            self._memory.remember(("facts", unknown), (fact, *known[:_FACTS_KEPT]))

    def _follows(self, goal: Linear | None, steps: int = _LONGEST_PROOF) -> bool:
        """Eliminates the innermost unknown, by each bound on it in turn."""
        if goal is None or not (unknowns := list(filter(None, goal))):
            return goal is not None and goal.get(None, 0) >= 0
        unknown = max(unknowns, key=lambda each: (each.op == "range", each.depth, goal[each] < 0))
        factor, rest = goal[unknown], _sum((1, goal), (-goal[unknown], {unknown: 1}))
        if not steps:
            return False
        for fact in self._facts(unknown):
            if fact[unknown] * factor > 0 and self._follows(
                _sum((abs(fact[unknown]), goal), (-abs(factor), fact)), steps - 1
            ):
                return True
        sides = [self.linear(arg) for arg in unknown.args] if unknown.op in ("min", "max") else []
        outcomes = (side is not None and self._follows(_sum((1, rest), (factor, side)), steps - 1) for side in sides)
        is_exact = bool(sides) and None not in sides
        return is_exact and (any if (unknown.op == "max") == (factor > 0) else all)(outcomes)

    def _facts(self, unknown: Node) -> Iterator[Linear]:
        if unknown.op == "range" or self._memory.recall(("size", unknown)):
            yield {unknown: 1}
        if unknown.op == "range" and (size := self.linear(unknown.shape[0])) is not None:
            yield _sum((1, size), (-1, _ONE), (-1, {unknown: 1}))
        yield from self._memory.recall(("facts", unknown)) or ()
