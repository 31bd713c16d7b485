-- Seeded random starting points for fitting hidden Markov models.

open Prelude.Workings.Trellis

-- 1 for each step of a vector or T×D matrix that has an entry that is not NaN. One pass.
-- >>> observedSteps([[1, 0 / 0], [0 / 0, 0 / 0]])
-- [1, 0]
def observedSteps(x) ≔ einsum("t...->t", ¬isMissing(x)) > 0

-- A position, drawn in proportion to the weights by a number u in (0, 1).
-- >>> drawnBy([1, 0, 3], 0.25)
-- 2
def drawnBy(weights: [n], u: []) ≔ let running ≔ cumsum(weights) in argmax(running > u · running[n − 1])

-- Random T×S weights that give each state a stretch of time of its own, for a family's `guess`. O(T·S).
-- >>> minimum(randomStretches(10, 2, 0)) > 0
-- 1
def randomStretches(steps: [], states: [], seed: []) ≔
  let centres ≔ steps · uniform(seed, range(states)), width ≔ 2 · max(steps / states / 4, 1)^uniform(seed, −1)
  in [exp(−((t − centre) / width)²) + 1 / steps for t in range(steps), centre in centres]

-- Each column in its own standard deviations from its mean, so that units do not matter. A missing entry is 0.
def _standardized(x) ≔
  let seen ≔ ¬isMissing(x), n ≔ [sum(seen[t, d] for t) for d],
      means ≔ [sum(x[t, d] for t if seen[t, d]) / n[d] for d],
      gaps ≔ [if seen[t, d] then x[t, d] − means[d] else 0 for t, d],
      spreads ≔ safe([sqrt(sum(gaps[t, d]² for t) / safe(n[d])) for d])
  in [gaps[t, d] / spreads[d] for t, d]

-- Random T×S weights that share each step of a vector or T×D matrix among the states, by how near it is to their
-- centres. Each centre is a step, the likelier the further it is from the centres so far, as in k-means++. O(T·S·D).
-- >>> size(randomClusters([1, 2, 9], 2, 0))
-- 6
def randomClusters(x, states: [], seed: []) ≔
  let z ≔ _standardized(reshape(x, rows(x), size(x) / safe(rows(x)))), seen ≔ observedSteps(x),
      power ≔ 1.5 · uniform(seed, −1),
      drawn[s in range(states)] ≔
        let away ≔ if s = 0 then ones(seen) else drawn[s − 1].nearest,
            centre ≔ z[drawnBy(seen · (away + 1e-12)^power, uniform(seed, s))],
            squares ≔ [sum((z[t, d] − centre[d])² for d) for t]
        in { squares, nearest ≔ if s = 0 then squares else min(away, squares) },
      squares ≔ drawn.squares, nearest ≔ drawn.nearest[states − 1],
      width ≔ (sum(seen · nearest) / sum(seen) + 1e-12) · 10^(2 · uniform(seed, −2) − 1),
      pull ≔ [exp((nearest[t] − squares[s, t]) / width) for t, s]
  in proportionsOr(pull, pull) + 1e-4 / rows(z)

-- A random S×S transition matrix with no zeros, from a chain that wanders freely to one that mostly stays put. O(S²).
-- >>> einsum("ij->i", randomTransition(2, 0))
-- [1, 1]
def randomTransition(states: [], seed: []) ≔
  let stickiness ≔ states · max(20 · uniform(seed, −1) − 8, 0),
      weights ≔ [−ln(uniform(seed, i · states + j)) + 0.1 + (i = j) · stickiness
                 for i in range(states), j in range(states)]
  in proportionsOr(weights, weights)

-- `known` has a state, or NaN, for each of the steps. Gives 1, or stops the call. O(T).
-- >>> checkKnown([0, 0 / 0], 2, 2)
-- 1
def checkKnown(known: [T], states, steps) ≔
  let last ≔ states − 1 in
  require T = steps else "known has {T} entries, but there are {steps} steps; write NaN where the state is hidden" in
  require isMissing(known) ∨ 0 ≤ known ≤ last ∧ floor(known) = known
    else "a known state must be a whole number from 0 to {last}, or NaN where it is hidden" in
  let unused ≔ argmin(binned(known, ones(known), states)) in
  require any(isMissing(known) ∨ known = unused)
    else "every state is known, and none is {unused}; use fewer states" in 1

-- A table of log-likelihoods in which a known state rules out the others. O(T·S).
-- >>> restricted([[1, 2], [3, 4]], [1, 0 / 0])
-- [[-inf, 2], [3, 4]]
def restricted(table: [T, S], known?) ≔
  if given(known) then [if isMissing(known[t]) ∨ known[t] = s then table[t, s] else −∞ for t, s] else table
