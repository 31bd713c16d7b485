"""Finds out whether the result of a loop over a vector depends on the order of the entries, rounding aside.

The loop is run on symbols, for each short length, with the entries in three orders. A swap and a rotation generate all
permutations, so if neither changes the formula for the result, none does. Longer vectors only repeat the middle steps.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Hashable, Mapping, Sequence
from typing import TypeAlias

from hilbert.ir.nodes import Block, Node
from hilbert.ir.primitives import ENTRYWISE

# A number is a float, and a formula is the text of its number in a table of all the formulas so far.
_Value: TypeAlias = float | str
_ASSOCIATIVE_AND_COMMUTATIVE = ("+", "·", "max", "min", "∧", "∨")
_INVERSES = {"−": "+", "/": "·"}


class _Undecided(Exception):
    """What the loop does next depends on the entries."""


def ignores_order(
    loop: Node, outputs: Sequence[Node], ends: Mapping[Node, float], reads: Container[Node], longest: int
) -> bool:
    """Says whether the outputs ignore the order of what `reads` read. `ends` has what scalars add to the length."""
    formulas = _Formulas()
    try:
        for length in range(2, longest + 1):
            plain, known = list(range(length)), {end: length + shift for end, shift in ends.items()}
            orders = plain, [1, 0, *plain[2:]], [*plain[1:], 0]
            runs = (_Run(formulas, known, reads, order).outputs(loop, longest + length) for order in orders)
            if len({tuple(results[output] for output in outputs) for results in runs}) > 1:
                return False
    except _Undecided:
        return False
    return True


class _Formulas:
    """Gives one name to all the formulas that differ only in the order and the bracketing of like operations."""

    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}
        self._operands: dict[tuple[str, _Value], Counter[_Value]] = {}

    def named(self, *parts: Hashable) -> str:
        return self._names.setdefault(parts, str(len(self._names)))

    def applied(self, op: str, args: Sequence[_Value]) -> str:
        if op in _INVERSES:
            return self.applied(_INVERSES[op], [args[0], self.named(op, args[1])])
        if op not in _ASSOCIATIVE_AND_COMMUTATIVE:
            return self.named(op, *args)
        operands = sum((self._operands.get((op, arg)) or Counter([arg]) for arg in args), Counter[_Value]())
        self._operands[op, name := self.named(op, frozenset(operands.items()))] = operands
        return name


class _Run:
    def __init__(
        self, formulas: _Formulas, known: Mapping[Node, float], reads: Container[Node], order: list[int]
    ) -> None:
        self._formulas, self._values, self._reads, self._order = formulas, dict[Node, _Value](known), reads, order

    def outputs(self, loop: Node, most_turns: int) -> dict[Node, _Value]:
        (body,), args = loop.blocks, loop.args
        for _ in range(most_turns):
            self._values |= zip(body.params, list(map(self._value, args)), strict=True)
            if (call := self._block(body)) is None:
                return dict(zip(loop.values, map(self._value, body.results or ()), strict=True))
            args = call.args
        raise _Undecided

    def _value(self, node: Node) -> _Value:
        if node.op == "spread":
            return self._formulas.named(node, self._value(node.args[0]))
        return node.number if node.op == "constant" else self._values.get(node, self._formulas.named(node))

    def _block(self, block: Block) -> Node | None:
        """Runs a block on symbols, and gives the self-call that it ends in, if there is one."""
        for node in block.nodes:
            args = list(map(self._value, node.args))
            numbers = [arg for arg in args if isinstance(arg, float)]
            if node.op == "again":
                return node
            if node.op == "attempt" or (node.op in ("check", "branch") and not isinstance(args[0], float)):
                raise _Undecided
            if node.op == "check" and not abs(numbers[0]) > 0:
                raise _Undecided
            if node.op == "branch":
                if call := self._block(arm := node.blocks[not abs(numbers[0]) > 0]):
                    return call
                self._values |= zip(node.values, list(map(self._value, arm.results or ())), strict=True)
            elif node in self._reads:
                self._values[node] = self._formulas.named(node.args[0], self._order[int(args[1])], *args[2:])
            elif node.op in ENTRYWISE:
                is_known = len(numbers) == len(args)
                self._values[node] = (
                    ENTRYWISE[node.op].fold(*numbers) if is_known else self._formulas.applied(node.op, args)
                )
            else:
                self._values |= {value: self._formulas.named(value, *args) for value in node.values}
        return None
