"""Runs a loop while it keeps what its plan says: each value on a stack of its own, so that pruning can drop any.

The stacks are tables of fixed size. Where the number of turns is not known ahead, the loop counts what it would have
needed, and is run once more if that did not fit.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from hilbert.derivatives.plan import Plan, goes_on, is_recursive, offset, step_of
from hilbert.derivatives.writer import Copies, Writer
from hilbert.ir import SELF_CALLS, Block, Looping, Node, Shape, walk
from hilbert.primitives import entrywise
from hilbert.primitives.adding import add_at
from hilbert.primitives.layout import filled, product

_FIRST_GUESS = 16
# An arm may be taken seldom, so its stacks are given no more than this many entries until they have shown the need.
_MOST_ENTRIES_GUESSED = 2**24


class Stack(NamedTuple):
    block: Block
    value: Node


class Height(NamedTuple):
    """A value whose sizes vary is kept flat, so the block's count does not say how much of its stack is in use."""

    stack: Stack


class _Own:
    """Keeps two blank stacks of one shape from being taken for one."""

    def __repr__(self) -> str:
        return "stack"


def _window(writer: Writer, start: Node, length: Node) -> Node:
    return entrywise(writer, "+", start, writer.add("range", (length,), (length,)))


class Tape(NamedTuple):
    """A recorded run. `state` has each stack, each block's number of runs, and each flat stack's height."""

    plan: Plan
    state: dict[Hashable, Node]
    turns: Node | None

    def tops(self, node: Node) -> list[Hashable]:
        """The keys of the counts and heights that a branch or a loop changes."""
        blocks = self.plan.blocks_run_by(node)
        return [key for key in self.state if (key.stack.block if isinstance(key, Height) else key) in blocks]

    def pop(self, writer: Writer, stack: Stack, shape: Shape, tops: dict[Hashable, Node]) -> Node:
        """The block's count has been lowered already."""
        if Height(stack) not in tops:
            return writer.add("read", (self.state[stack], tops[stack.block]), shape)
        length = product(writer, shape)
        tops[Height(stack)] = start = entrywise(writer, "−", tops[Height(stack)], length)
        entries = writer.add("read", (self.state[stack], _window(writer, start, length)), (length,))
        return entries if len(shape) == 1 else writer.add("reshape", (entries,), shape)


def record(plan: Plan, copies: Copies, outputs: Sequence[Node]) -> Tape:
    """Builds a loop that gives the root's values as `outputs`, and the tape besides."""
    return _Recorder(plan, copies).run(outputs)


class _Recorder:
    def __init__(self, plan: Plan, copies: Copies) -> None:
        self._plan, self._outside, self._writer = plan, copies, copies.writer
        self._op = functools.partial(entrywise, self._writer)
        self._stacks = [Stack(block, value) for block, kept in plan.kept.items() for value in kept]
        self._heights = [Height(each) for each in self._stacks if not all(map(plan.is_outside, each.value.shape))]
        # How far each count and height may go, and those for which that is only a guess.
        self._room: dict[Hashable, Node] = {}
        self._guessed: list[Hashable] = []
        self._state: dict[Hashable, Node] = {}
        self._loops: list[tuple[list[Hashable], Node | None]] = []

    def run(self, outputs: Sequence[Node]) -> Tape:
        writer, root = self._writer, self._plan.root
        writer.site = root.site
        self._estimate(root, writer.constant(1), is_sure=True)
        for height in self._heights:
            self._room[height] = writer.constant(_FIRST_GUESS)
        self._guessed += self._heights
        if not self._guessed:
            turns = self._attempt(self._outside.inner(), outputs)
            return Tape(self._plan, self._state, turns)
        guesses = [self._room[key] for key in self._guessed]
        with writer.inside(Block()) as body:
            body.params = writer.like(guesses)
            self._room |= zip(self._guessed, body.params, strict=True)
            copies = self._outside.inner()
            turns = self._attempt(copies, None)
            tops = [self._state[key] for key in self._guessed]
            fits = functools.reduce(
                functools.partial(self._op, "∧"), map(functools.partial(self._op, "≤"), tops, body.params)
            )
            with writer.inside(Block()) as again:
                writer.append(
                    Node("again", tuple(map(functools.partial(self._op, "max"), tops, body.params)), outputs=())
                )
            results = (*body.params, *copies.values(root.values), *([turns] if turns else []), *self._state.values())
            body.results = Copies(writer).declared(results)
            writer.branch(fits, (Block(results=results), again), body.results)
        final = Copies(writer)
        rooms = final.declared(body.params)
        extras = final.declared(results[len(rooms) + len(outputs) :])
        writer.loop(root.attr_as(Looping).name, body, guesses, (*rooms, *outputs, *extras))
        return Tape(self._plan, {key: final[node] for key, node in self._state.items()}, turns and final[turns])

    def _attempt(self, copies: Copies, outputs: Sequence[Node] | None) -> Node | None:
        writer = self._writer
        self._state = dict.fromkeys([*self._plan.kept, *self._heights], writer.constant(0))
        for stack in self._stacks:
            if Height(stack) in self._state:
                self._state[stack] = filled(writer, 0, (self._room[Height(stack)],))
            else:
                self._state[stack] = writer.add("blank", (), (self._room[stack.block], *self._row(stack.value)), _Own())
        self._loop(self._plan.root, copies, outputs)
        stand_in = self._plan.turns.get(self._plan.root)
        return stand_in and copies[stand_in]

    def _row(self, value: Node) -> Shape:
        sizes = ((self._outside[self._plan.resolved(size)], size in self._plan.unchecked) for size in value.shape)
        return tuple(sound_size(self._writer, size) if is_unchecked else size for size, is_unchecked in sizes)

    # ── How much room it takes ──

    def _estimate(self, loop: Node, runs: Node, is_sure: bool) -> None:
        bound, is_bound = self._turns(loop)
        self._estimate_block(loop.blocks[0], self._op("·", runs, bound), is_sure and is_bound, (runs, is_sure))

    def _estimate_block(self, block: Block, runs: Node, is_sure: bool, exits: tuple[Node, bool]) -> None:
        self._room[block] = runs
        if not is_sure and self._plan.kept[block]:
            self._guessed.append(block)
        for node in block.nodes:
            if node.op == "loop" and node in self._plan.recorded:
                self._estimate(node, runs, is_sure)
            for arm, other in (
                zip(node.blocks, node.blocks[::-1], strict=True)
                if node in self._plan.recorded and node.op == "branch"
                else ()
            ):
                if goes_on(other.nodes) and not goes_on(arm.nodes):
                    self._estimate_block(arm, *exits, exits)
                elif goes_on(arm.nodes) and not goes_on(other.nodes):
                    self._estimate_block(arm, runs, is_sure, exits)
                else:
                    self._estimate_arm(arm, runs, is_sure, exits)

    def _estimate_arm(self, arm: Block, runs: Node, is_sure: bool, exits: tuple[Node, bool]) -> None:
        self._estimate_block(arm, runs, is_sure, exits)
        tables = [value for value in self._plan.kept[arm] if value in self._plan.tables]
        if rows := [self._row(table) for table in tables if all(map(self._plan.is_outside, table.shape))]:
            entries = functools.reduce(functools.partial(self._op, "max"), (product(self._writer, row) for row in rows))
            self._room[arm] = self._op(
                "min", runs, self._op("ceil", self._op("/", _MOST_ENTRIES_GUESSED, self._op("max", entries, 1)))
            )
            self._guessed += [arm] * is_sure

    def _turns(self, loop: Node) -> tuple[Node, bool]:
        """About how often a loop's body runs, and whether it is sure to be no more than that."""
        plan, op, (body,) = self._plan, self._op, loop.blocks
        tests = list(_tests(body)) if not is_recursive(loop) else []
        exits = sum(
            node.op == "branch" and not all(goes_on(arm.nodes) for arm in node.blocks) and goes_on([node])
            for node in walk(body.nodes, into_loops=False)
        )
        for test, holds, is_alone in tests:
            for side, (moving, limit) in enumerate((test.args, test.args[::-1])):
                for param, start in zip(body.params, loop.args, strict=True):
                    shift = offset(moving, param)
                    step = shift is not None and step_of(loop, param)
                    if shift is None or not step or not plan.is_outside(limit) or not plan.is_outside(start):
                        continue
                    is_exact, must_rise = test.op in ("=", "≠"), holds == (side == 0)
                    if (test.op == "≠") != holds if is_exact else (step > 0) != must_rise:
                        continue
                    goal, first = (self._outside[plan.resolved(each)] for each in (limit, start))
                    # A limit that another exit usually forestalls may be huge, unless it is the size of something.
                    if (is_only := exits == 1 and is_alone) or plan.is_length(plan.resolved(limit)):
                        left = op("ceil", op("/", op("−", goal, op("+", first, shift)), step))
                        is_sure = param in plan.counters and (not is_exact or is_only)
                        return op("+", op("select", op("<", 0, left), left, 0), 2), is_sure
        return self._writer.constant(_FIRST_GUESS), False

    # ── The loop itself ──

    def _within(self, node: Node) -> list[Hashable]:
        blocks = self._plan.blocks_run_by(node)
        stacks = [stack for stack in self._stacks if stack.block in blocks]
        heights = [height for height in self._heights if height.stack.block in blocks]
        return [*(block for block in self._plan.kept if block in blocks), *heights, *stacks]

    def _sent(self, keys: Sequence[Hashable]) -> tuple[Node, ...]:
        return tuple(self._state[key] for key in keys)

    def _received(self, keys: Sequence[Hashable]) -> tuple[Node, ...]:
        self._state |= zip(keys, self._writer.like(self._sent(keys)), strict=True)
        return self._sent(keys)

    def _loop(self, node: Node, copies: Copies, outputs: Sequence[Node] | None = None) -> None:
        writer, keys, (original,) = self._writer, self._within(node), node.blocks
        stand_in, before = self._plan.turns.get(node), dict(self._state)
        with writer.inside(Block()) as body:
            inner, turns = copies.inner(), (writer.variable(),) if stand_in else ()
            body.params = (*inner.declared(original.params), *self._received(keys), *turns)
            self._loops.append((keys, turns[0] if turns else None))
            body.results = (*(self._block(original, inner, keys) or ()), *turns)
            self._loops.pop()
        self._state, writer.site = before, node.site
        starts = (*copies.values(node.args), *self._sent(keys), *([writer.constant(0)] if stand_in else []))
        given = copies.declared(node.values) if outputs is None else outputs
        counted = copies.declared([stand_in] if stand_in else [])
        writer.loop(node.attr_as(Looping).name, body, starts, (*given, *self._received(keys), *counted))

    def _block(self, block: Block, copies: Copies, keys: Sequence[Hashable]) -> tuple[Node, ...] | None:
        """Values are pushed last, so that a recursion finds its own on top."""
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
        writer = self._writer
        if node.op in SELF_CALLS:
            keys, turns = self._loops[-1]
            args = (*copies.values(node.args), *self._sent(keys), *([self._op("+", turns, 1)] if turns else []))
            outputs = (*copies.declared(node.values), *self._received(keys)) if node.op == "recurse" else ()
            writer.site = node.site
            writer.append(Node(node.op, args, attr=node.attr, outputs=outputs))
        elif node not in self._plan.recorded:
            copies.copy(node)
        elif node.op == "loop":
            self._loop(node, copies)
        else:
            keys, before, arms = self._within(node), self._state, []
            for original in node.blocks:
                self._state = dict(before)
                with writer.inside(Block()) as arm:
                    arm.results = self._block(original, copies.inner(), keys)
                arms.append(arm)
            self._state, writer.site = before, node.site
            returns = any(arm.results is not None for arm in arms)
            outputs = (*copies.declared(node.values), *self._received(keys)) if returns else ()
            writer.branch(copies[node.args[0]], arms, outputs)

    def _push(self, block: Block, copies: Copies) -> None:
        writer, state, op = self._writer, self._state, self._op
        row = op("min", state[block], op("−", self._room[block], 1)) if block in self._guessed else state[block]
        for value in self._plan.kept[block]:
            stack, node = Stack(block, value), copies[value]
            if (height := Height(stack)) in state:
                length = product(writer, node.shape)
                entries = node if node.rank == 1 else writer.add("reshape", (node,), (length,))
                state[stack] = add_at(writer, state[stack], [_window(writer, state[height], length)], entries)
                state[height] = op("+", state[height], length)
            else:
                state[stack] = writer.add("put", (state[stack], row, node), state[stack].shape)
        state[block] = op("+", state[block], 1)


def sound_size(writer: Writer, size: Node) -> Node:
    return entrywise(writer, "select", entrywise(writer, "isSize", size), size, 0)


def _tests(body: Block) -> Iterator[tuple[Node, bool, bool]]:
    """The comparisons that every turn but the last has passed, how each came out, and whether it decided alone."""
    for node in body.nodes:
        onward = [arm for arm in node.blocks if node.op == "branch" and goes_on(arm.nodes)]
        if len(onward) == 1:
            waiting = [(node.args[0], onward[0] is node.blocks[0])]
            for test, holds in waiting:
                if test.op == "¬" or test.op == ("∧" if holds else "∨"):
                    waiting += [(arg, holds != (test.op == "¬")) for arg in test.args]
                elif test.op in ("<", "≤", "=", "≠"):
                    yield test, holds, all(each.op == "¬" for each, _ in waiting if each is not test)
            yield from _tests(onward[0])
