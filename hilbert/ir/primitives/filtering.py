"""Defines `nonzero`, which lists the positions at which a vector holds."""

from __future__ import annotations

import numpy as np

from hilbert.assembly.tensors import Tensor, most, scalar
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.rules import FLAT
from hilbert.ir.primitives.table import Array, Destination, Structured, define, need_rank


def nonzero(builder: Builder, mask: Node) -> Node:
    """Builds a node that gives the number of positions and then the positions, and returns the latter."""
    need_rank(builder, "nonzero", mask, 1, 1, "a vector")
    positions: Node | None = builder.recall(("nonzero", mask))
    if positions is None:
        positions = builder.variable((builder.variable(),))
        builder.append(Node("nonzero", (mask,), outputs=(*positions.shape, positions)))
        builder.bounds.assume(builder.apply("≤", positions.shape[0], mask.shape[0]), True)
        builder.remember(("nonzero", mask), positions)
        builder.remember(("holds", builder.apply("isSize", builder.apply("abs", positions))), True)
    return positions


def _nonzero(_: None, shape: tuple[int, ...], mask: Array) -> tuple[float, Array]:
    positions = np.flatnonzero(abs(mask) > 0)
    return float(len(positions)), positions.astype(float)


def _native_nonzero(target: Destination[None], mask: Tensor) -> tuple[Tensor, Tensor]:
    """Writes every position, and lets the next overwrite one that is not kept, so no branch can be mispredicted."""
    frame = target.frame
    positions, kept = frame.new(mask.sizes), frame.variable(0)
    for position in frame.count(0, mask.sizes[0]):
        positions.set((kept.get(),), position)
        kept.set(kept.get() + mask.at((position,)).truth().bits())
    count = kept.get()
    count.at_most = most(mask.sizes[0])
    return scalar(count.real()), positions.reshaped((count,))


define(Structured("nonzero", _nonzero, _native_nonzero, nonzero, derivative=FLAT))
