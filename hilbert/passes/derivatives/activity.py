"""Finds the values that a derivative passes through, and refuses those that it cannot."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hilbert.errors import CompileError
from hilbert.ir.nodes import SELF_CALLS, Block, Node
from hilbert.passes.derivatives.steps import carriers, rule_of


class Stated(NamedTuple):
    """The attribute of a value that states its own derivative."""

    # What messages call each of its tensors.
    names: tuple[str, ...]
    # The positions of those that the rule leaves out.
    refused: frozenset[int]


def differentials(rule: Block) -> list[Node]:
    return [node for node in rule.nodes if node.op == "differential"]


def _reached(starts: Iterable[Node], *edges: Mapping[Node, Sequence[Node]]) -> set[Node]:
    found = set(starts)
    waiting = list(found)
    while waiting:
        node = waiting.pop()
        waiting += (fresh := {other for each in edges for other in each.get(node, ())} - found)
        found |= fresh
    return found


class Flow:
    """Which values of some nodes vary with which."""

    def __init__(self, nodes: Iterable[Node], sees_rule_values: bool = False) -> None:
        """In the rule of a stated derivative, the value itself stands still, unless `sees_rule_values`."""
        self._sees_rule_values = sees_rule_values
        self._onward: dict[Node, list[Node]] = defaultdict(list)
        self._back: dict[Node, list[Node]] = defaultdict(list)
        # From a value to itself under a stated derivative. It varies that way, but no change is carried.
        self._bypassed: dict[Node, list[Node]] = defaultdict(list)
        self._doubtful: list[Node] = []
        self._link(nodes, None)

    def _join(self, sources: Iterable[Node], targets: Iterable[Node]) -> None:
        for source, target in zip(sources, targets, strict=True):
            self._onward[source].append(target)
            self._back[target].append(source)

    def _link(self, nodes: Iterable[Node], loop: Node | None) -> None:
        for node in nodes:
            if node.op == "stated":
                self._link_stated(node)
            elif node.blocks:
                for block in node.blocks:
                    self._link(block.nodes, node if node.op == "loop" else loop)
                    if block.results is not None:
                        self._join(block.results, node.values)
                if node.op == "loop":
                    self._join(node.args, node.blocks[0].params)
            elif node.op in SELF_CALLS and loop is not None:
                self._join(node.args, loop.blocks[0].params)
                self._join(loop.values if node.op == "recurse" else (), node.values)
            elif node.op not in ("check", "differential", *SELF_CALLS):
                for position in carriers(node):
                    self._join([node.args[position]] * len(node.values), node.values)
                if rule_of(node) is None:
                    self._doubtful.append(node)

    def _link_stated(self, node: Node) -> None:
        (rule,) = node.blocks
        self._doubtful.append(node)
        self._link(rule.nodes, None)
        if self._sees_rule_values:
            self._join(node.values, rule.params)
        linear = Flow(rule.nodes)
        for position, (value, result, output) in enumerate(
            zip(node.args, rule.results or (), node.values, strict=True)
        ):
            sources = linear.sources([result])
            given = [each.args[0] for each in differentials(rule) if each in sources]
            self._join(given, [output] * len(given))
            if given or position in node.attr_as(Stated).refused:
                self._bypassed[value].append(output)

    def varied(self, sources: Iterable[Node]) -> set[Node]:
        return _reached(sources, self._onward, self._bypassed)

    def sources(self, results: Iterable[Node]) -> set[Node]:
        return _reached(results, self._back)

    def active(self, sources: Iterable[Node], results: Iterable[Node]) -> set[Node]:
        """The values that vary with the sources, and that the results vary with."""
        varied = self.varied(sources)
        active = varied & self.sources(results)
        for node in self._doubtful:
            for position, value in enumerate(node.values):
                if value in active and varied.isdisjoint(self._back[value]) == (node.op == "stated"):
                    raise _refusal(node, position)
        return active


def _refusal(node: Node, position: int) -> CompileError:
    if node.op != "stated":
        return CompileError(f"∂ cannot go through {node.op}, which has no derivative", node.site)
    stated = node.attr_as(Stated)
    if position in stated.refused:
        return CompileError(f"∂ cannot go through {stated.names[position]}, which has no derivative", node.site)
    problem = (
        f"{stated.names[position]} varies here, but with nothing that its stated derivative takes the differential of"
    )
    return CompileError(f"∂ cannot go through this: {problem}", node.site)
