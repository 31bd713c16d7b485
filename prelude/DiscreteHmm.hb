-- Hidden Markov models over the symbols 0 … K−1, and their training by Baum–Welch.
--
-- A model `m` is the record {start, transition, emission}: S, S×S and S×K. Its entries must be finite and not negative,
-- but its rows need not sum to 1. `obs` is a vector of T symbols, and `dataset` a list of such vectors of any lengths.

open Prelude.Checks
open Prelude.LinearAlgebra
open Prelude.Workings.Trellis

def _checkShapes(start: [S], transition: [S, S], emission: [S, K]) ≔
  require S > 0 ∧ K > 0 else "a model needs at least one state and one symbol" in 1

-- A model from its three tables, whose shapes must agree. Free.
-- >>> hmmModel([1], [[1]], [[0.9, 0.1]]).emission
-- [[0.9, 0.1]]
fn hmmModel(start: [S], transition: [S, S], emission: [S, K]) ↦
  require _checkShapes(start, transition, emission) in { start, transition, emission }

-- The model in which everything is equally likely. Training cannot tell its states apart; fitCategorical, in
-- Prelude.HiddenMarkov, starts from random models. O(S·(S + K)).
-- >>> hmmInit(2, 4).emission
-- [[0.25, 0.25, 0.25, 0.25], [0.25, 0.25, 0.25, 0.25]]
fn hmmInit(states: [], symbols: []) ↦
  hmmModel(zeros(states) + 1 / states, zeros(states, states) + 1 / states, zeros(states, symbols) + 1 / symbols)

-- The chance that a state emits a symbol. O(1).
-- >>> emissionProb(hmmModel([1], [[1]], [[0.9, 0.1]]), 0, 1)
-- 0.1
def emissionProb(m, state: [], symbol: []) ≔ m.emission[state, symbol]

-- The chance of a symbol in each state. O(S).
-- >>> emissionVec(hmmInit(2, 4), 3)
-- [0.25, 0.25]
def emissionVec(m, symbol: []) ≔ m.emission[:, symbol]

-- {unit, total}: v divided by its sum, and that sum. If the sum is 0, unit is uniform. O(n).
-- >>> normalizeVec([1, 3]).unit
-- [0.25, 0.75]
def normalizeVec(v: [n]) ≔
  require checkWeights(v) in { unit ≔ proportionsOr(v / safe(maximum(v)), ones(v) / n), total ≔ sum(v) }

-- ── Reading symbols ──

def _checkModel(m) ≔
  require _checkShapes(m.start, m.transition, m.emission) in
  checkWeights(m.start) ∧ checkWeights(m.transition) ∧ checkWeights(m.emission)

def _isSymbol(obs, m) ≔ 0 ≤ obs < columns(m.emission) ∧ floor(obs) = obs

def _checkSymbols(obs, emission: [S, K]) ≔
  require 0 ≤ obs < K ∧ floor(obs) = obs else "a symbol must be a whole number from 0 to K − 1" in 1

def _checkSequence(m, obs) ≔ _checkModel(m) ∧ _checkSymbols(obs, m.emission)

def _checkDataset(m, dataset) ≔
  require _checkModel(m) ∧ checkLengths(dataset.lengths, count(dataset.values)) in
  if all(_isSymbol(dataset.values, m)) then 1
  else
    let t ≔ argmin(_isSymbol(dataset.values, m)), found ≔ dataset.values[t], at ≔ placeAmong(dataset.lengths, t),
        last ≔ columns(m.emission) − 1 in
    require 0
      else "sequence {at.sequence} has {found} at position {at.step}, but symbols are whole numbers from 0 to {last}" in
    0

-- The recursions read the likelihoods of step t as `_bySymbol(source, t)`, so no T×S table of them is made.
def _source(m, obs) ≔ { obs, bySymbol ≔ transpose(m.emission) }

def _bySymbol(source, t) ≔ fromLikelihoods(source.bySymbol, source.obs[t])

-- ── Likelihoods ──

-- The forward pass gives the value, and forward–backward its derivatives.
def _logLikelihood(m, obs: [T]) ≔
  let { start, transition } ≔ m, source ≔ _source(m, obs) in
  withDerivative(trellisScore(trellisFilter(_bySymbol, source, transition, start, T, T)), y ↦
    let slopes ≔ forwardBackward(_bySymbol, source, transition, start, T, T)
    in sum(slopes.inEm · differential(source.bySymbol[obs])) + chainDifferential(slopes, transition, start))

-- {alphas, scales}: the distribution of each step's state given the symbols so far, T×S, and the chance of each symbol
-- given those before it, T. An impossible step has scale 0, and the pass goes on from a uniform row. O(T·S²).
-- >>> hmmForwardScaled(hmmModel([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], [[0.9, 0.1], [0.2, 0.8]]), [0, 1]).scales
-- [0.62, 0.337097]
fn hmmForwardScaled(m, obs: [T]) ↦
  require _checkSequence(m, obs) in
  let { start, transition, emission } ≔ m, even ≔ ones(start) / count(start),
      from(first, p0, alphas) ≔
        let { stuck, filtered } ≔ trellisFilterPart(_bySymbol, _source(m, obs), transition, p0, first, T, alphas)
        in if stuck < 0 then filtered else from(stuck + 1, even @ transition, put(filtered, stuck, even)),
      alphas ≔ from(0, start, zeros(T, count(start))), predicted ≔ concatenate([start], alphas @ transition)[:T]
  in { alphas, scales ≔ [sum(predicted[t, s] · emission[s, obs[t]] for s) for t] }

def _smallestFloat ≔ 5e-324

-- Underflow rounds up, so that 0 always means impossible.
def _probability(score) ≔ max(exp(score), _smallestFloat · (score > −∞))

-- The log-probability of a sequence, at any length: −∞ if it is impossible, 0 if it is empty. O(T·S²) time, and no
-- memory that grows with T.
-- >>> hmmLogLikelihood(hmmInit(2, 4), [0, 3])
-- -2.772589
fn hmmLogLikelihood(m, obs: [T]) ↦ require _checkSequence(m, obs) in _logLikelihood(m, obs)

-- The probability of a sequence: 0 only if it is impossible, 1 if it is empty. One too small for a float comes back
-- as the smallest float, 5e-324, so compare long sequences by hmmLogLikelihood. O(T·S²).
-- >>> hmmForward(hmmModel([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], [[0.9, 0.1], [0.2, 0.8]]), [0, 1, 0])
-- 0.10893
fn hmmForward(m, obs: [T]) ↦ _probability(hmmLogLikelihood(m, obs))

-- hmmLogLikelihood of each of N sequences. O(S²) a symbol.
-- >>> hmmBatchedLogLikelihood(hmmInit(2, 4), [[0], [3]])
-- [-1.386294, -1.386294]
fn hmmBatchedLogLikelihood(m, dataset: [N, *]) ↦
  require _checkDataset(m, dataset) in [_logLikelihood(m, obs) for obs in dataset]

-- hmmForward of each of N sequences. O(S²) a symbol.
-- >>> hmmBatchedForward(hmmInit(2, 4), [[0], [3]])
-- [0.25, 0.25]
fn hmmBatchedForward(m, dataset: [N, *]) ↦ _probability(hmmBatchedLogLikelihood(m, dataset))

-- ── Baum–Welch ──

-- The E-step. `score` is the log-likelihood, and `stuck` is the first impossible step, or −1 if there is none.
def _counts(m, obs, lengths) ≔
  let { score, stuck, start, transition, occupancy } ≔
        trellisCounts(_bySymbol, _source(m, obs), m.transition, m.start, count(obs), lengths)
  in { start, transition, emission ≔ transpose(binned(obs, occupancy, columns(m.emission))), score, stuck }

-- {start, transition, emission, logLikelihood}: how often, under m, each entry of the model is expected to have been
-- used, and m's log-likelihood. All four add up over the parts of a corpus. O(S²) time and O(S) memory a symbol.
-- >>> hmmCounts(hmmInit(2, 2), [[0, 0, 1]]).emission
-- [[1, 0.5], [1, 0.5]]
fn hmmCounts(m, dataset: [N, *]) ↦
  require _checkDataset(m, dataset) in
  let { values, lengths } ≔ dataset, { sequences, steps } ≔ batchesOf(lengths),
      parts ≔ [_counts(m, values[steps[b]:steps[b + 1]], lengths[sequences[b]:sequences[b + 1]])
               for b in range(count(steps) − 1)],
      failed ≔ argmax(parts.stuck ≥ 0), total(part) ≔ einsum("b...->...", part) in
  require ifPossible({ stuck ≔ steps[failed] + parts.stuck[failed] }, lengths).stuck in
  { start ≔ total(parts.start), transition ≔ total(parts.transition), emission ≔ total(parts.emission),
    logLikelihood ≔ total(parts.score) }

-- The hmmCounts of two parts of a corpus together. O(S·(S + K)).
-- >>> hmmAddCounts(hmmCounts(hmmInit(1, 2), [[0, 0]]), hmmCounts(hmmInit(1, 2), [[1]])).emission
-- [[2, 1]]
fn hmmAddCounts(a, b) ↦
  { start ≔ a.start + b.start, transition ≔ a.transition + b.transition, emission ≔ a.emission + b.emission,
    logLikelihood ≔ a.logLikelihood + b.logLikelihood }

-- {model, logLikelihood}: the model that the hmmCounts of m make likeliest, and m's log-likelihood. A state with no
-- counts keeps its row of m. O(S·(S + K)).
-- >>> hmmUpdate(hmmInit(1, 2), hmmCounts(hmmInit(1, 2), [[0, 0, 0, 1]])).model.emission
-- [[0.75, 0.25]]
fn hmmUpdate(m, counts) ↦
  require _checkModel(m) ∧ _checkModel(counts) in
  { model ≔ hmmModel(proportionsOr(counts.start, m.start), proportionsOr(counts.transition, m.transition),
                     proportionsOr(counts.emission, m.emission)),
    logLikelihood ≔ counts.logLikelihood }

-- {model, logLikelihood}: m after one step of EM on a sequence, and its log-likelihood before it. Zeros stay zeros.
-- An impossible sequence is an error. O(T·S²) time and O(T·S) memory.
-- >>> baumWelchStep(hmmInit(1, 2), [0, 0, 0, 1]).model.emission
-- [[0.75, 0.25]]
fn baumWelchStep(m, obs: [T]) ↦
  require _checkSequence(m, obs) in
  let { start, transition, emission, score } ≔ ifPossible(_counts(m, obs, T))
  in hmmUpdate(m, { start, transition, emission, logLikelihood ≔ score })

-- baumWelchStep on the pooled counts of N sequences, whose log-likelihoods add. O(S²) time and O(S) memory a symbol.
-- >>> baumWelchEpoch(hmmInit(1, 2), [[0, 0], [0, 1]]).model.emission
-- [[0.75, 0.25]]
fn baumWelchEpoch(m, dataset: [N, *]) ↦ hmmUpdate(m, hmmCounts(m, dataset))
