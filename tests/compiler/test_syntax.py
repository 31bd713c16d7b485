import collections
import math
import random

import pytest
from helpers import ROOT, assert_close, refusal
from random_texts import check_text

import hilbert
from hilbert.errors import Source
from hilbert.frontend.modules.finding import read_source
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import parse


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("2 + x · 4 − 6 / 4", 20.5),
        ("2 + x ⋅ 4 - 6 * 0.25", 20.5),
        ("100 / x / 2", 10),
        ("−x³", -125),
        ("−2^−x", -1 / 32),
        ("4^2^−1", 2),
        ("x²² + (x + 1)²", 661),
        ("1 < x ≤ 5 ≠ 6", 1),
        ("9 > x > 6", 0),
        ("not x < 3 and x != 4 or 0", 1),
        ("¬ x ∨ ¬ 0 ∧ 0", 0),
        (".5 + 1. + 2E1 + 25e−2", 21.75),
        ("pi − π + (inf = ∞)", 1),
        ("let pi ≔ 2 in pi · π", 2 * math.pi),
        ("let x ≔ x + 1, x ≔ x · x in let y ≔ x in y", 36),
        ("max(let a ≔ 1, b ≔ 2 in a + b, 0,)", 3),
        ("if x < 0 then 1 else if x < 9 then 2 else 3", 2),
        ("if 0 / 0 then 1 else 2", 2),
        ("{ a ≔ { b ≔ [x, 7] } }.a.b[1]", 7),
        ("x -- 1\n + 1", 6),
        ("x − −1", 6),
        ("let model ≔ 1, lambda ≔ 2, order ≔ 3, index ≔ 4, notes ≔ 5 in model + lambda + order + index + notes", 15),
        ("let x̄ ≔ 1, β₀ ≔ 2, गति ≔ 3, ﬁt ≔ 4, 𝛼 ≔ 5 in x̄ + β0 + गति + fit + α", 15),
    ],
)
def test_formula(formula, expected):
    assert_close(hilbert.loads(f"fn f(x) ↦ {formula}").f(5), expected)


@pytest.mark.parametrize(
    ("source", "words", "place"),
    [
        ("def f(x) = x", "expected ≔", "1:10"),
        ("fn f(x) := x", "expected ↦", "1:9"),
        ("def f(x) ≔ (x + 1\ndef g(x) ≔ x", "closing )", "2:1"),
        ("def f(x) ≔ x +", "the end of the text", "1:15"),
        ("def f(x) ≔ 2x", "product is written with ·", "1:13"),
        ("def f(x) ≔ x == 1", "single =", "1:15"),
        ("def f(x) ≔ x ** 2", "written with ^", "1:15"),
        ("def f(x) ≔ if x then 1", "`else`", "1:23"),
        ("def f(x) ≔ let a ≔ 1 a", "before `a`", "1:22"),
        ("def f(x) ≔ let a = 1 in a", "expected ≔", "1:18"),
        ("def f(x) ≔ 1 + if x then 1 else 2", "parentheses", "1:16"),
        ("def f(x) ≔ x[1:3:2]", "no step", "1:17"),
        ("def f(x) ≔ x × 2", "multiply with", "1:14"),
        ("def f(x) ≔ x⁴", "only ² and ³", "1:13"),
        ("# note\ndef f(x) ≔ x", "comment starts with --", "1:1"),
        ('def f(x) ≔ einsum("i->, x)', "closing quote", "1:19"),
        ("def f(in) ≔ 1", "word of the language", "1:7"),
        ("def f(x) ≔ x\nDef g(x) ≔ x", "did you mean def", "2:1"),
        ("def f(x) ≔ x\nprocess P { }", "process declarations are not supported", "2:1"),
        ("law idle(x) ≔ x", "law declarations are not supported", "1:1"),
        ("def f(x) ≔ ∂ x + 1 / ∂ x", "in parentheses", "1:16"),
        ("def f(x: [2.5]) ≔ x", "whole number", "1:11"),
        ("def f(x: [*]) ≔ x", "[N, *]", "1:10"),
        ("def f(x, x) ≔ x", "two parameters", "1:10"),
        ("def f(n, x: [n]) ≔ x", "both a parameter and a size", "1:7"),
        ("def f(x) ≔ x\ndef f(y) ≔ y", "defined twice", "2:5"),
        ("def f(x) ≔ { a ≔ 1, a ≔ 2 }", "two fields", "1:21"),
        ("def f(x) ≔ log(x)", "is ln", "1:12"),
        ("def f(x) ≔ mean(x)", "open Prelude.Statistics", "1:12"),
        ("def c ≔ c + 1", "defined by itself", "1:9"),
        ("def f(x) ≔ max(x)", "maximum", "1:12"),
        ("def f(x) ≔ pi(x)", "constant", "1:12"),
        ('def f(x) ≔ "x"', "text stands only", "1:12"),
        ('def f(x) ≔ einsum("ij", x)', "needs one ->", "1:19"),
        ('def f(x) ≔ einsum("i,j->k", x, x)', "k in its result", "1:19"),
        ('def f(x) ≔ einsum("i,j->", x)', "labels 2 operands", "1:19"),
        ('def f(x) ≔ einargmax("ij->", x)', "exactly one label", "1:22"),
        ('def f(x) ≔ require x else "{y}" in x', "y is not defined", "1:12"),
        ("def g(a, rate ≔ 1) ≔ a\ndef f(x) ≔ g(x, rat ≔ 2)", "did you mean rate", "2:12"),
        ("def g(a, b) ≔ a\ndef f(x) ≔ g(b ≔ x)", "not given a", "2:12"),
        ("def g(a, b) ≔ a\ndef f(x) ≔ g(x, a ≔ x)", "given a twice", "2:12"),
        ("def a(x) ≔ b(x)\ndef b(x) ≔ c(x)\ndef c(x) ≔ a(x)", "a → b → c → a", "1:5"),
    ],
)
def test_slip_is_named_and_located(source, words, place):
    with pytest.raises(hilbert.CompileError, match=f"<text>:{place}\\b") as caught:
        hilbert.loads(source)
    assert words in caught.value.message


def test_only_the_comments_directly_above_are_documentation():
    module = hilbert.loads("-- heading\n\n-- One.\n--   Two.\ndef f(x) ≔ x -- aside\ndef g(x) ≔ x")
    assert (module.f.__doc__, module.g.__doc__) == ("One.\n  Two.", "")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\u2028"])
def test_any_line_ending_ends_a_comment(ending):
    assert hilbert.loads(ending.join(["-- one", "def f(x) ≔\u2009x -- two", "+\u30001"])).f(1) == 2


def test_a_file_in_another_encoding_is_refused(tmp_path):
    (tmp_path / "m.hb").write_text("def f(x) := x", encoding="utf-16")
    assert "UTF-8" in refusal(hilbert.load, tmp_path / "m.hb")


def test_any_text_loads_or_is_refused_at_a_place():
    stages = collections.Counter(check_text(random.Random(seed)) for seed in range(200))
    assert len(stages) == 4 and min(stages.values()) > 10


@pytest.mark.parametrize("formula", ["x--1", "x--x", "x --1", "(x)--(x)", "x²--.5", "[x][0] --(1)"])
def test_two_minus_signs_between_values_are_no_comment(formula):
    assert "x - -1" in refusal(hilbert.loads, f"fn f(x) ↦ {formula}")


@pytest.mark.parametrize("formula", ["x - -1", "x−−1", "x + 1 -- 1 more", "x + 1-- one more", "x + 1 --one more"])
def test_what_is_plainly_a_subtraction_or_a_comment(formula):
    assert hilbert.loads(f"fn f(x) ↦ {formula}").f(2) == 3


@pytest.mark.parametrize(
    ("formula", "wrong"),
    [
        ("1 + missing(x)", "missing"),
        ("1 + (x[:] + 2) · [1, 2] + 1", "(x[:] + 2) · [1, 2]"),
        ("2 · exp(x)[0, 1]² + 1", "exp(x)[0, 1]"),
        ("2 · sum(x, x) + 1", "sum(x, x)"),
        ("{ a ≔ 1 }.bee + 1", "{ a ≔ 1 }.bee"),
        ("(x then 1)", "then"),
    ],
)
def test_an_error_underlines_the_whole_of_what_is_wrong(formula, wrong):
    with pytest.raises(hilbert.HilbertError) as caught:
        hilbert.loads(f"fn f(x: [3]) ↦ {formula}").f([1, 2, 3])
    text, marks = caught.value.places[0].excerpt().split("\n")
    assert text[marks.index("^") : len(marks)] == wrong


def test_the_span_of_every_expression_holds_just_its_text():
    def outline(expression):
        return type(expression), [outline(part) for part in tree.children(expression)]

    source = read_source(ROOT / "prelude" / "Optimize.hb")
    found = [each for declaration in parse(source).declarations for each in tree.expressions(declaration)]
    for each in found:
        text = source.text[each.span.start : each.span.end]
        # A run of lets starts at its first name.
        text = f"let {text}" if source.text[: each.span.start].rstrip().endswith("let") else text
        is_named = isinstance(each, tree.Declaration | tree.Comprehension) and each.name not in (tree.ANONYMOUS, "")
        if not is_named and text not in "²³":
            (again,) = parse(Source("", f"def c ≔ f({text})")).declarations[0].body.arguments
            assert outline(again) == outline(each) and text == text.strip()
    assert len(found) > 100
