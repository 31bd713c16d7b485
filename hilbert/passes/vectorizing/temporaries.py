"""Judges whether whole-tensor code would make an array larger than what it reads and gives."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import ON_FAILURE, VIEWS, Block, Node, Shape, broadcasts, needs, walk
from hilbert.ir.primitives import ENTRYWISE
from hilbert.passes.pruning import prune
from hilbert.passes.rewrites import rewrite

# This counts an array's axes of each size, leaving out those that are known to be short.
_Axes: TypeAlias = Counter[Node | float]
_SHORT_AXIS = 16
_DEEPEST = 32


def is_lean(builder: Builder, block: Block, along: Node | None = None, sums: Sequence[Shape] = ()) -> bool:
    """Says whether a block, once rewritten, makes no large array. Given `along`, only arrays with that axis count."""
    if along and not _axes((along,)):
        return True
    block = Block(nodes=[*unmade(needs(block.nodes, block.results or ())), *block.nodes], results=block.results)
    inputs = sorted(needs(block.nodes, block.results or ()), key=lambda value: value.rank)
    room = [value.shape for value in inputs if value.rank]
    # Some of a tensor's rows, or a few more than it has, take about the room of all of them.
    room += [
        (*shape[:axis], along, *shape[axis + 1 :])
        for shape in room
        for axis, size in enumerate(shape)
        if along and builder.bounds.is_below(along, size, -_SHORT_AXIS)
    ]
    # An array with fewer columns than a result takes no more room than that result.
    sizes = dict.fromkeys(size for value in inputs for size in value.shape)
    room += [
        (*value.shape[:-1], size)
        for value in block.results or ()
        for size in sizes
        if value.rank > 1 and builder.bounds.is_below(size, value.shape[-1], 0)
    ]
    # A sum under a mask is held for all the entries at once, since only so can it be a sort.
    room += sums
    marked = (along,) if along else ()
    if not _has_large(block, room, marked):
        return True
    copier, same = Copier(trial := Builder(), {}), dict[object, Node]()
    for value in dict.fromkeys([*(size for size in marked if size.op != "constant"), *inputs]):
        # Sizes that are known to be equal become one size in the trial copy.
        variable = trial.variable(copier.values(value.shape))
        copier.copies[value] = same.setdefault((not value.rank and builder.bounds.affine(value)) or value, variable)
    trial.top.params = tuple(same.values())
    copier.copy_all(block.nodes)
    trial.top.results = copier.values(block.results or ())
    rewritten, _ = rewrite(trial.top)
    prune(rewritten)
    return not _has_large(rewritten, list(map(copier.values, room)), copier.values(marked))


def unmade(inputs: Iterable[Node]) -> dict[Node, None]:
    """Finds the entrywise work on spread vectors behind these values. It may never be stored, so it is no input."""
    found: dict[Node, None] = {}

    @functools.cache
    def is_unmade(value: Node, depth: int) -> bool:
        if value.rank > 1 and depth and (value.op in ENTRYWISE or value.op == "spread"):
            below = [is_unmade(arg, depth - 1) for arg in value.args]
            if any(below) and value.op != "spread":
                found[value] = None
            return any(below) or broadcasts(value)
        return False

    for value in inputs:
        is_unmade(value, _DEEPEST)
    return found


def _has_large(block: Block, room: Sequence[Shape], marked: Shape) -> bool:
    room = [*room, *(value.shape for value in block.results or ())]
    unfiltered = {node.values[0]: node.args[0].shape[0] for node in walk(block.nodes) if node.op == "nonzero"}
    for value in _arrays(block):
        at_most = tuple(unfiltered.get(size, size) for size in value.shape)
        if _axes(marked) <= _axes(value.shape) and not (fits_in(value.shape, room) or fits_in(at_most, room)):
            return True
    return False


def fits_in(shape: Shape, room: Iterable[Shape]) -> bool:
    """Says whether an array has at most one long axis, or else no more long axes than one of these shapes."""
    axes = _axes(shape)
    return axes.total() <= 1 or any(axes <= _axes(each) for each in room)


def _axes(shape: Shape) -> _Axes:
    sizes = (size.number if size.op == "constant" else size for size in shape)
    return Counter(size for size in sizes if isinstance(size, Node) or size > _SHORT_AXIS)


def _arrays(block: Block) -> Iterator[Node]:
    # A part of a concatenation is no larger than the whole, which is judged in its turn.
    parts = {arg for node in block.nodes if node.op == "concatenate" for arg in node.args if arg.op == "concatenate"}
    for node in block.nodes:
        if node.op not in (*VIEWS, "window", "indices", "reshape") and node not in parts:
            yield from (value for value in node.values if value.rank > 1)
        for inner in node.blocks[node.op == "branch" and is_first_arm_exempt(node) :]:
            yield from _arrays(inner)


def is_first_arm_exempt(branch: Node) -> bool:
    """Says whether the arrays of a branch's first arm do not count, as it runs only on a failure or on few entries."""
    return branch.attr == ON_FAILURE or branch.args[0].op == "isFew"
