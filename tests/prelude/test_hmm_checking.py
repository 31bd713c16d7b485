"""Errors, residuals and drawn paths of hidden Markov models, beside plain recursions and enumeration."""

import functools
import itertools

import numpy as np
import pytest
from helpers import assert_close, refusal
from scipy import optimize, special, stats

import hilbert

NAN, LENGTHS = np.nan, [70, 50]
MOVES = np.array([[0.85, 0.15], [0.25, 0.75]])


@functools.cache
def hmm():
    return hilbert.loads("""open Prelude.HiddenMarkov
        fn paths(logEm, tr, p0, lengths) ↦ [drawPath(logEm, tr, p0, lengths, seed) for seed in range(4000)]
        fn table(x, shapes) ↦ distributionLogEm(x, Gamma(shapes, 2))
        fn rowTable(x, μ) ↦ distributionLogEm(x, MultiNormal(μ, identity(2)))""")


def forward(table, moves, start):
    """The forecast of the state at each step, and the log-likelihood."""
    forecasts, score = [], 0
    for part in np.split(np.exp(table), np.cumsum(LENGTHS)[:-1]):
        chances = start
        for row in part:
            forecasts.append(chances)
            score += np.log(chances @ row)
            chances = chances * row / (chances @ row) @ moves
    return np.array(forecasts), score


def normal_table(x, means, covariances):
    """The density of the entries that were seen."""
    table = np.zeros((len(x), 2))
    for seen in ([True, True], [True, False], [False, True]):
        rows = (~np.isnan(x) == seen).all(axis=1)
        for s in range(2):
            law = stats.multivariate_normal(means[s, seen], covariances[s][np.ix_(seen, seen)])
            table[rows, s] = law.logpdf(x[np.ix_(rows, seen)])
    return table


def symmetric(a, b, c):
    return np.array([[a, b], [b, c]])


# Each family has its parameters from a free vector; a true such vector; and its table.
FAMILIES = {
    "counts": (lambda v: {"rates": v}, [2, 9], lambda x, rates: stats.poisson.logpmf(x[:, None], rates)),
    "symbols": (
        lambda v: {"emission": np.array([[v[0], v[1], 1 - v[0] - v[1]], [1 - v[2] - v[3], v[2], v[3]]])},
        [0.75, 0.15, 0.2, 0.7],
        lambda x, emission: np.log(np.c_[emission, [1, 1]].T[np.nan_to_num(x, nan=3).astype(int)]),
    ),
    "normal": (
        lambda v: {"means": v[:2], "covariances": v[2:]},
        [0, 4, 1, 2],
        lambda x, means, covariances: stats.norm.logpdf(x[:, None], means, covariances**0.5),
    ),
    "tied": (
        lambda v: {"means": v[:4].reshape(2, 2), "covariances": np.array([symmetric(*v[4:])] * 2)},
        [0, 0, 3, 2, 1, 0.5, 2],
        normal_table,
    ),
    "diagonal": (
        lambda v: {"means": v[:4].reshape(2, 2), "covariances": np.array([np.diag(v[4:6]), np.diag(v[6:])])},
        [0, 0, 3, 2, 1, 2, 2, 1],
        normal_table,
    ),
}


@functools.cache
def study(family):
    """Data with gaps in two sequences; a model near their maximum; its errors; and its forecasts."""
    parameters, truth, table = FAMILIES[family]
    rng, start, states = np.random.default_rng(2), np.array([0.5, 0.5]), [0]
    while len(states) < sum(LENGTHS):
        states.append(rng.choice(2, p=MOVES[states[-1]]))
    true = parameters(np.array(truth, float))
    if family == "counts":
        x = 1.0 * rng.poisson(true["rates"][states])
    elif family == "symbols":
        x = 1.0 * np.array([rng.choice(3, p=row) for row in true["emission"][states]])
    else:
        laws = zip(true["means"][states], true["covariances"][states], strict=True)
        x = np.array([stats.multivariate_normal(*law).rvs(random_state=rng) for law in laws])
    x[[3, 69]] = NAN
    x.reshape(-1)[[20, 41]] = NAN

    def model(v):
        return {"transition": np.array([[1 - v[0], v[0]], [v[1], 1 - v[1]]]), **parameters(v[2:])}

    def run(v):
        return forward(np.nan_to_num(table(x, **parameters(v[2:]))), model(v)["transition"], start)

    at, steps = np.array([0.15, 0.25, *truth]), 1e-4 * np.eye(len(truth) + 2)
    reach = np.where((at > 0) & (at < 1), 0.04, 0.4)
    at = optimize.minimize(lambda v: -run(v)[1], at, bounds=np.c_[at - reach, at + reach], options={"maxiter": 5}).x
    bend = np.zeros(steps.shape)
    for i, j in itertools.combinations_with_replacement(range(len(at)), 2):
        corners = [run(at + a * steps[i] + b * steps[j])[1] * -a * b for a in (-1, 1) for b in (-1, 1)]
        bend[i, j] = bend[j, i] = sum(corners) / 4e-8
    spreads = np.linalg.cholesky(np.linalg.inv(bend)).T
    errors = {
        name: np.sqrt(sum((model(at + s)[name] - value) ** 2 for s in spreads)) for name, value in model(at).items()
    }
    flags = {"tied": 1.0 * (family == "tied"), "diagonal": 1.0 * (family == "diagonal")} if x.ndim == 2 else {}
    return x, {"start": start, **model(at), **flags}, errors, run(at)[0]


@pytest.mark.filterwarnings("ignore::hilbert.HilbertWarning")
@pytest.mark.parametrize("family", FAMILIES)
def test_errors_are_those_of_the_observed_information(family):
    x, fit, expected, _ = study(family)
    found = hmm().hmmErrors(fit, x, LENGTHS)
    assert set(found._fields) == set(expected)
    for name, errors in expected.items():
        assert_close(getattr(found, name), np.where(errors > 0, errors, NAN), 1e-4)


@pytest.mark.parametrize("family", ["counts", "symbols", "tied"])
def test_residuals_are_normal_scores_of_the_forecasts(family):
    x, fit, _, ahead = study(family)
    if family == "counts":
        below = (stats.poisson.cdf(x[:, None], fit["rates"]) + stats.poisson.cdf(x[:, None] - 1, fit["rates"])) / 2
    elif family == "symbols":
        below = (fit["emission"].cumsum(axis=1) - fit["emission"] / 2).T[np.nan_to_num(x).astype(int)]
    else:
        below = stats.norm.cdf(x[:, None], fit["means"], np.sqrt(fit["covariances"].diagonal(0, 1, 2)))
    expected = np.where(np.isnan(x), NAN, stats.norm.ppf(np.einsum("ts,ts...->t...", ahead, below)))
    assert_close(hmm().pseudoResiduals(fit, x, LENGTHS), expected)


def test_what_is_on_a_bound_is_held_and_other_data_are_noticed():
    x = np.array([0.0] * 60 + [50, 70] * 30)
    fit = {"start": [1, 0], "transition": [[59 / 60, 1 / 60], [1e-3, 1 - 1e-3]], "rates": [0, 60]}
    found = hmm().hmmErrors(fit, x, [120, 0])
    assert_close(found.rates, [NAN, 1], 1e-6)
    assert_close(found.transition, [[np.sqrt(59 / 60**3)] * 2, [NAN, NAN]], 1e-6)
    with pytest.warns(hilbert.HilbertWarning, match="below the maximum"):
        hmm().hmmErrors(fit, 2 * x, [120, 0])
    assert "no clear maximum" in refusal(hmm().hmmErrors, fit | {"rates": [30, 30]}, x, [120, 0])
    assert "give the lengths" in refusal(hmm().hmmErrors, fit | {"sequences": 2}, x, [120, 0])


def test_drawn_paths_have_the_chances_of_the_posterior():
    rng = np.random.default_rng(0)
    table, moves, start = rng.normal(size=(4, 2)), rng.dirichlet([2, 2], (3, 2)), np.array([0.3, 0.7])
    paths = np.array(list(itertools.product(range(2), repeat=4)))
    logs = table[range(4), paths].sum(axis=1) + np.log(start[paths[:, [0, 3]]]).sum(axis=1)
    logs += np.log(moves[range(2), paths[:, :2], paths[:, 1:3]]).sum(axis=1)
    drawn = np.bincount(hmm().paths(table, moves, start, [3, 1]) @ [8, 4, 2, 1], minlength=16)
    assert stats.chisquare(drawn, 4000 * special.softmax(logs)).pvalue > 0.01
    # The state that is needed at the end is too unlikely for a float on the way there.
    table, stays = [[0, -900], [0, -900], [-np.inf, 0], [0, -np.inf]], [np.eye(2)] * 3
    assert (hmm().paths(table, stays, start, [3, 1]) == [1, 1, 1, 0]).all()
    assert "step 3" in refusal(hmm().paths, table, stays, start, [4, 0])


def test_any_distribution_gives_a_table_with_zeros_at_its_gaps():
    assert_close(hmm().table([NAN, 1], [1, 3]), [[0, 0], stats.gamma.logpdf(1, [1, 3], 0, 0.5)])
    assert_close(hmm().table([NAN, NAN], [1, 3]), np.zeros((2, 2)))
    assert_close(
        hmm().rowTable([[NAN, NAN], [0, 0]], [[0, 0], [0, 2]]), [[0, 0], -np.log(2 * np.pi) - np.array([0, 2])]
    )
    assert "one entry for each state" in refusal(hmm().table, [1, 2], 3)
