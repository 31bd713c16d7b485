-- Expectation–maximisation for a hidden Markov model with any family of emissions.
--
-- A family is a few definitions over its `data` and its parameters, `emission`. Either may be a tensor or a record.
--   logEm(data, emission)             the T×S table of log-likelihoods
--   update(data, weights, emission)   better parameters, given the T×S chance of each state at each step
--   guess(data, states, seed)         random parameters to start from
--   isSound(data, emission)           0 for parameters that have degenerated; logEm never sees those. Optional.
--   diagnose(data, emission, doubt)   a check that can say why `emission` has degenerated. `doubt` is 1 if the other
--                                     runs give no answer to be trusted. Optional.
-- `known` holds the state of each step, or NaN where it is hidden. The log-likelihood is then that of the observations
-- together with those states.

open Prelude.Checks
open Prelude.HmmFamilies
open Prelude.LinearAlgebra
open Prelude.Workings.HmmStarts
open Prelude.Workings.Trellis

def _anySound(data, emission) ≔ 1

def _noDiagnosis(data, emission, doubt) ≔ 1

def _isWhole(n, least) ≔ least ≤ n < ∞ ∧ floor(n) = n

def _checkStopping(tolerance, maxIterations) ≔
  require tolerance ≥ 0 else "tolerance must be 0 or more, but is {tolerance}" in
  require _isWhole(maxIterations, 0) else "maxIterations must be a whole number, 0 or more, but is {maxIterations}" in
  1

-- ── The E step ──

def _expected(logEm: [T, S], transition: [S, S], start: [S], lengths) ≔
  require checkLengths(lengths, T) in
  if rank(lengths) = 0 then trellisCounts(fromLogLikelihoods, logEm, transition, start, T, lengths)
  else
    let { sequences, steps } ≔ batchesOf(lengths), B ≔ count(steps) − 1, sizes ≔ steps[1:] − steps[:B],
        -- Every batch fills a table as long as the longest, since the entries of a comprehension are of one size.
        width ≔ count(range(maximum(sizes))),
        parts ≔ [trellisCounts((table, t) ↦ fromLogLikelihoods(table, steps[b] + t), logEm, transition, start,
                               width, lengths[sequences[b]:sequences[b + 1]]) for b in range(B)],
        failed ≔ argmax(parts.stuck ≥ 0), batchOf ≔ cumsum(binned(steps[1:B], ones(steps[1:B]), T)) in
    { score ≔ sum(parts.score), stuck ≔ steps[failed] + parts.stuck[failed],
      start ≔ [sum(parts.start[b, s] for b) for s], transition ≔ [sum(parts.transition[b, i, j] for b) for i, j],
      occupancy ≔ parts.occupancy[batchOf, range(T) − steps[batchOf]] }

-- ── One run ──

-- `score` and `shares` belong to the model beside them, and `before` to the one before it. The score is −∞ if the run
-- has failed: it `collapsed`, was `stuck` at a step, or left a state `idle`.
def _begun(model) ≔
  { model, score ≔ −∞, before ≔ −∞, shares ≔ model.start, iterations ≔ 0, converged ≔ 0,
    hasTwins ≔ 0, collapsed ≔ 0, stuck ≔ −1, idle ≔ −1 }

-- Whether two states give much the same likelihoods at every step: for normal states, a fifth of a deviation apart.
def _hasTwins(table: [T, S]) ≔
  let near ≔ 0.15 · sum(table[:, 0] ≠ 0) in any(i < j ∧ sum(abs(table[t, i] − table[t, j]) for t) < near for i, j)

-- Takes a run on, until it converges, fails, or has had `limit` iterations in all.
def _climb(logEm, update, isSound, data, known?, lengths, tolerance, limit, run) ≔
  let from(iterations, before, model) ≔
    let failed ≔ { _begun(model) with iterations, before } in
    if ¬isSound(data, model.emission) then { failed with collapsed ≔ 1 }
    else
          let table ≔ restricted(logEm(data, model.emission), known),
              counts ≔ _expected(table, model.transition, model.start, lengths),
              { score, stuck, occupancy } ≔ counts, visits ≔ [sum(occupancy[t, s] for t) for s],
              converged ≔ score − before ≤ tolerance in
          if stuck ≥ 0 ∨ any(visits = 0) then { failed with stuck, idle ≔ argmin(visits) }
          else if converged ∨ iterations ≥ limit
          then { failed with score, converged, shares ≔ visits / sum(visits), hasTwins ≔ _hasTwins(table) }
          else from(iterations + 1, score,
                    { start ≔ proportionsOr(counts.start, model.start),
                      transition ≔ proportionsOr(counts.transition, model.transition),
                      emission ≔ update(data, occupancy, model.emission) })
  in from(run.iterations, run.before, run.model)

-- The derivative of EM's iterations is not that of its answer, so ∂ is refused.
def _withNoDerivative(run) ≔ withDerivative(run, y ↦ { iterations ≔ 0, converged ≔ 0 })

-- Where a new sequence starts under a fit or a model. A fit to one sequence has learned only how that one began, so
-- this is each state's share of the steps. O(S), or O(S³) for a fit that has no `shares`.
-- >>> startOf({ start ≔ [1, 0], shares ≔ [0.4, 0.6], sequences ≔ 1 })
-- [0.4, 0.6]
def startOf(fit) ≔
  if given(fit.shares) then (if fit.sequences = 1 then fit.shares else fit.start)
  else if ¬given(fit.aic) then fit.start
  else if maximum(fit.start) < 1 − 1e-3 then fit.start
  -- The shares to expect in a sequence of about a thousand steps.
  else max(solve(identity(count(fit.start)) − 0.999 · transpose(fit.transition), 0.001 · fit.start), 0)

-- The parameters of a model, or of a fit that gives them names of their own.
def _emissionOf(model) ≔
  if given(model.rates) then model.rates
  else if ¬given(model.means) then model.emission
  else
    let law(diagonal?, tied?) ≔
      if rank(model.means) = 1 then { means ≔ model.means, variances ≔ model.covariances, tied }
      else { means ≔ model.means, covariances ≔ model.covariances, diagonal, tied }
    in if given(model.diagonal) ∨ given(model.tied) then law(isDiagonal(model), isTied(model)) else law()

-- EM from the model {start, transition, emission}, or from a fit, until a step gains no more than `tolerance` in
-- log-likelihood: {start, transition, emission, logLikelihood, iterations, converged, shares, sequences}. A fit's
-- `rates`, or `means` and `covariances`, come back under those names too. Zeros in a model's start and transition stay
-- zeros, and the states keep their order. O(T·S²) an iteration, plus the family's own cost.
-- >>> refineHmm(poissonLogEm, poissonUpdate, [1, 3], { start ≔ [1], transition ≔ [[1]], emission ≔ [9] }).emission
-- [2]
fn refineHmm(logEm, update, data, model, lengths ≔ rows(data), tolerance: [] ≔ 1e-9 · sum(lengths),
             maxIterations: [] ≔ 2000, isSound ≔ _anySound, known?) ↦
  require checkDistribution(model.start) ∧ checkDistribution(model.transition) in
  require checkLengths(lengths, sum(lengths)) ∧ _checkStopping(tolerance, maxIterations) in
  require (if given(known) then checkKnown(known, count(model.start), sum(lengths)) else 1) in
  let { transition } ≔ model, emission ≔ _emissionOf(model),
      score(start) ≔ trellisScore(trellisFilter(fromLogLikelihoods, restricted(logEm(data, emission), known),
                                                transition, start, sum(lengths), lengths)),
      -- A fit's own start suits its own data, but would hold other data to the same first state.
      start ≔ if ¬given(model.aic) then model.start
              else let starts ≔ [model.start, startOf(model)] in starts[argmax(score(p0) for p0 in starts)],
      run ≔ _withNoDerivative(_climb(logEm, update, isSound, data, known, lengths, tolerance, maxIterations,
                                     _begun({ start, transition, emission }))) in
  require ifPossible(run, lengths).idle < 0
    else "state {run.idle} explained no step at iteration {run.iterations}; use fewer states or another start" in
  require run.score > −∞ else "a state collapsed at iteration {run.iterations}; use fewer states or another start" in
  let { start, transition, emission } ≔ run.model, { score, iterations, converged, shares } ≔ run,
      reported(rates?, means?, covariances?, diagonal?, tied?) ≔
        { start, transition, emission, logLikelihood ≔ score, iterations, converged, shares,
          sequences ≔ sum(lengths > 0), rates, means, covariances, diagonal, tied,
          _counts ≔ "iterations, sequences", _flags ≔ "converged, diagonal, tied" } in
  if given(model.rates) then reported(rates ≔ emission)
  else if ¬given(model.means) then reported()
  else reported(means ≔ emission.means, diagonal ≔ isDiagonal(model), tied ≔ isTied(model),
                covariances ≔ if rank(emission.means) = 1 then emission.variances else emission.covariances)

-- ── Many runs ──

-- A guess knows nothing of how `known` numbers the states. This refits each state that is ever known to its known
-- steps, with a random weight of the steps that the guess gave it, which keeps the restarts apart.
def _anchored(logEm, update, isSound, data, known, seed, emission) ≔
  if ¬isSound(data, emission) then emission
  else
    let table ≔ logEm(data, emission), top ≔ [maximum(table[t, s] for s) for t],
        odds ≔ [exp(table[t, s] − top[t]) for t, s], guessed ≔ proportionsOr(odds, zeroed(odds)),
        labelled ≔ binned(known, ones(known), columns(table)), pull ≔ 10^(2.5 · uniform(seed, 2) − 2),
        kept ≔ [if labelled[s] > 0 then min(pull · labelled[s] / sum(guessed[t, s] for t), 1) else 1 for s]
    in update(data, [if isMissing(known[t]) then kept[s] · guessed[t, s] else known[t] = s for t, s], emission)

-- EM drives probabilities to 0 and cannot bring them back, above all those of the first state. This reopens them.
def _reopened(model, first) ≔
  { model with start ≔ positions(model.start) = first, transition ≔ 0.9 · model.transition + 0.1 / count(model.start) }

-- A log-likelihood must be higher by this much to win.
def _clearWin ≔ 1e-4

-- Takes note of a round of runs. A later run must win by more than chance in where it stopped, so that rounding never
-- picks the result.
def _noted(found, runs, isTrial) ≔
  let winner ≔ runs[argmax(runs.score ≥ maximum(runs.score) − _clearWin)],
      peaks ≔ select(runs.collapsed, max(runs.before, −1e308), −∞), spike ≔ runs[argmax(peaks)] in
  { best ≔ if ¬isTrial ∧ winner.score > found.best.score + _clearWin then winner else found.best,
    spike ≔ if maximum(peaks) > found.peak then spike.model.emission else found.spike,
    peak ≔ max(found.peak, maximum(peaks)), stuck ≔ winner.stuck,
    atOnce ≔ if isTrial then sum(runs.collapsed ∧ runs.iterations ≤ 10) / count(peaks) else found.atOnce }

-- Every restart gets a short trial. Then they run to the end, best trial first, until a sixth have stayed sound. Last,
-- the winner is reopened from each first state. The stages are turns of one loop, so that `climb` is compiled once.
def _search(climb, starts, states, restarts, maxIterations) ≔
  let [trial, final, reopening] ≔ [0, 1, 2],
      -- With more states, a good run takes longer to show its promise.
      trialLimit ≔ min(if states ≤ 3 then 10 else 30, maxIterations),
      from(stage, entrants, ranked, taken, wanted, found) ≔
        let runs ≔ [climb(if stage = trial then trialLimit else maxIterations, entrants[r])
                    for r in positions(entrants.score)],
            found ≔ _noted(found, runs, stage = trial),
            ranked ≔ if stage = trial then runs[argsort(−runs.score)] else ranked,
            wanted ≔ if stage = trial then wanted else wanted − sum(runs.score > −∞),
            next ≔ min(wanted, sum(ranked.score > −∞) − taken) in
        if stage = reopening then found
        else if next > 0 then from(final, ranked[taken + range(next)], ranked, taken + next, wanted, found)
        else if restarts ≤ 10 ∨ ¬found.best.converged then found
        else from(reopening, [_begun(_reopened(found.best.model, s)) for s in range(states)], ranked, taken, 0, found)
  in from(trial, starts, starts, 0, max(floor(restarts / 6), 2),
          { best ≔ starts[0], spike ≔ starts[0].model.emission, peak ≔ −∞, stuck ≔ −1, atOnce ≔ 0 })

-- The default number of restarts, from 10 to 100. More states bring more false summits; long series cost more.
-- >>> [restartsFor(3, 100), restartsFor(3, 1e6)]
-- [54, 10]
def restartsFor(states: [], steps: []) ≔ max(min(6 · states², floor(1e6 / steps), 100), 10)

-- The best of `restarts` runs of EM from seeded random starts: {start, transition, emission, logLikelihood,
-- iterations, converged, aic, bic, shares, sequences, observed}. `perState` is the number of free emission parameters
-- of one state. A run that degenerates is discarded, and it is an error if all do. If `data` is a record, give
-- `lengths` and `observed`, the number of steps that are not missing. Each restart gets a short trial; the best sixth
-- run to the end.
-- >>> fitHmm(poissonLogEm, poissonUpdate, poissonGuess, [1, 3], 1, 1).emission
-- [2]
fn fitHmm(logEm, update, guess, data, states: [], perState: [], lengths ≔ rows(data),
          restarts: [] ≔ restartsFor(states, sum(lengths)), seed: [] ≔ 0, tolerance: [] ≔ 1e-9 · sum(lengths),
          maxIterations: [] ≔ 2000, isSound ≔ _anySound, observed: [] ≔ sum(observedSteps(data)),
          diagnose ≔ _noDiagnosis, known?) ↦
  require checkLengths(lengths, sum(lengths)) in
  require _isWhole(states, 1) else "states must be a whole number, 1 or more, but is {states}" in
  require states ≤ observed else "states is {states}, more than the data can support: {observed} steps are observed" in
  require _isWhole(restarts, 1) else "restarts must be a whole number, 1 or more, but is {restarts}" in
  require abs(seed) < ∞ else "seed must be a finite number" in
  require _checkStopping(tolerance, maxIterations) in
  require (if given(known) then checkKnown(known, states, sum(lengths)) else 1) in
  -- As the length of a vector, `states` is known to be one size in all the restarts.
  let even ≔ zeros(states) + 1 / states, states ≔ count(even),
      randomModel(seed) ≔
    let emission ≔ guess(data, states, uniform(seed, 1)) in
    { start ≔ even, transition ≔ randomTransition(states, uniform(seed, 0)),
      emission ≔ if given(known) then _anchored(logEm, update, isSound, data, known, seed, emission) else emission },
      climb(limit, run) ≔ _climb(logEm, update, isSound, data, known, lengths, tolerance, limit, run),
      starts ≔ [_begun(randomModel(uniform(seed, r))) for r in range(restarts)],
      { best, spike, peak, stuck, atOnce } ≔ _search(climb, starts, states, restarts, maxIterations),
      { model, score, iterations, converged, shares, hasTwins } ≔ _withNoDerivative(best), survived ≔ score > −∞,
      free ≔ states² − 1 + states · perState in
  require (if peak > −∞ then diagnose(data, spike, ¬survived ∨ hasTwins ∨ atOnce > 0.5) else 1) in
  require ¬(hasTwins ∧ atOnce > 0.25)
    else "a state collapsed in the restarts that made progress, and the rest ended with two states alike; use fewer" in
  require survived ∨ stuck < 0
    else "no restart could explain step {stuck}: logEm is NaN there, or −∞ in every state" in
  require survived
    else "states is {states}, more than the data can support: a state collapsed in every restart; look for outliers" in
  { start ≔ model.start, transition ≔ model.transition, emission ≔ model.emission, logLikelihood ≔ score, iterations,
    converged, aic ≔ 2 · free − 2 · score, bic ≔ free · ln(observed) − 2 · score, shares,
    sequences ≔ sum(lengths > 0), observed, _counts ≔ "iterations, sequences, observed", _flags ≔ "converged" }
