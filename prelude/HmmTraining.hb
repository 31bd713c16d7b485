-- Expectation–maximisation for a hidden Markov model with any family of emissions.
--
-- A family is a few definitions over its `data` and its parameters, `emission`. Either may be a tensor or a record.
--   logEm(data, emission)             the T×S table of log-likelihoods
--   update(data, weights, emission)   better parameters, given the T×S chance of each state at each step
--   guess(data, states, seed)         random parameters to start from
--   isSound(data, emission)           0 for parameters that have degenerated; logEm never sees those. Optional.

open Prelude.Checks
open Prelude.Trellis

def _anySound(data, emission) ≔ 1

def _isWhole(n, least) ≔ least ≤ n < ∞ ∧ floor(n) = n

-- 1 for each step of a vector or T×D matrix that has an entry that is not NaN. One pass.
-- >>> observedSteps([[1, 0 / 0], [0 / 0, 0 / 0]])
-- [1, 0]
def observedSteps(x) ≔ einsum("t...->t", ¬isMissing(x)) > 0

-- ── One run ──

def _checkStopping(tolerance, maxIterations) ≔
  require tolerance ≥ 0 else "tolerance must be 0 or more, but is {tolerance}" in
  require _isWhole(maxIterations, 0) else "maxIterations must be a whole number, 0 or more, but is {maxIterations}" in 1

-- The score always belongs to the model beside it, and is −∞ if the run has degenerated.
def _run(model, score, iterations, converged, stuck ≔ −1) ≔
  { model ≔ model, score ≔ score, iterations ≔ iterations, converged ≔ converged, stuck ≔ stuck }

def _climb(logEm, update, isSound, data, lengths, tolerance, limit, k, before, model) ≔
  if ¬isSound(data, model.emission) then _run(model, −∞, k, 0)
  else
    let table ≔ logEm(data, model.emission), _ ≔ checkLengths(lengths, rows(table)),
        counts ≔ _expected(table, model.transition, model.start, lengths), converged ≔ counts.score − before ≤ tolerance in
    if counts.stuck ≥ 0 ∨ minimum(einsum("ts->s", counts.occupancy)) = 0 then _run(model, −∞, k, 0, counts.stuck)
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
fn refineHmm(logEm, update, data, model, lengths ≔ rows(data), tolerance: [] ≔ 1e-8, maxIterations: [] ≔ 2000,
             isSound ≔ _anySound) ↦
  let _ ≔ checkDistribution(model.start) ∧ checkDistribution(model.transition) ∧ _checkStopping(tolerance, maxIterations),
      first ≔ { start ≔ model.start, transition ≔ model.transition, emission ≔ model.emission },
      run ≔ ifPossible(_climb(logEm, update, isSound, data, lengths, tolerance, maxIterations, 0, −∞, first), lengths) in
  require run.score > −∞
    else "a state collapsed or explained no step at iteration {run.iterations}; use fewer states or another start" in
  { start ≔ run.model.start, transition ≔ run.model.transition, emission ≔ run.model.emission,
    logLikelihood ≔ run.score, iterations ≔ run.iterations, converged ≔ run.converged }

-- ── Random starts ──

-- Each column in its own standard deviations from its mean, so that units do not matter. A missing entry is 0.
def _standardized(x) ≔
  let seen ≔ ¬isMissing(x), n ≔ einsum("td->d", seen),
      gaps ≔ select(seen, x − einsum("t,d->td", rowOnes(x), einsum("td->d", select(seen, x, 0)) / n), 0)
  in einsum("td,d->td", gaps, 1 / safe(sqrt(einsum("td->d", gaps²) / safe(n))))

-- A position, drawn in proportion to the weights by a number u in (0, 1).
-- >>> drawnBy([1, 0, 3], 0.25)
-- 2
def drawnBy(weights: [n], u: []) ≔ let running ≔ cumsum(weights) in argmax(running > u · running[n − 1])

-- Draws a step as each state's centre, the likelier the further it is from the centres so far (as k-means++ does).
-- Gives the squared distance of every step from every centre, S×T.
def _distances(z, seen, seed, power, s, nearest, table) ≔
  if s ≥ rows(table) then table
  else let centre ≔ z[drawnBy(seen · (nearest + 1e-12)^power, uniform(seed, s))],
           squares ≔ einsum("td->t", (z − einsum("t,d->td", rowOnes(z), centre))²)
       in _distances(z, seen, seed, power, s + 1, if s = 0 then squares else min(nearest, squares), put(table, s, squares))

def _nearCentres(z, seen, states, seed) ≔
  let squares ≔ _distances(z, seen, seed, 1.5 · uniform(seed, −1), 0, ones(seen), zeros(states, rows(z))),
      nearest ≔ −einmax("st->t", −squares), width ≔ sum(seen · nearest) / sum(seen) + 1e-12,
      pull ≔ exp(−einmaxplus("st,t->ts", squares, −nearest) / (width · 10^(2 · uniform(seed, −2) − 1)))
  in proportionsOr(pull, pull) + 1e-4 / rows(z)

-- Random T×S weights that give each state a stretch of time of its own, for a family's `guess`. O(T·S).
-- >>> minimum(randomStretches(10, 2, 0)) > 0
-- 1
def randomStretches(steps: [], states: [], seed: []) ≔
  let away ≔ einmaxplus("t,s->ts", range(steps), −steps · uniform(seed, range(states))),
      width ≔ 2 · max(steps / states / 4, 1)^uniform(seed, −1)
  in exp(−(away / width)²) + 1 / steps

-- Random T×S weights for a vector or T×D matrix, which `update` can turn into a `guess`. Mostly they give each state
-- the steps near one value, and now and then a stretch of time. They do not depend on the units of x. O(T·S·D).
-- >>> size(randomWeights([1, 2, 9], 2, 0))
-- 6
def randomWeights(x, states: [], seed: []) ≔
  if uniform(seed, −3) < 0.25 then randomStretches(rows(x), states, seed)
  else _nearCentres(_standardized(reshape(x, rows(x), size(x) / rows(x))), observedSteps(x), states, seed)

-- From chains that wander freely to ones that mostly stay put.
def _randomTransition(states, seed) ≔
  let cells ≔ reshape(range(states²), states, states), stays ≔ einmaxplus("i,j->ij", range(states), −range(states)) = 0,
      weights ≔ −ln(uniform(seed, cells)) + 0.1 + stays · states · max(20 · uniform(seed, −1) − 8, 0)
  in proportionsOr(weights, weights)

-- ── Many runs ──

def _trialIterations ≔ 25

-- Every restart gets a short trial. Then they are run to the end, best trial first, until `wanted` have stayed sound.
def _search(logEm, update, guess, isSound, data, plan, turn, trials, wanted, best) ≔
  let isTrial ≔ turn < count(trials) in
  if wanted ≤ 0 ∨ ¬isTrial ∧ maximum(trials) = −∞ then best
  else
    let restart ≔ if isTrial then turn else argmax(trials),
        run ≔ _climb(logEm, update, isSound, data, plan.lengths, plan.tolerance,
                     if isTrial then min(_trialIterations, plan.maxIterations) else plan.maxIterations, 0, −∞,
                     _randomModel(guess, data, plan.states, uniform(plan.seed, restart))),
        isFinished ≔ ¬isTrial ∧ run.score > −∞ in
    _search(logEm, update, guess, isSound, data, plan, turn + 1, put(trials, restart, if isTrial then run.score else −∞),
            wanted − isFinished, if isFinished ∧ run.score > best.score then run else best)

def _randomModel(guess, data, states, seed) ≔
  { start ≔ zeros(states) + 1 / states, transition ≔ _randomTransition(states, uniform(seed, 0)),
    emission ≔ guess(data, states, uniform(seed, 1)) }

-- The default number of restarts. Short series have the most false summits, and cost the least to climb.
-- >>> [restartsFor(100), restartsFor(1e6)]
-- [200, 10]
def restartsFor(steps: []) ≔ min(max(floor(1e5 / steps), 10), 200)

-- The best of `restarts` runs of EM from seeded random starts: {start, transition, emission, logLikelihood,
-- iterations, converged, aic, bic}. `perState` is the number of free emission parameters of one state. A run that
-- degenerates is discarded, and it is an error if all do. If `data` is a record, give `lengths` and `observed`, the
-- number of steps that are not missing. Every restart costs 25 iterations, and the best tenth run to the end.
-- >>> fitHmm(poissonLogEm, poissonUpdate, poissonGuess, [1, 3], 1, 1).emission
-- [2]
fn fitHmm(logEm, update, guess, data, states: [], perState: [], lengths ≔ rows(data),
          restarts: [] ≔ restartsFor(sum(lengths)), seed: [] ≔ 0, tolerance: [] ≔ 1e-8, maxIterations: [] ≔ 2000,
          isSound ≔ _anySound, observed: [] ≔ sum(observedSteps(data))) ↦
  require _isWhole(states, 1) else "states must be a whole number, 1 or more, but is {states}" in
  require states ≤ observed else "states is {states}, more than the data can support: {observed} steps are observed" in
  require _isWhole(restarts, 1) else "restarts must be a whole number, 1 or more, but is {restarts}" in
  require abs(seed) < ∞ else "seed must be a finite number" in
  let _ ≔ _checkStopping(tolerance, maxIterations),
      plan ≔ { states ≔ states, lengths ≔ lengths, seed ≔ seed, tolerance ≔ tolerance, maxIterations ≔ maxIterations },
      best ≔ _search(logEm, update, guess, isSound, data, plan, 0, zeros(restarts), max(ceil(restarts / 10), 2),
                     _run(_randomModel(guess, data, states, seed), −∞, 0, 0)),
      free ≔ states² − 1 + states · perState in
  require best.score > −∞
    else "states is {states}, more than the data can support: in each of {restarts} restarts a state collapsed onto a few values or explained none; use fewer states, and look for outliers" in
  { start ≔ best.model.start, transition ≔ best.model.transition, emission ≔ best.model.emission,
    logLikelihood ≔ best.score, iterations ≔ best.iterations, converged ≔ best.converged,
    aic ≔ 2 · free − 2 · best.score, bic ≔ free · ln(observed) − 2 · best.score }
