"""Follows a definition with arguments of which nothing is known, to find what is wrong at any shape.

Calls are followed too, so `p.sigma` in a likelihood is held against the start of the fit that calls it. Whatever cannot
be told is `UNKNOWN`, about which nothing is ever reported.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from hilbert.errors import CompileError, HilbertError, ShapeError, Site, Span, counted, suggestion
from hilbert.frontend.modules.scope import GIVEN, Callee, Definition, Intrinsic
from hilbert.frontend.syntax import tree
from hilbert.tools import built_ins
from hilbert.tools.forms import (
    ABSENT,
    PENDING,
    SCALAR,
    UNKNOWN,
    Blank,
    Closure,
    Form,
    Named,
    Names,
    Numbers,
    Record,
    Size,
    describe,
    differ,
    is_known,
    joined,
    mapped,
    record,
)

# After this many expressions, calls are no longer followed.
MOST_STEPS = 100_000
_NOT_A_CALL = "entries are read with [ ], a product is written with ·, and a parameter hides a definition of its name"


class Scope(NamedTuple):
    definition: Definition
    locals: dict[str, Named]
    # This is None where a definition is examined by itself, for any arguments.
    caller: Site | None = None
    # This is false in a branch that the compiler may never look at.
    is_sure: bool = True
    # A definition without a name goes by that of the one around it.
    outer: str = ""

    def site(self, span: Span) -> Site:
        return Site(span, self.outer if self.definition.name == tree.ANONYMOUS else self.definition.name, self.caller)

    def label(self, expression: tree.Expression) -> str:
        first, *rest = tree.dotted(expression) or [""]
        return ".".join([self.locals[first].label or first if first in self.locals else first, *rest])


class Inference:
    def __init__(self) -> None:
        # A mistake is reported once for each outermost call that leads to it.
        self.mistakes: dict[tuple[Span, Span], HilbertError] = {}
        self.steps = MOST_STEPS
        self._results: dict[object, Form] = {}

    def examine(self, definition: Definition) -> Form:
        """Gives what a definition returns for any arguments."""
        try:
            return self._enter(Scope(definition, {}), None)
        except RecursionError:
            return UNKNOWN

    def note(self, span: Span, name: str, meaning: Named, choices: Names, is_value: bool = False) -> None:
        """Hears of each name that is passed, and of the others that could stand there. An editor listens."""

    def _report(self, message: str, span: Span, scope: Scope, kind: type[HilbertError] = ShapeError) -> Blank:
        if scope.is_sure:
            site = outermost = scope.site(span)
            while outermost.caller:
                outermost = outermost.caller
            if (span, outermost.span) not in self.mistakes:
                self.mistakes[span, outermost.span] = kind(message, site)
        return UNKNOWN

    def _bind(self, scope: Scope, name: str, meaning: Named) -> None:
        scope.locals[name] = meaning
        if meaning.origin:
            self.note(meaning.origin, name, meaning, {})

    def _enter(self, scope: Scope, given: Names | None) -> Form:
        definition, declaration, sizes = scope.definition, scope.definition.declaration, dict[str, Size]()
        if is_loop := bool(definition.self_calls):
            scope.locals[definition.name] = Named(Closure(definition, None), declaration.span)
        passed = {name: each for name, each in (given or {}).items() if each.form is not ABSENT}
        for parameter in sorted(definition.parameters, key=lambda each: (each.name not in passed, bool(each.default))):
            form, _, label = passed.get(parameter.name, Named(UNKNOWN if given is None else ABSENT))
            if parameter.default is not None and parameter.name not in passed:
                default = self.form(parameter.default, scope)
                form = UNKNOWN if given is None else default
            if is_loop:
                # Sizes change from turn to turn, and a scalar start may be stretched to anything.
                form = mapped(form, lambda each: Numbers() if each.shape else UNKNOWN)
            is_there = not parameter.is_optional or (is_known(form) and form is not ABSENT)
            if is_there and parameter.shape is not None:
                form = self._stated(parameter, Named(form, label=label or parameter.name), sizes, scope, given is None)
            for name in parameter.names[1:]:
                if is_there or name not in sizes:
                    size = Numbers((), sizes.get(name, name if given is None else None)) if is_there else UNKNOWN
                    first = next(each for each in definition.parameters if name in each.names)
                    scope.locals[name] = Named(size, first.span)
                self.note(parameter.span, name, scope.locals[name], {})
            self._bind(scope, parameter.name, Named(form, parameter.span, label))
        result = self.form(declaration.body, scope)
        return UNKNOWN if result is PENDING else mapped(result, lambda _: Numbers()) if is_loop else result

    def _stated(
        self, parameter: tree.Parameter, given: Named, sizes: dict[str, Size], scope: Scope, is_alone: bool
    ) -> Form:
        """Holds an argument against its stated shape, and adds what that tells of the named sizes."""
        form, stated = given.form, parameter.shape or ()
        if parameter.is_ragged:
            fields = {"values": Named(Numbers((None,) * (len(stated) - 1))), "lengths": Named(Numbers((None,)))}
            return record(fields) if is_alone else form if isinstance(form, Record) else UNKNOWN
        wanted = tuple(float(s) if isinstance(s, int) else s if is_alone else sizes.get(s) for s in stated)
        found = form if isinstance(form, Numbers) else Numbers(vary=is_alone)
        if (is_known(form) and found is not form) or (found.shape is not None and differ(found.shape, wanted)):
            needs = f"of shape {parameter.shape_text}" if stated else "to be a scalar"
            problem = f"{scope.definition.name} needs {parameter.name} {needs}, but {given.label} is {describe(form)}"
            self._report(problem, parameter.span, scope)
            found = Numbers()
        shape = tuple(b if a is None else a for a, b in zip(found.shape or wanted, wanted, strict=True))
        sizes |= {name: size for name, size in zip(stated, shape, strict=True) if isinstance(name, str)}
        return found._replace(shape=shape)

    def _call(self, callee: Definition | Closure, given: Names, site: Site, is_sure: bool) -> Form:
        closure = callee if isinstance(callee, Closure) else Closure(callee, {})
        if closure.captured is None:
            return PENDING
        if closure.alternative:
            either = replace(closure, alternative=None), closure.alternative
            return joined(*(self._call(each, given, site, False) for each in either))
        key = (callee, is_sure, *((name, each.form) for name, each in given.items()))
        if key not in self._results:
            self._results[key] = UNKNOWN
            if self.steps > 0:
                scope = Scope(closure.definition, dict(closure.captured), site, is_sure, closure.outer)
                self._results[key] = self._enter(scope, given)
        return self._results[key]

    def form(self, expression: tree.Expression, scope: Scope) -> Form:
        self.steps -= 1
        match expression:
            case tree.Name(span, name):
                meaning = scope.locals.get(name) or self._global(expression, [name], scope) or Named(UNKNOWN)
                self.note(span, name, meaning, scope.locals, is_value=True)
                return meaning.form
            case tree.Number(_, value):
                return Numbers((), float(value))
            case tree.Chain(_, [observed, law], [tree.Operator(span, "∼")]):
                return self._log_density(observed, law, span, scope)
            case tree.Chain(_, operands, operators):
                return self._chain(operands, operators, scope)
            case tree.Call():
                return self._application(expression, scope)
            case tree.FieldAccess(span, target, name):
                words = tree.dotted(expression)
                if words and words[0] not in scope.locals and (found := self._global(expression, words, scope)):
                    self.note(span, name, found, {})
                    return found.form
                return self._field(self.form(target, scope), target, name, span, scope).form
            case tree.Prefix(span, symbol, operand):
                return built_ins.entrywise(symbol, [self._numbers(operand, scope)])
            case tree.Subscripted():
                return self._subscripted(expression, scope)
            case tree.If():
                return self._conditional(expression, scope)
            case tree.Steps():
                return self._steps(expression, scope._replace(locals=dict(scope.locals)))
            case tree.RecordLiteral():
                return self._record(expression, scope)
            case tree.TensorLiteral(span, rows):
                return self._built_in(span, scope, built_ins.stacked, [self._numbers(row, scope) for row in rows])
            case tree.Declaration(span):
                definition, outer = scope.definition.outermost.inner[span], scope.site(span).definition
                if scope.caller is None:
                    self._enter(scope._replace(definition=definition, locals=dict(scope.locals), outer=outer), None)
                return Closure(definition, dict(scope.locals), outer)
            case tree.Comprehension():
                return self._iterated(expression, scope._replace(locals=dict(scope.locals)))
            case tree.Derivative(_, of, by):
                u, x = self.form(of, scope), self.form(by, scope)
                return mapped(u, lambda each: mapped(x, lambda part: Numbers(part.shape if each.shape == () else None)))
        return UNKNOWN

    def _global(self, expression: tree.Expression, words: Sequence[str], scope: Scope) -> Named | None:
        module = scope.definition.module
        try:
            found, used = module.resolve(words, (), expression.span) if words[1:] else (module.lookup(words[0]), 1)
        except CompileError:
            return None
        if found is None or used < len(words):
            return None
        if isinstance(found, Definition):
            form = self._call(found, {}, scope.site(expression.span), scope.is_sure) if found.is_constant else found
            return Named(form, found.declaration.span)
        return Named(Numbers((), found) if isinstance(found, float) else found)

    def _field(self, form: Form, target: tree.Expression, name: str, span: Span, scope: Scope) -> Named:
        fields = form.fields if isinstance(form, Record) else {}
        meaning = fields.get(name) or Named(PENDING if form is PENDING else UNKNOWN)
        self.note(span, name, meaning, fields)
        if is_known(form) and name not in fields:
            found = f"{scope.label(target) or 'this'} is {describe(form)}"
            self._report(f"{found}, which has no field {name}{suggestion(name, fields)}", span, scope)
        return meaning

    def _numbers(self, expression: tree.Expression, scope: Scope) -> Numbers:
        form = self.form(expression, scope)
        if isinstance(form, Numbers):
            return form
        if is_known(form):
            fix = "pick one of its fields" if isinstance(form, Record) else "call it with its arguments"
            fix = "pass it, or test for it with given" if form is ABSENT else fix
            found = f"{scope.label(expression) or 'this'} is {describe(form)}"
            self._report(f"numbers are needed here, but {found}; {fix}", expression.span, scope)
        return Numbers()

    def _built_in(self, span: Span, scope: Scope, rule: Callable[..., Form], *arguments: object) -> Form:
        try:
            return rule(*arguments)
        except HilbertError as mistake:
            return self._report(mistake.message, span, scope, type(mistake))

    def _chain(self, operands: Sequence[tree.Expression], operators: Sequence[tree.Operator], scope: Scope) -> Form:
        result: Form = self._numbers(operands[0], scope)
        for (span, symbol), operand in zip(operators, operands[1:], strict=True):
            result = self._built_in(span, scope, built_ins.result, symbol, [result, self._numbers(operand, scope)])
        # In a < b < c the first comparison is no operand of the second, so only its shape counts.
        return (
            mapped(result, lambda each: each._replace(value=None)) if operators[1:] and symbol in "=≠<≤>≥" else result
        )

    def _log_density(self, observed: tree.Expression, law: tree.Expression, span: Span, scope: Scope) -> Form:
        argument, form = Named(self.form(observed, scope), label=scope.label(observed)), self.form(law, scope)
        if isinstance(form, Record) and "logDensity" in form.fields:
            self._applied(form.fields["logDensity"].form, "logDensity", [None], [argument], span, scope)
        elif is_known(form):
            found = f"{scope.label(law) or 'this'} is {describe(form)}"
            found += "; in a sum, ∼ needs parentheses, as in a + (y ∼ d)" * isinstance(law, tree.Chain)
            self._report(f"∼ needs a distribution, which is a record with a logDensity, but {found}", span, scope)
        return SCALAR

    def _subscripted(self, read: tree.Subscripted, scope: Scope) -> Form:
        form, label = self.form(read.target, scope), scope.label(read.target) or "this"
        ends = iter([self._numbers(each, scope) for each in tree.children(read.subscripts)])
        subscripts = [
            slice(each.start and next(ends), each.stop and next(ends)) if isinstance(each, tree.Slice) else next(ends)
            for each in read.subscripts
        ]
        if isinstance(form, Numbers) and form.shape is not None and len(form.shape) < len(subscripts):
            lack = f"cannot take {counted(len(subscripts), 'subscript')}"
            return self._report(f"{label} is {describe(form)}, so it {lack}", read.span, scope)
        if is_known(form) and not isinstance(form, Numbers | Record):
            fix = "" if form is ABSENT else "; a call is written with ( )"
            return self._report(f"{label} is {describe(form)}, so it cannot take a subscript{fix}", read.span, scope)
        return built_ins.subscripted(form, subscripts)

    def _conditional(self, choice: tree.If, scope: Scope) -> Form:
        condition = self._numbers(choice.condition, scope)
        if condition.shape:
            fix = "to choose entry by entry, write select(mask, a, b)"
            self._report(f"if takes a scalar, but its condition is {describe(condition)}; {fix}", choice.span, scope)
        unsure = scope._replace(is_sure=False)
        if isinstance(condition.value, float):
            taken, other = (choice.then, choice.otherwise)[:: 1 if abs(condition.value) > 0 else -1]
            if scope.caller is None:
                self.form(other, unsure)
            return self.form(taken, scope)
        # Within a call, the compiler may settle the condition from these arguments, unless it is a loop's exit test.
        is_exit = scope.definition.calls_itself_in(choice.then) != scope.definition.calls_itself_in(choice.otherwise)
        inner = scope if scope.caller is None or condition.vary or is_exit else unsure
        return joined(self.form(choice.then, inner), self.form(choice.otherwise, inner))

    def _steps(self, steps: tree.Steps, scope: Scope) -> Form:
        for step in steps.steps:
            if isinstance(step, tree.Require):
                if self._numbers(step.value, scope).value == 0 and not step.only_warns:
                    scope = scope._replace(is_sure=False)
                continue
            form = self.form(step.value, scope)
            # Each name was noted with the locals of its time, so those are left as they are.
            scope = scope._replace(locals=dict(scope.locals)) if scope.caller is None else scope
            for name in step.names:
                if isinstance(step, tree.Binding):
                    part = form
                elif step.takes_fields:
                    part = self._field(form, step.value, name, step.span, scope).form
                else:
                    part = built_ins.subscripted(form, [SCALAR])
                self._bind(scope, name, Named(part, step.span))
        return self.form(steps.body, scope)

    def _record(self, literal: tree.RecordLiteral, scope: Scope) -> Form:
        base = self.form(literal.base, scope) if literal.base else record({})
        fields = dict(base.fields) if isinstance(base, Record) else {}
        for span, name, value in literal.fields:
            origin = self._field(base, literal.base, name, span, scope).origin if literal.base else span
            fields[name] = Named(self.form(value, scope), origin)
            self.note(span, name, fields[name], {})
        return record(fields) if isinstance(base, Record) else UNKNOWN

    def _iterated(self, form: tree.Comprehension, scope: Scope) -> Form:
        lengths: list[Size] = []
        for span, name, source in form.indices:
            rows = self.form(source, scope) if source else Numbers((None,))
            lengths.append(rows.shape[0] if isinstance(rows, Numbers) and rows.shape else None)
            self._bind(scope, name, Named(built_ins.subscripted(rows, [Numbers((), vary=True)]), span))
        if form.name:
            self._bind(scope, form.name, Named(PENDING, form.span))
            entry = self.form(form.body, scope)
            if isinstance(entry, Record) and self.steps > 0:
                # Now the fields of the earlier entries are known.
                self._bind(scope, form.name, Named(mapped(entry, lambda _: Numbers()), form.span))
                self.form(form.body, scope)
            return UNKNOWN if entry is PENDING else mapped(entry, lambda _: Numbers())
        if form.condition:
            self._numbers(form.condition, scope)
        # A range that depends on an earlier index lays all the entries along one axis, as a condition does.
        is_plain = not any(index.source for index in form.indices[1:])
        axes = (None,) if form.condition else tuple(lengths) if is_plain else None
        return mapped(
            self.form(form.body, scope),
            lambda each: Numbers(None if axes is None or each.shape is None else axes + each.shape),
        )

    def _application(self, call: tree.Call, scope: Scope) -> Form:
        callee, arguments, keywords = self.form(call.callee, scope), call.values, call.keywords
        if callee is GIVEN and len(arguments) == 1:
            return self._given(arguments[0], scope._replace(is_sure=False))
        if definition := definition_of(callee):
            origins = {each.name: each.span for each in definition.parameters}
            for binding in (each for each in call.arguments if isinstance(each, tree.Binding)):
                self.note(binding.span, binding.name, Named(UNKNOWN, origins.get(binding.name)), {})
        elif isinstance(callee, Callee) and not isinstance(callee, Intrinsic):
            text, *_ = *arguments, None
            if isinstance(text, tree.Text):
                tensors = [self._numbers(each, scope) for each in arguments[1:]]
                return self._built_in(call.span, scope, built_ins.contraction, text.value, tensors)
            operands = [Named(self._numbers(each, scope)) for each in arguments]
            return self._applied(callee, callee.name, keywords, operands, call.span, scope)
        operands = [Named(self.form(each, scope), label=scope.label(each)) for each in arguments]
        return self._applied(callee, scope.label(call.callee) or "this", keywords, operands, call.span, scope)

    def _applied(
        self, callee: Form, label: str, keywords: list[str | None], arguments: list[Named], span: Span, scope: Scope
    ) -> Form:
        if not is_known(callee):
            return callee
        if isinstance(callee, Numbers | Record | Blank):
            problem = f"{label} is {describe(callee)} here, which cannot be called; {_NOT_A_CALL}"
            return self._report(problem, span, scope, CompileError)
        if isinstance(callee, Intrinsic) and callee.name == "fieldwise" and arguments[1:]:
            return self._fieldwise(arguments[0].form, [each.form for each in arguments[1:]], span, scope)
        if not isinstance(callee, Definition | Closure):
            return self._built_in(span, scope, built_ins.called, callee, keywords, [each.form for each in arguments])
        definition = callee.definition if isinstance(callee, Closure) else callee
        try:
            names = definition.match(keywords, None)
        except CompileError as mistake:
            return self._report(mistake.message.replace(tree.ANONYMOUS, label, 1), span, scope, CompileError)
        if scope.definition.module.is_shipped and not definition.module.is_shipped:
            # The prelude's names mean nothing to the user whose definition it calls back.
            arguments = [Named(each.form) for each in arguments]
        return self._call(callee, dict(zip(names, arguments, strict=True)), scope.site(span), scope.is_sure)

    def _fieldwise(self, function: Form, parts: list[Form], span: Span, scope: Scope) -> Form:
        if isinstance(like := parts[0], Numbers):
            return self._applied(function, "this", [None] * len(parts), list(map(Named, parts)), span, scope)
        if not isinstance(like, Record):
            return UNKNOWN
        for part in parts:
            self._built_in(span, scope, built_ins.filled_in, part, like)
        fields = {}
        for name, each in like.fields.items():
            inner = [part.fields.get(name, Named(ABSENT)).form if isinstance(part, Record) else part for part in parts]
            fields[name] = each._replace(form=self._fieldwise(function, inner, span, scope))
        return record(fields)

    def _given(self, expression: tree.Expression, scope: Scope) -> Form:
        if isinstance(expression, tree.FieldAccess):
            whole = self.form(expression.target, scope)
            form = self._field(whole, expression.target, expression.name, expression.span, scope).form
            form = ABSENT if is_known(whole) and expression.name not in getattr(whole, "fields", ()) else form
        else:
            form = self.form(expression, scope)
        return Numbers((), float(form is not ABSENT) if is_known(form) else None)


def definition_of(form: Form) -> Definition | None:
    return form.definition if isinstance(form, Closure) else form if isinstance(form, Definition) else None
