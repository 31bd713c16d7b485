import numpy as np
import pytest
from helpers import assert_close, refusal
from hmm_reference import distributions, enumerated, in_logarithms, ln, path_scores, prefixes, random_case

TR, P0 = np.array([[0.7, 0.3], [0.4, 0.6]]), np.array([0.6, 0.4])
LOG_EM = np.log([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]])


@pytest.fixture
def hmm(load):
    return load("Prelude.HiddenMarkov")


@pytest.mark.parametrize("changing", [False, True])
def test_inference_agrees_with_enumerating_the_paths(hmm, changing):
    impossible = 0
    for seed in range(120):
        case = random_case(seed, changing=changing)
        *_, whole = truths = prefixes(*case)
        if whole is None:
            impossible += 1
            assert hmm.logLikelihood(*case) == -np.inf
            for decode in (hmm.filtered, hmm.expectedCounts, hmm.bestPath):
                assert f"impossible at step {truths.index(None)}:" in refusal(decode, *case)
            continue
        counts, (path, log_prob) = hmm.expectedCounts(*case), hmm.bestPath(*case)
        assert_close([hmm.logLikelihood(*case), counts.logLikelihood], [whole.score] * 2)
        assert_close(hmm.filtered(*case), [truth.occupancy[-1] for truth in truths])
        assert_close(counts.occupancy, whole.occupancy)
        assert_close(counts.start, whole.occupancy[0])
        assert_close(counts.transition, whole.transition)
        assert_close([log_prob, *path_scores(path[None], *case)], [whole.best] * 2)
    assert 0 < impossible < 60


@pytest.mark.parametrize("states", [2, 4, 8, 9])
def test_the_best_path_is_the_best_with_few_states_or_many(hmm, states):
    rng = np.random.default_rng(states)
    for scale in (1, 9000):
        case = scale * rng.normal(size=(4, states)), distributions(rng, states, states), distributions(rng, states)
        path, log_prob = hmm.bestPath(*case)
        assert_close([log_prob, *path_scores(path[None], *case)], [enumerated(*case).best] * 2)


def test_sequences_laid_end_to_end_are_independent(hmm):
    rng = np.random.default_rng(0)
    lengths, p0 = [0, 4, 1, 0, 5, 0], distributions(rng, 3)
    log_em, tr = rng.normal(size=(10, 3)), distributions(rng, 9, 3, 3)
    log_em[5:] *= 900
    tr[5:] = np.eye(3)
    tr[3], tr[4] = np.nan, 0
    parts = [(log_em[a:b], tr[a : b - 1], p0) for a, b in [(0, 4), (4, 5), (5, 10)]]
    truths, counts = [enumerated(*part) for part in parts], hmm.expectedCounts(log_em, tr, p0, lengths)
    assert_close(counts.logLikelihood, sum(truth.score for truth in truths))
    assert_close(counts.start, sum(truth.occupancy[0] for truth in truths))
    assert_close(counts.transition, sum(truth.transition for truth in truths))
    assert_close(counts.occupancy, np.vstack([truth.occupancy for truth in truths]))
    assert_close(hmm.filtered(log_em, tr, p0, lengths), np.vstack([hmm.filtered(*part) for part in parts]))
    path, log_prob = hmm.bestPath(log_em, tr, p0, lengths)
    assert_close(path, np.concatenate([hmm.bestPath(*part).path for part in parts]))
    assert_close(log_prob, sum(truth.best for truth in truths))


def test_a_state_comes_back_from_below_the_smallest_float(hmm):
    log_em = np.log([[0.99, 0.01]] * 200 + [[0.01, 0.99]] * 201)
    assert_close(hmm.smoothed(log_em, np.eye(2), [0.5, 0.5]), [[0.01, 0.99]] * 401)
    assert_close(hmm.logLikelihood(log_em, np.eye(2), [0.5, 0.5]), np.log(0.5) + 200 * np.log(0.0099))


@pytest.mark.parametrize("zeros", ["left to right", "two cycles", "scattered"])
def test_states_that_drift_far_apart_keep_even_their_tiny_chances(hmm, zeros):
    gap = np.subtract.outer(np.arange(6), np.arange(6))
    for seed, spread in enumerate([2, 10, 60, 400]):
        rng = np.random.default_rng(seed)
        allowed = {"left to right": gap <= 0, "two cycles": gap % 2 == 0, "scattered": rng.random((6, 6)) < 0.25}[zeros]
        tr = distributions(rng, 6, 6) * (allowed | (gap == 0))
        log_em = spread * (rng.normal(size=(300, 6)) + np.outer(np.linspace(1, -1, 300), np.arange(6)))
        log_em[:, 1:][rng.random((300, 5)) < 0.01 * (seed % 2)] = -np.inf
        case = log_em, tr / tr.sum(axis=1, keepdims=True), distributions(rng, 6)
        counts, truth = hmm.expectedCounts(*case), in_logarithms(*case)
        assert_close(counts.logLikelihood, truth.score)
        assert_close(counts.occupancy, truth.occupancy, 1e-7, 1e-200)
        assert_close(counts.transition, truth.transition, 1e-7, 1e-200)


def test_a_long_sequence_is_rescaled_without_loss(hmm):
    log_em, mix = np.random.default_rng(1).normal(size=(1500, 3)) * 5, np.array([0.2, 0.3, 0.5])
    joint = np.exp(log_em) * mix
    counts = hmm.expectedCounts(log_em, [mix] * 3, mix)
    chances = joint / joint.sum(axis=1, keepdims=True)
    assert_close(counts.logLikelihood, np.log(joint.sum(axis=1)).sum())
    assert_close(counts.occupancy, chances)
    assert_close(counts.transition, chances[:-1].T @ chances[1:])


@pytest.mark.parametrize("outlier", [[-1e20, -1e20, -1e20], [-1e20, -1e20, 0]])
def test_a_wild_outlier_does_not_round_the_other_steps_away(hmm, outlier):
    tr, p0 = [[0.7, 0.3, 0], [0.4, 0.6, 0], [0, 0, 1]], [0.6, 0.4, 0]
    calm = np.log([[0.1, 0.8, 1], [1, 1, 1], [0.1, 0.8, 1], [0.9, 0.1, 1]])
    wild = np.vstack([calm[0], outlier, calm[2:]])
    assert_close(hmm.smoothed(wild, tr, p0), enumerated(calm, tr, p0).occupancy)
    assert hmm.bestPath(wild, tr, p0).path.tolist() == [1, 1, 1, 0]


def test_no_steps(hmm):
    nothing = np.zeros((0, 2))
    assert hmm.logLikelihood(nothing, TR, P0) == 0
    assert hmm.smoothed(nothing, TR, P0).shape == (0, 2)
    assert hmm.bestPath(nothing, TR, P0).path.tolist() == hmm.sampleStates(TR, P0, 0).tolist() == []
    assert_close(hmm.forecast(nothing, TR, P0, 2), [P0, P0 @ TR])


def test_a_forecast_is_the_smoothing_of_missing_steps(hmm):
    padded = np.vstack([LOG_EM, np.zeros((4, 2))])
    assert_close(hmm.forecast(LOG_EM, TR, P0, 4), enumerated(padded, TR, P0).occupancy[3:])
    assert_close(hmm.forecast(LOG_EM, TR, P0, 4, lengths=[2, 1]), enumerated(padded[2:], TR, P0).occupancy[1:])
    assert_close(hmm.forecast(LOG_EM, TR, P0, 1, lengths=[3, 0]), [P0])


def test_a_long_forecast_loses_nothing_to_rows_typed_to_three_digits(hmm):
    assert_close(hmm.forecast(np.zeros((2, 3)), [[0.333] * 3] * 3, [0.333] * 3, 365)[-1], [1 / 3] * 3)


def test_a_bad_row_of_a_changing_chain_is_placed_in_tr_alone(hmm):
    tr = np.full((3, 2, 2), 0.5)
    tr[1, 0, 0] = 0.9
    assert "at position [1, 0] of tr, where" in refusal(hmm.smoothed, np.zeros((4, 2)), tr, P0, [1, 3])


def test_samples_follow_the_chain_and_the_seed(hmm):
    tr = np.array([[0, 0.25, 0.75], [0.5, 0.5, 0], [0.333, 0.333, 0.333]])
    path = hmm.sampleStates(tr, [0, 0, 1], 6000, seed=3)
    moves = np.bincount(3 * path[:-1] + path[1:]).reshape(3, 3)
    assert (path[0], path.dtype, moves[0, 0], moves[1, 2]) == (2, np.int64, 0, 0)
    assert_close(moves / moves.sum(axis=1, keepdims=True), tr, atol=0.04)
    assert_close(hmm.sampleStates(tr, [0, 0, 1], 50, seed=3), path[:50])
    assert (hmm.sampleStates(tr, [0, 0, 1], 50, seed=4) != path[:50]).any()
    assert hmm.sampleStates([np.eye(2), 1 - np.eye(2)], [0, 1], 3).tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"lengths": [1, 1]}, "add up to 2, but there are 3 steps: step 2 is in no sequence"),
        ({"lengths": [1, 3, 1]}, "lengths[1] runs past the end"),
        ({"lengths": [4, -1]}, "position 1"),
        ({"lengths": [1.5, 1.5]}, "position 0"),
        ({"lengths": 2}, "must list lengths"),
        ({"lengths": [[1, 2]]}, "lengths is a 1×2 matrix"),
        ({"logEm": [[0, 0], [0, np.nan]]}, "row 1, column 1"),
        ({"logEm": [[0, 0], [np.inf, 0]]}, "row 1, column 0"),
        ({"logEm": ln([[1, 1], [1, 1], [0, 0]]), "lengths": [1, 2]}, "sequence 1 is impossible at its step 1"),
        ({"tr": [[0.7, 0.3], [0.4, 0.4]]}, "sum to 1"),
        ({"tr": [TR, TR * 2]}, "sum to 1"),
        ({"tr": [TR] * 3}, "3 steps need 2"),
        ({"tr": np.eye(3)}, "tr is a 3×3"),
        ({"p0": [1.5, -0.5]}, "p0 is -0.5"),
    ],
)
def test_bad_input_is_refused_with_its_place(hmm, change, words):
    assert words in refusal(hmm.smoothed, **{"logEm": LOG_EM, "tr": TR, "p0": P0} | change)
