from helpers import ROOT
from source_tools import command, install, python

EXAMPLE = ROOT / "examples" / "extension"
SCRIPT = """
import hilbert
from hilbert.prelude import Growth
print(round(Growth.fitGrowth([0, 2], [1, 4]).doublingTime, 9))
print(hilbert.loads("open Prelude.Growth fn f(t) |-> logisticGrowth(t, 1, 1, 2)").f(0))
"""


def test_its_examples_hold():
    assert command("test", EXAMPLE) == (0, "3 examples passed\n", "")


def test_it_can_be_opened_once_it_is_installed(tmp_path):
    site = tmp_path / "site"
    assert "ImportError: there is no module Prelude.Growth" in python("-c", SCRIPT, site=site, cwd=tmp_path)
    install(EXAMPLE, site)
    assert python("-c", SCRIPT, site=site, cwd=tmp_path) == "1.0\n1.0\n"
    assert python("-m", "hilbert", "test", "Prelude.Growth", site=site, cwd=tmp_path) == "3 examples passed\n"
