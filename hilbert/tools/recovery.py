"""Parses what can be parsed of a text with syntax errors, one declaration at a time."""

from __future__ import annotations

import functools
import itertools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from hilbert.errors import CompileError, Source
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import parse

_NAME = r"[^\W\d][^\s(\[:=≔↦|]*"
# Comments and strings are matched so as to be passed over, those of other languages too. A keyword that is misused as
# a name starts nothing.
_START = re.compile(
    rf"""(?:--|\#|//).* | "(?:[^"\\\n]|\\.)*"?
    | (?<![\w.])(?P<keyword>def|fn)(?=\s+{_NAME}\s*[(:=≔↦|])(?!\s+(?:and|or|in|then|else)\b)
    | ^[^\S\n]*(?P<first>def|fn|open)(?=[^\S\n]+[^\W\d])(?!\s+(?:and|or|in|then|else)\b)""",
    re.VERBOSE | re.MULTILINE,
)
# This matches what looks like the head of a definition, even with its keyword misspelt or missing.
_HEAD = re.compile(
    rf"""(?:\b(?:def|fn) | ^[^\S\n]*(?!(?:if|then|else|let|in|require|and|or|not)\b)\w+)[^\S\n]+({_NAME})
    | ^[^\S\n]*({_NAME})(?:\([^"\n]*\))?\s*[:=≔↦|]""",
    re.VERBOSE | re.MULTILINE,
)
_OPENING = re.compile(r"^[^\S\n]*(?:(?i:open|import|from)\b|\w+[^\S\n]+\w+(?:\.\w+)*[^\S\n]*$)", re.MULTILINE)


class Recovered(NamedTuple):
    file: tree.File
    mistakes: list[CompileError]
    # These are the names that the broken parts may have been meant to define, and whether they may open a module.
    lost_names: set[str]
    lost_opening: bool
    # These are the start and stop of each broken part.
    broken: list[tuple[int, int]]


@functools.lru_cache(maxsize=4)
def recover(source: Source) -> Recovered:
    text = source.text
    if isinstance(whole := _attempt(source, 0, len(text)), tree.File):
        return Recovered(whole, [], set(), False, [])
    starts = [found.start(found.lastgroup) for found in _START.finditer(text) if found.lastgroup]
    kept, broken, mistakes = [], [], []
    for start, stop in itertools.pairwise([0, *starts, len(text)]):
        if isinstance(part := _attempt(source, start, stop), tree.File):
            kept.append(part)
            continue
        # With the next keyword in view, the message says that it was found, and not the end of the text.
        longer = _attempt(source, start, stop + len("".join(text[stop : stop + 4].split()[:1])))
        mistakes.append(longer if isinstance(longer, CompileError) else part)
        broken.append((start, stop))
    lost = "\n".join(re.sub("--.*", "", text[start:stop]) for start, stop in broken)
    names = {unicodedata.normalize("NFKC", first or second) for first, second in _HEAD.findall(lost)}
    return Recovered(merged(kept), mistakes, names, bool(_OPENING.search(lost)), broken)


def merged(parts: Sequence[tree.File]) -> tree.File:
    declarations = sorted((each for part in parts for each in part.declarations), key=lambda each: each.span.offset)
    return tree.File(tuple(each for part in parts for each in part.openings), tuple(declarations))


def _attempt(source: Source, start: int, stop: int) -> tree.File | CompileError:
    try:
        # Parts, and the drafts of a file that is being edited, would crowd the modules out of the parser's cache.
        return parse.__wrapped__(source, start, stop)
    except CompileError as mistake:
        return mistake
