"""Works out, before a loop runs, how many rows each of its stacks should have."""

from __future__ import annotations

from typing import NamedTuple

from hilbert.analysis.loops import Limit, limits
from hilbert.ir.nodes import Block, Node, Shape, is_recursive
from hilbert.ir.primitives.layout import product
from hilbert.passes.derivatives.builder import Copies
from hilbert.passes.derivatives.plan import Plan, goes_on

FIRST_GUESS = 16
# An arm may be taken seldom, so the tables that it keeps get no more entries than this until it has shown the need.
_MOST_ENTRIES_GUESSED = 2**24


class Runs(NamedTuple):
    """Says about how often a block runs, and whether it is sure to be no more than that."""

    times: Node
    is_sure: bool


class TapeRoom:
    def __init__(self, plan: Plan, outside: Copies) -> None:
        self._plan, self._outside, self._builder = plan, outside, outside.builder
        self._op = self._builder.apply
        self.runs: dict[Block, Runs] = {}
        self._loop(plan.root, Runs(self._builder.constant(1), is_sure=True))

    def row(self, value: Node) -> Shape:
        """Gives the shape of one row of a value's stack, whose sizes must be known outside the loop."""
        sizes = ((self._outside[size], size in self._plan.unchecked) for size in value.shape)
        return tuple(self._builder.sound_size(size) if is_unchecked else size for size, is_unchecked in sizes)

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
        found = (self._counted(loop, limit) for limit in limits(loop.blocks[0]) if not is_recursive(loop))
        return next(filter(None, found), Runs(self._builder.constant(FIRST_GUESS), is_sure=False))

    def _counted(self, loop: Node, limit: Limit) -> Runs | None:
        """Gives the number of turns, if the counter is on its way to a bound that is known outside."""
        plan, op, step, shift = self._plan, self._op, limit.step.whole, limit.shift.whole
        start, bound = loop.args[loop.blocks[0].params.index(limit.counter)], limit.bound
        if not step or shift is None or not (limit.is_exact or limit.is_upper == (step > 0)):
            return None
        # A bound that another exit usually forestalls may be huge, unless it is the length of something.
        if not ((limit.is_only_exit or plan.is_length(bound)) and plan.is_outside(bound) and plan.is_outside(start)):
            return None
        left = op("ceil", op("/", op("−", self._outside[bound], op("+", self._outside[start], shift)), step))
        # A counter can step over an exact bound, and a test that must fail for the loop to go on always fails on NaN.
        is_sure = limit.counter in plan.counters and not limit.is_exact and (limit.holds or plan.is_length(bound))
        return Runs(op("+", op("select", op("<", 0, left), left, 0), 2), is_sure)
