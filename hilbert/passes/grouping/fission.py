"""Takes the sums under a condition out of a loop, since for all the turns at once they are a sort.

They are worked out beforehand without their checks, by reads that cannot fail. A check on the terms becomes one more
sum, of its failures, and runs as written only on a turn that has some.
"""

from __future__ import annotations

import functools

from hilbert.errors import ShapeError
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import ON_FAILURE, Block, Diagnostic, Node, needs, walk
from hilbert.ir.primitives.contraction.subscripts import SUM, Subscripts
from hilbert.passes.derivatives.builder import Copies
from hilbert.passes.grouping.turns import Edit, LoopCopier, Turn
from hilbert.passes.vectorizing import lifted
from hilbert.passes.vectorizing.batch import NeedsAnEntry, Refused


def sum_beforehand(turn: Turn) -> None:
    if not turn.counted or not turn.builder.is_known_size(turn.counted.size):
        return
    position = turn.counted.counter
    parts = {node: part for node in _reductions(turn, turn.counted.turn) if (part := _part(turn, position, node))}
    if not parts:
        return
    blocks: dict[Node, Block] = {}
    while last := next((node for node in reversed(_worthwhile(turn, parts)) if node not in blocks), None):
        try:
            blocks[last] = lifted(turn.builder, parts[last], position, turn.counted.size, is_speculative=True)
        except (Refused, NeedsAnEntry):
            del parts[last]
    copier = Copier(turn.builder, {})
    for node in _worthwhile(turn, parts):
        copier.copy_all(blocks[node].nodes)
        (totals,) = copier.values(blocks[node].results or ())
        edits = turn.counts if node.op == "nonzero" else turn.edits
        edits[node] = Edit(functools.partial(_read, turn, position, node, totals), [position])


def _reductions(turn: Turn, block: Block) -> list[Node]:
    """Finds the counts, contractions and checks that pass over a different number of rows on each turn."""
    on_failure = set(walk(node for each in turn.nodes if each.attr == ON_FAILURE for node in each.blocks[0].nodes))
    return [
        node
        for node in walk(block.nodes, into_loops=False)
        if node not in on_failure and node not in turn.edits and node not in turn.counts and not turn.is_ragged(node)
        if (node.op == "nonzero" and turn.varies(node.args[0]))
        or (node.op in ("contract", "check") and any(map(turn.is_ragged, node.args)))
        or (node.attr == ON_FAILURE and any(map(turn.is_ragged, turn.inputs[node])))
    ]


def _part(turn: Turn, position: Node, node: Node) -> Block | None:
    """Gives a block that works out a reduction from the position alone. For a check, that is its number of failures."""
    ending, value = list[Node](), node.args[0] if node.op in ("check", "branch") else node.values[0]
    nodes = turn.sources([value])
    if node.op == "check":
        fails = Node("¬", (value,), value.shape, site=node.site)
        value = Node("contract", (fails,), attr=Subscripts(SUM, (tuple(range(value.rank)),), ()), site=node.site)
        ending = [fails, value]
    earlier = turn.nodes[: turn.nodes.index(node)]
    if any(each.op == "check" and each.attr_as(Diagnostic).kind is ShapeError for each in earlier):
        return None
    is_free = all(each is position or each.depth <= turn.builder.depth for each in needs(nodes))
    is_safe = is_free and not any(each.op in ("check", "loop") for each in walk(nodes))
    return Block(nodes=nodes + ending, results=(value,)) if is_safe else None


def _worthwhile(turn: Turn, parts: dict[Node, Block]) -> list[Node]:
    """Leaves out the reductions over a list of positions that must still be made for some other use."""
    chosen = list(parts)
    while True:
        live = turn.live(node for node in chosen if node.op != "nonzero")
        lists = {
            node for node in turn.nodes if node.op == "nonzero" and turn.varies(node.args[0]) and node.values[1] in live
        }
        kept = [node for node in chosen if lists.isdisjoint(parts[node].nodes)]
        if kept == chosen:
            return [node for node in chosen if node.op != "nonzero" or node.values[0] in live]
        chosen = kept


def _read(turn: Turn, position: Node, node: Node, totals: Node, copier: LoopCopier) -> None:
    """Reads a turn's total. If that counts failures, it guards a branch that lists the terms and checks them."""
    builder = copier.builder
    total = builder.read(totals, copier[position])
    if node.op not in ("check", "branch"):
        copier[node.values[0]] = total
        return
    with builder.inside(Block(results=())) as failing:
        afresh = Copies(builder)
        afresh.update(turn.body.params, copier.values(turn.body.params))
        afresh.copy_all([*turn.sources(turn.needs[node]), node])
    builder.branch(total, (failing, Block(results=())), attr=ON_FAILURE)
