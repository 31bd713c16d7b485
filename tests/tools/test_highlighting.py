"""Both highlighters are held against the parser's own tokens."""

import json
import re

import pytest
from helpers import ROOT
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, String

from hilbert.frontend.modules.finding import shipped_modules
from hilbert.frontend.syntax.parser import source_of, tokens
from hilbert.tools.highlighting import HilbertLexer

EXTENSION = ROOT / "editors" / "vscode"
GRAMMAR = json.loads((EXTENSION / "hilbert.tmLanguage.json").read_text(encoding="utf-8"))
SAMPLE = r"""open A.B -- a "comment"
fn define(α1, x̄: [N, *], iffy := 1.5e-3) |-> require not α1² <= .5 or pin != 2. else "a \" -- {x.y}" in inner^-1 ⋅ 3
def g(for, with?) := [{ with with a := for @ \d for / ∂ with } for i in for if with] + (let a := for in with)
def h(warn: [n] in G, d) := require warn else warn "low" in (warn ~ d) + (G ∼ d)
"""
TEXTS = {"sample": SAMPLE, **{name: file.read_text(encoding="utf-8") for name, file in shipped_modules().items()}}
KEYWORDS = ("OPEN", "DEF", "FN", "IF", "THEN", "ELSE", "LET", "IN", "REQUIRE", "_FOR", "_WITH", "WARN")
OPERATORS = ("_DEFINE", "_MAPS", "OR", "AND", "NOT", "COMPARE", "PLUS", "MINUS", "TIMES", "RAISE", "SUPERSCRIPT")
OPERATORS += ("AT", "PARTIAL", "OPTIONAL")
KINDS = {
    "COMMENT": (Comment, "comment"),
    "STRING": (String, "string"),
    "NUMBER": (Number, "constant.numeric"),
    "NAME": (Name, ("variable", "entity", "support", "constant.language")),
    **dict.fromkeys(KEYWORDS, (Keyword, ("keyword.control", "storage"))),
    **dict.fromkeys(OPERATORS, (Operator, "keyword.operator")),
}


def expected(text):
    for token in tokens(source_of("m.hb", text)):
        if token.type in KINDS:
            yield token, *KINDS[token.type]


@pytest.mark.parametrize("name", TEXTS)
def test_pygments(name):
    kinds = [kind for _, kind, text in HilbertLexer().get_tokens_unprocessed(TEXTS[name]) for _ in text]
    assert len(kinds) == len(TEXTS[name]) and Error not in kinds
    for token, kind, _ in expected(TEXTS[name]):
        assert all(each in kind for each in kinds[token.start_pos : token.end_pos]), token


def scopes(text):
    """The outermost scope of each character. At each place, the first rule that matches wins."""
    rules = [(re.compile(rule.get("match") or r'"(?:\\.|[^"\n])*"?'), rule) for rule in GRAMMAR["patterns"]]
    found, at = [""] * len(text), 0
    while at < len(text):
        match, rule = next(((match, rule) for pattern, rule in rules if (match := pattern.match(text, at))), (None, {}))
        for group, capture in rule.get("captures", {"0": rule} if rule else {}).items():
            start, stop = match.span(int(group))
            found[start:stop] = [capture["name"]] * (stop - start)
        at = match.end() if match else at + 1
    return found


@pytest.mark.parametrize("name", TEXTS)
def test_textmate(name):
    found = scopes(TEXTS[name])
    for token, _, scope in expected(TEXTS[name]):
        assert found[token.start_pos].startswith(scope), token


def test_the_extension_names_its_files():
    package = json.loads((EXTENSION / "package.json").read_text(encoding="utf-8"))
    contributes, script = package["contributes"], (EXTENSION / package["main"]).read_text(encoding="utf-8")
    assert all(setting in script for setting in contributes["configuration"]["properties"])
    (language,), (grammar,) = contributes["languages"], contributes["grammars"]
    assert json.loads((EXTENSION / grammar["path"]).read_bytes())["scopeName"] == grammar["scopeName"]
    assert json.loads((EXTENSION / language["configuration"]).read_bytes())["comments"] == {"lineComment": "--"}
