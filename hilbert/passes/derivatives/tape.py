"""Runs a loop while it keeps what its plan says: each value on a stack of its own, so that pruning can drop any.

The stacks are tables of fixed size. Where the number of turns is not known ahead, the loop counts what it would have
needed, and is run once more if that did not fit.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from hilbert.ir.nodes import SELF_CALLS, Block, Looping, Node, Shape
from hilbert.ir.primitives import entrywise
from hilbert.ir.primitives.adding import add_at
from hilbert.ir.primitives.layout import filled, product
from hilbert.passes.derivatives.builder import Copies, DerivativeBuilder
from hilbert.passes.derivatives.plan import Plan, goes_on
from hilbert.passes.derivatives.room import FIRST_GUESS, TapeRoom


class Stack(NamedTuple):
    block: Block
    value: Node


class Height(NamedTuple):
    """Names the height of a flat stack. A value whose sizes vary is kept flat, so a count of runs cannot give that."""

    stack: Stack


class _Own:
    """Serves as a unique attribute, which keeps the builder from merging two blank stacks of one shape."""

    def __repr__(self) -> str:
        return "stack"


def _window(builder: DerivativeBuilder, start: Node, length: Node) -> Node:
    return entrywise(builder, "+", start, builder.add("range", (length,), (length,)))


class Tape(NamedTuple):
    """Holds a recorded run. `state` has each stack, each block's number of runs, and each flat stack's height."""

    plan: Plan
    state: dict[Hashable, Node]
    turns: Node | None
    outputs: Sequence[Node]

    def tops(self, node: Node) -> list[Hashable]:
        """Gives the keys of the counts and heights that a branch or a loop changes."""
        blocks = self.plan.blocks_run_by(node)
        return [key for key in self.state if (key.stack.block if isinstance(key, Height) else key) in blocks]

    def pop(self, builder: DerivativeBuilder, stack: Stack, shape: Shape, tops: dict[Hashable, Node]) -> Node:
        """Reads the top value of a stack. The caller has already lowered the block's count."""
        if Height(stack) not in tops:
            return builder.add("read", (self.state[stack], tops[stack.block]), shape)
        length = product(builder, shape)
        tops[Height(stack)] = start = entrywise(builder, "−", tops[Height(stack)], length)
        entries = builder.add("read", (self.state[stack], _window(builder, start, length)), (length,))
        return entries if len(shape) == 1 else builder.add("reshape", (entries,), shape)


def record(plan: Plan, copies: Copies, outputs: Sequence[Node]) -> Tape:
    """Builds a loop that gives the root's values as `outputs`, and the tape besides."""
    copies.builder.site = plan.root.site
    return _Recorder(plan, copies).run(outputs)


class _Recorder:
    def __init__(self, plan: Plan, copies: Copies) -> None:
        self._plan, self._outside, self._builder = plan, copies, copies.builder
        self._op = functools.partial(entrywise, self._builder)
        self._stacks = [Stack(block, value) for block, kept in plan.kept.items() for value in kept]
        self._heights = [Height(each) for each in self._stacks if not all(map(plan.is_outside, each.value.shape))]
        self._estimate = TapeRoom(plan, copies)
        # This says how far each count and height may go. For the keys in `_guessed`, that is only a guess.
        self._room: dict[Hashable, Node] = {block: runs.times for block, runs in self._estimate.runs.items()}
        self._room |= dict.fromkeys(self._heights, self._builder.constant(FIRST_GUESS))
        unsure = (block for block, runs in self._estimate.runs.items() if not runs.is_sure and plan.kept[block])
        self._guessed: list[Hashable] = [*unsure, *self._heights]
        self._state: dict[Hashable, Node] = {}
        self._loops: list[tuple[list[Hashable], Node | None]] = []

    def run(self, outputs: Sequence[Node]) -> Tape:
        builder, root = self._builder, self._plan.root
        if not self._guessed:
            turns = self._attempt(self._outside.inner(), outputs)
            return Tape(self._plan, self._state, turns, outputs)
        guesses = [self._room[key] for key in self._guessed]
        with builder.inside(Block()) as body:
            body.params = builder.like(guesses)
            self._room |= zip(self._guessed, body.params, strict=True)
            copies = self._outside.inner()
            turns = self._attempt(copies, None)
            tops = [self._state[key] for key in self._guessed]
            sides = list(zip(tops, body.params, strict=True))
            fits = functools.reduce(functools.partial(self._op, "∧"), (self._op("≤", *pair) for pair in sides))
            with builder.inside(Block()) as again:
                builder.append(Node("again", tuple(self._op("max", *pair) for pair in sides), outputs=()))
            results = (*body.params, *copies.values(root.values), *([turns] if turns else []), *self._state.values())
            body.results = Copies(builder).declared(results)
            builder.branch(fits, (Block(results=results), again), body.results)
        final = Copies(builder)
        rooms = final.declared(body.params)
        extras = final.declared(results[len(rooms) + len(outputs) :])
        builder.loop(Looping(root.attr_as(Looping).name), body, guesses, (*rooms, *outputs, *extras))
        return Tape(
            self._plan, {key: final[node] for key, node in self._state.items()}, turns and final[turns], outputs
        )

    def _attempt(self, copies: Copies, outputs: Sequence[Node] | None) -> Node | None:
        builder = self._builder
        self._state = dict.fromkeys([*self._plan.kept, *self._heights], builder.constant(0))
        for stack in self._stacks:
            if Height(stack) in self._state:
                self._state[stack] = filled(builder, 0, (self._room[Height(stack)],))
            else:
                shape = (self._room[stack.block], *self._estimate.row(stack.value))
                self._state[stack] = builder.add("blank", (), shape, _Own())
        self._loop(self._plan.root, copies, outputs)
        stand_in = self._plan.turns.get(self._plan.root)
        return stand_in and copies[stand_in]

    def _within(self, node: Node) -> list[Hashable]:
        blocks = self._plan.blocks_run_by(node)
        stacks = [stack for stack in self._stacks if stack.block in blocks]
        heights = [height for height in self._heights if height.stack.block in blocks]
        return [*(block for block in self._plan.kept if block in blocks), *heights, *stacks]

    def _sent(self, keys: Sequence[Hashable]) -> tuple[Node, ...]:
        return tuple(self._state[key] for key in keys)

    def _received(self, keys: Sequence[Hashable]) -> tuple[Node, ...]:
        self._state |= zip(keys, self._builder.like(self._sent(keys)), strict=True)
        return self._sent(keys)

    def _loop(self, node: Node, copies: Copies, outputs: Sequence[Node] | None = None) -> None:
        builder, keys, (original,) = self._builder, self._within(node), node.blocks
        stand_in, before = self._plan.turns.get(node), dict(self._state)
        with builder.inside(Block()) as body:
            inner, turns = copies.inner(), (builder.variable(),) if stand_in else ()
            body.params = (*inner.declared(original.params), *self._received(keys), *turns)
            self._loops.append((keys, turns[0] if turns else None))
            body.results = (*(self._block(original, inner, keys) or ()), *turns)
            self._loops.pop()
        self._state, builder.site = before, node.site
        starts = (*copies.values(node.args), *self._sent(keys), *([builder.constant(0)] if stand_in else []))
        given = copies.declared(node.values) if outputs is None else outputs
        counted = copies.declared([stand_in] if stand_in else [])
        builder.loop(node.attr_as(Looping), body, starts, (*given, *self._received(keys), *counted))

    def _block(self, block: Block, copies: Copies, keys: Sequence[Hashable]) -> tuple[Node, ...] | None:
        """Copies a block, and pushes its kept values last, so that each call of a recursion finds its own on top."""
        is_pushed = False
        for node in block.nodes:
            if goes_on([node]) and node.op != "loop":
                self._push(block, copies)
                is_pushed = True
            self._node(node, copies)
        if not is_pushed:
            self._push(block, copies)
        return None if block.results is None else copies.values(block.results) + self._sent(keys)

    def _node(self, node: Node, copies: Copies) -> None:
        builder = self._builder
        if node.op in SELF_CALLS:
            keys, turns = self._loops[-1]
            args = (*copies.values(node.args), *self._sent(keys), *([self._op("+", turns, 1)] if turns else []))
            outputs = (*copies.declared(node.values), *self._received(keys)) if node.op == "recurse" else ()
            builder.site = node.site
            builder.append(Node(node.op, args, attr=node.attr, outputs=outputs))
        elif node not in self._plan.recorded:
            copies.copy(node)
        elif node.op == "loop":
            self._loop(node, copies)
        else:
            keys, before, arms = self._within(node), self._state, []
            for original in node.blocks:
                self._state = dict(before)
                with builder.inside(Block()) as arm:
                    arm.results = self._block(original, copies.inner(), keys)
                arms.append(arm)
            self._state, builder.site = before, node.site
            returns = any(arm.results is not None for arm in arms)
            outputs = (*copies.declared(node.values), *self._received(keys)) if returns else ()
            builder.branch(copies[node.args[0]], arms, outputs)

    def _push(self, block: Block, copies: Copies) -> None:
        builder, state, op = self._builder, self._state, self._op
        row = op("min", state[block], op("−", self._room[block], 1)) if block in self._guessed else state[block]
        for value in self._plan.kept[block]:
            stack, node = Stack(block, value), copies[value]
            if (height := Height(stack)) in state:
                length = product(builder, node.shape)
                entries = node if node.rank == 1 else builder.add("reshape", (node,), (length,))
                state[stack] = add_at(builder, state[stack], [_window(builder, state[height], length)], entries)
                state[height] = op("+", state[height], length)
            else:
                state[stack] = builder.add("put", (state[stack], row, node), state[stack].shape)
        state[block] = op("+", state[block], 1)
