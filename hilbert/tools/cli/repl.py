"""The prompt of `hilbert repl`."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from hilbert.errors import CompileError, HilbertError, Span, UnfinishedError, suggestion
from hilbert.frontend.modules.finding import Folder, bundle_of_target
from hilbert.frontend.modules.linking import link
from hilbert.frontend.modules.scope import BUILTINS, Definition
from hilbert.frontend.syntax.parser import parse, source_of
from hilbert.python.library import Library
from hilbert.runtime.tiers import Engine
from hilbert.tools.evaluating import declared, evaluate, literal
from hilbert.tools.reference import signature
from hilbert.tools.workspace import Workspace

_FILE = "<input>"
_HELP = """\
Enter an expression, or a def, fn or open. `x ≔ 3` is short for `def x ≔ 3`.
An unfinished entry goes on in the next line; an empty line ends it.
  :doc NAME   a definition's signature and documentation
  :reload     read the files again
  :help       this text
  :quit       leave, as Ctrl-D does"""
_DECLARATION = re.compile(r"(?:\s|--.*\n)*(?:def|fn|open)\b")
_BARE_DEFINITION = re.compile(r"\s*(?!let\b)\w+\s*(?:\(.*\))?\s*(?:≔|:=)")
_ASSIGNMENT = re.compile(r"([a-zA-Z]\w*)\s*=")
_ONLY_COMMENTS = re.compile(r"(?:\s|--.*\n)*")


class Repl:
    def __init__(self, target: str | None, path: Sequence[Folder], engine: Engine) -> None:
        self._target, self._path, self._engine = target, path, engine
        self._workspace = Workspace(path)
        self._entry = self._last_declaration = ""
        self._reload()

    def run(self) -> bool:
        """Gives whether the run succeeded. A mistake at a terminal has been seen, so only one in a script counts."""
        is_terminal, succeeded, is_over = sys.stdin.isatty(), True, False
        if is_terminal:
            self._complete_names()
            print("Hilbert. :help lists the commands, and Ctrl-D leaves.")
        while not is_over:
            try:
                try:
                    line = input(("... " if self._entry else ">>> ") if is_terminal else "")
                except EOFError:
                    line, is_over = "", True
                if line.strip() in (":quit", ":q") or line.strip() in {"quit", "exit"} - self._names():
                    break
                self._take(line)
            except HilbertError as mistake:
                print(f"error: {mistake}", file=sys.stderr)
                succeeded = is_terminal
            except KeyboardInterrupt:
                if not is_terminal:
                    raise
                print("\ninterrupted", file=sys.stderr)
                self._entry = ""
        return succeeded

    def _take(self, line: str) -> None:
        entry, self._entry = self._entry, ""
        last, self._last_declaration = self._last_declaration, ""
        if line.lstrip().startswith(":") and _ONLY_COMMENTS.fullmatch(entry):
            return self._command(*line.split(maxsplit=1))
        if _ONLY_COMMENTS.fullmatch(entry) and _BARE_DEFINITION.match(line):
            line = f"def {line}"
        elif last and re.match(r"\s\s+[-−+*·⋅/^∧∨]\s", line):
            # A pasted definition that was already whole at the end of its last line.
            entry = last
        entry += f"{line}\n"
        if _ONLY_COMMENTS.fullmatch(entry) or _is_unfinished(entry):
            if line.strip():
                self._entry = entry
            if line.strip() or _ONLY_COMMENTS.fullmatch(entry):
                return None
        if _DECLARATION.match(entry):
            self._add(entry, _FILE)
            self._last_declaration = entry
        elif (named := _ASSIGNMENT.match(entry)) and named[1] not in self._names():
            raise HilbertError(f"= compares; to define {named[1]}, write {named[1]} ≔ … or {named[1]} := …")
        else:
            print(literal(evaluate(entry, self._module, self._library, _FILE), indent=0))

    def _add(self, text: str, file: str) -> None:
        change = self._workspace.add(text, file)
        self._module, self._library = link(change.bundle), Library(change.bundle, True, self._engine)
        for name, reason in change.dropped.items():
            print(f"{name} no longer fits, so define it again: {reason}", file=sys.stderr)

    def _reload(self) -> None:
        if self._target is None:
            return self._add("", _FILE)
        source = bundle_of_target(self._target, self._path)[-1].source
        self._workspace.path = [Path(source.file).parent, *self._path]
        self._add(source.text, source.file)

    def _command(self, word: str, argument: str = "") -> None:
        if word == ":help":
            print(_HELP)
        elif word == ":reload":
            self._reload()
        elif word == ":doc":
            print(self._documentation(argument.strip()))
        else:
            raise HilbertError(f"there is no command {word}{suggestion(word, [':doc', ':reload', ':help', ':quit'])}")

    def _documentation(self, name: str) -> str:
        if not name:
            raise HilbertError("give a name, as in :doc sum")
        found, _ = self._module.resolve(name.split("."), (), Span(source_of(_FILE, name), 0))
        if not isinstance(found, Definition):
            return f"{name} is built into the language"
        declaration = found.declaration
        return f"{signature(declaration)}\n{declaration.doc}".strip()

    def _names(self) -> set[str]:
        return {*self._module.visible(), *BUILTINS}

    def _complete_names(self) -> None:
        def completion(start: str, position: int) -> str | None:
            names = sorted(name for name in self._names() if name.startswith(start))
            return names[position] if position < len(names) else None

        # Windows has no readline, and its console edits lines itself.
        with contextlib.suppress(ImportError):
            import readline

            readline.set_completer(completion)
            readline.set_completer_delims(readline.get_completer_delims() + "·−≔↦≤≥≠∧∨¬")
            readline.parse_and_bind("bind ^I rl_complete" if "libedit" in str(readline.__doc__) else "tab: complete")


def _is_unfinished(entry: str) -> bool:
    try:
        parse(source_of(_FILE, entry)) if _DECLARATION.match(entry) else declared(entry)
    except CompileError as mistake:
        return isinstance(mistake, UnfinishedError)
    return False
