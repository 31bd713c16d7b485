"""What the text of a cell means."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Sequence

import numpy as np

from hilbert.ir.primitives.table import Array

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null")
DECIMAL_COMMA = re.compile(r"[-+−]?[\d.]*\d,\d[\d,.]*([eE][-+]?\d+)?")
GROUPED_BY_POINTS = re.compile(r"-?(0|[1-9]\d{0,2}(\.\d{3})?)")
DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}:\d\d")
WITH_UNIT = re.compile(r"[-+−]?[$€£]?\s*\d[\d.,'’\s]*\D{0,12}")
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_WORDS = {**dict.fromkeys(MISSING, math.nan), "true": 1.0, "false": 0.0}
_USUAL_WORDS = {spelling: value for word, value in _WORDS.items() for spelling in (word, word.upper(), word.title())}


def guarded(text: str) -> str:
    return f"'{text}" if text.lstrip("' ").startswith(_FORMULA_STARTS) else text


def unguarded(cell: str) -> str:
    text = cell.strip()
    return text[1:] if text.startswith("'") and text.lstrip("'").startswith(_FORMULA_STARTS) else text


def is_number(text: str) -> bool:
    try:
        float(text.replace("−", "-"))
    except ValueError:
        return False
    # Python reads 1_000 as a number, but in a table 2020_1 is a code.
    return "_" not in text


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def number_in(cell: str) -> float | None:
    """Gives the number in a cell, or None for text. An integer keeps all its digits."""
    word = cell.strip().lower().replace("−", "-")
    if word in _WORDS or not is_number(word):
        return _WORDS.get(word)
    return int(word) if word.lstrip("+-").isdecimal() and len(word) < 300 else float(word)


def numbers_in(cells: Sequence[str]) -> Array | None:
    """Reads a batch of cells as `number_in` would, or gives None if one of them is text."""
    if "_" in "".join(cells):
        return None
    # The quickest reading comes first: plain numbers, and then numbers with the usual words for gaps and truth.
    for entries in (cells, map(_USUAL_WORDS.get, cells, cells)):
        with contextlib.suppress(ValueError):
            return np.fromiter(map(float, entries), float, len(cells))
    numbers = list(map(number_in, cells))
    return None if None in numbers else np.array(numbers, float)
