"""Lowers expressions. Each step is a task, so depth never touches Python's stack."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

from hilbert import limits, trampoline
from hilbert.errors import CompileError, ShapeError, Site
from hilbert.frontend.lowering import control, inlining, requirements
from hilbert.frontend.lowering.comprehensions import ComprehensionLowering
from hilbert.frontend.lowering.densities import log_density
from hilbert.frontend.lowering.derivatives import derivative, varying
from hilbert.frontend.lowering.intrinsics import LOWERINGS
from hilbert.frontend.lowering.recurrences import TableLowering
from hilbert.frontend.lowering.scopes import Scope, Use
from hilbert.frontend.lowering.subscripts import like_sequences, subscripted, unpacked
from hilbert.frontend.lowering.values import (
    Absent,
    Closure,
    Local,
    Pointer,
    Record,
    Unfinished,
    Value,
    Window,
    describe,
    field_of,
    record,
)
from hilbert.frontend.modules.scope import Definition, Intrinsic, check_arity
from hilbert.frontend.syntax import tree
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.primitives import Entrywise, Structured
from hilbert.ir.primitives.contraction import matrix_product, written_contraction
from hilbert.ir.primitives.contraction.subscripts import Semiring
from hilbert.ir.primitives.layout import stack
from hilbert.trampoline import Task

_COMPARISONS = ("=", "≠", "<", "≤", ">", "≥")
# Each name in a long chain of lets would otherwise drag all the earlier ones into a message.
_ORIGINS_KEPT = 4
_TO_NUMBERS: dict[type, str] = {
    Record: "pick one of its fields",
    Absent: "pass it, or test for it with given",
    Unfinished: "read its earlier entries, with subscripts",
}


class Lowering:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        # This gives the value of a call that is not to be inlined, and None for any other.
        self.outlined: Callable[[Definition, dict[str, Local], Site | None], Value | None] = lambda *_: None
        # These are the calls that are being inlined, with their names, from the outermost.
        self.active: dict[object, str] = {}
        # Only an expression that has been written out before counts towards the limit on growth.
        self._written: set[int] = set()
        self._budget = limits.INLINED_EXPRESSIONS

    def finished(self, callee: Definition | Closure, given: dict[str, Local]) -> Value:
        """Lowers an outermost call, and runs all its tasks to the end."""

        def wrong_guess(error: Exception) -> control.NoValue | None:
            """Drops a sketch's path that fails on a guessed shape. A true mistake recurs in the real lowering."""
            return control.NoValue() if self.builder.has_guessed and isinstance(error, ShapeError) else None

        return trampoline.run(inlining.call(self, callee, given, None), instead=wrong_guess)

    def apply(self, callee: Value, arguments: Sequence[Local], scope: Scope, site: Site) -> Task[Value]:
        """Calls a definition, a closure or a built-in on values."""
        given = {str(position): local for position, local in enumerate([Local(callee, "this"), *arguments])}
        function, *names = (tree.Name(site.span, name) for name in given)
        return self.lower(tree.Call(site.span, function, tuple(names)), replace(scope, locals=given))

    def bind(self, scope: Scope, name: str, local: Local) -> None:
        is_varying = name in scope.definition.varying
        scope.locals[name] = local._replace(value=varying(self.builder, local.value)) if is_varying else local

    def lower(self, expression: tree.Expression, scope: Scope, tail: bool = False) -> Task[Value]:
        builder, site = self.builder, scope.site(expression.span)
        builder.site = site
        self._budget -= id(expression) in self._written
        self._written.add(id(expression))
        if self._budget < 0:
            limit = f"{limits.INLINED_EXPRESSIONS:,} repeated expressions"
            raise CompileError(f"with its calls written out, this is past the limit of {limit}; use a loop", site)
        value: Value
        read = len(scope.read)
        match expression:
            case tree.Number(_, number):
                return builder.constant(number)
            case tree.Name() | tree.FieldAccess() if words := tree.dotted(expression):
                value = yield from self.named(words, scope, site)
            case tree.FieldAccess(_, target, name):
                value = yield self.lower(target, scope)
                builder.site = site
                return field_of(builder, value, "this", name)
            case tree.Prefix(_, symbol, operand):
                nodes = yield from self.operands([operand], scope, site)
                return builder.apply("negate" if symbol == "−" else "¬", *nodes)
            case tree.Chain(operators=[tree.Operator(_, "∼")]):
                value = yield from log_density(expression, scope)
            case tree.Chain():
                value = yield from self._chain(expression, scope)
            case tree.Subscripted():
                value = yield from self._subscripted(expression, scope, site)
            case tree.TensorLiteral(_, rows):
                return stack(builder, (yield from self.operands(rows, scope, site)))
            case tree.RecordLiteral():
                value = yield from self._record(expression, scope, site)
            case tree.LocalDefinition(span, declaration):
                name = site.definition if declaration.name == tree.ANONYMOUS else declaration.name
                return Closure(scope.definition.module.local_definitions[span], name, dict(scope.locals), builder.depth)
            case tree.Derivative(_, of, by):
                u, x = (yield self.lower(of, scope)), (yield self.lower(by, scope))
                builder.site = site
                return derivative(builder, u, x)
            case tree.Comprehension():
                value = yield (yield ComprehensionLowering.of(expression, scope)).value()
            case tree.Recurrence():
                value = yield TableLowering(expression, scope).value()
            case tree.If():
                value = yield from self._conditional(expression, scope, tail)
            case tree.Steps():
                value = yield from self._steps(expression, scope.inner(), tail)
            case tree.Call():
                value = yield from self._application(expression, scope, tail)
        if isinstance(expression, tree.If | tree.Comprehension | tree.Recurrence | tree.Call):
            scope.forget_inner(read, builder.depth)
        return value

    def operands(self, expressions: Sequence[tree.Expression], scope: Scope, site: Site) -> Task[list[Node]]:
        """Lowers tensors, and leaves the builder ready to apply an operation to them at the site."""
        nodes, names = [], {}
        for expression in expressions:
            value, label = (yield self.lower(expression, scope)), scope.label(expression)
            if not isinstance(value, Node):
                fix = _TO_NUMBERS.get(type(value), "call it with its arguments")
                if isinstance(value, Record) and value.holds_sequences:
                    fix = "its sequences are read one at a time, and its first size name counts them"
                found = f"{label or 'this'} is {describe(self.builder, value)}"
                raise ShapeError(f"numbers are needed here, but {found}; {fix}", scope.site(expression.span))
            nodes.append(value)
            if label:
                names[value] = label
        self.builder.site, self.builder.names = site, names
        return nodes

    def named(self, words: Sequence[str], scope: Scope, site: Site) -> Task[Value]:
        if local := scope.locals.get(words[0]):
            used = 1
        elif any(words[0] in (each.name, *(each.shape or ())) for each in scope.definition.parameters):
            raise CompileError(f"this default needs {words[0]}, which is not known yet", site)
        else:
            found, used = scope.definition.module.resolve(words, (), site.span)
            if isinstance(found, Definition) and found.is_constant:
                local = Local((yield inlining.call(self, found, {}, site)), found.name)
            else:
                local = Local(self.builder.constant(found) if isinstance(found, float) else found, words[used - 1])
        self.builder.site = site
        value, label, origins = local
        for name in words[used:]:
            value, label = field_of(self.builder, value, label, name), f"{label}.{name}"
        if words[0] in scope.locals:
            scope.read.append(Local(value, label, origins))
        return value

    def _chain(self, chain: tree.Chain, scope: Scope) -> Task[Value]:
        builder = self.builder
        (left,) = yield from self.operands(chain.operands[:1], scope, scope.site(chain.span))
        result, names = left, builder.names
        for position, (operator, operand) in enumerate(zip(chain.operators, chain.operands[1:], strict=True)):
            (right,) = yield from self.operands([operand], scope, scope.site(operator.span))
            names, builder.names = builder.names, names | builder.names
            if operator.symbol in _COMPARISONS:
                holds = _operated(builder, operator.symbol, left, right)
                result, left = builder.apply("∧", result, holds) if position else holds, right
            elif operator.symbol == "^" and (right.equals(2) or right.equals(3)):
                result = builder.joined("·", [result] * int(right.number))
            else:
                result = _operated(builder, operator.symbol, result, right)
        return result

    def _conditional(self, choice: tree.If, scope: Scope, tail: bool) -> Task[Value]:
        builder = self.builder
        (condition,) = yield from self.operands([choice.condition], scope, scope.site(choice.span))
        if condition.rank:
            fix = "to choose entry by entry, write select(mask, a, b)"
            raise ShapeError(
                f"if takes a scalar, but {builder.describe(condition, 'its condition')}; {fix}", builder.site
            )
        arms = [functools.partial(self.lower, arm, scope, tail) for arm in (choice.then, choice.otherwise)]
        if condition.op == "constant":
            value: Value = yield arms[not abs(condition.number) > 0]()
        else:
            # A self-call goes first, so that the other arm sees a scalar start already stretched.
            is_else_first = scope.loop is not None and scope.definition.name not in tree.free_names(choice.then)
            value = yield control.branch(builder, condition, arms, is_else_first, loop=scope.loop if tail else None)
        return value

    def _subscripted(self, read: tree.Subscripted, scope: Scope, site: Site) -> Task[Value]:
        match read.target:
            # A row that is being filled cannot be read whole, so h[i][j] is taken as h[i, j].
            case tree.Subscripted(_, tree.Name(_, name) as table, first) if name in scope.locals:
                is_unfinished = isinstance(scope.locals[name].value, Unfinished)
                if is_unfinished and not any(isinstance(each, tree.Slice) for each in first):
                    ranks = [
                        node.rank for node in (yield from self.operands(tree.children(read.target)[1:], scope, site))
                    ]
                    read = read if any(ranks) else tree.Subscripted(read.span, table, first + read.subscripts)
        target: Value = yield self.lower(read.target, scope)
        nodes = iter((yield from self.operands(tree.children(read)[1:], scope, site)))
        subscripts = [
            Window(each.start and next(nodes), each.stop and next(nodes))
            if isinstance(each, tree.Slice)
            else next(nodes)
            for each in read.subscripts
        ]
        if isinstance(target, Unfinished):
            return (yield from target.read(subscripts))
        return subscripted(self.builder, target, scope.label(read.target), subscripts)

    def _record(self, literal: tree.RecordLiteral, scope: Scope, site: Site) -> Task[Value]:
        base: Value = (yield self.lower(literal.base, scope)) if literal.base else Record(())
        fields = dict(base.fields) if isinstance(base, Record) else {}
        for binding in literal.fields:
            if literal.base:
                self.builder.site = scope.site(binding.span)
                field_of(self.builder, base, scope.label(literal.base) or "this", binding.name)
            fields[binding.name] = yield self.lower(binding.value, scope)
        notes = dict(base.notes if isinstance(base, Record) else ()) | dict(literal.notes)
        result = replace(record(list(fields.items()), site), notes=tuple(notes.items()))
        return like_sequences(self.builder, base, result)

    def _steps(self, steps: tree.Steps, scope: Scope, tail: bool) -> Task[Value]:
        for step in steps.steps:
            start, label = len(scope.read), scope.label(step.value)
            if isinstance(step, tree.Require):
                yield from requirements.require(step, scope)
                continue
            value = yield self.lower(step.value, scope)
            self.builder.site = scope.site(step.span)
            if isinstance(step, tree.Unpacking):
                for name, local in zip(step.names, unpacked(self.builder, step, value, label), strict=True):
                    self.bind(scope, name, local)
            elif label:
                self.bind(scope, step.name, Local(value, label, scope.read[-1].origins))
            else:
                origins = dict(origin for local in scope.read[start:] for origin in local.origins or _itself(local))
                self.bind(scope, step.name, Local(value, step.name, tuple(origins.items())[:_ORIGINS_KEPT]))
        result: Value = yield self.lower(steps.body, scope, tail)
        return result

    def _application(self, call: tree.Call, scope: Scope, tail: bool) -> Task[Value]:
        builder, site = self.builder, scope.site(call.span)
        callee: Value = yield self.lower(call.callee, scope)
        arguments, keywords = call.values, call.keywords
        match callee:
            case Semiring() if arguments and isinstance(arguments[0], tree.Text):
                operands = yield from self.operands(arguments[1:], scope, site)
                return written_contraction(builder, callee, arguments[0].value, operands)
            case Entrywise() | Structured():
                check_arity(callee, keywords, site)
                operands = yield from self.operands(arguments, scope, site)
                if isinstance(callee, Structured) and callee.rule:
                    return callee.rule(builder, *operands)
                return builder.apply(callee.name, *operands)
            case Intrinsic():
                check_arity(callee, keywords, site)
                return (yield from LOWERINGS[callee.name](Use(arguments, scope, site)))
            case Pointer():
                locals_ = []
                for argument in arguments:
                    locals_.append(Local((yield self.lower(argument, scope)), scope.label(argument) or ""))
                builder.site = site
                return callee.call_back(keywords, locals_)
            case Definition() | Closure():
                return (yield from inlining.application(callee, call, scope, tail))
        name = ".".join(tree.dotted(call.callee)) or "this"
        fix = "entries are read with [ ], a product is written with ·, and a parameter hides a definition of its name"
        raise CompileError(f"{name} is {describe(builder, callee)} here, which cannot be called; {fix}", site)


def _operated(builder: Builder, symbol: tree.Symbol, left: Node, right: Node) -> Node:
    assert symbol != "∼"
    if symbol == "@":
        return matrix_product(builder, left, right)
    if symbol == ">" or symbol == "≥":
        return builder.apply("<" if symbol == ">" else "≤", right, left)
    return builder.apply(symbol, left, right)


def _itself(local: Local) -> tuple[tuple[str, Node], ...]:
    return ((local.label, local.value),) if isinstance(local.value, Node) and local.value.rank else ()
