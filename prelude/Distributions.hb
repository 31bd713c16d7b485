-- Tables of log-likelihoods for hidden Markov models, and the tails and quantiles that tests and bands need.
--
-- Each table is T×S: entry t, s is the log-likelihood of observation t in state s. A NaN observation is missing, and
-- its row is 0.

open Prelude.Checks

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

def _byStep(x, v) ≔ einsum("t,s->ts", x, ones(v))

def _byState(x, v) ≔ einsum("t,s->ts", ones(x), v)

def _zeroIfMissing(x, table) ≔ select(lifted(table, isMissing(x)), 0, table)

-- Normal log-densities, T×S, with a mean and a variance for each state. O(T·S).
-- >>> normalLogEm([0, 0 / 0], [0, 2], [1, 4])
-- [[-0.918939, -2.112086], [0, 0]]
def normalLogEm(x: [T], means: [S], variances: [S]) ≔
  let _ ≔ checkMeasurements(x) ∧ checkFinite(means) in
  require 0 < variances < ∞ else "a variance must be finite and above 0" in
  let z ≔ (_byStep(x, means) − _byState(x, means)) · _byState(x, 1 / sqrt(variances))
  in _zeroIfMissing(x, −(z² + _byState(x, ln(2 · π) + ln(variances))) / 2)

-- ln k! − (k·ln k − k), by Stirling's series where those two would cancel.
def _stirling(k) ≔
  select(k < 100, lnGamma(k + 1) − k · ln(safe(k)) + k,
         (ln(2 · π) + ln(k)) / 2 + (1 / 12 − (1 / 360 − 1 / (1260 · k²)) / k²) / k)

-- k·ln(k / λ) + λ − k, by the series of artanh where λ is near k.
def _halfDeviance(k, λ) ≔
  let v ≔ (k / 2 − λ / 2) / (k / 2 + λ / 2) in
  select(abs(v) < 0.01, v · (k − λ) + v³ · k · (2 / 3 + v² · (2 / 5 + v² · (2 / 7 + v² · 2 / 9))),
         select(k > 0, k · select(1e-300 < k / λ < ∞, ln(k / λ), ln(k) − ln(λ)), 0) + (λ − k))

-- Poisson log-probabilities, T×S, with a rate for each state. They keep their digits at any count. O(T·S).
-- >>> poissonLogEm([0, 3], [1, 2])
-- [[-1, -2], [-2.791759, -1.712318]]
def poissonLogEm(counts: [T], rates: [S]) ≔
  let _ ≔ checkCounts(counts) in
  require 0 ≤ rates < ∞ else "a rate must be finite and not negative" in
  let k ≔ _byStep(counts, rates), powers ≔ select(k > 0, k · _byState(counts, ln(rates)), 0)
  in _zeroIfMissing(counts, if maximum(counts > 1000) > 0
                            then −_halfDeviance(k, _byState(counts, rates)) − _byStep(_stirling(counts), rates)
                            else powers − _byState(counts, rates) − _byStep(lnGamma(counts + 1), rates))

-- Log-probabilities of symbols 0 … K−1, T×S. Row s of `emission` is state s's distribution. O((T + K)·S).
-- >>> categoricalLogEm([1, 0], [[0.9, 0.1], [0.2, 0.8]])
-- [[-2.302585, -0.223144], [-0.105361, -1.609438]]
def categoricalLogEm(obs: [T], emission: [S, K]) ≔
  let _ ≔ checkSymbols(obs, K) ∧ checkDistribution(emission)
  in _zeroIfMissing(obs, ln(einsum("sk->ks", emission))[select(isMissing(obs), 0, obs)])

def _diagonal(v) ≔ select(_byStep(positions(v), v) = _byState(v, positions(v)), _byStep(v, v), 0)

-- The covariance of the entries that were seen, with the others made independent and of variance 1. O(D²).
-- >>> seenCovariance([[4, 1], [1, 9]], [1, 0])
-- [[4, 0], [0, 1]]
def seenCovariance(covariance: [D, D], seen: [D]) ≔
  select(einsum("i,j->ij", seen, seen), covariance, _diagonal(1 − seen))

def _logDensities(gaps, root, dimensions) ≔
  let spreads ≔ einsum("ii->i", root),
      -- With a unit diagonal, the inverse is as accurate in one set of units as in another.
      whitening ≔ solve(root / lifted(root, spreads), _diagonal(1 / spreads))
  in −einsum("...i->...", einsum("ij,...j->...i", whitening, gaps)²) / 2
     − dimensions · ln(2 · π) / 2 − sum(ln(spreads))

def _withPartRows(x, mean, covariance, partRows, k, column) ≔
  if k ≥ count(partRows) then column
  else let t ≔ partRows[k], seen ≔ ¬isMissing(x[t]), root ≔ cholesky(seenCovariance(covariance, seen)) in
    _withPartRows(x, mean, covariance, partRows, k + 1,
                  put(column, t, _logDensities(select(seen, x[t] − mean, 0), root, sum(seen))))

def _stateByState(x, means, covariances, s, table) ≔
  if s ≥ rows(means) then table
  else
    let root ≔ cholesky(covariances[s]), absent ≔ einsum("td->t", isMissing(x)) in
    require sum(ln(einsum("ii->i", root))) > −∞ else "covariances[{s}] must be positive definite" in
    let whole ≔ _logDensities(x − einsum("t,d->td", rowOnes(x), means[s]), root, columns(x)),
        column ≔ _withPartRows(x, means[s], covariances[s], which(0 < absent < columns(x)), 0, select(absent, 0, whole))
    in _stateByState(x, means, covariances, s + 1, put(table, s, column))

-- Multivariate normal log-densities, T×S, with a mean and a covariance matrix for each state. A row with some entries
-- missing gets the density of the others. O(T·S·D²), and O(S·D³) for each such row.
-- >>> multiNormalLogEm([[1, 1], [1, 0 / 0]], [[0, 0]], [[[1, 0.5], [0.5, 1]]])
-- [[-2.360703], [-1.418939]]
def multiNormalLogEm(x: [T, D], means: [S, D], covariances: [S, D, D]) ≔
  let _ ≔ checkMeasurements(x) ∧ checkFinite(means) ∧ checkFinite(covariances),
      spreads ≔ sqrt(abs(einsum("sii->si", covariances))) in
  require abs(covariances − einsum("sij->sji", covariances)) ≤ 1e-6 · einsum("si,sj->sij", spreads, spreads)
    else "a covariance matrix must be symmetric" in
  einsum("st->ts", _stateByState(x, means, covariances, 0, zeros(S, T)))
