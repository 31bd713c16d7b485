"""Removes two kinds of waste from counted loops: twin counters, and the zeroing of a table that will be filled."""

from __future__ import annotations

from hilbert.analysis.loops import Range, counters, filled_tables, range_of
from hilbert.analysis.whole_numbers import sizes_among
from hilbert.ir.nodes import Block, Node, replace, walk
from hilbert.passes.schedule import Program


def _range_of_a_size(loop: Node, top: Block) -> Range | None:
    """Gives the loop's range if it runs up to the length of an axis, which is sure to be whole and 0 or more."""
    counted = range_of(loop)
    return counted if counted and any(counted.size in value.shape for value in (*top.params, *loop.values)) else None


def merge_counters(program: Program) -> None:
    """Replaces each counter by the first that has the same start and step, which leaves it for pruning to drop.

    Reverse mode makes such twins, since it counts the turns and the rows of its tape apart.
    """
    top, whole, same = program.block, program.whole, dict[Node, Node]()
    for loop in (node for node in walk(top.nodes) if node.op == "loop"):
        body, firsts = loop.blocks[0], dict[tuple[object, float], Node]()
        for param, step in counters(loop).items():
            if param in whole and param not in sizes_among(body.params):
                start = loop.args[body.params.index(param)]
                first = firsts.setdefault((start.number if start.op == "constant" else start, step), param)
                if first is not param:
                    same[param] = first
        # A counter that the loop returns has reached the size.
        if (counter := firsts.get((0, 1))) and (counted := _range_of_a_size(loop, top)):
            given = dict(zip(counted.branch.values, counted.end.results or (), strict=True))
            ends = zip(loop.values, (given.get(each, each) for each in body.results or ()), strict=True)
            same |= {value: counted.size for value, end in ends if same.get(end, end) is counter}
    replace(top, same)


def leave_blank(program: Program) -> None:
    """Skips the zeroing of a table in which each turn of a loop puts its row, and which no turn reads."""
    for loop in (node for node in walk(program.block.nodes) if node.op == "loop"):
        starts = dict(zip(loop.blocks[0].params, loop.args, strict=True))
        if any(start.op == "zeros" for start in loop.args) and (counted := _range_of_a_size(loop, program.block)):
            for table in filled_tables(loop, counted):
                if starts[table].op == "zeros" and table.shape[0] is counted.size:
                    starts[table].op = "blank"
