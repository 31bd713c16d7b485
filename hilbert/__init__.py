"""Hilbert: a small tensor language. Write a model as it stands on paper, and call it from Python."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from hilbert.errors import CompileError, DomainError, HilbertError, HilbertWarning, ShapeError

if TYPE_CHECKING:
    from os import PathLike

    from hilbert.frontend.modules.finding import Folder, SearchPath
    from hilbert.python.library import Library
    from hilbert.runtime.tiers import Engine

__all__ = [
    "CompileError",
    "DomainError",
    "HilbertError",
    "HilbertWarning",
    "ShapeError",
    "load",
    "loads",
    "read",
    "save",
]


def load(
    target: Folder,
    *,
    path: SearchPath = None,
    optimize: bool = True,
    engine: Engine = "auto",
    threads: int | None = None,
) -> Library:
    """Loads a module by name, such as "Prelude.Sequences", or a .hb file by its path.

    `path` lists folders in which to find modules. `optimize=False` skips the rewrites. `engine` is "auto", "numpy",
    or "native", which makes machine code from the first call. `threads` is the most that a comprehension runs on;
    by default HILBERT_THREADS, or else every core.
    """
    return _library(target, False, path, optimize, engine, threads)


def loads(
    source: str, *, path: SearchPath = None, optimize: bool = True, engine: Engine = "auto", threads: int | None = None
) -> Library:
    """Loads Hilbert source text. The options are those of `load`."""
    return _library(source, True, path, optimize, engine, threads)


def _library(given: Any, is_text: bool, path: SearchPath, *options: Any) -> Library:
    from hilbert import locks

    # Importing the compiler would set off the garbage collector as often as compiling does.
    with locks.compiling():
        from hilbert.frontend.modules.finding import bundle_of_target, bundle_of_text
        from hilbert.python.library import Library
    try:
        return Library((bundle_of_text if is_text else bundle_of_target)(given, path), *options)
    except HilbertError as mistake:
        raise mistake.with_traceback(None) from None


def save(result: Any, path: str | PathLike[str]) -> None:
    """Writes a result as `hilbert run --out` does, to a .json, .npz, .csv or .npy file."""
    from hilbert.python.files import saving

    saving.save(result, path)


def read(path: str | PathLike[str]) -> Any:
    """Reads a file that `save` or `hilbert run --out` wrote. A record comes back with its names and labels."""
    from hilbert.python.files import saving

    return saving.read(path)


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext hilbert` calls. It adds the `%%hilbert` cell."""
    from hilbert.tools.notebook import register

    register(shell)


if TYPE_CHECKING:
    from hilbert import plot as plot
    from hilbert import prelude as prelude
else:

    def __getattr__(name: str) -> Any:
        """The subpackages load on first use."""
        if name in ("plot", "prelude"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
