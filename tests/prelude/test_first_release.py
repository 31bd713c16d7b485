"""A source file of the first release still finds every name that it could see, but for the prelude's workings."""

import json

import pytest
from helpers import ROOT

from hilbert.frontend.modules.finding import bundle_of_target, bundle_of_text, public_modules
from hilbert.frontend.modules.linking import link

FIRST = json.loads((ROOT / "tests" / "data" / "first_release" / "prelude.json").read_text(encoding="utf-8"))
MODULES = {name: module for name, module in FIRST.items() if name in public_modules()}


@pytest.mark.parametrize("name", MODULES)
def test_a_module_keeps_its_names_and_their_parameters(name):
    module = link(bundle_of_target(name))
    # Prelude.Factors is public, but Prelude.Kalman has it only through its workings.
    for owner in (name, *(each for each in MODULES[name]["opens"] if each in MODULES and each != "Prelude.Factors")):
        for definition, parameters in MODULES[owner]["defines"].items():
            now = module.lookup(definition).parameters
            assert [each.name for each in now[: len(parameters)]] == parameters
            assert not any(each.is_required for each in now[len(parameters) :]), definition


def test_no_name_has_become_ambiguous():
    everything = link(bundle_of_text(" ".join(f"open {name}" for name in MODULES)))
    assert all(everything.lookup(definition) for module in MODULES.values() for definition in module["defines"])
