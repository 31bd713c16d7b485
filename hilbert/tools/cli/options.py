"""Lists the commands with their arguments and options, and parses a command line by them."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_PURPOSE = "A small tensor language: write a model as it stands on paper, and run it."
_OF_A_CALL = "target function arguments --by --separator --drop-missing --categories --dates --path --engine --optimize"
# Each command has its arguments, and a line of help. A `?` marks one that may be left out, and a `+` at least one.
_COMMANDS = {
    "run": (
        f"{_OF_A_CALL.replace('function', 'function?')} --json --out --plot --field",
        "Call a definition on data, and print, save or draw the result.",
    ),
    "explain": (_OF_A_CALL, "Say how a call would run: its loops, contractions, rewrites, memory and code."),
    "check": ("targets --path", "Report every mistake that shows without data: syntax, names, fields and shapes."),
    "fmt": ("files --check --diff --path", "Turn plain twins into symbols, and tidy the layout."),
    "test": ("targets --path --engine", "Run the examples in doc comments: `-- >>> expression`, then `-- expected`."),
    "doc": ("targets+ --path --title", "Print a Markdown reference of each public definition."),
    "repl": ("target? --path --engine", "Try expressions and definitions at a prompt."),
    "lsp": ("--path --stdio", "Serve an editor, by the Language Server Protocol on standard input and output."),
}
_FLAG: dict[str, Any] = {"action": "store_true"}
_NAMES = {"action": "extend", "type": lambda text: map(str.strip, text.split(",")), "default": [], "metavar": "A,B"}
_VALUES = "JSON, file.csv:column, file.csv:a,b,c, a .json, .npy or .npz file with any :field, or a definition's name"
_ARGUMENTS: dict[str, tuple[str, dict[str, Any]]] = {
    "target": ("a .hb file, or a module such as Prelude.Survival", {}),
    "function": ("the definition to call; with none, `run` lists the entry points", {}),
    "arguments": (_VALUES, {"nargs": "*", "default": [], "metavar": "name=value"}),
    "targets": ("files, folders or module names", {"nargs": "*"}),
    "files": ("files or folders, or - for standard input", {"nargs": "*"}),
    "--by": ("the column that splits a table into sequences", {"metavar": "COLUMN"}),
    "--separator": ("what separates cells, if not as found", {"metavar": "CHARACTER"}),
    "--drop-missing": ("leave out rows with a gap in a column that is used", _FLAG),
    "--categories": ("columns whose cells are levels, just as written", _NAMES),
    "--dates": ("the column that dates the rows", {"metavar": "COLUMN"}),
    "--path": ("look for modules here too", {"action": "append", "type": Path, "default": [], "metavar": "FOLDER"}),
    "--engine": ("what runs the code", {"choices": ("auto", "numpy", "native"), "default": "auto"}),
    "--optimize": ("whether formulas are rewritten", {"action": argparse.BooleanOptionalAction, "default": True}),
    "--json": ("print strict JSON", _FLAG),
    "--out": ("save to a .csv, .json, .npz or .npy file", {"type": Path, "metavar": "FILE"}),
    "--plot": ("draw to a .png, .svg or .pdf file", {"type": Path, "metavar": "FILE"}),
    "--field": ("keep only these fields", _NAMES),
    "--check": ("write nothing, and fail if a file would change", _FLAG),
    "--diff": ("as --check, and print the changes", _FLAG),
    "--title": ("the heading of the page", {"default": "Reference"}),
    # Some editors pass this.
    "--stdio": (argparse.SUPPRESS, _FLAG),
}


def parse(words: Sequence[str]) -> tuple[str, argparse.Namespace]:
    """Gives the command and its options. For help or a misuse, argparse prints its answer and exits."""
    if list(words) == ["--version"]:
        from importlib import metadata

        print(f"hilbert {metadata.version('hilbert')}")
        raise SystemExit(0)
    top = argparse.ArgumentParser("hilbert", description=_PURPOSE, epilog="--version prints the version.")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {
        name: commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        for name, (_, purpose) in _COMMANDS.items()
    }
    # The rest is parsed apart, since only then may options stand among the arguments.
    command = top.parse_args(words[:1] or ["--help"]).command
    for word in _COMMANDS[command][0].split():
        text, settings = _ARGUMENTS[name := word.rstrip("?+")]
        settings = settings if word == name else {**settings, "nargs": word[-1]}
        parsers[command].add_argument(name, help=text, **settings)
    return command, parsers[command].parse_intermixed_args(words[1:])
