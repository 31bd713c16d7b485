"""The commands that call a definition: `run` and `explain`."""

from __future__ import annotations

import contextlib
import importlib
import shutil
import sys
import textwrap
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import hilbert
from hilbert.cli.options import EngineChoice, Folders
from hilbert.errors import HilbertError, number_text
from hilbert.syntax import tree

if TYPE_CHECKING:
    from hilbert.interface.functions import Function
    from hilbert.interface.library import Library
    from hilbert.interface.tables import Field

_PICTURES = (".png", ".svg", ".pdf")
_SECONDS_BEFORE_PROGRESS = 1.0

Target = Annotated[str, typer.Argument(help="A .hb file, or a module such as Prelude.Survival.")]
Assignments = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="name=value",
        help="A value is JSON, `file.csv:column`, `file.csv:a,b,c`, a .json, .npy or .npz file with an optional "
        "`:field`, or the name of a definition.",
    ),
]
By = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that splits a table into sequences.")]
Separator = Annotated[str | None, typer.Option(metavar="CHARACTER", help="What separates cells, if not as sniffed.")]
Optimize = Annotated[bool, typer.Option(help="Whether the compiler rewrites formulas.")]


def run(
    target: Target,
    function: Annotated[str | None, typer.Argument(help="Leave it out to list the entry points.")] = None,
    arguments: Assignments = None,
    json: Annotated[bool, typer.Option("--json", help="Print strict JSON.")] = False,
    out: Annotated[Path | None, typer.Option(help="Save to a .csv, .json, .npz or .npy file.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw to a .png, .svg or .pdf file.")] = None,
    field: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Keep only these fields.")] = None,
    by: By = None,
    separator: Separator = None,
    path: Folders = None,
    engine: EngineChoice = "auto",
    optimize: Optimize = True,
) -> None:
    """Call a definition on data, and print, save or draw the result."""
    from hilbert.cli import outputs, stored

    call = _Call(target, path, engine, optimize)
    if function is None:
        if json or out or plot or field:
            raise HilbertError(f"name the function to run; `hilbert run {target}` lists them")
        print(_entry_points(call.library))
        return
    with _progress(function):
        call.prepare(function, arguments or [], by, separator)
        for option, file, suffixes in ("--out", out, stored.WRITERS), ("--plot", plot, _PICTURES):
            if file is not None:
                outputs.check_destination(option, file, suffixes, call.inputs)
        if plot is not None:
            # A missing matplotlib is better reported before the work than after.
            importlib.import_module("hilbert.plot")
        fields, is_record = call.result()
    if field:
        fields, is_record = _selected(fields, [name.strip() for each in field for name in each.split(",")])
    call.note_gaps()
    if out is not None:
        with outputs.replacing(out) as stream:
            left_out = stored.WRITERS[out.suffix.lower()](stream, fields, is_record)
        if left_out:
            _note(f"{out} has no room for {', '.join(left_out)}; a .json or .npz file holds every field")
    if json:
        print(stored.json_text(fields, is_record, with_names=False))
    else:
        print(_table(fields, is_record, in_full=not (out or plot or sys.stdout.isatty())))
    if plot is not None:
        _draw(plot, fields, call.arguments)


def explain(
    target: Target,
    function: Annotated[str, typer.Argument(help="The definition to explain.")],
    arguments: Assignments = None,
    by: By = None,
    separator: Separator = None,
    path: Folders = None,
    engine: EngineChoice = "auto",
    optimize: Optimize = True,
) -> None:
    """Say how a call would run: its loops, contractions, rewrites, memory and code."""
    call = _Call(target, path, engine, optimize)
    with _progress(function):
        call.prepare(function, arguments or [], by, separator)
        explanation = call.function.explain(**call.arguments)
    print(explanation)


COMMANDS: list[Callable[..., None]] = [run, explain]


class _Call:
    function: Function
    arguments: dict[str, Any]

    def __init__(self, target: str, path: Sequence[Path] | None, engine: str, optimize: bool) -> None:
        self._options: dict[str, Any] = {"path": path, "engine": engine, "optimize": optimize}
        self.inputs: list[Path] = []
        self.library = self._load(target)

    def _load(self, target: str) -> Library:
        library = hilbert.load(target, **self._options)
        self.inputs += [Path(module.source.file) for module in library._bundle]
        return library

    def prepare(self, name: str, assignments: Sequence[str], by: str | None, separator: str | None) -> None:
        from hilbert.cli.values import Reader
        from hilbert.interface.functions import Function
        from hilbert.interface.names import hilbert_name, python_name
        from hilbert.modules.scope import Definition

        if "=" in name:
            raise HilbertError(f"name the function before its arguments; this has\n{_entry_points(self.library)}")
        definition = self.library._module.lookup(hilbert_name(name))
        if name.startswith("_") or not isinstance(definition, Definition):
            # The library words the refusal.
            definition = getattr(self.library, python_name(name))._hilbert_definition
        assert isinstance(definition, Definition)
        self.function = Function(self.library, definition)
        self._reader = Reader(self.library, self._load, by, separator)
        self.arguments = self._reader.arguments(definition, assignments)
        self.inputs += self._reader.files

    def result(self) -> tuple[list[Field], bool]:
        """The result's tensors, and whether they are the fields of a record."""
        from hilbert.interface.results import Result
        from hilbert.interface.tables import field_of, fields_of

        value = self.function(**self.arguments)
        if isinstance(value, Result):
            return fields_of(value), True
        name = self.function._hilbert_definition.name
        return [field_of(name, value, self.function._result_axes(self.arguments))], False

    def note_gaps(self) -> None:
        for sheet in self._reader.sheets.values():
            if sheet.gaps:
                first = f"line {sheet.gaps[0]}" + (f" and {len(sheet.gaps) - 1} more" if sheet.gaps[1:] else "")
                _note(f"{sheet.file}: skipped the empty row at {first}; write NA in it if it is a missing observation")


def _selected(fields: list[Field], names: list[str]) -> tuple[list[Field], bool]:
    """One name gives that field itself, and several give a record of them."""
    from hilbert.interface.tables import select

    chosen = select(fields, names)
    if len(names) > 1:
        return chosen, True
    if [field.name for field in chosen] == names:
        return chosen, False
    return [field._replace(name=field.name.removeprefix(f"{names[0]}.")) for field in chosen], True


def _table(fields: Sequence[Field], is_record: bool, in_full: bool) -> str:
    from hilbert.interface import display

    if not is_record and not fields[0].values.ndim:
        return number_text(fields[0].values.item()).replace("inf", "∞")
    room = display.UNLIMITED if in_full else display.Room(rows=30, width=shutil.get_terminal_size((120, 0)).columns)
    return display.as_text(fields, room)


def _draw(file: Path, fields: Sequence[Field], arguments: dict[str, Any]) -> None:
    from hilbert.cli.outputs import replacing
    from hilbert.plot import figure_of

    figure = figure_of(fields, arguments)
    with replacing(file) as stream:
        figure.savefig(stream, format=file.suffix.lower()[1:], dpi=150)


def _entry_points(library: Library) -> str:
    """Where a file marks none with `fn`, all its public definitions."""
    module = library._module
    public = [module.definitions[name].declaration for name in module.public()]
    lines, width = [], min(shutil.get_terminal_size((120, 0)).columns, 120)
    for declaration in [each for each in public if each.is_entry] or public:
        parameters = map(_parameter_text, declaration.parameters or ())
        lines.append(declaration.name + ("" if declaration.parameters is None else f"({', '.join(parameters)})"))
        summary = " ".join(declaration.doc.partition(">>>")[0].split()).partition(". ")[0].removesuffix(".")
        lines += textwrap.wrap(summary and f"{summary}.", width, initial_indent=" " * 4, subsequent_indent=" " * 4)
    return "\n".join(lines) or f"{module.name} has no public definitions"


def _parameter_text(parameter: tree.Parameter) -> str:
    text = parameter.name if parameter.shape is None else f"{parameter.name}: {parameter.shape_text}"
    if parameter.default is None:
        return text
    return f"{text} ≔ {number_text(parameter.default.value) if isinstance(parameter.default, tree.Number) else '…'}"


def _note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


@contextlib.contextmanager
def _progress(name: str) -> Iterator[None]:
    """On a terminal, shows that a long run is alive, and for how long it has been."""
    if not sys.stderr.isatty():
        yield
        return
    from rich import console, progress

    parts = progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False)
    spinner = progress.Progress(
        *parts, progress.TimeElapsedColumn(), console=console.Console(stderr=True), transient=True
    )
    spinner.add_task(f"running {name}")
    delay = threading.Timer(_SECONDS_BEFORE_PROGRESS, spinner.start)
    delay.start()
    try:
        yield
    finally:
        delay.cancel()
        delay.join()
        if spinner.live.is_started:
            spinner.stop()
