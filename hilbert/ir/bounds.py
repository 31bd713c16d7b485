"""What is known about sizes and indices while IR is being built.

Lowering needs this before the program is whole: to leave out a check that would keep a comprehension from being
vectorised, and to see how far back a table reads. `schedule/proofs.py` does the rest, with the loops in view.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any, Protocol

from hilbert.ir.affine import Affine, implied, required
from hilbert.ir.nodes import Node

_DEEPEST_FORMULA, _LONGEST_PROOF, _FACTS_KEPT = 8, 5, 4
# Within these, the arithmetic is exact.
_LARGEST_CONSTANT, _LARGEST_FACTOR = 2**40, 2**20


class Memory(Protocol):
    """What holds on every path to the place in hand."""

    def recall(self, key: Hashable) -> Any: ...
    def remember(self, key: Hashable, value: Any) -> None: ...
    def settled(self, size: Node) -> Node: ...


def unknowns(total: Affine) -> list[Node]:
    return [unknown for unknown in total.terms if isinstance(unknown, Node)]


class Bounds:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def note_size(self, size: Node) -> None:
        """It is whole, and 0 or more."""
        self._memory.remember(("size", size), True)

    def _is_noted(self, node: Node) -> bool:
        return bool(self._memory.recall(("size", node)))

    def is_size(self, node: Node) -> bool:
        return self._is_noted(node) or self._follows(self.affine(node))

    def is_index(self, index: Node, size: Node) -> bool:
        return self.is_size(index) and self.is_below(index, size)

    def is_below(self, low: Node, high: Node, margin: int = 1) -> bool:
        return (gap := self._gap(low, high)) is not None and self._follows(gap - margin)

    def has_room(self, start: Node, length: Node, size: Node) -> bool:
        """Whether that many rows from the start lie within the size."""
        room, needed = self._gap(start, size), self.affine(length)
        return room is not None and needed is not None and self.is_size(start) and self._follows(room - needed)

    def difference(self, a: Node, b: Node) -> int | None:
        """a − b, if that is a constant."""
        return gap.constant if (gap := self._gap(b, a)) and not gap.terms else None

    def proves(self, test: Node) -> bool:
        if test.op in ("isSize", "isIndex"):
            return self.is_size(test.args[0]) if test.op == "isSize" else self.is_index(*test.args)
        first, last = (self.affine(test.args[k]) if test.args else None for k in (0, -1))
        return bool(first and last and (goals := required(test, first, last)) and all(map(self._follows, goals)))

    def assume_index(self, index: Node, size: Node) -> None:
        self.note_size(index)
        # With an index to it, max(n, 0) is n.
        for limit in (size, *size.args[: size.op == "max" and size.args[1].equals(0)]):
            if gap := self._gap(index, limit):
                self._learn(gap - 1)

    def assume(self, test: Node, holds: bool) -> None:
        for fact in implied(test, holds, lambda comparison: self._gap(*comparison.args), self._follows):
            self._learn(fact)

    def affine(self, node: Node, depth: int = _DEEPEST_FORMULA) -> Affine | None:
        """None unless it is known to be whole. A `range` stands for any one of its entries."""
        if node.op == "constant":
            return Affine(int(node.number)) if node.number % 1 == 0 and abs(node.number) < _LARGEST_CONSTANT else None
        if not depth:
            return None
        if (settled := self._memory.settled(node)) is not node:
            return self.affine(settled, depth - 1)
        if node.op in ("+", "−", "·", "negate", "abs", "min", "max"):
            parts = [part for arg in node.args if (part := self.affine(arg, depth - 1))]
            if len(parts) == len(node.args) and (total := self._combined(node, parts)):
                return total
        return Affine(0, {node: 1}) if node.op == "range" or self._is_noted(node) else None

    def _combined(self, node: Node, parts: list[Affine]) -> Affine | None:
        match node.op:
            case "+" | "−":
                return parts[0] + parts[1] if node.op == "+" else parts[0] - parts[1]
            case "negate":
                return parts[0] * -1
            case "abs":
                return parts[0] if self._is_noted(node.args[0]) else None
            case "·":
                fixed, other = sorted(parts, key=lambda part: len(part.terms))
                product = other * fixed.constant
                is_small = all(abs(each) < _LARGEST_FACTOR for each in (product.constant, *product.terms.values()))
                return product if is_small and not fixed.terms else None
        return Affine(0, {node: 1})

    def _gap(self, low: Node, high: Node) -> Affine | None:
        return upper - lower if (lower := self.affine(low)) and (upper := self.affine(high)) else None

    def _learn(self, fact: Affine) -> None:
        for unknown in fact.terms:
            known = self._memory.recall(("facts", unknown)) or ()
            self._memory.remember(("facts", unknown), (fact, *known[:_FACTS_KEPT]))

    def _follows(self, goal: Affine | None, steps: int = _LONGEST_PROOF) -> bool:
        """Eliminates the innermost unknown, by each bound on it in turn."""
        if goal is None or not goal.terms or not steps:
            return goal is not None and not goal.terms and goal.constant >= 0
        terms = goal.terms
        unknown = max(unknowns(goal), key=lambda each: (each.op == "range", each.depth, terms[each] < 0))
        factor = terms[unknown]
        for fact in self._facts(unknown):
            own = fact.terms[unknown]
            if own * factor > 0 and self._follows(goal * abs(own) - fact * abs(factor), steps - 1):
                return True
        sides = [side for arg in unknown.args if unknown.op in ("min", "max") and (side := self.affine(arg))]
        outcomes = (self._follows(goal.given({unknown: side}), steps - 1) for side in sides)
        return len(sides) == 2 and (any if (unknown.op == "max") == (factor > 0) else all)(outcomes)

    def _facts(self, unknown: Node) -> Iterator[Affine]:
        itself = Affine(0, {unknown: 1})
        if unknown.op == "range" or self._is_noted(unknown):
            yield itself
        if unknown.op == "range" and (size := self.affine(unknown.shape[0])):
            yield size - 1 - itself
        yield from self._memory.recall(("facts", unknown)) or ()
