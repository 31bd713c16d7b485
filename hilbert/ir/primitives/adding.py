"""Adds to rows in place, which is the transpose of reading them. The node is a `put` with the attribute `ADDS`."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hilbert.assembly import elementary
from hilbert.assembly.frame import Frame
from hilbert.assembly.integers import native_is_index
from hilbert.assembly.registers import Register
from hilbert.assembly.tensors import LANES, Buffer, Index, Mapped, Run, Tensor, every_entry, every_index, most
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
    is_within = native_is_index(start, frame.larger(x.sizes[0] - rows.sizes[0] + 1, 0).real())
    for is_a_slice in frame.arms(is_within):
        if is_a_slice:
            part = x.part((start.index(),)).reshaped(rows.sizes)
            part.fill(Mapped(lambda old, more: old + more.real(), [part, rows]))
        else:
            add_one_by_one(frame, x, indices, rows)
    return x


def _start_of_run(frame: Frame, index: Tensor) -> Register | None:
    """Gives the first of the positions, if there are many and each is one more than the last."""
    is_long = len(index.sizes) == 1 and most(index.sizes[0]) > LANES
    run = index.real((Run(frame.value(0), LANES),)).as_run() if is_long and not index.homes else None
    return run[0] if run and run[1] == 1 else None


def add_one_by_one(frame: Frame, x: Buffer, indices: Sequence[Tensor], rows: Tensor, plus: str = "sum") -> Tensor:
    for at in every_entry(frame, max((index.sizes for index in indices), key=len), math.inf):
        place = [index.real(at[: len(index.sizes)]) for index in indices]
        found = (native_is_index(position, size.real()) for position, size in zip(place, x.sizes, strict=False))
        with frame.when(functools.reduce(operator.and_, found)):
            absorb(plus, x.part(tuple(position.index() for position in place)), row_at(rows, at))
    return x


def row_at(rows: Tensor, place: Index) -> Tensor:
    return Tensor(rows.sizes[len(place) :], lambda rest: rows.real(place + rest), rows)


def absorb(plus: str, total: Buffer, more: Tensor) -> None:
    for index in every_index(total.code, total.sizes):
        total.set(index, _NATIVE_PLUS[plus](total.at(index), more.at(index)))
