"""Keeps a region's kernels, one for each combination of the small sizes that are compiled in."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hilbert import locks
from hilbert.analysis.whole_numbers import LARGEST_COUNT, is_whole, position_sources
from hilbert.ir.nodes import Node, walk
from hilbert.ir.primitives import ENTRYWISE
from hilbert.passes.schedule import Program
from hilbert.runtime.derived import derived
from hilbert.runtime.regions import Kernel, Region, Variant, has_loop
from hilbert.runtime.workload import shapes_worked_on

# A first axis is more often the number of observations than the number of states.
_LONGEST_FIRST_AXIS, _LONGEST_OTHER_AXIS = 32, 256
# A size that has taken more values than this is left as a variable.
_VALUES_PER_SIZE = 8
_KERNELS_KEPT = 32
# To test a larger tensor for whole numbers might take longer than the kernel does.
_MOST_SHIFTS = 4096


class Variants:
    def __init__(self, region: Region, program: Program, fixes_sizes: bool = True) -> None:
        self._region, self._program = region, program
        extent = [program.numbers.get(node) for node in (*region.nodes, *region.inputs)]
        sizes, self._counts = derived(program, extent, lambda: _inputs_that_matter(region, program))
        self._fixed = sizes if fixes_sizes else []
        self._seen: dict[int, set[float | None]] = {position: set() for position, _ in self._fixed}
        self._kernels: dict[tuple[float | None, ...], Kernel | None] = {}

    def _key(self, inputs: Sequence[Any]) -> tuple[float | None, ...]:
        sizes = [float(inputs[k]) if 0 <= inputs[k] <= longest else None for k, longest in self._fixed]
        return (*sizes, *[_is_whole(inputs[k]) for k in self._counts])

    def find(self, inputs: Sequence[Any]) -> Kernel | None:
        return self._kernels.get(self._key(inputs))

    def compile(self, inputs: Sequence[Any], may_draft: bool) -> Kernel | None:
        """Compiles a kernel for these inputs. Raises ImportError or OSError if this system cannot run machine code."""
        with locks.compiling():
            from hilbert.runtime.native import compile_kernel

            for (position, _), size in zip(self._fixed, self._key(inputs), strict=False):
                self._seen[position].add(size)
            steady = [fixed for fixed in self._fixed if len(self._seen[fixed[0]]) <= _VALUES_PER_SIZE]
            if steady != self._fixed or len(self._kernels) >= _KERNELS_KEPT:
                self._kernels.clear()
                self._fixed = steady
            if (key := self._key(inputs)) not in self._kernels:
                nodes = (self._region.inputs[position] for position, _ in self._fixed)
                sizes = {node: size for node, size in zip(nodes, key, strict=False) if size is not None}
                variant = Variant(sizes, {self._region.inputs[k] for k in self._counts if _is_whole(inputs[k])})
                self._kernels[key] = compile_kernel(self._region, self._program, variant, may_draft)
            return self._kernels[key]


def _inputs_that_matter(region: Region, program: Program) -> tuple[list[tuple[int, int]], list[int]]:
    """Gives the places among the inputs of the sizes worth compiling in, with their limits, and of the counts.

    Positions are computed from the counts. While those are whole, kernels count in integers.
    """
    longest = dict(sorted(_sizes_worth_fixing(region, program), key=lambda pair: pair[1]))
    sources = position_sources(region.nodes) if has_loop(region.nodes) else set()
    constant = set(program.block.params) - program.writable
    counts = {value for value in sources if value not in program.whole and (value in constant or not value.rank)}
    inputs = list(enumerate(region.inputs))
    return [(k, longest[size]) for k, size in inputs if size in longest], [k for k, value in inputs if value in counts]


def _is_whole(x: Any) -> bool:
    if not isinstance(x, np.ndarray) or not x.ndim:
        return is_whole(x)
    return x.size <= _MOST_SHIFTS and np.floor(np.fmin(abs(x), LARGEST_COUNT)).tobytes() == x.tobytes()


def first_variant(region: Region, program: Program, known: Mapping[Node, float]) -> Variant:
    """Gives the variant that a first call would compile, from the values of some of the inputs."""
    worth = [(size, longest) for size, longest in _sizes_worth_fixing(region, program) if size in known]
    return Variant({size: known[size] for size, longest in worth if 0 <= known[size] <= longest})


def _sizes_worth_fixing(region: Region, program: Program) -> Iterator[tuple[Node, int]]:
    """Yields the sizes worth compiling in, with limits: all axes but the first, and any that a loop passes over.

    A condition on sizes alone counts as one, so that only the arm that it chooses becomes machine code.
    """
    sizes = {size for param in program.block.params for size in param.shape}
    for node in walk(region.nodes):
        yield from ((size, _LONGEST_OTHER_AXIS) for value in (*node.args, *node.values) for size in value.shape[1:])
        if node.op in ("branch", "check") and _is_given(node.args[0], sizes):
            yield node.args[0], 1
        if node.op == "loop":
            firsts = (shape[0] for shape in shapes_worked_on(node.blocks[0].nodes, program.once) if shape)
            given = (part for size in dict.fromkeys(firsts) for part in _given_parts(size, program.block.params))
            yield from ((size, _LONGEST_FIRST_AXIS) for size in given)


def _given_parts(size: Node, given: Container[Node], depth: int = 4) -> Iterator[Node]:
    """Yields the size if the arguments fix it, or else such parts of it as p in min(p, t) and (t + p) − t."""
    if _is_given(size, given):
        yield size
    elif depth and size.op in ("+", "−", "min", "max"):
        for arg in size.args:
            yield from _given_parts(arg, given, depth - 1)


def _is_given(value: Node, given: Container[Node], depth: int = 4) -> bool:
    """Says whether the value follows from these alone. A count of events, say, would differ with every sample."""
    if value.op in ENTRYWISE:
        return depth > 0 and all(_is_given(arg, given, depth - 1) for arg in value.args)
    return value.op == "constant" or value in given
