"""Shows that the vectors of each turn are prefixes of vectors that all turns share, and builds those.

`x[:i]` is such a prefix as it stands, and `x[i:]` once it is reversed. The rows with `g[j] = g[i] ∧ t[j] ≤ t[i]` are a
prefix of their group, once that is sorted by t. Whatever is worked out row by row from a prefix is a prefix too.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from hilbert.ir.affine import unknowns
from hilbert.ir.nodes import Block, Node
from hilbert.ir.primitives import ENTRYWISE
from hilbert.ir.primitives.contraction.subscripts import Subscripts, label_sizes
from hilbert.ir.primitives.indexing import pick
from hilbert.ir.primitives.layout import counting
from hilbert.passes.grouping.turns import Edit, LoopCopier, Turn

_MOST_STEPS, _LONGER_THAN_THE_LOOP = 64, 4
_ROW_BY_ROW = ("read", "pick", "spread", "contract", "indices", "varying", *ENTRYWISE)


class Unsuited(Exception):
    """The turns have no prefix in common, or the loop over it has to start afresh on each."""


class Prefix:
    """Describes the vectors that an inner loop reads, which have one length. The shared ones have about `rows` rows."""

    def __init__(self, turn: Turn, length: Node, vectors: Sequence[Node]) -> None:
        self._turn, self.length, self._vectors, self._steps = turn, length, vectors, list(dict.fromkeys(vectors))
        self._leaves = [step for step in self._steps if not self._follows_rows(step)]
        self._listing = next((turn.makers.get(leaf) for leaf in self._leaves if leaf.op == "variable"), None)
        # These say whether the rows are taken from the last, and whether they are taken in any order but their own.
        self._is_backward = self.is_reordered = False
        # This says how far from the first window each of the others starts, if they all move with the turn.
        self._shifts: dict[Node, int | None] = {}
        self.rows = self._of_selection(self._listing) if self._listing else self._of_slices()

    def _follows_rows(self, node: Node) -> bool:
        """Says whether each row of the node comes from that row of its operands. If so, those join the steps."""
        turn = self._turn
        if [size for size in node.shape if turn.varies(size)] != [self.length] or len(self._steps) > _MOST_STEPS:
            raise Unsuited
        ragged = [arg for arg in dict.fromkeys(node.args) if turn.is_ragged(arg)]
        if node.op not in _ROW_BY_ROW:
            return False
        if self._is_copy(node):
            ragged = [node.args[0]]
        elif any(turn.varies(arg) for arg in node.args if arg not in ragged) or _mixes_rows(node, self.length):
            raise Unsuited
        self._steps += (arg for arg in ragged if arg not in self._steps)
        return True

    def _is_copy(self, node: Node) -> bool:
        is_read_in_order = node.op == "read" and [arg.op for arg in node.args[1:]] == ["range"]
        return node.op == "varying" or (is_read_in_order and node.args[0].shape[0] is self.length)

    def _of_selection(self, listing: Node) -> Node:
        if listing.op != "nonzero" or len(self._leaves) > 1:
            raise Unsuited
        selection = self._turn.selection(listing)
        sides = {(None if each.keys.op == "range" else each.keys, each.is_lower) for each in selection.bounds}
        sides |= {(None, False) for _ in selection.windows}
        if selection.others or len(sides) != 1 or any(self._turn.varies(each.args[1]) for each in selection.windows):
            raise Unsuited
        ((keys, self._is_backward),) = sides
        self.is_reordered = self._is_backward or keys is not None
        return (selection.windows[0] if selection.windows else listing).args[0].shape[0]

    def _of_slices(self) -> Node:
        turn, bounds = self._turn, self._turn.builder.bounds
        windows = [leaf for leaf in self._leaves if leaf.op == "window" and not turn.varies(leaf.args[0])]
        self._is_backward = self.is_reordered = any(turn.varies(window.args[1]) for window in windows)
        if any(leaf not in windows and (leaf.op != "range" or self._is_backward) for leaf in self._leaves):
            raise Unsuited
        with turn.builder.inside(Block()):
            if turn.counted:
                bounds.assume_index(turn.counted.counter, turn.counted.size)
            if self._is_backward:
                self._shifts = {window: bounds.difference(window.args[1], windows[0].args[1]) for window in windows}
                if None in self._shifts.values() or not self._has_fixed_end(windows[0]):
                    raise Unsuited
            if windows:
                return windows[0].args[0].shape[0]
            if turn.counted and bounds.is_below(self.length, turn.counted.size, -_LONGER_THAN_THE_LOOP):
                return turn.counted.size
        raise Unsuited

    def _has_fixed_end(self, window: Node) -> bool:
        is_clipped = self.length.op == "max" and self.length.args[1].equals(0)
        length = self.length.args[0] if is_clipped else self.length
        start, count = map(self._turn.builder.bounds.affine, (window.args[1], length))
        return bool(start and count and not any(map(self._turn.varies, unknowns(start + count))))

    def plan(self) -> list[Node]:
        """Plans to count the rows by a search, so that they need not be listed. Gives the values that `shared` uses."""
        turn = self._turn
        uses = [arg for step in self._steps for arg in (*step.args, *step.shape) if not turn.is_ragged(arg)]
        if not self._listing:
            return uses
        turn.counts[self._listing] = Edit(self._count, turn.sorted_from(self._listing))
        return uses + turn.sorted_from(self._listing)

    def _count(self, copier: LoopCopier) -> None:
        assert self._listing
        _, start, stop = self._turn.sorted_slice(self._listing, copier)
        copier[self.length] = copier.builder.apply("−", stop, start)

    def room(self) -> Node:
        """Gives a size that is above every place."""
        return self._turn.builder.apply("+", self.rows, _LONGER_THAN_THE_LOOP)

    def shared(self, copier: LoopCopier) -> tuple[dict[Node, Node], Callable[[Node], Node]]:
        """Builds the shared vectors, and a function that gives the place in them of each row of the turn's own.

        They are worked out once. No check guards their rows, so no read may fail.
        """
        builder, op, wholes = copier.builder, copier.builder.apply, copier.inner()
        wholes[self.length] = self.room()
        if self._listing:
            order, start, stop = self._turn.sorted_slice(self._listing, copier)
            for window in self._turn.selection(self._listing).windows[:1]:
                order = op("−", order, copier[window.args[1]])
            # A derivative adds up its cotangents in place only if they have a size that is known outside the loop.
            wholes[self._leaves[0]] = pick(builder, order, counting(builder, self.room()), 0.0)
        else:
            start = copier[self._leaves[0].args[1]] if self._is_backward else builder.constant(0)
            stop = op("+", start, copier[self.length])
        place = functools.partial(op, "−", op("−", stop, 1)) if self._is_backward else functools.partial(op, "+", start)

        @functools.cache
        def whole(node: Node) -> Node:
            if node not in self._steps or node.op in ("variable", "range"):
                return wholes[node]
            if self._is_copy(node):
                return whole(node.args[0])
            args, shape = tuple(map(whole, node.args)), wholes.values(node.shape)
            if node.op == "window":
                first = builder.constant(self._shifts[node] or 0) if self._is_backward else args[1]
                args = args[0], op("+", first, counting(builder, shape[0]))
            if node.op in ("read", "window"):
                return builder.add("pick", args, shape, 0.0)
            return builder.add(node.op, args, shape, node.attr)

        return {vector: whole(vector) for vector in self._vectors}, place


def _mixes_rows(node: Node, length: Node) -> bool:
    if node.op != "contract":
        return node.op in ("read", "pick") and length in node.args[0].shape
    return any(label_sizes(node)[label] is length for label in node.attr_as(Subscripts).reduced)
