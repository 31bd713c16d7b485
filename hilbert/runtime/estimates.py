"""Estimates, in nanoseconds, what a region would cost to run in NumPy and to compile.

These are estimates from shapes, never readings of a clock, so a script makes the same choices on every run.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Any

from hilbert.analysis.loops import independent_range
from hilbert.ir.nodes import Node, Shape, walk
from hilbert.ir.primitives.contraction.subscripts import SUM, Subscripts
from hilbert.passes.schedule import Program
from hilbert.runtime.regions import Region, shapes_worked_on
from hilbert.runtime.workload import Distance, Rates, turns_of, workload

_PER_SCALAR, _PER_TENSOR, _PER_ENTRY = 400, 2500, 1.5
# A large temporary costs page faults, and is charged for its memory too: a kernel would not make it at all.
_LARGE, _PER_LARGE_ENTRY = 2**20, 8
# These take NumPy so many passes. It has no tree of partial sums, and makes twenty for each bit of the keys.
_PASSES = {"dominated": 200, "polygamma": 50, "lnGamma": 10}
# The loops inside an independent loop count for this share, since they could be compiled on their own, and for
# that share once they have been.
_INNER_SHARE, INNER_SHARE_IN_KERNELS = 0.1, 0.002
# These are the times to write the assembly and compile a draft: once, per scalar node, and per tensor node.
_COMPILING, _COMPILING_SCALAR, _COMPILING_TENSOR = 6e6, 0.1e6, 0.6e6
# These primitives become several loops each.
_COMPILING_LONGER = {
    **dict.fromkeys(["contract", "scatter", "running", "check"], 2.5e6),
    **dict.fromkeys(["ranks", "sort", "argsort", "solve", "cholesky", "lnAbsDet"], 7e6),
}


def _compiling(node: Node) -> float:
    has_tensors = node.shape or any(value.shape for value in node.args + (node.outputs or ()))
    return _COMPILING_LONGER.get(node.op, _COMPILING_TENSOR) if has_tensors else _COMPILING_SCALAR


def compiling_time(nodes: Sequence[Node]) -> float:
    return _COMPILING + sum(map(_compiling, walk(nodes)))


def _terms_written_out(nodes: Sequence[Node], once: Container[Node]) -> Iterator[Shape]:
    """Yields the shapes of the terms that NumPy writes out for contractions that BLAS cannot do."""
    for node in walk(nodes, into_loops=False):
        if isinstance(node.attr, Subscripts) and node.attr.semiring != SUM and node not in once:
            axes = (
                dict(zip(labels, arg.shape, strict=True))
                for arg, labels in zip(node.args, node.attr.inputs, strict=True)
            )
            yield from (tuple((first | second).values()) for first, second in itertools.pairwise(axes))


class Estimates:
    def __init__(self, region: Region, program: Program) -> None:
        self.compiling = compiling_time(region.nodes)
        own = region.loop.blocks[0].nodes if region.loop else region.nodes
        self._shapes = Counter(shapes_worked_on(own, program.once))
        self._shapes.update(_terms_written_out(own, program.once))
        for node in walk(own, into_loops=False):
            if node.op in _PASSES and node not in program.once:
                self._shapes[node.args[0].shape or node.shape] += _PASSES[node.op]
        self._positions = {value: position for position, value in enumerate(region.inputs)}
        self._tensors = [position for value, position in self._positions.items() if value.rank]
        self._inner, self.inner_share = {}, _INNER_SHARE
        if region.loop and independent_range(region.loop):
            inner = [node for node in walk(own, into_loops=False) if node.op == "loop" and node not in program.once]
            rates = Rates((_PER_SCALAR + _PER_TENSOR) / 2, _PER_ENTRY)
            self._inner = workload(inner, program.once, self._positions, rates)
        self._turns = region.loop and turns_of(region.loop)
        self._positions |= {start: k for k, start in enumerate(region.loop.args if region.loop else ())}
        counters = set(region.loop.blocks[0].params if region.loop else ())
        self._walked = {
            node.args[0].shape[0]
            for node in walk(own, into_loops=False)
            if node.op in ("read", "pick", "put") and not counters.isdisjoint((node.args[1], *node.args[1].args))
        }

    def work(self, inputs: Sequence[Any]) -> float:
        """Estimates one run of a stretch, or one turn of a loop. Only an independent loop counts its inner loops."""
        # A size that depends on the data is taken to be a fraction of the longest that came in.
        unknown = max((len(inputs[position]) for position in self._tensors), default=0) / 8
        work = float(_PER_SCALAR)
        for shape, nodes in self._shapes.items():
            entries = math.prod(self._length(size, inputs, unknown) for size in shape)
            per_entry = _PER_ENTRY if entries < _LARGE else _PER_LARGE_ENTRY
            work += nodes * (_PER_TENSOR + entries * per_entry if shape else _PER_SCALAR)
        for factors, coefficient in self._inner.items():
            work += self.inner_share * coefficient * math.prod(self._distance(factor, inputs) for factor in factors)
        return work

    def turns(self, inputs: Sequence[Any]) -> float:
        """Estimates a loop's turns from its bound, or else from the length of a tensor that it reads at its counter."""
        if self._turns and all(end.op == "constant" or end in self._positions for end in self._turns):
            return self._distance(self._turns, inputs)
        return max((self._length(size, inputs, 0) for size in self._walked), default=0)

    def _distance(self, distance: Distance, inputs: Sequence[Any]) -> float:
        stop, start = (end.number if end.op == "constant" else float(inputs[self._positions[end]]) for end in distance)
        return abs(stop - start) if abs(stop - start) < 2**53 else 0

    def _length(self, size: Node, inputs: Sequence[Any], unknown: float) -> float:
        if size not in self._positions:
            return size.number if size.op == "constant" and size.number >= 0 else unknown
        length = float(inputs[self._positions[size]])
        return length if 0 <= length < 2**53 else 0
