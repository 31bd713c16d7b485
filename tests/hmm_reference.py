"""Hidden Markov models by enumerating every path, and random models that are hard on rescaling."""

import itertools
from types import SimpleNamespace

import numpy as np
from scipy.special import logsumexp


def ln(x):
    with np.errstate(divide="ignore"):
        return np.log(x)


def path_scores(paths, log_em, tr, p0):
    steps = np.arange(len(log_em))
    moves = np.broadcast_to(tr, (len(log_em) - 1, *np.shape(tr)[-2:]))[steps[:-1], paths[:, :-1], paths[:, 1:]]
    return ln(np.asarray(p0)[paths[:, 0]]) + ln(moves).sum(axis=1) + log_em[steps, paths].sum(axis=1)


def enumerated(log_em, tr, p0):
    """The score, best score and expected counts of one sequence; None if it is impossible."""
    steps, states = log_em.shape
    paths = np.array(list(itertools.product(range(states), repeat=steps)))
    scores = path_scores(paths, log_em, tr, p0)
    if scores.max() == -np.inf:
        return None
    chances, visits = np.exp(scores - logsumexp(scores)), np.eye(states)[paths]
    return SimpleNamespace(
        score=logsumexp(scores),
        best=scores.max(),
        occupancy=np.einsum("p,pts->ts", chances, visits),
        transition=np.einsum("p,pti,ptj->ij", chances, visits[:, :-1], visits[:, 1:]),
    )


def in_logarithms(log_em, tr, p0):
    """The textbook passes, for sequences too long to enumerate, in the longest floats that NumPy has."""
    log_em, log_tr, add = log_em.astype(np.longdouble), ln(tr.astype(np.longdouble)), np.logaddexp.reduce
    alphas, betas = log_em + ln(p0.astype(np.longdouble)), np.zeros_like(log_em)
    for t in range(1, len(log_em)):
        alphas[t] = add(alphas[t - 1][:, None] + log_tr, axis=0) + log_em[t]
        betas[-t - 1] = add(log_tr + log_em[-t] + betas[-t], axis=1)
    score = add(alphas[-1])
    moves = np.exp(alphas[:-1, :, None] + log_tr + (log_em + betas)[1:, None] - score)
    return SimpleNamespace(score=score, occupancy=np.exp(alphas + betas - score), transition=moves.sum(axis=0))


def prefixes(log_em, tr, p0):
    return [enumerated(log_em[: t + 1], tr[:t] if np.ndim(tr) == 3 else tr, p0) for t in range(len(log_em))]


def distributions(rng, *shape, harsh=False):
    """Random rows that sum to 1. Harsh ones hold zeros, and entries near the smallest float."""
    rows = rng.uniform(0.05, 1, shape)
    if harsh:
        scales = rng.choice([1, 1, 1, 0, 0, 1e-15, 1e-120, 1e-245, 1e-300], shape)
        np.put_along_axis(scales, rng.integers(shape[-1], size=(*shape[:-1], 1)), 1, axis=-1)
        rows *= scales
    return rows / rows.sum(axis=-1, keepdims=True)


def random_case(seed, states=3, changing=False):
    """(log_em, tr, p0) for a short sequence: mild, lopsided or impossible."""
    rng = np.random.default_rng(seed)
    steps, harsh = rng.integers(1, 7), seed % 4 > 0
    log_em = rng.normal(size=(steps, states)) * rng.choice([1, 40, 300, 900]) + rng.choice([0, -2000, 2000])
    log_em[rng.random(log_em.shape) < 0.3 * harsh] = -np.inf
    tr = distributions(rng, *[steps - 1] * changing, states, states, harsh=harsh)
    return log_em, tr, distributions(rng, states, harsh=harsh)


def sticky_path(rng, steps, states, stay=0.9):
    jumps = (rng.random(steps) > stay) * rng.integers(1, states, steps)
    return np.cumsum(jumps) % states
