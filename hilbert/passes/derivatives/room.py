"""Works out, before a loop runs, how many rows each of its stacks should have."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from hilbert.analysis.counting import offset, step_of
from hilbert.ir.nodes import Block, Node, Shape, is_recursive, walk
from hilbert.ir.primitives import entrywise
from hilbert.ir.primitives.layout import product
from hilbert.passes.derivatives.builder import Copies, DerivativeBuilder
from hilbert.passes.derivatives.plan import Plan, goes_on

FIRST_GUESS = 16
# An arm may be taken seldom, so the tables that it keeps get no more entries than this until it has shown the need.
_MOST_ENTRIES_GUESSED = 2**24


class Runs(NamedTuple):
    """About how often a block runs, and whether it is sure to be no more than that."""

    times: Node
    is_sure: bool


class _Test(NamedTuple):
    """A comparison that every turn but the last has passed."""

    node: Node
    holds: bool
    # Whether nothing else has a say in its branch.
    is_alone: bool


def sound_size(builder: DerivativeBuilder, size: Node) -> Node:
    return entrywise(builder, "select", entrywise(builder, "isSize", size), size, 0)


class TapeRoom:
    def __init__(self, plan: Plan, outside: Copies) -> None:
        self._plan, self._outside, self._builder = plan, outside, outside.builder
        self._op = functools.partial(entrywise, self._builder)
        self.runs: dict[Block, Runs] = {}
        self._loop(plan.root, Runs(self._builder.constant(1), is_sure=True))

    def row(self, value: Node) -> Shape:
        """The shape of a value whose sizes are known outside the loop."""
        sizes = ((self._outside[self._plan.resolved(size)], size in self._plan.unchecked) for size in value.shape)
        return tuple(sound_size(self._builder, size) if is_unchecked else size for size, is_unchecked in sizes)

    def _loop(self, loop: Node, runs: Runs) -> None:
        turns = self._turns(loop)
        self._block(loop.blocks[0], Runs(self._op("·", runs.times, turns.times), runs.is_sure and turns.is_sure), runs)

    def _block(self, block: Block, runs: Runs, exits: Runs) -> None:
        self.runs[block] = runs
        for node in filter(self._plan.recorded.__contains__, block.nodes):
            if node.op == "loop":
                self._loop(node, runs)
            elif sum(goes_on(arm.nodes) for arm in node.blocks) == 1:
                for arm in node.blocks:
                    self._block(arm, runs if goes_on(arm.nodes) else exits, exits)
            else:
                for arm in node.blocks:
                    self._block(arm, runs, exits)
                    self._limit_tables(arm)

    def _limit_tables(self, arm: Block) -> None:
        plan, op = self._plan, self._op
        for table in plan.kept[arm]:
            if table in plan.tables and all(map(plan.is_outside, table.shape)):
                most = op("ceil", op("/", _MOST_ENTRIES_GUESSED, op("max", product(self._builder, self.row(table)), 1)))
                self.runs[arm] = Runs(op("min", self.runs[arm].times, most), is_sure=False)

    def _turns(self, loop: Node) -> Runs:
        (body,) = loop.blocks
        branches = (node for node in walk(body.nodes, into_loops=False) if node.op == "branch")
        has_one_exit = sum(sum(goes_on(arm.nodes) for arm in node.blocks) == 1 for node in branches) == 1
        tests = () if is_recursive(loop) else _tests(body)
        found = (self._counted(loop, *each, has_one_exit) for each in itertools.product(tests, body.params, (0, 1)))
        return next(filter(None, found), Runs(self._builder.constant(FIRST_GUESS), is_sure=False))

    def _counted(self, loop: Node, test: _Test, counter: Node, side: int, has_one_exit: bool) -> Runs | None:
        """The turns, if this side of the test is a counter on its way to a limit."""
        plan, op = self._plan, self._op
        shift, limit = offset(test.node.args[side], counter), plan.resolved(test.node.args[1 - side])
        if shift is None or not (step := step_of(loop, counter)):
            return None
        start, is_exact = plan.resolved(loop.args[loop.blocks[0].params.index(counter)]), test.node.op in ("=", "≠")
        approaches = test.holds == (test.node.op == "≠" if is_exact else (step > 0) == (side == 0))
        # A limit that another exit usually forestalls may be huge, unless it is the length of something.
        is_expected = (has_one_exit and test.is_alone) or plan.is_length(limit)
        if not (approaches and is_expected and plan.is_outside(limit) and plan.is_outside(start)):
            return None
        left = op("ceil", op("/", op("−", self._outside[limit], op("+", self._outside[start], shift)), step))
        # A counter can step over an exact limit, and a test that must fail for the loop to go on always fails on NaN.
        is_sure = counter in plan.counters and not is_exact and (test.holds or plan.is_length(limit))
        return Runs(op("+", op("select", op("<", 0, left), left, 0), 2), is_sure)


def _tests(body: Block) -> Iterator[_Test]:
    for node in body.nodes:
        onward = [arm for arm in node.blocks if node.op == "branch" and goes_on(arm.nodes)]
        if len(onward) == 1:
            yield from _parts(_Test(node.args[0], onward[0] is node.blocks[0], is_alone=True))
            yield from _tests(onward[0])


def _parts(test: _Test) -> Iterator[_Test]:
    if test.node.op == "¬":
        yield from _parts(_Test(test.node.args[0], not test.holds, test.is_alone))
    elif test.node.op == ("∧" if test.holds else "∨"):
        for arg in test.node.args:
            yield from _parts(_Test(arg, test.holds, is_alone=False))
    elif test.node.op in ("<", "≤", "=", "≠"):
        yield test
