"""Implements the `%%hilbert` cell magic of IPython and Jupyter."""

from __future__ import annotations

import keyword
import sys
import typing
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic_arguments import MagicArgumentParser

from hilbert.errors import HilbertError
from hilbert.frontend.modules.finding import bundle_of_text
from hilbert.frontend.modules.linking import link
from hilbert.python.library import Library
from hilbert.python.names import python_name
from hilbert.runtime.tiers import Engine
from hilbert.tools.workspace import Workspace

_FILE = "<cell>"


def register(shell: Any) -> None:
    shell.register_magic_function(_Cells(shell).hilbert, "cell", "hilbert")


class _Cells:
    def __init__(self, shell: Any) -> None:
        self._shell, self._workspace = shell, Workspace()
        self._bound: dict[str, Any] = {}

    def hilbert(self, line: str, cell: str) -> None:
        """%%hilbert [NAME] [--engine auto|numpy|native] [--path FOLDER]

        Makes the cell's public definitions Python names. They may call those of earlier cells. With a NAME, the cell is
        a module of its own, and only that name is set.
        """
        parser = MagicArgumentParser(prog="%%hilbert")
        parser.add_argument("name", nargs="?")
        parser.add_argument("--engine", choices=typing.get_args(Engine), default="auto")
        parser.add_argument("--path", action="append", default=[])
        options = parser.parse_argstring(line)
        folders = [folder.strip("\"'") for folder in options.path]
        if options.name and (keyword.iskeyword(options.name) or not options.name.isidentifier()):
            raise UsageError(f"{options.name} cannot be the name of a Python variable")
        try:
            if options.name:
                self._shell.push({options.name: Library(bundle_of_text(cell, folders, _FILE), True, options.engine)})
            else:
                self._workspace.path = list(dict.fromkeys([*folders, *self._workspace.path]))
                self._extend(cell, options.engine)
        except HilbertError as mistake:
            # IPython shows this in place of the Python frames.
            shown = f"{type(mistake).__name__}: {mistake}"
            vars(mistake)["_render_traceback_"] = lambda: [shown]
            raise

    def _extend(self, cell: str, engine: Engine) -> None:
        bundle, defined, dropped = self._workspace.add(cell, _FILE)
        for name, reason in dropped.items():
            print(f"{name} no longer fits, so mend its cell and run it again: {reason}", file=sys.stderr)
        namespace, library = self._shell.user_ns, Library(bundle, True, engine)
        # Earlier names are bound afresh, to see the new definitions, unless the user has since reassigned them.
        ours = {name for name, value in self._bound.items() if namespace.get(name) is value}
        for name in ours.intersection(map(python_name, dropped)):
            del namespace[name]
        ours.update(map(python_name, defined))
        self._bound = {name: getattr(library, name) for name in map(python_name, link(bundle).public()) if name in ours}
        self._shell.push(self._bound)
