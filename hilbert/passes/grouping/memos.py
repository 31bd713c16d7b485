"""Works out what depends only on a group once for that group, however many turns ask for it.

In `[x[i] − median(x[j] for j if g[j] = g[i]) for i]`, the first turn to reach a group stores its median, and later
turns read it. So nothing runs that would not have, and every error comes from the same turn as before.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from hilbert.ir.nodes import Block, Looping, Node, blocks_of, needs, self_calls, walk
from hilbert.passes.grouping.turns import DROPPED, Edit, LoopCopier, Turn


def memoize_groups(turn: Turn) -> None:
    for block in blocks_of(turn.body):
        for node in block.nodes:
            is_open = node.op == "nonzero" and node in turn.nodes and node not in turn.edits
            if is_open and node.values[1] in turn.live():
                _memoize(turn, block, node)


def _memoize(turn: Turn, block: Block, listing: Node) -> None:
    selection, rows = turn.selection(listing), listing.args[0].shape[0]
    queries = {each.query for each in selection.equalities}
    # A query that is a counter asks for each group only once, so there would be nothing to share.
    is_by_counter = all(query.op in ("variable", "+", "−") for query in queries)
    if is_by_counter or selection.bounds or selection.others or selection.windows:
        return
    shared = _shared(turn, block, listing, queries)
    used = needs([node for node in block.nodes if node not in shared], block.results or ())
    results = [value for node in shared for value in node.values if value in used]
    if not (_may_gain(turn, shared, rows) and all(turn.can_store(rows, each) for each in (rows, *results))):
        return
    # The other nodes on the way are repeated on a first visit, so that their checks keep their order among these.
    stretch = block.nodes[block.nodes.index(listing) : block.nodes.index(shared[-1]) + 1]
    places = turn.builder.apply("+", rows, 1)
    turn.tables |= {(listing, None): (places,)} | {(listing, value): (places, *value.shape) for value in results}
    turn.edits |= dict.fromkeys(walk(shared, into_loops=False), DROPPED)
    turn.edits[listing] = Edit(functools.partial(_look_up, turn, stretch, results), list(needs(stretch)))


def _shared(turn: Turn, block: Block, listing: Node, queries: set[Node]) -> list[Node]:
    """Finds the nodes of the block that use the group, and differ from turn to turn only by which group it is."""
    settled, grouped, found = set(listing.values), set(listing.values), [listing]
    for node in turn.nodes:
        # A query counts only as an index, since equal queries may differ in the sign of a zero, or in a derivative.
        indices = node.args[1:] if node.op in ("read", "pick") else node.args[:1] if node.op == "isIndex" else ()
        unsettled = turn.varying.intersection(turn.inputs[node]) - settled - queries.intersection(indices)
        if not unsettled and not self_calls(Block(nodes=[node])) and node not in turn.edits:
            settled.update(node.values)
            if not grouped.isdisjoint(turn.inputs[node]) and node in block.nodes:
                grouped.update(node.values)
                found.append(node)
    return found


def _may_gain(turn: Turn, shared: Sequence[Node], rows: Node) -> bool:
    """Says whether storing results is likely to pay, given that it keeps a comprehension from using threads."""
    if not turn.counted or not turn.loop.attr_as(Looping).is_independent:
        return True
    loops = {node for node in turn.nodes if node.op == "loop"}
    if turn.counted.size is rows:
        return loops.issubset(walk(shared))
    return not loops and turn.counted.size in turn.builder.size_texts


def _look_up(turn: Turn, stretch: Sequence[Node], results: Sequence[Node], copier: LoopCopier) -> None:
    builder, op, listing = copier.builder, copier.builder.apply, stretch[0]
    _, start, stop = turn.sorted_slice(listing, copier)
    # A group's results lie where its slice starts. Those of an empty group go in the spare last row, and never count.
    has_rows = op("<", start, stop)
    place = op("select", has_rows, start, copier[listing.args[0].shape[0]])
    keys = [(listing, value) for value in (None, *results)]
    is_stored = builder.read(copier.state[keys[0]], place)
    stored = (builder.read(copier.state[key], place) for key in keys[1:])
    later = builder.block_of(lambda: (*stored, *copier.state.values()))
    with builder.inside(Block()) as first:
        (inner := copier.inner()).copy_all(stretch)
        tables = dict(copier.state)
        for key, row in zip(keys, (has_rows, *inner.values(results)), strict=True):
            tables[key] = builder.put(tables[key], place, row)
        first.results = (*inner.values(results), *tables.values())
    builder.branch(is_stored, (later, first), (*copier.declared(results), *copier.received(list(tables))))
