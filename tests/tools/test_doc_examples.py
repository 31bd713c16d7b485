import pytest
from source_tools import command

from hilbert.frontend.modules.finding import bundle_of_target, bundle_of_text, shipped_modules
from hilbert.frontend.modules.linking import link
from hilbert.tools.doc_examples import examples_of, run_examples

MODULE = 'def _hidden ≔ 7\ndef root(x) ≔ require x ≥ 0 else "x is negative" in sqrt(x)\ndef rows(m) ≔ 99'


def problem(*lines):
    (outcome,) = run_examples(bundle_of_text("".join(f"-- {line}\n" for line in lines) + MODULE))
    return outcome.problem


# The examples of these are whole fits, on which LLVM spends minutes. Their fields' tests run fits in machine code, and
# `make test-long` runs these examples there too.
FITS = {
    *("Arima", "ArimaSearch", "Bayes", "Cox", "DiscreteHmm", "HiddenMarkov", "HmmTraining", "Kalman", "Laplace"),
    *("Marginal", "Optimize", "RandomEffects", "RelativeRisks", "Sequences", "Survival", "TimeSeries"),
}
WAYS = [
    *((module, "numpy") for module in shipped_modules()),
    *((module, "native") for module in shipped_modules() if module.rpartition(".")[2] not in FITS),
]


@pytest.mark.parametrize(("module", "engine"), WAYS)
def test_the_examples_of_the_prelude_hold(module, engine):
    assert [str(each) for each in run_examples(bundle_of_target(module), engine) if each.problem] == []


@pytest.mark.parametrize("name", shipped_modules())
def test_every_public_definition_has_an_example(name):
    module = link(bundle_of_target(name))
    assert [each for each in module.public() if not any(examples_of(module.definitions[each].declaration.doc))] == []


@pytest.mark.parametrize(
    "lines",
    [
        (">>> root(2)", "1.414214"),
        (">>> 1e9 + 1", "1e9"),
        (">>> 1e-9", "0"),
        (">>> _hidden + rows([1])", "106", "Prose may follow."),
        (">>> [0 / 0, −1 / 0]", "[NaN, -inf]"),
        (">>> { a ≔ 1,", "...   lambda ≔ { c ≔ [2] } }", "{ lambda ≔ { c ≔ [2] },", "  a ≔ 1 }"),
        (">>> which([0])  -- none", "[]"),
        (">>> root(−1)", "error: is negative"),
    ],
)
def test_examples_that_hold(lines):
    assert problem(*lines) == ""


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ((">>> root(2)", "1.4142"), "but got  1.414214"),
        ((">>> [1, 1]", "1"), "but got  [1, 1]"),
        ((">>> [1]", "1"), "but got  [1]"),
        ((">>> 0 / 0", "0"), "but got  NaN"),
        ((">>> 1e300", "∞"), "but got  1e+300"),
        ((">>> { a ≔ 1, b ≔ 2 }", "{ a ≔ 1 }"), "but got  { a ≔ 1, b ≔ 2 }"),
        ((">>> { a ≔ 1 }", "[1]"), "but got"),
        ((">>> root(4)",), "missing from the next line; the example gives 2"),
        ((">>> root(4)", "root(4)"), "is no literal"),
        ((">>> root(4)", "error: is negative"), "but got  2"),
        ((">>> root(−1)", "error: is large"), "but got  error: x is negative"),
        ((">>> root(−1)", "1"), "called from <text>:1:8"),
        (("Text.", ">>> 1 + roots(1)", "1"), "did you mean root?\n  at <text>:2:12"),
        ((">>> 1 def a ≔ 2", "1"), "one expression"),
        ((">>>", "1"), "expected a value"),
    ],
)
def test_examples_that_fail(lines, words):
    assert words in problem(*lines)


def test_the_command_goes_on_after_a_failure(tmp_path):
    (tmp_path / "A.hb").write_text("-- >>> a\n-- 2\n-- >>> a\n-- 1\ndef a := 1")
    (tmp_path / "B.hb").write_text("def b :=")
    done = command("test", tmp_path)
    assert done.status == 1 and "A.hb:1: >>> a\n  expected 2\n  but got  1" in done.err
    assert done.err.endswith("1 example passed, 1 failed, 1 file did not load\n")


def test_having_no_examples_is_no_success(tmp_path):
    (tmp_path / "A.hb").write_text("def a := 1")
    assert command("test", tmp_path).status == 1
