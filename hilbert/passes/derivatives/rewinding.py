"""Takes a table or a queue back to what it was on an earlier turn, by undoing that turn's updates.

A turn that reads long stretches of its table, as in `sum(h[:t]²)`, would fill the tape with copies of them. So the
tape keeps an undo log instead: the rows that each turn overwrote or dropped. The way back starts from the last version.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import Block, Node, Shape, blocks_of, defined_in, reads, self_calls, walk
from hilbert.ir.operations import Op
from hilbert.ir.primitives.indexing import window
from hilbert.ir.primitives.layout import concatenate
from hilbert.passes.derivatives.steps import direct

_ZERO = Node("constant", attr=0.0)


class UndoLog(NamedTuple):
    """Says how to rewind one argument of a loop."""

    # This is the version that a turn reads much of: the argument itself, or what the turn makes of it.
    version: Node
    # This block starts the next turn, and keeps the logged values.
    block: Block
    # This maps the updates of one turn, from the last to the first, to the values that are kept to undo them.
    updates: dict[Node, tuple[Node, ...]]
    # This output of the loop holds the argument's last version.
    last: Node

    @property
    def values(self) -> list[Node]:
        logged = [value for values in self.updates.values() for value in values]
        return [*(size for value in logged for size in value.shape), *logged]

    def rewound(self, builder: Builder, table: Node, popped: Callable[[Node], Node]) -> Node:
        for node, logged in self.updates.items():
            values = list(map(popped, logged))
            if node.op == "put":
                table = builder.put(table, *values)
            elif node.op == "concatenate":
                table = window(builder, table, *values)
            else:
                table = concatenate(builder, concatenate(builder, values[0], table), values[1])
        return table


def undo_logs(builder: Builder, loop: Node, tables: Collection[Node]) -> Iterator[tuple[Node, UndoLog]]:
    """Finds the arguments that are worth rewinding, and adds the values that their logs need to the loop."""
    (body,), calls = loop.blocks, self_calls(loop.blocks[0])
    if [call.op for call in calls] != ["again"]:
        return
    path = [block for block in blocks_of(body) if calls[0] in self_calls(block)]
    for param, start, after in zip(body.params, loop.args, calls[0].args, strict=True):
        # The last version of a table that an outer loop hands in would have to be kept on every outer turn.
        versions = _versions(param, after) if param.rank and start not in tables else []
        # The last turn makes no new version, unless it does so before it decides to stop.
        candidates = (param, after)[: 1 + (after in path[-1].nodes)] if len(versions) > 1 else ()
        if version := next((each for each in candidates if _is_read_at_length(loop, path, each, versions)), None):
            pairs = itertools.pairwise(versions)
            updates = {new: _logged(next(each for each in path if new in each.nodes), new, old) for new, old in pairs}
            sizes = [size for size in param.shape if size in body.params]
            loop.outputs = (*loop.values, *Copier(builder, {}).declared(_returned(builder, body, (*sizes, param))))
            yield param, UndoLog(version, path[-1], updates, loop.values[-1])


def _versions(param: Node, value: Node, most: int = 8) -> list[Node]:
    """Follows a value back to the argument through the updates that made it. Gives nothing if it has another source."""
    if value is param:
        return [param]
    op = direct(value).op
    is_update = most and (op in ("window", "concatenate") or (op == "put" and value.attr is None))
    sources = value.args[: 2 if op == "concatenate" else 1] if is_update else ()
    return next(([value, *earlier] for source in sources if (earlier := _versions(param, source, most - 1))), [])


def _is_read_at_length(loop: Node, path: Sequence[Block], table: Node, versions: Sequence[Node]) -> bool:
    """Says whether a turn reads much of the table: all of it, a part of changing size, or entries in a loop."""
    inside = defined_in(loop)
    if not inside.isdisjoint(versions[-1].shape[1:]):
        return False
    if versions[-1].shape[0] not in inside and any(version.op != "put" for version in versions[:-1]):
        # A vector of lags is short, and is quicker kept than rewound.
        return False
    steps = [node for block in path for node in block.nodes if not self_calls(Block(nodes=[node]))]
    in_loops = {each for node in walk(steps) if node.op == "loop" for each in walk(node.blocks[0].nodes)}
    return any(
        node.op not in ("read", "pick", "window", "spread") or node in in_loops or not inside.isdisjoint(node.shape)
        for node in walk(steps)
        if node not in versions and table in reads(node.args)
    )


def _logged(block: Block, node: Node, before: Node) -> tuple[Node, ...]:
    def made(op: Op, *args: Node, shape: Shape = ()) -> Node:
        new = Node(op, args, shape, site=node.site, depth=node.depth)
        block.nodes.insert(block.nodes.index(node), new)
        return new

    def own(value: Node) -> Node:
        """Gives the value as a new node for the log to keep, so that the rest of the tape's plan is not affected."""
        return made("varying", value, shape=value.shape)

    def rows(start: Node, count: Node) -> Node:
        return made("window", before, start, shape=(count, *before.shape[1:]))

    if node.op == "put":
        indices = node.args[1:-1]
        shape = (*max((index.shape for index in indices), key=len), *before.shape[len(indices) :])
        return *map(own, indices), made("read", before, *indices, shape=shape)
    if node.op == "concatenate":
        return own(_ZERO if before is node.args[0] else node.args[0].shape[0]), own(before.shape[0])
    # An empty slice may start anywhere.
    start = made("select", node.shape[0], direct(node).args[1], _ZERO)
    stop = made("+", start, node.shape[0])
    return rows(_ZERO, start), rows(stop, made("−", before.shape[0], stop))


def _returned(builder: Builder, block: Block, values: tuple[Node, ...]) -> tuple[Node, ...]:
    """Makes every exit of a loop's block return these values too, and gives what stands for them at its end."""
    for node in block.nodes:
        if node.op == "branch" and self_calls(Block(nodes=[node])):
            for arm in node.blocks:
                if arm.results is not None:
                    _returned(builder, arm, values)
            values = Copier(builder, {}).declared(values)
            node.outputs = (*node.values, *values)
    block.results = (*(block.results or ()), *values)
    return values
