"""Takes derivatives, from IR to IR. That happens while lowering, so they nest and rewrites see only ordinary nodes."""

from __future__ import annotations

from hilbert.ir.nodes import Block, Node, blocks_of, replace, walk

_MARKERS = ("varying", "stated")


def remove_markers(top: Block) -> None:
    """Takes out the nodes that only ∂ reads: those that give a variable its identity, and stated derivatives."""
    standing: dict[Node, Node] = {}
    for node in walk(top.nodes):
        if node.op in _MARKERS:
            standing |= zip(node.values, [standing.get(arg, arg) for arg in node.args], strict=True)
    for block in blocks_of(top):
        block.nodes = [node for node in block.nodes if node.op not in _MARKERS]
    replace(top, standing)
