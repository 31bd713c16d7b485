"""Lowers the built-ins that try one way before another: `orElse` and `shortcut`."""

from __future__ import annotations

import functools
from dataclasses import replace

from hilbert.errors import CompileError, ShortcutError
from hilbert.frontend.lowering import control
from hilbert.frontend.lowering.maps import like
from hilbert.frontend.lowering.scopes import Use
from hilbert.frontend.lowering.values import OMITTED, Record, Value, record, tensors
from hilbert.frontend.syntax import tree
from hilbert.ir.nodes import Block, Node
from hilbert.ir.primitives.layout import filled
from hilbert.trampoline import Task, finished


def shortcut(use: Use) -> Task[Value]:
    """Lowers only one of the two ways. The quick one is for where the time goes: in loops, callbacks and under a ∂."""
    builder = use.lowerer.builder
    is_quick = builder.options.takes_shortcuts and bool(builder.depth or builder.variables)
    builder.shortcuts += [use.site] * is_quick
    value: Value = yield use.value(0 if is_quick else 1)
    for node in tensors(value) if is_quick else ():
        builder.check(builder.apply("=", node, node), [], ShortcutError, "a shortcut gave NaN")
    if is_quick and isinstance(value, Record):
        return replace(value, fields=tuple((name, OMITTED if its == Record(()) else its) for name, its in value.fields))
    return value


def or_else(use: Use) -> Task[Value]:
    """Builds an attempt that says whether it succeeded, and then a branch on that."""
    builder, name = use.lowerer.builder, use.scope.definition.name
    if use.scope.loop and name in tree.free_names(use.arguments[0]):
        raise CompileError(f"{name} cannot call itself in the value of an orElse, only in the fallback", use.site)
    start, arms = len(use.scope.read), [functools.partial(use.value, position) for position in (0, 1)]
    if builder.is_sketching:
        succeeded = builder.variable()
    else:
        # Where a ∂ may pass, the attempt is only a trial, so that derivatives meet nothing but an ordinary branch.
        succeeded, value = yield _attempt(use, keeps_value=not builder.variables)
        use.scope.forget_inner(start, builder.depth)
        arms[0] = arms[0] if builder.variables else functools.partial(finished, value)
    result: Value = yield control.branch(builder, succeeded, arms, False, "the value and the fallback of an orElse")
    return result


def _attempt(use: Use, keeps_value: bool) -> Task[list[Value]]:
    builder = use.lowerer.builder
    with builder.inside(Block()) as tried:
        value: Value = yield use.value(0)
    value = value if keeps_value else Record(())
    # A size that only the failed work vouched for is 0 in the blank that stands in for the value.
    zero = builder.constant(0)
    shapes = [tuple(size if builder.is_known_size(size) else zero for size in node.shape) for node in tensors(value)]
    with builder.inside(Block()) as failed:
        blank = like(builder, value, [filled(builder, 0, shape) for shape in shapes])
    outcomes = {
        block: record([("succeeded", builder.constant(block is tried)), ("value", its)], use.site)
        for block, its in ((tried, value), (failed, blank))
    }
    outcome = control.joined(builder, Node("attempt", blocks=(tried, failed)), outcomes)
    assert isinstance(outcome, Record)
    return [inner for _, inner in outcome.fields]
