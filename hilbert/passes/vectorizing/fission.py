"""Takes the sums under a condition out of a body that has to be a loop, since for all entries at once they are a sort.

They are worked out beforehand without their checks, by reads that cannot fail. The checks stay in the loop.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hilbert.errors import ShapeError
from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import Block, Complaint, Node, needs, reads, walk
from hilbert.ir.primitives import ENTRYWISE
from hilbert.passes.vectorizing.batch import NeedsAnEntry, Refused
from hilbert.passes.vectorizing.lifting import Lifter


def sum_beforehand(builder: Builder, body: Block, position: Node, count: Node) -> None:
    site = builder.site
    for value, earlier in list(_candidates(body, [], {position})):
        if (totals := _for_all(builder, earlier, value, position, count)) is None:
            continue
        if value.op == "contract":
            value.op, value.args, value.attr = "read", (totals, position), None
            continue
        body.nodes.insert(0, total := Node("read", (totals, position), site=value.site, depth=position.depth))
        steering = _steering(body)
        for node in walk(body.nodes):
            if node.op in ENTRYWISE and node not in steering:
                node.args = tuple(total if arg is value else arg for arg in node.args)
    builder.site = site


def _candidates(block: Block, around: Sequence[Node], varying: set[Node]) -> Iterator[tuple[Node, list[Node]]]:
    """Each count of a filter, and each sum over an axis of varying length, with the nodes on the way to it."""
    earlier = list(around)
    for node in block.nodes:
        for arm in node.blocks if node.op == "branch" else ():
            yield from _candidates(arm, earlier, varying)
        earlier.append(node)
        if not varying.isdisjoint(needs([node])):
            varying.update(node.values)
            is_masked = node.op == "contract" and any(not varying.isdisjoint(arg.shape) for arg in node.args)
            if node.op == "nonzero" or (is_masked and varying.isdisjoint(node.shape)):
                yield node.values[0], list(earlier)


def _for_all(builder: Builder, earlier: Sequence[Node], value: Node, position: Node, count: Node) -> Node | None:
    wanted, part = set(reads([value])), list[Node]()
    for node in reversed(earlier):
        if node.op == "check" and node.attr_as(Complaint).kind is ShapeError:
            return None
        if not wanted.isdisjoint(node.values):
            wanted = wanted.union(needs([node])).difference(node.values)
            part.insert(0, node)
    if any(each.op == "check" for each in walk(part)) or any(
        each.depth > builder.depth for each in wanted - {position}
    ):
        return None
    try:
        with builder.inside(Block()) as block:
            lifter = Lifter(builder, position, count, has_entries=False)
            lifter.is_unchecked = lifter.is_speculative = True
            block.results = lifter.lift(Block(nodes=part, results=(value,)))
            if not lifter.is_lean(block):
                return None
    except (Refused, NeedsAnEntry):
        return None
    copier = Copier(builder, {})
    copier.copy_all(block.nodes)
    return copier.value(block.results[0])


def _steering(body: Block) -> set[Node]:
    """What sizes, indices and branches come from. That must agree with the list, which may be rounded otherwise."""
    waiting = [size for node in walk(body.nodes) for value in (*node.args, *node.values) for size in value.shape]
    waiting += (arg for node in walk(body.nodes) if node.op not in ENTRYWISE for arg in node.args if not arg.rank)
    found = set[Node]()
    while waiting:
        if (value := waiting.pop()) not in found:
            found.add(value)
            waiting += value.args if value.op in ENTRYWISE else ()
    return found
