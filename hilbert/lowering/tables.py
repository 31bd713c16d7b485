"""Lowers `let h[t, j] ≔ body`, a comprehension that may read its own earlier entries.

Each index is a loop that fills the rows of a table, and carries its last few beside it. A read at a fixed distance back
takes one of those, and so does a read of the last row afterwards; so pruning drops a table that nothing else reads.
An index whose rows do not read one another is an ordinary comprehension.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from hilbert.builder import Builder
from hilbert.errors import CompileError, DomainError, ShapeError, number_text
from hilbert.ir import Failure, Node, Shape
from hilbert.lowering import control
from hilbert.lowering.counting import CountedLoop, Place
from hilbert.lowering.maps import Entry, as_tensors, filling, finish_body, is_settled, like, mapped, row_shapes, tried
from hilbert.lowering.ranges import Range, depends, range_of
from hilbert.lowering.scopes import Lowerer, Scope
from hilbert.lowering.subscripts import checked_window, note_last_row, subscripted
from hilbert.lowering.values import Local, Subscript, Unfinished, Value, Window, describe, paired, rebuilt, tensors
from hilbert.primitives import entrywise
from hilbert.primitives.indexing import check_index
from hilbert.primitives.layout import checked_rank, counting, filled
from hilbert.primitives.sorting import argsort
from hilbert.syntax import tree
from hilbert.trampoline import Task, Unwind

_ROWS_CARRIED = 4


class _Axis(NamedTuple):
    """An index of a table, with the order in which its positions are filled."""

    extent: Range
    order: Literal["forwards", "backwards"] | Node

    @staticmethod
    def of(builder: Builder, index: Range) -> _Axis:
        loop = CountedLoop(builder, index.name, index.size)
        with loop.turn() as turn:
            position = index.at(builder, turn)
            if not isinstance(position, Node) or position.rank:
                found = describe(builder, position)
                raise ShapeError(f"{index.name} is a position in a table, but here it would be {found}", builder.site)
            for axis in (_Axis(index, "forwards"), _Axis(index, "backwards")):
                if builder.bounds.difference(axis.turn_of(builder, position), turn) == 0:
                    return axis
        assert isinstance(index.rows, Node)
        turns = argsort(builder, index.rows)
        in_order = builder.add("read", (index.rows, turns), turns.shape)
        is_complete = entrywise(builder, "=", in_order, counting(builder, index.size))
        builder.check(is_complete, [index.size], DomainError, functools.partial(_incomplete, index.name))
        return _Axis(index, turns)

    def turn_of(self, builder: Builder, position: Node) -> Node:
        if isinstance(self.order, Node):
            return builder.add("read", (self.order, position))
        last = entrywise(builder, "−", self.extent.size, 1)
        return position if self.order == "forwards" else entrywise(builder, "−", last, position)

    def position_at(self, builder: Builder, turn: Node) -> Node:
        position = (
            tensors(self.extent.at(builder, turn))[0] if isinstance(self.order, Node) else self.turn_of(builder, turn)
        )
        builder.bounds.assume_index(position, self.extent.size)
        return position


def _incomplete(index: str, failure: Failure) -> str:
    last = number_text(failure.details[0] - 1)
    rule = f"{index} gives the position of each entry, so it must run over each of 0 to {last} once"
    return f"{rule}; to start later, give the first entries with an if"


class _Level:
    """The loop of one index. What it carries is made when it is first read."""

    def __init__(self, loop: CountedLoop, axis: _Axis, model: Value, shapes: Sequence[Shape]) -> None:
        self.loop, self.axis, self._model, self._shapes = loop, axis, model, shapes
        self.position = loop.position
        self._table: Value | None = None
        self._recent: list[Value] = []

    def _carried(self, *first: Node) -> Value:
        return rebuilt(
            self._model, (self.loop.carried(checked_rank(self.loop.builder, first + shape)) for shape in self._shapes)
        )

    def table(self) -> Value:
        self._table = self._table or self._carried(self.loop.count)
        return self._table

    def recent(self, lag: int) -> Value:
        self._recent += [self._carried() for _ in range(lag - len(self._recent))]
        return self._recent[lag - 1]

    def close(self, entry: Entry) -> Value:
        loop, builder = self.loop, self.loop.builder
        finish_body(loop, entry)
        is_independent = not self._table and not self._recent and self.axis.order == "forwards"
        if is_independent and (value := as_tensors(loop, entry.value)) is not None:
            return value
        tables, rows = tensors(self.table()), tensors(entry.value)
        state = {table: filling(loop, table, self.position, row) for table, row in zip(tables, rows, strict=True)}
        for carried in map(tensors, [] if is_independent else self._recent or [self.recent(1)]):
            state |= {
                old: (filled(builder, 0, old.shape) if old.rank else builder.constant(0), new)
                for old, new in zip(carried, rows, strict=True)
            }
            rows = carried
        ends = loop.close(state, is_independent)
        result = like(builder, entry.value, [ends[table] for table in tables])
        if not is_independent and not isinstance(self.axis.order, Node):
            last = self.axis.turn_of(builder, entrywise(builder, "−", loop.count, 1))
            for table, row in zip(tensors(result), tensors(self._recent[0]), strict=True):
                ends[row].whole = table.whole
                note_last_row(builder, table, last, ends[row])
        return result


class _Unlike(Unwind):
    """The entries are not as they were taken to be."""

    def __init__(self, entry: Value) -> None:
        self.entry = entry


class Table:
    def __init__(self, lowerer: Lowerer, form: tree.Table, scope: Scope) -> None:
        self._lowerer, self._builder, self._form, self._scope = lowerer, lowerer.builder, form, scope
        self._site = scope.site(form.span)
        self._axes: list[_Axis] = []

    def value(self) -> Task[Value]:
        builder, form = self._builder, self._form
        for k, index in enumerate(form.indices):
            if depends(form.indices, k):
                problem = f"a table is rectangular, so the range of {index.name} cannot depend on another index"
                raise CompileError(f"{problem}; fill the rest with an if", self._scope.site(index.span))
            self._axes.append(_Axis.of(builder, (yield range_of(self._lowerer, index, form, self._scope))))
        model = yield from self._base_case()
        for _ in range(2):
            try:
                builder.site = self._site
                shapes = yield from row_shapes(builder, model, self._counts, functools.partial(self._first, model))
                value: Value = yield self._filled(model, shapes, [])
                return value
            except _Unlike as unlike:
                assumed, model = model, unlike.entry
        both = f"{describe(builder, assumed)} gives one that is {describe(builder, model)}"
        raise ShapeError(f"the entries of {form.name} must be alike, but one that is {both}", self._site)

    @property
    def _counts(self) -> list[Node]:
        return [axis.extent.size for axis in self._axes]

    def _body(
        self, positions: Sequence[Node], read: Callable[[Sequence[Subscript]], Task[Value]], sizes: Shape = ()
    ) -> Task[Value]:
        scope = self._scope.inner()
        scope.locals[self._form.name] = Local(
            Unfinished(self._form.name, (*self._counts, *sizes), read), self._form.name
        )
        for axis, position in zip(self._axes, positions, strict=True):
            self._lowerer.bind(scope, axis.extent.name, Local(position, axis.extent.name))
        return self._lowerer.lower(self._form.body, scope)

    def _base_case(self) -> Task[Value]:
        """An entry by the paths that read no other, to learn what entries are like. With no such path, a scalar."""

        def read(_: Sequence[Subscript]) -> Task[Value]:
            raise control.NoValue
            yield

        def entry() -> Task[Value]:
            positions = [self._builder.variable() for _ in self._axes]
            for position, count in zip(positions, self._counts, strict=True):
                self._builder.bounds.assume_index(position, count)
            return self._body(positions, read)

        try:
            with self._builder.sketching():
                found: Value = (yield tried(self._builder, entry))[0]
            return found
        except control.NoValue:
            return self._builder.constant(0)

    def _first(self, model: Value) -> Task[Value]:
        """The first entry, for its sizes. It has none before it to read."""
        builder, zero = self._builder, self._builder.constant(0)
        unknown, depth = builder.arithmetic("abs", zero), builder.depth - 1
        levels = []
        for k, axis in enumerate(self._axes):
            builder.bounds.assume_index(zero, axis.extent.size)
            shapes = [
                (
                    *self._counts[k + 1 :],
                    *(size if size.depth <= depth and is_settled(builder, size) else unknown for size in row.shape),
                )
                for row in tensors(model)
            ]
            table = rebuilt(model, (filled(builder, 0, (axis.extent.size, *shape)) for shape in shapes))
            levels.append(_Frontier(axis, zero, axis.position_at(builder, zero), functools.partial(_same, table), None))
        return self._body(
            [level.position for level in levels],
            _Reader(builder, self._form.name, levels).read,
            shapes[0] if len(shapes) == 1 else (),
        )

    def _filled(self, model: Value, shapes: Sequence[Shape], outer: Sequence[_Frontier]) -> Task[Value]:
        builder, name = self._builder, self._form.name
        if len(outer) == len(self._axes):
            entry: Value = yield self._body(
                [each.position for each in outer],
                _Reader(builder, name, outer).read,
                shapes[0] if len(shapes) == 1 else (),
            )
            pairs = [(a, b) for _, a, b in paired(model, entry, "")]
            if not all(isinstance(a, Node) and isinstance(b, Node) and a.rank == b.rank for a, b in pairs):
                raise _Unlike(entry)
            return rebuilt(model, (row for _, row in pairs if isinstance(row, Node)))
        axis, inner = self._axes[len(outer)], self._counts[len(outer) + 1 :]
        builder.site = self._site
        level = _Level(
            CountedLoop(builder, name, axis.extent.size), axis, model, [(*inner, *shape) for shape in shapes]
        )
        with level.loop.turn() as turn:
            level.position = axis.position_at(builder, turn)
            frontier = _Frontier(axis, turn, level.position, level.table, level.recent)
            row: Value = yield self._filled(model, shapes, [*outer, frontier])
        return level.close(Entry(row, [Place(f"{axis.extent.name} is", level.position, axis.extent.size)]))


def _same(value: Value) -> Value:
    return value


class _Frontier(NamedTuple):
    """How far one index has come, with the rows before it."""

    axis: _Axis
    turn: Node
    position: Node
    table: Callable[[], Value]
    recent: Callable[[int], Value] | None


class _Reader:
    """Reads a table that is being filled."""

    def __init__(self, builder: Builder, name: str, frontiers: Sequence[_Frontier]) -> None:
        self._builder, self._name, self._frontiers = builder, name, frontiers

    def read(self, subscripts: Sequence[Subscript]) -> Task[Value]:
        builder, own = self._builder, subscripts[: len(self._frontiers)]
        while own and own[-1] == Window(None, None):
            own = own[:-1]
        if any(isinstance(each, Window) or each.rank for each in own) or not own:
            return (yield from self._one_by_one(subscripts))
        positions = [each for each in own if isinstance(each, Node)]
        for axis, (frontier, position) in enumerate(zip(self._frontiers, positions, strict=False)):
            check_index(builder, position, frontier.axis.extent.size, self._name, axis, len(self._frontiers))
        return (yield from self._at(0, positions, subscripts[len(own) :]))

    def _one_by_one(self, subscripts: Sequence[Subscript]) -> Task[Value]:
        """Several entries are a comprehension of single ones, so that each is checked, and the table never copied."""
        builder, site = self._builder, self._builder.site
        axis, first = next(pair for pair in enumerate(subscripts) if isinstance(pair[1], Window) or pair[1].rank)
        if isinstance(first, Window):
            start, count = checked_window(builder, first, self._frontiers[axis].axis.extent.size, self._name)
        else:
            count = first.shape[0]

        def entry(k: Node) -> Task[Entry]:
            builder.site, picked = site, list(subscripts)
            if isinstance(first, Window):
                picked[axis] = entrywise(builder, "+", start, k)
            for place, each in enumerate(subscripts if isinstance(first, Node) else ()):
                if isinstance(each, Node) and each.rank:
                    picked[place] = tensors(Range("", count, each).at(builder, k))[0]
            return Entry((yield self.read(picked)))

        return mapped(builder, self._name, count, entry)

    def _at(self, k: int, positions: Sequence[Node], rest: Sequence[Subscript]) -> Task[Value]:
        builder, frontier, site = self._builder, self._frontiers[k], self._builder.site
        turn = frontier.axis.turn_of(builder, positions[k])
        lag, is_earlier = builder.bounds.difference(frontier.turn, turn), entrywise(builder, "<", turn, frontier.turn)

        def earlier() -> Task[Value]:
            builder.site, details = site, [*positions, *(each.position for each in self._frontiers)]
            builder.check(is_earlier, details, DomainError, functools.partial(_unfilled, self._name, len(positions)))
            if frontier.recent and lag and 0 < lag <= _ROWS_CARRIED:
                return subscripted(builder, frontier.recent(int(lag)), self._name, [*positions[k + 1 :], *rest])
            return subscripted(builder, frontier.table(), self._name, [*positions[k:], *rest])
            yield

        in_this_row = functools.partial(self._at, k + 1, positions, rest)
        if k + 1 == len(positions) or lag or builder.bounds.proves(is_earlier):
            return earlier()
        if lag == 0:
            return in_this_row()
        return control.branch(builder, entrywise(builder, "=", turn, frontier.turn), [in_this_row, earlier], False)


def _unfilled(table: str, subscripts: int, failure: Failure) -> str:
    numbers = list(map(number_text, failure.details))
    read, current = (f"{table}[{', '.join(part)}]" for part in (numbers[:subscripts], numbers[subscripts:]))
    return f"{current} reads {read}, which is not filled yet; to fill from the end, run over reversed(range(n))"
