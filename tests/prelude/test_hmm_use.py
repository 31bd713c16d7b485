"""What one does with a fit: decoding, simulating, refining; and the forms of covariance and known states."""

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, assert_close, dataset, refusal
from hmm_reference import enumerated, sticky_path
from scipy import stats

import hilbert

QUAKES, GEYSER = dataset("earthquakes")["count"], pd.read_csv(DATA / "geyser.csv")
ERUPTIONS = GEYSER.to_numpy()
CHAIN = {"start": [0.5, 0.5], "transition": [[0.9, 0.1], [0.3, 0.7]]}
COVARIANCES = np.array([[[4, -1], [-1, 1]], [[1, 0.5], [0.5, 9]]])


@pytest.fixture(scope="module")
def hmm():
    return hilbert.load("Prelude.HiddenMarkov")


@pytest.fixture(scope="module")
def fit(hmm):
    return hmm.fitGaussian(GEYSER, 2)


@pytest.mark.parametrize(
    ("parameters", "x", "law"),
    [
        ({"rates": [1, 6]}, [0, 7, 3, 3], lambda s: stats.poisson([1, 6][s]).logpmf),
        ({"emission": [[0.8, 0.2], [0.3, 0.7]]}, [0, 1, 1, 0], lambda s: stats.bernoulli([0.2, 0.7][s]).logpmf),
        ({"means": [0, 3], "covariances": [1, 4]}, [0.2, 4, 1, 2], lambda s: stats.norm(3 * s, 1 + s).logpdf),
        (
            {"means": [[0, 0], [3, 3]], "covariances": COVARIANCES},
            [[0, 1], [3, 2], [2, 2], [1, 0]],
            lambda s: stats.multivariate_normal([3 * s] * 2, COVARIANCES[s]).logpdf,
        ),
    ],
)
def test_decoding_agrees_with_enumerating_the_paths(hmm, parameters, x, law):
    decode, table = hmm.decode, np.column_stack([law(s)(x) for s in (0, 1)])
    learned = {"start": [1, 0], "shares": [0.7, 0.3]}
    for more, p0 in [({}, [0.5, 0.5]), (learned | {"sequences": 1}, [0.7, 0.3]), (learned | {"sequences": 2}, [1, 0])]:
        found, truth = decode(CHAIN | parameters | more, x), enumerated(table, CHAIN["transition"], p0)
        assert_close(found.probabilities, truth.occupancy)
        assert_close(found.logLikelihood, truth.score)
    twice = decode(CHAIN | parameters | more, x + x, lengths=[4, 4])
    assert twice.path.tolist() == 2 * found.path.tolist()


def test_new_data_need_not_begin_as_the_fitted_data_did(hmm, fit):
    path = hmm.decode(fit, GEYSER).path
    assert fit.start[path[1]] < 1e-100
    assert_close(fit.shares, np.bincount(path) / 299, atol=0.01)
    first_release = dict(zip(fit._fields[:9], fit, strict=False))
    for each in (fit, first_release):
        assert hmm.decode(each, GEYSER[1:]).path.tolist() == path[1:].tolist()
    assert_close(hmm.startOf(first_release), fit.shares, atol=0.01)


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (GEYSER[["duration", "waiting"]], "`duration`, `waiting`"),
        (GEYSER.set_axis(["height", "heat"], axis=1), "`height`, `heat`"),
        (GEYSER["waiting"], "as the fit, 2, but has 1"),
    ],
)
def test_other_columns_are_refused(hmm, fit, x, words):
    assert words in refusal(hmm.decode, fit, x)


def test_a_family_of_ones_own_does_not_pass_for_a_table_of_symbols(hmm):
    for emission, words in [([2, 9], "family is unknown"), ([[2, 1], [9, 3]], "sum to 1")]:
        assert words in refusal(hmm.simulate, CHAIN | {"emission": emission}, 5)
        assert words in refusal(hmm.decode, CHAIN | {"emission": emission}, [0, 1])


def test_simulation_follows_the_model_and_the_seed(hmm):
    model = CHAIN | {"means": [[0, 10], [5, -5]], "covariances": COVARIANCES}
    states, x = hmm.simulate(model, 20_000, seed=1)
    assert_close(states.mean(), 0.25, atol=0.02)
    for s in (0, 1):
        assert_close(x[states == s].mean(axis=0), model["means"][s], atol=0.15)
        assert_close(np.cov(x[states == s].T), COVARIANCES[s], rtol=0.1, atol=0.1)
    assert_close(hmm.simulate(model, 50, seed=1).observations, x[:50])
    assert (hmm.simulate(model, 50, seed=2).observations != x[:50]).all()
    assert hmm.simulate(model, 0).observations.shape == (0, 2)


@pytest.mark.parametrize(
    ("parameters", "mean", "variance", "kind"),
    [
        ({"rates": [2, 40]}, 40, 40, "i"),
        ({"emission": [[1, 0, 0], [0, 0.5, 0.5]]}, 1.5, 0.25, "i"),
        ({"means": [0, 7], "covariances": [1, 9]}, 7, 9, "f"),
    ],
)
def test_each_family_is_simulated(hmm, parameters, mean, variance, kind):
    states, x = hmm.simulate(CHAIN | parameters, 20_000)
    assert x.dtype.kind == kind
    assert_close([x[states == 1].mean(), x[states == 1].var()], [mean, variance], rtol=0.06)


@pytest.mark.parametrize(("diagonal", "tied", "free"), [(1, 0, 11), (0, 1, 10), (1, 1, 9)])
def test_a_restricted_covariance_is_a_maximum_among_its_kind(hmm, diagonal, tied, free):
    x = np.where(np.random.default_rng(0).random(ERUPTIONS.shape) < 0.1, np.nan, ERUPTIONS)
    fit = hmm.fitGaussian(x, 2, tolerance=1e-10, diagonal=diagonal, tied=tied)
    assert_close(fit.aic, 2 * free - 2 * fit.logLikelihood)
    assert (fit.covariances[:, 0, 1] == 0).all() == diagonal
    assert np.array_equal(*fit.covariances) == tied

    def score(means, covariances):
        return hmm.logLikelihood(hmm.multiNormalLogEm(x, means, covariances), fit.transition, fit.start)

    assert_close(score(fit.means, fit.covariances), fit.logLikelihood)
    for nudges in 1e-3 * np.random.default_rng(1).normal(size=(10, 3, 2, 2)):
        change = nudges[1:] + nudges[1:].mT
        for sign in (1, -1):
            scaled = fit.covariances * (1 + sign * (change[0] if tied else change))
            assert max(score(fit.means, scaled), score(fit.means * (1 + sign * nudges[0]), fit.covariances)) < (
                fit.logLikelihood
            )
    refined = hmm.refineHmm(hmm.multiNormalTable, hmm.multiNormalUpdate, x, fit)
    assert_close(refined.covariances, fit.covariances, rtol=1e-4)


def test_a_tied_variance_gives_a_device_that_is_off_its_own_state(hmm):
    on = np.repeat([0, 1] * 4, 50)
    x = on * np.random.default_rng(0).normal(50, 5, 400)
    fit = hmm.fitGaussian(x, 2, tied=True)
    assert_close([*fit.means, *fit.covariances], [0, x[on == 1].mean(), *[x[on == 1].var() / 2] * 2], atol=1e-6)


def test_with_every_state_known_a_fit_is_counting(hmm):
    path = sticky_path(np.random.default_rng(0), 107, 3, stay=0.5)
    fit, moves = hmm.fitPoisson(QUAKES, 3, known=path), np.bincount(3 * path[:-1] + path[1:]).reshape(3, 3)
    assert_close(fit.rates, [QUAKES[path == s].mean() for s in range(3)])
    assert_close(fit.transition, moves / moves.sum(axis=1, keepdims=True))
    moving = np.log(fit.transition[path[:-1], path[1:]]).sum()
    assert_close(fit.logLikelihood, moving + stats.poisson.logpmf(QUAKES, fit.rates[path]).sum())


def test_one_known_step_for_each_state_numbers_them(hmm):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        path, means, known = sticky_path(rng, 500, 5, stay=0.8), 8 * rng.permutation(5), np.full(500, np.nan)
        for s in range(seed % 2, 5):
            known[rng.choice(np.flatnonzero(path == s))] = s
        assert_close(hmm.fitGaussian(rng.normal(means[path]), 5, restarts=10, known=known).means, means, atol=0.5)


@pytest.mark.parametrize(
    ("known", "words"),
    [([0, 1, 2, 0], "position 2, where known is 2"), ([1, 1, 1, 1], "none is 0")],
)
def test_bad_known_states_are_refused(hmm, known, words):
    assert words in refusal(hmm.fitPoisson, [1, 2, 8, 9], 2, known=known)


def test_a_fit_is_refined_on_its_own_data_or_on_others(hmm, fit):
    family = hmm.multiNormalTable, hmm.multiNormalUpdate
    assert 0 <= hmm.refineHmm(*family, GEYSER, fit).logLikelihood - fit.logLikelihood < 1e-4
    later = hmm.refineHmm(*family, GEYSER[1:], fit)
    assert_close(later.logLikelihood, hmm.fitGaussian(GEYSER[1:], 2).logLikelihood, atol=1e-3)
    assert hmm.decode(later, GEYSER).path.tolist() == hmm.decode(fit, GEYSER).path.tolist()
    rough = hmm.fitPoisson(QUAKES, 2, maxIterations=2)
    assert_close(hmm.refineHmm(hmm.poissonLogEm, hmm.poissonUpdate, QUAKES, rough).rates, [15.42, 26.02], atol=0.01)


def test_sequences_in_batches_count_as_they_do_in_one_pass(hmm):
    rng = np.random.default_rng(0)
    lengths = np.append(rng.integers(0, 400, 70), [0, 0])
    counts, model = rng.poisson(3, lengths.sum()), CHAIN | {"emission": [2, 4]}
    assert len(hilbert.load("Prelude.Workings.Trellis").batchesOf(lengths).steps) > 3
    step = hmm.refineHmm(hmm.poissonLogEm, hmm.poissonUpdate, counts, model, lengths, maxIterations=1)
    truth = hmm.expectedCounts(hmm.poissonLogEm(counts, [2, 4]), CHAIN["transition"], CHAIN["start"], lengths)
    assert_close(step.emission, counts @ truth.occupancy / truth.occupancy.sum(axis=0))
    assert_close(step.transition, truth.transition / truth.transition.sum(axis=1, keepdims=True))
    assert_close(step.start, truth.start / truth.start.sum())
    lone = np.where(np.arange(len(counts)) == 12_000, 1, 0)
    stuck = refusal(hmm.refineHmm, hmm.poissonLogEm, hmm.poissonUpdate, lone, model | {"emission": [0, 0]}, lengths)
    assert "step 12000 of them all" in stuck


def test_a_fit_prints_briefly_with_its_flags_and_counts(fit):
    assert fit.converged is True
    assert (fit.observed, fit.sequences, type(fit.iterations)) == (299, 1, int)
    assert "waiting" in repr(fit)
    assert len(repr(fit).splitlines()) < 30
