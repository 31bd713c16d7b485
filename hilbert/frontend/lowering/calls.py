"""Lowers a large loop over passed definitions, such as an optimiser, as a call of a program of its own.

That program knows only the ranks and fields of what goes to and from each passed definition. So it is compiled once,
and serves every model that answers its callbacks in the same forms. A definition may also ask for this.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from hilbert.errors import CompileError, DomainError
from hilbert.frontend.lowering.counted_loops import IN_AN_ENTRY
from hilbert.frontend.lowering.derivatives import finish
from hilbert.frontend.lowering.expressions import Lowering
from hilbert.frontend.lowering.inlining import call
from hilbert.frontend.lowering.scopes import Job, Scope
from hilbert.frontend.lowering.values import (
    ABSENT,
    Closure,
    Local,
    Pointer,
    Slot,
    Value,
    bundled,
    definition_of,
    leaves,
    packed,
    received,
    tensors,
    with_leaves,
)
from hilbert.frontend.modules.scope import FOR_ALL_SIZES, Definition
from hilbert.frontend.syntax import tree
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Block, Node
from hilbert.ir.operations import Op
from hilbert.ir.primitives.calls import Call, Callback
from hilbert.passes.schedule import Program

# A definition is worth a program of its own if it has this many expressions, with the definitions that it uses.
_FEWEST_EXPRESSIONS = 1000
# To store a longer chain of calls, pickle would recurse far down the C stack, while the recursion limit is raised.
_DEEPEST_KEPT = 100


class _Tensor(NamedTuple):
    """Each size is the position of one that was passed in, or a constant, or None if it comes with the tensor."""

    sizes: tuple[int | float | None, ...]
    whole: bool


# A form is a value whose leaves are each a `_Tensor`, or 0 if absent, or k for the k-th passed definition.
Form: TypeAlias = object
# Each argument has its keyword, if any, its label and its form.
_Arguments: TypeAlias = tuple[tuple[str | None, str, Form], ...]
# A request holds the position of a passed definition, and the arguments that it is called with.
Request: TypeAlias = tuple[int, _Arguments]


class Callee(NamedTuple):
    program: Program
    result: Form
    # This holds the form of each request's answer, in the order in which lowering made the requests.
    answers: Mapping[Request, Form]


class Compiler(NamedTuple):
    """Says how to finish a lowered program, and how to keep callees, each under a description of its arguments."""

    compiled: Callable[[Program], Program]
    find: Callable[[object], Callee | None]
    keep: Callable[[object, Callee], None]


def outlined(compiler: Compiler, scope: Scope, definition: Definition, given: Mapping[str, Local]) -> Value | None:
    """Builds the call, or gives None if it is to be inlined, as any under a ∂, a comprehension or a table is."""
    builder, values = scope.builder, [leaf for local in given.values() for leaf in leaves(local.value)]
    passed = list(dict.fromkeys(each for each in values if isinstance(each, Definition | Closure)))
    is_asked = (builder.options.keeps_asked or builder.options.keeps_calls) and _is_for_all_sizes(definition)
    is_wanted = passed and builder.options.keeps_calls and not builder.recall(IN_AN_ENTRY)
    if builder.variables or not (is_asked or (is_wanted and _is_a_loop(definition))):
        return None
    # A built-in that is passed, such as `abs`, has no body to call back.
    if any(not isinstance(each, Node | Definition | Closure) and each is not ABSENT for each in values):
        return None
    nodes = [each for each in values if isinstance(each, Node)]
    sizes = list(dict.fromkeys(builder.settled(size) for node in nodes for size in node.shape))
    position = functools.partial(_place, builder, sizes)
    arguments = tuple((name, local.label, _form(local.value, position, passed)) for name, local in given.items())
    # A callee is the same whatever these two options are.
    options = builder.options._replace(takes_shortcuts=False, is_hot=False)
    callee = compiler.find(description := (definition.module.digest, definition.name, arguments, options))
    scope.job.has_sought_a_callee = True
    if callee is None and not (definition.module.digest and (is_asked or _is_large(definition))):
        return None
    body = functools.cache(lambda request: _callback(scope, passed[request[0]], request[1]))
    if callee is None or any(body(request)[1] != form for request, form in callee.answers.items()):
        own = Lowering(Builder(options=options), Job(), definition)
        lowered = _lowered(own, arguments, len(sizes), len(passed), lambda request: body(request)[1])
        lowered.program.is_for_all_sizes = is_asked
        callee = lowered._replace(program=compiler.compiled(lowered.program))
        if own.job.most_active <= _DEEPEST_KEPT:
            compiler.keep(description, callee)
    attr = Call(definition.name, builder.site, callee.program, [size.heading for size in sizes])
    blocks = tuple(body(request)[0] for request in callee.answers)
    return _run(builder, "call", attr, sizes, nodes, callee.result, passed, blocks)


def _lowered(
    scope: Scope, arguments: _Arguments, size_count: int, passed_count: int, answer: Callable[[Request], Form]
) -> Callee:
    """Lowers the scope's definition as a program of its own."""
    # Any of the sizes may have names, which the caller knows.
    builder, sizes = scope.builder, [Node("variable", attr=position) for position in range(size_count)]
    builder.size_texts, answers = dict.fromkeys(sizes, "?"), dict[Request, Form]()

    def call_back(position: int, keywords: Sequence[str | None], values: Sequence[Value]) -> Value:
        if builder.variables:
            raise CompileError("∂ has to see inside a passed definition", builder.site)
        # No sizes are taken to be equal, so that one body serves every call on the same ranks.
        nodes, places = tensors(bundled(values)), itertools.count()
        forms = (_form(value, lambda _: next(places)) for value in values)
        # Those calls may pass different things, so its messages use its own names for them.
        request = position, tuple((keyword, "", form) for keyword, form in zip(keywords, forms, strict=True))
        answers[request] = answer(request)
        attr = Callback(list(answers).index(request), builder.site)
        return _run(builder, "callback", attr, [size for node in nodes for size in node.shape], nodes, answers[request])

    pointers = [Pointer(functools.partial(call_back, position)) for position in range(passed_count)]
    result = _filled(scope, builder.top, scope.definition, sizes, arguments, pointers)
    finish(builder)
    return Callee(Program(builder.top), result, answers)


def _callback(scope: Scope, callee: Definition | Closure, arguments: _Arguments) -> tuple[Block, Form]:
    """Lowers a callback as a block of the caller's, which may read the caller's values. Gives its answer's form too."""
    builder, site = scope.builder, scope.builder.site
    with builder.inside(Block()) as block:
        parts = (leaf for *_, form in arguments for leaf in leaves(form) if isinstance(leaf, _Tensor))
        sizes, builder.site = [builder.variable() for part in parts for _ in part.sizes], None
        answer = _filled(scope, block, callee, sizes, arguments)
    builder.site = site
    return block, answer


def _filled(
    scope: Scope,
    block: Block,
    callee: Definition | Closure,
    sizes: Sequence[Node],
    arguments: _Arguments,
    passed: Sequence[Value] = (),
) -> Form:
    """Makes the open block take the sizes and then the tensors, and give the callee's result. Gives that one's form."""
    builder, names = scope.builder, definition_of(callee).match([keyword for keyword, *_ in arguments], None)
    nodes = received(builder, [slot for *_, form in arguments for slot in _slots(builder, form, sizes)])
    block.params, rest, pairs = (*sizes, *nodes), iter(nodes), zip(names, arguments, strict=True)
    given = {name: Local(_value(form, rest, passed), label or name) for name, (_, label, form) in pairs}
    result = _form(value := call(scope, callee, given), functools.partial(_place, builder, sizes), passed)
    block.results = packed(_slots(builder, result, sizes), tensors(value))
    return result


def _form(value: Value, size: Callable[[Node], int | float | None], passed: Sequence[Value] = ()) -> Form:
    if not all(isinstance(leaf, Node) or leaf is ABSENT or leaf in passed for leaf in leaves(value)):
        raise CompileError("only numbers pass between programs")
    others = [ABSENT, *passed]
    return with_leaves(
        value, lambda x: _Tensor(tuple(map(size, x.shape)), x.whole) if isinstance(x, Node) else others.index(x)
    )


def _place(builder: Builder, sizes: Sequence[Node], size: Node) -> int | float | None:
    equals = (position for position, other in enumerate(sizes) if builder.settled(other) is builder.settled(size))
    return next(equals, size.number if size.op == "constant" else None)


def _slots(builder: Builder, form: Form, sizes: Sequence[Node]) -> list[Slot]:
    def node(size: int | float | None) -> Node | None:
        return None if size is None else sizes[size] if isinstance(size, int) else builder.constant(size)

    return [Slot(tuple(map(node, each.sizes)), each.whole) for each in leaves(form) if isinstance(each, _Tensor)]


def _value(form: Form, nodes: Iterator[Node], passed: Sequence[Value]) -> Value:
    return with_leaves(form, lambda leaf: next(nodes) if isinstance(leaf, _Tensor) else [ABSENT, *passed][leaf])


def _run(
    builder: Builder,
    op: Op,
    attr: Call | Callback,
    sizes: Sequence[Node],
    operands: Sequence[Node],
    result: Form,
    passed: Sequence[Value] = (),
    blocks: tuple[Block, ...] = (),
) -> Value:
    outputs, has_run = received(builder, slots := _slots(builder, result, sizes)), builder.variable()
    builder.append(Node(op, (*sizes, *operands), attr=attr, blocks=blocks, outputs=(has_run, *packed(slots, outputs))))
    builder.check(has_run, [], DomainError, "a call did not run")
    return _value(result, iter(outputs), passed)


def _is_for_all_sizes(definition: Definition) -> bool:
    match definition.declaration.body:
        case tree.Call(callee=tree.Name(name=FOR_ALL_SIZES.name)):
            return definition.module.lookup(FOR_ALL_SIZES.name) is FOR_ALL_SIZES
    return False


def _is_a_loop(definition: Definition) -> bool:
    """Says whether the definition, or a definition inside it, calls itself."""
    return any(each.self_calls for each in (definition, *definition.inner.values()))


def _is_large(definition: Definition) -> bool:
    used, count = [definition], 0
    for each in used:
        if (count := count + len(each.parts)) >= _FEWEST_EXPRESSIONS:
            return True
        names = sorted(tree.free_names(each.declaration))
        used += [
            found for found in map(each.module.lookup, names) if isinstance(found, Definition) and found not in used
        ]
    return False
