"""Checks `posterior` by simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman).

Parameters are drawn from the prior by NumPy and SciPy, and data from those. If the sampler is right, the rank of each
parameter among its posterior draws is uniform. Run it as `python tests/calibration.py [RUNS]`; it takes a few minutes.
"""

import sys
import warnings

import numpy as np
from scipy import special, stats

import hilbert

SOURCE = """
open Prelude.Bayes
open Prelude.Distributions
open Prelude.HiddenMarkov
open Prelude.LinearAlgebra

fn groups(y: [J], seed) ↦
  let model(p) ≔
    sum([p.z ∼ Normal(0, 1), p.μ ∼ Normal(0, 2), p.τ ∼ Exponential(1), y ∼ Binomial(10, logit ≔ p.μ + p.τ · p.z)])
  in posterior(model, { z ≔ zeros(J), μ ≔ 0, τ ≔ 1 }, atLeast ≔ { τ ≔ 0 }, seed ≔ seed)

fn regimes(y, seed) ↦
  let model(p) ≔
    sum([p.λ ∼ Gamma([5, 20], 1), p.moves ∼ Dirichlet([2, 2]),
         logLikelihood(poissonLogEm(y, p.λ), p.moves, [0.5, 0.5])])
  in posterior(model, { λ ≔ [5, 20], moves ≔ ones(2, 2) / 2 }, atLeast ≔ { λ ≔ 0 },
               within ≔ { λ ≔ Ordered, moves ≔ Simplex }, seed ≔ seed)

-- Σ has a Wishart prior with 5 degrees of freedom, and R is uniform over the correlation matrices.
fn matrices(x, y, seed) ↦
  let model(p) ≔ sum([logDet(p.Σ) − trace(p.Σ) / 2, x ∼ MultiNormal([0, 0], p.Σ), y ∼ MultiNormal([0, 0, 0], p.R)])
  in posterior(model, { Σ ≔ identity(2), R ≔ identity(3) }, within ≔ { Σ ≔ Covariance, R ≔ Correlation }, seed ≔ seed)

fn series(y: [T], seed) ↦
  posterior(p ↦ p.level + (y[2:] ∼ Normal(p.level + p.φ[0] · y[1:T − 1] + p.φ[1] · y[:T − 2], p.σ)),
            { φ ≔ [0, 0], level ≔ −1, σ ≔ 1 }, atLeast ≔ { σ ≔ 0.5 }, atMost ≔ { σ ≔ 2, level ≔ 0 },
            within ≔ { φ ≔ Stationary }, seed ≔ seed)
"""
# Every so many draws are kept, which leaves them nearly independent.
THINNING, BINS, LEAST_P_VALUE = 20, 10, 0.01


def until(draw, holds):
    while not holds(found := draw()):
        pass
    return found


def groups(rng):
    z, mu, tau = rng.normal(size=8), rng.normal(0, 2), rng.exponential()
    return [z, mu, tau], [rng.binomial(10, special.expit(mu + tau * z))]


def regimes(rng):
    rates, moves = until(lambda: rng.gamma([5, 20]), lambda each: each[0] < each[1]), rng.dirichlet([2, 2], 2)
    states = [rng.integers(2)]
    for _ in range(39):
        states.append(rng.choice(2, p=moves[states[-1]]))
    return [rates, moves], [rng.poisson(rates[states])]


def matrices(rng):
    def symmetric():
        upper = np.triu(rng.uniform(-1, 1, (3, 3)), 1)
        return upper + upper.T + np.eye(3)

    truth = [stats.wishart(5, np.eye(2)).rvs(random_state=rng), until(symmetric, lambda each: np.linalg.det(each) > 0)]
    return truth, [rng.multivariate_normal(np.zeros(len(each)), each, 4) for each in truth]


def series(rng):
    phi = until(lambda: rng.uniform([-2, -1], [2, 1]), lambda each: abs(each[0]) < 1 - each[1])
    level, sigma, y = -rng.exponential(), rng.uniform(0.5, 2), [0, 0]
    for _ in range(10):
        y.append(rng.normal(level + phi[0] * y[-1] + phi[1] * y[-2], sigma))
    return [phi, level, sigma], [y]


def ranks_of(model, simulate, seed):
    """Gives the rank of each true entry that varies, spread evenly over (0, 1), and whether the run was clean."""
    rng = np.random.default_rng(seed)
    truth, data = simulate(rng)
    fit = model(*data, seed)
    draws = np.hstack([each[:, ::THINNING].reshape(-1, np.size(each[0, 0])) for each in fit.draws])
    below = (draws < np.hstack([np.ravel(each) for each in truth])).sum(axis=0)[draws.std(axis=0) > 0]
    return (below + rng.random(len(below))) / (len(draws) + 1), fit.converged


def main(runs=1000):
    models, is_uniform = hilbert.loads(SOURCE), True
    warnings.simplefilter("ignore", hilbert.HilbertWarning)
    print("| model | entries | runs with no warning | least p-value, times the entries |\n|---|---|---|---|")
    for simulate in (groups, regimes, matrices, series):
        name = simulate.__name__
        ranks, clean = zip(*(ranks_of(getattr(models, name), simulate, seed) for seed in range(runs)), strict=True)
        tests = [stats.chisquare(np.histogram(each, BINS, (0, 1))[0]).pvalue for each in np.transpose(ranks)]
        print(f"| {name} | {len(tests)} | {sum(clean)} of {runs} | {min(min(tests) * len(tests), 1):.2f} |", flush=True)
        is_uniform &= min(tests) * len(tests) > LEAST_P_VALUE
    return not is_uniform


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
