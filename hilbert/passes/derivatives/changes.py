"""Represents tangents and cotangents, both called changes, and passes them through branches and loops.

An entry that was not chosen or not read must contribute nothing, even where its slope is NaN or ∞. A product with 0
will not do for that, and to let every 0 absorb would give `sqrt(x)²` the slope 0 at 0. So a change comes with a mask
of the entries that are present. Masks depend on comparisons alone, and those that nothing needs are pruned.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Block, Node, Shape
from hilbert.ir.primitives.layout import filled, spread
from hilbert.ir.primitives.rules import is_mask


class Change(NamedTuple):
    node: Node
    # This mask holds where an entry is present. It is a scalar, or has the node's shape.
    present: Node
    # This says whether the absent entries are 0. Until they are added to something, they may be anything.
    is_clean: bool = True


def everywhere(builder: Builder, node: Node) -> Change:
    return Change(node, builder.constant(1))


def nothing(builder: Builder, shape: Shape) -> Change:
    return Change(filled(builder, 0, shape), builder.constant(0))


def cleaned(builder: Builder, change: Change) -> Node:
    if change.is_clean or change.present.equals(1):
        return change.node
    return builder.apply("select", change.present, change.node, 0)


def plain(builder: Builder, change: Change) -> Change:
    """After a shortcut, makes the absent entries plain zeros. At worst that gives NaN, which gives up the shortcut."""
    return everywhere(builder, cleaned(builder, change)) if builder.shortcuts else change


def presence(builder: Builder, change: Change) -> Node:
    """Gives the change's mask, spread to the change's shape."""
    return change.present if change.present.rank else filled(builder, change.present, change.node.shape)


def both(builder: Builder, a: Node, b: Node) -> Node:
    if a is b or a.equals(1) or b.equals(1):
        return b if a.equals(1) else a
    for wide, other in ((a, b), (b, a)):
        if wide.op == "spread" and not other.rank:
            return spread(builder, builder.apply("∧", wide.args[0], other), wide.axes, wide.shape)
    return builder.apply("∧", a, b)


def added(builder: Builder, total: Change | None, more: Change) -> Change:
    if total is None or total.present.equals(0):
        return more
    if more.present.equals(0):
        return total
    if total.present is more.present:
        return Change(builder.apply("plus", total.node, more.node), more.present, total.is_clean and more.is_clean)
    node = builder.apply("plus", cleaned(builder, total), cleaned(builder, more))
    is_everywhere = total.present.equals(1) or more.present.equals(1)
    return everywhere(builder, node) if is_everywhere else Change(node, builder.apply("∨", total.present, more.present))


def summed(builder: Builder, changes: Iterable[Change]) -> Change:
    return functools.reduce(functools.partial(added, builder), changes)


def scaled(builder: Builder, change: Change, slope: Node) -> Change:
    if is_mask(slope):
        return Change(change.node, both(builder, change.present, slope), is_clean=False)
    if slope.equals(1) or slope.equals(-1):
        return change if slope.equals(1) else change._replace(node=builder.apply("negate", change.node))
    is_finite = slope.op == "constant" and abs(slope.number) < float("inf")
    node = slope if change.node.equals(1) else builder.apply("·", change.node, slope)
    return Change(node, change.present, change.is_clean and is_finite)


class Mask(enum.IntEnum):
    """Says what kind of mask is needed to tell which entries are present."""

    NONE = 0
    SCALAR = 1
    TENSOR = 2


@dataclass
class Crossing:
    """Passes the changes of some values through a branch or a loop, each as its varying sizes, entries and mask."""

    builder: Builder
    values: Sequence[Node]
    masks: dict[Node, Mask]
    # This maps each original size to the node that stands for it here, unless it is among those that vary.
    size: Callable[[Node], Node]
    varying: Container[Node] = ()

    def admit(self, changes: Mapping[Node, Change]) -> None:
        """Widens the masks, so that they can tell which entries of these changes are present."""
        for value in () if self.builder.shortcuts else self.values:
            present = changes[value].present if value in changes else self.builder.constant(0)
            needed = Mask.TENSOR if present.rank else Mask.NONE if present.equals(1) else Mask.SCALAR
            self.masks[value] = max(needed, self.masks.get(value, needed))

    def settled(self, attempt: Callable[[], Block]) -> Block:
        """Builds the body of a loop until no mask turns out to need more room than it was given."""
        while True:
            assumed, body = dict(self.masks), attempt()
            if all(self.masks.get(value, 0) == assumed.get(value, 0) for value in self.values):
                return body

    def packed(self, changes: Mapping[Node, Change], size: Callable[[Node], Node]) -> tuple[Node, ...]:
        self.admit(changes)
        builder, nodes = self.builder, list[Node]()
        for value in self.values:
            change = changes.get(value) or nothing(builder, tuple(map(size, value.shape)))
            nodes += [n for n, own in zip(change.node.shape, value.shape, strict=True) if own in self.varying]
            nodes.append(cleaned(builder, change))
            if mask := self.masks.get(value):
                nodes.append(presence(builder, change) if mask == Mask.TENSOR else change.present)
        return tuple(nodes)

    def declared(self, changes: dict[Node, Change]) -> tuple[Node, ...]:
        """Gives variables to receive what was packed, and enters them among the changes."""
        builder, nodes = self.builder, list[Node]()
        for value in self.values:
            shape = tuple(builder.variable() if n in self.varying else self.size(n) for n in value.shape)
            nodes += [n for n, own in zip(shape, value.shape, strict=True) if own in self.varying]
            nodes.append(node := builder.variable(shape))
            if mask := self.masks.get(value):
                nodes.append(builder.variable(shape if mask == Mask.TENSOR else ()))
            changes[value] = Change(node, nodes[-1]) if mask else everywhere(builder, node)
        return tuple(nodes)
