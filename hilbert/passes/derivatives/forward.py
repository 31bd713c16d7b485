"""Implements forward mode, which copies the program with a tangent beside each value that varies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hilbert.analysis.flow import sources
from hilbert.errors import IndeterminateError, ShortcutError
from hilbert.ir.nodes import SELF_CALLS, Block, Diagnostic, Looping, Needs, Node, is_recursive, needs, walk
from hilbert.ir.primitives.layout import filled
from hilbert.ir.primitives.rules import Differential, Step
from hilbert.passes.derivatives import steps
from hilbert.passes.derivatives.activity import Activity, differentials
from hilbert.passes.derivatives.builder import Copies, DerivativeBuilder
from hilbert.passes.derivatives.changes import Change, Crossing, Mask, plain


def push_forward(
    copies: Copies, nodes: Sequence[Node], seeds: Mapping[Node, Change], results: Sequence[Node]
) -> list[Change | None]:
    """Builds the tangents of the results. The nodes have run already, and `copies` gives their values."""
    sweep = ForwardSweep(copies.builder, Activity(nodes).active(seeds, results), dict(seeds))
    sweep.run(nodes, results, copies.inner())
    return [sweep.changes.get(result) for result in results]


def _only_asks_to_retry(node: Node) -> bool:
    """Says whether the node only looks for a NaN that another version would mend. Once is enough for that."""
    checks = [] if node.values else [each.attr_as(Diagnostic) for each in walk([node]) if each.op == "check"]
    return bool(checks) and all(each.kind in (IndeterminateError, ShortcutError) for each in checks)


def _leading_to(nodes: Sequence[Node], results: Sequence[Node]) -> list[Node]:
    """Drops the loops and branches that the results do not need, and what depends on them. Other checks stay."""
    needed, unneeded = set(sources(nodes, results, Needs())), set[Node]()
    kept = []
    for node in nodes:
        is_spare = bool(node.blocks and node.values) or not unneeded.isdisjoint(needs([node]))
        if _only_asks_to_retry(node) or (is_spare and node not in needed):
            unneeded.update(node.values)
        else:
            kept.append(node)
    return kept


class _TangentLoop(NamedTuple):
    node: Node
    params: Crossing
    results: Crossing


class ForwardSweep:
    # If this is set, every active node is built again. Otherwise only branches, loops and their dependants are.
    copies_all = False

    def __init__(self, builder: DerivativeBuilder, active: set[Node], changes: dict[Node, Change]) -> None:
        self.builder, self.active, self.changes = builder, active, changes
        self._loop: _TangentLoop | None = None
        # These are the masks that each loop needed when it was last built.
        self._masks: dict[Node, dict[Node, Mask]] = {}

    def run(self, nodes: Sequence[Node], results: Sequence[Node], copies: Copies) -> None:
        seeds, changed = set(self.changes), set[Node]()
        for node in _leading_to(nodes, results):
            is_active = node not in seeds and not self.active.isdisjoint(node.values)
            if node.op == "varying" or node in seeds:
                # It keeps its identity, for the ∂ that it belongs to.
                if is_active and node.args[0] in self.changes:
                    self.changes[node] = self.changes[node.args[0]]
            # A loop that is run again may round its way to other sizes, so all that follows from it is copied too.
            elif (is_active and (node.blocks or self.copies_all)) or not changed.isdisjoint(needs([node])):
                self.node(node, copies)
                changed.update(node.values)
            elif is_active:
                self.primitive(node, copies)

    def node(self, node: Node, copies: Copies) -> None:
        if node.op in SELF_CALLS:
            self._self_call(node, copies)
        elif node.op == "branch":
            self._branch(node, copies)
        elif self.active.isdisjoint(node.values):
            copies.copy(node)
        elif node.op == "loop":
            self._copy_loop(node, copies)
        elif node.op == "stated":
            copies.copy(node)
            self._stated(node, copies)
        else:
            copies.copy(node)
            self.primitive(node, copies)

    def primitive(self, node: Node, copies: Copies) -> None:
        builder, self.builder.site = self.builder, node.site
        changes = {k: self.changes[node.args[k]] for k in steps.carriers(node) if node.args[k] in self.changes}
        if not changes:
            return
        step, rule = Step(builder, copies.values(node.args), copies[node], node), steps.rule_of(node, changes)
        assert rule is not None
        if isinstance(rule, Differential):
            nodes, placeholders, result = steps.expanded(builder, step, rule, changes)
            seeds = {placeholders[k]: change for k, change in changes.items()}
            self._receive([node], push_forward(Copies(builder), nodes, seeds, [result]))
        else:
            self.changes[node] = plain(builder, steps.forward(step, rule, changes))

    def _receive(self, values: Sequence[Node], changes: Sequence[Change | None]) -> None:
        self.changes |= {value: change for value, change in zip(values, changes, strict=True) if change}

    def _passed(self, senders: Sequence[Node], receivers: Sequence[Node]) -> dict[Node, Change]:
        pairs = zip(senders, receivers, strict=True)
        return {receiver: self.changes[sender] for sender, receiver in pairs if sender in self.changes}

    def _crossing(self, values: Sequence[Node], copies: Copies, masks: dict[Node, Mask] | None = None) -> Crossing:
        active = [value for value in values if value in self.active]
        return Crossing(self.builder, active, copies.__getitem__, values, masks)

    def _declared(self, values: Sequence[Node], crossing: Crossing, copies: Copies) -> tuple[Node, ...]:
        tangents = crossing.declared()
        self.changes |= crossing.unpacked(tangents)
        return copies.declared(values) + tangents

    def _sent(
        self, senders: Sequence[Node], receivers: Sequence[Node], way: Crossing, copies: Copies
    ) -> tuple[Node, ...]:
        sizes = dict(zip(receivers, senders, strict=True))
        return copies.values(senders) + way.packed(self._passed(senders, receivers), lambda n: copies[sizes.get(n, n)])

    def _branch(self, node: Node, copies: Copies) -> None:
        builder, crossing = self.builder, self._crossing(node.values, copies)
        arms = [(original, Block(), copies.inner()) for original in node.blocks]
        for original, arm, inner in arms:
            with builder.inside(arm):
                for each in original.nodes:
                    self.node(each, inner)
            if original.results is not None:
                crossing.admit(self._passed(original.results, node.values))
        for original, arm, inner in arms:
            if original.results is not None:
                with builder.inside(arm):
                    arm.results = self._sent(original.results, node.values, crossing, inner)
        builder.site = node.site
        builder.branch(copies[node.args[0]], [arm for _, arm, _ in arms], self._declared(node.values, crossing, copies))

    def _copy_loop(self, node: Node, copies: Copies) -> None:
        builder, outer, (original,) = self.builder, self._loop, node.blocks
        masks = self._masks.setdefault(node, {})
        params = self._crossing(original.params, copies, masks)
        results = self._crossing(node.values, copies, masks if is_recursive(node) else None)
        self._loop = _TangentLoop(node, params, results)

        def attempt() -> Block:
            with builder.inside(Block()) as body:
                body.params = self._declared(original.params, params, inner := copies.inner())
                for each in original.nodes:
                    self.node(each, inner)
                body.results = self._sent(original.results or (), node.values, results, inner)
            return body

        params.admit(self._passed(node.args, original.params))
        body = params.settled(attempt)
        self._loop, builder.site = outer, node.site
        starts = self._sent(node.args, original.params, params, copies)
        builder.loop(node.attr_as(Looping), body, starts, self._declared(node.values, results, copies))

    def _self_call(self, node: Node, copies: Copies) -> None:
        assert self._loop is not None
        loop, params, results = self._loop
        args, outputs = self._sent(node.args, loop.blocks[0].params, params, copies), tuple[Node, ...]()
        if node.op == "recurse":
            outputs = copies.declared(node.values) + (tangents := results.declared())
            received = results.unpacked(tangents)
            self._receive(node.values, [received.get(value) for value in loop.values])
        self.builder.site = node.site
        self.builder.append(Node(node.op, args, attr=node.attr, outputs=outputs))

    def _stated(self, node: Node, copies: Copies) -> None:
        (rule,), inner = node.blocks, copies.inner()
        inner.update(rule.params, copies.values(node.values))
        for each in rule.nodes:
            if each.op == "differential":
                inner[each] = self.builder.fresh(filled(self.builder, 0, inner.values(each.shape)))
            else:
                self.node(each, inner)
        seeds = self._passed([each.args[0] for each in differentials(rule)], differentials(rule))
        wanted = [pair for pair in zip(node.values, rule.results or (), strict=True) if pair[0] in self.active]
        self._receive([output for output, _ in wanted], push_forward(inner, rule.nodes, seeds, [r for _, r in wanted]))
