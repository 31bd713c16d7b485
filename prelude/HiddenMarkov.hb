-- Hidden Markov models with any emissions: scoring, decoding, forecasting, sampling and fitting.
--
-- `logEm` is T×S, the log-likelihood of step t's observation in state s, and 0 throughout a row that is missing.
-- `tr` is S×S, with tr[i, j] the chance of moving from i to j, or (T−1)×S×S, where tr[t] leads from step t. `p0` is
-- the distribution of the first state. `lengths` cuts the T steps into sequences that each start from p0.

open Prelude.Checks
open Prelude.Distributions
open Prelude.HmmFamilies
open Prelude.HmmRepeats
open Prelude.HmmTraining
open Prelude.Trellis

-- ── Checks ──

def _aChain(p0: [S], tr: [S, S]) ≔ 1

def _aChangingChain(p0: [S], tr: [moves, S, S]) ≔ 1

-- What stands at a join is never read, so it may be anything.
def _evenAtJoins(tr, lengths) ≔
  select(lifted(tr, binned(cumsum(lengths) − 1, ones(lengths), rows(tr))), 1 / columns(tr), tr)

def _checkChanging(tr, steps, lengths) ≔
  let moves ≔ rows(tr), needed ≔ max(steps − 1, 0) in
  require moves = needed else "tr holds {moves} matrices, but {steps} steps need {needed}: one for each move" in
  let tr ≔ _evenAtJoins(tr, reshape(lengths, size(lengths))) in checkDistribution(tr)

def _checkChain(tr, p0, steps, lengths) ≔
  let _ ≔ if rank(tr) = 3 then _aChangingChain(p0, tr) else _aChain(p0, tr) in
  checkDistribution(p0) ∧ checkLengths(lengths, steps)
    ∧ (if rank(tr) = 3 then _checkChanging(tr, steps, lengths) else checkDistribution(tr))

def _pass(trellis, logEm, tr, p0, lengths) ≔
  require logEm < 1e290 else "a log-likelihood cannot be NaN or near +∞; give a missing observation a row of zeros" in
  let _ ≔ _checkChain(tr, p0, rows(logEm), lengths) in trellis(fromLogLikelihoods, logEm, tr, p0, rows(logEm), lengths)

def _possible(trellis, logEm, tr, p0, lengths) ≔ ifPossible(_pass(trellis, logEm, tr, p0, lengths), lengths)

def _checkSteps(steps) ≔
  require 0 ≤ steps < ∞ ∧ floor(steps) = steps else "steps must be a whole number, 0 or more, but is {steps}" in 1

-- ── Inference. An impossible sequence is an error that names the step, except in logLikelihood. ──

-- The log-probability of the observations, −∞ if they are impossible. O(T·S²) time, and no memory that grows with T.
-- >>> logLikelihood(ln([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- -2.21705
fn logLikelihood(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm)) ↦
  trellisScore(_pass(trellisFilter, logEm, tr, p0, lengths))

-- The chance of each state at each step given the observations up to it, T×S. O(T·S²).
-- >>> filtered(ln([[0.9, 0.2], [0.1, 0.8]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- [[0.870968, 0.129032], [0.196172, 0.803828]]
fn filtered(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm)) ↦
  _possible(trellisFilter, logEm, tr, p0, lengths).filtered

-- The chance of each state at each step given its whole sequence, T×S. O(T·S²).
-- >>> smoothed(ln([[0.9, 0.2], [0.1, 0.8]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- [[0.800957, 0.199043], [0.196172, 0.803828]]
fn smoothed(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm)) ↦
  _possible(trellisCounts, logEm, tr, p0, lengths).occupancy

-- {path, logProb}: the likeliest T states (Viterbi), and the log-probability of them with the observations. O(T·S²).
-- >>> bestPath(ln([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4]).path
-- [0, 1, 0]
fn bestPath(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm)) ↦
  let best ≔ _possible(trellisPath, logEm, tr, p0, lengths) in { path ≔ best.path, logProb ≔ best.score }

-- {start, transition, occupancy, logLikelihood}: how often each state is expected to have begun a sequence (S), to
-- have moved to each other (S×S), and to have held at each step (T×S). O(T·S²) time and O(T·S) memory.
-- >>> expectedCounts(ln([[1, 0], [1, 1]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4]).transition
-- [[0.7, 0.3], [0, 0]]
fn expectedCounts(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm)) ↦
  let counts ≔ _possible(trellisCounts, logEm, tr, p0, lengths) in
  { start ≔ counts.start, transition ≔ counts.transition, occupancy ≔ counts.occupancy, logLikelihood ≔ counts.score }

-- Rows of `tr` typed to a few digits would leak probability at every step.
def _onward(tr, t, ahead, table) ≔
  let chances ≔ ahead / sum(ahead) in
  if t ≥ rows(table) then table else _onward(tr, t + 1, einsum("i,ij->j", chances, tr), put(table, t, chances))

-- The chance of each state at each of the steps that follow the last sequence, steps×S. O((T + steps)·S²).
-- >>> forecast(ln([[1, 0]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4], 2)
-- [[0.7, 0.3], [0.61, 0.39]]
fn forecast(logEm: [T, S], tr: [S, S], p0: [S], steps: [], lengths ≔ rows(logEm)) ↦
  let _ ≔ _checkSteps(steps), beliefs ≔ filtered(logEm, tr, p0, lengths),
      last ≔ if T = 0 then 0 else if rank(lengths) = 0 then T else lengths[count(lengths) − 1]
  in _onward(tr, 0, if last > 0 then einsum("i,ij->j", beliefs[T − 1], tr) else p0, zeros(steps, S))

def _walk(tr, seed, t, chances, path) ≔
  let state ≔ drawnBy(chances, uniform(seed, t)), path ≔ put(path, t, state) in
  if t + 1 ≥ count(path) then path else _walk(tr, seed, t + 1, if rank(tr) = 3 then tr[t, state] else tr[state], path)

-- A random path of the chain. The same seed gives the same path. O(steps·S).
-- >>> sampleStates([[0, 1], [1, 0]], [1, 0], 4, 7)
-- [0, 1, 0, 1]
fn sampleStates(tr, p0: [S], steps: [], seed: [] ≔ 0) ↦
  require abs(seed) < ∞ else "seed must be a finite number" in
  let _ ≔ _checkSteps(steps) ∧ _checkChain(tr, p0, steps, steps)
  in indices(if steps > 0 then _walk(tr, seed, 0, p0, zeros(steps)) else zeros(steps))

-- ── Fitting ──
-- Each fit is the best of `restarts` runs of EM, with its states in order of their mean. A run has converged when an
-- iteration gains no more than `tolerance` in log-likelihood. A NaN observation is missing. See fitHmm.

def _chain(fit, order) ≔ { start ≔ fit.start[order], transition ≔ fit.transition[order][:, order] }

def _categoricalTable(data, emission) ≔ categoricalLogEm(data.obs, emission)

def _categoricalUpdate(data, weights, emission) ≔ categoricalUpdate(data.obs, weights, emission)

def _categoricalGuess(data, states, seed) ≔ categoricalGuess(data.obs, data.symbols, states, seed)

-- Fits symbols 0 … symbols − 1: {start, transition, emission, logLikelihood, iterations, converged, aic, bic}, with
-- emission S×symbols. O(T·S²) an iteration.
-- >>> fitCategorical([0, 1, 0, 1, 0, 1], 2, 2).transition
-- [[0, 1], [1, 0]]
fn fitCategorical(obs: [T], states: [], symbols: [], lengths ≔ count(obs),
                  restarts: [] ≔ restartsFor(states, count(obs)), seed: [] ≔ 0,
                  tolerance: [] ≔ 1e-9 · count(obs), maxIterations: [] ≔ 2000) ↦
  require 1 ≤ symbols < ∞ ∧ floor(symbols) = symbols
    else "symbols must be a whole number, 1 or more, but is {symbols}" in
  let _ ≔ checkSymbols(obs, symbols),
      fit ≔ fitHmm(_categoricalTable, _categoricalUpdate, _categoricalGuess, { obs ≔ obs, symbols ≔ symbols }, states,
                   symbols − 1, lengths, restarts, seed, tolerance, maxIterations, observed ≔ sum(observedSteps(obs))),
      order ≔ argsort(apply(fit.emission, range(symbols))), chain ≔ _chain(fit, order) in
  { start ≔ chain.start, transition ≔ chain.transition, emission ≔ fit.emission[order],
    logLikelihood ≔ fit.logLikelihood, iterations ≔ fit.iterations, converged ≔ fit.converged,
    aic ≔ fit.aic, bic ≔ fit.bic }

-- Fits counts: {start, transition, rates, logLikelihood, iterations, converged, aic, bic}. O(T·S²) an iteration.
-- >>> fitPoisson([1, 3, 2, 90, 110, 100], 2).rates
-- [2, 100]
fn fitPoisson(counts: [T], states: [], lengths ≔ count(counts), restarts: [] ≔ restartsFor(states, count(counts)),
              seed: [] ≔ 0, tolerance: [] ≔ 1e-9 · count(counts), maxIterations: [] ≔ 2000) ↦
  let _ ≔ checkCounts(counts),
      fit ≔ fitHmm(poissonLogEm, poissonUpdate, poissonGuess, counts, states, 1,
                   lengths, restarts, seed, tolerance, maxIterations),
      order ≔ argsort(fit.emission), chain ≔ _chain(fit, order) in
  { start ≔ chain.start, transition ≔ chain.transition, rates ≔ fit.emission[order],
    logLikelihood ≔ fit.logLikelihood, iterations ≔ fit.iterations, converged ≔ fit.converged,
    aic ≔ fit.aic, bic ≔ fit.bic }

-- With a state to spare for each value, EM either collapses or stalls with its states all alike.
def _checkVariety(x, states) ≔
  let values ≔ sort(x[which(¬isMissing(x))]), distinct ≔ sum(values ≠ concatenate([∞], values)[positions(values)]) in
  require distinct ≠ 1 else "x never varies, so no variance can be fitted" in
  require ¬(states ≥ distinct)
    else "states is {states}, more than the data can support: x has {distinct} distinct values" in 1

def _checkRange(x: [T, D]) ≔
  let variance ≔ columnMoments(x).variances in
  require 1e-305 < variance < ∞ else "each column of x must vary, on a scale whose square a float can hold" in 1

def _fitVector(x: [T], states, lengths, restarts, seed, tolerance, maxIterations) ≔
  let _ ≔ _checkVariety(x, states) ∧ _checkRange(reshape(x, T, 1)),
      fit ≔ fitHmm(normalTable, normalUpdate, normalGuess, x, states, 2,
                   lengths, restarts, seed, tolerance, maxIterations, normalIsSound, diagnose ≔ normalDiagnose)
  in { fit ≔ fit, covariances ≔ fit.emission.variances, order ≔ argsort(fit.emission.means) }

-- Whether no column is a combination of the others. Too few whole rows cannot tell.
def _isFullRank(x: [T, D]) ≔
  let whole ≔ x[which(einsum("td->t", isMissing(x)) = 0)],
      gaps ≔ whole − einsum("t,d->td", rowOnes(whole), columnMoments(whole).means),
      scatter ≔ einsum("ti,tj->ij", gaps, gaps)
  in rows(whole) ≤ D ∨ minimum(einsum("ii->i", cholesky(scatter))² > 1e-12 · einsum("ii->i", scatter))

def _fitMatrix(x: [T, D], states, lengths, restarts, seed, tolerance, maxIterations) ≔
  let _ ≔ if D = 1 then _checkVariety(x[:, 0], states) else 1, _ ≔ _checkRange(x) in
  require _isFullRank(x) else "a column of x is a linear combination of the others; leave it out" in
  let fit ≔ fitHmm(multiNormalTable, multiNormalUpdate, multiNormalGuess, x, states, D + D · (D + 1) / 2,
                   lengths, restarts, seed, tolerance, maxIterations, multiNormalIsSound, diagnose ≔ multiNormalDiagnose)
  in { fit ≔ fit, covariances ≔ fit.emission.covariances, order ≔ argsort(fit.emission.means[:, 0]) }

-- Fits a vector or a T×D matrix: {start, transition, means, covariances, logLikelihood, iterations, converged, aic,
-- bic}. Means and covariances are S and S for a vector, else S×D and S×D×D. A run in which a variance collapses is
-- discarded. O(T·S·(S + D²)) an iteration.
-- >>> fitGaussian([1, 3, 1, 3, 90, 110, 90, 110], 2).covariances
-- [1, 100]
fn fitGaussian(x, states: [], lengths ≔ rows(x), restarts: [] ≔ restartsFor(states, rows(x)),
               seed: [] ≔ 0, tolerance: [] ≔ 1e-9 · rows(x), maxIterations: [] ≔ 2000) ↦
  let _ ≔ checkMeasurements(x),
      found ≔ if rank(x) = 1 then _fitVector(x, states, lengths, restarts, seed, tolerance, maxIterations)
              else _fitMatrix(x, states, lengths, restarts, seed, tolerance, maxIterations),
      fit ≔ found.fit, chain ≔ _chain(fit, found.order) in
  { start ≔ chain.start, transition ≔ chain.transition,
    means ≔ fit.emission.means[found.order], covariances ≔ found.covariances[found.order],
    logLikelihood ≔ fit.logLikelihood, iterations ≔ fit.iterations, converged ≔ fit.converged,
    aic ≔ fit.aic, bic ≔ fit.bic }
