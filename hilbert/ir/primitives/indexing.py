"""Defines the primitives that read and replace rows."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from hilbert.assembly.integers import is_exact
from hilbert.assembly.registers import Register
from hilbert.assembly.tensors import Buffer, Index, Tensor, every_entry, scalar
from hilbert.errors import DomainError, ShapeError, counted, number_text
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Failure, Node, Shape
from hilbert.ir.primitives.adding import ADDS, names_a_row, native_add_at, numpy_add_at, positions, row_at
from hilbert.ir.primitives.arithmetic import is_index
from hilbert.ir.primitives.layout import at, checked_rank, reordered
from hilbert.ir.primitives.table import Array, Destination, Structured, define
from hilbert.ir.primitives.transposes import READING, REPLACING

# A loop that waits for a position gets its entry sooner by choosing among this few than by making an address.
_CHOSEN_AMONG = (2, 3, 4)


def subscript(builder: Builder, x: Node, subscripts: Sequence[Node | None]) -> Node:
    """Builds `x[i, :, j]`. Tensor subscripts are read in step, and their axes stand where the first of them does."""
    given = {axis: index for axis, index in enumerate(subscripts) if index is not None}
    _check_subscripts(builder, x, len(subscripts), given)
    if not given:
        return x
    tensors = [axis for axis, index in given.items() if index.rank]
    index_shape = _in_step(builder, [given[axis] for axis in tensors])
    rest = [axis for axis in range(x.rank) if axis not in given]
    shape = checked_rank(builder, (*builder.unlabelled(index_shape), *(x.shape[axis] for axis in rest)))
    result = builder.add("read", (reordered(builder, x, given), *given.values()), shape, whole=x.whole)
    before = sum(axis < tensors[0] for axis in rest) if tensors else 0
    return reordered(builder, result, range(len(index_shape), len(index_shape) + before))


def _in_step(builder: Builder, tensors: Sequence[Node]) -> Shape:
    shape = tensors[0].shape if tensors else ()
    for other in tensors[1:]:
        shape = builder.same_shape(tensors[0], other, "subscripts are read in step, but one is {0} and another {1}")
    return shape


def _check_subscripts(builder: Builder, x: Node, count: int, given: dict[int, Node]) -> None:
    if count > x.rank:
        raise ShapeError(f"{builder.describe(x)}, so it cannot take {counted(count, 'subscript')}", builder.site)
    for axis, index in given.items():
        check_index(builder, index, x.shape[axis], builder.name(x, "the tensor"), axis, x.rank)


def check_index(builder: Builder, index: Node, size: Node, target: str, axis: int, rank: int) -> None:
    noun = ("entry", "entries") if rank == 1 else {0: ("row",), 1: ("column",)}.get(axis, ("layer",))
    message = functools.partial(_no_index, builder.name(index, "the index"), target, noun)
    builder.check(builder.apply("isIndex", index, size), [index, size], DomainError, message)


def _no_index(name: str, target: str, noun: Sequence[str], failure: Failure) -> str:
    value, length = failure.details
    found = f"{name} is {number_text(value)}{at(failure.position)}"
    if value % 1 != 0:
        return f"{found}, but an index into {target} must be a whole number"
    return f"{found}, but {target} has {counted(int(length), *noun)}, numbered from 0"


def _integers(indices: Sequence[Any]) -> tuple[Any, ...]:
    return tuple([index.astype(np.intp) if getattr(index, "ndim", 0) else int(index) for index in indices])


def _read(_: None, shape: tuple[int, ...], x: Array, *indices: Any) -> Any:
    if len(indices) == 1 and isinstance(indices[0], float):
        return x[int(indices[0])]
    # `take` is the faster, unless it would first copy an array that is not contiguous.
    rows = _integers(indices)
    return x.take(rows[0], axis=0) if len(rows) == 1 and x.flags.c_contiguous else x[rows]


def _chosen(row: Buffer, position: Register, among: range) -> Register:
    """Loads all of a short row, and selects the entry at the position."""
    if len(among) == 1:
        # The load is volatile, or LLVM would choose among the addresses and load afterwards.
        return row.code.load(row.code.offset(row.address, among[0]), is_volatile=True)
    lower, upper = among[: len(among) // 2], among[len(among) // 2 :]
    return (position < upper[0]).select(_chosen(row, position, lower), _chosen(row, position, upper))


def _native_read(target: Destination[None], x: Tensor, *indices: Tensor) -> Tensor:
    rank = max(len(index.sizes) for index in indices)
    if rank == 0 and isinstance(x, Buffer):
        *leading, last = (index.real() for index in indices)
        row = x.part(tuple(position.index() for position in leading))
        if last.is_carried and not target.sizes and row.sizes[0].known in _CHOSEN_AMONG:
            return scalar(_chosen(row, last, range(row.sizes[0].known)))
        return row.part((last.index(),))
    return Tensor(
        target.sizes, lambda at: x.at((*(i.index() for i in positions(indices, at)), *at[rank:])), x, *indices
    )


def window(builder: Builder, x: Node, start: Node, size: Node) -> Node:
    """Builds a view of that many neighbouring rows, which must be known to be there."""
    if start.equals(0) and builder.settled(size) is builder.settled(x.shape[0]):
        return x
    return builder.add("window", (x, start), (size, *x.shape[1:]), whole=x.whole)


def first_of_run(index: Node, *more: Node) -> Node | None:
    """Gives c if the only index is c + range(n), which names neighbouring rows."""
    first, counted = (
        sorted(index.args, key=lambda arg: arg.rank) if index.op == "+" else (Node("constant", attr=0.0), index)
    )
    return first if counted.op == "range" and not (first.rank or more) else None


def _window(_: None, shape: tuple[int, ...], x: Array, start: float) -> Array:
    return x[int(start) :][: shape[0]] if shape[0] else x[:0]


def _native_window(target: Destination[None], x: Tensor, first: Tensor) -> Tensor:
    start = first.real().index()
    if isinstance(x, Buffer):
        return x.rows(start, target.sizes[0])
    return Tensor(target.sizes, lambda index: x.at((index[0] + start, *index[1:])), x)


def pick(builder: Builder, x: Node, index: Node, absent: float) -> Node:
    """Builds `x[index]`, with `absent` wherever the index names no row."""
    return builder.add("pick", (x, index), (*index.shape, *x.shape[1:]), absent)


def _pick(absent: float, shape: tuple[int, ...], x: Array, *indices: Any) -> Any:
    found = functools.reduce(operator.and_, map(is_index, indices, x.shape))
    if np.all(found) and np.size(found) and x.size:
        return _read(None, shape, x, *indices)
    result = np.full(shape, absent, float)
    if np.any(found):
        result[found] = x[_integers([np.broadcast_to(index, found.shape)[found] for index in indices])] if x.size else 0
    return result[()]


def _native_pick(target: Destination[float], x: Tensor, *wanted: Tensor) -> Tensor:
    rows, rank = target.frame.stored(x), max(len(each.sizes) for each in wanted)

    def entry(index: Index) -> Register:
        found = names_a_row(asked := positions(wanted, index), rows)
        place = ((each if is_exact(each) else found.select(each, 0.0)).index() for each in asked)
        return rows.gather((*place, *index[rank:]), found, target.attr)

    return Tensor(target.sizes, entry, rows, *wanted)


def put(builder: Builder, x: Node, index: Node, row: Node, *more: Node) -> Node:
    indices, row = (index, row, *more)[:-1], (row, *more)[-1]
    places = _in_step(builder, [each for each in indices if each.rank])
    _check_subscripts(builder, x, len(indices), dict(enumerate(indices)))
    if row.rank:
        name, new = builder.name(x, "the tensor"), builder.name(row, "the new one")
        old = Node("variable", shape=places + x.shape[len(indices) :])
        part = f"rows of {name}, which make" if places else f"a row of {name}, which is"
        builder.same_shape(old, row, f"put replaces {part} {{0}}, but {new} is {{1}}")
    return builder.put(x, *indices, row)


# The schedule has made sure that nothing else reads the target, so both forms write into it.
def _put(attr: str | None, shape: tuple[int, ...], x: Array, *operands: Any) -> Array:
    if attr == ADDS:
        return numpy_add_at(x, *operands)
    x[_integers(operands[:-1])] = operands[-1]
    return x


def _native_put(target: Destination[str | None], x: Buffer, *operands: Tensor) -> Tensor:
    if target.attr == ADDS:
        return native_add_at(target, x, *operands)
    *indices, rows = operands
    for place in every_entry(target.frame, max((index.sizes for index in indices), key=len)):
        row = x.part(tuple(position.index() for position in positions(indices, place)))
        row.fill(row_at(rows, place) if place and rows.sizes else rows)
    return x


define(
    Structured("read", _read, _native_read, aliases=True, derivative=READING),
    Structured("window", _window, _native_window, aliases=True, derivative=READING),
    Structured("pick", _pick, _native_pick, aliases=True, derivative=READING),
    Structured("put", _put, _native_put, derivative=REPLACING),
)
