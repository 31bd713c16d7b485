"""Makes texts that are mostly wrong: shipped definitions with slips in them, senseless formulas, and random tokens.

Each must load or be refused at a place. `check` must say the same, and `fmt` must keep the meaning of all that parses.
"""

import functools
import re
import warnings

import numpy as np
from helpers import ROOT

import hilbert
from hilbert.errors import Span
from hilbert.frontend.modules.scope import BUILTINS
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import parse, source_of
from hilbert.tools.checking import check_source
from hilbert.tools.formatting import formatted

WORD = re.compile(r'"[^"\n]*"|\d+\.?\d*(?:e-?\d+)?|\w+|\s+|.')
OPERATORS = "+ − - · * / @ ^ = ≠ != < ≤ <= > ≥ ∼ ~ ∧ and ∨ or".split()  # noqa: SIM905
NUMBERS = ["0", "1", "2", "3", "0.5", "1.", ".5", "1e−3", "1e999", "1e18", "∞", "inf", "pi", "π", "(−1)", "(0 / 0)"]
GRAMMAR = [
    "def",
    "fn",
    "open",
    "if",
    "then",
    "else",
    "let",
    "in",
    "require",
    "not",
    "¬",
    "for",
    "with",
    "warn",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ".",
    ":",
    "?",
    "≔",
    ":=",
    "↦",
    "|->",
    "∂",
    "\\d",
    "²",
    "³",
    "--",
]
STRAYS = [
    '"',
    '"{',
    '"{x.}"',
    "\\",
    "\0",
    "\ud800",
    "…",
    "\u0301",
    "٣",
    "...",
    "\u2028",
    "\r",
    "\t",
    "\n",
    "\ufeff",
    "_",
]
TEXTS = ['"i->"', '"i,i->i"', '"ij,j->i"', '"ii->i"', '"...i->..."', '"->"', '"no {x} {r.a}"', '""']
NAMES = ["s", "x", "x", "m", "r", "data", "g", "o", "n", "G", "twice"]
LIBRARY = ["sum", "count", "mean", "which", "slice", "maximum", "logSumExp", "reversed", "binned", "Normal", "gradient"]
# Each E is an expression, I a new name, O an operator, F a function and T a text.
FORMS = [
    *["(E O E)", "F(E)", "F(E, E)"] * 4,
    *(
        "E O E",
        "−E",
        "(¬E)",
        "E²",
        "E^2",
        "F()",
        "F(E, E, E)",
        "F(T, E)",
        "F(T, E, E)",
        "F(E, I ≔ E)",
        "F",
        "E(E)",
        "T",
    ),
    *("E[E]", "E[E, E]", "E[:, E]", "E[E:E]", "E[:E]", "E.a", "E.values", "[]", "[E, E]", "{}", "{ a ≔ E, b ≔ E }"),
    *("{ r with a ≔ E }", "{ x, _summary ≔ T }", "(if E then E else E)", "(let I ≔ E in E)", "(I ↦ E)", "(∂ E / ∂ x)"),
    *("(∂ E / ∂ I)", "(let { a, b } ≔ E in a)", "(let [I, z] ≔ E in E)", "(let I[i] ≔ E + x[i] in E)", "orElse(E, E)"),
    *("(let I[i in E] ≔ E in E)", "(let I(i, j ≔ E) ≔ E in E)", "(require E else T in E)", "(require E in E)"),
    *("(require E else warn T in E)", "[E for I in E]", "[E · x[i] for i if E]", "F(E for I in E if E)"),
    *("[E for i in E, j in E]", "(let go(k, I) ≔ if k ≥ 2 then E else go(k + 1, E) in go(0, E))"),
]
HEAD = """open Prelude.Calculus open Prelude.Distributions open Prelude.Statistics
def twice(v) ≔ 2 · v
fn f(s: [], x: [n], m: [n, n], r, data: [N, *], g: [n] in G, o?) ↦ """
ARGUMENTS = (2, [1, 0, 2], np.eye(3) + 1, {"a": 1, "b": [2, 3]}, [[1], [2, 3]], ["u", "v", "u"])


@functools.cache
def originals():
    """Gives each short definition of the prelude and the examples, with the private ones that it uses."""
    found = []
    for file in sorted([*ROOT.glob("prelude/*.hb"), *ROOT.glob("examples/**/*.hb")]):
        head, *parts = re.split(r"(?m)^(?=def |fn )", re.sub(r"(?m)^--.*\n", "", file.read_text(encoding="utf-8")))
        named, is_shipped = {WORD.findall(part)[2]: part for part in parts}, file.parent.name == "prelude"
        for name in named:
            used = [name]
            for each in used:
                needed = (word for word in WORD.findall(named[each]) if word[0] == "_" or not is_shipped)
                used += [word for word in dict.fromkeys(needed) if word in named and word not in used]
            if len(text := "".join(map(named.get, used))) < 1500:
                found.append((head + f"open Prelude.{file.stem}\n" * is_shipped, text))
    return found


def mutated(random):
    head, text = random.choice(originals())
    words = WORD.findall(text)
    for _ in range(random.choice([1, 1, 2, 4])):
        at = random.choice([k for k, word in enumerate(words) if not word.isspace()] or [0])
        word, names = (
            "".join(words[at : at + 1]),
            [each for each in words if each.isidentifier() and each not in GRAMMAR],
        )
        if random.random() < 0.6 and word not in GRAMMAR:
            # Like for like gets past the parser.
            words[at : at + 1] = [random.choice(OPERATORS if word in OPERATORS else names * 3 + NUMBERS + TEXTS)]
        else:
            strays = random.choice(
                [[], [], [word, word], *(random.choices(each) for each in (GRAMMAR, STRAYS, OPERATORS))]
            )
            words[at : at + random.choice([0, 1, 1, 5])] = strays
    return head + "".join(words)


def formula(random, depth=None, names=tuple(NAMES)):
    if depth == 0:
        return random.choice(random.choice([names, names, names[-2:], NUMBERS]))
    return _filled(random, random.choice(FORMS), depth or random.randint(1, 3), names)


def _filled(random, form, depth, names):
    new = random.choice(["a", "i", "x", "pi", "for"])
    fillers = {"O": OPERATORS, "F": [*sorted(BUILTINS), *LIBRARY * 2], "T": TEXTS, "I": [new]}
    inner = (*names, new) if "I" in form else names
    parts = (
        formula(random, random.randrange(depth), inner) if part == "E" else random.choice(fillers.get(part, [part]))
        for part in form
    )
    return "".join(parts)


def nested(random):
    """Puts one form inside itself, to just below a limit or far past it."""
    form = random.choice([form for form in FORMS if "E" in form])
    at = random.choice([hole.start() for hole in re.finditer("E", form)])
    before, after = _filled(random, f"{form[:at]}#{form[at + 1 :]}", 1, NAMES).split("#")
    depth = random.choice([40, 95, 190, 1200])
    return before * depth + "x" + after * depth


def soup(random):
    kinds = [GRAMMAR, GRAMMAR, NAMES, NAMES, OPERATORS, NUMBERS, TEXTS, STRAYS]
    words = (
        random.choice(random.choice(kinds)) + random.choice(["", " ", " ", "\n"]) for _ in range(random.randrange(12))
    )
    return random.choice(["", "def ", "fn f(", "fn f(x) ↦ ", "fn f(x) ↦ [x "]) + "".join(words)


def meaning(text):
    """Lists the parts of a text's tree, without places and comments, and with one spelling for each constant."""
    parts = [parse(source_of("m.hb", text))]
    for part in parts:
        if isinstance(part, tree.Name) and part.name in ("pi", "π", "inf"):
            yield np.inf if part.name == "inf" else "π"
        elif isinstance(part, tree.Number):
            yield part.value
        elif not isinstance(part, tuple):
            yield part
        elif not isinstance(part, Span):
            yield type(part), len(part)
            parts += part._replace(doc="") if isinstance(part, tree.Declaration) else part


def refusal_of(action, *arguments):
    try:
        action(*arguments)
    except hilbert.HilbertError as error:
        assert error.places and str(error), f"no place for: {error}"
        return error
    return None


def check_text(random):
    """Gives the last stage that took the text: "none", "parser", "loader" or "engine"."""
    (kind,) = random.choices([mutated, formula, soup, nested], [40, 49, 10, 1])
    text = HEAD * (kind in (formula, nested)) + kind(random)
    try:
        with warnings.catch_warnings(action="ignore", category=hilbert.HilbertWarning):
            return _last_stage(text, may_run=kind is formula)
    except Exception as error:
        error.add_note(ascii(text) if "\ud800" in text else text.removeprefix(HEAD))
        raise


def _last_stage(text, may_run):
    if refusal_of(lambda: parse(source_of("m.hb", text))):
        assert refusal_of(lambda: _raise_first(text)), "check passes what does not parse"
        return "none"
    once = formatted(text)
    assert list(meaning(once)) == list(meaning(text))
    assert formatted(once) == once
    doubt = refusal_of(_raise_first, text)
    if refusal_of(hilbert.loads, text):
        assert doubt, "check passes what does not load"
        return "parser"
    if not may_run or refusal_of(hilbert.loads(text, engine="numpy").f, *ARGUMENTS):
        return "loader"
    # It may rightly refuse a definition that is never called.
    assert not doubt or re.search(r"let \w+\(|↦", text.removeprefix(HEAD)), f"check refuses what runs: {doubt}"
    return "engine"


def _raise_first(text):
    errors = check_source(source_of("m.hb", text)).errors
    assert all(each.places for each in errors), f"no place for one of {errors}"
    if errors:
        raise errors[0]
