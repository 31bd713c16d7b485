"""`whyNotFinite` names the step that first lost a value."""

import numpy as np
import pandas as pd
import pytest
from helpers import refusal

import hilbert
from hilbert.analysis import origins

Y = [4.0, 5, 1, 0]


def search(formula, parameters="y", **options):
    source = f'open Prelude.Distributions\nfn f({parameters}) ↦\n whyNotFinite("it",\n {formula})'
    return hilbert.loads(source, **options).f


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("1 + sum(sqrt(y − 3))", "it is NaN, because sqrt(-2) is NaN (at position 2, where y is 1)"),
        ("2 · sum(ln(y))", "it is -inf, because ln(0) is -inf (at position 3, where y is 0)"),
        ("ln(−1)", "it is NaN, whatever the data"),
        ("sum(y / y)", "it is NaN, because 0 / 0 is NaN (at position 3, where y is 0)"),
        # A loss that the result does not depend on is passed over.
        ("sum(select(y > 3, sqrt(y − 3), 1 / y))", "it is inf, because 1 / 0 is inf (at position 3, where y is 0)"),
        ("sum(exp(ln(y))) + exp(200 · y[0])", "it is inf, because exp(800) is inf"),
        ("sum(sqrt(y − 3)[[0, 3]])", "it is NaN, because sqrt(-3) is NaN (at position 3, where y is 0)"),
        ("(outer(ln(y), [1, 1]) @ [1, 2])[3]", "it is -inf, because ln(0) is -inf (at position 3, where y is 0)"),
        ("let h[t] ≔ ln(y[t] − (if t = 0 then 0 else h[t − 1])) in h", "ln(-0.28473"),
        ("let h[t] ≔ ln(y[t] − (if t = 0 then 0 else h[t − 1])) in h", "is NaN, in turn 2 of h"),
        ("let go(t) ≔ if t = 4 then 0 else go(t + 1) + 1 / y[t] in go(0)", "because 1 / 0 is inf"),
        ("orElse(y[9], 1 / y[3])", "because 1 / 0 is inf"),
        ("let a ≔ 0 in ∂ sum(sqrt(y + a)) / ∂ a", "it is inf, because `sqrt` gives inf (at position 3, where y is 0)"),
        ("y − 1 ∼ Exponential(2)", "it is -inf, because Exponential gives -inf (at position 3, where y is 0)"),
        ("y ∼ Gamma(2, 1)", "because Gamma gives -inf"),
        ("y ∼ Bernoulli(0.5)", "because Bernoulli gives -inf (at position 0, where y is 4)"),
        ("y ∼ Normal(ln(y), 1)", "must be finite (at position 3), because ln(0) is -inf (at position 3, where y is 0)"),
        ("solve(outer(y, y), y)", "because `solve` gives NaN"),
        ("y[9]", "but y has 4 entries"),
    ],
)
def test_the_first_loss_that_matters_is_named(formula, message):
    assert message in refusal(search(formula), Y)


def test_the_error_stands_at_the_operation(engine):
    source = 'fn f(y) ↦\n let z ≔ ln(y)\n in sum(z) + whyNotFinite("it", sum(z))'
    with pytest.raises(hilbert.DomainError) as caught:
        hilbert.loads(source, engine=engine).f(Y)
    assert caught.value.places[0][1:3] == (2, 10)
    assert hilbert.loads(source, engine=engine).f([1, 1]) == 1


def test_a_gap_in_the_data_is_named_by_row_and_column():
    f, x = search("sum((y − x @ [0, 0])²)", "y, x"), pd.DataFrame({"age": [1, 2, 3, 4], "dose": [1, 2, np.nan, 4]})
    assert refusal(f, Y, x) == "it is NaN, because x is NaN (at row 2 of `dose`)"
    assert refusal(f, x.dose, x.fillna(0)) == "it is NaN, because y is NaN (at row 2 of `dose`)"


def test_a_fit_traces_a_failed_check_to_the_data_and_names_its_entry_in_a_batch():
    fit = "maximumLikelihood(p ↦ y ∼ Normal(x @ p.β, p.σ), { β ≔ [0], σ ≔ start })"
    source = f"open Prelude.Distributions open Prelude.Optimize fn f(ys, x, start ≔ 1) ↦ [{fit} for y in ys]"
    f, x = hilbert.loads(source, engine="numpy").f, pd.DataFrame({"dose": [1, 2, np.nan, 4]})
    assert "because x is NaN (at row 2 of `dose`)" in refusal(f, [Y], x)
    assert refusal(f, [Y], x.fillna(0), 0).startswith("p.σ is 0, but")
    assert refusal(f, [Y, [1, 2, np.inf, 3]], x.fillna(0)).endswith("(where y is the entry of ys at position 1)")


def test_a_search_that_is_too_long_gives_up(monkeypatch):
    monkeypatch.setattr(origins, "_MOST_STEPS", 100)
    assert search("let h[t] ≔ ln(y[t]) + (if t = 0 then 0 else h[t − 1]) in h")(np.zeros(1000)) == 1
