"""The commands that work on source files."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from hilbert.errors import HilbertError, counted

Targets = Annotated[
    list[str] | None,
    typer.Argument(help="Files, folders or module names. The default is this folder.", show_default=False),
]
Folders = Annotated[
    list[Path] | None,
    typer.Option("--path", metavar="FOLDER", help="Look for modules here too; may be repeated.", show_default=False),
]
EngineChoice = Annotated[Literal["auto", "numpy", "native"], typer.Option(help="What runs the code.")]


def test(targets: Targets = None, path: Folders = None, engine: EngineChoice = "auto") -> None:
    """Run the examples in doc comments: a line `-- >>> expression`, then a line `-- expected`."""
    from hilbert.modules.finding import bundle_of_target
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


COMMANDS: list[Callable[..., None]] = [test]


def _expanded(targets: Sequence[str] | None) -> list[str]:
    """The targets, with each folder replaced by the .hb files under it."""
    found = []
    for target in targets or ["."]:
        inside = list(_files_under(target)) if os.path.isdir(target) else [target]
        if not inside:
            raise HilbertError(f"there is no .hb file under {os.path.abspath(target)}")
        found += inside
    return list(dict.fromkeys(found))


def _files_under(top: str) -> Iterator[str]:
    for folder, inner, files in os.walk(top):
        # Hidden folders and virtual environments hold other people's files.
        inner[:] = sorted(each for each in inner if each[0] != "." and not Path(folder, each, "pyvenv.cfg").exists())
        yield from (str(Path(folder, file)) for file in sorted(files) if file.endswith(".hb") and file[0] != ".")


def _complain(problem: object) -> None:
    print(f"error: {problem}\n", file=sys.stderr)


def _conclude(summary: str, failed: bool) -> None:
    print(summary, file=sys.stderr if failed else sys.stdout)
    if failed:
        raise typer.Exit(1)
