"""Describes one turn of a loop, and builds the loop again with some of its nodes replaced."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from hilbert.analysis.flow import sources
from hilbert.analysis.loops import range_of
from hilbert.ir.nodes import Block, Looping, Needs, Node, Shape, reads, walk
from hilbert.ir.primitives.layout import filled
from hilbert.passes.derivatives.builder import Carrier, Copies, DerivativeBuilder
from hilbert.passes.rewrites.selections import Selection, operands
from hilbert.passes.vectorizing.temporaries import fits_in


class Edit(NamedTuple):
    """Stands for a node: `build` makes its values from the copies of `uses`."""

    build: Callable[[LoopCopier], None]
    uses: Sequence[Node] = ()


class Turn:
    """Holds the nodes of a loop's body, outside any inner loops, and the edits that are planned for them."""

    def __init__(self, builder: DerivativeBuilder, loop: Node) -> None:
        self.builder, self.loop, self.body = builder, loop, loop.blocks[0]
        self.counted = range_of(loop)
        self.nodes = list(walk(self.body.nodes, into_loops=False))
        self.needs, self.inputs = Needs(), _Inputs()
        self.varying = set(self.body.params)
        for node in self.nodes:
            if not self.varying.isdisjoint(self.inputs[node]):
                self.varying.update(node.values)
        self.makers = {value: node for node in self.nodes for value in node.values}
        self.edits: dict[Node, Edit] = {}
        # Each of these gives the length of a list of positions, and serves only if nothing reads the list.
        self.counts: dict[Node, Edit] = {}
        # The new loop also carries these tables, which are given by their shapes and start as zeros.
        self.tables: dict[Hashable, Shape] = {}

    def varies(self, value: Node) -> bool:
        return not self.varying.isdisjoint(reads([value]))

    def is_ragged(self, value: Node) -> bool:
        """Says whether the value's shape changes from turn to turn."""
        return not self.varying.isdisjoint(value.shape)

    def can_store(self, rows: Node, value: Node) -> bool:
        """Says whether that many copies of a value take no more memory than something that the loop reads."""
        shape, room = (rows, *value.shape), (each.shape for each in self.needs[self.loop])
        return all(map(self.builder.is_known_size, shape)) and fits_in(shape, room)

    def selection(self, listing: Node) -> Selection:
        return Selection.of(listing.args[0], self.varies)

    def sorted_from(self, listing: Node) -> list[Node]:
        """Gives the values from which `sorted_slice` finds the rows that a `nonzero` lists."""
        windows, values = self.selection(listing).windows, operands(listing.args[0], self.varies)
        return [part for value in values for part in ((*value.args, *value.shape) if value in windows else [value])]

    def sorted_slice(self, listing: Node, copies: Copies) -> tuple[Node, Node, Node]:
        return self.selection(listing).over_all_rows(self.builder, copies.value, self.varies).sorted_slice(self.builder)

    def sources(self, values: Iterable[Node]) -> list[Node]:
        """Gives the nodes that these values come from, in order."""
        return sources(self.nodes, values, self.needs)

    def live(self, dropped: Iterable[Node] = ()) -> set[Node]:
        """Gives the values that are still needed after the edits so far, if these nodes go as well."""
        wanted, edits = set[Node](), self.edits | dict.fromkeys(dropped, DROPPED)

        def visit(block: Block) -> None:
            wanted.update(reads(block.results or ()))
            for node in reversed(block.nodes):
                if node in self.counts and node.values[1] not in wanted:
                    wanted.update(reads(self.counts[node].uses))
                elif node in edits:
                    wanted.update(reads(edits[node].uses))
                elif node.op in ("branch", "attempt"):
                    wanted.update(reads(node.args + node.values))
                    for arm in node.blocks:
                        visit(arm)
                elif not _is_optional(node) or not wanted.isdisjoint(node.values):
                    wanted.update(self.needs[node])

        visit(self.body)
        return wanted

    def edited(self) -> Node:
        """Builds the edited loop. Dead nodes go, or rewrites would share them with their copies in rare arms."""
        live = self.live()
        dead = (node for node in self.nodes if _is_optional(node) and live.isdisjoint(node.values))
        edits = dict.fromkeys(dead, DROPPED) | self.edits
        edits |= {node: edit for node, edit in self.counts.items() if node.values[1] not in live}
        tables = {key: filled(self.builder, 0, shape) for key, shape in self.tables.items()}
        return LoopCopier(self.builder, edits, tables, None).edited(self.loop, self.loop.args, self.loop.values)


DROPPED = Edit(lambda _: None)


def _is_optional(node: Node) -> bool:
    return not node.blocks and node.op not in ("check", "again")


class _Inputs(Needs):
    """Maps each node to what its values, and whether it fails, depend on. What only a message shows is left out."""

    def __missing__(self, node: Node) -> dict[Node, None]:
        return dict.fromkeys(reads(node.args[:1])) if node.op == "check" else super().__missing__(node)


class LoopCopier(Carrier):
    """Copies a loop with edits. Its state is further tables, for the edits to update."""

    def __init__(
        self, builder: DerivativeBuilder, edits: Mapping[Node, Edit], state: dict[Any, Node], outer: Copies | None
    ) -> None:
        super().__init__(builder, state, outer)
        self._edits = edits

    def edited(self, loop: Node, starts: Sequence[Node], outputs: Sequence[Node]) -> Node:
        copy = self.loop(loop, starts, outputs, list(self.state))
        copy.attr = Looping(loop.attr_as(Looping).name) if self.state else loop.attr
        return copy

    def copy(self, node: Node) -> None:
        self.builder.site = node.site
        self._edits[node].build(self) if node in self._edits else super().copy(node)
