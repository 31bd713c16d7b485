-- Expectation–maximisation for a hidden Markov model with any family of emissions.
--
-- A family is a few definitions over its `data` and its parameters, `emission`. Either may be a tensor or a record.
--   logEm(data, emission)             the T×S table of log-likelihoods
--   update(data, weights, emission)   better parameters, given the T×S chance of each state at each step
--   guess(data, states, seed)         random parameters to start from
--   isSound(data, emission)           0 for parameters that have degenerated; logEm never sees those. Optional.
--   diagnose(data, search)            a check, made if a restart has degenerated. Optional. `search` holds the
--                                     parameters that had `collapsed` with the highest score, the `best` sound ones if
--                                     any `survived`, and the share of the restarts that collapsed `atOnce`.

open Prelude.Checks
open Prelude.HmmFamilies
open Prelude.HmmStarts
open Prelude.Trellis

def _anySound(data, emission) ≔ 1

def _noDiagnosis(data, search) ≔ 1

def _isWhole(n, least) ≔ least ≤ n < ∞ ∧ floor(n) = n

-- ── One run ──

def _checkStopping(tolerance, maxIterations) ≔
  require tolerance ≥ 0 else "tolerance must be 0 or more, but is {tolerance}" in
  require _isWhole(maxIterations, 0) else "maxIterations must be a whole number, 0 or more, but is {maxIterations}" in
  1

-- The score always belongs to the model beside it, and is −∞ if the run has degenerated.
def _run(model, score, iterations, converged, stuck ≔ −1, idle ≔ −1, peak ≔ −∞) ≔
  { model ≔ model, score ≔ score, iterations ≔ iterations, converged ≔ converged, stuck ≔ stuck, idle ≔ idle,
    peak ≔ peak }

def _climb(logEm, update, isSound, data, lengths, tolerance, limit, k, before, model) ≔
  if ¬isSound(data, model.emission) then _run(model, −∞, k, 0, peak ≔ max(before, −1e308))
  else
    let table ≔ logEm(data, model.emission), _ ≔ checkLengths(lengths, rows(table)),
        counts ≔ _expected(table, model.transition, model.start, lengths),
        converged ≔ counts.score − before ≤ tolerance, isIdle ≔ einsum("ts->s", counts.occupancy) = 0 in
    if counts.stuck ≥ 0 ∨ maximum(isIdle) then _run(model, −∞, k, 0, counts.stuck, argmax(isIdle))
    else if converged ∨ k ≥ limit then _run(model, counts.score, k, converged)
    else _climb(logEm, update, isSound, data, lengths, tolerance, limit, k + 1, counts.score,
                { start ≔ proportionsOr(counts.start, model.start),
                  transition ≔ proportionsOr(counts.transition, model.transition),
                  emission ≔ update(data, counts.occupancy, model.emission) })

def _expected(logEm: [T, S], transition: [S, S], start: [S], lengths) ≔
  trellisCounts(fromLogLikelihoods, logEm, transition, start, T, lengths)

-- EM from the model {start, transition, emission}, until a step gains no more than `tolerance` in log-likelihood:
-- {start, transition, emission, logLikelihood, iterations, converged}. Zeros in start and transition stay zeros, and
-- the states keep their order. O(T·S²) an iteration, plus the family's own cost.
-- >>> refineHmm(poissonLogEm, poissonUpdate, [1, 3], { start ≔ [1], transition ≔ [[1]], emission ≔ [9] }).emission
-- [2]
fn refineHmm(logEm, update, data, model, lengths ≔ rows(data), tolerance: [] ≔ 1e-9 · sum(lengths),
             maxIterations: [] ≔ 2000, isSound ≔ _anySound) ↦
  let _ ≔ checkDistribution(model.start) ∧ checkDistribution(model.transition),
      _ ≔ checkLengths(lengths, sum(lengths)) ∧ _checkStopping(tolerance, maxIterations),
      first ≔ { start ≔ model.start, transition ≔ model.transition, emission ≔ model.emission },
      run ≔ _climb(logEm, update, isSound, data, lengths, tolerance, maxIterations, 0, −∞, first),
      _ ≔ ifPossible(run, lengths) in
  require run.idle < 0
    else "state {run.idle} explained no step at iteration {run.iterations}; use fewer states or another start" in
  require run.score > −∞ else "a state collapsed at iteration {run.iterations}; use fewer states or another start" in
  { start ≔ run.model.start, transition ≔ run.model.transition, emission ≔ run.model.emission,
    logLikelihood ≔ run.score, iterations ≔ run.iterations, converged ≔ run.converged }

-- ── Many runs ──

-- With more states, a good run takes longer to show its promise.
def _trialIterations(states) ≔ if states ≤ 3 then 10 else 30

-- EM drives probabilities to 0 and cannot bring them back, above all those of the first state. This reopens them.
def _reopened(model, first) ≔
  let states ≔ count(model.start) in
  { start ≔ positions(model.start) = first, transition ≔ 0.9 · model.transition + 0.1 / states,
    emission ≔ model.emission }

-- Three stages, in one loop so that _climb is compiled once. Every restart gets a short trial. Then they run to the
-- end, best trial first, until `wanted` have stayed sound. Last, the winner is reopened from each first state.
def _search(logEm, update, guess, isSound, data, plan, turn, trials, wanted, reopenings, best, spike, atOnce) ≔
  let isTrial ≔ turn < count(trials), isFresh ≔ isTrial ∨ wanted > 0 ∧ maximum(trials) > −∞ in
  if ¬isFresh ∧ (reopenings ≤ 0 ∨ ¬best.converged) then { best ≔ best, spike ≔ spike, atOnce ≔ atOnce }
  else
    let restart ≔ if isTrial then turn else argmax(trials),
        model ≔ if isFresh then _randomModel(guess, data, plan.states, uniform(plan.seed, restart))
                else _reopened(best.model, reopenings − 1),
        limit ≔ if isTrial then min(_trialIterations(plan.states), plan.maxIterations) else plan.maxIterations,
        run ≔ _climb(logEm, update, isSound, data, plan.lengths, plan.tolerance, limit, 0, −∞, model),
        -- A later run must win by more than chance in where it stopped, so that rounding never picks the result.
        -- Until one has won, the latest failure is kept, to say what went wrong.
        wins ≔ if run.score = −∞ then best.score = −∞ else ¬isTrial ∧ run.score > best.score + 1e-4 in
    _search(logEm, update, guess, isSound, data, plan, turn + 1,
            put(trials, restart, if isTrial then run.score else −∞), wanted − (¬isTrial ∧ run.score > −∞),
            reopenings − (¬isFresh), if wins then run else best, if run.peak > spike.peak then run else spike,
            atOnce + (isTrial ∧ run.peak > −∞ ∧ run.iterations ≤ 10) / count(trials))

def _randomModel(guess, data, states, seed) ≔
  { start ≔ zeros(states) + 1 / states, transition ≔ randomTransition(states, uniform(seed, 0)),
    emission ≔ guess(data, states, uniform(seed, 1)) }

-- The default number of restarts, from 10 to 100. More states bring more false summits; long series cost more.
-- >>> [restartsFor(3, 100), restartsFor(3, 1e6)]
-- [54, 10]
def restartsFor(states: [], steps: []) ≔ max(min(min(6 · states², floor(1e6 / steps)), 100), 10)

-- The best of `restarts` runs of EM from seeded random starts: {start, transition, emission, logLikelihood,
-- iterations, converged, aic, bic}. `perState` is the number of free emission parameters of one state. A run that
-- degenerates is discarded, and it is an error if all do. If `data` is a record, give `lengths` and `observed`, the
-- number of steps that are not missing. Each restart gets a short trial; the best sixth run to the end.
-- >>> fitHmm(poissonLogEm, poissonUpdate, poissonGuess, [1, 3], 1, 1).emission
-- [2]
fn fitHmm(logEm, update, guess, data, states: [], perState: [], lengths ≔ rows(data),
          restarts: [] ≔ restartsFor(states, sum(lengths)), seed: [] ≔ 0, tolerance: [] ≔ 1e-9 · sum(lengths),
          maxIterations: [] ≔ 2000, isSound ≔ _anySound, observed: [] ≔ sum(observedSteps(data)),
          diagnose ≔ _noDiagnosis) ↦
  let _ ≔ checkLengths(lengths, sum(lengths)) in
  require _isWhole(states, 1) else "states must be a whole number, 1 or more, but is {states}" in
  require states ≤ observed else "states is {states}, more than the data can support: {observed} steps are observed" in
  require _isWhole(restarts, 1) else "restarts must be a whole number, 1 or more, but is {restarts}" in
  require abs(seed) < ∞ else "seed must be a finite number" in
  let _ ≔ _checkStopping(tolerance, maxIterations),
      plan ≔ { states ≔ states, lengths ≔ lengths, seed ≔ seed, tolerance ≔ tolerance, maxIterations ≔ maxIterations },
      none ≔ _run(_randomModel(guess, data, states, seed), −∞, 0, 0),
      found ≔ _search(logEm, update, guess, isSound, data, plan, 0, zeros(restarts), max(floor(restarts / 6), 2),
                      if restarts > 10 then states else 0, none, none, 0),
      best ≔ found.best,
      _ ≔ if found.spike.peak = −∞ then 1
          else diagnose(data, { collapsed ≔ found.spike.model.emission, best ≔ best.model.emission,
                                survived ≔ best.score > −∞, atOnce ≔ found.atOnce }),
      free ≔ states² − 1 + states · perState in
  require best.stuck < 0 else "no restart could explain step {best.stuck}: logEm is NaN there, or −∞ in every state" in
  require best.score > −∞
    else "states is {states}, more than the data can support: a state collapsed in every restart; look for outliers" in
  { start ≔ best.model.start, transition ≔ best.model.transition, emission ≔ best.model.emission,
    logLikelihood ≔ best.score, iterations ≔ best.iterations, converged ≔ best.converged,
    aic ≔ 2 · free − 2 · best.score, bic ≔ free · ln(observed) − 2 · best.score }
