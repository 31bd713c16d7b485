"""Lowers expressions, inlining every call. Each step is a task, so depth never touches Python's stack."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hilbert import limits
from hilbert.builder import Builder
from hilbert.errors import CompileError, ShapeError, Site, Span
from hilbert.ir import Node
from hilbert.lowering import control, requirements
from hilbert.lowering.signatures import Signature
from hilbert.lowering.values import Local, Record, Value, describe, field_of, leaves, record
from hilbert.modules.linking import circle_error
from hilbert.modules.scope import Definition, check_arity
from hilbert.primitives import Entrywise, Structured, entrywise
from hilbert.primitives.contraction import written_contraction
from hilbert.primitives.contraction.subscripts import Semiring
from hilbert.primitives.indexing import subscript
from hilbert.primitives.layout import stack
from hilbert.syntax import tree
from hilbert.trampoline import Task

_COMPARISONS = ("=", "≠", "<", "≤", ">", "≥")
# Each name in a long chain of lets would otherwise drag all the earlier ones into a message.
_ORIGINS_KEPT = 4
_CALLERS_SEARCHED = 4


@dataclass
class _Scope:
    definition: Definition
    caller: Site | None
    # Whether the definition has been written out before. Only then does it count towards the limit on growth.
    is_repeat: bool
    locals: dict[str, Local] = field(default_factory=dict)
    loop: control.Loop | None = None
    # The named tensors read so far, for a `require` to show.
    read: list[Local] = field(default_factory=list)

    def site(self, span: Span) -> Site:
        return Site(span, self.definition.name, self.caller)

    def label(self, expression: tree.Expression) -> str | None:
        """What to call an expression that is only a name, or a field of one."""
        words = tree.dotted(expression)
        return ".".join([self.locals[words[0]].label, *words[1:]]) if words and words[0] in self.locals else None


class Lowering:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._active: dict[object, str] = {}
        self._entered: set[Definition] = set()
        self._budget = limits.INLINED_EXPRESSIONS

    def call(self, definition: Definition, given: dict[str, Local], caller: Site | None) -> Task[Value]:
        builder, key = self._builder, (definition, *((name, local.value) for name, local in given.items()))
        known: Value | None = builder.recall(key)
        if known is not None:
            return known
        passed = (leaf for local in given.values() for leaf in leaves(local.value) if not isinstance(leaf, Node))
        identity = (definition, *passed)
        if identity in self._active:
            circle = list(self._active.values())[list(self._active).index(identity) :]
            raise CompileError(circle_error([*circle, definition.name]), caller)
        self._active[identity] = definition.name
        scope: _Scope = yield self._enter(definition, given, caller)
        is_loop = definition.changing is not None
        value: Value = yield self._loop(scope) if is_loop else self._lower(definition.declaration.body, scope)
        del self._active[identity]
        builder.remember(key, value)
        return value

    def _enter(self, definition: Definition, given: dict[str, Local], caller: Site | None) -> Task[_Scope]:
        scope = _Scope(definition, caller, definition in self._entered)
        self._entered.add(definition)
        signature = Signature(self._builder, _public_name(definition, caller), scope.locals)
        for parameter in sorted(definition.parameters, key=lambda each: each.name not in given):
            if parameter.name in given:
                local = given[parameter.name]
            else:
                assert parameter.default is not None
                local = Local((yield self._lower(parameter.default, scope)), parameter.name)
            self._builder.site = scope.site(parameter.span)
            signature.bind(parameter, local)
        return scope

    def _loop(self, outer: _Scope) -> Task[Value]:
        definition = outer.definition
        self._builder.site = outer.site(definition.declaration.span)
        loop = control.Loop(self._builder, definition.name, self._state(outer))

        def body(state: Record) -> Task[Value]:
            given = outer.locals | {name: Local(value, name) for name, value in state.fields}
            scope: _Scope = yield self._enter(definition, given, outer.caller)
            scope.loop = loop
            value: Value = yield self._lower(definition.declaration.body, scope, tail=True)
            return value

        return loop.lower(body)

    def _state(self, scope: _Scope) -> Record:
        changing = [each.name for each in scope.definition.parameters if each.name in (scope.definition.changing or ())]
        return record([(name, scope.locals[name].value) for name in changing], self._builder.site)

    def _lower(self, expression: tree.Expression, scope: _Scope, tail: bool = False) -> Task[Value]:
        builder, site = self._builder, scope.site(expression.span)
        builder.site = site
        self._budget -= scope.is_repeat
        if self._budget < 0:
            limit = f"{limits.INLINED_EXPRESSIONS:,} repeated expressions"
            raise CompileError(f"with its calls written out, this is past the limit of {limit}; use a loop", site)
        value: Value
        match expression:
            case tree.Number(_, number):
                return builder.constant(number)
            case tree.Name() | tree.FieldAccess() if words := tree.dotted(expression):
                value = yield from self._named(words, scope, site)
            case tree.FieldAccess(_, target, name):
                value = yield self._lower(target, scope)
                builder.site = site
                return field_of(builder, value, "this", name)
            case tree.Prefix(_, symbol, operand):
                nodes = yield from self._operands([operand], scope, site)
                return entrywise(builder, "negate" if symbol == "−" else "¬", *nodes)
            case tree.Chain():
                value = yield from self._chain(expression, scope)
            case tree.Subscripted(_, target, subscripts):
                x, *indices = yield from self._operands(tree.children(expression), scope, site)
                return subscript(builder, x, [None if each is None else indices.pop(0) for each in subscripts])
            case tree.TensorLiteral(_, rows):
                return stack(builder, (yield from self._operands(rows, scope, site)))
            case tree.RecordLiteral(_, bindings):
                fields = []
                for binding in bindings:
                    fields.append((binding.name, (yield self._lower(binding.value, scope))))
                return record(fields, site)
            case tree.If():
                value = yield from self._conditional(expression, scope, tail)
            case tree.Steps():
                value = yield from self._steps(expression, replace(scope, locals=dict(scope.locals)), tail)
            case tree.Call():
                value = yield from self._application(expression, scope, tail)
        return value

    def _operands(self, expressions: Sequence[tree.Expression], scope: _Scope, site: Site) -> Task[list[Node]]:
        """Lowers tensors, and leaves the builder ready to apply an operation to them at the site."""
        nodes, names = [], {}
        for expression in expressions:
            value, label = (yield self._lower(expression, scope)), scope.label(expression)
            if not isinstance(value, Node):
                fix = "pick one of its fields" if isinstance(value, Record) else "call it with its arguments"
                found = f"{label or 'this'} is {describe(self._builder, value)}"
                raise ShapeError(f"numbers are needed here, but {found}; {fix}", scope.site(expression.span))
            nodes.append(value)
            if label:
                names[value] = label
        self._builder.site, self._builder.names = site, names
        return nodes

    def _named(self, words: Sequence[str], scope: _Scope, site: Site) -> Task[Value]:
        if local := scope.locals.get(words[0]):
            used = 1
        elif any(words[0] in (each.name, *(each.shape or ())) for each in scope.definition.parameters):
            raise CompileError(f"this default needs {words[0]}, which is not known yet", site)
        else:
            found, used = scope.definition.module.resolve(words, (), site.span)
            if isinstance(found, Definition) and found.is_constant:
                local = Local((yield self.call(found, {}, site)), found.name)
            else:
                local = Local(self._builder.constant(found) if isinstance(found, float) else found, words[used - 1])
        self._builder.site = site
        value, label, origins = local
        for name in words[used:]:
            value, label = field_of(self._builder, value, label, name), f"{label}.{name}"
        if words[0] in scope.locals:
            scope.read.append(Local(value, label, origins))
        return value

    def _chain(self, chain: tree.Chain, scope: _Scope) -> Task[Value]:
        builder = self._builder
        (left,) = yield from self._operands(chain.operands[:1], scope, scope.site(chain.span))
        result, names = left, builder.names
        for position, (operator, operand) in enumerate(zip(chain.operators, chain.operands[1:], strict=True)):
            (right,) = yield from self._operands([operand], scope, scope.site(operator.span))
            names, builder.names = builder.names, names | builder.names
            if operator.symbol in _COMPARISONS:
                holds = _operated(builder, operator.symbol, left, right)
                result, left = entrywise(builder, "∧", result, holds) if position else holds, right
            elif operator.symbol == "^" and (right.equals(2) or right.equals(3)):
                result = functools.reduce(functools.partial(entrywise, builder, "·"), [result] * int(right.number))
            else:
                result = _operated(builder, operator.symbol, result, right)
        return result

    def _conditional(self, choice: tree.If, scope: _Scope, tail: bool) -> Task[Value]:
        builder = self._builder
        (condition,) = yield from self._operands([choice.condition], scope, scope.site(choice.span))
        if condition.rank:
            fix = "to choose entry by entry, write select(mask, a, b)"
            raise ShapeError(
                f"if takes a scalar, but {builder.describe(condition, 'its condition')}; {fix}", builder.site
            )
        arms = [functools.partial(self._lower, arm, scope, tail) for arm in (choice.then, choice.otherwise)]
        if condition.op == "constant":
            value: Value = yield arms[not abs(condition.number) > 0]()
        else:
            # A self-call goes first, so that the other arm sees a scalar start already stretched.
            is_else_first = scope.loop is not None and not tree.mentions(choice.then, scope.definition.name)
            value = yield control.branch(builder, condition, arms, is_else_first)
        return value

    def _steps(self, steps: tree.Steps, scope: _Scope, tail: bool) -> Task[Value]:
        for step in steps.steps:
            start = len(scope.read)
            if isinstance(step, tree.Require):
                (condition,) = yield from self._operands([step.condition], scope, scope.site(step.span))
                yield from self._require(step, condition, scope.read[start:], scope)
            elif label := scope.label(step.value):
                scope.locals[step.name] = Local((yield self._lower(step.value, scope)), label, scope.read[-1].origins)
            else:
                value = yield self._lower(step.value, scope)
                origins = dict(origin for local in scope.read[start:] for origin in local.origins or _itself(local))
                scope.locals[step.name] = Local(value, step.name, tuple(origins.items())[:_ORIGINS_KEPT])
        result: Value = yield self._lower(steps.body, scope, tail)
        return result

    def _require(self, step: tree.Require, condition: Node, read: Sequence[Local], scope: _Scope) -> Task[None]:
        site, message = scope.site(step.span), list[str | Node](step.message)
        for position in range(1, len(message), 2):
            words = step.message[position].split(".")
            if len(words) > 1 and not _has_path(scope.locals.get(words[0]), words[1:]):
                message[position] = f"{{{step.message[position]}}}"
                continue
            value = yield from self._named(words, scope, site)
            if not isinstance(value, Node) or not requirements.lines_up(self._builder, value, condition):
                found = f"{step.message[position]} is {describe(self._builder, value)}"
                raise ShapeError(f"a message can print a scalar, but {found}", site)
            message[position] = value
        named = {local.label: local.value for local in read if isinstance(local.value, Node)}
        named |= dict(origin for local in read for origin in local.origins)
        self._builder.site = site
        requirements.require(self._builder, condition, message, named)

    def _application(self, call: tree.Call, scope: _Scope, tail: bool) -> Task[Value]:
        builder, site = self._builder, scope.site(call.span)
        callee: Value = yield self._lower(call.callee, scope)
        arguments = tree.children(call)[1:]
        keywords = [each.name if isinstance(each, tree.Binding) else None for each in call.arguments]
        match callee:
            case Semiring() if arguments and isinstance(arguments[0], tree.Text):
                operands = yield from self._operands(arguments[1:], scope, site)
                return written_contraction(builder, callee, arguments[0].value, operands)
            case Entrywise() | Structured():
                check_arity(callee, keywords, site)
                operands = yield from self._operands(arguments, scope, site)
                if isinstance(callee, Structured) and callee.rule:
                    return callee.rule(builder, *operands)
                return entrywise(builder, callee.name, *operands)
            case Definition():
                given = {}
                for name, argument in zip(callee.match(keywords, site), arguments, strict=True):
                    value: Value = yield self._lower(argument, scope)
                    label = scope.label(argument)
                    given[name] = Local(value, label, scope.read[-1].origins) if label else Local(value, name)
                if scope.loop and callee is scope.definition and not scope.label(call.callee):
                    entered: _Scope = yield self._enter(callee, given, scope.caller)
                    builder.site = site
                    return scope.loop.call_again(self._state(entered), tail)
                return (yield from self.call(callee, given, site))
        name = ".".join(tree.dotted(call.callee)) or "this"
        fix = "entries are read with [ ], a product is written with ·, and a parameter hides a definition of its name"
        raise CompileError(f"{name} is {describe(builder, callee)} here, which cannot be called; {fix}", site)


def _operated(builder: Builder, symbol: tree.Symbol, left: Node, right: Node) -> Node:
    if symbol == ">" or symbol == "≥":
        return entrywise(builder, "<" if symbol == ">" else "≤", right, left)
    return entrywise(builder, symbol, left, right)


def _public_name(definition: Definition, caller: Site | None) -> str:
    """A private helper's shapes are reported as those of the definition that the user called."""
    name = definition.name
    for _ in range(_CALLERS_SEARCHED):
        if caller and name.startswith("_"):
            name, caller = caller.definition, caller.caller
    return name


def _itself(local: Local) -> tuple[tuple[str, Node], ...]:
    return ((local.label, local.value),) if isinstance(local.value, Node) and local.value.rank else ()


def _has_path(local: Local | None, names: Sequence[str]) -> bool:
    value = local.value if local else None
    for name in names:
        value = dict(value.fields).get(name) if isinstance(value, Record) else None
    return value is not None
