"""Reverse mode: goes back over the program, and adds up each value's cotangent."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from hilbert.derivatives import steps
from hilbert.derivatives.activity import Flow, differentials
from hilbert.derivatives.changes import Change, Crossing, Mask, added
from hilbert.derivatives.plan import Plan, goes_on, inputs, is_recursive
from hilbert.derivatives.tape import Stack, Tape, record, sound_size
from hilbert.derivatives.writer import Copies, Writer
from hilbert.ir import SELF_CALLS, Block, Looping, Node, walk
from hilbert.primitives import entrywise
from hilbert.primitives.layout import filled
from hilbert.primitives.rules import Differential, Step

# The last turn of a loop is undone by itself, so that the others need not ask which they are.
Turn: TypeAlias = Literal["last", "earlier", "any"]


class Pullback:
    """From cotangents of the results to those of the sources, over nodes that have been run."""

    def __init__(
        self,
        copies: Copies,
        nodes: Sequence[Node],
        sources: Sequence[Node],
        results: Sequence[Node],
        tapes: dict[Node, Tape] | None = None,
    ) -> None:
        """Without `tapes`, the nodes stand in open blocks, where their loops are made to record."""
        self._copies, self._sources, self._results, writer = copies, sources, results, copies.writer
        self._nodes, self._active = (
            [node for node in nodes if node not in sources],
            Flow(nodes).active(sources, results),
        )
        self._tapes = {} if tapes is None else tapes
        for node in self._nodes:
            if node.op == "loop" and node not in self._tapes and not self._active.isdisjoint(node.values):
                plan = Plan(node, self._active, writer.size_texts)
                if tapes is None:
                    with writer.replacing(node):
                        self._tapes[node] = record(plan, copies, node.values)
                else:
                    self._tapes[node] = record(plan, copies, copies.inner().declare(node.values))

    def __call__(self, seeds: Sequence[Change | None]) -> list[Change | None]:
        sweep = _Sweep(self._copies.writer, self._active, self._tapes)
        sweep.seed(self._results, seeds)
        sweep.nodes(self._nodes, self._copies)
        return [sweep.changes.get(source) for source in self._sources]


class _OpenLoop(NamedTuple):
    node: Node
    # What a self-call does on the way back.
    call: Callable[[Node, Copies], None]


class _Sweep:
    def __init__(self, writer: Writer, active: set[Node], tapes: dict[Node, Tape]) -> None:
        self._writer, self._active, self._tapes = writer, active, dict(tapes)
        self.changes: dict[Node, Change] = {}
        # The tape in hand, and how far it has been unwound.
        self._tape: Tape | None = None
        self._tops: dict[Hashable, Node] = {}
        self._loop: _OpenLoop | None = None
        self._aliases: dict[Node, Node] = {}
        self._masks: dict[Hashable, dict[Node, Mask]] = {}

    def _key(self, value: Node) -> Node:
        while value in self._aliases:
            value = self._aliases[value]
        return value

    def seed(self, values: Iterable[Node], changes: Iterable[Change | None]) -> None:
        for value, change in zip(map(self._key, values), changes, strict=True):
            if change is not None and value in self._active:
                self.changes[value] = added(self._writer, self.changes.get(value), change)

    def _taken(self, values: Iterable[Node]) -> list[Change | None]:
        return [self.changes.pop(value, None) for value in values]

    # ── Outside any loop, or in work that is simply done again ──

    def nodes(self, nodes: Sequence[Node], copies: Copies) -> None:
        for node in _backward(nodes):
            if not self.changes.keys().isdisjoint(node.values):
                self._node(node, copies)

    def _node(self, node: Node, copies: Copies) -> None:
        self._writer.site = node.site
        if node.op == "loop":
            self._root(node, copies)
        elif node.op == "branch":
            seeds = self._taken(node.values)

            def arm(block: Block) -> None:
                self._replay(block.nodes, inner := copies.inner())
                self.seed(block.results or (), seeds)
                self.nodes(block.nodes, inner)

            self._either(copies[node.args[0]], node.blocks, arm, copies)
        elif node.op == "stated":
            self._stated(node, copies)
        else:
            self._primitive(node, copies)

    def _replay(self, nodes: Iterable[Node], copies: Copies) -> None:
        writer = self._writer
        for node in nodes:
            if node.op == "differential":
                copies[node] = writer.fresh(filled(writer, 0, copies.of(node.shape)))
            elif node.op == "loop" and not self._active.isdisjoint(node.values):
                plan = Plan(node, self._active, writer.size_texts)
                self._tapes[node] = record(plan, copies, copies.declare(node.values))
            else:
                copies.copy(node)

    def _primitive(self, node: Node, copies: Copies) -> None:
        writer, change, result = self._writer, self.changes.pop(node), copies[node]
        node = steps.direct(node, copies)
        positions = [k for k in steps.carriers(node) if node.args[k] in self._active]
        step, rule = Step(writer, copies.of(node.args), result, node), steps.rule_of(node, positions)
        assert rule is not None
        if isinstance(rule, Differential):
            nodes, placeholders, result = steps.expanded(writer, step, rule, positions)
            shares = Pullback(Copies(writer), nodes, list(placeholders.values()), [result])([change])
            self.seed((node.args[k] for k in placeholders), shares)
            return
        # A row is read from the cotangent of a `put` before that is written to.
        for position in reversed(positions):
            key = self._key(node.args[position])
            if position == 0 and self._tape and node in self._tape.plan.first_writes:
                self.seed([key], [change])
            else:
                self.changes[key] = steps.backward(step, rule, position, change, self.changes.get(key))

    def _stated(self, node: Node, copies: Copies) -> None:
        (rule,), inner = node.blocks, copies.inner()
        inner.update(rule.params, copies.of(node.values))
        self._replay(rule.nodes, inner)
        wanted = [pair for pair in zip(rule.results or (), self._taken(node.values), strict=True) if pair[1]]
        sources = [each for each in differentials(rule) if each.args[0] in self._active]
        pullback = Pullback(inner, rule.nodes, sources, [result for result, _ in wanted], {})
        self.seed((each.args[0] for each in sources), pullback([seed for _, seed in wanted]))
        self.nodes(rule.nodes, inner)

    def _either(
        self,
        condition: Node,
        blocks: Sequence[Block],
        undo: Callable[[Block], None],
        copies: Copies,
        tops: Sequence[Hashable] = (),
    ) -> None:
        """A branch whose arms add to the cotangents so far, which pass through it to be added to in place."""
        writer, changes, before, arms = self._writer, self.changes, self._tops, []
        for block in blocks:
            self.changes, self._tops = dict(changes), dict(before)
            with writer.inside(Block()) as arm:
                undo(block)
            arms.append((arm, self.changes, self._tops))
        altered = {key: None for _, its, _ in arms for key, change in its.items() if change is not changes.get(key)}
        crossing = Crossing(writer, altered, self._size(copies))
        for _, its, _ in arms:
            crossing.admit(its)
        for arm, its, its_tops in arms:
            with writer.inside(arm):
                arm.results = (*(its_tops[key] for key in tops), *crossing.packed(its, self._size(copies)))
        counts, totals = writer.like([before[key] for key in tops]), crossing.declared()
        writer.branch(condition, [arm for arm, _, _ in arms], counts + totals)
        surviving = {key: change for key, change in changes.items() if all(key in its for _, its, _ in arms)}
        self.changes, self._tops = surviving | crossing.unpacked(totals), before | dict(zip(tops, counts, strict=True))

    def _size(self, copies: Copies) -> Callable[[Node], Node]:
        def size(original: Node) -> Node:
            is_unchecked = self._tape is not None and original in self._tape.plan.unchecked
            copy = copies[self._key(original)]
            return sound_size(self._writer, copy) if is_unchecked else copy

        return size

    # ── In a recorded loop ──

    def _root(self, node: Node, copies: Copies) -> None:
        outer, tape, inner = (self._tape, self._tops, self._aliases), self._tapes[node], copies.inner()
        self._tape, self._tops = tape, {key: tape.state[key] for key in tape.tops(node)}
        self._aliases = self._aliases | tape.plan.aliases
        if tape.turns is not None:
            inner[tape.plan.turns[node]] = tape.turns
        self._recorded_loop(node, inner)
        inner.update(tape.plan.aliases, (copies[tape.plan.resolved(param)] for param in tape.plan.aliases))
        self._invariants(node.blocks[0], inner)
        self._tape, self._tops, self._aliases = outer

    def _invariants(self, block: Block, outer: Copies) -> None:
        """What was the same on every turn is undone once, from the total of its cotangents, if it was ever reached."""
        assert self._tape is not None
        tape, plan, copies = self._tape, self._tape.plan, outer.inner()
        for node in block.nodes:
            if node in plan.invariant:
                self._replay([node], copies)
            elif node in plan.recorded and node.op == "loop":
                params = [param for param in node.blocks[0].params if param in plan.aliases]
                copies.update(params, (copies[plan.resolved(param)] for param in params))
        for node in reversed(block.nodes):
            if node in plan.invariant:
                self.nodes([node], copies)
            for inner in node.blocks if node in plan.recorded else ():
                if any(value in self.changes for each in walk(inner.nodes) for value in each.values):
                    was_reached = entrywise(self._writer, "<", 0, tape.state[inner])
                    self._either(was_reached, (inner, Block()), lambda arm: self._invariants(arm, copies), copies)

    def _totals(self, node: Node) -> list[Node]:
        """The values from outside a loop, and the hoisted ones in it, to whose cotangents it adds."""
        assert self._tape is not None
        (body,), hoisted = node.blocks, self._tape.plan.hoisted
        used = inputs(Node("loop", blocks=node.blocks, outputs=()))
        used += [param for param in body.params if param in self._aliases]
        used += [value for each in walk(body.nodes) for value in each.values if value in hoisted]
        return [key for key in dict.fromkeys(map(self._key, used)) if key in self._active]

    def _recorded_loop(self, node: Node, copies: Copies) -> None:
        (body,), outer = node.blocks, self._loop
        params = [param for param in body.params if param in self._active and param not in self._aliases]
        if is_recursive(node):
            self._recursion(node, params, copies)
        else:
            self._turns(node, params, copies)
        self._loop = outer
        self.seed((node.args[body.params.index(param)] for param in params), self._taken(params))

    def _enter(self, node: Node, copies: Copies, turn: Node | None) -> Copies:
        assert self._tape is not None
        plan, inner, writer = self._tape.plan, copies.inner(), self._writer
        for param, start in zip(node.blocks[0].params, node.args, strict=True):
            if param in plan.aliases:
                inner[param] = copies[start]
            elif turn is not None and param in plan.counters:
                step = plan.counters[param]
                moved = turn if abs(step) == 1 else entrywise(writer, "·", turn, abs(step))
                is_plain = start.equals(0) and step > 0
                inner[param] = moved if is_plain else entrywise(writer, "+" if step > 0 else "−", copies[start], moved)
        return inner

    def _turns(self, node: Node, params: Sequence[Node], copies: Copies) -> None:
        assert self._tape is not None
        writer, (body,), tops = self._writer, node.blocks, self._tape.tops(node)
        turns = copies[self._tape.plan.turns[node]]
        self.seed(body.results or (), self._taken(node.values))
        self._block(body, last := self._enter(node, copies, turns), "last")
        carried, masks = [*params, *self._totals(node)], self._masks.setdefault(node, {})
        changing_sizes = [param for param in body.params if param not in self._aliases]
        crossing = Crossing(writer, carried, self._size(copies), changing_sizes, masks)
        changes, before = self.changes, self._tops

        def declare() -> tuple[Node, ...]:
            return (*(writer.variable() for _ in tops), *crossing.declared())

        def turn(done: Node, state: Sequence[Node]) -> Sequence[Node]:
            self._tops, self.changes = (
                before | dict(zip(tops, state, strict=False)),
                crossing.unpacked(state[len(tops) :]),
            )
            later, positions = self._taken(params), [body.params.index(param) for param in params]
            self._loop = _OpenLoop(node, lambda call, _: self.seed((call.args[k] for k in positions), later))
            inner = self._enter(node, copies, entrywise(writer, "−", entrywise(writer, "−", turns, 1), done))
            self._block(body, inner, "earlier")
            return (*(self._tops[key] for key in tops), *crossing.packed(self.changes, self._size(inner)))

        crossing.admit(changes)
        backward = crossing.settled(lambda: writer.counting(turns, declare, turn))
        starts = (writer.constant(0), *(before[key] for key in tops), *crossing.packed(changes, self._size(last)))
        writer.site = node.site
        writer.loop(node.attr_as(Looping).name, backward, starts, state := declare())
        self._tops = before | dict(zip(tops, state, strict=False))
        self.changes = changes | crossing.unpacked(state[len(tops) :])

    def _recursion(self, node: Node, params: Sequence[Node], copies: Copies) -> None:
        """Another recursion, from the cotangents of the results to those of the arguments."""
        assert self._tape is not None
        writer, (body,), tops, totals = self._writer, node.blocks, self._tape.tops(node), self._totals(node)
        results = [value for value in node.values if value in self._active]
        changing_sizes = [*node.values, *(param for param in body.params if param not in self._aliases)]
        # The totals go both ways, and one set of masks serves both.
        masks = self._masks.setdefault(node, {})
        down, up = (
            Crossing(writer, [*each, *totals], self._size(copies), changing_sizes, masks) for each in (results, params)
        )
        changes, before = self.changes, self._tops

        def sent(crossing: Crossing, size: Callable[[Node], Node]) -> tuple[Node, ...]:
            return (*(self._tops[key] for key in tops), *crossing.packed(self.changes, size))

        def received(crossing: Crossing) -> tuple[Node, ...]:
            counts, variables = tuple(writer.variable() for _ in tops), crossing.declared()
            self._tops = self._tops | dict(zip(tops, counts, strict=True))
            self.changes |= crossing.unpacked(variables)
            return counts + variables

        def call(recurse: Node, inner: Copies) -> None:
            mine, own = dict(zip(node.values, recurse.values, strict=True)), self._taken(params)
            pairs = zip(results, self._taken(mine[value] for value in results), strict=True)
            self.changes |= {value: change for value, change in pairs if change}
            args = sent(down, lambda size: self._size(inner)(mine.get(size, size)))
            self._taken(results)
            writer.site = recurse.site
            writer.append(Node("recurse", args, attr=recurse.attr, outputs=received(up)))
            theirs = self._taken(params)
            self.seed(params, own)
            self.seed((recurse.args[body.params.index(param)] for param in params), theirs)

        def attempt() -> Block:
            self.changes, self._tops, self._loop = {}, before, _OpenLoop(node, call)
            with writer.inside(Block()) as backward:
                backward.params = received(down)
                self.seed(
                    (body.results[node.values.index(value)] for value in results if body.results), self._taken(results)
                )
                self._block(body, inner := self._enter(node, copies, None), "any")
                backward.results = sent(up, self._size(inner))
            return backward

        down.admit(changes)
        backward = down.settled(attempt)
        self.changes, self._tops = changes, before
        starts = sent(down, self._size(copies))
        self._taken(results)
        writer.site = node.site
        writer.loop(node.attr_as(Looping).name, backward, starts, received(up))

    def _block(self, block: Block, copies: Copies, turn: Turn) -> None:
        assert self._tape is not None
        plan = self._tape.plan
        self._restore(block, copies)
        for node in _backward(block.nodes):
            self._writer.site = node.site
            if node.op in SELF_CALLS:
                assert self._loop is not None
                self._loop.call(node, copies)
            elif node in plan.recorded and node.op == "loop":
                self._recorded_loop(node, copies)
            elif node in plan.recorded:
                self._recorded_branch(node, copies, turn)
            elif plan.hoisted.isdisjoint(node.values):
                self.nodes([node], copies)

    def _recorded_branch(self, node: Node, copies: Copies, turn: Turn) -> None:
        assert self._tape is not None
        seeds, blocks = self._taken(node.values), node.blocks
        if goes_on([node]):
            blocks = tuple(
                arm for arm in blocks if (goes_on(arm.nodes) if turn == "earlier" else arm.results is not None)
            )

        def undo(arm: Block) -> None:
            self.seed(arm.results or (), seeds if arm.results else ())
            self._block(arm, copies.inner(), turn)

        if len(blocks) == 1:
            undo(*blocks)
        else:
            self._either(copies[self._key(node.args[0])], blocks, undo, copies, self._tape.tops(node))

    def _restore(self, block: Block, copies: Copies) -> None:
        """The block's values as they were in its last run that has not been undone."""
        assert self._tape is not None
        writer, tape, plan = self._writer, self._tape, self._tape.plan
        self._tops = self._tops | {block: entrywise(writer, "−", self._tops[block], 1)}
        own, kept = {value for node in block.nodes for value in node.values}, plan.kept[block]

        def restore(values: Iterable[Node]) -> None:
            for value in values:
                if value in kept:
                    copies[value] = tape.pop(writer, Stack(block, value), copies.of(value.shape), self._tops)
                elif value in plan.stored:
                    # Only its shape is ever asked for.
                    copies[value] = filled(writer, 0, copies.of(value.shape))

        restore(value for value in kept if not value.rank)
        restore(value for value in dict.fromkeys([*block.params, *kept]) if value.rank and value not in own)
        copies.update(
            aliased := [param for param in plan.aliases if plan.resolved(param) in kept],
            copies.of(map(plan.resolved, aliased)),
        )
        for node in block.nodes:
            if goes_on([node]) and node.op != "loop":
                break
            is_known = all(value in kept or value in plan.stored for value in node.values)
            if node.op == "loop" and node not in plan.recorded and plan.stored.isdisjoint(node.values) and node.values:
                self._replay([node], inner := copies.inner())
                copies.update(fresh := [value for value in node.values if value not in kept], inner.of(fresh))
            elif not is_known or (node.op == "spread" and node not in kept):
                self._replay([node], copies)
            else:
                restore(value for value in node.values if value.rank)


def _backward(nodes: Sequence[Node]) -> list[Node]:
    """Last first, but each `put` as soon as can be, so that reads of the old table add to a cotangent that exists."""
    first_use: dict[Node, int] = {}
    place: dict[Node, int] = {}
    for position, node in reversed(list(enumerate(nodes))):
        place[node] = first_use.get(node, len(nodes)) if node.op == "put" else position
        for value in inputs(node) if node.blocks else node.args:
            first_use[value] = min(first_use.get(value, place[node]), place[node])
    return sorted(nodes, key=place.__getitem__)[::-1]
