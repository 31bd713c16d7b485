"""Finds the examples in a module's comments, and runs them.

-- >>> rows([[1, 2],
-- ...       [3, 4]])
-- 2
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from hilbert.errors import HilbertError, Source
from hilbert.frontend.modules.finding import Bundle
from hilbert.frontend.modules.linking import define, link
from hilbert.frontend.modules.scope import Module
from hilbert.frontend.syntax.parser import parse
from hilbert.python.library import Library
from hilbert.runtime.tiers import Engine
from hilbert.tools.evaluating import evaluate, fields_of, literal

TOLERANCE = 1e-6
_REFUSAL = "error:"
_PROMPT = re.compile(r"\s*--\s*>>>")
_MORE = re.compile(r"\s*--\s*\.\.\.")
_ANSWER = re.compile(r"\s*--(?!\s*(?:>>>|$))")


class Example(NamedTuple):
    """Holds one example. Its texts keep their columns, with spaces where the comment marks were."""

    line: int
    expression: str
    expected: str

    @property
    def last_line(self) -> int:
        return self.line + self.expression.count("\n") + len(self.expected.splitlines())


class Outcome(NamedTuple):
    file: str
    example: Example
    # This is empty if the example holds.
    problem: str

    def __str__(self) -> str:
        heading = f"{self.file}:{self.example.line}: >>> {' '.join(self.example.expression.split())}"
        return "\n  ".join([heading, *self.problem.splitlines()])


def examples_in(text: str) -> Iterator[Example]:
    lines = [*text.split("\n"), ""]
    for start, line in enumerate(lines):
        if not _PROMPT.match(line):
            continue
        expression, expected, at = [_unmarked(_PROMPT, line)], list[str](), start + 1
        while _MORE.match(lines[at]):
            expression.append(_unmarked(_MORE, lines[at]))
            at += 1
        while _ANSWER.match(lines[at]) and (not expected or _is_unclosed("".join(expected))):
            expected.append(_unmarked(_ANSWER, lines[at]))
            at += 1
        yield Example(start + 1, "\n".join(expression), "\n".join(expected))


def examples_of(doc: str) -> Iterator[Example]:
    """Yields the examples in a declaration's documentation, which has lost its comment marks."""
    return examples_in("\n".join(f"-- {line}" for line in doc.split("\n")))


def _unmarked(mark: re.Pattern[str], line: str) -> str:
    return mark.sub(lambda found: " " * len(found[0]), line, count=1)


def _is_unclosed(text: str) -> bool:
    return not text.lstrip().startswith(_REFUSAL) and sum(map(text.count, "[{")) > sum(map(text.count, "]}"))


def run_examples(bundle: Bundle, engine: Engine = "auto") -> Iterator[Outcome]:
    """Runs the examples of the bundle's last module. They see its private definitions too."""
    library, module, source = Library(bundle, True, engine), link(bundle), bundle[-1].source
    for example in examples_in(source.text):
        yield Outcome(source.file, example, _problem(example, module, library, source.file))


def _problem(example: Example, module: Module, library: Library, file: str) -> str:
    wanted = " ".join(example.expected.split())
    try:
        actual = evaluate(example.expression, module, library, file, example.line)
    except HilbertError as mistake:
        if not wanted.startswith(_REFUSAL):
            return str(mistake)
        words = wanted.removeprefix(_REFUSAL).strip()
        return "" if words and words in mistake.message else f"expected {wanted}\nbut got  error: {mistake.message}"
    if not wanted:
        return f"the expected value is missing from the next line; the example gives {literal(actual)}"
    try:
        line = example.line + example.expression.count("\n") + 1
        if not wanted.startswith(_REFUSAL) and _agree(actual, evaluate(example.expected, _bare(), library, file, line)):
            return ""
    except HilbertError as mistake:
        return f"the example gives {literal(actual)}, but the line after it is no literal: {mistake}"
    return f"expected {wanted}\nbut got  {literal(actual)}"


def _bare() -> Module:
    """Gives the module in which expected values are read. It defines only NaN, which has no literal."""
    module = Module("Expected", ())
    define(module, parse(Source("<text>", "def NaN ≔ 0 / 0")).declarations)
    return module


def _agree(actual: Any, expected: Any) -> bool:
    ours, theirs = fields_of(actual), fields_of(expected)
    if ours is not None and theirs is not None:
        return ours.keys() == theirs.keys() and all(_agree(ours[name], theirs[name]) for name in ours)
    if ours is not None or theirs is not None or np.shape(actual) != np.shape(expected):
        return False
    absolute = np.isclose(actual, expected, rtol=0, atol=TOLERANCE, equal_nan=True)
    return bool(np.all(absolute | np.isclose(actual, expected, rtol=TOLERANCE, atol=0)))
