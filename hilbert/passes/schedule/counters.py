"""Merges a loop's twin counters. Reverse mode makes them, since it counts its turns and its tape's rows apart."""

from __future__ import annotations

from hilbert.analysis.loops import counters, range_of
from hilbert.analysis.whole_numbers import sizes_among
from hilbert.ir.nodes import Node, replace, walk
from hilbert.passes.schedule import Program


def merge_counters(program: Program) -> None:
    """Replaces each counter by the first that has the same start and step, which leaves it for pruning to drop."""
    top, whole, same = program.block, program.whole, dict[Node, Node]()
    for loop in (node for node in walk(top.nodes) if node.op == "loop"):
        body, firsts = loop.blocks[0], dict[tuple[object, float], Node]()
        for param, step in counters(loop).items():
            if param in whole and param not in sizes_among(body.params):
                start = loop.args[body.params.index(param)]
                first = firsts.setdefault((start.number if start.op == "constant" else start, step), param)
                if first is not param:
                    same[param] = first
        # A counter that the loop returns has reached the size, if that is the length of an axis.
        counter, counted = firsts.get((0, 1)), range_of(loop)
        if counter and counted and any(counted.size in value.shape for value in (*top.params, *loop.values)):
            given = dict(zip(counted.branch.values, counted.end.results or (), strict=True))
            ends = zip(loop.values, (given.get(each, each) for each in body.results or ()), strict=True)
            same |= {value: counted.size for value, end in ends if same.get(end, end) is counter}
    replace(top, same)
