-- The formulas behind Prelude.Distributions' log-densities. All are entrywise, take one pass, and check nothing.
--
-- At large counts and shapes, the terms of a textbook formula cancel. There it is regrouped into a deviance, which is 0
-- at the mean, and the error of Stirling's formula.

-- ── Two formulas for each density ──
--
-- A family gives `plainOr` its log-density twice:
--   * `plain` is the textbook's formula, already worked out, with no checks. It is quick, and right for ordinary input.
--   * `careful()` checks the input and knows the edges: −∞ outside the support, 0 · ln 0, and counts so large that the
--     plain terms cancel. It runs only if some entry needs it, and then gives all the entries.
-- An entry needs it if `plain` is NaN or ±∞ there. Most bad input sees to that by itself, as ln σ does for σ < 0. Input
-- that would give a finite but wrong number, such as x < 0 in an exponential density, must fail the mask `isOrdinary`.
--
-- Both are one function wherever it is smooth, so the derivatives are always those of `plain`. A family whose `plain`
-- has a slow or inaccurate derivative states the differential as `change()`.

-- `plain` if every entry of it is finite and ordinary, and otherwise `careful()`.
-- >>> let seven() ≔ 7 in [plainOr(ln(1), seven), plainOr(ln(0), seven), plainOr(ln(1), seven, 0)]
-- [0, 7, 7]
def plainOr(plain, careful, isOrdinary?, change?) ≔
  -- 0 · ∞ is NaN, so `marked` is NaN in just the entries that need care. One sum finds any, and `∼` needs it anyway.
  let finite ≔ plain + 0 · plain, marked ≔ if given(isOrdinary) then select(isOrdinary, finite, 0 / 0) else finite
  in withDerivative(if isMissing(sum(marked)) then careful() else marked,
                    _ ↦ if given(change) then change() else differential(plain))

-- ── The formulas ──

-- Up to this count or shape, a plain formula is right to ten decimals.
-- >>> largestPlain
-- 10000
def largestPlain ≔ 1e4

-- The smallest number that is safe to divide by, or to take the logarithm of.
-- >>> 1 / tiny < ∞
-- 1
def tiny ≔ 1e-300

-- Beside a number this large, 1 is nothing, and yet its square does not overflow.
-- >>> vast² < ∞
-- 1
def vast ≔ 1e100

-- ln √(2π).
-- >>> logRootTwoPi
-- 0.918939
def logRootTwoPi ≔ 0.9189385332046728

-- c · l for a logarithm l, where a power of 0 gives 1 even if its base is 0.
-- >>> timesLog([0, 2], ln(0))
-- [0, -inf]
def timesLog(c, l) ≔ select(c = 0, 0, c · l)

-- Stirling's series for ln Γ(z), after its leading terms, in w = 1 / z. From z = 20 on, it is exact to 10⁻¹⁴.
def _stirlingSeries(w) ≔ w · (1 / 12 − w² · (1 / 360 − w² · (1 / 1260 − w² / 1680)))

-- ln Γ(z) less Stirling's formula, for z = 1 / w. It is smooth at w = 0.
-- >>> stirlingError(1)
-- 0.081061
def stirlingError(w) ≔
  let z ≔ 1 / w in select(w > 0.05, lnGamma(z) − (z − 0.5) · ln(z) + z − logRootTwoPi, _stirlingSeries(w))

-- ln k!, or NaN unless k is a count that a plain formula can take. A table and Stirling's series run in vector lanes,
-- which `lnGamma` does not.
-- >>> logFactorial([3, 30, 0.5])
-- [1.791759, 74.658236, NaN]
def logFactorial(k) ≔
  let isPlain ≔ 0 ≤ k ≤ largestPlain ∧ floor(k) = k, table ≔ cumsum(ln(max(range(20), 1)))
  in select(isPlain, select(k < 20, table[indices(select(isPlain ∧ k < 20, k, 0))],
                            (k + 0.5) · ln(k) − k + logRootTwoPi + _stirlingSeries(1 / k)), 0 / 0)

-- (ln q − t) / t² for q = 1 + t, where the caller has all the digits of both. It is smooth at t = 0.
-- >>> logRemainder([0, 1], [1, 2])
-- [-0.5, -0.306853]
def logRemainder(t, q) ≔
  select(abs(t) > 0.02, (ln(q) / (q − 1) − 1) / (q − 1),
         t · (1 / 3 − t · (1 / 4 − t · (1 / 5 − t · (1 / 6 − t · (1 / 7 − t · (1 / 8 − t / 9)))))) − 1 / 2)

-- ln(1 + z²), without overflow.
-- >>> ln1pSquare([1, 1e200])
-- [0.693147, 921.034037]
def ln1pSquare(z) ≔ let isFar ≔ abs(z) > sqrt(vast) in (1 + isFar) · ln1p(select(isFar, abs(z), z²))

-- ln(kᵏ·e⁻ᵏ / k!), the Poisson log-probability of k at the rate k.
-- >>> logAtMean([0, 1])
-- [0, -1]
def logAtMean(k) ≔ select(k = 0, 0, −logRootTwoPi − ln(k) / 2 − stirlingError(1 / k))

-- ln(λᵏ·exp(−λ) / k!) as it is written, given ln λ too.
-- >>> plainPoisson(2, 1, 0)
-- -1.693147
def plainPoisson(k, λ, logRate) ≔ timesLog(k, logRate) − λ − lnGamma(k + 1)

-- x, rounded to its leading bits by Veltkamp's splitting.
-- >>> leadingBits(13, 2)
-- 12
def leadingBits(x, bits) ≔ let wide ≔ (2^(53 − bits) + 1) · x in wide − (wide − x)

-- a · b − c, with all its digits where the two nearly cancel. Dekker's halves of 26 bits multiply without rounding.
-- >>> productLess(1 + 2^−30, 1 − 2^−30, 1) · 2^60
-- -1
def productLess(a, b, c) ≔
  -- The parts are noise to `landmarks`, which reads every + but no contraction.
  let u ≔ leadingBits(a, 26), v ≔ leadingBits(b, 26),
      lost ≔ einsum("i...->...", [u · v − a · b, u · (b − v), (a − u) · v, (a − u) · (b − v)])
  in a · b − c + withDerivative(select(abs(lost) < ∞, lost, 0), _ ↦ 0)

-- The same as `plainPoisson`, with all its digits for any k ≥ 0. The logarithm serves where λ or λ / k is out of range.
-- Where λ has been rounded, the caller gives its `excess` over k.
-- >>> regroupedPoisson(1e12, 1e12, ln(1e12))
-- -14.734449
def regroupedPoisson(k, λ, logRate, excess ≔ λ − k) ≔
  let ratio ≔ λ / k, t ≔ excess / k in
  select(k = 0 ∨ λ = ∞, −λ,
         logAtMean(k) + select(min(λ, ratio) > tiny ∧ ratio < 1 / tiny, excess · (t · logRemainder(t, ratio)),
                               k · (logRate − ln(k) + 1) − λ))

-- The odds {p, q, logP, logQ} of a chance p, where q is 1 − p.
-- >>> oddsOf(0.25).q
-- 0.75
def oddsOf(p) ≔ { p, q ≔ 1 − p, logP ≔ ln(p), logQ ≔ ln1p(−p) }

-- The same from the log-odds, and also `lesser`, which is the smaller of p / q and q / p.
-- >>> oddsAt(−800).logP
-- -800
def oddsAt(logit) ≔
  let isLow ≔ logit < 0, lesser ≔ exp(select(isLow, logit, −logit))
  in { p ≔ select(isLow, lesser, 1) / (1 + lesser), q ≔ select(isLow, 1, lesser) / (1 + lesser),
       logP ≔ select(isLow, logit, 0) − ln1p(lesser), logQ ≔ select(isLow, 0, −logit) − ln1p(lesser), lesser }

-- The binomial log-probability of k successes and m failures, with all its digits.
-- >>> regroupedBinomial(1, 1, oddsOf(0.5))
-- -0.693147
def regroupedBinomial(k, m, odds) ≔
  -- The rarer outcome's chance has all its digits. `lost` is what rounding takes from n.
  let n ≔ k + m, lost ≔ min(k, m) − (n − max(k, m)), rarer ≔ min(odds.p, odds.q), isLow ≔ odds.p < odds.q,
      excess ≔ select(isLow, 1, −1) · (productLess(n, rarer, select(isLow, k, m)) + lost · rarer) in
  select(k = 0 ∨ m = 0, timesLog(k, odds.logP) + timesLog(m, odds.logQ),
         regroupedPoisson(k, n · odds.p, ln(n) + odds.logP, excess)
           + regroupedPoisson(m, n · odds.q, ln(n) + odds.logQ, −excess) − logAtMean(n))

-- The gamma log-density at any x, with all its digits.
-- >>> regroupedGamma([−1, 0, 1], 1, 2)
-- [-inf, 0.693147, -1.306853]
def regroupedGamma(x, shape, rate) ≔
  select(x > 0, regroupedPoisson(shape, rate · x, ln(rate) + ln(x), productLess(rate, x, shape)) + ln(shape) − ln(x),
         select(x < 0 ∨ shape > 1, −∞, select(shape < 1, ∞, ln(rate))))

-- The beta log-density at any x, with all its digits.
-- >>> exp(regroupedBeta([0, 0.5, 1, 2], 1, 2))
-- [2, 1, 0, 0]
def regroupedBeta(x, a, b) ≔
  let power ≔ select(x = 0, a, b) in
  select(0 < x < 1, regroupedBinomial(a, b, oddsOf(x)) − ln(1 / a + 1 / b) − ln(x) − ln1p(−x),
         select(x < 0 ∨ x > 1 ∨ power > 1, −∞, select(power < 1, ∞, ln(select(x = 0, b, a)))))

-- ln B(a, b). It and its derivatives keep their digits where one of the two is huge.
-- >>> logBeta(2, 3)
-- -2.484907
def logBeta(a, b) ≔
  stirlingError(1 / a) + stirlingError(1 / b) − stirlingError(1 / (a + b)) + logRootTwoPi
    − (a − 0.5) · ln1p(b / a) − (b − 0.5) · ln1p(a / b) − ln(a + b) / 2

-- The log-density of Student's t at 0, in terms that do not cancel at a large ν.
def _logStudentPeak(ν) ≔ (ν · ln1p(1 / ν) − 1) / 2 + stirlingError(2 / (ν + 1)) − stirlingError(2 / ν) − logRootTwoPi

-- The log-density of Student's t with ν degrees of freedom.
-- >>> logStudent(1, 1)
-- -1.837877
def logStudent(z, ν) ≔ _logStudentPeak(ν) − (ν + 1) / 2 · ln1pSquare(z · (1 / sqrt(ν)))

-- Its slope in z, and the part of its differential that comes from ν, for the rule of a `withDerivative`.
-- >>> let z ≔ 1 in ∂ withDerivative(z, _ ↦ studentSlopes(z, 1).slope · differential(z)) / ∂ z
-- -1
def studentSlopes(z, ν) ≔
  let slope ≔ −(ν + 1) · select(abs(z) > vast, 1 / z, z / (ν + z²))
  in { slope, change ≔ differential(_logStudentPeak(ν))
                       − (ln1pSquare(z · (1 / sqrt(ν))) + slope · z · (1 / ν)) · (differential(ν) / 2) }

-- The negative binomial is regrouped as a Poisson, whose mean is μ·q, times factors that tend to 1 with a.
def _towardsCount(k, μ, a) ≔
  let excess ≔ (k − μ) / (1 + a · μ), q ≔ (1 + a · k) / (1 + a · μ), share ≔ 1 / (1 + a · k)
  in { q, share, excess, remainder ≔ excess · logRemainder(a · excess, q),
       stirling ≔ stirlingError(a · share) − stirlingError(a) }

-- The negative binomial log-probability of k ≥ 0, for the mean μ and the variance μ + aμ², with all its digits.
-- >>> regroupedNegativeBinomial(3, 2, [0, 1])
-- [-1.712318, -2.315008]
def regroupedNegativeBinomial(k, μ, a) ≔
  let { q, excess, remainder, stirling } ≔ _towardsCount(k, μ, a)
  in regroupedPoisson(k, μ · q, ln(μ) + ln(q), −excess) + a · excess · remainder − ln1p(a · k) / 2 + stirling

-- The differential of that, for the rule of a `withDerivative`. It holds at a = 0 too.
-- >>> let a ≔ 0 in ∂ withDerivative(a, _ ↦ negativeBinomialChange(3, 2, a)) / ∂ a
-- -1
def negativeBinomialChange(k, μ, a) ≔
  let { share, excess, remainder, stirling } ≔ _towardsCount(k, μ, a)
  in select(k = 0, −1 / (1 + a · μ), excess / μ) · differential(μ)
     − (k · share / 2 + excess · remainder) · differential(a) + differential(stirling)

-- The negative binomial log-probability, with its derivatives.
-- >>> logNegativeBinomial(3, 2, 1)
-- -2.315008
def logNegativeBinomial(k, μ, a) ≔
  withDerivative(regroupedNegativeBinomial(k, μ, a), _ ↦ negativeBinomialChange(k, μ, a))

-- The beta-binomial log-probability of k successes and m failures: that of two negative binomials, given their sum.
-- >>> exp(logBetaBinomial(1, 2, 1, 1))
-- 0.25
def logBetaBinomial(k, m, a, b) ≔
  let odds ≔ withDerivative((k + m + 1) / (a + b), _ ↦ 0),
      part(count, size) ≔ logNegativeBinomial(count, odds · size, 1 / size)
  in part(k, a) + part(m, b) − part(k + m, a + b)

-- The logarithm of the integral of exp(−2κ·sin²(θ / 2)) round a circle, which is 2π·exp(−κ)·I₀(κ). It is the midpoint
-- rule with 32 points on each side, out to 14 standard deviations at most.
-- >>> exp(logVonMisesArea(0))
-- 6.283185
def logVonMisesArea(κ: []) ≔
  let step ≔ withDerivative(min(π, 14 / sqrt(κ)) / 32, _ ↦ 0)
  in ln(2 · step · sum(exp(−2 · κ · sin((range(32) + 0.5) · step / 2)²)))
