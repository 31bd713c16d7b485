"""Drops what no result and no check needs, down to single arguments of a loop."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from hilbert.ir.nodes import SELF_CALLS, VIEWS, Block, Node


def prune(top: Block) -> set[Node]:
    """Gives everything that is still needed. Views leave their blocks, since engines make them where they are used."""
    graph = _Graph()
    graph.link(top, None, None)
    live, waiting = set[Node](), [*graph.checks, *(top.results or ()), *top.params]
    while waiting:
        node = waiting.pop()
        if node not in live:
            live.add(node)
            waiting += [*graph.needs[node], *node.shape, *(node.args if node.op in VIEWS else ())]
    _sweep(top, live, None)
    return live


class _Graph:
    def __init__(self) -> None:
        self.needs: dict[Node, list[Node]] = defaultdict(list)
        self.checks: list[Node] = []

    def _pass(self, receivers: Sequence[Node], senders: Sequence[Node]) -> None:
        for receiver, sender in zip(receivers, senders, strict=True):
            self.needs[receiver].append(sender)

    def link(self, block: Block, parent: Node | None, loop: Node | None) -> None:
        for node in block.nodes:
            if parent is not None and node.op not in VIEWS:
                self.needs[node].append(parent)
            for output in node.outputs or ():
                self.needs[output].append(node)
            if node.op == "check":
                self.checks.append(node)
            if node.op == "loop":
                self._pass(node.blocks[0].params, node.args)
            elif node.op in SELF_CALLS and loop is not None:
                self.needs[loop].append(node)
                self._pass(loop.blocks[0].params, node.args)
                if node.op == "recurse":
                    self._pass(node.values, loop.values)
                    self._pass(loop.values, node.values)
            else:
                self.needs[node] += node.args
            if not node.blocks and node.op not in SELF_CALLS:
                self.needs[node] += node.outputs or ()
            for inner in node.blocks:
                if inner.results is not None:
                    self._pass(node.values, inner.results)
                self.link(inner, node, node if node.op == "loop" else loop)


def _kept(nodes: Sequence[Node], receivers: Sequence[Node], live: set[Node]) -> tuple[Node, ...]:
    return tuple(node for node, receiver in zip(nodes, receivers, strict=True) if receiver in live)


def _sweep(block: Block, live: set[Node], params: Sequence[Node] | None) -> None:
    block.nodes = [node for node in block.nodes if node in live and node.op not in VIEWS]
    for node in block.nodes:
        carried = node.blocks[0].params if node.op == "loop" else params
        if carried is not None and node.op in ("loop", *SELF_CALLS):
            node.args = _kept(node.args, carried, live)
        for inner in node.blocks:
            _sweep(inner, live, carried)
            inner.params = _kept(inner.params, inner.params, live)
            if inner.results is not None:
                inner.results = _kept(inner.results, node.values, live)
        if node.outputs:
            node.outputs = _kept(node.outputs, node.outputs, live)
