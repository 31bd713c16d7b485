"""Words what a name stands for: its signature or shape, and its documentation."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types

from hilbert.frontend.modules.scope import Builtin, Module
from hilbert.tools.forms import ABSENT, Form, Named, Numbers, Record, shape_text
from hilbert.tools.inference import definition_of
from hilbert.tools.reference import fenced, parameter_texts, prose


class Description(NamedTuple):
    title: str
    doc: str = ""
    # This is None for what cannot be called.
    parameters: list[str] | None = None


def description(name: str, meaning: Named, module: Module) -> Description:
    if definition := definition_of(meaning.form):
        parameters = parameter_texts(definition.declaration)
        return Description(f"{name}({', '.join(parameters)})", definition.declaration.doc, parameters)
    if isinstance(meaning.form, Builtin) and (known := _built_ins().get(meaning.form.name)):
        return known
    named = (each.definitions[name].declaration for each in (module, *module.opened) if name in each.definitions)
    return Description(
        name + sketch(meaning.form), next((each.doc for each in named if each.span == meaning.origin), "")
    )


def sketch(form: Form, depth: int = 2) -> str:
    """Gives what follows a name to state its shape or its fields, or nothing if those are not known."""
    if isinstance(form, Record):
        fields = (name + sketch(each.form, depth - 1) for name, each in form.fields.items() if each.form is not ABSENT)
        return f": {{ {', '.join(fields) if depth else '…'} }}"
    if definition := definition_of(form):
        return f"({', '.join(each.name for each in definition.parameters)})"
    return f": {shape_text(form.shape)}" if isinstance(form, Numbers) and form.shape is not None else ""


def markdown(doc: str, *code: str) -> types.MarkupContent:
    return types.MarkupContent(
        types.MarkupKind.Markdown, "\n\n".join([*(fenced(c, "hilbert") for c in code), *prose(doc)])
    )


@functools.cache
def _built_ins() -> dict[str, Description]:
    found = {}
    for line in Path(__file__).with_name("built_ins.txt").read_text(encoding="utf-8").splitlines():
        title, _, doc = line.partition(" -- ")
        name, _, parameters = title.removesuffix(")").partition("(")
        found[name] = Description(title, doc, parameters.split(", "))
    return found
