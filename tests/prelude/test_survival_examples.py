"""The figures are R's."""

import runpy

import pytest
from helpers import ROOT


@pytest.mark.parametrize(
    ("script", "lines"),
    [
        ("lung", ["men: median 270 days", "women: median 426 days", "0.575 (0.414 to 0.799)", "concordance 0.637"]),
        ("infections", ["rate ratio 0.337 (0.189 to 0.600)", "proportional hazards: p = 0.90"]),
        ("heart", ["transplant 1.016 (0.555 to 1.861)", "transplant 0.180 (0.104 to 0.310)"]),
    ],
)
def test_example(script, lines, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{script}.py"))
    printed = capsys.readouterr().out
    assert [line for line in lines if line not in printed] == []
