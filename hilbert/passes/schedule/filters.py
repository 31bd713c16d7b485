"""Counts the entries that a condition keeps without listing them, where nothing reads the list."""

from __future__ import annotations

from hilbert.ir.nodes import Node, blocks_of, reads, replace, walk
from hilbert.ir.primitives.contraction.subscripts import SUM, Subscripts
from hilbert.passes.schedule import Program


def count_without_listing(program: Program) -> None:
    top = program.block
    blocks = blocks_of(top)
    filters = [(block, node) for block in blocks for node in block.nodes if node.op == "nonzero"]
    if not filters:
        return
    used = set(reads(value for block in blocks for value in block.results or ()))
    used.update(reads(arg for node in walk(top.nodes) for arg in node.args))
    counts = {}
    for block, node in filters:
        (mask,), (count, positions), place = node.args, node.values, block.nodes.index(node)
        if positions not in used:
            holds = Node("∨", (mask, Node("constant", attr=0.0)), mask.shape, site=node.site)
            counts[count] = Node("contract", (holds,), attr=Subscripts(SUM, ((0,),), ()), site=node.site)
            block.nodes[place : place + 1] = holds, counts[count]
    replace(top, counts)
