"""Lowers the built-ins that are not primitives. `modules/scope.py` lists their names."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Literal

from hilbert.errors import CompileError, DomainError, IndeterminateError, ShapeError
from hilbert.frontend.lowering import attempts, derivatives, entries, landmarks
from hilbert.frontend.lowering.scopes import Use
from hilbert.frontend.lowering.subscripts import distance
from hilbert.frontend.lowering.values import ABSENT, Value, at_path, tensors
from hilbert.frontend.syntax import tree
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.indexing import put
from hilbert.ir.primitives.layout import counting
from hilbert.ir.primitives.table import need_rank
from hilbert.trampoline import Task, finished


def _given(use: Use) -> Task[Value]:
    expression, path = use.arguments[0], list[str]()
    while isinstance(expression, tree.FieldAccess):
        path.insert(0, expression.name)
        expression = expression.target
    value: Value = yield use.lowerer.lower(expression, use.scope)
    return use.lowerer.builder.constant(at_path(value, path) not in (None, ABSENT))


def _extreme(op: Literal["min", "max"], use: Use) -> Task[Value]:
    operands: list[Node] = yield use.tensors()
    return use.lowerer.builder.joined(op, operands)


def _range(use: Use) -> Task[Value]:
    builder = use.lowerer.builder
    *starts, stop = yield use.tensors()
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


def _put(use: Use) -> Task[Value]:
    return put(use.lowerer.builder, *(yield use.tensors()))


def _progress(use: Use) -> Task[Value]:
    """The node reads the value, so that it runs once for each, and a check reads the node, so that it is kept."""
    builder = use.lowerer.builder
    value: Value = yield use.value(1)
    (share,) = yield use.lowerer.operands(use.arguments[:1], use.scope, use.site)
    need_rank(builder, "progress", share, 0, 0, "a scalar for its share of the job")
    builder.check(builder.append(Node("progress", (share, *tensors(value)))), [], DomainError, "no progress was made")
    return value


def _why_not_finite(use: Use) -> Task[Value]:
    builder = use.lowerer.builder
    if not isinstance(subject := use.arguments[0], tree.Text):
        raise CompileError('say first what the value is, as in whyNotFinite("the loss", loss(x))', use.site)
    if builder.options.is_careful:
        from hilbert.frontend.lowering.tracing import search

        yield search(use, subject.value)
    else:
        # The search is compiled only if it is reached, since this failure has the call start again in careful mode.
        builder.check(builder.constant(0), [], IndeterminateError, "a value is not finite")
    return builder.constant(1)


def _is_hot(use: Use) -> Task[Value]:
    """Gives 1 only in the hot version, and there only outside branches, loops and derivatives."""
    builder = use.lowerer.builder
    builder.has_hot_version |= (is_outermost := not (builder.depth or builder.variables))
    return finished(builder.constant(builder.options.is_hot and is_outermost))


LOWERINGS: dict[str, Callable[[Use], Task[Value]]] = {
    "given": _given,
    "flatten": entries.flatten,
    "unflatten": entries.unflatten,
    "filledIn": entries.filled_in,
    "fieldwise": entries.fieldwise,
    "entryNames": entries.entry_names,
    "landmarks": landmarks.landmarks,
    "min": functools.partial(_extreme, "min"),
    "max": functools.partial(_extreme, "max"),
    "range": _range,
    "put": _put,
    "orElse": attempts.or_else,
    "shortcut": attempts.shortcut,
    "_isHot": _is_hot,
    "progress": _progress,
    "forAllSizes": lambda use: use.value(0),
    "whyNotFinite": _why_not_finite,
    "withDerivative": derivatives.with_derivative,
    "differential": derivatives.differential,
}
