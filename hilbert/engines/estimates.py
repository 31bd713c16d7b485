"""What a region would cost in NumPy, and to compile, in nanoseconds.

These are estimates from shapes, never readings of a clock, so a script makes the same choices on every run.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from hilbert.engines.regions import Region, shapes_worked_on
from hilbert.ir import Node, walk
from hilbert.schedule import Program

_PER_NODE, _PER_ENTRY = 700, 1.5
# A large temporary costs page faults, and is charged for its memory too: a kernel would not make it at all.
_LARGE, _PER_LARGE_ENTRY = 2**20, 8
_COMPILING, _COMPILING_SCALAR, _COMPILING_TENSOR = 10e6, 0.1e6, 1.5e6


class Estimates:
    def __init__(self, region: Region, program: Program) -> None:
        nodes = list(walk(region.nodes))
        tensors = sum(any(value.rank for value in (*node.args, *node.values)) for node in nodes)
        self.compiling = _COMPILING + _COMPILING_SCALAR * len(nodes) + _COMPILING_TENSOR * tensors
        own = region.loop.blocks[0].nodes if region.loop else region.nodes
        self._shapes = Counter(shapes_worked_on(own, program.once))
        self._positions = {value: position for position, value in enumerate(region.inputs)}
        self._tensors = [position for value, position in self._positions.items() if value.rank]
        counters = set(region.loop.blocks[0].params if region.loop else ())
        self._walked = {
            node.args[0].shape[0]
            for node in walk(own, into_loops=False)
            if node.op in ("read", "pick", "put") and not counters.isdisjoint((node.args[1], *node.args[1].args))
        }

    def work(self, inputs: Sequence[Any]) -> float:
        """One run of a stretch, or one turn of a loop without the loops inside it."""
        # A size that depends on the data is taken to be a fraction of the longest that came in.
        unknown = max((len(inputs[position]) for position in self._tensors), default=0) / 8
        work = float(_PER_NODE)
        for shape, nodes in self._shapes.items():
            entries = math.prod(self._length(size, inputs, unknown) for size in shape)
            work += nodes * (_PER_NODE + entries * (_PER_ENTRY if entries < _LARGE else _PER_LARGE_ENTRY))
        return work

    def turns(self, inputs: Sequence[Any]) -> float:
        """A loop that reads a tensor at its counter probably walks the length of it."""
        return max((self._length(size, inputs, 0) for size in self._walked), default=0)

    def _length(self, size: Node, inputs: Sequence[Any], unknown: float) -> float:
        if size not in self._positions:
            return size.number if size.op == "constant" and size.number >= 0 else unknown
        length = float(inputs[self._positions[size]])
        return length if 0 <= length < 2**53 else 0
