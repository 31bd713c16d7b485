"""Parses a record's notes: the entries that start with _, and tell the interface how to hand the record over."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from hilbert.errors import CompileError, Span, suggestion
from hilbert.frontend.syntax import tree

_NOTES = ("_summary", "_counts", "_flags", "_names", "_coordinates", "_ahead", "_draws")


def record_literal(span: Span, entries: Sequence[tree.Binding], base: tree.Expression | None) -> tree.RecordLiteral:
    notes: dict[str, str] = {}
    for entry in entries:
        if entry.name in notes:
            raise CompileError(f"this record has two {entry.name} notes", entry.span)
        if entry.name.startswith("_"):
            notes[entry.name] = _text(entry)
    fields = tuple(entry for entry in entries if entry.name not in notes)
    return tree.RecordLiteral(span, fields, base, tuple(notes.items()))


def _text(note: tree.Binding) -> str:
    if note.name not in _NOTES:
        raise CompileError(
            f"a field cannot start with _, as {note.name} does{suggestion(note.name, _NOTES)}", note.span
        )
    parts = note.value.rows if isinstance(note.value, tree.TensorLiteral) else (note.value,)
    texts = [part.value for part in parts if isinstance(part, tree.Text)]
    if len(texts) < len(parts):
        raise CompileError(f'the note {note.name} is a string of field names, such as "a, b"', note.span)
    text = unicodedata.normalize("NFKC", " ".join(texts))
    separators = "[,;/]" if note.name == "_summary" else ","
    for name in filter(None, map(str.strip, re.split(separators, text))):
        if not all(map(str.isidentifier, name.split("."))):
            raise CompileError(f"`{name}` in {note.name} is no name of a field; put commas between names", note.span)
    return text
