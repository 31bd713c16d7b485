"""Finds the values that are sure to be whole numbers: sizes, counters, and what is added up from them.

Arithmetic on these is exact, so it can be reasoned about, and done in integers. None of them is ever −0.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from hilbert.analysis.flow import Flow, reached
from hilbert.ir.affine import quotient
from hilbert.ir.nodes import SELF_CALLS, VIEWS, Block, Node, walk
from hilbert.ir.primitives import ENTRYWISE
from hilbert.ir.primitives.contraction.subscripts import Subscripts

# No size is larger than this, and a counter that moves by a short step would need days to become inexact.
LARGEST_COUNT = 2.0**44
_SHORT_STEP, _EXACT = 64, 2.0**53
# How often a loop's argument may turn out larger than was thought, before it is taken to grow without bound.
_REVISIONS = 2


def is_whole(number: float) -> bool:
    """Says whether a number is whole, no larger than any size, and not −0."""
    return bool(abs(number) <= LARGEST_COUNT and number % 1 == 0 and (number != 0 or math.copysign(1, number) > 0))


def sizes_among(values: Sequence[Node]) -> list[Node]:
    """Gives those of the values that are the sizes of others."""
    sizes = {size for value in values for size in value.shape}
    return [value for value in values if value in sizes]


class WholeNumbers:
    """Holds the whole values of some nodes. A tensor counts only if it is affine, as `t − range(n)` is."""

    def __init__(self, nodes: Sequence[Node], given: Mapping[Node, float], known: Mapping[Node, float]) -> None:
        """`given` has the bounds of values from outside, and `known` those of their values that are compiled in."""
        self._known = known
        # Every argument of a loop is taken to be whole, until a self-call shows otherwise.
        self._assumed: dict[Node, float] = {}
        self._revisions: dict[Node, int] = {}
        self._is_settled = False
        while not self._is_settled:
            self._is_settled, self._bounds = True, dict(given)
            self._visit(nodes, None)

    @staticmethod
    def of(top: Block) -> WholeNumbers:
        return WholeNumbers(top.nodes, dict.fromkeys(sizes_among(top.params), LARGEST_COUNT), {})

    def __contains__(self, value: Node) -> bool:
        return self.bound(value) < _EXACT

    def bound(self, value: Node) -> float:
        """Gives the largest magnitude that a value can have, or ∞ if it may not be whole."""
        if value.op == "constant":
            return abs(value.number) if is_whole(value.number) else math.inf
        if value.op in VIEWS:
            return LARGEST_COUNT if value.op == "range" else self.bound(value.args[0])
        # A tensor of whole data is not affine, so only what is read from it counts.
        return math.inf if value.rank and value.op == "variable" else self._bounds.get(value, math.inf)

    def _visit(self, nodes: Sequence[Node], loop: Node | None) -> None:
        for node in nodes:
            if node.op in ENTRYWISE:
                bound = self._of_arithmetic(node)
                self._bounds[node] = bound if bound < _EXACT else math.inf
            elif isinstance(node.attr, Subscripts) and node.attr.semiring.plus == "argmax" and not node.rank:
                self._bounds[node] = LARGEST_COUNT
            elif node.op == "read" and not node.rank:
                self._bounds[node] = self._bounds.get(node.args[0], math.inf)
            elif node.op in SELF_CALLS and loop:
                self._revise(loop.blocks[0].params, node.args)
            elif node.op == "loop":
                self._enter(node)
                self._visit(node.blocks[0].nodes, node)
            elif node.blocks:
                self._visit([inner for arm in node.blocks for inner in arm.nodes], loop)
            if node.outputs:
                ways = [block.results for block in self._taken(node) if block.results is not None]
                for value, *results in zip(node.outputs, *ways, strict=True):
                    self._bounds[value] = math.inf if value.rank else max(map(self.bound, results), default=math.inf)
                self._bounds.update(dict.fromkeys(sizes_among(node.outputs), LARGEST_COUNT))

    def _taken(self, node: Node) -> Sequence[Block]:
        """Gives a node's blocks, without an arm that a compiled-in condition rules out."""
        if node.op == "branch" and node.args[0] in self._known:
            return [node.blocks[not abs(self._known[node.args[0]]) > 0]]
        return node.blocks

    def _enter(self, loop: Node) -> None:
        params = loop.blocks[0].params
        for param, start in zip(params, loop.args, strict=True):
            assumed = self._assumed.get(param, LARGEST_COUNT)
            self._bounds[param] = math.inf if param.rank else max(assumed, self.bound(start))
        self._bounds.update(dict.fromkeys(sizes_among(params), LARGEST_COUNT))

    def _revise(self, params: Sequence[Node], arguments: Sequence[Node]) -> None:
        """Widens the bound of each parameter that a self-call moves by more than a short step."""
        sizes = sizes_among(params)
        for param, argument in zip(params, arguments, strict=True):
            bound = self.bound(argument)
            if param not in sizes and bound > max(self.bound(param), self._assumed.get(param, 0)) + _SHORT_STEP:
                self._revisions[param] = self._revisions.get(param, 0) + 1
                self._assumed[param] = bound if self._revisions[param] <= _REVISIONS else math.inf
                self._is_settled = False

    def _of_arithmetic(self, node: Node) -> float:
        if node.op in ("+", "−"):
            return sum(map(self.bound, node.args))
        if node.op == "·" and any(arg.op == "constant" and arg.number > 0 for arg in node.args):
            return math.prod(max(self.bound(arg), 1) for arg in node.args)
        if node.rank:
            return math.inf
        if ENTRYWISE[node.op].gives_truth:
            return 1
        if divided := quotient(node):
            return self.bound(divided[0]) / divided[1] + 1
        if node.op in ("min", "max", "abs", "floor", "ceil", "select"):
            return max(map(self.bound, node.args[node.op == "select" :]))
        return math.inf


def position_sources(nodes: Sequence[Node]) -> set[Node]:
    """Gives what positions and sizes are added up from. These are likely to be whole, though not sure to be."""
    senders, sums = Flow(nodes).senders, ("+", "−", "min", "max", "spread")
    positions = [node.args[0] for node in walk(nodes) if node.op in ("isIndex", "isSize")]
    found = reached(positions, lambda value: value.args if value.op in sums else senders[value])
    # A tensor counts too if its entries are added to a counter, as in x[i − lag[k]].
    shifts = (each for each in found if each.op in sums and any(arg.op in ("variable", "range") for arg in each.args))
    return found | {arg.args[0] for each in shifts for arg in each.args if arg.op == "read" and not arg.rank}
