import random

import pytest
from source_tools import command

import hilbert
from hilbert.frontend.modules.finding import shipped_modules
from hilbert.frontend.syntax.parser import source_of, tokens
from hilbert.tools.checking import check, check_source


def errors(text):
    return [(each.places[0].line, each.message) for each in check_source(source_of("m.hb", text)).errors]


def test_every_kind_of_mistake_is_reported_in_one_run():
    found = errors(
        """open Prelude.Checks
        def a(x) ≔ (x + 1 then
        def b(x) ≔ 2 $ 3
        fn c(x) ↦ nope(x) + sum(x, 2)
        def d(x: [3], y: [2]) ≔ x + y
        def e(x: [n]) ≔ x[0, 0]
        def f(data: [N, *]) ≔ data.value
        def g(x) ≔ "open
        def h ≔ [1, 2] + [1, 2, 3]"""
    )
    words = ["closing )", "$", "nope", "sum takes 1", "length 3", "2 subscripts", "values?", "quote", "equal shapes"]
    assert [line for line, _ in found] == [2, 3, 4, 4, 5, 6, 7, 8, 9]
    assert all(word in message for word, (_, message) in zip(words, found, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "def a(x) ≔ x +\ndef b(x: [n], y ≔ a(x)) ≔ a(x, 1)\nfn c(x: [n]) ↦ b(x).field",
        "def one ≔ 1\ndfe a(x) ≔ x\nfn b(x: [n]) ↦ a(x) + one",
        "a(x) ≔ x\nfn b(x) ↦ a(x)",
        "def a(open) ≔ open + 1",
        'def a(x) ≔ (\n  einsum("i->", x) = 1\ndef b(x) ≔ einsum("i->", x)',
        "def a(x) ≔ let fn ≔ 2 in\n  fn and x",
        "# def a(x) = old\ndef b ≔ 1",
        "open Prelude.Absent\nfn b(x: [n]) ↦ fromThere(x) + Absent.other(x)",
        "import Prelude.Checks\nfn b(x: [n]) ↦ checkFinite(x)",
        "def a(x) ≔ nope\nfn b(x: [n]) ↦ a(x)",
        "def a(x: [n]) ≔ x[0, 0]\nfn b(x: [n]) ↦ a(x)\nfn c(y: [m]) ↦ b(y)",
        'def c ≔ )\nfn b(x) ↦ require x > c else "above {c}" in x',
        "def a(x: []) ≔ b(x)\ndef b(x: []) ≔ a(x)",
    ],
)
def test_one_mistake_gives_one_error(text):
    assert len(errors(text)) == 1


def test_a_syntax_error_is_worded_and_placed_as_when_loading():
    text = "def a ≔ 1\ndef b(x) ≔ x +\ndef c ≔ 2"
    with pytest.raises(hilbert.CompileError) as caught:
        hilbert.loads(text)
    assert [str(each) for each in check_source(source_of("<text>", text)).errors] == [str(caught.value)]


@pytest.mark.parametrize(
    "text",
    [
        "def along(x: [n, m], axis: []) ≔ size(x, axis)\nfn f(x: [n, m]) ↦ along(x, 1)",
        "def pick(x: [n], all: []) ≔ if all then x else x[0]\nfn f(x: [n]) ↦ pick(x, 1)",
        "def link ≔ exp",
        "def Flat(width: []) ≔ { logDensity ≔ x ↦ −ln(width) }",
        'def rate(λ?, log?) ≔ require given(λ) ≠ given(log) else "give one" in if given(λ) then λ else exp(log)',
        "fn f(x: [n], w ≔ 1) ↦ if rank(w) = 0 then x else x · w[0]",
        "fn f(x) ↦ x[0, 0]",
        "fn f(data: [N, *, 2]) ↦ data.values[0, 1] + data.lengths[N − 1]",
        "",
    ],
)
def test_sound_programs_pass(text):
    assert errors(text) == []


def test_each_bad_call_of_one_definition_is_reported():
    assert len(errors("def a(m: [n, p]) ≔ m\nfn b(x: [n]) ↦ a(x)\nfn c(x: []) ↦ a(x)")) == 2


@pytest.mark.parametrize("module", shipped_modules())
def test_the_prelude_is_clean(module):
    assert check(module) == ([], [])


def test_losing_any_one_token_never_causes_a_cascade():
    source = source_of("m.hb", shipped_modules()["Prelude.Checks"].read_text(encoding="utf-8"))
    code = [token for token in tokens(source) if token.type not in ("SPACE", "COMMENT", "NAME")]
    for token in random.Random(1).sample(code, 60):
        text = f"{source.text[: token.start_pos]} {source.text[token.end_pos :]}"
        assert len(errors(text)) <= 1, text


def test_sizes_that_must_be_equal_are_only_a_warning(tmp_path):
    (tmp_path / "m.hb").write_text("fn f(x: [n, p], v: [n]) |-> apply(x, v)")
    done = command("check", tmp_path)
    assert (done.status, done.out) == (0, "no errors and 1 warning in 1 file\n")
    assert "only when n = p" in done.err


def test_a_broken_module_is_reported_once_for_a_folder(tmp_path):
    (tmp_path / "A.hb").write_text("def a := nope")
    (tmp_path / "B.hb").write_text("open A fn b(x: []) |-> a")
    (tmp_path / "env").mkdir()
    (tmp_path / "env" / "pyvenv.cfg").touch()
    (tmp_path / "env" / "C.hb").write_text("?")
    done = command("check", tmp_path)
    assert done.status == 1 and "A.hb:1:10" in done.err and done.err.endswith("1 error in 2 files\n")


def test_a_module_by_name_gets_all_its_errors(tmp_path):
    (tmp_path / "Mine.hb").write_text("def a := )\ndef b := ]")
    assert command("check", "Mine", "--path", tmp_path).err.endswith("2 errors in 1 file\n")


def test_what_cannot_be_read_is_an_error(tmp_path):
    assert "no .hb file" in command("check", tmp_path).err
    done = command("check", tmp_path / "absent.hb", "Prelude.Cor")
    assert done.status == 1 and "cannot read" in done.err and "did you mean Prelude.Core?" in done.err
