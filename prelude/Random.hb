-- Seeded random draws, in the style of `uniform(seed, counter)`. A draw depends on its arguments alone, so
-- `normal(seed, range(n))` gives n independent ones, the same on every run. Draws that differ in their seed, their
-- counter or their distribution are independent. Parameters are scalars, or have the counter's shape.
open Prelude.Workings.Samplers

-- Standard normal draws, in the shape of the counter. O(n).
-- >>> round(sum(normal(1, range(10000))²) / 10000)
-- 1
def normal(seed, counter) ≔ normalDraws(streamOf(seed, counter))

-- Exponential draws with mean 1, in the shape of the counter; divide them by a rate. O(n).
-- >>> round(sum(exponential(1, range(10000))) / 10000)
-- 1
def exponential(seed, counter) ≔ exponentialDraws(streamOf(seed, counter))

-- Gamma draws with the given shape and scale 1, so that their mean is `shape`; multiply them by a scale. O(n).
-- >>> round(sum(gamma(1, range(10000), 3)) / 10000)
-- 3
def gamma(seed, counter, shape) ≔
  require 0 < shape < 1e300 else "the shape of a gamma distribution must be above 0, and finite" in
  gammaDraws(streamOf(seed, counter), shape)

-- Poisson counts with mean `rate`, which is at most 10¹⁵. O(n), whatever the rate.
-- >>> round(sum(poisson(1, range(10000), 30)) / 10000)
-- 30
def poisson(seed, counter, rate) ≔
  require 0 ≤ rate ≤ 1e15 else "the rate of a Poisson distribution must be from 0 to 1e15" in
  indices(poissonDraws(streamOf(seed, counter), rate))

-- Positions 0 … k−1, drawn in proportion to a vector of k weights, for a counter that is a scalar or a vector.
-- O((n + k) log k). An n×k matrix gives each of n counters its own row of weights, in O(n·k).
-- >>> categorical(1, range(3), [0, 5, 0])
-- [1, 1, 1]
def categorical(seed, counter, weights) ≔
  require 0 ≤ weights < ∞ else "weights must be finite and not negative; these are not logarithms" in
  require 0 < einsum("...k->...", weights) < ∞ else "the weights of a draw must have a finite sum above 0" in
  -- The uniforms that `Workings.Samplers` numbers 1 to 10 belong to the other distributions.
  positionsAt(streamOf(seed, counter)(11), weights)
