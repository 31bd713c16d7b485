"""Settles the order in which a table is filled, and lowers reads of it from inside its own body."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from hilbert.errors import DomainError, ShapeError, number_text
from hilbert.frontend.lowering import control
from hilbert.frontend.lowering.counted_loops import CountedLoop
from hilbert.frontend.lowering.maps import Row, mapped
from hilbert.frontend.lowering.ranges import Range
from hilbert.frontend.lowering.subscripts import checked_window, subscripted
from hilbert.frontend.lowering.values import Subscript, Value, Window, describe, tensors
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Failure, Node
from hilbert.ir.primitives.indexing import check_index
from hilbert.ir.primitives.layout import counting
from hilbert.ir.primitives.sorting import argsort

_ROWS_CARRIED = 4


class Axis(NamedTuple):
    """Holds an index of a table, with the order in which its positions are filled."""

    extent: Range
    # Any other order is a vector of the turns on which the positions are filled.
    order: Literal["forwards", "backwards"] | Node

    @staticmethod
    def of(builder: Builder, index: Range) -> Axis:
        loop = CountedLoop(builder, index.name, index.size)
        with loop.turn() as turn:
            position = index.at(builder, turn)
            if not isinstance(position, Node) or position.rank:
                found = describe(builder, position)
                raise ShapeError(f"{index.name} is a position in a table, but here it would be {found}", builder.site)
            for axis in (Axis(index, "forwards"), Axis(index, "backwards")):
                if builder.bounds.difference(axis.turn_of(builder, position), turn) == 0:
                    return axis
        assert isinstance(index.rows, Node)
        turns = argsort(builder, index.rows)
        in_order = builder.add("read", (index.rows, turns), turns.shape)
        is_complete = builder.apply("=", in_order, counting(builder, index.size))
        rule = f"{index.name} gives the position of each entry, so it must run over each of 0 to "
        message = rule, 0, " once; to start later, give the first entries with an if"
        builder.check(is_complete, [builder.apply("−", index.size, 1)], DomainError, message)
        return Axis(index, turns)

    def turn_of(self, builder: Builder, position: Node) -> Node:
        if isinstance(self.order, Node):
            return builder.add("read", (self.order, position))
        last = builder.apply("−", self.extent.size, 1)
        return position if self.order == "forwards" else builder.apply("−", last, position)

    def position_at(self, builder: Builder, turn: Node) -> Node:
        # Both of the regular orders are their own inverses.
        is_listed = isinstance(self.order, Node)
        position = tensors(self.extent.at(builder, turn))[0] if is_listed else self.turn_of(builder, turn)
        builder.bounds.assume_index(position, self.extent.size)
        return position


class Frontier(NamedTuple):
    """Says how far one index has come. `before(lag)` gives the row that many turns back; `before(None)` gives all."""

    axis: Axis
    turn: Node
    position: Node
    before: Callable[[int | None], Value]


class TableReader:
    """Reads a table that is being filled."""

    def __init__(self, builder: Builder, name: str, frontiers: Sequence[Frontier]) -> None:
        self._builder, self._name, self._frontiers = builder, name, frontiers

    def read(self, subscripts: Sequence[Subscript]) -> Value:
        builder, own = self._builder, subscripts[: len(self._frontiers)]
        while own and own[-1] == Window(None, None):
            own = own[:-1]
        if any(isinstance(each, Window) or each.rank for each in own) or not own:
            return self._one_by_one(subscripts)
        positions = [each for each in own if isinstance(each, Node)]
        for axis, (frontier, position) in enumerate(zip(self._frontiers, positions, strict=False)):
            check_index(builder, position, frontier.axis.extent.size, self._name, axis, len(self._frontiers))
        return self._at(0, positions, subscripts[len(own) :])

    def _one_by_one(self, subscripts: Sequence[Subscript]) -> Value:
        """Reads several entries as a comprehension of single ones, so that each is checked and nothing is copied."""
        builder = self._builder
        axis, first = next(pair for pair in enumerate(subscripts) if isinstance(pair[1], Window) or pair[1].rank)
        if isinstance(first, Window):
            start, count = checked_window(builder, first, self._frontiers[axis].axis.extent.size, self._name)
        else:
            count = first.shape[0]

        def entry(k: Node) -> Row:
            picked = list(subscripts)
            if isinstance(first, Window):
                picked[axis] = builder.apply("+", start, k)
            for place, each in enumerate(subscripts if isinstance(first, Node) else ()):
                if isinstance(each, Node) and each.rank:
                    picked[place] = tensors(Range("", count, each).at(builder, k))[0]
            return Row(self.read(picked))

        return mapped(builder, self._name, count, entry)

    def _at(self, k: int, positions: Sequence[Node], rest: Sequence[Subscript]) -> Value:
        builder, frontier = self._builder, self._frontiers[k]
        turn = frontier.axis.turn_of(builder, positions[k])
        lag, is_earlier = builder.bounds.difference(frontier.turn, turn), builder.apply("<", turn, frontier.turn)

        def earlier() -> Value:
            details = [*positions, *(each.position for each in self._frontiers)]
            builder.check(is_earlier, details, DomainError, functools.partial(_unfilled, self._name, len(positions)))
            near = int(lag) if lag and 0 < lag <= _ROWS_CARRIED else None
            return subscripted(builder, frontier.before(near), self._name, [*positions[k + bool(near) :], *rest])

        in_this_row = functools.partial(self._at, k + 1, positions, rest)
        if k + 1 == len(positions) or lag or builder.bounds.proves(is_earlier):
            return earlier()
        if lag == 0:
            return in_this_row()
        return control.branch(builder, builder.apply("=", turn, frontier.turn), [in_this_row, earlier])


def _unfilled(table: str, subscripts: int, failure: Failure) -> str:
    numbers = list(map(number_text, failure.details))
    read, current = (f"{table}[{', '.join(part)}]" for part in (numbers[:subscripts], numbers[subscripts:]))
    is_ahead = list(failure.details[:subscripts]) > list(failure.details[subscripts:])
    fix = "; to fill from the end, run over reversed(range(n))" * is_ahead
    return f"{current} reads {read}, which is not filled yet{fix}"
