"""Lowers a definition to IR for one outline of its arguments. Records are taken apart, and most calls inlined."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from hilbert.analysis.kinds import Marked
from hilbert.errors import DefinitionResultError, HilbertError
from hilbert.frontend.lowering.values import (
    ABSENT,
    Local,
    Value,
    describe,
    labelled,
    leaves,
    record,
    tensors,
    without_absent,
)
from hilbert.frontend.modules.scope import Definition
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.options import DEFAULTS, Options
from hilbert.passes.schedule import Program

if TYPE_CHECKING:
    from hilbert.frontend.lowering.calls import Callees


class Fields(NamedTuple):
    outlines: tuple[tuple[str, Outline], ...]


# An outline is an argument without its numbers. A tensor's outline lists where its sizes are in a list of `Size`s.
Outline: TypeAlias = tuple[int, ...] | Marked | Fields | Definition


class Size(NamedTuple):
    """Says how messages show one size of the arguments, and whether its entries have names."""

    text: str
    labelled: bool = False


def lower(
    definition: Definition,
    arguments: Mapping[str, Outline],
    sizes: Sequence[Size],
    options: Options = DEFAULTS,
    callees: Callees | None = None,
) -> Program:
    """Gives a program that no pass has seen. It takes the sizes, then the tensors, and gives the result's tensors."""
    # A process that finds its programs in the cache needs none of these.
    from hilbert.frontend.lowering.calls import outlined
    from hilbert.frontend.lowering.derivatives import finish
    from hilbert.frontend.lowering.expressions import Lowering
    from hilbert.frontend.lowering.inlining import call
    from hilbert.frontend.lowering.scopes import Job

    size_nodes = [Node("variable", attr=k if size.labelled else None) for k, size in enumerate(sizes)]
    builder = Builder(options=options)
    builder.size_texts = {node: size.text for node, size in zip(size_nodes, sizes, strict=True)}

    def value_of(outline: Outline) -> Value:
        if isinstance(outline, Fields):
            return record([(name, value_of(inner)) for name, inner in outline.outlines], None)
        if isinstance(outline, Marked):
            return Node("variable", shape=tensors(value_of(outline.axes))[0].shape, attr=outline)
        return outline if isinstance(outline, Definition) else builder.variable(tuple(size_nodes[k] for k in outline))

    given = {name: Local(value_of(outline), name) for name, outline in arguments.items()}
    builder.top.params = (*size_nodes, *(node for local in given.values() for node in tensors(local.value)))
    for name, local in given.items():
        for label, leaf in labelled(local.value, name):
            builder.remember(("argument", leaf), label.removesuffix(".positions"))
    scope = Lowering(builder, Job(functools.partial(outlined, callees)) if callees else Job(), definition)
    try:
        builder.top.results = tuple(tensors(result := without_absent(call(scope, definition, given))))
    except HilbertError as mistake:
        if not builder.shortcuts:
            # Its places say where it is, so the compiler's own long traceback is left out.
            raise mistake.with_traceback(None) from None
        return lower(definition, arguments, sizes, options._replace(takes_shortcuts=False), callees)
    for leaf in leaves(result):
        if not isinstance(leaf, Node):
            subject = f"{definition.name} returns" if definition.name else "this is"
            found = "what was not given" if leaf is ABSENT else f"{describe(builder, leaf)}; call it with its arguments"
            raise DefinitionResultError(f"{subject} {found}", definition.declaration.span)
    finish(builder)
    return Program(builder.top, result, builder.has_hot_version)
