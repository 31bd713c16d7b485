import itertools
import math
import runpy
from fractions import Fraction

import numpy as np
import pytest
from helpers import ROOT, assert_close, dataset, refusal
from scipy.special import logsumexp, softmax

EVEN, STAY = [0.5, 0.5], np.eye(2)


@pytest.fixture
def seq(load):
    return load("Prelude.Sequences")


@pytest.mark.parametrize("seed", range(6))
def test_hidden_markov_against_every_path(seq, seed):
    rng, steps, states = np.random.default_rng(seed), 1 + seed, 3
    em, p0 = rng.random((steps, states)) * 3, rng.dirichlet(np.ones(states))
    tr = rng.random((states, states)) * (rng.random((states, states)) < 0.6) + np.eye(states)
    tr /= tr.sum(axis=1, keepdims=True)
    paths = np.array(list(itertools.product(range(states), repeat=steps)))
    odds = p0[paths[:, 0]] * tr[paths[:, :-1], paths[:, 1:]].prod(axis=1) * em[range(steps), paths].prod(axis=1)
    joint = np.einsum("p,pts->ts", odds, np.eye(states)[paths])
    best = np.array([odds[paths[:, -1] == state].max() for state in range(states)])
    symbols = np.eye(2)[rng.integers(0, 2, steps)]
    assert_close(seq.joint(em, tr, p0), joint)
    assert_close(seq.alphas(em, tr, p0) * seq.betas(em, tr), joint)
    assert_close(seq.posteriors(em, tr, p0), joint / odds.sum())
    assert_close(seq.reEmission(em, tr, p0, symbols), joint.T @ symbols / joint.sum(axis=0)[:, None])
    assert_close([seq.forward(em, tr, p0), seq.viterbi(em, tr, p0)], [joint[-1], best])
    assert_close(seq.lastState(em, tr, p0), best == best.max())
    assert_close([seq.seqLikelihood(em, tr, p0), seq.bestPathOdds(em, tr, p0)], [odds.sum(), odds.max()])
    assert_close(seq.seqLogLikelihood(em, tr, p0), np.log(odds.sum()))
    first, ids = p0 * em[0], np.arange(steps)
    assert_close(seq.forwardLoop(steps - 1, em, ids, tr, first), joint[-1])
    assert_close(seq.viterbiLoop(steps - 1, em, ids, tr, first), best)
    assert_close(seq.logLoop(steps - 1, em, ids, tr, first / first.sum(), np.log(first.sum())), np.log(odds.sum()))


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_evidence_that_turns_round(seq, scale):
    em = np.repeat([[0.9, 0.1], [0.1, 0.9]], 1500, axis=0) * scale
    assert_close(seq.seqLogLikelihood(em, STAY, [0.25, 0.75]), 1500 * np.log(0.09) + 3000 * np.log(scale))
    assert_close(seq.posteriors(em, STAY, [0.25, 0.75]), np.tile([0.25, 0.75], (3000, 1)), rtol=1e-8)
    assert_close([seq.lastState(em, STAY, EVEN), seq.lastState(em, STAY, [0.49999, 0.50001])], [[1, 1], [0, 1]])


def test_raw_products_leave_the_range_without_nan(seq):
    em = np.repeat([[1e200, 1e-200], [1e-200, 1e200]], 3, axis=0)
    assert_close(seq.alphas(em, STAY, EVEN)[2], [np.inf, 0])
    assert_close([seq.forward(em, STAY, EVEN), seq.viterbi(em, STAY, EVEN), seq.joint(em, STAY, EVEN)[2]], [EVEN] * 3)
    assert_close(seq.forward([[1e308, 1], [1e308, 1], [0, 1]], STAY, EVEN), [0, 0.5])


def test_an_impossible_sequence(seq):
    em = [[0.5, 0], [0.5, 1], [0, 1], [1, 1]]
    assert_close(seq.seqLogLikelihood(em, STAY, EVEN), np.log(0.125) + 2 * np.log(1e-300))
    assert seq.seqLikelihood(em, STAY, EVEN) == 0
    assert all("impossible at step 2" in refusal(f, em, STAY, EVEN) for f in (seq.posteriors, seq.lastState))


def test_reading_and_writing_by_any_ids(seq):
    assert_close(seq.atStep([[1, 2], [np.nan, 4], [5, 6]], [0.5, 1, 0.5], 0.5), [6, 8])
    assert_close(seq.scatterAt([np.inf], [7, 8, 7], 7), [[np.inf], [0], [np.inf]])
    assert [seq.pickOne([5, np.nan], [0, 1], t) for t in (0, -1, 2)] == [5, 0, 0]


@pytest.mark.parametrize("p0", [0, 1, 1e16, 1e200])
def test_kalman_against_exact_arithmetic(seq, p0):
    zs, f, q, r = [3.5, math.nan, -1, 2.25], Fraction(3, 4), Fraction(1, 8), 2
    x, p = Fraction(1e9), Fraction(p0)
    for z in zs:
        x, p = f * x, f * f * p + q
        if not math.isnan(z):
            x, p = x + p / (p + r) * (Fraction(z) - x), p * r / (p + r)
    assert_close(seq.kalman(zs, f, q, r, 1e9, p0), float(x), rtol=1e-13)


@pytest.mark.parametrize("seed", range(4))
def test_survival_and_cox_against_loops_over_subjects(seq, seed):
    rng, n = np.random.default_rng(seed), 40
    t, d, x = rng.integers(0, 12, n), rng.random(n) < 0.7, rng.normal(size=(n, 2)) + np.array([2000, 0])
    b = rng.normal(size=2) * 30**seed
    factors = {time: 1 - d[t == time].sum() / (t >= time).sum() for time in t}
    assert_close(seq.survival(t, d), [math.prod(each for time, each in factors.items() if time <= own) for own in t])
    eta = (x - x[0]) @ b
    means = np.array([softmax(eta[t >= own]) @ x[t >= own] for own in t])
    assert_close(seq.riskMean(t, x, b), means, atol=1e-9)
    assert_close(seq.coxScore(t, d, x, b), d @ (x - means), atol=1e-8)
    assert_close(seq.coxLogPartial(t, d, x, b), d @ (eta - [logsumexp(eta[t >= own]) for own in t]))


def test_cox_fit_reaches_the_published_coefficients(seq):
    lung = dataset("lung")
    x = np.c_[lung["age"], lung["sex"], lung["ecog"]]
    b = seq.coxFit(100, 0.004, lung["time"], lung["event"], x / x.std(axis=0))
    # R's coxph with ties = "breslow"
    assert_close(b / x.std(axis=0), [0.01104114, -0.5518896, 0.4629470], rtol=1e-6)
    assert "r = 0.5 is too large" in refusal(seq.coxFit, 50, 0.5, lung["time"], lung["event"], x)


@pytest.mark.parametrize(
    ("name", "args", "words"),
    [
        ("posteriors", ([[1, 1]], [[50, 50], [0.5, 0.5]], EVEN), "at position 0 of tr, where total is 100"),
        ("forward", ([[1, np.nan]], STAY, EVEN), "row 0, column 1, where em is NaN"),
        ("viterbi", ([[1, 1]], STAY, [0.5, 0.49]), "of p0"),
        ("betas", (np.ones((0, 2)), STAY), "at least one step"),
        ("alphas", ([1, 1], STAY, EVEN), "em of shape [T, S]"),
        ("reEmission", ([[1, 1]], STAY, EVEN, [[1, 1]]), "one-hot"),
        ("kalman", ([1, np.inf], 1, 0, 1, 0, 1), "position 1, where zs is inf"),
        ("gainOf", (1, 1, -1, 1), "q is a variance"),
        ("hazardAt", ([1, 2], [1, 2]), "subtract 1"),
        ("coxScore", ([1, 2], [1, 1], [[0], [np.nan]], [0]), "row 1, column 0, where x is NaN"),
        ("coxFit", (2.5, 0.1, [1, 2], [1, 1], [[0], [1]]), "k starts at 2.5"),
    ],
)
def test_refusal(seq, name, args, words):
    assert words in refusal(getattr(seq, name), *args)


def test_a_row_typed_to_three_digits_is_used_as_given(seq):
    assert_close(seq.seqLikelihood(np.ones((2, 3)), np.full((3, 3), 0.333), [1, 0, 0]), 0.999)


def test_the_small_cases_print_their_known_figures(capsys):
    runpy.run_path(ROOT / "examples" / "small_cases.py")
    printed = dict(line.split(" = ") for line in capsys.readouterr().out.splitlines())
    assert printed["forward"] == "[0.08631, 0.02262]"
    assert printed["reEmission"] == "[[0.860565, 0.139435], [0.349153, 0.650847]]"
    assert [printed[name] for name in ("three measurements", "coefficient", "score", "logPartial")] == [
        "1.999999",
        "[1.687846]",
        "[0.0]",
        "-5.34324",
    ]


def test_the_demo(capsys):
    runpy.run_path(ROOT / "examples" / "demo.py")
    printed = capsys.readouterr().out
    assert "299 waits" in printed
    assert "1970   740   798.37" in printed
