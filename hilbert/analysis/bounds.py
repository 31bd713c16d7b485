"""Applies the prover of `ir/bounds.py` to a finished program, in which it is known which values are whole."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

from hilbert.analysis.whole_numbers import WholeNumbers
from hilbert.ir.affine import Affine
from hilbert.ir.bounds import Bounds
from hilbert.ir.nodes import Node

# Sums are kept, so only a long chain of nodes that nobody has asked about is cut short.
_DEEPEST_FORMULA = 50


class ProgramBounds(Bounds):
    """Serves as its own memory, in which `supposing` stands for entering a block."""

    def __init__(self, whole: WholeNumbers) -> None:
        super().__init__(self)
        self._whole = whole
        self._known: dict[Hashable, Any] = {}
        self._sums: dict[Node, Affine | None] = {}

    def recall(self, key: Hashable) -> Any:
        return self._known.get(key)

    def remember(self, key: Hashable, value: Any) -> None:
        self._known[key] = value

    def settled(self, size: Node) -> Node:
        return size

    @contextmanager
    def supposing(self) -> Iterator[None]:
        """What is learnt inside is forgotten afterwards."""
        outer, self._known = self._known, dict(self._known)
        yield
        self._known = outer

    def affine(self, node: Node, depth: int = _DEEPEST_FORMULA) -> Affine | None:
        if node not in self._sums:
            # A whole scalar that is no sum is an unknown by itself.
            total = super().affine(node, depth) if (is_whole := node in self._whole) else None
            self._sums[node] = total or (self._unknown(node) if is_whole and not node.rank else None)
        return self._sums[node]
