"""Sorts a short vector without branching on the data: an entry's place is the number of entries below it."""

from __future__ import annotations

import functools
import math

from hilbert.assembly.code import LANES, Code
from hilbert.assembly.frame import Frame
from hilbert.assembly.registers import INDEX, POINTER, Progression
from hilbert.assembly.tensors import Buffer, Tensor, entries

# The time grows as the square of the length. From here on a visit to NumPy is as quick.
LONGEST_COUNTED = 256
# So many entries are ranked in one pass over the others.
_AT_ONCE = 2 * LANES


def ranks(frame: Frame, v: Buffer) -> Buffer:
    """Gives for each entry the number of smaller ones, or NaN if it is NaN."""
    frame.run("ranks", _ranks, v, padded := frame.new((v.sizes[0] + _AT_ONCE,)))
    frame.spend(entries(frame, v.sizes * 2))
    return padded.reshaped(v.sizes)


def sort(frame: Frame, v: Tensor, gives_positions: bool) -> Buffer:
    """Sorts stably, with NaN last."""
    below, result = ranks(frame, values := frame.stored(v)), frame.new(v.sizes)
    frame.run(f"place {gives_positions}", functools.partial(_place, gives_positions), values, below, result)
    return result


def _ranks(code: Code, values: Buffer, padded: Buffer) -> None:
    (length,) = values.sizes
    for turn in code.count(0, (length + (_AT_ONCE - 1)) // _AT_ONCE):
        run = Progression(turn * _AT_ONCE, 1, INDEX, _AT_ONCE)
        mine, count = values.gather((run,), run < length, 0.0), code.variable(code.constant(0, INDEX, _AT_ONCE))
        for position in code.count(0, length):
            count.set(count.get() - (values.at((position,)) < mine).cast("sext", INDEX))
        padded.set((run,), mine.is_nan().select(math.nan, count.get().real()))


def _place(gives_positions: bool, code: Code, source: Buffer, below: Buffer, target: Buffer) -> None:
    """Puts each entry at its rank. Equal entries have one rank, and take the places from there on in turn."""
    (length,), taken, numbers = source.sizes, code.stack(f"[{LONGEST_COUNTED} x i8]"), code.variable(0)
    code.do(f"store [{LONGEST_COUNTED // 8} x i64] zeroinitializer, {taken}, align 8")
    for position in code.count(0, length):
        numbers.set(numbers.get() + (~source.at((position,)).is_nan()).index())
    for position in code.count(0, length):
        rank = (rank := below.at((position,))).is_nan().select(numbers.get(), rank.index())
        address = code.emit(f"getelementptr i8, {taken}, {rank}", POINTER)
        ties = code.emit(f"load i8, {address}", "i8")
        code.do(f"store {ties + 1}, {address}")
        target.set((rank + ties.cast("zext", INDEX),), position if gives_positions else source.at((position,)))
