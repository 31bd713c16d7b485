"""Judges whether whole-tensor code would make an array larger than what it reads and gives."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from hilbert.builder import Builder
from hilbert.copying import Copier
from hilbert.ir import ON_FAILURE, VIEWS, Block, Node, Shape, needs
from hilbert.rewrites import rewrite
from hilbert.schedule.pruning import prune

_SMALL_AXIS = 16


def is_lean(block: Block, along: Node | None = None, padded: Sequence[Node] = ()) -> bool:
    """Only arrays with an axis `along` count, if it is given. The rewrites are tried where they might help."""
    if not _has_large(block, list(needs(block.nodes, block.results or ())), along, padded):
        return True
    copier = Copier(builder := Builder(), {})
    for value in sorted(needs(block.nodes, block.results or ()), key=lambda value: value.rank):
        copier.copies[value] = builder.variable(copier.values(value.shape))
    builder.top.params = tuple(copier.copies.values())
    copier.copy_all(block.nodes)
    builder.top.results = copier.values(block.results or ())
    trial, _ = rewrite(builder.top)
    prune(trial)
    # A size that was worked out in the block cannot be told from others after the rewrites.
    outer = [copier.value(size) for size in padded if copier.value(size) in trial.params or size.op == "constant"]
    return not _has_large(
        trial, trial.params, along and copier.value(along), outer if len(outer) == len(padded) else ()
    )


def _has_large(block: Block, inputs: Sequence[Node], along: Node | None, padded: Sequence[Node]) -> bool:
    if along is not None and not _axes((along,)):
        return False
    room = [_axes(value.shape) for value in (*inputs, *(block.results or ())) if value.rank]
    # A sum under a mask may keep further axes, as long as it has lost the one that it ran over.
    marks = [_axes((along, bound)) for bound in padded if along] or [_axes((along,) if along else ())]
    return any(
        axes.total() > 1 and any(mark <= axes for mark in marks) and not any(axes <= each for each in room)
        for axes in (_axes(value.shape) for value in _arrays(block))
    )


def _axes(shape: Shape) -> Counter[Node | float]:
    sizes = (size.number if size.op == "constant" else size for size in shape)
    return Counter(size for size in sizes if isinstance(size, Node) or size > _SMALL_AXIS)


def _arrays(block: Block) -> Iterator[Node]:
    for node in block.nodes:
        if node.op not in (*VIEWS, "window", "indices", "reshape"):
            yield from (value for value in node.values if value.rank > 1)
        for inner in node.blocks if node.attr != ON_FAILURE else ():
            yield from _arrays(inner)
