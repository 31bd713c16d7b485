-- Tables of log-likelihoods for hidden Markov models, and the tails and quantiles that tests and bands need.
--
-- Each table is T×S: entry t, s is the log-likelihood of observation t in state s. A NaN observation is missing, and
-- its row is 0.

open Prelude.Checks
open Prelude.LinearAlgebra

-- ── Tails and quantiles ──

-- The chance that a standard normal exceeds z, entrywise. It keeps its digits far into the tail. One pass.
-- >>> normalTail([0, 1.959964])
-- [0.5, 0.025]
def normalTail(z) ≔ erfc(z / sqrt(2)) / 2

-- The chance that a χ² with df degrees of freedom exceeds x, entrywise. One pass.
-- >>> chiSquareTail(3.841459, 1)
-- 0.05
def chiSquareTail(x, df) ≔
  require 0 < df < ∞ else "the degrees of freedom df must be finite and above 0" in gammaTail(df / 2, max(x, 0) / 2)

-- The value that a standard normal falls below with chance p, entrywise. One pass.
-- >>> normalQuantile([0.5, 0.975])
-- [0, 1.959964]
def normalQuantile(p) ≔
  require 0 ≤ p ≤ 1 else "the probability p must lie between 0 and 1" in 0 − sqrt(2) · erfcInverse(2 · p)

-- The number of standard errors on either side of a normal confidence interval. O(1).
-- >>> criticalValue(0.95)
-- 1.959964
def criticalValue(level: []) ≔
  require 0 < level < 1 else "level must lie between 0 and 1, as 0.95 does, but is {level}" in
  −normalQuantile((1 − level) / 2)

-- A χ² statistic with its degrees of freedom, as the record {statistic, df, pValue}. O(1).
-- >>> chiSquareTest(3.841459, 1).pValue
-- 0.05
def chiSquareTest(statistic: [], df: []) ≔
  { statistic, df, pValue ≔ if df = 0 then 0 / 0 else chiSquareTail(statistic, df) }

-- ── Checks of observations. Each gives 1, or stops the call at the position that broke it. ──

-- Every entry is finite, or NaN for a missing one. One pass.
-- >>> checkMeasurements([1.5, 0 / 0])
-- 1
def checkMeasurements(x) ≔ require abs(x) ≠ ∞ else "an observation must be finite, or NaN if it is missing" in 1

-- Every entry is a whole number, 0 or more, or NaN for a missing one. One pass.
-- >>> checkCounts([3, 0 / 0])
-- 1
def checkCounts(counts) ≔
  require isMissing(counts) ∨ 0 ≤ counts < ∞ ∧ floor(counts) = counts
    else "a count must be a whole number, 0 or more, or NaN if it is missing" in 1

-- Every entry is one of 0 … symbols − 1, or NaN for a missing one. One pass.
-- >>> checkSymbols([2, 0 / 0], 3)
-- 1
def checkSymbols(obs, symbols: []) ≔
  let last ≔ symbols − 1 in
  require isMissing(obs) ∨ 0 ≤ obs < symbols ∧ floor(obs) = obs
    else "a symbol must be a whole number from 0 to {last}, or NaN if it is missing" in 1

-- ── Tables ──

-- Normal log-densities, T×S, with a mean and a variance for each state. O(T·S).
-- >>> normalLogEm([0, 0 / 0], [0, 2], [1, 4])
-- [[-0.918939, -2.112086], [0, 0]]
def normalLogEm(x: [T], means: [S], variances: [S]) ≔
  require checkMeasurements(x) ∧ checkFinite(means) in
  require 0 < variances < ∞ else "a variance must be finite and above 0" in
  let scales ≔ 1 / sqrt(variances), constants ≔ ln(2 · π) + ln(variances)
  in [if isMissing(x[t]) then 0 else −(((x[t] − means[s]) · scales[s])² + constants[s]) / 2 for t, s]

def _logPoisson(k, λ) ≔ select(k > 0, k · ln(λ), 0) − λ − lnGamma(k + 1)

-- At a large k those terms cancel. Here they are regrouped as k·ln(k / λ) + λ − k and ln k! − k·ln k + k, and each is
-- a series where it would cancel in turn: that of artanh v, and Stirling's.
def _logPoissonAtScale(k, λ) ≔
  let v ≔ (k / 2 − λ / 2) / (k / 2 + λ / 2), logRatio ≔ select(1e-300 < k / λ < ∞, ln(k / λ), ln(k) − ln(λ)),
      halfDeviance ≔ select(abs(v) < 0.01, v · (k − λ) + v³ · k · (2 / 3 + v² · (2 / 5 + v² · (2 / 7 + v² · 2 / 9))),
                            select(k > 0, k · logRatio, 0) + (λ − k)),
      stirling ≔ select(k < 100, lnGamma(k + 1) − k · ln(safe(k)) + k,
                        (ln(2 · π) + ln(k)) / 2 + (1 / 12 − (1 / 360 − 1 / (1260 · k²)) / k²) / k)
  in −halfDeviance − stirling

-- Poisson log-probabilities, T×S, with a rate for each state. They keep their digits at any count. O(T·S).
-- >>> poissonLogEm([0, 3], [1, 2])
-- [[-1, -2], [-2.791759, -1.712318]]
def poissonLogEm(counts: [T], rates: [S]) ≔
  require checkCounts(counts) in
  require 0 ≤ rates < ∞ else "a rate must be finite and not negative" in
  let table(logChance) ≔ [if isMissing(counts[t]) then 0 else logChance(counts[t], rates[s]) for t, s]
  in if any(counts > 1000) then table(_logPoissonAtScale) else table(_logPoisson)

-- Log-probabilities of symbols 0 … K−1, T×S. Row s of `emission` is state s's distribution. O((T + K)·S).
-- >>> categoricalLogEm([1, 0], [[0.9, 0.1], [0.2, 0.8]])
-- [[-2.302585, -0.223144], [-0.105361, -1.609438]]
def categoricalLogEm(obs: [T], emission: [S, K]) ≔
  require checkSymbols(obs, K) ∧ checkDistribution(emission) in
  -- A missing symbol reads one more row, of zeros.
  concatenate(ln(transpose(emission)), zeros(1, S))[select(isMissing(obs), K, obs)]

-- The covariance of the entries that were seen, with the others made independent and of variance 1. O(D²).
-- >>> seenCovariance([[4, 1], [1, 9]], [1, 0])
-- [[4, 0], [0, 1]]
def seenCovariance(covariance: [D, D], seen: [D]) ≔ [if seen[i] ∧ seen[j] then covariance[i, j] else i = j for i, j]

def _checkSymmetry(covariances) ≔
  let spreads ≔ [sqrt(abs(covariances[s, i, i])) for s, i], scales ≔ [spreads[s, i] · spreads[s, j] for s, i, j] in
  require abs(covariances − einsum("sij->sji", covariances)) ≤ 1e-6 · scales
    else "a covariance matrix must be symmetric" in 1

-- The log-density of each row of gaps from the mean, given the Cholesky factor of the covariance.
def _logNormal(gaps, root, dimensions) ≔
  let spreads ≔ [root[i, i] for i],
      -- With a unit diagonal, the inverse is as accurate in one set of units as in another.
      whitening ≔ solve([root[i, j] / spreads[i] for i, j], diagonal(1 / spreads)), z ≔ gaps @ transpose(whitening)
  in [−sum(z[t, i]² for i) / 2 for t] − dimensions · ln(2 · π) / 2 − sum(ln(spreads))

-- Multivariate normal log-densities, T×S, with a mean and a covariance matrix for each state. A row with some entries
-- missing gets the density of the others. O(T·S·D²), and O(S·D³) for each such row.
-- >>> multiNormalLogEm([[1, 1], [1, 0 / 0]], [[0, 0]], [[[1, 0.5], [0.5, 1]]])
-- [[-2.360703], [-1.418939]]
def multiNormalLogEm(x: [T, D], means: [S, D], covariances: [S, D, D]) ≔
  require checkMeasurements(x) ∧ checkFinite(means) ∧ checkFinite(covariances) ∧ _checkSymmetry(covariances) in
  let seen ≔ ¬isMissing(x), widths ≔ [sum(seen[t, d] for d) for t], partRows ≔ which(0 < widths < D),
      inState(s) ≔
        let root ≔ cholesky(covariances[s]), gaps ≔ [if seen[t, d] then x[t, d] − means[s, d] else 0 for t, d] in
        require ¬any(isMissing(root)) else "covariances[{s}] must be positive definite" in
        put(select(widths = 0, 0, _logNormal(gaps, root, D)), partRows,
            [_logNormal([gaps[t]], cholesky(seenCovariance(covariances[s], seen[t])), widths[t])[0] for t in partRows])
  in transpose([inState(s) for s in range(S)])
