"""Proves inequalities between whole numbers, such as that an index is in range.

A fact, like a goal, is an affine sum that is 0 or more. A proof removes the goal's unknowns one at a time, from the
innermost, by Fourier–Motzkin elimination. To give up costs only a check at run time.

Lowering asks while it builds: to leave out a check that would keep a comprehension from being vectorised, and to see
how far back a table reads. `schedule/proofs.py` asks again once the loops are in view.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any

from hilbert.ir.affine import Affine, Position, Unknown, quotient, unknowns
from hilbert.ir.nodes import Node

_DEEPEST_FORMULA, _STEPS_OF_A_PROOF, _FACTS_KEPT, _LONGEST_CHAIN = 8, 60, 12, 2
# Within these, the arithmetic is exact.
_LARGEST_CONSTANT, _LARGEST_FACTOR = 2**40, 2**20


class Bounds:
    def __init__(
        self,
        recall: Callable[[Hashable], Any],
        remember: Callable[[Hashable, Any], None],
        settled: Callable[[Node], Node],
    ) -> None:
        """The first two keep what holds on every path to the place in hand. `settled` picks one of equal sizes."""
        self._recall, self._remember, self._settled, self._steps = recall, remember, settled, 0
        # Unknowns are removed from the highest key down: tensors, then positions, then scalars from the innermost.
        self.order: dict[Unknown, tuple[int, int, int]] = {}

    def note_size(self, size: Node) -> None:
        """Notes that a value is whole, and 0 or more."""
        self._remember(("size", size), True)

    def _is_noted(self, node: Node) -> bool:
        return bool(self._recall(("size", node)))

    def is_size(self, node: Node) -> bool:
        return self._is_noted(node) or self.follows(self.affine(node))

    def is_index(self, index: Node, size: Node) -> bool:
        return self.is_size(index) and self.is_below(index, size)

    def is_below(self, low: Node, high: Node, margin: int = 1) -> bool:
        return (gap := self.gap(low, high)) is not None and self.follows(gap - margin)

    def has_room(self, start: Node, length: Node, size: Node) -> bool:
        """Says whether that many rows from the start lie within the size."""
        room, needed = self.gap(start, size), self.affine(length)
        return room is not None and needed is not None and self.is_size(start) and self.follows(room - needed)

    def difference(self, a: Node, b: Node) -> int | None:
        """Gives a − b, if that is a constant."""
        return gap.constant if (gap := self.gap(b, a)) and not gap.terms else None

    def proves(self, test: Node, depth: int = _DEEPEST_FORMULA) -> bool:
        """Says whether a test is sure to hold, in all its entries."""
        match test.op, test.args:
            case "∧" | "spread", parts:
                return depth > 0 and all(self.proves(part, depth - 1) for part in parts)
            case "isSize", (size,):
                return self.is_size(size)
            case "isIndex", (index, size):
                return self.is_index(index, size)
            case "<" | "≤", (low, high):
                return self.is_below(low, high, margin=test.op == "<")
            case "=", (a, b):
                return self.is_below(a, b, 0) and self.is_below(b, a, 0)
            case "approaches", (counter, step, goal):
                gap, speed = self.gap(counter, goal), self.affine(step)
                return bool(gap and speed and not speed.terms and self.follows(gap * speed.constant))
        return test.equals(1)

    def assume_index(self, index: Node, size: Node) -> None:
        self.note_size(index)
        # With an index to it, max(n, 0) is n.
        for limit in (size, *size.args[: size.op == "max" and size.args[1].equals(0)]):
            self.learn((gap := self.gap(index, limit)) and gap - 1)

    def assume(self, test: Node, holds: bool, depth: int = _DEEPEST_FORMULA) -> None:
        """Learns what the outcome of a scalar test shows."""
        if test.rank or not depth:
            return
        if test.op in ("¬", "∧" if holds else "∨"):
            for arg in test.args:
                self.assume(arg, holds != (test.op == "¬"), depth - 1)
        elif test.op in ("isIndex", "isSize") and holds:
            self.learn(self.affine(test.args[0]))
            self.learn((gap := self.gap(*test.args)) and gap - 1 if test.op == "isIndex" else None)
        elif test.op in ("<", "≤") and (gap := self.gap(*test.args)):
            gap -= test.op == "<"
            self.learn(gap if holds else gap * -1 - 1)
        elif test.op in ("=", "≠") and (gap := self.gap(*test.args)):
            for side in (gap, gap * -1):
                # If a ≤ b and a ≠ b, then a < b.
                self.learn(side if holds == (test.op == "=") else side - 1 if self.follows(side) else None)

    def gap(self, low: Node, high: Node) -> Affine | None:
        """Gives high − low, if both are whole."""
        return upper - lower if (lower := self.affine(low)) and (upper := self.affine(high)) else None

    def affine(self, node: Node, depth: int = _DEEPEST_FORMULA) -> Affine | None:
        """Reads a value as a sum, or gives None unless it is known to be whole. A tensor stands for any one entry."""
        if node.op == "constant":
            return Affine(int(node.number)) if node.number % 1 == 0 and abs(node.number) < _LARGEST_CONSTANT else None
        if node.op == "range":
            return self._unknown(Position(0, node.shape[0]))
        if not depth:
            return None
        if (settled := self._settled(node)) is not node:
            return self.affine(settled, depth - 1)
        if node.op in ("+", "−", "·", "negate", "abs", "min", "max", "spread"):
            parts = [part for arg in node.args if (part := self.affine(arg, depth - 1))]
            if len(parts) == len(node.args) and (total := self._combined(node, parts)):
                return total
        return self._unknown(node) if self._is_noted(node) else None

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
            case "spread":
                # A tensor that is itself an unknown would stand for different entries on different axes.
                places = [each for each in parts[0].terms if isinstance(each, Position)]
                moved: dict[Unknown, Affine] = {
                    at: self._unknown(Position(node.axes[at.axis], at.size)) for at in places
                }
                return None if any(each.rank for each in unknowns(parts[0])) else parts[0].given(moved)
        return self._unknown(node)

    def _unknown(self, unknown: Unknown) -> Affine:
        if unknown not in self.order:
            kind, depth = (1, 0) if isinstance(unknown, Position) else (2 * bool(unknown.rank), unknown.depth)
            self.order[unknown] = kind, depth, len(self.order)
        return Affine(0, {unknown: 1})

    def learn(self, fact: Affine | None, chain: int = _LONGEST_CHAIN) -> None:
        """Files a fact under its innermost unknown. With it comes what follows once that unknown is removed.

        So i < j and j ≤ n give i < n, which a goal without j would never reach.
        """
        if fact is None or not fact.terms:
            return
        unknown = max(fact.terms, key=self.order.__getitem__)
        if fact not in (known := list(self._facts(unknown))):
            filed = self._recall(("facts", unknown)) or ()
            self._remember(("facts", unknown), (fact, *filed[:_FACTS_KEPT]))
            factor = fact.terms[unknown]
            for other in known if chain else ():
                if (own := other.terms.get(unknown, 0)) * factor < 0:
                    self.learn(fact * abs(own) + other * abs(factor), chain - 1)

    def follows(self, goal: Affine | None) -> bool:
        """Says whether a sum is sure to be 0 or more."""
        self._steps = _STEPS_OF_A_PROOF
        return goal is not None and self._search(goal)

    def _search(self, goal: Affine) -> bool:
        if not goal.terms:
            return goal.constant >= 0
        unknown = max(goal.terms, key=self.order.__getitem__)
        factor, self._steps = goal.terms[unknown], self._steps - 1
        for fact in self._facts(unknown):
            own = fact.terms.get(unknown, 0)
            # A whole number above −1 is 0 or more.
            if self._steps > 0 and own * factor > 0 and self._search((goal + 1) * abs(own) - 1 - fact * abs(factor)):
                return True
        cases = self._cases(unknown) if self._steps > 0 else []
        return bool(cases) and all(self._search(goal.given({unknown: case})) for case in cases)

    def _cases(self, unknown: Unknown) -> list[Affine]:
        """Gives the two sums that a `min`, a `max` or an `abs` chooses between."""
        if isinstance(unknown, Position) or unknown.op not in ("min", "max", "abs"):
            return []
        cases = [case for arg in unknown.args if (case := self.affine(arg))]
        return [] if len(cases) < len(unknown.args) else [cases[0], cases[0] * -1] if unknown.op == "abs" else cases

    def _facts(self, unknown: Unknown) -> Iterator[Affine]:
        """Gives the facts that have been filed under an unknown, and then those that its definition shows."""
        itself = Affine(0, {unknown: 1})
        if isinstance(unknown, Position):
            yield from [itself, size - 1 - itself] if (size := self.affine(unknown.size)) else [itself]
            return
        yield from self._recall(("facts", unknown)) or ()
        if unknown.op == "abs" or self._is_noted(unknown):
            yield itself
        yield from (case - itself if unknown.op == "min" else itself - case for case in self._cases(unknown))
        if (divided := quotient(unknown)) and (dividend := self.affine(divided[0])):
            remainder = dividend - itself * divided[1]
            yield from (remainder, Affine(divided[1] - 1) - remainder)
