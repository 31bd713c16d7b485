"""Hands the entry that one turn of a loop writes to the next turn, which would have to wait to read it back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hilbert.analysis.bounds import ProgramBounds
from hilbert.ir.affine import Affine, Unknown, unknowns
from hilbert.ir.nodes import Block, Node, blocks_of, defined_in, replace, self_calls, walk
from hilbert.ir.operations import Op
from hilbert.passes.schedule import Program


def forward_entries(program: Program) -> None:
    """Makes each such entry one more argument of its loop."""
    bounds = ProgramBounds(program.whole)
    block_of = {node: block for block in blocks_of(program.block) for node in block.nodes}
    for loop in [node for node in block_of if node.op == "loop"]:
        (body,), calls = loop.blocks, (loop, *self_calls(loop.blocks[0]))
        for read, place in list(_entries_read(loop, bounds)) if all(call.op != "recurse" for call in calls) else ():
            table = body.params.index(read.args[0])
            places = [_place_after(call, body.params, place, bounds) for call in calls]
            written = [_written(call.args[table], at, bounds) for call, at in zip(calls, places, strict=True)]
            if any(written[1:]):
                for call, at, entry in zip(calls, places, written, strict=True):
                    call.args += (entry or _picked(block_of[call], call, call.args[table], at),)
                body.params += (carried := Node("variable", site=read.site, depth=read.args[0].depth),)
                block_of[read].nodes.remove(read)
                replace(body, {read: carried})


def _entries_read(loop: Node, bounds: ProgramBounds) -> Iterator[tuple[Node, list[Affine]]]:
    """Gives the reads of the loop's own tables at places that are known when a turn begins, with those places."""
    (body,), later = loop.blocks, None
    for node in walk(body.nodes, into_loops=False):
        if node.op == "read" and not node.rank and node.args[0] in body.params:
            later = later or defined_in(loop).difference(body.params)
            place = [total for index in node.args[1:] if (total := bounds.affine(index))]
            if len(place) == node.args[0].rank and all(later.isdisjoint(total.terms) for total in place):
                yield node, place


def _place_after(call: Node, params: Sequence[Node], place: list[Affine], bounds: ProgramBounds) -> list[Affine]:
    """Gives the place that the next turn will read, in terms of what is known at the call."""
    pairs = zip(params, call.args, strict=True)
    values: dict[Unknown, Affine] = {param: bounds.affine(arg) or Affine(0, {arg: 1}) for param, arg in pairs}
    return [total.given(values) for total in place]


def _written(table: Node, place: list[Affine], bounds: ProgramBounds) -> Node | None:
    """Gives the entry that has just been put at this place, if one has."""
    is_plain = table.op == "put" and not table.attr and not any(index.rank for index in table.args[1:-1])
    return table.args[-1] if is_plain and list(map(bounds.affine, table.args[1:-1])) == place else None


def _picked(block: Block, before: Node, table: Node, place: list[Affine]) -> Node:
    """Reads the entry ahead of a call. If there is none, the read that this stands for will not be reached."""

    def add(op: Op, *args: Node, attr: float | None = None) -> Node:
        node = Node(op, args, attr=attr, site=before.site, depth=before.depth)
        block.nodes.insert(block.nodes.index(before), node)
        return node

    indices = []
    for total in place:
        index = Node("constant", attr=float(total.constant))
        for unknown in unknowns(total):
            factor = total.terms[unknown]
            term = unknown if abs(factor) == 1 else add("·", Node("constant", attr=float(abs(factor))), unknown)
            index = add("+" if factor > 0 else "−", index, term)
        indices.append(index)
    return add("pick", table, *indices, attr=0.0)
