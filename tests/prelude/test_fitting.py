import numpy as np
import pytest
from helpers import assert_close, dataset, refusal
from hmm_reference import sticky_path
from scipy import optimize, stats

import hilbert

QUAKES, GEYSER = dataset("earthquakes")["count"], dataset("geyser")
ERUPTIONS = np.column_stack([GEYSER["waiting"], GEYSER["duration"]])
SYMBOLS = np.digitize(GEYSER["waiting"], [55, 65, 75, 85])


@pytest.fixture(scope="module")
def hmm():
    """Under the default engine: whole fits are slow in NumPy alone."""
    return hilbert.load("Prelude.HiddenMarkov")


# Zucchini and MacDonald's figure for the earthquakes, and for the others the best of 40 runs of hmmlearn 0.3.3.
@pytest.mark.parametrize(
    ("name", "arguments", "best", "free"),
    [
        ("fitPoisson", (QUAKES, 3), -328.527, 11),
        ("fitGaussian", (GEYSER["waiting"], 3), -1050.326, 14),
        ("fitGaussian", (GEYSER["duration"], 3), -195.172, 14),
        ("fitGaussian", (dataset("nile")["flow"], 2), -629.804, 7),
        ("fitGaussian", (ERUPTIONS, 2), -1341.934, 13),
        ("fitCategorical", (SYMBOLS, 3, 5), -358.513, 20),
    ],
)
def test_the_defaults_find_the_best_known_optimum(hmm, name, arguments, best, free):
    fit = getattr(hmm, name)(*arguments)
    assert fit.converged
    penalties = free * np.array([2, np.log(len(arguments[0]))])
    assert_close([fit.logLikelihood, fit.aic, fit.bic], [best, *penalties - 2 * best], atol=2e-3)


def test_the_score_is_that_of_the_ordered_model_even_before_convergence(hmm):
    lengths = [100, 199]
    fit = hmm.fitCategorical(SYMBOLS, 3, 5, lengths, maxIterations=3)
    assert (fit.iterations, fit.converged) == (3, 0)
    assert np.diff(fit.emission @ np.arange(5)).min() > 0
    table = hmm.categoricalLogEm(SYMBOLS, fit.emission)
    assert_close(hmm.logLikelihood(table, fit.transition, fit.start, lengths), fit.logLikelihood)


def test_a_fit_depends_on_the_seed_and_not_on_the_engine(hmm, load):
    options = {"restarts": 2, "maxIterations": 4}
    fit = load("Prelude.HiddenMarkov").fitPoisson(QUAKES, 3, seed=5, **options)
    assert_close(fit.rates, hmm.fitPoisson(QUAKES, 3, seed=5, **options).rates)
    assert abs(fit.rates - hmm.fitPoisson(QUAKES, 3, seed=6, **options).rates).max() > 1e-3


def test_units_and_origin_do_not_matter(hmm):
    units, origin = np.array([1e-20, 1e9]), np.array([0, 1e15])
    plain, moved = hmm.fitGaussian(ERUPTIONS, 2), hmm.fitGaussian(ERUPTIONS * units + origin, 2)
    assert_close((moved.means - origin) / units, plain.means, rtol=1e-5)
    assert_close(moved.covariances / np.outer(units, units), plain.covariances, rtol=1e-4)
    assert_close(moved.logLikelihood + 299 * np.log(units).sum(), plain.logLikelihood, rtol=1e-7)


def test_em_never_lowers_the_likelihood_with_gaps_in_the_rows(hmm):
    x = np.where(np.random.default_rng(0).random(ERUPTIONS.shape) < 0.2, np.nan, ERUPTIONS)
    scores = [hmm.fitGaussian(x, 2, restarts=1, maxIterations=k).logLikelihood for k in range(8)]
    assert np.diff(scores).min() > 0


def test_gaps_in_the_rows_give_the_maximum_likelihood_estimate(hmm):
    """With gaps in one column only, that is a regression on the other (Anderson's estimate)."""
    x = ERUPTIONS.copy()
    x[x[:, 0] > 85, 1] = np.nan
    whole = x[~np.isnan(x[:, 1])]
    slope, intercept = np.polyfit(*whole.T, 1)
    mean, variance, noise = x[:, 0].mean(), x[:, 0].var(), (whole[:, 1] - slope * whole[:, 0]).var()
    step = {"means": x[:1], "covariances": [np.eye(2)]}
    for _ in range(60):
        step = hmm.multiNormalUpdate(np.vstack([x, [np.nan] * 2]), np.ones((300, 1)), step)
    assert_close(step.means, [[mean, intercept + slope * mean]])
    assert_close(step.covariances, [variance * np.outer([1, slope], [1, slope]) + np.diag([0, noise])])


def test_missing_steps_add_nothing(hmm):
    for fit, x in [(hmm.fitPoisson, QUAKES), (hmm.fitGaussian, GEYSER["waiting"])]:
        plain, padded = fit(x, 3), fit(np.append(x, [np.nan] * 200), 3)
        assert_close([padded.logLikelihood, padded.bic], [plain.logLikelihood, plain.bic], atol=1e-3)
    assert_close(hmm.fitCategorical([0, np.nan, 1, 1, 1], 1, 3).emission, [[0.25, 0.75, 0]])


def test_refining_keeps_structural_zeros_and_finds_a_change_point(hmm):
    counts = QUAKES[40:]
    start = {"start": [1, 0], "transition": [[0.9, 0.1], [0, 1]], "emission": [25, 10]}
    fit = hmm.refineHmm(hmm.poissonLogEm, hmm.poissonUpdate, counts, start)
    assert (fit.start[1], fit.transition[1, 0], fit.converged) == (0, 0, 1)

    def loss(parameters):
        stay, before, after = parameters
        k = np.arange(1, len(counts) + 1)
        gains = np.cumsum(stats.poisson.logpmf(counts, before) - stats.poisson.logpmf(counts, after))
        changes = (k - 1) * np.log(stay) + (k < len(counts)) * np.log(1 - stay)
        return -np.logaddexp.reduce(gains + changes) - stats.poisson.logpmf(counts, after).sum()

    direct = optimize.minimize(loss, [0.9, 25, 10], method="Nelder-Mead", bounds=[(0.5, 0.999), (1, 50), (1, 50)])
    assert_close([fit.logLikelihood, fit.transition[0, 0], *fit.emission], [-direct.fun, *direct.x], rtol=1e-4)


@pytest.mark.parametrize("origin", [0, 1e9])
def test_a_spike_on_a_repeated_value_is_discarded(hmm, origin):
    fit = hmm.fitGaussian(GEYSER["duration"] + origin, 4)
    assert fit.covariances.min() > 1e-3 * GEYSER["duration"].var()


def regimes(seed, means, spreads):
    return np.random.default_rng(seed).normal(np.repeat(means * 3, 60), np.repeat(spreads * 3, 60))


@pytest.mark.parametrize(
    ("means", "spreads", "states"),
    [
        ([0, 50], [0, 5], 2),
        ([0, 50], [0, 5], 3),
        ([-999, 20, 80], [0, 5, 5], 3),
        ([0, 5, 10], [0, 3, 2], 3),
        ([7, 7], [0, 1], 2),
    ],
)
def test_a_regime_of_one_repeated_value_is_refused_by_that_value(hmm, means, spreads, states):
    for seed in range(5):
        assert f"x is exactly {means[0]} at 180 steps" in refusal(
            hmm.fitGaussian, regimes(seed, means, spreads), states
        )


@pytest.mark.parametrize(("means", "states"), [([50, 50], 2), ([50, 80], 2), ([50, 80], 3)])
def test_scattered_zeros_are_refused_until_they_are_marked_as_missing(hmm, means, states):
    for seed in range(5):
        x = regimes(seed, means, [5, 5])
        zero = np.random.default_rng(seed + 9).random(len(x)) < 0.08
        assert f"exactly 0 at {zero.sum()} steps" in refusal(hmm.fitGaussian, np.where(zero, 0, x), states)
    assert_close(hmm.fitGaussian(np.where(zero, np.nan, x), 2).means.mean(), np.mean(means), atol=3)


def test_a_repeated_value_is_placed_in_its_column(hmm):
    x = np.column_stack([regimes(0, [1, 2], [1, 1]), regimes(1, [0, 50], [0, 5])])
    assert "column 1 of x is exactly 0 at 180 steps" in refusal(hmm.fitGaussian, x, 2)


def test_a_regime_that_lies_on_a_line_does_not_end_in_twin_states(hmm):
    for seed in range(20):
        rng, on = np.random.default_rng(seed), np.repeat([0, 1] * 3, 60)[:, None]
        x = np.where(on, rng.normal(50, 5, (360, 2)), rng.normal(size=(360, 1)) * [1, 2])
        assert "a state collapsed" in refusal(hmm.fitGaussian, x, 2, seed=seed)


def test_ties_from_rounding_or_clipping_are_no_regime(hmm):
    for seed in range(5):
        assert_close(hmm.fitGaussian(regimes(seed, [0, 4], [0.5, 1]).round(), 2).means, [0, 4], atol=0.3)
        assert_close(hmm.fitGaussian(np.minimum(regimes(seed, [0, 4], [1, 1]), 5), 2).means, [0, 4], atol=0.3)


@pytest.mark.parametrize(("means", "spreads"), [([0, 1e6], [1, 1]), ([0, 0], [1e-3, 1])])
def test_a_narrow_state_that_is_real_is_kept(hmm, means, spreads):
    rng = np.random.default_rng(1)
    path = sticky_path(rng, 400, 2)
    x = rng.normal(np.take(means, path), np.take(spreads, path))
    assert_close(np.sort(hmm.fitGaussian(x, 2).covariances), sorted(x[path == s].var() for s in (0, 1)), rtol=0.05)


@pytest.mark.parametrize(
    ("name", "arguments", "options", "words"),
    [
        ("fitPoisson", ([1, 2, np.nan], 3), {}, "more than the data can support: 2 steps"),
        ("fitPoisson", ([], 1), {}, "more than the data can support: 0 steps"),
        ("fitPoisson", ([1, -2], 1), {}, "position 1, where counts is -2"),
        ("fitPoisson", (QUAKES, 1.5), {}, "states must be a whole number"),
        ("fitPoisson", (QUAKES, 3), {"restarts": 0}, "restarts must be"),
        ("fitPoisson", (QUAKES, 3), {"maxIterations": -1}, "maxIterations must be"),
        ("fitPoisson", (QUAKES, 3), {"tolerance": np.nan}, "tolerance must be"),
        ("fitPoisson", (QUAKES, 3), {"lengths": [100, 8]}, "lengths[1] runs past the end"),
        ("fitCategorical", ([0, 1, 2], 2, 2), {}, "position 2, where obs is 2"),
        ("fitGaussian", ([1, 2] * 150, 2), {}, "more than the data can support"),
        ("fitGaussian", ([0.1] * 30, 1), {}, "never varies"),
        ("fitGaussian", (QUAKES * 1e-170, 2), {}, "a float can hold"),
        ("fitGaussian", (np.append(GEYSER["waiting"], 9999), 2), {}, "collapsed in every restart"),
        ("fitGaussian", ([1, np.inf], 1), {}, "position 1"),
        ("fitGaussian", (ERUPTIONS * [1, 0], 2), {}, "must vary"),
        ("fitGaussian", (ERUPTIONS[:, [0, 0]] * [1, 0.1], 2), {}, "linear combination"),
    ],
)
def test_bad_input_is_refused(hmm, name, arguments, options, words):
    assert words in refusal(getattr(hmm, name), *arguments, **options)


def test_a_family_that_gives_nan_is_told_the_step():
    own = hilbert.loads("""
        open Prelude.HiddenMarkov
        def table(x, rates) ≔ einsum("t,s->ts", sqrt(x), −rates)
        def guess(x, states, seed) ≔ 1 + range(states)
        fn fit(x) ↦ fitHmm(table, poissonUpdate, guess, x, 2, 1)
    """)
    assert "step 2: logEm is NaN" in refusal(own.fit, [1, 2, -1, 3])


def test_a_start_with_a_state_that_explains_nothing_is_refused_by_that_state(hmm):
    start = {"start": [0.5, 0.5], "transition": np.full((2, 2), 0.5), "emission": [5, 9000]}
    assert "state 1 explained no step" in refusal(hmm.refineHmm, hmm.poissonLogEm, hmm.poissonUpdate, [4, 5, 6], start)
