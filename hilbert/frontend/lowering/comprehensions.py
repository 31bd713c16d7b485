"""Lowers `[body for i, j in rows if condition]`."""

from __future__ import annotations

from typing import NamedTuple

from hilbert.errors import ShapeError
from hilbert.frontend.lowering.counted_loops import CountedLoop
from hilbert.frontend.lowering.maps import Row, mapped
from hilbert.frontend.lowering.ranges import Range, depends, range_of
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.values import Value, tensors
from hilbert.frontend.syntax import tree
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Block, Node
from hilbert.ir.primitives.contraction import total
from hilbert.ir.primitives.contraction.subscripts import SUM
from hilbert.ir.primitives.filtering import nonzero
from hilbert.ir.primitives.layout import concatenate, counting, filled
from hilbert.ir.primitives.sweeps import Sweep, cumsum

NAME = "a comprehension"


class Comprehension(NamedTuple):
    """Each method that takes a k works on the indices from the k-th on, in a scope that binds the others."""

    form: tree.Comprehension
    scope: Scope
    # These are the ranges that depend on no index, which are worked out once.
    ranges: dict[int, Range]

    @staticmethod
    def of(form: tree.Comprehension, scope: Scope) -> Comprehension:
        fixed = [k for k in range(len(form.indices)) if not depends(form.indices, k)]
        return Comprehension(form, scope, {k: range_of(form.indices[k], form, scope) for k in fixed})

    @property
    def is_rectangular(self) -> bool:
        return self.form.condition is None and len(self.ranges) == len(self.form.indices)

    def range(self, k: int, scope: Scope) -> Range:
        return self.ranges.get(k) or range_of(self.form.indices[k], self.form, scope)

    def value(self, k: int, outer: Scope) -> Value:
        builder = outer.builder
        if k == len(self.form.indices):
            if self.form.condition is not None:
                # The condition has been tested already. It is built again only for what it shows of the indices.
                with builder.inside(Block()):
                    holds = _condition(self.form.condition, outer)
                builder.bounds.assume(holds, True)
            return outer.lower(self.form.body)
        first = self.range(k, outer)
        if self.is_rectangular:
            return mapped(builder, NAME, first.size, lambda position: self.entry(k, outer, position))
        lists = self._positions(k, first, outer)

        def listed(row: Node) -> Row:
            scope, places = outer.inner(), []
            for later, positions in enumerate(lists, k):
                index = first if later == k else self.range(later, scope)
                position = row if positions.op == "range" else builder.read(positions, row)
                builder.bounds.assume_index(position, index.size)
                places.append(index.bind(scope, position))
            return Row(self.value(len(self.form.indices), scope), places)

        return mapped(builder, NAME, lists[0].shape[0], listed)

    def entry(self, k: int, outer: Scope, position: Node) -> Row:
        """Lowers the part of a rectangular comprehension that lies at a position of its k-th index."""
        place = self.ranges[k].bind(scope := outer.inner(), position)
        return Row(self.value(k + 1, scope), [place])

    def _positions(self, k: int, index: Range, outer: Scope) -> list[Node]:
        """Lists the combinations of positions that are kept, as a vector for each index. The others take no memory."""
        builder, condition, later = outer.builder, self.form.condition, self.form.indices[k + 1 :]

        def measured(position: Node) -> Row:
            place = index.bind(scope := outer.inner(), position)
            return Row(_condition(condition, scope) if condition else self.range(k + 1, scope).size, [place])

        if not (later or condition):
            return [counting(builder, index.size)]
        if len(later) + bool(condition) == 1:
            (measures,) = tensors(mapped(builder, NAME, index.size, measured))
            return [nonzero(builder, measures)] if condition else _runs(builder, measures)
        loop, zero = CountedLoop(builder, NAME, index.size), builder.constant(0)
        length = loop.carried(())
        lists = [loop.carried((length,)) for _ in (index, *later)]
        with loop.turn() as position:
            place = index.bind(scope := outer.inner(), position)
            inner = self._positions(k + 1, self.range(k + 1, scope), scope)
            pairs = zip(lists, [filled(builder, position, inner[0].shape), *inner], strict=True)
            longer = {each: concatenate(builder, each, more) for each, more in pairs}
        loop.name_entries([place])
        state = {each: (filled(builder, 0, (zero,)), longer[each]) for each in lists}
        return list(loop.close({length: (zero, longer[lists[0]].shape[0])} | state).values())[1:]


def _runs(builder: Builder, lengths: Node) -> list[Node]:
    """Lists, for each place in runs of these lengths, the number of its run and its position there."""
    starts, shape = builder.apply("−", cumsum(builder, lengths), lengths), (total(builder, SUM, lengths),)
    # Of the runs that start at one place, only the last has any positions.
    firsts = builder.add("scatter", (counting(builder, lengths.shape[0]), starts), shape, "max")
    runs = builder.add("running", (firsts,), shape, Sweep("max"))
    return [runs, builder.apply("−", counting(builder, shape[0]), builder.read(starts, runs))]


def _condition(condition: tree.Expression, scope: Scope) -> Node:
    (holds,) = scope.operands([condition])
    if holds.rank:
        problem = f"the if of a comprehension takes a scalar, but {scope.builder.describe(holds, 'this')}"
        raise ShapeError(f"{problem}; there are all and any", scope.site(condition.span))
    return holds
