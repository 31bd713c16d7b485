"""Differentiates a recorded loop in reverse mode, by a loop that takes the turns off the tape from the last."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from hilbert.analysis.flow import entries
from hilbert.ir.nodes import SELF_CALLS, Block, Looping, Node, is_recursive, walk
from hilbert.ir.primitives.layout import filled
from hilbert.passes.derivatives import steps
from hilbert.passes.derivatives.builder import Copies
from hilbert.passes.derivatives.changes import Crossing, everywhere
from hilbert.passes.derivatives.plan import goes_on, inputs
from hilbert.passes.derivatives.rewinding import UndoLog
from hilbert.passes.derivatives.tape import Stack, Tape, Top

if TYPE_CHECKING:
    from hilbert.passes.derivatives.reverse import ReverseSweep


# This goes back through a self-call. The last turn makes none, and is undone by itself, so the others need no test.
_UndoCall: TypeAlias = Callable[[Node, Copies], None] | None


class Unwinding:
    def __init__(self, sweep: ReverseSweep, tape: Tape) -> None:
        self._sweep, self._builder, self._tape, self._plan = sweep, sweep.builder, tape, tape.plan

    def run(self, outside: Copies) -> None:
        tape, root, copies = self._tape, self._plan.root, outside.inner()
        self._sweep.changes |= {key: everywhere(self._builder, top) for key, top in tape.tops(root).items()}
        copies.update(root.values, tape.outputs)
        if turns := self._plan.turns.get(root):
            copies[turns] = tape.state[turns]
        self._loop(root, copies)
        self._sweep.taken(tape.tops(root))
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
        was_reached = self._builder.apply("<", 0, self._tape.state[Top(block)])
        self._sweep.either(was_reached, (block, Block()), lambda arm: self._invariants(arm, copies), self._size(copies))

    def _crossing(self, loop: Node, own: Sequence[Node], copies: Copies) -> Crossing:
        """The way back also carries the tops, and the total cotangents of what is hoisted or from outside the loop."""
        (body,), sweep = loop.blocks, self._sweep
        within = list(walk(body.nodes))
        shortcuts = list(map(steps.direct, (node for node in within if not node.blocks)))
        used = inputs(Node("loop", blocks=(Block(body.params, [*body.nodes, *shortcuts], body.results),), outputs=()))
        used += [value for node in within for value in node.values if value in self._plan.hoisted]
        carried = [*self._tape.tops(loop), *own, *(key for key in dict.fromkeys(used) if key in sweep.active)]
        masks = sweep.masks.setdefault(loop, {})
        return Crossing(self._builder, carried, masks, self._size(copies), loop.values + body.params)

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
        builder, sweep, (body,), turns = self._builder, self._sweep, loop.blocks, copies[self._plan.turns[loop]]
        logs = {param: log for param, log in self._plan.logs.items() if param in body.params}
        tables = {log.last: everywhere(builder, copies[log.last]) for log in logs.values()}
        sweep.seed(body.results or (), sweep.taken(loop.values))
        (last := self._entered(loop, copies, turns)).update(logs, copies.values(tables))
        self._block(body, last, None)
        crossing, before, sweep.changes = self._crossing(loop, [*params, *tables], copies), sweep.changes | tables, {}

        def turn(done: Node, _: Sequence[Node]) -> Sequence[Node]:
            later = sweep.taken(params)
            inner = self._entered(loop, copies, builder.apply("−", builder.apply("−", turns, 1), done))
            for param, log in logs.items():
                self._rewind(param, log, inner)
            self._block(body, inner, lambda call, _: sweep.seed(_passed(loop, call, params), later))
            assert sweep.changes.keys() <= set(crossing.values), "a cotangent would be lost"
            return crossing.packed(sweep.changes, self._size(inner))

        crossing.admit(before)
        backward = crossing.settled(lambda: builder.counting(turns, lambda: crossing.declared(sweep.changes), turn))
        starts = (builder.constant(0), *crossing.packed(before, self._size(last)))
        builder.site, sweep.changes = loop.site, before
        builder.loop(Looping(loop.attr_as(Looping).name), backward, starts, crossing.declared(before))
        sweep.taken(tables)

    def _rewind(self, param: Node, log: UndoLog, copies: Copies) -> None:
        """Rewinds a table by one turn. It reads the undo log first, and leaves the tops of the tape where they are."""
        builder, tops, later = self._builder, dict(self._sweep.changes), self._sweep.changes[log.last].node
        self._tape.lower(builder, Top(log.block), 1, tops)

        def popped(value: Node) -> Node:
            if self._plan.is_outside(value):
                return self._size(copies)(value)
            return self._tape.pop(builder, Stack(log.block, value), tuple(map(popped, value.shape)), tops)

        self._sweep.changes[log.last] = everywhere(builder, earlier := log.rewound(builder, later, popped))
        copies[log.version] = earlier if log.version is param else later

    def _recursion(self, loop: Node, params: Sequence[Node], copies: Copies) -> None:
        """Builds another recursion, from the cotangents of the results to those of the arguments."""
        builder, sweep, (body,), before = self._builder, self._sweep, loop.blocks, self._sweep.changes
        results = [value for value in loop.values if value in sweep.active]
        # The totals go both ways, and one set of masks serves both.
        down, up, both = (self._crossing(loop, own, copies) for own in (results, params, [*results, *params]))

        def undo_call(call: Node, inner: Copies) -> None:
            its, own = dict(zip(loop.values, call.values, strict=True)), sweep.taken(params)
            sweep.seed(results, sweep.taken(its[value] for value in results))
            args = down.packed(sweep.changes, lambda size: self._size(inner)(its.get(size, size)))
            builder.append(Node("recurse", args, attr=call.attr, outputs=up.declared(sweep.changes)))
            sweep.taken(results)
            theirs = sweep.taken(params)
            sweep.seed(params, own)
            sweep.seed(_passed(loop, call, params), theirs)

        def attempt() -> Block:
            sweep.changes = {}
            with builder.inside(Block()) as backward:
                backward.params = down.declared(sweep.changes)
                sweep.seed(body.results or (), sweep.taken(loop.values))
                self._block(body, inner := copies.inner(), undo_call)
                assert sweep.changes.keys() <= set(up.values), "a cotangent would be lost"
                backward.results = up.packed(sweep.changes, self._size(inner))
            return backward

        down.admit(before)
        backward = both.settled(attempt)
        starts, builder.site, sweep.changes = down.packed(before, self._size(copies)), loop.site, before
        builder.loop(Looping(loop.attr_as(Looping).name), backward, starts, up.declared(before))
        sweep.taken(results)

    def _block(self, block: Block, copies: Copies, undo_call: _UndoCall) -> None:
        self._restore(block, copies)
        for node in self._sweep.backward(block.nodes):
            if undo_call and node.op in SELF_CALLS:
                undo_call(node, copies)
            elif node in self._plan.recorded and node.op == "loop":
                self._loop(node, copies)
            elif node in self._plan.recorded:
                self._branch(node, copies, undo_call)
            elif self._plan.hoisted.isdisjoint(node.values):
                self._sweep.undo([node], copies)

    def _branch(self, node: Node, copies: Copies, undo_call: _UndoCall) -> None:
        sweep, seeds, arms = self._sweep, self._sweep.taken(node.values), node.blocks
        if goes_on([node]):
            arms = tuple(arm for arm in arms if (goes_on(arm.nodes) if undo_call else arm.results is not None))

        def undo(arm: Block) -> None:
            sweep.seed(arm.results or (), seeds if arm.results else ())
            self._block(arm, copies.inner(), undo_call)

        if len(arms) == 1:
            undo(*arms)
        else:
            sweep.either(copies[node.args[0]], arms, undo, self._size(copies))

    def _restore(self, block: Block, copies: Copies) -> None:
        """Restores the block's values as they were in its last run that has not been undone."""
        builder, sweep, plan, kept = self._builder, self._sweep, self._plan, self._plan.kept[block]
        self._tape.lower(builder, Top(block), 1, sweep.changes)
        own = {value for node in block.nodes for value in node.values}

        def restore(values: Iterable[Node]) -> None:
            for value in values:
                if value in kept:
                    shape = copies.values(value.shape)
                    copies[value] = self._tape.pop(builder, Stack(block, value), shape, sweep.changes)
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
