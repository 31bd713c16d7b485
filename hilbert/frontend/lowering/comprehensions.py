"""Lowers `[body for i, j in rows if condition]`."""

from __future__ import annotations

import functools
from collections.abc import Callable

from hilbert.errors import ShapeError
from hilbert.frontend.lowering.counted_loops import CountedLoop, EntryName
from hilbert.frontend.lowering.maps import Row, mapped, tried
from hilbert.frontend.lowering.ranges import Range, depends, range_of
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.values import Value
from hilbert.frontend.syntax import tree
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction import total
from hilbert.ir.primitives.contraction.subscripts import SUM
from hilbert.ir.primitives.filtering import nonzero
from hilbert.ir.primitives.layout import concatenate, counting, filled
from hilbert.ir.primitives.sweeps import Sweep, cumsum
from hilbert.trampoline import Task

NAME = "a comprehension"


class ComprehensionLowering:
    def __init__(self, form: tree.Comprehension, scope: Scope) -> None:
        self.builder, self.form, self._scope, self.site = scope.lowerer.builder, form, scope, scope.site(form.span)
        # These are the ranges that depend on no index, which are worked out once.
        self.ranges: dict[int, Range] = {}

    @property
    def is_rectangular(self) -> bool:
        return self.form.condition is None and len(self.ranges) == len(self.form.indices)

    @staticmethod
    def of(form: tree.Comprehension, scope: Scope) -> Task[ComprehensionLowering]:
        made = ComprehensionLowering(form, scope)
        for k, index in enumerate(form.indices):
            if not depends(form.indices, k):
                made.ranges[k] = yield range_of(index, form, scope)
        return made

    def range(self, k: int, scope: Scope) -> Task[Range]:
        """Gives the range of the k-th index, in a scope that binds the indices before it."""
        found: Range = self.ranges.get(k) or (yield range_of(self.form.indices[k], self.form, scope))
        self.builder.site = self.site
        return found

    def value(self, first: int = 0, scope: Scope | None = None) -> Task[Value]:
        """Lowers the comprehension over the indices from `first` on, in a scope that binds the others."""
        return (self._nested if self.is_rectangular else self._listed)(first, scope or self._scope)

    def _nested(self, k: int, outer: Scope) -> Task[Value]:
        if k == len(self.form.indices):
            return self._body(outer)
        self.builder.site = self.site
        return mapped(self.builder, NAME, self.ranges[k].size, functools.partial(self.entry, k, outer))

    def entry(self, k: int, outer: Scope, position: Node) -> Task[Row]:
        """Lowers the part of a rectangular comprehension that lies at a position of its k-th index."""
        place = self.ranges[k].bind(scope := outer.inner(), position)
        return Row((yield self._nested(k + 1, scope)), [place])

    def _listed(self, first: int, outer: Scope) -> Task[Value]:
        """Lists the combinations of positions, as a vector for each index, and maps the body over the list."""
        builder, condition, last = self.builder, self.form.condition, len(self.form.indices) - 1
        listing = _Listing(self, first, (yield self.range(first, outer)), outer)
        for k in range(first + 1, last + (condition is None)):
            listing.extend((yield listing.map(functools.partial(self._count, k))))
        if condition is not None and first < last:
            yield listing.extend_where(functools.partial(self._kept, last, condition))
        elif condition is not None:
            listing.lists = [nonzero(builder, (yield listing.map(functools.partial(self._condition, condition))))]
        value: Value = yield listing.map(self._body)
        return value

    def _kept(self, k: int, condition: tree.Expression, outer: Scope) -> Task[Node]:
        listing = _Listing(self, k, (yield self.range(k, outer)), outer)
        return nonzero(self.builder, (yield listing.map(functools.partial(self._condition, condition))))

    def _count(self, k: int, scope: Scope) -> Task[Value]:
        index: Range = yield self.range(k, scope)
        return index.size

    def _condition(self, condition: tree.Expression, scope: Scope) -> Task[Value]:
        site = scope.site(condition.span)
        (holds,) = yield scope.lowerer.operands([condition], scope, site)
        if holds.rank:
            found = self.builder.describe(holds, "this")
            raise ShapeError(f"the if of a comprehension takes a scalar, but {found}; there are all and any", site)
        assert isinstance(holds, Node)
        return holds

    def _body(self, scope: Scope) -> Task[Value]:
        if self.form.condition is not None:
            holds, _ = yield tried(self.builder, functools.partial(self._condition, self.form.condition, scope))
            self.builder.bounds.assume(holds, True)
        return (yield from scope.lowerer.lower(self.form.body, scope))


class _Listing:
    """Holds combinations of positions, as one vector for each index from the `first` on."""

    def __init__(self, comprehension: ComprehensionLowering, first: int, extent: Range, scope: Scope) -> None:
        self._owner, self._builder = comprehension, comprehension.builder
        self._first, self._extent, self._scope = first, extent, scope
        self.lists = [counting(self._builder, extent.size)]

    def _bound(self, row: Node) -> Task[tuple[Scope, list[EntryName]]]:
        builder, scope, names = self._builder, self._scope.inner(), []
        for k, positions in enumerate(self.lists, self._first):
            index: Range = self._extent if k == self._first else (yield self._owner.range(k, scope))
            position = row if positions.op == "range" else builder.read(positions, row)
            builder.bounds.assume_index(position, index.size)
            names.append(index.bind(scope, position))
        return scope, names

    def map(self, inner: Callable[[Scope], Task[Value]]) -> Task[Value]:
        def entry(row: Node) -> Task[Row]:
            scope, names = yield self._bound(row)
            return Row((yield inner(scope)), names)

        self._builder.site = self._owner.site
        return mapped(self._builder, NAME, self.lists[0].shape[0], entry)

    def extend(self, counts: Node) -> None:
        """Adds an index, which takes `counts[k]` positions for the k-th combination so far."""
        builder, op = self._builder, self._builder.apply
        starts = op("−", cumsum(builder, counts), counts)
        shape = (total(builder, SUM, counts),)
        # Of the combinations that start at one place, only the last has any positions.
        firsts = builder.add("scatter", (counting(builder, counts.shape[0]), starts), shape, "max")
        owners = builder.add("running", (firsts,), shape, Sweep("max"))
        self._repeat(owners, op("−", counting(builder, shape[0]), builder.read(starts, owners)))

    def extend_where(self, kept: Callable[[Scope], Task[Node]]) -> Task[None]:
        """Adds an index that takes the kept positions. They are collected in a loop, so the others take no memory."""
        builder, self._builder.site, zero = self._builder, self._owner.site, self._builder.constant(0)
        loop, nothing = CountedLoop(builder, NAME, self.lists[0].shape[0]), filled(builder, 0, (zero,))
        length = loop.carried(())
        lists = loop.carried((length,)), loop.carried((length,))
        with loop.turn() as row:
            more: Node = yield kept((yield self._bound(row))[0])
            owners, positions = (
                concatenate(builder, lists[0], filled(builder, row, more.shape)),
                concatenate(builder, lists[1], more),
            )
        ends = loop.close(
            {length: (zero, owners.shape[0]), lists[0]: (nothing, owners), lists[1]: (nothing, positions)}
        )
        self._repeat(ends[lists[0]], ends[lists[1]])

    def _repeat(self, owners: Node, positions: Node) -> None:
        self.lists = [*(self._builder.read(each, owners) for each in self.lists), positions]
