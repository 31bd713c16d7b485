"""Spares a loop that counts from 0 up to a size its twin counters, and the zeroing of the tables that it fills."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hilbert.analysis.counting import WholeNumbers, sizes_among, step_of
from hilbert.ir.nodes import Block, Node, reads, replace, self_calls, walk
from hilbert.passes.schedule import Program


class _Counting(NamedTuple):
    """A loop takes the arm `onward` for each value of the counter below the size, and then `leaving`."""

    counter: Node
    size: Node
    onward: Block
    leaving: Block


def _counting(loop: Node, top: Block) -> _Counting | None:
    body, sizes = loop.blocks[0], {size for value in (*top.params, *loop.values) for size in value.shape}
    branch = body.nodes[-1] if body.nodes else loop
    if branch.op != "branch" or (test := branch.args[0]).op not in ("<", "≤", "="):
        return None
    onward, leaving = branch.blocks if test.op == "<" else branch.blocks[::-1]
    counter, count = test.args[::-1] if test.op == "≤" else test.args
    if counter not in body.params or onward.results is not None or self_calls(leaving):
        return None
    is_plain = loop.args[body.params.index(counter)].equals(0) and step_of(loop, counter) == 1
    return _Counting(counter, count, onward, leaving) if is_plain and count in sizes else None


def merge_counters(top: Block, whole: WholeNumbers) -> bool:
    """Reverse mode counts the turns and the rows of its tape apart. Gives whether there is something to prune."""
    same: dict[Node, Node] = {}
    for loop in (node for node in walk(top.nodes) if node.op == "loop"):
        body, firsts = loop.blocks[0], dict[tuple[object, float], Node]()
        for param, start in zip(body.params, loop.args, strict=True):
            if param in whole and param not in sizes_among(body.params) and (step := step_of(loop, param)):
                first = firsts.setdefault((start.number if start.op == "constant" else start, step), param)
                if first is not param:
                    same[param] = first
        if (counting := _counting(loop, top)) and (counter := firsts.get((0, 1))):
            given = dict(zip(body.nodes[-1].values, counting.leaving.results or (), strict=True))
            ends = zip(loop.values, (given.get(each, each) for each in body.results or ()), strict=True)
            same |= {value: counting.size for value, end in ends if same.get(end, end) is counter}
    if same:
        replace(top, same)
    return bool(same)


def leave_blank(program: Program) -> None:
    """A table need not start as zeros if each turn puts its row, and none reads it."""
    top = program.block
    for loop in (node for node in walk(top.nodes) if node.op == "loop"):
        if not (counting := _counting(loop, top)):
            continue
        body, calls = loop.blocks[0], self_calls(counting.onward)
        uses = Counter(reads(_operands([*body.nodes[:-1], *counting.onward.nodes])))
        for position, (table, start) in enumerate(zip(body.params, loop.args, strict=True)):
            puts = Counter(call.args[position] for call in calls)
            is_unread = uses[table] == len(puts) and all(uses[put] == times for put, times in puts.items())
            is_filled = all(_fills(put, table, counting.counter) for put in puts)
            if start.op == "zeros" and table.shape[0] is counting.size and is_filled and is_unread:
                start.op = "blank"


def _operands(nodes: Sequence[Node]) -> Iterator[Node]:
    for node in walk(nodes):
        yield from node.args
        for block in node.blocks:
            yield from block.results or ()


def _fills(put: Node, table: Node, counter: Node) -> bool:
    return put.op == "put" and put.attr is None and put.args[:-1] == (table, counter)
