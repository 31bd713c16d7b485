"""Differentiates a recorded loop in reverse mode, by a loop that takes the turns off the tape from the last."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hilbert.analysis.flow import entries
from hilbert.ir.nodes import SELF_CALLS, Block, Looping, Node, is_recursive, walk
from hilbert.ir.primitives.layout import filled
from hilbert.passes.derivatives import steps
from hilbert.passes.derivatives.builder import Copies
from hilbert.passes.derivatives.changes import Crossing
from hilbert.passes.derivatives.plan import goes_on, inputs
from hilbert.passes.derivatives.rewinding import UndoLog
from hilbert.passes.derivatives.tape import Stack, Tape

if TYPE_CHECKING:
    from hilbert.passes.derivatives.reverse import ReverseSweep


class _Turn(NamedTuple):
    """Says which turn is being undone. The last is undone by itself, so the others need not test which they are."""

    is_last: bool
    undo_call: Callable[[Node, Copies], None] = lambda call, copies: None


class Unwinding:
    def __init__(self, sweep: ReverseSweep, tape: Tape) -> None:
        self._sweep, self._builder, self._tape, self._plan = sweep, sweep.builder, tape, tape.plan

    def run(self, outside: Copies) -> None:
        tape, root, copies = self._tape, self._plan.root, outside.inner()
        self._sweep.tops = self._sweep.tops | {key: tape.state[key] for key in tape.tops(root)}
        copies.update(root.values, tape.outputs)
        if tape.turns is not None:
            copies[self._plan.turns[root]] = tape.turns
        self._loop(root, copies)
        self._invariants(root.blocks[0], copies)

    def _size(self, copies: Copies) -> Callable[[Node], Node]:
        return lambda size: self._builder.sound_size(copies[size]) if size in self._plan.unchecked else copies[size]

    def _invariants(self, block: Block, outer: Copies) -> None:
        """Goes back through invariant work once, from the total of its cotangents, if it was ever reached."""
        sweep, plan, copies = self._sweep, self._plan, outer.inner()
        sweep.replay((node for node in block.nodes if node in plan.invariant), copies)
        for node in reversed(block.nodes):
            if node in plan.invariant:
                sweep.undo([node], copies)
            for inner in node.blocks if node in plan.recorded else ():
                if any(value in sweep.changes for each in walk(inner.nodes) for value in each.values):
                    self._invariants_if_reached(inner, copies)

    def _invariants_if_reached(self, block: Block, copies: Copies) -> None:
        was_reached = self._builder.apply("<", 0, self._tape.state[block])
        self._sweep.either(was_reached, (block, Block()), lambda arm: self._invariants(arm, copies), self._size(copies))

    def _totals(self, loop: Node) -> list[Node]:
        """Gives the values to whose cotangents a loop adds: those from outside it, and its hoisted ones."""
        (body,), sweep = loop.blocks, self._sweep
        within = list(walk(body.nodes))
        shortcuts = list(map(steps.direct, (node for node in within if not node.blocks)))
        used = inputs(Node("loop", blocks=(Block(body.params, [*body.nodes, *shortcuts], body.results),), outputs=()))
        used += [value for node in within for value in node.values if value in self._plan.hoisted]
        return [key for key in dict.fromkeys(used) if key in sweep.active]

    def _loop(self, loop: Node, copies: Copies) -> None:
        (body,), sweep = loop.blocks, self._sweep
        params = [param for param in body.params if param in sweep.active]
        (self._recursion if is_recursive(loop) else self._turns)(loop, params, copies)
        sweep.seed(_passed(loop, loop, params), sweep.taken(params))

    def _entered(self, loop: Node, copies: Copies, turn: Node) -> Copies:
        """Extends the copies with the loop's counters on a turn, which need no tape."""
        inner, op = copies.inner(), self._builder.apply
        for start, param in entries(loop):
            if step := self._plan.counters.get(param):
                moved = turn if abs(step) == 1 else op("·", turn, abs(step))
                is_plain = start.equals(0) and step > 0
                inner[param] = moved if is_plain else op("+" if step > 0 else "−", copies[start], moved)
        return inner

    def _turns(self, loop: Node, params: Sequence[Node], copies: Copies) -> None:
        builder, sweep, (body,), tops = self._builder, self._sweep, loop.blocks, self._tape.tops(loop)
        turns, carried = copies[self._plan.turns[loop]], [*params, *self._totals(loop)]
        sweep.seed(body.results or (), sweep.taken(loop.values))
        last = self._entered(loop, copies, turns)
        logs = {param: log for param, log in self._plan.logs.items() if param in body.params}
        last.update(logs, finals := copies.values(log.last for log in logs.values()))
        self._block(body, last, _Turn(is_last=True))
        crossing = Crossing(builder, carried, self._size(copies), body.params, sweep.masks.setdefault(loop, {}))
        changes, before = sweep.changes, sweep.tops

        # The rewound tables travel last, after their lengths where those change.
        resized = [param.shape[0] in body.params for param in logs]

        def with_lengths(tables: Sequence[Node]) -> tuple[Node, ...]:
            return (*(table.shape[0] for table in itertools.compress(tables, resized)), *tables)

        def declare() -> tuple[Node, ...]:
            shapes = [
                (builder.variable(), *t.shape[1:]) if k else t.shape for t, k in zip(finals, resized, strict=True)
            ]
            tables = with_lengths(list(map(builder.variable, shapes)))
            return (*(builder.variable() for _ in tops), *crossing.declared(), *tables)

        def receive(state: Sequence[Node]) -> None:
            sweep.tops = before | dict(zip(tops, state, strict=False))
            sweep.changes = crossing.unpacked(state[len(tops) :])

        def turn(done: Node, state: Sequence[Node]) -> Sequence[Node]:
            receive(state)
            later = sweep.taken(params)
            inner = self._entered(loop, copies, builder.apply("−", builder.apply("−", turns, 1), done))
            earlier = list[Node]()
            for (param, log), table in zip(logs.items(), state[len(state) - len(logs) :], strict=True):
                earlier.append(self._rewound(log, table, inner))
                inner[log.version] = earlier[-1] if log.version is param else table
            self._block(body, inner, _Turn(False, lambda call, _: sweep.seed(_passed(loop, call, params), later)))
            assert sweep.changes.keys() <= set(carried), "a cotangent would be lost"
            totals = crossing.packed(sweep.changes, self._size(inner))
            return (*(sweep.tops[key] for key in tops), *totals, *with_lengths(earlier))

        crossing.admit(changes)
        backward = crossing.settled(lambda: builder.counting(turns, declare, turn))
        starts = (builder.constant(0), *(before[key] for key in tops), *crossing.packed(changes, self._size(last)))
        builder.site = loop.site
        builder.loop(Looping(loop.attr_as(Looping).name), backward, starts + with_lengths(finals), state := declare())
        receive(state)
        sweep.changes = changes | sweep.changes

    def _rewound(self, log: UndoLog, table: Node, copies: Copies) -> Node:
        """Rewinds a table by one turn. It reads the undo log first, and leaves the tops of the tape where they are."""
        builder, tops = self._builder, dict(self._sweep.tops)
        tops[log.block] = builder.apply("−", tops[log.block], 1)

        def popped(value: Node) -> Node:
            if self._plan.is_outside(value):
                return self._size(copies)(value)
            return self._tape.pop(builder, Stack(log.block, value), tuple(map(popped, value.shape)), tops)

        return log.rewound(builder, table, popped)

    def _recursion(self, loop: Node, params: Sequence[Node], copies: Copies) -> None:
        """Builds another recursion, from the cotangents of the results to those of the arguments."""
        builder, sweep, (body,), tops = self._builder, self._sweep, loop.blocks, self._tape.tops(loop)
        results, totals = [value for value in loop.values if value in sweep.active], self._totals(loop)
        # The totals go both ways, and one set of masks serves both.
        masks, sizes = sweep.masks.setdefault(loop, {}), [*loop.values, *body.params]
        down, up = (Crossing(builder, [*each, *totals], self._size(copies), sizes, masks) for each in (results, params))
        changes, before, returned = sweep.changes, sweep.tops, dict(zip(loop.values, body.results or (), strict=True))

        def sent(crossing: Crossing, size: Callable[[Node], Node]) -> tuple[Node, ...]:
            state = (*(sweep.tops[key] for key in tops), *crossing.packed(sweep.changes, size))
            sweep.taken(results)
            return state

        def received(crossing: Crossing) -> tuple[Node, ...]:
            counts, variables = tuple(builder.variable() for _ in tops), crossing.declared()
            sweep.tops = sweep.tops | dict(zip(tops, counts, strict=True))
            sweep.changes |= crossing.unpacked(variables)
            return counts + variables

        def undo_call(call: Node, inner: Copies) -> None:
            its, own = dict(zip(loop.values, call.values, strict=True)), sweep.taken(params)
            sweep.seed(results, sweep.taken(its[value] for value in results))
            args = sent(down, lambda size: self._size(inner)(its.get(size, size)))
            builder.append(Node("recurse", args, attr=call.attr, outputs=received(up)))
            theirs = sweep.taken(params)
            sweep.seed(params, own)
            sweep.seed(_passed(loop, call, params), theirs)

        def attempt() -> Block:
            sweep.changes, sweep.tops = {}, before
            with builder.inside(Block()) as backward:
                backward.params = received(down)
                sweep.seed((returned[value] for value in results), sweep.taken(results))
                self._block(body, inner := copies.inner(), _Turn(False, undo_call))
                assert sweep.changes.keys() <= {*params, *totals}, "a cotangent would be lost"
                backward.results = sent(up, self._size(inner))
            return backward

        down.admit(changes)
        backward = down.settled(attempt)
        sweep.changes, sweep.tops = changes, before
        starts = sent(down, self._size(copies))
        builder.site = loop.site
        builder.loop(Looping(loop.attr_as(Looping).name), backward, starts, received(up))

    def _block(self, block: Block, copies: Copies, turn: _Turn) -> None:
        self._restore(block, copies)
        for node in self._sweep.backward(block.nodes):
            if node.op in SELF_CALLS:
                turn.undo_call(node, copies)
            elif node in self._plan.recorded and node.op == "loop":
                self._loop(node, copies)
            elif node in self._plan.recorded:
                self._branch(node, copies, turn)
            elif self._plan.hoisted.isdisjoint(node.values):
                self._sweep.undo([node], copies)

    def _branch(self, node: Node, copies: Copies, turn: _Turn) -> None:
        sweep, seeds, arms = self._sweep, self._sweep.taken(node.values), node.blocks
        if goes_on([node]):
            arms = tuple(arm for arm in arms if (arm.results is not None if turn.is_last else goes_on(arm.nodes)))

        def undo(arm: Block) -> None:
            sweep.seed(arm.results or (), seeds if arm.results else ())
            self._block(arm, copies.inner(), turn)

        if len(arms) == 1:
            undo(*arms)
        else:
            sweep.either(copies[node.args[0]], arms, undo, self._size(copies), self._tape.tops(node))

    def _restore(self, block: Block, copies: Copies) -> None:
        """Restores the block's values as they were in its last run that has not been undone."""
        builder, sweep, plan, kept = self._builder, self._sweep, self._plan, self._plan.kept[block]
        sweep.tops = sweep.tops | {block: builder.apply("−", sweep.tops[block], 1)}
        own = {value for node in block.nodes for value in node.values}

        def restore(values: Iterable[Node]) -> None:
            for value in values:
                if value in kept:
                    copies[value] = self._tape.pop(builder, Stack(block, value), copies.values(value.shape), sweep.tops)
                elif value in plan.stored and value.op != "spread":
                    # Only its shape is ever asked for.
                    copies[value] = filled(builder, 0, copies.values(value.shape))

        restore(value for value in kept if not value.rank)
        restore(value for value in dict.fromkeys([*block.params, *kept]) if value.rank and value not in own)
        for node in block.nodes:
            if goes_on([node]):
                break
            is_lost = all(value in kept or value in plan.stored for value in node.values)
            if node.op == "loop" and plan.stored.isdisjoint(node.values):
                sweep.replay([node], again := copies.inner())
                copies.update(tensors := [value for value in node.values if value not in kept], again.values(tensors))
                restore(value for value in node.values if value.rank)
            elif node in plan.rewound:
                continue
            elif not is_lost:
                sweep.replay([node], copies)
            else:
                restore(value for value in node.values if value.rank)


def _passed(loop: Node, call: Node, params: Iterable[Node]) -> list[Node]:
    """Gives what a call of the loop passes for these parameters."""
    given = dict(zip(loop.blocks[0].params, call.args, strict=True))
    return [given[param] for param in params]
