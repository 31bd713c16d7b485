"""What a first call does without."""

import importlib.metadata
import json
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from helpers import ROOT
from scipy import special

import hilbert
from hilbert.frontend.modules import linking, on_demand
from hilbert.frontend.modules.finding import bundle_of_target, shipped_modules
from hilbert.frontend.modules.linking import link
from hilbert.frontend.syntax import parse_tables, parser
from hilbert.ir.primitives import special_functions
from hilbert.runtime.variants import Variants


def test_a_small_study_needs_no_scipy_or_new_tables_and_llvm_only_in_a_loop():
    script = """
import sys, lark
lark.Lark.__init__ = None
from hilbert.prelude import Survival
time, event, x = [3, 1, 4, 1.5, 9, 2, 6], [1, 1, 0, 1, 1, 1, 0], [2, 7, 1, 8, 2, 1, 8]
Survival.kaplanMeier(time, event), Survival.cox(time, event, x)
for calls in (2, 2):
    [Survival.cox(time, event, x) for _ in range(calls)]
    print([name for name in ("scipy", "llvmlite") if name in sys.modules])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n['llvmlite']\n"


@pytest.mark.parametrize("library", ["lark", "llvmlite"])
def test_a_library_whose_private_parts_are_used_is_bounded_just_above_the_tested_release(library):
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    major, minor = map(int, importlib.metadata.version(library).split(".")[:2])
    assert any(each.startswith(library) and each.endswith(f"<{major}.{minor + 1}") for each in needed)


def test_the_stored_tables_are_those_of_the_grammar(monkeypatch):
    assert json.loads(parse_tables.STORED.read_bytes())["grammar"] == parse_tables.checksum(), "run `make docs`"
    text, stored = (
        shipped_modules()["Prelude.Core"].read_text(encoding="utf-8"),
        parse_tables.parser(postlex=parser._Words()),
    )
    monkeypatch.setattr(parse_tables, "checksum", lambda: 0)
    built = parse_tables.parser(postlex=parser._Words())
    assert stored.source_path != built.source_path and stored.parse(text) == built.parse(text)


@pytest.mark.parametrize("name", shipped_modules())
def test_a_shipped_module_read_on_demand_is_the_whole_module(name):
    source = (bundle := bundle_of_target(name))[-1].source
    whole, definitions = parser.parse(source), link(bundle).definitions
    fresh = linking._link_one.__wrapped__(name, source, (), True, False)[0].definitions
    assert all(isinstance(each._written, on_demand.Unread) for each in fresh.values())
    assert on_demand.openings(source) == whole.openings
    assert tuple(each.declaration for each in definitions.values()) == whole.declarations


def test_the_shipped_modules_need_no_checking():
    mistakes = []
    for name in shipped_modules():
        link(bundle_of_target(name), mistakes)
    assert mistakes == []


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (special_functions.erfc, special.erfc),
        (special_functions.ln_gamma, special.gammaln),
        (special_functions.erfc_inverse, special.erfcinv),
        *(
            (lambda x, a=a: special_functions.gamma_tail(a, x), lambda x, a=a: special.gammaincc(a, x))
            for a in (0, 0.3, 0.5, 1, 1.5, 7, 20.5, 100, np.inf, np.nan)
        ),
    ],
)
def test_special_functions_of_a_few_entries(ours, theirs):
    edges = [0, 1, 2, 3, 0.5, 1.01, 0.95, 1.99, 1e-305, 1e-200, 1e305, np.inf, np.nan, -1, -2.5]
    xs = np.concatenate([edges, 10 ** np.random.default_rng(0).uniform(-4, 3, 300)])
    np.testing.assert_allclose([ours(x) for x in xs], theirs(xs), rtol=1e-12, atol=1e-300)
    assert (ours(np.ones((2, 0))).shape, ours(np.ones((2, 3))).shape, np.shape(ours(1.0))) == ((2, 0), (2, 3), ())


def test_a_tree_of_partial_sums_is_soon_worth_a_kernel(monkeypatch):
    compiled = []
    monkeypatch.setattr(Variants, "compile", lambda *_: compiled.append(1))
    f = hilbert.loads("fn f(u, v) ↦ [sum(u[j] < u[i] ∧ v[j] < v[i] for j) for i]").f
    f(*np.random.default_rng(0).random((2, 150_000)))
    assert compiled


def test_ln_gamma_keeps_its_digits_beside_its_zeros():
    gap = 2.0**-40
    found = special_functions.ln_gamma(np.array([1 + gap, 1 - gap, 2 - gap]))
    np.testing.assert_allclose(found / gap, [-np.euler_gamma, np.euler_gamma, np.euler_gamma - 1], rtol=1e-11)
