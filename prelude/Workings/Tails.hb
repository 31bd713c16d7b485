-- The tails behind Prelude.Distributions, as logarithms. All are entrywise, and check nothing.
--
-- A side is the record {isUpper, value}: the logarithm of whichever tail is not near 1. The other is its complement.
-- The gamma, beta and t tails and those of the counts are all one integral, by a fixed rule. So their cost does not
-- depend on the parameters, and `∂` goes through them to any order.
open Prelude.Workings.Densities

-- f(a, b, …) for each entry, where f takes up to four scalars. Each argument is a scalar, or has the result's shape.
-- >>> eachEntry((a, b) ↦ sum(range(a)) + b, [[2, 4]], 10)
-- [[11, 16]]
def eachEntry(f, a, b?, c?, d?) ≔
  let like ≔ if given(d) then a + b + c + d else if given(c) then a + b + c else if given(b) then a + b else a,
      one(i) ≔
        let at(v) ≔ if rank(v) = 0 then v else flatten(v)[i] in
        if given(d) then f(at(a), at(b), at(c), at(d)) else if given(c) then f(at(a), at(b), at(c))
        else if given(b) then f(at(a), at(b)) else f(at(a))
  in if rank(like) = 0 then one(0) else unflatten([one(i) for i in range(size(like))], like)

-- ln(1 − exp(l)) for l ≤ 0. One pass.
-- >>> logComplement([−∞, ln(0.75), 0])
-- [0, -1.386294, -inf]
def logComplement(l) ≔ select(l = −∞, 0, select(l < −ln(2), ln1p(−exp(l)), ln(−expm1(min(l, 0)))))

-- ln P(X ≤ x), from a side. One pass.
-- >>> exp(lowerOf({ isUpper ≔ 1, value ≔ ln(0.25) }))
-- 0.75
def lowerOf(side) ≔ select(side.isUpper, logComplement(side.value), side.value)

-- ln P(X > x), from a side. One pass.
-- >>> exp(upperOf({ isUpper ≔ 1, value ≔ ln(0.25) }))
-- 0.25
def upperOf(side) ≔ select(side.isUpper, side.value, logComplement(side.value))

-- The side with the smaller of two log-tails. One pass.
-- >>> smallerSide(−0.1, −2.4).value
-- -2.4
def smallerSide(lower, upper) ≔ { isUpper ≔ upper < lower, value ≔ select(upper < lower, upper, lower) }

-- The log-chance that a standard normal exceeds z ≥ 0. Before erfc underflows, its asymptotic series takes over.
-- >>> logNormalTail([0, 40])
-- [-0.693147, -804.608442]
def logNormalTail(z) ≔
  let isFar ≔ z > 18, s ≔ 1 / z²,
      series ≔ 1 − s · (1 − s · (3 − s · (15 − s · (105 − s · (945 − s · (10395 − s · 135135))))))
  in ln(select(isFar, series / z, erfc(z / sqrt(2)) / 2)) − select(isFar, z · (z / 2) + logRootTwoPi, 0)

-- ── The incomplete beta function ──

-- A rate below this stands for 0, without a division by it.
def _negligible ≔ 1e-50

-- The two parts of the integrand below: rise(κ, g) = ln(1 + κ·g) / κ, and level(w, t) = (1 − exp(−w·t)) / w.
def _plainCurves ≔
  { rise ≔ (κ, g) ↦ let κ ≔ max(κ, _negligible) in ln1p(κ · g) · (1 / κ),
    level ≔ (w, t) ↦ let w ≔ max(w, _negligible) in expm1(−w · t) · (−1 / w) }

-- The same with derivatives that hold at κ = 0 and w = 0.
def _smoothCurves ≔
  { rise ≔ (κ, g) ↦ let u ≔ κ · g in select(u > 1, ln1p(u) / κ, g + g · u · logRemainder(u, 1 + u)),
    level ≔ (w, t) ↦
      let u ≔ w · t,
          series ≔ 1 / 2 − u · (1 / 6 − u · (1 / 24 − u · (1 / 120 − u · (1 / 720 − u · (1 / 5040 − u / 40320)))))
      in select(u > 0.02, −expm1(−u) / w, t − t · u · series) }

-- The integral of exp(ρ·rise(κ, level(w, t)) − t) over t > 0. With t = scale·exp(s − exp(−s)), 56 equal steps of s give
-- 14 digits. The scale comes from the slope and curvature of the exponent at 0.
def _integral(w, κ, ρ, curves) ≔
  let s ≔ 0.135 · range(56) − 3.4, nodes ≔ exp(s − exp(−s)), weights ≔ 0.135 · nodes · (1 + exp(−s)),
      one(w, κ, ρ) ≔
        let scale ≔ withDerivative(4 / (abs(1 − ρ) + 3 · sqrt(abs(ρ) · (w + κ))), _ ↦ 0), t ≔ scale · nodes
        in scale · (weights @ exp(min(ρ · curves.rise(κ, curves.level(w, t)) − t, 1)))
  in eachEntry(one, w, κ, ρ)

-- Gives {isUpper, ratio}: that tail of Beta(a, b) at x is `ratio` times the kernel xᵃ(1 − x)ᵇ / B(a, b). The arguments
-- are 1 / a, 1 / b, and the odds of x divided by a / b, so that b = ∞ gives the gamma distribution. The first term of
-- the ratio comes from the recurrence that raises a shape by 1, so the integral never meets a shape below 1.
def _tailOverKernel(overA, overB, odds, curves ≔ _plainCurves) ≔
  let odds ≔ min(odds, vast), isUpper ≔ odds · (1 + overB) > 1 + overA,
      near ≔ select(isUpper, overB, overA), far ≔ select(isUpper, overA, overB),
      m ≔ select(isUpper, 1 / odds, odds) / (1 + near)
  in { isUpper, ratio ≔ near + m · (near + far) · _integral(near / (1 + near), m · far, m · (1 − far), curves) }

def _side(logKernel, tail) ≔ { isUpper ≔ tail.isUpper, value ≔ min(logKernel + ln(tail.ratio), 0) }

-- The side of a gamma distribution of rate 1 at x, given ln x too. 56 terms for each entry.
-- >>> upperOf(gammaSide(1, [0.5, 800], ln([0.5, 800])))
-- [-0.5, -800]
def gammaSide(shape, x, logX) ≔
  _side(withDerivative(regroupedPoisson(shape, x, logX) + ln(shape),
                       _ ↦ differential(shape · logX − x − lnGamma(shape))),
        _tailOverKernel(1 / shape, 0, x / shape))

-- The side of Beta(a, b) at the chance that `odds` describes. 56 terms for each entry.
-- >>> exp(lowerOf(betaSide(2, 1, oddsOf(0.5))))
-- 0.25
def betaSide(a, b, odds) ≔
  _side(withDerivative(regroupedBinomial(a, b, odds) − ln(1 / a + 1 / b),
                       _ ↦ differential(a · odds.logP + b · odds.logQ − logBeta(a, b))),
        _tailOverKernel(1 / a, 1 / b, odds.p · (b / a) / odds.q))

-- A count is above k just when a gamma or beta variable is below some limit, so its side is that variable's, swapped.
-- Where the mean is 0, the side at 0 is `logNone`, the log-chance of a count of 0, since that still has a slope.
def _countSide(k, side, logNone) ≔
  let isCertain ≔ k = 0 ∧ side.value = −∞ ∧ logNone = 0
  in { isUpper ≔ ¬side.isUpper ∧ ¬isCertain, value ≔ select(isCertain, logNone, side.value) }

-- The side of a Poisson count at k, given ln λ too. 56 terms for each entry.
-- >>> lowerOf(poissonSide([0, 1], 1, 0))
-- [-1, -0.306853]
def poissonSide(k, λ, logRate) ≔ _countSide(k, gammaSide(k + 1, λ, logRate), −λ)

-- The side of a binomial count at k < n. 56 terms for each entry.
-- >>> exp(lowerOf(binomialSide([0, 1], 2, oddsOf(0.5))))
-- [0.25, 0.75]
def binomialSide(k, n, odds) ≔ _countSide(k, betaSide(k + 1, n − k, odds), n · odds.logQ)

-- The side of a negative binomial count at k. 56 terms for each entry.
-- >>> exp(upperOf(negativeBinomialSide([0, 1], 1, 1)))
-- [0.5, 0.25]
def negativeBinomialSide(k, μ, a) ≔
  let logChance ≔ logNegativeBinomial(k, μ, a), tail ≔ _tailOverKernel(1 / (k + 1), a, μ / (k + 1), _smoothCurves)
  in _countSide(k, _side(logChance + ln(μ / (1 + a · μ)) + ln1p(a · k), tail), logChance)

-- The side of a beta-binomial count at k, from the ratios of neighbouring chances. n terms for each entry.
-- >>> exp(lowerOf(betaBinomialSide([0, 2], 3, 1, 1)))
-- [0.25, 0.75]
def betaBinomialSide(k, n, a, b) ≔
  let logOddsOfOne(k, n, a, b) ≔
    let j ≔ range(n), terms ≔ concatenate([0], cumsum(ln((j + a) / (n − j − 1 + b) · ((n − j) / (j + 1))))),
        counts ≔ positions(terms)
    in logSumExp(select(counts ≤ k, terms, −∞)) − logSumExp(select(counts > k, terms, −∞)),
      logOdds ≔ eachEntry(logOddsOfOne, k, n, a, b)
  in { isUpper ≔ logOdds > 0, value ≔ −softplus(select(logOdds > 0, logOdds, −logOdds)) }

-- The log-chance that Student's t exceeds z ≥ 0. 56 terms for each entry.
-- >>> exp(logStudentTail([0, 1], 1))
-- [0.5, 0.25]
def logStudentTail(z, ν) ≔
  let { isUpper, ratio } ≔ _tailOverKernel(2, 2 / ν, z²), logDensity ≔ logStudent(z, ν)
  in select(isUpper, logDensity + ln(min(z, 1e308)) + ln(ratio), ln1p(−z · ratio · exp(logDensity))) − ln(2)
