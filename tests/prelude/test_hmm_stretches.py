"""Long sequences, which a hot definition cuts into stretches, and chains whose states drift far apart."""

import numpy as np
import pytest
from helpers import assert_close, refusal
from hmm_reference import distributions, in_logarithms, ln, path_scores, sticky_path

import hilbert
from hilbert.runtime import versions

# The check sees the whole table only if the sequence is taken in one piece.
SOURCE = """
open Prelude.Workings.Stretches
open Prelude.Workings.Trellis

def _pass(quick, logEm: [T, S], tr, p0, mustCut) ≔
  let check(part) ≔ require ¬mustCut ∨ rows(part) < T else "in one piece" in require part < ∞ else "not finite" in 1
  in quick(fromLogLikelihoods, check, logEm, tr, p0, T)

fn score(logEm, tr, p0, mustCut) ↦ _pass(quickScore, logEm, tr, p0, mustCut)
fn occupancy(logEm, tr, p0, mustCut) ↦ _pass(quickOccupancy, logEm, tr, p0, mustCut)
fn path(logEm, tr, p0, mustCut) ↦ _pass(quickPath, logEm, tr, p0, mustCut)
"""
FEW, MANY = 3, 9


@pytest.fixture(scope="module")
def passes():
    return hilbert.loads(SOURCE, engine="native", threads=3)


def sticky_case(seed, states):
    """Some have zeros, ties, gaps and wild outliers, and rows of `tr` that miss 1."""
    rng = np.random.default_rng(seed)
    steps = int(2**16 / states + rng.integers(1, 3000))
    tr = 0.8 * np.eye(states) + 0.2 * distributions(rng, states, states)
    log_em = -((rng.normal(sticky_path(rng, steps, states))[:, None] - np.arange(states)) ** 2) / 2
    if seed % 2:
        tr = np.round(0.7 * np.eye(states) + 0.3 / states, 3)
        log_em = np.round(log_em)
        log_em[rng.random(steps) < 0.1] = 0
        log_em[rng.random(steps) < 0.1, 1] = -np.inf
        log_em[rng.integers(steps)] -= 1e6
    return log_em, tr, np.eye(states)[0]


def best_score(log_em, tr, p0):
    scores, log_tr = ln(p0) + log_em[0].astype(np.longdouble), ln(tr)
    for row in log_em[1:]:
        scores = (scores[:, None] + log_tr).max(axis=0) + row
    return scores.max()


def assert_right(passes, case, must_cut):
    truth, found = in_logarithms(*case), passes.path(*case, must_cut)
    np.testing.assert_allclose(passes.score(*case, must_cut).score, float(truth.score), 1e-13)
    np.testing.assert_allclose(passes.occupancy(*case, must_cut).occupancy, truth.occupancy.astype(float), 1e-9, 1e-300)
    np.testing.assert_allclose([found.score, *path_scores(found.path[None], *case)], float(best_score(*case)), 1e-13)


@pytest.mark.parametrize("states", [FEW, MANY])
@pytest.mark.parametrize("seed", [0, 1])
def test_stretches_give_what_the_textbook_passes_do(passes, states, seed):
    assert_right(passes, sticky_case(seed, states), must_cut=1)


def first_best_path(log_em, log_tr):
    """Viterbi in whole numbers, where a tie goes to the lowest state."""
    scores, origins = log_em[0], []
    for row in log_em[1:]:
        origins.append((scores[:, None] + log_tr).argmax(axis=0))
        scores = (scores[:, None] + log_tr).max(axis=0) + row
    path = [scores.argmax()]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return path[::-1]


@pytest.mark.parametrize("states", [FEW, MANY])
def test_a_tie_goes_to_the_lowest_state_in_stretches_as_in_one_piece(passes, states):
    """Every chance is a power of 3, up to a factor that all paths share, so many paths tie, but not as floats."""
    rng = np.random.default_rng(states)
    powers, moves = -rng.integers(4, size=(2**16 // states + 7, states)), np.eye(states, dtype=int)
    log_em, tr = powers * np.log(3) - 0.1, 3.0**moves / (states + 2)
    p0, expected = np.full(states, 1 / states), first_best_path(powers, moves)
    assert passes.path(log_em, tr, p0, 1).path.tolist() == expected
    assert passes.path(log_em[:2000], tr, p0, 0).path.tolist() == first_best_path(powers[:2000], moves)


def test_a_chain_that_remembers_is_taken_in_one_piece(passes):
    """The places that are tried forget their start, but no stretch can within a long gap."""
    log_em, _, p0 = sticky_case(2, MANY)
    log_em[len(log_em) // 20 : len(log_em) // 5] = 0
    log_em[-3000:-500] = 0
    case = 20 * log_em, 0.999 * np.eye(MANY) + 0.001 / MANY, p0
    for each in (passes.score, passes.occupancy, passes.path):
        assert "in one piece" in refusal(each, *case, 1)
    assert_right(passes, case, must_cut=0)


@pytest.mark.parametrize("step", [0, 5000, -1])
def test_stretches_miss_no_bad_or_impossible_step(passes, step):
    log_em, tr, p0 = sticky_case(4, MANY)
    for each in (passes.score, passes.occupancy, passes.path):
        log_em[step] = -np.inf
        assert each(log_em, tr, p0, 0).stuck == step % len(log_em)
        log_em[step, 2] = np.inf
        assert f"not finite (at row {step % len(log_em)}, column 2, where logEm" in refusal(each, log_em, tr, p0, 0)


def test_a_score_past_the_lowest_float_is_minus_infinity(passes):
    log_em, tr, p0 = sticky_case(4, MANY)
    log_em[::10] = -1e308
    assert passes.score(log_em, tr, p0, 0).score == passes.path(log_em, tr, p0, 0).score == -np.inf


def test_the_number_of_threads_changes_no_bit(passes):
    case, alone = sticky_case(6, MANY), hilbert.loads(SOURCE, engine="native", threads=1)
    assert np.array_equal(alone.occupancy(*case, 1).occupancy, passes.occupancy(*case, 1).occupancy)


def test_first_calls_and_short_data_do_not_pay_for_stretches(monkeypatch):
    log_em, tr, p0 = sticky_case(0, FEW)
    monkeypatch.setattr(versions, "_ENTRIES_WHEN_HOT", 2 * log_em.size)
    score = hilbert.loads(SOURCE, engine="numpy").score
    for steps in (1000, 1000, None, None):
        assert "in one piece" in refusal(score, log_em[:steps], tr, p0, 1)
    assert score(log_em, tr, p0, 1).stuck == -1


def test_a_view_that_is_returned_shares_no_memory():
    source = "fn f(x: [n]) ↦ let s[t] ≔ if t = 0 then 0 else s[t − 1] + x[t] in { a ≔ s[1:], b ≔ s[:n − 1], c ≔ x[1:] }"
    x = np.arange(20.0)
    for engine in ("numpy", "native"):
        a, b, c = hilbert.loads(source, engine=engine).f(x[2:])
        assert not (np.shares_memory(a, b) or np.shares_memory(c, x))
        assert np.array_equal(a[:-1], b[1:])


@pytest.mark.parametrize("sharpness", [1, 30])
def test_a_left_to_right_chain_keeps_its_early_states(load, sharpness):
    """The evidence turns back to the first state, long after that has fallen below the smallest float."""
    rng, hmm = np.random.default_rng(sharpness), load("Prelude.HiddenMarkov")
    tr = np.triu(distributions(rng, 3, 3))
    log_em = sharpness * (rng.normal(size=(700, 3)) + np.repeat([[-3, 0, 1], [9, 0, -1]], [400, 300], axis=0))
    case = log_em, tr / tr.sum(axis=1, keepdims=True), distributions(rng, 3)
    truth = in_logarithms(*case)
    assert truth.occupancy[350, 0] > 0.99
    assert_close(hmm.logLikelihood(*case), float(truth.score))
    assert_close(hmm.smoothed(*case), truth.occupancy.astype(float))
