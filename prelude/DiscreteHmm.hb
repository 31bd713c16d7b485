-- Hidden Markov models over the symbols 0 … K−1, and their training by Baum–Welch.
--
-- A model `m` is the record {start, transition, emission}: S, S×S and S×K. Its entries must be finite and not negative,
-- but its rows need not sum to 1. `obs` is a vector of T symbols, and `dataset` a list of such vectors of any lengths.

open Prelude.Checks
open Prelude.Trellis

-- A model from its three tables, whose shapes must agree. Free.
-- >>> hmmModel([1], [[1]], [[0.9, 0.1]]).emission
-- [[0.9, 0.1]]
fn hmmModel(start: [S], transition: [S, S], emission: [S, K]) ↦
  require S > 0 ∧ K > 0 else "a model needs at least one state and one symbol" in
  { start ≔ start, transition ≔ transition, emission ≔ emission }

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
  let _ ≔ checkWeights(v) in { unit ≔ proportionsOr(v / safe(maximum(v)), ones(v) / n), total ≔ sum(v) }

-- ── Reading symbols ──

def _checkModel(m) ≔
  let _ ≔ hmmModel(m.start, m.transition, m.emission)
  in checkWeights(m.start) ∧ checkWeights(m.transition) ∧ checkWeights(m.emission)

def _isSymbol(obs, m) ≔ 0 ≤ obs < columns(m.emission) ∧ floor(obs) = obs

def _checkSymbols(obs, emission: [S, K]) ≔
  require 0 ≤ obs < K ∧ floor(obs) = obs else "a symbol must be a whole number from 0 to K − 1" in 1

def _checkSequence(m, obs) ≔ _checkModel(m) ∧ _checkSymbols(obs, m.emission)

def _checkDataset(m, dataset) ≔
  let _ ≔ _checkModel(m) ∧ checkLengths(dataset.lengths, count(dataset.values)), last ≔ columns(m.emission) − 1 in
  if minimum(_isSymbol(dataset.values, m)) then 1
  else let t ≔ argmax(¬_isSymbol(dataset.values, m)), found ≔ dataset.values[t], at ≔ placeAmong(dataset.lengths, t) in
    require 0
      else "sequence {at.sequence} has {found} at position {at.step}, but symbols are whole numbers from 0 to {last}" in
    0

def _source(m, obs) ≔ { obs ≔ obs, bySymbol ≔ einsum("sk->ks", m.emission) }

def _bySymbol(source, t) ≔ fromLikelihoods(source.bySymbol, source.obs[t])

def _filterPart(m, obs, p0, first, stop, table) ≔
  trellisFilterPart(_bySymbol, _source(m, obs), m.transition, p0, first, stop, table)

def _table(m, obs) ≔ zeros(count(obs), count(m.start))

-- ── Likelihoods ──

def _scaledFrom(m, obs, first, p0, alphas) ≔
  let pass ≔ _filterPart(m, obs, p0, first, count(obs), alphas), even ≔ ones(p0) / count(p0) in
  if pass.stuck < 0 then pass.filtered
  else _scaledFrom(m, obs, pass.stuck + 1, einsum("i,ij->j", even, m.transition), put(pass.filtered, pass.stuck, even))

-- {alphas, scales}: the distribution of each step's state given the symbols so far, T×S, and the chance of each symbol
-- given those before it, T. An impossible step has scale 0, and the pass goes on from a uniform row. O(T·S²).
-- >>> hmmForwardScaled(hmmModel([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], [[0.9, 0.1], [0.2, 0.8]]), [0, 1]).scales
-- [0.62, 0.337097]
fn hmmForwardScaled(m, obs: [T]) ↦
  let _ ≔ _checkSequence(m, obs), alphas ≔ _scaledFrom(m, obs, 0, m.start, _table(m, obs)),
      later ≔ einsum("ti,ij->tj", alphas[max(range(T) − 1, 0)], m.transition),
      predicted ≔ if T > 0 then put(later, 0, m.start) else later
  in { alphas ≔ alphas, scales ≔ einsum("ts,ts->t", predicted, _source(m, obs).bySymbol[obs]) }

def _score(m, obs, first, stop) ≔ trellisScore(_filterPart(m, obs, m.start, first, stop, _table(m, obs)))

def _scores(m, dataset, k, first, scores) ≔
  if k ≥ count(scores) then scores
  else let stop ≔ first + dataset.lengths[k]
       in _scores(m, dataset, k + 1, stop, put(scores, k, _score(m, dataset.values, first, stop)))

-- Underflow rounds up, so that 0 always means impossible.
def _probability(score) ≔ select(score > −∞, max(exp(score), 5e-324), 0)

-- The log-probability of a sequence, at any length: −∞ if it is impossible, 0 if it is empty. O(T·S²) time, and no
-- memory that grows with T.
-- >>> hmmLogLikelihood(hmmInit(2, 4), [0, 3])
-- -2.772589
fn hmmLogLikelihood(m, obs: [T]) ↦ let _ ≔ _checkSequence(m, obs) in _score(m, obs, 0, T)

-- The probability of a sequence: 0 only if it is impossible, 1 if it is empty. One too small for a float comes back
-- as the smallest float, 5e-324, so compare long sequences by hmmLogLikelihood. O(T·S²).
-- >>> hmmForward(hmmModel([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], [[0.9, 0.1], [0.2, 0.8]]), [0, 1, 0])
-- 0.10893
fn hmmForward(m, obs: [T]) ↦ _probability(hmmLogLikelihood(m, obs))

-- hmmLogLikelihood of each of N sequences. O(S²) a symbol.
-- >>> hmmBatchedLogLikelihood(hmmInit(2, 4), [[0], [3]])
-- [-1.386294, -1.386294]
fn hmmBatchedLogLikelihood(m, dataset: [N, *]) ↦
  let _ ≔ _checkDataset(m, dataset) in _scores(m, dataset, 0, 0, zeros(N))

-- hmmForward of each of N sequences. O(S²) a symbol.
-- >>> hmmBatchedForward(hmmInit(2, 4), [[0], [3]])
-- [0.25, 0.25]
fn hmmBatchedForward(m, dataset: [N, *]) ↦ _probability(hmmBatchedLogLikelihood(m, dataset))

-- ── Baum–Welch ──

def _counts(m, obs, lengths) ≔
  let pass ≔ ifPossible(trellisCounts(_bySymbol, _source(m, obs), m.transition, m.start, count(obs), lengths), lengths)
  in { start ≔ pass.start, transition ≔ pass.transition,
       emission ≔ einsum("ks->sk", binned(obs, pass.occupancy, columns(m.emission))), logLikelihood ≔ pass.score }

-- {start, transition, emission, logLikelihood}: how often, under m, each entry of the model is expected to have been
-- used, and the score of m. All four add up over the parts of a corpus. O(S²) time and O(S) memory a symbol.
-- >>> hmmCounts(hmmInit(2, 2), [[0, 0, 1]]).emission
-- [[1, 0.5], [1, 0.5]]
fn hmmCounts(m, dataset: [N, *]) ↦ let _ ≔ _checkDataset(m, dataset) in _counts(m, dataset.values, dataset.lengths)

-- The hmmCounts of two parts of a corpus together. O(S·(S + K)).
-- >>> hmmAddCounts(hmmCounts(hmmInit(1, 2), [[0, 0]]), hmmCounts(hmmInit(1, 2), [[1]])).emission
-- [[2, 1]]
fn hmmAddCounts(a, b) ↦
  { start ≔ a.start + b.start, transition ≔ a.transition + b.transition, emission ≔ a.emission + b.emission,
    logLikelihood ≔ a.logLikelihood + b.logLikelihood }

-- {model, logLikelihood}: the model that the hmmCounts of m make likeliest, and the score of m. A state with no counts
-- keeps its row of m. O(S·(S + K)).
-- >>> hmmUpdate(hmmInit(1, 2), hmmCounts(hmmInit(1, 2), [[0, 0, 0, 1]])).model.emission
-- [[0.75, 0.25]]
fn hmmUpdate(m, counts) ↦
  let _ ≔ _checkModel(m) ∧ _checkModel(counts) in
  { model ≔ hmmModel(proportionsOr(counts.start, m.start), proportionsOr(counts.transition, m.transition),
                     proportionsOr(counts.emission, m.emission)),
    logLikelihood ≔ counts.logLikelihood }

-- {model, logLikelihood}: m after one step of EM on a sequence, and the score of m before it. Zeros stay zeros. An
-- impossible sequence is an error. O(T·S²) time and O(T·S) memory.
-- >>> baumWelchStep(hmmInit(1, 2), [0, 0, 0, 1]).model.emission
-- [[0.75, 0.25]]
fn baumWelchStep(m, obs: [T]) ↦ let _ ≔ _checkSequence(m, obs) in hmmUpdate(m, _counts(m, obs, T))

-- baumWelchStep on the pooled counts of N sequences, with their summed score. O(S²) time and O(S) memory a symbol.
-- >>> baumWelchEpoch(hmmInit(1, 2), [[0, 0], [0, 1]]).model.emission
-- [[0.75, 0.25]]
fn baumWelchEpoch(m, dataset: [N, *]) ↦ hmmUpdate(m, hmmCounts(m, dataset))
