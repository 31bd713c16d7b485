"""Defines reductions over buckets and over all earlier rows. None of them ever subtracts."""

from __future__ import annotations

import itertools
import math
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from hilbert.assembly.registers import REAL, Register
from hilbert.assembly.tensors import Buffer, Mapped, Tensor, scalar
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.adding import NUMPY_PLUS, absorb, add_one_by_one, numpy_add_at, row_at
from hilbert.ir.primitives.contraction.subscripts import EMPTY
from hilbert.ir.primitives.rules import Linear
from hilbert.ir.primitives.table import Array, Destination, Structured, define, need_rank, same_size_as

# So few runs of a group are quickest one by one.
_FEW_RUNS = 32


class Sweep(NamedTuple):
    """Says how `running` goes along the rows: from which end, and whether a row's own value is left out."""

    plus: str
    backward: bool = False
    strict: bool = False


def _scatter(plus: str, shape: tuple[int, ...], values: Array, buckets: Array) -> Array:
    """Row k reduces the rows of values whose bucket is k."""
    return numpy_add_at(np.full(shape, EMPTY[plus]), buckets, values, plus=plus)


def _native_scatter(target: Destination[str], values: Tensor, buckets: Tensor) -> Tensor:
    frame, plus, sizes = target
    return add_one_by_one(frame, frame.filled(sizes, EMPTY[plus]), [buckets], values, plus)


def _running(sweep: Sweep, shape: tuple[int, ...], rows: Array, groups: Array | None = None) -> Array:
    """Row k reduces the rows up to k, starting afresh wherever the group changes."""
    if sweep.backward:
        forward = sweep._replace(backward=False)
        return _running(forward, shape, rows[::-1], None if groups is None else groups[::-1])[::-1].copy()
    starts = np.zeros(len(rows), bool)
    if groups is not None:
        starts[1:] = groups[1:] != groups[:-1]
    totals = _within_runs(NUMPY_PLUS[sweep.plus], rows, starts)
    if sweep.strict:
        totals = np.roll(totals, 1, axis=0)
        totals[:1] = totals[starts] = EMPTY[sweep.plus]
    return totals


def _within_runs(plus: np.ufunc, rows: Array, starts: Array) -> Array:
    """Joins neighbours in pairs, solves that problem of half the size, and fills in the rows between."""
    if len(cuts := starts.nonzero()[0]) <= _FEW_RUNS:
        totals = np.empty(rows.shape)
        for start, stop in itertools.pairwise([0, *cuts, None]):
            plus.accumulate(rows[start:stop], axis=0, out=totals[start:stop])
        return totals
    fresh = starts.reshape(-1, *[1] * (rows.ndim - 1))
    pairs = np.where(fresh[1::2], rows[1::2], plus(rows[:-1:2], rows[1::2]))
    totals = np.array(rows)
    totals[1::2] = _within_runs(plus, pairs, starts[:-1:2] | starts[1::2])
    totals[2::2] = np.where(fresh[2::2], rows[2::2], plus(totals[1:-1:2], rows[2::2]))
    return totals


def _native_running(target: Destination[Sweep], rows: Tensor, groups: Tensor | None = None) -> Tensor:
    frame, (plus, backward, strict) = target.frame, target.attr
    length, group = target.sizes[0], frame.variable(math.nan, REAL)
    totals, total = frame.new(target.sizes), frame.filled(target.sizes[1:], EMPTY[plus])
    if not isinstance(rows, Buffer) and len(rows.sizes) == 1:
        # A lazy tensor is computed in vector lanes first, and then reduced in place.
        totals.fill(rows)
        rows = totals
    for turn in frame.count(0, length):
        position = length - 1 - turn if backward else turn
        if groups is not None:
            mine = groups.real((position,))
            total.fill(Mapped(Register.select, [scalar(mine.equals(group.get())), total, frame.number(EMPTY[plus])]))
            group.set(mine)
        before = frame.copy(total) if strict else total
        absorb(plus, total, row_at(rows, (position,)))
        totals.part((position,)).fill(before)
    return totals


def _dominated(
    plus: str, shape: tuple[int, ...], values: Array, order: Array, heights: Array, ceilings: Array, levels: float
) -> Array:
    """Reduces, for each query, the items that come before it and are no higher than its ceiling.

    `order` lists items and queries together, the queries numbered after the items. A height is below ceiling + 1 when,
    at the first bit where they differ, the height has a 0; so each bit is one running reduction within equal prefixes.
    """
    keys, events = np.concatenate([heights, ceilings + 1]), order.astype(np.intp)
    events = events[keys[events] >= 0]
    # Short integers sort in one pass, and positions select faster than masks.
    keys = keys[events].astype(np.min_scalar_type(2 * int(levels)))
    result = np.full(shape, EMPTY[plus])
    padded = np.concatenate([values, result])
    for bit in reversed(range(int(levels).bit_length())):
        counted = np.flatnonzero((events >= len(values)) == (keys >> bit & 1))
        rows = padded[taking_part := events[counted]]
        totals = _running(Sweep(plus), rows.shape, rows, keys[counted] >> bit + 1)
        asking = np.flatnonzero(taking_part >= len(values))
        queries = taking_part[asking] - len(values)
        result[queries] = NUMPY_PLUS[plus](result[queries], totals[asking])
        regrouped = np.argsort(keys >> bit, kind="stable")
        events, keys = events[regrouped], keys[regrouped]
    return result


def _native_dominated(
    target: Destination[str], values: Tensor, order: Tensor, heights: Tensor, ceilings: Tensor, levels: Tensor
) -> Tensor:
    """Uses a Fenwick tree, whose row k holds the items with height + 1 among the k & −k numbers that end at k."""
    frame, plus = target.frame, target.attr
    items, top, values = heights.sizes[0], levels.real().index(), frame.stored(values)
    result, tree = (frame.filled((rows, *target.sizes[1:]), EMPTY[plus]) for rows in (target.sizes[0], top + 1))
    for turn in frame.count(0, order.sizes[0]):
        event = order.real((turn,)).index()
        for is_item, keys, position in ((True, heights, event), (False, ceilings, event - items)):
            with frame.when(event < items if is_item else event >= items):
                key = keys.real((position,))
                cursor = frame.variable((key >= 0.0).select(key + 1.0, 0.0).index())
                with frame.repeat() as done:
                    row = cursor.get()
                    frame.jump_if((row <= 0) | (row > top), done)
                    lowest_bit = row & (frame.value(0) - row)
                    if is_item:
                        absorb(plus, tree.part((row,)), values.part((position,)))
                    else:
                        absorb(plus, result.part((position,)), tree.part((row,)))
                    cursor.set(row + lowest_bit if is_item else row - lowest_bit)
    return result


def cumsum(builder: Builder, x: Node) -> Node:
    need_rank(builder, "cumsum", x, 1, math.inf, "a vector or rows to add up")
    return same_size_as(builder, "running", x, Sweep("sum"))


def _running_derivative(node: Node, _: Container[int]) -> Linear | None:
    """The transpose of a running sum runs the other way."""
    sweep = node.attr_as(Sweep)
    turned = sweep._replace(backward=not sweep.backward)
    rule = Linear(lambda step, _, rows: step.builder.add("running", (rows, *step.args[1:]), rows.shape, turned))
    return rule if sweep.plus == "sum" else None


define(
    Structured("cumsum", rule=cumsum),
    Structured("running", _running, _native_running, derivative=_running_derivative),
    Structured("scatter", _scatter, _native_scatter),
    Structured("dominated", _dominated, _native_dominated),
)
