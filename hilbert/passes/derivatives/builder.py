"""Builds and copies IR whose sizes have been checked already."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from hilbert.ir.bounds import Bounds
from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import VIEWS, Block, Looping, Node
from hilbert.ir.primitives import entrywise


class DerivativeBuilder(Builder):
    """Builds at the current position of another builder, without checking sizes."""

    def __init__(self, builder: Builder) -> None:
        vars(self).update(vars(builder), _scopes=list(builder._scopes))
        # What it learns of sizes inside its own blocks must not hold where the other builder stands.
        self.bounds = Bounds(self, builder.bounds)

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

    def like(self, nodes: Sequence[Node]) -> tuple[Node, ...]:
        return tuple(self.variable(node.shape) for node in nodes)

    def branch(self, condition: Node, arms: Sequence[Block], outputs: Sequence[Node]) -> None:
        self.append(Node("branch", (condition,), blocks=tuple(arms), outputs=tuple(outputs)))

    def counting(
        self,
        turns: Node,
        declare: Callable[[], Sequence[Node]],
        turn: Callable[[Node, Sequence[Node]], Sequence[Node]],
    ) -> Block:
        """Builds the body of a loop that counts from 0. `declare` makes variables for what it carries."""
        with self.inside(Block()) as body:
            counter, carried = self.variable(), tuple(declare())
            body.params, goes_on = (counter, *carried), entrywise(self, "<", counter, turns)
            with self.inside(Block()) as onward:
                after = turn(counter, carried)
                self.append(Node("again", (entrywise(self, "+", counter, 1), *after), outputs=()))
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
