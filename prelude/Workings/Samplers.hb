-- The methods behind Prelude.Random and the draws of Prelude.Distributions. They do not check their parameters.
--
-- A stream is a definition u(use, try, at), which gives uniform draws of one shape. They are independent for each
-- `use`, a number that tells apart the uniforms of a method: u(1) and u(2) make a normal draw, u(3) an exponential one,
-- and so on. They are also independent for each `try` of a rejection method, where `at` picks the entries that are
-- still to be drawn. Every try succeeds at least four times in ten, so n draws cost O(n) for any parameters.
open Prelude.Workings.Densities

def _allEntries(v) ≔ v

-- The stream of a seed and a counter. Free.
-- >>> streamOf(1, 0)(2) ≠ streamOf(1, 0)(3)
-- 1
def streamOf(seed, counter) ≔
  require ¬isMissing(seed + counter) else "a draw needs a seed and a counter that are numbers" in
  let u(use, try ≔ 0, at ≔ _allEntries) ≔ uniform(uniform(at(seed), use + try / 1024), at(counter)) in u

-- A counter for each entry of `like`. A single one is split, so that the entries are drawn independently. One pass.
-- >>> size(counterFor(0, [5, 5, 5]))
-- 3
def counterFor(counter, like) ≔
  if rank(counter) = 0 ∧ rank(like) > 0 then unflatten(uniform(counter, range(size(like))), like) else counter

-- Tries `proposal(try, at)`, which gives NaN where it is rejected, on the draws that are NaN, until none is.
def _accepted(proposal, draws) ≔
  let one(try, draw) ≔ if isMissing(draw) then one(try + 1, proposal(try, _allEntries)) else draw,
      many(try, left, draws) ≔
        if count(left) = 0 then draws
        else let found ≔ proposal(try, v ↦ if rank(v) = 0 then v else flatten(v)[left])
             in many(try + 1, left[which(isMissing(found))], put(draws, left, found))
  in if rank(draws) = 0 then one(0, draws)
     else unflatten(many(0, which(isMissing(flatten(draws))), flatten(draws)), draws)

def _boxMuller(u, v) ≔ sqrt(−2 · ln(u)) · cos(2 · π · v)

-- Standard normal draws. O(n).
-- >>> abs(normalDraws(streamOf(1, 0))) < 5
-- 1
def normalDraws(u) ≔ _boxMuller(u(1), u(2))

-- Exponential draws of mean 1. O(n).
-- >>> exponentialDraws(streamOf(1, 0)) > 0
-- 1
def exponentialDraws(u) ≔ −ln(u(3))

-- Marsaglia and Tsang's gamma draws. A shape below 1 is raised by 1, and the caller makes up for that.
def _boostedGamma(u, shape) ≔
  let proposal(try, at) ≔
    let d ≔ at(shape) + (at(shape) < 1) − 1 / 3, z ≔ _boxMuller(u(4, try, at), u(5, try, at)),
        w ≔ z / sqrt(9 · d), excess ≔ w · (3 + w · (3 + w))
    in select(ln(u(6, try, at)) < z² / 2 + d · (ln1p(excess) − excess), d · (1 + w)³, 0 / 0)
  in _accepted(proposal, zeroed(u(4) + shape) / 0)

-- Gamma draws of rate 1. O(n).
-- >>> round(gammaDraws(streamOf(1, 0), 1e6) / 1e6)
-- 1
def gammaDraws(u, shape) ≔ _boostedGamma(u, shape) · select(shape < 1, u(7)^(1 / shape), 1)

-- Their logarithms, which do not underflow at a tiny shape. O(n).
-- >>> −∞ < logGammaDraws(streamOf(1, 0), 1e-9) < −1000
-- 1
def logGammaDraws(u, shape) ≔ ln(_boostedGamma(u, shape)) + select(shape < 1, ln(u(7)) / max(shape, tiny), 0)

-- The log-odds of beta draws. O(n).
-- >>> round(betaLogitDraws(streamOf(1, 0), 1e6, 1e6))
-- 0
def betaLogitDraws(u, a, b) ≔
  let v(use, try ≔ 0, at ≔ _allEntries) ≔ u(use + 16, try, at) in logGammaDraws(u, a) − logGammaDraws(v, b)

-- Inversion stops at a count that is less likely than this, lest rounding keep it going for ever.
def _leastChance ≔ 1e-20

-- Inversion: subtracts the chances of the counts k, k + 1, … from a uniform draw, until it is used up. The chance of
-- k + 1 is that of k times growth(k) / (k + 1).
def _fewEvents(growth, k, probability, left, draws) ≔
  let isMore ≔ left > probability ∧ probability > _leastChance in
  if ¬any(isMore) then draws
  else _fewEvents(growth, k + 1, probability · growth(k) / (k + 1), select(isMore, left − probability, 0),
                  draws + isMore)

-- Counts by inversion where the mean is below 10, and elsewhere by Hörmann's transformed rejection. `hat(at)` is
-- {a, b, centre, height, logShare}, and `logShare(k)` is the log-probability on the scale of that height.
def _counts(u, mean, chanceOfNone, growth, hat) ≔
  let isLow ≔ mean < 10, none ≔ zeroed(u(10) + mean),
      proposal(try, at) ≔
        let { a, b, centre, height, logShare } ≔ hat(at), v ≔ u(8, try, at) − 0.5, edge ≔ 0.5 − abs(v),
            k ≔ floor((2 · a / edge + b) · v + centre)
        in select(k ≥ 0 ∧ ln(u(9, try, at) · height / (a / edge² + b)) ≤ logShare(k), k, 0 / 0),
      few ≔ _fewEvents(growth, 0, chanceOfNone, select(isLow, u(10), none), none)
  in withDerivative(_accepted(proposal, select(isLow, few, select(mean > _beyondCounting, mean, 0 / 0))), _ ↦ 0)

-- Above this mean, a count differs from it only by a few roundings.
def _beyondCounting ≔ 1e30

-- Poisson counts. O(n).
-- >>> round(poissonDraws(streamOf(1, 0), [0, 1e6]) / 1e6)
-- [0, 1]
def poissonDraws(u, rate) ≔
  let hat(at) ≔
    let rate ≔ at(rate), b ≔ 0.931 + 2.53 · sqrt(rate)
    in { a ≔ 0.02483 · b − 0.059, b, centre ≔ rate + 0.43, height ≔ 1.1239 + 1.1328 / (b − 3.4),
         logShare ≔ k ↦ regroupedPoisson(k, rate, ln(rate)) }
  in _counts(u, rate, exp(−rate), k ↦ rate, hat)

-- Binomial counts, for the odds of `oddsOf`. It counts successes or failures, whichever are rarer. O(n).
-- >>> binomialDraws(streamOf(1, 0), 7, oddsOf([0, 1]))
-- [0, 7]
def binomialDraws(u, n, chances) ≔
  let { p, q } ≔ chances, rare ≔ min(p, q),
      hat(at) ≔
        let n ≔ at(n), odds ≔ oddsOf(at(rare)), spread ≔ sqrt(n · odds.p · odds.q), b ≔ 1.15 + 2.53 · spread,
            logChance(k) ≔ select(k ≤ n, regroupedBinomial(k, n − k, odds), −∞)
        in { a ≔ 0.0248 · b + 0.01 · odds.p − 0.0873, b, centre ≔ n · odds.p + 0.5, height ≔ (2.83 + 5.1 / b) · spread,
             logShare ≔ k ↦ logChance(k) − logChance(floor((n + 1) · odds.p)) },
      counts ≔ _counts(u, n · rare, exp(n · ln1p(−rare)), k ↦ (n − k) · rare / (1 − rare), hat)
  in select(p ≤ q, counts, n − counts)

-- Angles about 0, by rejection: from a uniform for a small κ, and otherwise from a normal, as sin(θ / 2) ≥ θ / π.
-- >>> abs(vonMisesDraws(streamOf(1, 0), 1e6)) < 0.01
-- 1
def vonMisesDraws(u, κ) ≔
  let proposal(try, at) ≔
    let κ ≔ at(κ), z ≔ _boxMuller(u(4, try, at), u(5, try, at)),
        θ ≔ select(κ < 1, π · (2 · u(4, try, at) − 1), z · π / (2 · sqrt(κ)))
    in select(abs(θ) ≤ π ∧ ln(u(6, try, at)) < select(κ < 1, 0, z² / 2) − κ · (2 · sin(θ / 2)²), θ, 0 / 0)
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
