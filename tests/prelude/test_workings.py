"""The modules that the prelude is built from stay out of users' programs."""

import pytest
from helpers import refusal

import hilbert
from hilbert.frontend.modules.finding import WORKINGS, bundle_of_target, public_modules, shipped_modules
from hilbert.frontend.modules.linking import link


@pytest.mark.parametrize("name", public_modules())
def test_no_public_module_passes_its_workings_on(name):
    assert not [each.name for each in link(bundle_of_target(name)).opened if each.name.startswith(WORKINGS)]


def test_every_working_is_used_and_has_no_entry_point():
    used = {each.name for name in public_modules() for each in bundle_of_target(name)}
    assert used == set(shipped_modules())
    assert not [name for name in used if name.startswith(WORKINGS) and hilbert.load(name).__all__]


def test_a_working_is_out_of_reach_unless_it_is_opened():
    call = "def one ≔ {}checkLengths([1, 2], 3)"
    assert "checkLengths is not defined" in refusal(hilbert.loads, "open Prelude.Sequences " + call.format(""))
    assert "has no checkLengths" in refusal(hilbert.loads, "open Prelude.Sequences " + call.format("Sequences."))
    assert not hasattr(hilbert.load("Prelude.Sequences"), "checkLengths")
    assert "did you mean Prelude.Workings.Trellis" in refusal(hilbert.loads, "open Prelude.Trellis")
    assert hilbert.loads("open Prelude.Workings.Trellis " + call.format("")).one == 1
