"""Writes the type stubs through which editors see the prelude. `make docs` runs this module."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from hilbert.frontend.lowering.values import Record, Value
from hilbert.frontend.modules.finding import Bundle, bundle_of_target, public_modules
from hilbert.frontend.modules.linking import link
from hilbert.frontend.modules.scope import Definition, Module
from hilbert.ir.nodes import Node
from hilbert.python.names import python_name
from hilbert.tools import forms
from hilbert.tools.inference import Inference
from hilbert.tools.reference import introduction, signature
from hilbert.tools.stated_shapes import lower_stated

FOLDER = Path(__file__).parent.parent / "prelude"
_IMPORTS = """\
import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.python.results import Result as _Result
from hilbert.prelude._types import definition as _definition"""


def prelude_stubs() -> dict[Path, str]:
    return {FOLDER / f"{file.stem}.pyi": stub(bundle_of_target(file)) for file in public_modules().values()}


def stub(bundle: Bundle) -> str:
    module, source = link(bundle), bundle[-1].source
    heading = f"# Written from {module.name} by `make docs`.\n# A field may hide a method of tuple.\n"
    heading += '# mypy: disable-error-code="assignment"\n' + _docstring(introduction(source), "")
    entries = [python_name(name) for name in module.public() if module.definitions[name].declaration.is_entry]
    parts = [heading, "\n".join([_IMPORTS, *_opened(module)]), f"__all__ = {entries}"]
    for name in module.public():
        parts += _declarations(module.definitions[name])
    return "\n\n".join(parts) + "\n"


def _opened(module: Module) -> Iterator[str]:
    """Yields imports of the definitions that a module passes on from those it opens, apart from Core's."""
    offers = Counter(name for opened in module.opened for name in opened.public())
    for opened in module.opened[1:]:
        names = [python_name(name) for name in opened.public() if offers[name] == 1 and name not in module.definitions]
        yield from (f"from .{opened.name.rpartition('.')[2]} import {name} as {name}" for name in names)


def _declarations(definition: Definition) -> Iterator[str]:
    name, classes = python_name(definition.name), list[str]()
    # With a shape left open, the rank of a result may depend on the call.
    is_fixed = all(parameter.shape is not None for parameter in definition.parameters)
    value = lower_stated(definition).result or Inference().examine(definition)
    result = _type(value, f"{name[0].upper()}{name[1:]}Result", is_fixed, classes)
    yield from classes
    doc = f"{signature(definition.declaration)}\n\n{definition.declaration.doc}"
    if definition.is_constant:
        yield f"{name}: {result}\n{_docstring(doc, '')}"
    else:
        parameters = ", ".join(_parameters(definition))
        yield f"@_definition\ndef {name}({parameters}) -> {result}:\n{_docstring(doc, '    ')}"


def _parameters(definition: Definition) -> Iterator[str]:
    is_optional = False
    for each in definition.parameters:
        # Python cannot say that a required parameter follows an optional one.
        is_optional |= not each.is_required
        kind = "_t.Any" if each.shape is None or each.is_ragged else "_npt.ArrayLike"
        if each.shape == ():
            kind = "_t.Any" if each.kind else "_t.SupportsFloat"
        yield f"{python_name(each.name)}: {kind}{' = ...' * is_optional}"


def _type(value: Value | forms.Form, name: str, is_fixed: bool, classes: list[str]) -> str:
    """Gives the Python type of a value, and adds a class to `classes` for each record."""
    if isinstance(value, Record | forms.Record):
        members = value.fields if isinstance(value, Record) else [(key, x.form) for key, x in value.fields.items()]
        fields = [
            f"    {python_name(field)}: {_type(inner, f'{name}_{field}', is_fixed, classes)}"
            for field, inner in members
        ]
        classes.append("\n".join(["@_t.type_check_only", f"class {name}(_Result):", *(fields or ["    ..."])]))
        return name
    if not (is_fixed and isinstance(value, Node)):
        return "_t.Any"
    return f"_npt.NDArray[_np.{'int64' if value.whole else 'float64'}]" if value.rank else "float"


def _docstring(text: str, indent: str) -> str:
    escaped = text.strip().replace("\\", "\\\\").replace('"""', r"\"\"\"")
    return textwrap.indent(f'"""{escaped}\n"""', indent)


if __name__ == "__main__":
    stubs = prelude_stubs()
    for file in FOLDER.glob("[!_]*.pyi"):
        file.unlink()
    for file, text in stubs.items():
        file.write_text(text, encoding="utf-8")
