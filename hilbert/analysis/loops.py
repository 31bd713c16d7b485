"""Recognises counted loops: the arguments that move by a fixed step, and the tests that stop them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from hilbert.ir.nodes import SELF_CALLS, Block, Looping, Node, blocks_of, is_recursive, reads, self_calls


class Offset(NamedTuple):
    """Holds what is added to a counter: a number, or a value with its sign of 1 or −1."""

    factor: float
    value: Node | None = None

    @property
    def whole(self) -> float | None:
        """Gives the offset if it is a whole constant."""
        return self.factor if self.value is None and self.factor.is_integer() else None


def offset(node: Node, base: Node) -> Offset | None:
    """Gives c if the node is base + c."""
    if node is base:
        return Offset(0.0)
    if (node.op == "+" and base in node.args) or (node.op == "−" and node.args[0] is base):
        other, sign = node.args[node.args[0] is base], 1.0 if node.op == "+" else -1.0
        return Offset(sign * other.number) if other.op == "constant" else Offset(sign, other)
    return None


def steps(body: Block) -> dict[Node, Offset]:
    """Gives the scalar parameters to which every self-call adds the same, each with that step."""
    calls, found = self_calls(body), {}
    for position, param in enumerate(body.params):
        added = set() if param.rank else {offset(call.args[position], param) for call in calls}
        if len(added) == 1 and (step := added.pop()):
            found[param] = step
    return found


def counters(loop: Node) -> dict[Node, float]:
    """Gives the parameters that every turn moves by one whole constant, each with that step. A recursion has none."""
    return {} if is_recursive(loop) else {each: step.factor for each, step in steps(*loop.blocks).items() if step.whole}


class Limit(NamedTuple):
    """A loop makes a self-call only while `test`, which compares counter + shift with `bound`, comes out as `holds`."""

    counter: Node
    step: Offset
    shift: Offset
    bound: Node
    test: Node
    holds: bool
    branch: Node
    # This says whether the loop has no other way to end.
    is_only_exit: bool

    @property
    def is_exact(self) -> bool:
        """Says whether the counter has to hit the bound, as against passing it."""
        return self.test.op in ("=", "≠")

    @property
    def is_upper(self) -> bool:
        """Says whether an inequality keeps the counter below the bound."""
        return self.holds == (self.test.args[1] is self.bound)


def limits(body: Block) -> Iterator[Limit]:
    """Finds the tests of a loop's counters that every turn but the last must pass, from the outermost."""
    block, moves = body, steps(body)
    while moves and (branch := _exit_branch(block)):
        holds = bool(self_calls(branch.blocks[0]))
        onward = branch.blocks[not holds]
        is_only_branch = block is body and _always_calls(onward)
        for test, outcome, is_alone in _comparisons(branch.args[0], holds):
            for moving, bound in (test.args, test.args[::-1]):
                for counter in (moving, *moving.args):
                    if (step := moves.get(counter)) and (shift := offset(moving, counter)):
                        yield Limit(counter, step, shift, bound, test, outcome, branch, is_only_branch and is_alone)
        block = onward


def only_limit(body: Block) -> Limit | None:
    """Gives the limit of a loop that has no other way to end, and whose counter goes up or down by 1."""
    return next((each for each in limits(body) if each.is_only_exit and each.step.whole in (1, -1)), None)


def _exit_branch(block: Block) -> Node | None:
    """Gives the branch that holds all of the block's self-calls in one arm."""
    callers = [node for node in block.nodes if node.op in SELF_CALLS or (node.op == "branch" and _calls(node))]
    return callers[0] if len(callers) == 1 and _calls(callers[0]) == 1 else None


def _calls(branch: Node) -> int:
    """Counts the arms that may make a self-call."""
    return sum(bool(self_calls(arm)) for arm in branch.blocks)


def _always_calls(block: Block) -> bool:
    return any(
        node.op in SELF_CALLS or (node.op == "branch" and all(map(_always_calls, node.blocks))) for node in block.nodes
    )


def _comparisons(test: Node, holds: bool, is_alone: bool = True) -> Iterator[tuple[Node, bool, bool]]:
    """Gives each comparison that the test's outcome settles, with its own outcome and whether it is the whole test."""
    if test.op == "¬":
        yield from _comparisons(test.args[0], not holds, is_alone)
    elif test.op == ("∧" if holds else "∨"):
        for arg in test.args:
            yield from _comparisons(arg, holds, is_alone=False)
    elif test.op in ("<", "≤", "≠" if holds else "="):
        yield test, holds, is_alone


class Range(NamedTuple):
    """A loop runs the arm `turn` for each value of the counter from 0 to below `size`, and then the arm `end`.

    The size may be any number, so the counter ends equal to it only if it is whole, and 0 or more.
    """

    counter: Node
    size: Node
    branch: Node
    turn: Block
    end: Block


def range_of(loop: Node) -> Range | None:
    """Recognises a loop that counts from 0, by ones, up to a size, and has no other way to end."""
    (body,) = loop.blocks
    for limit in limits(body):
        starts_at_0 = loop.args[body.params.index(limit.counter)].equals(0)
        is_below = limit.is_exact or (limit.is_upper and limit.holds == (limit.test.op == "<"))
        turn, end = limit.branch.blocks[:: 1 if limit.branch.blocks[0].results is None else -1]
        counts_up = starts_at_0 and not limit.shift.factor and limit.step.whole == 1
        if limit.is_only_exit and counts_up and is_below and turn.results is None and not is_recursive(loop):
            return Range(limit.counter, limit.bound, limit.branch, turn, end)
    return None


def filled_tables(loop: Node, counted: Range) -> list[Node]:
    """Gives the parameters in which each turn puts the row at the counter, and which nothing reads before the end."""
    (body,), calls = loop.blocks, self_calls(counted.turn)
    blocks = blocks_of(Block(nodes=[*(node for node in body.nodes if node is not counted.branch), *counted.turn.nodes]))
    uses = Counter(reads(arg for block in blocks for node in block.nodes for arg in node.args))
    uses.update(reads(result for block in blocks for result in block.results or ()))

    def is_filled(table: Node, puts: Counter[Node]) -> bool:
        is_unread = uses[table] == len(puts) and all(uses[put] == times for put, times in puts.items())
        places = (table, counted.counter)
        return is_unread and all(put.op == "put" and put.attr is None and put.args[:-1] == places for put in puts)

    return [table for k, table in enumerate(body.params) if is_filled(table, Counter(call.args[k] for call in calls))]


def independent_range(loop: Node) -> Range | None:
    """Gives the range of a loop whose turns may run in any order: it carries only its counter, and then filled tables.

    A comprehension starts out so, and a derivative of one may be.
    """
    (body,) = loop.blocks
    if [node.op for node in body.nodes] != ["<", "branch"] or not (counted := range_of(loop)):
        return None
    tables = body.params[1:]
    has_size = loop.attr_as(Looping).is_independent or any(table.shape[:1] == (counted.size,) for table in tables)
    only_ends = not counted.end.nodes and (counted.end.results, body.results) == (tables, counted.branch.values)
    is_plain = has_size and only_ends and counted.counter is body.params[0] and counted.turn.nodes[-1].op == "again"
    return counted if is_plain and filled_tables(loop, counted) == list(tables) else None
