"""One server process serves most of these tests. ‸ marks the cursor."""

import random
import sys
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from editor import Editor, part
from helpers import ROOT
from source_tools import command

from hilbert.frontend.modules.scope import BUILTINS

FIT = """open Prelude.Optimize
open Prelude.Distributions
def model(y) ≔ p ↦ y ∼ Normal(p.μ, p.σ)
fn fit(y) ↦
  let found ≔ maximumLikelihood(model(y), { μ ≔ 0, σ ≔ 1 }, atLeast ≔ { σ ≔ 0 })
  in found.at.μ
"""
HELPERS = "-- Small tools.\n\n-- Half of each entry.\ndef halved(x: [n], by ≔ 2) ≔ x / by\n"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Editor(tmp_path_factory.mktemp("empty")) as editor:
        yield editor


@pytest.fixture
def editor(running):
    yield running
    for file in list(running.texts):
        running.close(file)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "Helpers.hb").write_text(HELPERS, encoding="utf-8")
    return tmp_path / "Model.hb"


def underlined(editor, file, text, count):
    return [part(text, each["range"]) for each in editor.diagnostics(editor.write(file, text), count)]


def spelled(editor, location):
    """Gives the name of a location's file, its line and its text."""
    file = Path(url2pathname(urlparse(location["uri"]).path))
    text = editor.texts.get(file) or file.read_text(encoding="utf-8")
    return file.name, location["range"]["start"]["line"], part(text, location["range"])


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_diagnostics_underline_the_whole_mistake(editor, file, ending):
    lines = [
        "\ufeffdef a(𝜃) ≔ 𝜃 + missing(𝜃) -- \x0c\u2028",
        "def b(𝜃) ≔ 𝜃 · { c ≔ 1 }.dee",
        "def e(𝜃: [n]) ≔ 𝜃 + sum(𝜃,",
        "  𝜃)",
        "def f(𝜃) ≔ 𝜃 then",
        "def g(𝜃: [n], y: [m]) ≔ 2 · (𝜃 + y)",
    ]
    found = underlined(editor, file, ending.join(lines), 5)
    assert found == ["missing", "{ c ≔ 1 }.dee", "sum(𝜃,\n  𝜃)", "then", "𝜃 + y"]


def test_a_mistake_inside_a_callee_stands_at_the_call(editor, file):
    (found,) = editor.diagnostics(editor.write(file, text := "open Helpers\nfn f(y) ↦ 1 + halved(sum(y))"), 1)
    assert part(text, found["range"]) == "halved(sum(y))" and "halved needs x of shape [n]" in found["message"]
    assert spelled(editor, found["relatedInformation"][0]["location"])[:2] == ("Helpers.hb", 3)


def test_findings_follow_their_definitions_through_edits(editor, file):
    start, use = "def start ≔ { a ≔ 1 }\n", "def get(r) ≔ r.b\n\nfn f(x) ↦ get(start)\n"
    assert underlined(editor, file, start + use, 1) == ["r.b"]
    assert underlined(editor, file, f"\n\n{start}-- More.\n{use}", 1) == ["r.b"]
    assert underlined(editor, file, f"{start.replace('a ≔', 'b ≔')}{use}def g ≔ [1][0, 0]", 1) == ["[1][0, 0]"]
    assert underlined(editor, file, start + use, 1) == ["r.b"]


def test_edits_to_an_opened_module_are_followed(editor, file):
    helpers, model = file.with_name("Helpers.hb"), editor.write(file, "open Helpers\nfn f(x) ↦ doubled(x)")
    assert "doubled is not defined" in editor.diagnostics(model, 1)[0]["message"]
    editor.write(helpers, "def doubled(x) ≔ 2 · x")
    assert editor.diagnostics(model) == []
    editor.write(helpers, "\ndef doubled(x) ≔ 2 ·")
    (found,) = editor.diagnostics(model)
    assert part(editor.texts[file], found["range"]) == "Helpers" and "Helpers.hb, line 2: expected" in found["message"]
    editor.close(helpers)
    assert "doubled is not defined" in editor.diagnostics(model)[0]["message"]
    helpers.write_text("def doubled(x) := x + x")
    editor.notify("workspace/didChangeWatchedFiles", changes=[{"uri": helpers.as_uri(), "type": 2}])
    assert editor.diagnostics(model) == []


def test_documents_that_were_never_saved(editor, file):
    editor.write(file.with_name("Fresh.hb"), "def one ≔ 1")
    assert underlined(editor, file, "open Fresh\ndef f ≔ one + two", 1) == ["two"]
    assert underlined(editor, "untitled:Untitled-1", "def f ≔ sum(two)", 1) == ["two"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("open Helpers\ndef f(𝜃) ≔ 𝜃 + hal‸ved(𝜃)", ["halved(x: [n], by ≔ 2)", "Half of each entry."]),
        ("open Hel‸pers", ["Small tools."]),
        ("def f(x) ≔ Core.su‸m(x", ["sum(x)\n  -- gives: []", "The sum of all the entries"]),
        ("def f(x: [n, p], β: [p]) ≔ let η ≔ x @ β in η‸", ["η: [n]"]),
        ("def f(g: [n] in G) ≔ let u ≔ zeros(G, 2)[g] in ‸u", ["u: [n, 2]"]),
        ("def f‸(x: [n]) ≔ { mean ≔ sum(x) / n, x }", ["gives: { mean: [], x: [n] }"]),
        ("-- The usual.\ndef rate ≔ 0.5\ndef f ≔ ra‸te", ["rate: []", "The usual."]),
        ("def f(x) ≔ or‸Else(x, 0)", ["orElse(value, fallback)"]),
        (FIT.replace("found.at", "found.a‸t"), ["at: { μ: [], σ: [] }"]),
    ],
)
def test_hover(editor, file, text, expected):
    shown = editor.ask("hover", file, text)["contents"]["value"]
    assert all(each in shown for each in expected), shown


def test_every_built_in_is_described(editor, file):
    items = {each["label"]: each for each in editor.ask("completion", file, "def f ≔ ‸")}
    assert [
        name for name, each in BUILTINS.items() if not isinstance(each, float) and "documentation" not in items[name]
    ] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("open Helpers\ndef f(x) ≔ ‸halved(x)", ("Helpers.hb", 3, "halved")),
        ("open Helpers\ndef f(x) ≔ halved(x, b‸y ≔ 3)", ("Helpers.hb", 3, "by")),
        ("open Help‸ers", ("Helpers.hb", 0, "")),
        ("def f(x) ≔\n  let x ≔ x + 1\n  in x‸", ("Model.hb", 1, "x")),
        ("def f(x) ≔\n  let x ≔ x‸ + 1\n  in x", ("Model.hb", 0, "x")),
        ("def f(𝜃,\n x: [n]) ≔\n n‸", ("Model.hb", 1, "n")),
        ("def f(r) ≔\n let { a,\n β₀ } ≔ r in\n β0‸", ("Model.hb", 2, "β₀")),
        ("def f(x) ≔ [x[‸i]\n for i]", ("Model.hb", 1, "i")),
        ("def g(x) ≔ (x +\ndef f(x) ≔ g‸(x)", ("Model.hb", 0, "g")),
        (FIT.replace("p.σ", "p.‸σ"), ("Model.hb", 4, "σ")),
    ],
)
def test_definition(editor, file, text, expected):
    assert spelled(editor, editor.ask("definition", file, text)) == expected


def test_definition_in_the_prelude(editor, file):
    name, _, text = spelled(editor, editor.ask("definition", file, "def f(x) ≔ logSum‸Exp(x)"))
    assert (name, text) == ("Core.hb", "logSumExp")


def test_references(editor, file):
    def found(text, with_origin=True):
        places = editor.ask("references", file, text, context={"includeDeclaration": with_origin})
        return sorted(spelled(editor, each)[:2] for each in places)

    file.with_name("Other.hb").write_text("open Helpers\n\ndef a(x) := Helpers.halved(x)\ndef b(halved) := halved")
    text = "open Helpers\ndef f(x) ≔ hal‸ved(x) -- halved\ndef g(x) ≔ (halved(x) +"
    assert found(text) == [("Helpers.hb", 3), ("Model.hb", 1), ("Model.hb", 2), ("Other.hb", 2)]
    assert [line for _, line in found("def f(‸x) ≔\n x +\n sum(x for x in\n x)\ndef g(x) ≔ x", False)] == [1, 3]
    assert [line for _, line in found(FIT.replace("{ μ", "{ ‸μ"))] == [2, 4, 5]


def test_outline(editor, file):
    text = "def rate ≔ 1\nfn f(𝜃: [n]) ↦\n  sum(𝜃)\n\ndef g(x) ≔ (x +"
    symbols = editor.ask("documentSymbol", file, text)
    assert [each["detail"] for each in symbols] == ["def rate", "fn f(𝜃: [n])", "def g(x)"]
    assert [part(text, symbols[1][key]) for key in ("range", "selectionRange")] == ["fn f(𝜃: [n]) ↦\n  sum(𝜃)", "f"]


@pytest.mark.parametrize(
    ("call", "active"),
    [
        ("halved(‸", "x: [n]"),
        ("halved(‸)", "x: [n]"),
        ("halved(1‸", "x: [n]"),
        ("halved([1, 2‸], 3)", "x: [n]"),
        ("halved(sum(y)‸, 3)", "x: [n]"),
        ("halved(let a ≔ 1, b ≔ ‸", "x: [n]"),
        ("halved(exp(y), ‸\ndef next ≔ 1", "by ≔ 2"),
        ("halved(by ≔ ‸3, x ≔ y)", "by ≔ 2"),
        ("halved(y, select(y, ‸", "a"),
        ("max(1, 2, 3, ‸)", "…"),
        ("{ scale ≔ (u, v) ↦ u · v }.scale(1, ‸)", "v"),
    ],
)
def test_signature_help(editor, file, call, active):
    found = editor.ask("signatureHelp", file, f"open Helpers\ndef f(y) ≔ {call}")
    assert found["signatures"][0]["parameters"][found["activeParameter"]]["label"] == active


def test_no_signature_outside_a_call(editor, file):
    assert editor.ask("signatureHelp", file, "def f(y) ≔ sum(y) + ‸") is None


def test_formatting(editor, file):
    options = {"tabSize": 2, "insertSpaces": True}
    (edit,) = editor.ask("formatting", file, "def f(𝜃):=𝜃~d\r\ndef d:=2*pi -- 𝜃", options=options)
    assert edit["newText"] == "def f(𝜃) ≔ 𝜃 ∼ d\r\ndef d ≔ 2 · π -- 𝜃\r\n"
    assert edit["range"] == {"start": {"line": 0, "character": 0}, "end": {"line": 1, "character": 17}}
    assert editor.ask("formatting", file, "def f(x):=(x", options=options) == []


@pytest.mark.parametrize(
    ("text", "present", "absent"),
    [
        ("open Helpers\ndef f(x: [n]) ≔ let a ≔ 1, b ≔ h‸, c ≔ 2 in c", "halved x n a f sum exp if", "b c"),
        ("def f(x) ≔ sum(‸ for i, row in x)\ndef _later(z) ≔ z", "i row x _later", "z"),
        ("def f(x) ≔\n  let a ≔ if x > (1 + ‸\ndef g ≔ 2", "x g", "a"),
        ("open Helpers\ndef f(x) ≔ Helpers.‸", "halved", "sum x"),
        ("open ‸", "Helpers Prelude.Optimize", "Model sum Prelude.Workings.Newton"),
        ("def f(x) ≔ x -- su‸", "", "sum"),
        ('def f(x) ≔ require x else "su‸', "", "sum"),
        ("def f(x) ≔ x.‸", "", "x sum"),
        ("def f(x) ≔ 0.‸", "", "x sum"),
        ("def f(x, n‸) ≔ x", "", "not sum"),
        ("def f(x) ≔\n  let r ≔ { a ≔ 1, b ≔ 2 },\n      s ≔ r.‸\n      t ≔ 3\n  in t", "a b", "r t"),
        ("def f(x) ≔ let r ≔ { a ≔ 1, b ≔ 2 } in { r with ‸ }", "a b", "r"),
        ("def f(x) ≔ let s[t] ≔ if t = 0 then { level ≔ x[t] } else { level ≔ s[t − 1].‸", "level", "t"),
        ("def f(data: [N, *]) ≔ data.‸", "values lengths", "N"),
        ("open Prelude.Distributions\ndef f(x) ≔ Gamma(1, 2).‸", "logDensity logCdf logTail quantile draw", "x"),
        (FIT.replace("found.at.μ", "found.‸"), "at stdErr lower upper covariance logLikelihood aic", "μ"),
        (FIT.replace("found.at.μ", "found.stdErr.‸"), "μ σ", "at"),
        (FIT.replace("p.σ)", "p.‸"), "μ σ", "at"),
    ],
)
def test_completion(editor, file, text, present, absent):
    labels = {each["label"] for each in editor.ask("completion", file, text)}
    assert labels >= set(present.split()) and labels.isdisjoint(absent.split())


@pytest.mark.parametrize(
    ("typed", "label", "replaced", "inserted"),
    [
        (r"𝜃 + \alp", r"\alpha", r"\alp", "α"),
        (r"\Lambda", r"\Lambda", r"\Lambda", "Λ"),
        (r"x \si", r"\sim", r"\si", "∼"),
        (r"β\_0", r"\_0", r"\_0", "₀"),
        ("let a :=", ":=", ":=", "≔"),
        ("p |->", "|->", "|->", "↦"),
        ("x ~", "~", "~", "∼"),
        ("x an", "and", "an", "∧"),
        ("𝜃 + 𝜃", "θx", "𝜃", "θx"),
        ("−su", "sum", "su", "sum"),
        ("ones(x, se", "second ≔ ", "se", "second ≔ "),
    ],
)
def test_what_a_completion_replaces(editor, file, typed, label, replaced, inserted):
    items = editor.ask("completion", file, f"def f(x, 𝜃x) ≔ {typed}‸")
    (edit,) = (each["textEdit"] for each in items if each["label"] == label)
    assert (part(editor.texts[file], edit["range"]), edit["newText"]) == (replaced, inserted)


def test_every_request_is_answered_in_damaged_text(editor, file):
    generator, whole = random.Random(0), (ROOT / "prelude" / "Checks.hb").read_text(encoding="utf-8")
    whole = "\n".join(line for line in whole.split("\n") if not line.startswith("--"))
    strays = ["", "", "(", "]", '"', "\ud800", "\0", "∂", " let ", " for ", "{", ".", " def ", "↦", "\nopen ", "𝜃"]
    for _ in range(25):
        at = generator.randrange(len(whole))
        text = whole[:at] + generator.choice(strays) + "‸" + whole[at + generator.choice([0, 3, 30, 1000]) :]
        for method in ("hover", "definition", "completion", "signatureHelp"):
            editor.ask(method, file, text)
        assert editor.ask("documentSymbol", file, text) or at < 100
        assert not any(
            "fault" in each["message"] for each in editor.diagnostics(editor.write(file, editor.texts[file]))
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f ≔ " + "[" * 5000 + "1" + "]" * 5000, "nested more than"),
        ("def f ≔ (g ↦ g(g))(g ↦ g(g))", "circle"),
        ("def a ≔ b\ndef b ≔ a", "circle"),
        ("open Model", "circle"),
        ("-- " + "x" * 2_000_000, "longer than the limit"),
    ],
    ids=range(5),
)
def test_extreme_texts_get_a_diagnostic(editor, file, text, message):
    editor.ask("completion", file, text + "‸")
    assert message in editor.diagnostics(editor.write(file, text), 1)[0]["message"]


def test_a_model_is_never_run(editor, file):
    text = "def forever(x) ≔ if x > 2 then x else forever(sin(x))\ndef stuck ≔ forever(1) + sum(zeros(1e15))\n"
    assert editor.diagnostics(editor.write(file, text)) == []
    assert "stuck" in editor.ask("hover", file, text + "def a ≔ stu‸ck")["contents"]["value"]


def test_a_check_that_takes_too_long_is_stopped_and_the_server_ends_cleanly(file):
    script = "import hilbert.limits, hilbert.tools.cli as cli; hilbert.limits.SERVER_SECONDS = 3; cli.main(['lsp'])"
    slopes = "".join("u ≔ ∂ (sin(u) · exp(u · x)) / ∂ x, " for _ in range(40))
    text = f"fn steep(x: []) ↦ let u ≔ x, {slopes} v ≔ u in v\ndef later ≔ [1][0, 0]"
    watching = {"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}}}
    with Editor(file.parent, watching, ["-c", script]) as editor:
        assert "**/*.hb" in str(editor.until(lambda message: message.get("method") == "client/registerCapability"))
        editor.send(b"not JSON")
        assert underlined(editor, file, text, 2) == ["[1][0, 0]", "steep"]
        editor.request("shutdown")
        editor.notify("exit")
        assert editor.process.wait(60) == 0


def test_without_pygls_the_command_says_how_to_install_it(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("hilbert.tools.server")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "pygls", None)
    done = command("lsp")
    assert done.status == 1 and 'pip install "hilbert[lsp]"' in done.err
