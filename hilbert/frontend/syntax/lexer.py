"""Splits a text into tokens."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from hilbert.errors import CompileError, Source, Span

# fmt: off
TWINS = {
    ":=": "≔", "|->": "↦", "*": "·", "⋅": "·", "-": "−", "<=": "≤", ">=": "≥", "!=": "≠", "~": "∼", "\\d": "∂",
    "and": "∧", "or": "∨", "not": "¬",
}
# fmt: on
KEYWORDS = ("def", "fn", "open", "if", "then", "else", "let", "in", "require", "and", "or", "not")
_KINDS = {word: word for word in (*KEYWORDS, *"≔↦·−≤≥≠∼∂∧∨¬=<>+/@^:?²³∞()[]{},.")} | TWINS
# A name may hold far more than letters, to take in the accents of every script. The parser refuses the rest.
_NO_LETTERS = r"\s\x00-\x2f:-@\[-^`{-\xa9\xab-\xb4\xb6-\xb9\u200b\u2070-\u207e\u2190-\u22ff\ufeff"
_TOKEN = re.compile(
    rf"""(?P<COMMENT>--.*)
    | (?P<NUMBER>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
    | (?P<NAME>[^{_NO_LETTERS}]+)
    | (?P<STRING>"(?:[^"\\\n]|\\.)*")
    | (?P<STRAY>[:<>!]=|\|->|\\d|[^\s\u200b\ufeff])""",
    re.VERBOSE,
)
_ENDS_OF_VALUES = ("NAME", "NUMBER", "∞", "²", "³", ")", "]", "}")
# After a value these look like a subtraction, as in x--y and x --1, so they are not taken for comments.
_TWO_SIGNS = re.compile(r"--(?=[\w(\[.∞])|[ \t]+--(?=[\d(\[∞]|\.\d)")
_BEFORE_A_TEXT = re.compile(r'\s*"')


class Token(NamedTuple):
    # This is a keyword, a Unicode symbol, "END", or the name of one of the groups of `_TOKEN`.
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokens(source: Source, start: int = 0, stop: int | None = None) -> Iterator[Token]:
    """Yields the tokens and the comments. `for`, `with` and `warn` are keywords only where no name could stand."""
    text, last = source.text, Token("", "", 0)
    for found in _TOKEN.finditer(text, start, len(text) if stop is None else stop):
        word = found[0]
        kind = _KINDS.get(word) or str(found.lastgroup)
        if (word in ("for", "with") and last.kind in _ENDS_OF_VALUES) or (
            word == "warn" and _BEFORE_A_TEXT.match(text, found.end())
        ):
            kind = word
        elif kind == "COMMENT" and last.kind in _ENDS_OF_VALUES and _TWO_SIGNS.match(text, last.end):
            fix = "to subtract a negative, write x - -1; for a comment, put a space after the --"
            raise CompileError(f"this -- would start a comment; {fix}", Span(source, found.start()))
        yield (token := Token(kind, word, found.start()))
        last = last if kind == "COMMENT" else token
