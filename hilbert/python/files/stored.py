"""Reads JSON and NumPy's files: a tensor, a dict for a plain record, or a result where the file has names."""

from __future__ import annotations

import json
import math
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from hilbert import limits
from hilbert.errors import HilbertError
from hilbert.python.arguments import named_field
from hilbert.python.files.contents import ABOUT, LABELS, contents_of, dotted, nested, result_of
from hilbert.python.files.writing import LONE, NOT_FINITE


def parse_json(text: str | bytes, source: str) -> Any:
    try:
        document = json.loads(text, object_pairs_hook=lambda pairs: _distinct(pairs, source))
        about = {key: document.pop(key) for key in ABOUT if isinstance(document, dict) and key in document}
        labels = about.get(LABELS)
        document = _decoded(document, "", labels.get("fields") or () if isinstance(labels, dict) else (), 0)
    except json.JSONDecodeError as slip:
        raise HilbertError(f"{source} is not JSON: {slip.msg} at line {slip.lineno}, column {slip.colno}") from None
    except UnicodeDecodeError:
        raise HilbertError(f"{source} is not UTF-8 text; save it with that encoding") from None
    except (RecursionError, ValueError):
        raise HilbertError(f"{source} is nested too deeply, or has a number of thousands of digits") from None
    return result_of(contents_of(dotted(document), about, source)) if about else document


def read_json(file: Path) -> Any:
    return parse_json(file.read_bytes(), str(file))


def read_numpy(file: Path) -> Any:
    try:
        with file.open("rb") as stream:
            loaded = np.load(stream, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return loaded
            arrays = dict(loaded)
        about = {key: json.loads(str(arrays.pop(key))) for key in ABOUT if key in arrays}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise HilbertError(f"{file} is damaged, or holds Python objects where arrays of numbers are needed") from None
    if not about:
        return arrays[LONE] if list(arrays) == [LONE] else nested(arrays.items())
    contents = contents_of(arrays.items(), about, str(file))
    return named_field(*contents.fields[0][1:]) if list(arrays) == [LONE] else result_of(contents)


READERS = {".json": read_json, ".npy": read_numpy, ".npz": read_numpy}


def _distinct(pairs: list[tuple[str, Any]], source: str) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise HilbertError(f"{source} has the key {key!r} twice")
        entries[key] = value
    return entries


def _decoded(value: Any, path: str, labelled: Collection[str], depth: int) -> Any:
    if depth > limits.RECORD_NESTING + limits.RANK:
        raise RecursionError
    if path[1:] in labelled:
        return value
    if isinstance(value, dict):
        return {key: _decoded(inner, f"{path}.{key}", labelled, depth + 1) for key, inner in value.items()}
    if isinstance(value, list):
        return [each if type(each) is float else _decoded(each, path, (), depth + 1) for each in value]
    # Text is refused only if it is used, so a file may hold notes beside the field that is wanted.
    return math.nan if value is None else NOT_FINITE.get(value, value)
