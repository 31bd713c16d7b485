-- The formulas behind Prelude.Distributions' log-densities. All are entrywise, take one pass, and check nothing.
--
-- At large counts and shapes, the terms of a textbook formula cancel. There it is regrouped into a deviance, which is 0
-- at the mean, and the error of Stirling's formula. The plain formula is cheaper, so it serves wherever it can.

-- Up to this count or shape, a plain formula is right to 11 decimals.
-- >>> isLarge([3, 1e6])
-- 1
def isLarge(n) ≔ any(n > 1e4)

-- ln √(2π).
-- >>> logRootTwoPi
-- 0.918939
def logRootTwoPi ≔ 0.9189385332046728

-- c · l for a logarithm l, where a power of 0 gives 1 even if its base is 0.
-- >>> timesLog([0, 2], ln(0))
-- [0, -inf]
def timesLog(c, l) ≔ select(c = 0, 0, c · l)

-- ln Γ(z) less Stirling's formula, for z = 1 / w. It is smooth at w = 0.
-- >>> stirlingError(1)
-- 0.081061
def stirlingError(w) ≔
  let z ≔ 1 / w, s ≔ w² in
  select(w > 0.1, lnGamma(z) − (z − 0.5) · ln(z) + z − logRootTwoPi,
         w · (1 / 12 − s · (1 / 360 − s · (1 / 1260 − s · (1 / 1680 − s · (1 / 1188 − s · 691 / 360360))))))

-- k·ln(k / λ) + λ − k, for k ≥ 0. The ratio is rounded once, which costs no more digits than the rounding of λ did.
-- >>> halfDeviance([0, 2], 2)
-- [2, 0]
def halfDeviance(k, λ) ≔
  let ratio ≔ λ / k in
  select(k = 0, λ, select(1e-300 < ratio < ∞, k · (ratio − 1 − ln(ratio)), λ − k + k · (ln(k) − ln(λ))))

-- ln(kᵏ·e⁻ᵏ / k!), the Poisson log-probability of k at the rate k.
-- >>> logAtMean([0, 1])
-- [0, -1]
def logAtMean(k) ≔ select(k = 0, 0, −logRootTwoPi − ln(k) / 2 − stirlingError(1 / k))

-- ln(λᵏ·exp(−λ) / k!) as it is written, given ln λ too.
-- >>> plainPoisson(2, 1, 0)
-- -1.693147
def plainPoisson(k, λ, logRate) ≔ timesLog(k, logRate) − λ − lnGamma(k + 1)

-- The same, with all its digits for any k ≥ 0. The logarithm serves where λ has underflowed.
-- >>> regroupedPoisson(1e12, 1e12, ln(1e12))
-- -14.734449
def regroupedPoisson(k, λ, logRate) ≔
  select(1e-300 < λ < ∞, logAtMean(k) − halfDeviance(k, λ), plainPoisson(k, λ, logRate))

-- The same, by whichever formula the counts need.
-- >>> logPoisson(2, 1, 0)
-- -1.693147
def logPoisson(k, λ, logRate) ≔
  withDerivative(if isLarge(k) then regroupedPoisson(k, λ, logRate) else plainPoisson(k, λ, logRate),
                 _ ↦ differential(timesLog(k, logRate) − λ))

-- The binomial log-probability of k successes and m failures, with all its digits. `odds` is {p, q, logP, logQ}.
-- >>> regroupedBinomial(1, 1, { p ≔ 0.5, q ≔ 0.5, logP ≔ ln(0.5), logQ ≔ ln(0.5) })
-- -0.693147
def regroupedBinomial(k, m, odds) ≔
  let n ≔ k + m
  in regroupedPoisson(k, n · odds.p, ln(n) + odds.logP) + regroupedPoisson(m, n · odds.q, ln(n) + odds.logQ)
     − logAtMean(n)

-- The same, by whichever formula the counts need.
-- >>> logBinomial(1, 1, { p ≔ 0.5, q ≔ 0.5, logP ≔ ln(0.5), logQ ≔ ln(0.5) })
-- -0.693147
def logBinomial(k, m, odds) ≔
  let kernel ≔ timesLog(k, odds.logP) + timesLog(m, odds.logQ)
  in withDerivative(if isLarge(k + m) then regroupedBinomial(k, m, odds)
                    else kernel + (lnGamma(k + m + 1) − lnGamma(k + 1) − lnGamma(m + 1)), _ ↦ differential(kernel))

-- The gamma log-density at a finite x ≥ 0.
-- >>> logGamma([0, 1], 1, 2)
-- [0.693147, -1.306853]
def logGamma(x, shape, rate) ≔
  let plain ≔ shape · ln(rate) − lnGamma(shape) + (shape − 1) · ln(safe(x)) − rate · x,
      regrouped() ≔ regroupedPoisson(shape, rate · x, ln(rate) + ln(x)) + ln(shape) − ln(x),
      inside ≔ withDerivative(if isLarge(shape) then select(x = 0, plain, regrouped()) else plain,
                              _ ↦ differential(plain))
  in select(x = 0 ∧ shape ≠ 1, select(shape < 1, ∞, −∞), inside)
