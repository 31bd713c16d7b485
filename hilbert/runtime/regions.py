"""Splits a program into regions that can each become a kernel: a loop, a stretch between loops, or all of it."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from hilbert import limits
from hilbert.errors import DomainError
from hilbert.ir.nodes import Block, Looping, Needs, Node, reads, walk

Kernel: TypeAlias = Callable[[Sequence[Any]], Sequence[Any]]

# LLVM's time grows faster than the length of a function.
_LONGEST_STRETCH, _LARGEST_REGION = 400, 20_000


class Region(NamedTuple):
    """Holds a piece of a program that can become a kernel. A loop's inputs start with its parameters."""

    nodes: Sequence[Node]
    inputs: tuple[Node, ...]
    outputs: tuple[Node, ...]
    loop: Node | None = None


class Variant(NamedTuple):
    """Says what a kernel may assume of its region's inputs."""

    constants: Mapping[Node, float]
    whole_numbers: Container[Node] = ()


def loop_region(loop: Node, needs: Needs) -> Region:
    body = loop.blocks[0]
    outside = needs.of(body.nodes, body.results or (), body.params) | dict.fromkeys(reads(body.params + loop.values))
    own = {*body.params, *loop.values}
    return Region([loop], (*body.params, *(value for value in outside if value not in own)), loop.values, loop)


def partition(block: Block, needs: Needs) -> Iterator[Region | Node]:
    """Groups a block into regions, but yields nodes that hold a loop alone, so an untaken branch is not compiled."""
    last = {value: position for position, node in enumerate(block.nodes) for value in needs[node]}
    last |= dict.fromkeys(reads(block.results or ()), len(block.nodes))
    start, cuts = 0, {view for result in block.results or () for view in _views_of_a_table(result, block)}
    for stop, node in enumerate([*block.nodes, None]):
        stands_alone = node is not None and (node in cuts or has_loop([node]))
        if stands_alone or node is None or stop - start == _LONGEST_STRETCH:
            nodes = block.nodes[start:stop]
            if any(value.rank for each in walk(nodes) for value in (*each.args, *each.values)):
                outputs = tuple(value for each in nodes for value in each.values if last.get(value, -1) >= stop)
                yield Region(nodes, tuple(needs.of(nodes)), outputs)
            else:
                yield from nodes
            start = stop + stands_alone
        if stands_alone and node is not None:
            yield node


def _views_of_a_table(value: Node, block: Block) -> list[Node]:
    """Lists the steps by which a value is cut from a table that a loop filled. A kernel would have to copy it."""
    views = []
    while value.op in ("reshape", "window"):
        views.append(value)
        value = value.args[0]
    return views if views and any(value in node.values for node in block.nodes if node.op == "loop") else []


def is_too_long(region: Region) -> bool:
    """Says whether the region has too many nodes to compile."""
    return sum(1 for _ in walk(region.nodes)) > _LARGEST_REGION


def has_loop(nodes: Iterable[Node]) -> bool:
    return any(node.op == "loop" for node in walk(nodes))


def too_deep(loop: Node) -> DomainError:
    fix = "a self-call in tail position, which passes its total along as an argument, has no limit"
    name = loop.attr_as(Looping).name
    return DomainError(f"{name} calls itself more than {limits.RECURSION_DEPTH:,} deep; {fix}", loop.site)
