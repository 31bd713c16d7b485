-- The methods behind Prelude.Random and the draws of Prelude.Distributions. They do not check their parameters.
--
-- A stream is a definition u(use, try), which gives uniform draws of one shape, independent for each use and each try
-- of a rejection method. Every try succeeds at least four times in ten, so n draws cost O(n log n) for any parameters.
open Prelude.Workings.Densities

-- The stream of a seed and a counter. Free.
-- >>> streamOf(1, 0)(2) ≠ streamOf(1, 0)(3)
-- 1
def streamOf(seed, counter) ≔
  require ¬isMissing(seed + counter) else "a draw needs a seed and a counter that are numbers" in
  let u(use, try ≔ 0) ≔ uniform(uniform(seed, use + try / 1024), counter) in u

-- A counter for each entry of `like`. A single one is split, so that the entries are drawn independently. One pass.
-- >>> size(counterFor(0, [5, 5, 5]))
-- 3
def counterFor(counter, like) ≔
  if rank(counter) = 0 ∧ rank(like) > 0 then unflatten(uniform(counter, range(size(like))), like) else counter

-- Tries `proposal`, which gives NaN where it is rejected, until no draw is NaN.
def _accepted(proposal, draws, try ≔ 0) ≔
  if ¬any(isMissing(draws)) then draws else _accepted(proposal, select(isMissing(draws), proposal(try), draws), try + 1)

def _boxMuller(u, v) ≔ sqrt(−2 · ln(u)) · cos(2 · π · v)

-- Standard normal draws. O(n).
-- >>> abs(normalDraws(streamOf(1, 0))) < 5
-- 1
def normalDraws(u) ≔ _boxMuller(u(1), u(2))

-- Exponential draws of mean 1. O(n).
-- >>> exponentialDraws(streamOf(1, 0)) > 0
-- 1
def exponentialDraws(u) ≔ −ln(u(3))

-- Marsaglia and Tsang's method, for the shape itself or, if that is below 1, for one more.
def _boostedGamma(u, shape) ≔
  let d ≔ shape + (shape < 1) − 1 / 3,
      proposal(try) ≔
        let z ≔ _boxMuller(u(4, try), u(5, try)), w ≔ z / sqrt(9 · d), excess ≔ w · (3 + w · (3 + w))
        in select(ln(u(6, try)) < z² / 2 + d · (ln1p(excess) − excess), d · (1 + w)³, 0 / 0)
  in _accepted(proposal, zeroed(u(4) + shape) / 0)

-- Gamma draws of rate 1. O(n log n).
-- >>> round(gammaDraws(streamOf(1, 0), 1e6) / 1e6)
-- 1
def gammaDraws(u, shape) ≔ _boostedGamma(u, shape) · select(shape < 1, u(7)^(1 / shape), 1)

-- Their logarithms, which do not underflow at a tiny shape. O(n log n).
-- >>> −∞ < logGammaDraws(streamOf(1, 0), 1e-9) < −1000
-- 1
def logGammaDraws(u, shape) ≔ ln(_boostedGamma(u, shape)) + select(shape < 1, ln(u(7)) / max(shape, 1e-300), 0)

-- The log-odds of beta draws. O(n log n).
-- >>> round(betaLogitDraws(streamOf(1, 0), 1e6, 1e6))
-- 0
def betaLogitDraws(u, a, b) ≔ let v(use, try ≔ 0) ≔ u(use + 16, try) in logGammaDraws(u, a) − logGammaDraws(v, b)

-- Inversion: takes the probabilities of k, k + 1, … from what is left of a uniform draw, until nothing is.
-- That of k + 1 is that of k times growth(k) / (k + 1).
def _fewEvents(growth, k, probability, left, draws) ≔
  let isMore ≔ left > probability ∧ probability > 1e-20 in
  if ¬any(isMore) then draws
  else _fewEvents(growth, k + 1, probability · growth(k) / (k + 1), select(isMore, left − probability, 0),
                  draws + isMore)

-- Counts by inversion where the mean is below 10, and elsewhere by Hörmann's transformed rejection. `hat` is
-- {a, b, centre, height}, and `logShare(k)` is the log-probability on the scale of that height.
def _counts(u, mean, chanceOfNone, growth, hat, logShare) ≔
  let isLow ≔ mean < 10, none ≔ zeroed(u(10) + mean), { a, b, centre, height } ≔ hat,
      proposal(try) ≔
        let v ≔ u(8, try) − 0.5, edge ≔ 0.5 − abs(v), k ≔ floor((2 · a / edge + b) · v + centre)
        in select(k ≥ 0 ∧ ln(u(9, try) · height / (a / edge² + b)) ≤ logShare(k), k, 0 / 0),
      few ≔ _fewEvents(growth, 0, chanceOfNone, select(isLow, u(10), none), none)
  in withDerivative(_accepted(proposal, select(isLow, few, select(mean > _beyondCounting, mean, 0 / 0))), _ ↦ 0)

-- Above this mean, a count differs from it only by a few roundings.
def _beyondCounting ≔ 1e30

-- Poisson counts. O(n log n).
-- >>> round(poissonDraws(streamOf(1, 0), [0, 1e6]) / 1e6)
-- [0, 1]
def poissonDraws(u, rate) ≔
  let b ≔ 0.931 + 2.53 · sqrt(rate),
      hat ≔ { a ≔ 0.02483 · b − 0.059, b, centre ≔ rate + 0.43, height ≔ 1.1239 + 1.1328 / (b − 3.4) }
  in _counts(u, rate, exp(−rate), k ↦ rate, hat, k ↦ regroupedPoisson(k, rate, ln(rate)))

-- Binomial counts, for the odds of `oddsOf`. It counts successes or failures, whichever are rarer. O(n log n).
-- >>> binomialDraws(streamOf(1, 0), 7, oddsOf([0, 1]))
-- [0, 7]
def binomialDraws(u, n, chances) ≔
  let { p, q } ≔ chances, rare ≔ min(p, q), odds ≔ oddsOf(rare),
      spread ≔ sqrt(n · rare · odds.q), b ≔ 1.15 + 2.53 · spread, mode ≔ floor((n + 1) · rare),
      hat ≔ { a ≔ 0.0248 · b + 0.01 · rare − 0.0873, b, centre ≔ n · rare + 0.5, height ≔ (2.83 + 5.1 / b) · spread },
      logTop ≔ regroupedBinomial(mode, n − mode, odds),
      counts ≔ _counts(u, n · rare, exp(n · odds.logQ), k ↦ (n − k) · rare / odds.q, hat,
                       k ↦ select(k ≤ n, regroupedBinomial(k, n − k, odds) − logTop, −∞))
  in select(p ≤ q, counts, n − counts)

-- Angles about 0, by rejection: from a uniform for a small κ, and otherwise from a normal, as sin(θ / 2) ≥ θ / π.
-- >>> abs(vonMisesDraws(streamOf(1, 0), 1e6)) < 0.01
-- 1
def vonMisesDraws(u, κ) ≔
  let proposal(try) ≔
    let z ≔ _boxMuller(u(4, try), u(5, try)), θ ≔ select(κ < 1, π · (2 · u(4, try) − 1), z · π / (2 · sqrt(κ)))
    in select(abs(θ) ≤ π ∧ ln(u(6, try)) < select(κ < 1, 0, z² / 2) − κ · (2 · sin(θ / 2)²), θ, 0 / 0)
  in _accepted(proposal, zeroed(u(4) + κ) / 0)

-- For shares between 0 and 1, how many running totals of the weights each has passed. The weights are a vector, or have
-- a row for each share. O((n + k) log k), or O(n·k) with rows.
-- >>> positionsAt([0.1, 0.9], [1, 0, 1])
-- [0, 2]
def positionsAt(shares, weights) ≔
  let passed(share, totals) ≔ sum(totals < share · maximum(totals)) in
  indices(if rank(weights) = 2 then [passed(shares[i], cumsum(weights[i])) for i]
          else let totals ≔ cumsum(weights)
               in unflatten([passed(share, totals) for share in flatten(shares)], shares))
