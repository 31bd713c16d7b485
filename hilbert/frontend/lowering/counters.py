"""Stops a loop whose only exit tests a counter that can never satisfy it. In doubt, the loop runs."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping

from hilbert.analysis.loops import Limit, Offset, limits
from hilbert.errors import DomainError
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Block, Message, Node

# A smaller step is lost in the rounding of the largest numbers, and never carries a counter to ∞.
_OVERFLOWING = math.ulp(sys.float_info.max) / 2


def guard(builder: Builder, definition: str, body: Block, starts: tuple[Node, ...], names: Mapping[Node, str]) -> None:
    """Adds checks that the loop can stop, if its only exit tests a counter. The builder stands just before the loop."""
    for limit in limits(body):
        parts = filter(None, (limit.bound, limit.step.value, limit.shift.value))
        if limit.is_only_exit and limit.counter in names and all(part.depth <= builder.depth for part in parts):
            lead = f"{definition} would never stop: {names[limit.counter]} starts at "
            message = lead, 0, " and moves by ", 1, ", so it cannot meet ", 2
            return _add_checks(builder, body, limit, starts[body.params.index(limit.counter)], message)


def _add_checks(builder: Builder, body: Block, limit: Limit, start: Node, message: Message) -> None:
    op, test, target = builder.apply, limit.test, limit.bound
    step, offset = _value(builder, limit.step), _value(builder, limit.shift)
    # The counter goes from its start by its step, and the exit compares counter + offset with the target.
    course = builder, start, step, offset, target
    may_stop = _may_meet(*course) if limit.is_exact else _may_pass(*course, limit.is_upper)
    # An ∞ or a NaN shows what it does within two turns.
    for value in (start, op("+", start, step)):
        holds = op(test.op, *(arg if arg is target else op("+", value, offset) for arg in test.args))
        may_stop = op("∨", may_stop, op("¬", holds) if limit.holds else holds)
    details = [start, step, op("−", target, offset)]
    builder.check(may_stop, details, DomainError, message)
    if limit.is_exact:
        # Rounding can carry a counter past its goal: ten steps of 0.1 miss 1. So each turn starts with a check.
        with builder.inside(body):
            moving, written = test.args[test.args[0] is target], len(body.nodes)
            builder.check(op("approaches", moving, step, target), details, DomainError, message)
            first = [node for node in body.nodes if node is moving] + body.nodes[written:]
            body.nodes[:] = first + [node for node in body.nodes if node not in first]


def _value(builder: Builder, offset: Offset) -> Node:
    if offset.value is None:
        return builder.constant(offset.factor)
    return offset.value if offset.factor > 0 else builder.apply("negate", offset.value)


def _may_pass(builder: Builder, start: Node, step: Node, offset: Node, target: Node, is_rising: bool) -> Node:
    op = builder.apply
    speed = step if is_rising else op("negate", step)
    finite = [op("<", op("abs", each), math.inf) for each in (start, offset, target)]
    is_in_reach = op("∨", builder.joined("∧", finite), op("≤", _OVERFLOWING, speed))
    return op("∧", op("<", 0, speed), is_in_reach)


def _may_meet(builder: Builder, start: Node, step: Node, offset: Node, target: Node) -> Node:
    """Builds a test of whether the target is a whole number of steps ahead, allowing for rounding on the way."""
    op = builder.apply
    turns = op("/", op("−", op("−", target, offset), start), step)
    largest = op("+", op("+", op("abs", start), op("abs", offset)), op("abs", target))
    # Whole steps round only where the counter passes a power of two.
    is_whole = op("∧", op("=", step, op("floor", step)), op("<", largest, 2.0**53))
    rounding = op("·", op("·", largest, sys.float_info.epsilon), op("select", is_whole, 2, op("+", turns, 2)))
    miss = op("abs", op("−", turns, op("floor", op("+", turns, 0.5))))
    is_near = op("∨", op("≤", miss, op("/", rounding, op("abs", step))), op("≤", _OVERFLOWING, op("abs", step)))
    return op("∧", op("≤", 0, turns), is_near)
