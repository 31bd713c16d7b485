-- Models that read time: hidden Markov models, the scalar Kalman filter, Kaplan–Meier and Cox.
--
-- `em` is T×S, the likelihood of step t's observation in state s. `tr` is S×S, with tr[i, j] the chance of moving from
-- i to j, and `p0` is the distribution of the first state. Each of n subjects has a time `t`, an indicator `d` (1 for
-- an event, 0 if censored) and a row of the n×p covariates `x`.

open Prelude.Checks
open Prelude.Workings.Stretches
open Prelude.Workings.Trellis

-- A probability of 0 is raised to this before it is divided by, or its logarithm is taken.
def _leastProbability ≔ 1e-300

-- ── One step of a sequence ──

-- The step numbers 0 … T−1 of a T×S matrix. Free.
-- >>> stepIds([[5, 6], [7, 8]])
-- [0, 1]
def stepIds(em: [T, S]) ≔ range(T)

-- The sum of the rows of em whose id is t. With stepIds that is row t, and costs O(S); otherwise O(T·S).
-- >>> atStep([[5, 6], [7, 8]], [0, 1], 1)
-- [7, 8]
def atStep(em: [T, S], ids: [T], t: []) ≔ [sum(em[k, s] for k if ids[k] = t) for s]

-- A T×S matrix with v in the rows whose id is t, and 0 elsewhere. Adding it to a table in a loop costs O(S).
-- >>> scatterAt([5, 6], [0, 1], 1)
-- [[0, 0], [5, 6]]
def scatterAt(v: [S], ids: [T], t: []) ≔ [if ids[k] = t then v[s] else 0 for k, s]

-- The transpose of a matrix. Free until it is stored.
-- >>> transposed([[1, 2], [3, 4]])
-- [[1, 3], [2, 4]]
def transposed(em: [T, S]) ≔ [em[t, s] for s, t]

-- ── The recurrences, as they stand on paper ──

-- Carries a vector over states one step through the transitions. O(S²).
-- >>> ahead([1, 0], [[0.7, 0.3], [0.4, 0.6]])
-- [0.7, 0.3]
def ahead(a: [S], tr: [S, S]) ≔ [sum(a[i] · tr[i, j] for i) for j]

-- One forward step: through the transitions, then weighted by the emissions `at`. O(S²).
-- >>> forwardStep([1, 0], [0.1, 0.8], [[0.7, 0.3], [0.4, 0.6]])
-- [0.07, 0.24]
def forwardStep(a: [S], at: [S], tr: [S, S]) ≔ ahead(a, tr) · at

-- Applies the last k forward steps to a. O(k·S²).
-- >>> forwardLoop(1, [[1, 1], [0.1, 0.8]], [0, 1], [[0.7, 0.3], [0.4, 0.6]], [1, 0])
-- [0.07, 0.24]
def forwardLoop(k: [], em: [T, S], ids: [T], tr: [S, S], a: [S]) ≔
  if k = 0 then a else forwardLoop(k − 1, em, ids, tr, forwardStep(a, atStep(em, ids, T − k), tr))

-- The total of one forward step, at least 1e-300. O(S²).
-- >>> scaleOf([1, 0], [0.1, 0.8], [[0.7, 0.3], [0.4, 0.6]])
-- 0.31
def scaleOf(a: [S], at: [S], tr: [S, S]) ≔ max(sum(forwardStep(a, at, tr)), _leastProbability)

-- One forward step divided by its total. O(S²).
-- >>> rescaled([1, 0], [1, 1], [[0.7, 0.3], [0.4, 0.6]])
-- [0.7, 0.3]
def rescaled(a: [S], at: [S], tr: [S, S]) ≔ forwardStep(a, at, tr) / scaleOf(a, at, tr)

-- The total of the first forward variable, at least 1e-300. O(S).
-- >>> firstScale([[0.9, 0.2]], [0.6, 0.4])
-- 0.62
def firstScale(em: [T, S], p0: [S]) ≔ max(sum(p0 · atStep(em, stepIds(em), 0)), _leastProbability)

-- Applies the last k rescaled steps, adding the logarithm of each total to `run`. O(k·S²).
-- >>> logLoop(1, [[1, 1], [0.1, 0.8]], [0, 1], [[0.7, 0.3], [0.4, 0.6]], [1, 0], 0)
-- -1.171183
def logLoop(k: [], em: [T, S], ids: [T], tr: [S, S], a: [S], run: []) ≔
  if k = 0 then run
  else let at ≔ atStep(em, ids, T − k)
       in logLoop(k − 1, em, ids, tr, rescaled(a, at, tr), run + ln(scaleOf(a, at, tr)))

-- Applies the last k forward steps, adding each result to its row of acc. O(k·S²).
-- >>> alphaLoop(1, [[1, 1], [0.1, 0.8]], [0, 1], [[0.7, 0.3], [0.4, 0.6]], [1, 0], zeros(2, 2))
-- [[0, 0], [0.07, 0.24]]
def alphaLoop(k: [], em: [T, S], ids: [T], tr: [S, S], a: [S], acc: [T, S]) ≔
  if k = 0 then acc
  else let next ≔ forwardStep(a, atStep(em, ids, T − k), tr)
       in alphaLoop(k − 1, em, ids, tr, next, acc + scatterAt(next, ids, T − k))

-- One backward step, from the next step's backward variable b and emissions `at`. O(S²).
-- >>> behind([1, 1], [0.1, 0.8], [[0.7, 0.3], [0.4, 0.6]])
-- [0.31, 0.52]
def behind(b: [S], at: [S], tr: [S, S]) ≔ tr @ (at · b)

-- Applies k backward steps, from row k down, adding each result to its row of acc. O(k·S²).
-- >>> backwardLoop(1, [[1, 1], [0.1, 0.8]], [0, 1], [[0.7, 0.3], [0.4, 0.6]], [1, 1], zeros(2, 2))
-- [[0.31, 0.52], [0, 0]]
def backwardLoop(k: [], em: [T, S], ids: [T], tr: [S, S], b: [S], acc: [T, S]) ≔
  if k = 0 then acc
  else let earlier ≔ behind(b, atStep(em, ids, k), tr)
       in backwardLoop(k − 1, em, ids, tr, earlier, acc + scatterAt(earlier, ids, k − 1))

-- For each next state, the largest product of a score and a transition into it. O(S²).
-- >>> bestFrom([0.5, 0.5], [[0.7, 0.3], [0.4, 0.6]])
-- [0.35, 0.3]
def bestFrom(d: [S], tr: [S, S]) ≔ [maximum(d[i] · tr[i, j] for i) for j]

-- One Viterbi step: the best transition, weighted by the emissions `at`. O(S²).
-- >>> viterbiStep([0.5, 0.5], [1, 0.5], [[0.7, 0.3], [0.4, 0.6]])
-- [0.35, 0.15]
def viterbiStep(d: [S], at: [S], tr: [S, S]) ≔ bestFrom(d, tr) · at

-- Applies the last k Viterbi steps to d. O(k·S²).
-- >>> viterbiLoop(1, [[1, 1], [1, 0.5]], [0, 1], [[0.7, 0.3], [0.4, 0.6]], [0.5, 0.5])
-- [0.35, 0.15]
def viterbiLoop(k: [], em: [T, S], ids: [T], tr: [S, S], d: [S]) ≔
  if k = 0 then d else viterbiLoop(k − 1, em, ids, tr, viterbiStep(d, atStep(em, ids, T − k), tr))

-- ── Hidden Markov models ──

-- Runs a recursion that is written for either arithmetic. Its values are formed in logarithms, so that one which
-- underflows spoils no other. Its derivatives are taken in plain products, where they hold at a probability of 0 too.
def _inRange(recursion) ≔ withDerivative(exp(recursion(inLogs)), y ↦ differential(recursion(inProducts)))

def _checkEmissions(em) ≔ require rows(em) > 0 else "em needs at least one step" in checkWeights(em)

def _checkChain(em, tr) ≔ _checkEmissions(em) ∧ checkDistribution(tr)

def _checkModel(em, tr, p0) ≔ _checkChain(em, tr) ∧ checkDistribution(p0)

def _pass(quick, em, tr, p0) ≔
  require checkDistribution(tr) ∧ checkDistribution(p0) in quick(fromLikelihoods, _checkEmissions, em, tr, p0, rows(em))

def _α(arithmetic, em, tr, p0) ≔ forwardPass(arithmetic, arithmetic.of(em), tr, p0).α

def _β(arithmetic, em, tr) ≔ backwardPass(arithmetic, arithmetic.of(em), tr).β

-- Viterbi's recursion is the forward one, with the best path into each state in place of the sum of them all.
def _bestPaths(arithmetic) ≔
  { arithmetic with through ≔ (v, tr) ↦ [maximum(arithmetic.times(v[i], arithmetic.of(tr[i, j])) for i) for j] }

-- The last forward variable: for each state, the probability of all the observations and of ending there. O(T·S²).
-- >>> forward([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- [0.08631, 0.02262]
def forward(em: [T, S], tr: [S, S], p0: [S]) ≔
  require _checkModel(em, tr, p0) in _inRange(arithmetic ↦ _α(arithmetic, em, tr, p0)[T − 1])

-- The probability of the observations. On long sequences it rounds to 0; seqLogLikelihood does not. O(T·S²).
-- >>> seqLikelihood([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- 0.10893
def seqLikelihood(em: [T, S], tr: [S, S], p0: [S]) ≔ sum(forward(em, tr, p0))

-- The log-probability of the observations, at any length. An impossible step, and each one after it, adds
-- ln 1e-300 ≈ −691. O(T·S²) time and O(S²) memory.
-- >>> seqLogLikelihood([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- -2.21705
def seqLogLikelihood(em: [T, S], tr: [S, S], p0: [S]) ≔
  let { score, stuck } ≔ _pass(quickScore, em, tr, p0) in
  withDerivative(if stuck < 0 then score else score + (T − stuck) · ln(_leastProbability), y ↦
    let slopes ≔ forwardBackward(fromLikelihoods, em, tr, p0, T, T)
    in sum(slopes.inEm · differential(em)) + chainDifferential(slopes, tr, p0))

-- Every forward variable, T×S and unscaled. O(T·S²).
-- >>> alphas([[0.9, 0.2], [0.1, 0.8]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- [[0.54, 0.08], [0.041, 0.168]]
def alphas(em: [T, S], tr: [S, S], p0: [S]) ≔
  require _checkModel(em, tr, p0) in _inRange(arithmetic ↦ _α(arithmetic, em, tr, p0))

-- Every backward variable, T×S and unscaled: the probability of what follows step t, given the state there. O(T·S²).
-- >>> betas([[0.9, 0.2], [0.1, 0.8]], [[0.7, 0.3], [0.4, 0.6]])
-- [[0.31, 0.52], [1, 1]]
def betas(em: [T, S], tr: [S, S]) ≔ require _checkChain(em, tr) in _inRange(arithmetic ↦ _β(arithmetic, em, tr))

-- alphas times betas, T×S: the probability of all the observations and of each state at each step. O(T·S²).
-- >>> joint([[0.9, 0.2], [0.1, 0.8]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- [[0.1674, 0.0416], [0.041, 0.168]]
def joint(em: [T, S], tr: [S, S], p0: [S]) ≔
  require _checkModel(em, tr, p0) in
  _inRange(arithmetic ↦ arithmetic.times(_α(arithmetic, em, tr, p0), _β(arithmetic, em, tr)))

-- The probability of each state at each step given the whole sequence, T×S, at any length. An impossible sequence is
-- an error. O(T·S²).
-- >>> posteriors([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- [[0.810521, 0.189479], [0.259708, 0.740292], [0.792344, 0.207656]]
def posteriors(em: [T, S], tr: [S, S], p0: [S]) ≔ ifPossible(_pass(quickOccupancy, em, tr, p0)).occupancy

-- How often each state is expected to have emitted each symbol, S×K. Row t of o is the one-hot of step t's symbol.
-- O(T·S·(S + K)).
-- >>> emissionCounts([[1, 0], [0, 1]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4], [[0, 1], [1, 0]])
-- [[0, 1], [1, 0]]
def emissionCounts(em: [T, S], tr: [S, S], p0: [S], o: [T, K]) ≔
  require o = 0 ∨ o = 1 else "the symbols must be one-hot: rows of zeros with a single 1" in
  let ones ≔ [sum(o[t, k] for k) for t] in
  require ones = 1 else "the symbols must be one-hot: rows of zeros with a single 1" in
  let γ ≔ posteriors(em, tr, p0) in [sum(γ[t, s] · o[t, k] for t) for s, k]

-- The Baum–Welch update of an emission table, S×K. A state that is never visited gets zeros. O(T·S·(S + K)).
-- >>> reEmission([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4], [[1, 0], [0, 1], [1, 0]])
-- [[0.860565, 0.139435], [0.349153, 0.650847]]
def reEmission(em: [T, S], tr: [S, S], p0: [S], o: [T, K]) ≔
  let counts ≔ emissionCounts(em, tr, p0, o) in proportionsOr(counts, zeroed(counts))

-- For each state, the probability of the likeliest path that ends there, unscaled. O(T·S²).
-- >>> viterbi([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- [0.046656, 0.015552]
def viterbi(em: [T, S], tr: [S, S], p0: [S]) ≔
  require _checkModel(em, tr, p0) in _inRange(arithmetic ↦ _α(_bestPaths(arithmetic), em, tr, p0)[T − 1])

-- The probability of the observations together with their likeliest path. O(T·S²).
-- >>> bestPathOdds([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- 0.046656
def bestPathOdds(em: [T, S], tr: [S, S], p0: [S]) ≔ maximum(viterbi(em, tr, p0))

-- The most that rounding can have moved a sum of two logarithms.
def _roundingOfSum(a, b) ≔ select(a + b > −∞, 5e-16 · (1 + abs(a) + abs(b)), 0)

-- 1 at the last state of the likeliest path and 0 elsewhere, at any length. Scores that are equal to rounding tie, and
-- are all marked. An impossible sequence is an error. O(T·S²).
-- >>> lastState([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
-- [1, 0]
def lastState(em: [T, S], tr: [S, S], p0: [S]) ≔
  require _checkModel(em, tr, p0) in
  -- Viterbi on a lower and an upper bound of each score, kept near 0 so that they stay tight.
  let { through } ≔ _bestPaths(inLogs),
      from(t, low, high) ≔
    let seen ≔ ln(em[t]), slack ≔ _roundingOfSum(high, seen),
        low ≔ low + seen − slack, high ≔ high + seen + slack, top ≔ maximum(low) in
    require top > −∞ else "the sequence is impossible at step {t}: no state that can be reached there can emit it" in
    if t + 1 ≥ T then high ≥ top else from(t + 1, through(low − top, tr), through(high − top, tr))
  in from(0, ln(p0), ln(p0))

-- ── The scalar Kalman filter ──
-- The state moves as x′ = f·x plus noise of variance q, and is measured with noise of variance r. Its estimate x has
-- variance p. These are the steps one by one; Prelude.Kalman has the filter for matrices.

-- The predicted state. O(1).
-- >>> predicted(2, 3)
-- 6
def predicted(x, f) ≔ f · x

-- The predicted variance. O(1).
-- >>> spreadAhead(2, 3, 4)
-- 22
def spreadAhead(p, f, q) ≔ f² · p + q

def _checkNoise(f, q, r) ≔
  require abs(f) < ∞ else "f must be finite, but is {f}" in
  require 0 ≤ q < ∞ else "q is a variance, so it must be finite and not negative, but is {q}" in
  require 0 ≤ r < ∞ else "r is a variance, so it must be finite and not negative, but is {r}" in 1

-- The variance of the innovation z − f·x.
def _innovationVariance(p, f, q, r) ≔
  require 0 ≤ p < ∞ else "p is a variance, so it must be finite and not negative, but is {p}" in
  require _checkNoise(f, q, r) in
  let total ≔ spreadAhead(p, f, q) + r in
  require 0 < total < ∞ else "the gain needs f²·p + q + r to be above 0 and finite, but it is {total}" in total

-- The Kalman gain: from 0, ignore the measurement, to 1, trust it alone. O(1).
-- >>> gainOf(1, 1, 0, 1)
-- 0.5
def gainOf(p, f, q, r) ≔ spreadAhead(p, f, q) / _innovationVariance(p, f, q, r)

-- The estimate after predicting and then seeing z. A NaN z is skipped. It moves from the prediction or from z,
-- whichever is trusted more, so that nothing cancels. O(1).
-- >>> corrected(0, 1, 1, 0, 1, 2)
-- 1
def corrected(x, p, f, q, r, z) ≔
  require abs(x) < ∞ else "the estimate x must be finite, but is {x}" in
  require abs(z) ≠ ∞ else "the measurement z is {z}; write NaN for one that is missing" in
  let guess ≔ predicted(x, f), gain ≔ gainOf(p, f, q, r),
      moved ≔ select(gain ≤ 0.5, guess + gain · (z − guess), z + r / _innovationVariance(p, f, q, r) · (guess − z))
  in select(isMissing(z), guess, moved)

-- The variance after that step: (1 − K)·P⁻, computed as K·r so that a vague start does not cancel. O(1).
-- >>> narrowed(1, 1, 0, 1)
-- 0.5
def narrowed(p, f, q, r) ≔ gainOf(p, f, q, r) · r

-- The sum of the entries of v whose id is t. With positions(v) that is entry t, and costs O(1); otherwise O(T).
-- >>> pickOne([5, 6], [0, 1], 1)
-- 6
def pickOne(v: [T], ids: [T], t: []) ≔ sum(v[k] for k if ids[k] = t)

-- Applies the last k steps of the filter, and gives the estimate. O(k).
-- >>> filterLoop(1, [9, 2], [0, 1], 1, 0, 1, 0, 1)
-- 1
def filterLoop(k: [], zs: [T], ids: [T], f, q, r, x, p) ≔
  if k = 0 then x
  else let z ≔ pickOne(zs, ids, T − k) in
    if isMissing(z) then filterLoop(k − 1, zs, ids, f, q, r, predicted(x, f), spreadAhead(p, f, q))
    else filterLoop(k − 1, zs, ids, f, q, r, corrected(x, p, f, q, r, z), narrowed(p, f, q, r))

-- The estimate after all the measurements, from a start x0 of variance p0. NaN measurements are skipped. O(T).
-- >>> kalman([1, 2, 3], 1, 0, 1, 0, 1e16)
-- 2
def kalman(zs: [T], f: [], q: [], r: [], x0: [], p0: []) ≔
  require abs(zs) ≠ ∞ else "a measurement cannot be infinite; write NaN for one that is missing" in
  require abs(x0) < ∞ else "x0 must be finite, but is {x0}" in
  require 0 ≤ p0 < ∞ else "p0 is a variance, so it must be finite and not negative, but is {p0}" in
  require _checkNoise(f, q, r) in filterLoop(T, zs, positions(zs), f, q, r, x0, p0)

-- ── Kaplan–Meier ──
-- The n×n matrices are made only when they are the result. A sum over one runs as a sort and a running sum.

def _checkTimes(t) ≔ require ¬isMissing(t) else "a time is missing" in 1

-- The n×n matrix whose entry i, j is i.
-- >>> idxHeld([5, 6])
-- [[0, 0], [1, 1]]
def idxHeld(t: [n]) ≔ [i for i in range(n), j in range(n)]

-- The n×n matrix whose entry i, j is j.
-- >>> idxLaid([5, 6])
-- [[0, 1], [0, 1]]
def idxLaid(t: [n]) ≔ [j for i in range(n), j in range(n)]

-- The n×n matrix that is 1 where two subjects share a time.
-- >>> sameTime([5, 6])
-- [[1, 0], [0, 1]]
def sameTime(t: [n]) ≔ require _checkTimes(t) in [t[j] = t[i] for i, j]

-- The n×n matrix that is 1 where subject j is still at risk at subject i's time.
-- >>> riskSet([5, 6])
-- [[1, 1], [0, 1]]
def riskSet(t: [n]) ≔ require _checkTimes(t) in [t[j] ≥ t[i] for i, j]

-- 1 for the first subject listed at each distinct time. O(n log n).
-- >>> isFirst([2, 1, 2])
-- [1, 1, 0]
def isFirst(t: [n]) ≔ require _checkTimes(t) in [count(j for j if t[j] = t[i] ∧ j < i) = 0 for i]

-- For each subject, how many last at least as long. O(n log n).
-- >>> atRisk([2, 1, 2])
-- [2, 3, 2]
def atRisk(t: [n]) ≔ require _checkTimes(t) in [count(j for j if t[j] ≥ t[i]) for i]

-- For each subject, how many events share its time. O(n log n).
-- >>> failuresAt([2, 1, 2], [1, 1, 0])
-- [1, 1, 1]
def failuresAt(t: [n], d: [n]) ≔ require checkEvents(d) ∧ _checkTimes(t) in [sum(d[j] for j if t[j] = t[i]) for i]

-- The n×n matrix that is 1 where subject j is the first at its time, and that time is no later than subject i's.
-- >>> upTo([2, 1, 2])
-- [[1, 1, 0], [0, 1, 0], [1, 1, 0]]
def upTo(t: [n]) ≔ let first ≔ isFirst(t) in [(t[j] ≤ t[i]) · first[j] for i, j]

-- The hazard at each subject's time: events there over the number at risk. O(n log n).
-- >>> hazardAt([2, 1, 2], [1, 1, 0])
-- [0.5, 0.333333, 0.5]
def hazardAt(t: [n], d: [n]) ≔ failuresAt(t, d) / safe(atRisk(t))

-- The Kaplan–Meier estimate at each subject's own time, in the order given. A factor of 0 counts as 1e-300.
-- O(n log n).
-- >>> survival([3, 1, 4, 2, 5, 2], [1, 1, 0, 1, 0, 1])
-- [0.333333, 0.833333, 0.333333, 0.5, 0.333333, 0.5]
def survival(t: [n], d: [n]) ≔ exp(upTo(t) @ ln(max(1 − hazardAt(t, d), _leastProbability)))

-- ── Cox's proportional hazards, with Breslow's rule for ties ──

-- The sum of each column. O(n·p).
-- >>> columnTotals([[1, 2], [3, 4]])
-- [4, 6]
def columnTotals(x: [n, p]) ≔ [sum(x[i, k] for i) for k]

-- Each subject's relative hazard exp(x·b), with the exponent held within ±30. O(n·p).
-- >>> hazardOf([[0], [1]], [1])
-- [1, 2.718282]
def hazardOf(x: [n, p], b: [p]) ≔ require checkFinite(x) ∧ checkFinite(b) in exp(min(max(x @ b, −30), 30))

-- The sum of hazardOf over each subject's risk set. O(n log n + n·p).
-- >>> riskTotal([1, 2], [[0], [1]], [1])
-- [3.718282, 2.718282]
def riskTotal(t: [n], x: [n, p], b: [p]) ≔ riskSet(t) @ hazardOf(x, b)

-- Shifting a column changes nothing in Cox's model, so centre each: one far from 0, such as a year, would cost digits.
def _centred(x: [n, p]) ≔
  require checkFinite(x) in let means ≔ columnTotals(x) / n in [x[i, k] − means[k] for i, k]

-- ln Σ exp(η) over each risk set, exact however far apart the predictors η lie.
def _logRisk(t, η) ≔ require _checkTimes(t) in [logSumExp(η[j] for j if t[j] ≥ t[i]) for i]

def _logPartial(t, d, x, b) ≔ require checkEvents(d) in let η ≔ _centred(x) @ b in d @ (η − _logRisk(t, η))

-- Σᵢ dᵢ (xᵢ − x̄ᵢ), regrouped by subject: its events less those expected of it, times its covariates.
def _score(t, d, x, b) ≔
  require checkEvents(d) in
  let η ≔ _centred(x) @ b, logHazard ≔ ln(d) − _logRisk(t, η),
      expected ≔ exp(η + [logSumExp(logHazard[i] for i if t[j] ≥ t[i]) for j])
  in (d − expected) @ _centred(x)

-- The mean of the covariates over each subject's risk set, weighted by exp(x·b) with no clamp; n×p. O(n log n + n·p).
-- >>> riskMean([1, 2], [[0], [1]], [0])
-- [[0.5], [1]]
def riskMean(t: [n], x: [n, p], b: [p]) ≔
  require checkFinite(b) in
  let η ≔ _centred(x) @ b, logRisk ≔ _logRisk(t, η),
      -- Sums in logarithms take the entries above 0, and those below, apart.
      meanOf(w) ≔ [exp(logSumExp(η[j] + ln(w[j, k]) for j if t[j] ≥ t[i]) − logRisk[i]) for i, k]
  in meanOf(max(x, 0)) − meanOf(max(−x, 0))

-- The log partial likelihood ℓ(b) = Σᵢ dᵢ (xᵢ·b − ln Σ exp(xⱼ·b)), the inner sum over i's risk set. O(n log n + n·p).
-- >>> coxLogPartial([1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 1], [[1], [1], [0], [1], [0], [0]], [0])
-- -6.579251
def coxLogPartial(t: [n], d: [n], x: [n, p], b: [p]) ≔ require checkFinite(b) in _logPartial(t, d, x, b)

-- The gradient of ℓ at b: Σᵢ dᵢ (xᵢ − riskMeanᵢ). It is 0 at the maximum. O(n log n + n·p).
-- >>> coxScore([1, 2], [1, 1], [[1], [0]], [0])
-- [0.5]
def coxScore(t: [n], d: [n], x: [n, p], b: [p]) ≔ require checkFinite(b) in _score(t, d, x, b)

-- Takes k steps of gradient ascent of size r from b. O(n log n + k·n·p).
-- >>> coxLoop(1, 0.1, [1, 2], [1, 1], [[1], [0]], [0])
-- [0.05]
def coxLoop(k: [], r: [], t: [n], d: [n], x: [n, p], b: [p]) ≔
  if k = 0 then b else coxLoop(k − 1, r, t, d, x, b + r · _score(t, d, x, b))

-- Rounding alone can lower ℓ by this share.
def _likelihoodRounding ≔ 1e-11

-- The coefficients after k steps of gradient ascent of size r from 0. It is an error if ℓ ends below its start.
-- Prelude.Survival's cox needs no step size. O(n log n + k·n·p).
-- >>> coxFit(200, 0.1, [1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 1], [[1], [1], [0], [1], [0], [0]])
-- [1.687846]
def coxFit(k: [], r: [], t: [n], d: [n], x: [n, p]) ≔
  require 0 < r < ∞ else "the step size r must be above 0 and finite, but is {r}" in
  let before ≔ _logPartial(t, d, x, zeros(p)), b ≔ coxLoop(k, r, t, d, x, zeros(p)), after ≔ _logPartial(t, d, x, b) in
  require after ≥ before − _likelihoodRounding · (1 + abs(before))
    else "the step size r = {r} is too large: ℓ fell from {before} to {after}; lower it, or standardise x" in
  b
