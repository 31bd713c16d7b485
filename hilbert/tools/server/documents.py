"""Holds a text as the editor has it, and converts between its offsets and the protocol's positions."""

from __future__ import annotations

import bisect
import re
from collections.abc import Sequence
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from hilbert.errors import Source
from hilbert.frontend.modules.finding import Folder
from hilbert.frontend.syntax.parser import source_of


class Document:
    def __init__(self, uri: str, file: str, text: str, codec: PositionCodec, folders: Sequence[Folder] = ()) -> None:
        self.uri, self.file, self.written, self.codec, self._folders = uri, file, text, codec, folders
        self.path = [Path(file).parent, *folders]
        self.text = re.sub(r"\r\n?", "\n", text)
        # The compiler drops a byte-order mark. With a space in its place, the compiler's offsets are those of `text`.
        self.plain = re.sub("^\ufeff", " ", self.text)
        # The compiler also ends a line at a form feed and the like, but the protocol does not.
        self._starts = [0, *(found.end() for found in re.finditer("\n", self.text))]

    @property
    def source(self) -> Source:
        return source_of(self.file, self.plain)

    def other(self, file: str, text: str) -> Document:
        return Document(uri_of(file), file, text, self.codec, self._folders)

    def offset(self, position: types.Position) -> int:
        if position.line >= len(self._starts):
            return len(self.text)
        start = self._starts[position.line]
        line = self.text[start : start + position.character].partition("\n")[0]
        units = self.codec.client_num_units
        return start + bisect.bisect_left(range(len(line)), position.character, key=lambda k: units(line[:k]))

    def position(self, offset: int) -> types.Position:
        line = bisect.bisect(self._starts, offset) - 1
        return types.Position(line, self.codec.client_num_units(self.text[self._starts[line] : offset]))

    def range(self, start: int, end: int) -> types.Range:
        return types.Range(self.position(start), self.position(max(start, end)))


def uri_of(file: str) -> str:
    return Path(file).absolute().as_uri()
