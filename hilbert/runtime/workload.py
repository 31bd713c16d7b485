"""Lists the work of some nodes and their loops, in terms of sizes and numbers of turns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from hilbert.analysis.loops import only_limit
from hilbert.ir.nodes import SELF_CALLS, Node, Shape, walk

# This stands for a size, or a number of turns, that cannot be known beforehand.
GUESS = 30


class Distance(NamedTuple):
    """Stands for |stop − start|, which is a size or a number of turns."""

    stop: Node
    start: Node = Node("constant", attr=0.0)


# These are the turns of the loops around a node, with None for a loop that does not count them.
Turns: TypeAlias = tuple[Distance | None, ...]


def workload(nodes: Sequence[Node], once: Container[Node], turns: Turns = ()) -> Counter[tuple[Turns, Shape]]:
    """Counts the nodes by how often they run, and by the shape that they pass over."""
    found = Counter((turns, shape) for shape in shapes_worked_on(nodes, once))
    for node in walk(nodes, into_loops=False):
        if node.op == "loop" and not (turns and node in once):
            found.update(workload(node.blocks[0].nodes, once, (*turns, turns_of(node))))
    return found


def shapes_worked_on(nodes: Sequence[Node], once: Container[Node]) -> Iterator[Shape]:
    """Yields the largest shape that each node passes over, leaving out inner loops' bodies and invariant work."""
    for node in walk(nodes, into_loops=False):
        if node not in once:
            is_read = node.op in ("read", "pick", "window", "search")
            touched = (node,) if is_read else node.args[-1:] if node.op == "put" else (node, *node.args)
            yield () if node.op in ("loop", *SELF_CALLS) else max((value.shape for value in touched), key=len)


def turns_of(loop: Node) -> Distance | None:
    """Gives the number of turns of a loop that counts by ones to a bound, and has no other way to end."""
    limit = only_limit(loop.blocks[0])
    return limit and Distance(limit.bound, loop.args[loop.blocks[0].params.index(limit.counter)])
