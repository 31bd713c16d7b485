"""Runs every snippet of the manual, page by page, in a scratch folder that has a copy of examples/."""

import doctest
import functools
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from helpers import ROOT

from hilbert.frontend.modules.finding import bundle_of_target, bundle_of_text
from hilbert.frontend.modules.linking import link
from hilbert.tools.doc_examples import run_examples

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^( *)(`{3,})(\w*).*\n((?:.*\n)*?)\1\2$", re.MULTILINE)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# Hilbert's own commands, and those that make or show a file for them. Installing and building are left out.
RUNNABLE = re.compile(r"(hilbert|python -m hilbert|echo|printf|cat|head) ")
LENIENT = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
CELLS = (
    "import sys, IPython\nfor cell in sys.argv[1:]: IPython.InteractiveShell.instance().run_cell(cell).raise_error()"
)


def run_python(code, namespace, page, line):
    if not code.startswith(">>>"):
        return exec(compile("\n" * line + code, str(page), "exec"), namespace)
    session = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
    session.globs, report = namespace, []
    doctest.DocTestRunner(verbose=False, optionflags=LENIENT).run(session, out=report.append, clear_globs=False)
    assert not report, "".join(report)


def run_hilbert(code):
    if named := re.match(r"-- file: (\S+)", code):
        file = Path(named[1])
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(code, encoding="utf-8")
    bundle = bundle_of_target(file) if named else bundle_of_text(code)
    link(bundle)
    assert not [str(outcome) for outcome in run_examples(bundle) if outcome.problem]


def run_console(code):
    """A command must succeed, unless it is shown with an error. Output is compared where some is shown."""
    for command, shown in COMMAND.findall(code):
        if RUNNABLE.match(command):
            done = subprocess.run(f"exec 2>&1\n{command}", shell=True, input=b"", capture_output=True, timeout=300)
            printed = done.stdout.decode()
            report = f"$ {command}\n{printed}"
            assert (done.returncode != 0) == bool(re.search("^error:", shown, re.MULTILINE)), report
            assert not shown.strip() or doctest.OutputChecker().check_output(shown, printed, LENIENT), report


def run_page(page):
    text, namespace, cells = page.read_text(encoding="utf-8"), {"__name__": "__main__"}, []
    for block in FENCE.finditer(text):
        language, code, line = block[3], textwrap.dedent(block[4]), text.count("\n", 0, block.start(4))
        if language in ("python", "pycon"):
            run_python(code, namespace, page, line)
        elif language == "hilbert":
            run_hilbert(code)
        elif language == "console":
            run_console(code)
        elif language == "ipython":
            cells.append(code)
    if cells:
        subprocess.run([sys.executable, "-c", CELLS, *cells], check=True, timeout=300)


@functools.cache
def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name, value in {"MPLBACKEND": "Agg", "COLUMNS": "120", "IPYTHONDIR": str(tmp_path / ".ipython")}.items():
        monkeypatch.setenv(name, value)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_snippet_runs(page, scratch):
    run_page(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists() and (not anchor or anchor in anchors(file)), f"{target}#{anchor}"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "assert 1 == 2"),
        ("python", ">>> 1 + 1\n3"),
        ("hilbert", "-- >>> c\n-- 2\ndef c ≔ 1"),
        ("console", "$ hilbert check absent.hb"),
        ("console", "$ hilbert check Prelude.Core\nsomething else"),
    ],
)
def test_a_wrong_snippet_is_caught(language, code, scratch):
    (scratch / "page.md").write_text(f"```{language}\n{code}\n```\n", encoding="utf-8")
    with pytest.raises(AssertionError):
        run_page(scratch / "page.md")
