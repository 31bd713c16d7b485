"""Evaluates a lone expression as though it stood in a module, and writes values as Hilbert literals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from hilbert.errors import CompileError, HilbertError, Place, Source
from hilbert.interface.functions import Function
from hilbert.interface.library import Library
from hilbert.interface.names import hilbert_name
from hilbert.modules.linking import _Checker
from hilbert.modules.scope import Definition, Module
from hilbert.syntax import tree
from hilbert.syntax.parser import parse

_HEAD = "def _≔"


def define(module: Module, declarations: Sequence[tree.Declaration], thorough: bool = False) -> list[CompileError]:
    checker = _Checker(module, thorough)
    checker.check(declarations)
    return checker.mistakes


def evaluate(text: str, module: Module, library: Library, file: str, line: int = 1) -> Any:
    """The library gives the engine. Errors place the text in the file, starting at the line."""
    source = Source(file, f"{_HEAD}\n{text}")
    try:
        parsed = parse(source)
        if extra := [*parsed.openings, *parsed.declarations[1:]]:
            raise CompileError("expected one expression, but a declaration follows it", extra[0].span)
        # No name is empty, so this hides nothing, and messages name no definition.
        declaration = parsed.declarations[0]._replace(name="")
        scope = Module(module.name, module.opened, dict(module.definitions))
        define(scope, [declaration])
        return Function(library, Definition(declaration, scope))()
    except HilbertError as mistake:
        mistake.message = mistake.message.replace(" returns the definition ", "this is the definition ", 1)
        mistake.places = [_moved(place, line) for place in mistake.places if (place.line, place.text) != (1, _HEAD)]
        raise


def _moved(place: Place, line: int) -> Place:
    return place if place.definition else place._replace(line=place.line + line - 2)


def fields_of(value: Any) -> dict[str, Any] | None:
    """A record's fields under their Hilbert names, or None for a tensor."""
    if not isinstance(value, tuple):
        return None
    return dict(zip(map(hilbert_name, getattr(value, "_fields", ())), value, strict=True))


def literal(value: Any, digits: int = 7) -> str:
    """Long tensors are cut short with …."""
    if (fields := fields_of(value)) is not None:
        return f"{{ {', '.join(f'{name} ≔ {literal(inner, digits)}' for name, inner in fields.items())} }}"

    def number(entry: Any) -> str:
        shown = str(int(entry)) if abs(entry) < 1e15 and entry == int(entry) else f"{entry:.{digits}g}"
        return shown.replace("nan", "NaN").replace("inf", "∞")

    text = np.array2string(np.asarray(value), separator=", ", formatter={"all": number}, threshold=200)
    return " ".join(text.replace("...", "…").split())
