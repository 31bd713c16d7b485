-- Seeded random draws, in the style of `uniform(seed, counter)`. A draw depends on its arguments alone, so
-- `normal(seed, range(n))` gives n independent ones, the same on every run. Draws that differ in their seed, their
-- counter or their distribution are independent. Parameters are scalars, or have the counter's shape.

-- A stream of uniform draws of its own for each use, and for each try of a rejection method.
def _draw(seed, counter, use, try ≔ 0) ≔ uniform(uniform(seed, use + try / 1024), counter)

def _checkStream(seed, counter) ≔
  require ¬isMissing(seed + counter) else "a draw needs a seed and a counter that are numbers" in 1

def _boxMuller(u, v) ≔ sqrt(−2 · ln(u)) · cos(2 · π · v)

-- Standard normal draws, in the shape of the counter. O(n).
-- >>> round(sum(normal(1, range(10000))²) / 10000)
-- 1
def normal(seed, counter) ≔
  require _checkStream(seed, counter) in
  _boxMuller(_draw(seed, counter, 1), _draw(seed, counter, 2))

-- Exponential draws with mean 1, in the shape of the counter; divide them by a rate. O(n).
-- >>> round(sum(exponential(1, range(10000))) / 10000)
-- 1
def exponential(seed, counter) ≔
  require _checkStream(seed, counter) in
  −ln(_draw(seed, counter, 3))

-- Marsaglia and Tsang's rejection method, for a shape of 1 or more. NaN marks the draws that are still to be made.
def _gamma(seed, counter, shape, try, draws) ≔
  if ¬any(isMissing(draws)) then draws
  else
    let d ≔ shape − 1 / 3, z ≔ _boxMuller(_draw(seed, counter, 4, try), _draw(seed, counter, 5, try)),
        w ≔ z / sqrt(9 · d), excess ≔ w · (3 + w · (3 + w)),
        isAccepted ≔ ln(_draw(seed, counter, 6, try)) < z² / 2 + d · (ln1p(excess) − excess)
    in _gamma(seed, counter, shape, try + 1, select(isMissing(draws) ∧ isAccepted, d · (1 + w)³, draws))

-- Gamma draws with the given shape and scale 1, so that their mean is `shape`; multiply them by a scale. O(n log n).
-- >>> round(sum(gamma(1, range(10000), 3)) / 10000)
-- 3
def gamma(seed, counter, shape) ≔
  require _checkStream(seed, counter) in
  require 0 < shape < 1e300 else "the shape of a gamma distribution must be above 0, and finite" in
  let draws ≔ _gamma(seed, counter, shape + (shape < 1), 0, zeroed(seed + counter + shape) / 0)
  in select(shape < 1, draws · _draw(seed, counter, 7)^(1 / shape), draws)

-- Inversion: takes the probabilities of k, k + 1, … from what is left of a uniform draw, until nothing is.
def _fewEvents(rate, k, probability, left, draws) ≔
  let isMore ≔ left > probability ∧ probability > 1e-20 in
  if ¬any(isMore) then draws
  else _fewEvents(rate, k + 1, probability · rate / (k + 1), select(isMore, left − probability, 0), draws + isMore)

-- ln P(k). For a large k, Stirling's series keeps the digits that the plain formula would cancel.
def _logPoisson(k, rate) ≔
  select(k < 1000, k · ln(rate) − rate − lnGamma(k + 1),
         k − rate − k · ln1p((k − rate) / rate) − ln(2 · π · k) / 2 − 1 / (12 · k))

-- Hörmann's transformed rejection, for a rate of 10 or more. NaN marks the draws that are still to be made.
def _manyEvents(seed, counter, rate, try, draws) ≔
  if ¬any(isMissing(draws)) then draws
  else
    let b ≔ 0.931 + 2.53 · sqrt(rate), a ≔ 0.02483 · b − 0.059, u ≔ _draw(seed, counter, 8, try) − 0.5,
        edge ≔ 0.5 − abs(u), k ≔ floor((2 · a / edge + b) · u + rate + 0.43),
        height ≔ _draw(seed, counter, 9, try) · (1.1239 + 1.1328 / (b − 3.4)) / (a / edge² + b),
        isAccepted ≔ k ≥ 0 ∧ ln(height) ≤ _logPoisson(k, rate)
    in _manyEvents(seed, counter, rate, try + 1, select(isMissing(draws) ∧ isAccepted, k, draws))

-- Poisson counts with mean `rate`, which is at most 10¹⁵. O(n log n), whatever the rate.
-- >>> round(sum(poisson(1, range(10000), 30)) / 10000)
-- 30
def poisson(seed, counter, rate) ≔
  require _checkStream(seed, counter) in
  require 0 ≤ rate ≤ 1e15 else "the rate of a Poisson distribution must be from 0 to 1e15" in
  let isLow ≔ rate < 10, none ≔ zeroed(seed + counter + rate),
      few ≔ _fewEvents(rate, 0, exp(−rate), select(isLow, _draw(seed, counter, 10), none), none)
  in indices(_manyEvents(seed, counter, rate, 0, select(isLow, few, 0 / 0)))

-- For each draw, how many of the running totals of its weights it has passed.
def _passed(u: [n], weights) ≔
  let passed(draw, totals) ≔ sum(totals < draw · maximum(totals)) in
  if rank(weights) = 1 then let totals ≔ cumsum(weights) in [passed(draw, totals) for draw in u]
  else [passed(u[i], cumsum(weights[i])) for i]

-- Positions 0 … k−1, drawn in proportion to a vector of k weights, for a counter that is a scalar or a vector.
-- O((n + k) log k). An n×k matrix gives each of n counters its own row of weights, in O(n·k).
-- >>> categorical(1, range(3), [0, 5, 0])
-- [1, 1, 1]
def categorical(seed, counter, weights) ≔
  require _checkStream(seed, counter) in
  require 0 ≤ weights < ∞ else "weights must be finite and not negative; these are not logarithms" in
  require 0 < einsum("...k->...", weights) < ∞ else "the weights of a draw must have a finite sum above 0" in
  let u ≔ _draw(seed, counter, 11) in indices(if rank(u) = 0 then _passed([u], weights)[0] else _passed(u, weights))
