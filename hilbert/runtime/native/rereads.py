"""Finds where a turn of a loop may read the entry that the last turn wrote, which a kernel then keeps in a register."""

from __future__ import annotations

import itertools

from hilbert.analysis.loops import offset
from hilbert.ir.nodes import Block, Node, walk


def rereads(table: Node, body: Block) -> list[Node]:
    """Lists the reads of several entries of a vector, and of the entry next to one that is put. It is only a guess."""
    uses = [node for node in walk(body.nodes) if table in node.args[:1]]
    reads = [node for node in uses if node.op in ("read", "pick", "window")]
    puts = [node for node in uses if node.op == "put" and len(node.args) == table.rank + 2]
    runs = [node for node in reads if node.rank and table.rank == 1]
    # If the loop moves along several axes, the last is taken to be the fastest.
    for put, axis in itertools.product(puts, range(table.rank, 0, -1)):
        if neighbours := [read for read in reads if not read.rank and _is_next_to(read, put, axis, body)]:
            return runs + neighbours
    return runs


def _is_next_to(read: Node, put: Node, axis: int, body: Block) -> bool:
    """Says whether two places differ in one subscript alone, where one of the loop's arguments is moved by 1."""
    a, b = read.args[axis], put.args[axis]
    gap = (b in body.params and offset(a, b)) or (a in body.params and offset(b, a))
    is_aligned = read.args[:axis] == put.args[:axis] and read.args[axis + 1 :] == put.args[axis + 1 : -1]
    return is_aligned and bool(gap and gap.whole in (1, -1))
