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
from hilbert.errors import HilbertError, number_text
from hilbert.frontend.syntax import tree
from hilbert.tools.cli.options import EngineChoice, Folders

if TYPE_CHECKING:
    from hilbert.python.files.contents import Contents
    from hilbert.python.functions import Function
    from hilbert.python.library import Library
    from hilbert.tools.cli.tables import TableOptions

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
Separator = Annotated[str | None, typer.Option(metavar="CHARACTER", help="What separates cells, if not as found.")]
DropMissing = Annotated[
    bool, typer.Option("--drop-missing", help="Leave out rows with a gap in a column that is used.")
]
Categories = Annotated[
    list[str] | None, typer.Option(metavar="A,B", help="Columns whose cells are levels, just as written.")
]
DateColumn = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that dates the rows.")]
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
    drop_missing: DropMissing = False,
    categories: Categories = None,
    dates: DateColumn = None,
    path: Folders = None,
    engine: EngineChoice = "auto",
    optimize: Optimize = True,
) -> None:
    """Call a definition on data, and print, save or draw the result."""
    from hilbert.python.files import destinations, saving, writing
    from hilbert.tools.cli.tables import TableOptions

    call = _Call(target, path, engine, optimize)
    if function is None:
        if json or out or plot or field:
            raise HilbertError(f"name the function to run; `hilbert run {target}` lists them")
        print(_entry_points(call.library))
        return
    with _progress(function):
        call.prepare(function, arguments or [], TableOptions(by, separator, drop_missing, _split(categories), dates))
        for option, file, suffixes in ("--out", out, writing.WRITERS), ("--plot", plot, _PICTURES):
            if file is not None:
                destinations.check_destination(option, file, suffixes, call.inputs)
        if plot is not None:
            # A missing matplotlib is better reported before the work than after.
            importlib.import_module("hilbert.plot")
        contents = call.result()
    if field:
        contents = _selected(contents, _split(field))
    if out is not None and (left_out := saving.write(contents, out)):
        _note(left_out)
    if json:
        print(writing.json_text(contents, with_names=False))
    else:
        print(_table(contents, in_full=not (out or plot or sys.stdout.isatty())))
    if plot is not None:
        _draw(plot, contents, call.arguments)


def explain(
    target: Target,
    function: Annotated[str, typer.Argument(help="The definition to explain.")],
    arguments: Assignments = None,
    by: By = None,
    separator: Separator = None,
    drop_missing: DropMissing = False,
    categories: Categories = None,
    dates: DateColumn = None,
    path: Folders = None,
    engine: EngineChoice = "auto",
    optimize: Optimize = True,
) -> None:
    """Say how a call would run: its loops, contractions, rewrites, memory and code."""
    from hilbert.tools.cli.tables import TableOptions

    call = _Call(target, path, engine, optimize)
    with _progress(function):
        call.prepare(function, arguments or [], TableOptions(by, separator, drop_missing, _split(categories), dates))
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

    def prepare(self, name: str, assignments: Sequence[str], options: TableOptions) -> None:
        from hilbert.frontend.modules.scope import Definition
        from hilbert.python.functions import Function
        from hilbert.python.names import hilbert_name, python_name
        from hilbert.tools.cli.values import Reader

        if "=" in name:
            raise HilbertError(f"name the function before its arguments; this has\n{_entry_points(self.library)}")
        definition = self.library._module.lookup(hilbert_name(name))
        if name.startswith("_") or not isinstance(definition, Definition):
            # The library words the refusal.
            definition = getattr(self.library, python_name(name))._hilbert_definition
        assert isinstance(definition, Definition)
        self.function = Function(self.library, definition)
        reader = Reader(self.library, self._load, options)
        self.arguments = reader.arguments(definition, assignments)
        self.inputs += reader.files
        for note in reader.tables.notes:
            _note(note)

    def result(self) -> Contents:
        from hilbert.python.files.contents import Contents
        from hilbert.python.results import Result
        from hilbert.python.tables import field_of

        value = self.function(**self.arguments)
        if isinstance(value, Result):
            return Contents.of(value)
        name = self.function._hilbert_definition.name
        return Contents([field_of(name, value, self.function._result_axes(self.arguments))], False)


def _split(options: Sequence[str] | None) -> list[str]:
    return [name.strip() for each in options or () for name in each.split(",")]


def _selected(contents: Contents, names: list[str]) -> Contents:
    """One name gives that field itself, and several give a record of them. All that is asked for is shown."""
    from hilbert.python.draws import draw_by_draw
    from hilbert.python.summaries import narrowed
    from hilbert.python.tables import select

    if each_draw := draw_by_draw(contents.fields, contents.notes, names):
        return contents._replace(fields=each_draw, notes={})
    chosen = select(contents.fields, names)
    is_record = len(names) > 1 or [field.name for field in chosen] != names
    if len(names) == 1:
        chosen = [field._replace(name=field.name.removeprefix(f"{names[0]}.")) for field in chosen]
    return contents._replace(
        fields=chosen,
        is_record=is_record,
        notes=narrowed(contents.fields, contents.notes, names) if len(names) > 1 else {},
    )


def _table(contents: Contents, in_full: bool) -> str:
    from hilbert.python import display
    from hilbert.python.summaries import summarised

    if not contents.is_record and not (values := contents.fields[0].values).ndim:
        return number_text(values.item()).replace("inf", "∞") if values.dtype == float else display.cell(values.item())
    room = display.UNLIMITED if in_full else display.Room(rows=30, width=shutil.get_terminal_size((120, 0)).columns)
    return display.as_text(summarised(contents.fields, contents.notes, room), room)


def _draw(file: Path, contents: Contents, arguments: dict[str, Any]) -> None:
    from hilbert.plot import figure_of
    from hilbert.python.files.destinations import replacing

    figure = figure_of(contents.fields, contents.notes, arguments)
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
    kind, levels = (None, f" in {parameter.levels}") if parameter.levels else (parameter.kind, "")
    stated = " ".join(filter(None, [kind, None if parameter.shape is None else parameter.shape_text]))
    text = parameter.name + "?" * parameter.is_optional + (stated and f": {stated}") + levels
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

    from hilbert.python.reporting import DISPLAY

    parts = progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False)
    spinner = progress.Progress(
        *parts, progress.TimeElapsedColumn(), console=console.Console(stderr=True), transient=True
    )
    task = spinner.add_task(f"running {name}")
    # The spinner has a clock of its own.
    DISPLAY.set(lambda bar: spinner.update(task, description=f"running {bar.rpartition(',')[0]}"))
    delay = threading.Timer(_SECONDS_BEFORE_PROGRESS, spinner.start)
    delay.start()
    try:
        yield
    finally:
        delay.cancel()
        delay.join()
        if spinner.live.is_started:
            spinner.stop()
