"""Lifts the body of each callback out of its call, as a program that is handed the values which it captures."""

from __future__ import annotations

from hilbert.analysis.whole_numbers import sizes_among
from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import Block, Node, needs, walk
from hilbert.ir.primitives.calls import Call
from hilbert.passes.schedule import Program
from hilbert.passes.vectorizing.temporaries import unmade


def lift_callbacks(program: Program) -> None:
    waiting = [program.block]
    for top in waiting:
        for node in (node for node in walk(top.nodes) if node.op == "call"):
            call, closures = node.attr_as(Call), list(map(closed, node.blocks))
            call.callbacks = [
                (Program(block, is_careful=program.is_careful), len(captured)) for block, captured in closures
            ]
            node.args, node.blocks = node.args + tuple(each for _, captured in closures for each in captured), ()
            program.callees.append(call.callee)
            program.callbacks += [callback for callback, _ in call.callbacks]
            waiting += [block for block, _ in closures]


def closed(body: Block) -> tuple[Block, tuple[Node, ...]]:
    """Gives a copy of a block that takes what it read from outside as further parameters, and those values."""
    # A comparison of every pair is built again inside, where it can become a sort.
    nodes = [*unmade(needs(body.nodes, body.results or (), body.params)), *body.nodes]
    outside = list(needs(nodes, body.results or (), body.params))
    captured, copier = tuple(dict.fromkeys([*sizes_among(outside), *outside])), Copier(builder := Builder(), {})
    builder.top.params = copier.declared((*body.params, *captured))
    copier.copy_all(nodes)
    builder.top.results = copier.values(body.results or ())
    return builder.top, captured
