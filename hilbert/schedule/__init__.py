"""The passes that settle what runs, when, and in whose memory. They edit the blocks that they are given."""

from typing import NamedTuple

from hilbert.counting import WholeNumbers
from hilbert.ir import Block, Node
from hilbert.lowering.values import Value
from hilbert.rewrites.rewriter import Fired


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
