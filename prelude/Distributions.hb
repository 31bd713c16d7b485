-- Tables of log-likelihoods for hidden Markov models, and the tails and quantiles that tests and bands need.
--
-- Each table is T×S: entry t, s is the log-likelihood of observation t in state s. A NaN observation is missing, and
-- its row is 0.

open Prelude.Checks
open Prelude.LinearAlgebra
open Prelude.Workings.Densities

-- ── Checks of parameters and data ──

def _number(v) ≔ require ¬isMissing(v) else "a distribution takes numbers, not NaN; leave out what is missing" in 1

def _count(k) ≔ require floor(k) = k else "a count must be a whole number, but this is {k}" in 1

def _finite(v) ≔ require abs(v) < ∞ else "this parameter must be finite, but is {v}" in 1

def _positive(v) ≔ require 0 < v < ∞ else "this parameter must be finite and above 0, but is {v}" in 1

def _notNegative(v) ≔ require 0 ≤ v < ∞ else "this parameter must be finite and 0 or more, but is {v}" in 1

def _chance(p) ≔ require 0 ≤ p ≤ 1 else "a probability must lie between 0 and 1, but this is {p}" in 1

-- ── Families ──

-- The normal distribution, with mean μ and standard deviation σ. One pass.
-- >>> 1 ∼ Normal(0, 2)
-- -1.737086
def Normal(μ, σ) ≔
  require _finite(μ) ∧ _positive(σ) in
  { logDensity ≔ x ↦ require _number(x) in −0.5 · ((x − μ) · (1 / σ))² − (ln(σ) + logRootTwoPi) }

-- The distribution of exp(X), where X is Normal(μ, σ). One pass.
-- >>> 1 ∼ LogNormal(0, 1)
-- -0.918939
def LogNormal(μ, σ) ≔
  { logDensity ≔ x ↦ require _number(x) in
                     let u ≔ ln(select(x > 0, x, 1)) in select(x > 0, Normal(μ, σ).logDensity(u) − u, −∞) }

-- Cauchy's distribution, with median μ and quartiles μ ± σ. One pass.
-- >>> 1 ∼ Cauchy(0, 1)
-- -1.837877
def Cauchy(μ, σ) ≔
  require _finite(μ) ∧ _positive(σ) in
  { logDensity ≔ x ↦ require _number(x) in −ln1p(((x − μ) / σ)²) − ln(π · σ) }

-- Waiting times with mean 1 / rate. One pass.
-- >>> 1 ∼ Exponential(2)
-- -1.306853
def Exponential(rate) ≔
  require _positive(rate) in { logDensity ≔ x ↦ require _number(x) in select(x < 0, −∞, ln(rate) − rate · x) }

-- The gamma distribution, with mean shape / rate. One pass.
-- >>> 1 ∼ Gamma(2, 1)
-- -1
def Gamma(shape, rate) ≔
  require _positive(shape) ∧ _positive(rate) in
  { logDensity ≔ x ↦ require _number(x) in select(0 ≤ x < ∞, logGamma(x, shape, rate), −∞) }

-- Counts with mean λ, or with `log ≔` its logarithm. One pass.
-- >>> [2 ∼ Poisson(1), 2 ∼ Poisson(log ≔ 0)]
-- [-1.693147, -1.693147]
def Poisson(λ?, log?) ≔ if given(λ) ∨ given(log) then _poisson(λ, log, 1) else 0 / 0

def _poisson(λ?, log?, one) ≔
  require given(λ) ≠ given(log) else "Poisson takes either its mean λ or log ≔ its logarithm" in
  require (if given(λ) then _notNegative(λ) else _number(log)) in
  let rate ≔ if given(λ) then λ else exp(log), logRate ≔ if given(λ) then ln(λ) else log
  in { logDensity ≔ k ↦ require _count(k) in select(0 ≤ k < ∞, logPoisson(k, rate, logRate), −∞) }

def _odds(p?, logit?, one) ≔
  require given(p) ≠ given(logit) else "give either the chance p or logit ≔ its log-odds" in
  if given(p) then require _chance(p) in { p, q ≔ 1 − p, logP ≔ ln(p), logQ ≔ ln1p(−p) }
  else
    require _number(logit) in
    let isLow ≔ logit < 0, odds ≔ exp(select(isLow, logit, −logit)), logTotal ≔ ln1p(odds)
    in { p ≔ select(isLow, odds, 1) / (1 + odds), q ≔ select(isLow, 1, odds) / (1 + odds),
         logP ≔ select(isLow, logit, 0) − logTotal, logQ ≔ select(isLow, 0, −logit) − logTotal }

-- 1 with chance p, and otherwise 0; or with `logit ≔` the log-odds. One pass.
-- >>> [1 ∼ Bernoulli(0.25), 0 ∼ Bernoulli(logit ≔ 800)]
-- [-1.386294, -800]
def Bernoulli(p?, logit?) ≔ if given(p) ∨ given(logit) then _bernoulli(_odds(p, logit, 1)) else 0 / 0

def _bernoulli(odds) ≔
  { logDensity ≔ k ↦ require _count(k) in select(k = 1, odds.logP, select(k = 0, odds.logQ, −∞)) }

-- The successes in n trials, each with chance p; or with `logit ≔` the log-odds. One pass.
-- >>> 1 ∼ Binomial(2, 0.5)
-- -0.693147
def Binomial(n, p?, logit?) ≔
  require _notNegative(n) ∧ _count(n) in
  let odds ≔ _odds(p, logit, 1)
  in { logDensity ≔ k ↦ require _count(k) in select(0 ≤ k ≤ n, logBinomial(k, n − k, odds), −∞) }

-- Vectors with mean μ and covariance Σ. x and μ are each a vector, or a matrix with a row for each. O(D³ + n·D²).
-- >>> [1, 1] ∼ MultiNormal([0, 0], [[1, 0.5], [0.5, 1]])
-- -2.360703
def MultiNormal(μ, Σ: [D, D]) ≔
  require _finite(μ) ∧ _finite(Σ) ∧ _checkSymmetry([Σ]) in
  let root ≔ cholesky(Σ / 2 + transpose(Σ) / 2) in
  require ¬any(isMissing(root)) else "a covariance matrix must be positive definite" in
  let logDensity(x) ≔
    require _number(x) in
    let gaps ≔ if rank(μ) = 1 ∧ rank(x) = 2 then [x[t, i] − μ[i] for t, i] else x − μ
    in if rank(gaps) = 1 then _logNormal([gaps], root, D)[0] else _logNormal(gaps, root, D)
  in { logDensity }

-- Shares that sum to 1, with means in proportion to α. x is a vector, or a matrix with a row for each. One pass.
-- >>> [0.2, 0.8] ∼ Dirichlet([2, 3])
-- 0.429182
def Dirichlet(α) ≔
  require _positive(α) in
  let one(x: [K]) ≔ select(all(x ≥ 0) ∧ abs(sum(x) − 1) ≤ 1e-6,
                           lnGamma(sum(α)) − sum(lnGamma(α)) + sum(select(α = 1 ∧ x = 0, 0, (α − 1) · ln(x))), −∞)
  in { logDensity ≔ x ↦ require _number(x) in if rank(x) = 1 then one(x) else [one(row) for row in x] }

-- Correlation matrices, with a density in proportion to det(x)^(η − 1). O(K³).
-- >>> [[1, 0.5], [0.5, 1]] ∼ Lkj(2)
-- -0.575364
def Lkj(η) ≔
  require _positive(η) in
  let logDensity(x: [K, K]) ≔
    require _number(x) in
    let root ≔ cholesky(x / 2 + transpose(x) / 2), m ≔ range(K), b ≔ η + (m − 1) / 2,
        logVolume ≔ sum(select(m > 0, m · (lnGamma(b) + ln(π) / 2 − lnGamma(b + 0.5)), 0))
    in select(¬any(isMissing(root)) ∧ all([abs(x[i, i] − 1) ≤ 1e-6 for i]),
              2 · (η − 1) · sum(ln(root[i, i]) for i) − logVolume, −∞)
  in { logDensity }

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
