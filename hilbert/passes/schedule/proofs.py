"""Drops the checks that counting proves, such as that of x[t] in a loop from 0 to count(x).

Facts come from the branches and the checks on the way to a node, and from each loop's invariants. Those are found by
guessing, and then dropping the guesses that fail at the start or at some self-call, until none does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from hilbert.analysis.bounds import ProgramBounds
from hilbert.analysis.whole_numbers import sizes_among
from hilbert.ir.affine import Affine, Unknown
from hilbert.ir.nodes import SELF_CALLS, Block, Node, blocks_of, self_calls, walk
from hilbert.passes.schedule import Program


def drop_proved_checks(program: Program) -> None:
    proved = set(_proved_checks(ProgramBounds(program.whole), program.block, []))
    for block in blocks_of(program.block):
        block.nodes = [node for node in block.nodes if node not in proved]


def _proved_checks(bounds: ProgramBounds, block: Block, invariants: Sequence[Affine]) -> Iterator[Node]:
    for node in _with_facts(bounds, block, invariants, lambda arm: True):
        if node.op == "check" and bounds.proves(node.args[0]):
            yield node
        elif node.op == "loop":
            yield from _proved_checks(bounds, node.blocks[0], _invariants(bounds, node))


def _with_facts(
    bounds: ProgramBounds, block: Block, facts: Sequence[Affine], enters: Callable[[Block], object]
) -> Iterator[Node]:
    """Gives the nodes of a block, and of the arms that it `enters`. `bounds` knows what holds at each in turn."""
    with bounds.supposing():
        for size in sizes_among(block.params):
            bounds.note_size(size)
        for fact in facts:
            bounds.learn(fact)
        for node in block.nodes:
            yield node
            if node.op == "check":
                bounds.assume(node.args[0], True)
            for arm in filter(enters, node.blocks) if node.op in ("branch", "attempt") else ():
                with bounds.supposing():
                    for condition in node.args:
                        bounds.assume(condition, arm is node.blocks[0])
                    yield from _with_facts(bounds, arm, (), enters)
            for size in sizes_among(node.outputs) if node.outputs else ():
                bounds.note_size(size)


def _invariants(bounds: ProgramBounds, loop: Node) -> list[Affine]:
    """Gives the facts about a loop's parameters that hold at the start of every turn."""
    (body,) = loop.blocks
    guesses = _kept_by(bounds, loop, body, list(dict.fromkeys(_guesses(bounds, loop))))
    while guesses:
        before = guesses
        for node in _with_facts(bounds, body, before, self_calls):
            if node.op in SELF_CALLS:
                guesses = _kept_by(bounds, node, body, guesses)
        if len(guesses) == len(before):
            break
    return guesses


def _guesses(bounds: ProgramBounds, loop: Node) -> Iterator[Affine]:
    """Guesses that a counter is at least 0 or 1, and stays on one side of its start and of what it may equal."""
    (body,) = loop.blocks
    for param, start in zip(body.params, loop.args, strict=True):
        if counter := bounds.affine(param):
            yield from (counter, counter - 1)
            yield from (moved, moved * -1) if (moved := bounds.gap(start, param)) else ()
    nodes = list(walk(body.nodes, into_loops=False))
    inside = {value for node in nodes for value in node.values}
    for node in nodes:
        gap = bounds.gap(*node.args) if node.op in ("=", "≠") and not node.rank else None
        if gap and inside.isdisjoint(gap.terms) and any(param in gap.terms for param in body.params):
            yield from (gap, gap * -1)


def _kept_by(bounds: ProgramBounds, call: Node, body: Block, guesses: Sequence[Affine]) -> list[Affine]:
    """Gives the guesses that hold of the arguments that a loop starts with, or that a self-call passes."""
    pairs = [(param, bounds.affine(arg)) for param, arg in zip(body.params, call.args, strict=True) if not param.rank]
    values: dict[Unknown, Affine] = {param: value for param, value in pairs if value}
    unsure = {param for param, value in pairs if not value}
    return [guess for guess in guesses if unsure.isdisjoint(guess.terms) and bounds.follows(guess.given(values))]
