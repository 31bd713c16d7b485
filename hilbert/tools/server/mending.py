"""Gets a tree out of half-written text, by handing the parser what is missing and passing over what is stray."""

from __future__ import annotations

import contextlib

import lark

from hilbert import limits
from hilbert.errors import CompileError, Source
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import parse
from hilbert.tools.recovery import merged, recover

_CLOSERS = ("RPAR", "RSQB", "RBRACE", "THEN", "IN", "ELSE")
_STARTS_OF_VALUES = ("NAME", "NUMBER", "BRACE", "IF", "LET", "REQUIRE", "NOT")
_SPELLINGS = {"NAME": "unwritten", "TIMES": "·", "STRING": '""'}


def mended(source: Source) -> tree.File:
    recovered = recover(source)
    parts = [recovered.file]
    for start, stop in recovered.broken:
        with contextlib.suppress(CompileError):
            parts.append(parse.__wrapped__(source, start, stop, lambda slip: _mend(slip, source.text)))
    return merged(parts)


def _mend(slip: lark.UnexpectedInput, text: str) -> bool:
    if not isinstance(slip, lark.UnexpectedToken):
        return True
    parser, token = slip.interactive_parser, slip.token
    at = (token.end_pos if token.type == "$END" else token.start_pos) or 0
    for _ in range(limits.EXPRESSION_NESTING):
        accepted = parser.accepts()  # type: ignore[no-untyped-call]
        if token.type in accepted:
            if token.type != "$END":
                parser.feed_token(token)
            break
        filler = next((each for each in _fillers(token.type, accepted, text, at) if each in accepted), None)
        if filler is None:
            break
        parser.feed_token(lark.Token(filler, _SPELLINGS.get(filler, ""), at))
    return True


def _fillers(unexpected: str, accepted: set[str], text: str, at: int) -> list[str]:
    """Lists what may be missing before an unexpected token, the likeliest first."""
    heads = [] if "PLUS" in accepted else ["_DEFINE", "_MAPS"]
    if unexpected in _STARTS_OF_VALUES:
        starts_line = not text[text.rfind("\n", 0, at) + 1 : at].strip()
        return [*heads, *["COMMA"] * starts_line, "TIMES", "LPAR"]
    if unexpected in (*_CLOSERS, "COMMA", "$END") and "$END" not in accepted:
        return [*_CLOSERS, *heads, "NAME", "STRING", "PARTIAL", "BRACKET", "DIVIDE"]
    return ["NAME"] * ("NUMBER" in accepted or accepted == {"NAME"})
