"""Holds the values of a comprehension's body for all its entries at once.

A value that depends on the position is batched: it gains a first axis. An axis whose size depends on the position is
padded to one size for all, with a mask for the places that each entry really has.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import VIEWS, Block, Node, Shape, reads
from hilbert.ir.operations import Op
from hilbert.ir.primitives.contraction import contraction, total
from hilbert.ir.primitives.contraction.subscripts import EMPTY, MAX, Semiring
from hilbert.ir.primitives.layout import counting, spread


class Refused(Exception):
    """The body has to run entry by entry."""


class NeedsAnEntry(Exception):
    """Some of the work that all entries share would not be safe if there were none."""


class Lifted(NamedTuple):
    node: Node
    is_batched: bool


class Padding(NamedTuple):
    bound: Node
    # The mask has a row for each entry, which holds at the places that are not padding.
    mask: Node
    # An entry's places lie at the start or the end of its row, or are scattered. Only the first keeps their numbers.
    aligned: Literal["start", "end"] | None
    # The padding is valid only for the entries that take these arms.
    arms: tuple[Node, ...] = ()


class Batch:
    def __init__(self, builder: Builder, position: Node, count: Node, has_entries: bool) -> None:
        self.builder, self.position, self.count, self.has_entries = builder, position, count, has_entries
        self.shared = Copier(builder, {})
        self.values = {position: Lifted(counting(builder, count), True)}
        self.paddings: dict[Node, Padding] = {}
        self.masked_sums: list[Shape] = []
        # Each enclosing branch has a mask here, of the entries that take the current arm.
        self.arms: tuple[Node, ...] = ()
        # This says whether a check has been put off, so that what follows it may see values that failed it.
        self.is_unchecked = False
        # This says whether some entries might never have reached this body.
        self.is_speculative = False

    @property
    def active(self) -> Node | None:
        """Gives the mask of the entries that get here, or None if all do."""
        return self.arms[-1] if self.arms else None

    @property
    def is_reached(self) -> bool:
        """Says whether some entry is sure to get here."""
        return self.has_entries and self.active is None

    def varies(self, values: Iterable[Node]) -> bool:
        return not self.values.keys().isdisjoint(reads(values))

    def get(self, value: Node) -> Lifted:
        if value.op not in VIEWS or not self.varies([value]):
            self.shape(value.shape)
            return self.values.get(value) or Lifted(self.shared.value(value), False)
        shape = self.shape(value.shape)
        if value.op == "range":
            if self.paddings[value.shape[0]].aligned != "start":
                raise Refused
            return Lifted(counting(self.builder, shape[0]), False)
        self.match(value.args[0].shape, [value.shape[axis] for axis in value.axes])
        operand, is_batched = self.get(value.args[0])
        axes = (0, *(axis + 1 for axis in value.axes)) if is_batched else value.axes
        return Lifted(spread(self.builder, operand, axes, (self.count,) * is_batched + shape), is_batched)

    def full(self, value: Node, shape: Shape | None = None) -> Node:
        """Gives the value with a batch axis, even if it does not vary. A scalar is also spread over the given shape."""
        node, is_batched = self.get(value)
        own = self.shape(value.shape if shape is None else shape)
        return spread(self.builder, node, range(not is_batched, value.rank + 1), (self.count, *own))

    def shape(self, shape: Shape) -> Shape:
        return tuple(map(self._size, shape))

    def match(self, shape: Sequence[Node], other: Sequence[Node]) -> None:
        """Refuses two varying sizes that are equal but not the same node, since they need not be padded alike."""
        if any(a is not b and self.varies([a, b]) for a, b in zip(shape, other, strict=True)):
            raise Refused

    def _size(self, size: Node) -> Node:
        if size in self.values:
            return self.padding(size).bound
        shared = self.shared.value(size)
        if not (self.is_reached or self.builder.bounds.is_size(shared)):
            raise self.unsafe()
        return shared

    def unsafe(self) -> Exception:
        return NeedsAnEntry() if self.active is None and not self.has_entries else Refused()

    def padding(self, size: Node, aligned: Literal["start", "end"] = "start") -> Padding:
        """Gives the padding of a varying size. Its first use settles how it is aligned."""
        if size in self.paddings:
            if self.paddings[size].arms != self.arms[: len(self.paddings[size].arms)]:
                raise Refused
            return self.paddings[size]
        builder, op = self.builder, self.builder.apply
        sizes = self.values[size].node
        with builder.inside(Block()):
            builder.bounds.note_size(self.position)
            is_affine = builder.bounds.affine(size) is not None
        if self.is_speculative and not is_affine:
            raise Refused
        arms = () if is_affine else self.arms
        # Where an entry does not get here, a size that comes from the data could be anything.
        sizes = op("select", self.where_active(op("isSize", sizes)) if arms else op("isSize", sizes), sizes, 0)
        bound = op("max", total(builder, MAX, sizes), 0)
        places = spread(builder, counting(builder, bound), (1,), (self.count, bound))
        edges = spread(builder, sizes if aligned == "start" else op("−", bound, sizes), (0,), places.shape)
        mask = op("<", places, edges) if aligned == "start" else op("≤", edges, places)
        self.paddings[size] = Padding(bound, mask, aligned, arms)
        return self.paddings[size]

    def where_active(self, holds: Node) -> Node:
        return holds if self.active is None else self.apply("∧", self.active, holds)

    def apply(self, op: Op, *operands: Node) -> Node:
        """Applies an entrywise operation to operands whose sizes are known to agree."""
        return self.builder.add(op, operands, max((operand.shape for operand in operands), key=len))

    def reduced(self, semiring: Semiring, terms: Node, shape: Shape, kept: Sequence[int] = ()) -> Node:
        """Reduces batched terms, whose shape in the body is given, to the axes that are kept."""
        for axis, size in enumerate(shape):
            if size in self.paddings and axis not in kept:
                mask = spread(self.builder, self.paddings[size].mask, (0, axis + 1), terms.shape)
                self.masked_sums.append((self.count, *(terms.shape[each + 1] for each in kept)))
                terms = self.apply("select", mask, terms, self.builder.constant(EMPTY[semiring.plus]))
        labels, output = tuple(range(terms.rank)), (0, *(axis + 1 for axis in kept))
        return contraction(self.builder, semiring, [(terms, labels)], output, dict(enumerate(terms.shape)))
