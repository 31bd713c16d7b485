"""The list of passes, and the verifier that the random programs run after each of them."""

import pytest
from programs import outcome
from verifier import verify

import hilbert
from hilbert.passes import pipeline
from hilbert.runtime import stored_programs


def test_each_pass_comes_after_those_that_it_needs():
    earlier = {}
    for each in pipeline.PASSES:
        assert each.name not in earlier and set(each.after) <= set(earlier), each.name
        assert not each.is_required or all(earlier[name].is_required for name in each.after), each.name
        earlier[each.name] = each


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("put(x, 0, 1)", "written to, but not owned"),
        ("let y ≔ 2 · x in put(y, 0, 1) + y", "read after its memory was handed on"),
        ("let y ≔ [x, 2 · x] in put(y, 0, 1, 5)[x[0]] + y[0]", "read after its memory was handed on"),
    ],
)
def test_the_verifier_notices_a_missing_copy(body, complaint, monkeypatch):
    compile_program = stored_programs.compile_program
    monkeypatch.setattr(stored_programs, "compile_program", lambda *args: compile_program(*args, inspect=verify))
    hilbert.loads(f"fn f(x) ↦ {body}").f([1, 2])
    idle = [
        each._replace(run=lambda program: None) if each.name == "insert copies" else each for each in pipeline.PASSES
    ]
    monkeypatch.setattr(pipeline, "PASSES", idle)
    with pytest.raises(AssertionError, match=f"after `insert copies`: .*{complaint}"):
        hilbert.loads(f"fn f(x) ↦ {body}").f([1, 2])


def test_the_verifier_notices_a_pass_that_edits_a_node_in_place(monkeypatch):
    def spoil(program):
        program.block.nodes[-1].args = (program.block.nodes[-1],)

    monkeypatch.setattr(pipeline, "PASSES", [*pipeline.PASSES, pipeline.PASSES[-1]._replace(name="spoil", run=spoil)])
    with pytest.raises(AssertionError, match=r"after `spoil`: .* used where it is not defined"):
        outcome("fn f(x) ↦ −x", [[1, 2]])
