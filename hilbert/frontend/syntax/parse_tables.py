"""Stores and loads the parser's tables, which take lark longer to build than a small call takes to run.

`make docs` stores them, by running this file. No public call of lark's loads tables together with a transformer, so
pyproject.toml bounds its version.
"""

from __future__ import annotations

import json
import zlib
from pathlib import Path
from typing import Any

import lark

GRAMMAR = Path(__file__).with_name("grammar.lark")
STORED = Path(__file__).with_name("parse_tables.json")


def parser(**options: Any) -> lark.Lark:
    stored = json.loads(STORED.read_bytes(), object_hook=_with_numbers_as_keys)
    if stored["grammar"] != checksum():
        return _built(**options)
    loaded: lark.Lark = lark.Lark._load_from_dict(stored["data"], stored["memo"], **options)  # type: ignore[no-untyped-call]
    return loaded


def checksum() -> int:
    return zlib.crc32(GRAMMAR.read_text(encoding="utf-8").encode())


def _built(**options: Any) -> lark.Lark:
    return lark.Lark(GRAMMAR.read_text(encoding="utf-8"), parser="lalr", lexer="basic", **options)


def _with_numbers_as_keys(mapping: dict[str, Any]) -> dict[Any, Any]:
    return {int(key) if key.isdigit() else key: value for key, value in mapping.items()}


def store() -> None:
    """Writes the tables unless they are current, since every process numbers their states differently."""
    stamp = {"grammar": checksum()}
    if not STORED.exists() or not stamp.items() <= json.loads(STORED.read_bytes()).items():
        data, memo = _built().memo_serialize([lark.lexer.TerminalDef, lark.grammar.Rule])
        STORED.write_text(json.dumps({**stamp, "data": data, "memo": memo}, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    store()
