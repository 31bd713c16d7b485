import math
import random

import pytest
from programs import Writer
from source_tools import command

import hilbert
from hilbert.frontend.modules.finding import shipped_modules
from hilbert.frontend.syntax.parser import source_of, tokens
from hilbert.tools import formatting
from hilbert.tools.formatting import formatted

PLAIN = {"≔": ":=", "↦": "|->", "·": "*", "−": "-", "≤": "<=", "≥": ">=", "≠": "!=", "∧": "and", "∨": "or", "¬": "not"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a*b⋅c/d-e+-f", "a · b · c / d − e + −f"),
        ("not(a<=b)and not c>=d or e!=f", "¬(a ≤ b) ∧ ¬c ≥ d ∨ e ≠ f"),
        ("- - a-(-b)", "−−a − (−b)"),
        ("x ^ 2+x^3+x^4+x^2.5+2^-1+1e-3", "x² + x³ + x^4 + x^2.5 + 2^−1 + 1e-3"),
        ("x^2^3", "x^2³"),
        ("{ pi, inf, b := pi }", "{ pi, inf, b ≔ π }"),
        ("∂ inf / ∂ inf", "∂ ∞ / ∂ inf"),
        ("x^2[0]+x^2 .a+x^2²+x²^2", "x^2[0] + x^2 .a + x^2² + x²^2"),
        ("f ( x [ : , 0 ] , k:=[ [1,2] , [ ] ] ) . a", "f(x[:, 0], k ≔ [[1, 2], []]).a"),
        ("{a:=1,b:={ }}", "{ a ≔ 1, b ≔ {} }"),
        ("if(a)then[1]else-(b)", "if (a) then [1] else −(b)"),
        ('require a else"x <= -1*pi -- {a}"in a', 'require a else "x <= -1*pi -- {a}" in a'),
        ("(y~d)+(-y~(d))", "(y ∼ d) + (−y ∼ (d))"),
        ('require a else warn"low"in warn', 'require a else warn "low" in warn'),
        ("pi+inf", "π + ∞"),
        ("{pi:=pi}.pi+g(inf:=inf)", "{ pi ≔ π }.pi + g(inf ≔ ∞)"),
        ("let pi:=3 in pi+inf", "let pi ≔ 3 in pi + ∞"),
        ("let π:=3 in pi", "let π ≔ 3 in pi"),
        ("a-b  --  x<=y*2", "a − b  --  x<=y*2"),
    ],
)
def test_expressions(before, after):
    assert formatted(f"def c:={before}") == f"def c ≔ {after}\n"


def test_signatures():
    text = "fn  f (x :[ N,* ],r:[]:=-1)|->x def g(pi,v:[inf]):=pi+inf"
    assert formatted(text) == "fn f(x: [N, *], r: [] ≔ −1) ↦ x\ndef g(pi, v: [inf]) ≔ pi + inf\n"
    assert formatted("def f(g:[n]in pi,h in H:=0):=pi") == "def f(g: [n] in pi, h in H ≔ 0) ≔ pi\n"


def test_constants_that_a_definition_hides_stay(tmp_path):
    assert formatted("def a := pi + inf\ndef inf := 9") == "def a ≔ π + inf\ndef inf ≔ 9\n"
    (tmp_path / "Chain.hb").write_text("def pi := [0.5, 0.5]")
    assert formatted("open Chain\ndef a := pi + inf", path=[tmp_path]) == "open Chain\ndef a ≔ pi + ∞\n"
    assert formatted("open Absent\ndef a := pi + inf") == "open Absent\ndef a ≔ pi + inf\n"


def test_layout_keeps_breaks_and_alignment():
    before = """

    -- doc
    fn f(x,
         y) |->
            let a := g(x,
                       y),
              -- why
                b := {
                    c := 1
                }



            in a
def g(x, y) :=
if x then 1
else 2
"""
    after = """\
-- doc
fn f(x,
     y) ↦
  let a ≔ g(x,
            y),
      -- why
      b ≔ {
        c ≔ 1
      }

  in a
def g(x, y) ≔
  if x then 1
  else 2
"""
    assert formatted(before) == after


def test_line_endings_and_the_byte_order_mark_are_kept():
    assert formatted("\ufeff-- a\r\ndef a:=1") == "\ufeff-- a\r\ndef a ≔ 1\r\n"
    assert formatted("") == formatted(" \n\n") == ""


def scrambled(text, chance, breaks):
    gaps = [" ", "  ", *["\n", "\n\t", "\n   ", "\n      ", " -- a*b\n ", "\n" + " " * 11] * breaks]
    words = [token for token in tokens(source_of("m.hb", text)) if token.type not in ("SPACE", "COMMENT")]
    return "".join(chance.choice([PLAIN.get(word, word), word]) + chance.choice(gaps) for word in words)


@pytest.mark.parametrize("seed", range(40))
def test_spelling_does_not_matter_and_a_second_run_changes_nothing(seed):
    chance = random.Random(seed)
    text = Writer(chance).program()
    assert formatted(scrambled(text, chance, False)) == formatted(scrambled(text, chance, False))
    once = formatted(scrambled(text, chance, True))
    assert formatted(once) == once


@pytest.mark.parametrize("module", shipped_modules())
def test_the_prelude_settles_in_one_run(module):
    text = shipped_modules()[module].read_text(encoding="utf-8")
    assert (once := formatted(text)) == text or formatted(once) == once


def test_values_are_unchanged():
    text = "fn f(x, inf) |-> -x^2 + 2^x^2 - -x^3 * pi + inf"
    assert hilbert.loads(formatted(text)).f(2, 1) == pytest.approx(-4 + 16 + 8 * math.pi + 1)


def test_a_change_of_meaning_is_never_written(tmp_path, monkeypatch):
    monkeypatch.setitem(formatting.TWINS, "<=", "<")
    (file := tmp_path / "m.hb").write_text("def a := 1 <= 1")
    assert command("fmt", file).status == 1 and file.read_text() == "def a := 1 <= 1"


def test_check_and_diff_write_nothing(tmp_path):
    (file := tmp_path / "m.hb").write_text("def a:=1\n")
    assert command("fmt", "--check", file) == (1, "", f"would format {file}\n")
    assert "-def a:=1\n+def a ≔ 1\n" in command("fmt", "--diff", file).out
    assert file.read_text() == "def a:=1\n"
    assert command("fmt", file).status == command("fmt", "--check", file).status == 0


def test_links_and_permissions_survive_and_bad_files_are_left(tmp_path):
    (real := tmp_path / "real.txt").write_text("def a:=1")
    real.chmod(0o640)
    (tmp_path / "link.hb").symlink_to(real)
    (tmp_path / "bad.hb").write_text("def a:=")
    (tmp_path / "latin.hb").write_bytes(b"-- caf\xe9")
    done = command("fmt", tmp_path)
    assert done.status == 1 and "bad.hb:1:8" in done.err and "not UTF-8" in done.err
    assert real.read_text(encoding="utf-8") == "def a ≔ 1\n" and real.stat().st_mode & 0o777 == 0o640
    assert (tmp_path / "link.hb").is_symlink() and (tmp_path / "bad.hb").read_text() == "def a:="
    assert len(list(tmp_path.iterdir())) == 4


def test_standard_input():
    assert command("fmt", "-", stdin="def a:=2*pi") == (0, "def a ≔ 2 · π\n", "")
