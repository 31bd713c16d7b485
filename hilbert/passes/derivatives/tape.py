"""Runs a loop while it keeps what its plan says: each value on a stack of its own, so that pruning can drop any.

The stacks are tables of fixed size. Where the number of turns is not known ahead, the loop counts what it would have
needed, and is run once more if that did not fit.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Block, Looping, Node, Shape, blocks_of
from hilbert.ir.primitives.adding import add_at
from hilbert.ir.primitives.layout import counting, filled, product
from hilbert.passes.derivatives.builder import Carrier, Copies
from hilbert.passes.derivatives.changes import Change, everywhere
from hilbert.passes.derivatives.plan import Plan, goes_on
from hilbert.passes.derivatives.room import FIRST_GUESS, TapeRoom


class Stack(NamedTuple):
    block: Block
    value: Node


@dataclass(frozen=True)
class Top:
    """Names the number of a block's runs. A value whose sizes vary is kept flat, so its stack has a top of its own."""

    block: Block
    value: Node | None = None


class _Own:
    """Serves as a unique attribute, which keeps the builder from merging two blank stacks of one shape."""

    def __repr__(self) -> str:
        return "stack"


class Tape(NamedTuple):
    """Holds a recorded run. `state` has each stack and each top, and the number of turns under its stand-in."""

    plan: Plan
    state: dict[Any, Node]
    outputs: Sequence[Node]
    # On the way back, the tops travel among the changes, under these stand-ins.
    stand_ins: dict[Top, Node]

    def tops(self, loop: Node) -> dict[Node, Node]:
        """Maps the stand-in for each top that a loop moves to where that top was at the end."""
        blocks = blocks_of(*loop.blocks)
        return {stand_in: self.state[top] for top, stand_in in self.stand_ins.items() if top.block in blocks}

    def lower(self, builder: Builder, top: Top, by: Node | float, changes: dict[Node, Change]) -> Node:
        lowered = builder.apply("−", changes[self.stand_ins[top]].node, by)
        changes[self.stand_ins[top]] = everywhere(builder, lowered)
        return lowered

    def pop(self, builder: Builder, stack: Stack, shape: Shape, changes: dict[Node, Change]) -> Node:
        """Reads the top value of a stack. The caller has already lowered the block's count."""
        if Top(*stack) not in self.state:
            return builder.add("read", (self.state[stack], changes[self.stand_ins[Top(stack.block)]].node), shape)
        start = self.lower(builder, Top(*stack), length := product(builder, shape), changes)
        entries = builder.read(self.state[stack], builder.apply("+", start, counting(builder, length)))
        return entries if len(shape) == 1 else builder.add("reshape", (entries,), shape)


def record(plan: Plan, copies: Copies, outputs: Sequence[Node]) -> Tape:
    """Builds a loop that gives the root's values as `outputs`, and the tape besides."""
    copies.builder.site = plan.root.site
    state = _Recorder(plan, copies).run(outputs)
    if plan.counted:
        state[Top(plan.counted.turn)] = state[plan.turns[plan.root]] = copies[plan.counted.size]
    return Tape(plan, state, outputs, {top: Node("variable") for top in state if isinstance(top, Top)})


class _Recorder(Carrier):
    def __init__(self, plan: Plan, copies: Copies) -> None:
        super().__init__(copies.builder, {}, copies)
        self._plan, self._op, self._estimate = plan, self.builder.apply, TapeRoom(plan, copies)
        self._stacks = [Stack(block, value) for block, kept in plan.kept.items() for value in kept]
        flat = [Top(*each) for each in self._stacks if not all(map(plan.is_outside, each.value.shape))]
        # This says how far each top may go. For those in `_guessed`, that is only a guess.
        self._room = {Top(block): runs.times for block, runs in self._estimate.runs.items()}
        self._room |= dict.fromkeys(flat, self.builder.constant(FIRST_GUESS))
        unsure = (Top(block) for block, runs in self._estimate.runs.items() if not runs.is_sure and plan.kept[block])
        self._guessed = [*unsure, *flat]

    def run(self, outputs: Sequence[Node]) -> dict[Any, Node]:
        builder, root = self.builder, self._plan.root
        if not self._guessed:
            return self._attempt(outputs)
        guesses = [self._room[top] for top in self._guessed]
        with builder.inside(Block()) as body:
            body.params = builder.like(guesses)
            self._room |= zip(self._guessed, body.params, strict=True)
            state = self._attempt(self.declared(root.values))
            sides = [(state[top], self._room[top]) for top in self._guessed]
            fits = builder.joined("∧", (self._op("≤", *pair) for pair in sides))
            with builder.inside(Block()) as again:
                builder.append(Node("again", tuple(self._op("max", *pair) for pair in sides), outputs=()))
            results = (*body.params, *self.values(root.values), *state.values())
            body.results = Copies(builder).declared(results)
            builder.branch(fits, (Block(results=results), again), body.results)
        final = Copies(builder)
        outputs = (*final.declared(body.params), *outputs, *final.declared(list(state.values())))
        builder.loop(Looping(root.attr_as(Looping).name), body, guesses, outputs)
        return {key: final[node] for key, node in state.items()}

    def _attempt(self, outputs: Sequence[Node]) -> dict[Any, Node]:
        builder, root = self.builder, self._plan.root
        self.state = dict.fromkeys(self._room, builder.constant(0))
        for stack in self._stacks:
            if Top(*stack) in self._room:
                self.state[stack] = filled(builder, 0, (self._room[Top(*stack)],))
            else:
                shape = (self._room[Top(stack.block)], *self._estimate.row(stack.value))
                self.state[stack] = builder.add("blank", (), shape, _Own())
        builder.append(self.loop(root, self.values(root.args), outputs, self.keys(root)))
        return self.state

    def keys(self, loop: Node) -> list[Hashable]:
        blocks = blocks_of(*loop.blocks)
        return [key for key in self.state if isinstance(key, Top | Stack) and key.block in blocks]

    def loop(self, loop: Node, starts: Sequence[Node], outputs: Sequence[Node], keys: list[Hashable]) -> Node:
        """Copies a loop so that it also counts its turns, unless it is a recursion."""
        if not (turns := self._plan.turns.get(loop)):
            return super().loop(loop, starts, outputs, keys)
        self.state[turns] = self.builder.constant(0)
        copy = super().loop(loop, starts, outputs, [*keys, turns])
        self[turns] = self.state[turns]
        return copy

    def fill(self, block: Block) -> None:
        """Copies a block, and pushes its kept values last, so that each call of a recursion finds its own on top."""
        if block not in self._plan.kept:
            return self.copy_all(block.nodes)
        onward = next((k for k, node in enumerate(block.nodes) if goes_on([node])), len(block.nodes))
        self.copy_all(block.nodes[:onward])
        self._push(block)
        if any(node.op == "again" for node in block.nodes) and isinstance(turns := self._keys_of_loop[-1], Node):
            self.state[turns] = self._op("+", self.state[turns], 1)
        self.copy_all(block.nodes[onward:])

    def _push(self, block: Block) -> None:
        builder, state, op, runs = self.builder, self.state, self._op, Top(block)
        row = op("min", state[runs], op("−", self._room[runs], 1)) if runs in self._guessed else state[runs]
        row = self[counted.counter] if (counted := self._plan.counted) and block is counted.turn else row
        for value in self._plan.kept[block]:
            stack, node = Stack(block, value), self[value]
            if (height := Top(block, value)) in state:
                length = product(builder, node.shape)
                entries = node if node.rank == 1 else builder.add("reshape", (node,), (length,))
                places = op("+", state[height], counting(builder, length))
                state[stack] = add_at(builder, state[stack], [places], entries)
                state[height] = op("+", state[height], length)
            else:
                state[stack] = builder.put(state[stack], row, node)
        state[runs] = op("+", state[runs], 1)
