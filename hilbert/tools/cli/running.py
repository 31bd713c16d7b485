"""The commands that call a definition: `run` and `explain`."""

from __future__ import annotations

import contextlib
import importlib
import shutil
import sys
import textwrap
from argparse import Namespace
from typing import Any

import numpy as np

from hilbert.errors import HilbertError, number_text
from hilbert.python import display
from hilbert.python.arguments import convert
from hilbert.python.axes import Coordinates
from hilbert.python.exports import chosen
from hilbert.python.files import saving, writing
from hilbert.python.files.destinations import check_destination, replacing
from hilbert.python.functions import Function
from hilbert.python.library import Library
from hilbert.python.reporting import Reporter
from hilbert.python.results import Result
from hilbert.python.summaries import summarised
from hilbert.python.tables import Contents, field_of
from hilbert.python.tensors import Labelled
from hilbert.tools.cli.values import Reader

_PICTURES = (".png", ".svg", ".pdf")
# A parameter of this name heads its axis of a plain array, which has no notes to say what does.
_TIMES = "times"


def run(options: Namespace) -> None:
    reader, out, plot, names = Reader(options), options.out, options.plot, options.field
    if options.function is None:
        if options.json or out or plot or names:
            raise HilbertError(f"name the function to run; `hilbert run {options.target}` lists them")
        return print(_entry_points(reader.library))
    with Reporter(f"running {options.function}", has_clock=True):
        function, arguments = _call(reader, options)
        for option, file, suffixes in ("--out", out, writing.WRITERS), ("--plot", plot, _PICTURES):
            if file is not None:
                check_destination(option, file, suffixes, reader.files)
        # A missing matplotlib is better reported before the work than after.
        plotting = plot and importlib.import_module("hilbert.plot")
        contents = _result(function, arguments)
    if names:
        contents = chosen(contents, names)
    if len(names) == 1:
        # One name gives that field itself, and not a record of it.
        is_record = [field.name for field in contents.fields] != names
        contents = contents._replace(
            fields=contents.inner(names[0]).fields or contents.fields, is_record=is_record, notes={}
        )
    if out is not None and (left_out := saving.write(contents, out)):
        print(f"note: {left_out}", file=sys.stderr)
    in_full = not (out or plot or sys.stdout.isatty())
    print(writing.json_text(contents, with_names=False) if options.json else _table(contents, in_full))
    if plotting:
        figure = plotting.figure_of(contents, arguments)
        with replacing(plot) as stream:
            figure.savefig(stream, format=plot.suffix.lower()[1:], dpi=150)


def explain(options: Namespace) -> None:
    with Reporter(f"running {options.function}", has_clock=True):
        function, arguments = _call(Reader(options), options)
        explanation = function.explain(**arguments)
    print(explanation)


def _call(reader: Reader, options: Namespace) -> tuple[Function, dict[str, Any]]:
    if "=" in options.function:
        raise HilbertError(f"name the function before its arguments; this has\n{_entry_points(reader.library)}")
    function = reader.library._function(options.function)
    return function, reader.arguments(function._hilbert_definition, options.arguments)


def _result(function: Function, arguments: dict[str, Any]) -> Contents:
    if isinstance(value := function(**arguments), Result):
        return Contents.of(value)
    with contextlib.suppress(KeyError, HilbertError):
        given = convert(arguments[_TIMES], _TIMES)
        if isinstance(times := getattr(given, "values", given), np.ndarray) and times.ndim == 1:
            arguments = {**arguments, _TIMES: Labelled(times, kept=[Coordinates(_TIMES, tuple(times.tolist()))])}
    return Contents([field_of(function._hilbert_definition.name, value, function._result_axes(arguments))], False)


def _table(contents: Contents, in_full: bool) -> str:
    if not contents.is_record and not (values := contents.fields[0].values).ndim:
        return number_text(values.item()).replace("inf", "∞") if values.dtype == float else display.cell(values.item())
    room = display.UNLIMITED if in_full else display.Room(rows=30, width=shutil.get_terminal_size((120, 0)).columns)
    return display.as_text(summarised(contents, room), room)


def _entry_points(library: Library) -> str:
    """Lists the definitions that a file marks with `fn`, or else all its public ones."""
    from hilbert.tools.reference import signature

    module = library._module
    public = [module.definitions[name].declaration for name in module.public()]
    lines, width = [], min(shutil.get_terminal_size((120, 0)).columns, 120)
    for declaration in [each for each in public if each.is_entry] or public:
        lines.append(signature(declaration).partition(" ")[2])
        summary = " ".join(declaration.doc.partition(">>>")[0].split()).partition(". ")[0].removesuffix(".")
        lines += textwrap.wrap(summary and f"{summary}.", width, initial_indent=" " * 4, subsequent_indent=" " * 4)
    return "\n".join(lines) or f"{module.name} has no public definitions"
