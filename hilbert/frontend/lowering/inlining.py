"""Enters the call of a definition: binds its parameters, and lowers its body in place, or as a loop."""

from __future__ import annotations

from hilbert import locks
from hilbert.errors import Site
from hilbert.frontend.lowering import control
from hilbert.frontend.lowering.comprehensions import Comprehension
from hilbert.frontend.lowering.reductions import reduced
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.signatures import Signature
from hilbert.frontend.lowering.values import ABSENT, Closure, Local, Record, Value, definition_of, leaves, record
from hilbert.frontend.modules.linking import circle_error
from hilbert.frontend.modules.scope import Definition
from hilbert.frontend.syntax import tree
from hilbert.ir.nodes import Node

_CALLERS_SEARCHED = 4
_UNNAMED = "the comprehension"


def application(scope: Scope, callee: Definition | Closure, form: tree.Call, tail: bool) -> Value:
    """Lowers the arguments and then the call, which may be a self-call, or a reduction over several indices."""
    builder, names = scope.builder, definition_of(callee).match(form.keywords, scope.builder.site)
    loop = scope.loop if any(form is each for each in scope.definition.self_calls) else None
    match form.arguments:
        case [tree.Comprehension(indices=[_, _, *_]) as entries] if builder.options.optimize:
            if not (builder.is_sketching or loop):
                return reduced(Comprehension.of(entries, scope), lambda x: scope.apply(callee, [Local(x, _UNNAMED)]))
    given = {
        name: scope.local(argument, _UNNAMED if isinstance(argument, tree.Comprehension) else name)
        for name, argument in zip(names, form.values, strict=True)
    }
    if loop:
        return loop.call_again(_state(_enter(scope, callee, given, scope.caller)), tail)
    return call(scope, callee, given)


def call(scope: Scope, callee: Definition | Closure, given: dict[str, Local]) -> Value:
    """Lowers a call that is made at the builder's site."""
    builder, active, caller = scope.builder, scope.job.active, scope.builder.site
    known: Value | None = builder.recall(key := (callee, *((name, local.value) for name, local in given.items())))
    if known is None and isinstance(callee, Definition) and (known := scope.job.outlined(scope, callee, given)):
        builder.remember(key, known)
    if known is not None:
        return known
    passed = (leaf for local in given.values() for leaf in leaves(local.value) if not isinstance(leaf, Node))
    if (identity := (callee, *passed)) in active:
        raise circle_error([*list(active.values())[list(active).index(identity) :], callee.name], caller)
    active[identity], variables = callee.name, len(builder.variables)
    scope.job.most_active = max(scope.job.most_active, len(active))
    try:
        with locks.deeper_recursion():
            inner = _enter(scope, callee, given, caller)
            value = _loop(inner) if inner.definition.self_calls else inner.lower(inner.definition.declaration.body)
    finally:
        del active[identity]
        builder.site = caller
    if not any(isinstance(leaf, Closure) for leaf in leaves(value)):
        # No ∂ can refer to the callee's variables any more.
        del builder.variables[variables:]
    builder.remember(key, value)
    return value


def _enter(outer: Scope, callee: Definition | Closure, given: dict[str, Local], caller: Site | None) -> Scope:
    builder, definition, site = outer.builder, definition_of(callee), outer.builder.site
    scope = type(outer)(builder, outer.job, definition, caller=caller)
    if isinstance(callee, Closure):
        scope.closure, scope.locals = callee, {**callee.captured, definition.name: Local(callee, callee.name)}
    scope.locals |= {
        name: Local(ABSENT, name) for each in definition.parameters if each.is_optional for name in each.names
    }
    signature = Signature(builder, _public_name(callee.name, caller), scope.locals)
    present = {name for name, local in given.items() if local.value is not ABSENT}
    for parameter in sorted(definition.parameters, key=lambda each: each.name not in present):
        local = given.get(parameter.name) or Local(ABSENT, parameter.name)
        if parameter.name not in present and parameter.default is not None:
            signature.bind_levels()
            local = Local(scope.lower(parameter.default), parameter.name)
        builder.site = scope.site(parameter.span)
        scope.bind(parameter.name, signature.checked(parameter, local))
    signature.bind_levels()
    builder.site = site
    return scope


def _loop(outer: Scope) -> Value:
    outer.builder.site = outer.site(outer.definition.declaration.span)
    loop = control.Loop(outer.builder, outer.definition.name, _state(outer))

    def body(state: Record) -> Value:
        given = outer.locals | {name: Local(value, name) for name, value in state.fields}
        scope = _enter(outer, outer.closure or outer.definition, given, outer.caller)
        scope.loop = loop
        return scope.lower(scope.definition.declaration.body, tail=True)

    return loop.lower(body)


def _state(scope: Scope) -> Record:
    return record([(name, scope.locals[name].value) for name in scope.definition.changing], scope.builder.site)


def _public_name(name: str, caller: Site | None) -> str:
    """Gives the name of the definition that the user called, under which a private helper's shapes are reported."""
    for _ in range(_CALLERS_SEARCHED):
        if caller and name.startswith("_"):
            name, caller = caller.definition, caller.caller
    return name
