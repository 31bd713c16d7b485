"""Resumes a loop over ever longer prefixes from a stored state, so that each row is folded in only once.

In `[product(p[j] for j in range(i)) for i]`, every turn runs the same inner loop, and only stops it at another place.
So the inner loop stores its state after each step, and starts from the last state that serves. It still makes its final
steps itself, which leaves its exit and its checks as they were written.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping, Sequence

from hilbert.analysis.flow import Flow
from hilbert.analysis.loops import counters, filled_tables, range_of
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Block, Looping, Node, blocks_of, walk
from hilbert.ir.primitives.indexing import pick
from hilbert.passes.grouping.prefixes import Prefix, Unsuited
from hilbert.passes.grouping.symmetry import ignores_order
from hilbert.passes.grouping.turns import Edit, LoopCopier, Turn

_LONGEST_BODY, _WIDEST_MARGIN = 200, 8
_COMPARISONS = ("<", "≤", "=", "≠", "isIndex", "approaches")


def resume_folds(turn: Turn) -> None:
    folds = []
    for loop in turn.nodes:
        if loop.op == "loop" and loop not in turn.edits and any(map(turn.varies, turn.inputs[loop])):
            try:
                folds.append(_Fold(turn, loop))
            except Unsuited:
                # A loop that stores states cannot be shared among threads, which this other work may be worth.
                if turn.loop.attr_as(Looping).is_independent:
                    return
    for fold in folds:
        fold.plan()


def _shifts(builder: Builder, nodes: Iterable[Node], base: Node) -> dict[Node, float]:
    """Finds the scalars that are the base plus a whole constant."""
    with builder.inside(Block()):
        builder.bounds.note_size(base)
        sums = (node for node in nodes if node.op in ("+", "−") and not node.rank)
        return {node: gap for node in (base, *sums) if (gap := builder.bounds.difference(node, base)) is not None}


class _Fold:
    """Plans the resuming of an inner loop that depends on the turn only through a length and vectors of that length."""

    def __init__(self, turn: Turn, loop: Node) -> None:
        (body,), nodes = loop.blocks, list(walk(loop.blocks[0].nodes))
        if len(nodes) > _LONGEST_BODY or any(node.op in ("loop", "stated") for node in nodes):
            raise Unsuited
        starts = dict(zip(body.params, loop.args, strict=True))
        rising = [param for param, step in counters(loop).items() if step == 1 and starts[param].op == "constant"]
        self._reads = [node for node in nodes if node.op == "read" and turn.is_ragged(node.args[0])]
        lengths = [node.args[0].shape[0] for node in self._reads] + ([turn.counted.counter] if turn.counted else [])
        if not rising or not lengths:
            raise Unsuited
        self._turn, self._loop, self._counter, self._first = turn, loop, rising[0], starts[rising[0]].number
        # These map the scalars that are the length, or the counter, plus a constant to that constant.
        self._ends = _shifts(turn.builder, turn.inputs[loop], lengths[0])
        self._places = _shifts(turn.builder, nodes, rising[0])
        if any(turn.varies(each) and not each.rank and each not in self._ends for each in turn.inputs[loop]):
            raise Unsuited
        self._prefix = Prefix(turn, lengths[0], [node.args[0] for node in self._reads])
        outputs = list(filter(turn.live().__contains__, loop.values))
        unread = _unread_tables(loop, outputs)
        self._state = [param for param in body.params if param is not self._counter and param not in unread]
        self._steps = [node for node in nodes if not (node.op == "put" and node.args[0] in unread)]
        # The loop does not notice the length until it is this many steps from its end.
        self._margin = 1 + abs(self._first) + max(map(self._reach, self._steps)) + max(map(abs, self._ends.values()))
        if not self._can_resume(starts) or (self._prefix.is_reordered and not self._ignores_order(outputs)):
            raise Unsuited

    def _can_resume(self, starts: Mapping[Node, Node]) -> bool:
        """Says whether the states are the same for every turn, and small enough to store."""
        turn, blocks = self._turn, blocks_of(self._loop.blocks[0])
        results = [result for block in blocks for result in block.results or ()]
        return (
            self._margin <= _WIDEST_MARGIN
            and not any(turn.varies(each) for each in results if each.op != "variable" or each in turn.varying)
            and all(not turn.varies(starts[each]) and turn.can_store(self._prefix.rows, each) for each in self._state)
        )

    def _ignores_order(self, outputs: Sequence[Node]) -> bool:
        longest = 2 * math.ceil(self._margin) + len(self._state) + 2
        is_uniform = all(map(self._is_uniform, self._steps))
        return is_uniform and ignores_order(self._loop, outputs, self._ends, self._reads, longest)

    def _reach(self, node: Node) -> float:
        """Gives how far from the counter, or from 0, lies the place that a node reads or compares with the length."""
        args = node.args[:1] if node.op == "check" else node.args
        varying = [arg for arg in args if self._turn.varies(arg) and not (node.op == "again" and arg.rank)]
        if not varying:
            return 0
        if node in self._reads and varying == [args[0]] and not self._turn.is_ragged(node):
            place = args[1]
        elif node.op in _COMPARISONS and len(varying) == 1 and varying[0] in self._ends:
            place = args[-1] if args[0] is varying[0] else args[0]
        else:
            raise Unsuited
        return self._distance(place)

    def _is_uniform(self, node: Node) -> bool:
        """Says whether the node uses the counter only to count, to read a row, or to tell if it is near an end."""
        if node.op == "check" or node in self._places:
            return True
        if node.op in _COMPARISONS and any(arg in self._places for arg in node.args):
            sides = (node.args[0], node.args[-1])
            return sum(self._distance(side) for side in sides if side not in self._ends) < self._margin
        used = [*node.args[2 * (node in self._reads) :], *(each for arm in node.blocks for each in arm.results or ())]
        if node.op == "again":
            del used[self._loop.blocks[0].params.index(self._counter)]
        return self._places.keys().isdisjoint(used)

    def _distance(self, place: Node) -> float:
        return abs(place.number if place.op == "constant" else self._places.get(place, math.inf))

    def plan(self) -> None:
        turn, room = self._turn, self._prefix.room()
        # The counter's table says how many states of each group are stored.
        turn.tables |= {param: (room, *param.shape) for param in (self._counter, *self._state)}
        scalars = [value for value in turn.needs[self._loop] if not turn.is_ragged(value)]
        turn.edits[self._loop] = Edit(self._resumed, [*scalars, *self._prefix.plan()])

    def _resumed(self, outer: LoopCopier) -> None:
        builder, op, loop = outer.builder, outer.builder.apply, self._loop
        wholes, place = self._prefix.shared(outer)
        group, last = place(builder.constant(0)), op("−", outer[self._prefix.length], self._margin)
        known = pick(builder, outer.state[self._counter], group, 0.0)
        skipped = op("max", op("floor", op("min", known, last)), 0)
        starts = dict(zip(loop.blocks[0].params, outer.values(loop.args), strict=True))
        starts[self._counter] = op("+", self._first, skipped)
        for param in self._state:
            starts[param] = op("select", skipped, pick(builder, outer.state[param], place(skipped), 0.0), starts[param])

        def read(node: Node, copier: LoopCopier) -> None:
            k, *rest = copier.values(node.args[1:])
            copier[node] = builder.add("read", (wholes[node.args[0]], place(k), *rest), copier.values(node.shape))

        def store(inner: LoopCopier) -> None:
            """Stores the state. One that is stored already, or too near the end to serve, goes in a spare row."""
            done, spare = op("−", inner[self._counter], self._first), op("−", self._prefix.room(), 1)
            is_new = op("∧", op("<", known, done), op("≤", done, last))
            for param in (self._counter, *self._state):
                table = inner.state[param]
                at, row = (group, done) if param is self._counter else (place(done), inner[param])
                inner.state[param] = builder.put(table, op("select", is_new, at, spare), row)

        edits = {node: Edit(functools.partial(read, node)) for node in self._reads}
        # Each turn begins with a node that stands for the storing.
        (body,), first = loop.blocks, Node("check", site=loop.site, outputs=())
        storing = dataclasses.replace(loop, blocks=(Block(body.params, [first, *body.nodes], body.results),))
        tables = {key: outer.state[key] for key in (self._counter, *self._state)}
        inner = LoopCopier(builder, edits | {first: Edit(store)}, tables, outer)
        builder.append(inner.edited(storing, list(starts.values()), outer.declared(loop.values)))
        outer.state |= inner.state


def _unread_tables(loop: Node, outputs: Sequence[Node]) -> list[Node]:
    """Lists the tables that a loop fills but that reach no needed output, and so are no part of its state."""
    counted = range_of(loop)
    used = Flow([loop]).before(outputs)
    return [table for table in filled_tables(loop, counted) if table not in used] if counted else []
