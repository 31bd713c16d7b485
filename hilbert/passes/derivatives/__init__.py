"""Takes derivatives, from IR to IR. That happens while lowering, so they nest and rewrites see only ordinary nodes."""

from __future__ import annotations

from hilbert.ir.nodes import Block, Node


def remove_markers(block: Block, standing: dict[Node, Node] | None = None) -> None:
    """Takes out the nodes that only ∂ reads: those that give a variable its identity, and stated derivatives."""
    standing = {} if standing is None else standing

    def plain(values: tuple[Node, ...]) -> tuple[Node, ...]:
        return tuple(standing.get(value, value) for value in values)

    for param in block.params:
        param.shape = plain(param.shape)
    nodes, block.nodes = block.nodes, []
    for node in nodes:
        node.args = plain(node.args)
        for value in node.values:
            value.shape = plain(value.shape)
        if node.op in ("varying", "stated"):
            standing |= zip(node.values, node.args, strict=True)
        else:
            block.nodes.append(node)
            for inner in node.blocks:
                remove_markers(inner, standing)
    block.results = None if block.results is None else plain(block.results)
