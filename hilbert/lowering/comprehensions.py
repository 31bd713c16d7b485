"""Lowers `[body for i, j in rows if condition]`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from hilbert.errors import ShapeError
from hilbert.ir import Node
from hilbert.lowering.counted_loops import EntryName
from hilbert.lowering.maps import Row, mapped, tried
from hilbert.lowering.ranges import Range, depends, range_of
from hilbert.lowering.scopes import Lowerer, Scope
from hilbert.lowering.values import Value
from hilbert.primitives import entrywise
from hilbert.primitives.contraction import contraction
from hilbert.primitives.contraction.subscripts import SUM
from hilbert.primitives.filtering import nonzero
from hilbert.primitives.layout import counting
from hilbert.primitives.sweeps import Sweep, cumsum
from hilbert.syntax import tree
from hilbert.trampoline import Task

NAME = "a comprehension"


class ComprehensionLowering:
    def __init__(self, lowerer: Lowerer, form: tree.Comprehension, scope: Scope) -> None:
        self.lowerer, self.builder, self.form, self.site = lowerer, lowerer.builder, form, scope.site(form.span)
        self._scope = scope
        # The ranges that depend on no index. They are worked out once.
        self.ranges: dict[int, Range] = {}
        # Known once the body has been lowered.
        self.has_scalars = False

    @property
    def is_rectangular(self) -> bool:
        return self.form.condition is None and len(self.ranges) == len(self.form.indices)

    @staticmethod
    def of(lowerer: Lowerer, form: tree.Comprehension, scope: Scope) -> Task[ComprehensionLowering]:
        made = ComprehensionLowering(lowerer, form, scope)
        for k, index in enumerate(form.indices):
            if not depends(form.indices, k):
                made.ranges[k] = yield range_of(lowerer, index, form, scope)
        return made

    def range(self, k: int, scope: Scope) -> Task[Range]:
        """Of the k-th index, in a scope that binds those before it."""
        found: Range = self.ranges.get(k) or (yield range_of(self.lowerer, self.form.indices[k], self.form, scope))
        self.builder.site = self.site
        return found

    def value(self, first: int = 0, scope: Scope | None = None) -> Task[Value]:
        """Over the indices from `first` on, in a scope that binds the others."""
        return (self._nested if self.is_rectangular else self._listed)(first, scope or self._scope)

    def _nested(self, k: int, outer: Scope) -> Task[Value]:
        if k == len(self.form.indices):
            return (yield from self._body(outer))

        def entry(position: Node) -> Task[Row]:
            place = self.ranges[k].bind(self.lowerer, scope := outer.inner(), position)
            return Row((yield self._nested(k + 1, scope)), [place])

        self.builder.site = self.site
        return (yield from mapped(self.builder, NAME, self.ranges[k].size, entry))

    def _listed(self, first: int, outer: Scope) -> Task[Value]:
        """Lists the combinations of positions, as a vector for each index, and maps the body over the list."""
        builder, form = self.builder, self.form
        own = yield self.range(first, outer)
        lists = [counting(builder, own.size)]

        def over_list(inner: Callable[[Scope], Task[Value]]) -> Task[Value]:
            def entry(row: Node) -> Task[Row]:
                scope, places = outer.inner(), list[EntryName]()
                for k, positions in enumerate(lists, first):
                    index: Range = own if k == first else (yield self.range(k, scope))
                    position = row if positions.op == "range" else builder.add("read", (positions, row))
                    builder.bounds.assume_index(position, index.size)
                    places.append(index.bind(self.lowerer, scope, position))
                return Row((yield inner(scope)), places)

            builder.site = self.site
            return mapped(builder, NAME, lists[0].shape[0], entry)

        for k in range(first + 1, len(form.indices)):
            lists = self._extended(lists, (yield over_list(functools.partial(self._count, k))))
        if form.condition is not None:
            kept = nonzero(builder, (yield over_list(functools.partial(self._condition, form.condition))))
            lists = [kept if each.op == "range" else builder.add("read", (each, kept), kept.shape) for each in lists]
        value: Value = yield over_list(self._body)
        return value

    def _count(self, k: int, scope: Scope) -> Task[Value]:
        index: Range = yield self.range(k, scope)
        return index.size

    def _condition(self, condition: tree.Expression, scope: Scope) -> Task[Value]:
        site = scope.site(condition.span)
        (holds,) = yield self.lowerer.operands([condition], scope, site)
        if holds.rank:
            found = self.builder.describe(holds, "this")
            raise ShapeError(f"the if of a comprehension takes a scalar, but {found}; there are all and any", site)
        assert isinstance(holds, Node)
        return holds

    def _body(self, scope: Scope) -> Task[Value]:
        if self.form.condition is not None:
            holds, _ = yield tried(self.builder, functools.partial(self._condition, self.form.condition, scope))
            self.builder.bounds.assume(holds, True)
        value: Value = yield self.lowerer.lower(self.form.body, scope)
        self.has_scalars = isinstance(value, Node) and not value.rank
        return value

    def _extended(self, lists: Sequence[Node], counts: Node) -> list[Node]:
        """Repeats each combination that many times, and numbers the repeats."""
        builder, op = self.builder, functools.partial(entrywise, self.builder)
        starts = op("−", cumsum(builder, counts), counts)
        shape = (contraction(builder, SUM, [(counts, (0,))], (), {0: counts.shape[0]}),)
        # Of the combinations that start at one place, only the last has any repeats.
        firsts = builder.add("scatter", (counting(builder, counts.shape[0]), starts), shape, "max")
        owners = builder.add("running", (firsts,), shape, Sweep("max"))
        *repeated, offsets = (builder.add("read", (each, owners), shape) for each in (*lists, starts))
        return [*repeated, op("−", counting(builder, shape[0]), offsets)]
