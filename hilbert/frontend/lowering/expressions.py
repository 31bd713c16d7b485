"""Lowers each form of expression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from hilbert import limits
from hilbert.errors import CompileError, ShapeError
from hilbert.frontend.lowering import control, inlining, requirements
from hilbert.frontend.lowering.comprehensions import Comprehension
from hilbert.frontend.lowering.densities import log_density
from hilbert.frontend.lowering.derivatives import derivative
from hilbert.frontend.lowering.intrinsics import LOWERINGS
from hilbert.frontend.lowering.recurrences import table
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.subscripts import like_sequences, subscripted, unpacked
from hilbert.frontend.lowering.values import (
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

_COMPARISONS = ("=", "≠", "<", "≤", ">", "≥")
# Each name in a long chain of lets would otherwise drag all the earlier ones into a message.
_ORIGINS_KEPT = 4


class Lowering(Scope):
    def lower(self, expression: tree.Expression, tail: bool = False) -> Value:
        builder, job = self.builder, self.job
        outer, builder.site = builder.site, self.site(expression.span)
        job.repeats += id(expression) in job.written
        job.written.add(id(expression))
        if job.repeats > limits.INLINED_EXPRESSIONS:
            problem = f"this is past the limit of {limits.INLINED_EXPRESSIONS:,} repeated expressions"
            raise CompileError(f"with its calls written out, {problem}; use a loop", builder.site)
        try:
            match expression:
                case tree.Name() | tree.FieldAccess() if words := tree.dotted(expression):
                    return self._named(words, expression)
                case tree.Number(_, number):
                    return builder.constant(number)
                case tree.Call():
                    return self._application(expression, tail)
                case tree.Chain(_, _, operators):
                    return log_density(expression, self) if operators[0].symbol == "∼" else self._chain(expression)
                case tree.Subscripted():
                    return self._subscripted(expression)
                case tree.If():
                    return self._conditional(expression, tail)
                case tree.Steps():
                    return _steps(expression, self.inner(), tail)
                case tree.FieldAccess(_, target, name):
                    return field_of(builder, self.lower(target), "this", name)
                case tree.Prefix(_, symbol, operand):
                    return builder.apply("negate" if symbol == "−" else "¬", *self.operands([operand]))
                case tree.TensorLiteral(_, rows):
                    return stack(builder, self.operands(rows))
                case tree.RecordLiteral():
                    return self._record(expression)
                case tree.Declaration(span, name):
                    name = builder.site.definition if name == tree.ANONYMOUS else name
                    return Closure(self.definition.outermost.inner[span], name, dict(self.locals), builder.depth)
                case tree.Derivative(_, of, by):
                    return derivative(builder, self.lower(of), self.lower(by))
            assert isinstance(expression, tree.Comprehension)
            return table(expression, self) if expression.name else Comprehension.of(expression, self).value(0, self)
        except ShapeError as mistake:
            # A sketch drops a path that fails on a guessed shape. A true mistake recurs in the real lowering.
            raise control.NoValue if builder.has_guessed else mistake from None
        finally:
            builder.site = outer

    def _named(self, words: Sequence[str], name: tree.Expression) -> Value:
        if local := self.locals.get(words[0]):
            used = 1
        elif any(words[0] in each.names for each in self.definition.parameters):
            raise CompileError(f"this default needs {words[0]}, which is not known yet", self.builder.site)
        else:
            found, used = self.definition.module.resolve(words, (), name.span)
            if isinstance(found, Definition) and found.is_constant:
                local = Local(inlining.call(self, found, {}), found.name)
            else:
                local = Local(self.builder.constant(found) if isinstance(found, float) else found, words[used - 1])
        for field in words[used:]:
            value = field_of(self.builder, local.value, local.label, field)
            # A field that is one of its record's origins goes by that name.
            named = (Local(value, label) for label, origin in local.origins if origin is value)
            local = next(named, None) or Local(value, f"{local.label}.{field}", local.origins)
        if words[0] in self.locals:
            self.read.append(local)
        return local.value

    def _chain(self, chain: tree.Chain) -> Node:
        builder, (left,) = self.builder, self.operands(chain.operands[:1])
        result, names = left, builder.names
        for position, (operator, operand) in enumerate(zip(chain.operators, chain.operands[1:], strict=True)):
            builder.site, (right,) = self.site(operator.span), self.operands([operand])
            names, builder.names = builder.names, names | builder.names
            if operator.symbol in _COMPARISONS:
                holds = _operated(builder, operator.symbol, left, right)
                result, left = builder.apply("∧", result, holds) if position else holds, right
            elif operator.symbol == "^" and (right.equals(2) or right.equals(3)):
                result = builder.joined("·", [result] * int(right.number))
            else:
                result = _operated(builder, operator.symbol, result, right)
        return result

    def _conditional(self, choice: tree.If, tail: bool) -> Value:
        builder, (condition,) = self.builder, self.operands([choice.condition])
        if condition.rank:
            problem = f"if takes a scalar, but {builder.describe(condition, 'its condition')}"
            raise ShapeError(f"{problem}; to choose entry by entry, write select(mask, a, b)", builder.site)
        arms = lambda: self.lower(choice.then, tail), lambda: self.lower(choice.otherwise, tail)
        if condition.op == "constant":
            return arms[not abs(condition.number) > 0]()
        # A self-call goes first, so that the other arm sees a scalar start already stretched.
        is_else_first = self.loop is not None and not self.definition.calls_itself_in(choice.then)
        return control.branch(builder, condition, arms, is_else_first, loop=self.loop if tail else None)

    def _subscripted(self, read: tree.Subscripted) -> Value:
        match read.target:
            # A row that is being filled cannot be read whole, so h[i][j] is taken as h[i, j].
            case tree.Subscripted(_, tree.Name(_, name) as whole, first) if name in self.locals:
                is_unfinished = isinstance(self.locals[name].value, Unfinished)
                is_row = is_unfinished and not any(isinstance(each, tree.Slice) for each in first)
                if is_row and not any(node.rank for node in self.operands(tree.children(first))):
                    read = tree.Subscripted(read.span, whole, first + read.subscripts)
        target, nodes = self.lower(read.target), iter(self.operands(tree.children(read.subscripts)))
        subscripts = [
            Window(each.start and next(nodes), each.stop and next(nodes))
            if isinstance(each, tree.Slice)
            else next(nodes)
            for each in read.subscripts
        ]
        if isinstance(target, Unfinished):
            return target.read(subscripts)
        return subscripted(self.builder, target, self.label(read.target), subscripts)

    def _record(self, literal: tree.RecordLiteral) -> Value:
        builder, site = self.builder, self.builder.site
        base, label, _ = self.local(literal.base) if literal.base else Local(Record(()), "")
        fields, notes = (dict(base.fields), dict(base.notes)) if isinstance(base, Record) else ({}, {})
        for binding in literal.fields:
            if literal.base:
                builder.site = self.site(binding.span)
                field_of(builder, base, label, binding.name)
            fields[binding.name] = self.lower(binding.value)
        result = replace(record(list(fields.items()), site), notes=tuple((notes | dict(literal.notes)).items()))
        return like_sequences(builder, base, result)

    def _application(self, call: tree.Call, tail: bool) -> Value:
        builder, callee, arguments = self.builder, self.lower(call.callee), call.values
        if isinstance(callee, Entrywise | Structured | Intrinsic):
            check_arity(callee, call.keywords, builder.site)
        match callee:
            case Definition() | Closure():
                return inlining.application(self, callee, call, tail)
            case Structured(rule=rule) if rule:
                return rule(builder, *self.operands(arguments))
            case Entrywise():
                return builder.apply(callee.name, *self.operands(arguments))
            case Semiring() if arguments and isinstance(arguments[0], tree.Text):
                return written_contraction(builder, callee, arguments[0].value, self.operands(arguments[1:]))
            case Intrinsic():
                return LOWERINGS[callee.name](self, arguments)
            case Pointer():
                return callee.call_back(call.keywords, [self.lower(argument) for argument in arguments])
        name = ".".join(tree.dotted(call.callee)) or "this"
        fix = "entries are read with [ ], a product is written with ·, and a parameter hides a definition of its name"
        raise CompileError(f"{name} is {describe(builder, callee)} here, which cannot be called; {fix}", builder.site)


def _steps(steps: tree.Steps, scope: Scope, tail: bool) -> Value:
    for step in steps.steps:
        scope.builder.site, start = scope.site(step.span), len(scope.read)
        if isinstance(step, tree.Require):
            requirements.require(step, scope)
        elif isinstance(step, tree.Unpacking):
            parts = unpacked(scope.builder, step, scope.lower(step.value), scope.label(step.value))
            for name, local in zip(step.names, parts, strict=True):
                scope.bind(name, local)
        elif (local := scope.local(step.value, "")).label:
            scope.bind(step.name, local)
        else:
            origins = dict(origin for each in scope.read_since(start) for origin in each.origins or _itself(each))
            scope.bind(step.name, Local(local.value, step.name, tuple(origins.items())[:_ORIGINS_KEPT]))
    return scope.lower(steps.body, tail)


def _operated(builder: Builder, symbol: tree.Symbol, left: Node, right: Node) -> Node:
    assert symbol != "∼"
    if symbol == "@":
        return matrix_product(builder, left, right)
    if symbol == ">" or symbol == "≥":
        return builder.apply("<" if symbol == ">" else "≤", right, left)
    return builder.apply(symbol, left, right)


def _itself(local: Local) -> tuple[tuple[str, Node], ...]:
    return ((local.label, local.value),) if isinstance(local.value, Node) and local.value.rank else ()
