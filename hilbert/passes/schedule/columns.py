"""Keeps a loop from striding through a matrix on every turn, to read one of its columns."""

from __future__ import annotations

from hilbert.ir.nodes import Node, blocks_of
from hilbert.passes.schedule import Program
from hilbert.passes.schedule.hoisting import find_invariants


def keep_columns(program: Program) -> None:
    """Reads the columns of a matrix that a loop does not change from a transposed copy."""
    reads = [(block, node) for block in blocks_of(program.block) for node in block.nodes if _is_column(node)]
    level = find_invariants(program) if reads else {}
    for block, read in reads:
        matrix = read.args[0].args[0]
        if level[read] > level.get(matrix, 0) and read not in program.writable:
            copy, is_there = (Node("variable", shape=shape) for shape in (matrix.shape[::-1], matrix.shape[1:]))
            room = Node("columns", (matrix,), site=read.site, outputs=(copy, is_there))
            block.nodes.insert(block.nodes.index(read), room)
            read.op, read.args = "column", (copy, is_there, matrix, read.args[1])


def _is_column(node: Node) -> bool:
    if node.op != "read" or len(node.args) != 2 or node.args[1].rank:
        return False
    return node.args[0].op == "spread" and node.args[0].axes == (1, 0) and node.args[0].rank == 2
