"""Copies a program, offering each new node to the rules."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from hilbert.analysis.counting import WholeNumbers
from hilbert.errors import Site
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Block, Node, Shape, broadcasts, needs, self_calls, walk
from hilbert.ir.operations import Op
from hilbert.ir.primitives import ENTRYWISE, entrywise

# A rule gives a node with the same value, or declines with None.
Rule: TypeAlias = Callable[["Rewriter", Node], Node | None]
# And for a primitive with several results, one of these is given the operands, and gives a node for each.
Split: TypeAlias = Callable[..., Sequence[Node] | None]


class Fired(NamedTuple):
    rule: str
    site: Site | None
    replacement: Node


class Rewriter(Builder):
    """What a rule builds is offered to the rules as well."""

    def __init__(self, original: Block, rules: Mapping[str, Sequence[Rule]], splits: Mapping[Op, Split]) -> None:
        super().__init__(original.params)
        self.fired: list[Fired] = []
        # Entrywise work on spread vectors or a one-hot, which is worth taking apart.
        self.patterned: set[Node] = set()
        # Tables that have been handed on to be written. A new read of one would force a copy.
        self.handed_on: set[Node] = set()
        # The depths of the bodies of the enclosing loops, from the outermost.
        self.loop_depths: tuple[int, ...] = ()
        self._original, self._rules, self._splits = original, rules, splits
        # The node that each variable is a result of.
        self.makers: dict[Node, Node] = {}
        self._copies = {param: param for param in original.params}
        self._copy_block(original, self.top)

    def add(self, op: Op, args: tuple[Node, ...], shape: Shape = (), attr: object = None, whole: bool = False) -> Node:
        written = self.recall((op, args, shape, attr))
        node = super().add(op, args, shape, attr, whole)
        if written is not None:
            return node
        inherits = (op in ENTRYWISE or op == "spread") and not self.patterned.isdisjoint(args)
        is_one_hot = op in ("=", "≠") and {arg.op if arg.rank else "scalar" for arg in args} == {"range", "scalar"}
        if inherits or is_one_hot or broadcasts(node):
            self.patterned.add(node)
        replacement = self._improved(node)
        self.remember((op, args, shape, attr), replacement)
        return replacement

    def _improved(self, node: Node) -> Node:
        replacements = (
            rule(self, node) for rule in self._rules.get("entrywise" if node.op in ENTRYWISE else node.op, ())
        )
        return next((each for each in replacements if each is not None and each is not node), node)

    def report(self, rule: str, replacement: Node) -> Node:
        """Notes a rewrite for `explain`."""
        self.fired.append(Fired(rule, self.site, replacement))
        return replacement

    @property
    def loop_depth(self) -> int:
        """The depth of the body of the nearest loop, or 0 outside loops."""
        return self.loop_depths[-1] if self.loop_depths else 0

    def varies(self, node: Node, depth: int = 0) -> bool:
        """Whether the node may change while the loop at that depth runs. The default is the nearest loop."""
        seen, waiting, depth = set[Node](), [node], depth or self.loop_depth
        while waiting and depth:
            value = waiting.pop()
            if value.depth >= depth and value not in seen:
                seen.add(value)
                if value.op == "variable" and value not in self.makers:
                    return True
                waiting += needs([self.makers[value]]) if value.op == "variable" else (*value.args, *value.shape)
        return False

    def is_whole(self, node: Node) -> bool:
        """Whether it is a copy of a value that is sure to be a whole number."""
        originals = [node] if node.op == "constant" else (old for old, new in self._copies.items() if new is node)
        return any(map(self._whole.__contains__, originals))

    @functools.cached_property
    def _whole(self) -> WholeNumbers:
        return WholeNumbers.of(self._original)

    def either(self, condition: Node, then: Block, otherwise: Block) -> Node:
        """A branch. What was built outside an arm for that arm alone, the schedule moves into it."""
        assert then.results
        result = self.variable(then.results[0].shape)
        self.append(Node("branch", (condition,), blocks=(then, otherwise), outputs=(result,)))
        return result

    def append(self, node: Node) -> Node:
        self.makers.update(dict.fromkeys(node.outputs or (), node))
        return super().append(node)

    def same_size(self, a: Node, b: Node, operands: Sequence[Node], template: str) -> Node:
        """The original's checks have been copied already."""
        return a

    def _copy_of(self, node: Node) -> Node:
        return self.constant(node.number) if node.op == "constant" else self._copies[node]

    def _declare(self, variables: Sequence[Node]) -> tuple[Node, ...]:
        for variable in variables:
            self._copies[variable] = self.variable(tuple(map(self._copy_of, variable.shape)))
        return tuple(map(self._copy_of, variables))

    def _copy_block(self, original: Block, block: Block) -> None:
        for node in original.nodes:
            self._copy_node(node)
        block.results = None if original.results is None else tuple(map(self._copy_of, original.results))

    def _copy_node(self, node: Node) -> None:
        args, blocks, outer = tuple(map(self._copy_of, node.args)), [], self.loop_depths
        for original in node.blocks:
            with self.inside(Block()) as block:
                self.loop_depths = (*outer, self.depth) if node.op == "loop" else outer
                block.params = self._declare(original.params)
                # What every self-call passes on unchanged, such as a field of a record, is the value that came in.
                calls = self_calls(original) if node.op == "loop" else []
                # A table that a recursion hands down, to write on its way back, stays its own.
                returned = _returned(original) if any(call.op == "recurse" for call in calls) else ()
                for position, param in enumerate(original.params):
                    if all(call.args[position] is param for call in calls) and param not in returned:
                        self._copies[param] = args[position]
                self._copy_block(original, block)
                blocks.append(block)
        self.site, self.loop_depths = node.site, outer
        self.handed_on.update(args if node.op == "loop" else args[:1] if node.op == "put" else ())
        if (split := self._splits.get(node.op)) and (values := split(self, *args)):
            self._copies.update(zip(node.values, values, strict=True))
        elif node.outputs is not None:
            copy = Node(node.op, args, attr=node.attr, blocks=tuple(blocks), outputs=self._declare(node.outputs))
            self.append(self._improved(copy))
            # A value from outside a loop that every way out hands back needs no trip through the loop.
            inside = self.depth + 1 if node.op == "loop" else self.loop_depth
            ways = (block.results for block in blocks if block.results is not None)
            for output, first, *others in zip(node.values, *ways, strict=True) if blocks else ():
                if first.depth < inside and all(other is first for other in others):
                    self._copies[output] = first
        elif node.op in ENTRYWISE:
            self._copies[node] = entrywise(self, node.op, *args)
        else:
            self._copies[node] = self.add(node.op, args, tuple(map(self._copy_of, node.shape)), node.attr)


def _returned(body: Block) -> set[Node]:
    blocks = [body, *(block for node in walk(body.nodes) for block in node.blocks)]
    return {result for block in blocks for result in block.results or () if result.rank}
