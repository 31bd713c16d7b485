"""Defines the primitives that sort numbers and search them. NaN sorts last."""

from __future__ import annotations

import math

import numpy as np

from hilbert.assembly import ranking
from hilbert.assembly.ranking import LONGEST_COUNTED
from hilbert.assembly.tensors import Buffer, Joined, Tensor, scalar
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.operations import Op
from hilbert.ir.primitives.rules import FLAT, Differential, Differentials, Step
from hilbert.ir.primitives.table import Array, Destination, NativeResult, Structured, WhenSmall, define, need_rank

_SHORT, _SEARCHED = 2048, 256
# Each engine gets through this many terms of a comparison, pair by pair, in the time that it needs for a sort.
_FEW_IN_NUMPY, _FEW_IN_KERNELS = 2**13, 2**19


def _stable_order(v: Array) -> Array:
    if len(v) < _SHORT or np.count_nonzero(v[1:] < v[:-1]) < 8 or math.isnan(low := v.min()):
        return np.argsort(v, kind="stable")
    return _packed_order(v, low)


def _packed_order(v: Array, low: float) -> Array:
    """Gives a stable argsort by packing each position into its key's low bits, as NumPy sorts numbers much faster."""
    # As integers, floats keep their order once −0 is 0 and the negative ones count downward.
    keys, spare = (v + 0.0).view(np.int64), len(v).bit_length()
    if low < 0:
        keys ^= (keys >> 63) & (2**63 - 1)
    keys -= keys.min()
    packed, scratch = keys.view(np.uint64), np.arange(len(v), dtype=np.uint64)
    dropped = max(int(packed.max()).bit_length() + spare - 64, 0)
    is_exact = int(np.bitwise_or.reduce(packed)) % 2**dropped == 0
    packed >>= dropped
    packed <<= spare
    packed |= scratch
    packed.sort()
    alike = np.bitwise_xor(packed[1:], packed[:-1], out=scratch[1:]) < 2**spare
    keys &= 2**spare - 1
    # Numbers that differ only in the bits given up are neighbours by now, which a merge sort mends in about one pass.
    if not is_exact and (doubts := np.count_nonzero(alike)):
        among = (
            slice(None) if doubts > len(v) / 8 else np.flatnonzero(np.append(alike, False) | np.append(False, alike))
        )
        doubtful = v.take(keys[among])
        if (doubtful[1:] < doubtful[:-1]).any():
            keys[among] = keys[among][np.argsort(doubtful, kind="stable")]
    return keys


def _native_sort(target: Destination[str], v: Tensor) -> NativeResult:
    return WhenSmall(v.sizes[0] <= LONGEST_COUNTED, lambda: [ranking.sort(target.frame, v, target.attr == "positions")])


def search(builder: Builder, ordered: Node, start: Node, stop: Node, relation: Op, query: Node) -> Node:
    """Bisects `ordered[start:stop]` for the first entry above the query, or for `<` the first that is not below it."""
    return builder.add("search", (ordered, start, stop, query), (), relation == "<")


def _search(is_strict: bool, shape: tuple[int, ...], ordered: Array, start: float, stop: float, query: float) -> float:
    found = ordered[int(start) : int(stop)].searchsorted(query, "left" if is_strict else "right")
    return float(start if math.isnan(query) else start + found)


def _native_search(target: Destination[bool], ordered: Tensor, start: Tensor, stop: Tensor, query: Tensor) -> Tensor:
    frame = target.frame
    lower, upper = (frame.variable(end.real().index()) for end in (start, stop))
    with frame.repeat() as done:
        low, high = lower.get(), upper.get()
        frame.jump_if(low >= high, done)
        middle = (low + high).apply("lshr", 1)
        is_below = ordered.real((middle,)) < query.real() if target.attr else ordered.real((middle,)) <= query.real()
        lower.set(is_below.select(middle + 1, low))
        upper.set(is_below.select(high, middle))
    return scalar(lower.get().real())


def ranks(builder: Builder, *vectors: Node) -> tuple[Node, ...]:
    """Gives whole numbers that compare as the vectors' entries do, with NaN kept, and then a size above them all."""
    distinct = tuple(dict.fromkeys(vectors))
    key = ("ranks", frozenset(distinct))
    node: Node | None = builder.recall(key)
    if node is None:
        outputs = (*(builder.variable(vector.shape) for vector in distinct), builder.variable())
        builder.remember(key, node := builder.append(Node("ranks", distinct, outputs=outputs)))
    return (*(node.values[node.args.index(vector)] for vector in vectors), node.values[-1])


def _is_whole(v: Array) -> bool:
    """Tests the vector in pieces that stay in the cache, and stops at the first that holds a fraction."""
    return all((np.floor(piece := v[k : k + 2**15]) == piece).all() for k in range(0, len(v), 2**15))


def _ranks(_: None, shape: tuple[int, ...], *vectors: Array) -> tuple[Array | float, ...]:
    if (count := sum(map(len, vectors))) <= _SEARCHED:
        ordered = np.sort(np.concatenate(vectors))
        return (*(np.where(v == v, ordered.searchsorted(v), np.nan) for v in vectors), float(count))
    filled = [vector for vector in vectors if len(vector)]
    low, high = np.min([vector.min() for vector in filled]), np.max([vector.max() for vector in filled])
    if high - low < count and all(_is_whole(vector) for vector in filled):
        # Days, codes and positions need no sort.
        return (*(vector - low for vector in vectors), high - low + 1)
    joined = np.concatenate(vectors) if len(vectors) > 1 else vectors[0]
    order = _stable_order(joined)
    ordered = joined[order]
    levels = np.cumsum(np.append(False, ordered[1:] != ordered[:-1])).astype(float)
    found = np.empty(len(joined))
    found[order] = np.where(np.isnan(ordered), np.nan, levels) if math.isnan(low) else levels
    return (*np.split(found, [len(vectors[0])])[: len(vectors)], levels[-1] + 1)


def _native_ranks(target: Destination[None], *vectors: Tensor) -> NativeResult:
    joined = Joined(vectors)

    def make() -> list[Tensor]:
        found = ranking.ranks(target.frame, target.frame.stored(joined if len(vectors) > 1 else vectors[0]))
        parts = [found, found.part((vectors[0].sizes[0],))][: len(vectors)]
        return [*map(Buffer.reshaped, parts, (vector.sizes for vector in vectors)), scalar(joined.sizes[0].real())]

    return WhenSmall(joined.sizes[0] <= LONGEST_COUNTED, make)


def _native_is_few(target: Destination[None], terms: Tensor) -> Tensor:
    return scalar(terms.real() <= _FEW_IN_KERNELS)


def _ordering(builder: Builder, name: Op, v: Node, attr: str) -> Node:
    need_rank(builder, name, v, 1, 1, "a vector")
    return builder.add(name, (v,), builder.unlabelled(v.shape), attr, whole=attr == "positions" or v.whole)


def argsort(builder: Builder, v: Node) -> Node:
    return _ordering(builder, "argsort", v, "positions")


def _sorted_differential(step: Step, d: Differentials) -> Node:
    return step.builder.add("read", (d[0], argsort(step.builder, step.args[0])), step.result.shape)


define(
    Structured("argsort", lambda _, shape, v: _stable_order(v).astype(float), _native_sort, argsort, derivative=FLAT),
    Structured(
        "sort",
        lambda _, shape, v: np.sort(v),
        _native_sort,
        lambda builder, v: _ordering(builder, "sort", v, "values"),
        derivative=Differential(_sorted_differential),
    ),
    Structured("ranks", _ranks, _native_ranks),
    Structured("isFew", lambda _, shape, terms: float(terms <= _FEW_IN_NUMPY), _native_is_few),
    Structured("search", _search, _native_search, derivative=FLAT),
)
