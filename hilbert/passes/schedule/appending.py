"""Finds the tensors that a loop adds rows to, so that it can add them in place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from hilbert.analysis.counting import senders
from hilbert.ir.nodes import Node, defined_in, self_calls, walk
from hilbert.ir.primitives.appending import AT_END, AT_START
from hilbert.passes.schedule import Program


def append_in_place(program: Program) -> None:
    """A `concatenate` becomes an `append` if a loop's argument goes through it, and back to that argument."""
    sent = senders(program.block.nodes)
    for loop in (node for node in walk(program.block.nodes) if node.op == "loop"):
        body = loop.blocks[0]
        for position, param in enumerate(body.params):
            if param.rank and param.shape[0] in body.params:
                _mark(param, [call.args[position] for call in self_calls(body) if call.op == "again"], sent, loop)


def _mark(param: Node, arguments: list[Node], sent: dict[Node, list[Node]], loop: Node) -> None:
    inside = defined_in(loop).difference(loop.blocks[0].params)

    def origins(value: Node) -> Iterable[Node]:
        if value.op == "variable":
            return sent.get(value, ()) if value in inside else ()
        return value.args if value.op == "concatenate" else value.args[: value.op in ("put", "append", "window")]

    ancestors, heirs = _reached(arguments, origins), defaultdict[Node, list[Node]](list)
    for value in ancestors:
        for origin in origins(value):
            heirs[origin].append(value)
    line = _reached([param], heirs.__getitem__)
    for node in (node for node in line if node.op == "concatenate"):
        is_first = node.args[0] in line
        node.op, node.args, node.attr = "append", node.args[:: 1 if is_first else -1], AT_END if is_first else AT_START


def _reached(starts: Iterable[Node], onward: Callable[[Node], Iterable[Node]]) -> set[Node]:
    found, waiting = set[Node](), list(starts)
    while waiting:
        if (value := waiting.pop()) not in found:
            found.add(value)
            waiting += onward(value)
    return found
