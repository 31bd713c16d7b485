"""The passes that settle what runs, when, and in whose memory. They edit the blocks that they are given."""

from dataclasses import dataclass, field

from hilbert.analysis.counting import WholeNumbers
from hilbert.analysis.kinds import Kinds
from hilbert.frontend.lowering.values import Value
from hilbert.ir.nodes import Block, Needs, Node
from hilbert.passes.rewrites.rewriter import Fired


@dataclass(eq=False)
class Program:
    """A block with what the passes have found out about it. Once they have all run, the engines can run it."""

    block: Block
    # How the block's results make up the value: its records, and which tensors are integers.
    result: Value
    # Each node that needs to run only once for each run of a loop, with that loop.
    once: dict[Node, Node] = field(default_factory=dict)
    # The tensors whose memory may be written in place.
    writable: set[Node] = field(default_factory=set)
    # The rewrites that `explain` lists.
    fired: list[Fired] = field(default_factory=list)
    # It is emptied after each pass, and stays true once they have all run.
    needs: Needs = field(default_factory=Needs)
    whole: WholeNumbers = field(default_factory=lambda: WholeNumbers.of(Block()))
    kinds: Kinds = field(default_factory=Kinds)
