"""Evaluates a lone expression as though it stood in a module, and writes values as Hilbert literals."""

from __future__ import annotations

from typing import Any

import numpy as np

from hilbert.errors import CompileError, HilbertError, Place
from hilbert.frontend.modules.linking import define
from hilbert.frontend.modules.scope import Module
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import parse, source_of
from hilbert.python.functions import Function
from hilbert.python.library import Library
from hilbert.python.names import hilbert_name

_HEAD = "def _≔"
_WIDTH = 100


def declared(expression: str, file: str = "<text>") -> tree.Declaration:
    """Parses the expression as a constant with an empty name, which hides nothing and is left out of messages."""
    parsed = parse(source_of(file, f"{_HEAD}\n{expression}"))
    if extra := [each.span for each in parsed.openings] + [each.span for each in parsed.declarations[1:]]:
        raise CompileError("expected one expression, but a declaration follows it", extra[0])
    return parsed.declarations[0]._replace(name="")


def evaluate(text: str, module: Module, library: Library, file: str, line: int = 1) -> Any:
    """Evaluates an expression with the library's engine. Errors place the text in the file, starting at the line."""
    try:
        declaration, digest = declared(text, file), module.digest and ascii((module.digest, file, text))
        scope = Module(module.name, module.opened, dict(module.definitions), digest=digest)
        define(scope, [declaration])
        return Function(library, scope.definitions[declaration.name])()
    except HilbertError as mistake:
        mistake.places = [_moved(place, line) for place in mistake.places if (place.line, place.text) != (1, _HEAD)]
        raise


def _moved(place: Place, line: int) -> Place:
    return place if place.definition else place._replace(line=place.line + line - 2)


def fields_of(value: Any) -> dict[str, Any] | None:
    """Gives a record's fields under their Hilbert names, or None for a tensor."""
    if not isinstance(value, tuple):
        return None
    return dict(zip(map(hilbert_name, getattr(value, "_fields", ())), value, strict=True))


def literal(value: Any, indent: int | None = None) -> str:
    """Writes a value as a literal: on one line, or, given its starting column, with a line for each row and field."""
    if (fields := fields_of(value)) is not None:
        parts = [f"{name} ≔ {literal(inner)}" for name, inner in fields.items()]
        if indent is None or indent + len(", ".join(parts)) < _WIDTH:
            return f"{{ {', '.join(parts)} }}" if parts else "{}"
        parts = [f"{name} ≔ {literal(inner, indent + len(name) + 5)}" for name, inner in fields.items()]
        return "{ " + (",\n" + " " * (indent + 2)).join(parts) + " }"
    text = np.array2string(
        np.asarray(value), _WIDTH, separator=", ", prefix=" " * (indent or 0), formatter={"all": _number}
    )
    return " ".join(text.split()) if indent is None else text


def _number(entry: Any) -> str:
    shown = str(int(entry)) if abs(entry) < 1e15 and entry == int(entry) else f"{entry:.7g}"
    return shown.replace("nan", "NaN").replace("inf", "∞")
