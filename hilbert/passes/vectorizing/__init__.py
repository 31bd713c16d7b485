"""Turns the body of a comprehension, which works out one entry, into operations on whole tensors.

The result has spreads, selections and contractions where the body had indices, branches and sums, and so is what the
rewrites know. It is used only if no array is left that is larger than the job; otherwise the comprehension is a loop.
"""

from __future__ import annotations

from collections.abc import Sequence

from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import Block, Node
from hilbert.ir.primitives.layout import or_zeros
from hilbert.passes.vectorizing.batch import NeedsAnEntry, Refused
from hilbert.passes.vectorizing.lifting import Lifter


def vectorized(builder: Builder, body: Block, position: Node, count: Node) -> Sequence[Node] | None:
    """Gives the body's results for all the positions below the count, along a new first axis, or else None."""
    if not builder.options.optimize:
        return None
    site = builder.site
    try:
        try:
            block = lifted(builder, body, position, count, builder.bounds.is_below(builder.constant(0), count))
        except NeedsAnEntry:
            return _unless_empty(builder, lifted(builder, body, position, count, True), count)
    except Refused:
        return None
    finally:
        builder.site = site
    copier = Copier(builder, {})
    copier.copy_all(block.nodes)
    return copier.values(block.results or ())


def lifted(
    builder: Builder, body: Block, position: Node, count: Node, has_entries: bool = False, is_speculative: bool = False
) -> Block:
    with builder.inside(Block()) as block:
        lifter = Lifter(builder, position, count, has_entries)
        lifter.is_unchecked = lifter.is_speculative = is_speculative
        block.results = lifter.lift(body)
        if not lifter.is_lean(block):
            raise Refused
    return block


def _unless_empty(builder: Builder, block: Block, count: Node) -> Sequence[Node]:
    if not all(builder.is_known_size(size) for each in block.results or () for size in each.shape):
        raise Refused
    return or_zeros(builder, builder.apply("<", 0, count), block)
