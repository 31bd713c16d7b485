"""Lists source files, and reads and compares them byte for byte, for the formatter."""

from __future__ import annotations

import difflib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from hilbert import limits
from hilbert.errors import HilbertError

# UTF-8 spends up to four bytes on a character, so this many are sure to be refused as too long.
_MOST_BYTES = 4 * (limits.SOURCE_CHARACTERS + 1)


def files_under(top: str) -> Iterator[str]:
    for folder, inner, files in os.walk(top):
        # Hidden folders and virtual environments hold other people's files.
        inner[:] = sorted(each for each in inner if each[0] != "." and not Path(folder, each, "pyvenv.cfg").exists())
        yield from (str(Path(folder, file)) for file in sorted(files) if file.endswith(".hb") and file[0] != ".")


def read_exactly(name: str) -> str:
    """Reads a file with its own line endings and byte-order mark. The name - means standard input."""
    try:
        if name == "-":
            return sys.stdin.buffer.read(_MOST_BYTES).decode()
        with open(name, "rb") as stream:
            return stream.read(_MOST_BYTES).decode()
    except UnicodeDecodeError:
        raise HilbertError(f"{name} is not UTF-8 text; save it with that encoding") from None
    except OSError as problem:
        raise HilbertError(f"cannot read {name}: {problem.strerror}") from None


def difference(name: str, old: str, new: str) -> str:
    return "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), name, name, lineterm=""))
