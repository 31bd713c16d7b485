"""Gets a tree out of half-written text, by handing the parser what is missing and passing over what is stray."""

from __future__ import annotations

import contextlib
from typing import NoReturn

from hilbert.errors import CompileError, Source
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.lexer import Token, tokens
from hilbert.frontend.syntax.parser import Parser
from hilbert.tools.recovery import merged, recover

_CLOSERS = (")", "]", "}", "then", "in", "else")
_STARTS_OF_VALUES = ("NAME", "NUMBER", "{", "if", "let", "require", "¬")
_SPELLINGS = {"NAME": "unwritten", "STRING": '""'}
_MOST_REPAIRS = 100


def mended(source: Source) -> tree.File:
    recovered = recover(source)
    parts = [recovered.file]
    for start, stop in recovered.broken:
        with contextlib.suppress(CompileError):
            parts.append(_mended(source, list(tokens(source, start, stop))))
    return merged(parts)


class _Trial(Parser):
    def fail(self) -> NoReturn:
        raise _Stuck


class _Stuck(Exception):
    """The parser cannot take the next token."""


def _mended(source: Source, words: list[Token]) -> tree.File:
    for _ in range(_MOST_REPAIRS):
        with contextlib.suppress(_Stuck):
            return (parser := _Trial(source, words)).file()
        words, at, (kind, _text, start) = parser.tokens[:-1], parser.position, parser.tokens[parser.position]
        fillers = [each for each in _fillers(kind, set(parser.tried), source.text, start) if each in parser.tried]
        if fillers:
            words.insert(at, Token(fillers[0], _SPELLINGS.get(fillers[0], ""), start))
        else:
            del words[at : at + 1]
    return tree.File((), ())


def _fillers(unexpected: str, accepted: set[str], text: str, at: int) -> list[str]:
    """Lists what may be missing before an unexpected token, the likeliest first."""
    heads = [] if "+" in accepted else ["≔", "↦"]
    if unexpected in _STARTS_OF_VALUES:
        starts_line = not text[text.rfind("\n", 0, at) + 1 : at].strip()
        return [*heads, *[","] * starts_line, "·", "("]
    if unexpected in (*_CLOSERS, ",", "END") and "END" not in accepted:
        return [*_CLOSERS, *heads, "NAME", "STRING", "∂", "[", "/"]
    return ["NAME"] * ("NUMBER" in accepted or accepted == {"NAME"})
