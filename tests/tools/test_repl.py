from unittest import mock

from source_tools import command

from hilbert.tools.cli.repl import Repl


def session(*lines, target=()):
    return command("repl", *target, stdin="\n".join(lines))


def converse(repl, *lines):
    """At a terminal, where a line may be an action or an interruption."""

    def typed(prompt, pending=iter([*lines, ":quit"])):  # noqa: B008
        line = next(pending)
        return line if isinstance(line, str) else line() or ""

    with mock.patch("sys.stdin"), mock.patch("builtins.input", typed):
        return repl.run()


def test_values_are_printed_as_literals():
    done = session("1 + 1", "[[1, 2.5], [0 / 0, −∞]]", "{ a ≔ 1 / 3, b ≔ which([0, 1]) }")
    assert done == (0, "2\n[[1, 2.5],\n [NaN, -∞]]\n{ a ≔ 0.3333333, b ≔ [1] }\n", "")


def test_definitions_last_and_may_be_replaced():
    lines = ["def f(x) ≔ x + 1", "g(x) := 2 * f(x)", "g(1)", "def f(x) ≔ x + 10", "g(1)", "k ≔ 3", "g(k)"]
    assert session(*lines, "open Prelude.Checks", "checkFinite(k)").out == "4\n22\n26\n1\n"


def test_an_entry_may_span_lines():
    lines = ["-- Counts.", "def f(n) ≔", "  if n = 0 then 0", "  else f(n − 1)", "    + 1", "f(", "5)", ":doc f"]
    assert session(*lines) == (0, "5\ndef f(n)\nCounts.\n", "")


def test_a_mistake_loses_nothing_and_fails_a_script():
    done = session("def a ≔ 1", "def a ≔ nope", "a +", "", "[1, 2][5]", ":dco", ":doc nope", "a", "(a")
    assert (done.status, done.out, done.err.count("error:")) == (1, "1\n", 6)


def test_habits_from_python():
    done = session("x = 3", "x := 3", "x = 3", "exit", "2")
    assert done.out == "1\n" and "to define x, write x ≔" in done.err


def test_a_caller_that_no_longer_fits_is_named():
    done = session("def f(x) ≔ x", "def g ≔ f(1)", "def f(x, y) ≔ x + y", "f(1, 2)")
    assert done.out == "3\n" and done.err.startswith("g no longer fits")


def test_it_starts_inside_a_file_and_reloads_it(tmp_path, capsys):
    (tmp_path / "Near.hb").write_text("def near := 10")
    (file := tmp_path / "m.hb").write_text("open Near def _a := near + 1")

    def edit():
        file.write_text("open Near def _a := near + 2")

    assert converse(Repl(str(file), (), "auto"), "def b ≔ _a", "b", edit, ":reload", "b")
    assert capsys.readouterr().out.endswith("11\n12\n")


def test_an_interruption_drops_only_the_entry_in_hand(capsys):
    assert converse(Repl(None, (), "auto"), "a ≔ 4", "1 +", mock.Mock(side_effect=KeyboardInterrupt), "nope", "a")
    assert capsys.readouterr().out.endswith("\n4\n")
