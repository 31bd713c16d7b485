"""Keeps a loop from striding through a matrix on every turn, to read one of its columns."""

from __future__ import annotations

from hilbert.ir.nodes import Block, Node, defined_in, self_calls
from hilbert.passes.schedule import Program
from hilbert.passes.schedule.hoisting import find_invariants


def keep_columns(program: Program) -> None:
    """Reads the columns of a matrix that a loop does not change from a transposed copy."""
    writable, once, has_added = program.writable, program.once, False

    def visit(block: Block, loops: tuple[Node, ...]) -> None:
        nonlocal has_added
        for node in list(block.nodes):
            for inner in node.blocks:
                if node.op != "loop":
                    visit(inner, loops)
                elif all(call.op == "again" for call in self_calls(inner)):
                    visit(inner, (*loops, node))
            # These are the loops in which the node differs from turn to turn.
            around = loops[: loops.index(once[node])] if once.get(node) in loops else loops
            if around and _is_column(node) and node not in writable:
                matrix = node.args[0].args[0]
                if once.get(matrix) in around or matrix not in defined_in(around[-1]):
                    _read_from_copy(block, node, matrix)
                    has_added = True

    visit(program.block, ())
    if has_added:
        find_invariants(program)


def _read_from_copy(block: Block, read: Node, matrix: Node) -> None:
    copy, is_there = (Node("variable", shape=shape) for shape in (matrix.shape[::-1], matrix.shape[1:]))
    block.nodes.insert(block.nodes.index(read), Node("columns", (matrix,), site=read.site, outputs=(copy, is_there)))
    read.op, read.args = "column", (copy, is_there, matrix, read.args[1])


def _is_column(node: Node) -> bool:
    if node.op != "read" or len(node.args) != 2 or node.args[1].rank:
        return False
    return node.args[0].op == "spread" and node.args[0].axes == (1, 0) and node.args[0].rank == 2
