"""Lowers the built-ins that try one way before another: `orElse` and `shortcut`."""

from __future__ import annotations

from dataclasses import replace

from hilbert.errors import CompileError, ShortcutError
from hilbert.frontend.lowering import control
from hilbert.frontend.lowering.maps import like
from hilbert.frontend.lowering.scopes import Arguments, Scope
from hilbert.frontend.lowering.values import OMITTED, Record, Value, bundled, rebuilt, tensors
from hilbert.frontend.syntax import tree
from hilbert.ir.nodes import Block, Node
from hilbert.ir.primitives.layout import filled


def shortcut(scope: Scope, arguments: Arguments) -> Value:
    """Lowers only one of the two ways. The quick one is for where the time goes: in loops, callbacks and under a ∂."""
    builder = scope.builder
    is_quick = builder.options.takes_shortcuts and bool(builder.depth or builder.variables)
    builder.shortcuts |= is_quick
    value = scope.lower(arguments[0 if is_quick else 1])
    for node in tensors(value) if is_quick else ():
        builder.check(builder.apply("=", node, node), [], ShortcutError, "a shortcut gave NaN")
    if is_quick and isinstance(value, Record):
        return replace(value, fields=tuple((name, OMITTED if its == Record(()) else its) for name, its in value.fields))
    return value


def or_else(scope: Scope, arguments: Arguments) -> Value:
    """Builds an attempt that says whether it succeeded, and then a branch on that."""
    builder, (tried, fallback), name = scope.builder, arguments, scope.definition.name
    if scope.loop and scope.definition.calls_itself_in(tried):
        raise CompileError(f"{name} cannot call itself in the value of an orElse, only in the fallback", builder.site)
    # Where a ∂ may pass, the attempt is only a trial, so that derivatives meet nothing but an ordinary branch.
    succeeded, value = (
        (builder.variable(), None) if builder.is_sketching else _attempt(scope, tried, not builder.variables)
    )
    arms = lambda: scope.lower(tried) if value is None or builder.variables else value, lambda: scope.lower(fallback)
    return control.branch(builder, succeeded, arms, what="the value and the fallback of an orElse")


def _attempt(scope: Scope, expression: tree.Expression, keeps_value: bool) -> tuple[Node, Value]:
    builder, zero = scope.builder, scope.builder.constant(0)
    with builder.inside(Block()) as tried:
        value = scope.lower(expression)
    value = value if keeps_value else Record(())
    # A size that only the failed work vouched for is 0 in the blank that stands in for the value.
    shapes = [tuple(size if builder.is_known_size(size) else zero for size in node.shape) for node in tensors(value)]
    with builder.inside(Block()) as failed:
        blank = like(builder, value, [filled(builder, 0, shape) for shape in shapes])
    outcomes = {tried: bundled([builder.constant(1), value]), failed: bundled([zero, blank])}
    succeeded, *nodes = tensors(control.joined(builder, Node("attempt", blocks=(tried, failed)), outcomes))
    return succeeded, rebuilt(value, nodes)
