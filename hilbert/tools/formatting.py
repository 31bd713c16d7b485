"""Rewrites a text with symbols for their ASCII spellings, and verifies that it is still the same program."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hilbert.errors import CompileError, Source, Span
from hilbert.frontend.modules.finding import Folder
from hilbert.frontend.modules.scope import Module
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import SYMBOLS, parse, source_of, tokens
from hilbert.tools.checking import opened_modules
from hilbert.tools.layout import Word, laid_out
from hilbert.tools.trees import local_names

TWINS = {**SYMBOLS, ":=": "≔", "|->": "↦", "\\d": "∂"}
_CONSTANTS = {"pi": "π", "inf": "∞"}
_POWERS = {"2": "²", "3": "³"}
# After `x^2`, these would take the 2 alone, but after `x²` the whole power.
_TIGHTER_THAN_A_POWER = ("^", "(", "[", ".", "²", "³")


def formatted(text: str, file: str = "<text>", path: Sequence[Folder] = ()) -> str:
    """Formats a text, and keeps its byte-order mark and line endings. The path leads to the modules that it opens."""
    source = source_of(file, text)
    before = parse(source)
    constants = _constants(before, path)
    lines = laid_out(_with_powers(list(_words(source, constants))))
    _verify(source, constants, Source(file, "\n".join(lines)))
    ending = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
    return "\ufeff" * text.startswith("\ufeff") + "".join(line + ending for line in lines)


def _constants(file: tree.File, path: Sequence[Folder]) -> dict[int, str]:
    """Maps the offset of each `pi` and `inf` that is sure to be the constant to its symbol."""
    found = {}
    for declaration in file.declarations:
        parts, hidden = list(tree.expressions(declaration)), local_names(declaration)
        # In `pi.x` it is a module, in `{ pi }` it names a field too, and after `/ ∂` only a name can stand.
        kept = {each.target.span.offset for each in parts if isinstance(each, tree.FieldAccess)}
        kept |= {field.span.offset for each in parts if isinstance(each, tree.RecordLiteral) for field in each.fields}
        kept |= {each.by.span.offset for each in parts if isinstance(each, tree.Derivative)}
        for span, name in (each for each in parts if isinstance(each, tree.Name) and each.name in _CONSTANTS):
            if span.offset not in kept and hidden.isdisjoint([name, _CONSTANTS[name]]):
                found[span.offset] = name
    unopened: list[CompileError] = []
    opened = opened_modules(file.openings, path, unopened, []) if found else ()
    defined = {*Module("", opened).visible(), *(declaration.name for declaration in file.declarations)}
    free = [] if unopened else [name for name, symbol in _CONSTANTS.items() if defined.isdisjoint([name, symbol])]
    return {offset: _CONSTANTS[name] for offset, name in found.items() if name in free}


def _words(source: Source, constants: Mapping[int, str]) -> Iterator[Word]:
    breaks, column, gap, previous, brackets = 0, 0, 0, "", [""]
    for token in tokens(source):
        if token.type == "SPACE":
            breaks, last = token.count("\n"), token.value.rpartition("\n")[2]
            gap = len(last.expandtabs(4))
            column = gap if breaks else column + gap
            continue
        text = str(token.value).rstrip()
        # After a comma, a star is no product: it is that of the shape [N, *].
        is_ragged = token.type == "TIMES" and previous == "COMMA"
        spelling = tree.RAGGED if is_ragged else constants.get(token.start_pos or 0) or TWINS.get(text, text)
        if token.type in ("LPAR", "BRACKET", "BRACE"):
            brackets.append(token.type)
        elif token.type in ("RPAR", "RSQB", "RBRACE"):
            brackets.pop()
        is_kind = (token.type, previous, brackets[-1]) == ("NAME", "COLON", "LPAR")
        is_slice = (token.type, brackets[-1]) == ("COLON", "BRACKET")
        yield Word(spelling, breaks, column, gap, is_kind or token.type in ("_FOR", "_WITH"), is_slice)
        previous = previous if token.type == "COMMENT" else token.type
        breaks, column, gap = 0, column + len(token), 0


def _with_powers(words: Sequence[Word]) -> list[Word]:
    code = [k for k, word in enumerate(words) if not word.is_comment]
    texts = ["", *(words[k].text for k in code), "", ""]
    changed: dict[int, Word | None] = dict(enumerate(words))
    for k, base, operator, exponent, after in zip(code, texts, texts[1:], texts[2:], texts[3:], strict=False):
        is_power = operator == "^" and exponent in _POWERS and after not in _TIGHTER_THAN_A_POWER
        if is_power and base not in _POWERS.values() and words[k + 1][:2] == (exponent, 0) and not words[k].breaks:
            changed[k], changed[k + 1] = words[k]._replace(text=_POWERS[exponent]), None
    return [word for word in changed.values() if word is not None]


def _verify(before: Source, constants: Mapping[int, str], after: Source) -> None:
    try:
        pairs = itertools.zip_longest(_essence(before, constants), _essence(after, {}))
        is_same = all(old == new for old, new in pairs)
    except CompileError:
        is_same = False
    if not is_same:
        raise CompileError(f"{before.file} is left as it is: a fault in the formatter would have changed its meaning")


def _essence(source: Source, constants: Mapping[int, str]) -> Iterator[object]:
    """Yields what formatting must preserve: the comments, and the tree without its positions."""
    yield from (token.rstrip() for token in tokens(source) if token.type == "COMMENT")
    pending: list[Any] = [parse(source)]
    while pending:
        part = pending.pop()
        if isinstance(part, tree.Name) and (symbol := constants.get(part.span.offset)):
            part = tree.Number(part.span, math.inf) if symbol == "∞" else tree.Name(part.span, symbol)
        if not isinstance(part, tuple):
            yield part
        elif not isinstance(part, Span):
            yield type(part), len(part)
            pending += part
