"""The `hilbert` command."""

from __future__ import annotations

import gc
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from hilbert import locks
from hilbert.errors import HilbertError, HilbertWarning
from hilbert.tools.cli.options import parse

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs one command and exits. A command is a function of its options, which gives True if it has failed."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # The language's symbols must survive a redirection, whatever the system's own encoding is.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    command, options = parse(sys.argv[1:] if arguments is None else arguments)
    try:
        with locks.compiling():
            module = "running" if command in ("run", "explain") else "source_commands"
            run = getattr(importlib.import_module(f"{__name__}.{module}"), command)
            # The libraries hold no garbage, so the collector need not pass over them, now or at the exit.
            gc.freeze()
        with warnings.catch_warnings(action="always", category=HilbertWarning):
            warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
            sys.exit(1 if run(options) else 0)
    except BrokenPipeError:
        # Python would complain of the closed pipe again when it flushes at the exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (HilbertError, OSError, MemoryError, ImportError) as problem:
        print(f"error: {_worded(problem)}", file=sys.stderr)
    except KeyboardInterrupt:
        # LLVM cannot be interrupted, and an orderly exit would wait for it.
        (sys.exit if locks.wait_for_llvm(0) else os._exit)(_INTERRUPTED)
    sys.exit(1)


def _worded(problem: Exception) -> str:
    if isinstance(problem, OSError) and problem.strerror:
        return f"{problem.filename}: {problem.strerror}" if problem.filename else problem.strerror
    return str(problem) or "out of memory"
