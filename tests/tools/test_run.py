import csv
import functools
import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command_line import Shell
from helpers import DATA, assert_close
from source_tools import command

from hilbert.python.files import writing

COMMAND = [sys.executable, "-m", "hilbert"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, links or a pseudo-terminal")


@pytest.fixture
def shell(tmp_path, monkeypatch):
    shell = Shell(tmp_path, monkeypatch)
    shell.write("t.csv", "id,age,dose\nb,1,10\na,2,20\nb,3,30\n")
    return shell


def test_with_no_function_it_lists_the_entry_points(shell):
    listing = shell.run().out
    assert listing.startswith("same(x)\n    Gives back its argument.\npair(a, b ≔ 2)\ntotals(x: [n, p])\n")
    assert "halve" not in listing


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-1e-3", -0.001),
        (".5", 0.5),
        ("−∞", "-Infinity"),
        ("true", 1),
        ("[[1, null], [3, NaN]]", [[1, "NaN"], [3, "NaN"]]),
        ('{"lambda": {"b": [1]}}', {"lambda": {"b": [1]}}),
        ("answer", 42),
    ],
)
def test_literal_values(shell, text, value):
    assert shell.value("same", f"x={text}") == value


def test_a_constant_runs_and_a_scalar_prints_in_full(shell):
    assert shell.run("answer").out == "42\n"
    assert shell.run("halve", "x=0.123456789").out == "0.0617283945\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sane", "x=1"], "did you mean same?"),
        (["_weighed"], "private"),
        (["x=1"], "name the function"),
        (["same", "1"], "name=value"),
        (["same"], "is not given x"),
        (["same", "y=absent.csv:a"], "has no parameter y"),
        (["same", "x=1", "x=2"], "x is given twice"),
        (["same", "x=absent.csv:a"], "there is no file absent.csv"),
        (["same", "x=t.csv:"], "names nothing"),
        (["same", "x=1,2"], "write a vector as [1,2]"),
        (["same", "x=[1,"], "is not JSON"),
        (["same", 'x=["a"]'], "holds text"),
        (["same", 'x={"a": 1, "a": 2}'], "twice"),
        (["same", "x=" + "[" * 5000 + "]" * 5000], "nested too deeply"),
        (["pair", "a=1", "--field", "c"], "no field c; it has a, b"),
        (["same", "x=1", "--by", "id"], "--by"),
        (["same", "x=1", "--out", "r.xlsx"], ".csv, .json"),
        (["same", "x=1", "--out", "absent/r.csv"], "no folder absent"),
        (["totals", "x=[1]"], "m.hb:"),
    ],
)
def test_mistakes_are_named(shell, arguments, message):
    assert message in shell.refusal(*arguments)


def test_column_names_reach_tables_and_errors(shell):
    assert shell.run("totals", "x=t.csv:AGE,dose").out == "      totals\nage        6\ndose      60\n"
    shell.write("t.csv", "age,dose\n1,2\n3,NA\n")
    assert "row 1 of `dose`" in shell.refusal("finite", "x=t.csv:age,dose")


def test_redirected_output_has_every_row(shell):
    assert len(shell.run("same", f"x={list(range(500))}").out.splitlines()) == 501


def test_sequences_come_from_json_or_from_a_grouped_table(shell):
    assert shell.value("sequences", "data=[[1, 3], [2]]") == {"values": [1, 3, 2], "lengths": [2, 1]}
    assert shell.value("sequences", "data=t.csv:age", "--by", "id") == {"values": [1, 3, 2], "lengths": [2, 1]}
    assert shell.value("sequences", "data.values=t.csv:age", "data.lengths=[1,2]")["lengths"] == [1, 2]
    assert "--by" in shell.refusal("sequences", "data=t.csv:age")
    shell.write("t.csv", "id,age\nnorth,1\nsouth,2\nnorth,3\n")
    assert ["north", "2"] in map(str.split, shell.run("sequences", "data=t.csv:age", "--by", "id").out.splitlines())


def test_by_fills_lengths_only_where_the_sequences_lie_end_to_end(shell):
    assert "line 4" in shell.refusal("pieces", "x=t.csv:age", "--by", "id")
    shell.write("t.csv", "id,age\nb,1\nb,2\na,3\n")
    assert shell.value("pieces", "x=t.csv:age", "--by", "id") == [2, 1]


def test_definitions_are_passed_by_name(shell):
    shell.write("other.hb", "def triple(x) ≔ 3 · x")
    assert shell.value("twice", "f=halve", "x=8") == 2
    assert shell.value("twice", "f=other.hb:triple", "x=1") == 9
    assert shell.value("twice", "f=safe", "x=0") == 1
    assert shell.value("twice", "f=Prelude.Core.safe", "x=0") == 1


AWKWARD = {
    "v": [0.1, "NaN", -1e-320],
    "file": "-Infinity",
    "inner": {"lambda": [[1, "Infinity"], [2, 3], ["NaN", "NaN"]]},
    "cube": np.arange(12.0).reshape(3, 2, 2).tolist(),
}


@pytest.mark.parametrize("suffix", ["json", "npz", "csv"])
def test_a_saved_record_comes_back_whole_or_by_field(shell, suffix):
    shell.write("m.hb", "fn same(x) ↦ x\nfn whole(x) ↦ let _ ≔ x.v in x\nfn number(x: []) ↦ x")
    shell.run("same", f"x={json.dumps(AWKWARD)}", "--out", f"r.{suffix}")
    assert shell.value("whole", f"x=r.{suffix}") == AWKWARD
    assert shell.value("same", f"x=r.{suffix}:inner.lambda") == AWKWARD["inner"]["lambda"]
    assert shell.value("number", f"x=r.{suffix}:file") == "-Infinity"


def test_a_column_with_one_cell_is_not_guessed_to_be_a_scalar(shell):
    shell.write("sparse.csv", "t,entry\n5,4\n6,\n7,\n")
    assert "one number or a series with gaps" in shell.refusal("same", "x=sparse.csv:entry")
    shell.write("sparse.csv", "t,entry\n5,4\n6,NA\n7,\n")
    assert shell.value("same", "x=sparse.csv:entry") == [4, "NaN", "NaN"]


@pytest.mark.parametrize("suffix", ["json", "npz", "npy", "csv"])
@pytest.mark.parametrize("value", [0.1, AWKWARD["v"], [[1], [2]], AWKWARD["cube"]], ids=range(4))
def test_a_saved_tensor_comes_back(shell, suffix, value):
    shell.run("same", f"x={json.dumps(value)}", "--out", f"r.{suffix}")
    assert shell.value("same", f"x=r.{suffix}") == value


@pytest.mark.parametrize("suffix", ["json", "npz", "csv"])
def test_saved_column_names_guard_the_next_run(shell, suffix):
    shell.run("summary", "x=t.csv:age,dose", "--out", f"fit.{suffix}")
    assert_close(shell.value("scaled", f"fit=fit.{suffix}", "x=t.csv:age,dose"), [202, 404, 606])
    assert "same order" in shell.refusal("scaled", f"fit=fit.{suffix}", "x=t.csv:dose,age")
    assert "same order" in shell.refusal("weigh", f"b=fit.{suffix}:total", "x=t.csv:dose,age")


def test_the_stored_formats(shell):
    assert "no room for first" in shell.run("summary", "x=t.csv:age,dose", "--out", "r.csv").err
    assert (
        Path("r.csv").read_text()
        == "_name,total,gram[age],gram[dose],size\nage,6.0,14.0,140.0,3.0\ndose,60.0,140.0,1400.0,\n"
    )
    shell.run("summary", "x=t.csv:age,dose", "--out", "r.json", "--field", "total,size")
    assert json.loads(Path("r.json").read_text()) == {
        "total": [6, 60],
        "size": 3,
        "_axes": {"total": [["age", "dose"]]},
    }
    shell.run("summary", "x=t.csv:age,dose", "--out", "r.npz")
    with np.load("r.npz") as saved:
        assert_close(saved["first"], [1, 2, 3])


def test_formulas_in_names_stay_text_and_come_back(shell):
    shell.write("t.csv", "=1+1,@a\n1,2\n3,4\n")
    shell.run("same", "x=t.csv", "--out", "r.csv")
    shell.run("totals", "x=r.csv:=1+1,@a", "--out", "s.csv")
    assert Path("r.csv").read_text().startswith("'=1+1,'@a\n")
    assert [row[0] for row in csv.reader(Path("s.csv").read_text().splitlines())] == ["_name", "'=1+1", "'@a"]


@posix
def test_an_input_is_never_replaced(shell):
    before = Path("t.csv").read_text()
    Path("link.csv").symlink_to("t.csv")
    for name in "t.csv", "./t.csv", "link.csv":
        assert "is an input" in shell.refusal("same", "x=t.csv:age", "--out", name)
    assert Path("t.csv").read_text() == before


def test_a_failed_write_leaves_the_old_file_and_no_litter(shell, monkeypatch):
    def fill_the_disk(stream, *_):
        stream.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setitem(writing.WRITERS, ".json", fill_the_disk)
    shell.write("r.json", "old")
    assert "No space left" in shell.refusal("same", "x=1", "--out", "r.json")
    assert Path("r.json").read_text() == "old"
    assert sorted(os.listdir()) == ["m.hb", "r.json", "t.csv"]


def test_damaged_and_pickled_files_are_refused(shell):
    np.save("p.npy", np.array([{}]), allow_pickle=True)
    shell.write("d.npz", b"PK\x03\x04 and no more")
    shell.write("n.json", '{"a": [1], "_axes": {"a": [["x", "y"]]}}')
    assert "Python objects" in shell.refusal("same", "x=p.npy")
    assert "damaged" in shell.refusal("same", "x=d.npz")
    assert "_axes" in shell.refusal("same", "x=n.json")


def test_explain_takes_the_same_arguments(shell):
    status, out, _ = command("explain", "m.hb", "totals", "x=t.csv:age,dose")
    assert status == 0 and "on 3×2" in out


def test_a_cox_fit_prints_by_covariate(shell):
    lung = DATA / "lung.csv"
    out = command("run", "Prelude.Survival", "cox", f"t={lung}:time", f"d={lung}:event", f"x={lung}:age,sex,ecog").out
    assert [line.split()[:2] for line in out.splitlines()[3:6]] == [
        ["age", "0.0110668"],
        ["sex", "-0.552612"],
        ["ecog", "0.463728"],
    ]


def test_a_closed_pipe_ends_the_run_quietly(shell):
    arguments = [*COMMAND, "run", "Prelude.Core", "positions", "v=v.npy"]
    np.save("v.npy", np.zeros(50_000))
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_levels_come_from_a_column_of_text_and_name_the_result(shell):
    shell.write(
        "m.hb", "fn totals(y: [n], g: [n] in G) ↦ { total ≔ binned(g, y, G) }\nfn at(fit, g in G) ↦ fit.total[g]"
    )
    shell.write("d.csv", "y,g\n1,north\n2,south\n3,north\n5,east\n")
    assert shell.run().out.startswith("totals(y: [n], g: [n] in G)\nat(fit, g in G)")
    printed = shell.run("totals", "y=d.csv:y", "g=d.csv:g", "--out", "fit.json").out
    assert printed.split() == ["total", "east", "5", "north", "4", "south", "2"]
    assert shell.value("at", "fit=fit.json", "g=north") == 4
    assert "`west`" in shell.refusal("at", "fit=fit.json", "g=west")


def test_a_warning_is_one_line_on_stderr(shell):
    shell.write("m.hb", 'fn f(x: [n]) ↦ require n > 9 else warn "only {n} rows" in sum(x)')
    assert shell.run("f", "x=[1, 2]", "--json") == (0, "3.0\n", "warning: only 2 rows\n")


@posix
@pytest.mark.parametrize(
    ("step", "awaited"), [("sin(x)", b"running forever"), ("progress(1, sin(x))", b"running forever [#")]
)
def test_a_long_run_shows_progress_and_stops_on_ctrl_c(shell, step, awaited):
    import pty

    shell.write("m.hb", f"fn forever(x) ↦ if x > 2 then x else forever({step})")
    terminal, device = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    arguments = [*COMMAND, "run", "m.hb", "forever", "x=1"]
    # A test run in the background inherits an ignored SIGINT.
    listen = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(arguments, stderr=device, env=environment, preexec_fn=listen) as process:
        try:
            shown = b""
            while awaited not in shown:
                assert select.select([terminal], [], [], 120)[0], shown
                shown += os.read(terminal, 4096)
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
        finally:
            process.kill()
            os.close(terminal)
            os.close(device)
