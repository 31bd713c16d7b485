"""Copies a program, offering each new node to the rules."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

from hilbert.analysis.loops import range_of
from hilbert.analysis.whole_numbers import WholeNumbers
from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import Block, Needs, Node, Shape, broadcasts
from hilbert.ir.operations import Op
from hilbert.ir.options import Options
from hilbert.ir.primitives import ENTRYWISE
from hilbert.ir.primitives.contraction.subscripts import SUM, total
from hilbert.passes.schedule import Fired

# A rule gives a node with the same value, or declines with None. One for `nonzero` gives the positions.
Rule: TypeAlias = Callable[["Rewriter", Node], Node | None]


class Rewriter(Builder):
    """Copies a block and applies the rules to each node, including the nodes that the rules build."""

    def __init__(self, original: Block, rules: Mapping[str, Sequence[Rule]], is_careful: bool) -> None:
        super().__init__(original.params, Options(is_careful=is_careful))
        self.fired: list[Fired] = []
        # These nodes are entrywise work on spread vectors, or one-hots, so they are worth reading as formulas.
        self.patterned: set[Node] = set()
        # These tables have been handed on to be written. A new read of one would force a copy.
        self.handed_on: set[Node] = set()
        # This maps the depth of each enclosing loop's body, from the outermost, to its number of turns or else ∞.
        self.loops: dict[int, Node] = {}
        self._original, self._rules, self._needs = original, rules, Needs()
        # This maps each variable to the node that it is a result of.
        self.makers: dict[Node, Node] = {}
        self._copier = _RewritingCopier(self, {param: param for param in original.params})
        self._copier.copy_all(original.nodes)
        self.top.results = self._copier.values(original.results or ())

    def add(self, op: Op, args: tuple[Node, ...], shape: Shape = (), attr: object = None, whole: bool = False) -> Node:
        written = self.recall((op, args, shape, attr))
        node = super().add(op, args, shape, attr, whole)
        if written is not None:
            return node
        inherits = (op in ENTRYWISE or op == "spread") and not self.patterned.isdisjoint(args)
        is_one_hot = op in ("=", "≠") and {arg.op if arg.rank else "scalar" for arg in args} == {"range", "scalar"}
        if inherits or is_one_hot or broadcasts(node):
            self.patterned.add(node)
        replacement = self.improved(node)
        self.remember((op, args, shape, attr), replacement)
        return replacement

    def improved(self, node: Node) -> Node:
        """Gives what the first rule that does not decline makes of the node, or else the node."""
        for rule in self._rules.get("entrywise" if node.op in ENTRYWISE else node.op, ()):
            if (replacement := rule(self, node)) and replacement is not node:
                return replacement
        return node

    def report(self, rule: str, replacement: Node) -> Node:
        """Notes a rewrite for `explain`."""
        self.fired.append(Fired(rule, self.site, replacement))
        return replacement

    def if_all(self, rule: str, tests: Iterable[Node], better: Callable[[], Node], original: Node) -> Node:
        """Builds and reports a choice at run time: the better way, if every entry of every test holds."""
        failures = self.joined("∨", (total(self, SUM, self.apply("¬", test)) for test in tests))
        return self.report(rule, self.either(failures, lambda: original, better))

    @property
    def loop_depth(self) -> int:
        """Gives the depth of the body of the nearest loop, or 0 outside loops."""
        return max(self.loops, default=0)

    def varies(self, node: Node, depth: int = 0) -> bool:
        """Says whether the node may change while the loop at that depth runs. The default is the nearest loop."""
        seen, waiting, depth = set[Node](), [node], depth or self.loop_depth
        while waiting and depth:
            value = waiting.pop()
            if value.depth >= depth and value not in seen:
                seen.add(value)
                if value.op == "variable" and value not in self.makers:
                    return True
                waiting += self._needs[self.makers[value]] if value.op == "variable" else (*value.args, *value.shape)
        return False

    def is_whole(self, node: Node) -> bool:
        """Says whether the node is a copy of a value that is sure to be a whole number."""
        copies = self._copier.copies
        originals = [node] if node.op == "constant" else (old for old, new in copies.items() if new is node)
        return any(map(self._whole.__contains__, originals))

    @functools.cached_property
    def _whole(self) -> WholeNumbers:
        return WholeNumbers.of(self._original)

    def append(self, node: Node) -> Node:
        self.makers.update(dict.fromkeys(node.outputs or (), node))
        return super().append(node)

    def same_size(self, a: Node, b: Node, operands: Sequence[Node], template: str) -> Node:
        """Adds no check, since the original's checks have been copied already."""
        return a


class _RewritingCopier(Copier):
    """Copies nodes for the rewriter. A value that a loop only hands back bypasses it, so the rules can see it."""

    builder: Rewriter

    def copy_all(self, nodes: Iterable[Node]) -> None:
        """Copies views too where they stand, since the rules judge by a view's depth whether a loop changes it."""
        for node in nodes:
            self.copy(node)

    def _fill(self, block: Block, original: Block, owner: Node) -> None:
        rewriter, outer = self.builder, self.builder.loops
        if owner.op == "loop":
            size = counted.size if (counted := range_of(owner)) else None
            is_known = size and (size.op == "constant" or (size in self.copies and size not in original.params))
            turns = self.value(size) if size and is_known else rewriter.constant(math.inf)
            rewriter.loops = outer | {rewriter.depth: turns}
        super()._fill(block, original, owner)
        rewriter.site, rewriter.loops = owner.site, outer

    def _build(self, node: Node, args: tuple[Node, ...], blocks: tuple[Block, ...]) -> None:
        rewriter = self.builder
        rewriter.handed_on.update(args if node.op == "loop" else args[:1] if node.op == "put" else ())
        if node.outputs is not None:
            copy = Node(node.op, args, attr=node.attr, blocks=blocks, outputs=self.declared(node.outputs))
            if (copy := rewriter.improved(copy)).outputs is None:
                self.copies.update(zip(node.values, (*copy.shape, copy), strict=True))
                return
            rewriter.append(copy)
            # A value from outside a loop that every way out hands back needs no trip through the loop.
            inside = rewriter.depth + 1 if node.op == "loop" else rewriter.loop_depth
            ways = (block.results for block in blocks if block.results is not None)
            for output, first, *others in zip(node.values, *ways, strict=True) if blocks else ():
                if first.depth < inside and all(other is first for other in others):
                    self.copies[output] = first
        elif node.op in ENTRYWISE:
            self.copies[node] = rewriter.apply(node.op, *args)
        else:
            super()._build(node, args, blocks)
