"""Builds nodes again somewhere else, with some of the values that they read replaced."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, MutableMapping, Sequence

from hilbert.ir.builder import Builder
from hilbert.ir.nodes import VIEWS, Block, Node
from hilbert.ir.primitives import ENTRYWISE


class Copier:
    """Maps old values to their copies. A value that has no copy stands for itself."""

    def __init__(self, builder: Builder, copies: Mapping[Node, Node]) -> None:
        self.builder = builder
        self.copies: MutableMapping[Node, Node] = dict(copies)

    def value(self, node: Node) -> Node:
        if node.op == "constant":
            return self.builder.constant(node.number)
        if node.op in VIEWS and node not in self.copies:
            return self.builder.add(node.op, self.values(node.args), self.values(node.shape), node.attr, node.whole)
        return self.copies.get(node, node)

    def values(self, nodes: Iterable[Node]) -> tuple[Node, ...]:
        return tuple(map(self.value, nodes))

    def copy_all(self, nodes: Iterable[Node]) -> None:
        site = self.builder.site
        for node in nodes:
            if node.op not in VIEWS:
                self.copy(node)
        self.builder.site = site

    def copy(self, node: Node) -> None:
        self.builder.site = node.site
        self._build(node, self.values(node.args), tuple(self._block(block, node) for block in node.blocks))

    def _build(self, node: Node, args: tuple[Node, ...], blocks: tuple[Block, ...]) -> None:
        builder = self.builder
        if node.outputs is not None:
            builder.append(Node(node.op, args, attr=node.attr, blocks=blocks, outputs=self.declared(node.outputs)))
        elif node.op in ENTRYWISE and not node.rank:
            self.copies[node] = builder.apply(node.op, *args)
        else:
            self.copies[node] = builder.add(node.op, args, self.values(node.shape), node.attr, node.whole)

    def _block(self, original: Block, owner: Node) -> Block:
        with self.builder.inside(Block()) as block:
            block.params = self.declared(original.params)
            self._fill(block, original, owner)
        return block

    def _fill(self, block: Block, original: Block, owner: Node) -> None:
        self.copy_all(original.nodes)
        block.results = None if original.results is None else self.values(original.results)

    def declared(self, variables: Sequence[Node]) -> tuple[Node, ...]:
        for variable in variables:
            self.copies[variable] = self.builder.variable(self.values(variable.shape), variable.whole)
        return self.values(variables)
