"""Makes every `put` and `append` safe to do in place.

A tensor is writable if it can reach one of them through branches and loops. A writable tensor is handed on only by its
owner, at its last use, and by then no view of it is needed. Wherever that does not hold, this pass inserts a copy.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from hilbert.analysis.flow import Flow, reached
from hilbert.errors import Site
from hilbert.ir.nodes import SELF_CALLS, VIEWS, Block, Needs, Node, reads, walk
from hilbert.ir.operations import Op
from hilbert.ir.primitives import PRIMITIVES, Structured
from hilbert.passes.schedule import Program

# These write into their first operand.
WRITES: tuple[Op, ...] = ("put", "append")


def insert_copies(program: Program) -> None:
    """Inserts the copies, and adds them to the program's `writable` and `once` where they belong there."""
    _Ownership(program).visit(program.block, set(), (), ())


def find_writable(program: Program) -> None:
    """Finds the tensors that branches and loops connect, either way, with the target of a write."""
    nodes = program.block.nodes
    flow = Flow(nodes, lambda node: node.args[: node.op in WRITES])

    def neighbours(value: Node) -> list[Node]:
        return [each for each in (*flow.senders[value], *flow.receivers[value]) if each.op not in VIEWS]

    program.writable = reached((node for node in walk(nodes) if node.op in WRITES), neighbours)


class _Ownership:
    def __init__(self, program: Program) -> None:
        self.writable, self._once, self._needs = program.writable, program.once, program.needs

    def visit(self, block: Block, owned: set[Node], receivers: Sequence[Node], params: Sequence[Node]) -> None:
        """Works through a block. `receivers` take its results, and `params` the arguments of its self-calls."""
        last = self._needs.last_uses(block)
        nodes, block.nodes = block.nodes, []
        for position, node in enumerate(nodes):
            dying = {value for value in self._needs[node] if value in owned and last[value] is node}
            if node.op == "loop":
                body = node.blocks[0]
                captured = self._needs.of(body.nodes, body.results or (), body.params)
                node.args = self._hand_on(block, node, node.args, body.params, dying.difference(captured))
                self.visit(body, set(body.params), node.values, body.params)
            elif node.op in ("branch", "attempt"):
                for arm in node.blocks:
                    self.visit(arm, set(dying), node.values, params)
            elif node.op in (*SELF_CALLS, *WRITES):
                node.args = self._hand_on(block, node, node.args, [node] if node.op in WRITES else params, dying)
            elif _is_view(node) and _takes_over(node, dying & self.writable):
                self.writable.add(node)
            elif _is_view(node) and self._must_copy(node, nodes[position + 1 :], block.results or ()):
                view = Node(node.op, node.args, node.shape, node.attr, node.site)
                self._add(block, view, node)
                node.op, node.args, node.attr = "copy", (view,), None
            block.nodes.append(node)
            if node not in self._once:
                owned.update(node.values)
        if block.results is not None:
            block.results = self._hand_on(block, None, block.results, receivers, owned)

    def _must_copy(self, view: Node, later: Sequence[Node], results: Sequence[Node]) -> bool:
        sources = self.writable.intersection(reads(view.args[:1]))
        return view in self.writable or bool(
            sources and _Borrow(view, sources, self._needs).is_outlived(later, results)
        )

    def _hand_on(
        self, block: Block, user: Node | None, values: Sequence[Node], receivers: Sequence[Node], movable: set[Node]
    ) -> tuple[Node, ...]:
        """Gives the values to pass on. It copies a view, and a tensor that will be written to but is not `movable`."""
        handed, used = list(values), Counter(reads(values))
        for position, value in enumerate(values):
            will_write = position < len(receivers) and receivers[position] in self.writable
            if value.op in VIEWS or (will_write and not (value in movable and used[value] == 1)):
                handed[position] = _copy(value, (user or value).site)
                self._add(block, handed[position], user)
                if will_write:
                    self.writable.add(handed[position])
        return tuple(handed)

    def _add(self, block: Block, node: Node, user: Node | None) -> None:
        block.nodes.append(node)
        if user in self._once:
            self._once[node] = self._once[user]


class _Borrow:
    """Follows a view of writable memory through the nodes after it."""

    def __init__(self, view: Node, sources: set[Node], needs: Needs) -> None:
        self._views, self._sources, self._needs, self._is_handed_on = {view}, sources, needs, False

    def is_outlived(self, nodes: Sequence[Node], results: Sequence[Node]) -> bool:
        """Says whether the view is read after its memory may have been written to, or is passed on out of sight."""
        for node in nodes:
            if self._views.isdisjoint(needed := self._needs[node]) and self._sources.isdisjoint(needed):
                continue
            operands = reads(node.args)
            passes_on = node.op in ("loop", *SELF_CALLS)
            if passes_on or node.op in WRITES:
                self._is_handed_on |= not self._sources.isdisjoint(operands if passes_on else node.args[:1])
            if not self._views.isdisjoint(operands) and (self._is_handed_on or passes_on):
                return True
            for family in (self._views, self._sources) if _is_view(node) else ():
                if not family.isdisjoint(operands):
                    family.add(node)
            before = after = self._is_handed_on
            for block in node.blocks:
                self._is_handed_on = before
                if self.is_outlived(block.nodes, block.results or ()):
                    return True
                after |= self._is_handed_on or not self._sources.isdisjoint(block.results or ())
            self._is_handed_on = after
        return not self._views.isdisjoint(reads(results))


def is_borrowed(value: Node, writable: set[Node]) -> bool:
    """Says whether the value is a view of a writable tensor."""
    source = value
    while source not in writable and _is_view(source) and source.args:
        source = source.args[0]
    return source is not value and source in writable


def _is_view(node: Node) -> bool:
    primitive = PRIMITIVES.get(node.op)
    aliases = isinstance(primitive, Structured) and primitive.aliases and not any(arg.rank for arg in node.args[1:])
    return aliases and node.rank > 0


def _takes_over(view: Node, spare: set[Node]) -> bool:
    """Says whether the view is one stretch of a tensor whose memory nothing else needs."""
    is_stretch = view.op in ("window", "reshape")
    return any(source in spare and (is_stretch or source.shape == view.shape) for source in view.args[:1])


def _copy(value: Node, site: Site | None) -> Node:
    is_zeros = value.op == "spread" and value.args[0].equals(0) and math.copysign(1, value.args[0].number) > 0
    return Node("zeros", (), value.shape, site=site) if is_zeros else Node("copy", (value,), value.shape, site=site)
