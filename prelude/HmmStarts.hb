-- Seeded random starting points for fitting hidden Markov models.

open Prelude.Trellis

-- 1 for each step of a vector or T×D matrix that has an entry that is not NaN. One pass.
-- >>> observedSteps([[1, 0 / 0], [0 / 0, 0 / 0]])
-- [1, 0]
def observedSteps(x) ≔ einsum("t...->t", ¬isMissing(x)) > 0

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
  else
    let centre ≔ z[drawnBy(seen · (nearest + 1e-12)^power, uniform(seed, s))],
        squares ≔ einsum("td->t", (z − einsum("t,d->td", rowOnes(z), centre))²) in
    _distances(z, seen, seed, power, s + 1, if s = 0 then squares else min(nearest, squares), put(table, s, squares))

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
  else _nearCentres(_standardized(reshape(x, rows(x), size(x) / safe(rows(x)))), observedSteps(x), states, seed)

-- A random S×S transition matrix with no zeros, from a chain that wanders freely to one that mostly stays put. O(S²).
-- >>> einsum("ij->i", randomTransition(2, 0))
-- [1, 1]
def randomTransition(states: [], seed: []) ≔
  let cells ≔ reshape(range(states²), states, states),
      stays ≔ einmaxplus("i,j->ij", range(states), −range(states)) = 0,
      weights ≔ −ln(uniform(seed, cells)) + 0.1 + stays · states · max(20 · uniform(seed, −1) − 8, 0)
  in proportionsOr(weights, weights)
