"""Follows values through branches and loops: which variable may receive which value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from hilbert.ir.nodes import Needs, Node, reads, self_calls, walk


def reached(starts: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """Gives the starts, with everything that a chain of neighbours leads to."""
    found, waiting = set[Node](), list(starts)
    while waiting:
        if (value := waiting.pop()) not in found:
            found.add(value)
            waiting += neighbours(value)
    return found


def sources(
    nodes: Sequence[Node], values: Iterable[Node], needs: Needs, is_root: Callable[[Node], bool] = lambda node: False
) -> list[Node]:
    """Lists, in order, the nodes that these values come from, and those that the roots come from."""
    wanted, found = set(reads(values)), []
    for node in reversed(nodes):
        if not wanted.isdisjoint(node.values) or is_root(node):
            wanted.update(needs[node])
            found.append(node)
    return found[::-1]


def delayed(nodes: Sequence[Node], waits: Callable[[Node], bool], uses: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """Reorders the nodes so that each one that waits stands just before its first user."""
    first_use: dict[Node, int] = {}
    place: dict[Node, int] = {}
    for position, node in reversed(list(enumerate(nodes))):
        place[node] = first_use.get(node, len(nodes)) if waits(node) else position
        for value in uses(node):
            first_use[value] = min(first_use.get(value, place[node]), place[node])
    return sorted(nodes, key=place.__getitem__)


def exits(node: Node) -> Iterator[tuple[Node, Node]]:
    """Pairs each result of a node's blocks with the output that receives it."""
    for block in node.blocks:
        yield from zip(block.results or (), node.values, strict=block.results is not None)


def entries(loop: Node) -> Iterator[tuple[Node, Node]]:
    """Pairs each starting value of a loop with the parameter that receives it."""
    return zip(loop.args, loop.blocks[0].params, strict=True)


def back_edges(loop: Node) -> Iterator[tuple[Node, Node]]:
    """Pairs what a loop's self-calls pass with its parameters, and what it returns with what those calls receive."""
    for call in self_calls(loop.blocks[0]):
        yield from zip(call.args, loop.blocks[0].params, strict=True)
        yield from zip(loop.values, call.values, strict=call.op == "recurse")


class Flow:
    """Holds a graph with an edge from each value to each variable that may receive it.

    `through` names the operands of a node that flow on into its values. A self-call makes no edge unless its loop is
    among the nodes, so the flow of a loop's body is that of a single turn.
    """

    def __init__(self, nodes: Iterable[Node] = (), through: Callable[[Node], Iterable[Node]] = lambda node: ()) -> None:
        self.senders: dict[Node, list[Node]] = defaultdict(list)
        self.receivers: dict[Node, list[Node]] = defaultdict(list)
        self._through = through
        for node in walk(nodes):
            self.link(node)

    def link(self, node: Node) -> None:
        """Adds the edges of one node."""
        if node.blocks and node.op != "call":
            self.add((*entries(node), *back_edges(node), *exits(node)) if node.op == "loop" else exits(node))
        elif operands := self._through(node):
            self.add((operand, value) for operand in operands for value in node.values)

    def add(self, edges: Iterable[tuple[Node, Node]]) -> None:
        for sender, receiver in edges:
            self.senders[receiver].append(sender)
            self.receivers[sender].append(receiver)

    def after(self, values: Iterable[Node]) -> set[Node]:
        """Gives these values and all that they flow into."""
        return reached(values, self.receivers.__getitem__)

    def before(self, values: Iterable[Node]) -> set[Node]:
        """Gives these values and all that flow into them."""
        return reached(values, self.senders.__getitem__)
