"""The commands that work on source files."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from hilbert.errors import HilbertError, counted
from hilbert.python.files.destinations import check_destination, replacing
from hilbert.tools.cli.options import EngineChoice, Folders
from hilbert.tools.source_files import difference, files_under, read_exactly

Targets = Annotated[
    list[str] | None,
    typer.Argument(help="Files, folders or module names. The default is this folder.", show_default=False),
]


def check(targets: Targets = None, path: Folders = None) -> None:
    """Report every mistake that shows without data: syntax, names, arguments, fields and shapes."""
    from hilbert.tools import checking

    files = _expanded(targets)
    findings = [checking.check(file, path or ()) for file in files]
    # A mistake in a module is found from each file that opens it.
    errors = dict.fromkeys(str(error) for each in findings for error in each.errors)
    warnings = dict.fromkeys(str(warning) for each in findings for warning in each.warnings)
    for warning in warnings:
        print(f"warning: {warning}\n", file=sys.stderr)
    for error in errors:
        _complain(error)
    counts = [
        counted(len(errors), "error") if errors else "no errors",
        *[counted(len(warnings), "warning")] * bool(warnings),
    ]
    _conclude(f"{' and '.join(counts)} in {counted(len(files), 'file')}", bool(errors))


def fmt(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            help="Files or folders, or - for standard input. The default is this folder.", show_default=False
        ),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and fail if a file would change.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="As --check, and print the changes.")] = False,
    path: Folders = None,
) -> None:
    """Turn plain twins into symbols and tidy the layout, keeping comments and line breaks."""
    from hilbert.tools.formatting import formatted

    names, only_looks = _expanded(files), check or diff
    changed = failed = 0
    for name in names:
        try:
            old = read_exactly(name)
            new = formatted(old, name, [Path(name).parent, *(path or ())])
            if name == "-" and not only_looks:
                sys.stdout.buffer.write(new.encode())
            elif new != old:
                if diff:
                    print(difference(name, old, new))
                if not only_looks:
                    _rewrite(Path(name), new)
                print(f"{'would format' if only_looks else 'formatted'} {name}", file=sys.stderr)
                changed += 1
        except HilbertError as mistake:
            _complain(mistake)
            failed += 1
    if failed or (changed and only_looks):
        raise typer.Exit(1)


def test(targets: Targets = None, path: Folders = None, engine: EngineChoice = "auto") -> None:
    """Run the examples in doc comments: a line `-- >>> expression`, then a line `-- expected`."""
    from hilbert.frontend.modules.finding import bundle_of_target
    from hilbert.tools.doc_examples import run_examples

    passed = failed = unloaded = 0
    for target in _expanded(targets):
        try:
            for outcome in run_examples(bundle_of_target(target, path), engine):
                if outcome.problem:
                    _complain(outcome)
                passed, failed = passed + (not outcome.problem), failed + bool(outcome.problem)
        except HilbertError as mistake:
            _complain(mistake)
            unloaded += 1
    if not passed + failed + unloaded:
        raise HilbertError("no examples were found; one is a line `-- >>> expression`, then a line `-- expected`")
    problems = [f"{failed} failed"] * bool(failed) + [f"{counted(unloaded, 'file')} did not load"] * bool(unloaded)
    _conclude(", ".join([f"{counted(passed, 'example')} passed", *problems]), bool(problems))


def doc(
    targets: Annotated[list[str], typer.Argument(help="Files, folders or module names.", show_default=False)],
    path: Folders = None,
    title: Annotated[str, typer.Option(help="The heading of the page.")] = "Reference",
) -> None:
    """Print a Markdown reference: the signature, documentation and examples of each public definition."""
    from hilbert.frontend.modules.finding import bundle_of_target
    from hilbert.tools.reference import reference

    print(reference([bundle_of_target(target, path) for target in _expanded(targets)], title), end="")


def repl(
    target: Annotated[str | None, typer.Argument(help="A file or module to start inside.", show_default=False)] = None,
    path: Folders = None,
    engine: EngineChoice = "auto",
) -> None:
    """Try expressions and definitions at a prompt."""
    from hilbert.tools.cli.repl import Repl

    if not Repl(target, path or (), engine).run():
        raise typer.Exit(1)


def lsp(
    path: Folders = None,
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True, help="Some editors pass this.")] = True,
) -> None:
    """Serve an editor, by the Language Server Protocol on standard input and output."""
    from hilbert.tools.server.protocol import serve

    serve(path or ())


COMMANDS: list[Callable[..., None]] = [check, fmt, test, doc, repl, lsp]


def _expanded(targets: Sequence[str] | None) -> list[str]:
    """The targets, with each folder replaced by the .hb files under it."""
    found = []
    for target in targets or ["."]:
        inside = list(files_under(target)) if os.path.isdir(target) else [target]
        if not inside:
            raise HilbertError(f"there is no .hb file under {os.path.abspath(target)}")
        found += inside
    return list(dict.fromkeys(found))


def _rewrite(file: Path, text: str) -> None:
    check_destination("fmt", file, [file.suffix.lower()], inputs=())
    with replacing(file) as stream:
        stream.write(text.encode())


def _complain(problem: object) -> None:
    print(f"error: {problem}\n", file=sys.stderr)


def _conclude(summary: str, failed: bool) -> None:
    print(summary, file=sys.stderr if failed else sys.stdout)
    if failed:
        raise typer.Exit(1)
