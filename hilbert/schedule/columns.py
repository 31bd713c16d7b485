"""Keeps a loop from striding through a matrix on every turn, to read one of its columns."""

from __future__ import annotations

from hilbert.ir import Block, Node, defined_in, self_calls, walk


def keep_columns(top: Block, writable: set[Node], once: dict[Node, Node]) -> bool:
    """Gives whether it has added any node."""
    blocks: list[tuple[Block, Node]] = []
    for loop in walk(top.nodes):
        if loop.op == "loop" and all(call.op == "again" for call in self_calls(loop.blocks[0])):
            branches = (node for node in walk(loop.blocks[0].nodes, into_loops=False) if node.op == "branch")
            blocks += [(block, loop) for node in (loop, *branches) for block in node.blocks]
    has_added = False
    for block, loop in blocks:
        for node in [node for node in block.nodes if _is_column(node) and node not in once and node not in writable]:
            matrix = node.args[0].args[0]
            if matrix in once or matrix not in defined_in(loop):
                copy, is_there = (Node("variable", shape=shape) for shape in (matrix.shape[::-1], matrix.shape[1:]))
                keeper = Node("columns", (matrix,), site=node.site, outputs=(copy, is_there))
                block.nodes.insert(block.nodes.index(node), keeper)
                node.op, node.args, has_added = "column", (copy, is_there, matrix, node.args[1]), True
    return has_added


def _is_column(node: Node) -> bool:
    if node.op != "read" or len(node.args) != 2 or node.args[1].rank:
        return False
    return node.args[0].op == "spread" and node.args[0].axes == (1, 0) and node.args[0].rank == 2
