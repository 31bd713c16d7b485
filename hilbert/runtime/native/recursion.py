"""Self-calls that are not in tail position, on an explicit stack in an array that grows."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from hilbert import limits
from hilbert.analysis.flow import Flow, back_edges, exits
from hilbert.assembly.frame import Frame
from hilbert.assembly.registers import POINTER, Register
from hilbert.assembly.tensors import Buffer, Tensor, entries, is_small
from hilbert.ir.nodes import Node, is_recursive
from hilbert.runtime.native.translator import Translator
from hilbert.runtime.regions import too_deep


class FrameTooLarge(Exception):
    """Only small tensors of fixed size are saved across a self-call. A large one must be written in place."""


class _Stack:
    def __init__(
        self, frame: Frame, loop: Node, params: list[Buffer], results: list[Buffer], outside: set[Node]
    ) -> None:
        self.frame, self.loop, self.params, self.results, self.outside = frame, loop, params, results, outside
        # Each version of a large table that all the calls write in place, with its memory.
        self.tables: dict[Node, Buffer] = {}
        self.start, self.resumptions = frame.fresh("call"), list[str]()
        self.depth, self._top, self._capacity = frame.variable(1), frame.variable(0), frame.variable(0)
        self._slot, self._address = frame.new_slot(), frame.cell(POINTER)

    def push(self, saved: Sequence[Tensor]) -> None:
        frame = self.frame
        top = self._top.get()
        end = sum((entries(frame, tensor.sizes) for tensor in saved), top)
        with frame.when(end > self._capacity.get(), rarely=True):
            frame.post([top, end * 2])
            self._address.set(frame.ask(functools.partial(_grow, self._slot), self._slot))
            self._capacity.set(end * 2)
        for tensor in saved:
            self._at(top, tensor).fill(tensor)
            top += entries(frame, tensor.sizes)
        self._top.set(top)

    def pop(self, saved: Sequence[Buffer]) -> None:
        for buffer in reversed(saved):
            self._top.set(self._top.get() - entries(self.frame, buffer.sizes))
            buffer.fill(self._at(self._top.get(), buffer))

    def assign(self, places: Sequence[Buffer], tensors: Sequence[Tensor]) -> None:
        pairs = zip(places, tensors, strict=True)
        for place, copy in [
            (place, self.frame.copy(each)) for place, each in pairs if place not in self.tables.values()
        ]:
            place.fill(copy)

    def _at(self, top: Register, like: Tensor) -> Buffer:
        return Buffer(self.frame.offset(self._address.get(), top), like.sizes, frozenset())


def _grow(slot: int, frame: list[Any]) -> None:
    used, capacity = map(int, frame[0][:2])
    old, frame[slot] = frame[slot], np.empty(capacity)
    if used:
        frame[slot][:used] = old[:used]


def _refuse(loop: Node, frame: list[Any]) -> None:
    raise too_deep(loop)


class RecursiveTranslator(Translator):
    """In a recursion each value has memory of its own, so a return can jump into the middle of the body."""

    _stack: _Stack | None = None

    def _place(self, value: Node) -> Buffer:
        sizes = (
            None
            if any(size not in self._values and size.op != "constant" for size in value.shape)
            else self._sizes(value)
        )
        if sizes is None or not is_small(sizes):
            raise FrameTooLarge
        return self.frame.on_stack(sizes)

    def _define(self, value: Node, tensor: Tensor, may_fuse: bool) -> None:
        if self._stack and value in self._stack.tables:
            return super()._define(value, self._stack.tables[value], may_fuse)
        if self._stack is None or (not value.rank and tensor.at(()).known is not None):
            return super()._define(value, tensor, may_fuse)
        self._values[value] = place = self._place(value)
        place.fill(tensor)

    def _is_remembered(self, node: Node) -> bool:
        return self._stack is None and super()._is_remembered(node)

    def _loop(self, node: Node, starts: Sequence[Tensor]) -> Sequence[Tensor]:
        outer, self._stack = self._stack, None
        results = self._recursion(node, starts) if is_recursive(node) else super()._loop(node, starts)
        self._stack = outer
        return results

    def _recursion(self, loop: Node, starts: Sequence[Tensor]) -> Sequence[Tensor]:
        frame, body = self.frame, loop.blocks[0]
        tables: dict[Node, Buffer] = {}
        for param, start in zip(body.params, starts, strict=True):
            if param in self._program.writable and not is_small(start.sizes):
                tables |= dict.fromkeys(_versions(loop, param), frame.stored(start))
        params, results = (
            [tables.get(each) or self._place(each) for each in side] for side in (body.params, loop.values)
        )
        self._stack = stack = _Stack(frame, loop, params, results, set(self._values) - set(body.params))
        stack.tables = tables
        stack.assign(params, starts)
        self._forget(loop)
        frame.enter(stack.start)
        frame.spend(frame.value(100 * len(body.nodes)))
        frame.poll()
        self._values.update(zip(body.params, params, strict=True))
        with frame.heated(True):
            stack.assign(results, self._block(body))
        stack.depth.set(stack.depth.get() - 1)
        with frame.when(stack.depth.get() > 0):
            stack.pop([resumption := frame.on_stack(())])
            for number, label in enumerate(stack.resumptions):
                frame.jump_if(resumption.real().equals(number), label)
        for param in body.params:
            del self._values[param]
        return results

    def _node(self, node: Node) -> Sequence[Tensor]:
        frame, stack = self.frame, self._stack
        if stack is None or node.op not in ("again", "recurse"):
            return super()._node(node)
        own = (each for value, each in self._values.items() if value not in stack.outside and value not in stack.tables)
        saved = [each for each in own if isinstance(each, Buffer)]
        resume = frame.fresh("resume")
        if node.op == "recurse":
            stack.depth.set(stack.depth.get() + 1)
            with frame.when(stack.depth.get() > limits.RECURSION_DEPTH, rarely=True):
                frame.ask(functools.partial(_refuse, stack.loop))
            stack.push([*saved, self._get(Node("constant", attr=float(len(stack.resumptions))))])
            stack.resumptions.append(resume)
        stack.assign(stack.params, list(map(self._get, node.args)))
        frame.jump(stack.start)
        frame.label(resume)
        if node.op == "again":
            return ()
        stack.pop(saved)
        return stack.results


def _versions(loop: Node, table: Node) -> set[Node]:
    """All that an argument becomes by being written to and handed on. Nothing else may take their place."""
    (body,) = loop.blocks
    flow = Flow(body.nodes, lambda node: node.args[: node.op == "put"])
    flow.add((*back_edges(loop), *exits(loop)))
    versions = flow.after([table])
    is_mixed = flow.before(versions) != versions
    if is_mixed or versions.intersection(body.params) != {table} or any(size in body.params for size in table.shape):
        raise FrameTooLarge
    return versions
