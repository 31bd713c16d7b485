"""Spaces and indents words, keeping the author's line breaks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_STEP = 2
_DECLARES = ("def", "fn", "open")
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
_KEYWORDS = ("let", "in", "if", "then", "else", "require")
_OPERATORS = tuple("≔↦∨∧¬=≠<≤>≥∼+−·/@^∂")
_WANTS_A_VALUE = frozenset(("", ",", ":", *_OPENERS, *_KEYWORDS, *_OPERATORS))
# A line may be aligned with a keyword, or with what follows one of these.
_GUIDES = frozenset((*_OPENERS, *_KEYWORDS, "≔", "↦"))
# No usual indent is this deep, so a line that starts under a word this far in was aligned with it on purpose.
_FAR = 8


class Word(NamedTuple):
    text: str
    # These record how it was written: the line breaks before it, its column, and the spaces before it.
    breaks: int
    column: int
    gap: int
    # These mark what the text alone does not tell: a `for`, `with` or kind used as a keyword, and a slice's colon.
    is_keyword: bool = False
    is_slice: bool = False

    @property
    def is_comment(self) -> bool:
        return self.text.startswith("--")


class _Level(NamedTuple):
    """Describes a line that later ones may be indented from. `guides` maps old alignment columns to new ones."""

    old: int
    new: int
    guides: dict[int, int]
    # This many brackets are open where the line starts.
    depth: int


def laid_out(words: Sequence[Word]) -> list[str]:
    lines = _lines(words)
    # Moving a line can change which line the next one hangs from.
    while (moved := list(_placed(lines))) != lines:
        lines = moved
    texts, indent = [], 0
    for first, *rest in reversed(lines):
        # A comment stands as far in as the code that it introduces.
        indent = indent if first.is_comment else first.column
        texts.append(" " * indent + first.text + "".join(" " * word.gap + word.text for word in rest))
        texts += [""] * (first.breaks > 1)
    return texts[::-1]


def _lines(words: Sequence[Word]) -> list[list[Word]]:
    lines: list[list[Word]] = []
    previous, is_tight = "", False
    for word in words:
        if not lines or word.breaks or word.text in _DECLARES:
            lines.append([word._replace(gap=0, breaks=word.breaks if lines else 0)])
        else:
            is_spaced = not is_tight and _is_spaced(previous, word.text)
            gap = max(word.gap, 1) if word.is_comment else is_spaced
            lines[-1].append(word._replace(gap=int(gap)))
        if not word.is_comment:
            is_tight = word.text == "¬" or word.is_slice or (word.text == "−" and previous in _WANTS_A_VALUE)
            previous = "in" if word.is_keyword else word.text
    return lines


def _is_spaced(left: str, right: str) -> bool:
    if right == ".":
        # A point would join a number.
        return left.lstrip(".")[:1] in tuple("0123456789")
    if left in ("(", "[", ".", "^") or right in (")", "]", ",", "^", "²", "³", "?") or (left, right) == ("{", "}"):
        return False
    if right in ("(", "["):
        return left in _WANTS_A_VALUE
    return right != ":" or left == ","


def _placed(lines: Sequence[list[Word]]) -> Iterator[list[Word]]:
    levels: list[_Level] = []
    # Each open bracket has its old and new columns, and the indent of its line.
    brackets: list[tuple[int, int, int]] = []
    for line in lines:
        first = line[0]
        if first.is_comment:
            yield line
            continue
        if first.text in _DECLARES:
            levels, indent = [], 0
        elif first.text in _CLOSERS:
            old, new, outer = brackets[-1]
            indent = new if first.column == old else outer
        else:
            indent = _indent(first.column, len(brackets), levels)
        guides: dict[int, int] = {}
        if first.text not in _CLOSERS:
            levels.append(_Level(first.column, indent, guides, len(brackets)))
        moved, column, previous = [], indent, ""
        for word in line:
            column += word.gap
            moved.append(word._replace(column=column))
            if word.text in _KEYWORDS or word.is_keyword or previous in _GUIDES or word.column - first.column > _FAR:
                guides[word.column] = column
            if word.text in _OPENERS:
                brackets.append((word.column, column, indent))
            elif word.text in _CLOSERS:
                # Nothing later belongs under the first word inside a bracket that has closed.
                guides.pop(brackets.pop()[0] + 1, None)
            column, previous = column + len(word.text), word.text
        yield moved


def _indent(column: int, depth: int, levels: list[_Level]) -> int:
    """Gives a line's indent: level with an earlier line or a guide if it was written so, or else one step in."""
    while len(levels) > 1 and levels[-1].old >= column:
        if (level := levels.pop()).old == column:
            return level.new
    aligned = (level.guides[column] for level in reversed(levels) if column in level.guides)
    parent = next(level for level in reversed(levels) if level.depth <= depth)
    return max(_STEP, next(aligned, parent.new + _STEP))
