"""Implements reverse mode, which goes back over the program and adds up each value's cotangent."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from hilbert.analysis.flow import delayed
from hilbert.ir.nodes import Block, Node
from hilbert.ir.primitives.layout import filled
from hilbert.ir.primitives.rules import Differential, Step
from hilbert.passes.derivatives import steps
from hilbert.passes.derivatives.activity import Activity, differentials
from hilbert.passes.derivatives.builder import Copies
from hilbert.passes.derivatives.changes import Change, Crossing, Mask, added, plain
from hilbert.passes.derivatives.plan import Plan, inputs
from hilbert.passes.derivatives.tape import Tape, record
from hilbert.passes.derivatives.unwinding import Unwinding


class Pullback:
    """Maps cotangents of the results to those of the sources, over nodes that have been run."""

    def __init__(
        self, copies: Copies, nodes: Sequence[Node], sources: Sequence[Node], results: Sequence[Node], is_open: bool
    ) -> None:
        """If the nodes' blocks are still open, their loops record in place. Otherwise they run again, to record."""
        self._copies, self._sources, self._results, builder = copies, sources, results, copies.builder
        self._nodes = [node for node in nodes if node not in sources]
        self._active, self._tapes = Activity(nodes).active(sources, results), dict[Node, Tape]()
        for node in self._nodes:
            if node.op == "loop" and not self._active.isdisjoint(node.values):
                plan = Plan(builder, node, self._active)
                if is_open:
                    with builder.replacing(node):
                        self._tapes[node] = record(plan, copies, node.values)
                else:
                    self._tapes[node] = record(plan, copies, copies.inner().declared(node.values))

    def __call__(self, seeds: Sequence[Change | None]) -> list[Change | None]:
        sweep = ReverseSweep(self._copies, self._active, self._tapes)
        sweep.seed(self._results, seeds)
        sweep.undo(self._nodes, self._copies)
        return [sweep.changes.get(source) for source in self._sources]


class ReverseSweep:
    """Runs the backward pass. Wherever `copies` is passed, it holds the values as they were on the way forward."""

    def __init__(self, copies: Copies, active: set[Node], tapes: dict[Node, Tape]) -> None:
        self.builder, self.active, self._tapes = copies.builder, active, dict(tapes)
        # Beside the cotangents, this holds all else that the way back updates: the tapes' tops, and rewound tables.
        self.changes: dict[Node, Change] = {}
        # These are the masks that each loop has been found to need.
        self.masks: dict[Node, dict[Node, Mask]] = {}
        # These come from the plans of the tapes that have been reached.
        self._first_writes: set[Node] = set()

    def seed(self, values: Iterable[Node], changes: Iterable[Change | None]) -> None:
        for value, change in zip(values, changes, strict=True):
            if change is not None and value in self.active:
                self.changes[value] = added(self.builder, self.changes.get(value), change)

    def taken(self, values: Iterable[Node]) -> list[Change | None]:
        return [self.changes.pop(value, None) for value in values]

    def backward(self, nodes: Sequence[Node]) -> Iterator[Node]:
        """Goes from the last node to the first, but takes an update of a table or a queue as soon as it can.

        Reads of the old version then add to a cotangent that exists, and need not make one.
        """
        updates = {node for node in nodes if steps.direct(node).op in ("put", "window", "concatenate")}
        for node in delayed(nodes, updates.__contains__, lambda node: inputs(node) if node.blocks else node.args)[::-1]:
            self.builder.site = node.site
            yield node

    def undo(self, nodes: Sequence[Node], copies: Copies) -> None:
        for node in self.backward(nodes):
            if self.changes.keys().isdisjoint(node.values):
                continue
            if node.op == "loop":
                tape = self._tapes[node]
                self._first_writes |= tape.plan.first_writes
                Unwinding(self, tape).run(copies)
            elif node.op == "branch":
                self._branch(node, copies)
            elif node.op == "stated":
                self._stated(node, copies)
            else:
                self._primitive(node, copies)

    def replay(self, nodes: Iterable[Node], copies: Copies) -> None:
        builder = self.builder
        for node in nodes:
            if node.op == "differential":
                copies[node] = builder.fresh(filled(builder, 0, copies.values(node.shape)))
            elif node.op == "loop" and not self.active.isdisjoint(node.values):
                plan = Plan(builder, node, self.active)
                self._tapes[node] = record(plan, copies, copies.declared(node.values))
            else:
                copies.copy(node)

    def either(
        self, condition: Node, blocks: Sequence[Block], undo: Callable[[Block], None], size: Callable[[Node], Node]
    ) -> None:
        """Builds a branch whose arms add to the cotangents so far. Those pass through it, to be added to in place."""
        builder, before, arms = self.builder, self.changes, {}
        for block in blocks:
            self.changes = dict(before)
            with builder.inside(Block()) as arm:
                undo(block)
            arms[arm] = self.changes
        altered = {key: None for its in arms.values() for key in its if its[key] is not before.get(key)}
        crossing = Crossing(builder, list(altered), {}, size)
        for its in arms.values():
            crossing.admit(its)
        for arm, its in arms.items():
            with builder.inside(arm):
                arm.results = crossing.packed(its, size)
        self.changes = {key: change for key, change in before.items() if all(key in its for its in arms.values())}
        builder.branch(condition, list(arms), crossing.declared(self.changes))

    def _branch(self, node: Node, copies: Copies) -> None:
        """Goes back through a branch outside any recorded loop, by running the arm that was taken again."""
        seeds = self.taken(node.values)

        def undo(arm: Block) -> None:
            self.replay(arm.nodes, inner := copies.inner())
            self.seed(arm.results or (), seeds)
            self.undo(arm.nodes, inner)

        self.either(copies[node.args[0]], node.blocks, undo, copies.__getitem__)

    def _primitive(self, original: Node, copies: Copies) -> None:
        builder, change = self.builder, self.changes.pop(original)
        node = steps.direct(original)
        positions = [k for k in steps.carriers(node) if node.args[k] in self.active]
        step, rule = Step(builder, copies.values(node.args), copies[original], node), steps.rule_of(node, positions)
        assert rule is not None
        if isinstance(rule, Differential):
            nodes, placeholders, result = steps.expanded(builder, step, rule, positions)
            pullback = Pullback(Copies(builder), nodes, list(placeholders.values()), [result], is_open=True)
            self.seed((node.args[k] for k in placeholders), pullback([change]))
            return
        # A row is read from the cotangent of a `put` before that is written to.
        for position in reversed(positions):
            key = node.args[position]
            if position == 0 and node in self._first_writes:
                self.seed([key], [change])
            else:
                self.changes[key] = plain(builder, steps.backward(step, rule, position, change, self.changes.get(key)))

    def _stated(self, node: Node, copies: Copies) -> None:
        (rule,), inner = node.blocks, copies.inner()
        inner.update(rule.params, copies.values(node.values))
        self.replay(rule.nodes, inner)
        wanted = [pair for pair in zip(rule.results or (), self.taken(node.values), strict=True) if pair[1]]
        sources = [each for each in differentials(rule) if each.args[0] in self.active]
        pullback = Pullback(inner, rule.nodes, sources, [result for result, _ in wanted], is_open=False)
        self.seed((each.args[0] for each in sources), pullback([seed for _, seed in wanted]))
        self.undo(rule.nodes, inner)
