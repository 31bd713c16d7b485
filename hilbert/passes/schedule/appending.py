"""Finds the tensors that a loop adds rows to, so that it can add them in place."""

from __future__ import annotations

from collections.abc import Sequence

from hilbert.analysis.flow import Flow
from hilbert.ir.nodes import Node, self_calls, walk
from hilbert.ir.primitives.appending import AT_END, AT_START
from hilbert.passes.schedule import Program


def append_in_place(program: Program) -> None:
    """Turns a `concatenate` into an `append` if a loop's argument goes through it and back to that argument."""
    for loop in (node for node in walk(program.block.nodes) if node.op == "loop"):
        (body,) = loop.blocks
        growing = {k: param for k, param in enumerate(body.params) if param.rank and param.shape[0] in body.params}
        turn = Flow(body.nodes if growing else (), _earlier_versions)
        for position, param in growing.items():
            passed = [call.args[position] for call in self_calls(body) if call.op == "again"]
            versions = turn.after([param]) & turn.before(passed)
            for node in (node for node in versions if node.op == "concatenate"):
                is_first = node.args[0] in versions
                node.op, node.attr = "append", AT_END if is_first else AT_START
                node.args = node.args if is_first else node.args[::-1]


def _earlier_versions(node: Node) -> Sequence[Node]:
    """Gives the operands whose memory the node's value could take over."""
    return node.args if node.op == "concatenate" else node.args[: node.op in ("put", "append", "window")]
