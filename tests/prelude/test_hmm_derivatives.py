"""The likelihood is a polynomial in the model's entries, so enumerating the paths gives its exact slopes."""

import itertools

import numpy as np
import pytest
from helpers import assert_close, refusal
from hmm_reference import distributions, in_logarithms, ln

import hilbert

SOURCE = """
    open Prelude.DiscreteHmm
    open Prelude.HiddenMarkov
    open Prelude.Sequences
    fn inLogs(m, lengths) ↦ ∂ logLikelihood(m.em, m.tr, m.p0, lengths) / ∂ m
    fn inLikelihoods(m) ↦ ∂ seqLogLikelihood(m.em, m.tr, m.p0) / ∂ m
    fn ofProduct(m) ↦ ∂ ln(seqLikelihood(m.em, m.tr, m.p0)) / ∂ m
    fn bySymbol(m, obs) ↦ ∂ hmmLogLikelihood(m, obs) / ∂ m
    fn ofBest(logEm, tr, p0) ↦ ∂ bestPath(logEm, tr, p0).logProb / ∂ tr
    def leaking(e) ≔ [[1 − e, e], [0, 1]]
    fn curvature(logEm, e) ↦ ∂ (∂ logLikelihood(logEm, leaking(e), [1, 0]) / ∂ e) / ∂ e
    fn ofPosterior(logEm, e) ↦ ∂ smoothed(logEm, leaking(e), [1, 0]) / ∂ e
    fn ofFit(counts) ↦ ∂ fitPoisson(counts, 2).rates / ∂ counts
"""


@pytest.fixture(scope="module")
def slopes():
    return hilbert.loads(SOURCE)


def likelihood(em, tr, p0):
    paths, steps = np.array(list(itertools.product(range(len(p0)), repeat=len(em)))), np.arange(len(em))
    moves = np.broadcast_to(tr, (len(em) - 1, len(p0), len(p0)))[steps[:-1], paths[:, :-1], paths[:, 1:]]
    return (p0[paths[:, 0]] * moves.prod(axis=1) * em[steps, paths].prod(axis=1)).sum()


def by_complex_steps(function, model):
    """The slopes of ln(function) in every entry of the model."""
    found = {name: np.zeros(part.shape) for name, part in model.items()}
    for name, part in model.items():
        for place in np.ndindex(part.shape):
            moved = part.astype(complex)
            moved[place] += 1e-30j
            found[name][place] = function(**model | {name: moved}).imag / 1e-30 / function(**model)
    return found


def sparse_model(seed, *moves):
    rng = np.random.default_rng(seed)
    tr = distributions(rng, *moves, 3, 3) * np.maximum(np.eye(3), rng.random((*moves, 3, 3)) < 0.4)
    em = rng.uniform(0.1, 2, (5, 3)) * np.maximum([1, 0, 0], rng.random((5, 3)) < 0.7)
    return {"em": em, "tr": tr / tr.sum(axis=-1, keepdims=True), "p0": np.array([0.4, 0.6, 0])}


@pytest.mark.parametrize("scale", [1, 1e-120], ids=["rescaled", "in logarithms"])
def test_slopes_at_zeros(slopes, scale):
    for seed in range(8):
        model = sparse_model(seed)
        truth, tiny = by_complex_steps(likelihood, model), np.array([[1], [scale], [1], [1], [1]])
        for slope in (slopes.inLikelihoods, slopes.ofProduct):
            found = slope(model | {"em": model["em"] * tiny})
            assert_close(np.vstack([found.em * tiny, found.tr, found.p0]), np.vstack(list(truth.values())))
        table = {"start": model["p0"], "transition": model["tr"], "emission": (model["em"] * tiny).T}
        found = slopes.bySymbol(table, range(5))
        assert_close(np.vstack([found.emission.T * tiny, found.transition, found.start]), np.vstack([*truth.values()]))


@pytest.mark.parametrize("moves", [(), (4,)], ids=["constant", "changing"])
def test_slopes_of_several_sequences(slopes, moves):
    def both(em, tr, p0):
        return likelihood(em[:2], tr[:1] if moves else tr, p0) * likelihood(em[2:], tr[2:] if moves else tr, p0)

    for seed in range(5):
        model = sparse_model(seed, *moves)
        truth, found = by_complex_steps(both, model), slopes.inLogs(model | {"em": ln(model["em"]) - 900}, [2, 0, 3])
        for ours, theirs in zip(found, (truth | {"em": truth["em"] * model["em"]}).values(), strict=True):
            assert_close(ours, theirs)


def test_a_state_that_comes_back_from_underflow_keeps_its_slopes(slopes):
    log_em, p0 = np.log([[0.99, 0.01]] * 200 + [[0.01, 0.99]] * 201), np.array([0.5, 0.5])
    found, truth = slopes.inLogs({"em": log_em, "tr": np.eye(2), "p0": p0}, 401), in_logarithms(log_em, np.eye(2), p0)
    assert_close(found.em, truth.occupancy)
    assert_close([*np.diag(found.tr), *found.p0], [4, 396, 0.02, 1.98])


def test_curvature_and_posteriors_at_a_zero(slopes):
    """With the second state r times as likely at each of three steps, L(e) = (1 − e)² + e·r² + e·(1 − e)·r."""
    r = 3
    log_em = np.log([[1, r]] * 3)
    assert_close(slopes.curvature(log_em, 0), 2 - 2 * r - (r**2 + r - 2) ** 2)
    assert_close(slopes.ofPosterior(log_em, 0)[:, 1], [0, r**2, r**2 + r])


def test_the_best_path_has_slopes_in_its_own_moves_alone(slopes):
    found = slopes.ofBest(np.log([[9, 1], [9, 1], [1, 9], [1, 9]]), [[0.75, 0.25], [0, 1]], [1, 0])
    assert_close(found, [[4 / 3, 4], [0, 1]])


def test_a_fit_refuses_the_derivative_of_its_iterations(slopes):
    assert "derivative" in refusal(slopes.ofFit, [1, 2, 8, 9])
