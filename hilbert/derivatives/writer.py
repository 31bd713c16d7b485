"""Builds and copies IR whose sizes have been checked already."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from hilbert.builder import Builder
from hilbert.ir import Block, Looping, Node, Shape
from hilbert.primitives import ENTRYWISE, entrywise


class Writer(Builder):
    """Writes where the builder that it is made from stands."""

    def __init__(self, builder: Builder) -> None:
        vars(self).update(vars(builder), _scopes=list(builder._scopes))

    def same_size(self, a: Node, b: Node, operands: Sequence[Node], message: Callable[..., str]) -> Node:
        return a

    @property
    def open_blocks(self) -> list[Block]:
        """From the outermost to the one in hand."""
        return [scope.block for scope in self._scopes]

    @contextmanager
    def replacing(self, node: Node) -> Iterator[None]:
        """What is built here takes the place of a node of an open block."""
        scopes, blocks = self._scopes, self.open_blocks
        depth = next(k for k in reversed(range(len(blocks))) if node in blocks[k].nodes)
        self._scopes = [*scopes[:depth], type(scopes[0])(instead := Block())]
        yield
        self._scopes, position = scopes, blocks[depth].nodes.index(node)
        blocks[depth].nodes[position : position + 1] = instead.nodes

    @contextmanager
    def noting(self) -> Iterator[list[Node]]:
        """The list is given what is built here, in the block in hand."""
        nodes, built = self._scopes[-1].block.nodes, list[Node]()
        start = len(nodes)
        yield built
        built += nodes[start:]

    def fresh(self, node: Node) -> Node:
        """The same value under an identity of its own."""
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
        """The body of a loop that counts from 0. `declare` makes variables for what it carries."""
        with self.inside(Block()) as body:
            counter, carried = self.variable(), tuple(declare())
            body.params, goes_on = (counter, *carried), entrywise(self, "<", counter, turns)
            with self.inside(Block()) as onward:
                after = turn(counter, carried)
                self.append(Node("again", (entrywise(self, "+", counter, 1), *after), outputs=()))
            body.results = tuple(declare())
            self.branch(goes_on, (onward, Block(results=carried)), body.results)
        return body

    def loop(self, name: str, body: Block, starts: Sequence[Node], outputs: Sequence[Node]) -> None:
        self.append(Node("loop", tuple(starts), attr=Looping(name), blocks=(body,), outputs=tuple(outputs)))


class Copies:
    """What stands for each original value. One that has no entry, here or in an outer block, stands for itself."""

    def __init__(self, writer: Writer, outer: Copies | None = None) -> None:
        self.writer, self._outer = writer, outer
        self._own: dict[Node, Node] = {}

    def __getitem__(self, node: Node) -> Node:
        copies: Copies | None = self
        while copies is not None:
            if node in copies._own:
                return copies._own[node]
            copies = copies._outer
        return node

    def __setitem__(self, node: Node, copy: Node) -> None:
        self._own[node] = copy

    def inner(self) -> Copies:
        return Copies(self.writer, self)

    def of(self, nodes: Iterable[Node]) -> Shape:
        return tuple(self[node] for node in nodes)

    def update(self, nodes: Iterable[Node], copies: Iterable[Node]) -> None:
        self._own.update(zip(nodes, copies, strict=True))

    def declare(self, variables: Sequence[Node]) -> tuple[Node, ...]:
        for variable in variables:
            self[variable] = self.writer.variable(self.of(variable.shape), variable.whole)
        return self.of(variables)

    def copy(self, node: Node) -> None:
        writer, args = self.writer, self.of(node.args)
        blocks = tuple(map(self._copy_block, node.blocks))
        writer.site = node.site
        if node.outputs is not None:
            writer.append(Node(node.op, args, attr=node.attr, blocks=blocks, outputs=self.declare(node.outputs)))
        elif node.op == "varying":
            self[node] = args[0]
        elif node.op == "differential":
            self[node] = writer.append(Node(node.op, args, self.of(node.shape)))
        elif node.op in ENTRYWISE:
            self[node] = entrywise(writer, node.op, *args)
        else:
            self[node] = writer.add(node.op, args, self.of(node.shape), node.attr, node.whole)

    def _copy_block(self, original: Block) -> Block:
        inner = self.inner()
        with self.writer.inside(Block()) as block:
            block.params = inner.declare(original.params)
            for node in original.nodes:
                inner.copy(node)
        block.results = None if original.results is None else inner.of(original.results)
        return block
