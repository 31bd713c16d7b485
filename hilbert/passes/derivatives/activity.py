"""Finds the values that a derivative passes through, and refuses those that it cannot."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from hilbert.analysis.flow import Flow, exits, reached
from hilbert.errors import CompileError
from hilbert.ir.nodes import SELF_CALLS, Block, Node
from hilbert.passes.derivatives.steps import carriers, rule_of


class Stated(NamedTuple):
    """This is the attribute of a `stated` node, which `withDerivative` makes."""

    # Messages call its tensors by these names.
    names: tuple[str, ...]
    # These are the positions of the tensors that the rule leaves out.
    refused: frozenset[int]


def differentials(rule: Block) -> list[Node]:
    return [node for node in rule.nodes if node.op == "differential"]


class Activity(Flow):
    """Tells which values of some nodes vary with which."""

    def __init__(self, nodes: Iterable[Node], sees_rule_values: bool = False) -> None:
        """Inside a `withDerivative` rule, the value itself counts as constant unless `sees_rule_values` is set."""
        self._sees_rule_values = sees_rule_values
        # These edges lead from a value to itself under a stated derivative. It varies that way, but carries no change.
        self._bypassed: dict[Node, list[Node]] = defaultdict(list)
        # A derivative may be unable to pass through these nodes.
        self._doubtful: list[Node] = []
        super().__init__(nodes, lambda node: [node.args[position] for position in carriers(node)])

    def link(self, node: Node) -> None:
        if node.op == "stated":
            self._link_stated(node)
        elif node.op not in ("check", "differential", *SELF_CALLS):
            super().link(node)
            if not node.blocks and rule_of(node) is None:
                self._doubtful.append(node)

    def _link_stated(self, node: Node) -> None:
        (rule,) = node.blocks
        self._doubtful.append(node)
        if self._sees_rule_values:
            self.add(zip(node.values, rule.params, strict=True))
        linear = Activity(rule.nodes)
        for position, (result, output) in enumerate(exits(node)):
            sources = linear.before([result])
            given = [each.args[0] for each in differentials(rule) if each in sources]
            self.add((value, output) for value in given)
            if given or position in node.attr_as(Stated).refused:
                self._bypassed[node.args[position]].append(output)

    def varied(self, sources: Iterable[Node]) -> set[Node]:
        """Gives the values that vary with the sources."""
        return reached(sources, lambda value: self.receivers[value] + self._bypassed[value])

    def active(self, sources: Iterable[Node], results: Iterable[Node]) -> set[Node]:
        """Gives the values that vary with the sources, and that the results vary with."""
        varied = self.varied(sources)
        active = varied & self.before(results)
        for node in self._doubtful:
            for position, value in enumerate(node.values):
                if value in active and varied.isdisjoint(self.senders[value]) == (node.op == "stated"):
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
