"""Finds sizes that only seem to vary: (i + 9) − i is 9, and a list that drops a row as it gains one keeps its size."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence

from hilbert.analysis.counting import WholeNumbers, sizes_among
from hilbert.ir.affine import Affine
from hilbert.ir.nodes import SELF_CALLS, Block, Node, defined_in, replace
from hilbert.passes.schedule import Program
from hilbert.passes.schedule.sums import Sums


def settle_sizes(program: Program) -> None:
    """Replaces each whole scalar by the first that is sure to equal it."""
    top, whole, varying = program.block, program.whole, set[Node]()
    while True:
        before, equalities = len(varying), _Equalities(whole, varying)
        equalities.visit(top, ChainMap(), ())
        if len(varying) == before:
            break
    if equalities.same:
        replace(top, equalities.same)


class _Equalities:
    """Takes every size that a loop carries to stay as it starts, and adds to `varying` those that do not."""

    def __init__(self, whole: WholeNumbers, varying: set[Node]) -> None:
        self.same: dict[Node, Node] = {}
        self._sums, self._varying = Sums(whole), varying

    def visit(self, block: Block, first: ChainMap[Affine, Node], params: Sequence[Node]) -> None:
        sums = self._sums
        for node in block.nodes:
            sums.note(node)
            if node.op == "loop":
                for size in sizes_among(node.blocks[0].params):
                    if (start := node.args[node.blocks[0].params.index(size)]) in sums.whole:
                        self._assume_steady(size, start)
            elif node.op in SELF_CALLS:
                for param, argument in zip(params, node.args, strict=True):
                    if param in sums.known and (argument not in sums.whole or sums.of(argument) != sums.known[param]):
                        self._varying.add(param)
            for inner in node.blocks:
                self.visit(inner, first.new_child(), inner.params if node.op == "loop" else params)
            if node.blocks:
                self._join(node, first)
            elif node in sums.known and not node.rank:
                self._name(node, first)

    def _assume_steady(self, size: Node, start: Node) -> None:
        if size not in self._varying:
            self._sums.known[size] = self._sums.of(start)
            self.same[size] = self.same.get(start, start)

    def _join(self, node: Node, first: ChainMap[Affine, Node]) -> None:
        """A size that every way out gives alike, and that is known outside, need not come out."""
        ways = [block.results for block in node.blocks if block.results is not None]
        inside = None
        for size in sizes_among(node.values):
            results = [way[node.values.index(size)] for way in ways]
            sums = {self._sums.of(result) if result in self._sums.whole else None for result in results}
            if len(sums) == 1 and (common := sums.pop()):
                inside = inside or defined_in(node)
                if inside.isdisjoint(common.terms) and (equal := _plain(common) or first.get(common)):
                    self._sums.known[size], self.same[size] = common, equal

    def _name(self, node: Node, first: ChainMap[Affine, Node]) -> None:
        total = self._sums.known[node]
        if (equal := _plain(total) or first.setdefault(total, node)) is not node:
            self.same[node] = equal


def _plain(total: Affine) -> Node | None:
    """The constant or the single value that it is."""
    if not total.terms:
        return Node("constant", attr=float(total.constant))
    (unknown, factor), *others = total.terms.items()
    return unknown if isinstance(unknown, Node) and factor == 1 and not others and not total.constant else None
