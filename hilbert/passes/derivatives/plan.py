"""Chooses what a loop keeps of each turn, for reverse mode. All else is worked out again on the way back.

A table that is written in place is never kept. What was read from it is kept instead, or else an undo log, if that
would be much. The plan is generous, since whatever the way back does not use is pruned.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

from hilbert.analysis.flow import Flow, back_edges, entries, exits
from hilbert.analysis.loops import counters, offset, range_of
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import SELF_CALLS, Block, Node, broadcasts, defined_in, is_recursive, needs, self_calls, walk
from hilbert.ir.primitives import ENTRYWISE, gives_truth
from hilbert.ir.primitives.rules import Linear
from hilbert.passes.derivatives.rewinding import undo_logs
from hilbert.passes.derivatives.steps import direct, rule_of

_READS = ("read", "pick", "window")
_MOVES = (*_READS, "spread", "range", "table", "stack", "reshape", "concatenate", "indices", "varying")
# These give the same bits in every engine, so a branch or an index that comes from them is sure to be repeated.
_EXACT = ("+", "−", "·", "/", "plus", "negate", "select", "max", "min", "abs", "floor", "ceil", "sqrt", *_MOVES)
_RESHAPES = ("spread", "concatenate", "reshape")
_SORTING = ("sort", "argsort", "search")


def goes_on(nodes: Iterable[Node]) -> bool:
    """Says whether some path through these nodes starts another turn."""
    return any(node.op == "again" for node in walk(nodes, into_loops=False))


def inputs(node: Node) -> list[Node]:
    """Gives what a node uses from outside itself, sizes aside. Unlike `needs`, it does not see through views."""
    within, defined = list(walk([node])), defined_in(node)
    used = [arg for each in within for arg in each.args]
    used += (result for each in within for block in each.blocks for result in block.results or ())
    return [value for value in dict.fromkeys(used) if value not in defined and value.op != "constant"]


class Plan:
    def __init__(self, builder: Builder, root: Node, active: set[Node]) -> None:
        self.root, self._active, self.tables, sizes = root, active, _tables(root), builder.size_texts
        loops = [node for node in walk([root]) if node.op == "loop" and not active.isdisjoint(node.values)]
        # The backward pass rewinds these arguments, so nothing that is read from them has to be kept.
        self.logs = {param: log for loop in loops for param, log in undo_logs(builder, loop, self.tables)}
        self.rewound = {log.version for log in self.logs.values()}
        self._updates = {node for log in self.logs.values() for node in log.updates if node.op not in _READS}
        self.tables -= self.rewound
        self.inside = defined_in(root)
        lengths = (size for value in (*inputs(root), *self.inside) for size in value.shape)
        self._sizes = {size for size in (*sizes, *lengths) if size.op != "constant"}
        # This maps each block whose runs are counted to the values that it keeps.
        self.kept: dict[Block, dict[Node, None]] = {}
        # These branches and loops hold those blocks. Any other loop is run again, if it varies.
        self.recorded: set[Node] = set()
        # This maps each recorded loop to a stand-in for its number of turns.
        self.turns: dict[Node, Node] = {}
        # This maps each counter to its step.
        self.counters: dict[Node, float] = {}
        # These nodes are the same on every turn. The loop only adds up the cotangents of the hoisted ones.
        self.invariant: set[Node] = set()
        self.hoisted: set[Node] = set()
        # These values cannot be worked out again.
        self.stored: set[Node] = set()
        # Each writes a row of a constant table that no other turn writes, so no cotangent needs to be cleared.
        self.first_writes: set[Node] = set()
        self._inexact: set[Node] = set()
        self._masks: set[Node] = set()
        self._loop(root, [], [], {})
        sound = {*sizes, *(size for value in (*inputs(root), *root.values) for size in value.shape)}
        # Only the loop checks these sizes, so they may be anything if it never gets that far.
        self.unchecked = {size for value in self.inside for size in value.shape if self.is_outside(size)} - sound
        # A root that counts up to a size needs no other count of its turns, so they can still be shared among threads.
        counted = range_of(root)
        self.counted = counted if counted and counted.size in sound and self.is_outside(counted.size) else None

    def is_outside(self, value: Node) -> bool:
        return value not in self.inside

    def _is_invariant(self, value: Node) -> bool:
        return value not in self.inside or value in self.invariant

    def _is_whole(self, node: Node) -> bool:
        if node.op == "constant":
            return node.number.is_integer() and abs(node.number) < 2**50
        return self.is_length(node) or any(_is_near(node, counter) for counter in self.counters)

    def is_length(self, node: Node) -> bool:
        """Says whether the node is the length of an axis, give or take a whole number."""
        return any(each in self._sizes and _is_near(node, each) for each in (node, *node.args))

    def _loop(self, loop: Node, states: Sequence[Node], outer: Sequence[Block], kept: dict[Node, None]) -> None:
        (body,), calls, steps = loop.blocks, self_calls(loop.blocks[0]), counters(loop)
        self.recorded.add(loop)
        if not is_recursive(loop):
            kept[self.turns.setdefault(loop, Node("variable"))] = None
        for start, param in entries(loop):
            if param in steps and self._is_whole(start):
                self.counters[param] = steps[param]
        for position, (param, start) in enumerate(zip(body.params, loop.args, strict=True)):
            after, *others = {call.args[position] for call in calls} or {param}
            is_filled = after.op == "put" and after.args[0] is param and start not in self._active and not others
            if is_filled and self._differs_each_turn(after.args[1], body):
                self.first_writes.add(after)
        own = [param for param in body.params if param not in self.counters]
        self.kept[body] = {}
        self._store(own, self.kept[body])
        own = [param for param in own if param not in self.tables and param not in self.logs]
        self._block(body, [*states, *own], outer)
        for log in (self.logs[param] for param in body.params if param in self.logs):
            self.kept[log.block] |= dict.fromkeys(value for value in log.values if not self.is_outside(value))
            kept[log.last] = None

    def _differs_each_turn(self, index: Node, body: Block) -> bool:
        if index.op in ("+", "−") and not index.rank:
            moving = [arg for arg in index.args if not self.is_outside(arg)]
            return len(moving) == 1 and self._differs_each_turn(moving[0], body)
        return index in self.counters and index in body.params

    def _store(self, values: Iterable[Node], kept: dict[Node, None]) -> None:
        for value in itertools.filterfalse(self.rewound.__contains__, values):
            self.stored.add(value)
            if not value.rank:
                kept[value] = None

    def _block(self, block: Block, states: Sequence[Node], outer: Sequence[Block]) -> None:
        kept, blocks = self.kept.setdefault(block, {}), [*outer, block]

        def need(values: Iterable[Node], exactly: bool = False) -> None:
            for value in (each.args[0] if each.op == "spread" and each in self.stored else each for each in values):
                is_lost = value in self.stored or (exactly and value in self._inexact)
                if is_lost and not any(value in self.kept[each] for each in blocks):
                    kept[value] = None

        for node in block.nodes:
            used = inputs(node)
            need((n for value in (*node.args, *node.values) for n in value.shape if n not in node.values), exactly=True)
            is_inexact = not self._inexact.isdisjoint(used) or not _is_exact(node)
            is_stored = not self.stored.isdisjoint(node.args[:1])
            if node.op == "check":
                continue
            if node.op in SELF_CALLS:
                self._store(node.values, kept)
            elif not self_calls(Block(nodes=[node])) and all(map(self._is_invariant, (*used, *needs([node])))):
                self._note_invariant(node, is_inexact)
            elif node.op == "branch" and (self_calls(Block(nodes=[node])) or not self._active.isdisjoint(node.values)):
                need(node.args, exactly=True)
                self.recorded.add(node)
                for arm in node.blocks:
                    self._block(arm, states, blocks)
                self._store(node.values, {} if goes_on([node]) else kept)
            elif node.op == "loop" and not self._active.isdisjoint(node.values) and self._must_record(node):
                self._loop(node, states, blocks, kept)
                self._store(node.values, kept)
            elif node.op == "loop" and not self._active.isdisjoint(node.values):
                need(used)
                self._inexact.update(value for value in node.values if value.rank)
                kept |= dict.fromkeys(value for value in node.values if not value.rank)
            elif node.op == "nonzero" and not is_stored and self._inexact.isdisjoint(used):
                # The positions that an exact condition keeps are listed again.
                need(node.args)
            elif node.outputs is not None:
                self._store(node.values, kept)
                if node.op == "stated" and not self._active.isdisjoint(node.values):
                    need([*node.values, *inputs(Node("stated", blocks=node.blocks, outputs=()))])
            elif node.op == "put" or node in self._updates or (node.op in _RESHAPES and is_stored):
                need(node.args[1:-1], exactly=True)
                self._store([node], kept)
            else:
                need((*node.args[1:], *direct(node).args[1:]) if node.op in _READS else (), exactly=True)
                if node.op in _READS and is_stored:
                    self._store([node], kept)
                    continue
                need(node.args)
                if is_inexact and self._is_worth_keeping(node, states):
                    kept[node] = None
                elif is_inexact:
                    self._inexact.add(node)

    def _note_invariant(self, node: Node, is_inexact: bool) -> None:
        self.invariant.update((node, *node.values))
        if is_inexact:
            self._inexact.update(node.values)
        # A comparison of spread vectors is never written out, and so neither is its cotangent.
        inherits = (node.op in ENTRYWISE or node.op == "spread") and not self._masks.isdisjoint(node.args)
        if inherits or (gives_truth(node.op) and any(map(broadcasts, node.args))):
            self._masks.add(node)
        elif not broadcasts(node) and all(self.is_outside(size) for value in node.values for size in value.shape):
            self.hoisted.update(node.values)

    def _must_record(self, loop: Node) -> bool:
        """Says whether running an inner loop again would need a whole table, or might give other sizes."""
        has_own_sizes = any(size in loop.values for value in loop.values for size in value.shape)
        return has_own_sizes or not self.tables.isdisjoint(inputs(loop))

    def _is_worth_keeping(self, node: Node, states: Sequence[Node]) -> bool:
        """Says whether a value is costly to work out again, and no larger than something that the loop carries."""
        if not node.rank:
            return not _is_exact(node) or any(arg.rank for arg in node.args)
        is_costly = not _is_exact(node) and (node.op in ENTRYWISE or not isinstance(rule_of(node), Linear))
        return is_costly and any(Counter(node.shape) <= Counter(state.shape) for state in states)


def _is_near(node: Node, base: Node) -> bool:
    """Says whether the node is the base plus a whole constant."""
    return (gap := offset(node, base)) is not None and gap.whole is not None


def _is_exact(node: Node) -> bool:
    return node.op in (*_EXACT, *_SORTING) or gives_truth(node.op)


def _tables(root: Node) -> set[Node]:
    """Finds the arguments that come back to themselves with a part replaced, and all their versions on the way."""
    nodes, flow, found = list(walk([root])), Flow(), set[Node]()
    flow.add((node.args[0], node) for node in nodes if node.op in ("put", "concatenate"))
    flow.add(edge for node in nodes if node.op != "stated" for edge in exits(node))
    # Inner loops come first, so that an outer one sees through them, but no loop through the turns of another.
    for loop in (node for node in reversed(nodes) if node.op == "loop"):
        (body,), calls = loop.blocks, self_calls(loop.blocks[0])
        for position, param in enumerate(body.params):
            later = flow.after([param] if param.rank else []) - {param}
            if any(call.args[position] in later for call in calls):
                found.update(later, [param])
        flow.add((*entries(loop), *back_edges(loop)))
    return found
