import tracemalloc

import numpy as np
import pytest
from helpers import assert_close, refusal
from hmm_reference import distributions, enumerated, ln, prefixes

import hilbert

EXACT = {"start": [1, 0], "transition": [[0.75, 0.25], [0, 1]], "emission": [[1, 0, 0], [0, 0.5, 0.5]]}


@pytest.fixture
def hmm(load):
    return load("Prelude.DiscreteHmm")


def random_model(rng, states=3, symbols=4, harsh=False):
    shapes = {"start": [states], "transition": [states, states], "emission": [states, symbols]}
    return {name: distributions(rng, *shape, harsh=harsh) for name, shape in shapes.items()}


def trellis(model, obs):
    return ln(model["emission"].T[obs]), model["transition"], model["start"]


def test_scores_and_counts_agree_with_enumerating_the_paths(hmm):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        model, obs = random_model(rng, harsh=seed % 3 > 0), rng.integers(4, size=rng.integers(1, 7))
        # A model need not be stochastic.
        model["emission"] *= rng.choice([1, 1e-30, 1e19, 1e39, 1e200])
        model["transition"] *= rng.choice([1, 1, 1e-30, 3, 1e150])
        truth = enumerated(*trellis(model, obs))
        assert_close(hmm.hmmLogLikelihood(model, obs), truth.score if truth else -np.inf)
        if truth:
            counts = hmm.hmmCounts(model, [obs])
            assert_close(counts.start, truth.occupancy[0])
            assert_close(counts.transition, truth.transition)
            assert_close(counts.emission, truth.occupancy.T @ np.eye(4)[obs])


def test_the_scaled_pass_gives_beliefs_and_the_chance_of_each_symbol(hmm):
    model, obs = random_model(np.random.default_rng(0)), [3, 0, 0, 2, 1]
    truths, (alphas, scales) = prefixes(*trellis(model, obs)), hmm.hmmForwardScaled(model, obs)
    assert_close(alphas, [truth.occupancy[-1] for truth in truths])
    assert_close(np.log(scales).cumsum(), [truth.score for truth in truths])
    assert hmm.hmmForwardScaled(model, []).alphas.shape == (0, 3)


def test_the_scaled_pass_goes_on_from_uniform_after_an_impossible_step(hmm):
    alphas, scales = hmm.hmmForwardScaled(EXACT, [1, 0, 2, 0])
    assert_close(alphas, [[0.5, 0.5], [1, 0], [0, 1], [0.5, 0.5]])
    assert_close(scales, [0, 0.375, 0.125, 0])


def test_only_an_impossible_sequence_has_probability_zero(hmm):
    dataset = [[0, 1], [], [1], [0] + [1] * 1200]
    assert_close(hmm.hmmBatchedLogLikelihood(EXACT, dataset), [np.log(1 / 8), 0, -np.inf, -1202 * np.log(2)])
    assert_close(hmm.hmmBatchedForward(EXACT, dataset), [1 / 8, 1, 0, 5e-324], atol=0)
    assert hmm.hmmBatchedForward(EXACT, []).shape == (0,)


def test_baum_welch_never_lowers_the_likelihood_and_keeps_zeros(hmm):
    rng = np.random.default_rng(2)
    model, dataset = random_model(rng), [rng.integers(4, size=length) for length in (12, 0, 1, 20)]
    model["transition"][0], model["emission"][1], model["start"] = [0.5, 0.5, 0], [0, 0.2, 0.3, 0.5], [0.5, 0.5, 0]
    scores = []
    for _ in range(25):
        model, score = hmm.baumWelchEpoch(model, dataset)
        scores.append(score)
    assert np.diff(scores).min() > 0
    assert model.transition[0, 2] == model.emission[1, 0] == model.start[2] == 0
    assert_close([model.start.sum(), *model.transition.sum(axis=1), *model.emission.sum(axis=1)], np.ones(7))


def test_counts_add_up_over_parts_of_a_corpus(hmm):
    rng = np.random.default_rng(3)
    model, dataset = random_model(rng), [rng.integers(4, size=length) for length in (5, 9, 1, 7)]
    pooled = hmm.hmmUpdate(
        model, hmm.hmmAddCounts(hmm.hmmCounts(model, dataset[:1]), hmm.hmmCounts(model, dataset[1:]))
    )
    whole = hmm.baumWelchEpoch(model, dataset)
    for part, expected in zip([*pooled.model, pooled.logLikelihood], [*whole.model, whole.logLikelihood], strict=True):
        assert_close(part, expected)


def test_a_state_without_counts_keeps_its_rows(hmm):
    model, score = hmm.baumWelchStep(EXACT, [0, 0])
    assert_close(score, np.log(0.75))
    assert_close(model.transition, np.eye(2))
    assert_close(model.emission, EXACT["emission"])
    for nothing in ([], [[]]):
        assert_close(hmm.baumWelchEpoch(EXACT, nothing).model.transition, EXACT["transition"])


def test_normalizing(hmm):
    assert_close(hmm.normalizeVec([1e308, 1e308]).unit, [0.5, 0.5])
    assert_close(np.hstack(hmm.normalizeVec([0, 0, 0, 0])), [0.25] * 4 + [0])
    assert "position 1" in refusal(hmm.normalizeVec, [1, -1])


@pytest.mark.parametrize("symbol", [-1, 0.5, 3, np.nan, np.inf])
def test_a_bad_symbol_is_refused_with_its_place(hmm, symbol):
    assert "position 2" in refusal(hmm.baumWelchStep, EXACT, [0, 0, symbol])
    message = refusal(hmm.baumWelchEpoch, EXACT, [[0], [], [0, symbol]])
    assert "sequence 2" in message
    assert "position 1" in message


def test_bad_models_and_impossible_sequences_are_refused(hmm):
    assert "impossible at step 2" in refusal(hmm.baumWelchStep, EXACT, [0, 1, 0])
    assert "sequence 1 is impossible at its step 2" in refusal(hmm.baumWelchEpoch, EXACT, [[0], [0, 1, 0]])
    assert "m.start is -1" in refusal(hmm.hmmLogLikelihood, EXACT | {"start": [2, -1]}, [0])
    assert "m.transition is a 3×3" in refusal(hmm.hmmLogLikelihood, EXACT | {"transition": np.eye(3)}, [0])
    assert "at least one state" in refusal(hmm.hmmInit, 0, 2)


def test_an_epoch_builds_no_table_of_steps_by_symbols_or_by_pairs_of_states():
    rng, states, steps = np.random.default_rng(4), 20, 5000
    model, dataset = random_model(rng, states, symbols=500), list(rng.integers(500, size=(100, steps // 100)))
    epoch = hilbert.load("Prelude.DiscreteHmm", engine="native").baumWelchEpoch
    epoch(model, dataset)
    tracemalloc.start()
    epoch(model, dataset)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5 * steps * states * 8


@pytest.mark.parametrize(
    ("start", "stay", "emission"),
    [
        ([1, 1e-250], 1, [[1e39, 1e39, 0], [10, 1e39, 1e39]]),  # the backward pass comes close to overflow
        ([1, 1e-200], 1e250, [[1, 1, 0], [1e-122, 1, 1]]),  # a large transition hides an underflow
    ],
)
def test_a_model_far_from_stochastic_loses_no_state(hmm, start, stay, emission):
    counts = hmm.hmmCounts({"start": start, "transition": stay * np.eye(2), "emission": emission}, [[0, 1, 2]])
    assert_close(counts.logLikelihood, np.log([start[1], stay, stay, *emission[1]]).sum())
    assert_close(counts.emission, [[0, 0, 0], [1, 1, 1]])
