"""Finds the work in a loop that is the same on every turn.

Such a node stays where it is, runs when it is first reached, and is remembered until the loop ends. So nothing runs,
or fails, that would not have, and errors keep their order.
"""

from __future__ import annotations

from hilbert.ir.nodes import Block, Node, self_calls
from hilbert.passes.schedule import Program


def find_invariants(program: Program) -> dict[Node, int]:
    """Notes each invariant node, with the outermost loop that it does not depend on.

    Gives the level of each value, which counts the enclosing loops that it depends on.
    """
    once, level = dict[Node, Node](), dict[Node, int]()

    def visit(block: Block, loops: tuple[Node, ...], remembered_in: Node | None) -> None:
        for node in block.nodes:
            own = max((level.get(value, 0) for value in program.needs[node]), default=0) if loops else 0
            if own < len(loops) and self_calls(Block(nodes=[node])):
                own = len(loops)
            if own < len(loops) and loops[own] is not remembered_in:
                once[node] = loops[own]
            level.update(dict.fromkeys(node.values, own))
            for inner in node.blocks:
                level.update(dict.fromkeys(inner.params, len(loops) + 1))
                if node.op == "loop":
                    # Even a loop that runs only once repeats its body.
                    visit(inner, (*loops, node), None)
                else:
                    visit(inner, loops, once.get(node, remembered_in))

    visit(program.block, (), None)
    program.once = once
    return level
