"""Lowers `let h[t, j] ≔ body`, a comprehension that may read its own earlier entries.

Each index is a loop that fills the rows of a table, and carries its last few beside it. A read at a fixed distance back
takes one of those, and so does a read of the last row afterwards; so pruning drops a table that nothing else reads.
An index whose rows do not read one another is an ordinary comprehension.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

from hilbert.errors import CompileError, ShapeError
from hilbert.frontend.lowering.control import NoValue
from hilbert.frontend.lowering.counted_loops import CountedLoop, EntryName
from hilbert.frontend.lowering.maps import Row, as_tensors, filling, finish_body, like, row_shapes
from hilbert.frontend.lowering.ranges import depends, range_of
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.subscripts import note_last_row
from hilbert.frontend.lowering.unfinished import Axis, Frontier, TableReader
from hilbert.frontend.lowering.values import Local, Subscript, Unfinished, Value, describe, paired, rebuilt, tensors
from hilbert.frontend.syntax import tree
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Block, Node, Shape
from hilbert.ir.primitives.layout import checked_rank, filled


class _Unlike(Exception):
    """An entry has another rank, or other fields, than the base case suggested. It is the argument."""


def table(form: tree.Comprehension, scope: Scope) -> Value:
    builder, axes = scope.builder, list[Axis]()
    for k, index in enumerate(form.indices):
        if depends(form.indices, k):
            problem = f"a table is rectangular, so the range of {index.name} cannot depend on another index"
            raise CompileError(f"{problem}; fill the rest with an if", scope.site(index.span))
        builder.site = scope.site(index.span)
        axes.append(Axis.of(builder, range_of(index, form, scope)))
    filler, builder.site = _Filler(form, scope, axes, tuple(axis.extent.size for axis in axes)), scope.site(form.span)
    model = filler.base_case()
    if builder.is_sketching:
        return rebuilt(model, (filled(builder, 0, filler.counts + shape) for shape in _known_shapes(builder, model)))
    for _ in range(2):
        try:
            shapes = row_shapes(builder, model, filler.counts, functools.partial(filler.first, model))
            return filler.filled(model, shapes, [])
        except _Unlike as unlike:
            assumed, (model,) = model, unlike.args
    both = f"{describe(builder, assumed)} gives one that is {describe(builder, model)}"
    raise ShapeError(f"the entries of {form.name} must be alike, but one that is {both}", builder.site)


def _known_shapes(builder: Builder, model: Value) -> list[Shape]:
    """Gives an entry's shapes, with 0 for sizes that only the body knows. That 0 is opaque to static checks."""
    unknown = builder.arithmetic("abs", builder.constant(0))
    return [tuple(size if builder.is_known_size(size) else unknown for size in row.shape) for row in tensors(model)]


class _Filler(NamedTuple):
    form: tree.Comprehension
    scope: Scope
    axes: Sequence[Axis]
    counts: Shape

    def _body(
        self, positions: Sequence[Node], read: Callable[[Sequence[Subscript]], Value], sizes: Shape = ()
    ) -> Value:
        name, scope = self.form.name, self.scope.inner()
        scope.locals[name] = Local(Unfinished(name, self.counts + sizes, read), name)
        for index, position in zip(self.form.indices, positions, strict=True):
            scope.bind(index.name, Local(position, index.name))
        return scope.lower(self.form.body)

    def _entry(self, frontiers: Sequence[Frontier], shapes: Sequence[Shape]) -> Value:
        read = TableReader(self.scope.builder, self.form.name, frontiers).read
        return self._body([each.position for each in frontiers], read, shapes[0] if len(shapes) == 1 else ())

    def base_case(self) -> Value:
        """Learns what entries are like, from the paths that read no other entry. With none, they are scalars."""
        builder = self.scope.builder

        def read(_: Sequence[Subscript]) -> NoReturn:
            raise NoValue

        with contextlib.suppress(NoValue), builder.sketching(), builder.inside(Block()):
            positions = [builder.variable() for _ in self.axes]
            for position, count in zip(positions, self.counts, strict=True):
                builder.bounds.assume_index(position, count)
            return self._body(positions, read)
        return builder.constant(0)

    def first(self, model: Value) -> Value:
        """Lowers the first entry, to learn its sizes. Other entries cannot be read yet, so zeros stand for them."""
        builder, zero, frontiers = self.scope.builder, self.scope.builder.constant(0), []
        shapes = _known_shapes(builder, model)

        def before(k: int, lag: int | None) -> Value:
            return rebuilt(model, (filled(builder, 0, self.counts[k + bool(lag) :] + shape) for shape in shapes))

        for k, axis in enumerate(self.axes):
            builder.bounds.assume_index(zero, axis.extent.size)
            frontiers.append(Frontier(axis, zero, axis.position_at(builder, zero), functools.partial(before, k)))
        return self._entry(frontiers, shapes)

    def filled(self, model: Value, shapes: Sequence[Shape], outer: Sequence[Frontier]) -> Value:
        """Lowers the part of the table that lies at the current positions of the outer indices."""
        builder, k = self.scope.builder, len(outer)
        if k == len(self.axes):
            entry = self._entry(outer, shapes)
            pairs = [(a, b) for _, a, b in paired(model, entry, "")]
            if not all(isinstance(a, Node) and isinstance(b, Node) and a.rank == b.rank for a, b in pairs):
                raise _Unlike(entry)
            return rebuilt(model, (row for _, row in pairs if isinstance(row, Node)))
        axis, loop = self.axes[k], CountedLoop(builder, self.form.name, self.counts[k])
        rows = _Rows(loop, model, [self.counts[k + 1 :] + shape for shape in shapes])
        with loop.turn() as turn:
            frontier = Frontier(axis, turn, axis.position_at(builder, turn), rows.before)
            row = self.filled(model, shapes, [*outer, frontier])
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
