"""Reads a tensor at positions that are floats, in one piece where they turn out to be neighbours."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence

from hilbert.assembly.integers import is_exact, native_is_index
from hilbert.assembly.registers import INDEX, REAL, Progression, Register
from hilbert.assembly.tensors import LANES, Buffer, Index, is_contiguous, width_of


def checked_position(lanes: Register) -> Register:
    """For lanes that are known to be whole."""
    if lanes.width > 1 and (run := lanes.as_run()):
        return Progression(run[0].index(), run[1], INDEX, lanes.width)
    return lanes.index()


def picked(rows: Buffer, asked: Sequence[Register], rest: Index, absent: float) -> Register:
    """`absent` stands wherever the positions name no row."""
    code, runs = rows.code, [each.as_run() if each.width > 1 else (each, 0) for each in asked]
    if width_of(asked) == 1 or None in runs:
        return _masked(rows, asked, rest, absent)
    # Only the runs that reach past an end need their lanes told apart.
    ends = [
        native_is_index(each.lanes([lane]), size.real())
        for each, size in zip(asked, rows.sizes, strict=False)
        for lane in {0, each.width - 1}
    ]
    result = code.cell(REAL, width_of(asked))
    for is_at_an_end in code.arms(~functools.reduce(operator.and_, ends), rarely=True):
        result.set(
            _masked(rows, asked, rest, absent) if is_at_an_end else rows.at((*map(checked_position, asked), *rest))
        )
    return result.get()


def _masked(rows: Buffer, asked: Sequence[Register], rest: Index, absent: float) -> Register:
    code = rows.code
    found = functools.reduce(operator.and_, map(native_is_index, asked, (size.real() for size in rows.sizes)))
    at = (*((each if is_exact(each) else found.select(each, 0.0)).index() for each in asked), *rest)
    if found.width > 1 or not is_contiguous(rest):
        return rows.gather(at, found, absent)
    nowhere = code.table([absent] * LANES)
    return code.load(found.select(rows.address_of(at), nowhere), width=width_of(rest))
