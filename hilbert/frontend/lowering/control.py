"""Builds branches and loops from the values that pass through them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence

from hilbert.errors import CompileError, ShapeError, UnlikeBranchesError
from hilbert.frontend.lowering import counters
from hilbert.frontend.lowering.values import (
    Closure,
    Record,
    Slot,
    Value,
    check_contained,
    describe,
    labelled,
    packed,
    paired,
    rebuilt,
    received,
    tensors,
)
from hilbert.frontend.modules.scope import Definition
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import SELF_CALLS, Block, Looping, Node, self_calls
from hilbert.ir.operations import Op
from hilbert.ir.primitives.layout import filled
from hilbert.passes.derivatives.builder import DerivativeBuilder
from hilbert.passes.grouping import append_loop

_ARMS = "the branches of an if"


class NoValue(Exception):
    """Signals that a block has no value: it ended in a self-call, or reads a table whose entries are not yet known."""


class _Revised(Exception):
    """A self-call does not fit what was assumed about the loop, so its body is lowered again."""


def branch(
    builder: Builder,
    condition: Node,
    arms: Sequence[Callable[[], Value]],
    is_else_first: bool = False,
    what: str = _ARMS,
    loop: Loop | None = None,
) -> Value:
    """Lowers the arms and joins them. `loop` is given if their value is its result."""
    lowered, values = dict[int, Block](), dict[Block, Value]()
    for side in (sides := [1, 0] if is_else_first else [0, 1]):
        with builder.inside(Block()) as lowered[side], contextlib.suppress(NoValue):
            builder.bounds.assume(condition, not side)
            values[lowered[side]] = arms[side]()
        # An arm that stopped at a self-call can go on once the other shows the result's form, which saves a pass.
        if loop and values and loop.stopped == [lowered[sides[0]]]:
            loop.expect(values[lowered[side]])
            sides.append(sides[0])
    blocks = lowered[0], lowered[1]
    if not values:
        builder.append(Node("branch", (condition,), blocks=blocks, outputs=()))
        raise NoValue
    return joined(builder, Node("branch", (condition,), blocks=blocks), values, what)


def joined(builder: Builder, node: Node, values: Mapping[Block, Value], what: str = _ARMS) -> Value:
    """Appends a node that runs one of its blocks, and gives the value of that block."""
    model = next(values[block] for block in node.blocks if block in values)
    results = {block: _like(builder, model, value, what) for block, value in values.items()}
    check_contained(builder, model, builder.depth)
    slots = [Slot.of(node, builder.depth) for node in tensors(model)]
    for block, nodes in results.items():
        with builder.inside(block):
            slots = [slot.admitting(builder, node) for slot, node in zip(slots, nodes, strict=True)]
    for block, nodes in results.items():
        block.results = packed(slots, nodes)
    outputs = received(builder, slots)
    builder.append(node).outputs = packed(slots, outputs)
    return rebuilt(model, outputs)


def _like(builder: Builder, model: Value, value: Value, what: str = _ARMS) -> list[Node]:
    """Lists the value's tensors in the model's order, and refuses a value that differs in fields or ranks."""
    nodes = []
    for label, first, second in paired(model, value, ""):
        if not (isinstance(first, Node) and isinstance(second, Node) and first.rank == second.rank):
            both = f"{describe(builder, first)} in one and {describe(builder, second)} in the other"
            problem = f"{what} must be alike, but {label or 'the value'} is {both}"
            if isinstance(first, Closure | Definition) and isinstance(second, Closure | Definition):
                problem = f"{what} must be alike: it cannot choose between definitions; call one in each"
            raise UnlikeBranchesError(problem, builder.site)
        nodes.append(second)
    return nodes


class Loop:
    """Lowers a definition that calls itself, assuming that nothing changes shape until a self-call shows otherwise."""

    def __init__(self, builder: Builder, name: str, start: Record) -> None:
        self._builder, self._name, self._start, self._depth = builder, name, start, builder.depth
        self._slots = [Slot.of(node, builder.depth) for node in tensors(start)]
        self._result: Value | None = None
        self._result_slots: list[Slot] = []
        self._uses_result = False
        # These blocks have ended at a self-call, because the result's form was not known.
        self.stopped: list[Block] = []
        self._allows_tail_calls = True

    def lower(self, body: Callable[[Record], Value]) -> Value:
        builder = self._builder
        while True:
            self.stopped = []
            try:
                with builder.inside(Block()) as block:
                    params = received(builder, self._slots)
                    block.params = packed(self._slots, params)
                    state = rebuilt(self._start, params)
                    assert isinstance(state, Record)
                    block.results = self._returned(body(state))
                if not (builder.variables and {call.op for call in self_calls(block)} == set(SELF_CALLS)):
                    break
                # Reverse mode undoes a recursion call by call, so none may be skipped on the way out.
                self._allows_tail_calls = False
            except _Revised:
                continue
            except NoValue:
                if builder.is_sketching:
                    raise
                raise CompileError(f"{self._name} never returns: it calls itself on every path", builder.site) from None
        starts = [self._stretched(node, slot) for node, slot in zip(tensors(self._start), self._slots, strict=True)]
        names = {node: label for label, node in labelled(state, "") if not node.rank}
        counters.guard(builder, self._name, block, packed(self._slots, starts), names)
        return self._call("loop", starts, (block,))

    def call_again(self, arguments: Record, tail: bool) -> Value:
        builder = self._builder
        ranks = (len(slot.sizes) for slot in self._slots)
        nodes = [self._argument(*pair, next(ranks, 0)) for pair in paired(self._start, arguments, "")]
        slots = [self._relaxed(slot, node) for slot, node in zip(self._slots, nodes, strict=True)]
        if slots != self._slots:
            self._slots, self._result = slots, None
            raise _Revised
        if tail and self._allows_tail_calls:
            builder.append(Node("again", packed(slots, nodes), outputs=()))
            raise NoValue
        self._uses_result = True
        if self._result is None:
            # The result's form is not known yet, so the other paths are lowered first to find it.
            self.stopped.append(DerivativeBuilder(builder).open_blocks[-1])
            raise NoValue
        return self._call("recurse", nodes, ())

    def expect(self, result: Value) -> None:
        self._result, self._result_slots = result, [Slot.of(node, self._depth) for node in tensors(result)]
        self.stopped = []

    def _argument(self, label: str, before: Value, after: Value, rank: int) -> Node:
        if isinstance(before, Node) and isinstance(after, Node):
            can_stretch = all(self._builder.settled(size).depth <= self._depth for size in after.shape)
            if rank == after.rank or (rank == 0 and can_stretch):
                return after
        change = f"from {describe(self._builder, before)} to {describe(self._builder, after)}"
        fix = "a self-call keeps each argument's rank, fields and definitions, so start it as it will go on"
        raise ShapeError(f"{self._name} changes {label} {change}; {fix}", self._builder.site)

    def _relaxed(self, slot: Slot, node: Node) -> Slot:
        if len(slot.sizes) < node.rank:
            return Slot(tuple(map(self._builder.settled, node.shape)), False)
        return slot.admitting(self._builder, node)

    def _stretched(self, start: Node, slot: Slot) -> Node:
        if start.rank == len(slot.sizes):
            return start
        if None in slot.sizes:
            raise ShapeError(f"{self._name} starts from a scalar where the size then varies", self._builder.site)
        return filled(self._builder, start, tuple(self._builder.as_size(size) for size in slot.sizes if size))

    def _returned(self, value: Value) -> tuple[Node, ...]:
        check_contained(self._builder, value, self._depth)
        assumed = None if self._result is None or self.stopped else self._result_slots
        if self._result is None or not self._uses_result:
            self.expect(value)
        assert self._result is not None
        nodes = _like(self._builder, self._result, value)
        self._result_slots = [
            slot.admitting(self._builder, node) for slot, node in zip(self._result_slots, nodes, strict=True)
        ]
        if self._uses_result and assumed != self._result_slots:
            raise _Revised
        return packed(self._result_slots, nodes)

    def _call(self, op: Op, arguments: Sequence[Node], blocks: tuple[Block, ...]) -> Value:
        assert self._result is not None
        outputs = received(self._builder, self._result_slots)
        results = packed(self._result_slots, outputs)
        call = Node(op, packed(self._slots, arguments), attr=Looping(self._name), blocks=blocks, outputs=results)
        (append_loop if blocks else Builder.append)(self._builder, call)
        return rebuilt(self._result, outputs)
