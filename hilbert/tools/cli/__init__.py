"""The `hilbert` command."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from hilbert import locks
from hilbert.errors import HilbertError, HilbertWarning
from hilbert.tools.cli import running, source_commands


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs one command and exits. Typer itself ends quietly on Ctrl-C (status 130) and on a closed pipe."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # The language's symbols must survive a redirection, whatever the system's own encoding is.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    try:
        with warnings.catch_warnings(action="always", category=HilbertWarning):
            warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
            application()(arguments, prog_name="hilbert", windows_expand_args=False)
    except (HilbertError, OSError, MemoryError, ImportError) as problem:
        sys.exit(_report(problem))
    except SystemExit as end:
        # LLVM cannot be interrupted, and an orderly exit would wait for it.
        if end.code == 130 and not locks.wait_for_llvm(0):
            os._exit(130)
        raise


def application() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for command in (*running.COMMANDS, *source_commands.COMMANDS):
        app.command()(command)
    return app


def _report(problem: Exception) -> int:
    text = str(problem) or "out of memory"
    if isinstance(problem, OSError) and problem.strerror:
        text = f"{problem.filename}: {problem.strerror}" if problem.filename else problem.strerror
    print(f"error: {text}", file=sys.stderr)
    return 1


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        print(f"hilbert {metadata.version('hilbert')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A small tensor language: write a model as it stands on paper, and run it."""
