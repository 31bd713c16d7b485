"""Estimates, in nanoseconds, what a region would cost to run in NumPy and to compile.

These are estimates from shapes, never readings of a clock, so a script makes the same choices on every run.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Container, Iterator, Sequence
from typing import Any

from hilbert.analysis.loops import independent_range
from hilbert.ir.nodes import Node, Shape, walk
from hilbert.ir.primitives.contraction.subscripts import SUM, Subscripts
from hilbert.passes.schedule import Program
from hilbert.runtime.regions import Region
from hilbert.runtime.workload import GUESS, Distance, shapes_worked_on, turns_of, workload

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


def _passes(nodes: Sequence[Node], once: Container[Node]) -> Iterator[Shape]:
    """Yields the shape of each pass that NumPy makes. It writes out the terms of contractions that BLAS cannot do."""
    yield from shapes_worked_on(nodes, once)
    for node in (node for node in walk(nodes, into_loops=False) if node not in once):
        if node.op in _PASSES:
            yield from [node.args[0].shape or node.shape] * _PASSES[node.op]
        if isinstance(node.attr, Subscripts) and node.attr.semiring != SUM:
            labelled = zip(node.attr.inputs, node.args, strict=True)
            axes = (dict(zip(labels, arg.shape, strict=True)) for labels, arg in labelled)
            yield from (tuple((first | second).values()) for first, second in itertools.pairwise(axes))


class Estimates:
    def __init__(self, region: Region, program: Program) -> None:
        self.compiling, self.inner_share = compiling_time(region.nodes), _INNER_SHARE
        loop, own = region.loop, region.loop.blocks[0].nodes if region.loop else region.nodes
        # Only an independent loop counts the work of its inner loops.
        shallow = list(walk(own, into_loops=False))
        inner = [node for node in shallow if node.op == "loop" and loop and independent_range(loop)]
        self._work = workload([node for node in inner if node not in program.once], program.once)
        self._work.update(((), shape) for shape in _passes(own, program.once))
        self._positions = {value: k for k, value in (*enumerate(region.inputs), *enumerate(loop.args if loop else ()))}
        self._tensors = [position for position, value in enumerate(region.inputs) if value.rank]
        self._turns, counters = turns_of(loop) if loop else None, set(loop.blocks[0].params if loop else ())
        self._walked = {
            Distance(node.args[0].shape[0])
            for node in shallow
            if node.op in ("read", "pick", "put") and not counters.isdisjoint((node.args[1], *node.args[1].args))
        }

    def work(self, inputs: Sequence[Any]) -> float:
        """Estimates one run of a stretch, or one turn of a loop."""
        # A size that depends on the data is taken to be a fraction of the longest that came in.
        unknown = max((len(inputs[position]) for position in self._tensors), default=0) / 8
        work = float(_PER_SCALAR)
        for (turns, shape), nodes in self._work.items():
            entries = math.prod(self._length(Distance(size), inputs, GUESS if turns else unknown) for size in shape)
            runs = self.inner_share * math.prod(self._length(each, inputs, GUESS) for each in turns) if turns else 1
            per_entry = _PER_ENTRY if entries < _LARGE else _PER_LARGE_ENTRY
            work += nodes * runs * (_PER_TENSOR + entries * per_entry if shape else _PER_SCALAR)
        return work

    def turns(self, inputs: Sequence[Any]) -> float:
        """Estimates a loop's turns from its bound, or else from the length of a tensor that it reads at its counter."""
        return self._length(self._turns, inputs, max((self._length(n, inputs, 0) for n in self._walked), default=0))

    def _length(self, distance: Distance | None, inputs: Sequence[Any], unknown: float) -> float:
        span = self._number(distance.stop, inputs) - self._number(distance.start, inputs) if distance else math.nan
        return abs(span) if abs(span) < 2**53 else unknown

    def _number(self, value: Node, inputs: Sequence[Any]) -> float:
        if value in self._positions:
            return float(inputs[self._positions[value]])
        return value.number if value.op == "constant" else math.nan
