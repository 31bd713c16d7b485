"""Hands the entry that one turn of a loop writes to the next turn, which would have to wait to read it back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hilbert.ir.affine import Affine, Unknown
from hilbert.ir.nodes import Block, Node, defined_in, replace, self_calls, walk
from hilbert.ir.operations import Op
from hilbert.passes.schedule import Program
from hilbert.passes.schedule.sums import Sums


def forward_entries(program: Program) -> None:
    """Such an entry becomes one more argument of the loop."""
    top = program.block
    sums, block_of = Sums(program.whole), dict.fromkeys(top.nodes, top)
    for node in walk(top.nodes):
        sums.note(node)
        block_of.update({inner: block for block in node.blocks for inner in block.nodes})
    for loop in [node for node in block_of if node.op == "loop"]:
        body = loop.blocks[0]
        calls = self_calls(body)
        for read in list(_entries_read(loop, sums)) if all(call.op == "again" for call in calls) else ():
            table = body.params.index(read.args[0])
            places = [_place_after(call, body.params, read, sums) for call in (loop, *calls)]
            written = [_written(call.args[table], at, sums) for call, at in zip((loop, *calls), places, strict=True)]
            if any(written[1:]):
                for call, place, entry in zip((loop, *calls), places, written, strict=True):
                    call.args += (entry or _picked(block_of[call], call, call.args[table], place),)
                body.params += (carried := Node("variable", site=read.site, depth=read.args[0].depth),)
                block_of[read].nodes.remove(read)
                replace(body, {read: carried})


def _entries_read(loop: Node, sums: Sums) -> Iterator[Node]:
    """Those of the loop's own tables, at places that are known when a turn begins."""
    body, later = loop.blocks[0], None
    for node in walk(body.nodes, into_loops=False):
        if node.op == "read" and not node.rank and node.args[0] in body.params:
            later = later or defined_in(loop).difference(body.params)
            if all(index in sums.whole and later.isdisjoint(sums.of(index).terms) for index in node.args[1:]):
                yield node


def _place_after(call: Node, params: Sequence[Node], read: Node, sums: Sums) -> list[Affine]:
    pairs = zip(params, call.args, strict=True)
    values: dict[Unknown, Affine] = {
        param: sums.of(arg) if arg in sums.whole else Affine(0, {arg: 1}) for param, arg in pairs if param in sums.whole
    }
    return [sums.of(index).given(values) for index in read.args[1:]]


def _written(table: Node, place: list[Affine], sums: Sums) -> Node | None:
    if table.op != "put" or table.attr or not all(index in sums.whole and not index.rank for index in table.args[1:-1]):
        return None
    return table.args[-1] if list(map(sums.of, table.args[1:-1])) == place else None


def _picked(block: Block, before: Node, table: Node, place: list[Affine]) -> Node:
    """If there is no such entry, the read that this stands for is not reached."""

    def add(op: Op, *args: Node, attr: float | None = None) -> Node:
        node = Node(op, args, attr=attr, site=before.site, depth=before.depth)
        block.nodes.insert(block.nodes.index(before), node)
        return node

    indices = []
    for total in place:
        index = Node("constant", attr=float(total.constant))
        for unknown, factor in total.terms.items():
            assert isinstance(unknown, Node)
            term = unknown if abs(factor) == 1 else add("·", Node("constant", attr=float(abs(factor))), unknown)
            index = add("+" if factor > 0 else "−", index, term)
        indices.append(index)
    return add("pick", table, *indices, attr=0.0)
