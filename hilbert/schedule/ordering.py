"""Moves size checks to the front, and other work into the branch that needs it."""

from __future__ import annotations

from hilbert.errors import ShapeError
from hilbert.ir import Block, Node, needs, reads
from hilbert.primitives import ENTRYWISE


def check_shapes_first(top: Block) -> None:
    """A mismatch between the arguments' sizes is reported before any work is done."""
    early = {param for param in top.params if not param.rank and any(param in each.shape for each in top.params)}
    for node in top.nodes:
        movable = _is_arithmetic(node) or (node.op == "check" and node.attr.kind is ShapeError)
        if movable and early.issuperset(reads(node.args)):
            early.add(node)
    top.nodes.sort(key=lambda node: node not in early)


def _is_arithmetic(node: Node) -> bool:
    return node.op in ENTRYWISE and not node.rank


def sink(block: Block, writable: set[Node]) -> None:
    """What only one arm of a branch uses goes into that arm. A `put` waits for the reads of its target."""
    # For each value: the position of its first user, and the arm that holds all its users, if one does.
    first: dict[Node, int] = {}
    arm_of: dict[Node, Block | None] = dict.fromkeys(reads(block.results or ()))
    arrivals: dict[Block, list[Node]] = {}
    staying = []
    for position, node in reversed(list(enumerate(block.nodes))):
        arm = None
        # A read that moved past a `put` would force a copy.
        if node.op == "put" or (node.outputs is None and writable.isdisjoint(reads(node.args))):
            arm = arm_of.get(node)
            position = first.get(node, len(block.nodes)) if arm or node.op == "put" else position
        if arm:
            arrivals.setdefault(arm, []).append(node)
        else:
            staying.append((position, node))
        uses = [(arm, needs([node]))]
        if node.op == "branch":
            uses = [(None, dict.fromkeys(reads((*node.args, *node.values))))]
            uses += [(inner, needs(inner.nodes, inner.results or ())) for inner in node.blocks]
        for user, values in uses:
            for value in values:
                first[value] = min(first.get(value, position), position)
                arm_of[value] = user if arm_of.get(value, user) is user else None
    staying.reverse()
    block.nodes = [node for _, node in sorted(staying, key=lambda placed: placed[0])]
    for node in block.nodes:
        for inner in node.blocks:
            inner.nodes[:0] = reversed(arrivals.get(inner, []))
            sink(inner, writable)
