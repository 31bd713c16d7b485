"""Stops a loop whose only exit tests a counter that can never satisfy it."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping

from hilbert.builder import Builder
from hilbert.errors import DomainError, number_text
from hilbert.ir import SELF_CALLS, Block, Failure, Node, self_calls, walk
from hilbert.primitives import entrywise


def guard(builder: Builder, definition: str, body: Block, starts: tuple[Node, ...], names: Mapping[Node, str]) -> None:
    """Adds the checks, if the loop is of that kind. The builder stands just before the loop."""
    branches = [node for node in body.nodes if any(each.op in SELF_CALLS for each in walk([node], into_loops=False))]
    if len(branches) != 1 or branches[0].op != "branch":
        return
    test, (then, otherwise) = branches[0].args[0], branches[0].blocks
    exits_when_true = not self_calls(then)
    leaving, staying = (then, otherwise) if exits_when_true else (otherwise, then)
    if self_calls(leaving) or not _always_recurs(staying):
        return
    while test.op == "¬":
        test, exits_when_true = test.args[0], not exits_when_true
    if test.op not in ("<", "≤", "=" if exits_when_true else "≠"):
        return
    is_exact = test.op in ("=", "≠")
    for side, (moving, target) in enumerate((test.args, test.args[::-1])):
        counter = moving if moving in names else next((arg for arg in moving.args if arg in names), None)
        if counter is None or target.depth > builder.depth:
            continue
        position = body.params.index(counter)
        steps = {_offset(builder, call.args[position], counter) for call in self_calls(body)}
        step, offset = steps.pop(), _offset(builder, moving, counter)
        if step and offset and not steps:
            rising = exits_when_true == (side == 1)
            start, goal = starts[position], entrywise(builder, "−", target, offset)
            first = entrywise(builder, "+", start, offset)
            at_once = entrywise(builder, test.op, *((first, target) if side == 0 else (target, first)))
            at_once = at_once if exits_when_true else entrywise(builder, "¬", at_once)
            message = functools.partial(_message, definition, names[counter])
            reaches = _reaches(builder, entrywise(builder, "−", goal, start), step, is_exact, rising)
            builder.check(entrywise(builder, "∨", at_once, reaches), [start, step, goal], DomainError, message)
            if is_exact:
                # Rounding can carry a counter past its goal: ten steps of 0.1 miss 1.
                with builder.inside(body):
                    written = len(body.nodes)
                    on_course = entrywise(builder, "approaches", counter, step, goal)
                    builder.check(on_course, [start, step, goal], DomainError, message)
                    body.nodes[:] = body.nodes[written:] + body.nodes[:written]
            return


def _always_recurs(block: Block) -> bool:
    return any(
        node.op in SELF_CALLS or (node.op == "branch" and all(map(_always_recurs, node.blocks))) for node in block.nodes
    )


def _offset(builder: Builder, node: Node, counter: Node) -> Node | None:
    """c, if the node is counter + c with c known outside the loop."""
    if node is counter:
        return builder.constant(0)
    if node.op in ("+", "−") and node.args[0] is counter and node.args[1].depth <= builder.depth:
        return node.args[1] if node.op == "+" else entrywise(builder, "negate", node.args[1])
    if node.op == "+" and node.args[1] is counter and node.args[0].depth <= builder.depth:
        return node.args[0]
    return None


def _reaches(builder: Builder, distance: Node, step: Node, exactly: bool, rising: bool) -> Node:
    op = functools.partial(entrywise, builder)
    if not exactly:
        return op("∧", op("<", 0, step) if rising else op("<", step, 0), op("<", op("abs", distance), math.inf))
    turns = op("/", distance, step)
    return op("∧", op("≤", 0, turns), op("<", op("abs", op("−", turns, op("floor", op("+", turns, 0.5)))), 1e-6))


def _message(definition: str, counter: str, failure: Failure) -> str:
    start, step, goal = map(number_text, failure.details)
    return f"{definition} would never stop: {counter} starts at {start} and moves by {step}, so it cannot meet {goal}"
