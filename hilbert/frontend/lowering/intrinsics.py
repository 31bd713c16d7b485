"""Lowers the built-ins that are not primitives. `modules/scope.py` lists their names."""

from __future__ import annotations

from collections.abc import Callable

from hilbert.errors import CompileError, DomainError, IndeterminateError, ShapeError, ShortcutError
from hilbert.frontend.lowering import attempts, densities, derivatives, entries, landmarks
from hilbert.frontend.lowering.scopes import Arguments, Scope
from hilbert.frontend.lowering.subscripts import distance
from hilbert.frontend.lowering.values import ABSENT, OMITTED, Value, at_path, tensors
from hilbert.frontend.syntax import tree
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.indexing import put
from hilbert.ir.primitives.layout import counting
from hilbert.ir.primitives.table import need_rank


def _given(scope: Scope, arguments: Arguments) -> Value:
    (expression,), path = arguments, list[str]()
    while isinstance(expression, tree.FieldAccess):
        path, expression = [expression.name, *path], expression.target
    if (found := at_path(scope.lower(expression), path)) is OMITTED:
        raise ShortcutError("a field was left out")
    return scope.builder.constant(found not in (None, ABSENT))


def _range(scope: Scope, arguments: Arguments) -> Value:
    builder, (*starts, stop) = scope.builder, scope.operands(arguments)
    if not starts:
        return counting(builder, builder.as_size(stop))
    for end in (starts[0], stop):
        if end.rank:
            raise ShapeError(f"range takes scalars, but {builder.describe(end)}", builder.site)
    length = distance(builder, starts[0], stop)
    length = length if builder.bounds.is_size(length) else builder.apply("max", length, 0)
    builder.names = {length: "the stop of a range less its start"}
    steps = counting(builder, builder.as_size(length))
    return steps if starts[0].equals(0) else builder.apply("+", starts[0], steps)


def _progress(scope: Scope, arguments: Arguments) -> Value:
    """The node reads the value, so that it runs once for each, and a check reads the node, so that it is kept."""
    builder, value, (share,) = scope.builder, scope.lower(arguments[1]), scope.operands(arguments[:1])
    need_rank(builder, "progress", share, 0, 0, "a scalar for its share of the job")
    builder.check(builder.append(Node("progress", (share, *tensors(value)))), [], DomainError, "no progress was made")
    return value


def _why_not_finite(scope: Scope, arguments: Arguments) -> Value:
    builder = scope.builder
    if not isinstance(subject := arguments[0], tree.Text):
        raise CompileError('say first what the value is, as in whyNotFinite("the loss", loss(x))', builder.site)
    if builder.options.is_careful:
        from hilbert.frontend.lowering.tracing import search

        search(scope, subject.value, arguments[1])
    else:
        # The search is compiled only if it is reached, since this failure has the call start again in careful mode.
        builder.check(builder.constant(0), [], IndeterminateError, "a value is not finite")
    return builder.constant(1)


def _is_hot(scope: Scope, arguments: Arguments) -> Value:
    """Gives 1 only in the hot version, and there only outside branches, loops and derivatives."""
    builder = scope.builder
    builder.has_hot_version |= (is_outermost := not (builder.depth or builder.variables))
    return builder.constant(builder.options.is_hot and is_outermost)


LOWERINGS: dict[str, Callable[[Scope, Arguments], Value]] = {
    "given": _given,
    "flatten": entries.flatten,
    "unflatten": entries.unflatten,
    "filledIn": entries.filled_in,
    "fieldwise": entries.fieldwise,
    "entryNames": entries.entry_names,
    "landmarks": landmarks.landmarks,
    "min": lambda scope, arguments: scope.builder.joined("min", scope.operands(arguments)),
    "max": lambda scope, arguments: scope.builder.joined("max", scope.operands(arguments)),
    "range": _range,
    "put": lambda scope, arguments: put(scope.builder, *scope.operands(arguments)),
    "orElse": attempts.or_else,
    "shortcut": attempts.shortcut,
    "_isHot": _is_hot,
    "_observations": densities.observations,
    "progress": _progress,
    "forAllSizes": lambda scope, arguments: scope.lower(arguments[0]),
    "whyNotFinite": _why_not_finite,
    "withDerivative": derivatives.with_derivative,
    "differential": derivatives.differential,
}
