"""Reading and replacing rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from hilbert.assembly.code import Register
from hilbert.assembly.integers import native_is_index
from hilbert.assembly.tensors import LANES, Buffer, Index, Run, Tensor, is_contiguous, scalar, width_of
from hilbert.builder import Builder
from hilbert.errors import DomainError, ShapeError, counted, number_text
from hilbert.ir import Failure, Node
from hilbert.primitives.adding import ADDS, native_add_at, numpy_add_at
from hilbert.primitives.arithmetic import is_index
from hilbert.primitives.layout import at, checked_rank, spread
from hilbert.primitives.table import ENTRYWISE, Array, Destination, Structured, define, entrywise
from hilbert.primitives.transposes import READING, REPLACING

# A loop that waits for a position gets its entry sooner by choosing among this few than by making an address.
_CHOSEN_AMONG = (2, 3, 4)


def subscript(builder: Builder, x: Node, subscripts: Sequence[Node | None]) -> Node:
    """`x[i, :, j]`. Tensor subscripts are read in step, and their axes stand where the first of them does."""
    given = {axis: index for axis, index in enumerate(subscripts) if index is not None}
    _check_subscripts(builder, x, len(subscripts), given)
    if not given:
        return x
    tensors = [axis for axis, index in given.items() if index.rank]
    index_shape = given[tensors[0]].shape if tensors else ()
    for axis in tensors[1:]:
        index_shape = builder.same_shape(
            given[tensors[0]], given[axis], lambda a, b: f"subscripts are read in step, but one is {a} and another {b}"
        )
    rest = [axis for axis in range(x.rank) if axis not in given]
    shape = checked_rank(builder, (*builder.unlabelled(index_shape), *(x.shape[axis] for axis in rest)))
    result = builder.add("read", (reordered(builder, x, [*given, *rest]), *given.values()), shape, whole=x.whole)
    before = sum(axis < tensors[0] for axis in rest) if tensors else 0
    axes, rank = list(range(result.rank)), len(index_shape)
    return reordered(builder, result, axes[rank : rank + before] + axes[:rank] + axes[rank + before :])


def reordered(builder: Builder, x: Node, order: Sequence[int]) -> Node:
    return spread(builder, x, [order.index(axis) for axis in range(x.rank)], tuple(x.shape[axis] for axis in order))


def _check_subscripts(builder: Builder, x: Node, count: int, given: dict[int, Node]) -> None:
    if count > x.rank:
        raise ShapeError(f"{builder.describe(x)}, so it cannot take {counted(count, 'subscript')}", builder.site)
    for axis, index in given.items():
        is_mask = index.op in ENTRYWISE and ENTRYWISE[index.op].gives_truth and index.shape == (x.shape[axis],)
        if is_mask and x.shape[axis].op != "constant":
            fix = "for the entries where it holds, write x[which(mask)]"
            raise ShapeError(f"an index gives positions, but this is a mask of zeros and ones; {fix}", builder.site)
        noun = ("entry", "entries") if x.rank == 1 else {0: ("row",), 1: ("column",)}.get(axis, ("layer",))
        _check_index(builder, index, x.shape[axis], builder.name(x, "the tensor"), noun)


def _check_index(builder: Builder, index: Node, size: Node, target: str, noun: tuple[str, ...]) -> None:
    name = builder.name(index, "the index")

    def message(failure: Failure) -> str:
        value, length = failure.details
        found = f"{name} is {number_text(value)}{at(failure.position)}"
        if value % 1 != 0:
            return f"{found}, but an index into {target} must be a whole number"
        return f"{found}, but {target} has {counted(int(length), *noun)}, numbered from 0"

    builder.check(entrywise(builder, "isIndex", index, size), [index, size], DomainError, message)


def _integers(indices: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(index.astype(np.intp) if np.ndim(index) else int(index) for index in indices)


def _rows(x: Array, index: Any) -> Any:
    """`take` is the faster, but would first copy the whole of an array that is not contiguous."""
    (rows,) = _integers([index])
    return x.take(rows, axis=0) if x.flags.c_contiguous else x[rows]


def _read(_: None, shape: tuple[int, ...], x: Array, *indices: Any) -> Any:
    if len(indices) > 1:
        return x[_integers(indices)]
    index = indices[0]
    return x[int(index)] if isinstance(index, float) else _rows(x, index)


def _chosen(row: Buffer, position: Register, among: range) -> Register:
    if len(among) == 1:
        # Volatile, or LLVM would choose among the addresses, and load afterwards.
        return row.code.load(row.code.offset(row.address, among[0]), is_volatile=True)
    lower, upper = among[: len(among) // 2], among[len(among) // 2 :]
    return (position < upper[0]).select(_chosen(row, position, lower), _chosen(row, position, upper))


def _native_read(target: Destination[None], x: Tensor, *indices: Tensor) -> Tensor:
    rank = max(len(index.sizes) for index in indices)
    if rank == 0 and isinstance(x, Buffer):
        *leading, last = (index.real() for index in indices)
        row = x.part(tuple(position.index() for position in leading))
        if last.is_late and not target.sizes and row.sizes[0].known in _CHOSEN_AMONG:
            return scalar(_chosen(row, last, range(row.sizes[0].known)))
        return row.part((last.index(),))

    def entry(index: Index) -> Any:
        return x.at((*(each.real(index[: len(each.sizes)]).index() for each in indices), *index[rank:]))

    return Tensor(target.sizes, entry, x, *indices)


def window(builder: Builder, x: Node, start: Node, size: Node) -> Node:
    """That many neighbouring rows, which are known to be there."""
    if start.equals(0) and size is x.shape[0]:
        return x
    return builder.add("window", (x, start), (size, *x.shape[1:]), whole=x.whole)


def _window(_: None, shape: tuple[int, ...], x: Array, start: float) -> Array:
    return x[int(start) :][: shape[0]] if shape[0] else x[:0]


def _native_window(target: Destination[None], x: Tensor, first: Tensor) -> Tensor:
    start = first.real().index()
    if isinstance(x, Buffer):
        return x.part((start,)).reshaped(target.sizes)

    def entry(index: Index) -> Any:
        row = index[0]
        return x.at((Run(row.start + start, row.width) if isinstance(row, Run) else row + start, *index[1:]))

    return Tensor(target.sizes, entry, x)


def pick(builder: Builder, x: Node, index: Node, absent: float) -> Node:
    """`x[index]`, with `absent` wherever the index names no row."""
    return builder.add("pick", (x, index), (*index.shape, *x.shape[1:]), absent)


def _pick(absent: float, shape: tuple[int, ...], x: Array, index: Any) -> Any:
    if isinstance(index, float):
        return x[int(index)] if index.is_integer() and 0 <= index < len(x) else np.full(shape, absent)
    found = is_index(index, len(x))
    if found.all():
        return _rows(x, index)
    result = np.full(shape, absent)
    result[found] = x[index[found].astype(np.intp)]
    return result


def _native_pick(target: Destination[float], x: Tensor, wanted: Tensor) -> Tensor:
    frame, rows, rank = target.frame, target.frame.stored(x), len(wanted.sizes)
    nowhere = frame.table([target.attr] * LANES, ()).address

    def entry(index: Index) -> Any:
        row, rest = wanted.real(index[:rank]), index[rank:]
        found = native_is_index(row, rows.sizes[0].real())
        if row.width == 1 and is_contiguous(rest):
            address = rows.address_of((found.select(row, 0.0).index(), *rest))
            return frame.load(found.select(address, nowhere), width=width_of(rest))
        return rows.gather((found.select(row, 0.0).index(), *rest), found, target.attr)

    return Tensor(target.sizes, entry, rows, wanted)


def put(builder: Builder, x: Node, index: Node, row: Node, *more: Node) -> Node:
    indices, row = (index, row, *more)[:-1], (row, *more)[-1]
    for each in indices:
        if each.rank:
            raise ShapeError(f"put takes one position, but {builder.describe(each, 'the index')}", builder.site)
    _check_subscripts(builder, x, len(indices), dict(enumerate(indices)))
    if row.rank:
        name, new = builder.name(x, "the tensor"), builder.name(row, "the new one")
        old = Node("variable", shape=x.shape[len(indices) :])
        builder.same_shape(old, row, lambda a, b: f"put replaces a row of {name}, which is {a}, but {new} is {b}")
    return builder.add("put", (x, *indices, row), x.shape)


# The schedule has made sure that nothing else reads the target, so both forms write into it.
def _put(attr: str | None, shape: tuple[int, ...], x: Array, *operands: Any) -> Array:
    if attr == ADDS:
        return numpy_add_at(x, *operands)
    x[tuple(map(int, operands[:-1]))] = operands[-1]
    return x


def _native_put(target: Destination[str | None], x: Buffer, *operands: Tensor) -> Tensor:
    if target.attr == ADDS:
        return native_add_at(target, x, *operands)
    x.part(tuple(index.real().index() for index in operands[:-1])).fill(operands[-1])
    return x


define(
    Structured("read", _read, _native_read, aliases=True, derivative=READING),
    Structured("window", _window, _native_window, aliases=True, derivative=READING),
    Structured("pick", _pick, _native_pick, aliases=True, derivative=READING),
    Structured("put", _put, _native_put, derivative=REPLACING),
)
