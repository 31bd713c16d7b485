"""Lowers a large loop over passed definitions, such as an optimiser, as a call of a program of its own.

That program knows only the ranks and fields of what goes to and from each passed definition. So it is compiled once,
and serves every model that answers its callbacks in the same forms. A definition may also ask for this.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from hilbert.errors import CompileError, DomainError, Site
from hilbert.frontend.lowering.counted_loops import IN_AN_ENTRY
from hilbert.frontend.lowering.derivatives import finish
from hilbert.frontend.lowering.expressions import Lowering
from hilbert.frontend.lowering.values import (
    ABSENT,
    Closure,
    Local,
    Pointer,
    Slot,
    Value,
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

# A definition is worth a program of its own if it has this many expressions, with the definitions that it uses.
_FEWEST_EXPRESSIONS = 1000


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
    program: Any
    result: Form
    # This holds the form of each request's answer, in the order in which lowering made the requests.
    answers: Mapping[Request, Form]


class Callees(Protocol):
    """Keeps compiled callees, each under a description of its definition and arguments."""

    def find(self, description: object) -> Callee | None: ...

    def add(self, description: object, lowered: Callee, is_for_all_sizes: bool) -> Callee:
        """Compiles and keeps a callee whose program is still a lowered block, and gives the compiled callee."""


class Outliner:
    def __init__(self, lowering: Lowering, callees: Callees) -> None:
        self._lowering, self._builder, self._callees = lowering, lowering.builder, callees

    def __call__(self, definition: Definition, given: Mapping[str, Local], site: Site | None) -> Value | None:
        """Builds the call, or gives None if it is to be inlined, as any under a ∂, a comprehension or a table is."""
        builder, values = self._builder, [leaf for local in given.values() for leaf in leaves(local.value)]
        passed = list(dict.fromkeys(each for each in values if isinstance(each, Definition | Closure)))
        is_asked = _is_for_all_sizes(definition)
        is_wanted = passed and builder.options.keeps_calls and not builder.recall(IN_AN_ENTRY)
        if builder.variables or not (is_asked or (is_wanted and _is_a_loop(definition))):
            return None
        nodes = [each for each in values if isinstance(each, Node)]
        # A built-in that is passed, such as `abs`, has no body to call back.
        if any(not isinstance(each, Node | Definition | Closure) and each is not ABSENT for each in values):
            return None
        sizes = list(dict.fromkeys(builder.settled(size) for node in nodes for size in node.shape))
        position = functools.partial(_place, builder, sizes)
        arguments = tuple((name, local.label, _form(local.value, position, passed)) for name, local in given.items())
        description = definition.module.digest, definition.name, arguments
        callee, bodies = self._callees.find(description), _Bodies(self._lowering, passed)
        if callee is None and not (definition.module.digest and (is_asked or _is_large(definition))):
            return None
        if callee is None or any(bodies.answer(request) != form for request, form in callee.answers.items()):
            callee = self._callees.add(description, self._lowered(definition, arguments, len(sizes), bodies), is_asked)
        builder.site = site
        attr = Call(definition.name, site, callee.program, [size.heading for size in sizes])
        blocks = tuple(bodies.blocks[request] for request in callee.answers)
        return _run(builder, "call", attr, sizes, nodes, callee.result, passed, blocks)

    def _lowered(self, definition: Definition, arguments: _Arguments, count: int, bodies: _Bodies) -> Callee:
        # Any of the sizes may have names, which the caller knows.
        sizes = [Node("variable", attr=position) for position in range(count)]
        builder = Builder(options=self._builder.options._replace(takes_shortcuts=False, is_hot=False))
        builder.size_texts, answers = dict.fromkeys(sizes, "?"), dict[Request, Form]()

        def call_back(position: int, keywords: Sequence[str | None], locals_: Sequence[Local]) -> Value:
            if builder.variables:
                raise CompileError("∂ has to see inside a passed definition", builder.site)
            # No sizes are taken to be equal, so that one body serves every call on the same ranks.
            nodes = [node for local in locals_ for node in tensors(local.value)]
            its_sizes = [size for node in nodes for size in node.shape]
            places = iter(range(len(its_sizes)))
            forms = (_form(local.value, lambda _: next(places)) for local in locals_)
            # Those calls may pass different things, so its messages use its own names for them.
            request = position, tuple((keyword, "", form) for keyword, form in zip(keywords, forms, strict=True))
            answers[request] = bodies.answer(request)
            attr = Callback(list(answers).index(request), builder.site)
            return _run(builder, "callback", attr, its_sizes, nodes, answers[request])

        pointers = [Pointer(functools.partial(call_back, position)) for position in range(len(bodies.passed))]
        locals_ = _declared(builder, builder.top, sizes, arguments, pointers)
        given = {name or "": local for (name, *_), local in zip(arguments, locals_, strict=True)}
        result = _returned(builder, builder.top, Lowering(builder).finished(definition, given), sizes, pointers)
        finish(builder)
        return Callee(builder.top, result, answers)


class _Bodies:
    """Lowers each callback once, as a block of the caller's that may read the caller's values."""

    def __init__(self, lowering: Lowering, passed: Sequence[Definition | Closure]) -> None:
        self._lowering, self.passed = lowering, passed
        self.blocks: dict[Request, Block] = {}
        self._forms: dict[Request, Form] = {}

    def answer(self, request: Request) -> Form:
        if request not in self._forms:
            builder, callee, arguments = self._lowering.builder, self.passed[request[0]], request[1]
            definition = callee.definition if isinstance(callee, Closure) else callee
            names = definition.match([keyword for keyword, *_ in arguments], None)
            with builder.inside(self.blocks.setdefault(request, Block())) as block:
                parts = (leaf for *_, form in arguments for leaf in leaves(form) if isinstance(leaf, _Tensor))
                sizes = [builder.variable() for part in parts for _ in part.sizes]
                pairs = zip(names, _declared(builder, block, sizes, arguments), strict=True)
                given = {name: local._replace(label=name) for name, local in pairs}
                self._forms[request] = _returned(builder, block, self._lowering.finished(callee, given), sizes)
        return self._forms[request]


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


def _declared(
    builder: Builder, block: Block, sizes: Sequence[Node], arguments: _Arguments, passed: Sequence[Value] = ()
) -> list[Local]:
    """Gives the block its parameters, the sizes and then the tensors, and gives the arguments that those make up."""
    nodes = received(builder, [slot for *_, form in arguments for slot in _slots(builder, form, sizes)])
    block.params, rest = (*sizes, *nodes), iter(nodes)
    return [Local(_value(form, rest, passed), label) for _, label, form in arguments]


def _returned(
    builder: Builder, block: Block, value: Value, sizes: Sequence[Node], passed: Sequence[Value] = ()
) -> Form:
    form = _form(value, functools.partial(_place, builder, sizes), passed)
    block.results = packed(_slots(builder, form, sizes), tensors(value))
    return form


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
    definition.module.complete(definition)
    spans = [each.span for each in tree.expressions(definition.declaration) if isinstance(each, tree.LocalDefinition)]
    inner = (definition.module.local_definitions[span] for span in spans)
    return any(each.changing is not None for each in (definition, *inner))


def _is_large(definition: Definition) -> bool:
    used, count = [definition], 0
    for each in used:
        if (count := count + len(tree.expressions(each.declaration))) >= _FEWEST_EXPRESSIONS:
            return True
        names = sorted(tree.free_names(tree.LocalDefinition(each.declaration.span, each.declaration)))
        used += [
            found for found in map(each.module.lookup, names) if isinstance(found, Definition) and found not in used
        ]
    return False
