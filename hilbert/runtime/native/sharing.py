"""Builds the kernels of independent loops, which several threads can run at once."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hilbert import locks
from hilbert.analysis.loops import independent_range
from hilbert.analysis.whole_numbers import LARGEST_COUNT
from hilbert.assembly.code import Cell
from hilbert.assembly.registers import INDEX, REAL, Register
from hilbert.assembly.tensors import Buffer, Tensor, scalar
from hilbert.ir.nodes import Block, Node, walk
from hilbert.passes.schedule import Program
from hilbert.runtime import threads
from hilbert.runtime.native import requests
from hilbert.runtime.native.kernel import NativeKernel
from hilbert.runtime.native.places import Fixed, Place
from hilbert.runtime.native.recursion import RecursiveTranslator
from hilbert.runtime.native.translations import translation_of
from hilbert.runtime.native.translator import _OpenLoop
from hilbert.runtime.regions import Region, Variant, loop_region
from hilbert.runtime.workload import GUESS, Distance, turns_of, workload

# A kernel takes about so many nanoseconds for each node, and for each entry that it passes over.
_PER_NODE, _PER_ENTRY = 0.5, 0.3
_LONG_BODY = 150


class SharedKernel:
    def __init__(self, region: Region, program: Program, variant: Variant, may_draft: bool) -> None:
        counted = region.loop and independent_range(region.loop)
        assert counted
        # The shared arrays get a size that the kernel does not know, so that it keeps no copy of them.
        size = Node("variable")
        claims, block = Node("variable", shape=(size,)), Node("variable", shape=(size,))
        wider = region._replace(inputs=(*region.inputs, size, claims, block))
        # Turns can be repeated at no harm, so a draft needs no copy of the tables.
        self._kernel = NativeKernel(
            translation_of(_SharingTranslator, wider, program, variant, may_draft), wider, (), may_draft
        )
        self._tables, count = len(region.outputs), counted.size
        self._count: Callable[[Sequence[Any]], float] = (
            (lambda _: count.number) if count.op == "constant" else operator.itemgetter(region.inputs.index(count))
        )
        self._nanoseconds_per_turn = math.inf

    def __call__(self, inputs: Sequence[Any]) -> Sequence[Any]:
        inputs = [np.ascontiguousarray(each, float) if getattr(each, "ndim", 0) else each for each in inputs]
        count = self._count(inputs)
        if (turns := count - inputs[0]) > 0:
            team = threads.Team(self._run, inputs, count)
            team.run(self._nanoseconds_per_turn * turns)
            self._nanoseconds_per_turn = team.nanoseconds / turns
        return inputs[1 : 1 + self._tables]

    def _run(self, inputs: Sequence[Any], claims: Any, block: Any) -> None:
        self._kernel([*inputs, 1.0, claims, block])


def _is_a_search(loop: Node) -> bool:
    """Says whether the loop holds a long inner loop with no fixed count, which is not worth compiling twice."""
    inner = (node for node in walk(loop.blocks[0].nodes) if node.op == "loop" and turns_of(node) is None)
    return any(sum(1 for _ in walk([node])) > _LONG_BODY for node in inner)


class DelegatingTranslator(RecursiveTranslator):
    """Hands an independent loop inside the region to a kernel of its own, whenever it has much to do.

    That goes by the sizes alone, and not by the number of threads, since the two kernels may round differently.
    """

    def __init__(self, region: Region, program: Program, variant: Variant, may_draft: bool) -> None:
        self._may_draft = may_draft
        super().__init__(region, program, variant)

    def _node(self, node: Node) -> Sequence[Tensor]:
        if node.op != "loop" or self._recursion or not independent_range(node):
            return super()._node(node)
        here = functools.partial(super()._node, node)
        if _is_a_search(node):
            return self._delegated(node)
        is_long = self._work(node) >= 4 * threads.WORTH_A_THREAD
        return self._either(node, is_long, lambda holds: self._delegated(node) if holds else here())

    def _work(self, loop: Node) -> Register:
        length, total = functools.cache(self._length), self.frame.value(0.0, REAL)
        for (turns, shape), nodes in workload([loop], self._program.once).items():
            each = math.prod(map(length, map(Distance, shape)), start=self.frame.value(_PER_ENTRY * bool(shape), REAL))
            total += math.prod(map(length, turns), start=(each + _PER_NODE) * nodes)
        return total

    def _length(self, distance: Distance | None) -> Register:
        if not distance or not all(end.op == "constant" or end in self._values for end in distance):
            return self.frame.constant(GUESS, REAL)
        return abs(self._get(distance.stop).real() - self._get(distance.start).real())

    def _delegated(self, loop: Node) -> list[Tensor]:
        """Runs the loop in another kernel, which assumes only what this one knows, so call order cannot change it."""
        region = loop_region(loop, self._program.needs)
        outside = region.inputs[len(loop.args) :]
        known = {value: self._get(value).at(()).known for value in outside if not value.rank}
        variant = Variant(
            {value: float(number) for value, number in known.items() if number is not None},
            {value for value in known if self._whole.bound(value) <= LARGEST_COUNT},
        )
        run = _Delegate(region, self._program, variant, self._may_draft)
        slots = requests.call_python(self.frame, run, list(map(self._get, (*loop.args, *outside))), len(loop.values))
        return self._collected(loop, slots)


class _Delegate:
    """Runs an inner loop in a kernel of its own, which is compiled when it is first needed."""

    def __init__(self, region: Region, program: Program, variant: Variant, may_draft: bool) -> None:
        self._compiled = functools.partial(SharedKernel, region, program, variant, may_draft)
        self._tables = len(region.outputs)
        self._kernel: SharedKernel | None = None

    def __call__(self, inputs: list[Any]) -> Sequence[Any]:
        if self._kernel is None:
            with locks.compiling():
                self._kernel = self._kernel or self._compiled()
        # The calling kernel may put its own memory to other uses.
        inputs[1 : 1 + self._tables] = [table.copy() for table in inputs[1 : 1 + self._tables]]
        return self._kernel(inputs)


class _SharingTranslator(DelegatingTranslator):
    """Translates an independent loop so that, at the end of a block of turns, it goes on with the next that is free."""

    _stop: Cell

    def __init__(self, region: Region, program: Program, variant: Variant, may_draft: bool) -> None:
        self._region = region
        super().__init__(region, program, variant, may_draft)

    def _loop(self, node: Node, starts: Sequence[Tensor]) -> Sequence[Tensor]:
        if node is not self._region.loop:
            return super()._loop(node, starts)
        self._stop = self.frame.cell(INDEX)
        # A run that starts again, in place of a draft, takes up the block that it had.
        position = self.frame.variable(self._shared(-1).real((self.frame.value(0),)).index())
        self._claim(position, position.get() < 0)
        self._begin(position.get())
        super()._loop(node, [scalar(position.get().real()), *starts[1:]])
        return ()

    def _carried(self, param: Node, start: Tensor, body: Block) -> Place:
        """Keeps each table in the array that all the threads share, however small it is."""
        is_table = param.rank and self._region.loop and body is self._region.loop.blocks[0]
        return Fixed(start) if is_table and isinstance(start, Buffer) else super()._carried(param, start, body)

    def _again(self, loop: _OpenLoop, args: Sequence[Tensor]) -> None:
        if len(self._loops) == 1:
            position = self.frame.variable(args[0].at(()).index())
            self._claim(position, position.get() >= self._stop.get())
            args = [scalar(position.get().real()), *args[1:]]
        super()._again(loop, args)

    def _shared(self, place: int) -> Buffer:
        buffer = self._values[self._region.inputs[place]]
        assert isinstance(buffer, Buffer)
        return buffer

    def _claim(self, position: Cell, is_due: Register) -> None:
        frame, claims = self.frame, self._shared(-2)
        with frame.when(is_due, rarely=True):
            length = claims.real((frame.value(1),))
            position.set(frame.emit(f"atomicrmw fadd {claims.address}, {length} monotonic", REAL).index())
            self._begin(position.get())

    def _begin(self, position: Register) -> None:
        self._shared(-1).set((self.frame.value(0),), position.real())
        self._stop.set(position + self._shared(-2).real((self.frame.value(1),)).index())
