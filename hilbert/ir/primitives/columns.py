"""Reads the columns of a matrix from a transposed copy, which is filled in as they are asked for.

Columns that share cache lines are copied together, so a first read costs about what reading the column would.
"""

from __future__ import annotations

import numpy as np

from hilbert.assembly.code import LANES
from hilbert.assembly.tensors import Buffer, Tensor, is_small
from hilbert.ir.primitives.table import Array, Destination, Structured, define

# A column this short is gathered as quickly as it is looked up.
_SHORT = 32


def _columns(_: None, shape: tuple[int, ...], matrix: Array) -> tuple[Array, Array]:
    """Makes room for the copy, and for a flag that says of each column whether it is there."""
    return np.empty(matrix.shape[::-1]), np.zeros(matrix.shape[1])


def _native_columns(target: Destination[None], matrix: Tensor) -> tuple[Tensor, ...]:
    return target.frame.new(matrix.sizes[::-1]), target.frame.zeros(matrix.sizes[1:])


def _column(_: None, shape: tuple[int, ...], copy: Array, is_there: Array, matrix: Array, position: float) -> Array:
    if not is_there[j := int(position)]:
        neighbours = slice(j - j % LANES, j - j % LANES + LANES)
        copy[neighbours], is_there[neighbours] = matrix[:, neighbours].T, 1
    column: Array = copy[j]
    return column


def _native_column(target: Destination[None], copy: Buffer, is_there: Buffer, matrix: Tensor, at: Tensor) -> Tensor:
    frame, j, (rows, columns) = target.frame, at.real().index(), matrix.sizes
    if is_small((rows,), _SHORT):
        return Tensor(target.sizes, lambda index: matrix.at((index[0], j)), matrix)
    first = j & -LANES
    with frame.when(is_there.at((first,)).equals(0.0)):
        end = (first + LANES < columns).select(first + LANES, columns)
        for start in frame.count(0, (rows + (LANES - 1)) // LANES):
            # It copies a square tile at a time, since rows that are written together can evict each other.
            stop = ((start + 1) * LANES < rows).select((start + 1) * LANES, rows)
            for column in frame.count(first, end):
                for row in frame.count(start * LANES, stop):
                    copy.set((column, row), matrix.at((row, column)))
        is_there.set((first,), 1.0)
    return copy.part((j,))


define(Structured("columns", _columns, _native_columns), Structured("column", _column, _native_column, aliases=True))
