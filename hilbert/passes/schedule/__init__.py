"""The passes that settle what runs, when, and in whose memory. They edit the blocks that they are given."""

from typing import NamedTuple

from hilbert.analysis.counting import WholeNumbers
from hilbert.frontend.lowering.values import Value
from hilbert.ir.nodes import Block, Node
from hilbert.passes.rewrites.rewriter import Fired


class Program(NamedTuple):
    """What the engines run."""

    block: Block
    # How the block's results make up the value: its records, and which tensors are integers.
    result: Value
    # Nodes that need to run only once for each run of a loop.
    once: dict[Node, Node]
    writable: set[Node]
    fired: list[Fired]
    whole: WholeNumbers
