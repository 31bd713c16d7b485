"""Compiled programs on disk."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close

import hilbert
from hilbert.runtime import python_code, stored_programs

WEIGHED = """open Weights
fn total(x) ↦ require x ≥ 0 else "a count cannot be negative" in sum(weight · x)
fn through(f, x) ↦ f(x)"""


@pytest.fixture(autouse=True)
def compiled(tmp_path, monkeypatch):
    """The name of each definition that is compiled."""
    found, compile_program = [], stored_programs.compile_program
    monkeypatch.setenv("HILBERT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(stored_programs, "_FEWEST_NODES", 0)
    monkeypatch.setattr(stored_programs, "compile_program", lambda *a: found.append(a[0].name) or compile_program(*a))
    return found


@pytest.fixture
def weighed(tmp_path):
    def load(weight=2, **options):
        (tmp_path / "Weights.hb").write_text(f"def weight := {weight}")
        return hilbert.loads(WEIGHED, path=tmp_path, **options)

    return load


def test_a_second_process_compiles_nothing(weighed, compiled, engine):
    assert [weighed(engine=engine).total(x) for x in ([1, 2], [1, 2, 3])] == [6, 12]
    assert compiled == ["total"]


def test_a_second_process_loads_the_bytecode_of_its_python(weighed, monkeypatch):
    assert weighed(engine="numpy").total([1, 2]) == 6
    monkeypatch.setattr(python_code, "_Writer", None)
    assert weighed(engine="numpy").total([1, 3]) == 8


def test_whatever_could_change_a_program_makes_a_new_one(weighed, compiled, monkeypatch):
    assert weighed().total([1, 2]) == 6
    assert weighed(3).total([1, 2]) == 9
    assert weighed().total([[1, 2]]) == 6
    assert weighed(optimize=False).total([1, 2]) == 6
    monkeypatch.setattr(stored_programs, "_COMPILER", "the next release")
    assert weighed().total([1, 2]) == 6
    assert len(compiled) == 5


def test_a_definition_that_is_passed_counts_with_its_source(weighed, compiled):
    passed = (hilbert.loads(f"fn f(x) ↦ x + {k}").f for k in (1, 2, 1))
    assert [weighed().through(f, 10) for f in passed] == [11, 12, 11]
    assert compiled == ["through"] * 2


def test_a_failed_check_reads_as_it_did(weighed, compiled, engine):
    messages = []
    for _ in range(2):
        total = weighed(engine=engine).total
        assert total(pd.DataFrame({"hens": [1, 2, 3], "geese": 0})) == 12 and len(compiled) == 1
        for _ in range(2):
            with pytest.raises(hilbert.DomainError, match="geese") as caught:
                total(pd.DataFrame({"hens": [1, 2, 3], "geese": [0, -1, 0]}))
            messages.append(str(caught.value))
    assert len(set(messages)) == 1 and len(compiled) == 1


def test_a_stored_fit_gives_the_same_bits(compiled):
    rng = np.random.default_rng(0)
    study = rng.random(50), rng.random(50) < 0.7, rng.normal(size=(50, 2))
    first, second = (hilbert.load("Prelude.Survival").cox for _ in range(2))
    assert first(*study).coef.tobytes() == second(*study).coef.tobytes() and compiled == ["cox"]
    assert first.explain(*study) == second.explain(*study)


def test_a_program_too_deep_to_store_still_runs(compiled):
    chain = "\n".join(f"def f{k}(x) ≔ f{k + 1}(x) + 1" for k in range(1500)) + "\ndef f1500(x) ≔ x"
    assert_close(hilbert.loads(chain).f0(0), 1500)
