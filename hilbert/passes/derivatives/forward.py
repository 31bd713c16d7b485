"""Implements forward mode, which copies the program with a tangent beside each value that varies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hilbert.analysis.flow import exits, sources
from hilbert.errors import IndeterminateError, ShortcutError
from hilbert.ir.nodes import SELF_CALLS, Block, Diagnostic, Looping, Needs, Node, is_recursive, needs, walk
from hilbert.ir.primitives.layout import filled
from hilbert.ir.primitives.rules import Differential, Step
from hilbert.passes.derivatives import steps
from hilbert.passes.derivatives.activity import Activity, differentials
from hilbert.passes.derivatives.builder import Copies
from hilbert.passes.derivatives.changes import Change, Crossing, Mask, plain


def push_forward(
    copies: Copies, nodes: Sequence[Node], seeds: Mapping[Node, Change], results: Sequence[Node]
) -> list[Change | None]:
    """Builds the tangents of the results. The nodes have run already, and `copies` gives their values."""
    sweep = ForwardSweep(copies.inner(), Activity(nodes).active(seeds, results), seeds)
    sweep.run(nodes, results)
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


class ForwardSweep:
    # If this is set, every active node is built again. Otherwise only branches, loops and their dependants are.
    copies_all = False

    def __init__(self, copies: Copies, active: set[Node], seeds: Mapping[Node, Change]) -> None:
        self.builder, self.copies, self.active, self.changes = copies.builder, copies, active, dict(seeds)
        self._loops: list[Node] = []
        # These are the masks that the variables of branches and loops have been found to need.
        self._masks: dict[Node, Mask] = {}

    def run(self, nodes: Sequence[Node], results: Sequence[Node]) -> None:
        seeds, changed = set(self.changes), set[Node]()
        for node in _leading_to(nodes, results):
            is_active = node not in seeds and not self.active.isdisjoint(node.values)
            if node.op == "varying" or node in seeds:
                # It keeps its identity, for the ∂ that it belongs to.
                self.changes |= self._passed(node.args, [node]) if is_active else {}
            # A loop that is run again may round its way to other sizes, so all that follows from it is copied too.
            elif (is_active and (node.blocks or self.copies_all)) or not changed.isdisjoint(needs([node])):
                self._copy([node])
                changed.update(node.values)
            elif is_active:
                self.primitive(node)

    def _copy(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if node.op in SELF_CALLS:
                self._self_call(node, self._loops[-1])
            elif node.op == "branch":
                self._branch(node)
            elif self.active.isdisjoint(node.values):
                self.copies.copy(node)
            elif node.op == "loop":
                self._loop(node)
            else:
                self.copies.copy(node)
                (self._stated if node.op == "stated" else self.primitive)(node)

    def primitive(self, node: Node) -> None:
        builder, copies, self.builder.site = self.builder, self.copies, node.site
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

    def _crossing(self, values: Sequence[Node]) -> Crossing:
        """A tangent has the sizes of its value, so it brings none of its own."""
        return Crossing(self.builder, [each for each in values if each in self.active], self._masks, self.copies.value)

    def _declared(self, values: Sequence[Node]) -> tuple[Node, ...]:
        return self.copies.declared(values) + self._crossing(values).declared(self.changes)

    def _sent(self, senders: Sequence[Node], receivers: Sequence[Node]) -> tuple[Node, ...]:
        sent = dict(zip(receivers, self.copies.values(senders), strict=True))
        changes = self._passed(senders, receivers)
        return *sent.values(), *self._crossing(receivers).packed(changes, lambda n: sent.get(n) or self.copies[n])

    def _branch(self, node: Node) -> None:
        builder, arms = self.builder, {original: Block() for original in node.blocks}
        for original, arm in arms.items():
            with builder.inside(arm):
                self._copy(original.nodes)
            if original.results is not None:
                self._crossing(node.values).admit(self._passed(original.results, node.values))
        for original, arm in arms.items():
            with builder.inside(arm):
                arm.results = original.results and self._sent(original.results, node.values)
        builder.site = node.site
        builder.branch(self.copies[node.args[0]], list(arms.values()), self._declared(node.values))

    def _loop(self, node: Node) -> None:
        builder, (original,) = self.builder, node.blocks

        def attempt() -> Block:
            with builder.inside(Block()) as body:
                body.params = self._declared(original.params)
                self._copy(original.nodes)
                body.results = self._sent(original.results or (), node.values)
            return body

        self._crossing(original.params).admit(self._passed(node.args, original.params))
        self._loops.append(node)
        body = self._crossing(original.params + node.values * is_recursive(node)).settled(attempt)
        builder.site = self._loops.pop().site
        builder.loop(node.attr_as(Looping), body, self._sent(node.args, original.params), self._declared(node.values))

    def _self_call(self, node: Node, loop: Node) -> None:
        """What a call returns is declared as the loop's own results are."""
        args, returned = self._sent(node.args, loop.blocks[0].params), loop.values if node.op == "recurse" else ()
        self.builder.site = node.site
        self.builder.append(Node(node.op, args, attr=node.attr, outputs=self._declared(returned)))
        self.copies.update(node.values, self.copies.values(returned))
        self.changes |= self._passed(returned, node.values)

    def _stated(self, node: Node) -> None:
        (rule,), copies = node.blocks, self.copies
        copies.update(rule.params, copies.values(node.values))
        for each in rule.nodes:
            if each.op == "differential":
                copies[each] = self.builder.fresh(filled(self.builder, 0, copies.values(each.shape)))
            else:
                self._copy([each])
        seeds = self._passed([each.args[0] for each in differentials(rule)], differentials(rule))
        wanted = {value: result for result, value in exits(node) if value in self.active}
        self._receive(list(wanted), push_forward(copies, rule.nodes, seeds, list(wanted.values())))
