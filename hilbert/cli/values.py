"""Reads the `name=value` arguments of a run."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hilbert.cli import columns, stored
from hilbert.cli.sheets import Sheet, is_number, read_sheet
from hilbert.errors import HilbertError, suggestion
from hilbert.interface.library import Library
from hilbert.interface.names import hilbert_name, python_name
from hilbert.modules.scope import Definition
from hilbert.syntax import tree

_FILE = re.compile(r"(.+?\.(?:csv|tsv|txt|json|npy|npz|hb))(:.*)?", re.IGNORECASE | re.DOTALL)
_FORMS = "a number, JSON, file.csv:column, a .json, .npy or .npz file, or the name of a definition"


class Reader:
    """Reads each file once, and remembers which it has read."""

    def __init__(self, library: Library, load: Callable[[str], Library], by: str | None, separator: str | None) -> None:
        self._library, self._load, self._by = library, load, by
        self._separator = "\t" if separator in ("tab", r"\t") else separator
        if self._separator is not None and (len(self._separator) != 1 or self._separator in '"\r\n'):
            raise HilbertError(f"--separator is one character, or tab, but is given {separator!r}")
        self.sheets: dict[Path, Sheet] = {}
        self._documents: dict[Path, Any] = {}
        self._is_grouped = False

    @property
    def files(self) -> list[Path]:
        return [*self.sheets, *self._documents]

    def arguments(self, definition: Definition, assignments: Sequence[str]) -> dict[str, Any]:
        """Keyword arguments for the definition's Python function. `a.b=…` gives one field of the record `a`."""
        parameters = {parameter.name: parameter for parameter in definition.parameters}
        pairs = [self._split(assignment, definition) for assignment in assignments]
        definition.match(list(dict.fromkeys(name.partition(".")[0] for name, _ in pairs)), None)
        values = stored.nested(
            (name, self._value(name, text, parameters.get(name), definition)) for name, text in pairs
        )
        if self._by is not None and not self._is_grouped:
            if "lengths" not in parameters or "lengths" in values or len(self.sheets) != 1:
                raise HilbertError(
                    "--by splits one table for a parameter of shape [N, *], or fills a parameter called lengths, "
                    "but this call has no use for either"
                )
            values["lengths"] = columns.lengths(next(iter(self.sheets.values())), self._by)
        return dict(stored.for_python(values))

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

    def _value(self, name: str, text: str, parameter: tree.Parameter | None, definition: Definition) -> Any:
        if is_number(number := text.replace("−", "-").replace("∞", "inf")):
            return float(number)
        if found := _existing_file(text):
            file, part = found
            if not part and (text.endswith(":") or file.suffix.lower() == ".hb"):
                raise HilbertError(f"{name}={text} names nothing in the file; write {file}:name")
            if file.suffix.lower() == ".hb":
                return getattr(self._load(str(file)), python_name(part))
            if file.suffix.lower() in stored.READERS:
                return self._saved(file, part)
            return self._table(file, part, parameter, definition)
        if missing := _FILE.fullmatch(text):
            raise HilbertError(f"{name}={text}: there is no file {missing[1]}")
        if text.startswith(("[", "{")) or text in ("true", "false", "null", '"NaN"', '"Infinity"', '"-Infinity"'):
            return stored.parse_json(text, f"the value of {name}")
        module, _, word = text.rpartition(".")
        if module[:1].isupper() and all(map(str.isidentifier, text.split("."))):
            return getattr(self._load(module), python_name(word))
        if text in self._library._module.visible():
            return getattr(self._library, python_name(text))
        hint = suggestion(text, dir(self._library)) if text.isidentifier() else ""
        if re.fullmatch(r"[-+\d.]+(,[-+\d.]+)+", text):
            hint = f"; write a vector as [{text}], and decimals with a point"
        raise HilbertError(f"{name}={text[:60]} is no value and no file; a value is {_FORMS}{hint}")

    def _saved(self, file: Path, path: str) -> Any:
        if file not in self._documents:
            self._documents[file] = stored.READERS[file.suffix.lower()](file)
        value, reached = self._documents[file], str(file)
        for word in path.split(".") if path else ():
            if not isinstance(value, dict):
                raise HilbertError(f"{reached} is a tensor, so it has no field {word}")
            if word not in value:
                hint = suggestion(word, value) or f"; it has {', '.join(value) or 'none'}"
                raise HilbertError(f"{reached} has no field {word}{hint}")
            value, reached = value[word], f"{word} in {file}"
        return value

    def _table(self, file: Path, wanted: str, parameter: tree.Parameter | None, definition: Definition) -> Any:
        listed = [name.strip() for name in next(csv.reader([wanted.replace("\n", " ")], skipinitialspace=True))]
        names = list(filter(None, listed)) or [wanted] * bool(wanted)
        if file not in self.sheets:
            self.sheets[file] = read_sheet(file, [*names, wanted] if len(names) > 1 else names, self._separator)
        sheet = self.sheets[file]
        if wanted and wanted in sheet.header:
            listed = names = [wanted]
        shape = parameter.shape if parameter else None
        if parameter and shape is None and not names and _is_record(definition, parameter.name, set()):
            return stored.nested(columns.record(sheet).items())
        is_ragged = parameter is not None and parameter.is_ragged
        table = columns.tensor(sheet, names, len(listed) > 1 or len(shape or ()) - is_ragged == 2)
        if parameter and is_ragged:
            if self._by is None:
                fix = "name the column that tells them apart with --by, or give a JSON list of lists"
                raise HilbertError(f"{parameter.name} takes several sequences; {fix}")
            self._is_grouped = True
            return columns.sequences(sheet, table, self._by)
        if shape == () or (shape is None and not names):
            return columns.scalar_or(table, sheet, names)
        if shape is None:
            columns.refuse_lone_cell(table, sheet, names)
        return table


def _existing_file(text: str) -> tuple[Path, str] | None:
    """A colon may be part of a file's name, or of a column's."""
    if text.isidentifier():
        return None
    ends = [len(text), *(colon.start() for colon in re.finditer(":", text[:4096]))]
    paths = ((os.path.expanduser(text[:end]), text[end + 1 :]) for end in ends)
    return next(((Path(path), part) for path, part in paths if os.path.exists(path) and not os.path.isdir(path)), None)


def _is_record(definition: Definition, name: str, seen: set[tuple[Definition, str]]) -> bool:
    """Whether a field of the parameter is read, here or in a definition that it is passed to."""
    seen.add((definition, name))
    pending = [definition.declaration.body]
    while pending:
        expression = pending.pop()
        pending += tree.children(expression)
        if isinstance(expression, tree.FieldAccess) and tree.dotted(expression.target) == [name]:
            return True
        if isinstance(expression, tree.Call) and isinstance(expression.callee, tree.Name):
            known = (module.definitions for module in (definition.module, *definition.module.opened))
            callee = next((each[expression.callee.name] for each in known if expression.callee.name in each), None)
            for given, parameter in zip(expression.arguments, callee.parameters if callee else (), strict=False):
                inner, value = (given.name, given.value) if isinstance(given, tree.Binding) else (parameter.name, given)
                is_new = callee is not None and tree.dotted(value) == [name] and (callee, inner) not in seen
                if callee and is_new and _is_record(callee, inner, seen):
                    return True
    return False
