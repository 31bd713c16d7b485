import pytest
from helpers import refusal

import hilbert


@pytest.fixture
def folder(tmp_path):
    def write(**files):
        for name, text in files.items():
            file = tmp_path / f"{name.replace('_', '/')}.hb"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
        return tmp_path

    return write


def test_open_is_transitive_and_keeps_private_names(folder):
    path = folder(A_One="open A.Two\ndef one(x) ≔ two(x) − _own", A_Two="def two(x) ≔ 2 · x\ndef _own ≔ 1")
    assert "_own is private to A.Two" in refusal(hilbert.load, "A.One", path=path)
    folder(A_One="open A.Two\ndef _own ≔ 5\ndef one(x) ≔ two(x) − _own")
    assert hilbert.loads("open A.One\nfn f(x) ↦ one(x) + One.two(x)", path=path).f(10) == 35


def test_a_name_from_two_modules_must_be_qualified_where_it_is_used(folder):
    path = folder(L_Left="def side(x) ≔ −x", L_Right="def side(x) ≔ x")
    opens = "open L.Left\nopen L.Right\n"
    assert "L.Left.side or L.Right.side" in refusal(hilbert.loads, opens + "fn f(x) ↦ side(x)", path=path)
    assert hilbert.loads(opens + "fn f(x) ↦ 10 · Left.side(x) + L.Right.side(x)", path=[path]).f(1) == -9
    assert hilbert.loads(opens + "def side(x) ≔ 7\nfn f(x) ↦ side(x)", path=path).f(1) == 7


def test_beside_the_file_comes_before_the_path(folder, monkeypatch):
    root = folder(near_Main="open M\nfn f() ↦ m", near_M="def m ≔ 1", given_M="def m ≔ 2", listed_M="def m ≔ 3")
    monkeypatch.setenv("HILBERT_PATH", str(root / "listed"))
    assert hilbert.load(root / "near" / "Main.hb", path=root / "given").f() == 1
    assert hilbert.load("M", path=root / "given").m == 2
    assert hilbert.load("M").m == 3


def test_a_users_module_cannot_change_the_shipped_ones(folder):
    path = folder(Prelude_Checks="def mine ≔ 1")
    assert hilbert.load("Prelude.Checks", path=path).mine == 1
    assert "d" in refusal(hilbert.load("Prelude.Sequences", path=path).survival, [1], [2])


def test_modules_in_a_circle_are_named(folder):
    assert "A → B → A" in refusal(hilbert.load, "A", path=folder(A="open B", B="open A"))


def test_what_is_missing_is_named(tmp_path):
    assert "did you mean Prelude.Sequences" in refusal(hilbert.load, "Sequences")
    assert "cannot read" in refusal(hilbert.load, tmp_path / "absent.hb")
    assert "did you mean posteriors" in refusal(getattr, hilbert.load("Prelude.Sequences"), "posterior")
    assert "engine" in refusal(hilbert.loads, "", engine="fast")


def test_entry_points_are_listed():
    module = hilbert.loads("def a(x) ≔ x\nfn b(x) ↦ x\ndef _c(x) ≔ x\nfn class(x) ↦ x")
    assert (module.__all__, dir(module), hasattr(module, "_c")) == (["b", "class_"], ["a", "b", "class_"], False)
