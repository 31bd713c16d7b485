"""Drops what no result and no check needs, down to single arguments of a loop."""

from __future__ import annotations

from collections.abc import Sequence

from hilbert.analysis.flow import Flow, reached
from hilbert.ir.nodes import SELF_CALLS, VIEWS, Block, Node, self_calls, walk


def prune(top: Block) -> set[Node]:
    """Prunes a block, and gives all that is still needed. Views go too, as engines make them where they are used."""
    # `needs` maps each live node or value to what it keeps alive. A variable needs whatever may be sent to it.
    needs, checks, calls = Flow(top.nodes).senders, [], set[Node]()
    for node in walk(top.nodes):
        for inner in (*(node.outputs or ()), *(each for block in node.blocks for each in block.nodes)):
            if inner.op not in VIEWS:
                needs[inner].append(node)
        if node.op == "loop":
            for call in self_calls(node.blocks[0]):
                calls.add(call)
                needs[node].append(call)
                # A loop and its self-calls must give the same values.
                for output, returned in zip(node.values, call.values, strict=False):
                    needs[output].append(returned)
        elif node not in calls:
            needs[node] += node.args if node.blocks else (*node.args, *node.values)
        if node.op == "check":
            checks.append(node)
    roots = (*checks, *(top.results or ()), *top.params)
    live = reached(roots, lambda node: (*needs[node], *node.shape, *(node.args if node.op in VIEWS else ())))
    _sweep(top, live, None)
    return live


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
