"""Finds out whether the result of a loop over a vector depends on the order of the entries, rounding aside.

The loop is run on symbols, for each short length, with the entries in three orders. A swap and a rotation generate all
permutations, so if neither changes the formula for the result, none does. Longer vectors only repeat the middle steps.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Hashable, Mapping, Sequence
from typing import TypeAlias

from hilbert.ir.nodes import Block, Node
from hilbert.ir.operations import Op
from hilbert.ir.primitives import ENTRYWISE

# A number is a float, and a formula is the text of its number in a table of all the formulas so far.
_Value: TypeAlias = float | str
_ASSOCIATIVE_AND_COMMUTATIVE = ("+", "·", "max", "min", "∧", "∨")
_INVERSES: dict[Op, Op] = {"−": "+", "/": "·"}


class _Undecided(Exception):
    """What the loop does next depends on the entries."""


def ignores_order(
    loop: Node, outputs: Sequence[Node], ends: Mapping[Node, float], reads: Container[Node], longest: int
) -> bool:
    """Says whether the outputs ignore the order of what `reads` read. `ends` has what scalars add to the length."""
    runner = _Runner(loop, reads)
    try:
        for length in range(2, longest + 1):
            plain, known = list(range(length)), {end: float(length + shift) for end, shift in ends.items()}
            orders = plain, [1, 0, *plain[2:]], [*plain[1:], 0]
            if len({runner.run(outputs, known, order, longest + length) for order in orders}) > 1:
                return False
    except _Undecided:
        return False
    return True


class _Runner:
    """Runs a loop on symbols. Formulas that differ only in the order and bracketing of like operations get one name."""

    def __init__(self, loop: Node, reads: Container[Node]) -> None:
        self._loop, self._reads, self._values = loop, reads, dict[Node, _Value]()
        self._names: dict[Hashable, str] = {}
        self._operands: dict[tuple[str, _Value], Counter[_Value]] = {}

    def run(self, outputs: Sequence[Node], known: Mapping[Node, float], order: list[int], turns: int) -> Hashable:
        (body,), args, self._values = self._loop.blocks, self._loop.args, dict(known)
        for _ in range(turns):
            self._pass(args, body.params)
            if (call := self._block(body, self._loop, order)) is None:
                return tuple(map(self._value, outputs))
            args = call.args
        raise _Undecided

    def _named(self, *parts: Hashable) -> str:
        return self._names.setdefault(parts, str(len(self._names)))

    def _value(self, node: Node) -> _Value:
        if node.op == "spread":
            return self._named(node, self._value(node.args[0]))
        return node.number if node.op == "constant" else self._values.get(node, self._named(node))

    def _pass(self, senders: Sequence[Node], receivers: Sequence[Node]) -> None:
        self._values |= zip(receivers, list(map(self._value, senders)), strict=True)

    def _block(self, block: Block, owner: Node, order: list[int]) -> Node | None:
        """Runs a block, and gives the self-call that it ends in, if there is one."""
        for node in block.nodes:
            args = list(map(self._value, node.args))
            holds = abs(args[0]) > 0 if args and isinstance(args[0], float) else None
            if node.op == "again":
                return node
            if node.op == "attempt" or (node.op == "check" and not holds) or (node.op == "branch" and holds is None):
                raise _Undecided
            if node.op == "branch":
                if call := self._block(node.blocks[not holds], node, order):
                    return call
            elif node in self._reads:
                self._values[node] = self._named(node.args[0], order[int(args[1])], *args[2:])
            elif node.op in ENTRYWISE:
                self._values[node] = self._applied(node.op, args)
            else:
                self._values |= {value: self._named(value, *args) for value in node.values}
        self._pass(block.results or (), owner.values)
        return None

    def _applied(self, op: Op, args: Sequence[_Value]) -> _Value:
        if all(isinstance(arg, float) for arg in args):
            return ENTRYWISE[op].fold(*map(float, args))
        if op in _INVERSES:
            return self._applied(_INVERSES[op], [args[0], self._named(op, args[1])])
        if op not in _ASSOCIATIVE_AND_COMMUTATIVE:
            return self._named(op, *args)
        operands = sum((self._operands.get((op, arg)) or Counter([arg]) for arg in args), Counter[_Value]())
        self._operands[op, name := self._named(op, frozenset(operands.items()))] = operands
        return name
