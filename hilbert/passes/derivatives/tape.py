"""Runs a loop while it keeps what its plan says: each value on a stack of its own, so that pruning can drop any.

The stacks are tables of fixed size. Where the number of turns is not known ahead, the loop counts what it would have
needed, and is run once more if that did not fit.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from hilbert.ir.nodes import Block, Looping, Node, Shape
from hilbert.ir.primitives.adding import add_at
from hilbert.ir.primitives.layout import counting, filled, product
from hilbert.passes.derivatives.builder import Carrier, Copies, DerivativeBuilder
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
    return builder.apply("+", start, counting(builder, length))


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
        tops[Height(stack)] = start = builder.apply("−", tops[Height(stack)], length)
        entries = builder.read(self.state[stack], _window(builder, start, length))
        return entries if len(shape) == 1 else builder.add("reshape", (entries,), shape)


def record(plan: Plan, copies: Copies, outputs: Sequence[Node]) -> Tape:
    """Builds a loop that gives the root's values as `outputs`, and the tape besides."""
    copies.builder.site = plan.root.site
    return _Recorder(plan, copies).run(outputs)


class _Recorder(Carrier):
    def __init__(self, plan: Plan, copies: Copies) -> None:
        super().__init__(copies.builder, {}, copies)
        self._plan, self._op = plan, self.builder.apply
        self._stacks = [Stack(block, value) for block, kept in plan.kept.items() for value in kept]
        self._heights = [Height(each) for each in self._stacks if not all(map(plan.is_outside, each.value.shape))]
        self._estimate = TapeRoom(plan, copies)
        # This says how far each count and height may go. For the keys in `_guessed`, that is only a guess.
        self._room: dict[Hashable, Node] = {block: runs.times for block, runs in self._estimate.runs.items()}
        self._room |= dict.fromkeys(self._heights, self.builder.constant(FIRST_GUESS))
        unsure = (block for block, runs in self._estimate.runs.items() if not runs.is_sure and plan.kept[block])
        self._guessed: list[Hashable] = [*unsure, *self._heights]

    def run(self, outputs: Sequence[Node]) -> Tape:
        builder, root = self.builder, self._plan.root
        if not self._guessed:
            turns = self._attempt(outputs)
            return Tape(self._plan, self.state, turns, outputs)
        guesses = [self._room[key] for key in self._guessed]
        with builder.inside(Block()) as body:
            body.params = builder.like(guesses)
            self._room |= zip(self._guessed, body.params, strict=True)
            turns = self._attempt(self.declared(root.values))
            tops = [self.state[key] for key in self._guessed]
            sides = list(zip(tops, body.params, strict=True))
            fits = builder.joined("∧", (self._op("≤", *pair) for pair in sides))
            with builder.inside(Block()) as again:
                builder.append(Node("again", tuple(self._op("max", *pair) for pair in sides), outputs=()))
            results = (*body.params, *self.values(root.values), *([turns] if turns else []), *self.state.values())
            body.results = Copies(builder).declared(results)
            builder.branch(fits, (Block(results=results), again), body.results)
        final = Copies(builder)
        rooms = final.declared(body.params)
        extras = final.declared(results[len(rooms) + len(outputs) :])
        builder.loop(Looping(root.attr_as(Looping).name), body, guesses, (*rooms, *outputs, *extras))
        return Tape(self._plan, {key: final[node] for key, node in self.state.items()}, turns and final[turns], outputs)

    def _attempt(self, outputs: Sequence[Node]) -> Node | None:
        builder, root = self.builder, self._plan.root
        self.state = dict.fromkeys([*self._plan.kept, *self._heights], builder.constant(0))
        for stack in self._stacks:
            if Height(stack) in self.state:
                self.state[stack] = filled(builder, 0, (self._room[Height(stack)],))
            else:
                shape = (self._room[stack.block], *self._estimate.row(stack.value))
                self.state[stack] = builder.add("blank", (), shape, _Own())
        builder.append(self.loop(root, self.values(root.args), outputs, self._within(root)))
        return self[self._plan.turns[root]] if root in self._plan.turns else None

    def keys(self, node: Node) -> list[Hashable] | None:
        return self._within(node) if node in self._plan.recorded else None

    def _within(self, node: Node) -> list[Hashable]:
        blocks = self._plan.blocks_run_by(node)
        stacks = [stack for stack in self._stacks if stack.block in blocks]
        heights = [height for height in self._heights if height.stack.block in blocks]
        return [*(block for block in self._plan.kept if block in blocks), *heights, *stacks]

    def loop(self, loop: Node, starts: Sequence[Node], outputs: Sequence[Node], keys: list[Hashable]) -> Node:
        """Copies a loop so that it also counts its turns, unless it is a recursion."""
        if not (turns := self._plan.turns.get(loop)):
            return super().loop(loop, starts, outputs, keys)
        self.state[turns] = self.builder.constant(0)
        copy = super().loop(loop, starts, outputs, [*keys, turns])
        self[turns] = self.state.pop(turns)
        return copy

    def fill(self, block: Block) -> None:
        """Copies a block, and pushes its kept values last, so that each call of a recursion finds its own on top."""
        onward = next((k for k, node in enumerate(block.nodes) if goes_on([node])), len(block.nodes))
        self.copy_all(block.nodes[:onward])
        self._push(block)
        if any(node.op == "again" for node in block.nodes) and isinstance(turns := self._keys_of_loop[-1], Node):
            self.state[turns] = self._op("+", self.state[turns], 1)
        self.copy_all(block.nodes[onward:])

    def _push(self, block: Block) -> None:
        builder, state, op = self.builder, self.state, self._op
        row = op("min", state[block], op("−", self._room[block], 1)) if block in self._guessed else state[block]
        for value in self._plan.kept[block]:
            stack, node = Stack(block, value), self[value]
            if (height := Height(stack)) in state:
                length = product(builder, node.shape)
                entries = node if node.rank == 1 else builder.add("reshape", (node,), (length,))
                state[stack] = add_at(builder, state[stack], [_window(builder, state[height], length)], entries)
                state[height] = op("+", state[height], length)
            else:
                state[stack] = builder.put(state[stack], row, node)
        state[block] = op("+", state[block], 1)
