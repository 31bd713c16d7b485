"""Writes files so that a failure leaves what was there."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import IO

from hilbert.errors import HilbertError


def check_destination(option: str, file: Path, suffixes: Collection[str], inputs: Iterable[Path]) -> None:
    """Asked before the work starts, so that no result is computed and then has nowhere to go."""
    if file.suffix.lower() not in suffixes:
        raise HilbertError(f"{option} writes {', '.join(suffixes)}, but is given {file}")
    folder = file.resolve().parent
    if not folder.is_dir():
        raise HilbertError(f"cannot write {file}: there is no folder {file.parent}")
    if file.exists() and not file.is_file():
        raise HilbertError(f"cannot write {file}: it is not an ordinary file")
    if not os.access(folder, os.W_OK) or (file.exists() and not os.access(file, os.W_OK)):
        raise HilbertError(f"cannot write {file}: permission denied")
    if file.exists() and any(each.exists() and file.samefile(each) for each in inputs):
        raise HilbertError(f"{file} is an input of this run, so {option} will not replace it; choose another name")


@contextlib.contextmanager
def replacing(file: Path) -> Iterator[IO[bytes]]:
    target = file.resolve()
    draft = target.with_name(f".hilbert-{os.urandom(16).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as problem:
        raise HilbertError(f"cannot write {file}: {problem.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)
