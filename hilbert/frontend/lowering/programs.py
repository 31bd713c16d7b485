"""Lowers a definition to IR for one outline of its arguments."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

from hilbert import locks
from hilbert.analysis.kinds import Marked
from hilbert.errors import DefinitionResultError, HilbertError
from hilbert.frontend.lowering import Outline, Size
from hilbert.frontend.lowering.calls import Compiler, outlined
from hilbert.frontend.lowering.derivatives import finish
from hilbert.frontend.lowering.expressions import Lowering
from hilbert.frontend.lowering.inlining import call
from hilbert.frontend.lowering.scopes import Job, Scope
from hilbert.frontend.lowering.values import (
    ABSENT,
    Local,
    Value,
    describe,
    labelled,
    leaves,
    tensors,
    with_leaves,
    without_absent,
)
from hilbert.frontend.modules.scope import Definition
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.options import DEFAULTS, Options
from hilbert.passes.schedule import Program


@locks.with_a_roomy_stack
def lower(
    definition: Definition,
    arguments: Mapping[str, Outline],
    sizes: Sequence[Size],
    options: Options = DEFAULTS,
    compiler: Compiler | None = None,
) -> Program:
    """Gives a program from the sizes, then the tensors, to the result's tensors. `compiler` finishes it."""
    builder, job = Builder(options=options), Job(functools.partial(outlined, compiler)) if compiler else Job()
    try:
        program = _lowered(Lowering(builder, job, definition), arguments, sizes)
        return compiler.compiled(program) if compiler else program
    except HilbertError as mistake:
        # A plainer version may compile. If it is still a mistake, the error then has its usual wording.
        if builder.shortcuts and builder.top.results is None:
            options = options._replace(takes_shortcuts=False)
        elif job.has_sought_a_callee:
            options = options._replace(keeps_calls=False, keeps_asked=False)
        else:
            raise mistake.with_traceback(None) from None
    return lower(definition, arguments, sizes, options, compiler)


def _lowered(scope: Scope, arguments: Mapping[str, Outline], sizes: Sequence[Size]) -> Program:
    builder, definition = scope.builder, scope.definition
    size_nodes = [Node("variable", attr=k if size.labelled else None) for k, size in enumerate(sizes)]
    builder.size_texts = {node: size.text for node, size in zip(size_nodes, sizes, strict=True)}

    def declared(leaf: tuple[int, ...] | Marked | Definition) -> Value:
        if isinstance(leaf, Marked):
            return Node("variable", shape=tensors(declared(leaf.axes))[0].shape, attr=leaf)
        return leaf if isinstance(leaf, Definition) else builder.variable(tuple(size_nodes[k] for k in leaf))

    given = {name: Local(with_leaves(outline, declared), name) for name, outline in arguments.items()}
    parts = [part for name, local in given.items() for part in labelled(local.value, name)]
    builder.top.params = (*size_nodes, *(node for _, node in parts))
    for label, node in parts:
        builder.remember(("argument", node), label.removesuffix(".positions"))
    builder.top.results = tuple(tensors(result := without_absent(call(scope, definition, given))))
    for leaf in leaves(result):
        if not isinstance(leaf, Node):
            subject = f"{definition.name} returns" if definition.name else "this is"
            found = "what was not given" if leaf is ABSENT else f"{describe(builder, leaf)}; call it with its arguments"
            raise DefinitionResultError(f"{subject} {found}", definition.declaration.span)
    finish(builder)
    return Program(builder.top, result, builder.has_hot_version)
