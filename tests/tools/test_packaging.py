import pickle
import re

import pytest
from helpers import ROOT
from source_tools import install, python

import hilbert

USER_SCRIPT = """\
from hilbert.prelude import Core, Survival
fit = Survival.cox([1, 2], [1, 0], [[0.5], [1.5]], ridge=0.1)
print(fit.coef, Survival.cox.explain([1], [1], [[1]]).upper(), Core.argmax([1, 2]) + 1)
Survival.coxx
Survival.kaplanMeier([1], [1], levle=0.9)
fit.coefs
Core.argmax([1, 2]).upper()
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    install(ROOT, folder := tmp_path_factory.mktemp("site"))
    return folder


def test_the_wheel_works_outside_the_checkout(site, tmp_path):
    script = """
import pygments.lexers
from hilbert.frontend.modules.finding import SHIPPED
from hilbert.prelude import Core
print(SHIPPED, Core.sum([1, 2]), pygments.lexers.get_lexer_for_filename("m.hb").name)"""
    assert python("-c", script, site=site, cwd=tmp_path) == f"{site / 'hilbert' / 'prelude'} 3.0 Hilbert\n"


def test_a_type_checker_sees_the_prelude(site, tmp_path):
    (tmp_path / "user.py").write_text(USER_SCRIPT)
    report = python("-m", "mypy", "--strict", "user.py", site=site, cwd=tmp_path)
    assert re.findall(r"user.py:(\d+): error", report) == ["4", "5", "6", "7"], report


def test_importing_loads_nothing_heavy(site, tmp_path):
    heavy = "numpy lark llvmlite scipy typer rich pygments IPython matplotlib"
    script = f"import sys, hilbert; print([name for name in {heavy!r}.split() if name in sys.modules])"
    assert python("-c", script, site=site, cwd=tmp_path) == "[]\n"


def test_every_form_of_import_gives_one_module():
    import hilbert.prelude.Checks as dotted
    from hilbert.prelude import Checks
    from hilbert.prelude.Checks import checkFinite

    assert dotted is Checks is hilbert.prelude.Checks and "Core" in dir(hilbert.prelude)
    assert pickle.loads(pickle.dumps(checkFinite))([1]) == pickle.loads(pickle.dumps(Checks)).checkFinite(1) == 1


def test_a_misspelt_module_gets_a_suggestion():
    with pytest.raises(ImportError, match=r"did you mean Prelude\.Checks"):
        from hilbert.prelude import Cheks  # noqa: F401
    assert not hasattr(hilbert.prelude, "Cheks")
