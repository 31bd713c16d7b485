"""Adds to rows in place, which is the transpose of reading them. The node is a `put` with the attribute `ADDS`."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hilbert.assembly import elementary
from hilbert.assembly.code import LANES
from hilbert.assembly.frame import Frame
from hilbert.assembly.integers import native_is_index
from hilbert.assembly.registers import INDEX, Progression, Register
from hilbert.assembly.tensors import Buffer, Index, Mapped, Tensor, every_entry, most
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.arithmetic import is_index
from hilbert.ir.primitives.table import Array, Destination

ADDS = "adds"
NUMPY_PLUS: dict[str, np.ufunc] = {"sum": np.add, "max": np.maximum, "logsum": np.logaddexp}
_NATIVE_PLUS: dict[str, Callable[[Register, Register], Register]] = {
    "sum": operator.add,
    "max": elementary.maximum,
    "logsum": elementary.log_add,
}


def add_at(builder: Builder, x: Node, indices: Sequence[Node], rows: Node) -> Node:
    """Builds a scatter-add. The indices are read in step and may repeat; one that names no row is skipped."""
    return builder.add("put", (x, *indices, rows), x.shape, ADDS)


def numpy_add_at(x: Array, *operands: Any, plus: str = "sum") -> Array:
    *indices, rows = map(np.asarray, operands)
    indices = list(np.broadcast_arrays(*indices)) if len(indices) > 1 else indices
    found = functools.reduce(operator.and_, map(is_index, indices, x.shape))
    if not found.all():
        indices, rows = [index[found] for index in indices], rows[found]
    places, row_shape = tuple(index.astype(np.intp) for index in indices), x.shape[len(indices) :]
    # NumPy is quick only for single entries.
    for column in np.ndindex(row_shape) if row_shape and math.prod(row_shape) < found.size else [()]:
        every = (slice(None),) * len(places)
        NUMPY_PLUS[plus].at(x[every + column], places, rows[(..., *column)])
    return x


def native_add_at(target: Destination[Any], x: Buffer, *operands: Tensor) -> Tensor:
    frame, (*indices, rows) = target.frame, operands
    if len(indices) > 1 or (start := _start_of_run(frame, indices[0])) is None:
        return add_one_by_one(frame, x, indices, rows)
    for is_a_slice in frame.arms(native_is_index(start, frame.larger(x.sizes[0] - rows.sizes[0] + 1, 0).real())):
        if is_a_slice:
            absorb("sum", x.rows(start.index(), rows.sizes[0]), rows)
        else:
            add_one_by_one(frame, x, indices, rows)
    return x


def _start_of_run(frame: Frame, index: Tensor) -> Register | None:
    """Gives the first of the positions, if there are many and they are a progression by 1, perhaps plus a number."""
    if len(index.sizes) != 1 or most(index.sizes[0]) <= LANES or index.homes:
        return None
    lanes = index.real((Progression(frame.value(0), 1, INDEX, LANES),))
    moving = [each for each in lanes.operands_of("add") or [lanes] if not each.operands_of("repeat")]
    is_run = len(moving) == 1 and isinstance(moving[0], Progression) and moving[0].step == 1
    return index.real((frame.value(0),)) if is_run else None


def add_one_by_one(frame: Frame, x: Buffer, indices: Sequence[Tensor], rows: Tensor, plus: str = "sum") -> Tensor:
    for at in every_entry(frame, max((index.sizes for index in indices), key=len), math.inf):
        with frame.when(names_a_row(place := positions(indices, at), x)):
            absorb(plus, x.part(tuple(position.index() for position in place)), row_at(rows, at))
    return x


def positions(indices: Sequence[Tensor], at: Index) -> list[Register]:
    """Reads some subscripts in step."""
    return [index.real(at[: len(index.sizes)]) for index in indices]


def names_a_row(place: Sequence[Register], x: Tensor) -> Register:
    return functools.reduce(operator.and_, map(native_is_index, place, (size.real() for size in x.sizes)))


def row_at(rows: Tensor, place: Index) -> Tensor:
    return Tensor(rows.sizes[len(place) :], lambda rest: rows.real(place + rest), rows)


def absorb(plus: str, total: Buffer, more: Tensor) -> None:
    total.fill(Mapped(lambda old, new: _NATIVE_PLUS[plus](old, new.real()), [total, more]))
