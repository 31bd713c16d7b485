-- Hidden Markov models with any emissions: scoring, decoding, forecasting, sampling and fitting.
--
-- `logEm` is T×S, the log-likelihood of step t's observation in state s, and 0 throughout a row that is missing.
-- `tr` is S×S, with tr[i, j] the chance of moving from i to j, or (T−1)×S×S, where tr[t] leads from step t. `p0` is
-- the distribution of the first state. `lengths` cuts the T steps into sequences that each start from p0.

open Prelude.Checks
open Prelude.Distributions
open Prelude.HmmFamilies
open Prelude.HmmTraining
open Prelude.LinearAlgebra
open Prelude.Random
open Prelude.Workings.ForwardBackward
open Prelude.Workings.HmmErrors
open Prelude.Workings.HmmRepeats
open Prelude.Workings.HmmStarts
open Prelude.Workings.Quantiles
open Prelude.Workings.Stretches
open Prelude.Workings.Trellis

-- ── Checks ──

def _aChain(p0: [S], tr: [S, S]) ≔ 1

def _aChangingChain(p0: [S], tr: [moves, S, S]) ≔ 1

-- What stands at a join of two sequences is never read, so it may be anything.
def _checkChanging(tr, steps, lengths) ≔
  let moves ≔ rows(tr), needed ≔ max(steps − 1, 0) in
  require moves = needed else "tr holds {moves} matrices, but {steps} steps need {needed}: one for each move" in
  let ends ≔ cumsum(reshape(lengths, size(lengths))), isJoin ≔ binned(ends − 1, ones(ends), moves),
      tr ≔ [if isJoin[t] then 1 / columns(tr) else tr[t, i, j] for t, i, j]
  in checkDistribution(tr)

def _checkChain(tr, p0, steps, lengths) ≔
  require (if rank(tr) = 3 then _aChangingChain(p0, tr) else _aChain(p0, tr)) in
  checkDistribution(p0) ∧ checkLengths(lengths, steps)
    ∧ (if rank(tr) = 3 then _checkChanging(tr, steps, lengths) else checkDistribution(tr))

def _checkTable(logEm) ≔
  require logEm < 1e290 else "a log-likelihood cannot be NaN or near +∞; give a missing observation a row of zeros" in 1

def _possible(trellis, logEm, tr, p0, lengths) ≔
  require _checkTable(logEm) ∧ _checkChain(tr, p0, rows(logEm), lengths) in
  ifPossible(trellis(fromLogLikelihoods, logEm, tr, p0, rows(logEm), lengths), lengths)

def _pass(quick, logEm, tr, p0, lengths) ≔
  require _checkChain(tr, p0, rows(logEm), lengths) in quick(fromLogLikelihoods, _checkTable, logEm, tr, p0, lengths)

-- ── Inference. An impossible sequence is an error that names the step, except in logLikelihood. ──

-- The log-probability of the observations, −∞ if they are impossible. O(T·S²) time, and no memory that grows with T.
-- >>> logLikelihood(ln([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- -2.21705
fn logLikelihood(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm)) ↦
  withDerivative(trellisScore(_pass(quickScore, logEm, tr, p0, lengths)), y ↦
    let slopes ≔ forwardBackward(fromLogLikelihoods, logEm, tr, p0, T, lengths)
    in sum(slopes.occupancy · differential(logEm)) + chainDifferential(slopes, tr, p0))

-- The chance of each state at each step given the observations up to it, T×S. O(T·S²).
-- >>> filtered(ln([[0.9, 0.2], [0.1, 0.8]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- [[0.870968, 0.129032], [0.196172, 0.803828]]
fn filtered(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm)) ↦
  _possible(trellisFilter, logEm, tr, p0, lengths).filtered

-- The chance of each state at each step given its whole sequence, T×S. O(T·S²).
-- >>> smoothed(ln([[0.9, 0.2], [0.1, 0.8]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- [[0.800957, 0.199043], [0.196172, 0.803828]]
fn smoothed(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm)) ↦
  ifPossible(_pass(quickOccupancy, logEm, tr, p0, lengths), lengths).occupancy

-- {path, logProb}: the likeliest T states (Viterbi), and the log-probability of them with the observations. Of
-- paths that tie, it takes the lowest last state, then the lowest before that, and so on. O(T·S²).
-- >>> bestPath(ln([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4]).path
-- [0, 1, 0]
fn bestPath(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm)) ↦
  let { path, score } ≔ ifPossible(_pass(quickPath, logEm, tr, p0, lengths), lengths) in { path, logProb ≔ score }

-- {start, transition, occupancy, logLikelihood}: how often each state is expected to have begun a sequence (S), to
-- have moved to each other (S×S), and to have held at each step (T×S). O(T·S²) time and O(T·S) memory.
-- >>> expectedCounts(ln([[1, 0], [1, 1]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4]).transition
-- [[0.7, 0.3], [0, 0]]
fn expectedCounts(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm)) ↦
  let { start, transition, occupancy, score } ≔ _possible(trellisCounts, logEm, tr, p0, lengths)
  in { start, transition, occupancy, logLikelihood ≔ score }

-- The chance of each state at each of the steps that follow the last sequence, steps×S. O((T + steps)·S²).
-- >>> forecast(ln([[1, 0]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4], 2)
-- [[0.7, 0.3], [0.61, 0.39]]
fn forecast(logEm: [T, S], tr: [S, S], p0: [S], steps: [], lengths ≔ rows(logEm)) ↦
  require checkSteps(steps) in
  let beliefs ≔ filtered(logEm, tr, p0, lengths),
      last ≔ if T = 0 then 0 else if rank(lengths) = 0 then T else lengths[count(lengths) − 1],
      first ≔ if last > 0 then beliefs[T − 1] @ tr else p0,
      -- Rows of `tr` typed to a few digits would leak probability at every step.
      chances[h in range(steps)] ≔ let ahead ≔ if h = 0 then first else chances[h − 1] @ tr in ahead / sum(ahead)
  in chances

-- A random path of the chain. The same seed gives the same path. O(steps·S).
-- >>> sampleStates([[0, 1], [1, 0]], [1, 0], 4, 7)
-- [0, 1, 0, 1]
fn sampleStates(tr, p0: [S], steps: [], seed: [] ≔ 0) ↦
  require abs(seed) < ∞ else "seed must be a finite number" in
  require checkSteps(steps) ∧ _checkChain(tr, p0, steps, steps) in
  let path[t in range(steps)] ≔
    drawnBy(if t = 0 then p0 else if rank(tr) = 3 then tr[t − 1, path[t − 1]] else tr[path[t − 1]], uniform(seed, t))
  in indices(path)

-- Filters forwards, in logarithms so that no state is lost, and then draws each state given the one after it.
def _drawnBackwards(logEm: [T, S], tr, p0, lengths, seed) ≔
  let isEdge ≔ sequenceEdges(lengths, T), { α, c } ≔ forwardPass(inLogs, logEm, tr, p0, isEdge, 1), logTr ≔ ln(tr),
      stuck ≔ if all(c > −∞) then −1 else argmin(c > −∞) in
  require ifPossible({ stuck }, lengths).stuck < 0 in
  let path[t in reversed(range(T))] ≔
    let logs ≔ if isEdge[t + 1] then α[t] else α[t] + transitionAt(logTr, t)[:, path[t + 1]]
    in drawnBy(exp(logs − maximum(logs)), uniform(uniform(seed, −1), t))
  in indices(path)

-- One random draw of all T states, given the observations. The same seed gives the same path. O(T·S²).
-- >>> drawPath(ln([[1, 1], [1, 1], [1, 0]]), [[0, 1], [1, 0]], [0.5, 0.5])
-- [0, 1, 0]
fn drawPath(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm), seed: [] ≔ 0) ↦
  require abs(seed) < ∞ else "seed must be a finite number" in
  require _checkTable(logEm) ∧ _checkChain(tr, p0, T, lengths) in _drawnBackwards(logEm, tr, p0, lengths, seed)

-- ── Fitting ──
-- Each fit is the best of `restarts` runs of EM; see fitHmm. After its parameters come {logLikelihood, iterations,
-- converged, aic, bic, shares, sequences, observed}. A NaN observation is missing.

-- States come in order of their means, unless `known` has numbered them.
def _order(means, known ≔ 0 / 0) ≔ if all(isMissing(known)) then argsort(means) else positions(means)

def _reported(fit, order, emission?, rates?, means?, covariances?, diagonal?, tied?) ≔
  let { logLikelihood, iterations, converged, aic, bic, sequences, observed } ≔ fit in
  { start ≔ fit.start[order], transition ≔ fit.transition[order][:, order], emission, rates, means, covariances,
    logLikelihood, iterations, converged, aic, bic, shares ≔ fit.shares[order], sequences, observed, diagonal, tied,
    _summary ≔ ["observed, sequences; rates, means, covariances, shares, start; emission; transition;",
                "logLikelihood, aic, bic; diagonal, tied, converged, iterations"],
    _counts ≔ "iterations, sequences, observed", _flags ≔ "converged, diagonal, tied" }

-- Fits symbols 0 … symbols − 1: {start, transition, emission, …}, with emission S×symbols. O(T·S²) an iteration.
-- >>> fitCategorical([0, 1, 0, 1, 0, 1], 2, 2).transition
-- [[0, 1], [1, 0]]
fn fitCategorical(obs: [T], states: [], symbols: [], lengths ≔ count(obs),
                  restarts: [] ≔ restartsFor(states, count(obs)), seed: [] ≔ 0,
                  tolerance: [] ≔ 1e-9 · count(obs), maxIterations: [] ≔ 2000, known?: [T]) ↦
  require 1 ≤ symbols < ∞ ∧ floor(symbols) = symbols
    else "symbols must be a whole number, 1 or more, but is {symbols}" in
  require checkSymbols(obs, symbols) in
  let guess(obs, states, seed) ≔ categoricalGuess(obs, symbols, states, seed),
      fit ≔ fitHmm(categoricalLogEm, categoricalUpdate, guess, obs, states, symbols − 1,
                   lengths, restarts, seed, tolerance, maxIterations, known ≔ known),
      order ≔ _order(fit.emission @ range(symbols), known)
  in _reported(fit, order, emission ≔ fit.emission[order])

-- Fits counts: {start, transition, rates, …}. O(T·S²) an iteration.
-- >>> fitPoisson([1, 3, 2, 90, 110, 100], 2).rates
-- [2, 100]
fn fitPoisson(counts: [T], states: [], lengths ≔ count(counts), restarts: [] ≔ restartsFor(states, count(counts)),
              seed: [] ≔ 0, tolerance: [] ≔ 1e-9 · count(counts), maxIterations: [] ≔ 2000, known?: [T]) ↦
  require checkCounts(counts) in
  let fit ≔ fitHmm(poissonLogEm, poissonUpdate, poissonGuess, counts, states, 1,
                   lengths, restarts, seed, tolerance, maxIterations, known ≔ known),
      order ≔ _order(fit.emission, known)
  in _reported(fit, order, rates ≔ fit.emission[order])

-- With a state to spare for each value, EM either collapses or stalls with its states all alike.
def _checkVariety(x, states) ≔
  let values ≔ sort(x[which(¬isMissing(x))]), distinct ≔ sum(values ≠ concatenate([∞], values)[:count(values)]) in
  require distinct ≠ 1 else "x never varies, so no variance can be fitted" in
  require ¬(states ≥ distinct)
    else "states is {states}, more than the data can support: x has {distinct} distinct values" in 1

-- A column is a combination of the others if they leave less than this share of its variance.
def _collinear ≔ 1e-12

-- Whether no column is a combination of the others. Too few whole rows cannot tell.
def _isFullRank(x: [T, D]) ≔
  let whole ≔ x[which(¬any(isMissing(x[t, d]) for d) for t)], means ≔ columnMoments(whole).means,
      gaps ≔ [whole[t, d] − means[d] for t, d], scatter ≔ transpose(gaps) @ gaps, root ≔ cholesky(scatter)
  in rows(whole) ≤ D ∨ all(root[d, d]² > _collinear · scatter[d, d] for d)

def _asMatrix(x) ≔ if rank(x) = 1 then reshape(x, count(x), 1) else x

def _checkColumns(x: [T, D], states, diagonal ≔ 0) ≔
  require (if D = 1 then _checkVariety(x[:, 0], states) else 1) in
  let variance ≔ columnMoments(x).variances in
  require 1e-305 < variance < ∞ else "each column of x must vary, on a scale whose square a float can hold" in
  require (if D = 1 ∨ diagonal then 1 else _isFullRank(x))
    else "a column of x is a linear combination of the others; leave it out" in 1

def _checkForm(diagonal ≔ 0, tied ≔ 0) ≔
  require diagonal = 0 ∨ diagonal = 1 else "diagonal must be 1 or 0, but is {diagonal}" in
  require tied = 0 ∨ tied = 1 else "tied must be 1 or 0, but is {tied}" in 1

def _freePerState(D, states, diagonal ≔ 0, tied ≔ 0) ≔
  D + (if diagonal then D else D · (D + 1) / 2) / (if tied then states else 1)

-- Fits a vector or a T×D matrix: {start, transition, means, covariances, …}. Means and covariances are S and S for a
-- vector, else S×D and S×D×D. With `diagonal` the columns are independent within a state, and with `tied` all states
-- share one covariance. A run in which a variance collapses is discarded. O(T·S·(S + D²)) an iteration.
-- >>> fitGaussian([1, 3, 1, 3, 90, 110, 90, 110], 2).covariances
-- [1, 100]
fn fitGaussian(x, states: [], lengths ≔ rows(x), restarts: [] ≔ restartsFor(states, rows(x)),
               seed: [] ≔ 0, tolerance: [] ≔ 1e-9 · rows(x), maxIterations: [] ≔ 2000,
               diagonal?: [], tied?: [], known?) ↦
  require checkMeasurements(x) ∧ _checkForm(diagonal, tied) ∧ _checkColumns(_asMatrix(x), states, diagonal) in
  let fitted(logEm, update, guess, isSound, diagnose) ≔
    fitHmm(logEm, update, guess, x, states, _freePerState(columns(_asMatrix(x)), states, diagonal, tied),
           lengths, restarts, seed, tolerance, maxIterations, isSound, diagnose ≔ diagnose, known ≔ known),
      fit ≔ if rank(x) = 1
            then fitted(normalTable, normalUpdate, (x, states, seed) ↦ normalGuess(x, states, seed, tied),
                        normalIsSound, normalDiagnose)
            else fitted(multiNormalTable, multiNormalUpdate,
                        (x, states, seed) ↦ multiNormalGuess(x, states, seed, diagonal, tied),
                        multiNormalIsSound, multiNormalDiagnose),
      means ≔ fit.emission.means,
      covariances ≔ if rank(x) = 1 then fit.emission.variances else fit.emission.covariances,
      order ≔ _order(_asMatrix(means)[:, 0], known)
  in _reported(fit, order, means ≔ means[order], covariances ≔ covariances[order], diagonal ≔ diagonal, tied ≔ tied)

-- ── Using a fit. It may be any of the three, or a record of just its start, transition and parameters. ──

def _asVector(x) ≔
  let found ≔ columns(_asMatrix(x)) in
  require found = 1 else "x must have one column, as the fit has, but has {found}" in if rank(x) = 1 then x else x[:, 0]

-- fitHmm and refineHmm give any family's parameters the name `emission`, so it may be something else.
def _symbolTable(fit) ≔
  if rank(fit.emission) = 2 then require checkDistribution(fit.emission) in fit.emission
  else require 0 else "fit.emission is no table of symbols, so its family is unknown; see bestPath" in [[1]]

def _gaussianTable(fit, x) ≔
  let fitted ≔ columns(_asMatrix(fit.means)), found ≔ columns(_asMatrix(x)) in
  require found = fitted else "x must have as many columns as the fit, {fitted}, but has {found}" in
  if rank(fit.means) = 2 then multiNormalLogEm(_asMatrix(x), fit.means, fit.covariances)
  else normalLogEm(_asVector(x), fit.means, fit.covariances)

-- The T×S table of log-likelihoods of x under a fit, for the definitions that take `logEm`. O(T·S·D²).
-- >>> logEmOf({ rates ≔ [1, 2] }, [0])
-- [[-1, -2]]
fn logEmOf(fit, x) ↦
  if given(fit.rates) then poissonLogEm(_asVector(x), fit.rates)
  else if given(fit.means) then _gaussianTable(fit, x)
  else categoricalLogEm(_asVector(x), _symbolTable(fit))

-- {path, probabilities, logLikelihood} of x under a fit: the likeliest T states, the T×S chance of each state given
-- the whole sequence, and the score. Sequences start from startOf(fit). O(T·S·(S + D²)).
-- >>> decode(fitPoisson([1, 3, 2, 90, 110, 100], 2), [95, 104]).path
-- [1, 1]
fn decode(fit, x, lengths ≔ rows(x)) ↦
  let logEm ≔ logEmOf(fit, x), p0 ≔ startOf(fit),
      { occupancy, logLikelihood } ≔ expectedCounts(logEm, fit.transition, p0, lengths)
  in { path ≔ bestPath(logEm, fit.transition, p0, lengths).path, probabilities ≔ occupancy, logLikelihood }

-- ── Checking a fit ──

def _checkSameData(fit, x, lengths) ≔
  let sequences ≔ sum(lengths > 0), observed ≔ sum(observedSteps(x)) in
  require (if given(fit.sequences) then fit.sequences = sequences else 1)
    else "the fit was to {fit.sequences} sequences, but these are {sequences}; give the lengths that it was given" in
  require (if given(fit.observed) then fit.observed = observed else 1)
    else "the fit was to {fit.observed} observed steps, but x has {observed}; give the data that it was fitted to" in 1

-- Standard errors of a fit, under the names of its `transition` and parameters, from the observed information with
-- `start` held fixed. Give the x, `lengths` and `known` that it was fitted to. A chance or a rate on its bound has NaN,
-- and is held fixed for the others' errors. It costs two iterations of EM for each of n ≤ 5000 parameters, and O(n³).
-- >>> hmmErrors(fitPoisson([1, 3, 2, 90, 110, 100], 2), [1, 3, 2, 90, 110, 100]).rates
-- [0.816497, 5.773503]
fn hmmErrors(fit, x, lengths ≔ rows(x), known?) ↦
  require checkLengths(lengths, rows(x)) ∧ _checkSameData(fit, x, lengths) in
  require (if given(known) then checkKnown(known, count(fit.start), rows(x)) else 1) in
  let expected(table, tr) ≔ expectedCounts(restricted(table, known), tr, fit.start, lengths),
      { occupancy, transition } ≔ expected(logEmOf(fit, x), fit.transition), visits ≔ observedSteps(x) @ occupancy,
      chain ≔ chartOfChances(fit.transition, [sum(row) for row in transition]),
      errors(family, logEm) ≔ errorsOf(chain, family, logEm, expected),
      named(transition, emission?, rates?, means?, covariances?) ≔
        { transition, emission, rates, means, covariances,
          _summary ≔ "rates, means, covariances; emission; transition" } in
  if given(fit.rates) then
    let found ≔ errors(chartOfRates(fit.rates, visits), rates ↦ logEmOf({ rates }, x))
    in named(found.transition, rates ≔ found.emission)
  else if given(fit.means) then
    let means ≔ _asMatrix(fit.means), like(v, model) ≔ unflatten(flatten(v), model),
        covariances ≔ reshape(fit.covariances, rows(means), columns(means), columns(means)),
        asFitted(law) ≔ { means ≔ like(law.means, fit.means), covariances ≔ like(law.covariances, fit.covariances) },
        chart ≔ chartOfNormals(means, covariances, isDiagonal(fit), isTied(fit)),
        found ≔ errors(chart, law ↦ logEmOf(asFitted(law), x)),
        { means, covariances } ≔ asFitted(found.emission)
    in named(found.transition, means ≔ means, covariances ≔ covariances)
  else let found ≔ errors(chartOfChances(_symbolTable(fit), visits), emission ↦ logEmOf({ emission }, x))
       in named(found.transition, found.emission)

-- The normal quantile of each x, where `ahead` has the states' chances and `inState(s)` is a state's distribution.
def _normalScores(x: [T], ahead: [T, S], inState) ≔
  let seen ≔ select(isMissing(x), 0, x),
      tails(d) ≔
        let below ≔ d.logCdf(seen), above ≔ d.logTail(seen) in
        if d.isContinuous then { below, above }
        else let half ≔ d.logDensity(seen) − ln(2) in
          { below ≔ select(below > −∞, below + ln1p(−exp(half − below)), below),
            above ≔ [logSumExp([above[t], half[t]]) for t] },
      parts ≔ [tails(inState(s)) for s in range(S)],
      mixed(logs) ≔ [logSumExp(ln(ahead[t, s]) + logs[s, t] for s) for t],
      below ≔ mixed(parts.below), above ≔ mixed(parts.above)
  in select(isMissing(x), x, select(below < above, −1, 1) · normalBeyondLog(min(below, above)))

-- The normal quantile of each observation under its forecast from the steps before; for a count or a symbol, that of
-- the middle of its step. Under the model they are independent and about standard normal. They are shaped like x, with
-- NaN at its gaps, and each column is judged by itself. Sequences start from startOf(fit). O(T·S·(S + D²)).
-- >>> pseudoResiduals({ start ≔ [1], transition ≔ [[1]], means ≔ [10], covariances ≔ [4] }, [12, 0 / 0, −90])
-- [1, NaN, -50]
fn pseudoResiduals(fit, x, lengths ≔ rows(x)) ↦
  let p0 ≔ startOf(fit), isEdge ≔ sequenceEdges(lengths, rows(x)), table ≔ _asMatrix(x),
      next ≔ filtered(logEmOf(fit, x), fit.transition, p0, lengths) @ fit.transition,
      odds ≔ [if isEdge[t] then p0 else next[t − 1] for t in range(rows(x))], ahead ≔ proportionsOr(odds, odds),
      inState(s, d) ≔
        if given(fit.rates) then Poisson(fit.rates[s])
        else if ¬given(fit.means) then Categorical(fit.emission[s])
        else if rank(fit.means) = 1 then Normal(fit.means[s], sqrt(fit.covariances[s]))
        else Normal(fit.means[s, d], sqrt(fit.covariances[s, d, d]))
  in unflatten(flatten(transpose([_normalScores(table[:, d], ahead, s ↦ inState(s, d)) for d])), x)

-- ── Simulating ──

def _normalDraws(means: [S, D], covariances: [S, D, D], states: [T], seed) ≔
  require checkFinite(means) in
  let roots ≔ [cholesky(covariance) for covariance in covariances], z ≔ normal(seed, reshape(range(T · D), T, D)) in
  require ¬any(isMissing(roots)) else "each of the fit's covariances must be positive definite" in
  [means[states[t], i] + sum(roots[states[t], i, j] · z[t, j] for j) for t, i]

-- Drawing every step in every state costs less than a row of K weights for each step.
def _symbolDraws(emission: [S, K], states: [T], seed) ≔
  indices([categorical(seed, range(T), row) for row in emission][states, range(T)])

-- {states, observations}: a random sequence from a fit, which starts from startOf(fit). The same seed gives the same
-- sequence. O(steps·(S + D²)), or O(steps·S·log K) for symbols.
-- >>> simulate({ start ≔ [1, 0], transition ≔ [[0, 1], [1, 0]], emission ≔ [[0, 0, 1], [1, 0, 0]] }, 3).observations
-- [2, 0, 2]
fn simulate(fit, steps: [], seed: [] ≔ 0) ↦
  let states ≔ sampleStates(fit.transition, startOf(fit), steps, seed), S ≔ count(fit.start),
      perState(parameters) ≔
        let found ≔ rows(parameters) in
        require found = S else "the fit has {S} states, but parameters for {found}" in parameters in
  { states,
    observations ≔
      if given(fit.rates) then poisson(seed, positions(states), perState(fit.rates)[states])
      else if ¬given(fit.means) then _symbolDraws(perState(_symbolTable(fit)), states, seed)
      else if rank(fit.means) = 2 then _normalDraws(perState(fit.means), fit.covariances, states, seed)
      else _normalDraws(_asMatrix(perState(fit.means)), reshape(fit.covariances, S, 1, 1), states, seed)[:, 0] }
