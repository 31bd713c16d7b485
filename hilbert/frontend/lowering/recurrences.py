"""Lowers `let h[t, j] ≔ body`, a comprehension that may read its own earlier entries.

Each index is a loop that fills the rows of a table, and carries its last few beside it. A read at a fixed distance back
takes one of those, and so does a read of the last row afterwards; so pruning drops a table that nothing else reads.
An index whose rows do not read one another is an ordinary comprehension.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NoReturn

from hilbert.errors import CompileError, ShapeError
from hilbert.frontend.lowering.control import NoValue
from hilbert.frontend.lowering.counted_loops import CountedLoop, EntryName
from hilbert.frontend.lowering.maps import Row, as_tensors, filling, finish_body, like, row_shapes, tried
from hilbert.frontend.lowering.ranges import depends, range_of
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.subscripts import note_last_row
from hilbert.frontend.lowering.unfinished import Axis, Frontier, TableReader
from hilbert.frontend.lowering.values import Local, Subscript, Unfinished, Value, describe, paired, rebuilt, tensors
from hilbert.frontend.syntax import tree
from hilbert.ir.nodes import Node, Shape
from hilbert.ir.primitives.layout import checked_rank, filled
from hilbert.trampoline import Task, Unwind


class _Unlike(Unwind):
    """An entry has another rank, or other fields, than the base case suggested."""

    def __init__(self, entry: Value) -> None:
        self.entry = entry


class TableLowering:
    def __init__(self, form: tree.Recurrence, scope: Scope) -> None:
        self._lowerer, self._builder, self._form, self._scope = scope.lowerer, scope.lowerer.builder, form, scope
        self._site = scope.site(form.span)
        self._axes: list[Axis] = []

    @property
    def _counts(self) -> Shape:
        return tuple(axis.extent.size for axis in self._axes)

    def value(self) -> Task[Value]:
        builder, form = self._builder, self._form
        for k, index in enumerate(form.indices):
            if depends(form.indices, k):
                problem = f"a table is rectangular, so the range of {index.name} cannot depend on another index"
                raise CompileError(f"{problem}; fill the rest with an if", self._scope.site(index.span))
            self._axes.append(Axis.of(builder, (yield range_of(index, form, self._scope))))
        model = yield from self._base_case()
        if builder.is_sketching:
            return self._zeros(model, self._known_shapes(model), self._counts)
        for _ in range(2):
            try:
                builder.site = self._site
                first = functools.partial(self._first, model, self._known_shapes(model))
                return (yield from self._filled(model, (yield row_shapes(builder, model, self._counts, first)), []))
            except _Unlike as unlike:
                assumed, model = model, unlike.entry
        both = f"{describe(builder, assumed)} gives one that is {describe(builder, model)}"
        raise ShapeError(f"the entries of {form.name} must be alike, but one that is {both}", self._site)

    def _body(
        self, positions: Sequence[Node], read: Callable[[Sequence[Subscript]], Task[Value]], sizes: Shape = ()
    ) -> Task[Value]:
        name, scope = self._form.name, self._scope.inner()
        scope.locals[name] = Local(Unfinished(name, self._counts + sizes, read), name)
        for axis, position in zip(self._axes, positions, strict=True):
            self._lowerer.bind(scope, axis.extent.name, Local(position, axis.extent.name))
        return self._lowerer.lower(self._form.body, scope)

    def _entry(self, frontiers: Sequence[Frontier], shapes: Sequence[Shape]) -> Task[Value]:
        read = TableReader(self._builder, self._form.name, frontiers).read
        return self._body([each.position for each in frontiers], read, shapes[0] if len(shapes) == 1 else ())

    def _base_case(self) -> Task[Value]:
        """Learns what entries are like, from the paths that read no other entry. With none, they are scalars."""
        builder = self._builder

        def read(_: Sequence[Subscript]) -> NoReturn:
            raise NoValue

        def entry() -> Task[Value]:
            positions = [builder.variable() for _ in self._axes]
            for position, count in zip(positions, self._counts, strict=True):
                builder.bounds.assume_index(position, count)
            return self._body(positions, read)

        try:
            with builder.sketching():
                found: Value = (yield tried(builder, entry))[0]
            return found
        except NoValue:
            return builder.constant(0)

    def _known_shapes(self, model: Value) -> list[Shape]:
        """Gives an entry's shapes, with 0 for sizes that only the body knows. That 0 is opaque to static checks."""
        builder = self._builder
        unknown = builder.arithmetic("abs", builder.constant(0))
        return [tuple(size if builder.is_known_size(size) else unknown for size in row.shape) for row in tensors(model)]

    def _zeros(self, model: Value, shapes: Sequence[Shape], first: Shape) -> Value:
        return rebuilt(model, (filled(self._builder, 0, first + shape) for shape in shapes))

    def _first(self, model: Value, shapes: Sequence[Shape]) -> Task[Value]:
        """Lowers the first entry, to learn its sizes. Other entries cannot be read yet, so zeros stand for them."""
        builder, zero, frontiers = self._builder, self._builder.constant(0), []

        def before(k: int, lag: int | None) -> Value:
            return self._zeros(model, shapes, self._counts[k + bool(lag) :])

        for k, axis in enumerate(self._axes):
            builder.bounds.assume_index(zero, axis.extent.size)
            frontiers.append(Frontier(axis, zero, axis.position_at(builder, zero), functools.partial(before, k)))
        return self._entry(frontiers, shapes)

    def _filled(self, model: Value, shapes: Sequence[Shape], outer: Sequence[Frontier]) -> Task[Value]:
        """Lowers the part of the table that lies at the current positions of the outer indices."""
        builder, k = self._builder, len(outer)
        if k == len(self._axes):
            entry: Value = yield self._entry(outer, shapes)
            pairs = [(a, b) for _, a, b in paired(model, entry, "")]
            if not all(isinstance(a, Node) and isinstance(b, Node) and a.rank == b.rank for a, b in pairs):
                raise _Unlike(entry)
            return rebuilt(model, (row for _, row in pairs if isinstance(row, Node)))
        axis, builder.site = self._axes[k], self._site
        loop = CountedLoop(builder, self._form.name, axis.extent.size)
        rows = _Rows(loop, model, [self._counts[k + 1 :] + shape for shape in shapes])
        with loop.turn() as turn:
            frontier = Frontier(axis, turn, axis.position_at(builder, turn), rows.before)
            row: Value = yield self._filled(model, shapes, [*outer, frontier])
        finish_body(loop, Row(row, [EntryName(f"{axis.extent.name} is", frontier.position, axis.extent.size)]))
        return rows.closed(row, frontier)


class _Rows:
    """Holds what the loop of one index carries. Each part is made when it is first read."""

    def __init__(self, loop: CountedLoop, model: Value, shapes: Sequence[Shape]) -> None:
        self._loop, self._model, self._shapes = loop, model, shapes
        self._carried: dict[int | None, Value] = {}

    def before(self, lag: int | None) -> Value:
        if lag not in self._carried:
            first = () if lag else (self._loop.count,)
            shapes = (checked_rank(self._loop.builder, first + shape) for shape in self._shapes)
            self._carried[lag] = rebuilt(self._model, map(self._loop.carried, shapes))
        return self._carried[lag]

    def closed(self, row: Value, frontier: Frontier) -> Value:
        loop, builder, order = self._loop, self._loop.builder, frontier.axis.order
        is_independent = not self._carried and order == "forwards"
        if is_independent and (value := as_tensors(loop, row)) is not None:
            return value
        tables, newer = tensors(self.before(None)), tensors(row)
        state = {table: filling(loop, table, frontier.position, new) for table, new in zip(tables, newer, strict=True)}
        for lag in range(1, 0 if is_independent else max(filter(None, self._carried), default=1) + 1):
            older = tensors(self.before(lag))
            state |= {old: (filled(builder, 0, old.shape), new) for old, new in zip(older, newer, strict=True)}
            newer = older
        ends = loop.close(state, is_independent)
        result = like(builder, row, [ends[table] for table in tables])
        if not is_independent and not isinstance(order, Node):
            position = frontier.axis.turn_of(builder, builder.apply("−", loop.count, 1))
            for table, last in zip(tensors(result), tensors(self.before(1)), strict=True):
                ends[last].whole = table.whole
                note_last_row(builder, table, position, ends[last])
        return result
