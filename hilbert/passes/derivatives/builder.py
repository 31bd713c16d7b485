"""Builds and copies IR whose sizes have been checked already."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hilbert.ir.bounds import Bounds
from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import SELF_CALLS, VIEWS, Block, Looping, Node, self_calls


class DerivativeBuilder(Builder):
    """Builds at the current position of another builder, without checking sizes."""

    def __init__(self, builder: Builder) -> None:
        vars(self).update(vars(builder), _scopes=list(builder._scopes))
        # What it learns of sizes inside its own blocks must not hold where the other builder stands.
        self.bounds = Bounds(self.recall, self.remember, self.settled)
        self.bounds.order = builder.bounds.order

    def same_size(self, a: Node, b: Node, operands: Sequence[Node], template: str) -> Node:
        return a

    @property
    def open_blocks(self) -> list[Block]:
        """Lists the open blocks, from the outermost to the current one."""
        return [scope.block for scope in self._scopes]

    @contextmanager
    def replacing(self, node: Node) -> Iterator[None]:
        """Puts whatever is built in this context in the place of a node of an open block."""
        scopes, blocks = self._scopes, self.open_blocks
        depth = next(k for k in reversed(range(len(blocks))) if node in blocks[k].nodes)
        self._scopes = [*scopes[:depth], type(scopes[0])(instead := Block())]
        yield
        self._scopes, position = scopes, blocks[depth].nodes.index(node)
        blocks[depth].nodes[position : position + 1] = instead.nodes

    @contextmanager
    def noting(self) -> Iterator[list[Node]]:
        """Yields a list that, on exit, holds the nodes that this context added to the current block."""
        nodes, built = self._scopes[-1].block.nodes, list[Node]()
        start = len(nodes)
        yield built
        built += nodes[start:]

    def fresh(self, node: Node) -> Node:
        """Gives the same value as a new node, so that a derivative can tell the two apart."""
        return self.append(Node("varying", (node,), node.shape, whole=node.whole))

    def counting(
        self, turns: Node, declare: Callable[[], Sequence[Node]], turn: Callable[[Node, Sequence[Node]], Sequence[Node]]
    ) -> Block:
        """Builds the body of a loop that counts from 0. `declare` makes variables for what it carries."""
        with self.inside(Block()) as body:
            counter, carried = self.variable(), tuple(declare())
            body.params, goes_on = (counter, *carried), self.apply("<", counter, turns)
            with self.inside(Block()) as onward:
                after = turn(counter, carried)
                self.append(Node("again", (self.apply("+", counter, 1), *after), outputs=()))
            body.results = tuple(declare())
            self.branch(goes_on, (onward, Block(results=carried)), body.results)
        return body

    def loop(self, looping: Looping, body: Block, starts: Sequence[Node], outputs: Sequence[Node]) -> None:
        self.append(Node("loop", tuple(starts), attr=looping, blocks=(body,), outputs=tuple(outputs)))


class Copies(Copier):
    """Maps nodes to their copies in nested scopes, since the backward pass visits a block more than once."""

    builder: DerivativeBuilder

    def __init__(self, builder: DerivativeBuilder, outer: Copies | None = None) -> None:
        super().__init__(builder, {})
        self.copies = ChainMap({}, outer.copies) if outer else {}

    def __getitem__(self, node: Node) -> Node:
        return self.value(node)

    def __setitem__(self, node: Node, copy: Node) -> None:
        self.copies[node] = copy

    def inner(self) -> Copies:
        return Copies(self.builder, self)

    def update(self, nodes: Iterable[Node], copies: Iterable[Node]) -> None:
        self.copies.update(zip(nodes, copies, strict=True))

    def copy(self, node: Node) -> None:
        if node.op == "varying":
            # Its ∂ has been taken already, so it needs no identity of its own.
            self[node] = self[node.args[0]]
        elif node.op == "differential":
            # It belongs to one rule, and must not be taken for that of a rule around it.
            self[node] = self.builder.append(Node(node.op, self.values(node.args), self.values(node.shape)))
        elif node.op not in VIEWS:
            super().copy(node)


class Carrier(Copies):
    """Copies branches and loops so that they also pass on a state, such as tables that the copy writes to."""

    def __init__(self, builder: DerivativeBuilder, state: dict[Any, Node], outer: Copies | None = None) -> None:
        super().__init__(builder, outer)
        self.state, self._keys_of_loop = state, list[Hashable]()

    def keys(self, loop: Node) -> list[Hashable]:
        """Names the parts of the state that a loop carries."""
        return []

    def fill(self, block: Block) -> None:
        """Copies the nodes of a block through which the state passes."""
        self.copy_all(block.nodes)

    def received(self, keys: Sequence[Hashable]) -> tuple[Node, ...]:
        """Declares a new version of these parts of the state."""
        self.state.update(zip(keys, versions := self.builder.like(self._sent(keys)), strict=True))
        return versions

    def _sent(self, keys: Sequence[Hashable]) -> tuple[Node, ...]:
        return tuple(self.state[key] for key in keys)

    def loop(self, loop: Node, starts: Sequence[Node], outputs: Sequence[Node], keys: list[Hashable]) -> Node:
        """Gives a copy of a loop, which the caller appends."""
        (original,), outer, before = loop.blocks, self._keys_of_loop, dict(self.state)
        self._keys_of_loop, self.builder.site = keys, loop.site
        with self.builder.inside(Block()) as body:
            body.params = self.declared(original.params) + self.received(keys)
            self.fill(original)
            body.results = None if original.results is None else self.values(original.results) + self._sent(keys)
        self._keys_of_loop, self.state, self.builder.site = outer, before, loop.site
        args = (*starts, *self._sent(keys))
        return Node("loop", args, attr=loop.attr, blocks=(body,), outputs=(*outputs, *self.received(keys)))

    def _branch(self, node: Node) -> None:
        """Passes on what an arm has changed. What a self-call takes must come back too, or it would be copied."""
        before, arms = self.state, dict[Block, dict[Any, Node]]()
        for original in node.blocks:
            self.state = dict(before)
            with self.builder.inside(Block()) as arm:
                self.fill(original)
                arm.results = original.results and self.values(original.results)
            arms[arm] = self.state
        keys = [key for key in before if any(state[key] is not before[key] for state in arms.values())]
        keys = self._keys_of_loop if any(map(self_calls, node.blocks)) else keys
        for arm, state in arms.items():
            arm.results = None if arm.results is None else (*arm.results, *(state[key] for key in keys))
        self.state, self.builder.site = before, node.site
        outputs = self.declared(node.values) + self.received(keys if any(arm.results for arm in arms) else ())
        self.builder.append(Node(node.op, self.values(node.args), attr=node.attr, blocks=tuple(arms), outputs=outputs))

    def copy(self, node: Node) -> None:
        builder, self.builder.site = self.builder, node.site
        if node.op in SELF_CALLS:
            args = self.values(node.args) + self._sent(self._keys_of_loop)
            outputs = self.declared(node.values) + self.received(self._keys_of_loop) if node.op == "recurse" else ()
            builder.append(Node(node.op, args, attr=node.attr, outputs=outputs))
        elif node.op == "loop":
            builder.append(self.loop(node, self.values(node.args), self.declared(node.values), self.keys(node)))
        elif node.op in ("branch", "attempt"):
            self._branch(node)
        else:
            plain = Copies(builder)
            plain.copies = self.copies
            plain.copy(node)
