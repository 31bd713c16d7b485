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
    def __init__(self, whole: WholeNumbers) -> None:
        self._whole, self._known, self._sums = whole, dict[Hashable, Any](), dict[Node, Affine | None]()
        super().__init__(self._known.get, self._known.__setitem__, lambda size: size)

    @contextmanager
    def supposing(self) -> Iterator[None]:
        """What is learnt inside is forgotten afterwards."""
        outer = dict(self._known)
        yield
        self._known.clear()
        self._known.update(outer)

    def affine(self, node: Node, depth: int = _DEEPEST_FORMULA) -> Affine | None:
        if node not in self._sums:
            # A whole scalar that is no sum is an unknown by itself.
            total = super().affine(node, depth) if (is_whole := node in self._whole) else None
            self._sums[node] = total or (self._unknown(node) if is_whole and not node.rank else None)
        return self._sums[node]
