"""Sorts a short vector without branching on the data: an entry's place is the number of entries below it."""

from __future__ import annotations

import functools
import math

from hilbert.assembly.frame import Frame, Subroutine
from hilbert.assembly.registers import INDEX, POINTER, Progression, Register
from hilbert.assembly.tensors import LANES, Buffer, Tensor, entries

# The time grows as the square of the length. From here on a visit to NumPy is as quick.
LONGEST_COUNTED = 256
_AT_ONCE = 2


def ranks(frame: Frame, v: Tensor) -> Buffer:
    """Gives for each entry the number of smaller ones, or NaN if it is NaN."""
    frame.run("ranks", _ranks, frame.stored(v), result := frame.new(v.sizes))
    frame.spend(entries(frame, v.sizes * 2))
    return result


def sort(frame: Frame, v: Tensor, gives_positions: bool) -> Buffer:
    """Sorts stably, with NaN last."""
    values = frame.stored(v)
    below, result = ranks(frame, values), frame.new(v.sizes)
    frame.run(f"place {gives_positions}", functools.partial(_place, gives_positions), values, below, result)
    return result


def _ranks(code: Subroutine, values: Buffer, target: Buffer) -> None:
    (length,), span = values.sizes, _AT_ONCE * LANES
    for turn in code.count(0, (length + (span - 1)) // span):
        starts = [turn * span + step for step in range(0, span, LANES)]
        present = [Progression(start, 1, INDEX, LANES) < length for start in starts]
        mine = [code.load_where(mask, values.address_of((start,))) for start, mask in zip(starts, present, strict=True)]
        counts = [code.variable(code.constant(0, INDEX, LANES)) for _ in starts]
        for position in code.count(0, length):
            other = values.at((position,))
            for lanes, count in zip(mine, counts, strict=True):
                count.set(count.get() - (other < lanes).cast("sext", INDEX))
        for start, mask, lanes, count in zip(starts, present, mine, counts, strict=True):
            code.store_where(mask, target.address_of((start,)), lanes.is_nan().select(math.nan, count.get().real()))


def _place(gives_positions: bool, code: Subroutine, source: Buffer, below: Buffer, target: Buffer) -> None:
    """Puts each entry at its rank. Equal entries have one rank, and take the places from there on in turn."""
    (length,), taken, missing = source.sizes, code.stack(f"[{LONGEST_COUNTED} x i8]"), code.variable(0)
    code.do(f"store [{LONGEST_COUNTED // 8} x i64] zeroinitializer, {taken}, align 8")

    def put(place: Register, position: Register) -> None:
        target.set((place,), position.real() if gives_positions else source.at((position,)))

    for position in code.count(0, length):
        rank = below.at((position,))
        for is_missing in code.arms(rank.is_nan()):
            if is_missing:
                missing.set(missing.get() + 1)
                continue
            address = code.emit(f"getelementptr i8, {taken}, {rank.index()}", POINTER)
            ties = code.emit(f"load i8, {address}", "i8")
            code.do(f"store {ties + 1}, {address}")
            put(rank.index() + ties.cast("zext", INDEX), position)
    for position in code.count(0, (missing.get() > 0).select(length, 0)):
        with code.when(below.at((position,)).is_nan()):
            put(length - missing.get(), position)
            missing.set(missing.get() - 1)
