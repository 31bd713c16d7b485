import contextlib
import random
import re
import tomllib

import pytest
from helpers import ROOT
from programs import PARAMETERS, Writer
from source_tools import command

import hilbert
from hilbert.frontend.modules.finding import public_modules, shipped_modules
from hilbert.frontend.modules.hints import FOREIGN_NAMES
from hilbert.frontend.syntax.parser import source_of, tokens
from hilbert.tools import stated_shapes
from hilbert.tools.checking import Survey, check, check_source
from hilbert.tools.forms import Numbers
from hilbert.tools.inference import Inference
from hilbert.tools.stated_shapes import lower_stated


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


FIT = """open Prelude.Optimize
open Prelude.Distributions
fn f(y) ↦ maximumLikelihood(p ↦ y ∼ Normal(p.μ, p.sd), { μ ≔ 0, sd ≔ 1 }, atLeast ≔ { sd ≔ 0 }).stdErr.μ"""
MIXED = """open Prelude.RandomEffects
open Prelude.Distributions
fn f(y, g in G) ↦ fitMixed((p, u) ↦ (u ∼ Normal(0, p.sd)) + (y ∼ Poisson(log ≔ u[g])), { sd ≔ 1 }, zeros(G))"""
POSTERIOR = FIT.replace("Optimize", "Bayes").replace("maximumLikelihood", "posterior").replace("stdErr", "mean")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def f(x) ≔ let r ≔ { level ≔ x } in r.levle", "r is a record {level}, which has no field levle; did you"),
        ("def pair(x) ≔ { a ≔ x, b ≔ x }\nfn f(x) ↦ let { a, c } ≔ pair(x) in a", "no field c"),
        ("def f(x) ≔ { { a ≔ x } with b ≔ 1 }", "no field b"),
        ("def f(x, w?) ≔ (if given(w) then { a ≔ x, w } else { a ≔ x }).b", "no field b"),
        ("def f(x) ≔ [{ a ≔ x[i] } for i][0].b", "no field b"),
        ("def f(x) ≔ let s[t] ≔ if t = 0 then { a ≔ x[t] } else { a ≔ s[t − 1].b } in s", "no field b"),
        ("def go(k, s) ≔ if k = 0 then s else go(k − 1, s)\nfn f(k) ↦ go(k, { a ≔ 1 }).b", "no field b"),
        ("def f(x) ≔ orElse({ a ≔ x }, { a ≔ 0 }).b", "no field b"),
        ("def f(x) ≔ let p ≔ { a ≔ x } in (∂ sum(p.a²) / ∂ p).b", "no field b"),
        ("def f(x) ≔ (2 · x).shape", "a tensor, which has no field shape"),
        ("def f(x) ≔ let r ≔ { x } in sum(r)", "numbers are needed here, but r is a record {x}"),
        ("def f(x) ≔ x / count", "count is a definition; call it"),
        ("def f(x) ≔ let y ≔ 2 · x in y(0)", "cannot be called"),
        ("def f(x) ≔ exp[x]", "a call is written with ( )"),
        ("def f(x) ≔ let r ≔ { g ≔ a ↦ a } in r.g(x, x)", "r.g takes 1 argument"),
        ("def f(x) ≔ sum(x)[0]", "a scalar, so it cannot take 1 subscript"),
        ("def f(x: [n], y) ≔ x[0, 0] + y", "x is a vector of length n, so it cannot take 2"),
        ("def f(x) ≔ [1, 2] · x + [1, 2, 3]", "equal shapes"),
        ("def f(x, n) ≔ zeros(n, 2) @ [1, 2, 3]", "@ cannot multiply"),
        ("def f(x) ≔ [x, 1, [1, 2]]", "one shape"),
        ("def f(x) ≔ if range(x) > 0 then 1 else 0", "if takes a scalar"),
        ("def f(x) ≔ apply(range(x), x)", "apply needs m of shape [n, p]"),
        ('def f(x) ≔ einsum("ij->", flatten(x))', "must label all"),
        ("def g(w?) ≔ w + 1\nfn f(x) ↦ g() + x", "w is not given"),
        ("open Prelude.Distributions\ndef f(y) ≔ y ∼ Normal", "∼ needs a distribution"),
        ("open Prelude.Distributions\ndef f(y) ≔ Normal(0, 1).logpdf(y)", "no field logpdf"),
        (FIT.replace("p.sd", "p.sdev"), "p is a record {μ, sd}, which has no field sdev; did you mean sd?"),
        (FIT.replace("stdErr", "stdError"), "did you mean stdErr?"),
        (FIT.replace("Err.μ", "Err.mu"), "no field mu"),
        (FIT.replace("atLeast ≔ { sd ≔ 0", "within ≔ { s ≔ Ordered"), "s is no field of"),
        (FIT.replace("atLeast ≔ { sd ≔ 0", "within ≔ { μ ≔ Ordered").replace("Err.μ", "Err.mu"), "no field mu"),
        (MIXED.replace("p.sd", "p.sdev"), "no field sdev"),
        (POSTERIOR.replace("p.sd", "p.sdev"), "no field sdev"),
        (POSTERIOR.replace("mean.μ", "mean.mu"), "no field mu"),
        (FIT.replace("{ sd ≔ 0", "{ s ≔ 0"), "s is no field of"),
    ],
)
def test_what_is_wrong_at_any_shape(text, words):
    ((_, message),) = errors(text)
    assert words in message


@pytest.mark.parametrize(
    "text",
    [
        FIT,
        "def get(r) ≔ if given(r.b) then r.b else r.a\nfn f(x) ↦ get({ a ≔ x })",
        "def get(r, x) ≔ if rank(x) = 0 then r.a else r.b\nfn f(x) ↦ get({ a ≔ 1 }, x)",
        "def get(r, useB) ≔ if useB > 0 then r.b else r.a\nfn f(x) ↦ get({ a ≔ x }, 1 − 1)",
        "def f(x, w?) ≔ let r ≔ if given(w) then { x, w } else { x } in if given(w) then r.w else r.x",
        "def f(r ≔ { a ≔ 1 }) ≔ if given(r.b) then r.b else 0",
        "def go(k, total) ≔ if k = 0 then total[0] else go(k − 1, total + [1, 2])\nfn f(k) ↦ go(k, 0)",
        "def first(data: [N, *]) ≔ data[0][0]\nfn f(x) ↦ first([[1, 2], [3, 4]]) + x",
    ],
)
def test_what_some_shape_makes_right_passes(text):
    assert errors(text) == []


def test_random_programs_raise_no_alarm_and_have_the_rank_that_is_inferred():
    stated = ", ".join(f"{name}: [{', '.join(shape)}]" for name, shape in {"p": "n", "q": "m", **PARAMETERS}.items())
    ranked = 0
    for seed in range(40):
        text = re.sub(r"fn f\(.*?\)", f"fn f({stated})", Writer(random.Random(seed)).program(), count=1)
        definition, inference = Survey(source_of("m.hb", text)).module.definitions["f"], Inference()
        form = inference.examine(definition)
        assert not inference.mistakes, text
        if isinstance(form, Numbers) and form.shape is not None:
            with contextlib.suppress(hilbert.DomainError):
                assert len(form.shape) == lower_stated(definition).result.rank, text
                ranked += 1
    assert ranked > 5


def test_calls_that_double_at_each_level_are_checked_quickly():
    levels = [f"def f{k + 1}(r) ≔ f{k}({{ a ≔ r, b ≔ r }}).a + f{k}({{ b ≔ r, a ≔ r }}).a" for k in range(40)]
    survey = Survey(source_of("m.hb", "\n".join(["def f0(r) ≔ r", *levels])))
    inference = Inference()
    inference.examine(survey.module.definitions["f40"])
    assert -1000 < inference.steps <= 0


def test_the_manual_is_clean(tmp_path):
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    for number, code in enumerate(re.findall(r"(?ms)^```hilbert\n(.*?)^```", pages)):
        file = tmp_path / (named[1] if (named := re.match(r"-- file: (\S+)", code)) else f"{number}.hb")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(code, encoding="utf-8")
    done = command("check", tmp_path)
    assert (done.status, done.err) == (0, "")


@pytest.mark.parametrize(
    ("formula", "hint"),
    [
        ("log(x)", "Hilbert's log is ln"),
        ("np.exp(x)", "Hilbert's np.exp is exp"),
        ("np.dot(x, x)", "is a @ b"),
        ("np.mean(x)", "is mean, with `open Prelude.Statistics`"),
        ("inv_logit(x)", "is sigmoid"),
        ("is.na(x)", "is isMissing"),
        ("log_sum_exp(x)", "did you mean logSumExp?"),
        ("dnorm(x)", "is exp(Normal(μ, σ).logDensity(x)), with `open Prelude.Distributions`"),
        ("normal_lpdf(x, 0, 1)", "is x ∼ Normal(μ, σ)"),
        ("x ∼ multi_normal(0, 1)", "is MultiNormal"),
        ("stats.poisson.ppf(x)", "is Poisson(λ).quantile(p)"),
        ("NA", "is 0 / 0"),
        ("let bet ≔ 1 in beta", "did you mean bet?"),
    ],
)
def test_a_name_from_another_language_gets_ours(formula, hint):
    ((_, message),) = errors(f"def f(x) ≔ {formula}")
    assert hint in message


def test_every_suggestion_is_made_of_names_that_exist():
    tables = tomllib.loads(FOREIGN_NAMES.read_text(encoding="utf-8"))
    uses = [use.replace("*", family) for family in tables["families"] for use in tables["uses"]]
    # Up to any words about it, a suggestion is a formula in these variables.
    formulas = [
        re.sub(", (which|and) .*|, …", "", code).replace(", or ", ", ") for code in (*tables["functions"], *uses)
    ]
    variables = (
        "a, b, k, m, n, p, s, u, x, y, μ, σ, ν, κ, λ, η, α, Σ, df, low, high, axis, rate, shape, scale, seed, counter"
    )
    lines = [f"def f{k}({variables}) ≔ [{code}]" for k, code in enumerate(formulas)]
    opened = [f"open {module}" for module in public_modules()]
    found = Survey(source_of("m.hb", "\n".join([*opened, *lines]))).findings([])
    assert [each.message for each in found.errors] == []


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


def test_an_optimiser_is_lowered_once_for_all_the_fits_in_a_file():
    fits = [
        FIT.replace("f(y)", "f(y: [n], z: [m])").replace("y ∼", "y + z ∼"),
        FIT.split("\n")[-1].replace("f(y)", "g(y: [n])"),
    ]
    stated_shapes._CALLEES.clear()
    found = check_source(source_of("m.hb", "\n".join(fits)))
    assert not found.errors and {each.message.partition(":")[0] for each in found.warnings} == {
        "this works only when m = n"
    }
    assert len(stated_shapes._CALLEES) == 1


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
