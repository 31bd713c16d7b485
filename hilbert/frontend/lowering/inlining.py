"""Enters the call of a definition: binds its parameters, and lowers its body in place, or as a loop."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hilbert.errors import Site
from hilbert.frontend.lowering import control
from hilbert.frontend.lowering.comprehensions import ComprehensionLowering
from hilbert.frontend.lowering.reductions import reduced
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.signatures import Signature
from hilbert.frontend.lowering.values import ABSENT, Closure, Local, Record, Value, leaves, record
from hilbert.frontend.modules.linking import circle_error
from hilbert.frontend.modules.scope import Definition
from hilbert.frontend.syntax import tree
from hilbert.ir.nodes import Node
from hilbert.trampoline import Task

if TYPE_CHECKING:
    from hilbert.frontend.lowering.expressions import Lowering

_CALLERS_SEARCHED = 4
_UNNAMED = "the comprehension"


def application(callee: Definition | Closure, form: tree.Call, scope: Scope, tail: bool) -> Task[Value]:
    """Lowers the arguments and then the call, which may be a self-call, or a reduction over several indices."""
    lowerer, builder, site, given = scope.lowerer, scope.lowerer.builder, scope.site(form.span), {}
    definition = callee.definition if isinstance(callee, Closure) else callee
    names = definition.match(form.keywords, site)
    is_self_call = scope.loop and callee is scope.callee and tree.dotted(form.callee) == [definition.name]
    may_reduce = builder.options.optimize and not (builder.is_sketching or is_self_call)
    match form.arguments:
        case [tree.Comprehension(indices=[_, _, *_]) as entries] if may_reduce:
            return (yield from reduced((yield ComprehensionLowering.of(entries, scope)), callee, _UNNAMED, scope))
    for name, argument in zip(names, form.values, strict=True):
        value: Value = yield lowerer.lower(argument, scope)
        label, otherwise = scope.label(argument), _UNNAMED if isinstance(argument, tree.Comprehension) else name
        given[name] = Local(value, label, scope.read[-1].origins) if label else Local(value, otherwise)
    if scope.loop and is_self_call:
        entered: Scope = yield _enter(lowerer, callee, given, scope.caller)
        builder.site = site
        return scope.loop.call_again(_state(entered), tail)
    return (yield from call(lowerer, callee, given, site))


def call(lowerer: Lowering, callee: Definition | Closure, given: dict[str, Local], caller: Site | None) -> Task[Value]:
    builder, active = lowerer.builder, lowerer.active
    known: Value | None = builder.recall(key := (callee, *((name, local.value) for name, local in given.items())))
    if known is None and isinstance(callee, Definition) and (known := lowerer.outlined(callee, given, caller)):
        builder.remember(key, known)
    if known is not None:
        return known
    passed = (leaf for local in given.values() for leaf in leaves(local.value) if not isinstance(leaf, Node))
    identity = (callee, *passed)
    if identity in active:
        raise circle_error([*list(active.values())[list(active).index(identity) :], callee.name], caller)
    active[identity], variables = callee.name, len(builder.variables)
    try:
        scope: Scope = yield _enter(lowerer, callee, given, caller)
        is_loop = scope.definition.changing is not None
        value: Value = yield _loop(scope) if is_loop else lowerer.lower(scope.definition.declaration.body, scope)
    finally:
        del active[identity]
    if not any(isinstance(leaf, Closure) for leaf in leaves(value)):
        # No ∂ can refer to the callee's variables any more.
        del builder.variables[variables:]
    builder.remember(key, value)
    return value


def _enter(
    lowerer: Lowering, callee: Definition | Closure, given: dict[str, Local], caller: Site | None
) -> Task[Scope]:
    scope = Scope(lowerer, callee, caller)
    definition = scope.definition
    if isinstance(callee, Closure):
        scope.locals |= {**callee.captured, definition.name: Local(callee, callee.name)}
    else:
        definition.module.complete(definition)
    for parameter in definition.parameters:
        scope.locals |= {name: Local(ABSENT, name) for name in parameter.names if parameter.is_optional}
    signature = Signature(lowerer.builder, _public_name(callee.name, caller), scope.locals)
    present = {name for name, local in given.items() if local.value is not ABSENT}
    for parameter in sorted(definition.parameters, key=lambda each: each.name not in present):
        local = given.get(parameter.name, Local(ABSENT, parameter.name))
        if parameter.name not in present and parameter.default is not None:
            signature.bind_levels()
            local = Local((yield lowerer.lower(parameter.default, scope)), parameter.name)
        lowerer.builder.site = scope.site(parameter.span)
        signature.bind(parameter, local)
        lowerer.bind(scope, parameter.name, scope.locals[parameter.name])
    signature.bind_levels()
    return scope


def _loop(outer: Scope) -> Task[Value]:
    lowerer, definition = outer.lowerer, outer.definition
    lowerer.builder.site = outer.site(definition.declaration.span)
    loop = control.Loop(lowerer.builder, definition.name, _state(outer))

    def body(state: Record) -> Task[Value]:
        given = outer.locals | {name: Local(value, name) for name, value in state.fields}
        scope: Scope = yield _enter(lowerer, outer.callee, given, outer.caller)
        scope.loop = loop
        return (yield from lowerer.lower(definition.declaration.body, scope, tail=True))

    return loop.lower(body)


def _state(scope: Scope) -> Record:
    changing = [each.name for each in scope.definition.parameters if each.name in (scope.definition.changing or ())]
    return record([(name, scope.locals[name].value) for name in changing], scope.lowerer.builder.site)


def _public_name(name: str, caller: Site | None) -> str:
    """Gives the name of the definition that the user called, under which a private helper's shapes are reported."""
    for _ in range(_CALLERS_SEARCHED):
        if caller and name.startswith("_"):
            name, caller = caller.definition, caller.caller
    return name
