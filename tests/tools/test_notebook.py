"""One real IPython runs every cell, in a process of its own, since a shell takes over the one that it is in."""

import json
import os
import subprocess
import sys

import pytest

DRIVER = """
import json, sys
from IPython import InteractiveShell
from IPython.utils.capture import capture_output
shell, shown = InteractiveShell.instance(colors="nocolor"), {}
for name, cell in json.load(sys.stdin).items():
    with capture_output(display=False) as captured:
        succeeded = shell.run_cell(cell).success
    shown[name] = succeeded, captured.stdout + captured.stderr
print(json.dumps(shown))
"""
CELLS = {
    "load": "%load_ext hilbert",
    "define": "%%hilbert\n-- Doubles.\nfn f(x) ↦ 2 · x\ndef lambda ≔ 3\ndef _hidden ≔ 1\ndef spare ≔ 0",
    "names": "spare = 'mine'\nprint(f(2), lambda_, f.__doc__, '_hidden' in dir(), 'rows' in dir())",
    "build": "%%hilbert --engine native\nfn g(x) ↦ f(x) + _hidden",
    "pickle": "import pickle\nprint(pickle.loads(pickle.dumps(g))(2))",
    "redefine": "%%hilbert\nfn f(x) ↦ 10 · x",
    "follow": "print(g(2), spare)",
    "mistake": "%%hilbert\n\nfn f(x) ↦ nope",
    "unharmed": "print(f(1))",
    "refit": "%%hilbert\nfn f(x, y) ↦ x + y",
    "removed": "print(f(1, 2), 'g' in dir())",
    "module": "%%hilbert model\nfn h(x) ↦ x + 1",
    "apart": "print(model.h(1), 'h' in dir())",
    "option": "%%hilbert --engine fast\ndef a ≔ 1",
}


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    environment = {**os.environ, "IPYTHONDIR": str(tmp_path_factory.mktemp("ipython"))}
    return json.loads(
        subprocess.check_output([sys.executable, "-c", DRIVER], input=json.dumps(CELLS).encode(), env=environment)
    )


@pytest.mark.parametrize(
    ("cell", "output"),
    [
        ("names", "4.0 3.0 Doubles. False False"),
        ("pickle", "5.0"),
        ("follow", "21.0 mine"),
        ("unharmed", "10.0"),
        ("removed", "3.0 False"),
        ("apart", "2.0 False"),
    ],
)
def test_cells_give_python_names(shown, cell, output):
    assert shown[cell] == [True, f"{output}\n"]


def test_a_mistake_fails_the_cell_with_no_traceback(shown):
    succeeded, output = shown["mistake"]
    assert not succeeded and output.startswith("CompileError: nope is not defined\n  at <cell>:2:11")
    assert "Traceback" not in output


def test_the_user_is_told_of_a_removed_caller_and_a_bad_option(shown):
    assert shown["refit"][1].startswith("g no longer fits")
    assert not shown["option"][0] and "invalid choice" in shown["option"][1]
