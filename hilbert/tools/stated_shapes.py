"""Lowers a definition with no data, from the shapes that its parameters state."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hilbert.analysis.kinds import infer_kinds
from hilbert.errors import DefinitionResultError, DomainError, ShapeError
from hilbert.frontend.lowering import Outline, Size
from hilbert.frontend.lowering.calls import Callee, Compiler
from hilbert.frontend.lowering.programs import lower
from hilbert.frontend.lowering.values import Value, record
from hilbert.frontend.modules.scope import Definition
from hilbert.frontend.syntax import tree
from hilbert.ir.nodes import Block, Diagnostic, Failure, Headings, Node
from hilbert.ir.options import Options
from hilbert.passes.schedule import Program

# Large callees, such as an optimiser, are remembered, so that each is lowered once and not for every fit.
_CALLEES: dict[object, Callee] = {}
_CALLEES_KEPT = 32


class Lowered(NamedTuple):
    # This is None if the stated shapes are not enough to lower it.
    result: Value | None
    doubts: list[ShapeError]


def lower_stated(definition: Definition) -> Lowered:
    """Lowers a definition for the stated shapes of its required parameters. The others take their defaults."""
    required = [parameter for parameter in definition.parameters if parameter.is_required]
    if any(parameter.shape is None for parameter in required):
        return Lowered(None, [])
    numbers: dict[str, int] = {}

    def axes(*sizes: str | int) -> tuple[int, ...]:
        return tuple(numbers.setdefault(str(size), len(numbers)) for size in sizes)

    def outline(parameter: tree.Parameter) -> Outline:
        shape = parameter.shape or ()
        if not parameter.is_ragged:
            return axes(*shape)
        return record((("values", axes(f"sum({parameter.name}.lengths)", *shape[2:])), ("lengths", axes(shape[0]))))

    outlines = {parameter.name: outline(parameter) for parameter in required}
    try:
        compiler = Compiler(_with_kinds, _CALLEES.get, _keep)
        program = lower(definition, outlines, list(map(Size, numbers)), Options(keeps_calls=True), compiler)
    except (DefinitionResultError, DomainError) as mistake:
        # A def may give definitions, as a family of distributions does, and may require one of its optional parameters.
        has_optional = any(parameter.is_optional for parameter in definition.parameters)
        if has_optional if isinstance(mistake, DomainError) else not definition.declaration.is_entry:
            return Lowered(None, [])
        raise
    doubts = _doubts(program.block, dict(zip(program.block.params, numbers, strict=False)))
    # A fit calls its model from several places.
    return Lowered(
        program.result, list({(each.message, *each.places[:1], *each.places[-1:]): each for each in doubts}.values())
    )


def _with_kinds(program: Program) -> Program:
    """Nothing is to run, and no other pass finds mistakes."""
    program.kinds = infer_kinds(program.block)
    return program


def _keep(description: object, callee: Callee) -> None:
    if len(_CALLEES) >= _CALLEES_KEPT:
        _CALLEES.clear()
    _CALLEES[description] = callee


def _doubts(block: Block, texts: Mapping[Node, str]) -> Iterator[ShapeError]:
    """Yields a warning for each check, outside any branch, that one named size equals another."""
    for node in block.nodes:
        for inner in node.blocks if node.op in ("call", "attempt") else ():
            yield from _doubts(inner, texts)
        if node.op != "check" or node.attr_as(Diagnostic).kind is not ShapeError or node.args[0].op != "=":
            continue
        sides = [texts.get(side, "") for side in node.args[0].args]
        if all(side.isidentifier() for side in sides):
            sizes: list[Any] = [
                size.number if size.op == "constant" else texts.get(size, "?") for size in node.args[1:]
            ]
            diagnostic = node.attr_as(Diagnostic).worded(Failure((), sizes, Headings({}, {})))
            yield ShapeError(f"this works only when {' = '.join(sorted(sides))}: {diagnostic}", node.site)
