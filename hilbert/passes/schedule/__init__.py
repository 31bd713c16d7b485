"""Holds the passes that settle what runs, when, and in whose memory. They edit the blocks that they are given."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hilbert.analysis.kinds import Kinds
from hilbert.analysis.whole_numbers import WholeNumbers
from hilbert.errors import HilbertWarning, Site
from hilbert.ir.nodes import Block, Needs, Node, blocks_of, walk


class Fired(NamedTuple):
    rule: str
    site: Site | None
    replacement: Node


@dataclass(eq=False)
class Program:
    """Holds a block and what the passes have found out about it. Once they have all run, the engines can run it."""

    block: Block
    # This says how the block's results make up the value: its records, and which tensors are integers.
    result: Any = None
    # This says whether its source has a quicker method for long data, which takes longer to compile.
    has_hot_version: bool = False
    # A callee may have asked to be one kernel, whatever its caller and its sizes.
    is_for_all_sizes: bool = False
    # In careful mode, no rewrite takes a comparison's 0 times NaN or ∞ for 0.
    is_careful: bool = False
    # This maps each node that needs to run only once for each run of a loop to that loop.
    once: dict[Node, Node] = field(default_factory=dict)
    # The memory of these tensors may be written in place.
    writable: set[Node] = field(default_factory=set)
    # This names its entry in the cache, if it has one.
    digest: str = ""
    # These are the rewrites that `explain` lists.
    fired: list[Fired] = field(default_factory=list)
    # This cache is emptied after each pass, and stays valid once they have all run.
    needs: Needs = field(default_factory=Needs)
    whole: WholeNumbers = field(default_factory=lambda: WholeNumbers.of(Block()))
    kinds: Kinds = field(default_factory=Kinds)
    # These are the programs that it calls, and the bodies of their callbacks.
    callees: list[Program] = field(default_factory=list)
    callbacks: list[Program] = field(default_factory=list)

    @property
    def parts(self) -> list[Program]:
        return [self, *self.callees, *self.callbacks]

    @functools.cached_property
    def has_callbacks(self) -> bool:
        return any(node.op == "callback" for node in walk(self.block.nodes))

    @functools.cached_property
    def may_report(self) -> bool:
        """Says whether a run may warn, or report its progress."""
        kinds = (getattr(node.attr, "kind", node.op) for part in self.parts for node in walk(part.block.nodes))
        return any(kind in (HilbertWarning, "progress") for kind in kinds)

    @functools.cached_property
    def numbers(self) -> dict[Node, int]:
        """Numbers the nodes and the values of the finished program."""
        blocks = blocks_of(self.block)
        values = (value for block in blocks for node in block.nodes for value in (node, *node.values))
        everything = dict.fromkeys([*(param for block in blocks for param in block.params), *values])
        return {each: number for number, each in enumerate(everything)}
