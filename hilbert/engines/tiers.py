"""Decides, for each region, between NumPy and machine code.

`auto` weighs estimates of work, never a clock, so a script makes the same choices on every run.
"""

from __future__ import annotations

import contextlib
import math
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeAlias

from hilbert import limits, trampoline
from hilbert.engines.python_code import PythonCode
from hilbert.engines.regions import Region, needs_stack, too_deep
from hilbert.ir import Node, Shape, walk
from hilbert.schedule import Program

Engine: TypeAlias = Literal["auto", "numpy", "native"]
Kernel: TypeAlias = Callable[[Sequence[Any]], Sequence[Any]]
# The value of each size that may be compiled in, or None where it stays a variable.
Variant: TypeAlias = tuple[float | None, ...]

_SMALL_SIZES = {float(size): float(size) for size in range(257)}
_VALUES_PER_SIZE = 8
_VARIANTS_KEPT = 32
_LARGEST_REGION = 20_000
# Estimates, in nanoseconds.
_PER_NODE, _PER_ENTRY = 700, 1.5
_COMPILING, _COMPILING_PER_NODE = 12e6, 0.5e6
# A region that has run before is likely to run many times more.
_EXPECTED_REPEATS = 8


class Executable:
    def __init__(self, program: Program, engine: Engine) -> None:
        self.program, self.code = program, PythonCode(program)
        namespace = self.code.namespace
        exec(compile(self.code.source, "<hilbert>", "exec"), namespace)
        self.runners = {
            name: Runner(region, program, namespace[name], engine) for name, region in self.code.regions.items()
        }
        namespace.update({f"run_{name}": runner.entry() for name, runner in self.runners.items()})
        self.run: Callable[..., Sequence[Any]] = namespace["main"]


class Runner:
    def __init__(self, region: Region, program: Program, python: Callable[..., Any], engine: Engine) -> None:
        self.region, self._program, self._python = region, program, python
        nodes = sum(1 for _ in walk(region.nodes))
        self._compiling = {"numpy": math.inf, "native": 0.0, "auto": _COMPILING + _COMPILING_PER_NODE * nodes}[engine]
        if nodes > _LARGEST_REGION:
            self._compiling = math.inf
        self._positions = {value: position for position, value in enumerate(region.inputs)}
        self._shapes = Counter(_shapes_worked_on(region, program))
        self._lengths = [position for value, position in self._positions.items() if value.rank]
        self._fixed = sorted(
            {self._positions[size] for size in _inner_sizes(region, program) if size in self._positions}
        )
        self._seen: dict[int, set[float | None]] = {position: set() for position in self._fixed}
        self._spent = 0.0
        self._lock = threading.Lock()
        # None marks a variant that has no machine code.
        self.kernels: dict[Variant, Kernel | None] = {}

    def entry(self) -> Callable[..., Sequence[Any]]:
        if self.region.loop is None:
            return self._python if self._compiling == math.inf else self._run_stretch
        return self._run_recursion if needs_stack(self.region.loop) else self._run_loop

    def _variant(self, inputs: Sequence[Any]) -> Variant:
        return tuple([_SMALL_SIZES.get(float(inputs[position])) for position in self._fixed])

    def _run_stretch(self, *inputs: Any) -> Sequence[Any]:
        kernel = self.kernels.get(self._variant(inputs))
        if kernel is None:
            work = self._work(inputs)
            kernel = self._compiled(inputs) if work >= self._patience() else None
            self._spent += work
        return kernel(inputs) if kernel else tuple(self._python(*inputs))

    def _run_loop(self, memo: dict[int, Any], *inputs: Any) -> Sequence[Any]:
        if kernel := self.kernels.get(self._variant(inputs)):
            return kernel(inputs)
        work = self._work(inputs)
        turns = int(min(max(self._patience(), 0) / work, sys.maxsize))
        if self._likely_turns(inputs) <= turns:
            turns, ended, values = self._python(turns, memo, *inputs)
            self._spent += turns * work
            if ended:
                return tuple(values)
            inputs = values + inputs[len(values) :]
        kernel = self._compiled(inputs)
        return kernel(inputs) if kernel else tuple(self._python(sys.maxsize, memo, *inputs)[2])

    def _run_recursion(self, memo: dict[int, Any], *inputs: Any) -> Sequence[Any]:
        """A stack cannot move into machine code half way, so a recursion that proves long starts again there."""
        kernel = self.kernels.get(self._variant(inputs))
        if kernel is None and self._patience() > 0:
            work = self._work(inputs)
            pairs = zip(self.region.inputs, inputs, strict=True)
            spare = [each.copy() if value in self._program.writable else each for value, each in pairs]
            with contextlib.suppress(trampoline.TooLong):
                values = self._on_stack(memo, spare, self._patience() / work)
                self._spent += work
                return values
        kernel = kernel or self._compiled(inputs)
        return kernel(inputs) if kernel else self._on_stack(memo, inputs, math.inf)

    def _on_stack(self, memo: dict[int, Any], inputs: Sequence[Any], steps: float) -> Sequence[Any]:
        try:
            values: Sequence[Any] = trampoline.run(self._python(memo, *inputs), limits.RECURSION_DEPTH, steps)
        except trampoline.TooDeep:
            raise too_deep(self.region.nodes[0]) from None
        return values

    def _patience(self) -> float:
        """How much more work NumPy may do before compiling is the better bet."""
        return self._compiling / _EXPECTED_REPEATS - self._spent if self._spent else self._compiling

    def _work(self, inputs: Sequence[Any]) -> float:
        """What NumPy would spend on one run of a stretch, or one turn of a loop."""
        unknown = max((len(inputs[position]) for position in self._lengths), default=1) ** 0.5

        def length(size: Node) -> float:
            value = (
                size.attr
                if size.op == "constant"
                else inputs[self._positions[size]]
                if size in self._positions
                else unknown
            )
            return float(value) if 0 <= value < 2**53 else 0.0

        costs = (
            count * (_PER_NODE + _PER_ENTRY * math.prod(map(length, shape))) for shape, count in self._shapes.items()
        )
        return sum(costs, _PER_NODE)

    def _likely_turns(self, inputs: Sequence[Any]) -> int:
        """A loop that is given a long axis, and never works on all of it at once, probably walks along it."""
        handled = {size for shape in self._shapes for size in shape}
        walked = (k for k in self._lengths if self.region.inputs[k].shape[0] not in handled)
        return max((len(inputs[position]) for position in walked), default=1)

    def _compiled(self, inputs: Sequence[Any]) -> Kernel | None:
        if self._compiling == math.inf:
            return None
        from hilbert.engines.native import compile_kernel

        with self._lock:
            for position, value in zip(self._fixed, self._variant(inputs), strict=True):
                self._seen[position].add(value)
            steady = [position for position in self._fixed if len(self._seen[position]) <= _VALUES_PER_SIZE]
            if steady != self._fixed or len(self.kernels) >= _VARIANTS_KEPT:
                self.kernels.clear()
                self._fixed = steady
            variant = self._variant(inputs)
            if variant not in self.kernels:
                sizes = {
                    self.region.inputs[k]: size
                    for k, size in zip(self._fixed, variant, strict=True)
                    if size is not None
                }
                self.kernels[variant] = compile_kernel(self.region, self._program, sizes)
                self._spent = 0.0
            return self.kernels[variant]


def _shapes_worked_on(region: Region, program: Program) -> Iterator[Shape]:
    """For each node that NumPy runs every time, the largest shape that it passes over."""
    for node in walk(region.loop.blocks[0].nodes if region.loop else region.nodes, into_loops=False):
        if node not in program.once:
            touched = {"put": node.args[-1:], "read": (node,), "pick": (node,), "loop": (), "again": (), "recurse": ()}
            yield max((value.shape for value in touched.get(node.op, (node, *node.args))), key=len, default=())


def _inner_sizes(region: Region, program: Program) -> Iterator[Node]:
    """The sizes worth compiling in: all but the first axis of anything, and any axis that a loop works over."""
    for node in walk(region.nodes):
        for value in (*node.args, *node.values):
            yield from value.shape[1:]
        if node.op == "loop":
            yield from (size for shape in _shapes_worked_on(Region([node], (), ()), program) for size in shape)
