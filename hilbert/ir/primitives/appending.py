"""Adds rows to a tensor that nothing else reads, in memory that has room to spare at both ends."""

from __future__ import annotations

import math

import numpy as np

from hilbert.assembly.tensors import Buffer, Joined, Tensor, entries
from hilbert.ir.primitives.table import Array, Destination, Structured, define

AT_START, AT_END = "at the start", "at the end"
# When an end is reached, the rows move to the middle of three times their size, and this much more.
_SPARE = 1024


class _Room(np.ndarray):
    """Marks memory that belongs to the one tensor that lies in it."""


def _append(end: str, shape: tuple[int, ...], x: Array, rows: Array) -> Array:
    count, room, before = math.prod(shape), x.base, rows.size if end == AT_START else 0
    while isinstance(room, np.ndarray) and not isinstance(room, _Room):
        room = room.base
    start = (x.ctypes.data - room.ctypes.data) // 8 - before if isinstance(room, _Room) else -1
    if not (isinstance(room, _Room) and 0 <= start <= room.size - count and x.flags.c_contiguous):
        room, start = _Room(3 * count + _SPARE), count
        np.ndarray(x.shape, float, room.data, 8 * (start + before))[...] = x
    result: Array = np.ndarray(shape, float, room, 8 * start)
    result[slice(len(rows)) if end == AT_START else slice(len(x), None)] = rows
    return result


def _native_append(target: Destination[str], x: Buffer, rows: Tensor) -> Tensor:
    frame, is_first = target.frame, target.attr == AT_START
    if not (room := frame.room_of(x)):
        return Joined([rows, x] if is_first else [x, rows])
    count, before = entries(frame, target.sizes), entries(frame, rows.sizes) if is_first else frame.value(0)
    address = frame.variable(frame.offset(x.address, frame.value(0) - before))
    start, capacity = frame.locate(room, address.get())
    with frame.when((start < 0) | (start + count > capacity), rarely=True):
        address.set(frame.offset(frame.reserve(room, (count * 3 + _SPARE,)).address, count))
        frame.move(frame.offset(address.get(), before), x.address, entries(frame, x.sizes))
    result = Buffer(address.get(), target.sizes, x.homes, whole=False)
    result.rows(frame.value(0) if is_first else x.sizes[0], rows.sizes[0]).fill(rows)
    return result


define(Structured("append", _append, _native_append))
