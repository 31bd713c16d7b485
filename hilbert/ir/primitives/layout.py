"""Defines the primitives that make tensors or rearrange them, without arithmetic."""

from __future__ import annotations

import array
import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hilbert import limits
from hilbert.assembly.tensors import Joined, Tensor
from hilbert.errors import DomainError, ShapeError, UnfixedError, number_text
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Block, Failure, Node, Shape
from hilbert.ir.primitives.rules import FLAT, Linear, Multilinear, Step
from hilbert.ir.primitives.table import Array, Destination, Structured, define, need_rank, same_size_as


def spread(builder: Builder, operand: Node, axes: Sequence[int], shape: Shape) -> Node:
    """Lays each axis of the operand along the given axis of the shape, and repeats it along the others."""
    if operand.op == "spread":
        operand, axes = operand.args[0], [axes[axis] for axis in operand.axes]
    if list(axes) == list(range(len(shape))):
        return operand
    return builder.add("spread", (operand,), checked_rank(builder, shape), tuple(axes), operand.whole)


def reordered(builder: Builder, x: Node, first: Iterable[int]) -> Node:
    """Puts these axes first, in this order, and the others after them."""
    order = list(dict.fromkeys([*first, *range(x.rank)]))
    return spread(builder, x, [order.index(axis) for axis in range(x.rank)], tuple(x.shape[axis] for axis in order))


def swapped(builder: Builder, x: Node) -> Node:
    """Exchanges the first two axes, which transposes a matrix."""
    return reordered(builder, x, [1])


def filled(builder: Builder, value: Node | float, shape: Shape) -> Node:
    return spread(builder, value if isinstance(value, Node) else builder.constant(value), (), shape)


def counting(builder: Builder, size: Node) -> Node:
    return builder.add("range", (size,), (size,))


def or_zeros(builder: Builder, condition: Node, block: Block) -> tuple[Node, ...]:
    """Builds a branch that gives the block's results if the condition holds, and otherwise zeros."""
    zeros = builder.block_of(lambda: (filled(builder, 0, each.shape) for each in block.results or ()))
    builder.branch(condition, (block, zeros), outputs := builder.like(block.results or ()))
    return outputs


def checked_rank(builder: Builder, shape: Shape) -> Shape:
    if len(shape) > limits.RANK:
        raise ShapeError(f"a tensor has at most {limits.RANK} axes, but this has {len(shape)}", builder.site)
    return shape


def aligned(operand: Array, axes: Sequence[int], rank: int) -> Array:
    """Gives a view with each axis moved to the given place, and length 1 elsewhere."""
    order, index = _alignment(tuple(axes), rank)
    return operand.transpose(order)[index]


@functools.lru_cache(maxsize=1024)
def _alignment(axes: tuple[int, ...], rank: int) -> tuple[list[int], tuple[slice | None, ...]]:
    order = sorted(range(len(axes)), key=axes.__getitem__)
    return order, tuple(slice(None) if axis in axes else None for axis in range(rank))


def _spread(axes: tuple[int, ...], shape: tuple[int, ...], operand: Any) -> Array:
    """Gives the spread as a view. The new axes have the stride 0 already, and `broadcast_to` takes microseconds."""
    view = aligned(source := np.asarray(operand), axes, len(shape))
    if view.shape != shape and source.size and source.flags.c_contiguous:
        return np.ndarray(shape, view.dtype, source, 0, view.strides)
    return view if view.shape == shape else np.broadcast_to(view, shape)


def _native_spread(target: Destination[tuple[int, ...]], operand: Tensor) -> Tensor:
    return Tensor(target.sizes, lambda index: operand.at(tuple(index[axis] for axis in target.attr)), operand)


def stack(builder: Builder, rows: Sequence[Node]) -> Node:
    shape = rows[0].shape if rows else ()
    for row in rows[1:]:
        shape = builder.same_shape(rows[0], row, "the rows of a tensor have one shape, not {0} and {1}")
    shape = checked_rank(builder, (builder.constant(len(rows)), *shape))
    if all(row.op in ("constant", "table") for row in rows):
        data = b"".join(row.attr_as(bytes) if row.rank else array.array("d", [row.number]).tobytes() for row in rows)
        return builder.add("table", (), shape, data)
    return builder.add("stack", tuple(rows), shape)


def _native_stack(target: Destination[None], *rows: Tensor) -> Tensor:
    result = target.frame.new(target.sizes)
    for home in result.homes:
        home.is_patched |= len(target.sizes) == 1
    for position, row in enumerate(rows):
        result.part((target.frame.value(position),)).fill(row)
    return result


def _every_operand(node: Node) -> range:
    return range(len(node.args))


def _unstacked(step: Step, position: int, cotangent: Node) -> Node:
    return step.builder.add("read", (cotangent, step.builder.constant(position)), step.args[position].shape)


def _part(step: Step, position: int, cotangent: Node) -> Node:
    start = step.args[0].shape[0] if position else step.builder.constant(0)
    return step.builder.add("window", (cotangent, start), step.args[position].shape)


def concatenate(builder: Builder, first: Node, second: Node, *more: Node) -> Node:
    for part in (first, second, *more):
        need_rank(builder, "concatenate", part, 1, math.inf, "vectors or rows to join")
    rows = [Node("variable", shape=part.shape[1:]) for part in (first, second)]
    rest = builder.same_shape(rows[0], rows[1], "concatenate needs rows of one shape, not {0} and {1}")
    length = builder.apply("+", first.shape[0], second.shape[0])
    joined = builder.add("concatenate", (first, second), (length, *rest))
    return functools.reduce(functools.partial(concatenate, builder), more, joined)


def _size(builder: Builder, x: Node, axis: Node | None = None) -> Node:
    if axis is None:
        return product(builder, x.shape)
    if axis.op != "constant":
        raise UnfixedError("the axis of size must be a fixed number, such as size(x, 0)", builder.site)
    if axis.number not in range(x.rank):
        raise ShapeError(f"{builder.describe(x)}, so it has no axis {number_text(axis.number)}", builder.site)
    return x.shape[int(axis.number)]


def product(builder: Builder, sizes: Shape) -> Node:
    return builder.joined("·", sizes) if sizes else builder.constant(1)


def reshape(builder: Builder, x: Node, size: Node, *more: Node) -> Node:
    shape = checked_rank(builder, tuple(map(builder.as_size, (size, *more))))
    name = builder.name(x, "its argument")
    builder.same_size(
        product(builder, x.shape),
        product(builder, shape),
        (x, filled(builder, 0, shape)),
        f"reshape keeps the number of entries, but {name} is {{0}}, and {{1}} was asked for",
    )
    return x if x.shape == shape else builder.add("reshape", (x,), shape, whole=x.whole)


def _not_whole(name: str, failure: Failure) -> str:
    return f"{name} must hold whole numbers, but has {number_text(failure.details[0])}{at(failure.position)}"


def _indices(builder: Builder, x: Node) -> Node:
    message = functools.partial(_not_whole, builder.name(x, "the argument of indices"))
    builder.check(builder.apply("isSize", builder.apply("abs", x)), [x], DomainError, message)
    return same_size_as(builder, "indices", x, whole=True) if x.rank else x


def at(position: Sequence[int]) -> str:
    if len(position) > 1:
        return f" at position {list(position)}"
    return f" at position {position[0]}" if position else ""


define(
    Structured("rank", rule=lambda builder, x: builder.constant(x.rank)),
    Structured("size", rule=_size),
    Structured(
        "zeros",
        lambda _, shape: np.zeros(shape),
        lambda target: target.frame.zeros(target.sizes),
        lambda builder, size, *more: filled(builder, 0, tuple(map(builder.as_size, (size, *more)))),
    ),
    # This starts a table whose rows are all written before they are read.
    Structured(
        "blank", lambda _, shape: np.empty(shape), lambda target: target.frame.new(target.sizes), derivative=FLAT
    ),
    Structured(
        "range",
        lambda _, shape, size: np.arange(size, dtype=float),
        lambda target, size: Tensor(target.sizes, lambda index: index[0].real()),
        derivative=FLAT,
    ),
    Structured("spread", _spread, _native_spread, aliases=True, derivative=Multilinear()),
    Structured(
        "table",
        lambda data, shape: np.frombuffer(data).reshape(shape),
        lambda target: target.frame.constants(np.frombuffer(target.attr).tolist(), target.sizes),
        aliases=True,
        derivative=FLAT,
    ),
    Structured(
        "stack",
        lambda _, shape, *rows: np.array(rows, dtype=float),
        _native_stack,
        derivative=Linear(_unstacked, _every_operand),
    ),
    Structured(
        "concatenate",
        lambda _, shape, *parts: np.concatenate(parts),
        lambda target, *parts: Joined(parts),
        concatenate,
        derivative=Linear(_part, _every_operand),
    ),
    Structured(
        "reshape",
        lambda _, shape, x: np.reshape(x, shape),
        lambda target, x: target.frame.stored(x).reshaped(target.sizes),
        reshape,
        aliases=True,
        derivative=Linear(lambda step, _, cotangent: step.builder.add("reshape", (cotangent,), step.args[0].shape)),
    ),
    Structured("indices", lambda _, shape, x: x, lambda target, x: x, _indices, aliases=True, derivative=FLAT),
    Structured("copy", lambda _, shape, x: np.array(x, order="C"), lambda target, x: target.frame.copy(x)),
)
