"""Stops a loop whose only exit tests a counter that can never satisfy it. In doubt, the loop runs."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Mapping
from typing import NamedTuple

from hilbert.errors import DomainError, number_text
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import SELF_CALLS, Block, Failure, Node, self_calls, walk
from hilbert.ir.primitives import entrywise

# A smaller step is lost in the rounding of the largest numbers, and never carries a counter to ∞.
_OVERFLOWING = math.ulp(sys.float_info.max) / 2


class _Course(NamedTuple):
    """The counter goes from `start` by `step`, and the exit compares counter + `offset` with `target`."""

    start: Node
    step: Node
    offset: Node
    target: Node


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
    for side, (moving, target) in enumerate((test.args, test.args[::-1])):
        counter = moving if moving in names else next((arg for arg in moving.args if arg in names), None)
        if counter is None or target.depth > builder.depth:
            continue
        position = body.params.index(counter)
        steps = {_offset(builder, call.args[position], counter) for call in self_calls(body)}
        step, offset = steps.pop(), _offset(builder, moving, counter)
        if step and offset and not steps:
            op, course = functools.partial(entrywise, builder), _Course(starts[position], step, offset, target)
            is_exact = test.op in ("=", "≠")
            may_stop = _may_meet(builder, course) if is_exact else _may_pass(builder, course, exits_when_true == side)
            # An ∞ or a NaN shows what it does within two turns.
            for value in (course.start, op("+", course.start, step)):
                holds = op(test.op, *(op("+", value, offset), target)[:: -1 if side else 1])
                may_stop = op("∨", may_stop, holds if exits_when_true else op("¬", holds))
            details = [course.start, step, op("−", target, offset)]
            message = functools.partial(_message, definition, names[counter])
            builder.check(may_stop, details, DomainError, message)
            if is_exact:
                # Rounding can carry a counter past its goal: ten steps of 0.1 miss 1.
                with builder.inside(body):
                    written = len(body.nodes)
                    builder.check(op("approaches", moving, step, target), details, DomainError, message)
                    first = [node for node in body.nodes if node is moving] + body.nodes[written:]
                    body.nodes[:] = first + [node for node in body.nodes if node not in first]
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


def _may_pass(builder: Builder, course: _Course, is_rising: bool) -> Node:
    op, (start, step, offset, target) = functools.partial(entrywise, builder), course
    speed = step if is_rising else op("negate", step)
    finite = [op("<", op("abs", each), math.inf) for each in (start, offset, target)]
    is_in_reach = op("∨", functools.reduce(functools.partial(op, "∧"), finite), op("≤", _OVERFLOWING, speed))
    return op("∧", op("<", 0, speed), is_in_reach)


def _may_meet(builder: Builder, course: _Course) -> Node:
    """Whether the target is a whole number of steps ahead, give or take all the rounding on the way."""
    op, (start, step, offset, target) = functools.partial(entrywise, builder), course
    turns = op("/", op("−", op("−", target, offset), start), step)
    largest = op("+", op("+", op("abs", start), op("abs", offset)), op("abs", target))
    # Whole steps round only where the counter passes a power of two.
    is_whole = op("∧", op("=", step, op("floor", step)), op("<", largest, 2.0**53))
    rounding = op("·", op("·", largest, sys.float_info.epsilon), op("select", is_whole, 2, op("+", turns, 2)))
    miss = op("abs", op("−", turns, op("floor", op("+", turns, 0.5))))
    is_near = op("∨", op("≤", miss, op("/", rounding, op("abs", step))), op("≤", _OVERFLOWING, op("abs", step)))
    return op("∧", op("≤", 0, turns), is_near)


def _message(definition: str, counter: str, failure: Failure) -> str:
    start, step, goal = map(number_text, failure.details)
    return f"{definition} would never stop: {counter} starts at {start} and moves by {step}, so it cannot meet {goal}"
