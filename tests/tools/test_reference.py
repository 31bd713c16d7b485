import html
import re

from helpers import ROOT
from markdown_it import MarkdownIt
from source_tools import command

from hilbert.frontend.modules.finding import bundle_of_text
from hilbert.tools import stubs
from hilbert.tools.reference import reference


def test_the_prelude_reference_is_fresh():
    names = " ".join(re.findall(r"^CALLED [:+]= (.*)", (ROOT / "Makefile").read_text(encoding="utf-8"), re.MULTILINE))
    called = [ROOT / "prelude" / f"{name}.hb" for name in names.split()]
    assert sorted(called) == sorted((ROOT / "prelude").glob("*.hb"))
    fresh = command("doc", *called, "--title", "The prelude").out
    is_fresh = (ROOT / "docs" / "prelude.md").read_text(encoding="utf-8") == fresh
    assert is_fresh, "run make docs"


def test_modules_and_their_contents_keep_the_order_given(tmp_path):
    for name in "AB":
        (tmp_path / f"{name}.hb").write_text(f"-- About {name}. More.\n\ndef c := 1")
    page = command("doc", tmp_path / "B.hb", tmp_path / "A.hb").out
    assert "| [B](#b) | About B. |\n| [A](#a) | About A. |\n" in page
    assert re.findall("^## (.*)", page, re.MULTILINE) == ["B", "A"]


def test_the_stubs_are_fresh():
    is_fresh = {file: file.read_text("utf-8") for file in stubs.FOLDER.glob("[!_]*.pyi")} == stubs.prelude_stubs()
    assert is_fresh, "run make docs"


def test_a_page_has_the_public_definitions_with_entry_points_first():
    text = """-- About this.

    def _private ≔ 1
    -- A constant.
    def c ≔ 2
    -- Adds.
    --   x  a vector
    -- >>> f([1])
    -- [3]
    -- After.
    fn f(x: [n], -- the data
         k ≔ max(c, 1)) ↦ x + k"""
    assert reference([bundle_of_text(text)]).split("\n\n")[2:] == [
        "## Main",
        "About this.",
        "[f](#mainf) · [c](#mainc)",
        "### Main.f",
        "```text\nfn f(x: [n], k ≔ max(c, 1))\n```",
        "Adds.",
        "```text\n  x  a vector\n```",
        "```text\n>>> f([1])\n[3]\n```",
        "After.",
        "### Main.c",
        "```text\ndef c\n```",
        "A constant.\n",
    ]


def test_levels_are_in_the_signatures_of_pages_and_stubs():
    bundle = bundle_of_text("fn at(u: [G], g: [] in G, h?: [n]\n in G,) ↦ let v ≔ u[g] in v")
    assert "fn at(u: [G], g: [] in G, h?: [n] in G)\n" in reference([bundle])
    assert "def at(u: _npt.ArrayLike, g: _t.Any, h: _npt.ArrayLike = ...)" in stubs.stub(bundle)


def test_comments_stay_text():
    for doc in ["<script>alert(1)</script>", "a*b*c and _x_ &amp; [a](b)", "# title", "```", "> q", "---", "[a]: b"]:
        page = MarkdownIt().render(reference([bundle_of_text(f"-- {doc}\ndef c ≔ 1")]))
        assert page.endswith(f"<p>{html.escape(doc)}</p>\n")


def test_a_module_with_a_mistake_gets_no_page(tmp_path):
    (tmp_path / "A.hb").write_text("def a := nope")
    assert command("doc", tmp_path)[:2] == (1, "")


def test_a_stub_gives_types_where_the_shapes_fix_them():
    text = (
        r"""
    -- Says "\n" and """
        + '"""'
        + """
    fn fit(x: [n], lambda: [] ≔ 1) ↦ { order ≔ argsort(x), count ≔ lambda }
    -- >>> loose([1]).twice
    -- [2]
    fn loose(x) ↦ { twice ≔ 2 · x }"""
    )
    stub = stubs.stub(bundle_of_text(text))
    compile(stub, "Main.pyi", "exec")
    assert "def fit(x: _npt.ArrayLike, lambda_: _t.SupportsFloat = ...) -> FitResult:" in stub
    assert "    order: _npt.NDArray[_np.int64]\n    count: float\n" in stub
    assert "class LooseResult(_Result):\n    twice: _t.Any\n" in stub
