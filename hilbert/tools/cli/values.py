"""Reads the `name=value` arguments of a run."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hilbert
from hilbert.errors import HilbertError, suggestion
from hilbert.frontend.modules.scope import Definition
from hilbert.frontend.syntax import tree
from hilbert.python.arguments import named_field
from hilbert.python.files import stored
from hilbert.python.files.cells import is_number, number_in
from hilbert.python.files.contents import nested
from hilbert.python.library import Library
from hilbert.python.names import hilbert_name, python_name
from hilbert.python.results import Result
from hilbert.tools.cli.tables import Selection, Tables

_FILE = re.compile(r"(.+?\.(?:csv|tsv|txt|json|npy|npz|hb))(:.*)?", re.IGNORECASE | re.DOTALL)
_JSON_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|[-+.\w]+')
_FORMS = "a number, JSON, file.csv:column, a .json, .npy or .npz file, or the name of a definition"


class Reader:
    """Reads each file once, and remembers which it has read."""

    def __init__(self, options: Namespace) -> None:
        self._options, self._tables = options, Tables(options)
        self._sources: list[Path] = []
        self._documents: dict[Path, Any] = {}
        self.library = self._load(options.target)

    @property
    def files(self) -> list[Path]:
        return [*self._sources, *self._tables.sheets, *self._documents]

    def _load(self, target: str) -> Library:
        options = self._options
        library = hilbert.load(target, path=options.path, engine=options.engine, optimize=options.optimize)
        self._sources += [Path(module.source.file) for module in library._bundle]
        return library

    def arguments(self, definition: Definition, assignments: Sequence[str]) -> dict[str, Any]:
        """Keyword arguments for the definition's Python function. `a.b=…` gives one field of the record `a`."""
        parameters = {parameter.name: parameter for parameter in definition.parameters}
        pairs = [self._split(assignment, definition) for assignment in assignments]
        given = list(dict.fromkeys(name.partition(".")[0] for name, _ in pairs))
        takes_lengths = "lengths" in parameters and "lengths" not in given
        definition.match([*given, *["lengths"] * takes_lengths], None)
        nested(pairs)
        # The field of a record states nothing of itself.
        parameters |= {
            name: tree.Parameter(definition.declaration.span, name, None, None) for name, _ in pairs if "." in name
        }
        values = {name: self._value(name, text, parameters[name], definition) for name, text in pairs}
        requests = {name: value for name, value in values.items() if isinstance(value, Selection)}
        values |= self._tables.values(
            requests, [each for each in values.values() if isinstance(each, Result)], takes_lengths
        )
        # A level such as `1.10` stays as it is written, by itself or in JSON.
        spellings = self._tables.spellings
        for name, text in pairs:
            if parameters[name].kind and text in spellings:
                values[name] = text
            elif parameters[name].kind and text.startswith(("[", "{")) and name not in requests:
                quoted = _JSON_WORD.sub(lambda word: f'"{word[0]}"' if word[0] in spellings else word[0], text)
                values[name] = values[name] if quoted == text else stored.parse_json(quoted, f"the value of {name}")
        arguments: dict[str, Any] = _for_python(nested(values.items()))
        return arguments

    @staticmethod
    def _split(assignment: str, definition: Definition) -> tuple[str, str]:
        name, equals, text = assignment.partition("=")
        if not equals or not all(map(str.isidentifier, name.split("."))):
            known = ", ".join(parameter.name for parameter in definition.parameters) or "nothing"
            raise HilbertError(
                f"`{assignment[:60]}` is not of the form name=value, with any spaces in quotes; "
                f"{definition.name} takes {known}"
            )
        return ".".join(map(hilbert_name, name.split("."))), text.strip()

    def _value(self, name: str, text: str, parameter: tree.Parameter, definition: Definition) -> Any:
        if is_number(number := text.replace("−", "-").replace("∞", "inf")):
            return number_in(number)
        if found := _existing_file(text):
            file, part = found
            if not part and (text.endswith(":") or file.suffix.lower() == ".hb"):
                raise HilbertError(f"{name}={text} names nothing in the file; write {file}:name")
            if file.suffix.lower() == ".hb":
                return getattr(self._load(str(file)), python_name(part))
            if file.suffix.lower() in stored.READERS:
                return self._saved(file, part)
            may_be_record = parameter.shape is None and parameter.kind is None
            return self._tables.request(
                file, part, parameter, _fields_read(definition, name, set()) if may_be_record else ()
            )
        if missing := _FILE.fullmatch(text):
            raise HilbertError(f"{name}={text}: there is no file {missing[1]}")
        if text.startswith(("[", "{")) or text in ("true", "false", "null", '"NaN"', '"Infinity"', '"-Infinity"'):
            return stored.parse_json(text, f"the value of {name}")
        if parameter.kind and not _is_constant(self.library, text):
            return text
        module, _, word = text.rpartition(".")
        if module[:1].isupper() and all(map(str.isidentifier, text.split("."))):
            return getattr(self._load(module), python_name(word))
        if text in self.library._module.visible():
            return getattr(self.library, python_name(text))
        hint = suggestion(text, dir(self.library)) if text.isidentifier() else ""
        if re.fullmatch(r"[-+\d.]+(,[-+\d.]+)+", text):
            hint = f"; write a vector as [{text}], and decimals with a point"
        raise HilbertError(f"{name}={text[:60]} is no value and no file; a value is {_FORMS}{hint}")

    def _saved(self, file: Path, path: str) -> Any:
        if file not in self._documents:
            self._documents[file] = stored.READERS[file.suffix.lower()](file)
        value, reached = self._documents[file], str(file)
        for word in path.split(".") if path else ():
            fields = _fields(value) if isinstance(value, Result) else value
            if not isinstance(fields, dict):
                raise HilbertError(f"{reached} is a tensor, so it has no field {word}")
            if word not in fields:
                hint = suggestion(word, fields) or f"; it has {', '.join(fields) or 'none'}"
                raise HilbertError(f"{reached} has no field {word}{hint}")
            value, reached = fields[word], f"{word} in {file}"
        return value


def _fields(result: Result) -> dict[str, Any]:
    return {
        hilbert_name(name): named_field(value, result._axes[name]) if name in result._axes else value
        for name, value in zip(result._fields, result, strict=True)
    }


def _for_python(value: Any) -> Any:
    """Files spell fields as Hilbert does."""
    return {python_name(key): _for_python(inner) for key, inner in value.items()} if isinstance(value, dict) else value


def _is_constant(library: Library, name: str) -> bool:
    return name in library._module.visible() and getattr(library._module.lookup(name), "is_constant", False)


def _existing_file(text: str) -> tuple[Path, str] | None:
    """A colon may be part of a file's name, or of a column's."""
    if text.isidentifier():
        return None
    ends = [len(text), *(colon.start() for colon in re.finditer(":", text[:4096]))]
    paths = ((os.path.expanduser(text[:end]), text[end + 1 :]) for end in ends)
    return next(((Path(path), part) for path, part in paths if os.path.exists(path) and not os.path.isdir(path)), None)


def _fields_read(definition: Definition, name: str, seen: set[tuple[Definition, str]]) -> set[str]:
    """The fields of the parameter that are read, here or in a definition that it is passed to."""
    seen.add((definition, name))
    found = set()
    for expression in tree.expressions(definition.declaration):
        if isinstance(expression, tree.FieldAccess) and tree.dotted(expression.target) == [name]:
            found.add(expression.name)
        for step in expression.steps if isinstance(expression, tree.Steps) else ():
            if isinstance(step, tree.Unpacking) and step.takes_fields and tree.dotted(step.value) == [name]:
                found.update(step.names)
        if isinstance(expression, tree.Call) and isinstance(expression.callee, tree.Name):
            known = (module.definitions for module in (definition.module, *definition.module.opened))
            callee = next((each[expression.callee.name] for each in known if expression.callee.name in each), None)
            for given, parameter in zip(expression.arguments, callee.parameters if callee else (), strict=False):
                inner, value = (given.name, given.value) if isinstance(given, tree.Binding) else (parameter.name, given)
                if callee and tree.dotted(value) == [name] and (callee, inner) not in seen:
                    found |= _fields_read(callee, inner, seen)
    return found
